/* Applies the epilogue to a vector of results, and stores it in `output`. The results are seen as rows and columns. The
 * host defines name_VARIES for each operand: whether it varies along the columns. The kernel defines
 * OPERAND_START(number), the offset in that operand of the matrix at hand. */

#define CONSTANTS args.epilogue.stages
#define OPERAND_ROW(number) (OPERAND_START(number) + result_row * args.epilogue.row_strides[number])
#define OPERAND(name, number) \
    (name##_VARIES ? LOAD_VECTOR(name, OPERAND_ROW(number) + result_column) : (vec)LOAD(name, OPERAND_ROW(number)))

/* `row_start` is the offset of the row in the output, and lanes at or past `columns` are not stored. */
#define STORE_WITH_EPILOGUE(sum, row, column, row_start, columns)                         \
    do {                                                                                  \
        const int result_row = (row), result_column = (column);                           \
        vec value = (sum);                                                                \
        STAGES                                                                            \
        STORE_LANES(output, (row_start) + result_column, value, (columns)-result_column); \
    } while (0)
