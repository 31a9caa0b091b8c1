/* The reference kernel of RNN, GRU and LSTM. Each task takes one sequence through all its steps in one direction. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/recurrent/recurrent.h"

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

/* Passes a NaN on. */
static double bounded(double x, double low, double high)
{
    return PRT_MIN(high, PRT_MAX(low, x));
}

static double gate(const cell_state *state, size_t function, double x)
{
    const double clip = state->params->clip;

    return activate(&state->activations[function], bounded(x, -clip, clip));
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

static double gate_input(const cell_state *state, size_t gate_number, size_t unit)
{
    return state->from_input[gate_number * state->size + unit] + state->from_hidden[gate_number * state->size + unit];
}

static void advance_gru(cell_state *state)
{
    enum { UPDATE, RESET, CANDIDATE };
    const size_t size = state->size;

    for (size_t unit = 0; unit < size; unit++) {
        const double reset = gate(state, FUNCTION_F, gate_input(state, RESET, unit));

        state->reset_hidden[unit] = reset * state->hidden[unit];
        state->from_hidden[CANDIDATE * size + unit] *= reset;
    }
    if (!state->params->linear_before_reset)
        project(state->r, state->r_bias, state->reset_hidden, size, CANDIDATE * size, (CANDIDATE + 1) * size,
                state->from_hidden);
    for (size_t unit = 0; unit < size; unit++) {
        const double update = gate(state, FUNCTION_F, gate_input(state, UPDATE, unit));

        state->hidden[unit] =
            (1 - update) * gate(state, FUNCTION_G, gate_input(state, CANDIDATE, unit)) + update * state->hidden[unit];
    }
}

static double peephole_gate(const cell_state *state, size_t gate_number, size_t unit)
{
    const double peep = state->peepholes ? state->peepholes[gate_number * state->size + unit] * state->cell[unit] : 0;

    return gate(state, FUNCTION_F, gate_input(state, gate_number, unit) + peep);
}

static void advance_lstm(cell_state *state)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const prt_recurrent_params *params = state->params;

    for (size_t unit = 0; unit < state->size; unit++) {
        const double input = peephole_gate(state, INPUT, unit);
        const double forget = params->couple_input_forget ? 1 - input : peephole_gate(state, FORGET, unit);
        const double candidate = gate(state, FUNCTION_G, gate_input(state, CANDIDATE, unit));

        state->cell[unit] =
            bounded(forget * state->cell[unit] + input * candidate, -params->cell_limit, params->cell_limit);

        double hidden =
            peephole_gate(state, OUTPUT, unit) * activate(&state->activations[FUNCTION_H], state->cell[unit]);
        if (params->hidden_scale != 0)
            hidden = params->hidden_scale *
                     bounded(nearbyint(hidden / params->hidden_scale), params->hidden_low, params->hidden_high);
        state->hidden[unit] = hidden;
    }
}

static void round_by_range(cell_state *state)
{
    double low = 0, high = 0;

    for (size_t unit = 0; unit < state->size; unit++) {
        low = fmin(low, state->hidden[unit]);
        high = fmax(high, state->hidden[unit]);
    }

    const double step = prt_rounding_step(state->params->hidden_rounding, (float)low, (float)high);
    for (size_t unit = 0; unit < state->size; unit++)
        state->hidden[unit] = step * nearbyint(state->hidden[unit] / step);
}

static void advance(cell_state *state, const prt_recurrent_geometry *geometry, const double *input)
{
    const size_t rows = geometry->gates * state->size;

    if (state->params->hidden_rounding != PRT_NOT_ROUNDED)
        round_by_range(state);
    project(state->w, state->w_bias, input, geometry->input_size, 0, rows, state->from_input);
    project(state->r, state->r_bias, state->hidden, state->size, 0, rows, state->from_hidden);
    if (state->params->cell == PRT_CELL_GRU)
        advance_gru(state);
    else if (state->params->cell == PRT_CELL_LSTM)
        advance_lstm(state);
    else
        for (size_t unit = 0; unit < state->size; unit++)
            state->hidden[unit] = gate(state, FUNCTION_F, gate_input(state, 0, unit));
}

typedef struct recurrent_args {
    prt_call *call;
    const double *input, *w, *r, *bias, *peepholes;
    double *memory; /* for each worker: MEMORY_ROWS arrays of gates */
} recurrent_args;

enum { MEMORY_ROWS = 5 };

static cell_state begin_state(const recurrent_args *args, size_t worker, size_t direction)
{
    const prt_recurrent_params *params = PRT_PARAMS(args->call, prt_recurrent_params);
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(args->call, prt_recurrent_geometry);
    const size_t size = geometry->hidden_size, rows = geometry->gates * size;
    double *memory = args->memory + worker * MEMORY_ROWS * rows;

    memset(memory, 0, MEMORY_ROWS * rows * sizeof *memory);
    return (cell_state){.params = params,
                        .activations = params->activations[direction],
                        .size = size,
                        .w = args->w + direction * rows * geometry->input_size,
                        .r = args->r + direction * rows * size,
                        .w_bias = args->bias + 2 * direction * rows,
                        .r_bias = args->bias + (2 * direction + 1) * rows,
                        .peepholes = args->peepholes ? args->peepholes + 3 * direction * size : NULL,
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
    const recurrent_args *args = data;
    const prt_call *call = args->call;
    const prt_recurrent_params *params = PRT_PARAMS(call, prt_recurrent_params);
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);
    const prt_tensor *lengths = prt_input(call, PRT_RECURRENT_LENGTHS);
    const size_t direction = index / geometry->batch, item = index % geometry->batch;
    const size_t length = lengths ? (size_t)prt_get_integer(lengths, item) : geometry->steps;
    const size_t state_row = params->batch_first ? item * geometry->directions + direction : index;
    const bool backward = direction == 1 || params->direction == PRT_DIRECTION_REVERSE;
    cell_state state = begin_state(args, worker, direction);

    if (length > 0 || !lengths) {
        load_state(prt_input(call, PRT_RECURRENT_INITIAL_HIDDEN), state_row, state.size, state.hidden);
        load_state(prt_input(call, PRT_RECURRENT_INITIAL_CELL), state_row, state.size, state.cell);
    }
    for (size_t count = 0; count < length; count++) {
        const size_t step = backward ? length - 1 - count : count;
        const size_t input_row = params->batch_first ? item * geometry->steps + step : step * geometry->batch + item;
        const size_t output_row = params->batch_first ? input_row * geometry->directions + direction
                                                      : step * geometry->directions * geometry->batch + index;

        advance(&state, geometry, args->input + input_row * geometry->input_size);
        store_state(call->outputs[PRT_RECURRENT_Y], output_row, state.size, state.hidden);
    }
    store_state(prt_output(call, PRT_RECURRENT_LAST_HIDDEN), state_row, state.size, state.hidden);
    store_state(prt_output(call, PRT_RECURRENT_LAST_CELL), state_row, state.size, state.cell);
}

prt_status prt_check_sequence_lengths(const prt_call *call)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);
    const prt_tensor *lengths = prt_input(call, PRT_RECURRENT_LENGTHS);

    for (size_t item = 0; lengths && item < geometry->batch; item++)
        if ((uint64_t)prt_get_integer(lengths, item) > geometry->steps)
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "sequence_lens has the entry %" PRId64 ", but X has %zu steps",
                            prt_get_integer(lengths, item), geometry->steps);
    return PRT_OK;
}

prt_status prt_run_recurrent_with(prt_call *call, const double *w, const double *r)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);
    const prt_tensor *bias = prt_input(call, PRT_RECURRENT_BIAS), *peepholes = prt_input(call, PRT_RECURRENT_PEEPHOLES);
    const size_t rows = geometry->gates * geometry->hidden_size;
    recurrent_args args = {.call = call,
                           .input = prt_scratch_copy(call, call->inputs[PRT_RECURRENT_X]),
                           .w = w,
                           .r = r,
                           .bias = bias ? prt_scratch_copy(call, bias)
                                        : prt_scratch_matrix(call, 2 * geometry->directions, rows),
                           .peepholes = peepholes ? prt_scratch_copy(call, peepholes) : NULL,
                           .memory = prt_scratch_matrix(call, prt_worker_count(call) * MEMORY_ROWS, rows)};

    PRT_TRY(prt_check_sequence_lengths(call));
    if (!args.input || !w || !r || !args.bias || (peepholes && !args.peepholes) || !args.memory)
        return prt_out_of_memory(call->error);
    if (prt_tensor_count(call->outputs[PRT_RECURRENT_Y]) > 0)
        memset(call->outputs[PRT_RECURRENT_Y]->data, 0, prt_tensor_bytes(call->outputs[PRT_RECURRENT_Y]));
    prt_parallel_for(call, geometry->directions * geometry->batch, run_sequence, &args);
    return PRT_OK;
}
