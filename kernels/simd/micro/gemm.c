/* The float32 GEMM micro-kernels. f32_gemm_5x3v keeps a tile of 5 rows by 3 vectors of C in registers while it walks K.
 * Every tile up to MR by NR has a kernel of its own, so an edge of C costs no wasted arithmetic. */
#include "kernels/simd/gemm.h"
#include "kernels/simd/micro/activation.h"
#include "kernels/simd/micro/neon/lane_gemm.h"

/* A tile of at most half of NR takes more rows, to hide the latency of its additions and the cost of its loop. */
enum { NARROW_MR = 8, CACHE_LINE = 64 };

/* ARMv7 has no registers left for a sixth row of A. */
enum { MR = HAS_NEON && REGISTERS < 32 ? PRT_GEMM_MR - 1 : PRT_GEMM_MR };

/* A wide tile takes a third of what L2 can deliver, and the processor's own prefetcher does not keep up. So it asks for
 * the row of a packed B that is this far ahead. */
enum { ROWS_AHEAD = 8 };

/* From this K on, a tile lasts long enough to fetch the cache lines that it will store. */
enum { MIN_K_TO_PREFETCH_C = 40 };

typedef vector tile[NARROW_MR][NR_VECTORS];

/* Walks the memory that the next call needs, `step` bytes with each step along K. */
typedef struct prefetcher {
    uintptr_t address;
    size_t step;
} prefetcher;

#define EACH_ACCUMULATOR(rows, vectors)       \
    UNROLL                                    \
    for (size_t row = 0; row < (rows); row++) \
        UNROLL                                \
    for (size_t part = 0; part < (vectors); part++)

INLINE void initialize_tile(const prt_gemm_args *args, size_t first, size_t rows, size_t vectors, tile acc)
{
    if (!args->initial) {
        EACH_ACCUMULATOR(rows, vectors)
        acc[row][part] = vector_zero();
        return;
    }

    const float *initial = args->initial + (ptrdiff_t)first * args->initial_stride;
    const size_t last = vectors - 1;
    vector edge[NARROW_MR];

    if (HAS_NEON && __builtin_expect(args->n == vectors * LANES, 1)) {
        UNROLL
        for (size_t row = 0; row < rows; row++, initial += args->initial_stride)
            vector_load_row(initial, acc[row], vectors);
        return;
    }
    vector_load_column(initial + last * LANES, args->initial_stride, edge, rows, args->n - last * LANES);
    UNROLL
    for (size_t row = 0; row < rows; row++, initial += args->initial_stride) {
        UNROLL
        for (size_t part = 0; part < last; part++)
            acc[row][part] = vector_load(initial + part * LANES);
        acc[row][last] = edge[row];
    }
}

/* Gives the element `offset` floats into a run, in each row. */
INLINE void locate_rows(const prt_gemm_args *args, size_t run, size_t offset, size_t first, size_t rows,
                        const float **a)
{
    const size_t start = args->a_offset + offset;

    if (args->indirection) {
        const float *const *entries = args->indirection + run * args->indirection_stride + first;

        UNROLL
        for (size_t row = 0; row < rows; row++)
            a[row] = entries[row] + start;
    } else {
        a[0] = args->a + (ptrdiff_t)first * args->a_stride + start;
        UNROLL
        for (size_t row = 1; row < rows; row++)
            a[row] = a[row - 1] + args->a_stride;
    }
}

#if HAS_NEON
/* An Arm core's own prefetcher follows a packed B into the next panel, or the in-order form asks for it. */
INLINE void accumulate(const prt_gemm_args *args, size_t first, tile_shape shape, tile acc, prefetcher *prefetch)
{
    const char *b = (const char *)args->b;
    size_t run = 0;

    (void)prefetch;
    do {
        const float *a[NARROW_MR];

        locate_rows(args, run, 0, first, shape.rows, a);
        multiply_by_lanes(acc, (const void **)a, &b, args->b_stride * (ptrdiff_t)sizeof(float), args->kc, shape,
                          FLOATS);
    } while (++run != args->ks);
}
#else
INLINE void accumulate(const prt_gemm_args *args, size_t first, tile_shape shape, tile acc, prefetcher *prefetch)
{
    const size_t rows = shape.rows, vectors = shape.vectors;
    const float *b = args->b;
    const ptrdiff_t b_stride = args->b_stride;
    size_t run = 0;

    do {
        const float *a[NARROW_MR];
        ptrdiff_t k = -(ptrdiff_t)args->kc; /* counts up to zero, which saves a comparison */

        locate_rows(args, run, args->kc, first, rows, a);
        do {
            vector b_row[NR_VECTORS];

            UNROLL
            for (size_t part = 0; part < vectors; part++) {
                b_row[part] = vector_load(b + part * LANES);
                if (sizeof(vector) == CACHE_LINE && vectors > 2)
                    prefetch_to_l1((uintptr_t)b + (ROWS_AHEAD * vectors + part) * sizeof(vector));
            }
            prefetch_to_l2(prefetch->address);
            prefetch->address += prefetch->step;
            b += b_stride;
            EACH_ACCUMULATOR(rows, vectors)
            acc[row][part] = vector_fma(vector_splat(a[row][k]), b_row[part], acc[row][part]);
        } while (++k != 0);
    } while (++run != args->ks);
}
#endif

INLINE void apply_epilogue(const prt_gemm_args *args, size_t first, size_t rows, size_t vectors, tile acc)
{
    if (args->addend) {
        const float *addend = args->addend + (ptrdiff_t)first * args->addend_stride;

        UNROLL
        for (size_t row = 0; row < rows; row++, addend += args->addend_stride) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                acc[row][part] += vector_load(addend + part * LANES);
        }
    }
    if (is_lower_bound(&args->activation)) {
        EACH_ACCUMULATOR(rows, vectors)
        acc[row][part] = vector_at_least(acc[row][part], vector_splat(args->activation.low));
    } else if (args->activation.kind == PRT_ACTIVATION_CLAMP) {
        EACH_ACCUMULATOR(rows, vectors)
        acc[row][part] = activated(&args->activation, PRT_ACTIVATION_CLAMP, acc[row][part]);
    } else if (args->activation.kind == PRT_ACTIVATION_GATE) {
        EACH_ACCUMULATOR(rows, vectors)
        acc[row][part] = activated(&args->activation, PRT_ACTIVATION_GATE, acc[row][part]);
    }
}

INLINE void store_tile(const prt_gemm_args *args, size_t first, size_t rows, size_t vectors, tile acc)
{
    const size_t last = vectors - 1;
    float *const corner = args->c + (ptrdiff_t)first * args->c_stride;
    float *c = corner;
    vector edge[NARROW_MR];

    if (HAS_NEON && __builtin_expect(args->n == vectors * LANES, 1)) {
        const ptrdiff_t stride = args->c_stride;

        UNROLL
        for (size_t row = 0; row < rows; row++, c += stride)
            vector_store_row(c, acc[row], vectors);
        return;
    }
    UNROLL
    for (size_t row = 0; row < rows; row++, c += args->c_stride) {
        UNROLL
        for (size_t part = 0; part < last; part++)
            vector_store(c + part * LANES, acc[row][part]);
        edge[row] = acc[row][last];
    }
    vector_store_column(corner + last * LANES, args->c_stride, edge, rows, args->n - last * LANES);
}

/* Prefetches a tile of the addend or of C, which is not touched until all of K is done. */
INLINE void prefetch_tile(const float *matrix, ptrdiff_t stride, size_t first, size_t rows, size_t vectors)
{
    matrix += (ptrdiff_t)first * stride;
    UNROLL
    for (size_t row = 0; row < rows; row++, matrix += stride) {
        UNROLL
        for (size_t column = 0; column < vectors * LANES; column += CACHE_LINE / sizeof(float))
            __builtin_prefetch(matrix + column);
    }
}

INLINE uintptr_t gemm_tiles(const prt_gemm_args *args, size_t first, size_t end, prefetcher prefetch, tile_shape shape)
{
    const size_t rows = shape.rows, vectors = shape.vectors;
    const bool prefetches = !HAS_NEON || shape.is_in_order;

    do {
        tile acc;

        if (prefetches && args->addend)
            prefetch_tile(args->addend, args->addend_stride, first, rows, vectors);
        if (!HAS_NEON && (!args->addend || args->addend != args->c) && args->ks * args->kc >= MIN_K_TO_PREFETCH_C)
            prefetch_tile(args->c, args->c_stride, first, rows, vectors);
        initialize_tile(args, first, rows, vectors, acc);
        accumulate(args, first, shape, acc, &prefetch);
        apply_epilogue(args, first, rows, vectors, acc);
        store_tile(args, first, rows, vectors, acc);
    } while ((first += rows) != end);
    return prefetch.address;
}

/* Computes rows [first, end), a whole number of its tiles, and returns the next address to prefetch. */
typedef uintptr_t tile_kernel(const prt_gemm_args *restrict args, size_t first, size_t end, prefetcher prefetch);

#define DEFINE_TILE_KERNEL(name, ...)                                                                        \
    static uintptr_t name(const prt_gemm_args *restrict args, size_t first, size_t end, prefetcher prefetch) \
    {                                                                                                        \
        return gemm_tiles(args, first, end, prefetch, (tile_shape){__VA_ARGS__});                            \
    }
#define TILE_KERNEL(rows, vectors) DEFINE_TILE_KERNEL(f32_gemm_##rows##x##vectors##v, rows, vectors, false)
#define TILE_ENTRY(rows, vectors) [(vectors)-1][(rows)-1] = f32_gemm_##rows##x##vectors##v,
#define EACH_LOW_HEIGHT(f, vectors) f(1, vectors) f(2, vectors) f(3, vectors) f(4, vectors) f(5, vectors)
#define EACH_HEIGHT(f, vectors) EACH_LOW_HEIGHT(f, vectors) f(6, vectors)
#define EACH_NARROW_HEIGHT(f, vectors) EACH_HEIGHT(f, vectors) f(7, vectors) f(8, vectors)
#if NR_VECTORS == 4
#define EACH_TILE(f) EACH_NARROW_HEIGHT(f, 1) EACH_NARROW_HEIGHT(f, 2) EACH_HEIGHT(f, 3) EACH_HEIGHT(f, 4)
#elif HAS_NEON
#define EACH_TILE(f) EACH_NARROW_HEIGHT(f, 1) EACH_LOW_HEIGHT(f, 2)
#else
#define EACH_TILE(f) EACH_NARROW_HEIGHT(f, 1) EACH_HEIGHT(f, 2)
#endif

EACH_TILE(TILE_KERNEL)

/* On some processors a division of 64 bits takes as long as a short tile, and one of 32 bits a third of that. */
INLINE size_t quotient(size_t dividend, size_t divisor)
{
    return (dividend | divisor) <= UINT32_MAX ? (uint32_t)dividend / (uint32_t)divisor : dividend / divisor;
}

/* Tiles of nearly equal heights: 49 rows are four of 6 and five of 5, and not eight of 6 and a slow one of 1. */
INLINE void cover_with_tiles(const prt_gemm_args *args, tile_kernel *const kernels[NR_VECTORS][NARROW_MR])
{
    PRT_ASSERT(args->m > 0 && args->kc > 0 && args->ks > 0);
    PRT_ASSERT(args->n > 0 && args->n <= NR_VECTORS * LANES);

    const size_t vectors = prt_divide_up(args->n, LANES);
    const size_t tiles = 2 * vectors <= NR_VECTORS ? prt_divide_up(args->m, NARROW_MR) : prt_divide_up(args->m, MR);
    const size_t height = quotient(args->m, tiles), taller_rows = (args->m - height * tiles) * (height + 1);
    prefetcher prefetch = {(uintptr_t)args->b, 0};

    if (!HAS_NEON && args->prefetch_bytes) {
        const size_t step = quotient(args->prefetch_bytes - 1, tiles * args->ks * args->kc) + 1;

        prefetch = (prefetcher){args->prefetch, PRT_MIN(step, CACHE_LINE)};
    }
    if (taller_rows)
        prefetch.address = kernels[vectors - 1][height](args, 0, taller_rows, prefetch);
    kernels[vectors - 1][height - 1](args, taller_rows, args->m, prefetch);
}

static void f32_gemm(const prt_gemm_args *args)
{
    static tile_kernel *const kernels[NR_VECTORS][NARROW_MR] = {EACH_TILE(TILE_ENTRY)};

    cover_with_tiles(args, kernels);
}

#if defined(PRT_SIMD_NEON)
#define IN_ORDER_KERNEL(rows, vectors) DEFINE_TILE_KERNEL(f32_gemm_in_order_##rows##x##vectors##v, rows, vectors, true)
#define IN_ORDER_ENTRY(rows, vectors) [(vectors)-1][(rows)-1] = f32_gemm_in_order_##rows##x##vectors##v,

EACH_TILE(IN_ORDER_KERNEL)

static void f32_gemm_in_order(const prt_gemm_args *args)
{
    static tile_kernel *const kernels[NR_VECTORS][NARROW_MR] = {EACH_TILE(IN_ORDER_ENTRY)};

    cover_with_tiles(args, kernels);
}
#else
#define f32_gemm_in_order f32_gemm
#endif

/* One row of A times `panels` panels from `first` on. Each panel takes one row of the accumulators. */
INLINE void stream_panels(const prt_gemv_args *args, size_t first, size_t panels)
{
    enum { NR = NR_VECTORS * LANES };
    const size_t panel_floats = args->panel_stride;
    const float *b = args->b + first * panel_floats;
    tile acc;

    EACH_ACCUMULATOR(panels, NR_VECTORS)
    acc[row][part] = args->initial ? vector_load(args->initial + (first + row) * NR + part * LANES) : vector_zero();
    for (size_t k = 0; k < args->k; k++, b += args->b_stride) {
        const vector factor = vector_splat(args->a[k]);

        EACH_ACCUMULATOR(panels, NR_VECTORS)
        acc[row][part] = vector_fma(factor, vector_load(b + row * panel_floats + part * LANES), acc[row][part]);
    }
    EACH_ACCUMULATOR(panels, NR_VECTORS)
    vector_store(args->c + (first + row) * NR + part * LANES, acc[row][part]);
}

static void f32_gemv(const prt_gemv_args *args)
{
    size_t first = 0;

    for (; first + 4 <= args->panels; first += 4)
        stream_panels(args, first, 4);
    if (first + 2 <= args->panels)
        stream_panels(args, first, 2);
    if (args->panels % 2)
        stream_panels(args, args->panels - 1, 1);
}

static double f32_run_fmas(size_t rounds, float *sink)
{
    const vector factor = vector_splat(*sink), addend = factor + 1;
    tile acc;
    vector total = vector_zero();

    EACH_ACCUMULATOR(MR, NR_VECTORS)
    acc[row][part] = factor + (float)(row * NR_VECTORS + part);
    for (size_t round = 0; round < rounds; round++) {
        EACH_ACCUMULATOR(MR, NR_VECTORS)
        acc[row][part] = vector_fma(acc[row][part], factor, addend);
    }
    EACH_ACCUMULATOR(MR, NR_VECTORS)
    total += acc[row][part];
    *sink = vector_sum(total);
    return 2.0 * MR * NR_VECTORS * LANES * (double)rounds;
}

const prt_gemm_kernels PRT_SIMD_TABLE(prt_gemm_kernels_for) = {
    .nr_vectors = NR_VECTORS,
    .gemm = f32_gemm,
    .gemm_in_order = f32_gemm_in_order,
    .gemv = f32_gemv,
    .run_fmas = f32_run_fmas,
};
