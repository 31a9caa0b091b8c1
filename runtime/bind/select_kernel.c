/* Finding the backend and kernel of a step: the step is offered to each backend of its route in turn. When one claims
 * it, its weights are packed, its inputs converted as requested, and its kernel bound. If any of that fails, the
 * segment is rolled back and the next backend is asked. */
#include <string.h>

#include "runtime/bind/state/in_place.h"
#include "runtime/interface/cpu_halves.h"

static const char no_kernel[] = "it has no kernel for this operator";

static size_t total_input_count(const prt_call *call)
{
    return call->input_count + call->node->extra_count;
}

void prt_assign_backend(const prt_binder *binder, prt_step *step, size_t backend)
{
    PRT_ASSERT(backend < binder->plan->backend_count);
    step->backend = binder->plan->backends[backend].backend;
    step->shared = binder->plan->backends[backend].shared;
    step->session = binder->frame->instance->sessions[backend];
    step->allocator = &binder->plan->options.allocator;
    step->precision = binder->placement.precision;
    if (binder->placement.backend == PRT_BACKEND_GPU && !step->backend->memory)
        step->precision = PRT_PRECISION_FP32;
    step->forbid_winograd = binder->placement.forbid_winograd;
    step->packed = NULL;
    step->compact_inputs = 0;
    step->workspace_bytes = 0;
}

/* The route of a call, or with NULL that of a reorder. */
static const prt_route *find_route(const prt_binder *binder, const prt_call *call)
{
    for (const prt_route *route = binder->plan->routes;; route++) {
        PRT_ASSERT(route < binder->plan->routes + binder->plan->route_count);
        if (PRT_BUILDS_CPU_HALVES && route->is_for_half && binder->placement.precision != PRT_PRECISION_FP16)
            continue;
        if (route->choice == binder->placement.backend && (!route->applies || (call && route->applies(call))))
            return route;
    }
}

size_t prt_copying_backend(const prt_binder *binder, bool on_device)
{
    const prt_route *route = find_route(binder, NULL);
    const prt_open_backend *backends = binder->plan->backends;
    const size_t *index = route->backends;

    if (on_device)
        return (size_t)(binder->plan->device - backends);
    while (backends[*index].backend->memory || !backends[*index].backend->claims[PRT_FAMILY_COPY]) {
        index++;
        PRT_ASSERT(index < route->backends + route->count);
    }
    return *index;
}

static bool fits_device(const prt_plan *plan, const prt_call *call)
{
    const size_t largest = prt_largest_device_tensor(plan);

    for (size_t i = 0; i < total_input_count(call) + call->output_count; i++) {
        const prt_tensor *tensor =
            i < total_input_count(call) ? call->inputs[i] : call->outputs[i - total_input_count(call)];

        if (tensor && prt_tensor_count(tensor) * prt_type_size(tensor->type) > largest)
            return false;
    }
    return true;
}

const char *prt_ask_backend(const prt_plan *plan, prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    prt_claim_function *function = step->backend->claims[call->node->op->family];

    if (!function)
        return no_kernel;
    if (step->backend->memory && !fits_device(plan, call))
        return "a tensor is larger than the device's largest buffer";
    memset(claim->inputs, 0, (total_input_count(call) + call->output_count) * sizeof *claim->inputs);
    *claim = (prt_claim){.inputs = claim->inputs, .outputs = claim->outputs};
    for (size_t i = 0; i < call->input_count; i++)
        if (prt_node_infers_from(call->node, i) || !prt_node_reads_elements(call->node, i))
            claim->inputs[i].layout = PRT_LAYOUT_UNREAD;

    const char *reason = function(step, claim);
    PRT_ASSERT(reason || claim->kernel);
    step->kernel = claim->kernel;
    step->packing_key = claim->packing_key;
    step->compact_inputs = claim->compact_inputs;
    return reason;
}

size_t prt_largest_workspace(const prt_plan *plan, const prt_step *step)
{
    return step->backend->memory ? prt_largest_device_tensor(plan) : SIZE_MAX / 4;
}

/* In a resizable segment, a kernel may need a workspace only once the cache is longer. */
static prt_status bind_kernel(prt_binder *binder, prt_bound_step *bound)
{
    prt_step *step = &bound->step;

    if (!step->kernel->bind)
        return PRT_OK;
    PRT_TRY(step->kernel->bind(step));
    if (step->workspace_bytes == 0 && !prt_is_resizable(binder->segment))
        return PRT_OK;
    if (step->workspace_bytes > prt_largest_workspace(binder->plan, step))
        return prt_fail(binder->error, PRT_DEVICE_ERROR, "its workspace is larger than the largest buffer");
    step->workspace = prt_segment_allocate(binder, 1, sizeof *step->workspace);
    bound->workspace = step->workspace ? prt_add_allocation(binder, step->workspace) : NULL;
    if (!bound->workspace)
        return prt_out_of_memory(binder->error);
    *step->workspace = prt_tensor_wrap(PRT_UINT8, &(prt_shape){1, {(int64_t)step->workspace_bytes}}, NULL);
    step->workspace->on_device = step->backend->memory != NULL;
    return PRT_OK;
}

/* A node that stays with its kernel keeps its state. */
static prt_status adopt_state(prt_binder *binder, prt_bound_step *bound, size_t backend, bool *is_new)
{
    prt_step *step = &bound->step;
    prt_node_state *owner = bound->owner;

    *is_new = owner->kernel != step->kernel || owner->packing_key != step->packing_key;
    if (*is_new) {
        prt_node_state_release_kernel(binder->frame, step->node->id);
        if (!prt_reserve(step->allocator, &owner->state, &owner->state_capacity, step->kernel->state_size, 1))
            return prt_out_of_memory(binder->error);
        if (owner->state)
            memset(owner->state, 0, step->kernel->state_size);
        owner->backend = backend;
        owner->kernel = step->kernel;
        owner->packing_key = step->packing_key;
        owner->packed = step->packed;
    }
    step->state = owner->state;
    return PRT_OK;
}

static prt_status lay_out_outputs(prt_binder *binder, prt_bound_step *bound, const prt_claim *claim)
{
    const prt_layout_request *requests = claim->outputs;
    const prt_call *call = &bound->step.call;

    bound->output_requests = requests;
    for (size_t i = 0; i < call->output_count; i++) {
        prt_value_version *version = (prt_value_version *)call->outputs[i];

        if (!version || (i < PRT_MAX_UPDATED_OUTPUTS && (bound->outputs_in_state & PRT_INPUT(i))))
            continue;
        version->tensor.on_device = bound->step.backend->memory != NULL;
        version->has_dynamic_shape = call->deferred;
        if (call->deferred)
            continue;
        version->tensor.stored = requests[i].stored == PRT_UNDEFINED ? version->tensor.type : requests[i].stored;
        prt_apply_layout(&version->tensor, &requests[i]);
        if (i == 0 && !bound->outputs_in_state && !prt_is_resizable(binder->segment))
            PRT_TRY(prt_alias_claimed_output(binder, bound, claim));
        if (i == 0 && bound->is_aliased)
            continue;
        version->allocation = prt_add_allocation(binder, &version->tensor);
        if (!version->allocation)
            return prt_out_of_memory(binder->error);
    }
    return PRT_OK;
}

static prt_status take_claim(prt_binder *binder, prt_bound_step *bound, size_t backend, const prt_claim *claim)
{
    prt_step *step = &bound->step;
    prt_call *call = &step->call;
    bool is_new;

    if (prt_has_states(binder->frame->instance))
        prt_settle_updates(binder, bound, claim);
    if (step->kernel->pack)
        PRT_TRY(prt_share_packing(binder->plan, &binder->frame->graph->cache->nodes[step->node->id].packings, step));
    for (size_t i = 0; i < total_input_count(call); i++)
        if (call->inputs[i] && claim->inputs[i].layout != PRT_LAYOUT_UNREAD)
            PRT_TRY(prt_convert(binder, step->node->inputs[i], &claim->inputs[i], step->backend->memory != NULL,
                                &call->inputs[i]));
    PRT_TRY(lay_out_outputs(binder, bound, claim));
    PRT_TRY(adopt_state(binder, bound, backend, &is_new));
    PRT_TRY(bind_kernel(binder, bound));
    for (size_t i = 0; i < total_input_count(call) && is_new; i++)
        if (call->inputs[i] && claim->inputs[i].layout == PRT_LAYOUT_UNREAD)
            prt_release_file_pages(binder->plan, call->inputs[i]);
    return PRT_OK;
}

/* Gives the call the versions of its inputs that are nearest to a memory, for a backend to judge. Shape inputs stay as
 * the shape rule saw them. */
static prt_status present_inputs(prt_binder *binder, prt_call *call, bool on_device)
{
    for (size_t i = 0; i < total_input_count(call); i++) {
        if (call->inputs[i] && prt_node_infers_from(call->node, i))
            PRT_TRY(prt_convert_contiguous(binder, call->node->inputs[i], &call->inputs[i]));
        else if (call->inputs[i])
            call->inputs[i] = prt_nearest_version(binder, call->node->inputs[i], on_device);
    }
    return PRT_OK;
}

/* Leaves `*reason` NULL if the backend takes the step. A failure of any but the last backend becomes a reason. */
static prt_status offer(prt_binder *binder, prt_bound_step *bound, const prt_route *route, size_t position,
                        prt_claim *claim, const char **reason)
{
    const prt_segment_contents before = binder->segment->contents;
    prt_step *step = &bound->step;

    prt_assign_backend(binder, step, route->backends[position]);
    PRT_TRY(present_inputs(binder, &step->call, step->backend->memory != NULL));
    step->call.is_in_place = NULL; /* another backend may have claimed the step before, and failed */
    if (prt_has_states(binder->frame->instance))
        PRT_TRY(prt_offer_updates(binder, bound));
    *reason = prt_ask_backend(binder->plan, step, claim);
    if (*reason)
        return PRT_OK;

    const prt_status status = take_claim(binder, bound, route->backends[position], claim);
    if (status == PRT_OK || status == PRT_OUT_OF_MEMORY || position + 1 == route->count)
        return status;
    prt_segment_roll_back(binder->frame, binder->segment, &before);
    step->workspace = NULL;
    *reason = prt_region_text(&binder->segment->memory, binder->error->message, strlen(binder->error->message));
    return *reason ? PRT_OK : prt_out_of_memory(binder->error);
}

static prt_status run_bodies(prt_step *step)
{
    return step->call.node->op->run(&step->call);
}

/* An If, Loop or Scan only runs its bodies' steps. Like a view, it counts as a step of the host's preferred backend. */
static void assign_control_flow(const prt_binder *binder, prt_step *step)
{
    static const prt_kernel control_flow = {.name = "control_flow", .run = run_bodies};

    prt_assign_backend(binder, step, prt_copying_backend(binder, false));
    step->kernel = &control_flow;
    step->reason = NULL;
}

static void append(prt_binder *binder, prt_bound_step *bound)
{
    prt_step *step = &bound->step;

    if (step->node->body_count > 0 && step->node->op->domain == PRT_DOMAIN_onnx)
        assign_control_flow(binder, step);
    if (!step->reason && step->node->id < binder->refused_until)
        step->reason = binder->refusal;
    if (!step->reason)
        step->reason = step->node->note;
    binder->refused_until = 0;
    prt_keep_alias(binder, bound);
    prt_add_step(binder, bound);
    prt_add_outputs(binder, &step->call);
}

/* Keeps the reason why a fused node was refused, for the first step of its parts to report. The reason of an enclosing
 * fused node comes first. */
static void note_refusal(prt_binder *binder, const prt_step *step)
{
    if (step->node->id < binder->refused_until || step->reason == no_kernel)
        return;
    binder->refusal = step->reason;
    binder->refused_until = binder->frame->graph->cache->nodes[step->node->id].after;
}

/* A route that the router may have changed lies in `tuned`. */
static const prt_route *find_tuned_route(const prt_binder *binder, const prt_call *call, prt_route *tuned,
                                         const char **reason)
{
    const prt_router *router = binder->frame->instance->router;
    const prt_route *route = find_route(binder, call);

    if (!PRT_BUILDS_TUNING || !router)
        return route;
    *tuned = *route;
    *reason = router->reroute(router, binder->frame, call, tuned);
    return tuned;
}

prt_status prt_select_kernel(prt_binder *binder, prt_bound_step *bound, bool *is_placed)
{
    prt_route tuned_route;
    const char *tuning = NULL;
    const prt_route *route = find_tuned_route(binder, &bound->step.call, &tuned_route, &tuning);
    prt_step *step = &bound->step;
    const bool is_fused = step->node->part_count > 0;
    prt_layout_request *requests =
        prt_segment_allocate(binder, total_input_count(&step->call) + step->call.output_count, sizeof *requests);

    if (!requests)
        return prt_out_of_memory(binder->error);
    bound->owner = &binder->frame->nodes[step->node->id];
    for (size_t position = 0; position < (is_fused ? route->fusing_count : route->count); position++) {
        prt_claim claim = {.inputs = requests, .outputs = requests + total_input_count(&step->call)};
        const char *reason = NULL;

        step->is_fallback = position >= route->preferred_count && step->node->body_count == 0;
        if (step->is_fallback && binder->placement.backend == PRT_BACKEND_GPU && binder->plan->options.forbid_fallback)
            return prt_fail(binder->error, PRT_UNSUPPORTED, "fallback is forbidden, and the device refuses it: %s",
                            step->reason);
        PRT_TRY(offer(binder, bound, route, position, &claim, &reason));
        if (!reason) {
            if (tuning && position == 0) {
                step->is_tuned = true;
                step->reason = tuning;
            }
            append(binder, bound);
            prt_warn_of_fallback(binder, step, route);
            *is_placed = true;
            return PRT_OK;
        }

        /* The first reason is reported, unless it only says that there is no kernel and a preferred backend says more.
         */
        if (!step->reason || (step->reason == no_kernel && position < route->preferred_count))
            step->reason = reason;
    }
    step->reason = step->reason ? step->reason : tuning;
    note_refusal(binder, step);
    return is_fused ? PRT_OK : prt_fail(binder->error, PRT_UNSUPPORTED, "no backend takes it: %s", step->reason);
}

prt_status prt_select_reorder_kernel(prt_binder *binder, prt_bound_step *bound)
{
    const prt_route *route = find_route(binder, NULL);
    prt_step *step = &bound->step;
    const bool on_device = step->call.outputs[0]->on_device;
    prt_layout_request requests[2];
    prt_claim claim = {.inputs = requests, .outputs = requests + 1};

    step->kind = PRT_STEP_REORDER;
    prt_assign_backend(binder, step, prt_copying_backend(binder, on_device));

    const char *reason = prt_ask_backend(binder->plan, step, &claim);
    if (reason && !on_device) {
        prt_assign_backend(binder, step, route->backends[route->count - 1]);
        reason = prt_ask_backend(binder->plan, step, &claim);
    }
    if (reason)
        return prt_fail(binder->error, PRT_DEVICE_ERROR, "a tensor cannot be reordered: %s", reason);
    if (step->kernel->pack)
        PRT_TRY(prt_share_packing(binder->plan, &binder->frame->graph->cache->values[step->value].packings, step));
    step->state = prt_segment_allocate(binder, 1, step->kernel->state_size);
    if (!step->state)
        return prt_out_of_memory(binder->error);

    /* Appended even after a failure, so that rolling back releases its state. */
    const prt_status status = bind_kernel(binder, bound);
    prt_add_step(binder, bound);
    return status;
}
