/* Seeded random graphs on every backend, with each step checked against the reference. `make soak` runs many more. */
#include <stdio.h>

#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/graph_generator.h"
#include "tests/support/half_cpu.h"

static bool reference_accepts(const test_model *model)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_run *run = try_run(model, &options);
    const bool accepts = run->status == PRT_OK;

    free_test_run(run);
    return accepts;
}

/* A random graph may well amplify rounding errors, or leave half's range inside a pattern; neither is a backend's
 * fault.
 */
static const culprit *find_fault(const checked_model *subject)
{
    for (const check *result = subject->checks; result < subject->checks + subject->workloads.count; result++)
        for (size_t i = 0; i < result->culprit_count; i++) {
            if (result->culprits[i].kind == CULPRIT_HALF_RANGE)
                break;
            if (result->culprits[i].kind != CULPRIT_DRIFT)
                return &result->culprits[i];
        }
    return NULL;
}

static void check_graph(size_t seed, const prt_options *options)
{
    prt_region region = new_region();
    const random_graph graph = draw_graph(seed, &region);
    test_model *model = model_from_text("%s", graph.text), *rebatched = model_from_text("%s", graph.rebatched);
    checked_model subject;

    if (number_from_environment("SHOW_GRAPHS", 0))
        fprintf(stderr, "seed %zu\n%s\n", seed, graph.text);
    begin_checking(&subject, model);
    if (reference_accepts(rebatched))
        add_inputs(&subject, rebatched);
    check_with(&subject, options);

    const culprit *fault = find_fault(&subject);
    if (fault)
        cr_expect_fail("seed %zu: %s, %s on %s: %s\n%s", seed, describe_nodes(fault->nodes, &region),
                       fault->step ? fault->step->kernel : "no kernel", fault->backend, fault->cause, graph.text);
    end_checking(&subject);
    free_test_model(model);
    free_test_model(rebatched);
    prt_region_release(&region);
}

/* GRAPHS multiplies every count, and SEED is the first seed. */
static void check_graphs(prt_backend_choice backend, prt_precision precision, size_t count)
{
    const size_t first = number_from_environment("SEED", 0), end = first + count * number_from_environment("GRAPHS", 1);

    for (size_t seed = first; seed < end; seed++) {
        prt_options options = options_for(backend);
        options.precision = precision;
        options.threads = seed % 32 == 31 ? 3 : 1;
        options.separate_buffers = seed % 3 == 2;
        if (backend == PRT_BACKEND_GPU && end - first > count)
            options.device_variant = (prt_device_variant)(seed % 5 % 4);
        check_graph(seed, &options);
    }
    cr_expect_gt(end, first);
}

Test(random_graphs, cpu)
{
    check_graphs(PRT_BACKEND_CPU, PRT_PRECISION_FP32, 150);
}

Test(random_graphs, xnnpack)
{
    check_graphs(PRT_BACKEND_XNNPACK, PRT_PRECISION_FP32, 100);
}

Test(random_graphs, cpu_in_half)
{
    check_graphs(PRT_BACKEND_CPU, half_options_for(PRT_BACKEND_CPU).precision, 100);
}

Test(gpu_random_graphs, in_float)
{
    check_graphs(PRT_BACKEND_GPU, PRT_PRECISION_FP32, 2);
}

Test(gpu_random_graphs, in_half)
{
    check_graphs(PRT_BACKEND_GPU, PRT_PRECISION_FP16, 1);
}
