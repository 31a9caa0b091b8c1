/* GridSample over RANK axes with TAPS taps along each. An item is one point in a few channels. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_grid_sample_arguments {
    unsigned channels, points, reflects, clamps, aligns_corners;
    int image_stride, channel_stride, lengths[PRT_CL_MAX_WINDOW_AXES], strides[PRT_CL_MAX_WINDOW_AXES];
} prt_cl_grid_sample_arguments;

#pragma OPENCL FP_CONTRACT OFF

#define TAPS_ALONG(axis) ((axis) < RANK ? TAPS : 1)

INLINE float weight_at(float distance)
{
    const float d = fabs(distance), a = -0.75f;

    if (TAPS < 4)
        return TAPS == 1 ? 1 : 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

/* Outside [0, length) for a tap that is zero. */
INLINE float pad_position(float position, float length, bool reflects, bool clamps, bool aligns_corners)
{
    if (clamps || reflects && length == 1)
        return clamp(position, 0.f, length - 1);
    if (!reflects)
        return position;

    const float edge = aligns_corners ? 0 : 0.5f, period = 2 * (length - 1 + 2 * edge);
    const float phase = fmod(fabs(position + edge), period);

    return fmin(phase, period - phase) - edge;
}

KERNEL grid_sample(uint items, prt_cl_grid_sample_arguments arguments, OUTPUT(output), INPUT(input), INPUT(grid))
{
    FOR_EACH_ITEM(item) {
        uint image = item;
        const int point = take(&image, arguments.points);
        const uint first_channel = PRT_CL_SAMPLED_CHANNELS * take(&image, (arguments.channels - 1) / PRT_CL_SAMPLED_CHANNELS + 1);
        float weights[3][TAPS] = {{1}, {1}, {1}};
        int offsets[3][TAPS] = {0};

        UNROLL for (int axis = 0; axis < RANK; axis++) {
            const float length = arguments.lengths[axis], shifted = LOAD(grid, (image * arguments.points + point) * RANK + axis) + 1;
            const float exact = arguments.aligns_corners ? shifted * 0.5f * (length - 1) : (shifted * length - 1) * 0.5f;
            const bool is_lost = isnan(exact) || isinf(exact) && arguments.reflects;
            const float coordinate = fmin(fmax(exact, -0x1p48f), 0x1p48f), base = TAPS == 1 ? rint(coordinate) : floor(coordinate);

            UNROLL for (int tap = 0; tap < TAPS; tap++) {
                const int step = tap - (TAPS - 1) / 2;
                const float position = pad_position(base + step, length, arguments.reflects, arguments.clamps, arguments.aligns_corners);

                weights[axis][tap] = weight_at(step - (coordinate - base));
                offsets[axis][tap] = is_lost || position < 0 || position >= length
                                         ? PRT_CL_OUTSIDE
                                         : min((int)position, arguments.lengths[axis] - 1) * arguments.strides[axis];
            }
        }
        for (uint channel = first_channel; channel < min(first_channel + PRT_CL_SAMPLED_CHANNELS, arguments.channels); channel++) {
            const int plane = image * arguments.image_stride + channel * arguments.channel_stride;
            float sum = 0;

            UNROLL for (int k = 0; k < TAPS_ALONG(2); k++)
                UNROLL for (int j = 0; j < TAPS_ALONG(1); j++)
                    UNROLL for (int i = 0; i < TAPS; i++)
                        if (min(offsets[0][i], min(offsets[1][j], offsets[2][k])) != PRT_CL_OUTSIDE)
                            sum += weights[0][i] * weights[1][j] * weights[2][k] *
                                   LOAD(input, plane + offsets[0][i] + offsets[1][j] + offsets[2][k]);
            STORE(output, (image * arguments.channels + channel) * arguments.points + point, sum);
        }
    }
}
