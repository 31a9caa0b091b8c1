/* What the text and JSON reports both say of the steps: their counts, their sums and their titles. */
#include "bench/rtbench/report.h"

#include <stdlib.h>
#include <string.h>

const char *const counted_backends[COUNTED_BACKENDS] = {"ref", "xnnpack", "simd", "opencl"};
const char *const grouping_names[GROUPINGS] = {"backend", "operator", "kernel"};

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

/* The reference has one kernel for all its operators, so there the operator stands in for it. */
static time_sum group_of(const logged_step *step, grouping by)
{
    const char *operator_name = runs_nodes(step->key.kind) ? prt_operator_in_file(step->key.node)->name : step->kernel;

    if (by == BY_BACKEND)
        return (time_sum){.name = step->backend};
    if (by == BY_OPERATOR)
        return (time_sum){.name = operator_name};
    const bool is_reference = step->key.kind == PRT_STEP_KERNEL && strcmp(step->backend, "ref") == 0;
    return (time_sum){.name = is_reference ? operator_name : step->kernel, .backend = step->backend};
}

static bool is_same_group(const time_sum *a, const time_sum *b)
{
    return strcmp(a->name, b->name) == 0 && (!a->backend || strcmp(a->backend, b->backend) == 0);
}

static int order_slowest_first(const void *a, const void *b)
{
    const double first = ((const time_sum *)a)->seconds, second = ((const time_sum *)b)->seconds;
    return (first < second) - (first > second);
}

time_sums add_up_times(const step_log *log, grouping by, prt_region *region)
{
    time_sums sums = {.items = ALLOCATE(region, log->count, time_sum)};

    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        const time_sum group = group_of(step, by);
        time_sum *sum = sums.items;
        while (sum < sums.items + sums.count && !is_same_group(sum, &group))
            sum++;
        if (sum == sums.items + sums.count)
            sums.items[sums.count++] = group;
        sum->steps++;
        sum->flops += step->flops;
        sum->bytes += step->bytes;
        sum->seconds += step->seconds;
    }
    qsort(sums.items, sums.count, sizeof *sums.items, order_slowest_first);
    return sums;
}

const char *step_title(const logged_step *step, prt_region *region)
{
    return runs_nodes(step->key.kind) ? operators_of(origins_of(step->key.node, region), region) : step->kernel;
}
