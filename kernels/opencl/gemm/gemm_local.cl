/* The GEMM for desktop GPUs. A work-group computes BLOCK_ROWS rows of one panel, with TILES_ACROSS work-items side by
 * side. It takes K in blocks of BLOCK_K. While it multiplies the blocks of A and B that are in local memory, it fetches
 * the next ones into registers. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/common/factors.cl"
#include "kernels/opencl/gemm/gemm_common.cl"
#include "kernels/opencl/gemm/compact_b.cl"

#define BLOCK_K 16
#define BLOCK_ROWS (GROUP_SIZE / TILES_ACROSS * TILE_ROWS)

/* With more steps in half, Intel's compiler holds too many factors at once, and spills. */
#define UNROLLED_STEPS (HALF_ARITHMETIC ? 2 : 4)

/* The vectors that each work-item fetches of a block. Four neighbours fetch one row of A. */
#define A_LOADS (BLOCK_ROWS * BLOCK_K / 4 / GROUP_SIZE)
#define B_LOADS (PANEL_WIDTH * BLOCK_K / 4 / GROUP_SIZE)
#define FETCHED_ROW(i) ((int)own / 4 + (i)*GROUP_SIZE / 4)

/* Zeroes the lanes from number `count` on, which lie past the end of a run. */
INLINE factors first_lanes(factors four, int count)
{
    return (factors)(four.x, count > 1 ? four.y : (factor)0, count > 2 ? four.z : (factor)0,
                     count > 3 ? four.w : (factor)0);
}

/* Four columns of the panel, in one row of the tap. */
#if B_BITS
#define B_VECTOR(row, column) B_WEIGHTS((uint)(row) / 4, (uint)(row) % 4, area.column_first + (column))
#else
#define B_VECTOR(row, column) LOAD_FACTORS(b, panel + (tap * args.k + (row)) * PANEL_WIDTH + (column))
#endif

/* Fetches the blocks that begin at `tap` and `first_k` into `next_a` and `next_b`. Past the end of the tap's K, both
 * matrices are zero. */
#define FETCH_BLOCKS()                                                                    \
    do {                                                                                  \
        const uint2 tap_entry = TAP_ENTRY(tap);                                           \
        const int k = first_k + own % 4 * 4;                                              \
        FOR_UNROLLED(i, A_LOADS) {                                                        \
            next_a[i] = 0;                                                                \
            if (k < args.k && !IS_PADDING(row_entries[i], tap_entry))                     \
                next_a[i] = GET_FACTORS(a, INSIDE_RUN(row_entries[i], tap_entry, k));     \
            if (!a_ALIGNED)                                                               \
                next_a[i] = first_lanes(next_a[i], args.k - k);                           \
        }                                                                                 \
        FOR_UNROLLED(i, B_LOADS) {                                                        \
            const uint place = 4 * (own + i * GROUP_SIZE);                                \
            next_b[i] = 0;                                                                \
            if (first_k + place / PANEL_WIDTH < args.k)                                   \
                next_b[i] = B_VECTOR(first_k + place / PANEL_WIDTH, place % PANEL_WIDTH); \
        }                                                                                 \
    } while (0)

KERNEL gemm_local(GEMM_PARAMETERS)
{
    /* A's block is transposed, so that a tile's rows are read as vectors. Its extra rows spread that store over the
     * banks of the local memory. */
    local factors a_block[BLOCK_K][BLOCK_ROWS / 4 + 1];
    local factors b_block[BLOCK_K * PANEL_WIDTH / 4];

    /* A work-item's vectors of columns are TILES_ACROSS apart, so that neighbours read neighbouring vectors. */
    const uint own = get_local_id(0);
    const uint own_vector = own % TILES_ACROSS, own_row = own / TILES_ACROSS * TILE_ROWS;
    FIND_GROUP_PATCH(area);
    FIND_MATRICES(area.outer);
    const int panel = b_start + COLUMN_OFFSET(area.column_first);
    float4 accumulators[TILE_ROWS][TILE_VECTORS];
    factors next_a[A_LOADS], next_b[B_LOADS];
    uint2 row_entries[A_LOADS];
    int tap = 0, first_k = 0;

    FOR_UNROLLED(i, A_LOADS)
        row_entries[i] = ROW_ENTRY(area.row_first + FETCHED_ROW(i));
    FOR_EACH_ACCUMULATOR(i, j)
        accumulators[i][j] = 0;
    FETCH_BLOCKS();
    for (int remaining = TAP_COUNT * ((args.k + BLOCK_K - 1) / BLOCK_K); remaining > 0; remaining--) {
        FOR_UNROLLED(i, A_LOADS)
            FOR_UNROLLED(lane, 4)
                ((local factor *)a_block[own % 4 * 4 + lane])[FETCHED_ROW(i)] = LANE(next_a[i], lane);
        FOR_UNROLLED(i, B_LOADS)
            b_block[own + i * GROUP_SIZE] = next_b[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        const int count = min(args.k - first_k, BLOCK_K);

        /* The next block is further along this tap, or else the first of the next. */
        first_k += BLOCK_K;
        if (first_k >= args.k) {
            first_k = 0;
            tap++;
        }
        if (remaining > 1)
            FETCH_BLOCKS();
#if HALF_ARITHMETIC
        half4 sums[TILE_ROWS][TILE_VECTORS];

        FOR_EACH_ACCUMULATOR(i, j)
            sums[i][j] = 0;
#else
#define sums accumulators
#endif
        NO_UNROLL
        for (int first = 0; first < count; first += UNROLLED_STEPS) {
            FOR_UNROLLED(step, UNROLLED_STEPS) {
                FOR_EACH_ACCUMULATOR(i, j) {
                    const int k = first + step;
                    const factors four = a_block[k][own_row / 4 + i / 4];
                    const factors columns = b_block[k * PANEL_WIDTH / 4 + j * TILES_ACROSS + own_vector];

                    sums[i][j] = MULTIPLY_ADD(LANE(four, i % 4), columns, sums[i][j]);
                }
            }
        }
#if HALF_ARITHMETIC
        FOR_EACH_ACCUMULATOR(i, j)
            accumulators[i][j] += widened(sums[i][j]);
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    STORE_TILE(area.row_first + (int)own_row, area.column_first + 4 * (int)own_vector, 4 * TILES_ACROSS)
}
