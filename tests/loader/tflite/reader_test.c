/* What an application sees of a .tflite file, beyond the results that the golden cases check. */
#include <string.h>

#include "tests/support/case_model.h"
#include "tests/support/run.h"

#define CASES "tests/cases/tflite/"
#define FILES "tests/loader/tflite/files/"

static void expect_output(test_run *run, size_t index, const test_model *model)
{
    const prt_tensor actual = output_of(run, index);
    const comparison result = compare_values(&actual, &model->expected[index].tensor, usual_tolerance);

    cr_expect(result.ok, "%s: %s", model->text, result.summary);
}

Test(tflite_reader, unsupported_operators_are_listed_at_once_with_what_to_do)
{
    const prt_options options = options_for(PRT_BACKEND_REF);

    expect_refusal(options, PRT_UNSUPPORTED, "given to edgetpu_compiler", model_from_file(FILES "edge_tpu.tflite"));
    expect_refusal(options, PRT_UNSUPPORTED, "without SELECT_TF_OPS", model_from_file(FILES "flex.tflite"));
    expect_refusal(options, PRT_UNSUPPORTED, "prt_options_add_operator",
                   model_from_file(FILES "unknown_custom.tflite"));
    expect_refusal(options, PRT_UNSUPPORTED,
                   "3 unsupported operators: FlexErf (node \"flexerf_0_2\"), ScaleByOption (node "
                   "\"scalebyoption_0_3\"), edgetpu-custom-op",
                   model_from_file(FILES "several_unsupported.tflite"));
}

Test(tflite_reader, a_file_that_is_cut_short_is_called_so)
{
    static const char *const cases[] = {CASES "classifier_int8", CASES "buffers_behind"};

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        test_model *model = model_from_case(cases[i], 0);

        model->size -= model->size / 4;
        expect_refusal(options_for(PRT_BACKEND_REF), PRT_INVALID_MODEL, "truncated or damaged", model);
    }
}

Test(tflite_reader, the_limits_apply)
{
    prt_options options = options_for(PRT_BACKEND_REF);

    options.limits[PRT_LIMIT_NODES] = 5;
    expect_refusal(options, PRT_LIMIT_EXCEEDED, "PRT_LIMIT_NODES", model_from_case(CASES "classifier_int8", 0));
    options = options_for(PRT_BACKEND_REF);
    options.limits[PRT_LIMIT_RANK] = 3;
    expect_refusal(options, PRT_LIMIT_EXCEEDED, "PRT_LIMIT_RANK", model_from_case(CASES "classifier_int8", 0));
    options = options_for(PRT_BACKEND_REF);
    options.limits[PRT_LIMIT_LOOP_TRIPS] = 1;
    expect_refusal(options, PRT_LIMIT_EXCEEDED, "PRT_LIMIT_LOOP_TRIPS", model_from_case(CASES "while_with_if", 0));
}

static prt_status scale_by_option(void *user_data, prt_operation *operation)
{
    prt_array input, factor;

    (void)user_data;
    if (!prt_operation_input(operation, 0, &input) || !prt_operation_attribute(operation, "factor", &factor))
        return prt_operation_fail(operation, PRT_INVALID_MODEL, "it lacks its input or its factor");
    PRT_TRY(prt_operation_set_output(operation, 0, input.type, input.rank, input.dims));

    float *output = prt_operation_output(operation, 0);
    for (int64_t i = 0; i < input.dims[0] * input.dims[1]; i++)
        output[i] = ((const float *)input.data)[i] * *(const float *)factor.data;
    return PRT_OK;
}

Test(tflite_reader, an_application_defines_a_custom_operator)
{
    const float elements[16] = {-1, 2, 4};
    const prt_array input = {.type = PRT_FLOAT32, .rank = 2, .dims = (const int64_t[]){4, 4}, .data = elements};
    prt_options *options = NULL;
    prt_context *context = NULL;
    prt_error error;
    prt_array output;

    cr_assert_eq(prt_options_create(NULL, &options, &error), PRT_OK);
    cr_assert_eq(prt_options_add_operator(options, "any", "ScaleByOption", (const char *[]){"factor", NULL}, NULL,
                                          scale_by_option, NULL, &error),
                 PRT_OK);
    cr_assert_eq(prt_context_open(FILES "unknown_custom.tflite", options, &context, &error), PRT_OK, "%s",
                 error.message);
    cr_assert_eq(prt_context_set_input(context, NULL, &input, &error), PRT_OK);
    cr_assert_eq(prt_context_run(context, &error), PRT_OK, "%s", error.message);
    cr_assert_eq(prt_context_get_output(context, NULL, &output, &error), PRT_OK);
    cr_expect_arr_eq(output.data, ((const float[]){0, 5, 10, 0}), 4 * sizeof(float));
    prt_context_destroy(context);
    prt_options_destroy(options);
}

Test(tflite_reader, signatures_choose_a_subgraph_and_name_its_ports)
{
    prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_case(CASES "signatures", 0);
    test_run *run = must_run(model, &options);
    prt_model *other = NULL;
    prt_error error;
    prt_array best;

    cr_assert_eq(prt_context_get_output(run->context, "best", &best, &error), PRT_OK, "%s", error.message);
    cr_expect_eq(best.type, PRT_INT64);
    free_test_run(run);

    options.signature = "restore";
    cr_assert_eq(prt_model_load_memory(model->bytes, model->size, &options, &other, &error), PRT_OK);
    cr_expect_eq(prt_model_input_count(other), 1);
    cr_expect_str_eq(prt_model_input(other, 0)->signature_name, "code");
    cr_expect_str_eq(prt_model_output(other, 0)->signature_name, "restored");
    prt_model_destroy(other);

    options.signature = "decode";
    expect_refusal(options, PRT_INVALID_ARGUMENT, "the model has \"encode\", \"restore\"", model);
}

Test(tflite_reader, ports_and_values_are_as_the_file_has_them)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_case(CASES "classifier_int8", 0);
    test_run *run = must_run(model, &options);
    const prt_port *image = prt_model_input(run->model, 0);
    const char *name = "Relu6_1;add_1;depthwise;add_1/y1";
    prt_array value;

    cr_expect_float_eq(image->scale, 2.0 / 255, 1e-6);
    cr_expect_eq(image->zero_point, -1);
    cr_assert_eq(prt_context_observe(run->context, name, &run->error), PRT_OK, "%s", run->error.message);
    cr_assert_eq(run_again(run, model), PRT_OK);
    cr_assert_eq(prt_context_get_observed(run->context, name, &value, NULL, &run->error), PRT_OK);
    cr_expect_eq(value.type, PRT_INT8);
    cr_expect_arr_eq(value.dims, ((const int64_t[]){1, 8, 8, 16}), 4 * sizeof(int64_t));
    free_test_run(run);
    free_test_model(model);
}

Test(tflite_reader, variables_last_until_a_reset_and_belong_to_one_context)
{
    static const char *const cases[] = {CASES "resource_variables", CASES "lstm"};
    const prt_options options = options_for(PRT_BACKEND_CPU);

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        test_model *first = model_from_case(cases[i], 0), *second = model_from_case(cases[i], 1);
        test_run *run = must_run(first, &options);
        prt_context *own = run->context;

        cr_assert_eq(prt_context_create(run->plan, &run->context, NULL), PRT_OK);
        cr_assert_eq(run_again(run, first), PRT_OK);
        expect_output(run, 0, first);
        prt_context_destroy(run->context);

        run->context = own;
        cr_assert_eq(run_again(run, second), PRT_OK);
        expect_output(run, 0, second);
        prt_context_reset(own);
        cr_assert_eq(run_again(run, first), PRT_OK);
        expect_output(run, 0, first);
        free_test_run(run);
        free_test_model(first);
        free_test_model(second);
    }
}
