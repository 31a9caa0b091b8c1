/* Fusing the arithmetic of int16 operators. */
#include <string.h>

#include "tests/support/case_model.h"
#include "tests/support/run.h"

static void expect_exact_programs(prt_options options, const char *folder)
{
    test_model *model = model_from_case(folder, 0);
    test_run *run = must_run(model, &options);
    size_t programs = 0, others = 0;

    for (size_t i = 0; i < run->log.count; i++) {
        const logged_step *step = run->log.steps[i];

        if (step->key.kind != PRT_STEP_KERNEL)
            continue;
        programs += strcmp(step->kernel, "integer_program") == 0;
        others += step->key.node->op->family == PRT_FAMILY_ELEMENTWISE && step->output.type == PRT_INT64;
    }
    cr_expect_gt(programs, others, "%s has %zu programs and %zu single int64 steps", folder, programs, others);
    expect_reference_outputs(run, model, (tolerance){0});
    free_test_run(run);
    free_test_model(model);
}

Test(rewrites, int16_operators_run_as_exact_integer_programs)
{
    const prt_options options = strict_options_for(PRT_BACKEND_CPU);

    expect_exact_programs(options, "tests/cases/tflite/attention_int16");
    expect_exact_programs(options, "tests/cases/tflite/classifier_int16");
    expect_exact_programs(options, "tests/cases/tflite/segmenter_int16");
    if (can_test(PRT_BACKEND_XNNPACK))
        expect_exact_programs(options_for(PRT_BACKEND_XNNPACK), "tests/cases/tflite/classifier_int16");
}

Test(rewrites, integer_nodes_of_an_onnx_model_become_no_program)
{
    expect_like_reference(
        strict_options_for(PRT_BACKEND_CPU), "Cast Abs Cast",
        model_from_text("input x int16[5]; w = Cast(x) to=7; a = Abs(w); y = Cast(a) to=5; output y"));
}
