/* The GEMM for CPUs. A work-item is a core's task: a cache block of rows by one panel of B, which it takes a tile at a
 * time. The tile's accumulators fill the vector registers. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/gemm/gemm_common.cl"
#include "kernels/opencl/gemm/gemm_step_float.cl"
#include "kernels/opencl/gemm/gemm_step_half.cl"
#include "kernels/opencl/gemm/gemm_tile.cl"

#define CACHE_LINE_BYTES 64

KERNEL gemm_cpu(GEMM_PARAMETERS)
{
    BEGIN_PATCH(area);
    FIND_MATRICES(starts, area.outer);
    global const b_TYPE *const panel = AT(b) + starts.b + COLUMN_OFFSET(area.column_first);

    /* While a core works on this panel, it prefetches the next: a cache line at each k, until it has all of it. */
    const size_t panel_bytes = (size_t)TAP_COUNT * args.k * PANEL_WIDTH * (b_HALF ? 2 : 4);
    size_t prefetched = (size_t)panel + panel_bytes;

    for (int row = area.row_first; row < area.row_end; row += TILE_ROWS) {
        const size_t prefetch_step = prefetched < (size_t)panel + 2 * panel_bytes ? CACHE_LINE_BYTES : 0;
        BEGIN_TILE(accumulators, row_offsets, row);

        for (int tap = 0; tap < TAP_COUNT; tap++) {
            global const a_TYPE *a = AT(a) + starts.a + TAP_OFFSET(tap);
            global const b_TYPE *b = panel + tap * args.k * PANEL_WIDTH;
            int remaining = args.k;

            /* A core broadcasts a float straight from memory, but converts halves best four at a time. */
#if a_HALF
            for (; remaining >= 4; remaining -= 4, a += 4, b += 4 * PANEL_WIDTH)
                add_four_steps(accumulators, a, row_offsets, b);
#endif
            NO_UNROLL
            for (; remaining > 0; remaining--, a++, b += PANEL_WIDTH) {
                add_one_step(accumulators, a, row_offsets, b);
                PREFETCH(prefetched);
                prefetched += prefetch_step;
            }
        }

        /* Unrolling the epilogue for every row would make the program long. A loop indexes its array at run time, which
         * puts that in memory, so it works on a copy and the accumulators stay in registers. */
        vec results[TILE_ROWS][TILE_VECTORS];

        FOR_EACH_ACCUMULATOR(i, j)
            results[i][j] = accumulators[i][j];
        NO_UNROLL
        for (int i = 0; i < min(TILE_ROWS, area.row_end - row); i++)
            FOR_UNROLLED(j, TILE_VECTORS)
                STORE_RESULT(results[i][j], row + i, area.column_first + j * WIDTH);
    }
}
