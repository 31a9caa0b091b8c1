/* Finding what a newly bound segment makes that must outlast its arena, and for how long. */
#include "runtime/bind/binder.h"

static prt_lease *add_lease(prt_segment *segment, size_t block_count)
{
    prt_lease *lease = prt_region_allocate(&segment->memory, 1, sizeof *lease + block_count * sizeof *lease->blocks);

    if (!lease)
        return NULL;
    lease->block_count = block_count;
    lease->next_in_segment = segment->leases;
    return segment->leases = lease;
}

static bool needs_run_memory(const prt_call *call)
{
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i] && call->outputs[i]->type == PRT_STRING)
            return true;
    return call->deferred;
}

/* A view shares its input's lease, unless it is a Concat, whose buffer is an allocation. */
static prt_status lease_outputs(prt_frame *frame, prt_segment *segment, prt_bound_step *bound)
{
    const prt_call *call = &bound->step.call;
    prt_lease *lease = NULL;

    if (bound->step.kind == PRT_STEP_VIEW && !bound->is_aliased) {
        lease = prt_version_of(call->inputs[0])->lease;
    } else if (bound->step.kind == PRT_STEP_KERNEL && needs_run_memory(call)) {
        lease = bound->lease = add_lease(segment, bound->step.backend->memory ? call->output_count : 0);
        if (!lease)
            return prt_out_of_memory(&frame->instance->error);
        lease->call = call;
    }
    for (size_t i = 0; lease && i < call->output_count; i++)
        if (call->outputs[i])
            ((prt_value_version *)call->outputs[i])->lease = lease;
    return PRT_OK;
}

prt_status prt_add_leases(prt_frame *frame, prt_segment *segment)
{
    /* Nothing follows the main graph's last segment, so its outputs can share its arena. */
    const bool is_followed = frame->parent || !segment->is_last;
    prt_allocation *allocation = is_followed ? segment->contents.allocations : NULL;

    for (; allocation; allocation = allocation->earlier) {
        if (allocation->last != SIZE_MAX || allocation->is_external || allocation->contents)
            continue;
        allocation->lease = add_lease(segment, 1);
        if (!allocation->lease)
            return prt_out_of_memory(&frame->instance->error);
        allocation->lease->allocation = allocation;
    }
    for (prt_bound_step *bound = segment->first_step; bound; bound = bound->next)
        PRT_TRY(lease_outputs(frame, segment, bound));

    /* This also prolongs the leases of earlier segments, of which this one has made views. */
    for (prt_value_version *version = segment->contents.versions; version; version = version->previous_in_segment) {
        prt_lease *lease = version->allocation ? version->allocation->lease : version->lease;

        if (lease)
            lease->last_use = PRT_MAX(lease->last_use, frame->graph->cache->values[version->value].last_use);
    }
    return PRT_OK;
}
