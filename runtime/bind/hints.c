/* Hints pass from a segment's last call to its first, between the binder's two passes. They tell a value's producer
 * that its readers prefer it contiguous or in half, and which slice of which Concat it will become. A hint binds
 * nobody: whatever is not where its reader needs it is copied there.
 *
 * All the slices of one buffer are counted from the outermost Concat. The last Concat to read a value chooses its
 * place, and an earlier one whose inputs then lie side by side is a slice too. In a dense block:
 *
 *   c1 = Concat(x, f1)        channels 0 to 96 of the buffer, since that is where x and f1 will be
 *   c2 = Concat(x, f1, f2)    the buffer: x is at channel 0, f1 at 64 and f2 at 96
 *
 * Two values overlap in a buffer only where they hold the same elements. */
#include <string.h>

#include "runtime/bind/binder.h"
#include "runtime/interface/cpu_halves.h"

/* NULL unless a step of this segment gives the tensor. */
static prt_hints *hints_of(const prt_binder *binder, const prt_tensor *tensor)
{
    const prt_value_version *version = tensor ? prt_version_of(tensor) : NULL;

    return version && version->segment == binder->segment ? version->hints : NULL;
}

/* The slice moved forwards (`sign` 1) or backwards (-1) by the index that lies at `offset` in a contiguous tensor. */
static prt_slice moved(prt_slice slice, int64_t sign, int64_t offset, const prt_tensor *tensor)
{
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        slice.start[axis] += sign * (offset / tensor->strides[axis] % tensor->shape.dims[axis]);
    return slice;
}

static bool is_same_slice(const prt_slice *a, const prt_slice *b)
{
    return a->buffer == b->buffer && memcmp(a->start, b->start, sizeof a->start) == 0;
}

static prt_status keep_slice(prt_binder *binder, prt_slice slice, const prt_slice **kept)
{
    *kept = prt_region_copy(&binder->segment->memory, &slice, 1, sizeof slice);
    return *kept ? PRT_OK : prt_out_of_memory(binder->error);
}

/* A graph's output needs memory of its own, which may be the application's. */
static bool can_become_slice(const prt_binder *binder, const prt_call *call, size_t input)
{
    const prt_hints *hints = hints_of(binder, call->inputs[input]);

    return hints && !hints->slice && prt_tensor_count(call->inputs[input]) > 0 &&
           binder->frame->graph->cache->values[call->node->inputs[input]].last_use != SIZE_MAX;
}

/* ---- Concat ---- */

/* Finds where the output is, if later Concats have put all its inputs side by side. */
static bool find_slice_of_inputs(const prt_binder *binder, const prt_call *call, prt_slice *found)
{
    *found = (prt_slice){0};
    for (size_t i = 0; i < call->input_count; i++) {
        const prt_hints *hints = hints_of(binder, call->inputs[i]);

        if (prt_tensor_count(call->inputs[i]) == 0)
            continue;
        if (!hints || !hints->slice)
            return false;

        const prt_slice slice = moved(*hints->slice, -1, prt_piece_offset(call, i), call->outputs[0]);
        if (found->buffer && !is_same_slice(found, &slice))
            return false;
        *found = slice;
    }
    return true;
}

static prt_status locate_concat(prt_binder *binder, const prt_call *call, prt_placement placement, prt_hints *hints)
{
    const prt_tensor *output = call->outputs[0];
    prt_slice slice;

    if (find_slice_of_inputs(binder, call, &slice) && !hints->prefers_contiguous)
        return keep_slice(binder, slice, &hints->slice);

    prt_concat_buffer *buffer = prt_segment_allocate(binder, 1, sizeof *buffer);
    if (!buffer)
        return prt_out_of_memory(binder->error);
    buffer->whole.tensor = *output;
    buffer->whole.segment = binder->segment;
    buffer->node_id = call->node->id;
    buffer->on_device = placement.backend == PRT_BACKEND_GPU;
    buffer->prefers_contiguous = hints->prefers_contiguous;
    return keep_slice(binder, (prt_slice){.buffer = buffer}, &hints->slice);
}

static prt_status pass_through_concat(prt_binder *binder, const prt_call *call, prt_placement placement)
{
    prt_hints *hints = hints_of(binder, call->outputs[0]);

    if (!hints->slice)
        PRT_TRY(locate_concat(binder, call, placement, hints));
    for (size_t i = 0; i < call->input_count; i++)
        if (can_become_slice(binder, call, i))
            PRT_TRY(keep_slice(binder, moved(*hints->slice, 1, prt_piece_offset(call, i), call->outputs[0]),
                               &hints_of(binder, call->inputs[i])->slice));
    return PRT_OK;
}

/* ---- Views ---- */

/* Whether an output is a box within the input, with the same axes and no element skipped or repeated. */
static bool is_box(const prt_call *call, size_t index, prt_view *view)
{
    const prt_tensor *input = call->inputs[0], *output = call->outputs[index];

    if (output->shape.rank != input->shape.rank || !call->node->op->view(call, index, view))
        return false;
    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        const int64_t length = output->shape.dims[axis];

        if (length > input->shape.dims[axis] || (length > 1 && view->strides[axis] != input->strides[axis]))
            return false;
    }
    return true;
}

/* A value is a slice if a Concat puts all the parts of it back in order, as after a Split. Parts that agree on its
 * place have places of their own that do not overlap, so it is enough to count their elements. */
static prt_status pass_through_view(prt_binder *binder, const prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    prt_hints *hints = hints_of(binder, input);

    for (size_t i = 0; i < call->output_count && can_become_slice(binder, call, 0); i++) {
        const prt_hints *part = hints_of(binder, call->outputs[i]);
        prt_view view = {0};

        if (!part || !part->slice || !is_box(call, i, &view))
            continue;

        const prt_slice slice = moved(*part->slice, -1, view.offset, input);
        if (!hints->slice_for_views)
            PRT_TRY(keep_slice(binder, slice, &hints->slice_for_views));
        if (is_same_slice(hints->slice_for_views, &slice))
            hints->viewed_count += prt_tensor_count(call->outputs[i]);
        if (hints->viewed_count == prt_tensor_count(input))
            hints->slice = hints->slice_for_views;
    }
    return PRT_OK;
}

/* ---- The preferred layout ---- */

/* Whether the output is likely to get the layout of the inputs that are data. */
static bool follows_its_inputs(const prt_call *call)
{
    size_t data_count = 0;

    if (call->node->op->family != PRT_FAMILY_ELEMENTWISE)
        return call->node->op->flags & PRT_CONCATENATES;
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++)
        data_count += call->inputs[i] && call->inputs[i]->constness == PRT_DATA;
    return data_count == 1;
}

/* A value prefers to be contiguous only if all its readers do. */
static void pass_preference(const prt_binder *binder, const prt_call *call)
{
    const bool prefers = hints_of(binder, call->outputs[0])->prefers_contiguous && follows_its_inputs(call);

    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++) {
        prt_hints *hints = hints_of(binder, call->inputs[i]);

        if (!hints || binder->frame->graph->cache->values[call->node->inputs[i]].last_use == SIZE_MAX)
            continue;
        hints->prefers_contiguous = prefers && (hints->prefers_contiguous || !hints->has_reader);
        hints->has_reader = true;
    }
}

static void pass_convolution(const prt_binder *binder, const prt_call *call)
{
    const prt_family family = call->node->op->family;
    bool reaches = family == PRT_FAMILY_CONV || family == PRT_FAMILY_CONV_BLOCK ||
                   family == PRT_FAMILY_CONV_TRANSPOSE || family == PRT_FAMILY_INTEGER_CONV;

    for (size_t i = 0; i < call->output_count; i++)
        reaches |= call->outputs[i] && hints_of(binder, call->outputs[i])->reaches_convolution;
    for (size_t i = 0; reaches && i < call->input_count + call->node->extra_count; i++)
        if (hints_of(binder, call->inputs[i]))
            hints_of(binder, call->inputs[i])->reaches_convolution = true;
}

/* Whether a step in half on the CPU would rather read halves. A layer always would. The steps between layers take
 * either, and so pass on what their readers prefer. Whatever follows a network's last layer thus stays in float32. */
static bool wants_halves(const prt_binder *binder, const prt_call *call)
{
    const prt_family family = call->node->op->family;
    bool is_wanted = false;

    if (family == PRT_FAMILY_CONV || family == PRT_FAMILY_CONV_BLOCK || family == PRT_FAMILY_CONV_TRANSPOSE)
        return true;
    if (family == PRT_FAMILY_MATMUL)
        return call->inputs[1]->constness == PRT_CONSTANT;
    for (size_t i = 0; i < call->output_count; i++)
        is_wanted |= call->outputs[i] && hints_of(binder, call->outputs[i])->prefers_half;
    return is_wanted && (call->node->op->view || family == PRT_FAMILY_ELEMENTWISE || family == PRT_FAMILY_COPY ||
                         family == PRT_FAMILY_POOL || family == PRT_FAMILY_RESIZE || family == PRT_FAMILY_PAD);
}

static void pass_half(const prt_binder *binder, const prt_call *call)
{
    if (!wants_halves(binder, call))
        return;
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++)
        if (hints_of(binder, call->inputs[i]))
            hints_of(binder, call->inputs[i])->prefers_half = true;
}

static bool updates_state(const prt_binder *binder, const prt_call *call)
{
    return binder->frame->nodes[call->node->id].updated[0] != NULL;
}

prt_status prt_pass_hints(prt_binder *binder)
{
    for (const prt_inferred_call *inferred = binder->last_call; inferred; inferred = inferred->previous) {
        const prt_call *call = &inferred->bound.step.call;
        const prt_placement placement = binder->frame->graph->cache->nodes[call->node->id].placement;

        pass_preference(binder, call);
        if (prt_keeps_channels_last(binder->plan))
            pass_convolution(binder, call);
        if (PRT_BUILDS_CPU_HALVES && prt_is_half_on_cpu(placement))
            pass_half(binder, call);
        if (prt_is_resizable(binder->segment) || updates_state(binder, call))
            continue;
        if (call->deferred || placement.backend == PRT_BACKEND_REF || call->outputs[0]->type == PRT_STRING)
            continue;
        if (call->node->op->flags & PRT_CONCATENATES)
            PRT_TRY(pass_through_concat(binder, call, placement));
        else if (call->node->op->view)
            PRT_TRY(pass_through_view(binder, call));
    }
    return PRT_OK;
}
