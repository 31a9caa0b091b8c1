/* The transforms of Winograd's F(4x4, 3x3): 36 multiplications give 16 outputs, where the direct method takes 144.
 * Strides are in floats, and a position is one of the 36 elements of a transformed tile. */
#ifndef PRT_KERNELS_SIMD_WINOGRAD_H
#define PRT_KERNELS_SIMD_WINOGRAD_H

#include "kernels/simd/matrix.h"

enum { PRT_WINOGRAD_OUTPUTS = 4, PRT_WINOGRAD_INPUTS = 6, PRT_WINOGRAD_POSITIONS = 36 };

/* The pixels of one tile that are inside the output. */
typedef struct prt_winograd_tile {
    size_t height, width, channels;
    float *output;
    ptrdiff_t line_stride, pixel_stride;
    const float *bias, *addend; /* either may be NULL */
    ptrdiff_t addend_line_stride, addend_pixel_stride;
    prt_activation activation;
} prt_winograd_tile;

/* With few tiles, weights are transformed in registers as they are used. That kernel takes a bundle of tiles, whose
 * transformed inputs are laid out as [position, tile, channel] with these lengths. */
enum { PRT_BUNDLE_TILES = 4, PRT_BUNDLE_KC = 64 };

typedef struct prt_bundle_args {
    const float *inputs;
    size_t kc; /* input channels, at most PRT_BUNDLE_KC */

    const float *taps; /* [9, kc, nr] */
    size_t tap_stride, nr;

    /* The next call's taps, to prefetch. They may be in a smaller format. */
    uintptr_t prefetch;
    size_t prefetch_stride, weight_bytes; /* from tap to tap, and of a weight */

    float *sums; /* [position, tile, nr] */
    size_t position_stride;
    bool accumulates;
} prt_bundle_args;

typedef struct prt_winograd_kernels {
    /* From 36 pixels, line by line. Reads and writes whole vectors. */
    void (*transform_input)(const float *const *pixels, size_t first_channel, size_t channels, float *target,
                            size_t position_stride);

    /* From `count` floats, a whole number of vectors, of each of 9 taps. */
    void (*transform_weights)(const float *taps, size_t tap_stride, size_t count, float *target,
                              size_t position_stride);

    /* False if a sum is not finite. The transforms spread such a value over pixels that it should not reach. */
    bool (*transform_output)(const float *sums, size_t position_stride, const prt_winograd_tile *tile);

    /* Only in AVX-512, which has 32 registers and broadcasts within a multiply-add; else NULL. */
    void (*gemm_bundle)(const prt_bundle_args *args);
} prt_winograd_kernels;

PRT_SIMD_DECLARE(prt_winograd_kernels, prt_winograd_kernels_for)

#endif
