/* Checks on both ref and cpu, of models written as printf's arguments. Expected values follow from the specifications
 * of ONNX and TensorFlow. */
#ifndef TESTS_KERNELS_OPS_ON_REF_AND_CPU_H
#define TESTS_KERNELS_OPS_ON_REF_AND_CPU_H

#include "tests/kernels/ops/on_ref.h"

#define YIELDS(...) \
    (GIVES(__VA_ARGS__), expect_outputs(strict_options_for(PRT_BACKEND_CPU), model_from_text(__VA_ARGS__)))
#define STOPS(status, fragment, ...)         \
    (REFUSES(status, fragment, __VA_ARGS__), \
     expect_refusal(options_for(PRT_BACKEND_CPU), PRT_##status, fragment, model_from_text(__VA_ARGS__)))

#define ROW "input x int32[5] = 0 1 2 3 4;"
#define MATRIX "input x int32[2,3] = 0 1 2 3 4 5;"
#define TENSORFLOW "ai.onnx.converters.tensorflow:"

#endif
