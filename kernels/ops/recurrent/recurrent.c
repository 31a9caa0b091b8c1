/* RNN, GRU and LSTM: their attributes and shape rule. */
#include "kernels/ops/recurrent/recurrent.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"

static const size_t gate_counts[] = {[PRT_CELL_RNN] = 1, [PRT_CELL_GRU] = 3, [PRT_CELL_LSTM] = 4};
static const size_t activation_counts[] = {[PRT_CELL_RNN] = 1, [PRT_CELL_GRU] = 2, [PRT_CELL_LSTM] = 3};

/* ---- Attributes ---- */

static const struct {
    const char *name;
    size_t parameter_count;
    float alpha, beta;
} gate_functions[] = {
    [PRT_GATE_SIGMOID] = {.name = "Sigmoid"},
    [PRT_GATE_TANH] = {.name = "Tanh"},
    [PRT_GATE_RELU] = {.name = "Relu"},
    [PRT_GATE_AFFINE] = {.name = "Affine", .parameter_count = 2, .alpha = 1, .beta = 0},
    [PRT_GATE_LEAKY_RELU] = {.name = "LeakyRelu", .parameter_count = 1, .alpha = 0.01F},
    [PRT_GATE_THRESHOLDED_RELU] = {.name = "ThresholdedRelu", .parameter_count = 1, .alpha = 1},
    [PRT_GATE_SCALED_TANH] = {.name = "ScaledTanh", .parameter_count = 2, .alpha = 1, .beta = 1},
    [PRT_GATE_HARD_SIGMOID] = {.name = "HardSigmoid", .parameter_count = 2, .alpha = 0.2F, .beta = 0.5F},
    [PRT_GATE_ELU] = {.name = "Elu", .parameter_count = 1, .alpha = 1},
    [PRT_GATE_SOFTSIGN] = {.name = "Softsign"},
    [PRT_GATE_SOFTPLUS] = {.name = "Softplus"},
};

static float take_or(prt_floats *list, float fallback)
{
    if (list->count == 0)
        return fallback;
    list->count--;
    return *list->items++;
}

/* Only the functions that have an alpha or a beta consume one from the lists. */
static prt_status parse_activation(prt_parse *parse, prt_string name, prt_floats *alphas, prt_floats *betas,
                                   prt_gate_activation *activation)
{
    for (size_t index = 0; index < PRT_COUNT(gate_functions); index++) {
        const char *known = gate_functions[index].name;

        if (name.length != strlen(known) || strncasecmp(name.text, known, name.length) != 0)
            continue;
        activation->function = (prt_gate_function)index;
        if (gate_functions[index].parameter_count > 0)
            activation->alpha = take_or(alphas, gate_functions[index].alpha);
        if (gate_functions[index].parameter_count > 1)
            activation->beta = take_or(betas, gate_functions[index].beta);
        return PRT_OK;
    }
    return prt_fail(parse->error, PRT_INVALID_MODEL, "activations has the unknown function \"%.*s\"",
                    (int)PRT_MIN(name.length, 64), name.text);
}

static prt_status parse_activations(prt_parse *parse, prt_recurrent_params *params)
{
    const prt_strings names = prt_attribute_strings(parse, "activations");
    prt_floats alphas = prt_attribute_floats(parse, "activation_alpha");
    prt_floats betas = prt_attribute_floats(parse, "activation_beta");
    const size_t each = activation_counts[params->cell];
    const size_t count = each * (params->direction == PRT_DIRECTION_BOTH ? 2 : 1);

    /* RNN's default list has two entries, whatever the direction. */
    if (names.count != 0 && names.count != count && !(params->cell == PRT_CELL_RNN && names.count == 2))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "activations has %zu entries, but %zu are needed", names.count,
                        count);
    params->has_default_activations = true;
    for (size_t index = 0; index < count; index++) {
        prt_gate_activation *activation = &params->activations[index / each][index % each];
        const prt_gate_function usual = index % each == 0 && each > 1 ? PRT_GATE_SIGMOID : PRT_GATE_TANH;

        activation->function = usual;
        if (names.count)
            PRT_TRY(parse_activation(parse, names.items[index], &alphas, &betas, activation));
        params->has_default_activations &= activation->function == usual;
    }
    return PRT_OK;
}

prt_status prt_parse_recurrent(prt_parse *parse)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    prt_recurrent_params *params = parse->params;
    const int opset = parse->node->op->domain == PRT_DOMAIN_microsoft ? 7 : parse->opset;

    params->cell = (prt_recurrent_cell)parse->node->op->subtype;
    params->direction = (prt_recurrent_direction)prt_attribute_choice(parse, "direction", directions, 0);
    params->hidden_size = prt_attribute_int(parse, "hidden_size", 0);
    params->clip = prt_attribute_float(parse, "clip", INFINITY);
    params->batch_first = opset >= 14 && prt_attribute_flag(parse, "layout", false);
    if (params->cell == PRT_CELL_GRU && opset >= 3)
        params->linear_before_reset = prt_attribute_int(parse, "linear_before_reset", 0) != 0;
    if (params->cell == PRT_CELL_LSTM)
        params->couple_input_forget = prt_attribute_flag(parse, "input_forget", false);
    params->cell_limit = prt_attribute_float(parse, PRT_CELL_LIMIT_ATTRIBUTE, INFINITY);
    params->hidden_scale = prt_attribute_float(parse, PRT_HIDDEN_SCALE_ATTRIBUTE, 0);
    params->hidden_low = INT8_MIN - (float)prt_attribute_int(parse, PRT_HIDDEN_ZERO_POINT_ATTRIBUTE, 0);
    params->hidden_high = params->hidden_low + UINT8_MAX;
    if (params->cell != PRT_CELL_GRU)
        params->hidden_rounding = prt_attribute_int(parse, PRT_HIDDEN_ROUNDING_ATTRIBUTE, PRT_NOT_ROUNDED);
    if (opset < 7)
        prt_has_attribute(parse, "output_sequence");
    if (!(params->clip > 0))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "clip is %g, but must be positive", params->clip);
    return parse_activations(parse, params);
}

/* ---- Shapes ---- */

static prt_shape state_shape(const prt_call *call)
{
    const prt_recurrent_params *params = PRT_PARAMS(call, prt_recurrent_params);
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);
    const int64_t batch = (int64_t)geometry->batch, directions = (int64_t)geometry->directions;
    const int64_t hidden = (int64_t)geometry->hidden_size;

    return params->batch_first ? (prt_shape){3, {batch, directions, hidden}}
                               : (prt_shape){3, {directions, batch, hidden}};
}

prt_status prt_infer_recurrent_sequence(prt_call *call, int64_t hidden)
{
    const prt_recurrent_params *params = PRT_PARAMS(call, prt_recurrent_params);
    const prt_tensor *input = call->inputs[PRT_RECURRENT_X];
    const int64_t directions = params->direction == PRT_DIRECTION_BOTH ? 2 : 1;
    prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);

    PRT_TRY(prt_expect_rank(call, PRT_RECURRENT_X, "X", 3, 3));
    if (hidden > INT32_MAX || (params->hidden_size != 0 && params->hidden_size != hidden))
        return prt_fail(call->error, PRT_INVALID_MODEL, "hidden_size is %" PRId64 ", but R is made for %" PRId64,
                        params->hidden_size, hidden);

    const int64_t steps = input->shape.dims[params->batch_first ? 1 : 0];
    const int64_t batch = input->shape.dims[params->batch_first ? 0 : 1];
    const int64_t rows = (int64_t)gate_counts[params->cell] * hidden;

    *geometry = (prt_recurrent_geometry){.steps = (size_t)steps,
                                         .batch = (size_t)batch,
                                         .directions = (size_t)directions,
                                         .gates = gate_counts[params->cell],
                                         .input_size = (size_t)input->shape.dims[2],
                                         .hidden_size = (size_t)hidden};

    const prt_shape state = state_shape(call);
    const prt_shape all = params->batch_first ? (prt_shape){4, {batch, steps, directions, hidden}}
                                              : (prt_shape){4, {steps, directions, batch, hidden}};

    PRT_TRY(prt_expect_operand(call, PRT_RECURRENT_BIAS, "B", &(prt_shape){2, {directions, 2 * rows}}));
    PRT_TRY(prt_expect_type(call, PRT_RECURRENT_LENGTHS, "sequence_lens", PRT_TYPE(PRT_INT32)));
    PRT_TRY(prt_expect_shape(call, prt_input(call, PRT_RECURRENT_LENGTHS), "sequence_lens", &(prt_shape){1, {batch}}));
    PRT_TRY(prt_expect_operand(call, PRT_RECURRENT_INITIAL_HIDDEN, "initial_h", &state));
    PRT_TRY(prt_expect_operand(call, PRT_RECURRENT_INITIAL_CELL, "initial_c", &state));
    PRT_TRY(prt_expect_operand(call, PRT_RECURRENT_PEEPHOLES, "P", &(prt_shape){2, {directions, 3 * hidden}}));
    PRT_TRY(prt_set_output(call, PRT_RECURRENT_Y, input->type, &all));
    PRT_TRY(prt_set_output(call, PRT_RECURRENT_LAST_HIDDEN, input->type, &state));
    return prt_set_output(call, PRT_RECURRENT_LAST_CELL, input->type, &state);
}

static prt_status infer_recurrent(prt_call *call)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);

    PRT_TRY(prt_expect_rank(call, PRT_RECURRENT_R, "R", 3, 3));
    PRT_TRY(prt_infer_recurrent_sequence(call, call->inputs[PRT_RECURRENT_R]->shape.dims[2]));

    prt_shape shape = {3,
                       {(int64_t)geometry->directions, (int64_t)(geometry->gates * geometry->hidden_size),
                        (int64_t)geometry->input_size}};

    PRT_TRY(prt_expect_operand(call, PRT_RECURRENT_W, "W", &shape));
    shape.dims[2] = (int64_t)geometry->hidden_size;
    return prt_expect_operand(call, PRT_RECURRENT_R, "R", &shape);
}

static prt_status run_recurrent(prt_call *call)
{
    const double *w = prt_scratch_copy(call, call->inputs[PRT_RECURRENT_W]);

    return prt_run_recurrent_with(call, w, prt_scratch_copy(call, call->inputs[PRT_RECURRENT_R]));
}

size_t prt_recurrent_reduction_length(const prt_call *call)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);

    return geometry->gates * (geometry->input_size + geometry->hidden_size);
}

#define RECURRENT(cell)                                                                                       \
    .since = 1, .family = PRT_FAMILY_RECURRENT, .subtype = (cell), .types = PRT_FLOAT_TYPES, .min_inputs = 3, \
    .params_size = sizeof(prt_recurrent_params), .geometry_size = sizeof(prt_recurrent_geometry),             \
    .parse = prt_parse_recurrent, .infer = infer_recurrent, .run = run_recurrent,                             \
    .reduction_length = prt_recurrent_reduction_length

PRT_OPERATOR(onnx, RNN, RECURRENT(PRT_CELL_RNN), .max_inputs = 6, .max_outputs = 2);
PRT_OPERATOR(onnx, GRU, RECURRENT(PRT_CELL_GRU), .max_inputs = 6, .max_outputs = 2);
PRT_OPERATOR(onnx, LSTM, RECURRENT(PRT_CELL_LSTM), .max_inputs = 8, .max_outputs = 3);
