/* Minimises p'Qp over the probabilities p by coordinate descent. The iteration stops early, by LIBSVM's rule, because a
 * model's users expect LIBSVM's probabilities, and the exact minimum differs from them in the third digit. */
#include "kernels/ops/ml/pairwise_coupling.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "kernels/ops/ml/weight_rows.h"

enum { MAX_SWEEPS = 100 };

/* p'Qp is the sum over the pairs of (r_ji p_i - r_ij p_j)^2. */
static void fill_quadratic_form(const double *pairs, size_t classes, double *q)
{
    memset(q, 0, classes * classes * sizeof *q);
    for (size_t i = 0; i < classes; i++) {
        for (size_t j = i + 1; j < classes; j++) {
            const double first = *pairs++, second = 1 - first;

            q[i * classes + i] += second * second;
            q[j * classes + j] += first * first;
            q[i * classes + j] = q[j * classes + i] = -first * second;
        }
    }
}

/* At the minimum, every element of Qp equals p'Qp. A NaN passes, which leaves all classes equally likely. */
static bool has_converged(const double *gradient, size_t classes, double objective)
{
    for (size_t i = 0; i < classes; i++)
        if (fabs(gradient[i] - objective) >= 0.005 / (double)classes)
            return false;
    return true;
}

void prt_couple_pairs(const double *pairs, size_t classes, double *workspace, double *probabilities)
{
    const prt_weight_rows q = {.values = workspace, .count = classes, .length = classes};
    double *gradient = workspace + classes * classes;

    fill_quadratic_form(pairs, classes, workspace);
    for (size_t i = 0; i < classes; i++)
        probabilities[i] = 1 / (double)classes;
    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        prt_multiply_rows(&q, probabilities, gradient);
        if (has_converged(gradient, classes, prt_dot_product(probabilities, gradient, classes)))
            return;
        for (size_t i = 0; i < classes; i++) {
            const double *row = q.values + i * classes;
            const double step = (prt_dot_product(probabilities, gradient, classes) - gradient[i]) / row[i];
            const double rescale = 1 / (1 + step);

            probabilities[i] += step;
            for (size_t j = 0; j < classes; j++) {
                probabilities[j] *= rescale;
                gradient[j] = (gradient[j] + step * row[j]) * rescale;
            }
        }
    }
}
