/* Outputs that share memory: with the Concat that they go into, or with an input that dies. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/run.h"

static size_t count_kernels(const test_run *run, const char *kernel)
{
    size_t count = 0;

    for (size_t i = 0; i < run->log.count; i++)
        count += strcmp(run->log.steps[i]->kernel, kernel) == 0;
    return count;
}

/* The step that gives a value. */
static const logged_step *step_named(const test_run *run, const char *name)
{
    for (size_t i = 0; i < run->log.count; i++) {
        const step_key *key = &run->log.steps[i]->key;

        if (runs_nodes(key->kind) && strcmp(key->graph->values[key->node->outputs[0]].name, name) == 0)
            return run->log.steps[i];
    }
    cr_assert_fail("no step gives %s", name);
    return NULL;
}

static void expect_copies(prt_backend_choice backend, size_t copies, size_t reorders, test_model *model)
{
    const prt_options options = strict_options_for(backend);
    test_run *run = must_run(model, &options);

    expect_reference_outputs(run, model, usual_tolerance);
    cr_expect_eq(count_kernels(run, "copy"), copies, "%zu copies in: %s", count_kernels(run, "copy"), model->text);
    cr_expect_eq(count_kernels(run, "reorder"), reorders, "%zu reorders in: %s", count_kernels(run, "reorder"),
                 model->text);
    free_test_run(run);
    free_test_model(model);
}

/* ---- Concat ---- */

/* x has 16 channels, and is channels-last. The graph's output is one pixel, so it needs no reorder. */
static test_model *image_model(const char *nodes)
{
    return model_from_text(
        "input image float32[2,3,6,7]; const stem float32[16,3,3,3]; const w float32[16,16,1,1];"
        "const w3 float32[16,16,3,3]; const d float32[16,1,3,3]; x = Conv(image, stem) pads=[1,1,1,1];"
        "%s; y = MaxPool(last) kernel_shape=[5,5] strides=[5,5]; output y",
        nodes);
}

Test(alias, branches_write_into_their_concat)
{
    expect_copies(PRT_BACKEND_CPU, 0, 0,
                  image_model("a = Conv(x, w); b = Conv(x, w3) pads=[1,1,1,1]; c = Conv(x, d) group=16 pads=[1,1,1,1];"
                              "e = MaxPool(x) kernel_shape=[3,3] pads=[1,1,1,1]; f = Add(a, b);"
                              "g = ConvTranspose(x, w3) pads=[1,1,1,1]; last = Concat(x, a, b, c, e, f, g) axis=1"));
}

Test(alias, a_dense_block_copies_nothing)
{
    expect_copies(PRT_BACKEND_CPU, 0, 0,
                  image_model("const v float32[32] ~ 1 2; const w32 float32[16,32,1,1];"
                              "c1 = Concat(x) axis=1; f1 = Conv(c1, w); c2 = Concat(x, f1) axis=1;"
                              "n = BatchNormalization(c2, v, v, v, v); r = Relu(n); f2 = Conv(r, w32);"
                              "last = Concat(x, f1, f2) axis=1"));
    expect_copies(PRT_BACKEND_CPU, 0, 0,
                  image_model("const w32 float32[16,32,1,1]; f1 = Conv(x, w); c2 = Concat(x, f1) axis=1;"
                              "f2 = Conv(c2, w32); last = Concat(c2, f2) axis=1"));
}

Test(alias, parts_that_are_joined_in_order_stay_where_they_are)
{
    const char *split = "const wide float32[32,16,1,1]; t = Conv(x, wide); a, b = Split(t) axis=1 num_outputs=2;"
                        "c = Conv(b, w3) pads=[1,1,1,1]; last = Concat(%s) axis=1";
    prt_region region = new_region();

    expect_copies(PRT_BACKEND_CPU, 0, 0, image_model(format_text(&region, split, "a, b, c")));
    expect_copies(PRT_BACKEND_CPU, 1, 0, image_model(format_text(&region, split, "b, a, c")));
    prt_region_release(&region);
}

Test(alias, a_value_that_is_needed_twice_is_copied_once)
{
    expect_copies(PRT_BACKEND_CPU, 1, 0, image_model("a = Conv(x, w); last = Concat(a, x, a) axis=1"));
}

static const char outer_concat[] = "input x float32[4,32]; a = Relu(x); b = Neg(x); y = Concat(a, b) axis=0; output y";

Test(alias, any_backend_writes_a_dense_slice)
{
    expect_copies(PRT_BACKEND_CPU, 0, 0, model_from_text("%s", outer_concat));
    if (can_test(PRT_BACKEND_XNNPACK))
        expect_copies(PRT_BACKEND_XNNPACK, 0, 0, model_from_text("%s", outer_concat));
}

Test(gpu_alias, a_dense_slice_is_written_in_place)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_copies(PRT_BACKEND_GPU, 0, 0, model_from_text("%s", outer_concat));
}

Test(alias, slices_follow_the_applications_buffer)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[2] = -1 2; a = Relu(x); b = Neg(x); y = Concat(a, b) axis=0;"
                                        "output y");
    test_run *run = must_run(model, &options);
    const float expected[] = {0, 2, 1, -2};
    float buffers[2][PRT_COUNT(expected) + PRT_BUFFER_SLACK] = {{0}};

    for (size_t i = 0; i < PRT_COUNT(buffers); i++) {
        cr_assert_eq(prt_context_bind_output(run->context, "y", buffers[i], sizeof expected, NULL), PRT_OK);
        cr_assert_eq(run_again(run, model), PRT_OK);
        cr_expect_eq(step_named(run, "b")->output.data, buffers[i] + 2);
        for (size_t element = 0; element < PRT_COUNT(expected); element++)
            cr_expect_eq(buffers[i][element], expected[element]);
    }
    free_test_run(run);
    free_test_model(model);
}

/* Each s is computed long before the Concat that it is a small part of. */
Test(alias, small_slices_keep_few_buffers_alive)
{
    enum { CONCATS = 20, LARGE = 4096 };
    const prt_options options = options_for(PRT_BACKEND_CPU);
    prt_region region = new_region();
    const char *early = "", *late = "";

    for (int i = 0; i < CONCATS; i++) {
        early = format_text(&region, "%s s%d = Neg(small);", early, i);
        late = format_text(&region,
                           "%s t%d = Neg(large); c%d = Concat(s%d, t%d) axis=0; m%d = ReduceMax(c%d); output m%d;",
                           late, i, i, i, i, i, i, i);
    }

    test_model *model = model_from_text("input small float32[16]; input large float32[%d]; %s %s", LARGE, early, late);
    test_run *run = must_run(model, &options);

    cr_expect_lt(prt_context_arena_bytes(run->context), 3 * sizeof(float[LARGE]));
    free_test_run(run);
    free_test_model(model);
    prt_region_release(&region);
}

/* ---- In place ---- */

/* `nodes` give b from a. */
static bool runs_in_place(const char *nodes)
{
    const prt_options options = strict_options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[2,16,16]; const v float32[16] ~ 1 2; const w float32[16,16];"
                                        "a = CumSum(x, one); const one int64[] = 1; %s; output b",
                                        nodes);
    test_run *run = must_run(model, &options);
    const bool is_in_place = step_named(run, "a")->output.data == step_named(run, "b")->output.data;

    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    return is_in_place;
}

Test(alias, a_dying_input_is_overwritten)
{
    static const char *const nodes[] = {
        "b = Tanh(a)",
        "b = Sub(x, a)",
        "b = Mul(a, a)",
        "b = Softmax(a)",
        "b = Softmax(a) axis=1",
        "b = LayerNormalization(a, v, v)",
        "b = BatchNormalization(a, v, v, v, v)",
        "b = InstanceNormalization(a, v, v)",
    };

    for (size_t i = 0; i < PRT_COUNT(nodes); i++)
        cr_expect(runs_in_place(nodes[i]), "%s", nodes[i]);
}

Test(alias, an_input_that_is_still_needed_is_kept)
{
    static const char *const nodes[] = {
        "b = Tanh(a); output a",
        "t = Transpose(a); b = Tanh(a); output t",
        "t = Transpose(a) perm=[0,2,1]; b = Add(a, t)",
        "t = Tanh(a); b = Sub(t, a)",
        "b = Tanh(a); n = NonZero(b); s = Shape(n); r = ReduceSum(a); z = Expand(r, s); output z",
    };

    for (size_t i = 0; i < PRT_COUNT(nodes); i++)
        cr_expect_not(runs_in_place(nodes[i]), "%s", nodes[i]);
}

Test(alias, a_value_within_a_step_can_be_observed)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[2] = 1 2; const zero int64[] = 0; a = CumSum(x, zero);"
                                        "n = Neg(a); y = Exp(n); output y");
    test_run *run = must_run(model, &options);
    prt_array observed;

    cr_assert_eq(prt_context_observe(run->context, "n", NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    cr_assert_eq(prt_context_get_observed(run->context, "n", &observed, NULL, NULL), PRT_OK);
    cr_expect_eq(((const float *)observed.data)[0], -1);
    cr_expect_eq(((const float *)observed.data)[1], -3);
    free_test_run(run);
    free_test_model(model);
}
