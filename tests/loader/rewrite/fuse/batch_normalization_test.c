/* Folding a BatchNormalization into the convolution before it. */
#include "tests/loader/rewrite/patterns.h"

#define STATISTICS "const s float32[6]; const b float32[6]; const m float32[6]; const v float32[6] ~ 0.5 2;"

Test(rewrites, batch_normalization_folds_into_weights)
{
    expect_rewritten_steps("Conv+BatchNormalization+Relu", IMAGE STATISTICS
                           "c = Conv(x, w); n = BatchNormalization(c, s, b, m, v); y = Relu(n); output y");
    expect_rewritten_steps("ConvTranspose+BatchNormalization",
                           "input x float32[1,4,6,5]; const w float32[4,3,2,2]; const o float32[6];" STATISTICS
                           "c = ConvTranspose(x, w, o) group=2; y = BatchNormalization(c, s, b, m, v); output y");
}

Test(rewrites, batch_normalization_stays)
{
    expect_rewritten_steps("Conv BatchNormalization",
                           IMAGE STATISTICS "c = Conv(x, w); y = BatchNormalization(c, s, b, m, v); output y c");
    expect_rewritten_steps("Conv BatchNormalization", IMAGE STATISTICS
                           "c = Conv(x, w); y, p, q = BatchNormalization(c, s, b, m, v) training_mode=1; output y");
    expect_rewritten_steps("Conv BatchNormalization",
                           IMAGE STATISTICS "input u float32[6] ~ 1 2; c = Conv(x, w);"
                                            "y = BatchNormalization(c, s, b, m, u); output y");
}
