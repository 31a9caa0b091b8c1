/* The 8-bit GEMM micro-kernel, written once over a lane that multiplies KR pairs and adds them up.
 *
 * The including file defines KR, ACTIVATION_FLIP and three functions. `load_weights` reads LANES * KR packed weights,
 * `splat_activations` puts KR activations in every lane, and `accumulate` adds their products to the accumulators. */
#ifndef PRT_KERNELS_SIMD_MICRO_INT8_GEMM_H
#define PRT_KERNELS_SIMD_MICRO_INT8_GEMM_H

#include "kernels/simd/micro/int8/results.h"

enum { ELEMENT_BYTES = KR == 4 ? 1 : 2, KR_BYTES = KR * ELEMENT_BYTES, MR = PRT_SPARE_ROWS };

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

INLINE void gemm_panel(const prt_int8_gemm_args *args, size_t vectors)
{
    const size_t step_bytes = vectors * LANES * KR;
    tile work;

    begin_tiles(&work, args, vectors);
    work.prefetch = args->b + (args->has_next_panel ? args->ks * args->run_steps * step_bytes : 0);
    work.prefetch_step = args->has_next_panel ? prt_divide_up(step_bytes, prt_divide_up(args->m, MR)) : 0;
    if (args->stream_distance) {
        work.prefetch =
            (const int8_t *)((uintptr_t)args->b + args->stream_distance); // NOLINT(performance-no-int-to-ptr)
        work.prefetch_step = step_bytes;
    }
    for (size_t first = 0; first < args->m; first += MR) {
        const size_t rows = PRT_MIN(args->m - first, MR);

        work.row_offsets = args->row_offsets + first;
        if (rows > 4)
            accumulate_tile(&work, MR, vectors);
        else if (rows > 2)
            accumulate_tile(&work, 4, vectors);
        else
            accumulate_tile(&work, 2, vectors);
        finish_tile(&work, first, rows, vectors);
    }
}

static void q8_gemm(const prt_int8_gemm_args *args)
{
    const size_t vectors = prt_divide_up(args->n, LANES);

    PRT_ASSERT(args->m > 0 && vectors > 0 && vectors <= NR_VECTORS);

    WITH_CONSTANT_VECTORS(vectors, gemm_panel(args, VECTORS))
}

#define GEMM_KERNELS                                                                                             \
    .kr = KR, .element_bytes = ELEMENT_BYTES, .flip = ACTIVATION_FLIP, .lanes = LANES, .nr = NR_VECTORS * LANES, \
    .mr = MR, .convert = q8_convert, .gemm = q8_gemm

#endif
