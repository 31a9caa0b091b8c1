/* Resize, row by row. A row reaches out to the innermost axis that changes, and is resampled along it. An output row
 * blends the few input rows that the axes outside it select. If the rows grow in number, each is resampled once and
 * kept for the blends that need it. Otherwise they are blended first. */
#include "backends/simd/image/resize.h"
#include "backends/simd/halves/halves.h"

#include <math.h>

#include "backends/simd/int8/int8.h"
#include "kernels/simd/baseline/copy.h"

typedef struct resize_state {
    const prt_step *step;
    prt_resized_axis axes[PRT_MAX_RANK]; /* from the innermost that changes, outward */
    size_t axis_count, row_axes;         /* a small plane is one row, of two axes */
    size_t width;                        /* the floats at each position of the first axis */
    size_t input_floats, output_floats;  /* of a row */
    size_t rows, taps;                   /* of the output, and the input rows that each blends */
    prt_permute_args permutes;
    bool blends_first;
    size_t slots, slot_floats; /* the rows that a worker keeps. It has two more to work in */
} resize_state;

static void list_axes(const prt_call *call, const uint8_t *order, resize_state *state)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    const prt_shape *input = &call->inputs[0]->shape, *output = &call->outputs[0]->shape;

    *state = (resize_state){.width = 1, .row_axes = 1};
    for (size_t place = input->rank; place-- > 0;) {
        const size_t axis = order[place];

        if (geometry->axes[axis].is_identity && state->axis_count == 0 && place > 0)
            state->width *= (size_t)input->dims[axis];
        else if (state->axis_count == 0 || !geometry->axes[axis].is_identity || input->dims[axis] > 1)
            state->axes[state->axis_count++] =
                (prt_resized_axis){&geometry->axes[axis], (size_t)input->dims[axis], (size_t)output->dims[axis]};
    }
}

static prt_status plan_rows(prt_step *step, resize_state *state)
{
    const size_t lanes = prt_simd_processor(step)->lanes;
    const prt_resized_axis *axes = state->axes;

    if (2 * state->width > lanes)
        return PRT_OK;
    if (state->axis_count > 1 && axes[0].output * state->width <= PRT_MAX_JOINED_LINE && !axes[1].table->is_identity &&
        !PRT_GEOMETRY(&step->call, prt_resize_geometry)->extrapolates)
        PRT_TRY(prt_plan_permutes(step, axes, 2, state->width, lanes / 2, &state->permutes));
    if (state->permutes.block == 0)
        return prt_plan_permutes(step, axes, 1, state->width, PRT_MAX(state->width + 1, PRT_MIN_PERMUTED_BLOCK),
                                 &state->permutes);
    state->row_axes = 2;
    return PRT_OK;
}

/* The lists of a row_buffers, which follow its rows. */
static size_t bookkeeping_floats(const resize_state *state)
{
    return prt_saturating_multiply(state->taps, (3 * sizeof(size_t) + sizeof(float *) + sizeof(float)) / sizeof(float));
}

static prt_status bind_resize(prt_step *step)
{
    resize_state *state = PRT_STATE(step, resize_state);
    uint8_t order[PRT_MAX_RANK];
    size_t input_rows = 1;

    prt_shared_order(&step->call, order);
    list_axes(&step->call, order, state);
    PRT_TRY(plan_rows(step, state));
    state->input_floats = state->output_floats = state->width;
    state->rows = state->taps = 1;
    for (size_t index = 0; index < state->axis_count; index++) {
        const prt_resized_axis *axis = &state->axes[index];

        if (index < state->row_axes) {
            state->input_floats *= axis->input;
            state->output_floats *= axis->output;
        } else {
            input_rows *= axis->input;
            state->rows *= axis->output;
            state->taps = prt_saturating_multiply(state->taps, axis->table->taps);
        }
    }
    state->blends_first =
        state->rows <= input_rows && (state->taps == 1 || state->width < prt_simd_processor(step)->lanes ||
                                      state->input_floats <= state->output_floats * state->axes[0].table->taps);
    state->slots = state->blends_first && step->call.inputs[0]->type == PRT_FLOAT32 ? 0 : state->taps;
    state->slot_floats =
        prt_round_up(PRT_MAX(state->input_floats, state->output_floats), PRT_MAX_LANES) + PRT_MAX_LANES;
    return prt_simd_reserve(
        step, prt_saturating_add(prt_saturating_multiply(prt_saturating_add(state->slots, 2), state->slot_floats),
                                 bookkeeping_floats(state)));
}

/* ---- Running ---- */

typedef struct row_buffers {
    float *slots, *spare, *results;
    size_t *held;            /* the input row in each slot */
    size_t *sources, *homes; /* of each tap: its input row, and its slot */
    const float **rows;
    float *weights;
} row_buffers;

static void resample(const resize_state *state, const float *source, float *target)
{
    const prt_interpolate_kernels *kernels = prt_interpolate_kernels_for(prt_simd_isa(state->step));
    const prt_resized_axis *axis = &state->axes[0];

    if (state->permutes.block > 0)
        kernels->permute(&state->permutes, source, target);
    else if (!axis->table->weights)
        prt_gather_items((const char *)source, (ptrdiff_t)(state->width * sizeof(float)), axis->table->indices,
                         axis->output, state->width * sizeof(float), (char *)target);
    else
        kernels->resample(&(prt_resample_args){.positions = axis->output,
                                               .taps = axis->table->taps,
                                               .width = state->width,
                                               .indices = axis->table->indices,
                                               .weights = axis->table->weights},
                          source, target);
}

static void load_integers(const resize_state *state, size_t row, float *target)
{
    const prt_tensor *input = state->step->call.inputs[0];
    const size_t count = state->input_floats;

    if (input->type == PRT_INT32) {
        for (size_t index = 0; index < count; index++)
            target[index] = (float)((const int32_t *)input->data)[row * count + index];
        return;
    }

    prt_int8_source bytes = prt_int8_source_of(input, 0);

    bytes.data += row * count;
    prt_int8_kernels_of(state->step)->dequantize(&bytes, count, 1, target);
}

static void store_integers(const resize_state *state, const float *results, size_t row)
{
    const prt_tensor *output = state->step->call.outputs[0];
    const size_t count = state->output_floats;

    if (output->type == PRT_INT32) {
        for (size_t index = 0; index < count; index++)
            ((int32_t *)output->data)[row * count + index] = (int32_t)rintf(results[index]);
        return;
    }

    const prt_quantization whole_numbers = prt_read_quantization(output->type, NULL, NULL);

    prt_int8_kernels_of(state->step)->quantize(results, count, &whole_numbers, (uint8_t *)output->data + row * count);
}

/* An input row as the blend needs it: as floats, and resampled unless the blend comes first. */
static const float *prepare_row(const resize_state *state, const row_buffers *buffers, size_t row, size_t slot)
{
    const prt_tensor *input = state->step->call.inputs[0];
    const float *floats = input->type == PRT_FLOAT32 ? (const float *)input->data + row * state->input_floats : NULL;

    if (state->slots == 0)
        return floats;

    float *kept = buffers->slots + slot * state->slot_floats;
    float *converted = state->blends_first ? kept : buffers->spare;

    if (buffers->held[slot] == row)
        return kept;
    buffers->held[slot] = row;
    if (!floats)
        load_integers(state, row, converted);
    if (!state->blends_first)
        resample(state, floats ? floats : converted, kept);
    return kept;
}

/* Multiplies out the taps of the outer axes. Those of one axis are neighbours, so no two rows need the same slot.
 * Returns false if the row lies outside the input. */
static bool list_taps(const resize_state *state, const size_t *position, const row_buffers *buffers)
{
    size_t count = 1;

    buffers->sources[0] = buffers->homes[0] = 0;
    buffers->weights[0] = 1;
    for (size_t index = state->axis_count; index-- > state->row_axes;) {
        const prt_resized_axis *axis = &state->axes[index];
        const size_t taps = axis->table->taps;

        if (axis->table->outside && axis->table->outside[position[index]])
            return false;
        for (size_t tap = taps; tap-- > 0;) {
            const size_t entry = position[index] * taps + tap;
            const uint32_t source = (uint32_t)axis->table->indices[entry];
            const size_t home = taps <= 2 ? source & (taps - 1) : source % (uint32_t)taps;

            for (size_t known = 0; known < count; known++) {
                buffers->sources[tap * count + known] = buffers->sources[known] * axis->input + source;
                buffers->homes[tap * count + known] = buffers->homes[known] * taps + home;
                buffers->weights[tap * count + known] = buffers->weights[known] * prt_resize_weight(axis->table, entry);
            }
        }
        count *= taps;
    }
    return true;
}

static void make_row(const resize_state *state, const size_t *position, const row_buffers *buffers, float *target)
{
    const prt_interpolate_kernels *kernels = prt_interpolate_kernels_for(prt_simd_isa(state->step));
    const float *fill = &PRT_GEOMETRY(&state->step->call, prt_resize_geometry)->extrapolation_value;
    const uint8_t *outside = state->axes[0].table->outside;

    if (!list_taps(state, position, buffers)) {
        prt_repeat_item(fill, state->output_floats, sizeof *fill, (char *)target);
        return;
    }
    for (size_t tap = 0; tap < state->taps; tap++)
        buffers->rows[tap] = prepare_row(state, buffers, buffers->sources[tap], buffers->homes[tap]);
    if (!state->blends_first) {
        kernels->blend(buffers->rows, buffers->weights, state->taps, state->output_floats, target);
    } else if (state->taps == 1) {
        resample(state, buffers->rows[0], target);
    } else {
        kernels->blend(buffers->rows, buffers->weights, state->taps, state->input_floats, buffers->spare);
        resample(state, buffers->spare, target);
    }
    for (size_t x = 0; outside && x < state->axes[0].output; x++)
        for (size_t part = 0; outside[x] && part < state->width; part++)
            target[x * state->width + part] = *fill;
}

static row_buffers buffers_of(const resize_state *state, size_t worker)
{
    row_buffers buffers = {.slots = prt_simd_scratch(state->step, worker)};

    buffers.spare = buffers.slots + state->slots * state->slot_floats;
    buffers.results = buffers.spare + state->slot_floats;
    buffers.held = (size_t *)(buffers.results + state->slot_floats);
    buffers.sources = buffers.held + state->taps;
    buffers.homes = buffers.sources + state->taps;
    buffers.rows = (const float **)(buffers.homes + state->taps);
    buffers.weights = (float *)(buffers.rows + state->taps);
    for (size_t slot = 0; slot < state->taps; slot++)
        buffers.held[slot] = SIZE_MAX;
    return buffers;
}

static void resize_rows(void *data, size_t worker, size_t first, size_t end)
{
    const resize_state *state = data;
    const prt_tensor *output = state->step->call.outputs[0];
    const row_buffers buffers = buffers_of(state, worker);
    size_t position[PRT_MAX_RANK] = {0};

    for (size_t index = state->row_axes, rest = first; index < state->axis_count; rest /= state->axes[index++].output)
        position[index] = rest % state->axes[index].output;
    for (size_t row = first; row < end; row++) {
        const size_t offset = row * state->output_floats;

        make_row(state, position, &buffers,
                 output->type == PRT_FLOAT32 ? (float *)output->data + offset : buffers.results);
        if (output->type != PRT_FLOAT32)
            store_integers(state, buffers.results, row);
        for (size_t index = state->row_axes; index < state->axis_count; position[index++] = 0)
            if (++position[index] < state->axes[index].output)
                break;
    }
}

/* Whether an int32 tensor's values leave float32 enough bits for the fractions that decide the rounding. */
static bool has_small_values(const prt_tensor *tensor)
{
    enum { LARGEST = 1 << 12 };
    const int32_t *values = tensor->data;

    for (size_t index = prt_tensor_count(tensor); index-- > 0;)
        if (values[index] < -LARGEST || values[index] > LARGEST)
            return false;
    return true;
}

static prt_status run_resize(prt_step *step)
{
    resize_state *state = PRT_STATE(step, resize_state);
    const size_t elements = prt_tensor_count(step->call.outputs[0]) + prt_tensor_count(step->call.inputs[0]);

    if (step->call.inputs[0]->type == PRT_INT32 && !has_small_values(step->call.inputs[0]))
        return step->call.node->op->run(&step->call);
    state->step = step;
    prt_simd_split(step, state->rows, 1, elements / PRT_RESIZE_PER_CYCLE, resize_rows, state);
    return PRT_OK;
}

/* Whether permutes beat copying an item at a time. */
static bool has_narrow_floats(const prt_step *step, const uint8_t *order)
{
    resize_state trial;

    list_axes(&step->call, order, &trial);
    return !prt_simd_refuse_unless_bare(step) && 4 * trial.width <= prt_simd_processor(step)->lanes &&
           trial.axes[0].input < 4 * trial.axes[0].output;
}

const char *prt_simd_claim_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "resize", .state_size = sizeof(resize_state), .bind = bind_resize, .run = run_resize};
    const prt_call *call = &step->call;
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    const prt_tensor *input = call->inputs[0], *output = call->outputs[0];
    prt_layout_request layout = prt_layout_like(input);
    bool only_copies = input->type == output->type;

    if (input->shape.rank == 0 || prt_tensor_count(input) == 0 || prt_tensor_count(output) == 0)
        return "a tensor is a scalar, or empty";

    /* What the graph returns must be contiguous, and of an enlargement's two tensors the input is cheaper to
     * reorder. */
    if (step->prefers_contiguous && prt_tensor_count(output) > prt_tensor_count(input))
        prt_order_contiguous(input->shape.rank, layout.order);
    for (size_t axis = 0; axis < input->shape.rank; axis++)
        only_copies &= geometry->axes[axis].taps == 1;
    if (only_copies && prt_simd_may_use_halves(step) && input->stored == PRT_FLOAT16)
        return prt_simd_claim_nearest_resize(step, claim);
    claim->kernel = prt_doubling_kernel(call, layout.order);
    if (claim->kernel) {
        claim->inputs[0] = claim->outputs[0] = layout;
        return NULL;
    }
    if (only_copies && !has_narrow_floats(step, layout.order))
        return prt_simd_claim_nearest_resize(step, claim);
    if (input->type == PRT_INT32 && geometry->mode == PRT_RESIZE_LINEAR && !geometry->extrapolates)
        layout = (prt_layout_request){.layout = PRT_LAYOUT_CONTIGUOUS}; /* which the reference kernel needs */
    else if (!prt_type_in(input->type, PRT_BYTE_TYPES | PRT_TYPE(PRT_FLOAT32)))
        return "the simd kernel is for float32, 8-bit types, and int32 in linear mode";
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = layout;
    return NULL;
}

PRT_CLAIM(RESIZE, prt_simd_claim_resize);
