/* What the GEMM kernels share. Each computes C = A * B for every matrix of a batch, applies the epilogue, and stores
 * the result in `output`. A is M by K, with consecutive elements along K. B is K by N, packed by pack_b.cl into panels
 * of PANEL_WIDTH columns. M and N are the rows and columns of `args.patches`.
 *
 * With INDIRECT, which makes the GEMM a convolution, K is `args.taps` runs of `args.k` elements. An indirection buffer
 * says where they are in A: it has an offset for each row and then one for each tap, and a run begins at their sum.
 *
 * A work-item keeps a tile of TILE_ROWS by TILE_VECTORS vectors of accumulators in registers. The kernels are:
 *
 *   gemm_cpu.cl      a core takes many tiles down one panel
 *   gemm_direct.cl   a GPU's work-item takes one tile, and reads straight from global memory
 *   gemm_split_k.cl  several work-items share one tile, each with a part of K
 *   gemm_local.cl    a work-group shares A and B through local memory */

#define GEMM_PARAMETERS                                                    \
    uint items, prt_cl_gemm_args args, OUTPUT(output), INPUT(a), INPUT(b), \
        INPUT(indirection) EACH_OPERAND(DECLARE_OPERAND)

#define FOR_EACH_ACCUMULATOR(i, j) \
    FOR_UNROLLED(i, TILE_ROWS)     \
        FOR_UNROLLED(j, TILE_VECTORS)

/* Where one matrix of the batch begins in each tensor. */
typedef struct matrix_starts {
    int output, a, b, operands[PRT_CL_MAX_STAGES];
} matrix_starts;

/* Declares `starts` for the matrix at a flat position in the batch, and uses that position up. */
#define FIND_MATRICES(starts, position)                                                    \
    matrix_starts starts = {0};                                                            \
    FOR_UNROLLED(axis, PRT_CL_MAX_BATCH_AXES) {                                            \
        if (axis < args.batch_rank) {                                                      \
            const int coordinate = take_coordinate(&position, args.batch[axis].length);    \
            starts.output += coordinate * args.batch[axis].output;                         \
            starts.a += coordinate * args.batch[axis].a;                                   \
            starts.b += coordinate * args.batch[axis].b;                                   \
            FOR_UNROLLED(number, PRT_CL_MAX_STAGES)                                        \
                starts.operands[number] += coordinate * args.batch[axis].operands[number]; \
        }                                                                                  \
    }

#define OPERAND_START(number) starts.operands[number]

/* Offsets in a matrix of A. */
#if INDIRECT
#define TAP_COUNT args.taps
#define ROW_OFFSET(row) LOAD(indirection, row)
#define TAP_OFFSET(tap) LOAD(indirection, args.patches.rows + (tap))
#else
#define TAP_COUNT 1
#define ROW_OFFSET(row) ((row)*args.a_stride)
#define TAP_OFFSET(tap) 0
#endif

/* Where a column's first element lies in a packed matrix of B: after the whole panels before it. */
#define COLUMN_OFFSET(column) \
    ((uint)(column) / PANEL_WIDTH * PANEL_WIDTH * TAP_COUNT * args.k + (uint)(column) % PANEL_WIDTH)

/* Stores one accumulator, after the epilogue, unless it lies outside the patch `area`. */
#define STORE_RESULT(accumulator, row, column)                                                      \
    do {                                                                                            \
        if ((row) < area.row_end && (column) < area.column_end)                                     \
            STORE_WITH_EPILOGUE(accumulator, row, column, starts.output + (row)*args.output_stride, \
                                (int)args.patches.columns);                                         \
    } while (0)
