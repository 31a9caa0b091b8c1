/* RNN, GRU and LSTM. */
#include "kernels/ops/recurrent/recurrent.h"

#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"
#include "kernels/ops/quantized/quantize.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const size_t gate_counts[] = {[PRT_CELL_RNN] = 1, [PRT_CELL_GRU] = 3, [PRT_CELL_LSTM] = 4};
static const size_t activation_counts[] = {[PRT_CELL_RNN] = 1, [PRT_CELL_GRU] = 2, [PRT_CELL_LSTM] = 3};

/* ---- Attributes ---- */

static const struct {
    const char *name;
    size_t parameter_count;
    float alpha, beta;
} gate_functions[] = {
    [PRT_GATE_SIGMOID] = {"Sigmoid", 0, 0, 0},
    [PRT_GATE_TANH] = {"Tanh", 0, 0, 0},
    [PRT_GATE_RELU] = {"Relu", 0, 0, 0},
    [PRT_GATE_AFFINE] = {"Affine", 2, 1, 0},
    [PRT_GATE_LEAKY_RELU] = {"LeakyRelu", 1, 0.01F, 0},
    [PRT_GATE_THRESHOLDED_RELU] = {"ThresholdedRelu", 1, 1, 0},
    [PRT_GATE_SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    [PRT_GATE_HARD_SIGMOID] = {"HardSigmoid", 2, 0.2F, 0.5F},
    [PRT_GATE_ELU] = {"Elu", 1, 1, 0},
    [PRT_GATE_SOFTSIGN] = {"Softsign", 0, 0, 0},
    [PRT_GATE_SOFTPLUS] = {"Softplus", 0, 0, 0},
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

static prt_status parse_recurrent(prt_parse *parse)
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
    if (opset < 7)
        prt_has_attribute(parse, "output_sequence");
    if (!(params->clip > 0))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "clip is %g, but must be positive", params->clip);
    return parse_activations(parse, params);
}

/* ---- Shapes ---- */

static prt_shape state_shape(const prt_call *call)
{
    const prt_recurrent_params *params = call->params;
    const prt_recurrent_geometry *geometry = call->geometry;
    const int64_t batch = (int64_t)geometry->batch, directions = (int64_t)geometry->directions;
    const int64_t hidden = (int64_t)geometry->hidden_size;

    return params->batch_first ? (prt_shape){3, {batch, directions, hidden}}
                               : (prt_shape){3, {directions, batch, hidden}};
}

/* Everything but W and R, of which only the hidden size is needed. */
static prt_status infer_sequence(prt_call *call, int64_t hidden)
{
    const prt_recurrent_params *params = call->params;
    const prt_tensor *input = call->inputs[PRT_RECURRENT_X];
    const int64_t directions = params->direction == PRT_DIRECTION_BOTH ? 2 : 1;
    prt_recurrent_geometry *geometry = call->geometry;

    PRT_TRY(prt_expect_rank(call, PRT_RECURRENT_X, "X", 3, 3));
    if (hidden > INT32_MAX || (params->hidden_size != 0 && params->hidden_size != hidden))
        return prt_fail(call->error, PRT_INVALID_MODEL, "hidden_size is %" PRId64 ", but R is made for %" PRId64,
                        params->hidden_size, hidden);

    const int64_t steps = input->shape.dims[params->batch_first], batch = input->shape.dims[!params->batch_first];
    const int64_t rows = (int64_t)gate_counts[params->cell] * hidden;

    *geometry = (prt_recurrent_geometry){
        (size_t)steps, (size_t)batch, (size_t)directions, gate_counts[params->cell], (size_t)input->shape.dims[2],
        (size_t)hidden};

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
    const prt_recurrent_geometry *geometry = call->geometry;

    PRT_TRY(prt_expect_rank(call, PRT_RECURRENT_R, "R", 3, 3));
    PRT_TRY(infer_sequence(call, call->inputs[PRT_RECURRENT_R]->shape.dims[2]));

    prt_shape shape = {3,
                       {(int64_t)geometry->directions, (int64_t)(geometry->gates * geometry->hidden_size),
                        (int64_t)geometry->input_size}};

    PRT_TRY(prt_expect_operand(call, PRT_RECURRENT_W, "W", &shape));
    shape.dims[2] = (int64_t)geometry->hidden_size;
    return prt_expect_operand(call, PRT_RECURRENT_R, "R", &shape);
}

/* ---- The reference kernel ---- */

static double activate(const prt_gate_activation *activation, double x)
{
    const double alpha = activation->alpha, beta = activation->beta;

    switch (activation->function) {
    case PRT_GATE_SIGMOID:
        return 1 / (1 + exp(-x));
    case PRT_GATE_TANH:
        return tanh(x);
    case PRT_GATE_RELU:
        return x < 0 ? 0 : x;
    case PRT_GATE_AFFINE:
        return alpha * x + beta;
    case PRT_GATE_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case PRT_GATE_THRESHOLDED_RELU:
        return x > alpha ? x : 0;
    case PRT_GATE_SCALED_TANH:
        return alpha * tanh(beta * x);
    case PRT_GATE_HARD_SIGMOID:
        return PRT_MIN(1, PRT_MAX(0, alpha * x + beta));
    case PRT_GATE_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case PRT_GATE_SOFTSIGN:
        return x / (1 + fabs(x));
    case PRT_GATE_SOFTPLUS:
        break;
    }
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

/* One direction of one sequence. Each array of gates has the geometry's gates * hidden_size entries. */
typedef struct cell_state {
    const prt_recurrent_params *params;
    const prt_gate_activation *activations;
    size_t size;
    const double *w, *r, *w_bias, *r_bias, *peepholes;
    double *hidden, *cell, *reset_hidden;
    double *from_input, *from_hidden; /* gates */
} cell_state;

enum { FUNCTION_F, FUNCTION_G, FUNCTION_H };

static double gate(const cell_state *state, size_t function, double x)
{
    const double clip = state->params->clip;

    return activate(&state->activations[function], PRT_MIN(clip, PRT_MAX(-clip, x)));
}

/* Rows [first, end) of matrix * vector + bias. */
static void project(const double *matrix, const double *bias, const double *vector, size_t length, size_t first,
                    size_t end, double *result)
{
    for (size_t row = first; row < end; row++) {
        double sum = 0;

        for (size_t column = 0; column < length; column++)
            sum += matrix[row * length + column] * vector[column];
        result[row] = sum + bias[row];
    }
}

static double both(const cell_state *state, size_t gate_number, size_t unit)
{
    return state->from_input[gate_number * state->size + unit] + state->from_hidden[gate_number * state->size + unit];
}

static void advance_gru(cell_state *state)
{
    enum { UPDATE, RESET, CANDIDATE };
    const size_t size = state->size;

    for (size_t unit = 0; unit < size; unit++) {
        const double reset = gate(state, FUNCTION_F, both(state, RESET, unit));

        state->reset_hidden[unit] = reset * state->hidden[unit];
        state->from_hidden[CANDIDATE * size + unit] *= reset;
    }
    if (!state->params->linear_before_reset)
        project(state->r, state->r_bias, state->reset_hidden, size, CANDIDATE * size, (CANDIDATE + 1) * size,
                state->from_hidden);
    for (size_t unit = 0; unit < size; unit++) {
        const double update = gate(state, FUNCTION_F, both(state, UPDATE, unit));

        state->hidden[unit] =
            (1 - update) * gate(state, FUNCTION_G, both(state, CANDIDATE, unit)) + update * state->hidden[unit];
    }
}

static double peeping_gate(const cell_state *state, size_t gate_number, size_t unit)
{
    const double peep = state->peepholes ? state->peepholes[gate_number * state->size + unit] * state->cell[unit] : 0;

    return gate(state, FUNCTION_F, both(state, gate_number, unit) + peep);
}

static void advance_lstm(cell_state *state)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };

    for (size_t unit = 0; unit < state->size; unit++) {
        const double input = peeping_gate(state, INPUT, unit);
        const double forget = state->params->couple_input_forget ? 1 - input : peeping_gate(state, FORGET, unit);

        state->cell[unit] = forget * state->cell[unit] + input * gate(state, FUNCTION_G, both(state, CANDIDATE, unit));
        state->hidden[unit] =
            peeping_gate(state, OUTPUT, unit) * activate(&state->activations[FUNCTION_H], state->cell[unit]);
    }
}

static void advance(cell_state *state, const prt_recurrent_geometry *geometry, const double *input)
{
    const size_t rows = geometry->gates * state->size;

    project(state->w, state->w_bias, input, geometry->input_size, 0, rows, state->from_input);
    project(state->r, state->r_bias, state->hidden, state->size, 0, rows, state->from_hidden);
    if (state->params->cell == PRT_CELL_GRU)
        advance_gru(state);
    else if (state->params->cell == PRT_CELL_LSTM)
        advance_lstm(state);
    else
        for (size_t unit = 0; unit < state->size; unit++)
            state->hidden[unit] = gate(state, FUNCTION_F, both(state, 0, unit));
}

typedef struct recurrence {
    prt_call *call;
    const double *input, *w, *r, *bias, *peepholes;
    double *memory; /* for each worker: MEMORY_ROWS arrays of gates */
} recurrence;

enum { MEMORY_ROWS = 5 };

static cell_state begin_state(const recurrence *job, size_t worker, size_t direction)
{
    const prt_recurrent_params *params = job->call->params;
    const prt_recurrent_geometry *geometry = job->call->geometry;
    const size_t size = geometry->hidden_size, rows = geometry->gates * size;
    double *memory = job->memory + worker * MEMORY_ROWS * rows;

    memset(memory, 0, MEMORY_ROWS * rows * sizeof *memory);
    return (cell_state){.params = params,
                        .activations = params->activations[direction],
                        .size = size,
                        .w = job->w + direction * rows * geometry->input_size,
                        .r = job->r + direction * rows * size,
                        .w_bias = job->bias + 2 * direction * rows,
                        .r_bias = job->bias + (2 * direction + 1) * rows,
                        .peepholes = job->peepholes ? job->peepholes + 3 * direction * size : NULL,
                        .hidden = memory,
                        .cell = memory + rows,
                        .reset_hidden = memory + 2 * rows,
                        .from_input = memory + 3 * rows,
                        .from_hidden = memory + 4 * rows};
}

static void load_state(const prt_tensor *tensor, size_t row, size_t size, double *values)
{
    if (tensor)
        prt_load_doubles(tensor->data, tensor->type, row * size, size, values);
}

static void store_state(prt_tensor *tensor, size_t row, size_t size, const double *values)
{
    if (tensor)
        prt_store_doubles(tensor->data, tensor->type, row * size, size, values);
}

/* As in ONNX Runtime, a sequence that sequence_lens leaves empty ends in a state of zeros. */
static void run_sequence(void *data, size_t worker, size_t index)
{
    const recurrence *job = data;
    const prt_call *call = job->call;
    const prt_recurrent_params *params = call->params;
    const prt_recurrent_geometry *geometry = call->geometry;
    const prt_tensor *lengths = prt_input(call, PRT_RECURRENT_LENGTHS);
    const size_t direction = index / geometry->batch, item = index % geometry->batch;
    const size_t length = lengths ? (size_t)prt_get_integer(lengths, item) : geometry->steps;
    const size_t state_row = params->batch_first ? item * geometry->directions + direction : index;
    const bool backward = direction == 1 || params->direction == PRT_DIRECTION_REVERSE;
    cell_state state = begin_state(job, worker, direction);

    if (length > 0 || !lengths) {
        load_state(prt_input(call, PRT_RECURRENT_INITIAL_HIDDEN), state_row, state.size, state.hidden);
        load_state(prt_input(call, PRT_RECURRENT_INITIAL_CELL), state_row, state.size, state.cell);
    }
    for (size_t count = 0; count < length; count++) {
        const size_t step = backward ? length - 1 - count : count;
        const size_t input_row = params->batch_first ? item * geometry->steps + step : step * geometry->batch + item;
        const size_t output_row = params->batch_first ? input_row * geometry->directions + direction
                                                      : step * geometry->directions * geometry->batch + index;

        advance(&state, geometry, job->input + input_row * geometry->input_size);
        store_state(call->outputs[PRT_RECURRENT_Y], output_row, state.size, state.hidden);
    }
    store_state(prt_output(call, PRT_RECURRENT_LAST_HIDDEN), state_row, state.size, state.hidden);
    store_state(prt_output(call, PRT_RECURRENT_LAST_CELL), state_row, state.size, state.cell);
}

prt_status prt_check_sequence_lengths(const prt_call *call)
{
    const prt_recurrent_geometry *geometry = call->geometry;
    const prt_tensor *lengths = prt_input(call, PRT_RECURRENT_LENGTHS);

    for (size_t item = 0; lengths && item < geometry->batch; item++)
        if ((uint64_t)prt_get_integer(lengths, item) > geometry->steps)
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "sequence_lens has the entry %" PRId64 ", but X has %zu steps",
                            prt_get_integer(lengths, item), geometry->steps);
    return PRT_OK;
}

static prt_status run_with_weights(prt_call *call, const double *w, const double *r)
{
    const prt_recurrent_geometry *geometry = call->geometry;
    const prt_tensor *bias = prt_input(call, PRT_RECURRENT_BIAS), *peepholes = prt_input(call, PRT_RECURRENT_PEEPHOLES);
    const size_t rows = geometry->gates * geometry->hidden_size;
    recurrence job = {call,
                      prt_scratch_copy(call, call->inputs[PRT_RECURRENT_X]),
                      w,
                      r,
                      bias ? prt_scratch_copy(call, bias) : prt_scratch_matrix(call, 2 * geometry->directions, rows),
                      peepholes ? prt_scratch_copy(call, peepholes) : NULL,
                      prt_scratch_matrix(call, prt_worker_count(call) * MEMORY_ROWS, rows)};

    PRT_TRY(prt_check_sequence_lengths(call));
    if (!job.input || !w || !r || !job.bias || (peepholes && !job.peepholes) || !job.memory)
        return prt_out_of_memory(call->error);
    if (prt_tensor_count(call->outputs[PRT_RECURRENT_Y]) > 0)
        memset(call->outputs[PRT_RECURRENT_Y]->data, 0, prt_tensor_bytes(call->outputs[PRT_RECURRENT_Y]));
    prt_parallel_for(call, geometry->directions * geometry->batch, run_sequence, &job);
    return PRT_OK;
}

static prt_status run_recurrent(prt_call *call)
{
    const double *w = prt_scratch_copy(call, call->inputs[PRT_RECURRENT_W]);

    return run_with_weights(call, w, prt_scratch_copy(call, call->inputs[PRT_RECURRENT_R]));
}

static size_t recurrent_reduction_length(const prt_call *call)
{
    const prt_recurrent_geometry *geometry = call->geometry;

    return geometry->gates * (geometry->input_size + geometry->hidden_size);
}

#define RECURRENT(cell)                                                                                       \
    .since = 1, .family = PRT_FAMILY_RECURRENT, .subtype = (cell), .types = PRT_FLOAT_TYPES, .min_inputs = 3, \
    .params_size = sizeof(prt_recurrent_params), .geometry_size = sizeof(prt_recurrent_geometry),             \
    .parse = parse_recurrent, .infer = infer_recurrent, .run = run_recurrent,                                 \
    .reduction_length = recurrent_reduction_length

PRT_OPERATOR(onnx, RNN, RECURRENT(PRT_CELL_RNN), .max_inputs = 6, .max_outputs = 2);
PRT_OPERATOR(onnx, GRU, RECURRENT(PRT_CELL_GRU), .max_inputs = 6, .max_outputs = 2);
PRT_OPERATOR(onnx, LSTM, RECURRENT(PRT_CELL_LSTM), .max_inputs = 8, .max_outputs = 3);

/* ---- DynamicQuantizeLSTM ---- */

static prt_status check_quantized_weights(prt_call *call, size_t weights, size_t scale, const char *what, size_t length)
{
    const prt_recurrent_geometry *geometry = call->geometry;
    const int64_t directions = (int64_t)geometry->directions, rows = (int64_t)(geometry->gates * geometry->hidden_size);

    if (!prt_input(call, scale) || !prt_input(call, scale + 1))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s lacks its scale or its zero point", what);

    const prt_shape spread = {call->inputs[scale]->shape.rank == 2 ? 2 : 1, {directions, rows}};

    PRT_TRY(prt_expect_type(call, weights, what, PRT_BYTE_TYPES));
    PRT_TRY(prt_expect_shape(call, call->inputs[weights], what, &(prt_shape){3, {directions, (int64_t)length, rows}}));
    PRT_TRY(prt_expect_operand(call, scale, "a scale", &spread));
    PRT_TRY(prt_expect_type(call, scale + 1, "a zero point", PRT_TYPE(call->inputs[weights]->type)));
    PRT_TRY(prt_expect_shape(call, call->inputs[scale + 1], "a zero point", &spread));
    return prt_check_known_scales(call, call->inputs[scale], "a scale");
}

static prt_status infer_quantized_lstm(prt_call *call)
{
    const prt_recurrent_geometry *geometry = call->geometry;

    PRT_TRY(prt_expect_rank(call, PRT_RECURRENT_R, "R", 3, 3));
    PRT_TRY(infer_sequence(call, call->inputs[PRT_RECURRENT_R]->shape.dims[1]));
    PRT_TRY(check_quantized_weights(call, PRT_RECURRENT_W, PRT_RECURRENT_W_SCALE, "W", geometry->input_size));
    return check_quantized_weights(call, PRT_RECURRENT_R, PRT_RECURRENT_R_SCALE, "R", geometry->hidden_size);
}

void prt_dequantize_gate_weights(const prt_tensor *weights, const prt_tensor *scales, const prt_tensor *zero_points,
                                 prt_type type, void *values)
{
    const size_t length = (size_t)weights->shape.dims[1], rows = (size_t)weights->shape.dims[2];

    for (size_t index = 0, count = prt_tensor_count(weights); index < count; index++) {
        const size_t direction = index / rows / length, row = direction * rows + index % rows;
        const size_t entry = scales->shape.rank == 2 ? row : direction;

        prt_store_double(values, type, row * length + index / rows % length,
                         (prt_get_double(weights, index) - prt_get_double(zero_points, entry)) *
                             prt_get_double(scales, entry));
    }
}

static const double *dequantize_weights(prt_call *call, size_t position, size_t scale)
{
    double *values = prt_scratch_matrix(call, 1, prt_tensor_count(call->inputs[position]));

    if (values)
        prt_dequantize_gate_weights(call->inputs[position], call->inputs[scale], call->inputs[scale + 1], PRT_FLOAT64,
                                    values);
    return values;
}

static prt_status run_quantized_lstm(prt_call *call)
{
    PRT_TRY(prt_check_scales(call, call->inputs[PRT_RECURRENT_W_SCALE], "W_scale"));
    PRT_TRY(prt_check_scales(call, call->inputs[PRT_RECURRENT_R_SCALE], "R_scale"));

    const double *w = dequantize_weights(call, PRT_RECURRENT_W, PRT_RECURRENT_W_SCALE);

    return run_with_weights(call, w, dequantize_weights(call, PRT_RECURRENT_R, PRT_RECURRENT_R_SCALE));
}

PRT_OPERATOR(microsoft, DynamicQuantizeLSTM, .since = 1, .subtype = PRT_CELL_LSTM, .types = PRT_TYPE(PRT_FLOAT32),
             .min_inputs = 3, .max_inputs = PRT_RECURRENT_R_SCALE + 2, .max_outputs = 3,
             .params_size = sizeof(prt_recurrent_params), .geometry_size = sizeof(prt_recurrent_geometry),
             .parse = parse_recurrent, .infer = infer_quantized_lstm, .run = run_quantized_lstm,
             .reduction_length = recurrent_reduction_length);
