/* The transforms of Winograd's F(4x4, 3x3), and a GEMM that transforms its weights in registers.
 *
 * The polynomials are evaluated at 0, +-2/3 (NEAR), +-3/2 (FAR) and infinity. That rounds less than the usual +-1 and
 * +-2, and costs the same with fused multiply-adds. The output's transform has all the divisors, since it runs the
 * least often. */
#include "kernels/simd/winograd.h"
#include "kernels/simd/micro/activation.h"

#define NEAR (2.0 / 3)
#define FAR 1.5
#define NEAR_DIVISOR (2 * NEAR * NEAR * (NEAR * NEAR - FAR * FAR))
#define FAR_DIVISOR (2 * (FAR * FAR - NEAR * NEAR)) /* times NEAR^2, as the weights are */

enum { SIDE = PRT_WINOGRAD_INPUTS, OUTPUTS = PRT_WINOGRAD_OUTPUTS, TAPS = 3 };

INLINE vector plus_times(vector sum, double factor, vector value)
{
    return vector_fma(vector_splat((float)factor), value, sum);
}

INLINE void input_line(const vector *in, vector *out)
{
    const vector near_even = plus_times(in[4], -FAR * FAR, in[2]), near_odd = plus_times(in[3], -FAR * FAR, in[1]);
    const vector far_even = plus_times(in[4], -NEAR * NEAR, in[2]), far_odd = plus_times(in[3], -NEAR * NEAR, in[1]);

    out[0] = plus_times(in[0] + in[4], -(NEAR * NEAR + FAR * FAR), in[2]);
    out[1] = plus_times(near_even, NEAR, near_odd);
    out[2] = plus_times(near_even, -NEAR, near_odd);
    out[3] = plus_times(far_even, FAR, far_odd);
    out[4] = plus_times(far_even, -FAR, far_odd);
    out[5] = plus_times(in[1] + in[5], -(NEAR * NEAR + FAR * FAR), in[3]);
}

/* The far points are the near ones' reciprocals, so times NEAR^2 their values are the reversed polynomial's. */
INLINE void weight_line(const vector *in, vector *out)
{
    const vector near = plus_times(in[0], NEAR * NEAR, in[2]), far = plus_times(in[2], NEAR * NEAR, in[0]);
    const vector odd = in[1] * (float)NEAR;

    out[0] = in[0];
    out[1] = near + odd;
    out[2] = near - odd;
    out[3] = far + odd;
    out[4] = far - odd;
    out[5] = in[2];
}

INLINE void output_line(const vector *in, vector *out)
{
    const vector near_even = in[1] + in[2], near_odd = in[1] - in[2], far_even = in[3] + in[4], far_odd = in[3] - in[4];

    out[0] = plus_times(plus_times(in[0], 1 / NEAR_DIVISOR, near_even), 1 / FAR_DIVISOR, far_even);
    out[1] = plus_times(near_odd * (float)(NEAR / NEAR_DIVISOR), FAR / FAR_DIVISOR, far_odd);
    out[2] = plus_times(near_even * (float)(NEAR * NEAR / NEAR_DIVISOR), FAR * FAR / FAR_DIVISOR, far_even);
    out[3] = plus_times(plus_times(in[5], NEAR * NEAR * NEAR / NEAR_DIVISOR, near_odd), FAR * FAR * FAR / FAR_DIVISOR,
                        far_odd);
}

/* Positions go column by column. Returns where the next column begins. The processor does not prefetch for 36 streams
 * of stores, so each asks for its next cache line. */
INLINE float *store_positions(float *target, size_t stride, const vector *values)
{
    UNROLL
    for (size_t index = 0; index < SIDE; index++, target += stride) {
        vector_store(target, values[index]);
        prefetch_to_l1((uintptr_t)target + PRT_ALIGNMENT);
    }
    return target;
}

static void f32_winograd_input(const float *const *pixels, size_t first_channel, size_t channels, float *target,
                               size_t position_stride)
{
    for (size_t channel = 0; channel < channels; channel += LANES) {
        vector columns[SIDE][SIDE], in[SIDE], out[SIDE];
        float *position = target + channel;

        UNROLL
        for (size_t y = 0; y < SIDE; y++) {
            UNROLL
            for (size_t x = 0; x < SIDE; x++) {
                in[x] = vector_load(pixels[y * SIDE + x] + first_channel + channel);
                IN_REGISTER(in[x]);
            }
            input_line(in, out);
            UNROLL
            for (size_t x = 0; x < SIDE; x++)
                columns[x][y] = out[x];
        }
        UNROLL
        for (size_t x = 0; x < SIDE; x++) {
            input_line(columns[x], out);
            position = store_positions(position, position_stride, out);
        }
    }
}

static void f32_winograd_weights(const float *taps, size_t tap_stride, size_t count, float *target,
                                 size_t position_stride)
{
    for (size_t index = 0; index < count; index += LANES) {
        vector columns[SIDE][TAPS], in[TAPS], out[SIDE];
        float *position = target + index;

        UNROLL
        for (size_t y = 0; y < TAPS; y++) {
            UNROLL
            for (size_t x = 0; x < TAPS; x++)
                in[x] = vector_load(taps + (y * TAPS + x) * tap_stride + index);
            weight_line(in, out);
            UNROLL
            for (size_t x = 0; x < SIDE; x++)
                columns[x][y] = out[x];
        }
        UNROLL
        for (size_t x = 0; x < SIDE; x++) {
            weight_line(columns[x], out);
            position = store_positions(position, position_stride, out);
        }
    }
}

INLINE void store_line(const prt_winograd_tile *tile, size_t y, size_t channel, vector bias, vector *pixels)
{
    const size_t count = PRT_MIN(tile->channels - channel, LANES);
    float *output = tile->output + (ptrdiff_t)y * tile->line_stride + channel;
    ptrdiff_t addend = (ptrdiff_t)y * tile->addend_line_stride + (ptrdiff_t)channel;

    UNROLL
    for (size_t x = 0; x < OUTPUTS; x++, output += tile->pixel_stride, addend += tile->addend_pixel_stride) {
        vector value = pixels[x] + bias;

        if (x >= tile->width)
            break;
        if (tile->addend)
            value += vector_load(tile->addend + addend);
        activate(&tile->activation, &value, 1);
        vector_store_column(output, 0, &value, 1, count);
    }
}

static bool f32_winograd_output(const float *sums, size_t position_stride, const prt_winograd_tile *restrict tile)
{
    vector nan_detector = vector_zero();

    for (size_t channel = 0; channel < tile->channels; channel += LANES) {
        const vector bias = tile->bias ? vector_load(tile->bias + channel) : vector_zero();
        const float *position = sums + channel;
        vector lines[OUTPUTS][SIDE], in[SIDE], out[OUTPUTS];

        UNROLL
        for (size_t x = 0; x < SIDE; x++) {
            UNROLL
            for (size_t y = 0; y < SIDE; y++, position += position_stride)
                in[y] = vector_load(position);
            output_line(in, out);
            UNROLL
            for (size_t y = 0; y < OUTPUTS; y++)
                lines[y][x] = out[y];
        }
        UNROLL
        for (size_t y = 0; y < OUTPUTS; y++) {
            if (y >= tile->height)
                break;
            output_line(lines[y], out);

            /* The first and last pixels together depend on every position. Zero times their sum is NaN if that is not
             * finite. */
            nan_detector = vector_fma(out[0] + out[OUTPUTS - 1], vector_zero(), nan_detector);
            store_line(tile, y, channel, bias, out);
        }
    }
    return vector_sum(nan_detector) == 0;
}

#if defined(PRT_SIMD_AVX512)
/* One column of positions for one vector of output channels. Each line of taps is evaluated at `point`: `constant` is
 * the tap that is its constant term, and the others follow `step` floats apart. */
INLINE void multiply_column(const prt_bundle_args *args, size_t column, const float *constant, ptrdiff_t step,
                            float point, float *sums, uintptr_t prefetch, bool is_outer)
{
    const float *inputs = args->inputs + column * SIDE * PRT_BUNDLE_TILES * PRT_BUNDLE_KC;
    const size_t line_stride = TAPS * args->tap_stride;
    vector acc[SIDE][PRT_BUNDLE_TILES];

    UNROLL
    for (size_t y = 0; y < SIDE; y++) {
        UNROLL
        for (size_t tile = 0; tile < PRT_BUNDLE_TILES; tile++)
            acc[y][tile] =
                args->accumulates ? vector_load(sums + y * args->position_stride + tile * args->nr) : vector_zero();
    }
    for (const float *end = inputs + args->kc; inputs != end;
         inputs++, constant += args->nr, prefetch += LANES * args->weight_bytes) {
        vector lines[TAPS], weights[SIDE];

        prefetch_to_l2(prefetch);
        prefetch_to_l2(prefetch + args->prefetch_stride);
        UNROLL
        for (size_t y = 0; y < TAPS; y++) {
            const float *line = constant + y * line_stride;

            lines[y] = vector_load(is_outer ? line : line + 2 * step);
            if (!is_outer)
                lines[y] = vector_fma(vector_fma(lines[y], vector_splat(point), vector_load(line + step)),
                                      vector_splat(point), vector_load(line));
        }
        weight_line(lines, weights);
        UNROLL
        for (size_t y = 0; y < SIDE; y++) {
            UNROLL
            for (size_t tile = 0; tile < PRT_BUNDLE_TILES; tile++)
                acc[y][tile] = vector_fma(vector_splat(inputs[(y * PRT_BUNDLE_TILES + tile) * PRT_BUNDLE_KC]),
                                          weights[y], acc[y][tile]);
        }
    }
    UNROLL
    for (size_t y = 0; y < SIDE; y++) {
        UNROLL
        for (size_t tile = 0; tile < PRT_BUNDLE_TILES; tile++)
            vector_store(sums + y * args->position_stride + tile * args->nr, acc[y][tile]);
    }
}

static void f32_winograd_gemm_bundle(const prt_bundle_args *restrict args)
{
    /* Each column prefetches two of the nine taps, from this one on. */
    static const uint8_t first_prefetched_tap[SIDE] = {0, 2, 4, 6, 7, 7};
    const ptrdiff_t tap_stride = (ptrdiff_t)args->tap_stride;

    for (size_t lane = 0; lane < args->nr; lane += LANES)
        for (size_t column = 0; column < SIDE; column++) {
            const bool is_reversed = column >= SIDE / 2;
            const float *constant = args->taps + lane + (is_reversed ? 2 * tap_stride : 0);
            float *sums = args->sums + column * SIDE * args->position_stride + lane;
            const uintptr_t prefetch = args->prefetch + first_prefetched_tap[column] * args->prefetch_stride +
                                       lane * args->kc * args->weight_bytes;

            if (column == 0 || column == SIDE - 1)
                multiply_column(args, column, constant, 0, 0, sums, prefetch, true);
            else
                multiply_column(args, column, constant, is_reversed ? -tap_stride : tap_stride,
                                (float)(column % 2 ? NEAR : -NEAR), sums, prefetch, false);
        }
}
#else
#define f32_winograd_gemm_bundle NULL
#endif

const prt_winograd_kernels PRT_SIMD_TABLE(prt_winograd_kernels_for) = {.transform_input = f32_winograd_input,
                                                                       .transform_weights = f32_winograd_weights,
                                                                       .transform_output = f32_winograd_output,
                                                                       .gemm_bundle = f32_winograd_gemm_bundle};
