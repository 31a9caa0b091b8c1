/* The micro-kernels for a compact B: widening it, multiplying a few rows by it, and multiplying in 8 bits. */
#include "kernels/simd/compact_gemm.h"
#include "kernels/simd/baseline/float_bits.h"
#include "kernels/simd/micro/vector_int8.h"
#include "kernels/simd/micro/vector_math.h"

enum { NR_VECTORS = REGISTERS / 8, NR = NR_VECTORS * LANES };

/* In bytes. One row of A is bound by memory, and the processor's own prefetcher stops at each page. */
enum { PREFETCH_DISTANCE = 2048, CACHE_LINE = 64 };

typedef uint16_t stored_halves __attribute__((vector_size(2 * LANES), aligned(1), may_alias));

#define EACH_PART \
    UNROLL        \
    for (size_t part = 0; part < NR_VECTORS; part++)
#define EACH_ROW \
    UNROLL       \
    for (size_t row = 0; row < rows; row++)

/* ---- Widening ---- */

INLINE vector_bits load_halfwords(const uint16_t *source)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_bits)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)source));
#elif defined(PRT_SIMD_AVX2)
    return (vector_bits)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)source));
#else
    return __builtin_convertvector(*(const stored_halves *)source, vector_bits);
#endif
}

INLINE vector load_halves(const uint16_t *source, prt_weight_format format)
{
    if (format == PRT_WEIGHTS_BFLOAT16)
        return (vector)(load_halfwords(source) << 16);
#if defined(PRT_SIMD_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)source));
#elif defined(PRT_SIMD_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)source));
#elif defined(PRT_SIMD_NEON)
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source)));
#else
    return (vector){float_of_half(source[0]), float_of_half(source[1]), float_of_half(source[2]),
                    float_of_half(source[3])};
#endif
}

/* `place` is block * NR + column. */
INLINE vector load_scales(const prt_compact_panel *b, size_t place)
{
    if (b->layout->has_half_scales)
        return load_halves((const uint16_t *)b->scales + place, PRT_WEIGHTS_FLOAT16);
    return vector_load((const float *)b->scales + place);
}

INLINE vector load_zero_points(const prt_compact_panel *b, size_t place)
{
    if (b->layout->has_zero_points)
        return to_float(load_bytes(b->zero_points + place));
    return vector_splat((float)b->layout->zero_point);
}

/* Code number `index` of each word. */
INLINE vector take_codes(vector_bits words, size_t index, prt_weight_format format)
{
    const vector_bits shifted = words >> (uint32_t)(index % 4 * 8 + index / 4 * 4);

    if (format == PRT_WEIGHTS_8_BIT)
        return to_float((vector_int)(shifted & 255));
#if defined(PRT_SIMD_AVX512)
    return _mm512_permutexvar_ps((__m512i)shifted, to_float(vector_lane_numbers())); /* it reads the low 4 bits */
#else
    return to_float((vector_int)(shifted & 15));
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
            vector_store(target, (take_codes(words, row++ % count, format) - zero_points) * scales);
            target += stride;
            continue;
        }
        UNROLL
        for (size_t i = 0; i < count; i++, target += stride)
            vector_store(target, (take_codes(words, i, format) - zero_points) * scales);
        row += count;
    }
}

INLINE void widen_blocks(const prt_compact_panel *b, size_t first, size_t rows, size_t columns, float *target,
                         prt_weight_format format)
{
    const size_t size = b->layout->block_size;

    for (size_t block = first / size, row = first; row < first + rows; row = ++block * size)
        for (size_t column = 0; column < columns; column += LANES)
            widen_block((const uint32_t *)b->values + column, load_scales(b, block * NR + column),
                        load_zero_points(b, block * NR + column), row, PRT_MIN((block + 1) * size, first + rows),
                        target + (row - first) * columns + column, columns, format);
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

typedef float tile_row[NR];

static void begin_rows(const prt_compact_gemm_args *args, size_t rows, tile_row *tile)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < NR; column += LANES)
            vector_store(&tile[row][column], args->bias && column < args->c.columns
                                                 ? vector_load_front(args->bias + column, args->c.columns - column)
                                                 : vector_zero());
}

static void store_rows(const prt_compact_gemm_args *args, size_t first, size_t rows, tile_row *tile)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < args->c.columns; column += LANES)
            vector_store_front(args->c.data + (ptrdiff_t)(first + row) * args->c.row_stride + column,
                               vector_load(&tile[row][column]), args->c.columns - column);
}

INLINE void prefetch_row(const void *row, size_t bytes)
{
    UNROLL
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        prefetch_to_l1((uintptr_t)row + PREFETCH_DISTANCE + offset);
}

typedef vector accumulators[PRT_COMPACT_MR][NR_VECTORS];

INLINE void add_halves(const prt_compact_gemm_args *args, const float *const *a, accumulators acc, size_t rows,
                       prt_weight_format format)
{
    const uint16_t *weights = args->b.values;

    for (size_t k = 0; k < args->k; k++, weights += NR) {
        prefetch_row(weights, NR * sizeof *weights);
        EACH_PART
        {
            const vector column = load_halves(weights + part * LANES, format);

            EACH_ROW
            acc[row][part] = vector_fma(vector_splat(a[row][k]), column, acc[row][part]);
        }
    }
}

/* A block's products are added up before they are scaled. */
INLINE void add_block(const prt_compact_gemm_args *args, const float *const *a, size_t block, accumulators sums,
                      size_t rows, prt_weight_format format)
{
    const size_t count = prt_codes_per_word(format), size = args->b.layout->block_size;
    const size_t end = PRT_MIN((block + 1) * size, args->k);
    const uint32_t *codes = (const uint32_t *)args->b.values + block * size / count * NR;
    vector zero_points[NR_VECTORS];
    size_t k = block * size;

    EACH_PART
    zero_points[part] = load_zero_points(&args->b, block * NR + part * LANES);
    for (; k + count <= end; k += count, codes += NR) {
        prefetch_row(codes, NR * sizeof *codes);
        UNROLL
        for (size_t i = 0; i < count; i++)
            EACH_PART
            {
                const vector column =
                    take_codes((vector_bits)vector_load(codes + part * LANES), i, format) - zero_points[part];

                EACH_ROW
                sums[row][part] = vector_fma(vector_splat(a[row][k + i]), column, sums[row][part]);
            }
    }
    for (; k < end; k++)
        EACH_PART
        {
            const vector column =
                take_codes((vector_bits)vector_load(codes + part * LANES), k % count, format) - zero_points[part];

            EACH_ROW
            sums[row][part] = vector_fma(vector_splat(a[row][k]), column, sums[row][part]);
        }
}

/* Rows past the end repeat the last one. */
INLINE void multiply_rows(const prt_compact_gemm_args *args, tile_row *tile, size_t rows, prt_weight_format format)
{
    const bool has_blocks = prt_format_has_blocks(format);
    const float *a[PRT_COMPACT_MR];

    EACH_ROW
    a[row] = prt_matrix_at(args->a, PRT_MIN(row, args->c.rows - 1), 0).data;
    for (size_t block = 0; block < (has_blocks ? args->b.layout->blocks : 1); block++) {
        accumulators sums = {0};

        if (has_blocks)
            add_block(args, a, block, sums, rows, format);
        else
            add_halves(args, a, sums, rows, format);
        EACH_PART
        {
            const vector scales = has_blocks ? load_scales(&args->b, block * NR + part * LANES) : vector_splat(1);

            EACH_ROW
            vector_store(&tile[row][part * LANES],
                         vector_fma(sums[row][part], scales, vector_load(&tile[row][part * LANES])));
        }
    }
}

INLINE void multiply_in_format(const prt_compact_gemm_args *args, tile_row *tile, prt_weight_format format)
{
    if (args->c.rows == 1)
        multiply_rows(args, tile, 1, format);
    else
        multiply_rows(args, tile, PRT_COMPACT_MR, format);
}

static void compact_f32_gemm_rows(const prt_compact_gemm_args *args)
{
    _Alignas(vector) tile_row tile[PRT_COMPACT_MR];

    PRT_ASSERT(args->b.width == NR && args->c.rows > 0 && args->c.rows <= PRT_COMPACT_MR);
    begin_rows(args, args->c.rows == 1 ? 1 : PRT_COMPACT_MR, tile);
    if (args->b.format == PRT_WEIGHTS_FLOAT16)
        multiply_in_format(args, tile, PRT_WEIGHTS_FLOAT16);
    else if (args->b.format == PRT_WEIGHTS_BFLOAT16)
        multiply_in_format(args, tile, PRT_WEIGHTS_BFLOAT16);
    else if (args->b.format == PRT_WEIGHTS_8_BIT)
        multiply_in_format(args, tile, PRT_WEIGHTS_8_BIT);
    else
        multiply_in_format(args, tile, PRT_WEIGHTS_4_BIT);
    store_rows(args, 0, args->c.rows, tile);
}

/* ---- Rows in 8 bits ---- */

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || defined(PRT_SIMD_NEON)

enum { INT8_MR = REGISTERS >= 32 ? 5 : 4 };

typedef int8_t lane_bytes __attribute__((vector_size(LANES)));

/* Elements from `end` on are zeros. */
INLINE vector load_before(const float *row, size_t index, size_t end)
{
    return index < end ? vector_load_front(row + index, end - index) : vector_zero();
}

static void f32_q8_quantize_blocks(const float *row, const prt_compact_panels *layout, int8_t *target,
                                   prt_block_factors *factors)
{
    const size_t size = layout->block_size;

    for (size_t first = 0; first < layout->k; first += size, factors++) {
        const size_t end = PRT_MIN(first + size, layout->k);
        vector magnitudes = vector_zero(), sums = vector_zero();

        for (size_t i = first; i < end; i += LANES)
            magnitudes = vector_max(magnitudes, vector_abs(load_before(row, i, end)));

        const float largest = vector_reduce(magnitudes, vector_max), inverse = 127 / largest;
        const bool has_steps = inverse > 0 && inverse < INFINITY;

        for (size_t i = first; i < first + size; i += LANES) {
            const vector steps = has_steps ? vector_round(load_before(row, i, end) * inverse) : vector_zero();
            const lane_bytes bytes = __builtin_convertvector(__builtin_convertvector(steps, vector_int), lane_bytes);

            sums += steps;
            if (i + LANES <= first + size)
                memcpy(target + i, &bytes, LANES);
            else
                memcpy(target + i, &bytes, PRT_MIN(LANES, PRT_BLOCK_GRAIN));
        }
        *factors = (prt_block_factors){.scale = largest / 127, .sum = largest / 127 * vector_sum(sums)};
    }
}

/* NEON multiplies only signed bytes, so it takes 128 from codes of 8 bits. */
INLINE uint32_t code_flip(prt_weight_format format)
{
#if defined(PRT_SIMD_NEON)
    return format == PRT_WEIGHTS_8_BIT ? PRT_SIGN_FLIP : 0;
#else
    (void)format;
    return 0;
#endif
}

/* Adds to each lane the four products of its codes with signed activations. */
INLINE vector_bits add_products(vector_bits acc, vector_bits codes, vector_bits activations, bool by_pairs)
{
#if defined(PRT_SIMD_NEON)
    (void)by_pairs;
    return vector_dot_bytes(acc, codes, activations);
#else
    vector_bits products;

    if (!by_pairs)
        return vector_dot_bytes(acc, codes, activations);

    /* One statement, or GCC starts several products at once and spills the accumulators. */
    __asm__("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
            : "+v"(acc), "=&v"(products)
            : "v"(codes), "v"(activations), "vm"((vector_halfwords){0} + 1));
    return acc;
#endif
}

/* Four rows of B: the low or the high halves of a word's bytes, or all of them. */
INLINE void add_quad(vector_bits sums[][NR_VECTORS], const uint32_t *words, size_t half, const int8_t *a,
                     size_t a_stride, size_t rows, prt_weight_format format, bool by_pairs)
{
    vector_bits codes[NR_VECTORS];

    EACH_PART
    {
        codes[part] = (vector_bits)vector_load(words + part * LANES) ^ code_flip(format) * 0x01010101;
        if (format == PRT_WEIGHTS_4_BIT)
            codes[part] = codes[part] >> (uint32_t)(4 * half) & 0x0F0F0F0F;
    }
    EACH_ROW
    {
        int32_t four;

        memcpy(&four, a + row * a_stride, sizeof four);
        EACH_PART
        sums[row][part] = add_products(sums[row][part], codes[part], (vector_bits)splat_int(four), by_pairs);
    }
}

/* sum((code - zero point) * scale * a) is scale * (a's scale * sum(code * quantized a) - zero point * sum(a)). */
INLINE void multiply_quantized(const prt_compact_gemm_args *args, size_t first, tile_row *tile, size_t rows,
                               prt_weight_format format, bool by_pairs)
{
    const size_t blocks = args->b.layout->blocks, size = args->b.layout->block_size, a_stride = blocks * size;
    const int8_t *a = args->quantized_a + first * a_stride;
    const prt_block_factors *factors = args->factors + first * blocks;
    const uint32_t *words = args->b.values;

    for (size_t block = 0; block < blocks; block++, factors++) {
        vector_bits sums[INT8_MR][NR_VECTORS] = {0};

        for (const int8_t *end = a + size; a != end; words += NR) {
            if (rows == 1)
                prefetch_row(words, NR * sizeof *words);
            UNROLL
            for (size_t half = 0; half < prt_codes_per_word(format) / 4; half++, a += 4)
                add_quad(sums, words, half, a, a_stride, rows, format, by_pairs);
        }
        EACH_PART
        {
            const vector scales = load_scales(&args->b, block * NR + part * LANES);
            const vector offsets = (float)code_flip(format) - load_zero_points(&args->b, block * NR + part * LANES);

            EACH_ROW
            {
                const prt_block_factors *own = factors + row * blocks;
                const vector sum =
                    vector_fma(to_float((vector_int)sums[row][part]), vector_splat(own->scale), offsets * own->sum);

                vector_store(&tile[row][part * LANES], vector_fma(sum, scales, vector_load(&tile[row][part * LANES])));
            }
        }
    }
}

INLINE void multiply_quantized_rows(const prt_compact_gemm_args *args, prt_weight_format format, bool by_pairs)
{
    _Alignas(vector) tile_row tile[INT8_MR];

    for (size_t first = 0, rows; first < args->c.rows; first += rows) {
        rows = args->c.rows - first >= INT8_MR ? INT8_MR : 1;
        begin_rows(args, rows, tile);
        if (rows == 1)
            multiply_quantized(args, first, tile, 1, format, by_pairs);
        else
            multiply_quantized(args, first, tile, INT8_MR, format, by_pairs);
        store_rows(args, first, rows, tile);
    }
}

static void q8_blocks_gemm_dot(const prt_compact_gemm_args *args)
{
    if (args->b.format == PRT_WEIGHTS_4_BIT)
        multiply_quantized_rows(args, PRT_WEIGHTS_4_BIT, false);
    else
        multiply_quantized_rows(args, PRT_WEIGHTS_8_BIT, false);
}

#define INT8_KERNELS .quantize_row = f32_q8_quantize_blocks, .multiply_int8 = q8_blocks_gemm_dot,
#else
#define INT8_KERNELS
#endif

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)
static void q8_blocks_gemm_pairs(const prt_compact_gemm_args *args)
{
    PRT_ASSERT(args->b.format == PRT_WEIGHTS_4_BIT);
    multiply_quantized_rows(args, PRT_WEIGHTS_4_BIT, true);
}

#define PAIR_KERNELS .multiply_int8_by_pairs = q8_blocks_gemm_pairs,
#else
#define PAIR_KERNELS
#endif

const prt_compact_kernels PRT_SIMD_TABLE(prt_compact_kernels_for) = {
    .widen = compact_f32_widen, .multiply_rows = compact_f32_gemm_rows, INT8_KERNELS PAIR_KERNELS};
