/* The float32 micro-kernels of Resize, GridSample and RoiAlign. They may read a vector past their operands. */
#ifndef PRT_KERNELS_SIMD_INTERPOLATE_H
#define PRT_KERNELS_SIMD_INTERPOLATE_H

#include "kernels/simd/processor.h"

/* Position o of the target is the sum over t < taps of weights[o * taps + t] * source[indices[o * taps + t]], where
 * every position holds `width` contiguous floats. */
typedef struct prt_resample_args {
    size_t positions, taps, width;
    const int32_t *indices;
    const float *weights;
} prt_resample_args;

/* The same for `count` single floats, `block` at a time. Each block and tap has an entry: a start in the source, a
 * vector of picks among the two vectors from there on, and a vector of weights. */
typedef struct prt_permute_args {
    size_t count, block, taps;
    const int32_t *starts, *picks;
    const float *weights;
} prt_permute_args;

typedef struct prt_interpolate_kernels {
    void (*permute)(const prt_permute_args *args, const float *source, float *target);
    void (*resample)(const prt_resample_args *args, const float *source, float *target);

    /* target = the weighted sum of `taps` rows, at least one, of `count` floats. The target may be one of them. */
    void (*blend)(const float *const *rows, const float *weights, size_t taps, size_t count, float *target);
} prt_interpolate_kernels;

PRT_SIMD_DECLARE(prt_interpolate_kernels, prt_interpolate_kernels_for)

#endif
