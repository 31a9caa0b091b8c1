/* Softmax in float32, with its axes moved innermost. */
#include "kernels/ops/normalization/softmax.h"

#include <math.h>

#include "backends/xnnpack/operation.h"

static const char *describe_softmax(const prt_call *call, prt_xnn_description *description)
{
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const char *reason = prt_xnn_begin(call, PRT_XNN_SOFTMAX, description);

    description->batch = prt_fiber_count(split);
    description->input_channels = split->length;
    if (PRT_PARAMS(call, prt_softmax_params)->kind != PRT_SOFTMAX)
        return "XNNPACK has only the plain softmax";
    if (split->length > PRT_XNN_MAX_SOFTMAX_ELEMENTS)
        return "XNNPACK's sum would drift over so long an axis";
    return prt_xnn_is_clamped(description) ? "XNNPACK does not clamp a softmax" : reason;
}

static prt_status bind_softmax(prt_step *step)
{
    prt_xnn_description description;

    describe_softmax(&step->call, &description);
    return prt_xnn_bind(step, &description, &(prt_xnn_weights){0});
}

/* -infinity masks an element, but a row needs one that is not masked. */
static bool has_softmax(const float *row, size_t length)
{
    bool has_finite = false;

    for (size_t i = 0; i < length; i++) {
        if (!(row[i] < INFINITY))
            return false;
        has_finite |= row[i] > -INFINITY;
    }
    return has_finite;
}

static prt_status run_softmax(prt_step *step)
{
    const size_t length = PRT_GEOMETRY(&step->call, prt_axis_split)->length;
    const size_t count = prt_tensor_count(step->call.inputs[0]);
    const float *input = step->call.inputs[0]->data;
    float *output = step->call.outputs[0]->data;

    PRT_TRY(prt_xnn_run_step(step, NULL));
    if (prt_xnn_all_finite(input, count))
        return PRT_OK;
    for (size_t first = 0; first < count; first += length)
        if (!has_softmax(input + first, length))
            for (size_t i = 0; i < length; i++)
                output[first + i] = NAN;
    return PRT_OK;
}

/* The order with the axes before the split's, those after, and last its own. */
static prt_layout_request request_innermost(const prt_axis_split *split, size_t rank)
{
    prt_layout_request request = {.layout = PRT_LAYOUT_ORDER};
    size_t place = 0;

    for (size_t axis = 0; axis < rank; axis++)
        if (axis < split->axis || axis >= split->end)
            request.order[place++] = (uint8_t)axis;
    for (size_t axis = split->axis; axis < split->end; axis++)
        request.order[place++] = (uint8_t)axis;
    return request;
}

const char *prt_xnn_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("softmax_f32", bind_softmax, run_softmax);
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    prt_xnn_description description;

    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = request_innermost(split, step->call.inputs[0]->shape.rank);
    return describe_softmax(&step->call, &description);
}

PRT_CLAIM(SOFTMAX, prt_xnn_claim_softmax);
