/* Running a model on the simd backend in each instruction set, and comparing it with the reference. */
#include "tests/backends/simd/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/backends.h"
#include "backends/simd/simd.h"
#include "runtime/exec/context.h"

enum { MIN_SHARED_ELEMENTS = 12000 };

static void expect_steps(test_run *run, const char *kernel, const test_model *model)
{
    bool is_found = false, is_all_simd = true;

    for (size_t i = 0; i < run->log.count; i++) {
        const logged_step *step = run->log.steps[i];

        if (step->key.kind != PRT_STEP_KERNEL)
            continue;
        is_found |= strncmp(step->kernel, kernel, strlen(kernel)) == 0;
        is_all_simd &= strcmp(step->backend, "simd") == 0;
    }
    cr_expect(is_found && is_all_simd, "%s: wanted %s on simd, but the steps are %s\nin: %.600s", getenv("PLUMBRT_ISA"),
              kernel, steps_of(run, true), model->text);
}

/* Test shapes are small, so the cost model's choice would leave either planes or channels-last untested. */
static prt_planes_choice forced_planes;

static prt_status open_with_forced_planes(const prt_options *options, void **shared, prt_error *error)
{
    PRT_TRY(prt_backend_simd.open(options, shared, error));
    ((prt_simd *)*shared)->planes = forced_planes;
    return PRT_OK;
}

static const prt_backend *force_planes(void *data, const prt_backend *backend)
{
    static prt_backend forced;

    (void)data;
    if (backend != &prt_backend_simd)
        return backend;
    forced = *backend;
    forced.open = open_with_forced_planes;
    return &forced;
}

static void expect_like(test_run *reference, const char *kernel, tolerance allowed, const test_model *model,
                        size_t threads)
{
    prt_options options = strict_options_for(PRT_BACKEND_CPU);

    options.threads = threads;
    options.wrap_backend = force_planes;
    forced_planes = strstr(kernel, "planes") ? PRT_PLANES_ALWAYS : PRT_PLANES_NEVER;

    test_run *run = must_run(model, &options);

    /* In the midst of a model the workers are awake, and are given far smaller jobs. */
    if (threads > 1) {
        run->context->instance.threads.are_awake = true;
        cr_assert_eq(run_again(run, model), PRT_OK);
    }
    expect_steps(run, kernel, model);
    for (size_t i = 0; i < prt_model_output_count(run->model); i++) {
        const prt_tensor actual = output_of(run, i), expected = output_of(reference, i);
        const comparison result = compare_values(&actual, &expected, allowed);

        cr_expect(result.ok, "%s, %zu threads, output %zu: %s\nin: %.600s", getenv("PLUMBRT_ISA"), threads, i,
                  result.summary, model->text);
    }
    free_test_run(run);
}

void expect_simd_kernel_within(const char *kernel, tolerance allowed, test_model *model)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_run *reference = must_run(model, &options);
    const prt_tensor output = output_of(reference, 0);

    for (prt_isa isa = PRT_ISA_PORTABLE; isa < PRT_ISA_COUNT; isa++) {
        if (!prt_isa_available(isa))
            continue;
        setenv("PLUMBRT_ISA", prt_isa_name(isa), 1);
        expect_like(reference, kernel, allowed, model, 1);
    }

    /* More threads than cores is slow, so only models that are worth sharing are run with them. */
    if (prt_tensor_count(&model->inputs[0].tensor) + prt_tensor_count(&output) >= MIN_SHARED_ELEMENTS)
        expect_like(reference, kernel, allowed, model, 3);
    free_test_run(reference);
    free_test_model(model);
}

void expect_simd_kernel(const char *kernel, test_model *model)
{
    expect_simd_kernel_within(kernel, usual_tolerance, model);
}

bool runs_dot_product(prt_isa isa)
{
    prt_processor processor;
    prt_error error;

    if (!prt_isa_available(isa))
        return false;
    setenv("PLUMBRT_ISA", prt_isa_name(isa), 1);
    setenv("PLUMBRT_DOT_PRODUCT", "1", 1);
    cr_assert_eq(prt_processor_detect(&processor, &error), PRT_OK, "%s", error.message);
    return processor.has_dot_product;
}

test_model *with_special_values(test_model *model)
{
    const size_t count = prt_tensor_count(&model->inputs[0].tensor);
    float *elements = model->inputs[0].tensor.data;

    elements[count / 7] = INFINITY;
    elements[count / 2] = -INFINITY;
    elements[count - 1] = NAN;
    return model;
}
