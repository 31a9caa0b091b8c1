/* The micro-kernels that multiply blocks of codes by an A in 8 bits.
 *
 * A few rows are bound by reading B, and take its codes apart in registers. More rows share a part of the panel that
 * fits L1, with a byte for each code. A block then costs three float operations besides its dot products:
 *
 *     sum((code - zero point) * scale * a) = scale * (a's scale * sum(code * quantized a) - zero point * sum(a)) */
#include "kernels/simd/micro/compact/panel.h"
#include "kernels/simd/micro/neon/block_products.h"

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || HAS_NEON
#include "kernels/simd/micro/compact/quantize_rows.h"

enum {
    MR = LANES == 16 ? 3 : 6, /* AVX-512 is faster with a tile whose totals fit the registers too */
    FEW_ROWS = 4,
    MAX_ROWS = PRT_MAX(MR, FEW_ROWS),
    MIN_SHARING_ROWS = 12, /* with fewer, nothing else would hide the wait for B */
    PART_BYTES = 24 * 1024
};

/* ---- A tile ---- */

#if !defined(PRT_SIMD_NEON32)
/* Adds to each lane the four products of its codes with signed activations. By pairs, on x86, each half of the lane
 * gets two. */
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
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(acc), "=&v"(products) : "v"(codes), "v"(activations));
    return acc;
#endif
}
#endif

INLINE vector total_of(vector_bits acc, bool by_pairs)
{
#if defined(PRT_SIMD_AVX512)
    if (by_pairs)
        acc = (vector_bits)_mm512_madd_epi16((__m512i)acc, _mm512_set1_epi16(1));
#elif defined(PRT_SIMD_AVX2)
    if (by_pairs)
        acc = (vector_bits)_mm256_madd_epi16((__m256i)acc, _mm256_set1_epi16(1));
#else
    (void)by_pairs;
#endif
    return to_float((vector_int)acc);
}

/* The low or the high halves of the bytes. */
INLINE vector_bits take_nibbles(vector_bits words, size_t half)
{
    if (HAS_NEON && half == 1)
        return (vector_bits)((vector_bytes)words >> 4);
    return words >> (uint32_t)(4 * half) & 0x0F0F0F0F;
}

/* Some consecutive blocks of a panel, and the rows of A from the same place along K. */
typedef struct operands {
    const prt_compact_panels *layout;
    const uint8_t *b, *b_end;
    prt_quantized_rows a;
    size_t prefetch_distance;
} operands;

/* What a tile's code is specialised for. */
typedef struct tile_kind {
    size_t rows;
    bool has_nibbles, by_pairs, by_matrices, prefetches;
} tile_kind;

typedef vector_bits accumulators[MAX_ROWS][NR_VECTORS];

#if !defined(PRT_SIMD_NEON32)
/* One word of each column: four rows of B, or eight. */
INLINE void add_words(accumulators sums, const uint8_t *words, uint32_t flip, const int8_t *a, size_t a_stride,
                      tile_kind kind)
{
    const size_t rows = kind.rows, halves = kind.has_nibbles ? 2 : 1;

    UNROLL
    for (size_t half = 0; half < halves; half++) {
        vector_bits codes[NR_VECTORS];

        EACH_PART
        {
            const vector_bits loaded = (vector_bits)vector_load(words + part * VECTOR_BYTES);

            codes[part] = kind.has_nibbles ? take_nibbles(loaded, half) : loaded ^ flip * 0x01010101;
            IN_REGISTER(codes[part]);
        }
        EACH_ROW
        {
            int32_t four;

            memcpy(&four, a + row * a_stride + 4 * half, sizeof four);
            EACH_PART
            sums[row][part] = add_products(sums[row][part], codes[part], (vector_bits)splat_int(four), kind.by_pairs);
        }
    }
}
#endif

#if HAS_NEON
/* Eight rows of B, without a dot product. Returns the words that follow. */
INLINE const uint8_t *add_widened_words(accumulators sums, const uint8_t *words, const int8_t *a, size_t a_stride,
                                        tile_kind kind)
{
    const size_t rows = kind.rows;

    EACH_PART
    {
        vector_bits low = (vector_bits)vector_load(words + part * VECTOR_BYTES), high;

        if (kind.has_nibbles) {
            high = take_nibbles(low, 1);
            low = take_nibbles(low, 0);
        } else {
            high = (vector_bits)((vector_bytes)vector_load(words + (NR_VECTORS + part) * VECTOR_BYTES) ^ PRT_SIGN_FLIP);
            low = (vector_bits)((vector_bytes)low ^ PRT_SIGN_FLIP);
        }
        EACH_ROW
        sums[row][part] = add_widened_products(sums[row][part], low, high, a + row * a_stride, kind.has_nibbles);
    }
    return words + (kind.has_nibbles ? 1 : 2) * NR * sizeof(uint32_t);
}
#endif

/* The products of one block of each row of A. Returns the words that follow. */
INLINE const uint8_t *add_block(accumulators sums, const uint8_t *words, const operands *from, tile_kind kind)
{
    const size_t size = from->a.block_size, a_stride = from->a.blocks * size;
    const int8_t *a = from->a.bytes, *end = a + size;

#if defined(PRT_SIMD_NEON)
    if (!kind.prefetches)
        return add_unpacked_block(sums, words, a, a_stride, size, kind.rows, kind.by_matrices);
#endif
#if HAS_NEON
    for (; kind.by_pairs && a != end; a += 8) {
        prefetch_ahead(words, NR * sizeof(uint32_t), from->prefetch_distance);
        words = add_widened_words(sums, words, a, a_stride, kind);
    }
    if (kind.by_pairs)
        return words;
#endif
#if !defined(PRT_SIMD_NEON32)
    do {
        if (kind.prefetches)
            prefetch_ahead(words, NR * sizeof(uint32_t), from->prefetch_distance);
        add_words(sums, words, code_flip(from->layout), a, a_stride, kind);
        words += NR * sizeof(uint32_t);
        a += kind.has_nibbles ? 8 : 4;
    } while (a != end);
#endif
    return words;
}

INLINE void add_scaled(accumulators sums, const vector *scales, const prt_block_factors *factors, size_t stride,
                       vector totals[][NR_VECTORS], tile_kind kind)
{
    const size_t rows = kind.rows;

    EACH_ROW
    {
        const vector scale = vector_splat(factors->scale), offset = vector_splat(factors->offset);

        EACH_PART
        totals[row][part] = vector_fma(vector_fma(total_of(sums[row][part], kind.by_pairs), scale, offset),
                                       scales[part], totals[row][part]);
        factors += stride;
    }
}

/* Rows of NR floats: C = initial + A B, with A from row `first` on. */
typedef struct tile {
    size_t first;
    const float *initial;
    float *c;
    ptrdiff_t initial_stride, c_stride;
} tile;

INLINE void compute_tile(const operands *from, const tile *to, tile_kind kind)
{
    const prt_compact_panels layout = *from->layout;
    const size_t rows = kind.rows, size = from->a.block_size, blocks = from->a.blocks;
    const size_t distance = from->prefetch_distance;
    const bool fits_registers = (2 * rows + 2) * NR_VECTORS <= REGISTERS;
    prt_quantized_rows a = prt_quantized_rows_from(from->a, to->first);
    vector totals[MAX_ROWS][NR_VECTORS];

    EACH_ROW
    EACH_PART
    totals[row][part] = vector_load(to->initial + (ptrdiff_t)row * to->initial_stride + part * LANES);
    for (const uint8_t *block = from->b; block != from->b_end; block += layout.codes_stride) {
        const uint8_t *words = block;
        vector scales[NR_VECTORS];

        EACH_PART
        scales[part] = load_scales(&layout, block, part * LANES);
        do {
            accumulators sums = {0};

            /* Otherwise GCC spills the sums instead. */
            __asm__("" : "+m"(scales));
            if (!fits_registers)
                __asm__("" : "+m"(totals));
            words = add_block(sums, words, &(operands){.layout = &layout, .a = a, .prefetch_distance = distance}, kind);
            a.bytes += size;
            add_scaled(sums, scales, a.factors++, blocks, totals, kind);
        } while (words != block + layout.scales_start);
        if (kind.prefetches)
            prefetch_scales(&layout, block, distance);
    }

    const tile target = *to;

    EACH_ROW
    EACH_PART
    vector_store(target.c + (ptrdiff_t)row * target.c_stride + part * LANES, totals[row][part]);
}

/* Makes up for each column's zero point being another than the assumed one. Rows past `count` repeat the last. */
INLINE void correct_rows(const operands *from, const tile *to, size_t count, size_t rows)
{
    const prt_compact_panels *layout = from->layout;
    const size_t a_blocks = layout->block_size / from->a.block_size;
    const prt_block_factors *factors = prt_quantized_rows_from(from->a, to->first).factors;
    vector sums[MAX_ROWS][NR_VECTORS] = {0};

    for (const uint8_t *block = from->b; block != from->b_end; block += layout->codes_stride) {
        vector errors[NR_VECTORS];

        EACH_PART
        errors[part] = (load_zero_points(layout, block, part * LANES) - assumed_zero_point(layout)) *
                       load_scales(layout, block, part * LANES);
        for (size_t i = 0; i < a_blocks; i++, factors++)
            EACH_ROW
            {
                const vector offset = vector_splat(factors[PRT_MIN(row, count - 1) * from->a.blocks].offset);

                EACH_PART
                sums[row][part] = vector_fma(errors[part], offset, sums[row][part]);
            }
    }
    EACH_ROW
    EACH_PART
    if (row < count) {
        float *target = to->c + (ptrdiff_t)row * to->c_stride + part * LANES;

        vector_store(target, vector_fma(sums[row][part], vector_splat(1.0F / NIBBLE_RANGE), vector_load(target)));
    }
}

static __attribute__((noinline)) void correct_for_zero_points(const operands *from, const tile *to, size_t rows)
{
    if (rows == 1)
        correct_rows(from, to, 1, 1);
    else
        correct_rows(from, to, rows, MAX_ROWS);
}

typedef void tile_kernel(const operands *from, const tile *to);

#define TILE_KERNEL(name, ...)                             \
    static void name(const operands *from, const tile *to) \
    {                                                      \
        compute_tile(from, to, (tile_kind){__VA_ARGS__});  \
    }

/* For a byte to each code and MR rows, and for the codes as they are packed and 1, 2 and FEW_ROWS rows. The first and
 * the last may be NULL. */
typedef struct tile_kernels {
    tile_kernel *full, *few[3];
    bool moves_zero_points; /* the sums have room for codes of 5 bits */
    bool by_matrices;       /* `full` takes 8 codes of a column at a time, and not 4 */
} tile_kernels;

/* ---- A panel ---- */

/* The first part of the panel begins with the bias, and the others with C. A panel that C cuts short goes through a
 * buffer. */
INLINE void multiply_tile(const prt_compact_gemm_args *args, tile_kernel *kernel, const operands *from, size_t row,
                          size_t rows)
{
    static const tile_row zeros = {0};
    _Alignas(vector) tile_row buffer[MAX_ROWS];
    const prt_out_matrix c = prt_submatrix(args->c, row, rows, 0, args->c.columns);
    tile to = {row, c.data, c.data, c.row_stride, c.row_stride};

    if (from->a.bytes == args->quantized.bytes) {
        to.initial = args->bias ? args->bias : zeros;
        to.initial_stride = 0;
    }
    if (c.columns < NR) {
        load_tile(to.initial, to.initial_stride, rows, c.columns, buffer);
        to = (tile){row, buffer[0], buffer[0], NR, NR};
    }
    kernel(from, &to);
    if (from->layout->has_zero_points)
        correct_for_zero_points(from, &to, rows);
    if (c.columns < NR)
        store_tile(buffer, c);
}

/* The rows from `row` on. */
static void multiply_few_rows(const prt_compact_gemm_args *args, const tile_kernels *kernels, const operands *from,
                              size_t row)
{
    for (size_t rows = FEW_ROWS; rows > 0; rows /= 2)
        for (; kernels->few[rows / 2] && row + rows <= args->c.rows; row += rows)
            multiply_tile(args, kernels->few[rows / 2], from, row, rows);
}

/* Blocks of 4 bits are unpacked to a byte for each code, and to scales in float32. */
static prt_compact_panels unpacked_layout(prt_compact_panels layout, const tile_kernels *kernels)
{
    if (layout.format != PRT_WEIGHTS_4_BIT)
        return layout;
    layout.has_half_scales = false;
    layout.has_zero_points &= !kernels->moves_zero_points;
    layout.scales_start *= 2;
    layout.zero_points_start = layout.scales_start + NR * sizeof(float);
    layout.codes_stride = layout.zero_points_start + (layout.has_zero_points ? VECTOR_BYTES : 0);
    return layout;
}

/* Eight rows of one vector of columns, at `target` and on. `upper` has the first four. */
INLINE void store_codes(uint8_t *target, size_t part, vector_bits upper, vector_bits lower, bool by_matrices)
{
#if defined(PRT_SIMD_NEON)
    if (by_matrices) {
        vst2q_u32((uint32_t *)target + 2 * part * LANES, ((uint32x4x2_t){{upper, lower}}));
        return;
    }
#endif
    (void)by_matrices;
    vector_store(target + part * VECTOR_BYTES, (vector)upper);
    vector_store(target + (NR_VECTORS + part) * VECTOR_BYTES, (vector)lower);
}

/* For NEON, whose full tile takes the codes already signed. */
static void flip_block(const prt_compact_panels *layout, const uint8_t *block, bool by_matrices, uint8_t *target)
{
    const uint32_t flips = code_flip(layout) * 0x01010101;

    for (size_t done = 0; done < layout->scales_start; done += 2 * NR * sizeof(uint32_t))
        EACH_PART
    store_codes(target + done, part, (vector_bits)vector_load(block + done + part * VECTOR_BYTES) ^ flips,
                (vector_bits)vector_load(block + done + (NR_VECTORS + part) * VECTOR_BYTES) ^ flips, by_matrices);
    memcpy(target + layout->scales_start, block + layout->scales_start, layout->codes_stride - layout->scales_start);
}

static void unpack_block(const prt_compact_panels *layout, const uint8_t *block, const prt_compact_panels *unpacked,
                         bool by_matrices, uint8_t *target)
{
    const size_t code_bytes = layout->scales_start;
    vector_bits shifts[NR_VECTORS] = {0};

    EACH_PART
    vector_store(target + unpacked->scales_start + part * VECTOR_BYTES, load_scales(layout, block, part * LANES));
    if (unpacked->has_zero_points)
        memcpy(target + unpacked->zero_points_start, block + layout->zero_points_start, NR);
    else if (layout->has_zero_points)
        EACH_PART
    shifts[part] =
        (vector_bits)(NIBBLE_RANGE - load_bytes(block + layout->zero_points_start + part * LANES)) * 0x01010101;
    for (size_t done = 0; done < code_bytes; done += NR * sizeof(uint32_t))
        EACH_PART
        {
            const vector_bits words = (vector_bits)vector_load(block + done + part * VECTOR_BYTES);

            store_codes(target + 2 * done, part, take_nibbles(words, 0) + shifts[part],
                        take_nibbles(words, 1) + shifts[part], by_matrices);
        }
}

/* Each tile prefetches its share of the bytes that follow the part. */
static __attribute__((noinline)) void multiply_part(const prt_compact_gemm_args *args, const tile_kernels *kernels,
                                                    const operands *packed, const prt_compact_panels *unpacked)
{
    _Alignas(CACHE_LINE) uint8_t buffer[PART_BYTES];
    const size_t tiles = args->c.rows / MR, share = prt_divide_up((size_t)(packed->b_end - packed->b), tiles);
    operands from = *packed;

    if (HAS_NEON || unpacked->format == PRT_WEIGHTS_4_BIT) {
        uint8_t *target = buffer;

        for (const uint8_t *block = from.b; block != from.b_end; block += from.layout->codes_stride) {
            if (unpacked->format == PRT_WEIGHTS_4_BIT)
                unpack_block(from.layout, block, unpacked, kernels->by_matrices, target);
            else
                flip_block(from.layout, block, kernels->by_matrices, target);
            target += unpacked->codes_stride;
        }
        from = (operands){.layout = unpacked, .b = buffer, .b_end = target, .a = from.a};
    }
    for (size_t index = 0; index < tiles; index++) {
        for (size_t offset = 0; offset < share; offset += CACHE_LINE)
            prefetch_to_l2((uintptr_t)packed->b_end + index * share + offset);
        multiply_tile(args, kernels->full, &from, index * MR, MR);
    }
    multiply_few_rows(args, kernels, packed, tiles * MR);
}

static void multiply_panel(const prt_compact_gemm_args *args, const tile_kernels *kernels)
{
    const prt_compact_panels *layout = args->b.layout;
    const uint8_t *end = (const uint8_t *)args->b.values + layout->blocks * layout->codes_stride;
    operands from = {layout, args->b.values, end, args->quantized, args->prefetch_distance};
    const prt_compact_panels unpacked = unpacked_layout(*layout, kernels);

    PRT_ASSERT(args->b.width == NR && layout->block_size % from.a.block_size == 0);
    if (!kernels->full || args->c.rows < MIN_SHARING_ROWS || unpacked.codes_stride > PART_BYTES) {
        multiply_few_rows(args, kernels, &from, 0);
        return;
    }

    const size_t parts = prt_divide_up(layout->blocks, PART_BYTES / unpacked.codes_stride);
    const size_t blocks = prt_divide_up(layout->blocks, parts);

    from.prefetch_distance = 0;
    for (size_t first = 0; first < layout->blocks; first += blocks) {
        from.b = (const uint8_t *)args->b.values + first * layout->codes_stride;
        from.b_end = from.b + PRT_MIN(layout->blocks - first, blocks) * layout->codes_stride;
        from.a.bytes = args->quantized.bytes + first * layout->block_size;
        from.a.factors = args->quantized.factors + first * layout->block_size / from.a.block_size;
        multiply_part(args, kernels, &from, &unpacked);
    }
}

#define QUANTIZE_KERNELS .quantize_row = f32_q8_quantize_blocks,
#else
#define QUANTIZE_KERNELS 0
#endif

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || defined(PRT_SIMD_NEON)
TILE_KERNEL(q8_blocks_tile, .rows = MR)
TILE_KERNEL(q8_blocks_tile_4, .rows = FEW_ROWS, .prefetches = true)
TILE_KERNEL(q8_blocks_tile_2, .rows = 2, .prefetches = true)
TILE_KERNEL(q8_blocks_tile_1, .rows = 1, .prefetches = true)
TILE_KERNEL(q4_blocks_tile_4, .rows = FEW_ROWS, .has_nibbles = true, .prefetches = true)
TILE_KERNEL(q4_blocks_tile_2, .rows = 2, .has_nibbles = true, .prefetches = true)
TILE_KERNEL(q4_blocks_tile_1, .rows = 1, .has_nibbles = true, .prefetches = true)

INLINE void multiply_with_full_tile(const prt_compact_gemm_args *args, tile_kernel *full, bool by_matrices)
{
    const tile_kernels bytes = {full, {q8_blocks_tile_1, q8_blocks_tile_2, q8_blocks_tile_4}, false, by_matrices};
    const tile_kernels nibbles = {full, {q4_blocks_tile_1, q4_blocks_tile_2, q4_blocks_tile_4}, true, by_matrices};

    multiply_panel(args, args->b.format == PRT_WEIGHTS_4_BIT ? &nibbles : &bytes);
}

static void q8_blocks_gemm_dot(const prt_compact_gemm_args *args)
{
    multiply_with_full_tile(args, q8_blocks_tile, false);
}

#define DOT_KERNELS .multiply = q8_blocks_gemm_dot,
#else
#define DOT_KERNELS
#endif

#if defined(PRT_SIMD_NEON)
TILE_KERNEL(q8_blocks_i8mm_tile, .rows = MR, .by_matrices = true)

static void q8_blocks_gemm_i8mm(const prt_compact_gemm_args *args)
{
    multiply_with_full_tile(args, q8_blocks_i8mm_tile, true);
}

#define MATRIX_KERNELS .multiply_by_matrices = q8_blocks_gemm_i8mm,
#else
#define MATRIX_KERNELS
#endif

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || HAS_NEON
#if HAS_NEON
/* Two rows already keep the multipliers busy, and more would spill. */
#define q4_pairs_tile NULL
#define q4_pairs_tile_4 NULL
TILE_KERNEL(q8_pairs_tile_2, .rows = 2, .by_pairs = true, .prefetches = true)
TILE_KERNEL(q8_pairs_tile_1, .rows = 1, .by_pairs = true, .prefetches = true)
#else
TILE_KERNEL(q4_pairs_tile, .rows = MR, .by_pairs = true)
TILE_KERNEL(q4_pairs_tile_4, .rows = FEW_ROWS, .has_nibbles = true, .by_pairs = true, .prefetches = true)
#endif
TILE_KERNEL(q4_pairs_tile_2, .rows = 2, .has_nibbles = true, .by_pairs = true, .prefetches = true)
TILE_KERNEL(q4_pairs_tile_1, .rows = 1, .has_nibbles = true, .by_pairs = true, .prefetches = true)

static void q8_blocks_gemm_pairs(const prt_compact_gemm_args *args)
{
    static const tile_kernels kernels = {.full = q4_pairs_tile,
                                         .few = {q4_pairs_tile_1, q4_pairs_tile_2, q4_pairs_tile_4}};

    _Static_assert(PRT_MAX_PAIRS_BLOCK / 2 * 15 * 127 <= INT16_MAX, "half of a block's products fit 16 bits");
#if HAS_NEON
    if (args->b.format == PRT_WEIGHTS_8_BIT) {
        multiply_panel(args, &(tile_kernels){.few = {q8_pairs_tile_1, q8_pairs_tile_2}});
        return;
    }
#endif
    PRT_ASSERT(args->b.format == PRT_WEIGHTS_4_BIT && args->quantized.block_size <= PRT_MAX_PAIRS_BLOCK);
    multiply_panel(args, &kernels);
}

#define PAIR_KERNELS .multiply_by_pairs = q8_blocks_gemm_pairs,
#else
#define PAIR_KERNELS
#endif

const prt_compact_int8_kernels PRT_SIMD_TABLE(prt_compact_int8_kernels_for) = {
    QUANTIZE_KERNELS DOT_KERNELS MATRIX_KERNELS PAIR_KERNELS};
