/* What the text and JSON reports both say of the steps: their counts, their sums and their titles. */
#include "bench/rtbench/report.h"

#include <string.h>

const char *const counted_backends[COUNTED_BACKENDS] = {"ref", "xnnpack", "simd", "opencl"};

step_totals add_up_steps(const measurement *result)
{
    const step_log *log = &result->log;
    const bool is_all_reference = strcmp(result->flags->shared.backend, "ref") == 0;
    step_totals totals = {0};

    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        const bool is_free = step->key.kind == PRT_STEP_VIEW && !step->output.on_device && !is_all_reference;
        for (size_t j = 0; j < COUNTED_BACKENDS && !is_transfer(step->key.kind) && !is_free; j++)
            totals.on_backend[j] += strcmp(step->backend, counted_backends[j]) == 0;
        totals.views += step->key.kind == PRT_STEP_VIEW;
        totals.reorders += step->key.kind == PRT_STEP_REORDER;
        totals.transfers += is_transfer(step->key.kind) ? step->calls : 0;
        totals.fallbacks += step->is_fallback;
        totals.flops += step->flops;
        totals.seconds += step->seconds;
    }
    return totals;
}

const char *step_title(const logged_step *step, prt_region *region)
{
    return runs_nodes(step->key.kind) ? operators_of(origins_of(step->key.node, region), region) : step->kernel;
}
