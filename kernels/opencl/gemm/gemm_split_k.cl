/* The GEMM for problems with a long K and too few tiles to fill a desktop GPU. K_SPLITS work-items share a tile, each
 * with one part of every tap's K. The first of them adds up their accumulators in local memory, and stores them. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/gemm/gemm_common.cl"
#include "kernels/opencl/gemm/gemm_step_float.cl"
#include "kernels/opencl/gemm/gemm_step_half.cl"
#include "kernels/opencl/gemm/gemm_tile.cl"

#define TILES_PER_GROUP (GROUP_SIZE / K_SPLITS)

KERNEL gemm_split_k(GEMM_PARAMETERS)
{
    local vec partial_sums[GROUP_SIZE];

    /* Neighbouring work-items have the same split of neighbouring tiles, so that their reads of B coalesce. */
    const uint tile = get_group_id(0) * TILES_PER_GROUP + get_local_id(0) % TILES_PER_GROUP;
    const int split = get_local_id(0) / TILES_PER_GROUP;

    /* A split is a whole number of fourfold steps, so the last ones may be short or empty. */
    const int split_length = (args.k + 4 * K_SPLITS - 1) / (4 * K_SPLITS) * 4;
    const int first_k = split * split_length;

    /* Work-items past the last tile repeat it, because all must reach the barriers. */
    patch area = patch_of(min(tile, args.tile_count - 1), args.patches);
    FIND_MATRICES(starts, area.outer);
    BEGIN_TILE(accumulators, row_offsets, area.row_first);
    global const b_TYPE *const panel = AT(b) + starts.b + COLUMN_OFFSET(area.column_first);

    for (int tap = 0; tap < TAP_COUNT; tap++)
        add_steps(accumulators, AT(a) + starts.a + TAP_OFFSET(tap) + first_k, row_offsets,
                  panel + (tap * args.k + first_k) * PANEL_WIDTH, min(split_length, args.k - first_k));
    FOR_EACH_ACCUMULATOR(i, j) {
        partial_sums[get_local_id(0)] = accumulators[i][j];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int other = 1; other < K_SPLITS && split == 0; other++)
            accumulators[i][j] += partial_sums[get_local_id(0) + other * TILES_PER_GROUP];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (split != 0 || tile >= args.tile_count)
        return;
    FOR_EACH_ACCUMULATOR(i, j)
        STORE_RESULT(accumulators[i][j], area.row_first + i, area.column_first + j * WIDTH);
}
