/* Operators that the application defines. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#include <stdio.h>

#include "tests/support/counting_allocator.h"

static prt_status describe_scaled(void *user_data, prt_operation *operation)
{
    prt_array input;

    (void)user_data;
    if (!prt_operation_input(operation, 0, &input) || input.type != PRT_FLOAT32 || input.data)
        return prt_operation_fail(operation, PRT_INVALID_MODEL, "floats only");
    return prt_operation_set_output(operation, 0, input.type, input.rank, input.dims);
}

/* Multiplies each element by the attribute `by`, and counts its runs. */
static prt_status run_scaled(void *user_data, prt_operation *operation)
{
    float *output = prt_operation_output(operation, 0);
    prt_array input, factor;
    int64_t count = 1;

    ++*(int *)user_data;
    if (!prt_operation_input(operation, 0, &input) || !prt_operation_attribute(operation, "by", &factor))
        return PRT_INVALID_INPUT;
    for (size_t axis = 0; axis < input.rank; axis++)
        count *= input.dims[axis];
    for (int64_t i = 0; i < count; i++)
        output[i] = ((const float *)input.data)[i] * *(const float *)factor.data;
    return PRT_OK;
}

/* Spells the numbers below its input. */
static prt_status run_spelled(void *user_data, prt_operation *operation)
{
    prt_array count;

    (void)user_data;
    prt_operation_input(operation, 0, &count);
    PRT_TRY(prt_operation_set_output(operation, 0, PRT_STRING, 1, count.data));
    for (int i = 0; i < *(const int64_t *)count.data; i++) {
        char *text = prt_operation_scratch(operation, 16);

        if (!text)
            return PRT_OUT_OF_MEMORY;
        ((prt_string *)prt_operation_output(operation, 0))[i] = (prt_string){text, (size_t)snprintf(text, 16, "%d", i)};
    }
    return PRT_OK;
}

static prt_status add_operators(prt_options *options, int *runs)
{
    static const char *const attributes[] = {"by", NULL};

    PRT_TRY(prt_options_add_operator(options, "test", "Scale", attributes, describe_scaled, run_scaled, runs, NULL));
    PRT_TRY(prt_options_add_operator(options, "ai.onnx", "Relu", attributes, describe_scaled, run_scaled, runs, NULL));
    return prt_options_add_operator(options, "test", "Spell", NULL, NULL, run_spelled, NULL, NULL);
}

Test(custom_operators, run_between_the_steps_of_any_backend)
{
    for (int backend = PRT_BACKEND_CPU; backend <= PRT_BACKEND_REF; backend++) {
        prt_options options = options_for((prt_backend_choice)backend);
        int runs = 0;

        cr_assert_eq(add_operators(&options, &runs), PRT_OK);
        expect_outputs(options,
                       model_from_text("input x float32[2,2] = 1 2 3 4; t = Transpose(x); s = test:Scale(t) by=2.0;"
                                       "y = Add(s, x); expect y float32[2,2] = 3 8 7 12"));
        expect_outputs(options,
                       model_from_text("input x float32[1,1,1,1] = 3; const w float32[1,1,1,1] = 1; c = Conv(x, w);"
                                       "y = Relu(c) by=-1.0; expect y float32[1,1,1,1] = -3"));
        expect_outputs(options, model_from_text("input n int64[] = 2; s = test:Spell(n); t = test:Spell(n);"
                                                "y = StringConcat(s, t); expect y string[2] = 00 11"));
        cr_expect_eq(runs, 2);
        prt_options_release(&options);
    }
}

Test(custom_operators, failures_name_the_node)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    int runs = 0;

    cr_assert_eq(add_operators(&options, &runs), PRT_OK);
    expect_refusal(options, PRT_INVALID_MODEL, "node \"y\" (Scale): floats only",
                   model_from_text(ROW "y = test:Scale(x); output y"));
    expect_refusal(options, PRT_UNSUPPORTED, "\"bias\"", model_from_text(ROW "y = test:Scale(x) bias=1; output y"));
    expect_refusal(options, PRT_UNSUPPORTED, "other.Scale", model_from_text(ROW "y = other:Scale(x); output y"));
    expect_refusal(options, PRT_INVALID_INPUT, "custom operator failed",
                   model_from_text("input x float32[1]; y = test:Scale(x); output y"));
    expect_refusal(options, PRT_INVALID_MODEL, "negative",
                   model_from_text("input n int64[] = -1; y = test:Spell(n); output y"));
    expect_refusal(options, PRT_INVALID_ARGUMENT, "did not set output 1",
                   model_from_text("input n int64[] = 1; y, z = test:Spell(n); output y z"));
    cr_expect_eq(prt_options_add_operator(&options, "test", "Idle", NULL, NULL, NULL, NULL, NULL),
                 PRT_INVALID_ARGUMENT);
    prt_options_release(&options);
}

Test(custom_operators, outlive_their_options_and_allocate_nothing_in_a_repeated_run)
{
    test_model *model = model_from_text(
        "const x float32[1] = 1; input n int64[] = 9; y = test:Scale(x) by=2.0; z = test:Spell(n); output y z");
    allocation_counts counts = {0};
    prt_options options = options_for(PRT_BACKEND_CPU);
    int runs = 0;

    options.allocator = counting_allocator(&counts);
    cr_assert_eq(add_operators(&options, &runs), PRT_OK);

    test_run *run = must_run(model, &options);
    const size_t before = counts.requests;
    prt_options_release(&options);
    cr_expect_eq(prt_context_run(run->context, NULL), PRT_OK);
    cr_expect_eq(counts.requests, before);
    cr_expect_eq(runs, 2);
    free_test_run(run);
    free_test_model(model);
    cr_expect_eq(counts.live_blocks, 0);
}
