/* Finishes a vector of results at a row and column, and stores it. name_VARIES says whether an operand varies along the
 * columns. A kernel with batches defines OPERAND_START(number) before it uses this. */

#define CONSTANTS arguments.epilogue.stages
#define OPERAND_ROW(number) (OPERAND_START(number) + result_row * arguments.epilogue.row_strides[number])
#define OPERAND(name, number) \
    (name##_VARIES ? LOAD_VECTOR(name, OPERAND_ROW(number) + result_column) : (vec)LOAD(name, OPERAND_ROW(number)))

#define FINISH(sum, row, column, row_start, columns)                                       \
    do {                                                                                   \
        const int result_row = (row), result_column = (column);                            \
        vec value = (sum);                                                                 \
        STAGES                                                                             \
        STORE_LANES(output, (row_start) + result_column, value, (columns) - result_column); \
    } while (0)
