/* RNN, GRU and LSTM with their default activations. The inputs' share of the gates is one product for all time steps,
 * which leaves each step a product with R and a few short passes. Directions, and rows of the batch, are independent.
 */
#include "kernels/ops/recurrent/recurrent.h"
#include "backends/simd/gemm/gemm.h"

#include <math.h>
#include <string.h>

enum { PANELS_AT_ONCE = 4 };

/* Each direction's packed weights are W, R, and for a GRU the hidden gate's R apart from the other two. */
typedef struct recurrence {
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
} recurrence;

static recurrence describe(const prt_step *step)
{
    const prt_recurrent_geometry *geometry = step->call.geometry;
    const size_t size = geometry->hidden_size;
    recurrence job = {.step = step,
                      .params = step->call.params,
                      .geometry = geometry,
                      .processor = prt_simd_processor(step),
                      .width = geometry->gates * size};

    job.input_weights = prt_panels_for(job.processor, geometry->input_size, job.width);
    job.state_weights = prt_panels_for(job.processor, size, job.params->cell == PRT_CELL_GRU ? 2 * size : job.width);
    if (job.params->cell == PRT_CELL_GRU)
        job.gated_weights = prt_panels_for(job.processor, size, size);
    job.direction_size = prt_panels_size(job.processor, &job.input_weights) +
                         prt_panels_size(job.processor, &job.state_weights) +
                         prt_panels_size(job.processor, &job.gated_weights);
    return job;
}

static void pack_weights(const recurrence *job, float *target)
{
    const prt_call *call = &job->step->call;
    const prt_matrix w = {call->inputs[PRT_RECURRENT_W]->data, 1, (ptrdiff_t)job->geometry->input_size};
    const prt_matrix r = {call->inputs[PRT_RECURRENT_R]->data, 1, (ptrdiff_t)job->geometry->hidden_size};

    for (size_t column = 0; column < job->geometry->directions * job->width; column += job->width) {
        const prt_panels *parts[] = {&job->input_weights, &job->state_weights, &job->gated_weights};
        const prt_matrix sources[] = {prt_matrix_from(w, 0, column), prt_matrix_from(r, 0, column),
                                      prt_matrix_from(r, 0, column + job->state_weights.columns)};

        for (size_t part = 0; part < PRT_COUNT(parts) && parts[part]->columns; part++) {
            prt_pack_matrices(job->step, parts[part], sources[part], 1, 1, 0, target);
            target += prt_panels_size(job->processor, parts[part]);
        }
    }
}

static void apply(const recurrence *job, prt_elementwise_function function, prt_block target, prt_block x, prt_block y)
{
    prt_map_kernels_for(job->processor->isa)
        ->functions[function](&(prt_map_job){.target = target, .x = prt_block_matrix(x), .y = prt_block_matrix(y)});
}

static void activate(const recurrence *job, prt_elementwise_function function, prt_block block)
{
    apply(job, function, block, block, block);
}

/* target += state * weights, or with a bias target = bias + state * weights. Every other step goes through the weights
 * backward, and so begins with those that are still in the cache. */
static void multiply_state(const recurrence *job, prt_block state, const prt_panels *weights, prt_block target,
                           const prt_finish *bias, bool is_backward)
{
    const prt_product product = {.processor = job->processor,
                                 .a = state.data,
                                 .a_stride = state.row_stride,
                                 .b = *weights,
                                 .c = target,
                                 .accumulates = !bias,
                                 .finish = bias};

    const size_t panels = prt_panel_count(weights);

    if (!is_backward) {
        prt_multiply(&product, 0, panels);
        return;
    }
    for (size_t group = prt_divide_up(panels, PANELS_AT_ONCE); group-- > 0;)
        prt_multiply(&product, group * PANELS_AT_ONCE, PRT_MIN((group + 1) * PANELS_AT_ONCE, panels));
}

/* Some rows of the batch, in one direction. */
typedef struct strand {
    prt_panels state_weights, gated_weights;
    prt_finish gated_bias;
    prt_block hidden, second;
    bool is_odd_step;
} strand;

static prt_block some_gates(prt_block gates, const strand *rows, size_t first, size_t count)
{
    return prt_block_part(gates, 0, gates.rows, first * rows->hidden.columns, count * rows->hidden.columns);
}

static void step_lstm(const recurrence *job, const strand *rows, prt_block gates)
{
    const prt_block input = some_gates(gates, rows, 0, 1), output = some_gates(gates, rows, 1, 1);
    const prt_block forget = some_gates(gates, rows, 2, 1), candidate = some_gates(gates, rows, 3, 1);

    multiply_state(job, rows->hidden, &rows->state_weights, gates, NULL, rows->is_odd_step);
    activate(job, PRT_SIGMOID, some_gates(gates, rows, 0, 3));
    activate(job, PRT_TANH, candidate);
    apply(job, PRT_MUL, forget, forget, rows->second);
    apply(job, PRT_MUL, input, input, candidate);
    apply(job, PRT_ADD, rows->second, input, forget);
    apply(job, PRT_TANH, candidate, rows->second, rows->second);
    apply(job, PRT_MUL, rows->hidden, output, candidate);
}

static void step_gru(const recurrence *job, const strand *rows, prt_block gates)
{
    const prt_block update = some_gates(gates, rows, 0, 1), reset = some_gates(gates, rows, 1, 1);
    const prt_block candidate = some_gates(gates, rows, 2, 1);

    multiply_state(job, rows->hidden, &rows->state_weights, some_gates(gates, rows, 0, 2), NULL, rows->is_odd_step);
    activate(job, PRT_SIGMOID, some_gates(gates, rows, 0, 2));
    if (job->params->linear_before_reset) {
        multiply_state(job, rows->hidden, &rows->gated_weights, rows->second, &rows->gated_bias, rows->is_odd_step);
        apply(job, PRT_MUL, reset, reset, rows->second);
        apply(job, PRT_ADD, candidate, candidate, reset);
    } else {
        apply(job, PRT_MUL, reset, reset, rows->hidden);
        multiply_state(job, reset, &rows->gated_weights, candidate, NULL, rows->is_odd_step);
    }
    activate(job, PRT_TANH, candidate);
    apply(job, PRT_SUB, rows->hidden, rows->hidden, candidate);
    apply(job, PRT_MUL, rows->hidden, rows->hidden, update);
    apply(job, PRT_ADD, rows->hidden, rows->hidden, candidate);
}

static void step_rnn(const recurrence *job, const strand *rows, prt_block gates)
{
    multiply_state(job, rows->hidden, &rows->state_weights, gates, NULL, rows->is_odd_step);
    apply(job, PRT_TANH, rows->hidden, gates, gates);
}

/* The rows of a strand in a tensor whose last axes are [directions, batch, hidden_size], or with batch_first in one
 * that is [batch, ..., directions, hidden_size]. */
static prt_block rows_in(const recurrence *job, const prt_tensor *tensor, size_t time, size_t direction, size_t first,
                         size_t count)
{
    const size_t rank = tensor->shape.rank;
    const bool batch_first = job->params->batch_first;
    const int64_t row_stride = tensor->strides[batch_first ? 0 : rank - 2];
    const int64_t offset = (int64_t)time * tensor->strides[batch_first] + (int64_t)first * row_stride +
                           (int64_t)direction * tensor->strides[rank - (batch_first ? 2 : 3)];

    return (prt_block){(float *)tensor->data + offset, row_stride, count, job->geometry->hidden_size};
}

static void copy_rows(prt_block target, const prt_block *source)
{
    for (size_t row = 0; row < target.rows; row++)
        if (source)
            memcpy(prt_block_part(target, row, 1, 0, 0).data, prt_block_part(*source, row, 1, 0, 0).data,
                   target.columns * sizeof(float));
        else
            memset(prt_block_part(target, row, 1, 0, 0).data, 0, target.columns * sizeof(float));
}

static strand begin_strand(const recurrence *job, size_t direction, size_t first, size_t count)
{
    const prt_tensor *bias = prt_input(&job->step->call, PRT_RECURRENT_BIAS);
    const size_t size = job->geometry->hidden_size, offset = (direction * job->geometry->batch + first) * size;
    strand rows = {.state_weights = job->state_weights,
                   .gated_weights = job->gated_weights,
                   .hidden = {job->hidden + offset, (ptrdiff_t)size, count, size},
                   .second = {job->second + offset, (ptrdiff_t)size, count, size}};

    rows.state_weights.data =
        job->weights + direction * job->direction_size + prt_panels_size(job->processor, &job->input_weights);
    rows.gated_weights.data = rows.state_weights.data + prt_panels_size(job->processor, &job->state_weights);
    if (bias)
        rows.gated_bias.bias = (const float *)bias->data + 2 * (direction + 1) * job->width - size;
    for (size_t state = 0; state < 2; state++) {
        const prt_tensor *initial = prt_input(&job->step->call, PRT_RECURRENT_INITIAL_HIDDEN + state);
        const prt_block source = initial ? rows_in(job, initial, 0, direction, first, count) : rows.hidden;

        copy_rows(state ? rows.second : rows.hidden, initial ? &source : NULL);
    }
    return rows;
}

/* The rows all last `length` steps. */
static void run_strand(const recurrence *job, size_t direction, size_t first, size_t count, size_t length)
{
    const prt_call *call = &job->step->call;
    const prt_recurrent_geometry *geometry = job->geometry;
    const bool is_reversed = direction == 1 || job->params->direction == PRT_DIRECTION_REVERSE;
    const size_t row_step = job->params->batch_first ? geometry->steps : 1;
    const size_t time_step = job->params->batch_first ? 1 : geometry->batch;
    strand rows = begin_strand(job, direction, first, count);

    for (size_t index = 0; index < geometry->steps; index++) {
        const size_t time = is_reversed && index < length ? length - 1 - index : index;
        const size_t row = direction * geometry->steps * geometry->batch + time * time_step + first * row_step;
        const prt_block gates = {job->gates + row * job->width, (ptrdiff_t)(row_step * job->width), count, job->width};

        rows.is_odd_step = index % 2;
        if (index < length)
            (job->params->cell == PRT_CELL_LSTM  ? step_lstm
             : job->params->cell == PRT_CELL_GRU ? step_gru
                                                 : step_rnn)(job, &rows, gates);
        copy_rows(rows_in(job, call->outputs[PRT_RECURRENT_Y], time, direction, first, count),
                  index < length ? &rows.hidden : NULL);
    }
    for (size_t state = 0; state < 2; state++)
        if (prt_output(call, PRT_RECURRENT_LAST_HIDDEN + state))
            copy_rows(rows_in(job, call->outputs[PRT_RECURRENT_LAST_HIDDEN + state], 0, direction, first, count),
                      length == 0 ? NULL
                      : state     ? &rows.second
                                  : &rows.hidden);
}

static size_t length_of(const recurrence *job, size_t row)
{
    const prt_tensor *lengths = prt_input(&job->step->call, PRT_RECURRENT_LENGTHS);

    return lengths ? (size_t)prt_get_integer(lengths, row) : job->geometry->steps;
}

/* Rows are counted over the directions. Neighbours of the same length go together. */
static void run_rows(void *data, size_t worker, size_t first, size_t end)
{
    const recurrence *job = data;
    const size_t batch = job->geometry->batch;

    (void)worker;
    for (size_t count; first < end; first += count) {
        const size_t row = first % batch;

        count = 1;
        while (first + count < end && row + count < batch && length_of(job, row + count) == length_of(job, row))
            count++;
        run_strand(job, first / batch, row, count, length_of(job, row));
    }
}

/* Panels are counted over the directions. */
static void project_inputs(void *data, size_t worker, prt_cells cells)
{
    const recurrence *job = data;
    const size_t each = prt_panel_count(&job->input_weights), depth = job->geometry->input_size;
    const size_t rows = job->geometry->steps * job->geometry->batch;
    prt_finish bias = {0};
    prt_product product = {.processor = job->processor,
                           .a = (const float *)job->step->call.inputs[PRT_RECURRENT_X]->data + cells.first_row * depth,
                           .a_stride = (ptrdiff_t)depth,
                           .b = job->input_weights,
                           .finish = &bias};

    (void)worker;
    for (size_t direction = cells.first_panel / each; direction * each < cells.end_panel; direction++) {
        bias.bias = job->biases + direction * job->width;
        product.b.data = job->weights + direction * job->direction_size;
        product.c = (prt_block){job->gates + (direction * rows + cells.first_row) * job->width, (ptrdiff_t)job->width,
                                cells.end_row - cells.first_row, job->width};
        prt_multiply(&product, PRT_MAX(cells.first_panel, direction * each) - direction * each,
                     PRT_MIN(cells.end_panel - direction * each, each));
    }
}

/* R's bias joins W's, except where the reset gate multiplies it. */
static void sum_biases(const recurrence *job)
{
    const prt_tensor *bias = prt_input(&job->step->call, PRT_RECURRENT_BIAS);
    const bool is_gated = job->params->cell == PRT_CELL_GRU && job->params->linear_before_reset;
    const prt_block sums = {job->biases, (ptrdiff_t)job->width, job->geometry->directions, job->width};
    prt_block half = {bias ? bias->data : NULL, 2 * sums.row_stride, sums.rows, sums.columns};

    copy_rows(sums, bias ? &half : NULL);
    if (!bias)
        return;
    half.data += job->width;
    apply(job, PRT_ADD, prt_block_part(sums, 0, sums.rows, 0, is_gated ? job->state_weights.columns : job->width), sums,
          half);
}

static bool has_constant_weights(const prt_call *call)
{
    return call->inputs[PRT_RECURRENT_W]->constness == PRT_CONSTANT &&
           call->inputs[PRT_RECURRENT_R]->constness == PRT_CONSTANT;
}

static prt_status run_recurrent(prt_step *step)
{
    recurrence job = describe(step);
    const prt_recurrent_geometry *geometry = job.geometry;
    const size_t rows = geometry->directions * geometry->batch;
    float *memory = step->workspace->data;

    PRT_TRY(prt_check_sequence_lengths(&step->call));
    job.weights = step->packed ? step->packed : memory;
    if (!step->packed) {
        pack_weights(&job, memory);
        memory += geometry->directions * job.direction_size;
    }
    job.gates = memory;
    job.biases = job.gates + rows * geometry->steps * job.width;
    job.hidden = job.biases + geometry->directions * job.width;
    job.second = job.hidden + rows * geometry->hidden_size;
    sum_biases(&job);

    const prt_grid grid = prt_product_grid(job.processor, geometry->steps * geometry->batch, geometry->input_size,
                                           &job.input_weights, geometry->directions);

    prt_split_grid(step, &grid, project_inputs, &job);
    prt_simd_split(step, rows, 1, rows * geometry->steps * job.width * geometry->hidden_size / job.processor->lanes,
                   run_rows, &job);
    return PRT_OK;
}

static prt_status pack_recurrent(prt_step *step, void **packed)
{
    const recurrence job = describe(step);

    if (!has_constant_weights(&step->call))
        return PRT_OK;
    *packed = prt_allocate_packed(step, prt_saturating_multiply(job.geometry->directions, job.direction_size));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    pack_weights(&job, *packed);
    return PRT_OK;
}

/* The workers share one workspace. */
static prt_status bind_recurrent(prt_step *step)
{
    const recurrence job = describe(step);
    const prt_recurrent_geometry *geometry = job.geometry;
    const size_t gates = prt_saturating_multiply((geometry->steps + 2) * geometry->batch + 1, job.width);
    const size_t floats = prt_saturating_add(gates, has_constant_weights(&step->call) ? 0 : job.direction_size);

    step->workspace_bytes = prt_saturating_multiply(floats, geometry->directions * sizeof(float));
    return step->workspace_bytes > PTRDIFF_MAX ? prt_out_of_memory(step->call.error) : PRT_OK;
}

const char *prt_simd_claim_recurrent(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "recurrent", .pack = pack_recurrent, .bind = bind_recurrent, .run = run_recurrent};
    const prt_call *call = &step->call;
    const prt_recurrent_params *params = call->params;

    if (call->outputs[0]->type != PRT_FLOAT32 || call->node->epilogue)
        return "the simd kernel is for float32, without an epilogue";
    if (prt_tensor_count(call->inputs[PRT_RECURRENT_X]) == 0 || prt_tensor_count(call->outputs[0]) == 0)
        return "an input is empty";
    if (!params->has_default_activations || !isinf(params->clip) || params->couple_input_forget ||
        prt_input(call, PRT_RECURRENT_PEEPHOLES))
        return "the simd kernel has the default activations, without clip, peepholes or coupled gates";
    claim->kernel = &kernel;
    if (has_constant_weights(call))
        claim->inputs[PRT_RECURRENT_W].layout = claim->inputs[PRT_RECURRENT_R].layout = PRT_LAYOUT_UNREAD;
    return NULL;
}

PRT_CLAIM(RECURRENT, prt_simd_claim_recurrent);
