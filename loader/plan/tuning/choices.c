/* Sending steps where tuning has chosen. A choice only reorders a route, so even a wrong one cannot change what is
 * computed: the backend still has to claim the step. */
#include "loader/plan/tuning/choices.h"

#include <stdlib.h>
#include <string.h>

#include "backends/backends.h"
#include "loader/plan/tuning/keys.h"

prt_target prt_target_of(const prt_open_backend *backend)
{
    if (backend->real == &prt_backend_simd)
        return PRT_TARGET_SIMD;
    return backend->real == &prt_backend_xnnpack ? PRT_TARGET_XNNPACK : PRT_TARGET_NONE;
}

bool prt_is_unpinned(const prt_graph *graph, const prt_node *node)
{
    const prt_node_info *nodes = graph->cache->nodes;

    for (size_t id = node->id; id < nodes[node->id].after; id++)
        if (nodes[id].is_pinned)
            return false;
    return true;
}

bool prt_prefer_target(const prt_plan *plan, prt_target target, prt_route *route)
{
    for (size_t position = 0; position < route->preferred_count; position++) {
        const size_t backend = route->backends[position];

        if (prt_target_of(&plan->backends[backend]) != target)
            continue;
        memmove(route->backends + 1, route->backends, position * sizeof *route->backends);
        route->backends[0] = backend;
        route->fusing_count = 1;
        return true;
    }
    return false;
}

static int compare_choices(const void *a, const void *b)
{
    const uint64_t first = ((const prt_choice *)a)->step, second = ((const prt_choice *)b)->step;

    return (first > second) - (first < second);
}

static const char *follow_choices(const prt_router *router, const prt_frame *frame, const prt_call *call,
                                  prt_route *route)
{
    const prt_choices *choices = (const prt_choices *)router;

    if (choices->count == 0 || !prt_is_unpinned(frame->graph, call->node))
        return NULL;

    const prt_choice wanted = {.step = prt_step_key(call)};
    const prt_choice *found = bsearch(&wanted, choices->items, choices->count, sizeof wanted, compare_choices);

    if (!found)
        return NULL;
    if (found->target == PRT_TARGET_PARTS && call->node->part_count > 0) {
        route->fusing_count = 0;
        return "tuning found the parts faster than their fused step";
    }
    if (found->target != PRT_TARGET_SIMD && found->target != PRT_TARGET_XNNPACK)
        return NULL;
    return prt_prefer_target(frame->instance->plan, (prt_target)found->target, route) ? "chosen by tuning" : NULL;
}

prt_choices *prt_allocate_choices(prt_region *region, size_t capacity)
{
    prt_choices *choices = prt_region_allocate(region, 1, sizeof *choices);
    prt_choice *items = prt_region_allocate(region, capacity, sizeof *items);

    if (!choices || !items)
        return NULL;
    choices->items = items;
    return choices;
}

void prt_finish_choices(prt_choices *choices)
{
    qsort(choices->items, choices->count, sizeof *choices->items, compare_choices);
    choices->router = (prt_router){.reroute = follow_choices, .report = &choices->report};
}
