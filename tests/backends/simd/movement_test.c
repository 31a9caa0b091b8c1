#include "tests/backends/simd/sweep.h"

#include <math.h>
#include <stdio.h>

static const tolerance exactly = {0};
static const char *const types[] = {"float32", "float32", "float32", "uint8", "float16", "int64"};

/* Lengths around the vectors' widths. */
#define DRAW_LENGTH(state) DRAW(state, 1, 1, 2, 2, 3, 4, 5, 8, 9, 15, 16, 17, 35)
#define DRAW_TYPE(state) types[draw_bits(state) % PRT_COUNT(types)]

/* A value of rank 4 that lies in memory in a drawn order, most often channels-last. */
typedef struct image {
    int dims[4];
    char text[160];
} image;

static image draw_image(uint64_t *state, const char *name, const char *type, const int *dims)
{
    static const int orders[][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}, {0, 2, 3, 1}, {3, 1, 0, 2}, {1, 0, 3, 2}};
    const int *order = orders[draw_bits(state) % PRT_COUNT(orders)];
    image drawn = {{DRAW(state, 1, 1, 2), DRAW_LENGTH(state), DRAW_LENGTH(state), DRAW_LENGTH(state)}, ""};
    int perm[4];

    for (int place = 0; place < 4; place++) {
        perm[order[place]] = place;
        drawn.dims[place] = dims ? dims[place] : drawn.dims[place];
    }
    snprintf(drawn.text, sizeof drawn.text,
             "input %s0 %s[%d,%d,%d,%d] ~ %d %d; %s = Transpose(%s0) perm=[%d,%d,%d,%d];", name, type,
             drawn.dims[order[0]], drawn.dims[order[1]], drawn.dims[order[2]], drawn.dims[order[3]],
             *type == 'b' ? 0 : -100, *type == 'b' ? 1 : 100, name, name, perm[0], perm[1], perm[2], perm[3]);
    return drawn;
}

/* A kernel lays a graph's output out plainly, so this keeps `y` from being one. */
#define REVERSED "; z = Transpose(y); output z"

Test(simd_movement, copies)
{
    uint64_t state = 1;

    for (int trial = 0; trial < 60; trial++) {
        const char *type = DRAW_TYPE(&state);
        const image x = draw_image(&state, "x", type, NULL);
        const int axis = draw_between(&state, 0, 3);
        int dims[4] = {x.dims[0], x.dims[1], x.dims[2], x.dims[3]};

        dims[axis] = DRAW(&state, 1, 2, 19);
        expect_simd_kernel_within("copy", exactly,
                                  model_from_text("%s %s y = Concat(x, w, x) axis=%d" REVERSED, x.text,
                                                  draw_image(&state, "w", type, dims).text, axis));
        expect_simd_kernel_within("copy", exactly,
                                  model_from_text("%s const r int64[4] = 1 %d 2 %d; y = Tile(x, r); output y", x.text,
                                                  DRAW(&state, 1, 2), x.dims[3] == 1 ? 70 : 1));
    }
    expect_simd_kernel_within("copy", exactly,
                              model_from_text("input x float32[90001]; y = Concat(x, x) axis=0; output y"));
    expect_simd_kernel_within(
        "copy", exactly, model_from_text("input x float32[301,203]; t = Transpose(x); y = Concat(t) axis=0; output y"));
}

Test(simd_movement, padding)
{
    static const char *const modes[] = {"constant", "constant", "reflect", "edge", "wrap"};
    uint64_t state = 2;

    for (int trial = 0; trial < 100; trial++) {
        const char *type = DRAW_TYPE(&state);
        const image x = draw_image(&state, "x", type, NULL);
        int pads[6];

        /* Some axes are cropped to one position, which leaves the output's strides open to several orders. */
        for (int i = 0; i < 6; i++)
            pads[i] = i < 3 ? DRAW(&state, 0, 0, 1, 5) : DRAW(&state, 0, 0, 0, 2, 1 - x.dims[i - 2]);
        expect_simd_kernel_within(
            "pad", exactly,
            model_from_text(
                "%s const p int64[8] = 0 %d %d %d 0 %d %d %d; const v %s[] = %d; y = Pad(x, p, v) mode='%s'" REVERSED,
                x.text, pads[0], pads[1], pads[2], pads[3], pads[4], pads[5], type, trial % 2 * 7, modes[trial % 5]));
    }
}

Test(simd_movement, resizing)
{
    static const char *const modes[] = {"'nearest'", "'linear'", "'cubic'", "'linear' antialias=1",
                                        "'nearest' coordinate_transformation_mode='tf_crop_and_resize'"};
    uint64_t state = 3;

    for (int trial = 0; trial < 100; trial++) {
        const image x = draw_image(&state, "x", trial % 5 == 0 ? DRAW_TYPE(&state) : "float32", NULL);

        expect_simd_kernel("resize",
                           model_from_text("%s const s int64[2] = %d %d; const r float32[4] = -0.3 0.2 0.9 1.2;"
                                           "y = Resize(x, r, , s) axes=[2,3] mode=%s" REVERSED,
                                           x.text, DRAW(&state, 1, 6, x.dims[2], 2 * x.dims[2]),
                                           DRAW(&state, 1, 7, 2 * x.dims[3]), modes[trial % 5]));
    }
}

/* Doubling has weights that float32 holds exactly, so even the ties must agree. */
Test(simd_movement, resizing_bytes)
{
    uint64_t state = 9;

    for (int trial = 0; trial < 12; trial++)
        expect_simd_kernel_within("resize", exactly,
                                  model_from_text("%s const s float32[4] = 1 1 2 2; y = Resize(x, , s) mode='%s' "
                                                  "coordinate_transformation_mode='asymmetric'" REVERSED,
                                                  draw_image(&state, "x", trial % 2 ? "int8" : "uint8", NULL).text,
                                                  trial % 3 ? "linear" : "cubic"));
}

Test(simd_movement, transpositions)
{
    static const int lengths[] = {2, 3, 4, 7, 16, 21, 70, 83};

    for (size_t i = 0; i < PRT_COUNT(lengths) * PRT_COUNT(lengths); i++)
        expect_simd_kernel_within(
            "copy", exactly,
            model_from_text("input x float32[%d,%d] ~ 0 255; b = Cast(x) to=2; t = Transpose(x); u = Transpose(b);"
                            "y = Concat(t) axis=0; z = Concat(u) axis=0; output y z",
                            lengths[i / PRT_COUNT(lengths)], lengths[i % PRT_COUNT(lengths)]));
}

Test(simd_movement, sampling)
{
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    uint64_t state = 8;

    for (int trial = 0; trial < 48; trial++) {
        const image x = draw_image(&state, "x", "float32", NULL);

        expect_simd_kernel("grid_sample",
                           with_special_values(model_from_text(
                               "input g float32[%d,5,%d,2] ~ -%d 2; %s"
                               "y = GridSample(x, g) mode='%s' padding_mode='%s' align_corners=%d; output y",
                               x.dims[0], DRAW(&state, 1, 70), DRAW(&state, 1, 9), x.text,
                               trial % 4 ? "linear" : "nearest", paddings[trial % 3], trial / 12 % 2)));
        expect_simd_kernel(
            "roi_align",
            model_from_text("%s input r float32[9,4] ~ -3 30; input b int64[9] ~ 0 %d;"
                            "y = RoiAlign(x, r, b) output_height=3 output_width=%d sampling_ratio=%d; output y",
                            x.text, x.dims[0] - 1, DRAW(&state, 1, 7), trial % 4));
    }
}

Test(simd_movement, a_channel_shuffle_stays_channels_last)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(
        "input x float32[1,6,6,20]; const s int64[5] = 1 2 20 6 6; const r int64[4] = 1 40 6 6; a = Transpose(x) "
        "perm=[0,3,1,2];"
        "b = Concat(a, a) axis=1; c = Reshape(b, s); d = Transpose(c) perm=[0,2,1,3,4]; e = Reshape(d, r);"
        "y = Transpose(e) perm=[0,2,3,1]; output y");
    test_run *run = must_run(model, &options);
    size_t reorders = 0;

    for (size_t i = 0; i < run->log.count; i++)
        reorders += run->log.steps[i]->key.kind == PRT_STEP_REORDER;
    cr_expect_leq(reorders, 1);
    expect_reference_outputs(run, model, exactly);
    free_test_run(run);
    free_test_model(model);
}

Test(simd_movement, gathers_and_scatters)
{
    uint64_t state = 4;

    for (int trial = 0; trial < 40; trial++) {
        const char *type = DRAW_TYPE(&state);
        const image x = draw_image(&state, "x", type, NULL);
        const int axis = draw_between(&state, 0, 3), length = x.dims[axis];
        const int count = x.dims[1] * x.dims[2] * x.dims[3] < 200 ? 700 : 3, rows = DRAW(&state, 1, x.dims[2]);

        expect_simd_kernel_within("pick", exactly,
                                  model_from_text("%s input i int32[%s] = -1; y = Gather(x, i) axis=%d; output y",
                                                  x.text, trial % 2 ? "" : "1,1", axis));
        expect_simd_kernel_within("gather", exactly,
                                  model_from_text("%s input i int64[%d] ~ %d %d; y = Gather(x, i) axis=%d; output y",
                                                  x.text, count, -length, length - 1, axis));
        expect_simd_kernel_within(
            "gather", exactly,
            model_from_text("%s input i int64[%d,%d,2] ~ -1 %d; y = GatherND(x, i) batch_dims=1; output y", x.text,
                            x.dims[0], count, PRT_MIN(x.dims[1], x.dims[2]) - 1));
        expect_simd_kernel_within(
            "scatter", exactly,
            model_from_text("%s input i int32[%d,%d,%d,%d] ~ %d %d; g = GatherElements(x, i) axis=%d;"
                            "y = ScatterElements(x, i, g) axis=%d reduction='%s'; output y g",
                            x.text, x.dims[0], x.dims[1], rows, x.dims[3], -length, length - 1, axis, axis,
                            type == types[0] ? "add" : "none"));
        expect_simd_kernel_within(
            "scatter", exactly,
            model_from_text("%s input i int64[9,2] ~ -1 0; input u %s[9,%d,%d]; y = ScatterND(x, i, u); output y",
                            x.text, type, x.dims[2], x.dims[3]));
    }
}

/* Rounds the first input so that values repeat, and adds NaN, infinities and both zeros. */
static test_model *with_ties(test_model *model)
{
    const size_t count = prt_tensor_count(&model->inputs[0].tensor);
    float *elements = model->inputs[0].tensor.data;

    for (size_t i = 0; i < count; i++)
        elements[i] = i % 211 == 100 ? NAN : roundf(elements[i] / 8);
    return with_special_values(model);
}

Test(simd_movement, top_k_and_extremes)
{
    uint64_t state = 5;

    for (int trial = 0; trial < 50; trial++) {
        const image x = draw_image(&state, "x", "float32", NULL);
        const int axis = draw_between(&state, 0, 3), length = DRAW(&state, 60, 700, 5000);

        expect_simd_kernel_within(
            "top_k", exactly,
            with_ties(model_from_text("%s const k int64[1] = %d; y, i = TopK(x, k) axis=%d largest=%d; output y i",
                                      x.text, draw_between(&state, 1, x.dims[axis]), axis, trial % 2)));
        expect_simd_kernel_within(
            "top_k", exactly,
            with_ties(model_from_text(
                "input x float32[2,%d] ~ -%d 999; const k int64[1] = %d; y, i = TopK(x, k) largest=%d; output y i",
                length, length, DRAW(&state, 1, 5, 55, length / 3), trial % 2)));
        expect_simd_kernel_within(
            "arg_reduce", exactly,
            with_ties(model_from_text(
                "%s a = ArgMax(x) axis=%d select_last_index=%d; b = ArgMin(x) axis=1 keepdims=0; output a b", x.text,
                axis, trial % 2)));
    }
}

Test(simd_movement, selection)
{
    uint64_t state = 6;

    for (int trial = 0; trial < 25; trial++) {
        const int boxes = DRAW(&state, 1, 15, 17, 300, 1100);

        expect_simd_kernel_within(
            "non_zero", exactly,
            model_from_text("%s y = NonZero(x); output y", draw_image(&state, "x", "bool", NULL).text));
        expect_simd_kernel_within(
            "suppression", exactly,
            with_ties(model_from_text(
                "input s float32[2,3,%d] ~ -400 400; input b float32[2,%d,4]; const m int64[] = %d; const t float32[] "
                "= 0.%d;"
                "const least float32[] = 2; y = NonMaxSuppression(b, s, m, t%s) center_point_box=%d; output y",
                boxes, boxes, DRAW(&state, 1, 20, 99), trial % 7, trial % 3 ? ", least" : "", trial % 2)));
    }
}

Test(simd_movement, comparisons_logic_and_integers)
{
    static const char *const nodes[][2] = {{"float32", "Less"},      {"float32", "GreaterOrEqual"},
                                           {"float32", "Equal"},     {"int32", "Greater"},
                                           {"int64", "LessOrEqual"}, {"int64", "Equal"},
                                           {"int32", "Add"},         {"int64", "Sub"},
                                           {"int32", "Mul"},         {"int32", "Div"},
                                           {"int64", "Div"},         {"int64", "Mod"},
                                           {"int32", "Max"},         {"int64", "Min"},
                                           {"bool", "And"},          {"bool", "Or"},
                                           {"bool", "Xor"}};
    uint64_t state = 7;

    for (size_t trial = 0; trial < 2 * PRT_COUNT(nodes); trial++) {
        const char *const *node = nodes[trial / 2];
        const image x = draw_image(&state, "x", node[0], NULL);
        const int dims[4] = {1, DRAW(&state, 1, x.dims[1]), DRAW(&state, 1, x.dims[2]), x.dims[3]};
        const char *type = DRAW(&state, 0, 1) ? "float32" : DRAW(&state, 0, 1) ? "int64" : "uint8";

        expect_simd_kernel_within("elementwise_exact", exactly,
                                  model_from_text("%s %s y = %s(x, w); output y", x.text,
                                                  draw_image(&state, "w", node[0], dims).text, node[1]));
        expect_simd_kernel_within("elementwise_exact", exactly,
                                  model_from_text("%s %s input k %s[]; n = Not(c); y = Where(n, x, k); output y",
                                                  draw_image(&state, "x", type, x.dims).text,
                                                  draw_image(&state, "c", "bool", dims).text, type));
    }
}

Test(simd_movement, casts)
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
