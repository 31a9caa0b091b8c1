/* The 8-bit depthwise micro-kernel, over the same lane as gemm.h. Input rows are first stacked, so that a 32-bit
 * word holds one channel of KR vertically adjacent pixels, and one `accumulate` covers KR taps. */
#ifndef PRT_KERNELS_SIMD_MICRO_INT8_DEPTHWISE_H
#define PRT_KERNELS_SIMD_MICRO_INT8_DEPTHWISE_H

#include "kernels/simd/micro/int8/gemm.h"

/* Stacks STACKED_BYTES of each row. Fields past `row_count` are arbitrary. */
#if KR == 4 && defined(PRT_SIMD_AVX512)
enum { STACKED_BYTES = VECTOR_BYTES };

INLINE void stack_bytes(const uint8_t *const *rows, size_t row_count, size_t offset, vector_bits flips, uint32_t *words)
{
    __m512i bytes[KR];

    UNROLL
    for (size_t row = 0; row < KR; row++)
        bytes[row] = row < row_count ? (__m512i)(transpose_words((vector_bits)vector_load(rows[row] + offset)) ^ flips)
                                     : bytes[0];

    const __m512i low = _mm512_unpacklo_epi8(bytes[0], bytes[1]), high = _mm512_unpackhi_epi8(bytes[0], bytes[1]);
    const __m512i next_low = _mm512_unpacklo_epi8(bytes[2], bytes[3]),
                  next_high = _mm512_unpackhi_epi8(bytes[2], bytes[3]);

    _mm512_storeu_si512(words, _mm512_unpacklo_epi16(low, next_low));
    _mm512_storeu_si512(words + LANES, _mm512_unpackhi_epi16(low, next_low));
    _mm512_storeu_si512(words + 2 * LANES, _mm512_unpacklo_epi16(high, next_high));
    _mm512_storeu_si512(words + 3 * LANES, _mm512_unpackhi_epi16(high, next_high));
}
#else
enum { STACKED_BYTES = LANES };

INLINE void stack_bytes(const uint8_t *const *rows, size_t row_count, size_t offset, vector_bits flips, uint32_t *words)
{
    UNROLL
    for (size_t row = 0; row < row_count; row++)
        flips ^= (vector_bits)load_bytes(rows[row] + offset) << (row * (32 / KR));
    vector_store(words, (vector)flips);
}
#endif

INLINE void stack_rows(const uint8_t *const *rows, size_t row_count, size_t count, uint8_t flip, uint32_t *words)
{
    const uint32_t one_in_each_field = UINT32_MAX / (UINT32_MAX >> (32 - 32 / KR));
    const vector_bits flips = flip * one_in_each_field + (vector_bits){0};
    const uint8_t *starts[KR];

    UNROLL
    for (size_t row = 0; row < row_count; row++)
        starts[row] = rows[row];
    for (size_t done = 0; done < count; done += STACKED_BYTES)
        stack_bytes(starts, row_count, done, flips, words + done);
}

static void q8_stack_rows(const uint8_t *const *rows, size_t count, uint8_t flip, uint32_t *words)
{
    if (KR == 1 || rows[KR - 1])
        stack_rows(rows, KR, count, flip, words);
    else
        stack_rows(rows, KR - 1, count, flip, words);
}

enum { TILE_PIXELS = PRT_DEPTHWISE_PIXELS };

/* The stacked taps of a 3 by 3 kernel, whose weights stay in registers. */
enum { TAPS_3X3 = (3 + KR - 1) / KR * 3 };

INLINE void add_tap(vector_bits *acc, const uint32_t *words, size_t step, vector_bits weights)
{
    UNROLL
    for (size_t pixel = 0; pixel < TILE_PIXELS; pixel++)
        acc[pixel] = KR == 1 ? acc[pixel] + (vector_bits)vector_load(words + pixel * step) * weights
                             : accumulate(acc[pixel], (vector_bits)vector_load(words + pixel * step), weights);
}

/* One vector of channels. The last tile of pixels overlaps the one before, or in a short row runs into spare words. */
INLINE void convolve_channels(const prt_int8_depthwise_args *row, size_t channel, bool is_3x3, const quantizer *to)
{
    const size_t taps = is_3x3 ? TAPS_3X3 : row->tap_count, step = row->pixel_step, stride = row->output.stride;
    const size_t kept_taps = is_3x3 ? TAPS_3X3 : 0;
    const size_t count = PRT_MIN(row->channels - channel, LANES), pixels = PRT_MIN(row->pixels, TILE_PIXELS);
    const uint32_t *weights = row->weights + channel * taps;
    const column_vector columns = load_columns(&row->output, channel);
    vector_bits kept[TAPS_3X3];
    size_t offsets[TAPS_3X3];

    UNROLL
    for (size_t tap = 0; tap < kept_taps; tap++) {
        kept[tap] = (vector_bits)vector_load(weights + tap * LANES);
        offsets[tap] = row->tap_offsets[tap];
    }
    for (size_t next = 0; next < row->pixels; next += TILE_PIXELS) {
        const size_t first = PRT_MIN(next, row->pixels - pixels);
        const uint32_t *words = row->words + first * step + channel;
        uint8_t *target = (uint8_t *)row->output.data + first * stride;
        vector_bits acc[TILE_PIXELS] = {columns.start, columns.start, columns.start, columns.start};
        vector scaled[TILE_PIXELS];

        UNROLL
        for (size_t tap = 0; tap < kept_taps; tap++)
            add_tap(acc, words + offsets[tap], step, kept[tap]);
        for (size_t tap = kept_taps; tap < taps; tap++)
            add_tap(acc, words + row->tap_offsets[tap], step, (vector_bits)vector_load(weights + tap * LANES));
        if (!is_3x3 && (row->output.type == PRT_INT32 || row->output.type == PRT_FLOAT32)) {
            UNROLL
            for (size_t pixel = 0; pixel < TILE_PIXELS; pixel++)
                if (pixel < pixels)
                    store_wide(target + pixel * stride + channel * sizeof(float), row->output.type, acc[pixel],
                               &columns, count);
            continue;
        }
        UNROLL
        for (size_t pixel = 0; pixel < TILE_PIXELS; pixel++)
            scaled[pixel] = scale_accumulators(acc[pixel], &columns);

        const vector_bytes bytes = quantize_four(scaled, to);

        UNROLL
        for (size_t pixel = 0; pixel < TILE_PIXELS; pixel++)
            if (is_3x3 || pixel < pixels)
                store_span(target + pixel * stride + channel, bytes, pixel * LANES, LANES, count);
    }
}

static void q8_dwconv(const prt_int8_depthwise_args *shared)
{
    const prt_int8_depthwise_args row = *shared; /* a copy, which no store can alias */
    const quantizer to = quantizer_for(&row.output.quantization);

    if (row.tap_count == TAPS_3X3 && row.pixels >= TILE_PIXELS && prt_type_in(row.output.type, PRT_BYTE_TYPES))
        for (size_t channel = 0; channel < row.channels; channel += LANES)
            convolve_channels(&row, channel, true, &to);
    else
        for (size_t channel = 0; channel < row.channels; channel += LANES)
            convolve_channels(&row, channel, false, &to);
}

#define DEPTHWISE_KERNELS .stack = q8_stack_rows, .depthwise = q8_dwconv

#endif
