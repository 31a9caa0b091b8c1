/* The float32 micro-kernels that slide a window over planes, as in NCHW. A vector holds neighbouring pixels of one
 * channel, so it is full however few the channels are. Strides are in floats, and a source may be read up to a vector
 * past its end. */
#ifndef PRT_KERNELS_SIMD_WINDOW_PLANES_H
#define PRT_KERNELS_SIMD_WINDOW_PLANES_H

#include "kernels/simd/matrix.h"

/* The most output channels that a convolution computes at a time. */
enum { PRT_MAX_PLANE_FILTERS = 4 };

/* Where one product's operands are: from the pixel's place in the source, and from the filter's first weight. */
typedef struct prt_plane_tap {
    int32_t source, weight;
} prt_plane_tap;

/* target[filter, line, pixel] = bias[filter] + the sum over the taps of source * weight. */
typedef struct prt_plane_conv_args {
    size_t filters, lines, pixels;
    const prt_plane_tap *taps;
    size_t tap_count;
    const float *source; /* its pixels are contiguous */
    ptrdiff_t source_line;
    const float *weights, *bias;
    ptrdiff_t weight_filter;
    float *target; /* the start of the first line */
    ptrdiff_t target_filter, target_line;

    /* A result's column is first_column + pixel * target_pixel + filter * column_filter. If the pixels are apart, the
     * first and the last may lie outside the line's `columns`, and are then not stored. */
    ptrdiff_t first_column, target_pixel, column_filter, columns;
} prt_plane_conv_args;

/* Each element of the target combines `slices` by `taps` elements, the first at its own place in the source. */
typedef struct prt_plane_pool_args {
    const float *source; /* its pixels are contiguous */
    ptrdiff_t source_line, slice_step, tap_step;
    size_t slices, taps;
    prt_out_matrix target;
    unsigned power; /* for `powers`; at least 1 */
} prt_plane_pool_args;

typedef void prt_plane_pool_kernel(const prt_plane_pool_args *args);

typedef struct prt_plane_kernels {
    void (*convolve)(const prt_plane_conv_args *args);
    prt_plane_pool_kernel *max, *sum, *powers; /* the last sums the powers of the magnitudes */

    /* Copies a matrix, and multiplies each column by its scale unless `scales` is NULL. */
    void (*copy)(prt_matrix source, const float *scales, prt_out_matrix target);

    /* The sum of (byte ^ flip) over each of `planes` runs of `size` bytes, which must fit in 31 bits. */
    void (*sum_bytes)(const uint8_t *source, uint8_t flip, size_t planes, size_t size, int32_t *sums);
} prt_plane_kernels;

PRT_SIMD_DECLARE(prt_plane_kernels, prt_plane_kernels_for)

#endif
