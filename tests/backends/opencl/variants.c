/* Options for each variant and precision, and the loops that check a model in them. */
#include "tests/backends/opencl/variants.h"

#include <stdlib.h>

enum { VARIANT_COUNT = 4 };

/* Half keeps 11 bits, and a model here rounds a few times. */
static const tolerance half_tolerance = {.rtol = 4e-3, .atol = 1e-4, .of_largest = 2e-3};

prt_options device_options(unsigned variant)
{
    static bool has_device;
    const int position = __builtin_ctz(variant);
    prt_options options = strict_options_for(PRT_BACKEND_GPU);

    if (!has_device && !can_test(PRT_BACKEND_GPU))
        cr_skip_test("there is no OpenCL device");
    has_device = true;
    options.device_variant = (prt_device_variant)(PRT_VARIANT_CPU + position % VARIANT_COUNT);
    options.precision = position < VARIANT_COUNT ? PRT_PRECISION_FP32 : PRT_PRECISION_FP16;
    watch_driver(&options);
    return options;
}

static bool has_kernel(const test_run *run, const char *kernel)
{
    for (size_t i = 0; i < run->log.count; i++)
        if (run->log.steps[i]->kernel != NULL && strcmp(run->log.steps[i]->kernel, kernel) == 0)
            return true;
    return false;
}

static tolerance tolerance_for(const prt_options *options, const test_model *model)
{
    const bool has_halves = options->precision == PRT_PRECISION_FP16 || strstr(model->text, "float16") != NULL;

    return has_halves ? half_tolerance : usual_tolerance;
}

static void expect_within(const prt_options *options, const char *kernel, tolerance allowed, const test_model *model)
{
    const long live_objects = driver.live_objects;
    test_run *run = must_run(model, options);

    expect_reference_outputs(run, model, allowed);
    cr_expect(kernel == NULL || has_kernel(run, kernel), "no step has the kernel %s in: %.600s", kernel, model->text);
    free_test_run(run);
    cr_expect_eq(driver.live_objects, live_objects, "OpenCL objects leak in: %.600s", model->text);
}

void expect_with_options(const prt_options *options, const char *kernel, const test_model *model)
{
    expect_within(options, kernel, tolerance_for(options, model), model);
}

static bool should_run(unsigned variant, unsigned variants)
{
    if (variant >= ON_CPU_IN_HALF && (variants & ONLY_FLOAT))
        return false;
    return (variants & variant) || getenv("PLUMBRT_TEST_ALL_VARIANTS") != NULL;
}

void expect_on_device(unsigned variants, const char *kernel, test_model *model)
{
    for (unsigned variant = ON_CPU; variant <= ON_ADRENO_IN_HALF; variant <<= 1) {
        if (!should_run(variant, variants))
            continue;

        const prt_options options = device_options(variant);

        expect_with_options(&options, (variants & variant) ? kernel : NULL, model);
    }
    free_test_model(model);
}

void expect_integers_on_device(unsigned variants, double steps, test_model *model)
{
    tolerance allowed = usual_tolerance;

    allowed.steps = steps;
    for (unsigned variant = ON_CPU; variant <= ON_ADRENO_IN_HALF; variant <<= 1) {
        if (!should_run(variant, variants | ONLY_FLOAT))
            continue;

        const prt_options options = device_options(variant);

        expect_within(&options, NULL, allowed, model);
    }
    free_test_model(model);
}
