/* The sizes beyond which the xnnpack backend refuses a step, because XNNPACK would be slow, inaccurate or unsafe. */
#ifndef PRT_BACKENDS_XNNPACK_LIMITS_H
#define PRT_BACKENDS_XNNPACK_LIMITS_H

enum {
    /* Taps. XNNPACK has depthwise kernels up to 5x5. Beyond that it runs a GEMM for each channel, which is slow. */
    PRT_XNN_MAX_DEPTHWISE_TAPS = 25,

    /* Channels. An average pool keeps a running sum for each on the stack, which this holds to 64 KiB. */
    PRT_XNN_MAX_AVERAGED_CHANNELS = 16384,

    /* Taps. Each of those sums is one float, whose error grows with its length: to 1% over a 4K plane. */
    PRT_XNN_MAX_AVERAGED_TAPS = 4096,

    /* Products. A sum in half rounds at each one, so its error grows with the root of their number. It is about 1% of a
     * typical result here, at 3x3 taps of 512 channels. */
    PRT_XNN_MAX_HALF_TERMS = 4608,

    /* Products with weights of one sign, as in a blur. Such terms can all round the same way, so the error grows with
     * their number itself, to 1.5% at worst here. */
    PRT_XNN_MAX_HALF_TERMS_OF_ONE_SIGN = 128,

    /* Elements. A softmax's sum of exponentials drifts by 0.2% over a million. */
    PRT_XNN_MAX_SOFTMAX_ELEMENTS = 32768,

    /* Pixels. Every length, stride and padding along an axis is below this, so that 32-bit arithmetic cannot
     * overflow. */
    PRT_XNN_AXIS_LIMIT = 1 << 24,

    /* Pointers. An indirection buffer has one for each tap of each output pixel, and stays below 1 GiB. */
    PRT_XNN_INDIRECTION_LIMIT = 1 << 27
};

/* Ratios of scales. The 8-bit kernels requantize in fixed point, which holds only those in [MIN, LIMIT). */
#define PRT_XNN_MIN_GEMM_MULTIPLIER 0x1p-32F
#define PRT_XNN_GEMM_MULTIPLIER_LIMIT 1.0F
#define PRT_XNN_MIN_ADD_FACTOR 0x1p-9F
#define PRT_XNN_MIN_MUL_FACTOR 0x1p-15F
#define PRT_XNN_FACTOR_LIMIT 0x1p7F

/* Weights have one sign if their sum is more than this fraction of the sum of their magnitudes. */
#define PRT_XNN_ONE_SIGN_SHARE 0.75

/* A fraction of the norm of a layer's weights, which may lie in those that half takes for zero. */
#define PRT_XNN_MAX_FLUSHED_NORM 0x1p-8

/* A fraction of the coordinate. XNNPACK's sampling counts as a Resize's own within this, which allows for a scale that
 * was rounded to float32. */
#define PRT_XNN_COORDINATE_TOLERANCE 1e-6

#endif
