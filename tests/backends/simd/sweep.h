/* Comparing the simd backend's kernels with the reference, in every instruction set that the processor runs.
 * instruction_sets_test.c names the others. */
#ifndef TESTS_BACKENDS_SIMD_SWEEP_H
#define TESTS_BACKENDS_SIMD_SWEEP_H

#include "bench/common/random.h"
#include "kernels/simd/processor.h"
#include "tests/support/run.h"

/* With one thread, and for a large model with three, some step runs a simd kernel whose name begins so, no node runs on
 * another backend, and the outputs are the reference's. Frees the model. */
void expect_simd_kernel(const char *kernel, test_model *model);
void expect_simd_kernel_within(const char *kernel, tolerance allowed, test_model *model);

/* Whether this build and processor run the set's dot product instruction. Sets PLUMBRT_ISA and PLUMBRT_DOT_PRODUCT. */
bool runs_dot_product(prt_isa isa);

/* Puts a NaN and both infinities among the elements of the first input, and returns the model. */
test_model *with_special_values(test_model *model);

/* One of the listed integers. */
#define DRAW(state, ...) ((const int[]){__VA_ARGS__})[draw_bits(state) % PRT_COUNT(((const int[]){__VA_ARGS__}))]

/* In [least, most]. */
static inline int draw_between(uint64_t *state, int least, int most)
{
    return least + (int)(draw_bits(state) % (uint64_t)(most - least + 1));
}

#endif
