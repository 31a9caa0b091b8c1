/* Fusing a Concat with the channel shuffle after it. */
#include "tests/loader/rewrite/patterns.h"

static const char fused[] = "Concat+Reshape+Transpose+Reshape", parts[] = "Concat Reshape Transpose Reshape";

static void expect_shuffle(const char *steps, const char *shape, int axis, const char *split, const char *perm,
                           const char *merged)
{
    expect_like_reference(strict_options_for(PRT_BACKEND_CPU), steps,
                          model_from_text("input a float32[%s]; input b float32[%s]; const split int64[4] = %s;"
                                          "const merged int64[3] = %s; c = Concat(a, b) axis=%d; s = Reshape(c, split);"
                                          "t = Transpose(s) perm=[%s]; y = Reshape(t, merged); output y",
                                          shape, shape, split, merged, axis, perm));
}

Test(rewrites, a_channel_shuffle_interleaves_the_inputs)
{
    expect_outputs(options_for(PRT_BACKEND_CPU),
                   model_from_text("input a float32[2,2] = 1 2 3 4; input b float32[2,2] = 5 6 7 8;"
                                   "const split int64[3] = 2 2 2; const merged int64[2] = 4 2; c = Concat(a, b) axis=0;"
                                   "s = Reshape(c, split); t = Transpose(s) perm=[1,0,2]; y = Reshape(t, merged);"
                                   "expect y float32[4,2] = 1 2 5 6 3 4 7 8"));
    expect_shuffle(fused, "2,3,5", 1, "2 2 3 5", "0,2,1,3", "2 -1 5");
    expect_shuffle(fused, "2,3,16", -1, "-1 3 2 16", "0,1,3,2", "2 3 32");
    expect_shuffle(fused, "2,3,29", 2, "2 3 2 29", "0,1,3,2", "2 3 58");
}

Test(rewrites, a_channel_shuffle_takes_slices_and_mixed_layouts)
{
    expect_like_reference(
        strict_options_for(PRT_BACKEND_CPU), "Conv Split Concat+Reshape+Transpose+Reshape",
        model_from_text("input x float32[2,18,3,2]; const w float32[36,18,1,1];"
                        "const split int64[5] = 2 2 18 3 2; const merged int64[4] = 2 36 3 2;"
                        "v = Conv(x, w); a, b = Split(v) axis=1 num_outputs=2; c = Concat(b, x) axis=1;"
                        "s = Reshape(c, split); t = Transpose(s) perm=[0,2,1,3,4];"
                        "y = Reshape(t, merged); output y"));
}

Test(rewrites, other_shuffles_stay)
{
    expect_shuffle(parts, "2,3,5", 1, "2 3 2 5", "0,2,1,3", "2 6 5");
    expect_shuffle(parts, "2,3,5", 1, "2 2 3 5", "0,1,3,2", "2 6 5");
    expect_shuffle(parts, "2,3,5", 1, "2 2 3 5", "0,2,1,3", "2 5 6");
    expect_shuffle(parts, "2,3,5", 2, "2 3 2 5", "0,1,3,2", "2 3 10");
}
