/* The float32 micro-kernels of depthwise convolutions and pools, which slide a window over each channel by itself.
 * Channels are contiguous, and are read up to the next whole vector. */
#ifndef PRT_KERNELS_SIMD_DEPTHWISE_POOL_H
#define PRT_KERNELS_SIMD_DEPTHWISE_POOL_H

#include "kernels/simd/matrix.h"

/* The fewest output pixels that an unrolled kernel computes at a time. */
enum { PRT_SHORT_RUN = 4 };

/* One line of output pixels. Pixel x reads input pixel x * stride + tap * dilation - pad of each of `lines`; those
 * outside [0, input_width) take no part. */
typedef struct prt_line_args {
    const float *const *lines; /* those under the window that are inside the input */
    size_t line_count;
    ptrdiff_t input_width, input_stride; /* the stride is from pixel to pixel, in floats */
    ptrdiff_t kernel, stride, dilation, pad;

    float *output;
    ptrdiff_t output_width, output_stride;
    size_t channels;

    /* Convolutions. Each vector of channels has `group_floats` of weights, a vector for each tap; `weights` is the
     * first tap of the first line. */
    const float *weights, *bias; /* the bias may be NULL */
    size_t group_floats;

    /* For `grouped`, the channels of a group: a power of two up to half a vector. Each line then has that many sets of
     * taps: in set r, output channel c weighs input channel c ^ r. */
    size_t group_size;
    prt_activation activation;

    /* Averages divide by `counted_lines` times the taps in [counted_begin, counted_end). */
    ptrdiff_t counted_lines, counted_begin, counted_end;
} prt_line_args;

typedef void prt_line_kernel(const prt_line_args *args);

/* Several output lines of a convolution, which then share their inputs and weights in the nearest cache. `first`
 * describes the first of them, except that its `lines` hold `line_count` entries, the window's whole height, for each
 * output line in turn. Those in the padding are NULL. */
typedef struct prt_band_args {
    prt_line_args first;
    size_t height;
    ptrdiff_t input_offset;       /* added to each of `lines` */
    ptrdiff_t output_line_stride; /* in floats */
    bool slides_by_one;           /* each output line's window is the one before it, moved on by one of its lines */
} prt_band_args;

typedef struct prt_depthwise_pool_kernels {
    prt_line_kernel *max_pool, *average_pool;
    prt_line_kernel *depthwise_line; /* for any window */

    /* Return false, having done nothing, unless they are unrolled for the window. With groups, that is a kernel of 3
     * that prt_line_has_runs accepts. */
    bool (*depthwise_band)(const prt_band_args *args), (*grouped_band)(const prt_band_args *args);
} prt_depthwise_pool_kernels;

PRT_SIMD_DECLARE(prt_depthwise_pool_kernels, prt_depthwise_pool_kernels_for)

/* Whether the unrolled kernels, which take a run of pixels at a time, can cover the line. They allow at most half a
 * kernel of padding on each side. */
static inline bool prt_line_has_runs(const prt_line_args *args)
{
    const ptrdiff_t half = args->kernel / 2;
    const ptrdiff_t end_pad = (args->output_width - 1) * args->stride + args->kernel - args->pad - args->input_width;

    return args->kernel % 2 == 1 && args->stride <= 2 && args->dilation == 1 && args->output_width >= PRT_SHORT_RUN &&
           args->pad <= half && end_pad <= half;
}

/* How many of `kernel` taps, the first at `start`, come before position `limit`. */
static inline ptrdiff_t prt_taps_before(ptrdiff_t start, ptrdiff_t limit, ptrdiff_t kernel, ptrdiff_t dilation)
{
    if (limit <= start)
        return 0;
    if (limit - start > (kernel - 1) * dilation)
        return kernel;
    return dilation == 1 ? limit - start : (limit - start - 1) / dilation + 1;
}

#endif
