/* The 8-bit GEMM micro-kernel, written once over a lane that multiplies KR pairs and adds them up.
 *
 * The including file defines KR, ACTIVATION_FLIP and three functions. `load_weights` reads LANES * KR packed weights,
 * `splat_activations` puts KR activations in every lane, and `accumulate` adds their products to the accumulators. */
#ifndef PRT_KERNELS_SIMD_MICRO_INT8_GEMM_H
#define PRT_KERNELS_SIMD_MICRO_INT8_GEMM_H

#include "kernels/simd/int8_gemm.h"
#include "kernels/simd/micro/vector_int8.h"

enum {
    ELEMENT_BYTES = KR == 4 ? 1 : 2,
    KR_BYTES = KR * ELEMENT_BYTES,
    MR = PRT_SPARE_ROWS,
    NR_VECTORS = REGISTERS / 8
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

static void q8_convert(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target)
{
    for (size_t done = 0; done < count; done += VECTOR_BYTES / ELEMENT_BYTES)
        store_front(target + done * ELEMENT_BYTES,
                    ELEMENT_BYTES == 1 ? (vector_bytes)vector_load(source + done) ^ flip
                                       : (vector_bytes)(load_widened(source + done) ^ flip),
                    (count - done) * ELEMENT_BYTES);
}

/* ---- Requantization ---- */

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

/* ---- GEMM ---- */

typedef struct tile {
    const prt_int8_gemm_args *args;
    const uint32_t *row_offsets;
    const int8_t *prefetch; /* in the next panel, which is prefetched a little at each step */
    size_t prefetch_step;
    column_vector columns[NR_VECTORS];
    quantizer to;
    vector_bits acc[MR + 2][NR_VECTORS]; /* rows are read four at a time */
} tile;

INLINE void accumulate_tile(tile *work, size_t rows, size_t vectors)
{
    const prt_int8_gemm_args *args = work->args;
    const int8_t *weights = args->b;
    const size_t prefetch_step = work->prefetch_step;
    const size_t lines = rows <= PRT_INT8_STREAMING_ROWS ? prt_divide_up(vectors * LANES * KR, PRT_ALIGNMENT) : 1;
    uintptr_t prefetch = (uintptr_t)work->prefetch;
    const uint8_t *starts[MR];
    vector_bits acc[MR][NR_VECTORS];

    UNROLL
    for (size_t row = 0; row < rows; row++) {
        starts[row] = args->a + work->row_offsets[row];
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            acc[row][part] = work->columns[part].start;
    }

    size_t run = 0;

    do {
        size_t offset = args->run_offsets[run];
        const size_t end = offset + args->run_steps * KR_BYTES;

        do {
            vector_bits loaded[NR_VECTORS];

            UNROLL
            for (size_t part = 0; part < vectors; part++, weights += LANES * KR)
                loaded[part] = load_weights(weights);
            UNROLL
            for (size_t line = 0; line < lines; line++)
                prefetch_to_l2(prefetch + line * PRT_ALIGNMENT);
            prefetch += prefetch_step;
            UNROLL
            for (size_t row = 0; row < rows; row++) {
                const vector_bits activations = splat_activations(starts[row] + offset);

                UNROLL
                for (size_t part = 0; part < vectors; part++)
                    acc[row][part] = accumulate(acc[row][part], activations, loaded[part]);
            }
            offset += KR_BYTES;
        } while (offset < end);
    } while (++run < args->ks);
    work->prefetch = (const int8_t *)prefetch; // NOLINT(performance-no-int-to-ptr)
    UNROLL
    for (size_t row = 0; row < rows; row++) {
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            work->acc[row][part] = acc[row][part];
    }
}

static void correct_for_zero_points(tile *work, size_t first, size_t rows, size_t vectors)
{
    for (size_t part = 0; part < vectors; part++) {
        const vector_bits zero_points =
            (vector_bits)vector_load(work->args->output.requantization.weight_zero_points + part * LANES);

        for (size_t row = 0; row < rows; row++)
            work->acc[row][part] -= zero_points * (uint32_t)work->args->row_sums[first + row];
    }
}

static void store_with_row_ranges(const tile *work, size_t first, size_t rows, size_t vectors)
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

INLINE void gemm_panel(const prt_int8_gemm_args *args, size_t vectors)
{
    const size_t step_bytes = vectors * LANES * KR;
    tile work;

    work.args = args;
    work.to = quantizer_for(&args->output.quantization);

    /* store_tile reads four rows of a narrow panel at a time, and accumulate_tile may fill only two. */
    for (size_t row = 2; vectors == 1 && row < PRT_COUNT(work.acc); row++)
        work.acc[row][0] = (vector_bits){0};
    work.prefetch = args->b + (args->has_next_panel ? args->ks * args->run_steps * step_bytes : 0);
    work.prefetch_step = args->has_next_panel ? prt_divide_up(step_bytes, prt_divide_up(args->m, MR)) : 0;
    if (args->stream_distance) {
        work.prefetch =
            (const int8_t *)((uintptr_t)args->b + args->stream_distance); // NOLINT(performance-no-int-to-ptr)
        work.prefetch_step = step_bytes;
    }
    UNROLL
    for (size_t part = 0; part < vectors; part++)
        work.columns[part] = load_columns(&args->output, part * LANES);
    for (size_t first = 0; first < args->m; first += MR) {
        const size_t rows = PRT_MIN(args->m - first, MR);

        work.row_offsets = args->row_offsets + first;
        if (rows > 4)
            accumulate_tile(&work, MR, vectors);
        else if (rows > 2)
            accumulate_tile(&work, 4, vectors);
        else
            accumulate_tile(&work, 2, vectors);
        if (args->row_sums)
            correct_for_zero_points(&work, first, rows, vectors);
        if (args->row_scales)
            store_with_row_ranges(&work, first, rows, vectors);
        else
            store_tile(&work, first, rows, vectors);
    }
}

static void q8_gemm(const prt_int8_gemm_args *args)
{
    const size_t vectors = prt_divide_up(args->n, LANES);

    PRT_ASSERT(args->m > 0 && vectors > 0 && vectors <= NR_VECTORS);

    if (vectors == NR_VECTORS)
        gemm_panel(args, NR_VECTORS);
    else if (NR_VECTORS > 3 && vectors == 3)
        gemm_panel(args, NR_VECTORS - 1);
    else if (NR_VECTORS > 2 && vectors == 2)
        gemm_panel(args, 2);
    else
        gemm_panel(args, 1);
}

#define GEMM_KERNELS                                                                                             \
    .kr = KR, .element_bytes = ELEMENT_BYTES, .flip = ACTIVATION_FLIP, .lanes = LANES, .nr = NR_VECTORS * LANES, \
    .mr = MR, .convert = q8_convert, .gemm = q8_gemm

#endif
