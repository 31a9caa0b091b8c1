/* Blending whole pixels of an image into one, as GridSample, RoiAlign and DeformConv do. */
#ifndef PRT_BACKENDS_SIMD_IMAGE_PIXEL_BLEND_H
#define PRT_BACKENDS_SIMD_IMAGE_PIXEL_BLEND_H

#include "backends/simd/claims.h"
#include "kernels/simd/interpolate.h"

enum { PRT_MAX_BLENDED_PIXELS = 32 };

/* The input pixels and weights that have been collected for one output pixel. Strides are in floats. */
typedef struct prt_pixel_blend {
    const prt_interpolate_kernels *kernels;
    bool takes_max; /* of the weighted values, without NaNs, instead of their sum */
    size_t channels;
    const float *image;
    size_t pixel_stride, channel_stride;
    float *target;
    size_t target_pixel_stride, target_channel_stride;

    bool is_begun; /* the target holds the blend of some earlier taps */
    size_t taps;
    const float *pixels[PRT_MAX_BLENDED_PIXELS + 1];
    float weights[PRT_MAX_BLENDED_PIXELS + 1];
} prt_pixel_blend;

/* Requests input 0 and output 0 both as planes, or both channels-last. `taps` is about how many each output has. */
const char *prt_claim_pixel_blend(const prt_step *step, size_t taps, prt_claim *claim);

/* From input 0 to output 0. */
void prt_begin_pixel_blend(const prt_step *step, prt_pixel_blend *blend);
void prt_seek_pixel(const prt_step *step, prt_pixel_blend *blend, size_t input_image, size_t output_image,
                    size_t pixel);

/* Blends the collected taps into the target. Without any, the pixel is zero. */
void prt_flush_taps(prt_pixel_blend *blend);

static inline void prt_add_tap(prt_pixel_blend *blend, size_t pixel, float weight)
{
    if (blend->taps == PRT_MAX_BLENDED_PIXELS)
        prt_flush_taps(blend);
    blend->pixels[blend->taps] = blend->image + pixel * blend->pixel_stride;
    blend->weights[blend->taps++] = weight;
}

/* Moves on to the target's next pixel. */
static inline void prt_finish_pixel(prt_pixel_blend *blend)
{
    prt_flush_taps(blend);
    blend->is_begun = false;
    blend->target += blend->target_pixel_stride;
}

#endif
