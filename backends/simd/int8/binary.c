/* Add, Sub and Mul of 8-bit tensors, with broadcasting. */
#include "backends/simd/int8/int8.h"
#include "kernels/ops/quantized/qlinear.h"

#include <string.h>

enum { MAX_PERIOD = 256, MIN_PERIODS = 16, TILE_BYTES = 2048 };

/* An operand whose elements come round again within a run, as a value for each channel does along an image's pixels.
 * Many periods of it are written out as a tile, so that the micro-kernel gets long runs. */
typedef struct pattern {
    size_t operand, period; /* a period of 0 means that there is none */
    prt_shape shape;
    prt_matrix_strides strides;
} pattern;

/* The output's axes from the outermost in memory, merged where both operands allow. The last is one run. */
typedef struct binary_state {
    prt_int8_binary_args binary;
    prt_shape shape;
    prt_matrix_strides strides[2];
    size_t run;
    pattern pattern;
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

/* Joins the axes of a pattern and the one along which it repeats into a run. The other operand must be whole. */
static void join_pattern(binary_state *state, const prt_call *call)
{
    const size_t operand = prt_shape_equal(&prt_operand(call, 0)->shape, &call->outputs[0]->shape) ? 1 : 0;
    const int64_t *strides = state->strides[operand].batch, *whole = state->strides[1 - operand].batch;
    prt_shape *shape = &state->shape;
    size_t period = 1;

    for (size_t axis = shape->rank; axis-- > 0 && period <= MAX_PERIOD && whole[axis] == (int64_t)period;) {
        if (period > 1 && strides[axis] == 0 && shape->dims[axis] >= MIN_PERIODS) {
            pattern *found = &state->pattern;

            *found = (pattern){.operand = operand, .period = period, .shape.rank = shape->rank - axis - 1};
            memcpy(found->shape.dims, shape->dims + axis + 1, found->shape.rank * sizeof *shape->dims);
            memcpy(found->strides.batch, strides + axis + 1, found->shape.rank * sizeof *strides);
            shape->dims[axis] *= (int64_t)period;
            shape->rank = axis + 1;
            return;
        }
        period *= (size_t)shape->dims[axis];
    }
}

static prt_status bind_binary(prt_step *step)
{
    const prt_integer_params *params = PRT_PARAMS(&step->call, prt_integer_params);
    binary_state *state = PRT_STATE(step, binary_state);

    state->pattern.period = 0;
    merge_axes(state, &step->call);
    join_pattern(state, &step->call);
    state->run = state->shape.rank ? (size_t)state->shape.dims[--state->shape.rank] : 1;
    for (size_t operand = 0; operand < 2; operand++) {
        state->binary.operands[operand] = prt_int8_source_of(prt_operand(&step->call, operand),
                                                             prt_operand_quantization(&step->call, operand).zero_point);
        state->binary.repeats[operand] =
            !state->pattern.period && (state->run == 1 || state->strides[operand].batch[state->shape.rank] == 0);
    }
    state->binary.multiplies = params->function == PRT_INTEGER_MULTIPLY;
    state->binary.result = prt_result_quantization(&step->call);
    prt_binary_factors(&step->call, state->binary.factors);
    return PRT_OK;
}

/* Combines `count` elements of one run, from its element `within` on. The pattern's operand points at the run's start.
 */
static void combine_with_pattern(const prt_step *step, prt_int8_binary_args binary, size_t within, size_t count,
                                 uint8_t *target)
{
    const pattern *own = &PRT_STATE(step, binary_state)->pattern;
    const size_t length = PRT_MIN(TILE_BYTES / own->period * own->period, count);
    const uint8_t *source = binary.operands[own->operand].data;
    uint8_t tile[TILE_BYTES + PRT_ALIGNMENT] = {0};

    for (size_t i = 0; i < own->period; i++)
        tile[i] = source[prt_matrix_offset(&own->shape, &own->strides, within + i)];
    for (size_t filled = own->period; filled < length; filled *= 2)
        memcpy(tile + filled, tile, PRT_MIN(filled, length - filled));
    binary.operands[own->operand].data = tile;
    for (size_t done = 0; done < count; done += length) {
        prt_int8_kernels_of(step)->binary(&binary, PRT_MIN(length, count - done), target + done);
        binary.operands[1 - own->operand].data += PRT_MIN(length, count - done);
    }
}

static void combine_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const binary_state *state = PRT_STATE(step, binary_state);
    const uint8_t *starts[2] = {prt_operand(&step->call, 0)->data, prt_operand(&step->call, 1)->data};
    prt_int8_binary_args binary = state->binary;

    (void)worker;
    while (first < end) {
        const size_t within = first % state->run, count = PRT_MIN(state->run - within, end - first);
        uint8_t *target = (uint8_t *)step->call.outputs[0]->data + first;

        for (size_t operand = 0; operand < 2; operand++) {
            const bool advances = state->pattern.period ? operand != state->pattern.operand : !binary.repeats[operand];

            binary.operands[operand].data =
                starts[operand] + (advances ? within : 0) +
                prt_matrix_offset(&state->shape, &state->strides[operand], first / state->run);
        }
        if (state->pattern.period)
            combine_with_pattern(step, binary, within, count, target);
        else
            prt_int8_kernels_of(step)->binary(&binary, count, target);
        first += count;
    }
}

static prt_status run_binary(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_INT8_ELEMENTWISE_PER_CYCLE, combine_range, step);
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

/* Everything takes the order of a whole operand, so that along a run each operand is consecutive or repeats. An operand
 * of lower rank stays contiguous, which suits every order only if it is a vector. */
const char *prt_simd_claim_integer_binary(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    const prt_shape *shape = &call->outputs[0]->shape;
    prt_layout_request request = {0}, unused;

    for (size_t operand = 2; operand-- > 0;) {
        const prt_tensor *input = prt_operand(call, operand);

        if (prt_shape_equal(&input->shape, shape) &&
            (input->constness == PRT_DATA || request.layout == PRT_LAYOUT_CONTIGUOUS))
            prt_keep_dense_order(input, &request, &unused);
    }
    for (size_t operand = 0; operand < 2; operand++)
        if (prt_operand(call, operand)->shape.rank < shape->rank &&
            count_long_axes(&prt_operand(call, operand)->shape) > 1)
            request.layout = PRT_LAYOUT_CONTIGUOUS;
    for (size_t operand = 0; operand < 2; operand++)
        if (prt_operand(call, operand)->shape.rank == shape->rank)
            claim->inputs[prt_operand_position(call, operand)] = request;
    claim->outputs[0] = request;
    claim->kernel = &binary_kernel;
    return prt_integer_refusal(call);
}

PRT_CLAIM(INTEGER_BINARY, prt_simd_claim_integer_binary);
