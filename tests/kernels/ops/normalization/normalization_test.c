/* Softmax, the normalizations and the losses. */
#include "tests/kernels/ops/on_ref.h"

#define VALUES " = 1 2 4 -3 0 5 2 2;"
#define CHANNELS "input x float32[1,4,2]" VALUES "input s float32[4] = 1 2 3 4; input b float32[4] = 0 1 0 -1;"
#define PAIRS "input x float32[1,4,2]" VALUES "input s float32[2] = 1 2; input b float32[2] = 0 1;"

Test(softmax, flattens_the_tail_before_opset_13)
{
    GIVES("opset 11; input x float32[2,2,2]" VALUES "y = Softmax(x); z = Hardmax(x); expect y float32[2,2,2] = "
          "0.04197777 0.1141074 0.843146 0.0007688497 0.006090458 0.9039041 0.04500274 0.04500274;"
          "expect z float32[2,2,2] = 0 0 1 0 0 1 0 0");
    GIVES("input x float32[2,2,2]" VALUES "y = Softmax(x) axis=1; z = Hardmax(x); expect y float32[2,2,2] = "
          "0.04742587 0.9933072 0.9525741 0.006692851 0.1192029 0.9525741 0.880797 0.04742587;"
          "expect z float32[2,2,2] = 0 1 1 0 0 1 1 0");
}

Test(softmax, masks_and_large_values)
{
    GIVES(
        "input x float32[2,3] = 10000 -inf 10000 -inf -inf -inf; y = Softmax(x); z = LogSoftmax(x);"
        "expect y float32[2,3] = 0.5 0 0.5 nan nan nan; expect z float32[2,3] = -0.693147 -inf -0.693147 nan nan nan");
    GIVES("input x float32[2,0]; y = Softmax(x); expect y float32[2,0]");
}

Test(normalization, layers)
{
    GIVES(PAIRS "y, mean, inverse = LayerNormalization(x, s, b) axis=1; expect y float32[1,4,2] = -0.2731789 1.327815 "
                "1.03808 -3.043048 -0.7102652 3.950332 0.1639073 1.327815; expect mean float32[1,1,1] = 1.625;"
                "expect inverse float32[1,1,1] = 0.4370863");
    GIVES("opset 23; input x float16[1,2] = 3 4; input s float32[2] = 1 10; y = RMSNormalization(x, s) epsilon=12.5;"
          "expect y float32[1,2] = 0.6 8");
    REFUSES(INVALID_MODEL, "scale has shape [4]", CHANNELS "y = LayerNormalization(x, s); output y");
}

Test(normalization, groups)
{
    GIVES(CHANNELS "y = InstanceNormalization(x, s, b);"
                   "expect y float32[1,4,2] = -0.99998 0.99998 2.999999 -0.9999993 -2.999998 2.999998 -1 -1");
    GIVES(CHANNELS "y = GroupNormalization(x, s, b) num_groups=2;"
                   "expect y float32[1,4,2] = 0 0.392232 3.353392 -2.137856 -3.78075 4.620917 -1.560111 -1.560111");
    GIVES("opset 18;" PAIRS "y = GroupNormalization(x, s, b) num_groups=2;"
          "expect y float32[1,4,2] = 0 0.392232 1.176696 -1.568928 -1.5205 4.080611 0.719944 0.719944");
    REFUSES(INVALID_MODEL, "do not divide into 3 groups",
            CHANNELS "y = GroupNormalization(x, s, b) num_groups=3; output y");
}

Test(normalization, batches)
{
#define BATCH                                                                               \
    "input x float32[2,2] = 1 10 3 30; input s float32[2] = 1 2; input b float32[2] = 0 5;" \
    "input m float32[2] = 1 0; input v float32[2] = 4 25;"
    GIVES(BATCH "y = BatchNormalization(x, s, b, m, v) epsilon=0.0; expect y float32[2,2] = 0 9 1 17");
    GIVES("opset 6;" BATCH "y = BatchNormalization(x, s, b, m, v) epsilon=0.0; expect y float32[2,2] = 0 9 1 17");
    GIVES(BATCH "y, p, q = BatchNormalization(x, s, b, m, v) epsilon=0.0 momentum=0.5 training_mode=1;"
                "expect y float32[2,2] = -1 3 1 7; expect p float32[2] = 1.5 10; expect q float32[2] = 2.5 62.5");
    GIVES("opset 7; input x float32[1,1,2] = 3 10; input s float32[1,2] = 1 4;"
          "y = BatchNormalization(x, s, s, s, s) epsilon=0.0 spatial=0; expect y float32[1,1,2] = 3 16");
    REFUSES(INVALID_MODEL, "X has 4 channels", PAIRS "y = BatchNormalization(x, s, b, s, s); output y");
    REFUSES(INVALID_MODEL, "only one output", BATCH "y, p = BatchNormalization(x, s, b, m, v); output y");
}

Test(normalization, others)
{
    GIVES("input x float32[1,4,2,1]" VALUES "y = LRN(x) size=3 alpha=0.5;"
          "expect y float32[1,4,2,1] = 0.3650208 0.8425161 1.460083 -0.6732016 0 1.122003 1.363463 0.5328345");
    GIVES("input x float32[1,2] = 1 2; y = LRN(x) size=2 alpha=2.0 beta=1.0 bias=0.0; expect y float32[1,2] = 0.2 0.5");
    GIVES("input x float32[2,2,2]" VALUES "y = MeanVarianceNormalization(x) axes=[0,2];"
          "expect y float32[2,2,2] = -0.5345225 0 1.06341 -1.643452 -1.069045 1.603567 0.290021 0.290021");
    GIVES("input x float32[2,2] = -3 0 4 0; a = LpNormalization(x) axis=0; b = LpNormalization(x) axis=0 p=1;"
          "expect a float32[2,2] = -0.6 0 0.8 0; expect b float32[2,2] = -0.4285714 0 0.5714286 0");
}

Test(loss, weights_and_ignored_targets)
{
#define SCORES "input x float32[4,2]" VALUES "input t int64[4] = 1 -100 0 1; input w float32[2] = 1 3;"
    GIVES(SCORES "y = SoftmaxCrossEntropyLoss(x, t, w) ignore_index=-100; expect y float32[] = 1.146563");
    GIVES(SCORES
          "y = NegativeLogLikelihoodLoss(x, t, w) ignore_index=-100 reduction='none'; expect y float32[4] = -6 0 0 -6");
    REFUSES(INVALID_INPUT, "target -100 is out of range for 2 classes",
            SCORES "y = NegativeLogLikelihoodLoss(x, t); output y");
}

Test(normalization, epsilon_is_added_to_the_deviation)
{
    GIVES("opset 29; input x float32[2] = 1 5; y = MeanVarianceNormalization(x) axes=[0] epsilon=2.0; expect y "
          "float32[2] = -0.5 0.5");
}

Test(softmax, a_logarithm_near_zero_keeps_its_digits)
{
    GIVES("input x float64[2] = 0 -40; const s float64[2] = 1e18 1; l = LogSoftmax(x); y = Mul(l, s);"
          "expect y float64[2] = -4.248354255291589 -40");
}
