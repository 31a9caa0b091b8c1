/* The GEMM for desktop GPUs. A work-group computes BLOCK_ROWS rows of one panel, with TILES_ACROSS work-items side by
 * side. It takes K in blocks of BLOCK_K. While it multiplies the blocks of A and B that are in local memory, it fetches
 * the next ones into registers. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/gemm/gemm_common.cl"

#define BLOCK_K 16
#define TILES_ACROSS (PANEL_WIDTH / (4 * TILE_VECTORS))
#define BLOCK_ROWS (GROUP_SIZE / TILES_ACROSS * TILE_ROWS)

/* What each work-item fetches of a block: floats of A, and vectors of B. */
#define A_LOADS (BLOCK_ROWS * BLOCK_K / GROUP_SIZE)
#define B_LOADS (PANEL_WIDTH / 4 * BLOCK_K / GROUP_SIZE)

/* Fetches the blocks that begin at `tap` and `first_k` into `next_a` and `next_b`. Consecutive work-items read
 * consecutive addresses. Past the end of the tap's K, both matrices are zero. */
#define FETCH_BLOCKS()                                                                                 \
    do {                                                                                               \
        const int a_start = starts.a + TAP_OFFSET(tap) + first_k + local_id % BLOCK_K;                 \
        FOR_UNROLLED(i, A_LOADS)                                                                       \
            next_a[i] = first_k + local_id % BLOCK_K < args.k ? LOAD(a, a_start + row_offsets[i]) : 0; \
        FOR_UNROLLED(i, B_LOADS) {                                                                     \
            const int place = 4 * (local_id + i * GROUP_SIZE);                                         \
            next_b[i] = 0;                                                                             \
            if (first_k + place / PANEL_WIDTH < args.k)                                                \
                next_b[i] = LOAD_VECTOR(b, panel + (tap * args.k + first_k) * PANEL_WIDTH + place);    \
        }                                                                                              \
    } while (0)

KERNEL gemm_local(GEMM_PARAMETERS)
{
    /* A's block is transposed. Its extra rows spread that store over the banks of the local memory. */
    local float a_block[BLOCK_K][BLOCK_ROWS + 4] __attribute__((aligned(16)));
    local float4 b_block[BLOCK_K * PANEL_WIDTH / 4];

    /* A work-item's vectors of columns are TILES_ACROSS apart, so that neighbours read neighbouring vectors. */
    const uint local_id = get_local_id(0);
    const uint own_vector = local_id % TILES_ACROSS, own_row = local_id / TILES_ACROSS * TILE_ROWS;
    patch area = patch_of(get_group_id(0), args.patches);
    FIND_MATRICES(starts, area.outer);
    const int panel = starts.b + COLUMN_OFFSET(area.column_first);
    float4 accumulators[TILE_ROWS][TILE_VECTORS], next_b[B_LOADS];
    float next_a[A_LOADS];
    int row_offsets[A_LOADS], tap = 0, first_k = 0;

    FOR_UNROLLED(i, A_LOADS)
        row_offsets[i] = ROW_OFFSET(min(area.row_first + (int)(local_id + i * GROUP_SIZE) / BLOCK_K, area.row_end - 1));
    FOR_EACH_ACCUMULATOR(i, j)
        accumulators[i][j] = 0;
    FETCH_BLOCKS();
    for (int remaining = TAP_COUNT * ((args.k + BLOCK_K - 1) / BLOCK_K); remaining > 0; remaining--) {
        FOR_UNROLLED(i, A_LOADS)
            a_block[local_id % BLOCK_K][(local_id + i * GROUP_SIZE) / BLOCK_K] = next_a[i];
        FOR_UNROLLED(i, B_LOADS)
            b_block[local_id + i * GROUP_SIZE] = next_b[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        /* The next block is further along this tap, or else the first of the next. */
        first_k += BLOCK_K;
        if (first_k >= args.k) {
            first_k = 0;
            tap++;
        }
        if (remaining > 1)
            FETCH_BLOCKS();
#pragma unroll 4
        for (int k = 0; k < BLOCK_K; k++)
            FOR_UNROLLED(j, TILE_VECTORS)
                FOR_UNROLLED(i, TILE_ROWS)
                    accumulators[i][j] +=
                        a_block[k][own_row + i] * b_block[k * PANEL_WIDTH / 4 + j * TILES_ACROSS + own_vector];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    FOR_EACH_ACCUMULATOR(i, j) {
        const int row = area.row_first + own_row + i;
        const int column = area.column_first + 4 * (j * TILES_ACROSS + own_vector);

        STORE_RESULT(accumulators[i][j], row, column);
    }
}
