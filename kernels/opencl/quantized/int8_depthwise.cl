/* A depthwise convolution of 8-bit tensors, or without HAS_WEIGHTS an average pool, whose `parameters` are a multiplier
 * for each pixel of an image. The columns are the channels, the rows the pixels of a line, and the output is channels
 * last. The input has any strides; with vectors, its channels are consecutive. The weights are [taps, channels].
 *
 * PIXELS neighbours are computed together, LINE_TAPS taps at a time, from samples of which each pixel takes every
 * STRIDE-th as its first. Sums are of the type SUM_TYPE, which is float only if that is exact. A work-group that shares
 * a patch splits the taps of each line. Without HAS_DEPTH, the window has two axes. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/quantized/quantization.cl"
#include "kernels/opencl/quantized/int8_epilogue.cl"

typedef struct prt_cl_int8_depthwise_args {
    prt_cl_patches patches;
    prt_cl_window_axis x, y, z;
    int channel_stride, x_stride, y_stride, z_stride, image_stride; /* of the input */
    prt_cl_int8_epilogue_args epilogue;
} prt_cl_int8_depthwise_args;

typedef VECTOR(SUM_TYPE) sum_vec;

#define TO_SUM(value) CONVERT_LANES(SUM_TYPE, value)
#define SAMPLES ((PIXELS - 1) * STRIDE + LINE_TAPS)
#define POSITION(axis, output, tap) ((output) * (axis).stride - (axis).pad_begin + (tap) * (axis).dilation)

KERNEL int8_depthwise(uint items, prt_cl_int8_depthwise_args args, EPILOGUE_TENSORS, INPUT(input), INPUT(weights))
{
#if LOCAL_SIZE == 1
    BEGIN_PATCH(area);
#else
    DECLARE_LOCAL(sum_vec, scratch);
    FIND_GROUP_PATCH(area);
#endif
    const int channels = args.patches.columns, first_pixel = area.outer * args.x.output;
    const int output_y = take_coordinate(&area.outer, args.y.output);
    const int output_z = HAS_DEPTH ? take_coordinate(&area.outer, args.z.output) : 0;
    const int sample_step = LINE_TAPS == 1 ? args.x.stride : 1;
    const SUM_TYPE zero_point = A_ZERO_POINT;

    FOR_STEPS(output_x, area.row_first, area.row_end, PIXELS) {
        FOR_COLUMNS(channel, area) {
            const sum_vec b_zero_points = HAS_B_ZERO_POINTS ? TO_SUM(PARAMETER(PRT_CL_B_ZERO_POINTS, channel)) : 0;
            sum_vec sums[PIXELS];

            FOR_UNROLLED(pixel, PIXELS)
                sums[pixel] = 0;
            for (int tap_z = 0; tap_z < (HAS_DEPTH ? args.z.taps : 1); tap_z++) {
                for (int tap_y = 0; tap_y < args.y.taps; tap_y++) {
                    const int z = HAS_DEPTH ? POSITION(args.z, output_z, tap_z) : 0;
                    const int y = POSITION(args.y, output_y, tap_y);
                    const int first_weight = (tap_z * args.y.taps + tap_y) * args.x.taps * channels + channel;

                    if ((uint)y >= args.y.input || (HAS_DEPTH && (uint)z >= args.z.input))
                        continue;

                    const int line = area.outer * args.image_stride + z * args.z_stride + y * args.y_stride +
                                     channel * (WIDTH == 1 ? args.channel_stride : 1);

                    for (int tap_x = LOCAL_ID; tap_x < (LINE_TAPS == 1 ? args.x.taps : 1); tap_x += LOCAL_SIZE) {
                        sum_vec factors[LINE_TAPS];

                        FOR_UNROLLED(tap, LINE_TAPS)
                            factors[tap] = HAS_WEIGHTS
                                               ? TO_SUM(LOAD_VECTOR(weights, first_weight + (tap_x + tap) * channels)) -
                                                     b_zero_points
                                               : 1;
                        FOR_UNROLLED(sample, SAMPLES) {
                            const int x = POSITION(args.x, output_x, tap_x) + sample * sample_step;
                            const bool is_inside = (uint)x < args.x.input;
                            const sum_vec loaded =
                                TO_SUM(LOAD_VECTOR(input, line + (is_inside ? x : 0) * args.x_stride));
                            const sum_vec value = loaded * (SUM_TYPE)is_inside + (is_inside ? -zero_point : 0);

                            FOR_UNROLLED(tap, LINE_TAPS)
                                if (sample >= tap && (sample - tap) % STRIDE == 0 && (sample - tap) / STRIDE < PIXELS)
                                    sums[(sample - tap) / STRIDE] += value * factors[tap];
                        }
                    }
                }
            }
#if LOCAL_SIZE > 1
            GROUP_REDUCE(scratch, sums[0], SUM);
#endif
#if HAS_WEIGHTS
            const VECTOR(int) bias = PARAMETER(PRT_CL_BIASES, channel);
            BEGIN_EPILOGUE(channel);
#endif

            FOR_UNROLLED(pixel, PIXELS) {
                const int place = (first_pixel + output_x + pixel) * channels + channel;

                if (output_x + pixel >= area.row_end || LOCAL_ID != 0)
                    continue;
#if !HAS_WEIGHTS
                const int position = (output_z * args.y.output + output_y) * args.x.output + output_x + pixel;
                const vec multiplier = as_float(LOAD(parameters, position)), addend = 0;
                const int bias = 0;
#endif
                STORE_SUM(place, TO_INT(sums[pixel]) + bias, channels - channel);
            }
        }
    }
}
