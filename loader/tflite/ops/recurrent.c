/* The recurrent operators: for one step, for a sequence, and in both directions. lstm.c has the LSTM's cell. */
#include "loader/tflite/ops/recurrent.h"

#include "loader/tflite/emit/bodies.h"
#include "loader/tflite/layers/dynamic_range.h"
#include "loader/tflite/ops/operators.h"

#define NONE SIZE_MAX

enum { MAX_STATES = 2 };

prt_value_id prt_tfl_parameter(prt_tfl_op *op, size_t index)
{
    const prt_tfl_tensor *tensor = prt_tfl_operand(op, index);

    if (!tensor)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "input %zu is required, but omitted", index);
    if (tensor->type != PRT_INT32)
        return prt_tfl_real(op, index);
    return EMIT(op, "DequantizeLinear", prt_tfl_stored(op, index), prt_tfl_float(op, tensor->quantization.scale));
}

prt_value_id prt_tfl_input_weights(prt_tfl_op *op, const prt_tfl_direction *direction, size_t gate)
{
    const prt_value_id own = prt_tfl_parameter(op, direction->weights + gate);

    if (direction->further_weights == NONE)
        return own;
    return EMIT_ALONG(op, "Concat", 1, own, prt_tfl_parameter(op, direction->further_weights + gate));
}

prt_value_id prt_tfl_state(prt_tfl_op *op, const prt_tfl_direction *direction, size_t which)
{
    const prt_value_id state = prt_tfl_parameter(op, direction->states + which);

    return EMIT(op, "Reshape", state,
                EMIT_ALONG(op, "Concat", 0, prt_tfl_length(op, direction->x, 1), prt_tfl_int(op, -1)));
}

static const char *const activation_names[] = {
    [PRT_TFL_NO_ACTIVATION] = "Affine", [PRT_TFL_RELU] = "Relu", [PRT_TFL_TANH] = "Tanh"};

bool prt_tfl_node_has_activation(const prt_tfl_direction *direction)
{
    return direction->activation < PRT_COUNT(activation_names) && activation_names[direction->activation];
}

prt_value_id prt_tfl_emit_recurrent_node(prt_tfl_op *op, const prt_tfl_direction *direction, prt_value_id *operands,
                                         size_t state_count, void (*describe)(prt_tfl_op *, const prt_tfl_direction *))
{
    const char *name = activation_names[direction->activation];
    const char *const activations[] = {"Sigmoid", name, name};
    const bool is_lstm = state_count == 2;
    prt_value_id results[3];

    /* ONNX has a second bias, for the state's product. */
    const prt_value_id bias = operands[PRT_RECURRENT_BIAS];
    operands[PRT_RECURRENT_BIAS] = EMIT_ALONG(op, "Concat", 0, bias, EMIT(op, "Sub", bias, bias));
    operands[PRT_RECURRENT_X] = direction->x;
    operands[PRT_RECURRENT_LENGTHS] = operands[PRT_RECURRENT_INITIAL_CELL] = PRT_NO_VALUE;
    for (size_t i = 0; i < state_count; i++)
        operands[PRT_RECURRENT_INITIAL_HIDDEN + i] = prt_tfl_state(op, direction, i);
    for (size_t i = PRT_RECURRENT_W; i <= PRT_RECURRENT_PEEPHOLES; i++)
        if (operands[i] != PRT_NO_VALUE)
            operands[i] = prt_tfl_unsqueeze(op, operands[i], 0);

    prt_tfl_set_string(op, "direction", direction->is_backward ? "reverse" : "forward");
    prt_set_strings(&op->lowering, "activations", PRT_ATTRIBUTE_STRINGS, is_lstm ? activations : &name,
                    is_lstm ? 3 : 1);
    prt_tfl_set_int(op, PRT_HIDDEN_ROUNDING_ATTRIBUTE, direction->rounding);
    if (describe)
        describe(op, direction);
    prt_tfl_emit_node(op, PRT_DOMAIN_onnx, is_lstm ? "LSTM" : "RNN",
                      (prt_values){operands, PRT_RECURRENT_PEEPHOLES + 1}, 1 + state_count, results);
    for (size_t i = 0; i < state_count && prt_tfl_is_sound(op); i++)
        prt_tfl_update_variable(op, direction->states + i, prt_tfl_squeeze(op, results[1 + i], 0));
    return prt_tfl_squeeze(op, results[PRT_RECURRENT_Y], 1);
}

prt_value_id prt_tfl_step_product(prt_tfl_op *op, prt_value_id x, prt_value_id weights, prt_value_id addend)
{
    const prt_value_id captured = prt_tfl_capture(op, weights);

    prt_tfl_set_int(op, "transB", 1);
    return EMIT(op, "Gemm", x, captured, addend);
}

prt_value_id prt_tfl_emit_scan(prt_tfl_op *op, const prt_tfl_direction *direction, size_t state_count,
                               prt_tfl_advance *advance, const void *cell)
{
    static const char *const names[] = {"body", NULL};
    prt_value_id ports[MAX_STATES + 1];
    const prt_values all_ports = {ports, state_count + 1};

    PRT_ASSERT(state_count > 0 && state_count <= MAX_STATES);
    for (size_t i = 0; i < state_count; i++)
        ports[i] = prt_tfl_state(op, direction, i);
    ports[state_count] = direction->x;
    prt_tfl_set_int(op, "num_scan_inputs", 1);
    PRT_SET_INTS(&op->lowering, "scan_input_directions", direction->is_backward);
    PRT_SET_INTS(&op->lowering, "scan_output_directions", direction->is_backward);

    prt_node *node = prt_tfl_begin_control(op, "Scan", names, all_ports, all_ports.count);
    if (!node)
        return PRT_NO_VALUE;
    prt_tfl_begin_body(op, node, 0, ports, all_ports.count);
    advance(op, direction, cell, ports[state_count], ports);
    ports[state_count] = EMIT(op, "Identity", ports[0]);
    prt_tfl_end_body(op, all_ports);
    prt_tfl_end_control(op, node);
    for (size_t i = 0; i < state_count; i++)
        prt_tfl_update_variable(op, direction->states + i, node->outputs[i]);
    return node->outputs[state_count];
}

static void advance_rnn(prt_tfl_op *op, const prt_tfl_direction *direction, const void *cell, prt_value_id x,
                        prt_value_id *state)
{
    const prt_value_id *operands = cell;
    const prt_value_id bias = prt_tfl_capture(op, operands[PRT_RECURRENT_BIAS]);
    const prt_value_id from_input = prt_tfl_step_product(op, x, operands[PRT_RECURRENT_W], bias);
    const prt_value_id hidden = prt_tfl_round_rows(op, *state, direction->rounding);

    *state = prt_tfl_apply_activation(op, direction->activation, PRT_FLOAT32,
                                      prt_tfl_step_product(op, hidden, operands[PRT_RECURRENT_R], from_input));
}

static prt_value_id emit_rnn(prt_tfl_op *op, const prt_tfl_direction *direction)
{
    prt_value_id operands[] = {[PRT_RECURRENT_PEEPHOLES] = PRT_NO_VALUE};

    operands[PRT_RECURRENT_W] = prt_tfl_input_weights(op, direction, 0);
    operands[PRT_RECURRENT_R] = prt_tfl_parameter(op, direction->weights + 1);
    operands[PRT_RECURRENT_BIAS] = prt_tfl_parameter(op, direction->weights + 2);
    if (!prt_tfl_node_has_activation(direction))
        return prt_tfl_emit_scan(op, direction, 1, advance_rnn, operands);
    return prt_tfl_emit_recurrent_node(op, direction, operands, 1, NULL);
}

/* ---- The operators ---- */

/* Where a kind of layer has its operands, when it runs in one direction and when it runs in both. */
typedef struct layer_kind {
    prt_tfl_recurrence *emit;
    size_t states, norms;
    size_t paired_weights[2], paired_states[2], second_input, further_weights[2];
} layer_kind;

static const layer_kind lstm = {prt_tfl_emit_lstm, 18, 20, {1, 18}, {35, 37}, 39, {40, 44}};
static const layer_kind rnn = {emit_rnn, 4, NONE, {1, 5}, {4, 8}, 9, {10, 11}};

/* An operator's options, which each has in fields of its own. */
typedef struct settings {
    const layer_kind *kind;
    unsigned activation;
    bool is_time_major, merges, is_asymmetric;
} settings;

/* Input 2 has weights in both kinds, and is never omitted. */
static prt_range_rounding rounding_of(const prt_tfl_op *op, const settings *own)
{
    const prt_tfl_tensor *weights = prt_tfl_operand(op, 2);

    if (op->inputs[0]->type != PRT_FLOAT32 || !weights || !weights->is_quantized)
        return PRT_NOT_ROUNDED;
    return own->is_asymmetric ? PRT_ROUNDED_ASYMMETRIC : PRT_ROUNDED_SYMMETRIC;
}

static prt_value_id sequence_input(prt_tfl_op *op, const settings *own, size_t index)
{
    return prt_tfl_round_rows(op, prt_tfl_real(op, index), rounding_of(op, own));
}

/* Completes the direction, and emits it. `x` and the result have the file's order of the steps and the batch. */
static prt_value_id run_direction(prt_tfl_op *op, const settings *own, prt_tfl_direction direction, prt_value_id x)
{
    direction.x = own->is_time_major ? x : TRANSPOSE(op, x, 1, 0, 2);
    direction.activation = own->activation;
    direction.rounding = rounding_of(op, own);

    const prt_value_id result = own->kind->emit(op, &direction);
    return own->is_time_major ? result : TRANSPOSE(op, result, 1, 0, 2);
}

static prt_value_id run_forward(prt_tfl_op *op, const settings *own, prt_value_id x)
{
    const prt_tfl_direction direction = {
        .weights = 1, .states = own->kind->states, .norms = own->kind->norms, .further_weights = NONE};

    return run_direction(op, own, direction, x);
}

static prt_value_id run_step(prt_tfl_op *op, const layer_kind *kind, unsigned asymmetric_field)
{
    const settings own = {.kind = kind,
                          .activation = prt_fb_byte(op->options, 0),
                          .is_time_major = true,
                          .is_asymmetric = prt_fb_byte(op->options, asymmetric_field)};

    return prt_tfl_squeeze(op, run_forward(op, &own, prt_tfl_unsqueeze(op, sequence_input(op, &own, 0), 0)), 0);
}

/* A second input with weights of its own goes to both directions. Without, it is the backward direction's input. */
static prt_value_id run_both_ways(prt_tfl_op *op, const settings *own)
{
    const layer_kind *kind = own->kind;
    const bool has_second = prt_tfl_operand(op, kind->second_input) != NULL;
    const prt_tfl_tensor *further = prt_tfl_operand(op, kind->further_weights[1] - 1);
    const bool joins = has_second && further && further->shape.rank == 2 && further->shape.dims[0] != 0;
    prt_value_id results[2];

    for (size_t side = 0; side < 2; side++) {
        const prt_tfl_direction direction = {.is_backward = side == 1,
                                             .weights = kind->paired_weights[side],
                                             .states = kind->paired_states[side],
                                             .norms = NONE,
                                             .further_weights = joins ? kind->further_weights[side] : NONE};
        prt_value_id x = sequence_input(op, own, has_second && !joins && side == 1 ? kind->second_input : 0);

        if (joins)
            x = EMIT_ALONG(op, "Concat", 2, x, sequence_input(op, own, kind->second_input));
        results[side] = run_direction(op, own, direction, x);
    }
    if (own->merges)
        return EMIT_ALONG(op, "Concat", 2, results[0], results[1]);
    prt_tfl_set_result(op, 1, results[1]);
    return results[0];
}

prt_value_id prt_tfl_lstm(prt_tfl_op *op)
{
    enum { KERNEL_TYPE = 3, IS_ASYMMETRIC };

    if (prt_fb_byte(op->options, KERNEL_TYPE) != 0)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "the BASIC kernel is not supported; convert the model again");
    return run_step(op, &lstm, IS_ASYMMETRIC);
}

prt_value_id prt_tfl_sequence_lstm(prt_tfl_op *op)
{
    enum { ACTIVATION, IS_TIME_MAJOR = 3, IS_ASYMMETRIC, IS_DIAGONAL };
    const settings own = {.kind = &lstm,
                          .activation = prt_fb_byte(op->options, ACTIVATION),
                          .is_time_major = prt_fb_byte(op->options, IS_TIME_MAJOR),
                          .is_asymmetric = prt_fb_byte(op->options, IS_ASYMMETRIC)};

    if (prt_fb_byte(op->options, IS_DIAGONAL))
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "diagonal recurrent weights are not supported");
    return run_forward(op, &own, sequence_input(op, &own, 0));
}

prt_value_id prt_tfl_bidirectional_lstm(prt_tfl_op *op)
{
    enum { ACTIVATION, MERGES = 3, IS_TIME_MAJOR, IS_ASYMMETRIC };

    return run_both_ways(op, &(settings){.kind = &lstm,
                                         .activation = prt_fb_byte(op->options, ACTIVATION),
                                         .is_time_major = prt_fb_unsigned(op->options, IS_TIME_MAJOR, 1, true),
                                         .merges = prt_fb_byte(op->options, MERGES),
                                         .is_asymmetric = prt_fb_byte(op->options, IS_ASYMMETRIC)});
}

prt_value_id prt_tfl_rnn(prt_tfl_op *op)
{
    enum { IS_ASYMMETRIC = 1 };

    return run_step(op, &rnn, IS_ASYMMETRIC);
}

prt_value_id prt_tfl_sequence_rnn(prt_tfl_op *op)
{
    enum { IS_TIME_MAJOR, ACTIVATION, IS_ASYMMETRIC };
    const settings own = {.kind = &rnn,
                          .activation = prt_fb_byte(op->options, ACTIVATION),
                          .is_time_major = prt_fb_byte(op->options, IS_TIME_MAJOR),
                          .is_asymmetric = prt_fb_byte(op->options, IS_ASYMMETRIC)};

    return run_forward(op, &own, sequence_input(op, &own, 0));
}

prt_value_id prt_tfl_bidirectional_rnn(prt_tfl_op *op)
{
    enum { IS_TIME_MAJOR, ACTIVATION, MERGES, IS_ASYMMETRIC };

    return run_both_ways(op, &(settings){.kind = &rnn,
                                         .activation = prt_fb_byte(op->options, ACTIVATION),
                                         .is_time_major = prt_fb_byte(op->options, IS_TIME_MAJOR),
                                         .merges = prt_fb_byte(op->options, MERGES),
                                         .is_asymmetric = prt_fb_byte(op->options, IS_ASYMMETRIC)});
}
