/* Running a model on the cpu backend, and looking at its steps. */
#include "tests/loader/rewrite/patterns.h"

void expect_rewritten_steps(const char *steps, const char *text)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), steps, model_from_text("%s", text));
}

void expect_no_rewrite(const char *rewrite, const char *text)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("%s", text);
    test_run *run = must_run(model, &options);

    expect_reference_outputs(run, model, usual_tolerance);
    for (size_t i = 0; i < run->log.count; i++)
        for (const prt_node *node = run->log.steps[i]->key.node; node && node->part_count > 0; node = node->parts[0])
            cr_expect_null(strstr(node->rewrite, rewrite), "%s fired in: %s", rewrite, text);
    free_test_run(run);
    free_test_model(model);
}
