/* The sum or product of two 8-bit tensors, or with LOOKS_UP one tensor through the table in `second`. Strides are free,
 * except that with vectors the innermost are 1, or 0 for an operand. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

/* Strides are the output's and then each operand's. */
typedef struct prt_cl_bytes_arguments {
    prt_cl_blocks blocks;
    int rank, lengths[PRT_CL_MAX_AXES], strides[3][PRT_CL_MAX_AXES];
    float zero_points[2], factors[2];
    prt_cl_quantization result;
} prt_cl_bytes_arguments;

#pragma OPENCL FP_CONTRACT OFF

#define PLACE(tensor) (starts[tensor] + row * arguments.strides[tensor][1] + column * arguments.strides[tensor][0])
#define CENTRED(name, tensor)                                                                                     \
    ((arguments.strides[tensor][0] == 0 ? (vec)LOAD(name, PLACE(tensor)) : TO_FLOAT(LOAD_VECTOR(name, PLACE(tensor)))) - \
     arguments.zero_points[(tensor) - 1])

KERNEL int8_elementwise(uint items, prt_cl_bytes_arguments arguments, OUTPUT(output), INPUT(first), INPUT(second))
{
    if (get_global_id(0) >= items)
        return;

    block area = block_of(get_global_id(0), arguments.blocks);
    int starts[3] = {0};

    for (int axis = 2; axis < arguments.rank; axis++) {
        const int coordinate = take(&area.outer, arguments.lengths[axis]);

        UNROLL for (int tensor = 0; tensor < 3; tensor++)
            starts[tensor] += coordinate * arguments.strides[tensor][axis];
    }
    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
#if LOOKS_UP
            STORE(output, PLACE(0), LOAD(second, LOAD(first, PLACE(1))));
#else
            const vec a = CENTRED(first, 1), b = CENTRED(second, 2);
            const vec value = MULTIPLIES ? a * b * arguments.factors[0] : a * arguments.factors[0] + b * arguments.factors[1];

            STORE_LANES(output, PLACE(0), QUANTIZED_AS(output, value, arguments.result), area.column_end - column);
#endif
        }
    }
}
