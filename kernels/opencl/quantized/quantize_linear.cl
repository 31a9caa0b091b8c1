/* QuantizeLinear and DequantizeLinear. Scales that vary need a WIDTH of 1. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

/* The tensor is [outer, length, inner], and its scales are [outer, blocks, inner] under their strides. */
typedef struct prt_cl_linear_arguments {
    prt_cl_blocks blocks;
    int low, high;
    unsigned length, inner, block_size;
    unsigned outer_stride, block_stride, inner_stride;
} prt_cl_linear_arguments;

INLINE vec quotients(vec dividends, float divisor)
{
#if DIVIDES_EXACTLY
    return dividends / divisor;
#else
    float lanes[WIDTH];

    PUT(0, WIDTH, lanes, dividends);
    UNROLL for (int lane = 0; lane < WIDTH; lane++)
        lanes[lane] = quotient(lanes[lane], divisor);
    return GET(0, WIDTH, lanes);
#endif
}

KERNEL quantize_linear(uint items, prt_cl_linear_arguments arguments, OUTPUT(output), INPUT(input), INPUT(scales),
              INPUT(zero_points), FAULT)
{
    if (get_global_id(0) >= items)
        return;

    const block area = block_of(get_global_id(0), arguments.blocks);

    FOR_COLUMNS(index, area) {
        uint position = 0;
#if VARIES
        uint outer = index;

        position += take(&outer, arguments.inner) * arguments.inner_stride;
        position += take(&outer, arguments.length) / arguments.block_size * arguments.block_stride;
        position += outer * arguments.outer_stride;
#endif
        const float scale = LOAD(scales, position);
        const float zero_point = HAS_ZERO_POINT ? (float)LOAD(zero_points, position) : 0;
        const vec value = TO_FLOAT(LOAD_VECTOR(input, index));

        if (CHECKS_SCALE)
            check_scale(fault, fault_token, scale);
#if QUANTIZES
        STORE_LANES(output, index, QUANTIZED(output, quotients(value, scale), zero_point, arguments.low, arguments.high),
                    area.column_end - index);
#else
        STORE_LANES(output, index, (value - zero_point) * scale, area.column_end - index);
#endif
    }
}
