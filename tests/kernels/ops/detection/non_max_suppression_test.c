/* NonMaxSuppression, in ONNX's form and TensorFlow's. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

/* The first two boxes overlap by exactly a third. */
#define BOXES "0 0 1 2  1 3 0 1  5 5 6 6;"
#define SUPPRESS(scores, iou)                                                                                      \
    "input b float32[1,3,4] = " BOXES "input s float32[1,1,3] = " scores "; input m int64[1] = " INT64_HIGHEST ";" \
    "input t float32[1] = " iou "; const least float32[] = 0.5;"

Test(suppression, thresholds_are_strict_and_ties_go_to_the_lower_index)
{
    YIELDS(SUPPRESS("1 1 0.5", "0.3") "y = NonMaxSuppression(b, s, m, t, least); expect y int64[1,3] = 0 0 0");
    YIELDS(SUPPRESS("-inf 1 nan", "0.33333334") "y = NonMaxSuppression(b, s, m, t); expect y int64[2,3] = 0 0 1 0 0 0");
    YIELDS(SUPPRESS("1 1 1", "0") "y = NonMaxSuppression(b, s); expect y int64[0,3]");
    STOPS(INVALID_INPUT, "from 0 to 1", SUPPRESS("1 1 1", "2") "y = NonMaxSuppression(b, s, m, t); output y");
}

#define SUPPRESS_V5(sigma)                                                                                          \
    "input b float32[3,4] = " BOXES "input s float32[3] = 1 0.9 0.8; const m int32[] = 4; const t float32[] = 0.3;" \
    "const least float32[] = 0; const sigma float32[] = " sigma ";"                                                 \
    "i, kept, n = " TENSORFLOW "NonMaxSuppressionV5(b, s, m, t, least, sigma) "

/* 0.9 exp(-(1/3)^2 / (2 * 0.25)) is 0.720664. */
Test(suppression, tensorflow_pads_and_lowers_scores)
{
    YIELDS(SUPPRESS_V5("0") "pad_to_max_output_size=1; expect i int32[4] = 0 2 0 0; expect kept float32[4] = 1 0.8 0 0;"
                            "expect n int32[] = 2");
    YIELDS(SUPPRESS_V5(
        "0.25") "; expect i int32[3] = 0 2 1; expect kept float32[3] = 1 0.8 0.720664; expect n int32[] = 3");
}
