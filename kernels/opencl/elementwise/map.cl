/* Every strided copy, cast and chain of elementwise functions. The inputs have any strides; with vectors, the output's
 * innermost one is 1. FIRST is the expression that the chain begins with. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"

#define LENGTH(axis) arguments.words[(axis) * (TENSORS + 1)]
#define STRIDE(tensor, axis) arguments.words[(axis) * (TENSORS + 1) + 1 + (tensor)]
#define PLACE(tensor) (starts[tensor] + row * STRIDE(tensor, 1) + column * STRIDE(tensor, 0))

#define READ(name, number) READ_TENSOR(name, (number) + 1)
#define CONSTANTS arguments.stages
#define OPERAND(name, number) name##_value

#if WIDTH == 1
#define READ_TENSOR(name, tensor) const VALUE_OF(name) name##_value = LOAD(name, PLACE(tensor));
#else
#define READ_TENSOR(name, tensor)                                                                  \
    VECTOR(VALUE_OF(name)) name##_value;                                                    \
    if (STRIDE(tensor, 0) == 1) {                                                           \
        name##_value = LOAD_VECTOR(name, PLACE(tensor));                                    \
    } else if (!SCATTERED || STRIDE(tensor, 0) == 0) {                                      \
        name##_value = LOAD(name, PLACE(tensor));                                           \
    } else {                                                                                \
        VALUE_OF(name) lanes[WIDTH];                                                        \
        UNROLL for (int lane = 0; lane < WIDTH; lane++)                                     \
            lanes[lane] = LOAD(name, PLACE(tensor) + min(lane, count - 1) * STRIDE(tensor, 0)); \
        name##_value = GET(0, WIDTH, lanes);                                                \
    }
#endif

KERNEL map(uint items, prt_cl_map_arguments arguments, OUTPUT(output) EACH_OPERAND(DECLARE_OPERAND))
{
    if (get_global_id(0) >= items)
        return;

    block area = block_of(get_global_id(0), arguments.blocks);
    int starts[TENSORS] = {0};

    UNROLL for (int axis = 2; axis < RANK; axis++) {
        const int coordinate = area.outer == 0 ? 0 : take(&area.outer, LENGTH(axis));

        UNROLL for (int tensor = 0; tensor < TENSORS; tensor++)
            starts[tensor] += coordinate * STRIDE(tensor, axis);
    }
    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
            const int count = area.column_end - column;

            EACH_OPERAND(READ)
            vec value = FIRST;

            STAGES
            STORE_LANES(output, PLACE(0), value, count);
        }
    }
}
