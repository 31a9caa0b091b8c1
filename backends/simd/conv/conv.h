/* Convolutions over channels-last images. The output is a matrix with a row for each pixel of the batch. */
#ifndef PRT_BACKENDS_SIMD_CONV_CONV_H
#define PRT_BACKENDS_SIMD_CONV_CONV_H

#include "backends/simd/gemm/gemm.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/simd/depthwise_pool.h"

enum { PRT_CHANNEL_AXIS = 1 };

/* A tensor of one to three spatial axes. Strides are in floats; that of a single channel is 1. */
typedef struct prt_images {
    const float *data;
    ptrdiff_t image_stride, line_stride, pixel_stride, channel_stride;
    ptrdiff_t slice_stride; /* along the first of three spatial axes */
} prt_images;

prt_images prt_images_of(const prt_tensor *tensor);

/* Of an output that was requested channels-last, with PRT_GAPS_BETWEEN_ROWS. */
static inline size_t prt_pixel_stride(const prt_tensor *output)
{
    return (size_t)prt_images_of(output).pixel_stride;
}

/* Takes the tensor as it is if its channels are contiguous, and else requests channels-last. */
prt_layout prt_images_layout(const prt_tensor *tensor);

/* The last two axes of a window of at most three, and the one before them. */
prt_window_axis prt_split_window(const prt_window *window, prt_window_2d *plane);

typedef struct prt_convolution {
    const prt_processor *processor;
    prt_window_2d window;
    prt_window_axis slices; /* the first of three spatial axes; else of length 1 */
    bool is_volume;
    size_t batch, groups, input_channels, output_channels;
    prt_images input;
    size_t output_stride;     /* from pixel to pixel */
    const float *weights;     /* packed */
    prt_weight_format format; /* of those: float32, or halves */
    prt_simd_epilogue epilogue;
} prt_convolution;

/* Fills in the shapes alone. The window has at most three axes. */
void prt_convolution_begin(prt_convolution *conv, const prt_processor *processor, const prt_conv_geometry *geometry);

/* For a claim: keeps the weights, which are that input, as halves if the file has them so and the method can. */
void prt_convolution_claim_halves(const prt_step *step, const prt_convolution *conv, size_t input, prt_claim *claim);

/* Afterwards: sets the format that was claimed. */
void prt_convolution_find_format(const prt_step *step, size_t input, prt_convolution *conv);

/* For the method that suits the convolution: the weights once packed, and the floats that they take in their format. */
size_t prt_convolution_packed_size(const prt_convolution *conv);
size_t prt_convolution_packed_floats(const prt_convolution *conv);
void prt_convolution_pack(const prt_step *step, const prt_convolution *conv, const prt_tensor *weights, float *target);

/* The layout to request for the input. */
prt_layout prt_convolution_layout(const prt_convolution *conv, const prt_tensor *input);

static inline size_t prt_convolution_taps(const prt_convolution *conv)
{
    return (size_t)(conv->slices.kernel * conv->window.height.kernel * conv->window.width.kernel);
}

static inline size_t prt_convolution_pixels(const prt_convolution *conv)
{
    return conv->batch * (size_t)(conv->slices.output * conv->window.height.output * conv->window.width.output);
}

/* ---- As a GEMM. Each group's weights are a packed B, with a row for each tap and input channel. ---- */

prt_panels prt_conv_gemm_panels(const prt_convolution *conv);
size_t prt_conv_gemm_packed_size(const prt_convolution *conv);
void prt_conv_gemm_pack(const prt_step *step, const prt_convolution *conv, const prt_tensor *weights, float *target);

/* If so, the input may have any strides. Otherwise its channels must be contiguous. */
bool prt_conv_uses_im2col(const prt_convolution *conv);

/* Whether each output pixel reads just the input pixel in its own place. */
bool prt_convolution_is_pointwise(const prt_convolution *conv);

size_t prt_conv_gemm_scratch_size(const prt_convolution *conv);

/* Fills the parts of the scratch memory that stay the same from one call of prt_conv_gemm_compute to the next. */
void prt_conv_gemm_prepare(const prt_convolution *conv, float *scratch);

/* Computes some pixels and panels, counted over all groups. `target` is the first pixel's row. */
void prt_conv_gemm_compute(const prt_convolution *conv, prt_cells cells, float *target, ptrdiff_t pixel_stride,
                           float *scratch);

/* The whole output, on the context's threads. */
void prt_conv_gemm_run(const prt_step *step, const prt_convolution *conv, float *output);

/* ---- By Winograd's method, from the same packed weights ---- */

bool prt_winograd_pays(const prt_convolution *conv);
size_t prt_winograd_scratch_size(const prt_convolution *conv);

/* False if it met a number that is not finite; the output is then not to be used. */
bool prt_winograd_run(const prt_step *step, const prt_convolution *conv, float *output);

/* ---- Depthwise, or with groups so narrow that a vector holds several ---- */

bool prt_depthwise_applies(const prt_convolution *conv);

size_t prt_depthwise_packed_size(const prt_convolution *conv);
void prt_depthwise_pack(const prt_convolution *conv, const void *weights, float *target);

/* The lines of the input that an output line reads: `count` of them from `first` on, after `skipped` taps of
 * padding. */
typedef struct prt_line_span {
    ptrdiff_t skipped, count, first;
} prt_line_span;

prt_line_span prt_line_span_of(const prt_window_axis *height, size_t output_line);

/* Arguments with everything that is the same for all lines. */
prt_line_args prt_line_args_for(const prt_window_axis *width, size_t channels, ptrdiff_t input_stride);

/* Some lines and channels of one image's output. The channels begin at a whole vector. */
typedef struct prt_depthwise_band {
    size_t image;
    prt_range lines, channels;

    /* If not NULL, this holds input line y at y % ring_lines, with the strides of the convolution's input. */
    const float *ring;
    size_t ring_lines;

    float *target; /* channel 0 of the first pixel. Lines follow one another */
    ptrdiff_t pixel_stride;
} prt_depthwise_band;

size_t prt_depthwise_scratch_size(const prt_convolution *conv);
void prt_depthwise_compute(const prt_convolution *conv, const prt_depthwise_band *band, float *scratch);
void prt_depthwise_run(const prt_step *step, const prt_convolution *conv, float *output);

/* Scratch memory is counted in floats. */
enum { PRT_FLOATS_PER_POINTER = sizeof(uintptr_t) / sizeof(float) };

#endif
