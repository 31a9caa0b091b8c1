/* The GEMM for CPUs. A work-item is a core's task: a cache block of rows by one panel of B, which it takes a tile at a
 * time. The tile's accumulators fill the vector registers. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/common/factors.cl"
#include "kernels/opencl/gemm/gemm_common.cl"
#include "kernels/opencl/gemm/compact_b.cl"

#define CACHE_LINE_BYTES 64

/* A row alone waits for its additions, and takes about a third of a tile's time. */
#define MAX_SINGLE_ROWS 2

/* Vector j of the row of B that is so many steps after k, where k + step is in the same quad. */
#if B_BITS
#define B_ROW(j, step) B_WEIGHTS(k / 4, k % 4 + (step), area.column_first + (j)*WIDTH)
#else
#define B_ROW(j, step) GET_VECTOR(b, next_b + (j)*WIDTH)
#endif

/* Adds the products at one k. `factor` is the element of row i. */
#define ADD_STEP(height, step, factor)                      \
    do {                                                    \
        vec columns[TILE_VECTORS];                          \
        FOR_UNROLLED(j, TILE_VECTORS)                       \
            columns[j] = B_ROW(j, step);                    \
        FOR_UNROLLED(i, height) {                           \
            const float element = (factor);                 \
            FOR_UNROLLED(j, TILE_VECTORS)                   \
                accumulators[i][j] += element * columns[j]; \
        }                                                   \
        next_b += B_BITS ? 0 : PANEL_WIDTH;                 \
    } while (0)

/* A single row takes eight of B's at a time, where those are in blocks. */
#if B_HAS_BLOCKS
#define OCTET_FACTOR(step) \
    (a_HALF ? LANE(GET(a_HALF, 4, runs[0] + k + step / 4 * 4), step % 4) : GET_FACTOR(a, runs[0] + k + step))
#define ADD_OCTETS(height)                         \
    for (; height == 1 && k + 8 <= args.k; k += 8) \
        FOR_UNROLLED(j, TILE_VECTORS)              \
    B_ADD_OCTET(accumulators[0][j], OCTET_FACTOR, k / 8, area.column_first + j * WIDTH)
#else
#define ADD_OCTETS(height)
#endif

/* Fills `results` with `height` rows of the product, from `row` on. A core broadcasts a float straight from memory, but
 * converts halves best four at a time. While it works on this panel, it prefetches the next: a cache line at each k. */
#define MULTIPLY_ROWS(height)                                                                                 \
    do {                                                                                                      \
        vec accumulators[height][TILE_VECTORS];                                                               \
        CURSOR(b) next_b = panel;                                                                             \
        FOR_UNROLLED(i, height)                                                                               \
            FOR_UNROLLED(j, TILE_VECTORS)                                                                     \
                accumulators[i][j] = 0;                                                                       \
        for (int tap = 0; tap < TAP_COUNT; tap++) {                                                           \
            const uint2 tap_entry = TAP_ENTRY(tap);                                                           \
            CURSOR(a) runs[height];                                                                           \
            size_t k = 0;                                                                                     \
            FOR_UNROLLED(i, height)                                                                           \
                runs[i] = RUN(ROW_ENTRY(row + i), tap_entry, 0);                                              \
            ADD_OCTETS(height);                                                                               \
            for (; (a_HALF || B_BITS) && k + 4 <= args.k; k += 4) {                                           \
                float4 four[height];                                                                          \
                FOR_UNROLLED(i, height)                                                                       \
                    four[i] = GET(a_HALF, 4, runs[i] + k);                                                    \
                FOR_UNROLLED(step, 4)                                                                         \
                    ADD_STEP(height, step, a_HALF ? LANE(four[i], step) : GET_FACTOR(a, runs[i] + k + step)); \
            }                                                                                                 \
            NO_UNROLL                                                                                         \
            for (; k < args.k; k++) {                                                                         \
                ADD_STEP(height, 0, GET_FACTOR(a, runs[i] + k));                                              \
                PREFETCH(prefetched);                                                                         \
                prefetched += prefetch_step;                                                                  \
            }                                                                                                 \
        }                                                                                                     \
        FOR_UNROLLED(i, height)                                                                               \
            FOR_UNROLLED(j, TILE_VECTORS)                                                                     \
                results[i][j] = accumulators[i][j];                                                           \
    } while (0)

KERNEL gemm_cpu(GEMM_PARAMETERS)
{
    BEGIN_PATCH(area);
    FIND_MATRICES(area.outer);
    CURSOR(b) const panel = AT(b) + (B_BITS ? 0 : b_start + COLUMN_OFFSET(area.column_first));
    const size_t weight_bytes = b_HALF ? 2 : 4;
    const size_t panel_bytes = B_BITS ? 0 : (size_t)TAP_COUNT * args.k * PANEL_WIDTH * weight_bytes;
    size_t prefetched = (size_t)panel + panel_bytes;

    for (int row = area.row_first, height; row < area.row_end; row += height) {
        const size_t prefetch_step = prefetched < (size_t)panel + 2 * panel_bytes ? CACHE_LINE_BYTES : 0;

        /* Unrolling the epilogue for every row would make the program long. A loop indexes its array at run time, which
         * puts that in memory, so it works on a copy and the accumulators stay in registers. */
        vec results[TILE_ROWS][TILE_VECTORS];

        height = area.row_end - row > MAX_SINGLE_ROWS ? min(TILE_ROWS, area.row_end - row) : 1;
        if (height == 1)
            MULTIPLY_ROWS(1);
        else
            MULTIPLY_ROWS(TILE_ROWS);
        NO_UNROLL
        for (int i = 0; i < height; i++)
            FOR_UNROLLED(j, TILE_VECTORS)
                STORE_RESULT(results[i][j], row + i, area.column_first + j * WIDTH);
    }
}
