/* Gather, GatherV2, GatherND and Compress: copies one slice for each tuple of indices. A bad tuple gives zeros. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/index/index_tuples.cl"

/* The output is [batch, outer, rows, columns], and the tuples are [batch, rows]. */
typedef struct prt_cl_gather_args {
    prt_cl_patches patches;
    prt_cl_tuples tuples;
    unsigned outer;
    int outer_stride;
} prt_cl_gather_args;

#define PREFETCH_ROWS 3

KERNEL gather(uint items, prt_cl_gather_args args, OUTPUT(output), INPUT(input), INPUT(indices), FAULT)
{
    BEGIN_PATCH(area);
    const int first_tuple = area.outer / args.outer * args.patches.rows;
    const int start = area.outer * args.outer_stride;

    FOR_ROWS(row, area) {
        const int source =
            locate(args.tuples, AT(indices) + (first_tuple + row) * args.tuples.depth, fault, fault_token);
        const int target = (area.outer * args.patches.rows + row) * args.patches.columns;
#if ON_CPU && WIDTH > 1
        /* The indices decide where a later row lies, so the processor's own prefetcher cannot find it. */
        const int later_row = min(row + PREFETCH_ROWS, area.row_end - 1);
        const int later =
            locate(args.tuples, AT(indices) + (first_tuple + later_row) * args.tuples.depth, fault, fault_token);
#endif

        FOR_COLUMNS(column, area) {
            VECTOR(output_TYPE) value = 0;

#if ON_CPU && WIDTH > 1
            PREFETCH(AT(input) + start + max(later, 0) + column);
#endif
            if (source >= 0)
                value = LOAD_VECTOR(input, start + source + column);
            STORE_LANES(output, target + column, value, area.column_end - column);
        }
    }
}
