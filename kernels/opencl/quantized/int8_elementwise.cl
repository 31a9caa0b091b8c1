/* The sum or product of two 8-bit tensors, or with LOOKS_UP, the lookup of one in the table `second`. The strides may
 * be any, except that with vectors the innermost are 1, or 0 for an operand with name_REPEATS. Tensor 0 is the
 * output. A GPU's program is for RANK axes, and a CPU's for any number. */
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
    prt_cl_int8_binary binary;
} prt_cl_int8_elementwise_args;

#define INNER_STRIDE(name, tensor) (WIDTH == 1 ? args.axes[0].strides[tensor] : !name##_REPEATS)
#define PLACE(name, tensor) (starts[tensor] + row * args.axes[1].strides[tensor] + column * INNER_STRIDE(name, tensor))
#define OPERAND(name, tensor) \
    (name##_REPEATS ? (VECTOR(name##_TYPE))LOAD(name, PLACE(name, tensor)) : LOAD_VECTOR(name, PLACE(name, tensor)))

#if WIDTH == 1
#define LOOK_UP(bytes) LOAD(second, bytes)
#else
#define LOOK_UP(bytes) \
    (uchar4)(LOAD(second, bytes.x), LOAD(second, bytes.y), LOAD(second, bytes.z), LOAD(second, bytes.w))
#endif

KERNEL int8_elementwise(uint items, prt_cl_int8_elementwise_args args, OUTPUT(output), INPUT(first), INPUT(second))
{
    BEGIN_PATCH(area);
    int starts[3] = {0};

    UNROLL
    for (int axis = 2; axis < RANK; axis++) {
        if (!ON_CPU || axis < args.rank) {
            const int coordinate = axis == RANK - 1 ? area.outer : take_coordinate(&area.outer, args.axes[axis].length);

            FOR_UNROLLED(tensor, 3)
                starts[tensor] += coordinate * args.axes[axis].strides[tensor];
        }
    }
    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
#if LOOKS_UP
            const VECTOR(uchar) bytes = OPERAND(first, 1), result = LOOK_UP(bytes);
#else
            const vec a = TO_FLOAT(OPERAND(first, 1)), b = TO_FLOAT(OPERAND(second, 2));
            const vec product = (a - args.binary.zero_points[0]) * (b - args.binary.zero_points[1]);
            const vec value = MULTIPLIES ? product * args.binary.factors[0] : QUANTIZED_SUM(a, b, args.binary);
            const VECTOR(output_TYPE) result = TO_STORED(output, QUANTIZE_TO(value, args.binary.result));
#endif

            STORE_LANES(output, PLACE(output, 0), result, area.column_end - column);
        }
    }
}
