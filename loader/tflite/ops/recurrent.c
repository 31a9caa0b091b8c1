/* The recurrent operators: for one step, for a sequence, and in both directions. lstm.c has the LSTM's cell. */
#include "loader/tflite/ops/recurrent.h"

#include "kernels/ops/recurrent/recurrent.h"
#include "loader/tflite/ops/operators.h"

#define NONE SIZE_MAX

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

prt_value_id prt_tfl_emit_recurrent_node(prt_tfl_op *op, const prt_tfl_direction *direction, prt_value_id *operands,
                                         size_t state_count, void (*describe)(prt_tfl_op *, const prt_tfl_direction *))
{
    static const char *const names[] = {
        [PRT_TFL_NO_ACTIVATION] = "Affine", [PRT_TFL_RELU] = "Relu", [PRT_TFL_TANH] = "Tanh"};
    const char *name = direction->activation < PRT_COUNT(names) ? names[direction->activation] : NULL;
    const char *const activations[] = {"Sigmoid", name, name};
    const bool is_lstm = state_count == 2;
    prt_value_id results[3];

    if (!name)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "activation %u is not supported", direction->activation);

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
    if (describe)
        describe(op, direction);
    prt_tfl_emit_node(op, PRT_DOMAIN_onnx, is_lstm ? "LSTM" : "RNN",
                      (prt_values){operands, PRT_RECURRENT_PEEPHOLES + 1}, 1 + state_count, results);
    for (size_t i = 0; i < state_count && prt_tfl_is_sound(op); i++)
        prt_tfl_update_variable(op, direction->states + i, prt_tfl_squeeze(op, results[1 + i], 0));
    return prt_tfl_squeeze(op, results[PRT_RECURRENT_Y], 1);
}

static prt_value_id emit_rnn(prt_tfl_op *op, const prt_tfl_direction *direction)
{
    prt_value_id operands[] = {[PRT_RECURRENT_PEEPHOLES] = PRT_NO_VALUE};

    operands[PRT_RECURRENT_W] = prt_tfl_input_weights(op, direction, 0);
    operands[PRT_RECURRENT_R] = prt_tfl_parameter(op, direction->weights + 1);
    operands[PRT_RECURRENT_BIAS] = prt_tfl_parameter(op, direction->weights + 2);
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

/* Goes between the file's order of the steps and the batch, and ours. */
static prt_value_id swap_unless(prt_tfl_op *op, bool is_time_major, prt_value_id x)
{
    return is_time_major ? x : TRANSPOSE(op, x, 1, 0, 2);
}

static prt_value_id run_forward(prt_tfl_op *op, const layer_kind *kind, unsigned activation_field, prt_value_id x)
{
    return kind->emit(op, &(prt_tfl_direction){.x = x,
                                               .activation = prt_fb_byte(op->options, activation_field),
                                               .weights = 1,
                                               .states = kind->states,
                                               .norms = kind->norms,
                                               .further_weights = NONE});
}

static prt_value_id run_step(prt_tfl_op *op, const layer_kind *kind)
{
    return prt_tfl_squeeze(op, run_forward(op, kind, 0, prt_tfl_unsqueeze(op, prt_tfl_real(op, 0), 0)), 0);
}

static prt_value_id run_sequence(prt_tfl_op *op, const layer_kind *kind, unsigned activation_field, bool is_time_major)
{
    const prt_value_id x = swap_unless(op, is_time_major, prt_tfl_real(op, 0));

    return swap_unless(op, is_time_major, run_forward(op, kind, activation_field, x));
}

/* A second input with weights of its own goes to both directions. Without, it is the backward direction's input. */
static prt_value_id run_both_ways(prt_tfl_op *op, const layer_kind *kind, unsigned activation_field, bool is_time_major,
                                  bool merges)
{
    const bool has_second = prt_tfl_operand(op, kind->second_input) != NULL;
    const prt_tfl_tensor *further = prt_tfl_operand(op, kind->further_weights[1] - 1);
    const bool joins = has_second && further && further->shape.rank == 2 && further->shape.dims[0] != 0;
    prt_value_id results[2];

    for (size_t side = 0; side < 2; side++) {
        prt_value_id x = prt_tfl_real(op, has_second && !joins && side == 1 ? kind->second_input : 0);

        if (joins)
            x = EMIT_ALONG(op, "Concat", 2, x, prt_tfl_real(op, kind->second_input));

        const prt_tfl_direction direction = {.x = swap_unless(op, is_time_major, x),
                                             .is_backward = side == 1,
                                             .activation = prt_fb_byte(op->options, activation_field),
                                             .weights = kind->paired_weights[side],
                                             .states = kind->paired_states[side],
                                             .norms = NONE,
                                             .further_weights = joins ? kind->further_weights[side] : NONE};
        results[side] = swap_unless(op, is_time_major, kind->emit(op, &direction));
    }
    if (merges)
        return EMIT_ALONG(op, "Concat", 2, results[0], results[1]);
    prt_tfl_set_result(op, 1, results[1]);
    return results[0];
}

prt_value_id prt_tfl_lstm(prt_tfl_op *op)
{
    enum { KERNEL_TYPE = 3 };

    if (prt_fb_byte(op->options, KERNEL_TYPE) != 0)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "the BASIC kernel is not supported; convert the model again");
    return run_step(op, &lstm);
}

prt_value_id prt_tfl_sequence_lstm(prt_tfl_op *op)
{
    enum { IS_TIME_MAJOR = 3, IS_DIAGONAL = 5 };

    if (prt_fb_byte(op->options, IS_DIAGONAL))
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "diagonal recurrent weights are not supported");
    return run_sequence(op, &lstm, 0, prt_fb_byte(op->options, IS_TIME_MAJOR));
}

prt_value_id prt_tfl_bidirectional_lstm(prt_tfl_op *op)
{
    enum { MERGES = 3, IS_TIME_MAJOR };

    return run_both_ways(op, &lstm, 0, prt_fb_unsigned(op->options, IS_TIME_MAJOR, 1, true),
                         prt_fb_byte(op->options, MERGES));
}

prt_value_id prt_tfl_rnn(prt_tfl_op *op)
{
    return run_step(op, &rnn);
}

enum { RNN_IS_TIME_MAJOR, RNN_ACTIVATION, RNN_MERGES };

prt_value_id prt_tfl_sequence_rnn(prt_tfl_op *op)
{
    return run_sequence(op, &rnn, RNN_ACTIVATION, prt_fb_byte(op->options, RNN_IS_TIME_MAJOR));
}

prt_value_id prt_tfl_bidirectional_rnn(prt_tfl_op *op)
{
    return run_both_ways(op, &rnn, RNN_ACTIVATION, prt_fb_byte(op->options, RNN_IS_TIME_MAJOR),
                         prt_fb_byte(op->options, RNN_MERGES));
}
