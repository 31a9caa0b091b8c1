/* The polynomials are evaluated at 0, +-2/3, +-3/2 and infinity, which rounds less than the usual +-1 and +-2 and costs
 * the same with fused multiply-adds. The output's transform has all the divisors, since it runs the least often. */
#include "kernels/simd/winograd.h"
#include "kernels/simd/micro/vector.h"

#define NEAR (2.0 / 3)
#define FAR 1.5
#define NEAR_DIVISOR (2 * NEAR * NEAR * (NEAR * NEAR - FAR * FAR))
#define FAR_DIVISOR (2 * FAR * FAR * (FAR * FAR - NEAR * NEAR))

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

INLINE void weight_line(const vector *in, vector *out)
{
    const vector near = plus_times(in[0], NEAR * NEAR, in[2]), far = plus_times(in[0], FAR * FAR, in[2]);

    out[0] = in[0];
    out[1] = plus_times(near, NEAR, in[1]);
    out[2] = plus_times(near, -NEAR, in[1]);
    out[3] = plus_times(far, FAR, in[1]);
    out[4] = plus_times(far, -FAR, in[1]);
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

/* Positions go column by column. Returns where the next column begins. */
INLINE float *store_positions(float *target, size_t stride, const vector *values)
{
    UNROLL
    for (size_t index = 0; index < SIDE; index++, target += stride)
        vector_store(target, values[index]);
    return target;
}

static void transform_input(const float *const *pixels, size_t channels, float *target, size_t position_stride)
{
    for (size_t channel = 0; channel < channels; channel += LANES) {
        vector columns[SIDE][SIDE], in[SIDE], out[SIDE];
        float *position = target + channel;

        UNROLL
        for (size_t y = 0; y < SIDE; y++) {
            UNROLL
            for (size_t x = 0; x < SIDE; x++) {
                in[x] = vector_load(pixels[y * SIDE + x] + channel);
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

static void transform_weights(const float *taps, size_t tap_stride, size_t count, float *target, size_t position_stride)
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
        value = vector_clamp(value, vector_splat(tile->low), vector_splat(tile->high));
        vector_store_column(output, 0, &value, 1, count);
    }
}

static bool transform_output(const float *sums, size_t position_stride, const prt_winograd_tile *restrict tile)
{
    vector witness = vector_zero();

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

            /* The outer two depend on every term. Zero times their sum is zero, or NaN. */
            witness = vector_fma(out[0] + out[OUTPUTS - 1], vector_zero(), witness);
            store_line(tile, y, channel, bias, out);
        }
    }
    return vector_sum(witness) == 0;
}

const prt_winograd_kernels PRT_SIMD_TABLE(prt_winograd_kernels_for) = {transform_input, transform_weights,
                                                                       transform_output};
