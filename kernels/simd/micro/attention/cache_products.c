/* Multiplying a few queries by a cache's keys, and their weights by its values. */
#include "kernels/simd/attention/cache_products.h"
#include "kernels/simd/micro/vector_half.h"

enum {
    MAX_HEADS = REGISTERS == 32 ? 4 : 3, /* in one pass over the cache */
    KEYS = 4,                            /* whose scores are summed together */
    VALUE_VECTORS = 4,
    LINE_BYTES = 64,
    PREFETCH_BYTES = 4096 /* enough to cover the memory's latency, and little enough to stay in the first cache */
};

INLINE vector load_cached(const char *row, size_t column, bool is_half)
{
    return is_half ? vector_load_halves((const uint16_t *)row + column) : vector_load((const float *)row + column);
}

/* Runs ahead of a kernel's reads, and from the end of its rows into the next kernel's. */
typedef struct prefetcher {
    uintptr_t row, next;
    size_t rows_left, row_bytes;
    ptrdiff_t pitch;
} prefetcher;

INLINE prefetcher begin_prefetching(const prt_cache_rows *cache, bool is_half)
{
    const size_t row_bytes = cache->size * (is_half ? sizeof(uint16_t) : sizeof(float));
    const size_t lead = PRT_MIN(PREFETCH_BYTES / row_bytes + 1, cache->count);

    return (prefetcher){.row = (uintptr_t)cache->data + (uintptr_t)((ptrdiff_t)lead * cache->pitch),
                        .next = (uintptr_t)cache->next,
                        .rows_left = cache->count - lead,
                        .row_bytes = row_bytes,
                        .pitch = cache->pitch};
}

INLINE void prefetch_row(prefetcher *ahead)
{
    if (ahead->rows_left-- == 0)
        ahead->row = ahead->next;
    for (size_t byte = 0; byte < ahead->row_bytes; byte += LINE_BYTES)
        prefetch_to_l1(ahead->row + byte);
    ahead->row += (uintptr_t)ahead->pitch;
}

/* Half of each result's lanes are sums of a's lanes that lie `distance` apart, and the other half of b's. */
#define JOIN_SUMS(a, b, distance) \
    (VECTOR_SHUFFLE(a, b, VECTOR_UPPER, distance) + VECTOR_SHUFFLE(a, b, VECTOR_LOWER, distance))

/* The sums of the lanes of four vectors, in the first four lanes. */
INLINE vector sum_each(const vector *four)
{
    const vector low = JOIN_SUMS(four[0], four[1], 1), high = JOIN_SUMS(four[2], four[3], 1);
    vector sums = JOIN_SUMS(low, high, 2);

    if (LANES > 4)
        sums += VECTOR_SWAP(sums, 4);
    if (LANES > 8)
        sums += VECTOR_SWAP(sums, 8);
    return sums;
}

/* Past the last key, the last one is scored again. */
INLINE void score_heads(const prt_cache_rows *cache, prt_matrix queries, prt_out_matrix scores, size_t heads,
                        bool is_half)
{
    const prt_cache_rows keys = *cache;
    prefetcher ahead = begin_prefetching(cache, is_half);

    for (size_t first = 0; first < keys.count; first += KEYS) {
        vector sums[MAX_HEADS][KEYS] = {0};
        const char *rows[KEYS];

        UNROLL
        for (size_t key = 0; key < KEYS; key++) {
            rows[key] = keys.data + (ptrdiff_t)PRT_MIN(first + key, keys.count - 1) * keys.pitch;
            prefetch_row(&ahead);
        }
        for (size_t column = 0; column < keys.size; column += LANES) {
            UNROLL
            for (size_t key = 0; key < KEYS; key++) {
                const vector part = load_cached(rows[key], column, is_half);

                UNROLL
                for (size_t head = 0; head < heads; head++)
                    sums[head][key] =
                        vector_fma(part, vector_load(queries.data + (ptrdiff_t)head * queries.row_stride + column),
                                   sums[head][key]);
            }
        }
        UNROLL
        for (size_t head = 0; head < heads; head++) {
            const vector four = sum_each(sums[head]);

            memcpy(scores.data + (ptrdiff_t)head * scores.row_stride + first, &four, KEYS * sizeof(float));
        }
    }
}

/* Past the last column, the last vector is weighed again. */
INLINE void weigh_heads(const prt_cache_rows *cache, prt_matrix weights, prt_out_matrix results, size_t heads,
                        bool is_half)
{
    const prt_cache_rows values = *cache;
    prefetcher ahead = begin_prefetching(cache, is_half);

    for (size_t first = 0; first < values.size; first += (size_t)VALUE_VECTORS * LANES, ahead.row_bytes = 0) {
        vector sums[MAX_HEADS][VALUE_VECTORS] = {0};
        size_t columns[VALUE_VECTORS];
        const char *row = values.data;

        UNROLL
        for (size_t i = 0; i < VALUE_VECTORS; i++)
            columns[i] = PRT_MIN(first + i * LANES, values.size - LANES);
        for (size_t key = 0; key < values.count; key++, row += values.pitch) {
            prefetch_row(&ahead);
            UNROLL
            for (size_t i = 0; i < VALUE_VECTORS; i++) {
                const vector part = load_cached(row, columns[i], is_half);

                UNROLL
                for (size_t head = 0; head < heads; head++)
                    sums[head][i] = vector_fma(
                        part, vector_splat(weights.data[(ptrdiff_t)head * weights.row_stride + key]), sums[head][i]);
            }
        }
        UNROLL
        for (size_t head = 0; head < heads; head++) {
            UNROLL
            for (size_t i = 0; i < VALUE_VECTORS; i++)
                vector_store(results.data + (ptrdiff_t)head * results.row_stride + columns[i], sums[head][i]);
        }
    }
}

typedef void heads_kernel(const prt_cache_rows *cache, prt_matrix x, prt_out_matrix result, size_t heads, bool is_half);

INLINE void run_for_heads(heads_kernel *kernel, const prt_cache_rows *cache, prt_matrix x, prt_out_matrix result,
                          bool is_half)
{
    const size_t even_part = prt_divide_up(result.rows, prt_divide_up(result.rows, MAX_HEADS));

    for (size_t left = result.rows, heads; left > 0; left -= heads) {
        heads = PRT_MIN(left, even_part);
        if (heads == 1)
            kernel(cache, x, result, 1, is_half);
        else if (heads == 2)
            kernel(cache, x, result, 2, is_half);
        else if (heads == 3 || MAX_HEADS == 3)
            kernel(cache, x, result, 3, is_half);
        else
            kernel(cache, x, result, MAX_HEADS, is_half);
        if (heads == left)
            break;
        x.data += (ptrdiff_t)heads * x.row_stride;
        result.data += (ptrdiff_t)heads * result.row_stride;
    }
}

static void f32_cache_score(const prt_cache_rows *cache, prt_matrix x, prt_out_matrix result)
{
    if (cache->is_half)
        run_for_heads(score_heads, cache, x, result, true);
    else
        run_for_heads(score_heads, cache, x, result, false);
}

static void f32_cache_weigh(const prt_cache_rows *cache, prt_matrix x, prt_out_matrix result)
{
    if (cache->is_half)
        run_for_heads(weigh_heads, cache, x, result, true);
    else
        run_for_heads(weigh_heads, cache, x, result, false);
}

const prt_cache_kernels PRT_SIMD_TABLE(prt_cache_kernels_for) = {.score = f32_cache_score, .weigh = f32_cache_weigh};
