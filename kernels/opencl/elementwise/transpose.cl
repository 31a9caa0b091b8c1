/* A GPU's map with operands that are contiguous down the rows. A work-item loads a block of 4 x 4 elements as columns,
 * turns it in registers, and stores it as rows. RAGGED is for blocks that reach past the last row or column. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/stream.cl"
#include "kernels/opencl/elementwise/map_operands.cl"

#define LANES_OF(name) VECTOR(VALUE_OF(name))
#define LOAD_COLUMN(name, tensor, lane) LOAD_VECTOR(name, starts[tensor] + area.row_first + COLUMN_OFFSET(lane, tensor))
#define LOAD_THIRD(name, tensor, third) LOAD_VECTOR(name, starts[tensor] + 3 * column + 4 * (third))

/* Declares name_columns, an operand's block, with its present row in the first lanes. */
#define READ_BLOCK(name, number) READ_COLUMNS(name, (number) + 1)
#define READ_COLUMNS(name, tensor)                                                             \
    LANES_OF(name) name##_columns[4];                                                          \
    if (name##_ACCESS == PRT_CL_TRANSPOSED) {                                                  \
        FOR_UNROLLED(lane, 4)                                                                  \
            name##_columns[lane] = LOAD_COLUMN(name, tensor, lane);                            \
    } else if (name##_ACCESS == PRT_CL_TRIPLES) {                                              \
        const LANES_OF(name) a = LOAD_THIRD(name, tensor, 0), b = LOAD_THIRD(name, tensor, 1), \
                             c = LOAD_THIRD(name, tensor, 2);                                  \
        name##_columns[0] = a;                                                                 \
        name##_columns[1] = (LANES_OF(name))(a.w, b.x, b.y, b.y);                              \
        name##_columns[2] = (LANES_OF(name))(b.z, b.w, c.x, c.x);                              \
        name##_columns[3] = c.yzww;                                                            \
    }

#define FIRST_LANE(lane, name, unused) name##_columns[lane].x
#define TAKE_ROW(name, number)                                                   \
    if (name##_ACCESS == PRT_CL_TRANSPOSED || name##_ACCESS == PRT_CL_TRIPLES) { \
        name##_lanes = FROM_LANES(VALUE_OF(name), FIRST_LANE, name, 0);          \
        FOR_UNROLLED(lane, 4)                                                    \
            name##_columns[lane] = name##_columns[lane].yzwx;                    \
    }

KERNEL transpose(uint items, prt_cl_map_args args, OUTPUT(output) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_STREAM(area, output_ACCESS != PRT_CL_TRIPLES, true, RANK > 2, 4);
    FIND_STARTS(area);
    const int column = area.column_first, count = output_ACCESS == PRT_CL_TRIPLES ? 3 : area.column_end - column;
    const int rows_left = RAGGED ? area.row_end - area.row_first : 4;
    const int target = starts[0] + area.row_first * STRIDE(0, 1) + column;
    results rows[4] = {0, 0, 0, 0};

    EACH_OPERAND(READ_BLOCK);
    FOR_UNROLLED(line, 4) {
        const int row = area.row_first + min(line, rows_left - 1);
        results next;

        EACH_OPERAND(READ);
        EACH_OPERAND(TAKE_ROW);
        COMPUTE(next);
        rows[0] = rows[1];
        rows[1] = rows[2];
        rows[2] = rows[3];
        rows[3] = next;
    }
    if (output_ACCESS == PRT_CL_TRIPLES) {
        PUT_VECTOR(output, ADDRESS(output, target), ((results)(rows[0].x, rows[0].y, rows[0].z, rows[1].x)));
        PUT_VECTOR(output, ADDRESS(output, target + 4), ((results)(rows[1].y, rows[1].z, rows[2].x, rows[2].y)));
        PUT_VECTOR(output, ADDRESS(output, target + 8), ((results)(rows[2].z, rows[3].x, rows[3].y, rows[3].z)));
        return;
    }
    FOR_UNROLLED(line, 4) {
        if (line < rows_left)
            STORE_RESULT(target + line * STRIDE(0, 1), rows[0], count);
        rows[0] = rows[1];
        rows[1] = rows[2];
        rows[2] = rows[3];
    }
}
