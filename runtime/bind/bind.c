/* Walking a graph to bind one segment: what is known now is computed now, and the rest becomes steps. */
#include "runtime/bind/binder.h"

/* The earliest time at which a node can be computed. */
typedef enum readiness { READY_ALWAYS, READY_NOW, READY_IN_RUN, READY_AFTER_CUT } readiness;

static bool is_pending(const prt_binder *binder, const prt_tensor *tensor)
{
    const prt_value_version *version = prt_version_of(tensor);

    return version && version->segment == binder->segment && tensor->constness == PRT_DATA;
}

static bool has_pending_shape(const prt_binder *binder, const prt_tensor *tensor)
{
    return is_pending(binder, tensor) && prt_version_of(tensor)->has_dynamic_shape;
}

static bool holds_data(const prt_tensor *tensor)
{
    return tensor->constness == PRT_DATA && (tensor->kind != PRT_TENSOR || prt_tensor_count(tensor) > 0);
}

/* Data that a shape rule reads must have been computed, and be on the host. It then counts as known while it stays. */
static prt_status gather_shape_input(prt_binder *binder, prt_value_id value, const prt_tensor **input, readiness *ready)
{
    PRT_TRY(prt_convert_contiguous(binder, value, input));
    if (!holds_data(*input) || (*input)->kind != PRT_TENSOR)
        return PRT_OK;
    if (binder->frame->context->is_measuring && prt_version_of(*input)->segment)
        return prt_fail(binder->error, PRT_UNSUPPORTED, "its shapes depend on the data, so only a run can size them");
    if (!is_pending(binder, *input))
        return prt_add_shape_guard(binder, *input, true);
    *ready = READY_AFTER_CUT;
    return PRT_OK;
}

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

        const prt_tensor *input = call->inputs[i] = prt_frame_value(binder->frame, node->inputs[i]);
        if (has_pending_shape(binder, input)) {
            *ready = READY_AFTER_CUT;
            continue;
        }
        PRT_TRY(prt_add_shape_guard(binder, input, false));
        if (prt_node_infers_from(node, i))
            PRT_TRY(gather_shape_input(binder, node->inputs[i], &call->inputs[i], ready));
        else if (prt_node_reads_elements(node, i) && holds_data(input))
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

    environment.frame = NULL;
    environment.run_memory = &binder->segment->memory;
    call->environment = &environment;

    const prt_status status = !prt_call_is_empty(call) && prt_alias_output(call) ? PRT_OK : prt_compute(call);
    call->environment = &binder->frame->environment;
    PRT_TRY(status);
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            call->outputs[i]->constness = PRT_SHAPE_DERIVED;
    prt_add_outputs(binder, call);
    return PRT_OK;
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
    const uint64_t most = prt_options_get_limit(&binder->plan->options, PRT_LIMIT_SELECTIONS);
    const bool on_device = call->outputs[0]->on_device;

    if (!call->node->op->describe_largest)
        return prt_fail(binder->error, PRT_UNSUPPORTED, "its shapes depend on the data, so only a run can size them");
    PRT_TRY(call->node->op->describe_largest(call, PRT_MIN(most, SIZE_MAX)));
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            call->outputs[i]->on_device = on_device;
    return PRT_OK;
}

static prt_status bind_step(prt_binder *binder, const prt_call *call, bool *is_bound)
{
    prt_bound_step *bound = prt_segment_allocate(binder, 1, sizeof *bound);

    if (!bound)
        return prt_out_of_memory(binder->error);
    bound->step.call = *call;
    bound->step.node = call->node;
    bound->step.value = PRT_NO_VALUE;
    *is_bound = prt_is_view(binder, call);
    if (*is_bound)
        return prt_bind_view(binder, bound);
    PRT_TRY(prt_place(binder, bound, is_bound));
    if (*is_bound && call->deferred && binder->frame->context->is_measuring)
        return assume_largest_outputs(binder, &bound->step.call);
    return PRT_OK;
}

/* Parts with known inputs are computed singly, on their reference kernels, unless the fused node only reads shapes. */
static prt_status bind_fused(prt_binder *binder, prt_call *call, readiness ready, bool *is_bound)
{
    const prt_node *node = call->node;
    const prt_context *context = binder->frame->context;

    if (ready != READY_IN_RUN && (!(node->op->flags & PRT_READS_SHAPES) || context->observations))
        return PRT_OK;

    const prt_status status = prt_infer(call);

    if (status == PRT_OUT_OF_MEMORY)
        return status;
    if (status != PRT_OK || prt_call_is_empty(call) || call->outputs[0]->shape.rank < node->min_rank ||
        (node->guard && !node->guard(call)))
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

/* Moves the segment's end past the node, or into its parts. It stays where it is if the segment must end there. */
static prt_status bind_node(prt_binder *binder, const prt_node_info *facts)
{
    const prt_node *node = facts->node;
    prt_call call = {.node = node,
                     .params = node->params,
                     .input_count = node->input_count,
                     .output_count = node->output_count,
                     .error = binder->error,
                     .environment = &binder->frame->environment};
    readiness ready;

    /* A part that several fused nodes share may have run already. */
    bool is_bound = prt_frame_value(binder->frame, node->outputs[0]) != NULL;

    if (!is_bound && !facts->must_split) {
        binder->placement = facts->placement;
        PRT_TRY(gather_inputs(binder, &call, &ready));
        if (ready == READY_AFTER_CUT)
            return PRT_OK;
        PRT_TRY(create_outputs(binder, &call));
        if (node->part_count == 0)
            PRT_TRY(bind_single(binder, &call, ready));
        else
            PRT_TRY(bind_fused(binder, &call, ready, &is_bound));
    }
    binder->segment->end = is_bound ? facts->after : node->id + 1;
    return PRT_OK;
}

/* Lets the step that makes an output write it into the application's buffer, if it fills its block exactly. */
static void write_in_place(const prt_binder *binder, prt_frame_output *output)
{
    prt_allocation *block = output->source->block;
    const size_t bytes = prt_tensor_bytes(&output->source->tensor);

    if (!output->buffer || !block || block->is_external || prt_version_of(block->tensor)->segment != binder->segment ||
        prt_tensor_bytes(block->tensor) != bytes || bytes > output->capacity)
        return;
    block->is_external = true;
    output->writer = block->tensor;
}

static prt_status bind_outputs(prt_binder *binder)
{
    prt_frame *frame = binder->frame;
    const prt_graph *graph = frame->graph;

    binder->placement = prt_default_placement(&binder->plan->options);
    for (size_t i = 0; i < graph->output_count; i++) {
        const prt_tensor *value = prt_frame_value(frame, graph->outputs[i]);

        if ((value->on_device || frame->outputs[i].device_buffer) && has_pending_shape(binder, value))
            return PRT_OK;
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        const prt_tensor *value = prt_frame_value(frame, graph->outputs[i]);
        const prt_value_version *version = prt_version_of(value);

        if (frame->outputs[i].device_buffer) {
            if (value->kind != PRT_TENSOR || value->type == PRT_STRING)
                return prt_fail(binder->error, PRT_INVALID_ARGUMENT,
                                "output \"%s\" is bound to a buffer, but is no tensor of numbers",
                                graph->output_ports[i].name);
            PRT_TRY(prt_add_shape_guard(binder, value, false));
            PRT_TRY(prt_convert(binder, graph->outputs[i], &(prt_layout_request){.stored = value->type}, true, &value));
        } else if (!version || !version->has_dynamic_shape || value->on_device) {
            PRT_TRY(prt_add_shape_guard(binder, value, false));
            PRT_TRY(prt_convert_contiguous(binder, graph->outputs[i], &value));
        }
        frame->outputs[i].source = prt_version_of(value);
        frame->outputs[i].constant = value;
        if (frame->outputs[i].source)
            write_in_place(binder, &frame->outputs[i]);
    }
    binder->segment->is_last = true;
    return PRT_OK;
}

/* Whatever a later segment or the caller reads lives to the end of this one. */
static void keep_survivors(const prt_binder *binder)
{
    const prt_value_info *facts = binder->frame->graph->cache->values;
    const prt_segment *segment = binder->segment;

    for (const prt_value_version *version = segment->contents.versions; version; version = version->earlier)
        if (version->block && !segment->is_last && facts[version->value].last_use >= segment->end)
            version->block->last = SIZE_MAX;
    for (size_t i = 0; i < binder->frame->graph->output_count && segment->is_last; i++) {
        const prt_value_version *source = binder->frame->outputs[i].source;

        if (source && source->block)
            source->block->last = SIZE_MAX;
    }
}

/* A run of a large model leaves the caches cold, and binding would spend much of its time waiting for nodes.
 * Unless this is inlined, gcc takes it for a call without effect. */
static inline __attribute__((always_inline)) void fetch_ahead(const prt_graph *graph, size_t id)
{
    enum { NEAR = 6, FAR = 16 };

    if (id + FAR >= graph->id_count)
        return;

    const prt_node *near = graph->cache->nodes[id + NEAR].node, *far = graph->cache->nodes[id + FAR].node;
    for (size_t offset = 0; offset < sizeof *far; offset += PRT_ALIGNMENT)
        __builtin_prefetch((const char *)far + offset);
    __builtin_prefetch(near->inputs);
    __builtin_prefetch(near->outputs);
    __builtin_prefetch(near->params);
}

prt_status prt_bind_segment(prt_frame *frame, prt_segment *segment, size_t first)
{
    prt_context *context = frame->context;
    prt_binder binder = {.plan = context->plan, .frame = frame, .segment = segment, .error = &context->error};
    size_t id = SIZE_MAX;

    context->bind_count++;
    frame->environment.bind_memory = &segment->memory;
    frame->environment.run_memory = NULL;
    segment->end = first;
    while (segment->end != id && segment->end < frame->graph->id_count) {
        id = segment->end;
        fetch_ahead(frame->graph, id);
        PRT_TRY(prt_context_check_stop(context));
        prt_region_reset(&frame->scratch);

        const prt_status status = bind_node(&binder, &frame->graph->cache->nodes[id]);
        if (status != PRT_OK) {
            prt_error_at_node(binder.error, frame->graph->cache->nodes[id].node);
            return status;
        }
    }
    if (segment->end == frame->graph->id_count)
        PRT_TRY(bind_outputs(&binder));
    keep_survivors(&binder);
    return PRT_OK;
}
