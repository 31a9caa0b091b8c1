/* NEON's 8-bit depthwise micro-kernel. It keeps 16 channels of a few pixels in registers, and reads each tap in place
 * through a table of offsets, so one loop serves every window. */
#include "kernels/simd/micro/neon/armv7.h"
#include "kernels/simd/micro/neon/int8.h"

#if HAS_NEON

enum { PIXELS = REGISTERS / 8, PARTS = PRT_TAPS_CHANNELS / LANES };

typedef int32x4_t accumulators[PIXELS][PARTS];

/* What a kernel is specialised for. */
typedef struct taps_kind {
    prt_tap_format format;
    bool flips;
} taps_kind;

/* Moves along the taps of some channels. */
typedef struct cursor {
    uintptr_t input;
    const uintptr_t *offsets;
    const int8_t *weights;
    int8x16_t flip;
} cursor;

#define EACH_PIXEL \
    UNROLL         \
    for (size_t pixel = 0; pixel < PIXELS; pixel++)
#define EACH_PART \
    UNROLL        \
    for (size_t part = 0; part < PARTS; part++)

INLINE int8x16_t load_tap(const cursor *at, size_t tap, size_t pixel, taps_kind kind)
{
    const uintptr_t address = at->input + at->offsets[tap * PRT_TAPS_PIXELS + pixel];
    const int8x16_t bytes = vld1q_s8((const int8_t *)address); // NOLINT(performance-no-int-to-ptr)

    return kind.flips ? bytes ^ at->flip : bytes;
}

INLINE void add_halfwords(int32x4_t *acc, int16x8_t low, int16x8_t high)
{
    acc[0] = vaddw_s16(acc[0], vget_low_s16(low));
    acc[1] = vaddw_high_s16(acc[1], low);
    acc[2] = vaddw_s16(acc[2], vget_low_s16(high));
    acc[3] = vaddw_high_s16(acc[3], high);
}

/* One tap, or two. */
INLINE void add_bytes(accumulators acc, const cursor *at, size_t taps, taps_kind kind)
{
    const int8x16_t first = vld1q_s8(at->weights), second = taps == 2 ? vld1q_s8(at->weights + VECTOR_BYTES) : first;
    int16x8_t low[PIXELS], high[PIXELS];

    EACH_PIXEL
    {
        const int8x16_t input = load_tap(at, 0, pixel, kind);

        low[pixel] = vmull_s8(vget_low_s8(input), vget_low_s8(first));
        high[pixel] = vmull_high_s8(input, first);
    }
    EACH_PIXEL
    if (taps == 2) {
        const int8x16_t input = load_tap(at, 1, pixel, kind);

        low[pixel] = vmlal_s8(low[pixel], vget_low_s8(input), vget_low_s8(second));
        high[pixel] = vmlal_high_s8(high[pixel], input, second);
    }
    EACH_PIXEL
    add_halfwords(acc[pixel], low[pixel], high[pixel]);
}

INLINE void add_widened(accumulators acc, const cursor *at, taps_kind kind)
{
    const int16x8_t low_weights = (int16x8_t)vld1q_s8(at->weights);
    const int16x8_t high_weights = (int16x8_t)vld1q_s8(at->weights + VECTOR_BYTES);

    EACH_PIXEL
    {
        const int8x16_t input = load_tap(at, 0, pixel, (taps_kind){0});
        const uint8x16_t bytes = (uint8x16_t)input, middle = (uint8x16_t)at->flip;
        const int16x8_t low =
            kind.flips ? (int16x8_t)vsubl_u8(vget_low_u8(bytes), vget_low_u8(middle)) : vmovl_s8(vget_low_s8(input));
        const int16x8_t high = kind.flips ? (int16x8_t)vsubl_high_u8(bytes, middle) : vmovl_high_s8(input);

        acc[pixel][0] = vmlal_s16(acc[pixel][0], vget_low_s16(low), vget_low_s16(low_weights));
        acc[pixel][1] = vmlal_high_s16(acc[pixel][1], low, low_weights);
        acc[pixel][2] = vmlal_s16(acc[pixel][2], vget_low_s16(high), vget_low_s16(high_weights));
        acc[pixel][3] = vmlal_high_s16(acc[pixel][3], high, high_weights);
    }
}

#if defined(PRT_SIMD_NEON)
/* Transposes four taps, so that each lane holds those of one channel. */
INLINE void add_quad(accumulators acc, const cursor *at, taps_kind kind)
{
    vector weights[PARTS];

    vector_load_row((const float *)at->weights, weights, PARTS);
    EACH_PIXEL
    {
        const int8x16x2_t near = vzipq_s8(load_tap(at, 0, pixel, kind), load_tap(at, 1, pixel, kind));
        const int8x16x2_t far = vzipq_s8(load_tap(at, 2, pixel, kind), load_tap(at, 3, pixel, kind));

        EACH_PART
        {
            const int16x8x2_t words = vzipq_s16((int16x8_t)near.val[part / 2], (int16x8_t)far.val[part / 2]);

            acc[pixel][part] = (int32x4_t)vector_dot_bytes(
                (vector_bits)acc[pixel][part], (vector_bits)words.val[part % 2], (vector_bits)weights[part]);
        }
        SCHEDULING_BARRIER();
    }
}
#endif

/* Adds `taps` taps, which is 1 or the format's own number, and moves on. */
INLINE void add_taps(accumulators acc, cursor *at, size_t taps, taps_kind kind)
{
    if (kind.format == PRT_TAP_HALFWORDS)
        add_widened(acc, at, kind);
#if defined(PRT_SIMD_NEON)
    else if (taps == PRT_TAP_QUADS)
        add_quad(acc, at, kind);
#endif
    else
        add_bytes(acc, at, taps, kind);
    at->offsets += taps * PRT_TAPS_PIXELS;
    at->weights += taps * PRT_TAPS_CHANNELS * (kind.format == PRT_TAP_HALFWORDS ? sizeof(int16_t) : 1);
}

/* Any type of result, and any part of a tile. */
static __attribute__((noinline)) void store_any(const prt_int8_taps_args *args, accumulators acc, size_t channel,
                                                size_t pixels, uint8_t *target)
{
    const prt_taps_columns *columns = args->columns + channel / PRT_TAPS_CHANNELS;
    const size_t count = PRT_MIN(args->channels - channel, PRT_TAPS_CHANNELS);
    const bool stores_bytes = prt_type_in(args->output.type, PRT_BYTE_TYPES);
    const quantizer to = quantizer_for(&args->output.quantization);

    for (size_t pixel = 0; pixel < pixels; pixel++, target += args->output.stride) {
        vector scaled[PARTS];

        EACH_PART
        {
            const column_vector column = {.multiplier = vector_load(columns->multipliers + part * LANES),
                                          .addend = vector_load(columns->addends + part * LANES)};

            scaled[part] = scale_accumulators((vector_bits)acc[pixel][part], &column);
            if (!stores_bytes && part * LANES < count)
                store_wide(target + (channel + part * LANES) * sizeof(float), args->output.type,
                           (vector_bits)acc[pixel][part], &column, PRT_MIN(count - part * LANES, LANES));
        }
        if (stores_bytes)
            store_front(target + channel, quantize_four(scaled, &to), count);
    }
}

INLINE void store_last_channels(uint8_t *target, size_t stride, const vector_bytes *bytes, size_t pixels, size_t count)
{
    EACH_PIXEL
    if (pixel < pixels && count == VECTOR_BYTES / 2)
        vst1_u8(target + pixel * stride, vget_low_u8(bytes[pixel]));
    else if (pixel < pixels)
        store_odd_span(target + pixel * stride, bytes[pixel], 0, count);
}

/* Pixels [first, first + PIXELS) of a tile. */
INLINE void convolve_pixels(const prt_int8_taps_args *restrict args, uintptr_t input, size_t first, uint8_t *target,
                            const quantizer *to, taps_kind kind)
{
    const size_t pixels = PRT_MIN(args->pixels - first, PIXELS), stride = args->output.stride;
    const bool is_usual = prt_type_in(args->output.type, PRT_BYTE_TYPES) && args->has_plain_scales;
    const uintptr_t *const offsets = args->offsets + first, *const end = offsets + args->tap_count * PRT_TAPS_PIXELS;
    const prt_taps_columns *columns = args->columns;
    cursor at = {.weights = args->weights, .flip = vdupq_n_s8((int8_t)args->flip)};

    for (size_t channel = 0; channel < args->channels; channel += PRT_TAPS_CHANNELS, columns++) {
        accumulators acc;

        at.input = input + channel;
        at.offsets = offsets;
        EACH_PIXEL
        EACH_PART
        acc[pixel][part] = (int32x4_t)vector_load(columns->starts + part * LANES);
        add_taps(acc, &at, 1, kind);
        do
            add_taps(acc, &at, kind.format, kind);
        while (at.offsets != end);
        if (__builtin_expect(!is_usual, 0)) {
            accumulators copy;

            EACH_PIXEL
            EACH_PART
            copy[pixel][part] = acc[pixel][part];
            store_any(args, copy, channel, pixels, target);
            continue;
        }

        vector_bytes bytes[PIXELS];

        EACH_PIXEL
        {
            vector scaled[PARTS];

            EACH_PART
            scaled[part] = vmulq_f32(to_float(acc[pixel][part]), vector_load(columns->multipliers + part * LANES));
            bytes[pixel] = requantize_four(scaled, to);
        }

        if (__builtin_expect(channel + PRT_TAPS_CHANNELS > args->channels, 0)) {
            store_last_channels(target + channel, stride, bytes, pixels, args->channels - channel);
            break;
        }

        /* Pixels that the tile lacks go first, to the place of its last one. */
        UNROLL
        for (size_t pixel = PIXELS; pixel-- > 0;)
            vector_store(target + PRT_MIN(pixel, pixels - 1) * stride + channel, (vector)bytes[pixel]);
    }
}

INLINE void convolve_tiles(const prt_int8_taps_args *restrict args, taps_kind kind)
{
    const quantizer to = quantizer_for(&args->output.quantization);
    uint8_t *target = args->output.data;

    PRT_ASSERT(args->tap_count > 1 && (args->tap_count - 1) % kind.format == 0);
    for (size_t index = 0; index < args->tiles; index++, target += PRT_TAPS_PIXELS * args->output.stride)
        for (size_t first = 0; first < (PIXELS == (int)PRT_TAPS_PIXELS ? 1 : args->pixels); first += PIXELS)
            convolve_pixels(args, args->input + index * args->tile_step, first, target + first * args->output.stride,
                            &to, kind);
}

#define TAPS_KERNEL(name, ...)                                                 \
    static __attribute__((noinline)) void name(const prt_int8_taps_args *args) \
    {                                                                          \
        convolve_tiles(args, (taps_kind){__VA_ARGS__});                        \
    }

TAPS_KERNEL(q8_dwconv_halfwords, PRT_TAP_HALFWORDS, false)
TAPS_KERNEL(q8_dwconv_halfwords_unsigned, PRT_TAP_HALFWORDS, true)
TAPS_KERNEL(q8_dwconv_pairs, PRT_TAP_PAIRS, false)
TAPS_KERNEL(q8_dwconv_pairs_unsigned, PRT_TAP_PAIRS, true)
#if defined(PRT_SIMD_NEON)
TAPS_KERNEL(q8_dwconv_dot, PRT_TAP_QUADS, false)
TAPS_KERNEL(q8_dwconv_dot_unsigned, PRT_TAP_QUADS, true)
#endif

void prt_neon_depthwise_taps(const prt_int8_taps_args *args)
{
#if defined(PRT_SIMD_NEON)
    if (args->format == PRT_TAP_QUADS) {
        (args->flip ? q8_dwconv_dot_unsigned : q8_dwconv_dot)(args);
        return;
    }
#endif
    if (args->format == PRT_TAP_PAIRS)
        (args->flip ? q8_dwconv_pairs_unsigned : q8_dwconv_pairs)(args);
    else
        (args->flip ? q8_dwconv_halfwords_unsigned : q8_dwconv_halfwords)(args);
}

#endif
