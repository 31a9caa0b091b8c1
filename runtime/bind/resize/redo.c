/* Redoing one record for its inputs' new shapes and elements. */
#include <string.h>

#include "runtime/bind/resize/resize.h"
#include "runtime/bind/state/state.h"

static size_t total_input_count(const prt_call *call)
{
    return call->input_count + call->node->extra_count;
}

/* Before a segment is laid out, an allocation's room can still grow. A lease takes what it needs in each run. */
static bool find_room(const prt_resizer *resizer, prt_allocation *allocation)
{
    const size_t bytes = prt_tensor_bytes(allocation->tensor);

    if (allocation->is_external)
        return false;
    if (!resizer->segment->is_laid_out)
        allocation->room = PRT_MAX(allocation->room, bytes);
    return bytes <= allocation->room || allocation->lease || resizer->frame->is_at_horizon;
}

/* The address of a view on the device is kept up, since its segment may have run already. */
static void move_to(prt_value_version *version, const prt_tensor *layout, int64_t offset)
{
    version->tensor.shape = layout->shape;
    memcpy(version->tensor.strides, layout->strides, sizeof layout->strides);
    version->tensor.offset += version->tensor.on_device ? offset - version->offset : 0;
    version->offset = offset;
}

static bool is_same_sort(const prt_tensor *a, const prt_tensor *b)
{
    return a->kind == PRT_TENSOR && b->kind == PRT_TENSOR && a->type == b->type && a->type != PRT_STRING &&
           a->shape.rank == b->shape.rank;
}

/* Gives data its new shape, strides and offset. */
static bool change_data(prt_resizer *resizer, prt_tensor *tensor, const prt_tensor *layout, int64_t offset)
{
    prt_value_version *version = (prt_value_version *)tensor;
    const size_t bytes = layout->shape.rank * sizeof *layout->strides;

    if (prt_shape_equal(&tensor->shape, &layout->shape) && memcmp(tensor->strides, layout->strides, bytes) == 0 &&
        version->offset == offset)
        return true;
    if (!is_same_sort(tensor, layout) || prt_tensor_count(tensor) == 0 || prt_tensor_count(layout) == 0 ||
        !prt_note_change(resizer, version))
        return false;

    const bool is_owner = version->allocation && version->allocation->tensor == tensor;
    if (is_owner && !find_room(resizer, version->allocation))
        return false;
    move_to(version, layout, offset);
    return !is_owner || find_room(resizer, version->allocation);
}

/* Copies new elements into memory that stays where it is, because followers point to it. */
static bool keep_elements(prt_resizer *resizer, prt_variation *variation, const prt_tensor *value)
{
    const size_t bytes = prt_tensor_bytes(value);

    if (!variation->elements || bytes > variation->room) {
        resizer->has_surprise = !resizer->is_surveying;
        if (resizer->has_surprise)
            return false;
        variation->room = PRT_MAX(bytes, 2 * variation->room);
        variation->elements = prt_region_buffer(&resizer->segment->memory, variation->room);
        if (!variation->elements)
            return false;
    }
    memcpy(variation->elements, value->data, bytes);
    return true;
}

static bool change_known(prt_resizer *resizer, prt_tensor *tensor, const prt_tensor *value)
{
    prt_value_version *version = (prt_value_version *)tensor;

    if (!is_same_sort(tensor, value))
        return false;
    if (!version->variation && prt_same_constant(tensor, value))
        return true;
    if (!prt_note_change(resizer, version))
        return false;
    if (!version->variation->has_varying_shape && !prt_shape_equal(&tensor->shape, &value->shape)) {
        resizer->has_surprise = !resizer->is_surveying;
        if (resizer->has_surprise)
            return false;
        version->variation->has_varying_shape = true;
    }
    if (!keep_elements(resizer, version->variation, value))
        return false;
    move_to(version, value, 0);
    tensor->data = version->variation->elements;
    tensor->in_file = false;
    tensor->lazy = NULL;
    return true;
}

/* ---- Known values ---- */

/* Makes `trial` a copy of the call with outputs of its own, and runs its shape rule. */
static bool infer_again(prt_frame *frame, const prt_call *call, prt_call *trial)
{
    prt_region *memory = &frame->trial_memory;
    prt_tensor *outputs = prt_region_allocate(memory, call->output_count, sizeof *outputs);

    *trial = *call;
    trial->deferred = false;
    trial->outputs = prt_region_allocate(memory, call->output_count, sizeof *trial->outputs);
    if (!outputs || !trial->outputs)
        return false;
    for (size_t i = 0; i < call->output_count; i++)
        trial->outputs[i] = call->outputs[i] ? &outputs[i] : NULL;
    if (prt_infer(trial) != PRT_OK || trial->deferred != call->deferred)
        return false;
    return call->node->part_count == 0 || prt_suits_fused_node(trial);
}

/* An empty tensor of data counts as known, but only while it is empty. */
static bool reads_data(const prt_call *call)
{
    for (size_t i = 0; i < total_input_count(call); i++)
        if (call->inputs[i] && prt_node_reads_elements(call->node, i) && !prt_node_infers_from(call->node, i) &&
            prt_holds_data(call->inputs[i]))
            return true;
    return false;
}

static bool redo_known(prt_resizer *resizer, const prt_call *call)
{
    prt_environment environment = resizer->frame->environment;
    prt_call known = *call, trial;

    environment.hooks = NULL;
    environment.run_memory = environment.bind_memory = &resizer->frame->trial_memory;
    known.environment = &environment;
    if (call->deferred || !infer_again(resizer->frame, &known, &trial))
        return false;

    const bool is_empty = prt_call_is_empty(&trial);
    if ((!is_empty && reads_data(call)) || ((is_empty || !prt_alias_output(&trial)) && prt_compute(&trial) != PRT_OK))
        return false;
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i] && !change_known(resizer, call->outputs[i], trial.outputs[i]))
            return false;
    return true;
}

/* A dense tensor like `tensor`, with another shape. */
static prt_tensor reshaped(const prt_tensor *tensor, const prt_shape *shape)
{
    prt_tensor layout = *tensor;
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(tensor, order);
    layout.shape = *shape;
    prt_tensor_lay_out(&layout, order);
    return layout;
}

static bool redo_conversion(prt_resizer *resizer, const prt_call *call)
{
    prt_region *memory = &resizer->frame->trial_memory;
    const prt_tensor *source = call->inputs[0];
    prt_value_version *target = (prt_value_version *)call->outputs[0];
    prt_tensor value = reshaped(&target->tensor, &source->shape);

    if (prt_holds_data(source) || prt_tensor_count(source) == 0 || prt_tensor_count(&target->tensor) == 0)
        return prt_shape_equal(&source->shape, &target->tensor.shape);
    value.data = prt_region_buffer(memory, prt_tensor_bytes(&value));
    if (!value.data || prt_tensor_convert(source, &value, memory, NULL) != PRT_OK || !prt_note_change(resizer, target))
        return false;
    if (!target->tensor.on_device)
        return change_known(resizer, &target->tensor, &value);
    if (!change_data(resizer, &target->tensor, &value, 0) || !keep_elements(resizer, target->variation, &value))
        return false;
    target->allocation->contents = target->variation->elements;
    return true;
}

/* ---- Steps ---- */

static bool redo_view(prt_resizer *resizer, prt_bound_step *bound)
{
    prt_call *call = &bound->step.call, trial;
    prt_region *memory = resizer->frame->environment.bind_memory;
    int64_t *offsets = prt_region_allocate(memory, call->output_count, sizeof *offsets);

    if (!offsets || !infer_again(resizer->frame, call, &trial) || !prt_describe_views(&trial, offsets))
        return false;
    call->geometry = trial.geometry;
    bound->view_offsets = offsets;
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i] && !change_data(resizer, call->outputs[i], trial.outputs[i],
                                             prt_version_of(call->inputs[0])->offset + offsets[i]))
            return false;
    return true;
}

static bool bind_kernel_again(const prt_resizer *resizer, prt_bound_step *bound, const prt_bound_step *leader)
{
    prt_step *step = &bound->step;

    if (!step->kernel || !step->kernel->bind)
        return true;
    step->workspace_bytes = 0;
    step->is_resized = true;
    if (leader && step->kernel->state_size == 0)
        step->workspace_bytes = leader->step.workspace_bytes;
    else if (step->kernel->bind(step) != PRT_OK)
        return false;
    if (step->workspace_bytes > prt_largest_workspace(resizer->frame->instance->plan, step) ||
        !find_room(resizer, bound->workspace))
        return false;
    step->workspace->shape.dims[0] = (int64_t)step->workspace_bytes;
    return find_room(resizer, bound->workspace);
}

/* A reorder or a transfer. */
static bool redo_move(prt_resizer *resizer, prt_bound_step *bound)
{
    const prt_call *call = &bound->step.call;
    const prt_tensor *source = call->inputs[0];
    prt_tensor layout = reshaped(call->outputs[0], &source->shape);

    if (bound->step.kind != PRT_STEP_REORDER) {
        if (!prt_tensor_is_dense(source))
            return false;
        memcpy(layout.strides, source->strides, sizeof layout.strides);
    }
    return change_data(resizer, call->outputs[0], &layout, 0) && bind_kernel_again(resizer, bound, NULL);
}

/* A backend judges a known input as the graph has it, and not by the copy that it has asked for. */
static const prt_tensor *as_presented(const prt_frame *frame, const prt_call *call, size_t input)
{
    const prt_tensor *tensor = call->inputs[input];

    if (!tensor || tensor->constness == PRT_DATA || prt_node_infers_from(call->node, input))
        return tensor;
    return prt_original_version(frame, call->node->inputs[input]);
}

/* Whether the step's kernel takes the new shapes too, with its inputs as they lie. */
static bool claim_again(const prt_resizer *resizer, const prt_step *step, prt_step *trial, prt_claim *claim)
{
    prt_region *memory = &resizer->frame->trial_memory;
    const prt_call *call = &step->call;
    const size_t count = total_input_count(call);
    prt_call presented = *call;

    presented.inputs = prt_region_allocate(memory, count, sizeof *presented.inputs);
    claim->inputs = prt_region_allocate(memory, count + call->output_count, sizeof *claim->inputs);
    if (!presented.inputs || !claim->inputs)
        return false;
    claim->outputs = claim->inputs + count;
    for (size_t i = 0; i < count; i++)
        presented.inputs[i] = as_presented(resizer->frame, call, i);
    *trial = *step;
    if (!infer_again(resizer->frame, &presented, &trial->call) ||
        prt_ask_backend(resizer->frame->instance->plan, trial, claim) != NULL || trial->kernel != step->kernel ||
        trial->packing_key != step->packing_key || (call->is_in_place && !claim->updates_in_place))
        return false;
    for (size_t i = 0; i < count; i++) {
        const bool stays = call->is_in_place && i < call->input_count && call->is_in_place[i];

        if (call->inputs[i] && !stays &&
            !prt_meets_request(call->inputs[i], &claim->inputs[i], step->backend->memory != NULL))
            return false;
    }
    return true;
}

static bool grows_in_state(const prt_resizer *resizer, const prt_state *state, const prt_shape *shape)
{
    prt_instance *instance = resizer->frame->instance;

    return resizer->frame->is_at_horizon ||
           (prt_state_has_room(instance, state, shape) && prt_state_check_shape(instance, state, shape) == PRT_OK);
}

static bool change_output(prt_resizer *resizer, prt_tensor *output, prt_tensor *layout,
                          const prt_layout_request *request)
{
    const prt_state *state = prt_state_of(output);

    if (state) {
        memcpy(layout->strides, state->whole.tensor.strides, sizeof layout->strides);
        return grows_in_state(resizer, state, &layout->shape) && change_data(resizer, output, layout, 0);
    }
    prt_apply_layout(layout, request);
    return output->stored == (request->stored == PRT_UNDEFINED ? layout->type : request->stored) &&
           change_data(resizer, output, layout, 0);
}

static bool redo_kernel(prt_resizer *resizer, prt_bound_step *bound)
{
    prt_call *call = &bound->step.call;
    prt_claim claim;
    prt_step trial;

    /* Its bodies have guards of their own. */
    if (call->node->body_count > 0)
        return call->deferred;
    if (!bound->owner || !claim_again(resizer, &bound->step, &trial, &claim))
        return false;
    call->geometry = trial.call.geometry;
    for (size_t i = 0; i < call->output_count && !call->deferred; i++)
        if (call->outputs[i] && !change_output(resizer, call->outputs[i], trial.call.outputs[i], &claim.outputs[i]))
            return false;
    return bind_kernel_again(resizer, bound, NULL);
}

bool prt_redo_record(prt_resizer *resizer, const prt_record *record)
{
    prt_region_reset(&resizer->frame->trial_memory);
    prt_region_reset(&resizer->frame->scratch);
    if (record->kind == PRT_RECORD_KNOWN)
        return redo_known(resizer, record->call);
    if (record->kind == PRT_RECORD_CONVERTED)
        return redo_conversion(resizer, record->call);
    if (record->bound->step.kind == PRT_STEP_VIEW)
        return redo_view(resizer, record->bound);
    if (record->bound->step.kind == PRT_STEP_KERNEL)
        return redo_kernel(resizer, record->bound);
    return redo_move(resizer, record->bound);
}

/* The leader's tensors fit their room, which is the same, and its state has the same capacity. */
bool prt_follow_leader(prt_resizer *resizer, const prt_record *record)
{
    prt_call *call = record->call;
    const prt_call *done = record->leader->call;

    for (size_t i = 0; i < call->output_count; i++) {
        const prt_value_version *model = (const prt_value_version *)done->outputs[i];

        if (model && model->variation)
            move_to((prt_value_version *)call->outputs[i], &model->tensor, model->offset);
    }
    if (record->kind != PRT_RECORD_STEP)
        return true;
    call->geometry = done->geometry;
    record->bound->view_offsets = record->leader->bound->view_offsets;
    return bind_kernel_again(resizer, record->bound, record->leader->bound);
}
