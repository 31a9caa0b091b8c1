#include "kernels/ops/linalg/double_gemm.h"

#include <math.h>
#include <string.h>

double *prt_scratch_matrix(prt_call *call, size_t rows, size_t columns)
{
    size_t count;

    return prt_checked_multiply(rows, columns, &count) ? prt_scratch(call, count, sizeof(double)) : NULL;
}

double *prt_scratch_copy(prt_call *call, const prt_tensor *tensor)
{
    const size_t count = prt_tensor_count(tensor);
    double *values = prt_scratch_matrix(call, 1, count);

    if (values && count)
        prt_load_doubles(tensor->data, tensor->type, 0, count, values);
    return values;
}

void prt_multiply_panel(const double *row, const double *panel, size_t depth, double *sums, size_t count)
{
    double totals[PRT_PANEL_WIDTH] = {0};

    for (size_t term = 0; term < depth; term++) {
#pragma GCC unroll 8
        for (size_t column = 0; column < PRT_PANEL_WIDTH; column++)
            totals[column] += row[term] * panel[term * PRT_PANEL_WIDTH + column];
    }
    memcpy(sums, totals, count * sizeof *sums);
}

prt_matrices prt_matmul_matrices(const prt_matmul_geometry *geometry, prt_matmul_operand operand,
                                 const prt_tensor *tensor)
{
    return (prt_matrices){tensor->data, tensor->type, prt_matmul_strides(geometry, operand, tensor)};
}

prt_matrices prt_dense_matrices(const double *values, const prt_shape *batch, size_t rows, size_t columns)
{
    prt_matrices matrices = {values, PRT_FLOAT64, {.row = (int64_t)columns, .column = 1}};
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

typedef struct multiplication {
    const prt_matmul_geometry *geometry;
    const prt_matrices *b;
    const double *rows;
    double *panels, *products;
    size_t panel_count;
} multiplication;

static void multiply_by_panel(void *data, size_t worker, size_t index)
{
    const multiplication *job = data;
    const size_t m = job->geometry->m, n = job->geometry->n, k = job->geometry->k;
    const size_t matrix = index / job->panel_count, first = index % job->panel_count * PRT_PANEL_WIDTH;
    const size_t width = PRT_MIN(n - first, PRT_PANEL_WIDTH);
    const prt_matrix_strides *strides = &job->b->strides;
    const int64_t offset = prt_matrix_offset(&job->geometry->batch, strides, matrix) + (int64_t)first * strides->column;
    double *panel = job->panels + worker * k * PRT_PANEL_WIDTH;

    for (size_t term = 0; term < k; term++)
        load_row(job->b, offset + (int64_t)term * strides->row, width, panel + term * PRT_PANEL_WIDTH);
    for (size_t row = matrix * m; row < (matrix + 1) * m; row++)
        prt_multiply_panel(job->rows + row * k, panel, k, job->products + row * n + first, width);
}

double *prt_multiply_matrices(prt_call *call, const prt_matmul_geometry *geometry, const prt_matrices *a,
                              const prt_matrices *b)
{
    size_t row_count;

    if (!prt_checked_multiply(geometry->batch_count, geometry->m, &row_count))
        return NULL;

    double *products = prt_scratch_matrix(call, row_count, geometry->n);

    if (!products || row_count == 0 || geometry->n == 0 || geometry->k == 0)
        return products;

    double *rows = prt_scratch_matrix(call, row_count, geometry->k);
    double *panels = prt_scratch_matrix(call, prt_worker_count(call) * PRT_PANEL_WIDTH, geometry->k);
    multiplication job = {geometry, b, rows, panels, products, prt_divide_up(geometry->n, PRT_PANEL_WIDTH)};

    if (!rows || !panels)
        return NULL;
    for (size_t row = 0; row < row_count; row++) {
        const int64_t matrix = prt_matrix_offset(&geometry->batch, &a->strides, row / geometry->m);

        load_row(a, matrix + (int64_t)(row % geometry->m) * a->strides.row, geometry->k, rows + row * geometry->k);
    }
    prt_parallel_for(call, geometry->batch_count * job.panel_count, multiply_by_panel, &job);
    return products;
}

void prt_softmax_rows(double *values, size_t rows, size_t columns)
{
    for (double *row = values; row < values + rows * columns; row += columns) {
        double largest = -INFINITY, total = 0;

        for (size_t column = 0; column < columns; column++)
            largest = PRT_MAX(row[column], largest);
        for (size_t column = 0; column < columns; column++) {
            row[column] = exp(row[column] - largest);
            total += row[column];
        }
        for (size_t column = 0; column < columns; column++)
            row[column] /= total;
    }
}
