/* Winograd's F(2x2, 3x3) in 16-bit integers, for the sets that multiply pairs: 16 multiplications for four outputs
 * instead of 36. The weights' transform is doubled along each axis so that it needs no fractions, which makes every
 * result exactly four times the direct sum. Weights stay 8-bit in memory, and are transformed a panel at a time. */
#ifndef PRT_KERNELS_SIMD_MICRO_INT8_WINOGRAD_H
#define PRT_KERNELS_SIMD_MICRO_INT8_WINOGRAD_H

#include "kernels/simd/micro/int8/gemm.h"

enum { POSITIONS = PRT_INT8_WINOGRAD_POSITIONS };

/* Pixels past the image's edge may hold anything, so the arithmetic wraps. */
typedef uint16_t vector_wrapping __attribute__((vector_size(VECTOR_BYTES)));

INLINE void transform_pixels(const vector_wrapping *in, vector_wrapping *out, size_t step)
{
    out[0] = in[0] - in[2];
    out[step] = in[1] + in[2];
    out[2 * step] = in[2] - in[1];
    out[3 * step] = in[1] - in[3];
}

static void q8_winograd_input(const uint8_t *corner, size_t line_bytes, size_t pixel_bytes, uint8_t *target)
{
    const size_t position_bytes = prt_round_up(pixel_bytes, PRT_ALIGNMENT);

    for (size_t done = 0; done < pixel_bytes; done += VECTOR_BYTES) {
        vector_wrapping line[4], half[POSITIONS];

        UNROLL
        for (size_t x = 0; x < 4; x++) {
            UNROLL
            for (size_t y = 0; y < 4; y++)
                line[y] = (vector_wrapping)vector_load(corner + y * line_bytes + x * pixel_bytes + done);
            transform_pixels(line, half + x, 4);
        }
        UNROLL
        for (size_t y = 0; y < 4; y++) {
            transform_pixels(half + 4 * y, line, 1);
            UNROLL
            for (size_t x = 0; x < 4; x++)
                vector_store(target + (4 * y + x) * position_bytes + done, (vector)line[x]);
        }
    }
}

INLINE void transform_taps(const vector_wrapping *in, vector_wrapping *out, size_t step)
{
    out[0] = in[0] + in[0];
    out[step] = in[0] + in[2] + in[1];
    out[2 * step] = in[0] + in[2] - in[1];
    out[3 * step] = in[2] + in[2];
}

static void transform_panel(const prt_int8_winograd_args *panel)
{
    const size_t vectors = panel->channels / KR * NR_VECTORS;

    for (size_t index = 0; index < vectors; index++) {
        const vector_bits zero_points =
            (vector_bits)vector_load(panel->output.requantization.weight_zero_points + index % NR_VECTORS * LANES);
        const vector_wrapping zero_point_pairs = (vector_wrapping)(zero_points << 16 | (zero_points & UINT16_MAX));
        vector_wrapping line[4], half[4 * 3];

        UNROLL
        for (size_t x = 0; x < 3; x++) {
            UNROLL
            for (size_t y = 0; y < 3; y++)
                line[y] = (vector_wrapping)load_weights(panel->weights + ((3 * y + x) * vectors + index) * LANES * KR) -
                          zero_point_pairs;
            transform_taps(line, half + x, 3);
        }
        UNROLL
        for (size_t y = 0; y < 4; y++) {
            transform_taps(half + 3 * y, line, 1);
            UNROLL
            for (size_t x = 0; x < 4; x++)
                vector_store(panel->scratch + (4 * y + x) * (vectors * VECTOR_BYTES + PRT_ALIGNMENT) +
                                 index * VECTOR_BYTES,
                             (vector)line[x]);
        }
    }
}

typedef vector_bits tile_accumulators[MR][NR_VECTORS];

INLINE void accumulate_positions(const prt_int8_winograd_args *panel, size_t first, size_t rows,
                                 tile_accumulators *products)
{
    const size_t pixel_bytes = panel->channels * ELEMENT_BYTES, tile_bytes = prt_winograd_tile_bytes(panel->channels);
    const uint8_t *weights = panel->scratch;

    for (size_t position = 0; position < POSITIONS; position++, weights += PRT_ALIGNMENT) {
        const uint8_t *pixels = panel->tiles + first * tile_bytes + position * prt_round_up(pixel_bytes, PRT_ALIGNMENT);
        const uint8_t *end = pixels + pixel_bytes;
        tile_accumulators acc = {0};

        do {
            vector_bits loaded[NR_VECTORS];

            UNROLL
            for (size_t part = 0; part < NR_VECTORS; part++, weights += VECTOR_BYTES)
                loaded[part] = (vector_bits)vector_load(weights);
            UNROLL
            for (size_t row = 0; row < rows; row++) {
                const vector_bits activations = splat_activations(pixels + row * tile_bytes);

                UNROLL
                for (size_t part = 0; part < NR_VECTORS; part++)
                    acc[row][part] = accumulate(acc[row][part], activations, loaded[part]);
            }
        } while ((pixels += KR_BYTES) < end);
        UNROLL
        for (size_t row = 0; row < rows; row++) {
            UNROLL
            for (size_t part = 0; part < NR_VECTORS; part++)
                products[position][row][part] = acc[row][part];
        }
    }
}

INLINE void store_outputs(const prt_int8_winograd_args *panel, const tile_accumulators *products, size_t row,
                          size_t part, const uint32_t *pixels, const quantizer *to)
{
    const column_vector columns = load_columns(&panel->output, part * LANES);
    vector_bits half[2][4];
    vector scaled[4];

    UNROLL
    for (size_t x = 0; x < 4; x++) {
        const vector_bits second = products[4 + x][row][part], third = products[8 + x][row][part];

        half[0][x] = products[x][row][part] + second + third;
        half[1][x] = second - third - products[12 + x][row][part];
    }
    UNROLL
    for (size_t index = 0; index < 4; index++) {
        const vector_bits *line = half[index / 2];
        const vector_bits fourfold = index % 2 ? line[1] - line[2] - line[3] : line[0] + line[1] + line[2];

        scaled[index] = scale_accumulators((vector_bits)((vector_int)fourfold >> 2) + columns.start, &columns);
    }

    const vector_bytes bytes = quantize_four(scaled, to);

    UNROLL
    for (size_t index = 0; index < 4; index++)
        if (pixels[index] != PRT_NO_PIXEL)
            store_span((uint8_t *)panel->output.data + pixels[index] * panel->output.stride + part * LANES, bytes,
                       index * LANES, LANES, LANES);
}

static void q8_winograd_gemm(const prt_int8_winograd_args *shared)
{
    const prt_int8_winograd_args panel = *shared;
    const quantizer to = quantizer_for(&panel.output.quantization);
    tile_accumulators products[POSITIONS];

    transform_panel(&panel);
    for (size_t first = 0; first < panel.tile_count; first += MR) {
        const size_t rows = PRT_MIN(panel.tile_count - first, MR);

        if (rows > 4)
            accumulate_positions(&panel, first, MR, products);
        else if (rows > 2)
            accumulate_positions(&panel, first, 4, products);
        else
            accumulate_positions(&panel, first, 2, products);
        for (size_t row = 0; row < rows; row++)
            for (size_t part = 0; part < NR_VECTORS; part++)
                store_outputs(&panel, (const tile_accumulators *)products, row, part, panel.pixels + 4 * (first + row),
                              &to);
    }
}

#endif
