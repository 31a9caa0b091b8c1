/* The GEMM for mobile GPUs, and for small problems on others: a work-item computes one tile, and reads straight from
 * global memory. Neighbouring work-items read neighbouring columns of one panel, and the same rows of A. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/gemm/gemm_common.cl"
#include "kernels/opencl/gemm/gemm_step_float.cl"
#include "kernels/opencl/gemm/gemm_step_half.cl"
#include "kernels/opencl/gemm/gemm_tile.cl"

KERNEL gemm_direct(GEMM_PARAMETERS)
{
    BEGIN_PATCH(area);
    FIND_MATRICES(starts, area.outer);
    BEGIN_TILE(accumulators, row_offsets, area.row_first);
    global const b_TYPE *const panel = AT(b) + starts.b + COLUMN_OFFSET(area.column_first);

    for (int tap = 0; tap < TAP_COUNT; tap++)
        add_steps(accumulators, AT(a) + starts.a + TAP_OFFSET(tap), row_offsets, panel + tap * args.k * PANEL_WIDTH,
                  args.k);
    FOR_EACH_ACCUMULATOR(i, j)
        STORE_RESULT(accumulators[i][j], area.row_first + i, area.column_first + j * WIDTH);
}
