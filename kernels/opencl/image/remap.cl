/* Pad, nearest Resize and a convolution's padding. Each element of a dense output is either the fill or a copy of an
 * input element, whose offset is the sum of one part for each axis. An axis finds its part by a stride or in a table.
 * With vectors, the innermost axis is contiguous and has no table. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_remap_axis {
    unsigned length;
    int stride;
    int table; /* where the axis's offsets begin in the table, or -1 to use the stride */
} prt_cl_remap_axis;

typedef struct prt_cl_remap_args {
    prt_cl_patches patches;
    unsigned rank, fill[4];
    prt_cl_remap_axis axes[PRT_CL_MAX_AXES];
} prt_cl_remap_args;

/* Adds one axis's part to an offset. */
INLINE int advance(int offset, const prt_cl_remap_axis axis, global const int *table, int coordinate)
{
    const int step = axis.table < 0 ? coordinate * axis.stride : table[axis.table + coordinate];

    return offset == PRT_CL_OUTSIDE || step == PRT_CL_OUTSIDE ? PRT_CL_OUTSIDE : offset + step;
}

KERNEL remap(uint items, prt_cl_remap_args args, OUTPUT(output), INPUT(input), INPUT(table))
{
    BEGIN_PATCH(area);
    const union {
        uint words[4];
        output_TYPE element;
    } pattern = {{args.fill[0], args.fill[1], args.fill[2], args.fill[3]}};
    const VECTOR(output_TYPE) fill = pattern.element;
    const prt_cl_remap_axis inner = args.axes[0];
    const int first_row = area.outer * args.patches.rows;
    int start = 0;

    /* A loop over a few channels costs a core more than copying them, so their number is compiled in. */
    if (SHORT_ROW != 0) {
        area.column_first = 0;
        area.column_end = SHORT_ROW;
    }
    UNROLL
    for (int axis = 2; axis < PRT_CL_MAX_AXES; axis++)
        if (axis < args.rank)
            start = advance(start, args.axes[axis], AT(table), take_coordinate(&area.outer, args.axes[axis].length));
    FOR_ROWS(row, area) {
        const int source = advance(start, args.axes[1], AT(table), row);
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
                const VECTOR(output_TYPE) value = step == PRT_CL_OUTSIDE ? fill : LOAD_VECTOR(input, source + step);

                STORE_LANES(output, target + column, value, 1);
            }
        }
    }
}
