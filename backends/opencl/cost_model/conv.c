/* Padding, the shapes of depthwise convolutions, and where Winograd pays. */
#include "backends/opencl/cost_model.h"

/* ---- Padding ---- */

/* A copy lets a line of taps be one run. With fewer channels, finding each run would cost a core more than its sums. */
enum { CPU_MIN_MASKED_CHANNELS = 16 };

bool prt_cl_prefers_padded_copy(const prt_step *step, size_t channels)
{
    return prt_cl_is_on_cpu(step) && channels < CPU_MIN_MASKED_CHANNELS;
}

/* ---- Depthwise convolution ---- */

enum {
    CPU_DEPTHWISE_PIXELS = 7, /* pixels: divides the widths that images of 224 are reduced to */
    GPU_DEPTHWISE_PIXELS = 4, /* pixels: with a line of 7 taps, they fill a Mali's registers */
    CPU_DEPTHWISE_STEPS = 16, /* steps each way in a patch: a line of 112 pixels, by up to a few hundred channels */
    MAX_UNROLLED_TAPS = 7,    /* taps: the widest window of common networks; their weights stay in registers */
    MAX_UNROLLED_SPACING = 2  /* pixels of stride or dilation: beyond it, neighbouring windows share few loads */
};

size_t prt_cl_depthwise_pixels(const prt_step *step)
{
    return prt_cl_is_on_cpu(step) ? CPU_DEPTHWISE_PIXELS : GPU_DEPTHWISE_PIXELS;
}

bool prt_cl_unrolls_depthwise(const prt_step *step, const prt_cl_window_axis *line)
{
    /* Mesa would leave the loop rolled, with the weights in private memory. */
    if (!prt_cl_is_on_cpu(step) && line->dilation > 1)
        return false;
    return line->taps <= MAX_UNROLLED_TAPS && line->stride <= MAX_UNROLLED_SPACING &&
           line->dilation <= MAX_UNROLLED_SPACING;
}

size_t prt_cl_cut_depthwise(const prt_step *step, size_t channels, size_t pixels, prt_cl_patches *patches)
{
    const size_t steps = prt_cl_is_on_cpu(step) ? CPU_DEPTHWISE_STEPS : 1;

    return prt_cl_cut_into(channels, pixels, steps * prt_cl_profile_of(step)->width,
                           steps * prt_cl_depthwise_pixels(step), patches);
}

/* ---- Winograd ---- */

enum {
    WINOGRAD_MIN_CHANNELS =
        32,                /* channels: the saving grows with their square, and the transforms only with their number */
    WINOGRAD_MIN_SIDE = 8, /* output pixels: two tiles, so that little of them hangs over the edge */
    WINOGRAD_MIN_TILES = 16,    /* tiles: with fewer, reading four times as many weights costs what is saved */
    MOBILE_WINOGRAD_FACTOR = 2, /* a phone has less bandwidth, and needs so many times the channels and tiles */
    CPU_WINOGRAD_TILES = 4      /* tiles in a patch, with all their channels: enough to outweigh starting a work-item */
};

bool prt_cl_prefers_winograd(const prt_step *step, const prt_cl_winograd_problem *problem)
{
    const size_t factor = prt_cl_is_mobile(prt_cl_profile_of(step)) ? MOBILE_WINOGRAD_FACTOR : 1;

    return problem->min_channels >= factor * WINOGRAD_MIN_CHANNELS && problem->min_side >= WINOGRAD_MIN_SIDE &&
           problem->tiles >= factor * WINOGRAD_MIN_TILES;
}

/* A tile's 36 vectors would not fit a GPU's registers, where neighbouring work-items coalesce anyway. */
unsigned prt_cl_winograd_width(const prt_step *step)
{
    return prt_cl_is_on_cpu(step) ? prt_cl_profile_of(step)->width : 1;
}

size_t prt_cl_cut_winograd(const prt_step *step, size_t channels, size_t tiles, prt_cl_patches *patches)
{
    if (prt_cl_is_on_cpu(step))
        return prt_cl_cut_into(channels, tiles, channels, CPU_WINOGRAD_TILES, patches);
    return prt_cl_cut_into(channels, tiles, 1, 1, patches);
}
