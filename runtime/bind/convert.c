/* Bringing a value into the memory, layout and stored type that a step wants. */
#include <string.h>

#include "runtime/bind/binder.h"

static bool describe_reorder(const prt_call *call, size_t piece, prt_copy *copy)
{
    prt_copy_whole(call->inputs[0], call->outputs[0], copy);
    return piece == 0;
}

static const prt_operator reorder_operator = {.name = "Copy",
                                              .domain = PRT_DOMAIN_internal,
                                              .family = PRT_FAMILY_COPY,
                                              .flags = PRT_EXACT,
                                              .run = prt_run_copies,
                                              .describe_copy = describe_reorder};
static const prt_value_id no_value = PRT_NO_VALUE;
static const prt_node reorder_node = {.name = "copy",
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

const prt_tensor *prt_nearest_form(const prt_binder *binder, prt_value_id value, bool on_device)
{
    const prt_tensor *nearest = NULL, *oldest = binder->frame->graph->values[value].constant;

    for (const prt_value_version *version = binder->frame->values[value]; version; version = version->older) {
        oldest = &version->tensor;
        if (oldest->on_device == on_device)
            nearest = oldest;
    }
    return nearest && nearest->constness == PRT_DATA ? nearest : oldest;
}

/* NULL means plain. */
static const uint8_t *wanted_order(const prt_tensor *tensor, const prt_layout_request *want, uint8_t *order)
{
    if (want->layout == PRT_LAYOUT_CHANNELS_LAST)
        prt_order_channels_last(tensor->shape.rank, order);
    else if (want->layout == PRT_LAYOUT_ANY)
        prt_order_of(tensor, order);
    else
        return want->layout == PRT_LAYOUT_ORDER ? want->order : NULL;
    return order;
}

void prt_apply_layout(prt_tensor *tensor, const prt_layout_request *want)
{
    uint8_t order[PRT_MAX_RANK];

    prt_tensor_lay_out(tensor, wanted_order(tensor, want, order));
}

static bool serves_as_it_is(const prt_tensor *tensor, const prt_layout_request *want, bool on_device)
{
    uint8_t order[PRT_MAX_RANK];

    if (want->layout == PRT_LAYOUT_UNREAD || tensor->kind != PRT_TENSOR)
        return true;
    if (tensor->on_device != on_device || (want->stored != PRT_UNDEFINED && want->stored != tensor->stored) ||
        (tensor->in_file && want->layout != PRT_LAYOUT_UNALIGNED))
        return false;
    return want->layout == PRT_LAYOUT_ANY || prt_tensor_has_order(tensor, wanted_order(tensor, want, order));
}

/* A tensor without an address, like `model` but for its memory and stored type. */
static prt_tensor form_like(const prt_tensor *model, bool on_device, prt_type stored)
{
    prt_tensor form = {.type = model->type,
                       .stored = stored,
                       .constness = model->constness,
                       .shape = model->shape,
                       .on_device = on_device};

    memcpy(form.strides, model->strides, sizeof form.strides);
    return form;
}

static const prt_tensor *find_version(const prt_binder *binder, prt_value_id value, const prt_tensor *form)
{
    for (const prt_value_version *version = binder->frame->values[value]; version; version = version->older)
        if (prt_tensor_same_layout(&version->tensor, form) && !version->tensor.in_file)
            return &version->tensor;
    return NULL;
}

/* Needs no step: the elements, if there are any, are converted now and reach a device when the segment is laid out. */
static prt_status convert_now(prt_binder *binder, prt_value_id value, const prt_tensor *form, const prt_tensor **tensor)
{
    prt_value_version *version = prt_segment_allocate(binder, 1, sizeof *version);
    void *elements = prt_region_buffer(&binder->segment->memory, prt_tensor_bytes(form));
    const bool is_empty = prt_tensor_count(form) == 0;

    if (!version || !elements)
        return prt_out_of_memory(binder->error);
    version->tensor = *form;
    version->tensor.data = elements;
    if (!is_empty)
        PRT_TRY(prt_tensor_convert(*tensor, &version->tensor, &binder->segment->memory, binder->error));
    if (form->on_device) {
        version->tensor.data = NULL;
        version->block = prt_add_allocation(binder, &version->tensor);
        if (!version->block)
            return prt_out_of_memory(binder->error);
        version->block->contents = is_empty ? NULL : elements;
    }
    prt_add_version(binder, version, value);
    *tensor = &version->tensor;
    return PRT_OK;
}

/* Replaces `*tensor` by a version in `form`, from which it differs either in its memory alone, or not in that. */
static prt_status add_move(prt_binder *binder, prt_value_id value, const prt_tensor *form, const prt_tensor **tensor)
{
    const prt_tensor *existing = find_version(binder, value, form);

    if (existing) {
        *tensor = existing;
        return PRT_OK;
    }

    move *made = prt_segment_allocate(binder, 1, sizeof *made);
    if (!made)
        return prt_out_of_memory(binder->error);
    made->input = *tensor;
    made->output = &made->target.tensor;
    made->target.tensor = *form;
    made->target.block = prt_add_allocation(binder, made->output);
    if (!made->target.block)
        return prt_out_of_memory(binder->error);

    prt_step *step = &made->bound.step;
    step->call = (prt_call){.node = &reorder_node,
                            .inputs = &made->input,
                            .input_count = 1,
                            .outputs = &made->output,
                            .output_count = 1,
                            .error = binder->error,
                            .environment = &binder->frame->environment};
    step->node = binder->frame->graph->cache->values[value].producer;
    step->value = value;
    if (form->on_device == made->input->on_device) {
        PRT_TRY(prt_place_reorder(binder, &made->bound));
    } else {
        step->kind = form->on_device ? PRT_STEP_UPLOAD : PRT_STEP_DOWNLOAD;
        prt_assign_backend(binder, step, prt_copying_backend(binder, true));
        prt_add_step(binder, &made->bound);
    }
    prt_add_version(binder, &made->target, value);
    *tensor = made->output;
    return PRT_OK;
}

/* Transfers carry dense tensors in their own type. Whatever else is needed is done on the device, if it can be. */
static prt_status move_data(prt_binder *binder, prt_value_id value, const prt_tensor *form, const prt_tensor **tensor)
{
    const prt_tensor *source = *tensor;

    if (source->on_device != form->on_device) {
        const bool goes_as_it_is = form->on_device && prt_tensor_is_dense(source);
        prt_tensor carried = form_like(goes_as_it_is ? source : form, source->on_device, source->type);

        PRT_TRY(add_move(binder, value, &carried, tensor));
        carried.on_device = form->on_device;
        PRT_TRY(add_move(binder, value, &carried, tensor));
    }
    return add_move(binder, value, form, tensor);
}

prt_status prt_convert(prt_binder *binder, prt_value_id value, const prt_layout_request *want, bool on_device,
                       const prt_tensor **tensor)
{
    const prt_tensor *source = *tensor = prt_nearest_form(binder, value, on_device);

    if (serves_as_it_is(source, want, on_device))
        return PRT_OK;

    const prt_type present = on_device ? source->stored : source->type;
    prt_tensor form = form_like(source, on_device, want->stored == PRT_UNDEFINED ? present : want->stored);
    prt_apply_layout(&form, want);
    if (source->constness == PRT_CONSTANT)
        return prt_share_form(binder->plan, &binder->frame->graph->cache->values[value], source, &form, tensor,
                              binder->error);

    const prt_tensor *existing = find_version(binder, value, &form);
    if (existing) {
        *tensor = existing;
        return PRT_OK;
    }
    if (source->constness == PRT_SHAPE_DERIVED || prt_tensor_count(source) == 0)
        return convert_now(binder, value, &form, tensor);
    return move_data(binder, value, &form, tensor);
}

prt_status prt_convert_contiguous(prt_binder *binder, prt_value_id value, const prt_tensor **tensor)
{
    static const prt_layout_request plain = {.layout = PRT_LAYOUT_CONTIGUOUS};

    return prt_convert(binder, value, &plain, false, tensor);
}
