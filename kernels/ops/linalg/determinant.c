/* Det: the determinant of each matrix in a stack. */
#include "kernels/ops/linalg/determinant.h"

#include <math.h>

#include "kernels/ops/common/doubles.h"

static prt_status infer_determinant(prt_call *call)
{
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "X", 2, PRT_MAX_RANK));
    if (shape.dims[shape.rank - 1] != shape.dims[shape.rank - 2])
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, but its matrices must be square",
                        prt_shape_text(&shape).text);
    shape.rank -= 2;
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

double prt_choose_pivot(double *matrix, size_t size, size_t step)
{
    size_t best = step;
    double largest = fabs(matrix[step * size + step]);

    for (size_t row = step + 1; row < size; row++) {
        const double magnitude = fabs(matrix[row * size + step]);

        if (isnan(magnitude)) {
            best = row;
            break;
        }
        best = magnitude > largest ? row : best;
        largest = magnitude > largest ? magnitude : largest;
    }
    for (size_t column = 0; column < size && best != step; column++) {
        const double held = matrix[step * size + column];

        matrix[step * size + column] = matrix[best * size + column];
        matrix[best * size + column] = held;
    }
    return best == step ? 1 : -1;
}

/* Gaussian elimination, which destroys the matrix. */
static double determinant(double *matrix, size_t size)
{
    double product = 1;

    for (size_t step = 0; step < size; step++) {
        product *= prt_choose_pivot(matrix, size, step);

        const double *pivot_row = matrix + step * size;

        product *= pivot_row[step];
        for (size_t row = step + 1; row < size && pivot_row[step] != 0; row++) {
            const double factor = matrix[row * size + step] / pivot_row[step];

            for (size_t column = step + 1; column < size; column++)
                matrix[row * size + column] -= factor * pivot_row[column];
        }
    }
    return product;
}

static prt_status run_determinant(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const size_t size = (size_t)input->shape.dims[input->shape.rank - 1], count = prt_tensor_count(call->outputs[0]);
    double *matrices = prt_scratch_copy(call, input);

    if (!matrices)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < count; i++)
        prt_set_double(call->outputs[0], i, determinant(matrices + i * size * size, size));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Det, .since = 11, .family = PRT_FAMILY_DETERMINANT, .types = PRT_FLOAT_TYPES, .min_inputs = 1,
             .max_inputs = 1, .infer = infer_determinant, .run = run_determinant);
