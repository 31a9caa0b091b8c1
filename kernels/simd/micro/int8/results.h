/* From the 32-bit accumulators of an 8-bit GEMM or depthwise layer to its results. */
#ifndef PRT_KERNELS_SIMD_MICRO_INT8_RESULTS_H
#define PRT_KERNELS_SIMD_MICRO_INT8_RESULTS_H

#include "kernels/simd/int8_gemm.h"
#include "kernels/simd/micro/tile.h"
#include "kernels/simd/micro/vector_int8.h"

/* What requantizes one vector of columns. The accumulators begin at `start`. */
typedef struct column_vector {
    vector_bits start;
    vector multiplier, addend;
} column_vector;

INLINE column_vector load_columns(const prt_int8_output *output, size_t first)
{
    const prt_requantization *requantization = &output->requantization;

    return (column_vector){(vector_bits)vector_load(requantization->biases + first) -
                               (vector_bits)vector_load(requantization->weight_sums + first) *
                                   (uint32_t)output->a_zero_point,
                           vector_load(requantization->multipliers + first) * output->a_scale,
                           vector_load(requantization->addends + first)};
}

INLINE vector scale_accumulators(vector_bits acc, const column_vector *columns)
{
    return vector_fma(to_float((vector_int)acc), columns->multiplier, columns->addend);
}

INLINE void store_wide(uint8_t *target, prt_type type, vector_bits acc, const column_vector *columns, size_t count)
{
    const vector result = type == PRT_INT32 ? (vector)acc : scale_accumulators(acc, columns);

    if (count == LANES)
        vector_store(target, result);
    else
        vector_store_part(target, result, count);
}

/* ---- A GEMM's tile ---- */

typedef struct tile {
    const prt_int8_gemm_args *args;
    const uint32_t *row_offsets;
    const int8_t *prefetch; /* in the next panel, which is prefetched a little at each step */
    size_t prefetch_step;
    column_vector columns[NR_VECTORS];
    quantizer to;
    vector_bits acc[PRT_SPARE_ROWS + 2][NR_VECTORS]; /* rows are read four at a time */
} tile;

/* For a panel of so many vectors. */
INLINE void begin_tiles(tile *work, const prt_int8_gemm_args *args, size_t vectors)
{
    work->args = args;
    work->to = quantizer_for(&args->output.quantization);

    /* store_tile reads four rows of a narrow panel at a time, and a tile may fill only two. */
    for (size_t row = 2; vectors == 1 && row < PRT_COUNT(work->acc); row++)
        work->acc[row][0] = (vector_bits){0};
    UNROLL
    for (size_t part = 0; part < vectors; part++)
        work->columns[part] = load_columns(&args->output, part * LANES);
}

static __attribute__((unused)) void correct_for_zero_points(tile *work, size_t first, size_t rows, size_t vectors)
{
    for (size_t part = 0; part < vectors; part++) {
        const vector_bits zero_points =
            (vector_bits)vector_load(work->args->output.requantization.weight_zero_points + part * LANES);

        for (size_t row = 0; row < rows; row++)
            work->acc[row][part] -= zero_points * (uint32_t)work->args->row_sums[first + row];
    }
}

static __attribute__((unused)) void store_with_row_ranges(const tile *work, size_t first, size_t rows, size_t vectors)
{
    const prt_int8_gemm_args *args = work->args;

    for (size_t part = 0; part < vectors; part++) {
        const vector_bits weight_sums =
            (vector_bits)vector_load(args->output.requantization.weight_sums + part * LANES);
        const size_t count = PRT_MIN(args->n - part * LANES, LANES);
        uint8_t *target = (uint8_t *)args->output.data + first * args->output.stride + part * VECTOR_BYTES;

        for (size_t row = 0; row < rows; row++, target += args->output.stride) {
            const vector_bits acc = work->acc[row][part] - weight_sums * (uint32_t)args->row_zero_points[first + row];
            column_vector columns = work->columns[part];

            columns.multiplier *= args->row_scales[first + row];
            store_wide(target, PRT_FLOAT32, acc, &columns, count);
        }
    }
}

INLINE void store_tile(const tile *work, size_t first, size_t rows, size_t vectors)
{
    const prt_int8_output *output = &work->args->output;
    const size_t last = work->args->n - (vectors - 1) * LANES, stride = output->stride;
    const prt_type type = output->type;
    uint8_t *target = (uint8_t *)output->data + first * stride;
    column_vector columns[NR_VECTORS];

    UNROLL
    for (size_t part = 0; part < vectors; part++)
        columns[part] = work->columns[part];
    if (type == PRT_INT32 || type == PRT_FLOAT32) {
        for (size_t row = 0; row < rows; row++, target += stride) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                store_wide(target + part * VECTOR_BYTES, type, work->acc[row][part], &columns[part],
                           part + 1 < vectors ? LANES : last);
        }
        return;
    }

    /* Narrow panels fill a vector of bytes from several rows. */
    const size_t together = 4 / vectors, count = work->args->n;
    const quantizer to = work->to;

    for (size_t row = 0; row < rows; row += together) {
        vector scaled[4];

        UNROLL
        for (size_t part = 0; part < 4; part++)
            scaled[part] =
                part < together * vectors
                    ? scale_accumulators(work->acc[row + part / vectors][part % vectors], &columns[part % vectors])
                    : scaled[0];

        const vector_bytes bytes = quantize_four(scaled, &to);

        UNROLL
        for (size_t extra_row = 0; extra_row < together; extra_row++)
            if (extra_row == 0 || row + extra_row < rows)
                store_span(target + (row + extra_row) * stride, bytes, extra_row * vectors * LANES, vectors * LANES,
                           count);
    }
}

/* Makes results of the first `rows` rows of `work->acc`, which are the rows of C from `first` on. */
INLINE void finish_tile(tile *work, size_t first, size_t rows, size_t vectors)
{
    if (work->args->row_sums)
        correct_for_zero_points(work, first, rows, vectors);
    if (work->args->row_scales)
        store_with_row_ranges(work, first, rows, vectors);
    else
        store_tile(work, first, rows, vectors);
}

#endif
