/* The checks of types and sizes that end every claim, and requests for layouts that several operators make. */
#include "backends/opencl/launch/claim.h"

#include <stdlib.h>

#include "runtime/interface/environment.h"

prt_type prt_cl_stored_type(const prt_step *step, prt_type type)
{
    return type == PRT_FLOAT32 && step->precision == PRT_PRECISION_FP16 ? PRT_FLOAT16 : type;
}

/* How many elements a view spans, which may be more than it holds. */
static uint64_t span_of(const prt_tensor *tensor)
{
    uint64_t span = 1;

    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->shape.dims[axis] > 1)
            span += (uint64_t)(tensor->shape.dims[axis] - 1) * (uint64_t)llabs(tensor->strides[axis]);
    return span;
}

static const char *check_tensor(const prt_step *step, const prt_tensor *tensor, prt_type_set types)
{
    const prt_cl_device *device = prt_cl_device_of(step);

    if (tensor == NULL || tensor->type == PRT_UNDEFINED)
        return NULL;
    if (!prt_type_in(tensor->type, types))
        return tensor->type == PRT_FLOAT64 ? "the device kernels do not compute in float64"
                                           : "the device kernel does not take this element type";
    if (!device->limits.has_int64 && types != PRT_CL_MOVED_TYPES && prt_type_size(tensor->type) > 4)
        return "the device has no 64-bit integers";
    if (prt_tensor_count(tensor) > PRT_CL_MAX_ELEMENTS || span_of(tensor) > PRT_CL_MAX_ELEMENTS)
        return "the device kernels take at most 2^30 elements";
    return NULL;
}

const char *prt_cl_accept(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel, prt_type_set types)
{
    const prt_call *call = &step->call;
    const char *reason = NULL;

    if (call->node->epilogue != NULL && !kernel->takes_epilogue)
        return "the device kernel takes no epilogue";
    for (size_t i = 0; i < call->input_count + call->node->extra_count && reason == NULL; i++)
        if (claim->inputs[i].layout != PRT_LAYOUT_UNREAD)
            reason = check_tensor(step, call->inputs[i], types);
    for (size_t i = 0; i < call->output_count && reason == NULL; i++) {
        reason = check_tensor(step, call->outputs[i], types);
        if (call->outputs[i] != NULL && claim->outputs[i].stored == PRT_UNDEFINED)
            claim->outputs[i].stored = prt_cl_stored_type(step, call->outputs[i]->type);
    }
    claim->kernel = &kernel->base;
    return reason;
}

const char *prt_cl_accept_move(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *reason = NULL;

    claim->inputs[0].stored = claim->outputs[0].stored = call->inputs[0]->stored;
    if (call->input_count > 1 && claim->inputs[1].layout != PRT_LAYOUT_UNREAD)
        reason = check_tensor(step, call->inputs[1], PRT_CL_NUMBER_TYPES);
    return reason != NULL ? reason : prt_cl_accept(step, claim, kernel, PRT_CL_MOVED_TYPES);
}

void prt_cl_request_like(prt_layout_request *request, const prt_tensor *model)
{
    request->layout = PRT_LAYOUT_ORDER;
    prt_order_of(model, request->order);
}

void prt_cl_request_first_axis_last(prt_layout_request *request, size_t rank)
{
    request->layout = PRT_LAYOUT_ORDER;
    for (size_t place = 0; place < rank; place++)
        request->order[place] = (place + 1) % rank;
}

void prt_cl_moved_tensors(prt_cl_builder *builder)
{
    const prt_step *step = builder->step;
    const prt_cl_slot input = prt_cl_raw(step, prt_cl_input(step, 0));

    prt_cl_tensor(builder, "output", (prt_cl_slot){.place = PRT_CL_OUTPUT, .stored = input.stored});
    prt_cl_tensor(builder, "input", input);
}

void prt_cl_keep_layout(const prt_call *call, prt_claim *claim)
{
    const size_t count = call->input_count + call->node->extra_count;
    const prt_shape *shape = &call->outputs[0]->shape;

    for (size_t i = count; i-- > 0;)
        if (call->inputs[i] != NULL && call->inputs[i]->constness == PRT_DATA &&
            prt_shape_equal(&call->inputs[i]->shape, shape))
            prt_cl_request_like(&claim->outputs[0], call->inputs[i]);
    for (size_t i = 0; i < count; i++) {
        const prt_tensor *input = call->inputs[i];

        if (input == NULL || claim->inputs[i].layout == PRT_LAYOUT_UNREAD)
            continue;
        if (input->constness == PRT_CONSTANT && prt_shape_equal(&input->shape, shape))
            claim->inputs[i] = claim->outputs[0];
        else
            claim->inputs[i].layout = PRT_LAYOUT_ANY;
    }
}

bool prt_cl_has_open_sizes(const prt_step *step)
{
    const prt_graph *graph = step->call.environment->graph;

    for (size_t i = 0; i < graph->input_count; i++) {
        const prt_port *port = &graph->input_ports[i];

        for (size_t axis = 0; port->has_shape && axis < port->rank; axis++)
            if (port->dims[axis].length < 0)
                return true;
        if (!port->has_shape)
            return true;
    }
    return graph->capture_count > 0;
}
