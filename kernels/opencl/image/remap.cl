/* Pad, nearest Resize and a convolution's padding. Each element of a dense output is either the fill or a copy of an
 * input element, whose offset is the sum of one part for each axis. An axis finds its part by a stride or in a table.
 *
 * RANK bounds the axes, and FILLS says whether there may be a fill. On a GPU, TABLES has a bit for each of the first
 * axes that has a table. With vectors, the innermost axis is contiguous, or on a GPU has a table and whole vectors. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/stream.cl"

typedef struct prt_cl_remap_axis {
    unsigned length;
    float inverse;
    int stride;
    int table; /* where the axis's offsets begin in the table, or -1 to use the stride */
} prt_cl_remap_axis;

typedef struct prt_cl_remap_args {
    prt_cl_patches patches;
    unsigned rank, fill[4];
    prt_cl_remap_axis axes[PRT_CL_MAX_AXES];
} prt_cl_remap_args;

#define FILL_uchar (uchar) args.fill[0]
#define FILL_ushort (ushort) args.fill[0]
#define FILL_uint args.fill[0]
#define FILL_ulong upsample(args.fill[1], args.fill[0])
#define FILL_uint2 (uint2)(args.fill[0], args.fill[1])
#define FILL_uint4 (uint4)(args.fill[0], args.fill[1], args.fill[2], args.fill[3])

#define HAS_TABLE(axis) (!ON_CPU && (axis) < PRT_CL_COMPILED_AXES ? (TABLES >> (axis)) & 1 : args.axes[axis].table >= 0)
#define PART(axis, coordinate) \
    (HAS_TABLE(axis) ? LOAD(table, args.axes[axis].table + (coordinate)) : (coordinate)*args.axes[axis].stride)
#define IS_OUTSIDE(offset) (FILLS && (offset) == PRT_CL_OUTSIDE)
#define ELEMENT(part) (IS_OUTSIDE(part) ? fill : LOAD(input, source + (part)))

INLINE int add_part(int offset, int part)
{
    return IS_OUTSIDE(offset) || IS_OUTSIDE(part) ? PRT_CL_OUTSIDE : offset + part;
}

KERNEL remap(uint items, prt_cl_remap_args args, OUTPUT(output), INPUT(input), INPUT(table))
{
    BEGIN_STREAM(area, true, true, true, 1);
    const output_TYPE fill = PASTE(FILL_, output_TYPE);
    const int first_row = area.outer * args.patches.rows;
    int start = 0;

    /* A loop over a few channels costs a core more than copying them, so their number is compiled in. */
    if (SHORT_ROW != 0) {
        area.column_first = 0;
        area.column_end = SHORT_ROW;
    }
    UNROLL
    for (int axis = 2; axis < RANK; axis++) {
        if (RANK <= PRT_CL_COMPILED_AXES || axis < args.rank) {
            const int coordinate =
                axis == RANK - 1 ? area.outer
                                 : take_outer_coordinate(&area.outer, args.axes[axis].length, args.axes[axis].inverse);

            start = add_part(start, PART(axis, coordinate));
        }
    }
    FOR_ROWS(row, area) {
        const int source = add_part(start, PART(1, row));
        const int target = (first_row + row) * args.patches.columns;

        if (IS_OUTSIDE(source)) {
            FOR_COLUMNS(column, area)
                STORE_LANES(output, target + column, fill, area.column_end - column);
        } else if ((ON_CPU && WIDTH > 1) || !HAS_TABLE(0)) {
            FOR_COLUMNS(column, area)
                STORE_LANES(output, target + column,
                            LOAD_VECTOR(input, source + column * (WIDTH > 1 ? 1 : args.axes[0].stride)),
                            area.column_end - column);
        } else {
            FOR_COLUMNS(column, area) {
                const VECTOR(int) parts = LOAD_VECTOR(table, column);
#if WIDTH == 1
                STORE(output, target + column, ELEMENT(parts));
#elif WIDTH == 4
                STORE_LANES(
                    output, target + column,
                    ((VECTOR(output_TYPE))(ELEMENT(parts.x), ELEMENT(parts.y), ELEMENT(parts.z), ELEMENT(parts.w))), 4);
#endif
            }
        }
    }
}
