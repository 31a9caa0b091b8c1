/* col2im, the second half of a transposed convolution: each output pixel sums the GEMM's results that land on it. They
 * are [input pixel, tap, channel], and the output is channels last. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"

typedef struct prt_cl_col2im_args {
    unsigned channels;
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    prt_cl_epilogue_args epilogue;
} prt_cl_col2im_args;

#define OPERAND_START(number) 0

/* The input position whose tap lands on `position`, or -1. */
INLINE int origin(const prt_cl_window_axis axis, int position, int tap)
{
    const int distance = position + axis.pad_begin - tap * axis.dilation;
    const int source = (uint)distance / axis.stride;

    return distance >= 0 && source * axis.stride == distance && source < axis.input ? source : -1;
}

KERNEL col2im(uint items, prt_cl_col2im_args args, OUTPUT(output), INPUT(columns) EACH_OPERAND(DECLARE_OPERAND))
{
    const prt_cl_window_axis x = args.axes[0], y = args.axes[1], z = args.axes[2];
    const int channels = args.channels, taps = x.taps * y.taps * z.taps;

    FOR_EACH_ITEM(item) {
        uint rest = item;
        const int channel = take_coordinate(&rest, (channels + WIDTH - 1) / WIDTH) * WIDTH;
        const int pixel = rest;
        const int out_x = take_coordinate(&rest, x.output);
        const int out_y = take_coordinate(&rest, y.output);
        const int out_z = take_coordinate(&rest, z.output);
        vec sum = 0;

        for (int k = 0; k < z.taps; k++) {
            const int in_z = origin(z, out_z, k);

            for (int j = 0; j < y.taps && in_z >= 0; j++) {
                const int in_y = origin(y, out_y, j);

                for (int i = 0; i < x.taps && in_y >= 0; i++) {
                    const int in_x = origin(x, out_x, i), tap = (k * y.taps + j) * x.taps + i;
                    const int source = ((rest * z.input + in_z) * y.input + in_y) * x.input + in_x;

                    if (in_x >= 0)
                        sum += LOAD_VECTOR(columns, (source * taps + tap) * channels + channel);
                }
            }
        }
        STORE_WITH_EPILOGUE(sum, pixel, channel, pixel * channels, channels);
    }
}
