/* Depthwise convolution, channels last. A work-item computes PIXELS neighbouring pixels of one vector of channels at a
 * time, so that their windows share loads. The weights are [line, tap, channel]. TAPS, STRIDE and DILATION are along a
 * line; with a TAPS of 0 they are arguments instead. Half arithmetic sums a whole window in half, or with
 * LARGE_WINDOW one line at a time. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/common/factors.cl"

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

/* A GPU does better to load some pixel of the line and discard it, than to branch around each load. */
#define IS_INSIDE(position) ((uint)(position) < args.x.input)
#define PIXEL(position) LOAD_FACTORS(input, line + (position)*args.pixel_stride)
#if ON_CPU
#define SAMPLE(sample, position) const factors sample = IS_INSIDE(position) ? PIXEL(position) : (factors)0
#else
#define SAMPLE(sample, position)                                \
    factors sample = PIXEL(IS_INSIDE(position) ? position : 0); \
    sample = IS_INSIDE(position) ? sample : (factors)0
#endif

/* In float, the products go straight to the accumulators. */
#if HALF_ARITHMETIC
#define MOVE_SUMS()                          \
    FOR_UNROLLED(i, PIXELS) {                \
        accumulators[i] += widened(sums[i]); \
        sums[i] = 0;                         \
    }
#else
#define sums accumulators
#define MOVE_SUMS()
#endif

KERNEL depthwise(uint items, prt_cl_depthwise_args args, OUTPUT(output), FACTOR_INPUT(input),
                 FACTOR_INPUT(weights) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_PATCH(area);
    const int channels = args.patches.columns, first_pixel = area.outer * args.x.output;
    const int top = take_coordinate(&area.outer, args.y.output) * args.y.stride - args.y.pad_begin;

    FOR_STEPS(pixel, area.row_first, area.row_end, PIXELS) {
        const int left = pixel * args.x.stride - args.x.pad_begin;

        FOR_COLUMNS(channel, area) {
            vec accumulators[PIXELS];
#if HALF_ARITHMETIC
            half4 sums[PIXELS];
#endif

            FOR_UNROLLED(i, PIXELS) {
                accumulators[i] = 0;
                sums[i] = 0;
            }
            for (int down = 0; down < args.y.taps; down++) {
                const int y = top + down * args.y.dilation;

                if ((uint)y >= args.y.input || args.x.input == 0)
                    continue;

                const int line = area.outer * args.image_stride + y * args.line_stride + channel;
                CURSOR(weights) const line_weights = CURSOR_AT(weights, down * args.x.taps * channels + channel);
#if TAPS != 0
                factors taps[TAPS];

                FOR_UNROLLED(tap, TAPS)
                    taps[tap] = GET_FACTORS(weights, CURSOR_AFTER(weights, line_weights, tap * channels));

                /* Each input pixel is loaded once, and goes to every window that has a tap on it. */
                FOR_UNROLLED(position, WINDOWS_SPAN) {
                    SAMPLE(sample, left + position);

                    FOR_UNROLLED(i, PIXELS) {
                        const int distance = position - i * STRIDE;

                        if (distance >= 0 && distance % DILATION == 0 && distance / DILATION < TAPS)
                            sums[i] = MULTIPLY_ADD(sample, taps[distance / DILATION], sums[i]);
                    }
                }
#else
                for (int tap = 0; tap < args.x.taps; tap++) {
                    const factors weight = GET_FACTORS(weights, CURSOR_AFTER(weights, line_weights, tap * channels));

                    FOR_UNROLLED(i, PIXELS) {
                        SAMPLE(sample, left + i * args.x.stride + tap * args.x.dilation);

                        sums[i] = MULTIPLY_ADD(sample, weight, sums[i]);
                    }
                    if ((tap + 1) % PRT_CL_HALF_TERMS == 0) {
                        MOVE_SUMS()
                    }
                }
#endif
                if (LARGE_WINDOW) {
                    MOVE_SUMS()
                }
            }
            MOVE_SUMS()
            FOR_UNROLLED(stored, PIXELS) {
                const int place = pixel + PIXELS - 1 - stored;
                vec last = 0;

                FOR_UNROLLED(i, PIXELS)
                    EXCHANGE(vec, last, accumulators[i]);
                if (place < area.row_end)
                    STORE_WITH_EPILOGUE(last, first_pixel + place, channel, (first_pixel + place) * channels, channels);
            }
        }
    }
}
