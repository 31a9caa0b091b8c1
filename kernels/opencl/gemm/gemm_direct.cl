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

#define SPLITS_K (GROUP_SIZE != 0)

/* In float, the products go straight to the accumulators. */
#if !HALF_ARITHMETIC
#define sums accumulators
#endif

/* Adds the products at one k. `element` is the factor of row i. */
#define ADD_STEP(height, step, element)                                                              \
    FOR_UNROLLED(j, TILE_VECTORS) {                                                                  \
        const factors columns = GET_FACTORS(b, CURSOR_AFTER(b, next_b, (step)*PANEL_WIDTH + 4 * j)); \
        FOR_UNROLLED(i, height)                                                                      \
            sums[i][j] += (element)*columns;                                                         \
    }

/* Adds `count` products from `runs` and `next_b`, four k at a time. An aligned A has whole vectors along K. */
#if a_ALIGNED
#define ADD_LAST_STEPS(height)
#else
#define ADD_LAST_STEPS(height)                                            \
    NO_UNROLL                                                             \
    for (; k < count; k++, next_b = CURSOR_AFTER(b, next_b, PANEL_WIDTH)) \
    ADD_STEP(height, 0, GET_FACTOR(a, runs[i] + k))
#endif
#define ADD_STEPS(height)                                                                      \
    do {                                                                                       \
        uint k = 0;                                                                            \
        NO_UNROLL                                                                              \
        for (; k < count / 4 * 4; k += 4, next_b = CURSOR_AFTER(b, next_b, 4 * PANEL_WIDTH)) { \
            factors four[height];                                                              \
            FOR_UNROLLED(i, height)                                                            \
                four[i] = GET_FACTORS(a, CURSOR_AFTER(a, runs[i], k));                         \
            FOR_UNROLLED(step, 4)                                                              \
                ADD_STEP(height, step, LANE(four[i], step))                                    \
        }                                                                                      \
        ADD_LAST_STEPS(height)                                                                 \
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
#if HALF_ARITHMETIC
    half4 sums[TILE_ROWS][TILE_VECTORS];
    uint pending = 0;
#endif

    FOR_EACH_ACCUMULATOR(i, j) {
        accumulators[i][j] = 0;
        sums[i][j] = 0;
    }
    do {
        const uint count = min(min(args.k - first_k, remaining), HALF_ARITHMETIC ? PRT_CL_HALF_TERMS : UINT_MAX);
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
#if HALF_ARITHMETIC
        pending += count;
        if (remaining == 0 || pending + args.k > PRT_CL_HALF_TERMS) {
            FOR_EACH_ACCUMULATOR(i, j) {
                accumulators[i][j] += widened(sums[i][j]);
                sums[i][j] = 0;
            }
            pending = 0;
        }
#endif
    } while ((INDIRECT || HALF_ARITHMETIC) && remaining > 0);
#if SPLITS_K
    FOR_EACH_ACCUMULATOR(i, j)
        partial_sums[i * TILE_VECTORS + j][own] = accumulators[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (split != 0)
        return;
    NO_UNROLL
    for (uint other = 1; other < 1 << args.split_bits; other++)
        FOR_EACH_ACCUMULATOR(i, j)
            accumulators[i][j] += partial_sums[i * TILE_VECTORS + j][own + other * TILES_ACROSS];
#endif
    FOR_EACH_ACCUMULATOR(i, j)
        STORE_RESULT(accumulators[i][j], area.row_first + i, area.column_first + j * WIDTH);
}
