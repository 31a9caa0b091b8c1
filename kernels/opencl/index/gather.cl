/* Gather, GatherV2, GatherND and Compress: copies one slice for each tuple of indices. A bad tuple gives zeros. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/index/index_tuples.cl"

/* The output is [batch, outer, rows, columns], and the tuples are [batch, rows]. */
typedef struct prt_cl_gather_arguments {
    prt_cl_blocks blocks;
    prt_cl_tuples tuples;
    unsigned outer;
    int outer_stride;
} prt_cl_gather_arguments;

KERNEL gather(uint items, prt_cl_gather_arguments arguments, OUTPUT(output), INPUT(input), INPUT(indices), FAULT)
{
    if (get_global_id(0) >= items)
        return;

    const block area = block_of(get_global_id(0), arguments.blocks);
    const int first_tuple = area.outer / arguments.outer * arguments.blocks.rows;
    const int start = area.outer * arguments.outer_stride;

    FOR_ROWS(row, area) {
        const int source =
            locate(arguments.tuples, AT(indices) + (first_tuple + row) * arguments.tuples.depth, fault, fault_token);
        const int target = (area.outer * arguments.blocks.rows + row) * arguments.blocks.columns;
#if defined(PREFETCH) && WIDTH > 1
        /* No processor can guess where a later row lies. */
        const int later_row = min(row + 3, area.row_end - 1);
        const int later = locate(arguments.tuples, AT(indices) + (first_tuple + later_row) * arguments.tuples.depth,
                                 fault, fault_token);
#endif

        FOR_COLUMNS(column, area) {
            VECTOR(output_TYPE) value = 0;

#if defined(PREFETCH) && WIDTH > 1
            PREFETCH(AT(input) + start + max(later, 0) + column);
#endif
            if (source >= 0)
                value = LOAD_VECTOR(input, start + source + column);
            STORE_LANES(output, target + column, value, area.column_end - column);
        }
    }
}
