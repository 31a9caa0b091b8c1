/* Every strided copy, cast and sequence of elementwise functions. An element begins as FIRST, an expression in the
 * operands, and then goes through the stages of an epilogue. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/stream.cl"
#include "kernels/opencl/elementwise/map_operands.cl"

KERNEL map(uint items, prt_cl_map_args args, OUTPUT(output) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_STREAM(area, true, RANK > 1, RANK > 2, 1);
    FIND_STARTS(area);

    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
            const int count = area.column_end - column;
            results result;

            EACH_OPERAND(READ);
            COMPUTE(result);
            STORE_RESULT(ROW_START(0) + column * (WIDTH > 1 ? 1 : STRIDE(0, 0)), result, count);
        }
    }
}
