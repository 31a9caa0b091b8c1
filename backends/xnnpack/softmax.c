#include "kernels/ops/normalization/softmax.h"

#include <math.h>

#include "backends/xnnpack/operation.h"

/* XNNPACK's sum of exponentials drifts by 0.2% over a million elements. */
enum { MAX_SOFTMAX_ELEMENTS = 32768 };

static const char *describe_softmax(const prt_call *call, prt_xnn_description *description)
{
    const prt_axis_split *split = call->geometry;
    const char *reason = prt_xnn_begin(call, PRT_XNN_SOFTMAX, description);

    description->batch = prt_fiber_count(split);
    description->input_channels = split->length;
    if (((const prt_softmax_params *)call->params)->kind != PRT_SOFTMAX)
        return "XNNPACK has only the plain softmax";
    if (split->length > MAX_SOFTMAX_ELEMENTS)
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
    const size_t length = ((const prt_axis_split *)step->call.geometry)->length;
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

const char *prt_xnn_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("softmax_f32", bind_softmax, run_softmax);
    const prt_axis_split *split = step->call.geometry;
    const size_t rank = step->call.inputs[0]->shape.rank;
    prt_layout_request lanes_innermost = {.layout = PRT_LAYOUT_ORDER};
    prt_xnn_description description;

    for (size_t axis = 0; axis < rank; axis++) {
        const size_t place = axis < split->axis  ? axis
                             : axis < split->end ? axis + (rank - split->end)
                                                 : axis - (split->end - split->axis);

        lanes_innermost.order[place] = (uint8_t)axis;
    }
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = lanes_innermost;
    return describe_softmax(&step->call, &description);
}

PRT_CLAIM(SOFTMAX, prt_xnn_claim_softmax);
