/* Layer, RMS, batch, group and instance normalisation, and LRN. */
#include <stdio.h>

#include "tests/backends/simd/sweep.h"

Test(simd_normalization, layers_of_any_length)
{
    static const int lengths[] = {1, 3, 15, 16, 17, 63, 64, 65, 200, 4200};

    for (size_t i = 0; i < PRT_COUNT(lengths); i++) {
        const int n = lengths[i];

        expect_simd_kernel("layer_normalization", with_special_values(model_from_text(
                                                      "input x float32[19,%d] ~ 3 5; const s float32[%d]\n"
                                                      "const b float32[%d]; y = LayerNormalization(x, s, b); output y",
                                                      n, n, n)));
        expect_simd_kernel("layer_normalization",
                           model_from_text("opset 23; input x float32[9,%d]; const s float32[%d]\n"
                                           "y = RMSNormalization(x, s); output y",
                                           n, n));
    }
}

Test(simd_normalization, rows_whose_values_nearly_agree)
{
    for (int n = 2; n < 100; n *= 7)
        expect_simd_kernel("layer_normalization",
                           model_from_text("input x float32[50,%d] ~ 1000 1000.1; const s float32[%d]\n"
                                           "y = LayerNormalization(x, s); output y",
                                           n, n));
}

Test(simd_normalization, channels_in_both_layouts)
{
    for (int trial = 0; trial < 8; trial++) {
        const int channels = trial & 2 ? 6 : 66, side = trial & 4 ? 3 : 21;
        char inputs[256];

        snprintf(inputs, sizeof inputs,
                 "input i float32[2,%d,%d,%d] ~ 1 3; x = Transpose(i) perm=[%s]; const s float32[%d]\n"
                 "const b float32[%d]; const v float32[%d] ~ 0.1 2",
                 trial & 1 ? side : channels, side, trial & 1 ? channels : side, trial & 1 ? "0,3,1,2" : "0,1,2,3",
                 channels, channels, channels);
        expect_simd_kernel("batch_normalization",
                           with_special_values(model_from_text(
                               "%s; n = BatchNormalization(x, s, b, v, v); y = Relu(n); output y", inputs)));
        expect_simd_kernel("group_normalization",
                           model_from_text("%s; y = GroupNormalization(x, s, b) num_groups=3; output y", inputs));
        expect_simd_kernel("group_normalization", with_special_values(model_from_text(
                                                      "%s; y = InstanceNormalization(x, s, b); output y", inputs)));
    }
}

Test(simd_normalization, local_response)
{
    for (int size = 1; size <= 6; size++)
        expect_simd_kernel("local_response",
                           with_special_values(model_from_text(
                               "input x float32[2,%d,3,5] ~ -9 9; y = LRN(x) size=%d alpha=0.1 bias=2.0; output y",
                               8 * size + size % 3, size)));
}
