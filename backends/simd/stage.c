/* Choosing the micro-kernel of a stage, and giving it rows that fill its vectors. */
#include "backends/simd/stage.h"

/* This many rows of any length together are a whole number of vectors. */
enum { JOINED_ROWS = PRT_MAX_LANES };

static prt_elementwise_kernel *power_kernel(const prt_elementwise_kernels *kernels, const prt_stage *stage)
{
    const float exponent = stage->source == PRT_OPERAND_SCALAR && !stage->reversed ? stage->scalar : 0;

    if (exponent == 2)
        return kernels->square;
    if (exponent == 3)
        return kernels->cube;
    if (exponent == 1)
        return kernels->functions[PRT_IDENTITY];
    return kernels->functions[exponent == -1 ? PRT_RECIPROCAL : PRT_POW];
}

bool prt_simd_stage_for(prt_isa isa, const prt_stage *stage, prt_simd_stage *prepared)
{
    const prt_elementwise_kernels *kernels = prt_elementwise_kernels_for(isa);

    *prepared = (prt_simd_stage){.kernel = kernels->functions[stage->function],
                                 .reversed = stage->reversed && prt_function_arity(stage->function) == 2,
                                 .alpha = stage->alpha,
                                 .beta = stage->beta};
    if (prt_stage_is_clamp(stage, &prepared->alpha, &prepared->beta)) {
        prepared->kernel = kernels->functions[PRT_CLIP];
        prepared->reversed = false;
    } else if (stage->function == PRT_ELU) {
        prepared->kernel = kernels->functions[PRT_SELU];
        prepared->beta = 1;
    } else if (stage->function == PRT_POW) {
        prepared->kernel = power_kernel(kernels, stage);
    }
    return prepared->kernel != NULL;
}

/* Whether each row goes on where the one before it ends. */
static bool is_one_row(const prt_matrix *matrix, size_t columns)
{
    return matrix->row_stride == matrix->column_stride * (ptrdiff_t)columns;
}

/* Makes an operand fit rows that are JOINED_ROWS times as long: as it is, or by repeating its only row in `copy`. */
static prt_matrix joined(prt_matrix matrix, size_t columns, float *copy)
{
    if (is_one_row(&matrix, columns))
        return (prt_matrix){matrix.data, matrix.row_stride * JOINED_ROWS, matrix.column_stride};
    for (size_t row = 0; row < JOINED_ROWS; row++)
        for (size_t column = 0; column < columns; column++)
            copy[row * columns + column] = *prt_matrix_at(matrix, 0, column).data;
    return (prt_matrix){copy, 0, 1};
}

/* Rows shorter than a vector, such as the pixels of a colour image, go many at a time. `args` is left with the rows
 * that remain. */
static void apply_to_short_rows(prt_elementwise_kernel *kernel, prt_elementwise_args *args)
{
    const size_t columns = args->target.columns, done = args->target.rows / JOINED_ROWS * JOINED_ROWS;
    float x[JOINED_ROWS * PRT_MAX_LANES], y[JOINED_ROWS * PRT_MAX_LANES];
    prt_elementwise_args long_rows = *args;

    long_rows.target = prt_contiguous_matrix(args->target.data, done / JOINED_ROWS, columns * JOINED_ROWS);
    long_rows.x = joined(args->x, columns, x);
    long_rows.y = joined(args->y, columns, y);
    kernel(&long_rows);
    args->target = prt_submatrix(args->target, done, args->target.rows - done, 0, columns);
    args->x = prt_matrix_at(args->x, done, 0);
    args->y = prt_matrix_at(args->y, done, 0);
}

void prt_simd_stage_apply(const prt_simd_stage *stage, prt_matrix source, prt_out_matrix target, size_t row,
                          size_t column)
{
    const prt_matrix operand = stage->operand.data ? prt_matrix_at(stage->operand, row, column) : source;
    prt_elementwise_args args = {.target = target,
                                 .x = stage->reversed ? operand : source,
                                 .y = stage->reversed ? source : operand,
                                 .alpha = stage->alpha,
                                 .beta = stage->beta};
    const bool is_contiguous = target.row_stride == (ptrdiff_t)target.columns;
    const bool x_is_row = is_one_row(&args.x, target.columns), y_is_row = is_one_row(&args.y, target.columns);

    /* Rows that follow one another are one long row, with a single partial vector. */
    if (is_contiguous && x_is_row && y_is_row) {
        args.target.columns *= target.rows;
        args.target.rows = 1;
    } else if (is_contiguous && target.columns < PRT_MAX_LANES && target.rows >= 2 * JOINED_ROWS &&
               (x_is_row || args.x.row_stride == 0) && (y_is_row || args.y.row_stride == 0)) {
        apply_to_short_rows(stage->kernel, &args);
    }
    stage->kernel(&args);
}
