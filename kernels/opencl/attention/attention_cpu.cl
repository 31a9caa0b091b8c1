/* Attention for CPUs. An item is up to QUERY_VECTORS, 3 or 4, vectors of one head's queries, which meet BLOCK_KEYS keys
 * at a time in the first-level cache. A vector has a lane for each query. So the softmax never combines lanes, and both
 * products broadcast elements of K or V, which therefore need no packing. Q, the mask and the result are transposed in
 * registers instead. HEAD_SIZE and VALUE_HEAD_SIZE are rounded up to whole vectors and tiles. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/attention/tokens.cl"
#include "kernels/opencl/attention/attention_common.cl"

#define MAX_HEIGHT 8
#define ROW_SIZE (HEAD_SIZE > VALUE_HEAD_SIZE ? HEAD_SIZE : VALUE_HEAD_SIZE)

/* One number for each of the item's queries. */
typedef vec per_query[QUERY_VECTORS];

#if WIDTH == 4
#define EVEN_LANES(v) v.s0, v.s2
#define ODD_LANES(v) v.s1, v.s3
#define LANE_NUMBERS (int4)(0, 1, 2, 3)
#elif WIDTH == 8
#define EVEN_LANES(v) v.s0, v.s2, v.s4, v.s6
#define ODD_LANES(v) v.s1, v.s3, v.s5, v.s7
#define LANE_NUMBERS (int8)(0, 1, 2, 3, 4, 5, 6, 7)
#else
#define EVEN_LANES(v) v.s0, v.s2, v.s4, v.s6, v.s8, v.sa, v.sc, v.se
#define ODD_LANES(v) v.s1, v.s3, v.s5, v.s7, v.s9, v.sb, v.sd, v.sf
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#endif

/* Each round separates the even lanes from the odd ones. */
INLINE void transpose(vec square[WIDTH])
{
    UNROLL
    for (int size = 1; size < WIDTH; size *= 2) {
        vec next[WIDTH];

        FOR_UNROLLED(i, WIDTH / 2) {
            next[i] = (vec)(EVEN_LANES(square[2 * i]), EVEN_LANES(square[2 * i + 1]));
            next[i + WIDTH / 2] = (vec)(ODD_LANES(square[2 * i]), ODD_LANES(square[2 * i + 1]));
        }
        FOR_UNROLLED(i, WIDTH)
            square[i] = next[i];
    }
}

/* A loop whose count becomes constant only after inlining is unrolled too late for the tile to stay in registers. */
#define FOR_EACH_ACCUMULATOR(i, v)     \
    FOR_UNROLLED(i, MAX_HEIGHT)        \
        FOR_UNROLLED(v, QUERY_VECTORS) \
            if (i < height && v < vectors)

/* See multiply. Tiles are `height` rows by `vectors`, both constants. */
INLINE void multiply_tiles(per_query *c, const float *a, const per_query *b, int rows, int depth, bool adds_values,
                           int height, int vectors)
{
    const size_t row_stride = adds_values ? 1 : ROW_SIZE, k_stride = adds_values ? ROW_SIZE : 1;

    NO_UNROLL
    for (int row = 0; row < rows; row += height, a += height * row_stride, c += height) {
        vec tile[MAX_HEIGHT][QUERY_VECTORS];

        FOR_EACH_ACCUMULATOR(i, v)
            tile[i][v] = adds_values ? c[i][v] : (vec)0;
        NO_UNROLL
        for (size_t k = 0; k < depth; k++)
            FOR_EACH_ACCUMULATOR(i, v)
                tile[i][v] += (a + k * k_stride)[i * row_stride] * b[k][v];
        FOR_EACH_ACCUMULATOR(i, v)
            c[i][v] = tile[i][v];
    }
}

/* C = A B; or with `adds_values`, C += transpose(A) B. The rows are rounded up to whole tiles. */
INLINE void multiply(per_query *c, const float *a, const per_query *b, int rows, int depth, bool adds_values,
                     int vectors)
{
    if (vectors == 1)
        multiply_tiles(c, a, b, rows, depth, adds_values, MAX_HEIGHT, 1);
    else if (vectors == 2)
        multiply_tiles(c, a, b, rows, depth, adds_values, 4, 2);
    else if (vectors == 3 || QUERY_VECTORS == 3)
        multiply_tiles(c, a, b, rows, depth, adds_values, 4, 3);
    else
        multiply_tiles(c, a, b, rows, depth, adds_values, 4, 4);
}

/* Replaces one vector of each key's scores by their weights. Returns the factor that brings the earlier sums to the
 * new maximum. */
INLINE vec weigh_scores(per_query *scores, int count, int v, vec *largest, vec *total)
{
    vec next = *largest, block_total = 0;

    for (int j = 0; j < count; j++)
        next = scores[j][v] > next ? scores[j][v] : next;
    for (int j = 0; j < count; j++) {
        scores[j][v] = weight_of(scores[j][v] - next);
        block_total += scores[j][v];
    }

    const vec correction = weight_of(*largest - next);

    *largest = next;
    *total = *total * correction + block_total;
    return correction;
}

/* Copies the block's rows of K or V into `rows`, as floats. Zeros follow them, up to a whole tile. */
#define COPY_ROWS(name, size)                                          \
    for (int j = 0; j < ((count + MAX_HEIGHT - 1) & -MAX_HEIGHT); j++) \
        for (int k = 0; k < (size); k += WIDTH)                        \
    rows[(j * ROW_SIZE + k) / WIDTH] =                                 \
        j < count ? LOAD_VECTOR(name, name##_start + (block + j) * args.name##_stride + k) : (vec)0

/* Rows past the end repeat the last one. */
#define QUERY_ROW(v, i) min(first_query + (v)*WIDTH + (i), args.queries - 1)

/* What the mask and `keep` add to a query's scores, from a key on. */
#define MASK_ROW(query) (mask_start + (query)*args.mask_query_stride)
#define MASK_VECTOR(query, key) (!args.has_mask ? (vec)0 : MASK_LANES(MASK_ROW(query), key))
#define MASK_LANES(row, key) (args.mask_key_stride == 0 ? (vec)LOAD(mask, row) : LOAD_VECTOR(mask, (row) + (key)))
#if KEEP == 1 || KEEP == 2
#define KEEP_FLAGS(query, key)    \
    (args.keep_key_stride == 0    \
         ? (vec)KEEP_AT(query, 0) \
         : CONVERT_LANES(float, LOAD_VECTOR(keep, keep_start + (query)*args.keep_query_stride + (key))))
#define KEPT_LANES(query, key) (KEEP == 1 ? KEEP_FLAGS(query, key) != 0 : KEEP_FLAGS(query, key) == 0)
#else
#define KEPT_LANES(query, key) \
    (((key) + LANE_NUMBERS < KEEP_AT(0, 0)) & ((key) + LANE_NUMBERS >= (KEEP == 3 ? 0 : KEEP_AT(0, 1))))
#endif
#if KEEP == 0
#define KEEP_VECTOR(query, key) ((vec)0)
#else
#define KEEP_VECTOR(query, key) (KEPT_LANES(query, key) ? (vec)0 : (vec)args.dropped_score)
#endif

KERNEL attention_cpu(ATTENTION_PARAMETERS)
{
    uint position = get_global_id(0);

    if (position >= items)
        return;

    const int first_query = take_coordinate(&position, args.query_tiles) * QUERY_VECTORS * WIDTH;
    const int vectors = min(QUERY_VECTORS, (args.queries - first_query + WIDTH - 1) / WIDTH);
    FIND_HEAD(position);
    FIND_FACTOR(factor);
    per_query queries[HEAD_SIZE], sums[VALUE_HEAD_SIZE], scores[BLOCK_KEYS], largest, total;
    vec rows[BLOCK_KEYS * ROW_SIZE / WIDTH], square[WIDTH];

    NO_UNROLL
    for (int v = 0; v < vectors; v++) {
        largest[v] = -FLT_MAX;
        total[v] = 0;
        NO_UNROLL
        for (int column = 0; column < VALUE_HEAD_SIZE; column++)
            sums[column][v] = 0;
        for (int k = 0; k < args.head_size; k += WIDTH) {
            FOR_UNROLLED(i, WIDTH)
                square[i] = LOAD_VECTOR(query, query_start + QUERY_ROW(v, i) * args.query_stride + k);
            transpose(square);
            FOR_UNROLLED(i, WIDTH)
                queries[k + i][v] = square[i];
        }
    }

    const int first_key = FIRST_KEY(int, first_query), end_key = END_KEY(int, QUERY_ROW(vectors - 1, WIDTH - 1));
    const bool masks_by_query =
        (args.has_mask && args.mask_query_stride != 0) || (KEEP != 0 && args.keep_query_stride != 0);

    for (int block = first_key; block < end_key; block += BLOCK_KEYS) {
        const int count = min(BLOCK_KEYS, end_key - block);

        COPY_ROWS(key, args.head_size);
        multiply(scores, (const float *)rows, queries, count, args.head_size, false, vectors);
        NO_UNROLL
        for (int v = 0; v < vectors; v++) {
            for (int j = 0; masks_by_query && j < count; j += WIDTH) {
                FOR_UNROLLED(i, WIDTH)
                    square[i] = MASK_VECTOR(QUERY_ROW(v, i), block + j) + KEEP_VECTOR(QUERY_ROW(v, i), block + j);
                transpose(square);
                FOR_UNROLLED(i, WIDTH)
                    scores[j + i][v] = kept_scores(CAPPED(scores[j + i][v] * factor), square[i]);
            }
            for (int j = 0; !masks_by_query && j < count; j++)
                scores[j][v] = kept_scores(
                    CAPPED(scores[j][v] * factor),
                    (vec)((args.has_mask ? LOAD(mask, mask_start + (block + j) * args.mask_key_stride) : 0) +
                          KEEP_BIAS(0, block + j)));
            for (int j = 0; HAS_WINDOW && j < count; j++) {
                const VECTOR(int) numbers =
                    min(first_query + v * WIDTH + LANE_NUMBERS, (VECTOR(int))(args.queries - 1));
                const VECTOR(int) first = FIRST_KEY(VECTOR(int), numbers), end = END_KEY(VECTOR(int), numbers);

                scores[j][v] = ((block + j >= first) & (block + j < end)) ? scores[j][v] : (vec)-INFINITY;
            }

            const vec correction = weigh_scores(scores, count, v, &largest[v], &total[v]);

            for (int column = 0; block > first_key && column < args.value_head_size; column++)
                sums[column][v] *= correction;
        }
        COPY_ROWS(value, args.value_head_size);
        multiply(sums, (const float *)rows, scores, args.value_head_size, count, true, vectors);
    }
    NO_UNROLL
    for (int v = 0; v < vectors; v++) {
        const vec normaliser = NORMALISER(total[v], largest[v]);
        const int first = first_query + v * WIDTH;

        for (int column = 0; column < args.value_head_size; column += WIDTH) {
            FOR_UNROLLED(i, WIDTH)
                square[i] = NORMALISED(sums[column + i][v], normaliser);
            transpose(square);
            FOR_UNROLLED(i, WIDTH)
                rows[i] = square[i];
            NO_UNROLL
            for (int i = 0; i < min(WIDTH, args.queries - first); i++)
                STORE_LANES(output, output_start + (first + i) * args.output_stride + column, rows[i],
                            args.value_head_size - column);
        }
    }
}
