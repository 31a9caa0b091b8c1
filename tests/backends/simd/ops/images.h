/* Seeded inputs of rank 4 in any layout, for the tests of operators that move or select elements. */
#ifndef TESTS_BACKENDS_SIMD_OPS_IMAGES_H
#define TESTS_BACKENDS_SIMD_OPS_IMAGES_H

#include "tests/backends/simd/sweep.h"

extern const tolerance exactly;

/* Most often "float32". */
const char *draw_type(uint64_t *state);

/* The text declares a value that is a view of an input, so that its order in memory is a drawn one. */
typedef struct image {
    int dims[4];
    char text[160];
} image;

/* Draws the lengths too if `dims` is NULL. */
image draw_image(uint64_t *state, const char *name, const char *type, const int *dims);

/* Rounds the first input so that values repeat, and adds NaN, infinities and both zeros. */
test_model *with_ties(test_model *model);

/* A kernel makes a graph's output contiguous, so this keeps `y` from being one. */
#define REVERSED "; z = Transpose(y); output z"

#endif
