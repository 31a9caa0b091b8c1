/* The innermost steps of a GEMM whose tile is in registers, in float arithmetic. `a + row_offsets[i]` is where row i of
 * the tile is in A at the present k, and `b` is where the tile's columns are in B's panel. */
#if !HALF_ARITHMETIC

INLINE void load_b(vec columns[TILE_VECTORS], global const b_TYPE *b)
{
    FOR_UNROLLED(j, TILE_VECTORS)
        columns[j] = GET(b_HALF, WIDTH, b + j * WIDTH);
}

INLINE void add_to_row(vec accumulators[TILE_VECTORS], float factor, const vec columns[TILE_VECTORS])
{
    FOR_UNROLLED(j, TILE_VECTORS)
        accumulators[j] += factor * columns[j];
}

/* Adds the products at one k. */
INLINE void add_one_step(vec accumulators[TILE_ROWS][TILE_VECTORS], global const a_TYPE *a,
                         const int row_offsets[TILE_ROWS], global const b_TYPE *b)
{
    vec columns[TILE_VECTORS];

    load_b(columns, b);
    FOR_UNROLLED(i, TILE_ROWS)
        add_to_row(accumulators[i], GET(a_HALF, 1, a + row_offsets[i]), columns);
}

/* Adds the products at four consecutive k, with one load for each row of A. */
INLINE void add_four_steps(vec accumulators[TILE_ROWS][TILE_VECTORS], global const a_TYPE *a,
                           const int row_offsets[TILE_ROWS], global const b_TYPE *b)
{
    float4 factors[TILE_ROWS];

    FOR_UNROLLED(i, TILE_ROWS)
        factors[i] = GET(a_HALF, 4, a + row_offsets[i]);
    FOR_UNROLLED(step, 4) {
        vec columns[TILE_VECTORS];

        load_b(columns, b + step * PANEL_WIDTH);
        FOR_UNROLLED(i, TILE_ROWS) {
            add_to_row(accumulators[i], factors[i].x, columns);
            factors[i] = factors[i].yzwx;
        }
    }
}

#endif
