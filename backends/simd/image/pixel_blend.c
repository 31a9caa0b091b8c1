/* Blending pixels: by vectors of channels if those are contiguous, and otherwise a channel at a time. */
#include "backends/simd/image/pixel_blend.h"

#include <math.h>

const char *prt_claim_pixel_blend(const prt_step *step, size_t taps, prt_claim *claim)
{
    const prt_tensor *image = step->call.inputs[0];

    if (image->type != PRT_FLOAT32 || step->call.inputs[1]->type != PRT_FLOAT32)
        return "the simd kernel is for float32";
    if (!prt_tensor_is_contiguous(image) || !prt_blends_planes((size_t)image->shape.dims[1], prt_tensor_count(image),
                                                               prt_tensor_count(step->call.outputs[0]), taps))
        claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return NULL;
}

/* One of the two strides is 1. */
static void find_strides(const prt_tensor *tensor, size_t *pixel_stride, size_t *channel_stride)
{
    const bool is_planar = prt_tensor_is_contiguous(tensor);

    *pixel_stride = is_planar ? 1 : (size_t)tensor->shape.dims[1];
    *channel_stride = is_planar ? prt_shape_product(&tensor->shape, 2, tensor->shape.rank) : 1;
}

void prt_begin_pixel_blend(const prt_step *step, prt_pixel_blend *blend)
{
    *blend = (prt_pixel_blend){.kernels = prt_interpolate_kernels_for(prt_simd_isa(step)),
                               .channels = (size_t)step->call.inputs[0]->shape.dims[1]};
    find_strides(step->call.inputs[0], &blend->pixel_stride, &blend->channel_stride);
    find_strides(step->call.outputs[0], &blend->target_pixel_stride, &blend->target_channel_stride);
}

static float *image_at(const prt_tensor *tensor, size_t image)
{
    return (float *)tensor->data + image * prt_shape_product(&tensor->shape, 1, tensor->shape.rank);
}

void prt_seek_pixel(const prt_step *step, prt_pixel_blend *blend, size_t input_image, size_t output_image, size_t pixel)
{
    blend->image = image_at(step->call.inputs[0], input_image);
    blend->target = image_at(step->call.outputs[0], output_image) + pixel * blend->target_pixel_stride;
}

static void blend_channels(const prt_pixel_blend *blend)
{
    const float neutral = blend->takes_max && blend->taps > 0 ? -INFINITY : 0;

    for (size_t channel = 0; channel < blend->channels; channel++) {
        const size_t offset = channel * blend->channel_stride;
        float *target = blend->target + channel * blend->target_channel_stride;
        float result = blend->is_begun ? *target : neutral;

        for (size_t tap = 0; tap < blend->taps && blend->takes_max; tap++)
            result = PRT_MAX(blend->weights[tap] * blend->pixels[tap][offset], result);
        for (size_t tap = 0; tap < blend->taps && !blend->takes_max; tap++)
            result += blend->weights[tap] * blend->pixels[tap][offset];
        *target = result;
    }
}

void prt_flush_taps(prt_pixel_blend *blend)
{
    if (blend->taps == 0 || blend->takes_max || blend->channel_stride != 1 || blend->target_channel_stride != 1 ||
        blend->channels == 1) {
        blend_channels(blend);
    } else {
        blend->pixels[blend->taps] = blend->target;
        blend->weights[blend->taps] = 1;
        blend->kernels->blend(blend->pixels, blend->weights, blend->taps + blend->is_begun, blend->channels,
                              blend->target);
    }
    blend->is_begun = true;
    blend->taps = 0;
}
