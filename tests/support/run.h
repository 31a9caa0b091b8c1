/* Running test models, and the checks that most tests need. */
#ifndef TESTS_SUPPORT_RUN_H
#define TESTS_SUPPORT_RUN_H

#include <criterion/criterion.h>
#include <stdio.h>

#include "bench/common/step_log.h"
#include "bench/tensors/compare.h"
#include "tests/support/model_text.h"

/* The defaults with that backend and one thread. They hold no memory, and any field may be changed. */
prt_options options_for(prt_backend_choice backend);

/* The same with one allocation for each tensor and, on the device, no fallback: for testing a kernel. */
prt_options strict_options_for(prt_backend_choice backend);

/* False for a backend that this build or machine lacks. That fails the test unless PLUMBRT_TEST_PARTIAL_BUILD is set.
 */
bool can_test(prt_backend_choice backend);

/* On 32-bit Arm, XNNPACK has convolutions of signed bytes only for NEON. */
bool xnnpack_has_int8_convolutions(void);

typedef struct test_run {
    prt_region region;
    prt_model *model;
    prt_plan *plan;
    prt_context *context;
    step_log log;
    prt_status status; /* of the first call that failed */
    prt_error error;
} test_run;

/* Loads, plans, sets the inputs and runs once, stopping at a failure. The model must outlive the run. */
test_run *try_run(const test_model *model, const prt_options *options);

/* The same, but a failure fails the test. */
test_run *must_run(const test_model *model, const prt_options *options);
void free_test_run(test_run *run);

/* Sets the inputs of another model with the same ports, and runs again. Returns the new status. */
prt_status run_again(test_run *run, const test_model *inputs);

prt_tensor output_of(test_run *run, size_t index);

/* The steps that stand for nodes, such as "Conv+Relu MaxPool"; with backends, "simd:Conv+Relu xnnpack:MaxPool". */
const char *steps_of(test_run *run, bool with_backends);

/* What computed floats are held to, unless a test has a reason for another. */
extern const tolerance usual_tolerance;

/* Compares every output with those of the reference backend. */
void expect_reference_outputs(test_run *run, const test_model *model, tolerance allowed);

/* ---- Whole tests in one call. Each frees its model. ---- */

/* The outputs are those of the model's `expect` lines. */
void expect_outputs(prt_options options, test_model *model);

/* The outputs are the reference's, and unless `steps` is NULL, steps_of gives that, with backends if it names any. */
void expect_like_reference(prt_options options, const char *steps, test_model *model);

/* Loading, planning or running fails with that status, and with `fragment` in the message. */
void expect_refusal(prt_options options, prt_status status, const char *fragment, test_model *model);

/* Says in a passing run what this machine cannot test. A warning through Criterion would fail the run. */
#define report_untested(format, ...) fprintf(stderr, "Not tested: " format "\n", ##__VA_ARGS__)

#endif
