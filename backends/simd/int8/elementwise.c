/* Sums, products, tables, Concat and Softmax on 8-bit tensors. */
#include "backends/simd/int8/int8.h"
#include "kernels/ops/quantized/qlinear.h"

#include <string.h>

/* ---- Sums and products ---- */

/* The output's axes from the outermost in memory, merged where both operands allow. The last is one run. */
typedef struct binary_state {
    prt_byte_binary binary;
    prt_shape shape;
    prt_matrix_strides strides[2];
    size_t run;
} binary_state;

static void merge_axes(binary_state *state, const prt_call *call)
{
    const prt_tensor *output = call->outputs[0];
    int64_t strides[2][PRT_MAX_RANK], *a = state->strides[0].batch, *b = state->strides[1].batch;
    uint8_t order[PRT_MAX_RANK];
    size_t rank = 0;

    prt_order_of(output, order);
    for (size_t operand = 0; operand < 2; operand++)
        prt_broadcast_strides(prt_operand(call, operand), &output->shape, strides[operand]);
    for (size_t index = 0; index < output->shape.rank; index++) {
        const int64_t length = output->shape.dims[order[index]];
        const int64_t a_stride = strides[0][order[index]], b_stride = strides[1][order[index]];

        if (length == 1)
            continue;
        if (rank > 0 && a[rank - 1] == a_stride * length && b[rank - 1] == b_stride * length)
            state->shape.dims[rank - 1] *= length;
        else
            state->shape.dims[rank++] = length;
        a[rank - 1] = a_stride;
        b[rank - 1] = b_stride;
    }
    state->shape.rank = rank;
}

static prt_status bind_binary(prt_step *step)
{
    const prt_integer_params *params = step->call.params;
    binary_state *state = step->state;

    merge_axes(state, &step->call);
    state->run = state->shape.rank ? (size_t)state->shape.dims[--state->shape.rank] : 1;
    for (size_t operand = 0; operand < 2; operand++) {
        state->binary.operands[operand] = prt_byte_source_of(prt_operand(&step->call, operand),
                                                             prt_operand_quantization(&step->call, operand).zero_point);
        state->binary.repeats[operand] = state->run == 1 || state->strides[operand].batch[state->shape.rank] == 0;
    }
    state->binary.multiplies = params->function == PRT_INTEGER_MULTIPLY;
    state->binary.result = prt_result_quantization(&step->call);
    prt_binary_factors(&step->call, state->binary.factors);
    return PRT_OK;
}

static void combine_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const binary_state *state = step->state;
    const uint8_t *starts[2] = {prt_operand(&step->call, 0)->data, prt_operand(&step->call, 1)->data};
    prt_byte_binary binary = state->binary;

    (void)worker;
    while (first < end) {
        const size_t within = first % state->run, count = PRT_MIN(state->run - within, end - first);

        for (size_t operand = 0; operand < 2; operand++)
            binary.operands[operand].data =
                starts[operand] + (binary.repeats[operand] ? 0 : within) +
                prt_matrix_offset(&state->shape, &state->strides[operand], first / state->run);
        prt_step_byte_kernels(step)->combine(&binary, count, (uint8_t *)step->call.outputs[0]->data + first);
        first += count;
    }
}

static prt_status run_binary(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_ALIGNMENT, count / 4, combine_range, step);
    return PRT_OK;
}

static const prt_kernel binary_kernel = {
    .name = "int8_binary", .state_size = sizeof(binary_state), .bind = bind_binary, .run = run_binary};

static size_t count_long_axes(const prt_shape *shape)
{
    size_t count = 0;

    for (size_t axis = 0; axis < shape->rank; axis++)
        count += shape->dims[axis] != 1;
    return count;
}

/* Everything takes the order of a whole operand, so that along a run each operand is consecutive or repeats. An
 * operand of lower rank stays plain, which suits every order only if it is a vector. */
const char *prt_simd_claim_integer_binary(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    const prt_shape *shape = &call->outputs[0]->shape;
    prt_layout_request want = {0}, unused;

    for (size_t operand = 2; operand-- > 0;) {
        const prt_tensor *input = prt_operand(call, operand);

        if (prt_shape_equal(&input->shape, shape) &&
            (input->constness == PRT_DATA || want.layout == PRT_LAYOUT_CONTIGUOUS))
            prt_keep_dense_order(input, &want, &unused);
    }
    for (size_t operand = 0; operand < 2; operand++)
        if (prt_operand(call, operand)->shape.rank < shape->rank &&
            count_long_axes(&prt_operand(call, operand)->shape) > 1)
            want.layout = PRT_LAYOUT_CONTIGUOUS;
    for (size_t operand = 0; operand < 2; operand++)
        if (prt_operand(call, operand)->shape.rank == shape->rank)
            claim->inputs[prt_operand_position(call, operand)] = want;
    claim->outputs[0] = want;
    claim->kernel = &binary_kernel;
    return prt_integer_refusal(call);
}

PRT_CLAIM(INTEGER_BINARY, prt_simd_claim_integer_binary);

/* ---- Tables and Concat ---- */

typedef struct byte_table {
    uint8_t entries[PRT_LOOKUP_SIZE];
    bool changes;
} byte_table;

static prt_status pack_tables(prt_step *step, void **packed)
{
    const size_t count = prt_operand_count(&step->call);
    byte_table *tables = *packed = prt_allocate(step->allocator, count, sizeof *tables);

    if (!tables)
        return prt_out_of_memory(step->call.error);
    for (size_t operand = 0; operand < count; operand++)
        tables[operand].changes = prt_fill_lookup(&step->call, operand, tables[operand].entries);
    return PRT_OK;
}

static void look_up_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;

    (void)worker;
    prt_step_byte_kernels(step)->look_up(((const byte_table *)step->packed)->entries,
                                         (const uint8_t *)step->call.inputs[0]->data + first, end - first,
                                         (uint8_t *)step->call.outputs[0]->data + first);
}

static prt_status run_lookup(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_ALIGNMENT, count / 4, look_up_range, step);
    return PRT_OK;
}

static const prt_kernel lookup_kernel = {.name = "int8_lookup", .pack = pack_tables, .run = run_lookup};

const char *prt_simd_claim_lookup(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &lookup_kernel;
    prt_keep_dense_order(step->call.inputs[0], &claim->inputs[0], &claim->outputs[0]);
    return prt_integer_refusal(&step->call);
}

PRT_CLAIM(LOOKUP, prt_simd_claim_lookup);

/* In any order, the output is rows that each hold one run of every operand. */
typedef struct concat_state {
    size_t rows, inner;
} concat_state;

static prt_status bind_concat(prt_step *step)
{
    const prt_axis_split *split = step->call.geometry;
    const prt_tensor *output = step->call.outputs[0];
    concat_state *state = step->state;

    state->inner = split->length > 1 ? (size_t)output->strides[split->axis] : prt_tensor_count(output);
    state->rows = prt_tensor_count(output) ? prt_tensor_count(output) / (split->length * state->inner) : 0;
    return PRT_OK;
}

static void concat_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_axis_split *split = step->call.geometry;
    const size_t inner = ((const concat_state *)step->state)->inner;
    uint8_t *start = step->call.outputs[0]->data;

    (void)worker;
    for (size_t operand = 0; operand < prt_operand_count(&step->call); operand++) {
        const prt_tensor *input = prt_operand(&step->call, operand);
        const byte_table *table = (const byte_table *)step->packed + operand;
        const size_t run = (size_t)input->shape.dims[split->axis] * inner;

        for (size_t row = first; run > 0 && row < end; row++) {
            const uint8_t *source = (const uint8_t *)input->data + row * run;
            uint8_t *target = start + row * split->length * inner;

            if (table->changes)
                prt_step_byte_kernels(step)->look_up(table->entries, source, run, target);
            else
                memcpy(target, source, run);
        }
        start += run;
    }
}

static prt_status run_concat(prt_step *step)
{
    prt_simd_split(step, ((const concat_state *)step->state)->rows, 1, prt_tensor_count(step->call.outputs[0]) / 4,
                   concat_rows, step);
    return PRT_OK;
}

static const prt_kernel concat_kernel = {.name = "int8_concat",
                                         .state_size = sizeof(concat_state),
                                         .pack = pack_tables,
                                         .bind = bind_concat,
                                         .run = run_concat};

const char *prt_simd_claim_integer_concat(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;

    for (size_t operand = 0; operand < prt_operand_count(call); operand++)
        if (prt_tensor_is_channels_last(prt_operand(call, operand)) &&
            !prt_tensor_is_contiguous(prt_operand(call, operand)))
            claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    for (size_t operand = 0; operand < prt_operand_count(call); operand++)
        claim->inputs[prt_operand_position(call, operand)] = claim->outputs[0];
    claim->kernel = &concat_kernel;
    return prt_integer_refusal(call);
}

PRT_CLAIM(INTEGER_CONCAT, prt_simd_claim_integer_concat);

/* ---- Softmax ---- */

/* Each worker has a lane of floats, and one of bytes. */
static size_t softmax_worker_bytes(const prt_step *step)
{
    return prt_round_up(((const prt_axis_split *)step->call.geometry)->length, PRT_ALIGNMENT) * (sizeof(float) + 1);
}

static prt_status bind_softmax(prt_step *step)
{
    step->workspace_bytes = prt_worker_count(&step->call) * softmax_worker_bytes(step);
    return PRT_OK;
}

static void softmax_lanes(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_axis_split split = *(const prt_axis_split *)step->call.geometry;
    const prt_quantization result = prt_result_quantization(&step->call);
    const prt_byte_kernels *kernels = prt_step_byte_kernels(step);
    const float scale = prt_operand_quantization(&step->call, 0).scale;
    float *shares = (float *)((uint8_t *)step->workspace->data + worker * softmax_worker_bytes(step));
    uint8_t *bytes = (uint8_t *)(shares + prt_round_up(split.length, PRT_ALIGNMENT));

    for (size_t lane = first; lane < end; lane++) {
        const size_t start = prt_fiber_start(&split, lane);
        prt_byte_source source = prt_byte_source_of(step->call.inputs[0], 0);
        uint8_t *target = (uint8_t *)step->call.outputs[0]->data + start;

        for (size_t index = 0; split.inner > 1 && index < split.length; index++)
            bytes[index] = source.data[start + index * split.inner];
        source.data = split.inner > 1 ? bytes : source.data + start;
        kernels->softmax(&source, split.length, scale, shares);
        kernels->quantize(shares, split.length, &result, split.inner > 1 ? bytes : target);
        for (size_t index = 0; split.inner > 1 && index < split.length; index++)
            target[index * split.inner] = bytes[index];
    }
}

static prt_status run_softmax(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(step->call.geometry), 1, prt_tensor_count(step->call.outputs[0]),
                   softmax_lanes, step);
    return PRT_OK;
}

static const prt_kernel softmax_kernel = {.name = "int8_softmax", .bind = bind_softmax, .run = run_softmax};

const char *prt_simd_claim_integer_softmax(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &softmax_kernel;
    return prt_integer_refusal(&step->call);
}

PRT_CLAIM(INTEGER_SOFTMAX, prt_simd_claim_integer_softmax);
