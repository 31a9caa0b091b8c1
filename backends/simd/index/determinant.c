/* Det: Gaussian elimination that passes over the matrix once for every four pivots. Threads take matrices. */
#include "kernels/ops/linalg/determinant.h"

#include "backends/simd/claims.h"

enum { PANEL = 4 };

/* Eliminates within columns [first, end), and leaves each row's factors there. Returns the pivots times `product`. */
static double factor_panel(double *matrix, size_t size, size_t first, size_t end, double product)
{
    for (size_t step = first; step < end; step++) {
        const double *pivot_row = matrix + step * size;

        product *= prt_choose_pivot(matrix, size, step);
        product *= pivot_row[step];
        for (double *row = matrix + (step + 1) * size; row < matrix + size * size; row += size) {
            row[step] = pivot_row[step] != 0 ? row[step] / pivot_row[step] : 0;
            for (size_t column = step + 1; column < end; column++)
                row[column] -= row[step] * pivot_row[column];
        }
    }
    return product;
}

static inline double eliminate(double entry, const double *factors, const double *pivots, size_t size)
{
    return entry - factors[0] * pivots[0] - factors[1] * pivots[size] - factors[2] * pivots[2 * size] -
           factors[3] * pivots[3 * size];
}

/* The inner loop has a fixed length, and so is vectorised. */
static __attribute__((noinline)) void update_row(const double *restrict factors, const double *restrict pivots,
                                                 size_t size, size_t count, double *restrict row)
{
    for (; count >= 2; count -= 2, row += 2, pivots += 2)
        for (size_t i = 0; i < 2; i++)
            row[i] = eliminate(row[i], factors, pivots + i, size);
    if (count > 0)
        *row = eliminate(*row, factors, pivots, size);
}

static double determinant(double *matrix, size_t size)
{
    double product = 1;

    for (size_t first = 0, end; first < size; first = end) {
        end = PRT_MIN(first + PANEL, size);
        product = factor_panel(matrix, size, first, end, product);
        for (size_t row = first + 1; row < end; row++)
            for (size_t step = first; step < row; step++)
                for (size_t column = end; column < size; column++)
                    matrix[row * size + column] -= matrix[row * size + step] * matrix[step * size + column];
        for (size_t row = end; row < size; row++)
            update_row(matrix + row * size + first, matrix + first * size + end, size, size - end,
                       matrix + row * size + end);
    }
    return product;
}

static size_t matrix_size(const prt_step *step)
{
    const prt_shape *shape = &step->call.inputs[0]->shape;

    return (size_t)shape->dims[shape->rank - 1];
}

static void find_determinants(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_tensor *input = step->call.inputs[0];
    const size_t size = matrix_size(step);
    double *matrix = (double *)prt_simd_scratch(step, worker);

    for (; first < end; first++) {
        prt_load_doubles(input->data, input->type, first * size * size, size * size, matrix);
        prt_set_double(step->call.outputs[0], first, determinant(matrix, size));
    }
}

static prt_status bind_determinant(prt_step *step)
{
    return prt_simd_reserve(step, matrix_size(step) * matrix_size(step) * (sizeof(double) / sizeof(float)));
}

static prt_status run_determinant(prt_step *step)
{
    const size_t cycles = prt_determinant_cycles(matrix_size(step)), count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, 1, prt_saturating_multiply(count, cycles), find_determinants, step);
    return PRT_OK;
}

const char *prt_simd_claim_determinant(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "determinant", .bind = bind_determinant, .run = run_determinant};

    claim->kernel = &kernel;
    return prt_tensor_count(step->call.inputs[0]) == 0 ? "the input is empty" : NULL;
}

PRT_CLAIM(DETERMINANT, prt_simd_claim_determinant);
