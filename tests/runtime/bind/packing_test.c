/* A weight is packed once, however it reaches its nodes, and what was folded for it is not kept. */
#include "tests/support/counting_allocator.h"
#include "tests/support/run.h"

enum { WEIGHT_BYTES = 384 * 384 * sizeof(float) };

typedef struct usage {
    double held, peak; /* in weights */
} usage;

static usage measure(prt_backend_choice backend, test_model *model)
{
    const tolerance allowed = {.rtol = 1e-4, .atol = 1e-5, .of_largest = 1e-4};
    allocation_counts counts = {0};
    prt_options options = options_for(backend);

    options.allocator = counting_allocator(&counts);

    test_run *run = must_run(model, &options);
    const usage used = {(double)counts.live_bytes / WEIGHT_BYTES, (double)counts.peak_bytes / WEIGHT_BYTES};
    expect_reference_outputs(run, model, allowed);
    free_test_run(run);
    free_test_model(model);
    cr_expect_eq(counts.live_blocks, 0);
    return used;
}

#define MATRIX "input x float32[2,384]; input flag bool[] = 1; const w float32[384,384]; const c float32[384];"
#define FILTER "input x float32[1,128,5,5]; const w float32[128,128,3,3]; const c float32[128] ~ 1 2;"

static const char *const shared_weights[] = {
    MATRIX "a = MatMul(x, w); b = Gemm(a, w, c) alpha=0.5; r = Relu(b); y = Gemm(r, w); output y",
    MATRIX "v = Identity(w); a = MatMul(x, v); y = If(flag) then_branch={ u = Identity(w); t = MatMul(a, u); output t }"
           " else_branch={ e = MatMul(x, w); output e }; output y",
    MATRIX "u = Transpose(w); v = Transpose(w); a = MatMul(x, u); b = MatMul(a, v); y = If(flag) then_branch={ "
           "k = Transpose(w); s = MatMul(b, k); t = MatMul(s, u); output t } else_branch={ e = Neg(b); output e };"
           "output y",
    FILTER "a = Conv(x, w) pads=[2,2,2,2] dilations=[2,2]; y = Conv(a, w, c) strides=[2,2]; output y",
    FILTER "a = Conv(x, w) pads=[1,1,1,1]; m = BatchNormalization(a, c, c, c, c); b = Conv(m, w) pads=[1,1,1,1];"
           "y = BatchNormalization(b, c, c, c, c); output y",
    FILTER "a = ConvTranspose(x, w) pads=[1,1,1,1]; y = ConvTranspose(a, w) pads=[1,1,1,1]; output y",
    "input x float32[3,1,96]; const w float32[2,384,96] ~ -0.1 0.1; n = Neg(x);"
    "a = LSTM(x, w, w) hidden_size=96 direction='bidirectional';"
    "b = LSTM(n, w, w) hidden_size=96 direction='bidirectional'; output a b",
};

Test(packing, a_weight_that_several_nodes_use_is_packed_once)
{
    for (size_t i = 0; i < PRT_COUNT(shared_weights); i++) {
        const usage used = measure(PRT_BACKEND_CPU, model_from_text("%s", shared_weights[i]));

        cr_expect_lt(used.held, 1.9, "%.2f weights are held by: %s", used.held, shared_weights[i]);
    }
}

/* The two bytes of an int16 activation are multiplied like this. The weights take the bytes of one float weight. */
Test(packing, signed_and_unsigned_activations_share_their_packed_weights)
{
    static const char *const graphs[] = {
        "input h int8[2,768]; input l uint8[2,768]; const w int8[768,768];"
        "a = MatMulInteger(h, w); b = MatMulInteger(l, w); output a b",
        "input h int8[1,768,1,2]; input l uint8[1,768,1,2]; const w int8[768,768,1,1];"
        "a = ConvInteger(h, w) pads=[0,1,0,1]; b = ConvInteger(l, w) pads=[0,1,0,1]; output a b",
    };

    for (size_t i = 0; i < PRT_COUNT(graphs); i++)
        cr_expect_lt(measure(PRT_BACKEND_CPU, model_from_text("%s", graphs[i])).held, 1.9, "%s", graphs[i]);
}

Test(gpu_packing, a_shared_weight_is_packed_and_released_once)
{
    for (size_t i = 0; i < 3 && can_test(PRT_BACKEND_GPU); i++)
        cr_expect_lt(measure(PRT_BACKEND_GPU, model_from_text("%s", shared_weights[i])).held, 0.9);
}

/* Each would give a wrong result if it shared its packing or its folding. */
Test(packing, one_weight_that_is_used_in_different_ways_is_packed_for_each)
{
    static const char *const graphs[] = {
        MATRIX "a = Gemm(x, w); y = Gemm(x, w) transB=1; output a y",
        MATRIX "const s int64[2] = 768 192; v = Reshape(w, s); j = Concat(x, x) axis=1; a = MatMul(x, w);"
               "y = MatMul(j, v); output a y",
        MATRIX "const d float32[384]; u = Mul(w, c); v = Mul(w, d); a = MatMul(x, u); y = MatMul(x, v); output a y",
        MATRIX "u = LeakyRelu(w) alpha=0.1; v = LeakyRelu(w) alpha=0.9; a = MatMul(x, u); y = MatMul(x, v); output a y",
        "input x float32[1,4,9,9]; const w float32[16,4,3,3]; j = Concat(x, x, x, x) axis=1; a = Conv(x, w);"
        "b = Conv(j, w) group=4; c = Conv(j, w) group=4 strides=[2,2]; d = Conv(x, w) strides=[3,3]; output a b c d",
        "input x float32[1,1,20,20]; const w float32[1,1,3,3]; a = Conv(x, w); b = Conv(x, w) strides=[2,3];"
        "c = Conv(x, w) dilations=[2,2]; d = ConvTranspose(x, w); e = ConvTranspose(x, w) strides=[2,2];"
        "output a b c d e",
    };

    for (size_t i = 0; i < PRT_COUNT(graphs); i++)
        measure(PRT_BACKEND_CPU, model_from_text("%s", graphs[i]));
}

enum { LAYERS = 8 };

static test_model *layers_of(const char *input, const char *layer)
{
    prt_region region = new_region();
    test_model *model =
        model_from_text("input v0 %s; %s output v%d", input, repeat_text(&region, layer, LAYERS), LAYERS);

    prt_region_release(&region);
    return model;
}

Test(packing, folded_weights_are_made_one_at_a_time_and_not_kept)
{
    static const char *const layers[][2] = {
        {"float32[2,384]", "const @w float32[384,384]; @t = Transpose(@w); @ = MatMul(#, @t)"},
        {"float32[2,384]", "const @w float16[384,384]; @c = Cast(@w) to=1; @t = Transpose(@c); @ = Gemm(#, @t)"},
        {"float32[2,384]", "const @w int8[384,384]; const @s float32[] = 0.01; @d = DequantizeLinear(@w, @s);"
                           "@ = MatMul(#, @d)"},
        {"float32[1,384,1,2]", "const @w float32[384,384,1,1]; const @s float32[384] ~ 1 2; @c = Conv(#, @w);"
                               "@ = BatchNormalization(@c, @s, @s, @s, @s)"},
    };

    for (size_t i = 0; i < PRT_COUNT(layers); i++) {
        const usage used = measure(PRT_BACKEND_CPU, layers_of(layers[i][0], layers[i][1]));

        cr_expect_lt(used.held, LAYERS + 1, "%.2f weights are held by: %s", used.held, layers[i][1]);
        cr_expect_lt(used.peak, LAYERS + 3, "%.2f weights are the peak of: %s", used.peak, layers[i][1]);
    }
}

/* The weights are folded, and so have no elements when a kernel claims, binds or runs. Two nodes share each, under
 * geometries for which the kernels or their methods differ. */
Test(packing, every_kind_of_kernel_takes_folded_and_shared_weights)
{
#define TWO_CONVS(group) "a = Conv(x, w) pads=[1,1,1,1] group=" #group "; b = Conv(x, w) strides=[2,3] group=" #group
    static const char *const graphs[][3] = {
        {"1,32,24,24", "32,32,3,3", TWO_CONVS(1)},
        {"1,256,5,40", "1,256,3,3", TWO_CONVS(1)},
        {"1,1,9,40", "256,1,3,3", TWO_CONVS(1)},
        {"1,2,20,40", "4,2,17,17", TWO_CONVS(1)},
        {"1,256,6,6", "256,1,3,3", TWO_CONVS(256)},
        {"1,128,6,6", "256,1,3,3", TWO_CONVS(128)},
        {"1,64,6,6", "64,4,3,3", TWO_CONVS(16)},
        {"1,64,6,20", "64,3,4,4", "a = ConvTranspose(x, w) strides=[2,2]; b = ConvTranspose(x, w)"},
        {"1,128,6,6", "128,1,4,4", "a = ConvTranspose(x, w) strides=[2,2] group=128; b = ConvTranspose(x, w)"},
        {"1,64,12,12", "64,64,1,1",
         "const d float32[64,1,7,7]; e = Neg(d); p = Conv(x, w); q = Conv(p, e) group=64; a = Conv(q, w);"
         "m = GlobalAveragePool(x); s = Sigmoid(m); t = Mul(x, s); b = Conv(t, w)"},
        {"9,2048", "2048,1", "a = MatMul(x, w); b = Gemm(x, w)"},
        {"9,2048", "2048", "a = MatMul(x, w); b = MatMul(w, w)"},
        {"2,3,32", "2,32,32", "a = MatMul(x, w); b = Einsum(x, w) equation='bij,bkj->bik'"},
        {"3,1,32", "1,96,32", "a = GRU(x, w, w) hidden_size=32; b = GRU(x, w, w) hidden_size=32 linear_before_reset=1"},
    };

    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++)
        for (size_t i = 0; i < PRT_COUNT(graphs) && can_test(backend); i++)
            measure(backend, model_from_text("input x float32[%s]; const v float32[%s] ~ -0.2 0.2; w = Neg(v); %s;"
                                             "output a b",
                                             graphs[i][0], graphs[i][1], graphs[i][2]));
}

Test(packing, a_folded_weight_is_made_again_for_whoever_needs_it)
{
    test_model *model = model_from_text(
        "input x float32[2,64]; const w float32[64,64]; const q float32[1,64,64]; u = Transpose(w); v = Neg(w);"
        "k = Abs(q); a = MatMul(x, u); b = MatMul(a, v); s = ReduceSum(v); c = Add(b, s); y = MatMul(k, u);"
        "z = MatMul(c, k); output z y u");

    for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++) {
        const prt_options options = options_for(backend);
        test_run *run = can_test(backend) ? must_run(model, &options) : NULL;

        if (!run)
            continue;
        expect_reference_outputs(run, model, usual_tolerance);
        cr_assert_eq(prt_context_observe(run->context, "v", NULL), PRT_OK);
        prt_context_trim(run->context);
        cr_assert_eq(run_again(run, model), PRT_OK, "%s", run->error.message);
        expect_reference_outputs(run, model, usual_tolerance);

        prt_array observed;
        cr_assert_eq(prt_context_get_observed(run->context, "v", &observed, NULL, NULL), PRT_OK);

        const prt_tensor transposed = output_of(run, 2);
        cr_expect_eq(((const float *)observed.data)[1], -prt_get_double(&transposed, 64));
        free_test_run(run);
    }
    free_test_model(model);
}
