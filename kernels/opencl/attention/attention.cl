/* Attention for GPUs. A tile is 4 queries by up to 4 * SHARERS columns of the result, and SHARERS neighbouring
 * work-items share it. They go through the keys in blocks. Each scores KEYS_EACH keys of the block and puts their
 * weights in local memory. Each then adds up 4 columns of all the block's values. A vector of scores, weights or totals
 * has a lane for each query. The queries stay in local memory; or with IS_CHUNKED, pass through it for each block.
 * The local arrays have a column for each of the work-group's tiles, which is that tile's `seat`.
 *
 * A tile's keys may be divided among `args.splits` sets of sharers, to fill the device, and among launches, to keep
 * those short. Such a launch keeps each work-item's running state in `states`, and a later one begins by merging
 * `args.earlier_states` of them: its own, or in the last launch, that of every split. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/attention/tokens.cl"
#include "kernels/opencl/attention/attention_common.cl"

#define BLOCK_KEYS (SHARERS * KEYS_EACH)
#define CHUNK (4 * SHARERS)
#define GROUP_TILES (GROUP_SIZE / SHARERS)
#define EACH_LANE(DO) DO(0) DO(1) DO(2) DO(3)

/* Mesa unrolls a short loop whose count it knows, and then has too few registers. */
#define FOR_SHARERS(other) \
    NO_UNROLL              \
    for (int other = 0; other < args.sharers; other++)

/* Rows past the end repeat the last one. */
#define QUERY_ROW(i) min(first_query + i, args.queries - 1)
#define KEY_ROW(j) min(block + sharer + (j)*SHARERS, (HAS_WINDOW ? args.unmasked_keys : args.keys) - 1)

/* Zeroes the lanes past the end of a query or a key. */
#if query_ALIGNED
#define IN_HEAD(k, elements) (elements)
#else
#define IN_HEAD(k, elements) ((int4)(0, 1, 2, 3) < head_size - (k) ? (elements) : (vec)0)
#endif

/* Scales CHUNK elements of each query, and transposes them into local memory. */
#define STAGE_QUERIES(chunk)                                                                                       \
    if ((chunk) + 4 * sharer < head_size) {                                                                        \
        const int k = (chunk) + 4 * sharer;                                                                        \
        vec rows[4];                                                                                               \
        FOR_UNROLLED(i, 4)                                                                                         \
            rows[i] = IN_HEAD(k, LOAD_VECTOR(query, query_start + QUERY_ROW(i) * args.query_stride + k) * factor); \
        EACH_LANE(STAGE_ELEMENT)                                                                                   \
    }                                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE)
#define STAGE_ELEMENT(i) \
    queries[(4 * sharer + i) * GROUP_TILES + seat] = (vec)(rows[0].s##i, rows[1].s##i, rows[2].s##i, rows[3].s##i);
#define ADD_PRODUCTS(i)        \
    FOR_UNROLLED(j, KEYS_EACH) \
        scores[j] += elements[i * GROUP_TILES] * keys[j].s##i;
#define MASK_QUERY(i)                                                                                             \
    scores[j].s##i = biased_score(scores[j].s##i, LOAD(mask, mask_start + QUERY_ROW(i) * args.mask_query_stride + \
                                                                 KEY_ROW(j) * args.mask_key_stride));
#define KEEP_QUERY(i) scores[j].s##i = kept_score(scores[j].s##i, KEEP_BIAS(QUERY_ROW(i), KEY_ROW(j)));

/* The distance changes from block to block. Each query's own bounds would not, and so would hold 8 registers. */
#define HIDE_OUTSIDE_WINDOW(i)                                           \
    if ((distance > args.left_window) | (distance < -args.right_window)) \
        scores[j].s##i = -INFINITY;                                      \
    distance += args.position_step;
#define RESCALE_SUM(i) sums[i] *= correction.s##i;
#define ADD_VALUE(i) sums[i] += weight.s##i * values;
#define MERGE_SUM(i) sums[i] += weight.s##i * EARLIER(i);
#define STORE_RESULT(i)                                                                     \
    if (first_query + i < args.queries)                                                     \
        STORE_LANES(output, output_start + (first_query + i) * args.output_stride + column, \
                    NORMALISED(sums[i], (vec)normaliser.s##i), args.value_head_size - column);

/* A state is PRT_CL_ATTENTION_STATE vectors: the four sums, and these. */
enum { LARGEST = 4, TOTAL };
#define STATE_PART (4 * SHARERS)
#define STATE(split) (((split)*args.tiles + tile) * PRT_CL_ATTENTION_STATE * STATE_PART + 4 * sharer)
#define EARLIER(part) LOAD_VECTOR(states, STATE(split + earlier) + (part)*STATE_PART)
#define FOR_EARLIER(earlier) \
    NO_UNROLL                \
    for (uint earlier = 0; earlier < (state < 0 ? 0 : args.earlier_states); earlier++)
#define MERGE_EARLIER_STATES()                                        \
    do {                                                              \
        vec largest = -FLT_MAX, total = 0;                            \
        FOR_EARLIER(earlier)                                          \
            largest = fmax(largest, EARLIER(LARGEST));                \
        FOR_EARLIER(earlier) {                                        \
            const vec weight = weight_of(EARLIER(LARGEST) - largest); \
            total += weight * EARLIER(TOTAL);                         \
            EACH_LANE(MERGE_SUM)                                      \
        }                                                             \
        earlier_maxima[own] = largest;                                \
        totals[own] = total;                                          \
    } while (0)

/* Adds the products of one chunk. A key begins at its place in `base`. */
INLINE void add_products(vec scores[KEYS_EACH], local const vec *elements, global const key_TYPE *base,
                         const uint places[KEYS_EACH], int chunk, int head_size)
{
    const int end = IS_CHUNKED ? min(chunk + CHUNK, head_size) : head_size;

    NO_UNROLL
    for (int k = chunk; k < end; k += 4, elements += 4 * GROUP_TILES) {
        vec keys[KEYS_EACH];

        FOR_UNROLLED(j, KEYS_EACH)
            keys[j] = IN_HEAD(k, GET_VECTOR(key, ADVANCED(key, base, places[j] + k)));
        EACH_LANE(ADD_PRODUCTS)
    }
}

/* Brings a work-item's state to the new maximum, and replaces its scores by their weights. */
INLINE void weigh_scores(local vec *scores, vec next, vec sums[4], local vec *largest, local vec *total)
{
    const vec correction = weight_of(*largest - next);

    *largest = next;
    EACH_LANE(RESCALE_SUM)
    *total *= correction;
    FOR_UNROLLED(j, KEYS_EACH) {
        const vec weight = weight_of(scores[j * GROUP_SIZE] - next);

        *total += weight;
        scores[j * GROUP_SIZE] = weight;
    }
}

INLINE void add_values(vec sums[4], local const vec *weights, int count, global const value_TYPE *base, uint place,
                       int stride)
{
    NO_UNROLL
    for (local const vec *end = weights + count * GROUP_TILES; weights != end;
         weights += GROUP_TILES, place += stride) {
        const vec weight = *weights, values = GET_VECTOR(value, ADVANCED(value, base, place));

        EACH_LANE(ADD_VALUE)
    }
}

KERNEL attention(ATTENTION_PARAMETERS, OUTPUT(states))
{
    /* Each work-item's maximum and total stay here, as do the places that the loop over the keys seldom or never
     * needs, since a Mali has no registers to spare. */
    local int4 places[GROUP_SIZE];
    local vec earlier_maxima[GROUP_SIZE], maxima[GROUP_SIZE], totals[GROUP_SIZE];
    local vec queries[CHUNK * GROUP_TILES], weights[BLOCK_KEYS * GROUP_TILES];
    const int sharer = (uint)get_local_id(0) % SHARERS, seat = (uint)get_local_id(0) / SHARERS;
    const int own = sharer * GROUP_TILES + seat;

    /* Spare work-items repeat the last tile, because they must reach the barriers. */
    const uint wanted = (uint)get_global_id(0) / SHARERS, count = args.tiles * args.splits;
    uint split = min(wanted, count - 1);
    const uint tile = take_coordinate(&split, args.tiles);
    uint position = tile;
    int first_query = 4 * take_coordinate(&position, args.query_tiles);
    int column = 4 * (take_coordinate(&position, args.column_blocks) * SHARERS + sharer);
    FIND_HEAD(position);
    FIND_FACTOR(factor);
    const int head_size = args.head_size;
    int state = wanted < count ? STATE(split) : -1, block = args.first_key + split * args.key_span;
    vec sums[4] = {0, 0, 0, 0};

    places[own] = (int4)(first_query, state, column, output_start);
    MERGE_EARLIER_STATES();
    if (column < args.value_head_size)
        value_start += column;
#if !IS_CHUNKED
    STAGE_QUERIES(0);
#endif

    for (int done = 0; done < args.key_span; done += BLOCK_KEYS, block += BLOCK_KEYS) {
        vec scores[KEYS_EACH];
        uint key_places[KEYS_EACH];

        first_query = places[own].x;

        /* The tile's keys in this block. If it has none it does no arithmetic, but must still reach the barriers. */
        const int first = HAS_WINDOW ? clamp(FIRST_KEY(int, first_query) - block, 0, BLOCK_KEYS) : 0;
        const int end = clamp(END_KEY(int, QUERY_ROW(3)) - block, first, BLOCK_KEYS);
        const bool is_seen = !HAS_WINDOW || first < end;

        FOR_UNROLLED(j, KEYS_EACH) {
            scores[j] = 0;
            key_places[j] = key_offset + key_start + KEY_ROW(j) * args.key_stride;
        }
        for (int chunk = 0; chunk < (IS_CHUNKED ? head_size : 1); chunk += CHUNK) {
#if IS_CHUNKED
            barrier(CLK_LOCAL_MEM_FENCE);
            STAGE_QUERIES(chunk);
#endif
            if (is_seen)
                add_products(scores, queries + seat, key_base, key_places, chunk, head_size);
        }

        /* The scores wait in the weights' place, which frees their registers. */
        barrier(CLK_LOCAL_MEM_FENCE);

        vec next = earlier_maxima[own];

        first_query = places[own].x;
        FOR_UNROLLED(j, KEYS_EACH) {
            const int key = block + sharer + j * SHARERS;

            scores[j] = CAPPED(scores[j]);
            if (KEEP != 0 && is_seen) {
                EACH_LANE(KEEP_QUERY)
            }
            if (args.has_mask && is_seen) {
                EACH_LANE(MASK_QUERY)
            }
            if (HAS_WINDOW) {
                int distance = POSITION(first_query) - key;

                EACH_LANE(HIDE_OUTSIDE_WINDOW)
            }
            if (sharer + j * SHARERS >= end)
                scores[j] = -INFINITY;
            next = fmax(next, scores[j]);
            weights[own + j * GROUP_SIZE] = scores[j];
        }
        maxima[own] = next;
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_SHARERS(other)
            next = fmax(next, maxima[other * GROUP_TILES + seat]);
        weigh_scores(&weights[own], next, sums, &earlier_maxima[own], &totals[own]);
        barrier(CLK_LOCAL_MEM_FENCE);
        add_values(sums, weights + first * GROUP_TILES + seat, end - first, value_base,
                   value_offset + value_start + (block + first) * args.value_stride, args.value_stride);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    first_query = places[own].x;
    state = places[own].y;
    column = places[own].z;
    output_start = places[own].w;
    if (state >= 0 && args.keeps_state) {
        FOR_UNROLLED(i, 4)
            STORE_LANES(states, state + i * STATE_PART, sums[i], 4);
        STORE_LANES(states, state + LARGEST * STATE_PART, earlier_maxima[own], 4);
        STORE_LANES(states, state + TOTAL * STATE_PART, totals[own], 4);
    } else if (state >= 0 && column < args.value_head_size) {
        vec total = 0;

        FOR_SHARERS(other)
            total += totals[other * GROUP_TILES + seat];

        const vec normaliser = NORMALISER(total, earlier_maxima[own]);

        EACH_LANE(STORE_RESULT)
    }
}
