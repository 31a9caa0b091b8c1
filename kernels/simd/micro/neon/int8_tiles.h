/* What NEON's 8-bit GEMM micro-kernels share: the walk over tiles, and their results. Activations are signed bytes.
 *
 * The including file defines KR, MR, MIN_ROWS and two functions. `multiply_run` adds a run of steps to the
 * accumulators, and `transpose_tile` converts those between rows of C and the order that `multiply_run` keeps them in.
 */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_INT8_TILES_H
#define PRT_KERNELS_SIMD_MICRO_NEON_INT8_TILES_H

#include "kernels/simd/micro/neon/int8.h"

_Static_assert(MR % 2 == 0 && MR <= (int)PRT_SPARE_ROWS, "tiles take rows in pairs, and may run into the spare ones");

/* The first two are stored from the registers. */
typedef enum result_kind { PLAIN_BYTES, SUMS, OTHER_RESULTS } result_kind;

INLINE result_kind kind_of_results(const tile *work, size_t vectors)
{
    const prt_int8_gemm_args *args = work->args;

    if (args->output.type == PRT_INT32 && args->n == 1 && !args->row_sums)
        return SUMS;
    if (prt_type_in(args->output.type, PRT_BYTE_TYPES) && has_plain_scales(work->columns, vectors))
        return PLAIN_BYTES;
    return OTHER_RESULTS;
}

INLINE void subtract_row_sums(const prt_int8_gemm_args *args, size_t first, vector acc[][NR_VECTORS], tile_shape shape)
{
    UNROLL
    for (size_t row = 0; row < shape.rows; row++) {
        const uint32_t sum = (uint32_t)args->row_sums[first + row];

        UNROLL
        for (size_t part = 0; part < shape.vectors; part++) {
            const vector zero_points = vector_load(args->output.requantization.weight_zero_points + part * LANES);

            acc[row][part] = (vector)((vector_bits)acc[row][part] - (vector_bits)zero_points * sum);
        }
    }
}

/* The usual results, of a full tile, straight from the registers. A narrow panel fills a vector from several rows. */
INLINE void store_bytes(const tile *work, size_t first, vector acc[][NR_VECTORS], tile_shape shape)
{
    const size_t stride = work->args->output.stride, together = 4 / shape.vectors, width = shape.vectors * LANES;
    uint8_t *target = (uint8_t *)work->args->output.data + first * stride;
    const quantizer to = work->to;
    vector_bytes bytes[MR];

    if (work->args->row_sums)
        subtract_row_sums(work->args, first, acc, shape);
    UNROLL
    for (size_t row = 0; row < shape.rows; row += together) {
        vector scaled[4];

        UNROLL
        for (size_t index = 0; index < 4; index++) {
            const size_t own_row = PRT_MIN(row + PRT_MIN(index / shape.vectors, together - 1), shape.rows - 1);
            const size_t part = index % shape.vectors;

            scaled[index] = vmulq_f32(to_float((vector_int)acc[own_row][part]), work->columns[part].multiplier);
        }
        bytes[row] = requantize_four(scaled, &to);
    }
    if (__builtin_expect(work->args->n == width, 1)) {
        UNROLL
        for (size_t row = 0; row < shape.rows; row++, target += stride)
            store_span(target, bytes[row - row % together], row % together * width, width, width);
        return;
    }
    UNROLL
    for (size_t row = 0; row < shape.rows; row++, target += stride)
        store_odd_span(target, bytes[row - row % together], row % together * width, work->args->n);
}

/* One column of int32, as the sums of A's rows are. */
INLINE void store_sums(const prt_int8_output *output, size_t first, vector acc[][NR_VECTORS], size_t rows)
{
    const size_t stride = output->stride;
    uint8_t *target = (uint8_t *)output->data + first * stride;

    UNROLL
    for (size_t row = 0; row < rows; row++, target += stride)
        vst1q_lane_s32((int32_t *)target, (int32x4_t)acc[row][0], 0);
}

INLINE void accumulate_tile(const tile *work, size_t first, vector acc[][NR_VECTORS], tile_shape shape)
{
    const prt_int8_gemm_args *args = work->args;
    const char *b = (const char *)args->b;
    size_t run = 0;

    UNROLL
    for (size_t row = 0; row < shape.rows; row++) {
        UNROLL
        for (size_t part = 0; part < shape.vectors; part++)
            acc[row][part] = (vector)work->columns[part].start;
    }
    transpose_tile(acc, shape);
    do {
        const uint8_t *start = args->a + args->run_offsets[run];
        const void *rows[MR];

        UNROLL
        for (size_t row = 0; row < shape.rows; row++)
            rows[row] = start + args->row_offsets[first + row];
        multiply_run(acc, rows, &b, args->run_steps, shape);
    } while (++run < args->ks);
    transpose_tile(acc, shape);
}

/* Rows [first, end) of C, of which only the last tile may lack some. */
INLINE void compute_tiles(tile *work, size_t first, size_t end, result_kind kind, tile_shape shape)
{
    for (; first < end; first += shape.rows) {
        vector acc[MR][NR_VECTORS];

        accumulate_tile(work, first, acc, shape);
        if (kind == PLAIN_BYTES && end - first >= shape.rows) {
            store_bytes(work, first, acc, shape);
            continue;
        }
        if (shape.vectors == 1 && kind == SUMS && end - first >= shape.rows) {
            store_sums(&work->args->output, first, acc, shape.rows);
            continue;
        }
        UNROLL
        for (size_t row = 0; row < shape.rows; row++)
            vector_store_row((float *)work->acc[row], acc[row], shape.vectors);
        prt_neon_finish_tile(work, first, PRT_MIN(end - first, shape.rows), shape.vectors);
    }
}

INLINE void gemm_panel(const prt_int8_gemm_args *args, size_t vectors, bool is_in_order)
{
    const size_t rest = args->m % MR, end = rest > 2 && rest + 1 == MR ? args->m : args->m - rest;
    tile work;

    begin_tiles(&work, args, vectors);

    const result_kind kind = kind_of_results(&work, vectors);

    compute_tiles(&work, 0, end, kind, (tile_shape){MR, vectors, is_in_order});
    if (MR > 4 && args->m - end > 2)
        compute_tiles(&work, end, args->m, kind, (tile_shape){4, vectors, is_in_order});
    else if (MIN_ROWS == 1 && args->m - end == 1)
        compute_tiles(&work, end, args->m, kind, (tile_shape){MIN_ROWS, vectors, is_in_order});
    else
        compute_tiles(&work, end, args->m, kind, (tile_shape){2, vectors, is_in_order});
}

INLINE void gemm_any_panel(const prt_int8_gemm_args *args, bool is_in_order)
{
    const size_t vectors = prt_divide_up(args->n, LANES);

    PRT_ASSERT(args->m > 0 && vectors > 0 && vectors <= NR_VECTORS);
    WITH_CONSTANT_VECTORS(vectors, gemm_panel(args, VECTORS, is_in_order))
}

#define GEMM_KERNELS(gemm_)                                                                                  \
    .kr = KR, .element_bytes = 1, .flip = PRT_SIGN_FLIP, .lanes = LANES, .nr = NR_VECTORS * LANES, .mr = MR, \
    .convert = prt_neon_flip_bytes, .gemm = (gemm_), .depthwise_taps = prt_neon_depthwise_taps

#endif
