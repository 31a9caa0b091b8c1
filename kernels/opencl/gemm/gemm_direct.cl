/* The GEMM for mobile GPUs, and for small problems on others: a work-item computes one tile, and reads straight from
 * global memory. Neighbouring work-items read neighbouring columns of one panel, and the same rows of A.
 *
 * Split-K is for problems with a long K and few tiles. A work-group then takes a patch that is TILES_ACROSS tiles wide,
 * and 2^args.split_bits of its work-items share each tile. The first of them adds up their sums, and stores them. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/common/factors.cl"
#include "kernels/opencl/gemm/gemm_common.cl"
#include "kernels/opencl/gemm/compact_b.cl"

#define SPLITS_K (GROUP_SIZE != 0)

/* Half arithmetic keeps running sums of up to PRT_CL_HALF_TERMS products; or with SHORT_SUMS, adds up to eight and
 * moves their sum to float at once. That suits a Mali, which lacks the registers for running sums. Mesa would not
 * multiply those in pairs, either. */
#define KEEPS_HALF_SUMS (HALF_ARITHMETIC && !SHORT_SUMS)

/* In float, the products go straight to the accumulators. */
#if !HALF_ARITHMETIC
#define sums accumulators
#endif

/* Four elements of a row of A, and four columns of B, so many steps after `k`. */
#define A_RUN(i, step) GET_FACTORS(a, CURSOR_AFTER(a, runs[i], k + (step)))
#if B_BITS
#define B_ROW(j, step) B_WEIGHTS((first_k + k) / 4, k % 4 + (step), area.column_first + 4 * (j))
#else
#define B_ROW(j, step) GET_FACTORS(b, CURSOR_AFTER(b, next_b, (step)*PANEL_WIDTH + 4 * (j)))
#endif

/* Takes `steps` of the `count` products at a time, while there are so many. */
#define FOR_K(steps) \
    NO_UNROLL        \
    for (; k < count / (steps) * (steps); k += (steps), next_b = CURSOR_AFTER(b, next_b, (steps)*PANEL_WIDTH))

/* Adds the products at one k. `element` is the factor of row i. */
#define ADD_STEP(height, step, element)                              \
    FOR_UNROLLED(j, TILE_VECTORS) {                                  \
        const factors columns = B_ROW(j, step);                      \
        FOR_UNROLLED(i, height)                                      \
            sums[i][j] = MULTIPLY_ADD(element, columns, sums[i][j]); \
    }

#define ADD_FOUR_STEPS(height, first)                             \
    {                                                             \
        factors four[height];                                     \
        FOR_UNROLLED(i, height)                                   \
            four[i] = A_RUN(i, first);                            \
        FOR_UNROLLED(step, 4)                                     \
            ADD_STEP(height, (first) + step, LANE(four[i], step)) \
    }

/* Loops over the additions, which take so many steps. */
#if SHORT_SUMS
#define ADD_ALONG_K(height, steps, additions)              \
    FOR_K(steps) {                                         \
        half4 sums[height][TILE_VECTORS];                  \
        FOR_UNROLLED(i, height)                            \
            FOR_UNROLLED(j, TILE_VECTORS)                  \
                sums[i][j] = 0;                            \
        additions;                                         \
        FOR_UNROLLED(i, height)                            \
            FOR_UNROLLED(j, TILE_VECTORS)                  \
                accumulators[i][j] += widened(sums[i][j]); \
    }
#define ADD_EIGHTS(height) ADD_ALONG_K(height, 8, ADD_FOUR_STEPS(height, 0) ADD_FOUR_STEPS(height, 4))
#else
#define ADD_ALONG_K(height, steps, additions) \
    FOR_K(steps)                              \
    additions
#define ADD_EIGHTS(height)
#endif

/* A single row takes eight of B's at a time, where those are in blocks. Its part of K begins at a multiple of 8. */
#if B_HAS_BLOCKS
#define OCTET_FACTOR(step) (step < 4 ? LANE(low, step % 4) : LANE(high, step % 4))
#define ADD_OCTETS(height)                                                                                   \
    if (SPLITS_K && height == 1) {                                                                           \
        FOR_K(8) {                                                                                           \
            const factors low = A_RUN(0, 0), high = A_RUN(0, 4);                                             \
            FOR_UNROLLED(j, TILE_VECTORS)                                                                    \
                B_ADD_OCTET(accumulators[0][j], OCTET_FACTOR, (first_k + k) / 8, area.column_first + 4 * j); \
        }                                                                                                    \
    }
#else
#define ADD_OCTETS(height)
#endif

/* For a whole tile, unpacking four rows of such a B would overflow a Mali's registers, so a rolled loop takes two at a
 * time. It moves the runs along, which is cheaper than adding `k` to each. An image gives four elements of A or none.
 */
#define ADD_FOURS(height) ADD_ALONG_K(height, 4, ADD_FOUR_STEPS(height, 0))
#if B_HAS_BLOCKS && !a_IMAGE
#define ADD_QUADS(height)                                                                         \
    if (height > 1 && TILE_VECTORS == 1) {                                                        \
        FOR_K(4) {                                                                                \
            const uint quad = (first_k + k) / 4, block = B_BLOCK(quad, area.column_first);        \
            const vec scales = B_SCALES(block), zero_points = B_ZERO_POINTS(block);               \
            uint4 words = B_QUAD_WORDS(quad, area.column_first);                                  \
            NO_UNROLL                                                                             \
            for (uint pair = k; pair != k + 4; pair += 2, words >>= 16) {                         \
                const vec first = centred_codes(words, 0, zero_points) * scales;                  \
                const vec second = centred_codes(words, 8, zero_points) * scales;                 \
                FOR_UNROLLED(i, height) {                                                         \
                    const float2 two = PASTE(GET_VECTOR_, a_ALIGNED)(a_HALF, a_TYPE, 2, runs[i]); \
                    sums[i][0] = two.y * second + (two.x * first + sums[i][0]);                   \
                    runs[i] += 2;                                                                 \
                }                                                                                 \
            }                                                                                     \
        }                                                                                         \
        FOR_UNROLLED(i, height)                                                                   \
            runs[i] -= k;                                                                         \
    } else {                                                                                      \
        ADD_FOURS(height)                                                                         \
    }
#else
#define ADD_QUADS ADD_FOURS
#endif

/* Adds `count` products from `runs` and `next_b`. An aligned A has whole vectors along K. */
#if a_ALIGNED
#define ADD_LAST_STEPS(height)
#else
#define ADD_LAST_STEPS(height) ADD_ALONG_K(height, 1, ADD_STEP(height, 0, GET_FACTOR(a, runs[i] + k)))
#endif
#define ADD_STEPS(height)      \
    do {                       \
        uint k = 0;            \
        ADD_OCTETS(height)     \
        ADD_EIGHTS(height)     \
        ADD_QUADS(height)      \
        ADD_LAST_STEPS(height) \
    } while (0)

KERNEL gemm_direct(GEMM_PARAMETERS)
{
    /* This work-item's part of K is `remaining` products, from `first_k` of the run of `tap`. */
    uint tap = 0, first_k = 0, remaining = TAP_COUNT * args.k, skipped = 0;
#if SPLITS_K
    local float4 partial_sums[TILE_ROWS * TILE_VECTORS][GROUP_SIZE];
    const uint own = get_local_id(0), split = own / TILES_ACROSS & ((1 << args.split_bits) - 1);
    FIND_GROUP_PATCH(area);

    /* Work-items past the patch's end repeat its last row, because all must reach the barrier. */
    area.column_first += own % TILES_ACROSS * 4 * TILE_VECTORS;
    area.row_first += (own / TILES_ACROSS >> args.split_bits) * TILE_ROWS;
    skipped = min(split * args.split_length, remaining);
    remaining = min(remaining - skipped, args.split_length);
    first_k = skipped;
    if (INDIRECT) {
        tap = min(skipped / args.k, (uint)args.taps - 1);
        first_k -= tap * args.k;
    }
#else
    BEGIN_PATCH(area);
#endif
    FIND_MATRICES(area.outer);
    CURSOR(b) next_b = CURSOR_AT(b, b_start + COLUMN_OFFSET(area.column_first) + skipped * PANEL_WIDTH);
    float4 accumulators[TILE_ROWS][TILE_VECTORS];
#if KEEPS_HALF_SUMS
    half4 sums[TILE_ROWS][TILE_VECTORS];
    uint pending = 0;

    FOR_EACH_ACCUMULATOR(i, j)
        sums[i][j] = 0;
#endif

    /* No tile reaches out of its patch, so the matrix's bounds will do. They take no registers. */
    area.row_end = args.patches.rows;
    area.column_end = args.patches.columns;
    FOR_EACH_ACCUMULATOR(i, j)
        accumulators[i][j] = 0;
    do {
        const uint count = min(min(args.k - first_k, remaining), KEEPS_HALF_SUMS ? PRT_CL_HALF_TERMS : UINT_MAX);
        const uint2 tap_entry = TAP_ENTRY(tap);
        CURSOR(a) runs[TILE_ROWS];

        FOR_UNROLLED(i, TILE_ROWS)
            runs[i] = RUN(ROW_ENTRY(area.row_first + i), tap_entry, first_k);

        /* A matrix times a vector waits for memory, and would waste most of a tile. */
        if (SPLITS_K && !INDIRECT && args.patches.rows == 1)
            ADD_STEPS(1);
        else
            ADD_STEPS(TILE_ROWS);
        remaining -= count;
        first_k += count;
        if (first_k == args.k) {
            first_k = 0;
            tap++;
        }
#if KEEPS_HALF_SUMS
        pending += count;
        if (remaining == 0 || pending + args.k > PRT_CL_HALF_TERMS) {
            FOR_EACH_ACCUMULATOR(i, j) {
                accumulators[i][j] += widened(sums[i][j]);
                sums[i][j] = 0;
            }
            pending = 0;
        }
#endif
    } while ((INDIRECT || KEEPS_HALF_SUMS) && remaining > 0);
#if SPLITS_K
    FOR_EACH_ACCUMULATOR(i, j)
        partial_sums[i * TILE_VECTORS + j][own] = accumulators[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (split != 0)
        return;
    NO_UNROLL
    for (uint other = 1; other < 1 << args.split_bits; other++)
        FOR_EACH_ACCUMULATOR(i, j)
            if (i == 0 || args.patches.rows > 1)
                accumulators[i][j] += partial_sums[i * TILE_VECTORS + j][own + other * TILES_ACROSS];
#endif
    STORE_TILE(area.row_first, area.column_first, WIDTH)
}
