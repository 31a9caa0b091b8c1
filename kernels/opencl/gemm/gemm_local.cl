/* The product for desktop GPUs. A work-group, ACROSS work-items wide, computes BLOCK_ROWS rows of one panel. It stages
 * STEP depths of both matrices in local memory, and fetches the next ones into registers meanwhile. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/gemm/gemm_common.cl"

#define STEP 16
#define ACROSS (PANEL / (4 * VECTORS))
#define BLOCK_ROWS (GROUP / ACROSS * ROWS)
#define LEFT_SHARE (BLOCK_ROWS * STEP / GROUP)
#define RIGHT_SHARE (PANEL / 4 * STEP / GROUP)

/* Consecutive work-items read consecutive addresses. Past the depth, both matrices are zero. */
#define FETCH()                                                                                          \
    {                                                                                                    \
        const int line = starts.left + TAP_OFFSET(tap) + depth + member % STEP;                          \
        UNROLL for (int i = 0; i < LEFT_SHARE; i++)                                                      \
            next_left[i] = depth + member % STEP < arguments.depth ? LOAD(left, line + rows[i]) : 0;     \
        UNROLL for (int i = 0; i < RIGHT_SHARE; i++) {                                                   \
            const int place = 4 * (member + i * GROUP);                                                  \
            next_right[i] = 0;                                                                           \
            if (depth + place / PANEL < arguments.depth)                                                 \
                next_right[i] = LOAD_VECTOR(right, panel + (tap * arguments.depth + depth) * PANEL + place); \
        }                                                                                                \
    }

KERNEL gemm_local(PRODUCT_PARAMETERS)
{
    /* The extra rows spread a transposing store over the banks. */
    local float left_tile[STEP][BLOCK_ROWS + 4] __attribute__((aligned(16)));
    local float4 right_tile[STEP * PANEL / 4];

    const uint member = get_local_id(0), own_column = member % ACROSS, own_row = member / ACROSS * ROWS;
    block area = block_of(get_group_id(0), arguments.blocks);
    FIND_MATRICES(starts, area.outer)
    const int panel = starts.right + COLUMN_OFFSET(area.column_first);
    float4 sums[ROWS][VECTORS], next_right[RIGHT_SHARE];
    float next_left[LEFT_SHARE];
    int rows[LEFT_SHARE], tap = 0, depth = 0;

    UNROLL for (int i = 0; i < LEFT_SHARE; i++)
        rows[i] = ROW_OFFSET(min(area.row_first + (int)(member + i * GROUP) / STEP, area.row_end - 1));
    UNROLL for (int i = 0; i < ROWS * VECTORS; i++)
        sums[i / VECTORS][i % VECTORS] = 0;
    FETCH()
    for (int steps = TAP_COUNT * ((arguments.depth + STEP - 1) / STEP); steps > 0; steps--) {
        UNROLL for (int i = 0; i < LEFT_SHARE; i++)
            left_tile[member % STEP][(member + i * GROUP) / STEP] = next_left[i];
        UNROLL for (int i = 0; i < RIGHT_SHARE; i++)
            right_tile[member + i * GROUP] = next_right[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        depth += STEP;
        tap += depth >= arguments.depth;
        depth = depth >= arguments.depth ? 0 : depth;
        if (steps > 1)
            FETCH()
        _Pragma("unroll 4") for (int k = 0; k < STEP; k++)
            UNROLL for (int j = 0; j < VECTORS; j++)
                UNROLL for (int i = 0; i < ROWS; i++)
                    sums[i][j] += left_tile[k][own_row + i] * right_tile[k * PANEL / 4 + j * ACROSS + own_column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLL for (int i = 0; i < ROWS * VECTORS; i++) {
        const int row = area.row_first + own_row + i / VECTORS;
        const int column = area.column_first + 4 * (i % VECTORS * ACROSS + own_column);

        if (row < area.row_end && column < area.column_end)
            FINISH_PRODUCT(sums[i / VECTORS][i % VECTORS], row, column);
    }
}
