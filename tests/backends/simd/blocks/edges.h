/* Inputs made of each type's extreme values, for the tests of the kernels that serve every type. */
#ifndef TESTS_BACKENDS_SIMD_BLOCKS_EDGES_H
#define TESTS_BACKENDS_SIMD_BLOCKS_EDGES_H

#include "kernels/simd/baseline/cast.h"
#include "tests/backends/simd/ops/images.h"

enum { EDGE_COUNT = 29 };

/* Fills every input with EDGE_COUNT values over and over, and returns the model. A row and a column of that length
 * therefore meet in every pair. */
test_model *with_edges(test_model *model);

/* Exact for integers, and a few roundings for floats. */
tolerance tolerance_for(prt_type type);

#define FOR_EACH_TYPE(type, types)                                      \
    for (prt_type type = PRT_FLOAT32; (type) <= PRT_BFLOAT16; (type)++) \
        if (prt_type_in(type, types))

#endif
