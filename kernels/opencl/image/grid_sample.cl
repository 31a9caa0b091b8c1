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

/* Fills the first TAPS lanes for a point's coordinate along one axis. Arrays would end up in private memory. */
INLINE void find_taps(float given, int length, int stride, bool reflects, bool clamps, bool aligns_corners,
                      float4 *weights, int4 *offsets)
{
    const float size = length, shifted = given + 1;
    const float exact = aligns_corners ? shifted * 0.5f * (size - 1) : (shifted * size - 1) * 0.5f;
    const bool is_undefined = isnan(exact) || (isinf(exact) && reflects);
    const float coordinate = fmin(fmax(exact, -0x1p48f), 0x1p48f);
    const float base = TAPS == 1 ? rint(coordinate) : floor(coordinate);

    FOR_UNROLLED(later_taps, TAPS) {
        const int step = TAPS / 2 - later_taps;
        const float position = pad_position(base + step, size, reflects, clamps, aligns_corners);
        const bool is_outside = is_undefined || position < 0 || position >= size;

        *weights = (*weights).xxyz;
        *offsets = (*offsets).xxyz;
        (*weights).x = weight_at(step - (coordinate - base));
        (*offsets).x = is_outside ? PRT_CL_OUTSIDE : min((int)position, length - 1) * stride;
    }
}

#define DECLARE_TAPS(name, axis)                                                                               \
    float4 name##_weights = 1;                                                                                 \
    int4 name##_offsets = 0;                                                                                   \
    if (axis < RANK)                                                                                           \
    find_taps(LOAD(grid, (image * args.points + point) * RANK + axis), args.lengths[axis], args.strides[axis], \
              args.reflects, args.clamps, args.aligns_corners, &name##_weights, &name##_offsets)

#define PAIR(vector, tap) ((tap)&2 ? (vector).zw : (vector).xy)
#define LANE(vector, tap) ((tap)&1 ? PAIR(vector, tap).y : PAIR(vector, tap).x)

/* Unrolled, a cube of 64 taps needs more registers than a GPU has. */
#if TAPS_ALONG(2) == 4 && !ON_CPU
#define FOR_LAYERS(k) \
    NO_UNROLL         \
    for (int k = 0; k < TAPS; k++)
#else
#define FOR_LAYERS(k) FOR_UNROLLED(k, TAPS_ALONG(2))
#endif

KERNEL grid_sample(uint items, prt_cl_grid_sample_args args, OUTPUT(output), INPUT(input), INPUT(grid))
{
    FOR_EACH_ITEM(item) {
        uint image = item;
        const int point = take_coordinate(&image, args.points);
        const uint channel_groups = (args.channels - 1) / PRT_CL_SAMPLED_CHANNELS + 1;
        const uint first_channel = PRT_CL_SAMPLED_CHANNELS * take_coordinate(&image, channel_groups);
        const uint end_channel = min(first_channel + PRT_CL_SAMPLED_CHANNELS, args.channels);

        DECLARE_TAPS(x, 0);
        DECLARE_TAPS(y, 1);
        DECLARE_TAPS(z, 2);
        for (uint channel = first_channel; channel < end_channel; channel++) {
            const int plane = image * args.image_stride + channel * args.channel_stride;
            float sum = 0;

            FOR_LAYERS(k) {
                FOR_UNROLLED(j, TAPS_ALONG(1)) {
                    FOR_UNROLLED(i, TAPS) {
                        const int x = LANE(x_offsets, i), y = LANE(y_offsets, j), z = LANE(z_offsets, k);

                        if (min(x, min(y, z)) != PRT_CL_OUTSIDE)
                            sum += LANE(x_weights, i) * LANE(y_weights, j) * LANE(z_weights, k) *
                                   LOAD(input, plane + x + y + z);
                    }
                }
            }
            STORE(output, (image * args.channels + channel) * args.points + point, sum);
        }
    }
}
