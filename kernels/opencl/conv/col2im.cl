/* col2im, the second half of a transposed convolution: each output pixel sums the GEMM's results that land on it. They
 * are [input pixel, tap, channel], and the output is channels last. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"

/* The columns are the channels, and the rows are the pixels of one line of the output. */
typedef struct prt_cl_col2im_args {
    prt_cl_patches patches;
    prt_cl_window_axis x, y, z;
    prt_cl_epilogue_args epilogue;
} prt_cl_col2im_args;

#define OPERAND_START(number) 0

/* The input position whose tap lands so far from the first one's, or -1. */
INLINE int origin(int distance, uint stride, int length)
{
    const int source = (uint)distance / stride;

    return distance >= 0 && source * stride == distance && source < length ? source : -1;
}

#define ORIGIN(axis, position, tap) \
    origin((position) + args.axis.pad_begin - (tap)*args.axis.dilation, args.axis.stride, args.axis.input)

KERNEL col2im(uint items, prt_cl_col2im_args args, OUTPUT(output), INPUT(columns) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_PATCH(area);
    const int channels = args.patches.columns, taps = args.x.taps * args.y.taps * args.z.taps;
    const int first_pixel = area.outer * args.x.output;
    const int out_y = take_coordinate(&area.outer, args.y.output);
    const int out_z = take_coordinate(&area.outer, args.z.output);

    FOR_ROWS(out_x, area) {
        FOR_COLUMNS(channel, area) {
            vec sum = 0;

            for (int k = 0; k < args.z.taps; k++) {
                const int in_z = ORIGIN(z, out_z, k);

                for (int j = 0; j < args.y.taps && in_z >= 0; j++) {
                    const int in_y = ORIGIN(y, out_y, j);
                    const int line = ((area.outer * args.z.input + in_z) * args.y.input + in_y) * args.x.input;

                    for (int i = 0; i < args.x.taps && in_y >= 0; i++) {
                        const int in_x = ORIGIN(x, out_x, i), tap = (k * args.y.taps + j) * args.x.taps + i;

                        if (in_x >= 0)
                            sum += LOAD_VECTOR(columns, ((line + in_x) * taps + tap) * channels + channel);
                    }
                }
            }
            STORE_WITH_EPILOGUE(sum, first_pixel + out_x, channel, (first_pixel + out_x) * channels, channels);
        }
    }
}
