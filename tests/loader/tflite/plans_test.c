/* The steps and the memory that .tflite files get. */
#include <string.h>

#include "bench/rtconform/cases.h"
#include "runtime/exec/inspect.h"
#include "tests/support/case_model.h"
#include "tests/support/counting_allocator.h"
#include "tests/support/run.h"

#define CASES "tests/cases/tflite/"

TestSuite(tflite_plans, .timeout = 120);

static bool is_convolution(const prt_step *step)
{
    const prt_family family = step->kind == PRT_STEP_KERNEL ? step->node->op->family : PRT_FAMILY_COPY;

    return family == PRT_FAMILY_CONV || family == PRT_FAMILY_CONV_BLOCK || family == PRT_FAMILY_INTEGER_CONV;
}

typedef struct reorder_count {
    size_t convolutions, between;
    size_t since_convolution;
} reorder_count;

static prt_status count_reorder(void *data, prt_frame *frame, prt_step *step)
{
    reorder_count *count = data;

    (void)frame;
    if (is_convolution(step)) {
        count->between += count->convolutions > 0 ? count->since_convolution : 0;
        count->since_convolution = 0;
        count->convolutions++;
    }
    count->since_convolution += step->kind == PRT_STEP_REORDER;
    return PRT_OK;
}

static void expect_no_reorders(prt_backend_choice backend, const char *folder)
{
    const prt_options options = strict_options_for(backend);
    test_model *model = model_from_case(folder, 0);
    test_run *run = must_run(model, &options);
    reorder_count count = {0};

    prt_context_set_observer(run->context, &(prt_observer){.before = count_reorder, .data = &count});
    cr_assert_eq(prt_context_run(run->context, NULL), PRT_OK);
    cr_expect_gt(count.convolutions, 2);
    cr_expect_eq(count.between, 0, "%s on backend %d", folder, backend);
    free_test_run(run);
    free_test_model(model);
}

Test(tflite_plans, no_reorder_comes_between_convolutions)
{
    static const char *const cases[] = {CASES "classifier_float16", CASES "classifier_dynamic", CASES "classifier_int8",
                                        CASES "classifier_uint8", CASES "classifier_int16"};

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        expect_no_reorders(PRT_BACKEND_CPU, cases[i]);
        if (can_test(PRT_BACKEND_XNNPACK))
            expect_no_reorders(PRT_BACKEND_XNNPACK, cases[i]);
    }
}

Test(gpu_tflite_plans, no_reorder_comes_between_convolutions)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_no_reorders(PRT_BACKEND_GPU, CASES "classifier_int8");
}

static prt_status expect_integers(void *data, prt_frame *frame, prt_step *step)
{
    (void)frame;
    if (is_convolution(step)) {
        cr_expect_eq(step->node->op->family, PRT_FAMILY_INTEGER_CONV);
        ++*(size_t *)data;
    }
    return PRT_OK;
}

/* Floats between the layers would round otherwise than LiteRT does, and a deep model spreads each such step. */
Test(tflite_plans, the_reference_convolves_in_integers)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_model *model = model_from_case(CASES "classifier_int8", 0);
    test_run *run = must_run(model, &options);
    size_t convolutions = 0;

    prt_context_set_observer(run->context, &(prt_observer){.before = expect_integers, .data = &convolutions});
    cr_assert_eq(prt_context_run(run->context, NULL), PRT_OK);
    cr_expect_gt(convolutions, 2);
    free_test_run(run);
    free_test_model(model);
}

Test(tflite_plans, steps_name_the_files_operators)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_case(CASES "transformer_narrow_float32", 0);
    test_run *run = must_run(model, &options);
    const char *steps = steps_of(run, false);

    cr_expect(strstr(steps, "BATCH_MATMUL+MUL+ADD+SOFTMAX+BATCH_MATMUL"), "%s", steps);
    cr_expect(strstr(steps, "RSQRT+MUL+MUL+MUL+SUB+ADD"), "%s", steps);
    cr_expect(strstr(steps, "FULLY_CONNECTED+GELU"), "%s", steps);
    free_test_run(run);
    free_test_model(model);
}

static prt_status count_scatter(void *data, prt_frame *frame, prt_step *step)
{
    (void)frame;
    *(size_t *)data += step->kind == PRT_STEP_KERNEL && step->node->op->family == PRT_FAMILY_SCATTER_ND;
    return PRT_OK;
}

/* Slices around the item would have other shapes in each trip. */
Test(tflite_plans, a_loop_sets_the_items_of_its_list_with_a_scatter)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_case(CASES "keras_gru_float32", 0);
    test_run *run = must_run(model, &options);
    size_t scatters = 0;

    prt_context_set_observer(run->context, &(prt_observer){.before = count_scatter, .data = &scatters});
    cr_assert_eq(prt_context_run(run->context, NULL), PRT_OK);
    cr_expect_eq(scatters, (size_t)output_of(run, 0).shape.dims[1]);
    free_test_run(run);
    free_test_model(model);
}

/* Returns false once `refused` is past the last request. */
static bool survive_refusal(const test_model *model, prt_backend_choice backend, size_t refused)
{
    allocation_counts counts = {.refused_request = refused};
    prt_options options = options_for(backend);
    prt_model *loaded = NULL;
    prt_error error = {0};
    prt_status status;

    options.allocator = counting_allocator(&counts);
    if (backend == PRT_BACKEND_REF) {
        status = prt_model_load_memory(model->bytes, model->size, &options, &loaded, &error);
        prt_model_destroy(loaded);
    } else {
        test_run *run = try_run(model, &options);

        status = run->status;
        error = run->error;
        free_test_run(run);
    }
    cr_assert_eq(status, counts.requests >= refused ? PRT_OUT_OF_MEMORY : PRT_OK, "%s, request %zu: %s", model->text,
                 refused, error.message);
    cr_assert_eq(counts.live_blocks, 0, "%s: request %zu leaves a leak", model->text, refused);
    return counts.requests >= refused;
}

/* With PRT_BACKEND_REF, the model is only loaded. */
static void sweep(const char *folder, prt_backend_choice backend)
{
    test_model *model = model_from_case(folder, 0);
    size_t refused = 1;

    while (survive_refusal(model, backend, refused))
        refused++;
    cr_expect_gt(refused, 3);
    free_test_model(model);
}

Test(tflite_plans, every_refused_allocation_is_survived)
{
    prt_region region = new_region();
    const case_list cases = find_cases((text_list){(const char *[]){CASES}, 1}, &region);

    for (size_t i = 0; i < cases.count; i++)
        sweep(cases.items[i].path, PRT_BACKEND_REF);
    sweep(CASES "classifier_int8", PRT_BACKEND_CPU);
    sweep(CASES "weights_sparse", PRT_BACKEND_CPU);
    sweep(CASES "keras_lstm_int8", PRT_BACKEND_CPU);
    sweep(CASES "while_with_if", PRT_BACKEND_CPU);
    sweep(CASES "detection_regular_uint8", PRT_BACKEND_CPU);
    prt_region_release(&region);
}
