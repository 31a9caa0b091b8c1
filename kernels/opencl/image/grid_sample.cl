/* GridSample over RANK axes. TAPS along each is 1 for nearest, 2 for linear and 4 for cubic. An item is one point of
 * the grid in up to PRT_CL_SAMPLED_CHANNELS channels, which share its weights and offsets. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_grid_sample_args {
    unsigned channels, points, reflects, clamps, aligns_corners;
    int image_stride, channel_stride, lengths[PRT_CL_MAX_WINDOW_AXES], strides[PRT_CL_MAX_WINDOW_AXES];
} prt_cl_grid_sample_args;

#pragma OPENCL FP_CONTRACT OFF

#define TAPS_ALONG(axis) ((axis) < RANK ? TAPS : 1)

/* The cubic is Keys's, with ONNX's coefficient. */
INLINE float weight_at(float distance)
{
    const float d = fabs(distance), a = -0.75f;

    if (TAPS < 4)
        return TAPS == 1 ? 1 : 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

/* The position that a tap reads under the padding mode. It stays outside [0, length) if the tap reads zero. */
INLINE float pad_position(float position, float length, bool reflects, bool clamps, bool aligns_corners)
{
    if (clamps || (reflects && length == 1))
        return clamp(position, 0.f, length - 1);
    if (!reflects)
        return position;

    const float edge = aligns_corners ? 0 : 0.5f, period = 2 * (length - 1 + 2 * edge);
    const float phase = fmod(fabs(position + edge), period);

    return fmin(phase, period - phase) - edge;
}

KERNEL grid_sample(uint items, prt_cl_grid_sample_args args, OUTPUT(output), INPUT(input), INPUT(grid))
{
    FOR_EACH_ITEM(item) {
        uint image = item;
        const int point = take_coordinate(&image, args.points);
        const uint channel_groups = (args.channels - 1) / PRT_CL_SAMPLED_CHANNELS + 1;
        const uint first_channel = PRT_CL_SAMPLED_CHANNELS * take_coordinate(&image, channel_groups);
        const uint end_channel = min(first_channel + PRT_CL_SAMPLED_CHANNELS, args.channels);
        float weights[3][TAPS] = {{1}, {1}, {1}};
        int offsets[3][TAPS] = {0};

        FOR_UNROLLED(axis, RANK) {
            const float length = args.lengths[axis];
            const float shifted = LOAD(grid, (image * args.points + point) * RANK + axis) + 1;
            const float exact = args.aligns_corners ? shifted * 0.5f * (length - 1) : (shifted * length - 1) * 0.5f;
            const bool is_undefined = isnan(exact) || (isinf(exact) && args.reflects);
            const float coordinate = fmin(fmax(exact, -0x1p48f), 0x1p48f);
            const float base = TAPS == 1 ? rint(coordinate) : floor(coordinate);

            FOR_UNROLLED(tap, TAPS) {
                const int step = tap - (TAPS - 1) / 2;
                const float position =
                    pad_position(base + step, length, args.reflects, args.clamps, args.aligns_corners);
                const bool is_outside = is_undefined || position < 0 || position >= length;

                weights[axis][tap] = weight_at(step - (coordinate - base));
                offsets[axis][tap] =
                    is_outside ? PRT_CL_OUTSIDE : min((int)position, args.lengths[axis] - 1) * args.strides[axis];
            }
        }
        for (uint channel = first_channel; channel < end_channel; channel++) {
            const int plane = image * args.image_stride + channel * args.channel_stride;
            float sum = 0;

            FOR_UNROLLED(k, TAPS_ALONG(2))
                FOR_UNROLLED(j, TAPS_ALONG(1))
                    FOR_UNROLLED(i, TAPS)
                        if (min(offsets[0][i], min(offsets[1][j], offsets[2][k])) != PRT_CL_OUTSIDE)
                            sum += weights[0][i] * weights[1][j] * weights[2][k] *
                                   LOAD(input, plane + offsets[0][i] + offsets[1][j] + offsets[2][k]);
            STORE(output, (image * args.channels + channel) * args.points + point, sum);
        }
    }
}
