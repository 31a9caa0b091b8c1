/* RNN, GRU and LSTM. One GEMM computes the inputs' part of the gates for all time steps. That leaves each step a GEMM
 * with R and a few short passes. Directions, and rows of the batch, are independent. */
#include "kernels/ops/recurrent/recurrent.h"
#include "backends/simd/gemm/gemm.h"

#include <math.h>
#include <string.h>

/* The specification's names for the activations. */
enum { F, G, H, ACTIVATIONS };

/* Each direction's packed weights are W, R, and for a GRU the hidden gate's R apart from the other two. */
typedef struct recurrent_args {
    const prt_step *step;
    const prt_recurrent_params *params;
    const prt_recurrent_geometry *geometry;
    const prt_processor *processor;
    prt_panels input_weights, state_weights, gated_weights;
    size_t direction_size, width; /* the floats of a direction's weights, and of a row of gates */

    const float *weights;
    float *gates;           /* [directions, X's rows, width] */
    float *biases;          /* [directions, width] */
    float *hidden, *second; /* [directions, batch, hidden_size]: the second is an LSTM's cell, or a GRU's scratch */
} recurrent_args;

static recurrent_args describe(const prt_step *step)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(&step->call, prt_recurrent_geometry);
    const size_t size = geometry->hidden_size;
    recurrent_args args = {.step = step,
                           .params = PRT_PARAMS(&step->call, prt_recurrent_params),
                           .geometry = geometry,
                           .processor = prt_simd_processor(step),
                           .width = geometry->gates * size};

    args.input_weights = prt_panels_for(args.processor, geometry->input_size, args.width);
    args.state_weights =
        prt_panels_for(args.processor, size, args.params->cell == PRT_CELL_GRU ? 2 * size : args.width);
    if (args.params->cell == PRT_CELL_GRU)
        args.gated_weights = prt_panels_for(args.processor, size, size);
    args.direction_size = prt_panels_size(args.processor, &args.input_weights) +
                          prt_panels_size(args.processor, &args.state_weights) +
                          prt_panels_size(args.processor, &args.gated_weights);
    return args;
}

static void pack_weights(const recurrent_args *args, float *target)
{
    const prt_call *call = &args->step->call;
    const prt_matrix w = {call->inputs[PRT_RECURRENT_W]->data, 1, (ptrdiff_t)args->geometry->input_size};
    const prt_matrix r = {call->inputs[PRT_RECURRENT_R]->data, 1, (ptrdiff_t)args->geometry->hidden_size};

    for (size_t column = 0; column < args->geometry->directions * args->width; column += args->width) {
        const prt_panels *parts[] = {&args->input_weights, &args->state_weights, &args->gated_weights};
        const prt_matrix sources[] = {prt_matrix_at(w, 0, column), prt_matrix_at(r, 0, column),
                                      prt_matrix_at(r, 0, column + args->state_weights.n)};

        for (size_t part = 0; part < PRT_COUNT(parts) && parts[part]->n; part++) {
            prt_pack_matrices(args->step, parts[part], sources[part], 1, 1, 0, target);
            target += prt_panels_size(args->processor, parts[part]);
        }
    }
}

static void apply(const recurrent_args *args, prt_elementwise_function function, prt_out_matrix target,
                  prt_out_matrix x, prt_out_matrix y)
{
    prt_elementwise_kernels_for(args->processor->isa)
        ->functions[function](&(prt_elementwise_args){.target = target, .x = prt_as_input(x), .y = prt_as_input(y)});
}

/* An activation as a stage of an elementwise chain. */
static prt_stage stage_of(const prt_gate_activation *activation)
{
    static const prt_elementwise_function functions[] = {[PRT_GATE_SIGMOID] = PRT_SIGMOID,
                                                         [PRT_GATE_TANH] = PRT_TANH,
                                                         [PRT_GATE_RELU] = PRT_RELU,
                                                         [PRT_GATE_AFFINE] = PRT_AFFINE,
                                                         [PRT_GATE_LEAKY_RELU] = PRT_LEAKY_RELU,
                                                         [PRT_GATE_THRESHOLDED_RELU] = PRT_THRESHOLDED_RELU,
                                                         [PRT_GATE_SCALED_TANH] = PRT_SCALED_TANH,
                                                         [PRT_GATE_HARD_SIGMOID] = PRT_HARD_SIGMOID,
                                                         [PRT_GATE_ELU] = PRT_ELU,
                                                         [PRT_GATE_SOFTSIGN] = PRT_SOFTSIGN,
                                                         [PRT_GATE_SOFTPLUS] = PRT_SOFTPLUS};

    return (prt_stage){
        .function = functions[activation->function], .alpha = activation->alpha, .beta = activation->beta};
}

/* Prepares the specification's f, g and h for one direction. False if one has no micro-kernel. */
static bool prepare_activations(prt_isa isa, const prt_recurrent_params *params, size_t direction,
                                prt_simd_stage *prepared)
{
    bool has_kernels = true;

    for (size_t index = 0; index < ACTIVATIONS; index++) {
        const prt_stage stage = stage_of(&params->activations[direction][index]);

        has_kernels &= prt_simd_stage_for(isa, &stage, &prepared[index]);
    }
    return has_kernels;
}

/* Replaces each value by `function` of it and the two parameters. */
static void apply_in_place(const recurrent_args *args, prt_elementwise_function function, prt_out_matrix values,
                           float alpha, float beta)
{
    prt_elementwise_kernels_for(args->processor->isa)
        ->functions[function](
            &(prt_elementwise_args){.target = values, .x = prt_as_input(values), .alpha = alpha, .beta = beta});
}

/* Clips and activates in place. */
static void activate(const recurrent_args *args, const prt_simd_stage *activation, prt_out_matrix gates)
{
    if (!isinf(args->params->clip))
        apply_in_place(args, PRT_CLIP, gates, -args->params->clip, args->params->clip);
    prt_simd_stage_apply(activation, prt_as_input(gates), gates, 0, 0);
}

/* target += state * weights, or with a bias target = bias + state * weights. Every other step goes through the weights
 * backward, and so begins with those that are still in the cache. */
static void multiply_state(const recurrent_args *args, prt_out_matrix state, const prt_panels *weights,
                           prt_out_matrix target, const prt_simd_epilogue *bias, bool is_backward)
{
    const prt_gemm gemm = {.processor = args->processor,
                           .a = state.data,
                           .a_stride = state.row_stride,
                           .b = *weights,
                           .c = target,
                           .accumulates = !bias,
                           .epilogue = bias};

    const size_t panels = prt_panel_count(weights);

    if (!is_backward) {
        prt_gemm_compute(&gemm, 0, panels);
        return;
    }
    for (size_t group = prt_divide_up(panels, PRT_RECURRENT_PANELS); group-- > 0;)
        prt_gemm_compute(&gemm, group * PRT_RECURRENT_PANELS, PRT_MIN((group + 1) * PRT_RECURRENT_PANELS, panels));
}

/* Some rows of the batch, in one direction. */
typedef struct batch_part {
    prt_panels state_weights, gated_weights;
    prt_simd_epilogue gated_bias;
    prt_simd_stage activations[ACTIVATIONS];
    prt_out_matrix hidden, second;
    prt_out_matrix peepholes; /* the same for every row; `data` is NULL without them */
    bool is_odd_step;
} batch_part;

/* The columns of `count` gates from number `first` on. */
static prt_out_matrix some_gates(prt_out_matrix gates, const batch_part *rows, size_t first, size_t count)
{
    return prt_submatrix(gates, 0, gates.rows, first * rows->hidden.columns, count * rows->hidden.columns);
}

/* Adds the cell, times a gate's peepholes, to that gate. It uses the hidden state as scratch. */
static void peep(const recurrent_args *args, const batch_part *rows, prt_out_matrix gates, size_t gate)
{
    const prt_out_matrix target = some_gates(gates, rows, gate, 1);

    apply(args, PRT_MUL, rows->hidden, rows->second, some_gates(rows->peepholes, rows, gate, 1));
    apply(args, PRT_ADD, target, target, rows->hidden);
}

static void round_hidden(const recurrent_args *args, prt_out_matrix hidden)
{
    const prt_recurrent_params *params = args->params;

    apply_in_place(args, PRT_AFFINE, hidden, 1 / params->hidden_scale, 0);
    apply_in_place(args, PRT_ROUND, hidden, 0, 0);
    apply_in_place(args, PRT_CLIP, hidden, params->hidden_low, params->hidden_high);
    apply_in_place(args, PRT_AFFINE, hidden, params->hidden_scale, 0);
}

static void step_lstm(const recurrent_args *args, const batch_part *rows, prt_out_matrix gates)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const prt_out_matrix input = some_gates(gates, rows, INPUT, 1), output = some_gates(gates, rows, OUTPUT, 1);
    const prt_out_matrix forget = some_gates(gates, rows, FORGET, 1), candidate = some_gates(gates, rows, CANDIDATE, 1);

    multiply_state(args, rows->hidden, &rows->state_weights, gates, NULL, rows->is_odd_step);
    if (rows->peepholes.data) {
        peep(args, rows, gates, INPUT);
        peep(args, rows, gates, FORGET);
        activate(args, &rows->activations[F], input);
        activate(args, &rows->activations[F], forget);
    } else {
        activate(args, &rows->activations[F], some_gates(gates, rows, INPUT, CANDIDATE));
    }
    if (args->params->couple_input_forget) {
        apply(args, PRT_IDENTITY, forget, input, input);
        apply_in_place(args, PRT_AFFINE, forget, -1, 1);
    }
    activate(args, &rows->activations[G], candidate);
    apply(args, PRT_MUL, forget, forget, rows->second);
    apply(args, PRT_MUL, input, input, candidate);
    apply(args, PRT_ADD, rows->second, input, forget);
    if (!isinf(args->params->cell_limit))
        apply_in_place(args, PRT_CLIP, rows->second, -args->params->cell_limit, args->params->cell_limit);
    if (rows->peepholes.data) {
        peep(args, rows, gates, OUTPUT);
        activate(args, &rows->activations[F], output);
    }
    prt_simd_stage_apply(&rows->activations[H], prt_as_input(rows->second), candidate, 0, 0);
    apply(args, PRT_MUL, rows->hidden, output, candidate);
    if (args->params->hidden_scale != 0)
        round_hidden(args, rows->hidden);
}

static void step_gru(const recurrent_args *args, const batch_part *rows, prt_out_matrix gates)
{
    const prt_out_matrix update = some_gates(gates, rows, 0, 1), reset = some_gates(gates, rows, 1, 1);
    const prt_out_matrix candidate = some_gates(gates, rows, 2, 1);

    multiply_state(args, rows->hidden, &rows->state_weights, some_gates(gates, rows, 0, 2), NULL, rows->is_odd_step);
    activate(args, &rows->activations[F], some_gates(gates, rows, 0, 2));
    if (args->params->linear_before_reset) {
        multiply_state(args, rows->hidden, &rows->gated_weights, rows->second, &rows->gated_bias, rows->is_odd_step);
        apply(args, PRT_MUL, reset, reset, rows->second);
        apply(args, PRT_ADD, candidate, candidate, reset);
    } else {
        apply(args, PRT_MUL, reset, reset, rows->hidden);
        multiply_state(args, reset, &rows->gated_weights, candidate, NULL, rows->is_odd_step);
    }
    activate(args, &rows->activations[G], candidate);
    apply(args, PRT_SUB, rows->hidden, rows->hidden, candidate);
    apply(args, PRT_MUL, rows->hidden, rows->hidden, update);
    apply(args, PRT_ADD, rows->hidden, rows->hidden, candidate);
}

static void step_rnn(const recurrent_args *args, const batch_part *rows, prt_out_matrix gates)
{
    multiply_state(args, rows->hidden, &rows->state_weights, gates, NULL, rows->is_odd_step);
    activate(args, &rows->activations[F], gates);
    apply(args, PRT_IDENTITY, rows->hidden, gates, gates);
}

static void round_by_range(const recurrent_args *args, prt_out_matrix hidden)
{
    for (size_t index = 0; index < hidden.rows; index++) {
        const prt_out_matrix row = prt_submatrix(hidden, index, 1, 0, hidden.columns);
        float low = 0, high = 0;

        for (size_t unit = 0; unit < row.columns; unit++) {
            low = PRT_MIN(low, row.data[unit]);
            high = PRT_MAX(high, row.data[unit]);
        }

        const float step = prt_rounding_step(args->params->hidden_rounding, low, high);
        apply_in_place(args, PRT_AFFINE, row, 1 / step, 0);
        apply_in_place(args, PRT_ROUND, row, 0, 0);
        apply_in_place(args, PRT_AFFINE, row, step, 0);
    }
}

static void step_cell(const recurrent_args *args, const batch_part *rows, prt_out_matrix gates)
{
    if (args->params->hidden_rounding != PRT_NOT_ROUNDED)
        round_by_range(args, rows->hidden);
    if (args->params->cell == PRT_CELL_LSTM)
        step_lstm(args, rows, gates);
    else if (args->params->cell == PRT_CELL_GRU)
        step_gru(args, rows, gates);
    else
        step_rnn(args, rows, gates);
}

/* Some rows of the batch in a tensor whose last axes are [directions, batch, hidden_size], or with batch_first in one
 * that is [batch, ..., directions, hidden_size]. */
static prt_out_matrix rows_in(const recurrent_args *args, const prt_tensor *tensor, size_t time, size_t direction,
                              size_t first, size_t count)
{
    const size_t rank = tensor->shape.rank;
    const bool batch_first = args->params->batch_first;
    const int64_t row_stride = tensor->strides[batch_first ? 0 : rank - 2];
    const int64_t offset = (int64_t)time * tensor->strides[batch_first ? 1 : 0] + (int64_t)first * row_stride +
                           (int64_t)direction * tensor->strides[rank - (batch_first ? 2 : 3)];

    return (prt_out_matrix){.data = (float *)tensor->data + offset,
                            .row_stride = row_stride,
                            .rows = count,
                            .columns = args->geometry->hidden_size};
}

/* Without a source, fills the target with zeros. */
static void copy_rows(prt_out_matrix target, const prt_out_matrix *source)
{
    for (size_t row = 0; row < target.rows; row++)
        if (source)
            memcpy(prt_submatrix(target, row, 1, 0, 0).data, prt_submatrix(*source, row, 1, 0, 0).data,
                   target.columns * sizeof(float));
        else
            memset(prt_submatrix(target, row, 1, 0, 0).data, 0, target.columns * sizeof(float));
}

static batch_part begin_part(const recurrent_args *args, size_t direction, size_t first, size_t count)
{
    const prt_tensor *bias = prt_input(&args->step->call, PRT_RECURRENT_BIAS);
    const prt_tensor *peepholes = prt_input(&args->step->call, PRT_RECURRENT_PEEPHOLES);
    const size_t size = args->geometry->hidden_size, offset = (direction * args->geometry->batch + first) * size;
    batch_part rows = {.state_weights = args->state_weights,
                       .gated_weights = args->gated_weights,
                       .hidden = prt_contiguous_matrix(args->hidden + offset, count, size),
                       .second = prt_contiguous_matrix(args->second + offset, count, size)};

    rows.state_weights.data =
        args->weights + direction * args->direction_size + prt_panels_size(args->processor, &args->input_weights);
    rows.gated_weights.data = rows.state_weights.data + prt_panels_size(args->processor, &args->state_weights);
    prepare_activations(args->processor->isa, args->params, direction, rows.activations);
    if (peepholes)
        rows.peepholes.data = (float *)peepholes->data + direction * 3 * size;
    if (bias) /* the last gate of R's half */
        rows.gated_bias.bias = (const float *)bias->data + 2 * (direction + 1) * args->width - size;
    for (size_t state = 0; state < 2; state++) {
        const prt_tensor *initial = prt_input(&args->step->call, PRT_RECURRENT_INITIAL_HIDDEN + state);
        const prt_out_matrix source = initial ? rows_in(args, initial, 0, direction, first, count) : rows.hidden;

        copy_rows(state ? rows.second : rows.hidden, initial ? &source : NULL);
    }
    return rows;
}

/* The rows all last `length` steps. */
static void run_part(const recurrent_args *args, size_t direction, size_t first, size_t count, size_t length)
{
    const prt_call *call = &args->step->call;
    const prt_recurrent_geometry *geometry = args->geometry;
    const bool is_reversed = direction == 1 || args->params->direction == PRT_DIRECTION_REVERSE;
    const size_t row_step = args->params->batch_first ? geometry->steps : 1;
    const size_t time_step = args->params->batch_first ? 1 : geometry->batch;
    batch_part rows = begin_part(args, direction, first, count);

    for (size_t index = 0; index < geometry->steps; index++) {
        const size_t time = is_reversed && index < length ? length - 1 - index : index;
        const size_t row = direction * geometry->steps * geometry->batch + time * time_step + first * row_step;
        const prt_out_matrix gates = {.data = args->gates + row * args->width,
                                      .row_stride = (ptrdiff_t)(row_step * args->width),
                                      .rows = count,
                                      .columns = args->width};

        rows.is_odd_step = index % 2;
        if (index < length)
            step_cell(args, &rows, gates);
        copy_rows(rows_in(args, call->outputs[PRT_RECURRENT_Y], time, direction, first, count),
                  index < length ? &rows.hidden : NULL);
    }
    for (size_t state = 0; state < 2; state++) {
        const prt_tensor *output = prt_output(call, PRT_RECURRENT_LAST_HIDDEN + state);
        const prt_out_matrix *last = state ? &rows.second : &rows.hidden;

        if (output)
            copy_rows(rows_in(args, output, 0, direction, first, count), length > 0 ? last : NULL);
    }
}

static size_t length_of(const recurrent_args *args, size_t row)
{
    const prt_tensor *lengths = prt_input(&args->step->call, PRT_RECURRENT_LENGTHS);

    return lengths ? (size_t)prt_get_integer(lengths, row) : args->geometry->steps;
}

/* Rows are counted over the directions. Neighbours of the same length go together. */
static void run_rows(void *data, size_t worker, size_t first, size_t end)
{
    const recurrent_args *args = data;
    const size_t batch = args->geometry->batch;

    (void)worker;
    for (size_t count; first < end; first += count) {
        const size_t row = first % batch;

        count = 1;
        while (first + count < end && row + count < batch && length_of(args, row + count) == length_of(args, row))
            count++;
        run_part(args, first / batch, row, count, length_of(args, row));
    }
}

/* Panels are counted over the directions. */
static void project_inputs(void *data, size_t worker, prt_cells cells)
{
    const recurrent_args *args = data;
    const size_t each = prt_panel_count(&args->input_weights), k = args->geometry->input_size;
    const size_t rows = args->geometry->steps * args->geometry->batch;
    prt_simd_epilogue bias = {0};
    prt_gemm gemm = {.processor = args->processor,
                     .a = (const float *)args->step->call.inputs[PRT_RECURRENT_X]->data + cells.first_row * k,
                     .a_stride = (ptrdiff_t)k,
                     .b = args->input_weights,
                     .epilogue = &bias};

    (void)worker;
    for (size_t direction = cells.first_panel / each; direction * each < cells.end_panel; direction++) {
        const prt_range panels = prt_range_in_group(cells.first_panel, cells.end_panel, direction, each);

        bias.bias = args->biases + direction * args->width;
        gemm.b.data = args->weights + direction * args->direction_size;
        gemm.c = prt_contiguous_matrix(args->gates + (direction * rows + cells.first_row) * args->width,
                                       cells.end_row - cells.first_row, args->width);
        prt_gemm_compute(&gemm, panels.first, panels.end);
    }
}

/* R's bias joins W's, except where the reset gate multiplies it. */
static void sum_biases(const recurrent_args *args)
{
    const prt_tensor *bias = prt_input(&args->step->call, PRT_RECURRENT_BIAS);
    const bool is_gated = args->params->cell == PRT_CELL_GRU && args->params->linear_before_reset;
    const prt_out_matrix sums = prt_contiguous_matrix(args->biases, args->geometry->directions, args->width);
    prt_out_matrix half = {.data = bias ? bias->data : NULL,
                           .row_stride = 2 * sums.row_stride,
                           .rows = sums.rows,
                           .columns = sums.columns};

    copy_rows(sums, bias ? &half : NULL);
    if (!bias)
        return;
    half.data += args->width;
    apply(args, PRT_ADD, prt_submatrix(sums, 0, sums.rows, 0, is_gated ? args->state_weights.n : args->width), sums,
          half);
}

static bool has_constant_weights(const prt_call *call)
{
    return call->inputs[PRT_RECURRENT_W]->constness == PRT_CONSTANT &&
           call->inputs[PRT_RECURRENT_R]->constness == PRT_CONSTANT;
}

static prt_status run_recurrent(prt_step *step)
{
    recurrent_args args = describe(step);
    const prt_recurrent_geometry *geometry = args.geometry;
    const size_t rows = geometry->directions * geometry->batch;
    float *memory = step->workspace->data;

    PRT_TRY(prt_check_sequence_lengths(&step->call));
    args.weights = step->packed ? step->packed : memory;
    if (!step->packed) {
        pack_weights(&args, memory);
        memory += geometry->directions * args.direction_size;
    }
    args.gates = memory;
    args.biases = args.gates + rows * geometry->steps * args.width;
    args.hidden = args.biases + geometry->directions * args.width;
    args.second = args.hidden + rows * geometry->hidden_size;
    sum_biases(&args);

    const prt_grid grid = prt_gemm_grid(args.processor, geometry->steps * geometry->batch, geometry->input_size,
                                        &args.input_weights, geometry->directions);

    /* Each range of rows reads R again in every time step, which takes at least as long as one row's arithmetic. */
    const size_t row_cycles = geometry->steps * args.width * geometry->hidden_size / args.processor->lanes;

    prt_split_grid(step, &grid, project_inputs, &args);
    prt_simd_split_with_setup(step, rows, 1, rows * row_cycles, row_cycles, run_rows, &args);
    return PRT_OK;
}

static prt_status pack_recurrent(prt_step *step, void **packed)
{
    const recurrent_args args = describe(step);

    if (!has_constant_weights(&step->call))
        return PRT_OK;
    *packed = prt_allocate_packed(step, prt_saturating_multiply(args.geometry->directions, args.direction_size));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    pack_weights(&args, *packed);
    return PRT_OK;
}

/* The workers share one workspace. */
static prt_status bind_recurrent(prt_step *step)
{
    const recurrent_args args = describe(step);
    const prt_recurrent_geometry *geometry = args.geometry;
    const size_t gates = prt_saturating_multiply((geometry->steps + 2) * geometry->batch + 1, args.width);
    const size_t floats = prt_saturating_add(gates, has_constant_weights(&step->call) ? 0 : args.direction_size);

    step->workspace_bytes = prt_saturating_multiply(floats, geometry->directions * sizeof(float));
    return step->workspace_bytes > PTRDIFF_MAX ? prt_out_of_memory(step->call.error) : PRT_OK;
}

const char *prt_simd_claim_recurrent(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "recurrent", .pack = pack_recurrent, .bind = bind_recurrent, .run = run_recurrent};
    const prt_call *call = &step->call;
    const prt_recurrent_params *params = PRT_PARAMS(call, prt_recurrent_params);

    if (call->outputs[0]->type != PRT_FLOAT32 || call->node->epilogue)
        return "the simd kernel is for float32, without an epilogue";
    if (prt_tensor_count(call->inputs[PRT_RECURRENT_X]) == 0 || prt_tensor_count(call->outputs[0]) == 0)
        return "an input is empty";
    for (size_t direction = 0; direction < PRT_COUNT(params->activations); direction++)
        if (!prepare_activations(prt_simd_isa(step), params, direction, (prt_simd_stage[ACTIVATIONS]){0}))
            return "an activation is a function that simd lacks";
    claim->kernel = &kernel;
    if (has_constant_weights(call))
        claim->inputs[PRT_RECURRENT_W].layout = claim->inputs[PRT_RECURRENT_R].layout = PRT_LAYOUT_UNREAD;
    return NULL;
}

PRT_CLAIM(RECURRENT, prt_simd_claim_recurrent);
