/* Gives each pixel of an RGB image a fourth channel of zero, so that a convolution reads it as one aligned vector. The
 * columns are the pixels of one image. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_widen_pixels_args {
    prt_cl_patches patches;
    int image_stride, channel_stride, pixel_stride;
} prt_cl_widen_pixels_args;

KERNEL widen_pixels(uint items, prt_cl_widen_pixels_args args, OUTPUT(output), INPUT(input))
{
    BEGIN_PATCH(area);
    const int source = area.outer * args.image_stride + area.column_first * args.pixel_stride;
    const float4 pixel = (float4)(LOAD(input, source), LOAD(input, source + args.channel_stride),
                                  LOAD(input, source + 2 * args.channel_stride), 0);

    STORE_LANES(output, 4 * (area.outer * args.patches.columns + area.column_first), pixel, 4);
}
