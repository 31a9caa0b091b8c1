/* The float32 functions of one or two operands that XNNPACK has. They run in the layout that their input has. */
#include <math.h>

#include "backends/xnnpack/operation.h"
#include "kernels/ops/elementwise/epilogue.h"

/* Requests the tensor in the output's order, restricted to the axes that it has. */
static void request_in_order(const prt_tensor *tensor, const prt_tensor *output, const uint8_t *order,
                             prt_layout_request *request)
{
    const size_t missing = output->shape.rank - tensor->shape.rank;
    size_t place = 0;

    request->layout = PRT_LAYOUT_ORDER;
    for (size_t i = 0; i < output->shape.rank; i++)
        if (order[i] >= missing)
            request->order[place++] = (uint8_t)(order[i] - missing);
}

const char *prt_xnn_request_operands(const prt_call *call, size_t second, prt_claim *claim)
{
    const prt_tensor *a = call->inputs[0], *b = call->inputs[second], *output = call->outputs[0];
    const prt_tensor *larger = prt_tensor_count(b) > prt_tensor_count(a) ? b : a;
    uint8_t order[PRT_MAX_RANK];

    if (second != 0 && output->shape.rank > PRT_XNN_MAX_RANK)
        return "XNNPACK broadcasts at most six axes";
    prt_order_of(larger->shape.rank == output->shape.rank ? larger : output, order);
    request_in_order(a, output, order, &claim->inputs[0]);
    request_in_order(b, output, order, &claim->inputs[second]);
    request_in_order(output, output, order, &claim->outputs[0]);
    return NULL;
}

/* Tensor 0 is the output, and 1 and 2 are the operands. */
static prt_loops operand_loops(const prt_call *call, size_t second)
{
    const prt_tensor *output = call->outputs[0];
    prt_loops loops = {.rank = output->shape.rank, .tensor_count = 3};

    for (size_t axis = 0; axis < loops.rank; axis++)
        loops.lengths[axis] = output->shape.dims[axis];
    prt_broadcast_strides(output, &output->shape, loops.strides[0]);
    prt_broadcast_strides(call->inputs[0], &output->shape, loops.strides[1]);
    prt_broadcast_strides(call->inputs[second], &output->shape, loops.strides[2]);
    prt_loops_simplify(&loops);
    return loops;
}

void prt_xnn_describe_operands(const prt_call *call, size_t second, prt_xnn_description *description)
{
    const prt_loops loops = operand_loops(call, second);

    description->rank = loops.rank;
    for (size_t operand = 0; operand < 2; operand++)
        for (size_t axis = 0; axis < loops.rank; axis++)
            description->shapes[operand][axis] = loops.strides[1 + operand][axis] ? (size_t)loops.lengths[axis] : 1;
}

static const char *describe_clamp(const prt_call *call, prt_xnn_description *description)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    float bounds[2];

    prt_stage_is_clamp(&(prt_stage){.function = params->function, .alpha = params->alpha, .beta = params->beta},
                       &bounds[0], &bounds[1]);
    for (size_t i = 0; i < 2; i++) {
        const prt_tensor *bound = prt_input(call, 1 + i);

        if (bound && bound->constness != PRT_CONSTANT)
            return "the bounds are not constant";
        if (bound)
            bounds[i] = (float)prt_get_double(bound, 0);
    }
    description->function = PRT_CLIP;
    description->low = fmaxf(description->low, bounds[0]);
    description->high = fminf(description->high, bounds[1]);
    return description->low < description->high ? NULL : "XNNPACK needs a lower bound below the upper one";
}

static const char *describe_unary(const prt_call *call, prt_xnn_description *description)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_elementwise_function function = params->function;

    description->batch = prt_tensor_count(call->outputs[0]);
    description->alpha = params->alpha;
    if (function == PRT_RELU || function == PRT_CLIP)
        return describe_clamp(call, description);
    if (!prt_xnn_has_function(function))
        return "XNNPACK lacks this function";
    if ((function == PRT_HARD_SWISH && (params->alpha != 1.0F / 6 || params->beta != 0.5F)) ||
        (function == PRT_ELU && !(isnormal(params->alpha) && params->alpha > 0)) || !isfinite(params->alpha))
        return "XNNPACK does not take these coefficients";
    return prt_xnn_is_clamped(description) ? "XNNPACK does not clamp this function" : NULL;
}

static const char *describe_prelu(const prt_call *call, prt_xnn_description *description)
{
    const prt_tensor *slope = call->inputs[1];
    size_t axis = 0;
    const prt_broadcast_kind broadcast = prt_classify_operand(&slope->shape, &call->outputs[0]->shape, &axis);

    description->kind = PRT_XNN_PRELU;
    description->input_channels = prt_tensor_count(slope);
    description->batch = prt_tensor_count(call->outputs[0]) / description->input_channels;
    if (!prt_shape_equal(&call->inputs[0]->shape, &call->outputs[0]->shape))
        return "XNNPACK does not broadcast the input to the slope";
    if (slope->constness != PRT_CONSTANT || broadcast != PRT_BROADCAST_AXIS || call->inputs[0]->strides[axis] != 1)
        return "XNNPACK needs a constant slope for each element of the innermost axis";
    return prt_xnn_is_clamped(description) ? "XNNPACK does not clamp this function" : NULL;
}

static const char *describe_elementwise(const prt_call *call, prt_xnn_description *description)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;
    const bool is_unary = prt_function_arity(function) == 1;
    const char *reason = prt_xnn_begin(call, is_unary ? PRT_XNN_UNARY : PRT_XNN_BINARY, description);

    description->function = function;
    if (reason)
        return reason;
    if (is_unary)
        return describe_unary(call, description);
    if (call->input_count != 2 || PRT_GEOMETRY(call, prt_elementwise_geometry)->trailing_axes != 0)
        return "XNNPACK takes two operands that broadcast as in NumPy";
    if (function == PRT_PRELU)
        return describe_prelu(call, description);
    if (!prt_xnn_has_function(function))
        return "XNNPACK lacks this function";

    /* A clamp would hide the NaN of 0 / 0, which finite operands give no warning of. */
    if (prt_xnn_is_clamped(description) && (function == PRT_DIV || !prt_xnn_can_clamp(function)))
        return "XNNPACK does not clamp this function";
    return NULL;
}

static size_t second_operand(const prt_xnn_description *description)
{
    return description->kind == PRT_XNN_UNARY ? 0 : 1;
}

static prt_status bind_elementwise(prt_step *step)
{
    prt_xnn_description description;

    describe_elementwise(&step->call, &description);
    if (description.kind == PRT_XNN_BINARY)
        prt_xnn_describe_operands(&step->call, 1, &description);
    return prt_xnn_bind(step, &description,
                        &(prt_xnn_weights){.kernel = step->call.inputs[second_operand(&description)]->data});
}

/* What XNNPACK makes of NaN and infinity depends on its version and the processor, so the definition decides. */
static void redo_non_finite(const prt_call *call, const prt_xnn_description *description)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_loops loops = operand_loops(call, second_operand(description));
    const size_t inner = loops.rank - 1, rows = prt_loops_row_count(&loops);
    const float *a = call->inputs[0]->data, *b = call->inputs[second_operand(description)]->data;
    float *output = call->outputs[0]->data;

    for (size_t row = 0; row < rows; row++) {
        int64_t offsets[3];

        prt_loops_row_offsets(&loops, row, offsets);
        for (int64_t i = 0; i < loops.lengths[inner]; i++) {
            double x = a[offsets[1] + i * loops.strides[1][inner]];
            const double y = b[offsets[2] + i * loops.strides[2][inner]];

            if (isfinite(x) && isfinite(y) && isfinite(output[offsets[0] + i]))
                continue;
            if (description->function != PRT_CLIP)
                prt_apply_function(params->function, params->alpha, params->beta, 1, &x, &y);
            prt_apply_function(PRT_CLIP, description->low, description->high, 1, &x, NULL);
            output[offsets[0] + i] = (float)x;
        }
    }
}

static prt_status run_elementwise(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_xnn_description *description = prt_xnn_description_of(step);
    const size_t second = second_operand(description);

    PRT_TRY(prt_xnn_run_step(step, call->inputs[second]->data));
    if (!prt_xnn_is_finite(call->inputs[0]) || (second != 0 && !prt_xnn_is_finite(call->inputs[second])) ||
        (description->function == PRT_DIV && !prt_xnn_is_finite(call->outputs[0])))
        redo_non_finite(call, description);
    return PRT_OK;
}

const char *prt_xnn_claim_elementwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel unary = PRT_XNN_KERNEL("unary_f32", bind_elementwise, run_elementwise);
    static const prt_kernel binary = PRT_XNN_KERNEL("binary_f32", bind_elementwise, run_elementwise);
    prt_xnn_description description;
    const char *reason = describe_elementwise(&step->call, &description);

    claim->kernel = description.kind == PRT_XNN_UNARY ? &unary : &binary;
    if (!reason && description.kind == PRT_XNN_PRELU && !prt_tensor_is_dense(step->call.inputs[0]))
        return "the input is a view with gaps";
    return reason ? reason : prt_xnn_request_operands(&step->call, second_operand(&description), claim);
}

PRT_CLAIM(ELEMENTWISE, prt_xnn_claim_elementwise);
