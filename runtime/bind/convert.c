/* Bringing a value into the memory, layout and stored type that a step requests. Each result is a new version of the
 * value, which later steps with the same request find and share. */
#include <string.h>

#include "runtime/bind/resize/resize.h"

static bool describe_reorder(const prt_call *call, size_t piece, prt_copy *copy)
{
    prt_copy_whole(call->inputs[0], call->outputs[0], copy);
    return piece == 0;
}

static prt_status run_reorder(prt_call *call)
{
    return prt_tensor_convert(call->inputs[0], call->outputs[0], call->environment->scratch, call->error);
}

static const prt_operator reorder_operator = {.name = "Copy",
                                              .domain = PRT_DOMAIN_internal,
                                              .family = PRT_FAMILY_COPY,
                                              .flags = PRT_EXACT,
                                              .run = run_reorder,
                                              .describe_copy = describe_reorder};
static const prt_value_id no_value = PRT_NO_VALUE;
const prt_node prt_reorder_node = {.name = "copy",
                                   .op = &reorder_operator,
                                   .inputs = &no_value,
                                   .input_count = 1,
                                   .outputs = &no_value,
                                   .output_count = 1};

/* A reorder or transfer, with what its call points to. */
typedef struct move {
    prt_bound_step bound;
    prt_value_version target;
    const prt_tensor *input;
    prt_tensor *output;
} move;

const prt_tensor *prt_nearest_version(const prt_binder *binder, prt_value_id value, bool on_device)
{
    const prt_tensor *nearest = NULL, *oldest = binder->frame->graph->values[value].constant;

    for (const prt_value_version *version = binder->frame->values[value]; version;
         version = prt_older_version(version)) {
        oldest = &version->tensor;
        if (oldest->on_device == on_device)
            nearest = oldest;
    }
    return nearest && nearest->constness == PRT_DATA ? nearest : oldest;
}

/* The order of axes that the request asks for, perhaps written to `order`. NULL means contiguous. */
static const uint8_t *requested_order(const prt_tensor *tensor, const prt_layout_request *request, uint8_t *order)
{
    switch (request->layout) {
    case PRT_LAYOUT_CHANNELS_LAST:
        prt_order_channels_last(tensor->shape.rank, order);
        return order;
    case PRT_LAYOUT_ANY:
        prt_order_of(tensor, order);
        return order;
    case PRT_LAYOUT_ORDER:
        return request->order;
    default:
        return NULL;
    }
}

void prt_requested_order(const prt_tensor *tensor, const prt_layout_request *request, uint8_t *order)
{
    const uint8_t *requested = requested_order(tensor, request, order);

    if (requested)
        memmove(order, requested, tensor->shape.rank);
    else
        prt_order_contiguous(tensor->shape.rank, order);
}

void prt_apply_layout(prt_tensor *tensor, const prt_layout_request *request)
{
    uint8_t order[PRT_MAX_RANK];

    prt_tensor_lay_out(tensor, requested_order(tensor, request, order));
}

static prt_type requested_storage(const prt_tensor *tensor, const prt_layout_request *request, bool on_device)
{
    if (request->stored != PRT_UNDEFINED)
        return request->stored;
    return on_device ? tensor->stored : tensor->type;
}

bool prt_meets_request(const prt_tensor *tensor, const prt_layout_request *request, bool on_device)
{
    uint8_t order[PRT_MAX_RANK];

    if (request->layout == PRT_LAYOUT_UNREAD || tensor->kind != PRT_TENSOR)
        return true;
    if (tensor->on_device != on_device || requested_storage(tensor, request, on_device) != tensor->stored ||
        (tensor->in_file && request->layout != PRT_LAYOUT_UNALIGNED) || tensor->lazy)
        return false;
    return request->layout == PRT_LAYOUT_ANY || prt_tensor_has_order(tensor, requested_order(tensor, request, order));
}

/* A tensor without an address, like `original` but for its memory and stored type. */
static prt_tensor layout_like(const prt_tensor *original, bool on_device, prt_type stored)
{
    prt_tensor layout = {.type = original->type,
                         .stored = stored,
                         .constness = original->constness,
                         .shape = original->shape,
                         .on_device = on_device};

    memcpy(layout.strides, original->strides, sizeof layout.strides);
    return layout;
}

static const prt_tensor *find_version(const prt_binder *binder, prt_value_id value, const prt_tensor *layout)
{
    for (const prt_value_version *version = binder->frame->values[value]; version; version = prt_older_version(version))
        if (prt_tensor_same_layout(&version->tensor, layout) && !version->tensor.in_file)
            return &version->tensor;
    return NULL;
}

/* Needs no step: the elements, if there are any, are converted now and reach a device when the segment is laid out. */
static prt_status convert_now(prt_binder *binder, prt_value_id value, const prt_tensor *layout,
                              const prt_tensor **tensor)
{
    prt_value_version *version = prt_segment_allocate(binder, 1, sizeof *version);
    void *elements = prt_region_buffer(&binder->segment->memory, prt_tensor_bytes(layout));
    const bool is_empty = prt_tensor_count(layout) == 0;

    if (!version || !elements)
        return prt_out_of_memory(binder->error);
    version->tensor = *layout;
    version->tensor.data = elements;
    if (!is_empty)
        PRT_TRY(prt_tensor_convert(*tensor, &version->tensor, &binder->segment->memory, binder->error));
    if (layout->on_device) {
        version->tensor.data = NULL;
        version->allocation = prt_add_allocation(binder, &version->tensor);
        if (!version->allocation)
            return prt_out_of_memory(binder->error);
        version->allocation->contents = is_empty ? NULL : elements;
        if (!is_empty)
            version->allocation->last = SIZE_MAX; /* it is uploaded only once */
    }
    if (prt_is_resizable(binder->segment))
        PRT_TRY(prt_record_conversion(binder, *tensor, &version->tensor));
    prt_add_version(binder, version, value);
    *tensor = &version->tensor;
    return PRT_OK;
}

/* Replaces `*tensor` by a version in `layout`, with one step at most: a transfer, which changes only the memory, or a
 * reorder, which stays in it. */
static prt_status add_move(prt_binder *binder, prt_value_id value, const prt_tensor *layout, const prt_tensor **tensor)
{
    const prt_tensor *existing = find_version(binder, value, layout);

    if (existing) {
        *tensor = existing;
        return PRT_OK;
    }

    move *made = prt_segment_allocate(binder, 1, sizeof *made);
    if (!made)
        return prt_out_of_memory(binder->error);
    made->input = *tensor;
    made->output = &made->target.tensor;
    made->target.tensor = *layout;
    made->target.allocation = prt_add_allocation(binder, made->output);
    if (!made->target.allocation)
        return prt_out_of_memory(binder->error);

    prt_step *step = &made->bound.step;
    step->call = (prt_call){.node = &prt_reorder_node,
                            .inputs = &made->input,
                            .input_count = 1,
                            .outputs = &made->output,
                            .output_count = 1,
                            .error = binder->error,
                            .environment = &binder->frame->environment};
    step->node = binder->frame->graph->cache->values[value].producer;
    step->value = value;
    if (layout->on_device == made->input->on_device) {
        PRT_TRY(prt_select_reorder_kernel(binder, &made->bound));
    } else {
        PRT_ASSERT(layout->stored == made->input->stored && prt_tensor_is_dense(made->input));
        step->kind = layout->on_device ? PRT_STEP_UPLOAD : PRT_STEP_DOWNLOAD;
        prt_assign_backend(binder, step, prt_copying_backend(binder, true));
        prt_add_step(binder, &made->bound);
    }
    prt_add_version(binder, &made->target, value);
    *tensor = made->output;
    return PRT_OK;
}

/* Transfers carry dense tensors in their own type. Whatever else is needed is done on the device, if it can be. */
static prt_status move_data(prt_binder *binder, prt_value_id value, const prt_tensor *layout, const prt_tensor **tensor)
{
    const prt_tensor *source = *tensor;

    if (source->on_device != layout->on_device) {
        const bool goes_as_it_is = layout->on_device && prt_tensor_is_dense(source);
        prt_tensor carried = layout_like(goes_as_it_is ? source : layout, source->on_device, source->type);

        PRT_TRY(add_move(binder, value, &carried, tensor));
        carried.on_device = layout->on_device;
        PRT_TRY(add_move(binder, value, &carried, tensor));
    }
    return add_move(binder, value, layout, tensor);
}

static prt_status find_or_make_version(prt_binder *binder, prt_value_id value, const prt_layout_request *request,
                                       bool on_device, const prt_tensor **tensor)
{
    const prt_tensor *source = *tensor = prt_nearest_version(binder, value, on_device);

    PRT_ASSERT(source && (!on_device || binder->plan->device));
    if (prt_meets_request(source, request, on_device))
        return PRT_OK;

    prt_tensor layout = layout_like(source, on_device, requested_storage(source, request, on_device));
    prt_apply_layout(&layout, request);
    if (source->constness == PRT_CONSTANT)
        return prt_share_constant_copy(binder->plan, &binder->frame->graph->cache->values[value], source, &layout,
                                       tensor, binder->error);

    const prt_tensor *existing = find_version(binder, value, &layout);
    if (existing) {
        *tensor = existing;
        return PRT_OK;
    }
    if (source->constness == PRT_SHAPE_DERIVED || prt_tensor_count(source) == 0)
        return convert_now(binder, value, &layout, tensor);
    return move_data(binder, value, &layout, tensor);
}

prt_status prt_convert(prt_binder *binder, prt_value_id value, const prt_layout_request *request, bool on_device,
                       const prt_tensor **tensor)
{
    const prt_tensor *version;

    /* A failure must leave `*tensor` alone, because the step may then be offered to another backend. */
    PRT_TRY(find_or_make_version(binder, value, request, on_device, &version));
    PRT_ASSERT(prt_meets_request(version, request, on_device));
    *tensor = version;
    return PRT_OK;
}

prt_status prt_convert_contiguous(prt_binder *binder, prt_value_id value, const prt_tensor **tensor)
{
    static const prt_layout_request contiguous = {.layout = PRT_LAYOUT_CONTIGUOUS};

    return prt_convert(binder, value, &contiguous, false, tensor);
}
