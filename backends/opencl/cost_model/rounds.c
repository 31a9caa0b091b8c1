/* How long loops are cut into rounds, and long rows into segments. A CPU has no watchdog, so nothing is cut there. */
#include "backends/opencl/cost_model.h"

enum {
    MAX_SORT_PASSES = 128, /* elements for each work-item: a longer segment leaves the rest of the device idle */
    MAX_SCAN_PASSES = 256, /* likewise, and enough to outweigh reading the row once more */
    MAX_SHARED_CELL = 256, /* hidden units: with more, a time step on one compute unit takes longer than a launch */

    /* Operations, roughly. */
    SCAN_COST = 32,       /* of an element of a running sum, which is read twice */
    SORT_BIT_COST = 12,   /* of an entry, for each bit of its key */
    SELECT_BIT_COST = 3,  /* likewise, to find the k-th key */
    OVERLAP_COST = 64,    /* of comparing two boxes */
    SELECTION_COST = 100, /* of a work-group's agreeing on a box */
    SOFTEN_COST = 128     /* of lowering a box's score */
};

/* The passes of a loop that fit a work-item's budget; at least one. */
static size_t passes_per_round(const prt_step *step, uint64_t pass_cost)
{
    if (prt_cl_is_on_cpu(step))
        return PRT_CL_MAX_ELEMENTS;
    return PRT_MAX(prt_cl_profile_of(step)->serial_budget / PRT_MAX(pass_cost, 1), 1);
}

static size_t set_rounds(prt_cl_launch *launch, size_t passes, size_t max_span, uint64_t pass_cost)
{
    const size_t span = PRT_MIN(max_span, PRT_MAX(passes, 1));

    launch->rounds = prt_divide_up(passes, span);
    launch->item_cost = span * pass_cost;
    return span;
}

size_t prt_cl_cut_loop(const prt_step *step, prt_cl_launch *launch, size_t passes, uint64_t pass_cost)
{
    return set_rounds(launch, passes, passes_per_round(step, pass_cost), pass_cost);
}

size_t prt_cl_cut_steps(const prt_step *step, prt_cl_launch *launch, size_t groups, size_t steps, uint64_t step_cost)
{
    return set_rounds(launch, steps, groups > 1 ? 1 : passes_per_round(step, step_cost),
                      launch->group_size * step_cost);
}

/* As few segments as there can be, of about the same length. An empty row has one. */
static prt_cl_segments cut_row(const prt_step *step, size_t length, size_t max_span)
{
    const size_t elements = PRT_MAX(length, 1);
    const size_t count = prt_cl_is_on_cpu(step) ? 1 : prt_divide_up(elements, max_span);
    prt_cl_segments segments = {
        .length = (int)length, .span = (int)prt_divide_up(elements, count), .count = (int)count};

    while (((size_t)1 << segments.merges) < count)
        segments.merges++;
    return segments;
}

/* For a kernel in which each segment combines a result of every other: there are no more of those than elements. */
static prt_cl_segments cut_row_coarsely(const prt_step *step, size_t length, size_t max_span)
{
    while (max_span < length / max_span)
        max_span *= 2;
    return cut_row(step, length, max_span);
}

prt_cl_segments prt_cl_cut_scan(const prt_step *step, prt_cl_launch *launch, size_t sharers, size_t length)
{
    const size_t affordable = passes_per_round(step, SCAN_COST);

    /* Where each work-item has a row, the device is busy already. */
    const size_t passes = sharers == 1 ? affordable : PRT_MIN(affordable, MAX_SCAN_PASSES);
    const prt_cl_segments segments = cut_row_coarsely(step, length, sharers * passes);

    launch->item_cost = (uint64_t)segments.span * SCAN_COST;
    return segments;
}

prt_cl_segments prt_cl_cut_top_k(const prt_step *step, prt_cl_launch *launch, size_t length, size_t k, size_t key_bits)
{
    const size_t affordable = passes_per_round(step, key_bits * (SELECT_BIT_COST + SORT_BIT_COST));
    const prt_cl_segments segments = cut_row(step, length, launch->group_size * PRT_MIN(affordable, MAX_SORT_PASSES));
    const uint64_t span = (uint64_t)segments.span;

    launch->item_cost = key_bits * (span * SELECT_BIT_COST + PRT_MIN(k, span) * SORT_BIT_COST);
    return segments;
}

/* A work-item's share of sorting a segment, and of comparing it with the boxes from two segments. */
static uint64_t suppression_cost(size_t group_size, size_t span, size_t limit)
{
    const uint64_t passes = prt_divide_up(span, group_size);

    return passes * 32 * SORT_BIT_COST + PRT_MIN(limit, 2 * span) * (passes * OVERLAP_COST + SELECTION_COST);
}

prt_cl_segments prt_cl_cut_nms(const prt_step *step, prt_cl_launch *launch, size_t boxes, size_t limit)
{
    const size_t group_size = launch->group_size;
    size_t span = group_size * MAX_SORT_PASSES;

    while (span > group_size && suppression_cost(group_size, span, limit) > prt_cl_profile_of(step)->serial_budget)
        span /= 2;

    const prt_cl_segments segments = cut_row(step, boxes, span);

    launch->item_cost = group_size * suppression_cost(group_size, (size_t)segments.span, limit);
    return segments;
}

prt_cl_segments prt_cl_cut_soft_nms(const prt_step *step, size_t boxes, uint64_t *pass_cost)
{
    const size_t group_size = prt_cl_profile_of(step)->group_size;
    const size_t passes = PRT_MIN(passes_per_round(step, SOFTEN_COST), MAX_SCAN_PASSES);
    const prt_cl_segments segments = cut_row_coarsely(step, boxes, group_size * passes);

    *pass_cost = prt_divide_up((size_t)segments.span, group_size) * SOFTEN_COST + 4 * (uint64_t)SELECTION_COST;
    return segments;
}

prt_cl_segments prt_cl_cut_among_groups(const prt_step *step, size_t length)
{
    return cut_row(step, length, (size_t)prt_cl_profile_of(step)->group_size * MAX_SCAN_PASSES);
}

unsigned prt_cl_cell_width(const prt_step *step, size_t hidden, bool has_default_activations)
{
    const prt_cl_profile *profile = prt_cl_profile_of(step);

    /* A GPU's vectors are whole and aligned. They take more registers than a phone has; and with the rarer activations,
     * than a desktop has. */
    const bool suits_gpu = hidden % profile->width == 0 && has_default_activations && !prt_cl_is_mobile(profile);

    return prt_cl_is_on_cpu(step) || suits_gpu ? profile->width : 1;
}

bool prt_cl_spreads_cell(const prt_step *step, size_t hidden, size_t sequences, uint64_t step_cost)
{
    const prt_cl_device *device = prt_cl_device_of(step);
    const bool is_idle = hidden > MAX_SHARED_CELL && sequences < device->info.compute_units;

    return !prt_cl_is_on_cpu(step) && (is_idle || step_cost > device->profile.serial_budget);
}
