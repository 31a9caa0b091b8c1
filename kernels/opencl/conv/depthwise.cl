/* Depthwise convolution, channels last. A work-item computes PIXELS neighbouring pixels of one vector of channels at a
 * time, so that their windows share loads. The weights are [line, tap, channel]. TAPS, STRIDE and DILATION are along a
 * line; with a TAPS of 0 they are arguments instead. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"

/* The columns are the channels, and the rows are the pixels of one line of the output. */
typedef struct prt_cl_depthwise_args {
    prt_cl_patches patches;
    prt_cl_window_axis x, y;
    int image_stride, line_stride, pixel_stride;
    prt_cl_epilogue_args epilogue;
} prt_cl_depthwise_args;

#define OPERAND_START(number) 0

/* The input pixels of a line that the windows span. */
#define WINDOWS_SPAN ((PIXELS - 1) * STRIDE + (TAPS - 1) * DILATION + 1)
#define SAMPLE(position) ((uint)(position) < x.input ? LOAD_VECTOR(input, line + (position)*step) : (vec)0)

KERNEL depthwise(uint items, prt_cl_depthwise_args args, OUTPUT(output), INPUT(input),
                 INPUT(weights) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_PATCH(area);
    const prt_cl_window_axis x = args.x, y = args.y;
    const int channels = args.patches.columns, step = args.pixel_stride;
    const int first_pixel = area.outer * x.output;
    const int top = take_coordinate(&area.outer, y.output) * y.stride - y.pad_begin;

    FOR_STEPS(pixel, area.row_first, area.row_end, PIXELS) {
        const int left = pixel * x.stride - x.pad_begin;

        FOR_COLUMNS(channel, area) {
            vec accumulators[PIXELS];

            FOR_UNROLLED(i, PIXELS)
                accumulators[i] = 0;
            for (int down = 0; down < y.taps; down++) {
                if ((uint)(top + down * y.dilation) >= y.input)
                    continue;

                const int line =
                    area.outer * args.image_stride + (top + down * y.dilation) * args.line_stride + channel;
                const int first_weight = down * x.taps * channels + channel;
#if TAPS != 0
                vec taps[TAPS];

                FOR_UNROLLED(tap, TAPS)
                    taps[tap] = LOAD_VECTOR(weights, first_weight + tap * channels);

                /* Each input pixel is loaded once, and goes to every window that has a tap on it. */
                FOR_UNROLLED(position, WINDOWS_SPAN) {
                    const vec sample = SAMPLE(left + position);

                    FOR_UNROLLED(tap, TAPS) {
                        const int distance = position - tap * DILATION;

                        if (distance >= 0 && distance % STRIDE == 0 && distance / STRIDE < PIXELS)
                            accumulators[distance / STRIDE] += sample * taps[tap];
                    }
                }
#else
                for (int tap = 0; tap < x.taps; tap++) {
                    const vec weight = LOAD_VECTOR(weights, first_weight + tap * channels);

                    FOR_UNROLLED(i, PIXELS)
                        accumulators[i] += SAMPLE(left + i * x.stride + tap * x.dilation) * weight;
                }
#endif
            }
            FOR_UNROLLED(i, PIXELS)
                if (pixel + i < area.row_end)
                    STORE_WITH_EPILOGUE(accumulators[i], first_pixel + pixel + i, channel,
                                        (first_pixel + pixel + i) * channels, channels);
        }
    }
}
