/* ONNX Runtime's operators that are made of others. tests/cases/forms has their values. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define MICROSOFT "import com.microsoft 1;"
#define IMAGE MICROSOFT "input x float32[1,4,5,4]; const w float32[4,4,1,1]; const c float32[4];"
#define WORDS MICROSOFT "input i int32[1,3] = 0 1 2; const t float32[3,4]; const c float32[4];"

static void expect_one_step(const char *operators, test_model *model)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), operators, model);
}

Test(lowered, fused_activations_stay_one_step)
{
    expect_one_step("FusedConv", model_from_text(IMAGE "input z float32[1,4,5,4];"
                                                       "y = com.microsoft:FusedConv(x, w, c, z) activation='Clip' "
                                                       "activation_params=[-0.5,0.5]; output y"));
    expect_one_step("FusedGemm", model_from_text(MICROSOFT "input a float32[3,4]; const b float32[4,5];"
                                                           "y = com.microsoft:FusedGemm(a, b) activation='LeakyRelu' "
                                                           "activation_alpha=0.3; output y"));
}

Test(lowered, the_inverse_root_spans_the_normalised_axes)
{
    static const char *const text = "input x float32[2,2,1] = 1 7 -2 2; const g float32[2,1] = 1 1;"
                                    "y, r = SimplifiedLayerNormalization(x, g) axis=%d epsilon=0.0;"
                                    "expect r float32[2,1,1] = 0.2 0.5";

    YIELDS(text, 1);
    YIELDS(text, -2);
}

Test(lowered, errors_name_the_node_of_the_file)
{
    STOPS(UNSUPPORTED, "(FusedConv): the activation \"Cube\" is unknown",
          IMAGE "y = com.microsoft:FusedConv(x, w) activation='Cube'; output y");
    STOPS(INVALID_MODEL, "Clip needs 2 activation_params",
          IMAGE "y = com.microsoft:FusedConv(x, w) activation='Clip'; output y");
    STOPS(INVALID_MODEL, "(SkipLayerNormalization): shapes [1, 4, 5, 4] and [4, 3, 1, 1] do not broadcast",
          MICROSOFT "input x float32[1,4,5,4]; input s float32[4,3,1,1]; const c float32[4];"
                    "y = com.microsoft:SkipLayerNormalization(x, s, c); output y");
    STOPS(INVALID_MODEL, "segment_ids and segment_embedding",
          WORDS "y = com.microsoft:EmbedLayerNormalization(i, i, t, t, , c, c); output y");
    STOPS(INVALID_INPUT, "(EmbedLayerNormalization): index 2 is out of range",
          WORDS "const p float32[2,4]; y = com.microsoft:EmbedLayerNormalization(i, , t, p, , c, c); output y");
    STOPS(INVALID_MODEL, "(GroupNorm): 4 channels do not divide into 3 groups",
          IMAGE "y = com.microsoft:GroupNorm(x, c, c) groups=3 activation=0; output y");
    STOPS(UNSUPPORTED, "only with channels_last",
          IMAGE "y = com.microsoft:SkipGroupNorm(x, c, c, x) groups=2 activation=0 channels_last=0; output y");
}
