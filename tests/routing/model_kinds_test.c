/* One small model of each common kind. None may need a reference kernel, which is many times slower than a fast one.
 *
 * With PLUMBRT_TEST_CASES set to a folder, the models are also written there as cases, for other builds to run:
 * `make test-routing` plans them in every configuration, and `make test-threads` runs them under ThreadSanitizer. For
 * the second, their tensors are large enough that every kernel splits its work among threads. */
#include <stdlib.h>
#include <string.h>

#include "bench/tensors/onnx_value.h"
#include "tests/support/run.h"

static void write_case(test_model *model, const char *folder)
{
    static const char tolerances[] = "{\"rtol\": 1e-4, \"atol\": 1e-5}\n";
    const char *data_set = join_path(&model->region, folder, "test_data_set_0");
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_run *reference = must_run(model, &options);

    make_folder(data_set);
    write_file(join_path(&model->region, folder, "model.onnx"), model->bytes, model->size);
    write_file(join_path(&model->region, folder, "data.json"), tolerances, strlen(tolerances));
    for (size_t i = 0; i < model->input_count; i++)
        write_onnx_value(numbered_file(&model->region, data_set, "input", i), prt_model_input(reference->model, i),
                         &model->inputs[i].tensor);
    for (size_t i = 0; i < prt_model_output_count(reference->model); i++) {
        const prt_tensor output = output_of(reference, i);

        write_onnx_value(numbered_file(&model->region, data_set, "output", i), prt_model_output(reference->model, i),
                         &output);
    }
    free_test_run(reference);
}

static void expect_fast_kernels(const char *kind, const char *text)
{
    test_model *model = model_from_text("%s", text);
    const char *cases = getenv("PLUMBRT_TEST_CASES");
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_run *run = must_run(model, &options);
    const char *steps = steps_of(run, true);

    cr_expect_null(strstr(steps, "ref:"), "the %s model has a step on ref: %s", kind, steps);
    if (cases)
        write_case(model, join_path(&model->region, cases, kind));
    free_test_run(run);
    free_test_model(model);
}

Test(model_kinds, convolutional)
{
    static const char text[] =
        "input x float32[1,3,64,64]; const s float32[32]; const v float32[32] ~ 1 2; const u float32[64] ~ 0.5 1\n"
        "const w1 float32[32,3,3,3] ~ -0.2 0.2; const w2 float32[32,32,3,3] ~ -0.05 0.05\n"
        "const w3 float32[64,64,1,1] ~ -0.2 0.2; const w4 float32[1000,64] ~ -0.2 0.2\n"
        "c1 = Conv(x, w1) pads=[1,1,1,1]; n1 = BatchNormalization(c1, s, s, s, v); r1 = Relu(n1)\n"
        "p1 = MaxPool(r1) kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1]; l = LRN(p1) size=3\n"
        "c2 = Conv(l, w2, s) pads=[1,1,1,1]; sum = Add(c2, p1); r2 = Relu(sum); both = Concat(r2, p1) axis=1\n"
        "n2 = BatchNormalization(both, u, u, u, u); p2 = AveragePool(n2) kernel_shape=[2,2] strides=[2,2]\n"
        "c3 = Conv(p2, w3); g = GlobalAveragePool(c3); f = Flatten(g); logits = Gemm(f, w4) transB=1\n"
        "y = Softmax(logits); output y";

    expect_fast_kernels("convolutional", text);
}

Test(model_kinds, depthwise)
{
    static const char text[] =
        "input x float32[1,16,64,64]; const low float32[] = 0; const high float32[] = 6\n"
        "const expand float32[64,16,1,1] ~ -0.3 0.3; const project float32[32,64,1,1] ~ -0.2 0.2\n"
        "const d3 float32[64,1,3,3] ~ -0.3 0.3; const d5 float32[32,1,5,5] ~ -0.2 0.2\n"
        "const d7 float32[32,1,7,7] ~ -0.1 0.1; const excite float32[32,32,1,1]; const grouped float32[32,8,1,1]\n"
        "e = Conv(x, expand); e6 = Clip(e, low, high); a = Conv(e6, d3) group=64 pads=[1,1,1,1]\n"
        "a6 = Clip(a, low, high); p = Conv(a6, project)\n"
        "b = Conv(p, d5) group=32 pads=[2,2,2,2] strides=[2,2]; h = HardSwish(b)\n"
        "mean = GlobalAveragePool(h); z = Conv(mean, excite); gate = HardSigmoid(z); m = Mul(h, gate)\n"
        "c = Conv(m, d7) group=32 pads=[3,3,3,3]; y = Conv(c, grouped) group=4; output y";

    expect_fast_kernels("depthwise", text);
}

Test(model_kinds, segmenter)
{
    static const char text[] =
        "input x float32[1,32,24,24]; input grid float32[1,24,24,2]; const up float32[32,32,2,2] ~ -0.2 0.2\n"
        "const s float32[32]; const border int64[8] = 0 0 1 1 0 0 1 1; const twice float32[4] = 1 1 2 2\n"
        "t = ConvTranspose(x, up) strides=[2,2]; n = InstanceNormalization(t, s, s); r = LeakyRelu(n)\n"
        "smooth = Resize(x, , twice) mode='linear'; blocky = Resize(x, , twice) mode='nearest'\n"
        "sum = Add(r, smooth); y = Pad(sum, border) mode='reflect'; warped = GridSample(blocky, grid)\n"
        "classes = ArgMax(blocky) axis=1; output y warped classes";

    expect_fast_kernels("segmenter", text);
}

Test(model_kinds, transformer)
{
    static const char text[] =
        "input ids int64[2,n=128] ~ 0 99; input mask int64[2,n=128] ~ 0 9; const table float32[100,128]\n"
        "const w float32[128,128] ~ -0.1 0.1; const gain float32[128]; const heads int64[2] = 2 64\n"
        "const scale float32[] = 0.125; const zero float32[] = 0; const one int64[1] = 1; const two int64[1] = 2\n"
        "e = Gather(table, ids); q = MatMul(e, w); s = Shape(ids); split = Concat(s, heads) axis=0\n"
        "r = Reshape(q, split); a = Transpose(r) perm=[0,2,1,3]; b = Transpose(r) perm=[0,2,3,1]\n"
        "raw = MatMul(a, b); scores = Mul(raw, scale); p = Softmax(scores); m = MatMul(p, a)\n"
        "t = Transpose(m) perm=[0,2,1,3]; joined = Shape(e); j = Reshape(t, joined); sum = Add(j, e)\n"
        "n = LayerNormalization(sum, gain); f = MatMul(n, w); biased = Add(f, gain); g = Gelu(biased)\n"
        "column = Unsqueeze(mask, two); spread = Expand(column, joined); keep = Cast(spread) to=9\n"
        "kept = Where(keep, g, zero); pooled = ReduceMean(kept, one)\n"
        "weights = Softmax(g); y = MatMul(weights, q); output y pooled";

    expect_fast_kernels("transformer", text);
}

Test(model_kinds, recurrent)
{
    static const char text[] =
        "input x float32[12,8,32]; const merged int64[3] = 12 8 128; const tags float32[64,16] ~ -0.2 0.2\n"
        "const w1 float32[2,256,32] ~ -0.2 0.2; const r1 float32[2,256,64] ~ -0.1 0.1\n"
        "const w2 float32[1,192,128] ~ -0.1 0.1; const r2 float32[1,192,64] ~ -0.1 0.1\n"
        "l = LSTM(x, w1, r1) hidden_size=64 direction='bidirectional'; t = Transpose(l) perm=[0,2,1,3]\n"
        "j = Reshape(t, merged); g = GRU(j, w2, r2) hidden_size=64 linear_before_reset=1\n"
        "logits = MatMul(g, tags); y = LogSoftmax(logits); output y";

    expect_fast_kernels("recurrent", text);
}

/* The scores are an input, because rounding could change the order of computed ones. */
Test(model_kinds, detector)
{
    static const char text[] =
        "input pyramid float32[2,1,32,64,64]; input scores float32[1,16,2048] ~ 0 1\n"
        "input corners float32[1,2048,2] ~ 0 9; input sizes float32[1,2048,2] ~ 0 2; const k int64[1] = 8\n"
        "const overlap float32[] = 0.5; const zero int64[] = 0; const two int64[] = 2; const first int64[1] = 0\n"
        "extent = Abs(sizes); ends = Add(corners, extent); boxes = Concat(corners, ends) axis=2\n"
        "best, places = TopK(scores, k); chosen = NonMaxSuppression(boxes, scores, k, overlap)\n"
        "images = Gather(chosen, zero) axis=1; rows = Gather(chosen, two) axis=1\n"
        "list = Squeeze(boxes, first); kept = Gather(list, rows); level = Gather(pyramid, zero)\n"
        "crops = RoiAlign(level, kept, images) output_height=4 output_width=4\n"
        "const channels int64[1] = 1; heat = ReduceMax(level, channels); output best places kept crops heat";

    expect_fast_kernels("detector", text);
}

Test(model_kinds, int8)
{
    static const char text[] =
        "import com.microsoft 1; input x float32[1,16,64,64]; const rows int64[2] = -1 64\n"
        "const s float32[] = 0.0078125; const z uint8[] = 128; const t float32[] = 0.001953125; const n int8[] = 0\n"
        "const w1 int8[16,16,1,1] ~ -127 127; const d int8[16,1,3,3] ~ -127 127\n"
        "const w3 int8[64,32,3,3] ~ -30 30; const w int8[64,64] ~ -127 127\n"
        "q = QuantizeLinear(x, s, z); a = QLinearConv(q, s, z, w1, t, n, s, z)\n"
        "b = QLinearConv(a, s, z, d, t, n, s, z) group=16 pads=[1,1,1,1]\n"
        "sum = com.microsoft:QLinearAdd(a, s, z, b, s, z, s, z); gate = com.microsoft:QLinearSigmoid(b, s, z, s, z)\n"
        "both = com.microsoft:QLinearConcat(s, z, sum, s, z, gate, t, z) axis=1; p = MaxPool(both) kernel_shape=[2,2]\n"
        "mean = com.microsoft:QLinearAveragePool(p, s, z, s, z) kernel_shape=[3,3] strides=[3,3]\n"
        "c = QLinearConv(mean, s, z, w3, t, n, s, z) pads=[1,1,1,1]; r = Reshape(c, rows)\n"
        "m = QLinearMatMul(r, s, z, w, t, n, s, z); y = DequantizeLinear(m, s, z); output y";

    expect_fast_kernels("int8", text);
}

Test(model_kinds, dynamic_int8)
{
    static const char text[] =
        "input x float32[256,256]; const w int8[256,32] ~ -127 127; const s float32[] = 0.001; const b float32[32]\n"
        "input keys uint8[256,32] ~ 0 255; q, scale, zero = DynamicQuantizeLinear(x)\n"
        "sums = MatMulInteger(q, w, zero); f = Cast(sums) to=1; both = Mul(scale, s); scaled = Mul(f, both)\n"
        "y = Add(scaled, b); scores = MatMulInteger(q, keys, zero); output y scores";

    expect_fast_kernels("dynamic_int8", text);
}

/* The result is float32, so that the case's tolerance holds. */
Test(model_kinds, float16)
{
    static const char text[] =
        "input x float16[1,32,24,24]; const w1 float16[128,32,1,1] ~ -0.2 0.2; const w2 float16[128,64] ~ -0.2 0.2\n"
        "c = Conv(x, w1); r = Relu(c); g = GlobalAveragePool(r); f = Flatten(g); m = MatMul(f, w2)\n"
        "input rows float16[256,128]; wide = MatMul(rows, w2); y = Cast(m) to=1; z = Cast(wide) to=1; output y z";

    expect_fast_kernels("float16", text);
}

Test(model_kinds, lowered)
{
    static const char text[] =
        "import com.microsoft 1; input x float32[1,128,128]; const gain float32[128]\n"
        "const codes uint8[128,4,16] ~ 0 255; const scales float32[512] ~ 0.005 0.01\n"
        "m = com.microsoft:MatMulNBits(x, codes, scales) K=128 N=128 bits=4 block_size=32\n"
        "g = com.microsoft:BiasGelu(m, gain); y = com.microsoft:SkipLayerNormalization(g, x, gain); output y";

    expect_fast_kernels("lowered", text);
}
