/* The binder turns a graph's nodes, and the concrete shapes of its inputs, into a list of steps that can be run again
 * and again.
 *
 * The first pass infers shapes. It walks the nodes in order, and asks of each how early its outputs can be known:
 *
 *   - If all its inputs are constants, it is folded, once for the whole plan.
 *   - If it needs only shapes, and values that follow from shapes, it is computed now, on the host.
 *   - If it reads data, its shape rule is run now, and its call is kept for the second pass.
 *   - If its shape rule needs something that a step of this segment has yet to compute, the segment ends before it.
 *     The next segment is bound once this one has run.
 *
 * Hints then pass backwards through those calls (hints.c), and the second pass places them. Each becomes a step: a view
 * (view.c), or a backend's kernel (select_kernel.c). Steps that reorder, upload or download its inputs are put in front
 * of it (convert.c). Its output may share the memory of a Concat or of an input (alias.c).
 *
 * For example, with the input x:
 *
 *   s = Shape(x)         computed now; the segment gets a guard on the shape of x
 *   y = Conv(x, w)       two steps: a reorder of x to channels-last, and the kernel
 *   r = Reshape(y, s)    a view of y, since s is known
 *   i = NonZero(r)       two steps: a reorder, and a kernel whose output gets its shape only when it runs
 *   t = Transpose(i)     needs that shape, so it begins a second segment, with a guard on the shape of i
 *
 * A fused node is tried first. If its shape rule or its precondition refuses it, the walk goes on into its parts, which
 * follow it in the numbering. If every preferred backend refuses it, the second pass walks the parts, and places each
 * as soon as it is inferred.
 *
 * Each tensor that a step writes gets an allocation, which records the steps that it lives through. The arena planner
 * then gives those their addresses. A later run binds a segment again only if one of its guards fails (rebind.c). If
 * just a cache has grown, it is resized instead (resize/resize.h). */
#include "runtime/bind/resize/resize.h"
#include "runtime/bind/state/demand.h"
#include "runtime/bind/state/in_place.h"
#include "runtime/interface/cpu_halves.h"

/* The earliest time at which a node can be computed. */
typedef enum readiness {
    READY_ALWAYS,         /* from constants */
    READY_NOW,            /* from shapes */
    READY_IN_RUN,         /* from data, as a step of this segment */
    READY_IN_NEXT_SEGMENT /* not even its shapes are known until this segment has run */
} readiness;

/* Whether a step of this segment, which has not run yet, computes the tensor. */
static bool is_pending(const prt_binder *binder, const prt_tensor *tensor)
{
    const prt_value_version *version = prt_version_of(tensor);

    return version && version->segment == binder->segment && tensor->constness == PRT_DATA;
}

bool prt_has_pending_shape(const prt_binder *binder, const prt_tensor *tensor)
{
    return is_pending(binder, tensor) && prt_version_of(tensor)->has_dynamic_shape;
}

/* Data that a shape rule reads must have been computed, and be on the host. It then counts as known while it stays. */
static prt_status gather_shape_input(prt_binder *binder, prt_value_id value, const prt_tensor **input, readiness *ready)
{
    PRT_TRY(prt_convert_contiguous(binder, value, input));
    if (!prt_holds_data(*input) || (*input)->kind != PRT_TENSOR)
        return PRT_OK;
    if (binder->frame->instance->is_measuring && prt_version_of(*input)->segment)
        return prt_fail(binder->error, PRT_UNSUPPORTED, "its shapes depend on the data, so only a run can size them");
    if (!is_pending(binder, *input))
        return prt_add_shape_guard(binder, *input, true);
    *ready = READY_IN_NEXT_SEGMENT;
    return PRT_OK;
}

/* Fills in the call's inputs, guards their shapes, and finds when the node is ready. */
static prt_status gather_inputs(prt_binder *binder, prt_call *call, readiness *ready)
{
    const prt_node *node = call->node;

    *ready = prt_node_is_foldable(node) ? READY_ALWAYS : READY_IN_RUN;
    call->inputs = prt_segment_allocate(binder, node->input_count + node->extra_count, sizeof *call->inputs);
    if (!call->inputs)
        return prt_out_of_memory(binder->error);
    for (size_t i = 0; i < node->input_count + node->extra_count; i++) {
        if (node->inputs[i] == PRT_NO_VALUE)
            continue;

        const prt_tensor *input = call->inputs[i] = prt_original_version(binder->frame, node->inputs[i]);
        PRT_ASSERT(input); /* its producer comes earlier in the walk */
        if (prt_has_pending_shape(binder, input)) {
            *ready = READY_IN_NEXT_SEGMENT;
            continue;
        }
        PRT_TRY(prt_add_shape_guard(binder, input, false));
        if (prt_node_infers_from(node, i))
            PRT_TRY(gather_shape_input(binder, node->inputs[i], &call->inputs[i], ready));
        else if (prt_node_reads_elements(node, i) && prt_holds_data(input))
            *ready = PRT_MAX(*ready, READY_IN_RUN);
        if (input->constness != PRT_CONSTANT)
            *ready = PRT_MAX(*ready, READY_NOW);
    }
    return PRT_OK;
}

static prt_status create_outputs(prt_binder *binder, prt_call *call)
{
    prt_value_version *versions = prt_segment_allocate(binder, call->output_count, sizeof *versions);

    call->outputs = prt_segment_allocate(binder, call->output_count, sizeof *call->outputs);
    if (!versions || !call->outputs)
        return prt_out_of_memory(binder->error);
    versions->hides_older = call->node->op->flags & PRT_NARROWS;
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i] = call->node->outputs[i] == PRT_NO_VALUE ? NULL : &versions[i].tensor;
    return PRT_OK;
}

static prt_status bind_constant(prt_binder *binder, prt_call *call)
{
    prt_shared_cache *cache = binder->frame->graph->cache;

    PRT_TRY(prt_share_folded(binder->plan, cache, call));
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            *call->outputs[i] = *cache->values[call->node->outputs[i]].folded;
    prt_add_outputs(binder, call);
    return PRT_OK;
}

/* For an inferred call whose inputs are known, or whose outputs are empty. */
static prt_status compute_now(prt_binder *binder, prt_call *call)
{
    prt_environment environment = *call->environment;

    environment.hooks = NULL;
    environment.run_memory = &binder->segment->memory;
    call->environment = &environment;

    const prt_status status = !prt_call_is_empty(call) && prt_alias_output(call) ? PRT_OK : prt_compute(call);
    call->environment = &binder->frame->environment;
    PRT_TRY(status);
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            call->outputs[i]->constness = PRT_SHAPE_DERIVED;
    prt_add_outputs(binder, call);
    return prt_is_resizable(binder->segment) ? prt_record_call(binder, PRT_RECORD_KNOWN, call) : PRT_OK;
}

static prt_status bind_known(prt_binder *binder, prt_call *call)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i] && prt_node_reads_elements(call->node, i) && !prt_node_infers_from(call->node, i))
            PRT_TRY(prt_convert_contiguous(binder, call->node->inputs[i], &call->inputs[i]));
    PRT_TRY(prt_infer(call));
    return compute_now(binder, call);
}

/* While measuring, a selection is taken to be as large as it may be. */
static prt_status assume_largest_outputs(prt_binder *binder, prt_call *call)
{
    const uint64_t max_count = prt_options_get_limit(&binder->plan->options, PRT_LIMIT_SELECTIONS);
    const bool on_device = call->outputs[0]->on_device;

    if (!call->node->op->describe_largest)
        return prt_fail(binder->error, PRT_UNSUPPORTED, "its shapes depend on the data, so only a run can size them");
    PRT_TRY(call->node->op->describe_largest(call, PRT_MIN(max_count, SIZE_MAX)));
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            call->outputs[i]->on_device = on_device;
    return PRT_OK;
}

/* Only a fused node can be left without `*is_placed`. */
static prt_status place(prt_binder *binder, prt_bound_step *bound, bool *is_placed)
{
    prt_call *call = &bound->step.call;
    const prt_hints *hints = prt_version_of(call->outputs[0])->hints;

    bound->step.prefers_contiguous = hints->prefers_contiguous;
    bound->step.prefers_half = PRT_BUILDS_CPU_HALVES && hints->prefers_half;
    bound->step.takes_channels_last = prt_keeps_channels_last(binder->plan);
    bound->step.gives_channels_last = hints->reaches_convolution;
    *is_placed = true;
    if (prt_is_view(binder, call))
        return prt_bind_view(binder, bound);
    if (prt_bind_concat_as_view(binder, bound))
        return PRT_OK;
    *is_placed = false;
    if (prt_has_states(binder->frame->instance))
        PRT_TRY(prt_bind_scatter_in_place(binder, bound, is_placed));
    if (!*is_placed)
        PRT_TRY(prt_select_kernel(binder, bound, is_placed));
    if (*is_placed && call->deferred && binder->frame->instance->is_measuring)
        return assume_largest_outputs(binder, call);
    return PRT_OK;
}

/* Whether the values within a refused fused node lead to a layer in half: one of its own, or one after it. */
static bool keeps_halves_within(const prt_call *split)
{
    return split->node->op->family == PRT_FAMILY_CONV_BLOCK || prt_version_of(split->outputs[0])->hints->prefers_half;
}

/* A graph's output is needed contiguous. A part that gives a fused node's output takes over its hints. */
static prt_status create_hints(prt_binder *binder, const prt_call *call)
{
    const prt_call *split = binder->split_call;
    prt_hints *hints = prt_segment_allocate(binder, call->output_count, sizeof *hints);

    if (!hints)
        return prt_out_of_memory(binder->error);
    for (size_t i = 0; i < call->output_count; i++) {
        const prt_value_id value = call->node->outputs[i];

        if (!call->outputs[i])
            continue;
        hints[i].prefers_contiguous = hints[i].has_reader =
            binder->frame->graph->cache->values[value].last_use == SIZE_MAX;
        hints[i].prefers_half = PRT_BUILDS_CPU_HALVES && split && keeps_halves_within(split);
        if (split && split->node->outputs[0] == value)
            hints[i] = *prt_version_of(split->outputs[0])->hints;
        prt_version_of(call->outputs[i])->hints = &hints[i];
    }
    return PRT_OK;
}

/* For the rest of the first pass, a call's outputs stand for their values with a type and a shape alone. */
static void show_outputs(const prt_binder *binder, const prt_call *call, bool is_shown)
{
    for (size_t i = 0; i < call->output_count; i++) {
        prt_value_version *version = (prt_value_version *)call->outputs[i];

        if (!version)
            continue;
        version->segment = is_shown ? binder->segment : NULL;
        version->has_dynamic_shape = call->deferred;

        prt_value_version **newest = &binder->frame->values[call->node->outputs[i]];
        prt_value_version *hidden = version->hides_older ? *newest : NULL;
        *newest = is_shown ? version : version->older;
        version->older = is_shown ? hidden : NULL;
    }
}

static prt_status bind_step(prt_binder *binder, const prt_call *call, bool *is_bound)
{
    prt_inferred_call *inferred = prt_segment_allocate(binder, 1, sizeof *inferred);

    if (!inferred)
        return prt_out_of_memory(binder->error);
    inferred->bound.step.call = *call;
    inferred->bound.step.node = call->node;
    inferred->bound.step.value = PRT_NO_VALUE;
    PRT_TRY(create_hints(binder, call));
    if (!binder->is_inferring)
        return place(binder, &inferred->bound, is_bound);
    inferred->previous = binder->last_call;
    *(binder->last_call ? &binder->last_call->next : &binder->first_call) = inferred;
    binder->last_call = inferred;
    show_outputs(binder, call, true);
    *is_bound = true;
    return PRT_OK;
}

bool prt_suits_fused_node(const prt_call *call)
{
    const prt_node *node = call->node;

    if (prt_call_is_empty(call) || call->outputs[0]->shape.rank < node->min_rank)
        return false;
    return !node->precondition || node->precondition(call);
}

/* Parts with known inputs are computed singly, on their reference kernels, unless the fused node only reads shapes. */
static prt_status bind_fused(prt_binder *binder, prt_call *call, readiness ready, bool *is_bound)
{
    const prt_node *node = call->node;
    const prt_instance *instance = binder->frame->instance;

    if (ready != READY_IN_RUN && (!(node->op->flags & PRT_READS_SHAPES) || instance->keeps_shape_values))
        return PRT_OK;

    const prt_status status = prt_infer(call);

    if (status == PRT_OUT_OF_MEMORY)
        return status;
    if (status != PRT_OK || !prt_suits_fused_node(call))
        return PRT_OK;
    if (ready == READY_IN_RUN)
        return bind_step(binder, call, is_bound);
    *is_bound = true;
    return compute_now(binder, call);
}

static prt_status bind_single(prt_binder *binder, prt_call *call, readiness ready)
{
    bool is_bound;

    if (ready == READY_ALWAYS)
        return bind_constant(binder, call);
    if (ready == READY_NOW)
        return bind_known(binder, call);
    PRT_TRY(prt_infer(call));
    return prt_call_is_empty(call) ? compute_now(binder, call) : bind_step(binder, call, &is_bound);
}

static prt_call call_of(prt_binder *binder, const prt_node *node)
{
    return (prt_call){.node = node,
                      .params = node->params,
                      .input_count = node->input_count,
                      .output_count = node->output_count,
                      .error = binder->error,
                      .environment = &binder->frame->environment};
}

prt_status prt_narrow_value(prt_binder *binder, prt_value_id value, size_t id)
{
    const prt_node *node = prt_make_narrowing_node(binder, value, id);
    readiness ready;

    if (!node)
        return prt_out_of_memory(binder->error);

    prt_call call = call_of(binder, node);
    PRT_TRY(gather_inputs(binder, &call, &ready));
    PRT_TRY(create_outputs(binder, &call));
    PRT_ASSERT(ready != READY_IN_NEXT_SEGMENT);
    return bind_single(binder, &call, PRT_MAX(ready, READY_NOW));
}

/* A known input stays whole, since earlier steps have yet to be placed. It broadcasts, and is narrowed further on. */
static prt_status narrow_inputs(prt_binder *binder, const prt_node *node)
{
    const uint32_t inputs = PRT_BUILDS_STATE ? binder->frame->nodes[node->id].narrowed_inputs : 0;

    for (size_t i = 0; i < 32 && inputs >> i != 0; i++) {
        const prt_tensor *input = inputs & PRT_INPUT(i) ? prt_original_version(binder->frame, node->inputs[i]) : NULL;

        if (input && !prt_has_pending_shape(binder, input) && prt_holds_data(input) && prt_has_positions(input))
            PRT_TRY(prt_narrow_value(binder, node->inputs[i], node->id));
    }
    return PRT_OK;
}

/* Moves the segment's end past the node, or into its parts. It stays where it is if the segment must end there. */
static prt_status bind_node(prt_binder *binder, const prt_node_info *info)
{
    const prt_node *node = info->node;
    prt_call call = call_of(binder, node);
    readiness ready;

    PRT_ASSERT(node->id == binder->segment->end && info->after > node->id);

    /* A part that several fused nodes share may be bound already. */
    bool is_bound =
        prt_original_version(binder->frame, node->outputs[0]) != NULL || binder->frame->nodes[node->id].is_skipped;

    binder->placement = info->placement;
    binder->position = node->id;
    if (!is_bound && binder->is_inferring)
        PRT_TRY(narrow_inputs(binder, node));
    if (!is_bound && !info->must_split) {
        PRT_TRY(gather_inputs(binder, &call, &ready));
        if (ready == READY_IN_NEXT_SEGMENT)
            return PRT_OK;
        PRT_TRY(create_outputs(binder, &call));
        if (node->part_count == 0)
            PRT_TRY(bind_single(binder, &call, ready));
        else
            PRT_TRY(bind_fused(binder, &call, ready, &is_bound));
    }
    binder->segment->end = is_bound ? info->after : node->id + 1;
    return PRT_OK;
}

static prt_status begin_node(prt_binder *binder)
{
    prt_region_reset(&binder->frame->scratch);
    return prt_cancellation_check(&binder->frame->instance->cancellation, binder->error);
}

/* A node with bodies is its segment's only kernel, so that they can use the bytes of the arenas before and after it. */
static bool must_end_before(const prt_binder *binder, const prt_node *node)
{
    const prt_inferred_call *last = binder->last_call;

    return last && (node->body_count > 0 || last->bound.step.node->body_count > 0);
}

/* Moves the segment's end up to the id `limit`, unless a node on the way must wait for the next segment. */
static prt_status walk(prt_binder *binder, size_t limit)
{
    const prt_node_info *nodes = binder->frame->graph->cache->nodes;

    for (size_t id = SIZE_MAX; binder->segment->end != id && binder->segment->end < limit;) {
        id = binder->segment->end;
        if (must_end_before(binder, nodes[id].node))
            break;
        PRT_TRY(begin_node(binder));

        const prt_status status = bind_node(binder, &nodes[id]);
        if (status != PRT_OK) {
            prt_error_at_node(binder->error, nodes[id].node);
            return status;
        }
    }
    return PRT_OK;
}

static prt_status infer_shapes(prt_binder *binder, bool *has_moved_state)
{
    binder->is_inferring = true;

    prt_status status = walk(binder, binder->frame->graph->id_count);
    if (status == PRT_OK)
        status = prt_pass_hints(binder);
    if (status == PRT_OK && prt_has_states(binder->frame->instance))
        status = prt_make_room_in_states(binder, has_moved_state);
    for (const prt_inferred_call *inferred = binder->last_call; inferred; inferred = inferred->previous)
        show_outputs(binder, &inferred->bound.step.call, false);
    binder->is_inferring = false;
    return status;
}

/* Moves the segment's end past an inferred call's node, or into its parts if one of those must wait. */
static prt_status place_inferred(prt_binder *binder, prt_bound_step *bound, const prt_node_info *info)
{
    const prt_node *node = bound->step.node;
    prt_call *call = &bound->step.call;
    bool is_placed;

    binder->segment->end = info->after;
    if (prt_original_version(binder->frame, node->outputs[0]) && !(node->op->flags & PRT_NARROWS))
        return PRT_OK; /* a shared part, which came with a fused node that was refused */
    PRT_TRY(begin_node(binder));
    binder->placement = info->placement;
    binder->position = node->id;

    /* The parts of a refused node have made their own outputs. */
    for (size_t i = 0; i < node->input_count + node->extra_count; i++)
        if (call->inputs[i] && call->inputs[i]->constness == PRT_DATA && !prt_node_infers_from(node, i))
            call->inputs[i] = prt_original_version(binder->frame, node->inputs[i]);

    const prt_status status = place(binder, bound, &is_placed);
    if (status != PRT_OK)
        prt_error_at_node(binder->error, node);
    if (status != PRT_OK || is_placed)
        return status;
    binder->segment->end = node->id + 1;
    binder->split_call = call;
    return walk(binder, info->after);
}

static prt_status place_all(prt_binder *binder)
{
    const size_t end = binder->segment->end;

    for (prt_inferred_call *inferred = binder->first_call; inferred; inferred = inferred->next) {
        const prt_node_info *info = &binder->frame->graph->cache->nodes[inferred->bound.step.node->id];

        PRT_TRY(place_inferred(binder, &inferred->bound, info));
        if (binder->segment->end < info->after)
            return PRT_OK;
    }

    /* The node that must wait is met once more, so that this segment brings its shape inputs to the host. */
    binder->segment->end = end;
    return walk(binder, binder->frame->graph->id_count);
}

/* Whatever a later segment or the caller reads lives to the end of this one. */
static void extend_lifetimes(const prt_binder *binder)
{
    const prt_value_info *info = binder->frame->graph->cache->values;
    const prt_segment *segment = binder->segment;

    for (const prt_value_version *version = segment->contents.versions; version; version = version->previous_in_segment)
        if (version->allocation && !segment->is_last && info[version->value].last_use >= segment->end)
            version->allocation->last = SIZE_MAX;
    for (size_t i = 0; i < binder->frame->graph->output_count && segment->is_last; i++) {
        const prt_value_version *source = binder->frame->outputs[i].source;

        if (source && source->allocation)
            source->allocation->last = SIZE_MAX;
    }
}

prt_status prt_bind_segment(prt_frame *frame, prt_segment *segment, size_t first, bool *has_moved_state)
{
    prt_instance *instance = frame->instance;
    prt_binder binder = {.plan = instance->plan, .frame = frame, .segment = segment, .error = &instance->error};

    PRT_ASSERT(!segment->first_step && !segment->guards && !segment->contents.versions);
    instance->bind_count++;
    frame->environment.bind_memory = &segment->memory;
    frame->environment.run_memory = NULL;
    segment->end = first;
    PRT_TRY(infer_shapes(&binder, has_moved_state));
    if (*has_moved_state)
        return PRT_OK;
    PRT_TRY(place_all(&binder));
    if (segment->end == frame->graph->id_count)
        PRT_TRY(prt_bind_outputs(&binder));
    extend_lifetimes(&binder);
    return PRT_OK;
}
