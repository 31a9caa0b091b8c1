/* Every strided copy, cast and sequence of elementwise functions. An element begins as FIRST, an expression in the
 * operands, and then goes through the stages of an epilogue. Tensor 0 is the output, and the operands follow it.
 *
 * The operands have any strides; with vectors, the output's innermost one is 1. SCATTERED says that some operand's
 * innermost stride is neither 0 nor 1, so that its vectors are loaded lane by lane. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"

#define LENGTH(axis) args.words[(axis) * (TENSORS + 1)]
#define STRIDE(tensor, axis) args.words[(axis) * (TENSORS + 1) + 1 + (tensor)]
#define PLACE(tensor) (starts[tensor] + row * STRIDE(tensor, 1) + column * STRIDE(tensor, 0))

#define READ(name, number) READ_TENSOR(name, (number) + 1)
#define CONSTANTS args.stages
#define OPERAND(name, number) name##_value

/* Declares name_value, the operand at the present row and column. */
#if WIDTH == 1
#define READ_TENSOR(name, tensor) const VALUE_OF(name) name##_value = LOAD(name, PLACE(tensor));
#else
#define READ_TENSOR(name, tensor)                                                               \
    VECTOR(VALUE_OF(name)) name##_value;                                                        \
    if (STRIDE(tensor, 0) == 1) {                                                               \
        name##_value = LOAD_VECTOR(name, PLACE(tensor));                                        \
    } else if (!SCATTERED || STRIDE(tensor, 0) == 0) {                                          \
        name##_value = LOAD(name, PLACE(tensor));                                               \
    } else {                                                                                    \
        VALUE_OF(name) lanes[WIDTH];                                                            \
        FOR_UNROLLED(lane, WIDTH)                                                               \
            lanes[lane] = LOAD(name, PLACE(tensor) + min(lane, count - 1) * STRIDE(tensor, 0)); \
        name##_value = GET(0, WIDTH, lanes);                                                    \
    }
#endif

KERNEL map(uint items, prt_cl_map_args args, OUTPUT(output) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_PATCH(area);
    int starts[TENSORS] = {0};

    UNROLL
    for (int axis = 2; axis < RANK; axis++) {
        const int coordinate = take_coordinate(&area.outer, LENGTH(axis));

        FOR_UNROLLED(tensor, TENSORS)
            starts[tensor] += coordinate * STRIDE(tensor, axis);
    }
    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
            const int count = area.column_end - column;

            EACH_OPERAND(READ);
            vec value = FIRST;

            STAGES
            STORE_LANES(output, PLACE(0), value, count);
        }
    }
}
