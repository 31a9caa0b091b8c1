/* A tile of accumulators in registers, for the GEMM kernels that read A and B straight from global memory. */

/* Declares a tile of zeros from `first_row` on, and its rows' offsets in A. Rows past the end of the patch `area`
 * repeat the last one, so that the loop over K needs no test. */
#define BEGIN_TILE(accumulators, row_offsets, first_row)                     \
    vec accumulators[TILE_ROWS][TILE_VECTORS];                               \
    int row_offsets[TILE_ROWS];                                              \
    FOR_UNROLLED(i, TILE_ROWS) {                                             \
        row_offsets[i] = ROW_OFFSET(min((first_row) + i, area.row_end - 1)); \
        FOR_UNROLLED(j, TILE_VECTORS)                                        \
            accumulators[i][j] = 0;                                          \
    }

/* Adds the products at `count` consecutive k, as a GPU does best. */
INLINE void add_steps(vec accumulators[TILE_ROWS][TILE_VECTORS], global const a_TYPE *a,
                      const int row_offsets[TILE_ROWS], global const b_TYPE *b, int count)
{
    for (; count >= 4; count -= 4, a += 4, b += 4 * PANEL_WIDTH)
        add_four_steps(accumulators, a, row_offsets, b);
    NO_UNROLL
    for (; count > 0; count--, a++, b += PANEL_WIDTH)
        add_one_step(accumulators, a, row_offsets, b);
}
