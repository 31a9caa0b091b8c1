/* The micro-kernels that slide a window over each channel by itself: depthwise convolutions and pools. Channels are
 * neighbours in memory, and are read up to the next whole vector. */
#ifndef PRT_KERNELS_SIMD_SLIDING_H
#define PRT_KERNELS_SIMD_SLIDING_H

#include "kernels/simd/matrix.h"

enum { PRT_SHORT_RUN = 4 };

/* One line of output pixels. Pixel x reads input pixel x * stride + tap * dilation - pad of each of `lines`; those
 * outside [0, input_width) take no part. */
typedef struct prt_line_job {
    const float *const *lines; /* those under the window that lie inside the input */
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

    /* For convolve_groups, a power of two up to half a vector. Each line then has that many sets of taps: in set r,
     * output channel c weighs input channel c ^ r. */
    size_t group_size;
    prt_activation activation;

    /* Averages divide by `counted_lines` times the taps in [counted_begin, counted_end). */
    ptrdiff_t counted_lines, counted_begin, counted_end;
} prt_line_job;

typedef void prt_line_kernel(const prt_line_job *job);

typedef struct prt_sliding_kernels {
    prt_line_kernel *convolve, *maximum, *average;
    prt_line_kernel *convolve_groups; /* for a kernel of 3 that prt_line_has_runs accepts */
} prt_sliding_kernels;

PRT_SIMD_DECLARE(prt_sliding_kernels, prt_sliding_kernels_for)

/* Whether the kernels that take a run of pixels at a time can cover the line. */
static inline bool prt_line_has_runs(const prt_line_job *job)
{
    const ptrdiff_t half = job->kernel / 2;

    return job->kernel % 2 == 1 && job->stride <= 2 && job->dilation == 1 && job->output_width >= PRT_SHORT_RUN &&
           job->pad <= half &&
           (job->output_width - 1) * job->stride + job->kernel - job->pad - job->input_width <= half;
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
