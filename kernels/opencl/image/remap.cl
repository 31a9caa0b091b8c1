/* Pad and nearest Resize: fills a dense output, finding each element's source through a table for each axis. With
 * vectors, the innermost axis is contiguous and has no table. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_lookup_axis {
    unsigned length;
    int stride;
    int table; /* where the axis's offsets begin in the table, or -1 to use the stride */
} prt_cl_lookup_axis;

typedef struct prt_cl_lookup_arguments {
    prt_cl_blocks blocks;
    unsigned rank, fill[4];
    prt_cl_lookup_axis axes[PRT_CL_MAX_AXES];
} prt_cl_lookup_arguments;

/* Adds one axis's part to an offset. */
INLINE int advance(int offset, const prt_cl_lookup_axis axis, global const int *table, int coordinate)
{
    const int step = axis.table < 0 ? coordinate * axis.stride : table[axis.table + coordinate];

    return offset == PRT_CL_OUTSIDE || step == PRT_CL_OUTSIDE ? PRT_CL_OUTSIDE : offset + step;
}

KERNEL remap(uint items, prt_cl_lookup_arguments arguments, OUTPUT(output), INPUT(input), INPUT(table))
{
    if (get_global_id(0) >= items)
        return;

    const union {
        uint words[4];
        output_TYPE element;
    } pattern = {{arguments.fill[0], arguments.fill[1], arguments.fill[2], arguments.fill[3]}};
    const VECTOR(output_TYPE) fill = pattern.element;
    const prt_cl_lookup_axis inner = arguments.axes[0];
    block area = block_of(get_global_id(0), arguments.blocks);
    const int first_row = area.outer * arguments.blocks.rows;
    int start = 0;

    /* A loop over a few channels costs a core more than copying them. */
    if (SHORT_ROW != 0) {
        area.column_first = 0;
        area.column_end = SHORT_ROW;
    }
    UNROLL for (int axis = 2; axis < PRT_CL_MAX_AXES; axis++)
        if (axis < arguments.rank)
            start = advance(start, arguments.axes[axis], AT(table), take(&area.outer, arguments.axes[axis].length));
    FOR_ROWS(row, area) {
        const int source = advance(start, arguments.axes[1], AT(table), row);
        const int target = (first_row + row) * inner.length;

        if (source == PRT_CL_OUTSIDE) {
            FOR_COLUMNS(column, area)
                STORE_LANES(output, target + column, fill, area.column_end - column);
        } else if (WIDTH > 1 || inner.table < 0) {
            FOR_COLUMNS(column, area)
                STORE_LANES(output, target + column, LOAD_VECTOR(input, source + column * inner.stride),
                            area.column_end - column);
        } else {
            FOR_COLUMNS(column, area) {
                const int step = LOAD(table, inner.table + column);

                STORE_LANES(output, target + column, step == PRT_CL_OUTSIDE ? fill : LOAD_VECTOR(input, source + step), 1);
            }
        }
    }
}
