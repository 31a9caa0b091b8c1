/* The 8-bit micro-kernels other than GEMM and convolution. All may read up to 64 bytes past the end of an input. */
#ifndef PRT_KERNELS_SIMD_INT8_OPS_H
#define PRT_KERNELS_SIMD_INT8_OPS_H

#include "kernels/simd/int8.h"

/* Quantized values of either sign. Each stands for (byte ^ flip) - zero_point. */
typedef struct prt_int8_source {
    const uint8_t *data;
    uint8_t flip;
    int32_t zero_point;
} prt_int8_source;

static inline prt_int8_source prt_int8_source_of(const prt_tensor *tensor, int32_t zero_point)
{
    const uint8_t flip = prt_flip_to_unsigned(tensor->type);

    return (prt_int8_source){tensor->data, flip, zero_point + flip};
}

/* The sum of the operands, each times its factor, or their product times the first factor. */
typedef struct prt_int8_binary_args {
    prt_int8_source operands[2];
    bool repeats[2]; /* the operand is one element */
    bool multiplies;
    float factors[2];
    prt_quantization result;
} prt_int8_binary_args;

/* A rectangle of pixels, each of `channels` consecutive bytes. */
typedef struct prt_int8_pool_args {
    prt_int8_source source;
    size_t rows, columns, row_step, column_step, channels;
} prt_int8_pool_args;

typedef struct prt_int8_kernels {
    void (*quantize)(const float *source, size_t count, const prt_quantization *result, uint8_t *target);
    void (*dequantize)(const prt_int8_source *source, size_t count, float scale, float *target);

    /* Lowers `min` and raises `max` to cover every value but NaN. They must cover zero already. */
    void (*minmax)(const float *source, size_t count, float *min, float *max);

    void (*binary)(const prt_int8_binary_args *args, size_t count, uint8_t *target);
    void (*look_up)(const uint8_t *table, const uint8_t *source, size_t count, uint8_t *target);

    /* Gives floats. `probabilities` has room for whole vectors. */
    void (*softmax)(const prt_int8_source *source, size_t count, float scale, float *probabilities);

    /* From three planes to pixels of three bytes. May write 64 bytes more. */
    void (*interleave_colours)(const uint8_t *source, ptrdiff_t plane_stride, size_t pixels, uint8_t *target);

    void (*max_pool)(const prt_int8_pool_args *window, uint8_t *target);
    void (*average_pool)(const prt_int8_pool_args *window, float multiplier, const prt_quantization *result,
                         uint8_t *target);
} prt_int8_kernels;

PRT_SIMD_DECLARE(prt_int8_kernels, prt_int8_kernels_for)

#endif
