/* What the GEMM kernels share. Each computes C = A * B for every matrix of a batch, applies the epilogue, and stores
 * the result in `output`. A is M by K, with consecutive elements along K. B is K by N, packed by pack_b.cl into panels
 * of PANEL_WIDTH columns. M and N are the rows and columns of `args.patches`. The batch has at most BATCH_AXES axes.
 * compact_b.cl has the other formats of B.
 *
 * With INDIRECT, which makes the GEMM a convolution, K is `args.taps` runs of `args.k` elements. An indirection buffer
 * says where they are in A: it has an entry for each row and then one for each tap. An entry is an offset and a mask,
 * and a run begins at the sum of the offsets. With PADDED, a run whose two masks share a bit lies in the padding. The
 * buffer then ends with a run of zeros, at `args.zeros`, to be read in its place.
 *
 * A work-item keeps a tile of TILE_ROWS by TILE_VECTORS vectors of accumulators in registers. The kernels are:
 *
 *   gemm_cpu.cl      a core takes many tiles down one panel
 *   gemm_direct.cl   a GPU's work-item takes one tile, or a part of its K, and reads straight from global memory
 *   gemm_local.cl    a work-group shares A and B through local memory */

#define GEMM_PARAMETERS                                                                  \
    uint items, prt_cl_gemm_args args, OUTPUT(output), FACTOR_INPUT(a), FACTOR_INPUT(b), \
        INPUT(indirection) EACH_OPERAND(DECLARE_OPERAND)

#define FOR_EACH_ACCUMULATOR(i, j) \
    FOR_UNROLLED(i, TILE_ROWS)     \
        FOR_UNROLLED(j, TILE_VECTORS)

/* Declares where the matrix at a flat position in the batch begins in each tensor, and uses that position up. */
#define FIND_MATRICES(position)                                                                                      \
    int output_start = 0, a_start = 0, b_start = 0 EACH_OPERAND(DECLARE_START);                                      \
    FOR_UNROLLED(axis, BATCH_AXES) {                                                                                 \
        if (BATCH_AXES == 1 || axis < args.batch_rank) {                                                             \
            const int coordinate = BATCH_AXES == 1 ? position : take_coordinate(&position, args.batch[axis].length); \
            output_start += coordinate * args.batch[axis].output;                                                    \
            a_start += coordinate * args.batch[axis].a;                                                              \
            b_start += coordinate * args.batch[axis].b;                                                              \
            EACH_OPERAND(ADD_TO_START)                                                                               \
        }                                                                                                            \
    }
#define OPERAND_START(number) operand_start##number
#define DECLARE_START(name, number) , OPERAND_START(number) = 0
#define ADD_TO_START(name, number) OPERAND_START(number) += coordinate * args.batch[axis].operands[number];

/* The entries of a row and of a tap, as offsets in a matrix of A. Rows past the end of the patch `area` repeat the
 * last one, so that the loop over K needs no test. */
#if INDIRECT
#define TAP_COUNT args.taps
#define ENTRY(index) (*(global const uint2 *)ADDRESS(indirection, 2 * (index)))
#define ROW_ENTRY(row) ENTRY(min(row, area.row_end - 1))
#define TAP_ENTRY(tap) ENTRY(args.patches.rows + (tap))
#else
#define TAP_COUNT 1
#define ROW_ENTRY(row) (uint2)(min(row, area.row_end - 1) * args.a_stride, 0)
#define TAP_ENTRY(tap) (uint2)0
#endif

/* A cursor at the element `k` of a run. */
#define INSIDE_RUN(row_entry, tap_entry, k) CURSOR_AT(a, (int)(a_start + (row_entry).x + (tap_entry).x + (k)))
#define IS_PADDING(row_entry, tap_entry) (PADDED && ((row_entry).y & (tap_entry).y) != 0)
#if PADDED
#define RUN(row_entry, tap_entry, k)                                                \
    (IS_PADDING(row_entry, tap_entry) ? (CURSOR(a))ADDRESS(indirection, args.zeros) \
                                      : INSIDE_RUN(row_entry, tap_entry, k))
#else
#define RUN INSIDE_RUN
#endif

/* Where a column's first element lies in a packed matrix of B: after the whole panels before it. */
#define COLUMN_OFFSET(column) \
    ((uint)(column) / PANEL_WIDTH * PANEL_WIDTH * TAP_COUNT * args.k + (uint)(column) % PANEL_WIDTH)

/* Stores one accumulator, after the epilogue, unless it lies outside the patch `area`. */
#define STORE_RESULT(accumulator, row, column)                                                     \
    do {                                                                                           \
        if ((row) < area.row_end && (column) < area.column_end)                                    \
            STORE_WITH_EPILOGUE(accumulator, row, column, output_start + (row)*args.output_stride, \
                                (int)args.patches.columns);                                        \
    } while (0)

/* Stores a GPU's accumulators, whose vectors are `spacing` columns apart. See EXCHANGE. */
#define STORE_TILE(first_row, first_column, spacing)                                                                 \
    FOR_UNROLLED(stored, TILE_ROWS * TILE_VECTORS) {                                                                 \
        const int number = TILE_ROWS * TILE_VECTORS - 1 - stored;                                                    \
        float4 last = 0;                                                                                             \
        FOR_EACH_ACCUMULATOR(i, j)                                                                                   \
            EXCHANGE(float4, last, accumulators[i][j]);                                                              \
        STORE_RESULT(last, (first_row) + number / TILE_VECTORS, (first_column) + number % TILE_VECTORS * (spacing)); \
    }

/* One of four factors, by a number that is known when the loop is unrolled. */
#define LANE(four, number) ((number) < 2 ? PAIR_LANE((four).lo, number) : PAIR_LANE((four).hi, number))
#define PAIR_LANE(two, number) ((number) % 2 == 0 ? (two).x : (two).y)
