/* The steps of gemm_step_float.cl in half arithmetic, for an A and a B of halves and a WIDTH of 4. To limit the
 * rounding, at most four products are summed in half before they join the float accumulators. */
#if HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

INLINE void load_b(half4 columns[TILE_VECTORS], global const half *b)
{
    FOR_UNROLLED(j, TILE_VECTORS)
        columns[j] = vload4(0, b + j * 4);
}

INLINE void add_to_row(half4 sums[TILE_VECTORS], half factor, const half4 columns[TILE_VECTORS])
{
    FOR_UNROLLED(j, TILE_VECTORS)
        sums[j] += factor * columns[j];
}

/* This converts lane by lane, because not every driver's library has convert_float4 for halves. */
INLINE void add_in_float(vec accumulators[TILE_ROWS][TILE_VECTORS], half4 sums[TILE_ROWS][TILE_VECTORS])
{
    FOR_EACH_ACCUMULATOR(i, j)
        accumulators[i][j] += (float4)(sums[i][j].x, sums[i][j].y, sums[i][j].z, sums[i][j].w);
}

INLINE void add_one_step(vec accumulators[TILE_ROWS][TILE_VECTORS], global const half *a,
                         const int row_offsets[TILE_ROWS], global const half *b)
{
    half4 sums[TILE_ROWS][TILE_VECTORS] = {0};
    half4 columns[TILE_VECTORS];

    load_b(columns, b);
    FOR_UNROLLED(i, TILE_ROWS)
        add_to_row(sums[i], a[row_offsets[i]], columns);
    add_in_float(accumulators, sums);
}

INLINE void add_four_steps(vec accumulators[TILE_ROWS][TILE_VECTORS], global const half *a,
                           const int row_offsets[TILE_ROWS], global const half *b)
{
    half4 sums[TILE_ROWS][TILE_VECTORS] = {0};
    half4 factors[TILE_ROWS];

    FOR_UNROLLED(i, TILE_ROWS)
        factors[i] = vload4(0, a + row_offsets[i]);
    FOR_UNROLLED(step, 4) {
        half4 columns[TILE_VECTORS];

        load_b(columns, b + step * PANEL_WIDTH);
        FOR_UNROLLED(i, TILE_ROWS) {
            add_to_row(sums[i], factors[i].x, columns);
            factors[i] = factors[i].yzwx;
        }
    }
    add_in_float(accumulators, sums);
}

#endif
