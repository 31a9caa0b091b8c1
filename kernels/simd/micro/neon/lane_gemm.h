/* NEON's loop along K, for floats and for dot products of bytes.
 *
 * A step along K takes 32 bits of each row of A, and a row of B. NEON multiplies by one lane of a register, so one load
 * of A serves several steps. The widest tile then needs every register: 24 accumulators, 6 rows of A and 2 vectors of
 * B. Compilers reorder such a loop until it spills, so each instruction is a volatile statement, which keeps its place.
 * The compiler still allocates the registers, and one source serves every tile. */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_LANE_GEMM_H
#define PRT_KERNELS_SIMD_MICRO_NEON_LANE_GEMM_H

#include "kernels/simd/micro/neon/instructions.h"
#include "kernels/simd/micro/tile.h"

#if HAS_NEON

enum { MAX_TILE_ROWS = 8 };

/* An in-order core waits for every load that misses L1. This is about the latency of L2, in bytes of B. */
enum { B_PREFETCH_BYTES = 512, PREFETCHED_LINE = 64 };

/* `index` counts the vectors of B in a block of steps. */
INLINE void multiply_column(vector acc[][NR_VECTORS], const a_register *a, vector b, size_t index, tile_shape shape,
                            lane_kind kind)
{
    UNROLL
    for (size_t row = 0; row < shape.rows; row++)
        multiply_by_lane(&acc[row][index % shape.vectors], b, a[row], index / shape.vectors, kind);
}

/* For an out-of-order core, which renames B's two registers and so runs their loads ahead by itself. */
INLINE void multiply_block(vector acc[][NR_VECTORS], const void **rows, const char **b, tile_shape shape,
                           lane_kind kind)
{
    a_register a[MAX_TILE_ROWS];

    UNROLL
    for (size_t row = 0; row < shape.rows; row++)
        a[row] = load_next_steps(&rows[row]);
    UNROLL
    for (size_t index = 0; index < BLOCK_STEPS * shape.vectors; index += 2) {
        vector first, second;

        load_next_pair(b, &first, &second);
        multiply_column(acc, a, first, index, shape, kind);
        multiply_column(acc, a, second, index + 1, shape, kind);
    }
}

/* For an in-order core. Each vector of B is loaded a column before its use, and by itself, since such a core issues
 * nothing else beside the load of a pair. */
INLINE void multiply_block_in_order(vector acc[][NR_VECTORS], const void **rows, const char **b, tile_shape shape,
                                    lane_kind kind)
{
    const size_t count = BLOCK_STEPS * shape.vectors;
    a_register a[MAX_TILE_ROWS];
    vector current = load_in_place(*b);

    UNROLL
    for (size_t row = 0; row < shape.rows; row++)
        a[row] = load_next_steps(&rows[row]);
    UNROLL
    for (size_t index = 0; index < count; index++) {
        const size_t offset = index * sizeof(vector);
        const vector next = index + 1 < count ? load_in_place(*b + offset + sizeof(vector)) : current;

        if (offset % PREFETCHED_LINE == 0)
            prefetch_to_l1((uintptr_t)*b + offset + B_PREFETCH_BYTES);
        multiply_column(acc, a, current, index, shape, kind);
        current = next;
    }
    *b += count * sizeof(vector);
}

INLINE void multiply_step(vector acc[][NR_VECTORS], const void **rows, const char *b, tile_shape shape, lane_kind kind)
{
    a_register a[MAX_TILE_ROWS];
    vector current = load_in_place(b);

    UNROLL
    for (size_t row = 0; row < shape.rows; row++)
        a[row] = load_next_step(&rows[row]);
    UNROLL
    for (size_t part = 0; part < shape.vectors; part++) {
        const vector next = part + 1 < shape.vectors ? load_in_place(b + (part + 1) * sizeof(vector)) : current;

        multiply_column(acc, a, current, part, shape, kind);
        current = next;
    }
}

/* Adds `steps` steps to the accumulators, and moves `rows` and `b` past them. The rows of B are `b_stride` bytes apart.
 * Nothing is read beyond the last step. */
INLINE void multiply_by_lanes(vector acc[][NR_VECTORS], const void **rows, const char **b, ptrdiff_t b_stride,
                              size_t steps, tile_shape shape, lane_kind kind)
{
    if (__builtin_expect(b_stride == (ptrdiff_t)(shape.vectors * sizeof(vector)), 1)) {
        for (size_t blocks = steps / BLOCK_STEPS; blocks > 0; blocks--)
            if (shape.is_in_order)
                multiply_block_in_order(acc, rows, b, shape, kind);
            else
                multiply_block(acc, rows, b, shape, kind);
        steps %= BLOCK_STEPS;
    }
    for (; steps > 0; steps--, *b += b_stride)
        multiply_step(acc, rows, *b, shape, kind);
}

#endif
#endif
