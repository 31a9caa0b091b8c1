/* The product for CPUs and mobile GPUs: a work-item keeps ROWS by VECTORS sums in registers, and reads straight from
 * global memory. On a GPU, neighbouring work-items read neighbouring columns of one panel and the same rows. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"
#include "kernels/opencl/gemm/gemm_common.cl"

#define EACH_ROW(i) UNROLL for (int i = 0; i < ROWS; i++)
#define EACH_VECTOR(j) UNROLL for (int j = 0; j < VECTORS; j++)

#if HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define TERM half
#define LOADS_HALF(name) 0

/* Not every library has the conversions of half vectors. */
INLINE float4 widened(half4 terms)
{
    return (float4)(terms.x, terms.y, terms.z, terms.w);
}
#else
#define TERM float
#define LOADS_HALF(name) name##_HALF
#endif

/* Adds to `terms` the products at one depth. `factor` may use the row number i. */
#define ACCUMULATE(terms, factor)                                            \
    {                                                                        \
        VECTOR(TERM) columns[VECTORS];                                       \
        EACH_VECTOR(j)                                                       \
            columns[j] = GET(LOADS_HALF(right), WIDTH, weights + j * WIDTH); \
        EACH_ROW(i) {                                                        \
            const TERM scale = (factor);                                     \
            EACH_VECTOR(j)                                                   \
                terms[i][j] += scale * columns[j];                           \
        }                                                                    \
        weights += PANEL;                                                    \
    }

#define ACCUMULATE_FOUR(terms)                                 \
    PASTE(TERM, 4) factors[ROWS];                              \
    EACH_ROW(i)                                                \
        factors[i] = GET(LOADS_HALF(left), 4, line + rows[i]); \
    ACCUMULATE(terms, factors[i].x)                            \
    ACCUMULATE(terms, factors[i].y)                            \
    ACCUMULATE(terms, factors[i].z)                            \
    ACCUMULATE(terms, factors[i].w)

/* Half arithmetic adds at most four products before they join the float sums. */
#if HALF_ARITHMETIC
#define INTO_SUMS(statements)                                           \
    {                                                                   \
        VECTOR(half) terms[ROWS][VECTORS] = {0};                        \
        statements                                                      \
        EACH_ROW(i)                                                     \
            EACH_VECTOR(j)                                              \
                sums[i][j] += widened(terms[i][j]); \
    }
#else
#define terms sums
#define INTO_SUMS(statements) {statements}
#endif

/* While a core works on one panel, it fetches the next from memory, a cache line at each depth. */
#ifdef PREFETCH
#define FETCH_AHEAD() PREFETCH(ahead), ahead += pace
#else
#define FETCH_AHEAD() 0
#endif

/* With PARTS, so many work-items share a tile, each with a stretch of the depth, and the first stores their total. */
#define GROUP_TILES (GROUP / PARTS)

KERNEL gemm_direct(PRODUCT_PARAMETERS)
{
#if PARTS > 1
    local vec partial_sums[GROUP];
    const uint item = get_group_id(0) * GROUP_TILES + get_local_id(0) % GROUP_TILES;
    const int part = get_local_id(0) / GROUP_TILES, stretch = (arguments.depth + 4 * PARTS - 1) / (4 * PARTS) * 4;
#else
    const uint item = get_global_id(0);
    const int part = 0, stretch = arguments.depth;

    if (item >= items)
        return;
#endif
    block area = block_of(min(item, arguments.tiles - 1), arguments.blocks);
    FIND_MATRICES(starts, area.outer)

    global const right_TYPE *const panel = AT(right) + starts.right + COLUMN_OFFSET(area.column_first);
    const size_t panel_bytes = (size_t)TAP_COUNT * arguments.depth * PANEL * (right_HALF ? 2 : 4);
    size_t ahead = (size_t)panel + panel_bytes;

    FOR_STEPS(row, area.row_first, area.row_end, ROWS) {
        const size_t pace = ahead < (size_t)panel + 2 * panel_bytes ? 64 : 0;
        vec sums[ROWS][VECTORS];
        int rows[ROWS];

        EACH_ROW(i) {
            rows[i] = ROW_OFFSET(min(row + i, area.row_end - 1));
            EACH_VECTOR(j)
                sums[i][j] = 0;
        }
        for (int tap = 0; tap < TAP_COUNT; tap++) {
            global const left_TYPE *line = AT(left) + starts.left + TAP_OFFSET(tap) + part * stretch;
            global const right_TYPE *weights = panel + (tap * arguments.depth + part * stretch) * PANEL;
            int remaining = min(stretch, arguments.depth - part * stretch);

#if !ON_CPU || left_HALF
            for (; remaining >= 4; remaining -= 4, line += 4)
                INTO_SUMS(ACCUMULATE_FOUR(terms))
#endif
            NO_UNROLL for (; remaining > 0; remaining--, line++, FETCH_AHEAD())
                INTO_SUMS(ACCUMULATE(terms, GET(LOADS_HALF(left), 1, line + rows[i])))
        }

#if PARTS > 1
        EACH_ROW(i) {
            EACH_VECTOR(j) {
                partial_sums[get_local_id(0)] = sums[i][j];
                barrier(CLK_LOCAL_MEM_FENCE);
                for (int other = 1; other < PARTS && part == 0; other++)
                    sums[i][j] += partial_sums[get_local_id(0) + other * GROUP_TILES];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        if (part != 0 || item >= arguments.tiles)
            return;
#endif
#if ON_CPU
        /* A loop over a copy keeps the program short, and the sums in registers. */
        vec results[ROWS][VECTORS];

        EACH_ROW(i)
            EACH_VECTOR(j)
                results[i][j] = sums[i][j];
        NO_UNROLL for (int i = 0; i < min(ROWS, area.row_end - row); i++)
#else
#define results sums
        EACH_ROW(i)
#endif
            EACH_VECTOR(j)
                if (row + i < area.row_end && area.column_first + j * WIDTH < area.column_end)
                    FINISH_PRODUCT(results[i][j], row + i, area.column_first + j * WIDTH);
    }
}
