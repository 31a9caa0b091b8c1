/* Checks on the reference backend, of models written as printf's arguments. Expected values follow from the
 * specification's formulas, or are ONNX Runtime's. */
#ifndef TESTS_KERNELS_OPS_ON_REF_H
#define TESTS_KERNELS_OPS_ON_REF_H

#include "tests/support/run.h"

#define GIVES(...) expect_outputs(strict_options_for(PRT_BACKEND_REF), model_from_text(__VA_ARGS__))
#define REFUSES(status, fragment, ...) \
    expect_refusal(options_for(PRT_BACKEND_REF), PRT_##status, fragment, model_from_text(__VA_ARGS__))

#define INT64_HIGHEST "9223372036854775807"
#define INT64_LOWEST "-9223372036854775808"
#define UINT64_HIGHEST "18446744073709551615"

#endif
