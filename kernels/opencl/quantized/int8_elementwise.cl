/* The sum or product of two 8-bit tensors, or with LOOKS_UP, the lookup of one in the table `second`. The strides may
 * be any, except that with vectors the innermost are 1, or 0 for an operand. Tensor 0 is the output. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

/* Strides are the output's and then each operand's. */
typedef struct prt_cl_int8_elementwise_args {
    prt_cl_patches patches;
    int rank, lengths[PRT_CL_MAX_AXES], strides[3][PRT_CL_MAX_AXES];
    float zero_points[2], factors[2];
    prt_cl_quantization result;
} prt_cl_int8_elementwise_args;

#pragma OPENCL FP_CONTRACT OFF

#define PLACE(tensor) (starts[tensor] + row * args.strides[tensor][1] + column * args.strides[tensor][0])
#define LESS_ZERO_POINT(name, tensor)                                                                               \
    ((args.strides[tensor][0] == 0 ? (vec)LOAD(name, PLACE(tensor)) : TO_FLOAT(LOAD_VECTOR(name, PLACE(tensor)))) - \
     args.zero_points[(tensor)-1])

KERNEL int8_elementwise(uint items, prt_cl_int8_elementwise_args args, OUTPUT(output), INPUT(first), INPUT(second))
{
    if (get_global_id(0) >= items)
        return;

    patch area = patch_of(get_global_id(0), args.patches);
    int starts[3] = {0};

    for (int axis = 2; axis < args.rank; axis++) {
        const int coordinate = take_coordinate(&area.outer, args.lengths[axis]);

        FOR_UNROLLED(tensor, 3)
            starts[tensor] += coordinate * args.strides[tensor][axis];
    }
    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
#if LOOKS_UP
            STORE(output, PLACE(0), LOAD(second, LOAD(first, PLACE(1))));
#else
            const vec a = LESS_ZERO_POINT(first, 1), b = LESS_ZERO_POINT(second, 2);
            const vec value = MULTIPLIES ? a * b * args.factors[0] : a * args.factors[0] + b * args.factors[1];

            STORE_LANES(output, PLACE(0), QUANTIZED_AS(output, value, args.result), area.column_end - column);
#endif
        }
    }
}
