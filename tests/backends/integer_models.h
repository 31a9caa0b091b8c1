/* Seeded models of every integer family, for comparing a backend's kernels with the reference. */
#ifndef TESTS_BACKENDS_INTEGER_MODELS_H
#define TESTS_BACKENDS_INTEGER_MODELS_H

#include "tests/support/run.h"

/* Checks that `kernel` runs the model, and that its integers are within `steps` of the reference's. Frees the model. */
typedef void integer_check(const char *kernel, double steps, test_model *model);

/* Each passes `count` models to the check. */
void sweep_integer_convolutions(integer_check *check, size_t count);
void sweep_integer_depthwise(integer_check *check, size_t count);

/* Weights without zero points, as most files have, over images wide enough to have an inside. */
void sweep_symmetric_depthwise(integer_check *check, size_t count);

void sweep_integer_matrices(integer_check *check, size_t count);
void sweep_integer_pools(integer_check *check, size_t count);
void sweep_integer_elementwise(integer_check *check, size_t count);
void sweep_conversions(integer_check *check, size_t count);

/* Convolutions that suit Winograd's method, and one with the largest sums that it takes. */
void sweep_integer_3x3(integer_check *check, const char *kernel, size_t count);

/* Every activation and weight is at an end of its range, where sums of two products leave 16 bits. */
void try_extreme_products(integer_check *check);

/* Add and Mul with an operand that has a value for each channel, or for each group of channels. */
void try_periodic_operands(integer_check *check);

#endif
