/* The LSTM's cell. A plain one becomes an LSTM node. One with a projection or layer normalization, which that node
 * lacks, is written out as the body of a Scan. Integer cells compute in float, and round their state as the file says.
 */
#include <math.h>

#include "loader/tflite/emit/bodies.h"
#include "loader/tflite/layers/dynamic_range.h"
#include "loader/tflite/ops/recurrent.h"

enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };

/* A direction's operands, counted from its first. The candidate has no peephole. */
enum { STATE_WEIGHTS = 4, PEEPHOLES = 8, BIASES = 11, PROJECTION = 15, PROJECTION_BIAS };
enum { HIDDEN, CELL, STATES };
enum { CELL_CLIP = 1, PROJECTION_CLIP };

/* Each gate's parameters. Peepholes and norms may be PRT_NO_VALUE. */
typedef struct cell {
    prt_value_id w[GATES], r[GATES], peepholes[GATES], norms[GATES], biases[GATES];
    prt_value_id projection, projection_bias;
} cell;

static prt_value_id optional(prt_tfl_op *op, size_t index)
{
    return prt_tfl_operand(op, index) ? prt_tfl_parameter(op, index) : PRT_NO_VALUE;
}

static prt_value_id negated(prt_tfl_op *op, prt_value_id x)
{
    return x == PRT_NO_VALUE ? x : EMIT(op, "Neg", x);
}

static cell read_cell(prt_tfl_op *op, const prt_tfl_direction *direction)
{
    const size_t first = direction->weights;
    const bool has_input_gate = prt_tfl_operand(op, first) != NULL;
    cell own = {.projection = optional(op, first + PROJECTION)};

    own.projection_bias = optional(op, first + PROJECTION_BIAS);
    for (size_t gate = has_input_gate ? INPUT_GATE : FORGET_GATE; gate < GATES; gate++) {
        own.w[gate] = prt_tfl_input_weights(op, direction, gate);
        own.r[gate] = prt_tfl_parameter(op, first + STATE_WEIGHTS + gate);
        own.biases[gate] = prt_tfl_parameter(op, first + BIASES + gate);
        own.norms[gate] = direction->norms == SIZE_MAX ? PRT_NO_VALUE : optional(op, direction->norms + gate);
        own.peepholes[gate] = optional(op, gate == CANDIDATE ? SIZE_MAX : first + PEEPHOLES + PRT_MIN(gate, CANDIDATE));
    }

    /* The input gate is then one minus the forget gate, which is the sigmoid of the opposite sum. */
    if (!has_input_gate) {
        own.w[INPUT_GATE] = negated(op, own.w[FORGET_GATE]);
        own.r[INPUT_GATE] = negated(op, own.r[FORGET_GATE]);
        own.biases[INPUT_GATE] = negated(op, own.biases[FORGET_GATE]);
        own.peepholes[INPUT_GATE] = negated(op, own.peepholes[FORGET_GATE]);
        own.norms[INPUT_GATE] = own.norms[FORGET_GATE];
    }
    return own;
}

/* The largest magnitude of the cell state, from the options and from an int16 state's range. */
static float cell_limit(const prt_tfl_op *op, const prt_tfl_direction *direction)
{
    const prt_tfl_tensor *state = prt_tfl_operand(op, direction->states + CELL);
    const float clip = prt_fb_float(op->options, CELL_CLIP);

    return fminf(clip > 0 ? clip : INFINITY,
                 state && state->is_quantized ? INT16_MAX * state->quantization.scale : INFINITY);
}

/* ---- As one node ---- */

static prt_value_id stack_gates(prt_tfl_op *op, const prt_value_id *gates)
{
    prt_tfl_set_int(op, "axis", 0);
    return PRT_EMIT(&op->lowering, "Concat", gates[INPUT_GATE], gates[OUTPUT_GATE], gates[FORGET_GATE],
                    gates[CANDIDATE]);
}

static void describe_states(prt_tfl_op *op, const prt_tfl_direction *direction)
{
    const prt_tfl_tensor *hidden = prt_tfl_operand(op, direction->states + HIDDEN);

    prt_set_float(&op->lowering, PRT_CELL_LIMIT_ATTRIBUTE, cell_limit(op, direction));
    if (hidden && hidden->is_quantized && hidden->type == PRT_INT8) {
        prt_set_float(&op->lowering, PRT_HIDDEN_SCALE_ATTRIBUTE, hidden->quantization.scale);
        prt_tfl_set_int(op, PRT_HIDDEN_ZERO_POINT_ATTRIBUTE, hidden->quantization.zero_point);
    }
}

static prt_value_id emit_node(prt_tfl_op *op, const prt_tfl_direction *direction, const cell *own)
{
    prt_value_id operands[] = {[PRT_RECURRENT_PEEPHOLES] = PRT_NO_VALUE};

    operands[PRT_RECURRENT_W] = stack_gates(op, own->w);
    operands[PRT_RECURRENT_R] = stack_gates(op, own->r);
    operands[PRT_RECURRENT_BIAS] = stack_gates(op, own->biases);
    if (own->peepholes[FORGET_GATE] != PRT_NO_VALUE)
        operands[PRT_RECURRENT_PEEPHOLES] = stack_gates(op, own->peepholes);
    return prt_tfl_emit_recurrent_node(op, direction, operands, STATES, describe_states);
}

/* ---- Written out. These emit into the body, and capture the parameters ---- */

static prt_value_id bounded(prt_tfl_op *op, prt_value_id x, float limit)
{
    return limit > 0 ? EMIT(op, "Clip", x, prt_tfl_float(op, -limit), prt_tfl_float(op, limit)) : x;
}

static prt_value_id gate_sum(prt_tfl_op *op, const cell *own, size_t gate, prt_value_id x, const prt_value_id *states)
{
    const prt_value_id bias = prt_tfl_capture(op, own->biases[gate]), norm = prt_tfl_capture(op, own->norms[gate]);
    prt_value_id sum =
        prt_tfl_step_product(op, states[HIDDEN], own->r[gate], prt_tfl_step_product(op, x, own->w[gate], PRT_NO_VALUE));

    if (own->peepholes[gate] != PRT_NO_VALUE)
        sum = EMIT(op, "Add", sum, EMIT(op, "Mul", states[CELL], prt_tfl_capture(op, own->peepholes[gate])));
    if (norm == PRT_NO_VALUE)
        return EMIT(op, "Add", sum, bias);
    prt_set_float(&op->lowering, "epsilon", 1e-8F);
    return EMIT(op, "LayerNormalization", sum, norm, bias);
}

static void advance(prt_tfl_op *op, const prt_tfl_direction *direction, const void *parameters, prt_value_id x,
                    prt_value_id *states)
{
    const cell *own = parameters;

    states[HIDDEN] = prt_tfl_round_rows(op, states[HIDDEN], direction->rounding);

    const prt_tfl_tensor *hidden = op->inputs[direction->states + HIDDEN];
    const prt_value_id input = EMIT(op, "Sigmoid", gate_sum(op, own, INPUT_GATE, x, states));
    const prt_value_id forget = EMIT(op, "Sigmoid", gate_sum(op, own, FORGET_GATE, x, states));
    const prt_value_id candidate =
        prt_tfl_apply_activation(op, direction->activation, PRT_FLOAT32, gate_sum(op, own, CANDIDATE, x, states));
    const prt_value_id kept = EMIT(op, "Mul", forget, states[CELL]);

    states[CELL] = bounded(op, EMIT(op, "Add", kept, EMIT(op, "Mul", input, candidate)), cell_limit(op, direction));

    const prt_value_id output = EMIT(op, "Sigmoid", gate_sum(op, own, OUTPUT_GATE, x, states));
    prt_value_id result =
        EMIT(op, "Mul", output, prt_tfl_apply_activation(op, direction->activation, PRT_FLOAT32, states[CELL]));
    if (own->projection != PRT_NO_VALUE)
        result = bounded(op,
                         prt_tfl_step_product(op, prt_tfl_round_rows(op, result, direction->rounding), own->projection,
                                              prt_tfl_capture(op, own->projection_bias)),
                         prt_fb_float(op->options, PROJECTION_CLIP));
    states[HIDDEN] = prt_tfl_dequantize(op, hidden, prt_tfl_quantize(op, hidden, result), 0);
}

prt_value_id prt_tfl_emit_lstm(prt_tfl_op *op, const prt_tfl_direction *direction)
{
    const cell own = read_cell(op, direction);

    if (own.projection == PRT_NO_VALUE && own.norms[FORGET_GATE] == PRT_NO_VALUE &&
        prt_tfl_node_has_activation(direction))
        return emit_node(op, direction, &own);
    return prt_tfl_emit_scan(op, direction, STATES, advance, &own);
}
