/* The priced clock, and what the tests of tuning share. */
#include "tests/loader/plan/tuning/priced_steps.h"

price_list priced;
size_t timed_steps;
text_list warnings;

static prt_region memory;
static double now, pending;
static const prt_backend *last_backend;

void begin_tuning_test(void)
{
    if (!can_test(PRT_BACKEND_XNNPACK)) {
        report_untested("tuning on the CPU, which needs XNNPACK");
        cr_skip_test();
    }
    enter_scratch_folder();
    memory = new_region();
    priced = (price_list){0};
    warnings = (text_list){0};
    timed_steps = 0;
}

void end_tuning_test(void)
{
    if (!memory.allocator)
        return;
    leave_scratch_folder();
    prt_region_release(&memory);
}

typedef struct bill {
    const char *backend;
    double milliseconds;
} bill;

static void charge_node(void *data, const prt_node *node)
{
    bill *sum = data;
    const price *found = priced.prices;

    while (found->backend &&
           (strcmp(found->backend, sum->backend) != 0 || (found->node && strcmp(found->node, node->name) != 0)))
        found++;
    sum->milliseconds += found->backend ? found->milliseconds : 1;
}

static double price_of(const prt_step *step)
{
    bill sum = {.backend = step->backend->name};

    if (step->kind != PRT_STEP_KERNEL)
        return step->kind == PRT_STEP_REORDER ? priced.reorder : 0;
    if (priced.block > 0 && step->node->op->family == PRT_FAMILY_CONV_BLOCK)
        return priced.block;
    prt_node_visit_origins(step->node, charge_node, &sum);
    return sum.milliseconds;
}

static double read_priced_clock(const prt_step *ended)
{
    if (!ended) {
        now += pending;
        pending = 0;
        return now;
    }
    timed_steps++;
    if (priced.on_step)
        priced.on_step(ended);
    if (ended->kind == PRT_STEP_KERNEL) {
        pending += last_backend && last_backend != ended->backend ? 1e-3 * priced.change_of_backend : 0;
        last_backend = ended->backend;
    }
    return now += 1e-3 * price_of(ended);
}

static void keep_warning(void *unused, const char *message)
{
    (void)unused;
    *APPEND(&memory, warnings.items, warnings.count) = format_text(&memory, "%s", message);
}

prt_options tuning_options(bool tunes)
{
    static char directory[] = "cache";
    prt_options options = options_for(PRT_BACKEND_CPU);

    options.tune = tunes;
    options.cache_directory = directory;
    options.tuning_clock = read_priced_clock;
    options.warning_handler = keep_warning;
    return options;
}

const char *steps_with(prt_options options, const test_model *model)
{
    test_run *run = must_run(model, &options);
    const char *steps = format_text(&memory, "%s", steps_of(run, true));

    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    return steps;
}

const char *favour_the_other_backend(const test_model *model)
{
    const char *usual = steps_with(options_for(PRT_BACKEND_CPU), model);

    priced.prices[0] = (price){strncmp(usual, "simd:", strlen("simd:")) == 0 ? "xnnpack" : "simd", NULL, 0.5};
    return priced.prices[0].backend;
}

size_t count_tuned_steps(const test_run *run)
{
    size_t count = 0;

    for (size_t i = 0; i < run->log.count; i++)
        count += run->log.steps[i]->is_tuned;
    return count;
}
