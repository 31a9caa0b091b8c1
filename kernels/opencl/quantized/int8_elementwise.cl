/* The sum or product of two 8-bit tensors, or with LOOKS_UP, the lookup of one in the table `second`. The strides may
 * be any, except that with vectors the innermost are 1, or 0 for an operand. Tensor 0 is the output. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

typedef struct prt_cl_int8_axis {
    int length;
    int strides[3]; /* the output's, and then each operand's */
} prt_cl_int8_axis;

typedef struct prt_cl_int8_elementwise_args {
    prt_cl_patches patches;
    int rank;
    prt_cl_int8_axis axes[PRT_CL_MAX_AXES];
    float zero_points[2], factors[2];
    prt_cl_quantization result;
} prt_cl_int8_elementwise_args;

#pragma OPENCL FP_CONTRACT OFF

#define PLACE(tensor) (starts[tensor] + row * args.axes[1].strides[tensor] + column * args.axes[0].strides[tensor])
#define LESS_ZERO_POINT(name, tensor)                                                   \
    ((args.axes[0].strides[tensor] == 0 ? (vec)LOAD(name, PLACE(tensor))                \
                                        : TO_FLOAT(LOAD_VECTOR(name, PLACE(tensor)))) - \
     args.zero_points[(tensor)-1])

KERNEL int8_elementwise(uint items, prt_cl_int8_elementwise_args args, OUTPUT(output), INPUT(first), INPUT(second))
{
    BEGIN_PATCH(area);
    int starts[3] = {0};

    UNROLL
    for (int axis = 2; axis < PRT_CL_MAX_AXES; axis++) {
        if (axis < args.rank) {
            const int coordinate = take_coordinate(&area.outer, args.axes[axis].length);

            FOR_UNROLLED(tensor, 3)
                starts[tensor] += coordinate * args.axes[axis].strides[tensor];
        }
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
