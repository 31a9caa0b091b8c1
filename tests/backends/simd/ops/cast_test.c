/* Cast. */
#include "tests/backends/simd/ops/images.h"

Test(simd_cast, casts)
{
    static const prt_type targets[] = {PRT_UINT8,   PRT_INT32,   PRT_INT64,  PRT_BOOL,
                                       PRT_FLOAT16, PRT_FLOAT64, PRT_FLOAT32};

    for (size_t i = 0; i < PRT_COUNT(targets); i++) {
        const bool has_long = !prt_type_is_float(targets[i]);

        expect_simd_kernel_within("cast", exactly,
                                  model_from_text("input x float32[18] = nan inf -inf -0 -1.5 255.5 2147483648 -3e9 "
                                                  "1e19 -1e19 65519 65520 2049 2051 3e-8 2.9e-8 6.1e-5 -1e-6;"
                                                  "y = Cast(x) to=%d; z = Cast(y) to=1; input l int64[4] = -1 256 "
                                                  "4294967297 0; m = Cast(l) to=%d; n = Cast(m) to=7;"
                                                  "output y z m n",
                                                  targets[i], has_long ? targets[i] : PRT_FLOAT32));
    }

    test_model *halves = model_from_text("input x float16[65536]; y = Cast(x) to=1; z = Cast(y) to=10; output y z");
    for (size_t bits = 0; bits <= UINT16_MAX; bits++)
        ((uint16_t *)halves->inputs[0].tensor.data)[bits] = (uint16_t)bits;
    expect_simd_kernel_within("cast", exactly, halves);
}
