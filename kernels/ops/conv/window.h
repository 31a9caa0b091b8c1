/* The sliding window that convolutions, pools and their inverses share. */
#ifndef PRT_KERNELS_OPS_CONV_WINDOW_H
#define PRT_KERNELS_OPS_CONV_WINDOW_H

#include "runtime/interface/operator.h"

enum { PRT_MAX_SPATIAL_RANK = PRT_MAX_RANK - 2 };

/* Output position o meets input position o * stride + k * dilation - pad_begin at tap k. In a transposed window the two
 * swap roles, and a pad may be negative: the output then extends past what the taps reach. Otherwise pads are never
 * negative. Kernel, stride, dilation and pads fit in 31 bits. */
typedef struct prt_window_axis {
    int64_t input, output;
    int64_t kernel, stride, dilation;
    int64_t pad_begin, pad_end;
} prt_window_axis;

/* The spatial axes, with auto_pad resolved. */
typedef struct prt_window {
    size_t rank;
    prt_window_axis axes[PRT_MAX_SPATIAL_RANK];
} prt_window;

typedef struct prt_window_2d {
    prt_window_axis height, width;
} prt_window_2d;

/* Presents a window of one axis as a single row. False if it has more than two. */
static inline bool prt_window_as_2d(const prt_window *window, prt_window_2d *plane)
{
    const prt_window_axis single = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};

    plane->height = window->rank == 2 ? window->axes[0] : single;
    plane->width = window->rank == 0 ? single : window->axes[window->rank - 1];
    return window->rank <= 2;
}

/* From the first tap to the last. */
static inline int64_t prt_window_extent(const prt_window_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* How far the last window reaches past the end padding, which only a pool's can. */
static inline int64_t prt_window_overhang(const prt_window_axis *axis)
{
    const int64_t reach = (axis->output - 1) * axis->stride + prt_window_extent(axis) - axis->pad_begin;

    return PRT_MAX(reach - axis->input - axis->pad_end, 0);
}

/* The products over the axes. */
size_t prt_window_taps(const prt_window *window);
size_t prt_window_input_size(const prt_window *window);
size_t prt_window_output_size(const prt_window *window);

/* Whether there is one window, and it is exactly the input. */
bool prt_window_covers_input(const prt_window *window);

/* For kernels that read a padded image in place, as [batch, spatial axes] with `pixel_size` units for each pixel. */
typedef struct prt_padded_image {
    const prt_window *window;
    size_t batch, pixel_size;
} prt_padded_image;

/* The image's shape, with room for the overhang, and its size. False if that needs more than 31 bits. */
PRT_MUST_USE bool prt_padded_image_size(const prt_padded_image *image, prt_shape *shape, size_t *size);

/* Fills an indirection buffer: where each output pixel's window begins, and the offsets of its taps from there. With
 * `joins_lines`, only the first tap along the last axis is listed. */
void prt_list_window_offsets(const prt_padded_image *image, bool joins_lines, uint32_t *pixels, uint32_t *taps);

/* ---- For the operators themselves ---- */

typedef enum prt_auto_pad {
    PRT_AUTO_PAD_NOTSET,
    PRT_AUTO_PAD_VALID,
    PRT_AUTO_PAD_SAME_UPPER,
    PRT_AUTO_PAD_SAME_LOWER
} prt_auto_pad;

/* An empty list means the default. */
typedef struct prt_window_params {
    prt_ints kernel, strides, dilations, pads;
    prt_ints output_padding, output_shape;
    prt_auto_pad auto_pad;
    bool ceil_mode;
    bool may_overhang; /* the window may be longer than the padded input, as a pool's may */
} prt_window_params;

/* The attributes that an operator has, besides strides and pads. */
enum {
    PRT_WINDOW_KERNEL = 1 << 0,
    PRT_WINDOW_AUTO_PAD = 1 << 1,
    PRT_WINDOW_DILATIONS = 1 << 2,
    PRT_WINDOW_CEIL_MODE = 1 << 3,
    PRT_WINDOW_OUTPUT = 1 << 4 /* output_padding and output_shape */
};

void prt_parse_window(prt_parse *parse, unsigned attributes, prt_window_params *params);

/* Each resolves a window over the spatial lengths `input`. `kernel` must agree with params->kernel, if that is set. */
PRT_MUST_USE prt_status prt_resolve_window(prt_call *call, const prt_window_params *params, prt_ints input,
                                           prt_ints kernel, prt_window *window);
PRT_MUST_USE prt_status prt_resolve_transposed_window(prt_call *call, const prt_window_params *params, prt_ints input,
                                                      prt_ints kernel, prt_window *window);

/* The lengths after the first two axes, which the shape must have. */
static inline prt_ints prt_spatial_lengths(const prt_shape *shape)
{
    return (prt_ints){shape->dims + 2, shape->rank - 2};
}

/* [batch, channels, the window's outputs] */
prt_shape prt_window_output_shape(const prt_window *window, size_t batch, size_t channels);

/* The input position that an output position meets at a tap, or -1 in the padding. All three are row-major. */
int64_t prt_window_source(const prt_window *window, size_t position, size_t tap);

/* The window that reads what a transposed one writes. */
prt_window prt_window_reversed(const prt_window *window);

#endif
