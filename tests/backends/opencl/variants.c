#include "tests/backends/opencl/variants.h"

#include <stdlib.h>

enum { VARIANT_COUNT = 3 };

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

void expect_with_options(const prt_options *options, const char *kernel, const test_model *model)
{
    const long live_objects = driver.live_objects;
    const bool is_half = options->precision == PRT_PRECISION_FP16;
    test_run *run = must_run(model, options);

    expect_reference_outputs(run, model, is_half || strstr(model->text, "float16") ? half_tolerance : usual_tolerance);
    cr_expect(kernel == NULL || has_kernel(run, kernel), "no step has the kernel %s in: %.600s", kernel, model->text);
    free_test_run(run);
    cr_expect_eq(driver.live_objects, live_objects, "OpenCL objects leak in: %.600s", model->text);
}

void expect_on_device(unsigned variants, const char *kernel, test_model *model)
{
    const bool takes_all = getenv("PLUMBRT_TEST_ALL_VARIANTS") != NULL;
    const unsigned last = variants & ONLY_FLOAT ? ON_MOBILE : ON_MOBILE_IN_HALF;

    for (unsigned variant = 1; variant <= last; variant <<= 1) {
        if (!takes_all && !(variants & variant))
            continue;

        const prt_options options = device_options(variant);

        expect_with_options(&options, (variants & variant) ? kernel : NULL, model);
    }
    free_test_model(model);
}
