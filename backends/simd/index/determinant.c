/* Det: Gaussian elimination that passes over the matrix once for every four pivots. Threads take matrices. */
#include "kernels/ops/linalg/determinant.h"

#include "backends/simd/claims.h"
#include "kernels/simd/elimination.h"

/* Eliminates within columns [first, end), and leaves each row's factors there. Returns the pivots times `product`. */
static double factor_panel(double *matrix, size_t size, size_t first, size_t end, double product)
{
    for (size_t step = first; step < end; step++) {
        const double *pivot_row = matrix + step * size;

        product *= prt_choose_pivot(matrix, size, step);

        const double pivot = pivot_row[step];
        product *= pivot;
        for (double *row = matrix + (step + 1) * size; row < matrix + size * size; row += size) {
            const double factor = row[step] = pivot != 0 ? row[step] / pivot : 0;

            for (size_t column = step + 1; column < end; column++)
                row[column] -= factor * pivot_row[column];
        }
    }
    return product;
}

static double determinant(const prt_elimination_kernels *kernels, double *matrix, size_t size)
{
    double product = 1;

    for (size_t first = 0, end; first < size; first = end) {
        end = PRT_MIN(first + PRT_PANEL_PIVOTS, size);
        product = factor_panel(matrix, size, first, end, product);
        if (end < size)
            kernels->update(matrix + first * size + first, size, size - end);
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
    const prt_elimination_kernels *kernels = prt_elimination_kernels_for(prt_simd_isa(step));
    const size_t size = matrix_size(step);
    double *matrix = (double *)prt_simd_scratch(step, worker);

    for (; first < end; first++) {
        prt_load_doubles(input->data, input->type, first * size * size, size * size, matrix);
        prt_set_double(step->call.outputs[0], first, determinant(kernels, matrix, size));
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
