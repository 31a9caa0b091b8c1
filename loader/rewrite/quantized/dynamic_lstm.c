/* A DynamicQuantizeLSTM with constant weights runs as an LSTM with dequantized ones, which every backend has. */
#include <string.h>

#include "kernels/ops/recurrent/recurrent.h"
#include "loader/rewrite/quantized/qdq.h"
#include "loader/rewrite/rewrites.h"

/* `position` and `scale` are inputs, and the zero points follow the scales. The weights are [directions, inputs,
 * gates], with a scale for each direction, or for each direction and gate. */
static bool has_sound_weights(const prt_editor *editor, const prt_node *lstm, size_t position, size_t scale)
{
    const prt_tensor *weights = prt_constant(editor, lstm->inputs[position]);
    const prt_tensor *scales = prt_constant(editor, prt_input_id(lstm, scale));
    const prt_tensor *zero_points = prt_constant(editor, prt_input_id(lstm, scale + 1));

    if (!weights || !scales || !zero_points || weights->shape.rank != 3)
        return false;

    const prt_shape scale_shape = {.rank = scales->shape.rank == 2 ? 2 : 1,
                                   .dims = {weights->shape.dims[0], weights->shape.dims[2]}};

    return prt_type_in(weights->type, PRT_BYTE_TYPES) && zero_points->type == weights->type &&
           scales->type == PRT_FLOAT32 && prt_shape_equal(&scales->shape, &scale_shape) &&
           prt_shape_equal(&zero_points->shape, &scale_shape) && prt_check_scales(&(prt_call){0}, scales, "") == PRT_OK;
}

static prt_status infer_gate_weights(prt_call *call)
{
    const int64_t *dims = call->inputs[0]->shape.dims;

    return prt_set_output(call, 0, PRT_FLOAT32, &(prt_shape){.rank = 3, .dims = {dims[0], dims[2], dims[1]}});
}

static prt_status run_gate_weights(prt_call *call)
{
    prt_dequantize_gate_weights(call->inputs[0], call->inputs[1], call->inputs[2], PRT_FLOAT32, call->outputs[0]->data);
    return PRT_OK;
}

static prt_status dequantize_weights(prt_editor *editor, const prt_node *lstm, size_t scale, prt_value_id *value)
{
    static const prt_operator gate_weights = {.name = "DequantizeGateWeights",
                                              .domain = PRT_DOMAIN_internal,
                                              .min_inputs = 3,
                                              .infer = infer_gate_weights,
                                              .run = run_gate_weights};
    const prt_tensor *inputs[] = {prt_constant(editor, *value), prt_constant(editor, lstm->inputs[scale]),
                                  prt_constant(editor, lstm->inputs[scale + 1])};

    return prt_add_folded(editor, &gate_weights, NULL, inputs, value);
}

prt_status prt_dequantize_lstm(prt_editor *editor, const prt_node *anchor)
{
    prt_value_id inputs[PRT_RECURRENT_PEEPHOLES + 1];
    prt_node proposal = *anchor;

    if (anchor->op->domain != PRT_DOMAIN_microsoft || strcmp(anchor->op->name, "DynamicQuantizeLSTM") != 0 ||
        !has_sound_weights(editor, anchor, PRT_RECURRENT_W, PRT_RECURRENT_W_SCALE) ||
        !has_sound_weights(editor, anchor, PRT_RECURRENT_R, PRT_RECURRENT_R_SCALE))
        return PRT_OK;
    PRT_ASSERT(anchor->input_count > PRT_COUNT(inputs));
    memcpy(inputs, anchor->inputs, sizeof inputs);
    PRT_TRY(dequantize_weights(editor, anchor, PRT_RECURRENT_W_SCALE, &inputs[PRT_RECURRENT_W]));
    PRT_TRY(dequantize_weights(editor, anchor, PRT_RECURRENT_R_SCALE, &inputs[PRT_RECURRENT_R]));
    proposal.op = &prt_operator_onnx_LSTM;
    proposal.inputs = inputs;
    proposal.input_count = PRT_COUNT(inputs);
    proposal.rewrite = "dequantized weights";
    proposal.note = PRT_STAYS_IN_FLOAT "LSTM has no integer kernel";
    return prt_replace(editor, &proposal, &anchor, 1);
}
