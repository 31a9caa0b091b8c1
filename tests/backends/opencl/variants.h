/* Checking a model on the device against the reference, in the variants of the kernels.
 *
 * Every distinct program costs a build, so a test names the variants that it needs and puts many nodes into one model.
 * With PLUMBRT_TEST_ALL_VARIANTS set, every model runs in all of them. */
#ifndef TESTS_BACKENDS_OPENCL_VARIANTS_H
#define TESTS_BACKENDS_OPENCL_VARIANTS_H

#include <string.h>

#include "tests/backends/opencl/driver.h"
#include "tests/support/run.h"

enum {
    ON_CPU = 1 << 0,
    ON_DESKTOP = 1 << 1,
    ON_MOBILE = 1 << 2,
    ON_ADRENO = 1 << 3,
    ON_CPU_IN_HALF = 1 << 4,
    ON_DESKTOP_IN_HALF = 1 << 5,
    ON_MOBILE_IN_HALF = 1 << 6,
    ON_ADRENO_IN_HALF = 1 << 7,

    /* Never in half, whose rounding would change what the model selects. */
    ONLY_FLOAT = 1 << 8,

    /* Apart from the GEMMs, the GPU variants have the same programs. */
    ON_BOTH = ON_CPU | ON_DESKTOP
};

/* Strict options for one of those bits, with the driver watched. Skips the test if there is no device. */
prt_options device_options(unsigned variant);

/* The outputs are the reference's, and unless `kernel` is NULL, a step has the kernel of that name. */
void expect_with_options(const prt_options *options, const char *kernel, const test_model *model);

/* Likewise in each of the variants. Frees the model. */
void expect_on_device(unsigned variants, const char *kernel, test_model *model);

/* Likewise, never in half, for a quantized model whose integers may be `steps` from the reference's. */
void expect_integers_on_device(unsigned variants, double steps, test_model *model);

#endif
