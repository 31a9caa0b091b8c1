/* QuantizeLinear with QUANTIZES, and otherwise DequantizeLinear. VARIES is for scales by axis or by quantization block,
 * which need a WIDTH of 1. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

/* The tensor is [outer, length, inner], and its scales are [outer, quantization blocks, inner] under their strides. */
typedef struct prt_cl_quantize_linear_args {
    prt_cl_patches patches;
    float low, high;
    unsigned length, inner, block_size;
    unsigned outer_stride, block_stride, inner_stride;
} prt_cl_quantize_linear_args;

KERNEL quantize_linear(uint items, prt_cl_quantize_linear_args args, OUTPUT(output), INPUT(input), INPUT(scales),
                       INPUT(zero_points) AND_SCALE_FAULT)
{
    BEGIN_PATCH(area);

    FOR_COLUMNS(index, area) {
        uint position = 0;
#if VARIES
        uint outer = index;

        position += take_coordinate(&outer, args.inner) * args.inner_stride;
        position += take_coordinate(&outer, args.length) / args.block_size * args.block_stride;
        position += outer * args.outer_stride;
#endif
        const float scale = LOAD(scales, position);
        const float zero_point = HAS_ZERO_POINT ? (float)LOAD(zero_points, position) : 0;
        const vec value = TO_FLOAT(LOAD_VECTOR(input, index));

        CHECK_SCALE(scale);
#if QUANTIZES
        STORE_LANES(output, index,
                    TO_STORED(output, quantize(exact_quotients(value, scale), zero_point, args.low, args.high)),
                    area.column_end - index);
#else
        STORE_LANES(output, index, (value - zero_point) * scale, area.column_end - index);
#endif
    }
}
