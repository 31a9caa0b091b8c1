/* The reference kernels' GEMM. It widens A to doubles, and each task packs one panel of B and multiplies every row of A
 * by it. */
#include "kernels/ops/linalg/double_gemm.h"

#include <string.h>

#include "kernels/ops/common/doubles.h"

void prt_multiply_panel(const double *row, const double *panel, size_t k, double *sums, size_t count)
{
    double accumulators[PRT_PANEL_WIDTH] = {0};

    PRT_ASSERT(count <= PRT_PANEL_WIDTH);

    for (size_t i = 0; i < k; i++) {
#pragma GCC unroll 8
        for (size_t column = 0; column < PRT_PANEL_WIDTH; column++)
            accumulators[column] += row[i] * panel[i * PRT_PANEL_WIDTH + column];
    }
    memcpy(sums, accumulators, count * sizeof *sums);
}

prt_matrices prt_matmul_matrices(const prt_matmul_geometry *geometry, prt_matmul_operand operand,
                                 const prt_tensor *tensor)
{
    return (prt_matrices){
        .data = tensor->data, .type = tensor->type, .strides = prt_matmul_strides(geometry, operand, tensor)};
}

prt_matrices prt_dense_matrices(const double *values, const prt_shape *batch, size_t rows, size_t columns)
{
    prt_matrices matrices = {.data = values, .type = PRT_FLOAT64, .strides = {.row = (int64_t)columns, .column = 1}};
    size_t stride = rows * columns;

    for (size_t axis = batch->rank; axis-- > 0;) {
        matrices.strides.batch[axis] = (int64_t)stride;
        stride *= (size_t)batch->dims[axis];
    }
    return matrices;
}

static void load_row(const prt_matrices *matrices, int64_t offset, size_t count, double *values)
{
    if (matrices->strides.column == 1 && count > 0) {
        prt_load_doubles(matrices->data, matrices->type, (size_t)offset, count, values);
        return;
    }
    for (size_t column = 0; column < count; column++)
        values[column] = prt_load_double(matrices->data, matrices->type,
                                         (size_t)(offset + (int64_t)column * matrices->strides.column));
}

typedef struct gemm_args {
    const prt_matmul_geometry *geometry;
    const prt_matrices *b;
    const double *rows;
    double *panels, *results;
    size_t panel_count;
} gemm_args;

static void multiply_by_panel(void *data, size_t worker, size_t index)
{
    const gemm_args *args = data;
    const size_t m = args->geometry->m, n = args->geometry->n, k = args->geometry->k;
    const size_t matrix = index / args->panel_count, first = index % args->panel_count * PRT_PANEL_WIDTH;
    const size_t width = PRT_MIN(n - first, PRT_PANEL_WIDTH);
    const prt_matrix_strides *strides = &args->b->strides;
    const int64_t offset =
        prt_matrix_offset(&args->geometry->batch, strides, matrix) + (int64_t)first * strides->column;
    double *panel = args->panels + worker * k * PRT_PANEL_WIDTH;

    for (size_t i = 0; i < k; i++)
        load_row(args->b, offset + (int64_t)i * strides->row, width, panel + i * PRT_PANEL_WIDTH);
    for (size_t row = matrix * m; row < (matrix + 1) * m; row++)
        prt_multiply_panel(args->rows + row * k, panel, k, args->results + row * n + first, width);
}

double *prt_multiply_matrices(prt_call *call, const prt_matmul_geometry *geometry, const prt_matrices *a,
                              const prt_matrices *b)
{
    size_t row_count;

    if (!prt_checked_multiply(geometry->batch_count, geometry->m, &row_count))
        return NULL;

    double *results = prt_scratch_matrix(call, row_count, geometry->n);

    if (!results || row_count == 0 || geometry->n == 0 || geometry->k == 0)
        return results;

    double *rows = prt_scratch_matrix(call, row_count, geometry->k);
    double *panels = prt_scratch_matrix(call, prt_worker_count(call) * PRT_PANEL_WIDTH, geometry->k);
    gemm_args args = {.geometry = geometry,
                      .b = b,
                      .rows = rows,
                      .panels = panels,
                      .results = results,
                      .panel_count = prt_divide_up(geometry->n, PRT_PANEL_WIDTH)};

    if (!rows || !panels)
        return NULL;
    for (size_t row = 0; row < row_count; row++) {
        const int64_t matrix = prt_matrix_offset(&geometry->batch, &a->strides, row / geometry->m);

        load_row(a, matrix + (int64_t)(row % geometry->m) * a->strides.row, geometry->k, rows + row * geometry->k);
    }
    prt_parallel_for(call, geometry->batch_count * args.panel_count, multiply_by_panel, &args);
    return results;
}
