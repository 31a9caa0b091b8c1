/* What the kernels for 8-bit tensors share. */

#define TO_FLOAT(value) CONVERT_LANES(float, value)
#define TO_INT(value) CONVERT_LANES(int, value)
#define TO_STORED(name, value) CONVERT_LANES(name##_TYPE, value)

/* Rounds to even, adds the zero point and clamps. NaN gives the lowest value. */
INLINE vec quantize(vec value, float zero_point, float low, float high)
{
#if ON_CPU
    /* PoCL's rint, fmin and fmax are long. A float near this number has no fraction, so adding it rounds. */
    const float whole = 0x1.8p23f;
    const vec raised = value > low - zero_point ? value : (vec)(low - zero_point);
    const vec clamped = raised < high - zero_point ? raised : (vec)(high - zero_point);

    return (clamped + whole) - (whole - zero_point);
#else
    return fmin(fmax(rint(value) + zero_point, low), high);
#endif
}

#define QUANTIZE_TO(value, to) quantize(value, (to).zero_point, (to).low, (to).high)

/* The reference rounds each product before it adds, so these must not become fused multiply-adds. */
#pragma OPENCL FP_CONTRACT OFF

INLINE vec multiply_then_add(vec value, vec factor, vec addend)
{
    return value * factor + addend;
}

INLINE vec weighted_sum(vec first, float first_factor, vec second, float second_factor)
{
    return first * first_factor + second * second_factor;
}

#pragma OPENCL FP_CONTRACT ON

/* The quotient of a sum of two 8-bit operands, under a prt_cl_int8_binary. */
#define QUANTIZED_SUM(a, b, sum) \
    weighted_sum((a) - (sum).zero_points[0], (sum).factors[0], (b) - (sum).zero_points[1], (sum).factors[1])

/* A launch that could flag a fault costs every run a read of the record, so only CHECKS_SCALE adds these parameters. */
#if CHECKS_SCALE
#define AND_SCALE_FAULT , FAULT
#define CHECK_SCALE(scale) \
    if (!isfinite(scale))  \
    flag_fault(fault, fault_token, as_int(scale), 0)
#else
#define AND_SCALE_FAULT
#define CHECK_SCALE(scale)
#endif
