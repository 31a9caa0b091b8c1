/* The integer matrix and depthwise kernels, written once over a lane that multiplies GROUP pairs and adds them up.
 *
 * The including file defines GROUP, ACTIVATION_FLIP and three functions. `load_weights` reads LANES * GROUP packed
 * weights, `splat_activations` puts one group in every lane, and `accumulate` adds their products to the sums. */
#ifndef PRT_KERNELS_SIMD_MICRO_INTEGER_PRODUCTS_H
#define PRT_KERNELS_SIMD_MICRO_INTEGER_PRODUCTS_H

#include "kernels/simd/micro/bytes.h"

enum {
    ELEMENT_BYTES = GROUP == 4 ? 1 : 2,
    GROUP_BYTES = GROUP * ELEMENT_BYTES,
    TILE_ROWS = PRT_SPARE_ROWS,
    TILE_VECTORS = REGISTERS / 8
};

/* Half a vector of bytes, each in 16 bits. */
INLINE vector_halfwords load_widened(const uint8_t *source)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_halfwords)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)source));
#elif defined(PRT_SIMD_AVX2)
    return (vector_halfwords)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)source));
#else
    uint8_t __attribute__((vector_size(VECTOR_BYTES / 2))) bytes;

    memcpy(&bytes, source, sizeof bytes);
    return __builtin_convertvector(bytes, vector_halfwords);
#endif
}

static void convert(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target)
{
    for (size_t done = 0; done < count; done += VECTOR_BYTES / ELEMENT_BYTES)
        store_front(target + done * ELEMENT_BYTES,
                    ELEMENT_BYTES == 1 ? (vector_bytes)vector_load(source + done) ^ flip
                                       : (vector_bytes)(load_widened(source + done) ^ flip),
                    (count - done) * ELEMENT_BYTES);
}

/* ---- From sums to results ---- */

/* The terms of one vector of columns. */
typedef struct column_vector {
    vector_bits start;
    vector multiplier, addend;
} column_vector;

INLINE column_vector load_columns(const prt_product_output *output, size_t first)
{
    const prt_column_terms *terms = &output->terms;

    return (column_vector){(vector_bits)vector_load(terms->biases + first) -
                               (vector_bits)vector_load(terms->weight_totals + first) * (uint32_t)output->a_zero_point,
                           vector_load(terms->multipliers + first) * output->a_scale,
                           vector_load(terms->addends + first)};
}

INLINE vector quotient_of(vector_bits sums, const column_vector *columns)
{
    return vector_fma(to_float((vector_int)sums), columns->multiplier, columns->addend);
}

INLINE void store_wide(uint8_t *target, prt_type type, vector_bits sums, const column_vector *columns, size_t count)
{
    const vector result = type == PRT_INT32 ? (vector)sums : quotient_of(sums, columns);

    if (count == LANES)
        vector_store(target, result);
    else
        vector_store_part(target, result, count);
}

/* ---- Matrix products ---- */

typedef struct tile {
    const prt_panel_product *product;
    const uint32_t *row_offsets;
    const int8_t *ahead; /* in the next panel, which is fetched a little at each step */
    size_t ahead_step;
    column_vector columns[TILE_VECTORS];
    rounding to;
    vector_bits sums[TILE_ROWS + 2][TILE_VECTORS]; /* rows are read four at a time */
} tile;

INLINE void sum_tile(tile *work, size_t rows, size_t vectors)
{
    const prt_panel_product *product = work->product;
    const int8_t *weights = product->weights;
    const size_t ahead_step = work->ahead_step;
    uintptr_t ahead = (uintptr_t)work->ahead;
    const uint8_t *starts[TILE_ROWS];
    vector_bits sums[TILE_ROWS][TILE_VECTORS];

    UNROLL
    for (size_t row = 0; row < rows; row++) {
        starts[row] = product->input + work->row_offsets[row];
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            sums[row][part] = work->columns[part].start;
    }

    size_t segment = 0;

    do {
        size_t offset = product->segment_offsets[segment];
        const size_t end = offset + product->segment_groups * GROUP_BYTES;

        do {
            vector_bits loaded[TILE_VECTORS];

            UNROLL
            for (size_t part = 0; part < vectors; part++, weights += LANES * GROUP)
                loaded[part] = load_weights(weights);
            __builtin_prefetch((const void *)ahead, 0, 2); // NOLINT(performance-no-int-to-ptr): it may be out of bounds
            ahead += ahead_step;
            UNROLL
            for (size_t row = 0; row < rows; row++) {
                const vector_bits activations = splat_activations(starts[row] + offset);

                UNROLL
                for (size_t part = 0; part < vectors; part++)
                    sums[row][part] = accumulate(sums[row][part], activations, loaded[part]);
            }
            offset += GROUP_BYTES;
        } while (offset < end);
    } while (++segment < product->segment_count);
    work->ahead = (const int8_t *)ahead; // NOLINT(performance-no-int-to-ptr)
    UNROLL
    for (size_t row = 0; row < rows; row++) {
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            work->sums[row][part] = sums[row][part];
    }
}

static void correct_for_zero_points(tile *work, size_t first, size_t rows, size_t vectors)
{
    for (size_t part = 0; part < vectors; part++) {
        const vector_bits zero_points =
            (vector_bits)vector_load(work->product->output.terms.weight_zero_points + part * LANES);

        for (size_t row = 0; row < rows; row++)
            work->sums[row][part] -= zero_points * (uint32_t)work->product->row_totals[first + row];
    }
}

INLINE void store_tile(const tile *work, size_t first, size_t rows, size_t vectors)
{
    const prt_product_output *output = &work->product->output;
    const size_t last = work->product->columns - (vectors - 1) * LANES, stride = output->stride;
    const prt_type type = output->type;
    uint8_t *target = (uint8_t *)output->data + first * stride;
    column_vector columns[TILE_VECTORS];

    UNROLL
    for (size_t part = 0; part < vectors; part++)
        columns[part] = work->columns[part];
    if (type == PRT_INT32 || type == PRT_FLOAT32) {
        for (size_t row = 0; row < rows; row++, target += stride) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                store_wide(target + part * VECTOR_BYTES, type, work->sums[row][part], &columns[part],
                           part + 1 < vectors ? LANES : last);
        }
        return;
    }

    /* Narrow panels fill a vector of bytes from several rows. */
    const size_t together = 4 / vectors, count = work->product->columns;
    const rounding to = work->to;

    for (size_t row = 0; row < rows; row += together) {
        vector quotients[4];

        UNROLL
        for (size_t part = 0; part < 4; part++)
            quotients[part] = part < together * vectors ? quotient_of(work->sums[row + part / vectors][part % vectors],
                                                                      &columns[part % vectors])
                                                        : quotients[0];

        const vector_bytes bytes = quantize_four(quotients, &to);

        UNROLL
        for (size_t member = 0; member < together; member++)
            if (member == 0 || row + member < rows)
                store_span(target + (row + member) * stride, bytes, member * vectors * LANES, vectors * LANES, count);
    }
}

INLINE void multiply_vectors(const prt_panel_product *product, size_t vectors)
{
    const size_t step_bytes = vectors * LANES * GROUP;
    tile work;

    work.product = product;
    work.to = rounding_of(&product->output.quantization);
    for (size_t row = 2; vectors == 1 && row < PRT_COUNT(work.sums); row++)
        work.sums[row][0] = (vector_bits){0};
    work.ahead = product->weights + product->segment_count * product->segment_groups * step_bytes;
    work.ahead_step = prt_divide_up(step_bytes, prt_divide_up(product->rows, TILE_ROWS));
    UNROLL
    for (size_t part = 0; part < vectors; part++)
        work.columns[part] = load_columns(&product->output, part * LANES);
    for (size_t first = 0; first < product->rows; first += TILE_ROWS) {
        const size_t rows = PRT_MIN(product->rows - first, TILE_ROWS);

        work.row_offsets = product->row_offsets + first;
        if (rows > 4)
            sum_tile(&work, TILE_ROWS, vectors);
        else if (rows > 2)
            sum_tile(&work, 4, vectors);
        else
            sum_tile(&work, 2, vectors);
        if (product->row_totals)
            correct_for_zero_points(&work, first, rows, vectors);
        store_tile(&work, first, rows, vectors);
    }
}

static void multiply(const prt_panel_product *product)
{
    const size_t vectors = prt_divide_up(product->columns, LANES);

    if (vectors == TILE_VECTORS)
        multiply_vectors(product, TILE_VECTORS);
    else if (TILE_VECTORS > 3 && vectors == 3)
        multiply_vectors(product, TILE_VECTORS - 1);
    else if (TILE_VECTORS > 2 && vectors == 2)
        multiply_vectors(product, 2);
    else
        multiply_vectors(product, 1);
}

/* ---- Depthwise convolution ---- */

/* Stacks STACKED_BYTES of each row. Fields past `row_count` are arbitrary. */
#if GROUP == 4 && defined(PRT_SIMD_AVX512)
enum { STACKED_BYTES = VECTOR_BYTES };

INLINE void stack_bytes(const uint8_t *const *rows, size_t row_count, size_t offset, vector_bits flips, uint32_t *words)
{
    __m512i bytes[GROUP];

    UNROLL
    for (size_t row = 0; row < GROUP; row++)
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
#elif GROUP == 4 && defined(PRT_SIMD_NEON)
enum { STACKED_BYTES = VECTOR_BYTES };

INLINE void stack_bytes(const uint8_t *const *rows, size_t row_count, size_t offset, vector_bits flips, uint32_t *words)
{
    uint8x16x4_t bytes;

    UNROLL
    for (size_t row = 0; row < GROUP; row++)
        bytes.val[row] = row < row_count ? vld1q_u8(rows[row] + offset) ^ (uint8x16_t)flips : bytes.val[0];
    vst4q_u8((uint8_t *)words, bytes);
}
#else
enum { STACKED_BYTES = LANES };

INLINE void stack_bytes(const uint8_t *const *rows, size_t row_count, size_t offset, vector_bits flips, uint32_t *words)
{
    UNROLL
    for (size_t row = 0; row < row_count; row++)
        flips ^= (vector_bits)load_bytes(rows[row] + offset) << (row * (32 / GROUP));
    vector_store(words, (vector)flips);
}
#endif

INLINE void stack_rows(const uint8_t *const *rows, size_t row_count, size_t count, uint8_t flip, uint32_t *words)
{
    const vector_bits flips = flip * (GROUP == 4 ? 0x01010101U : GROUP == 2 ? 0x00010001U : 1U) + (vector_bits){0};
    const uint8_t *starts[GROUP];

    UNROLL
    for (size_t row = 0; row < row_count; row++)
        starts[row] = rows[row];
    for (size_t done = 0; done < count; done += STACKED_BYTES)
        stack_bytes(starts, row_count, done, flips, words + done);
}

static void stack(const uint8_t *const *rows, size_t count, uint8_t flip, uint32_t *words)
{
    if (GROUP == 1 || rows[GROUP - 1])
        stack_rows(rows, GROUP, count, flip, words);
    else
        stack_rows(rows, GROUP - 1, count, flip, words);
}

/* The taps of a 3 by 3 kernel, whose weights stay in registers. */
enum { PIXEL_BLOCK = PRT_DEPTHWISE_PIXELS, USUAL_TAPS = (3 + GROUP - 1) / GROUP * 3 };

INLINE void add_tap(vector_bits *sums, const uint32_t *words, size_t step, vector_bits weights)
{
    UNROLL
    for (size_t pixel = 0; pixel < PIXEL_BLOCK; pixel++)
        sums[pixel] = GROUP == 1 ? sums[pixel] + (vector_bits)vector_load(words + pixel * step) * weights
                                 : accumulate(sums[pixel], (vector_bits)vector_load(words + pixel * step), weights);
}

/* One vector of channels. The last block of pixels overlaps the one before, or in a short row runs into spare words. */
INLINE void convolve_channels(const prt_depthwise_row *row, size_t channel, bool is_usual, const rounding *to)
{
    const size_t taps = is_usual ? USUAL_TAPS : row->tap_count, step = row->pixel_step, stride = row->output.stride;
    const size_t kept_taps = is_usual ? USUAL_TAPS : 0;
    const size_t count = PRT_MIN(row->channels - channel, LANES), pixels = PRT_MIN(row->pixels, PIXEL_BLOCK);
    const uint32_t *weights = row->weights + channel * taps;
    const column_vector columns = load_columns(&row->output, channel);
    vector_bits kept[USUAL_TAPS];
    size_t offsets[USUAL_TAPS];

    UNROLL
    for (size_t tap = 0; tap < kept_taps; tap++) {
        kept[tap] = (vector_bits)vector_load(weights + tap * LANES);
        offsets[tap] = row->tap_offsets[tap];
    }
    for (size_t next = 0; next < row->pixels; next += PIXEL_BLOCK) {
        const size_t first = PRT_MIN(next, row->pixels - pixels);
        const uint32_t *words = row->words + first * step + channel;
        uint8_t *target = (uint8_t *)row->output.data + first * stride;
        vector_bits sums[PIXEL_BLOCK] = {columns.start, columns.start, columns.start, columns.start};
        vector quotients[PIXEL_BLOCK];

        UNROLL
        for (size_t tap = 0; tap < kept_taps; tap++)
            add_tap(sums, words + offsets[tap], step, kept[tap]);
        for (size_t tap = kept_taps; tap < taps; tap++)
            add_tap(sums, words + row->tap_offsets[tap], step, (vector_bits)vector_load(weights + tap * LANES));
        if (!is_usual && (row->output.type == PRT_INT32 || row->output.type == PRT_FLOAT32)) {
            UNROLL
            for (size_t pixel = 0; pixel < PIXEL_BLOCK; pixel++)
                if (pixel < pixels)
                    store_wide(target + pixel * stride + channel * sizeof(float), row->output.type, sums[pixel],
                               &columns, count);
            continue;
        }
        UNROLL
        for (size_t pixel = 0; pixel < PIXEL_BLOCK; pixel++)
            quotients[pixel] = quotient_of(sums[pixel], &columns);

        const vector_bytes bytes = quantize_four(quotients, to);

        UNROLL
        for (size_t pixel = 0; pixel < PIXEL_BLOCK; pixel++)
            if (is_usual || pixel < pixels)
                store_span(target + pixel * stride + channel, bytes, pixel * LANES, LANES, count);
    }
}

static void depthwise(const prt_depthwise_row *shared)
{
    const prt_depthwise_row row = *shared; /* a copy, which no store can alias */
    const rounding to = rounding_of(&row.output.quantization);

    if (row.tap_count == USUAL_TAPS && row.pixels >= PIXEL_BLOCK && prt_type_in(row.output.type, PRT_BYTE_TYPES))
        for (size_t channel = 0; channel < row.channels; channel += LANES)
            convolve_channels(&row, channel, true, &to);
    else
        for (size_t channel = 0; channel < row.channels; channel += LANES)
            convolve_channels(&row, channel, false, &to);
}

#define PRODUCT_KERNELS                                                                                      \
    .group = GROUP, .element_bytes = ELEMENT_BYTES, .flip = ACTIVATION_FLIP, .lanes = LANES,                 \
    .panel_columns = TILE_VECTORS * LANES, .tile_rows = TILE_ROWS, .convert = convert, .multiply = multiply, \
    .stack = stack, .depthwise = depthwise

#endif
