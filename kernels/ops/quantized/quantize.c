/* The arithmetic of scales and zero points, which the quantized operators and the backends share. */
#include "kernels/ops/quantized/quantize.h"

#include <math.h>

prt_status prt_check_scales(const prt_call *call, const prt_tensor *scales, const char *what)
{
    const size_t count = prt_tensor_count(scales);
    size_t index = 0;

    /* Blockwise scales are many, and may be checked in every run. Those in the file may be unaligned. */
    if (scales->type == PRT_FLOAT32 && !scales->in_file)
        while (index < count && isfinite(((const float *)scales->data)[index]))
            index++;
    for (; index < count; index++) {
        const double scale = prt_get_double(scales, index);
        const prt_status status = scales->constness == PRT_CONSTANT ? PRT_INVALID_MODEL : PRT_INVALID_INPUT;

        if (isfinite(scale))
            continue;
        if (count == 1)
            return prt_fail(call->error, status, "%s is %g, but a scale must be finite", what, scale);
        return prt_fail(call->error, status, "entry %zu of %s is %g, but a scale must be finite", index, what, scale);
    }
    return PRT_OK;
}

prt_status prt_check_known_scales(const prt_call *call, const prt_tensor *scales, const char *what)
{
    return scales && scales->constness != PRT_DATA && scales->data ? prt_check_scales(call, scales, what) : PRT_OK;
}

void prt_integer_range(prt_type type, int64_t *low, int64_t *high)
{
    const int64_t count = (int64_t)1 << prt_type_bits(type);

    PRT_ASSERT(prt_type_bits(type) <= 32);
    *low = prt_type_in(type, PRT_SIGNED_TYPES | PRT_TYPE(PRT_INT4) | PRT_TYPE(PRT_INT2)) ? -count / 2 : 0;
    *high = *low + count - 1;
}

int64_t prt_quantize_quotient(double quotient, int64_t zero_point, int64_t low, int64_t high)
{
    const double value = nearbyint(quotient) + (double)zero_point;

    if (value >= (double)high)
        return high;
    return value > (double)low ? (int64_t)value : low;
}

void prt_store_quantized(prt_tensor *output, size_t index, double quotient, double zero_point, bool saturate)
{
    int64_t low, high;

    if (prt_type_is_float(output->type)) {
        ((uint8_t *)output->data)[index] = (uint8_t)prt_encode_float(output->type, quotient + zero_point, saturate);
        return;
    }
    prt_integer_range(output->type, &low, &high);
    prt_set_integer(output, index, prt_quantize_quotient(quotient, (int64_t)zero_point, low, high));
}

prt_quantization prt_read_quantization(prt_type type, const prt_tensor *scale, const prt_tensor *zero_point)
{
    const int32_t low = type == PRT_INT8 ? INT8_MIN : 0;

    return (prt_quantization){.scale = scale ? (float)prt_get_double(scale, 0) : 1,
                              .zero_point = zero_point ? (int32_t)prt_get_integer(zero_point, 0) : 0,
                              .low = low,
                              .high = low + UINT8_MAX,
                              .is_signed = low < 0};
}

prt_quantization prt_dynamic_quantization(float min_value, float max_value)
{
    const float step = (max_value - min_value) / UINT8_MAX;
    const float scale = step > 0 ? step : 1;

    return (prt_quantization){.scale = scale,
                              .zero_point = (int32_t)prt_quantize_quotient(-min_value / scale, 0, 0, UINT8_MAX),
                              .low = 0,
                              .high = UINT8_MAX,
                              .is_signed = false};
}

prt_quantization prt_clamp_quantization(prt_quantization quantization, const prt_result_params *result)
{
    const prt_quantization whole = quantization;

    if (result->is_clamped) {
        quantization.low =
            (int32_t)prt_quantize_quotient(result->low / whole.scale, whole.zero_point, whole.low, whole.high);
        quantization.high =
            (int32_t)prt_quantize_quotient(result->high / whole.scale, whole.zero_point, whole.low, whole.high);
    }
    return quantization;
}
