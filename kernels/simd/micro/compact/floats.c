/* The micro-kernels for a compact B: widening it, and multiplying a few rows of floats by it. */
#include "kernels/simd/micro/compact/panel.h"

/* ---- Widening ---- */

/* Code number `index` of each word, less its zero point. If all columns have the same, AVX-512 looks the result up. */
INLINE vector take_weights(vector_bits words, size_t index, vector zero_points, bool are_equal,
                           prt_weight_format format)
{
    const vector_bits shifted = words >> (uint32_t)(index % 4 * 8 + index / 4 * 4);

    if (format == PRT_WEIGHTS_8_BIT)
        return to_float((vector_int)(shifted & 255)) - zero_points;
#if defined(PRT_SIMD_AVX512)
    const vector codes = to_float(vector_lane_numbers());

    /* The permutation reads the low 4 bits. */
    if (are_equal)
        return _mm512_permutexvar_ps((__m512i)shifted, codes - zero_points);
    return _mm512_permutexvar_ps((__m512i)shifted, codes) - zero_points;
#else
    (void)are_equal;
    return to_float((vector_int)(shifted & 15)) - zero_points;
#endif
}

INLINE void widen_halves(const prt_compact_panel *b, size_t first, size_t rows, float *target, prt_weight_format format)
{
    const uint16_t *source = (const uint16_t *)b->values + first * b->width;

    for (size_t i = 0, count = rows * b->width; i < count; i += LANES)
        vector_store(target + i, load_halves(source + i, format));
}

/* Rows [first, end) of one block, in one vector of columns. */
INLINE void widen_block(const uint32_t *codes, vector scales, vector zero_points, size_t first, size_t end,
                        float *target, size_t stride, prt_weight_format format)
{
    const size_t count = prt_codes_per_word(format);

    for (size_t row = first; row < end;) {
        const vector_bits words = (vector_bits)vector_load(codes + row / count * NR);

        if (row % count != 0 || row + count > end) {
            vector_store(target, take_weights(words, row++ % count, zero_points, false, format) * scales);
            target += stride;
            continue;
        }
        UNROLL
        for (size_t i = 0; i < count; i++, target += stride)
            vector_store(target, take_weights(words, i, zero_points, false, format) * scales);
        row += count;
    }
}

INLINE void widen_blocks(const prt_compact_panel *b, size_t first, size_t rows, size_t columns, float *target,
                         prt_weight_format format)
{
    const prt_compact_panels *layout = b->layout;
    const size_t size = layout->block_size;

    for (size_t index = first / size, row = first; row < first + rows; row = ++index * size) {
        const uint8_t *block = (const uint8_t *)b->values + index * layout->codes_stride;

        for (size_t column = 0; column < columns; column += LANES)
            widen_block((const uint32_t *)block + column, load_scales(layout, block, column),
                        load_zero_points(layout, block, column), row - index * size,
                        PRT_MIN(size, first + rows - index * size), target + (row - first) * columns + column, columns,
                        format);
    }
}

static void compact_f32_widen(const prt_compact_panel *b, size_t first, size_t rows, size_t columns, float *target)
{
    PRT_ASSERT(prt_format_has_blocks(b->format) ? b->width == NR : b->width == columns);
    if (b->format == PRT_WEIGHTS_FLOAT16)
        widen_halves(b, first, rows, target, PRT_WEIGHTS_FLOAT16);
    else if (b->format == PRT_WEIGHTS_BFLOAT16)
        widen_halves(b, first, rows, target, PRT_WEIGHTS_BFLOAT16);
    else if (b->format == PRT_WEIGHTS_8_BIT)
        widen_blocks(b, first, rows, columns, target, PRT_WEIGHTS_8_BIT);
    else
        widen_blocks(b, first, rows, columns, target, PRT_WEIGHTS_4_BIT);
}

/* ---- A few rows of floats ---- */

typedef vector accumulators[PRT_COMPACT_MR][NR_VECTORS];

/* Each row's sum is split into so many chains, that eight multiply-adds can be under way. Chain i of a row has the
 * accumulators of row i * rows + row. Portable C is bound by widening instead. */
INLINE size_t chain_count(size_t rows)
{
    return LANES < 8 && !HAS_NEON ? 1 : PRT_MAX(8 / (rows * NR_VECTORS), 1);
}

INLINE void add_float_row(const prt_compact_gemm_args *args, const float *const *a, size_t k, vector acc[][NR_VECTORS],
                          size_t rows, prt_weight_format format)
{
    const size_t size = format == PRT_WEIGHTS_FLOAT32 ? sizeof(float) : sizeof(uint16_t), width = args->b.width;
    const char *weights = (const char *)args->b.values + k * width * size;

    prefetch_ahead(weights, NR * size, args->prefetch_distance);
    EACH_PART
    {
        /* A narrow last panel repeats its last vector, so that all columns are summed in the same order. */
        const size_t first = PRT_MIN(part * LANES, width - LANES);
        const vector column = format == PRT_WEIGHTS_FLOAT32 ? vector_load((const float *)weights + first)
                                                            : load_halves((const uint16_t *)weights + first, format);

        EACH_ROW
        acc[row][part] = vector_fma(vector_splat(a[row][k]), column, acc[row][part]);
    }
}

/* LANES rows of a panel of the full width, for NEON, which multiplies by each lane of one load of A. */
INLINE void add_float_rows(const char *weights, const float *const *a, size_t k, accumulators acc, size_t rows,
                           prt_weight_format format)
{
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        EACH_PART
        {
            const size_t first = lane * NR + part * LANES;
            vector(*sums)[NR_VECTORS] = acc + lane % chain_count(rows) * rows;
            const vector column = format == PRT_WEIGHTS_FLOAT32
                                      ? vector_load_unpaired((const float *)weights + first)
                                      : load_halves((const uint16_t *)weights + first, format);

            EACH_ROW
            sums[row][part] = vector_fma(vector_splat(vector_load(a[row] + k)[lane]), column, sums[row][part]);
            if (rows > 1 && part + 1 == NR_VECTORS)
                SCHEDULING_BARRIER();
        }
}

INLINE void add_floats(const prt_compact_gemm_args *args, const float *const *a, accumulators acc, size_t rows,
                       prt_weight_format format)
{
    const size_t chains = chain_count(rows);
    size_t k = 0;

    if (HAS_NEON && args->b.width == NR)
        for (const char *weights = args->b.values; k + LANES <= args->k; k += LANES) {
            prefetch_ahead(weights, CACHE_LINE, args->prefetch_distance); /* the core's prefetcher takes the rest */
            add_float_rows(weights, a, k, acc, rows, format);
            weights += LANES * NR * (format == PRT_WEIGHTS_FLOAT32 ? sizeof(float) : sizeof(uint16_t));
        }
    for (; k + chains <= args->k; k += chains) {
        UNROLL
        for (size_t chain = 0; chain < chains; chain++)
            add_float_row(args, a, k + chain, acc + chain * rows, rows, format);
    }
    for (; k < args->k; k++)
        add_float_row(args, a, k, acc, rows, format);
}

/* A block's products are added up before they are scaled. It begins at row `k`. */
INLINE void add_block(const prt_compact_gemm_args *args, const float *const *a, const uint8_t *block, size_t k,
                      accumulators sums, size_t rows, prt_weight_format format, bool has_one_zero_point)
{
    const prt_compact_panels *layout = args->b.layout;
    const size_t count = prt_codes_per_word(format), end = PRT_MIN(k + layout->block_size, args->k);
    const uint32_t *codes = (const uint32_t *)block;
    vector zero_points[NR_VECTORS];

    EACH_PART
    zero_points[part] =
        has_one_zero_point ? vector_splat((float)layout->zero_point) : load_zero_points(layout, block, part * LANES);
    for (; k + count <= end; k += count, codes += NR) {
        prefetch_ahead(codes, NR * sizeof *codes, args->prefetch_distance);
        UNROLL
        for (size_t i = 0; i < count; i++)
            EACH_PART
            {
                const vector column = take_weights((vector_bits)vector_load(codes + part * LANES), i, zero_points[part],
                                                   has_one_zero_point, format);
                const size_t first = i % chain_count(rows) * rows;

                EACH_ROW
                sums[first + row][part] = vector_fma(vector_splat(a[row][k + i]), column, sums[first + row][part]);
                if (part + 1 == NR_VECTORS)
                    SCHEDULING_BARRIER();
            }
    }
    for (; k < end; k++)
        EACH_PART
        {
            const vector column = take_weights((vector_bits)vector_load(codes + part * LANES), k % count,
                                               zero_points[part], has_one_zero_point, format);

            EACH_ROW
            sums[row][part] = vector_fma(vector_splat(a[row][k]), column, sums[row][part]);
        }
    prefetch_scales(layout, block, args->prefetch_distance);
}

/* Rows past the end repeat the last one. */
INLINE void multiply_rows(const prt_compact_gemm_args *args, tile_row *tile, size_t rows, prt_weight_format format,
                          bool has_one_zero_point)
{
    const bool has_blocks = prt_format_has_blocks(format);
    const prt_compact_panels *layout = args->b.layout;
    const size_t used = chain_count(rows) * rows;
    const float *a[PRT_COMPACT_MR];

    EACH_ROW
    a[row] = prt_matrix_at(args->a, PRT_MIN(row, args->c.rows - 1), 0).data;
    for (size_t index = 0; index < (has_blocks ? layout->blocks : 1); index++) {
        const uint8_t *block = (const uint8_t *)args->b.values + (has_blocks ? index * layout->codes_stride : 0);
        accumulators sums = {0};

        if (has_blocks)
            add_block(args, a, block, index * layout->block_size, sums, rows, format, has_one_zero_point);
        else
            add_floats(args, a, sums, rows, format);
        EACH_PART
        {
            const vector scales = has_blocks ? load_scales(layout, block, part * LANES) : vector_splat(1);

            UNROLL
            for (size_t extra = rows; extra < used; extra++)
                sums[extra % rows][part] += sums[extra][part];
            EACH_ROW
            vector_store(&tile[row][part * LANES],
                         vector_fma(sums[row][part], scales, vector_load(&tile[row][part * LANES])));
        }
    }
}

/* Only with 4 bits does the arithmetic of a few rows take longer than reading B, so that more variants pay. */
INLINE void multiply_in_format(const prt_compact_gemm_args *args, tile_row *tile, prt_weight_format format)
{
    const bool is_narrow = format == PRT_WEIGHTS_4_BIT;
    const bool looks_up = is_narrow && LANES == 16 && !args->b.layout->has_zero_points;

    if (looks_up && args->c.rows == 1)
        multiply_rows(args, tile, 1, format, true);
    else if (args->c.rows == 1)
        multiply_rows(args, tile, 1, format, false);
    else if (is_narrow && args->c.rows == 2)
        multiply_rows(args, tile, 2, format, false);
    else
        multiply_rows(args, tile, PRT_COMPACT_MR, format, false);
}

static void compact_f32_gemm_rows(const prt_compact_gemm_args *args)
{
    _Alignas(vector) tile_row tile[PRT_COMPACT_MR];

    PRT_ASSERT(args->b.width <= NR && args->c.rows > 0 && args->c.rows <= PRT_COMPACT_MR);
    load_tile(args->bias, 0, args->c.rows == 1 ? 1 : PRT_COMPACT_MR, args->c.columns, tile);
    if (args->b.format == PRT_WEIGHTS_FLOAT32)
        multiply_in_format(args, tile, PRT_WEIGHTS_FLOAT32);
    else if (args->b.format == PRT_WEIGHTS_FLOAT16)
        multiply_in_format(args, tile, PRT_WEIGHTS_FLOAT16);
    else if (args->b.format == PRT_WEIGHTS_BFLOAT16)
        multiply_in_format(args, tile, PRT_WEIGHTS_BFLOAT16);
    else if (args->b.format == PRT_WEIGHTS_8_BIT)
        multiply_in_format(args, tile, PRT_WEIGHTS_8_BIT);
    else
        multiply_in_format(args, tile, PRT_WEIGHTS_4_BIT);
    store_tile(tile, args->c);
}

const prt_compact_kernels PRT_SIMD_TABLE(prt_compact_kernels_for) = {.widen = compact_f32_widen,
                                                                     .multiply_rows = compact_f32_gemm_rows};
