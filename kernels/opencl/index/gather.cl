/* Gather, GatherV2, GatherND and Compress: copies one slice for each tuple of indices. A bad tuple gives zeros.
 * HAS_COLUMNS, HAS_OUTER and HAS_BATCHES say which axes may be longer than 1; the second covers the batches too. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/stream.cl"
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
    BEGIN_STREAM(area, HAS_COLUMNS, true, HAS_OUTER, 1);
    const int first_tuple = HAS_BATCHES ? area.outer / args.outer * args.patches.rows : 0;
    const int start = area.outer * args.outer_stride;

    FOR_ROWS(row, area) {
        const int source = LOCATE(first_tuple + row);
        const int target = (area.outer * args.patches.rows + row) * (HAS_COLUMNS ? args.patches.columns : 1);
#if ON_CPU && WIDTH > 1
        /* The indices decide where a later row lies, so the processor's own prefetcher cannot find it. */
        const int later_row = min(row + PREFETCH_ROWS, area.row_end - 1);
        const int later = LOCATE(first_tuple + later_row);
#endif

        FOR_COLUMNS(column, area) {
#if ON_CPU && WIDTH > 1
            PREFETCH(AT(input) + start + max(later, 0) + column);
#endif
            if (source >= 0)
                STORE_LANES(output, target + column, LOAD_VECTOR(input, start + source + column),
                            area.column_end - column);
            else
                STORE_LANES(output, target + column, 0, area.column_end - column);
        }
    }
}
