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

static void convert(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target)
{
    typedef uint8_t half_bytes __attribute__((vector_size(VECTOR_BYTES / 2)));
    typedef uint16_t halfwords __attribute__((vector_size(VECTOR_BYTES)));
    const size_t step = VECTOR_BYTES / ELEMENT_BYTES;

    for (size_t done = 0; done < count; done += step) {
        vector_bytes elements;
        half_bytes half;

        memcpy(&half, source + done, sizeof half);
        if (ELEMENT_BYTES == 1)
            elements = (vector_bytes)vector_load(source + done) ^ flip;
        else
            elements = (vector_bytes) __builtin_convertvector(half ^ flip, halfwords);
        if (count - done >= step)
            vector_store(target + done * ELEMENT_BYTES, (vector)elements);
        else
            store_some_bytes(target + done * ELEMENT_BYTES, elements, (count - done) * ELEMENT_BYTES);
    }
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
    vector_bits sums[TILE_ROWS][TILE_VECTORS];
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

    const rounding to = rounding_of(&output->quantization);

    for (size_t row = 0; row < rows; row++, target += stride) {
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            store_bytes(target + part * LANES, quantize_lanes(quotient_of(work->sums[row][part], &columns[part]), &to),
                        part + 1 < vectors ? LANES : last);
    }
}

INLINE void multiply_vectors(const prt_panel_product *product, size_t vectors)
{
    const size_t step_bytes = vectors * LANES * GROUP;
    tile work;

    work.product = product;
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

INLINE void stack_rows(const uint8_t *const *rows, size_t row_count, size_t count, uint8_t flip, uint32_t *words)
{
    const uint32_t flips = flip * (GROUP == 4 ? 0x01010101U : GROUP == 2 ? 0x00010001U : 1U);
    const uint8_t *starts[GROUP];

    UNROLL
    for (size_t row = 0; row < row_count; row++)
        starts[row] = rows[row];
    for (size_t done = 0; done < count; done += LANES) {
        vector_bits stacked = (vector_bits)splat_int((int32_t)flips);

        UNROLL
        for (size_t row = 0; row < row_count; row++)
            stacked ^= (vector_bits)load_bytes(starts[row] + done) << (row * (32 / GROUP));
        vector_store(words + done, (vector)stacked);
    }
}

static void stack(const uint8_t *const *rows, size_t count, uint8_t flip, uint32_t *words)
{
    if (GROUP == 1 || rows[GROUP - 1])
        stack_rows(rows, GROUP, count, flip, words);
    else
        stack_rows(rows, GROUP - 1, count, flip, words);
}

enum { PIXEL_BLOCK = 4 };

INLINE void sum_pixels(const prt_depthwise_row *row, const uint32_t *words, const uint32_t *weights, size_t pixels,
                       vector_bits *sums)
{
    const size_t step = row->pixel_step;

    for (size_t tap = 0; tap < row->tap_count; tap++) {
        const vector_bits loaded = (vector_bits)vector_load(weights + tap * LANES);
        const uint32_t *source = words + row->tap_offsets[tap];

        UNROLL
        for (size_t pixel = 0; pixel < pixels; pixel++)
            sums[pixel] = accumulate(sums[pixel], (vector_bits)vector_load(source + pixel * step), loaded);
    }
}

INLINE void convolve_pixels(const prt_depthwise_row *row, size_t channel, size_t first, size_t pixels,
                            const column_vector *columns, const rounding *to)
{
    const size_t count = PRT_MIN(row->channels - channel, LANES), stride = row->output.stride;
    const prt_type type = row->output.type;
    uint8_t *target = (uint8_t *)row->output.data + first * stride;
    vector_bits sums[PIXEL_BLOCK];

    UNROLL
    for (size_t pixel = 0; pixel < pixels; pixel++)
        sums[pixel] = columns->start;
    sum_pixels(row, row->words + first * row->pixel_step + channel, row->weights + channel * row->tap_count, pixels,
               sums);
    if (type == PRT_INT32 || type == PRT_FLOAT32) {
        UNROLL
        for (size_t pixel = 0; pixel < pixels; pixel++)
            store_wide(target + pixel * stride + channel * sizeof(float), type, sums[pixel], columns, count);
        return;
    }
    UNROLL
    for (size_t pixel = 0; pixel < pixels; pixel++)
        store_bytes(target + pixel * stride + channel, quantize_lanes(quotient_of(sums[pixel], columns), to), count);
}

static void depthwise(const prt_depthwise_row *shared)
{
    const prt_depthwise_row row = *shared; /* a copy, which no store can alias */
    const rounding to = rounding_of(&row.output.quantization);

    for (size_t channel = 0; channel < row.channels; channel += LANES) {
        const column_vector columns = load_columns(&row.output, channel);

        if (row.pixels < PIXEL_BLOCK) {
            for (size_t pixel = 0; pixel < row.pixels; pixel++)
                convolve_pixels(&row, channel, pixel, 1, &columns, &to);
            continue;
        }
        for (size_t pixel = 0; pixel < row.pixels; pixel += PIXEL_BLOCK)
            convolve_pixels(&row, channel, PRT_MIN(pixel, row.pixels - PIXEL_BLOCK), PIXEL_BLOCK, &columns, &to);
    }
}

#define PRODUCT_KERNELS                                                                                         \
    {                                                                                                           \
        GROUP, ELEMENT_BYTES, ACTIVATION_FLIP, LANES, TILE_VECTORS *LANES, TILE_ROWS, convert, multiply, stack, \
            depthwise                                                                                           \
    }

#endif
