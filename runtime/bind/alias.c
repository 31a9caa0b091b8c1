/* Outputs that get no allocation of their own: they are written into their slice of a Concat's buffer, or over an input
 * that nothing reads afterwards. */
#include <string.h>

#include "runtime/bind/binder.h"

enum {
    /* Between shorter runs than a cache line, gaps slow a kernel down by more than the copy would take. */
    MIN_RUN_BYTES = 64,

    /* A buffer lives from its first slice on. So that many small slices cannot keep many large buffers alive, only one
     * at a time may be this many times the slice for which it was allocated. */
    MAX_BUFFER_GROWTH = 4
};

static prt_value_version *first_output(const prt_call *call)
{
    return (prt_value_version *)call->outputs[0];
}

/* ---- Slices of a Concat ---- */

int64_t prt_piece_offset(const prt_call *call, size_t piece)
{
    prt_copy copy = {0};

    call->node->op->describe_copy(call, piece, &copy);
    PRT_ASSERT(copy.input == piece);
    return copy.target_offset;
}

static int64_t offset_of_slice(const prt_slice *slice)
{
    const prt_tensor *whole = &slice->buffer->whole.tensor;
    int64_t offset = 0;

    for (size_t axis = 0; axis < whole->shape.rank; axis++)
        offset += slice->start[axis] * whole->strides[axis];
    return offset;
}

/* Gives the output the strides of a slice of `whole`, if those keep its order and leave only the allowed gaps. */
static bool take_strides(prt_tensor *output, const uint8_t *order, prt_gaps allowed, const prt_tensor *whole)
{
    const size_t rank = output->shape.rank;
    const int64_t min_run = MIN_RUN_BYTES / (int64_t)prt_type_size(output->stored);
    int64_t strides[PRT_MAX_RANK], extent = 1;
    size_t gap_count = 0;

    for (size_t position = rank; position-- > 0;) {
        const size_t axis = order[position];

        strides[axis] = output->shape.dims[axis] > 1 ? whole->strides[axis] : extent;
        if (strides[axis] != extent) {
            const bool ends_row = ++gap_count == 1 && extent == output->shape.dims[order[rank - 1]];

            if (strides[axis] < extent || extent < min_run || allowed == PRT_GAPS_NONE ||
                (allowed == PRT_GAPS_BETWEEN_ROWS && !ends_row))
                return false;
        }
        extent = strides[axis] * output->shape.dims[axis];
    }
    memcpy(output->strides, strides, rank * sizeof *strides);
    return true;
}

static bool is_small_slice(const prt_tensor *output, const prt_concat_buffer *buffer)
{
    return prt_tensor_count(output) < prt_tensor_count(&buffer->whole.tensor) / MAX_BUFFER_GROWTH;
}

/* Lays out a buffer that is not allocated yet like the first output that would lie in it. False if it should wait. */
static bool lay_out_buffer(const prt_binder *binder, const prt_call *call, const uint8_t *order,
                           prt_concat_buffer *buffer)
{
    const prt_tensor *output = call->outputs[0];
    prt_tensor *whole = &buffer->whole.tensor;

    if (output->on_device != buffer->on_device ||
        (is_small_slice(output, buffer) && call->node->id < binder->reserved_until))
        return false;
    whole->on_device = output->on_device;
    whole->stored = output->stored;
    prt_tensor_lay_out(whole, buffer->prefers_contiguous ? NULL : order);
    return !whole->on_device || prt_tensor_bytes(whole) <= prt_largest_device_tensor(binder->plan);
}

/* Whether an input of a Concat, whose output has its place, lies where its piece goes. */
static bool is_in_place(const prt_call *call, size_t piece)
{
    const prt_value_version *input = prt_version_of(call->inputs[piece]), *output = first_output(call);

    if (prt_tensor_count(call->inputs[piece]) == 0)
        return false;
    return input && input->allocation == output->allocation &&
           prt_tensor_same_layout(&input->tensor, &output->tensor) &&
           input->offset == output->offset + prt_piece_offset(call, piece);
}

static prt_status note_inputs_in_place(prt_binder *binder, prt_call *call)
{
    bool *flags = prt_segment_allocate(binder, call->input_count, sizeof *flags);

    if (!flags)
        return prt_out_of_memory(binder->error);
    for (size_t i = 0; i < call->input_count; i++)
        flags[i] = is_in_place(call, i);
    call->is_in_place = flags;
    return PRT_OK;
}

static prt_status write_into_slice(prt_binder *binder, prt_bound_step *bound, const prt_claim *claim)
{
    prt_call *call = &bound->step.call;
    prt_value_version *output = first_output(call);
    const prt_slice *slice = output->hints->slice;
    prt_value_version *whole = &slice->buffer->whole;
    uint8_t order[PRT_MAX_RANK];

    prt_requested_order(&output->tensor, &claim->outputs[0], order);
    if (!whole->allocation && !lay_out_buffer(binder, call, order, slice->buffer))
        return PRT_OK;

    const int64_t offset = offset_of_slice(slice);
    const bool is_aligned = (size_t)offset * prt_type_size(whole->tensor.stored) % PRT_DEVICE_ALIGNMENT == 0;
    if (whole->tensor.on_device != output->tensor.on_device || whole->tensor.stored != output->tensor.stored ||
        (whole->tensor.on_device && !is_aligned) ||
        !take_strides(&output->tensor, order, claim->output_gaps, &whole->tensor))
        return PRT_OK;
    output->allocation = whole->allocation ? whole->allocation : prt_add_allocation(binder, &whole->tensor);
    if (!output->allocation)
        return prt_out_of_memory(binder->error);
    output->offset = offset;
    bound->is_aliased = true;
    return call->node->op->flags & PRT_CONCATENATES ? note_inputs_in_place(binder, call) : PRT_OK;
}

void prt_keep_alias(prt_binder *binder, const prt_bound_step *bound)
{
    const prt_value_version *output = first_output(&bound->step.call);
    prt_concat_buffer *buffer = output->hints->slice ? output->hints->slice->buffer : NULL;

    if (!bound->is_aliased || !buffer || buffer->whole.allocation ||
        output->allocation->tensor != &buffer->whole.tensor)
        return;
    buffer->whole.allocation = output->allocation;
    output->allocation->last_reader = buffer->node_id;
    if (is_small_slice(&output->tensor, buffer))
        binder->reserved_until = buffer->node_id;
}

bool prt_bind_concat_as_view(prt_binder *binder, prt_bound_step *bound)
{
    const prt_call *call = &bound->step.call;
    prt_value_version *output = first_output(call);
    const prt_slice *slice = output->hints->slice;

    if (!(call->node->op->flags & PRT_CONCATENATES) || binder->placement.backend == PRT_BACKEND_REF || !slice ||
        !slice->buffer->whole.allocation)
        return false;

    const prt_value_version *whole = &slice->buffer->whole, unplaced = *output;
    output->allocation = whole->allocation;
    output->offset = offset_of_slice(slice);
    output->tensor.offset = whole->tensor.on_device ? output->offset : 0;
    output->tensor.on_device = whole->tensor.on_device;
    output->tensor.stored = whole->tensor.stored;
    memcpy(output->tensor.strides, whole->tensor.strides, sizeof whole->tensor.strides);
    for (size_t i = 0; i < call->input_count; i++) {
        if (prt_tensor_count(call->inputs[i]) > 0 && !is_in_place(call, i)) {
            *output = unplaced;
            return false;
        }
    }
    bound->is_aliased = true;
    prt_add_view_step(binder, bound);
    return true;
}

/* ---- In place ---- */

static bool is_overwritable(const prt_claim *claim, size_t input)
{
    return input < 32 && (claim->overwritable_inputs & PRT_INPUT(input));
}

/* Whether the tensor fills its allocation just as the dense `output` would. */
static bool coincides(const prt_value_version *input, const prt_tensor *output)
{
    return prt_shape_equal(&input->tensor.shape, &output->shape) && prt_tensor_same_layout(&input->tensor, output) &&
           prt_tensor_bytes(input->allocation->tensor) == prt_tensor_bytes(output);
}

/* Whether the step can write over an allocation: no later node needs it, and this one reads it only as it allows. */
static bool can_overwrite(const prt_binder *binder, const prt_call *call, const prt_claim *claim,
                          const prt_allocation *allocation)
{
    if (allocation->last_reader >= binder->frame->graph->cache->nodes[call->node->id].after ||
        prt_version_of(allocation->tensor)->segment != binder->segment)
        return false;
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++) {
        const prt_value_version *input = call->inputs[i] ? prt_version_of(call->inputs[i]) : NULL;

        if (input && input->allocation == allocation &&
            !(is_overwritable(claim, i) && coincides(input, call->outputs[0])))
            return false;
    }
    return true;
}

static void write_over_input(const prt_binder *binder, prt_bound_step *bound, const prt_claim *claim)
{
    const prt_call *call = &bound->step.call;

    /* The values within a fused node are observed by replaying it, from its inputs, after it has run. */
    if (call->node->part_count > 0 && binder->frame->instance->keeps_shape_values)
        return;
    for (size_t i = 0; i < call->input_count + call->node->extra_count && !bound->is_aliased; i++) {
        if (!is_overwritable(claim, i) || !call->inputs[i] || call->inputs[i]->constness != PRT_DATA)
            continue;

        prt_allocation *allocation = prt_version_of(call->inputs[i])->allocation;
        if (allocation && can_overwrite(binder, call, claim, allocation)) {
            first_output(call)->allocation = allocation;
            bound->is_aliased = true;
        }
    }
}

prt_status prt_alias_claimed_output(prt_binder *binder, prt_bound_step *bound, const prt_claim *claim)
{
    prt_call *call = &bound->step.call;

    /* Another backend may have claimed the step before, and failed. */
    bound->is_aliased = false;
    first_output(call)->offset = 0;

    /* The slice of a view may be where its input is. */
    if (first_output(call)->hints->slice && !call->node->op->view)
        PRT_TRY(write_into_slice(binder, bound, claim));
    if (!bound->is_aliased)
        write_over_input(binder, bound, claim);
    return PRT_OK;
}
