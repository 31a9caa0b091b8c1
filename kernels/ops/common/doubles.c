/* Arrays of doubles in scratch memory. */
#include "kernels/ops/common/doubles.h"

#include <math.h>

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
