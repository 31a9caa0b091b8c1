/* What the two product kernels share. They compute output = left * right for each matrix of a batch, and apply the
 * epilogue. `right` is packed in panels of PANEL columns. With GATHERED, which makes this a convolution, `left` is read
 * once for each tap: the table has each row's offset, and then each tap's. */

#define PRODUCT_PARAMETERS                                                                           \
    uint items, prt_cl_product_arguments arguments, OUTPUT(output), INPUT(left), INPUT(right), INPUT(table) \
        EACH_OPERAND(DECLARE_OPERAND)

typedef struct matrices {
    int output, left, right, operands[PRT_CL_MAX_STAGES];
} matrices;

#define OPERAND_START(number) starts.operands[number]

#define FIND_MATRICES(starts, position)                                                \
    matrices starts = {0};                                                             \
    UNROLL for (int axis = 0; axis < PRT_CL_MAX_BATCH_AXES; axis++) {                  \
        if (axis < arguments.batch_rank) {                                             \
            const int coordinate = take(&position, arguments.batch[axis].length);      \
            starts.output += coordinate * arguments.batch[axis].output;                \
            starts.left += coordinate * arguments.batch[axis].left;                    \
            starts.right += coordinate * arguments.batch[axis].right;                  \
            UNROLL for (int number = 0; number < PRT_CL_MAX_STAGES; number++)             \
                starts.operands[number] += coordinate * arguments.batch[axis].operands[number]; \
        }                                                                              \
    }

#if GATHERED
#define TAP_COUNT arguments.taps
#define ROW_OFFSET(row) LOAD(table, row)
#define TAP_OFFSET(tap) LOAD(table, arguments.blocks.rows + (tap))
#else
#define TAP_COUNT 1
#define ROW_OFFSET(row) ((row) * arguments.left_stride)
#define TAP_OFFSET(tap) 0
#endif

/* Where a column's first element lies in its packed matrix. */
#define COLUMN_OFFSET(column) ((uint)(column) / PANEL * PANEL * TAP_COUNT * arguments.depth + (uint)(column) % PANEL)

#define FINISH_PRODUCT(sum, row, column) \
    FINISH(sum, row, column, starts.output + (row) * arguments.output_stride, (int)arguments.blocks.columns)
