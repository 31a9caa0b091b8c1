/* What the kernels for 8-bit tensors share. */

#define TO_FLOAT(value) PASTE(convert_, VECTOR(float))(value)
#define TO_INT(value) PASTE(convert_, VECTOR(int))(value)

/* Rounds to even, adds the zero point and clamps. NaN gives the lowest value. */
#define QUANTIZED(name, value, zero_point, low, high) \
    PASTE(convert_, VECTOR(name##_TYPE))(fmin(fmax(rint(value) + (float)(zero_point), (float)(low)), (float)(high)))
#define QUANTIZED_AS(name, value, to) QUANTIZED(name, value, (to).zero_point, (to).low, (to).high)

INLINE void check_scale(FAULT, float scale)
{
    if (!isfinite(scale))
        flag_fault(fault, fault_token, as_int(scale), 0);
}
