/* Recurrent states, the errors of tying, and skipping work. The expected values are worked out by hand. */
#include <string.h>

#include "tests/runtime/state/decoder.h"

static void set_floats(test_run *run, const char *name, prt_shape shape, const float *values)
{
    const prt_array array = {.type = PRT_FLOAT32, .rank = shape.rank, .dims = shape.dims, .data = values};

    MUST(run, prt_context_set_input(run->context, name, &array, &run->error));
}

static void expect_run(test_run *run, const char *name, const float *expected, size_t count)
{
    prt_array array;

    MUST(run, run_again(run, &(test_model){0}));
    MUST(run, prt_context_get_output(run->context, name, &array, &run->error));

    const prt_tensor actual = tensor_of_array(&run->region, &array);
    cr_assert_eq(prt_tensor_count(&actual), count);
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(prt_get_double(&actual, i), expected[i], "%s[%zu] is %g", name, i, prt_get_double(&actual, i));
}

static void expect_error(const test_run *run, prt_status status, prt_status wanted, const char *fragment)
{
    cr_expect_eq(status, wanted, "%s", fragment);
    cr_expect(status != PRT_OK && strstr(run->error.message, fragment), "\"%s\" lacks \"%s\"", run->error.message,
              fragment);
}

static void check_running_sum(prt_backend_choice backend)
{
    const prt_options options = options_for(backend);
    test_model *model = model_from_text("input x float32[b=1,1]; input h float32[b=1,1]; input i int64[1] = 0;"
                                        "sum = Add(h, x); y = Gather(sum, i); output y sum");
    test_run *run = open_model(model, &options);
    const prt_array first = {.type = PRT_INT64, .rank = 1, .dims = (int64_t[]){1}, .data = (int64_t[]){0}};
    const prt_array beyond = {.type = PRT_INT64, .rank = 1, .dims = (int64_t[]){1}, .data = (int64_t[]){5}};

    MUST(run, prt_context_tie(run->context, "sum", "h", &run->error));
    cr_expect(prt_context_is_tied(run->context, "h") && !prt_context_is_tied(run->context, "x"));
    MUST(run, prt_context_set_input(run->context, "i", &first, &run->error));
    set_floats(run, "x", (prt_shape){2, {2, 1}}, (float[]){1, 10});
    expect_run(run, "sum", (float[]){1, 10}, 2);
    expect_run(run, "sum", (float[]){2, 20}, 2);

    MUST(run, prt_context_set_input(run->context, "i", &beyond, &run->error));
    cr_expect_eq(prt_context_run(run->context, &run->error), PRT_INVALID_INPUT);
    MUST(run, prt_context_set_input(run->context, "i", &first, &run->error));
    MUST(run, prt_context_prepare(run->context, &run->error));
    prt_context_trim(run->context);
    expect_run(run, "y", (float[]){3}, 1);

    set_floats(run, "h", (prt_shape){2, {2, 1}}, (float[]){100, 200});
    expect_run(run, "sum", (float[]){101, 210}, 2);
    prt_context_reset(run->context);
    set_floats(run, "x", (prt_shape){2, {1, 1}}, (float[]){7});
    expect_run(run, "sum", (float[]){7}, 1);
    expect_error(run, prt_context_rewind(run->context, 0, &run->error), PRT_INVALID_ARGUMENT, "no cache that grows");
    expect_error(run, prt_context_reserve(run->context, 9, &run->error), PRT_INVALID_ARGUMENT, "no cache to reserve");
    free_test_run(run);
    free_test_model(model);
}

Test(ties, carry_a_recurrent_state)
{
    check_running_sum(PRT_BACKEND_CPU);
    check_running_sum(PRT_BACKEND_REF);
}

Test(opencl_ties, carry_a_recurrent_state)
{
    if (can_test(PRT_BACKEND_GPU))
        check_running_sum(PRT_BACKEND_GPU);
}

Test(ties, swap_two_states_and_keep_a_window)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(
        "input a float32[1]; input b float32[1]; input past float32[p=0]; a2 = Identity(b); b2 = Add(a, b);"
        "all = Concat(past, b2) axis=0; const from int64[1] = -3; const to int64[1] = 99; present = Slice(all, from, "
        "to);"
        "output a2 b2 present");
    test_run *run = open_model(model, &options);

    MUST(run, prt_context_tie(run->context, "a2", "a", &run->error));
    MUST(run, prt_context_tie(run->context, "b2", "b", &run->error));
    MUST(run, prt_context_tie(run->context, "present", "past", &run->error));
    set_floats(run, "b", (prt_shape){1, {1}}, (float[]){1});
    expect_run(run, "present", (float[]){1}, 1);
    expect_run(run, "present", (float[]){1, 2}, 2);
    expect_run(run, "present", (float[]){1, 2, 3}, 3);
    expect_run(run, "present", (float[]){2, 3, 5}, 3);
    expect_run(run, "a2", (float[]){5}, 1);
    free_test_run(run);
    free_test_model(model);
}

Test(ties, a_window_cannot_be_rewound)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model =
        model_from_text("input x float32[b=1,1]; input past float32[b=1,p=0]; all = Concat(past, x) axis=1;"
                        "const from int64[1] = -2; const to int64[1] = 99; const at int64[1] = 1;"
                        "present = Slice(all, from, to, at); output present");
    test_run *run = open_model(model, &options);

    MUST(run, prt_context_tie_caches(run->context, &run->error));
    set_floats(run, "x", (prt_shape){2, {1, 1}}, (float[]){3});
    expect_run(run, "present", (float[]){3}, 1);
    expect_run(run, "present", (float[]){3, 3}, 2);
    expect_error(run, prt_context_rewind(run->context, 1, &run->error), PRT_INVALID_ARGUMENT, "may have dropped rows");
    set_floats(run, "x", (prt_shape){2, {2, 1}}, (float[]){4, 5});
    expect_error(run, prt_context_run(run->context, &run->error), PRT_INVALID_INPUT, "state \"past\" has shape [1, 2]");
    prt_context_reset(run->context);
    expect_run(run, "present", (float[]){4, 5}, 2);
    free_test_run(run);
    free_test_model(model);
}

Test(ties, caches_need_a_pair)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input past_key float32[p=1]; new_key = Neg(past_key); output new_key");
    test_run *run = open_model(model, &options);

    expect_error(run, prt_context_tie_caches(run->context, &run->error), PRT_INVALID_ARGUMENT, "tie each pair by name");
    cr_expect(!prt_context_is_tied(run->context, "past_key"));
    free_test_run(run);
    free_test_model(model);
}

Test(ties, a_scatter_spares_rows_that_are_read_later)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("opset 24; input x float32[1,1,1]; input past float32[1,p=2,1];"
                                        "present = TensorScatter(past, x); y = Sub(present, past); output y present");
    test_run *run = open_model(model, &options);

    MUST(run, prt_context_tie_caches(run->context, &run->error));
    set_floats(run, "x", (prt_shape){3, {1, 1, 1}}, (float[]){4});
    expect_error(run, prt_context_run(run->context, &run->error), PRT_INVALID_INPUT, "reserve a length");
    MUST(run, prt_context_reserve(run->context, 2, &run->error));
    expect_run(run, "y", (float[]){4, 0}, 2);
    set_floats(run, "x", (prt_shape){3, {1, 1, 1}}, (float[]){9});
    expect_run(run, "y", (float[]){5, 0}, 2);
    free_test_run(run);
    free_test_model(model);
}

Test(ties, refuse_pairs_that_cannot_match)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(
        "input h float32[2]; input past_a float32[p=0]; input past_b int64[1]; input g float32[1,q=1]; input r "
        "float32[1];"
        "twice = Concat(h, h) axis=0; present_a = Concat(past_a, h) axis=0; present_b = Neg(h); r2 = Neg(r);"
        "output twice present_a present_b r2");
    test_run *run = open_model(model, &options);
    prt_context *context = run->context;
    prt_error *error = &run->error;
    float buffer[64];

    expect_error(run, prt_context_tie(context, "nothing", "h", error), PRT_INVALID_INPUT, "nothing");
    expect_error(run, prt_context_tie(context, "twice", "nothing", error), PRT_INVALID_INPUT, "nothing");
    MUST(run, prt_context_tie(context, "twice", "h", error));
    expect_error(run, prt_context_tie(context, "r2", "h", error), PRT_INVALID_ARGUMENT, "input is tied already");
    expect_error(run, prt_context_tie(context, "twice", "r", error), PRT_INVALID_ARGUMENT, "output is tied already");
    expect_error(run, prt_context_bind_output(context, "twice", buffer, 16, error), PRT_INVALID_ARGUMENT, "is tied");
    expect_error(run, prt_context_keep_last_position(context, "twice", true, error), PRT_INVALID_ARGUMENT, "is tied");
    expect_error(run, prt_context_get_state(context, "h", &(prt_array){0}, error), PRT_INVALID_ARGUMENT, "no value");
    expect_error(run, prt_context_get_state(context, "g", &(prt_array){0}, error), PRT_INVALID_ARGUMENT, "not tied");
    MUST(run, prt_context_tie(context, "present_a", "past_a", error));
    expect_error(run, run_again(run, model), PRT_INVALID_ARGUMENT,
                 "output \"twice\" has shape [4], which the input \"h\" that it is tied to cannot take");
    expect_error(run, prt_context_tie(context, "r2", "r", error), PRT_INVALID_ARGUMENT, "tie it first");
    free_test_run(run);

    run = open_model(model, &options);
    MUST(run, prt_context_tie_caches(run->context, &run->error));
    expect_error(run, run_again(run, model), PRT_INVALID_ARGUMENT, "\"present_b\" is no tensor of int64");
    free_test_run(run);
    free_test_model(model);
}

Test(ties, a_recurrent_state_cannot_be_rewound)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model =
        model_from_text("input h float32[1]; input past float32[p=0]; const one float32[] = 1; h2 = Add(h, one);"
                        "present = Concat(past, h) axis=0; output h2 present");
    test_run *run = open_model(model, &options);

    MUST(run, prt_context_tie_caches(run->context, &run->error));
    MUST(run, prt_context_tie(run->context, "h2", "h", &run->error));
    expect_run(run, "present", (float[]){0}, 1);
    expect_run(run, "present", (float[]){0, 1}, 2);
    expect_error(run, prt_context_rewind(run->context, 1, &run->error), PRT_INVALID_ARGUMENT, "\"h\" is recurrent");
    prt_context_reset(run->context);
    cr_expect_eq(prt_context_length(run->context), 0);
    expect_run(run, "present", (float[]){0}, 1);
    free_test_run(run);
    free_test_model(model);
}

/* ---- Skipping work ---- */

Test(demands, only_the_selected_outputs_are_computed)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model =
        model_from_text("input x float32[2] = -1 4; a = Abs(x); b = Softmax(a); c = Neg(a); output b c");
    test_run *run = must_run(model, &options);
    prt_array array;

    expect_error(run, prt_context_select_outputs(run->context, (const char *[]){"c", "d"}, 2, &run->error),
                 PRT_INVALID_INPUT, "\"d\"");
    MUST(run, prt_context_select_outputs(run->context, (const char *[]){"c"}, 1, &run->error));
    expect_run(run, "c", (float[]){-1, -4}, 2);
    cr_expect_str_eq(steps_of(run, false), "Abs Neg");
    expect_error(run, prt_context_get_output(run->context, "b", &array, &run->error), PRT_INVALID_ARGUMENT, "selected");
    MUST(run, prt_context_select_outputs(run->context, NULL, 0, &run->error));
    expect_run(run, "c", (float[]){-1, -4}, 2);
    cr_expect_str_eq(steps_of(run, false), "Abs Softmax Neg");
    free_test_run(run);
    free_test_model(model);
}

static int64_t positions_of_last_product(const decoder *pair)
{
    int64_t positions = 0;

    for (size_t i = 0; i < pair->tied->log.count; i++)
        if (strncmp(pair->tied->log.steps[i]->kernel, "gemm", strlen("gemm")) == 0)
            positions = pair->tied->log.steps[i]->output.shape.dims[1];
    return positions;
}

Test(demands, the_last_layers_skip_the_earlier_positions)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *pair = open_decoder(group_query_decoder(2, 16), &options, 0);

    for (int round = 0; round < 3; round++) {
        pair->keeps_last_position = round != 1;
        MUST(pair->tied, prt_context_keep_last_position(pair->tied->context, "y", round != 1, &pair->tied->error));
        decode_tokens(pair, 6);
        cr_expect_eq(positions_of_last_product(pair), round != 1 ? 1 : 6);
    }
    expect_same_caches(pair);
    close_decoder(pair);
}

Test(demands, a_value_that_is_needed_whole_stays_so)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model =
        model_from_text("input x float32[2,1] = 1 2; const table float32[2,1] = 10 20; const at int64[1] = 0;"
                        "a = Neg(x); y = Add(a, table); total = ReduceSum(a, at); output y total a");
    test_run *run = must_run(model, &options);

    MUST(run, prt_context_keep_last_position(run->context, "y", true, &run->error));
    expect_run(run, "y", (float[]){18}, 1);
    expect_run(run, "total", (float[]){-3}, 1);
    expect_run(run, "a", (float[]){-1, -2}, 2);
    MUST(run, prt_context_select_outputs(run->context, (const char *[]){"y"}, 1, &run->error));
    expect_run(run, "y", (float[]){18}, 1);
    free_test_run(run);
    free_test_model(model);
}

static double first_draw(uint64_t seed)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[1]; y = RandomUniformLike(x) seed=3.0; output y");

    prt_options_set_seed(&options, seed);

    test_run *run = must_run(model, &options);
    const prt_tensor drawn = output_of(run, 0);
    const double value = prt_get_double(&drawn, 0);
    free_test_run(run);
    free_test_model(model);
    return value;
}

/* numpy.random.RandomState(3).random_sample() */
Test(seed, changes_what_is_drawn_and_repeats)
{
    cr_expect_float_eq(first_draw(0), 0.5507979, 1e-6);
    cr_expect_eq(first_draw(1), first_draw(1));
    cr_expect_neq(first_draw(1), first_draw(0));
    cr_expect_neq(first_draw(1), first_draw(2));
    cr_expect_neq(first_draw(UINT64_C(1) << 40), first_draw(0));
}
