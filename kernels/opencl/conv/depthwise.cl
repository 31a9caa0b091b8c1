/* Depthwise convolution, channels last. A work-item computes PIXELS neighbouring pixels of one vector of channels at a
 * time, so that their windows share loads. The weights are [line, tap, channel]. TAPS, STRIDE and DILATION are along a
 * line; with a TAPS of 0 they are arguments instead. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"

/* The columns are the channels, and the rows are the pixels of one line of the output. */
typedef struct prt_cl_depthwise_arguments {
    prt_cl_blocks blocks;
    prt_cl_window_axis x, y;
    int image_stride, line_stride, pixel_stride;
    prt_cl_epilogue epilogue;
} prt_cl_depthwise_arguments;

#define OPERAND_START(number) 0
#define EACH_PIXEL(i) UNROLL for (int i = 0; i < PIXELS; i++)
#define REACH ((PIXELS - 1) * STRIDE + (TAPS - 1) * DILATION + 1)
#define SAMPLE(position) ((uint)(position) < x.input ? LOAD_VECTOR(input, line + (position) * step) : (vec)0)

KERNEL depthwise(uint items, prt_cl_depthwise_arguments arguments, OUTPUT(output), INPUT(input),
                 INPUT(weights) EACH_OPERAND(DECLARE_OPERAND))
{
    if (get_global_id(0) >= items)
        return;

    const prt_cl_window_axis x = arguments.x, y = arguments.y;
    const int channels = arguments.blocks.columns, step = arguments.pixel_stride;
    block area = block_of(get_global_id(0), arguments.blocks);
    const int first_pixel = area.outer * x.output, top = take(&area.outer, y.output) * y.stride - y.pad_begin;

    FOR_STEPS(pixel, area.row_first, area.row_end, PIXELS) {
        const int left = pixel * x.stride - x.pad_begin;

        FOR_COLUMNS(channel, area) {
            vec sums[PIXELS];

            EACH_PIXEL(i)
                sums[i] = 0;
            for (int down = 0; down < y.taps; down++) {
                if ((uint)(top + down * y.dilation) >= y.input)
                    continue;

                const int line =
                    area.outer * arguments.image_stride + (top + down * y.dilation) * arguments.line_stride + channel;
                const int first_weight = down * x.taps * channels + channel;
#if TAPS != 0
                vec taps[TAPS];

                UNROLL for (int tap = 0; tap < TAPS; tap++)
                    taps[tap] = LOAD_VECTOR(weights, first_weight + tap * channels);
                UNROLL for (int position = 0; position < REACH; position++) {
                    const vec sample = SAMPLE(left + position);

                    UNROLL for (int tap = 0; tap < TAPS; tap++) {
                        const int distance = position - tap * DILATION;

                        if (distance >= 0 && distance % STRIDE == 0 && distance / STRIDE < PIXELS)
                            sums[distance / STRIDE] += sample * taps[tap];
                    }
                }
#else
                for (int tap = 0; tap < x.taps; tap++) {
                    const vec weight = LOAD_VECTOR(weights, first_weight + tap * channels);

                    EACH_PIXEL(i)
                        sums[i] += SAMPLE(left + i * x.stride + tap * x.dilation) * weight;
                }
#endif
            }
            EACH_PIXEL(i)
                if (pixel + i < area.row_end)
                    FINISH(sums[i], first_pixel + pixel + i, channel, (first_pixel + pixel + i) * channels, channels);
        }
    }
}
