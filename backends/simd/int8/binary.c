/* Add, Sub and Mul of 8-bit tensors, with broadcasting. */
#include "backends/simd/int8/int8.h"
#include "kernels/ops/quantized/qlinear.h"

/* The output's axes from the outermost in memory, merged where both operands allow. The last is one run. */
typedef struct binary_state {
    prt_int8_binary_args binary;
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
    const prt_integer_params *params = PRT_PARAMS(&step->call, prt_integer_params);
    binary_state *state = PRT_STATE(step, binary_state);

    merge_axes(state, &step->call);
    state->run = state->shape.rank ? (size_t)state->shape.dims[--state->shape.rank] : 1;
    for (size_t operand = 0; operand < 2; operand++) {
        state->binary.operands[operand] = prt_int8_source_of(prt_operand(&step->call, operand),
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
    const binary_state *state = PRT_STATE(step, binary_state);
    const uint8_t *starts[2] = {prt_operand(&step->call, 0)->data, prt_operand(&step->call, 1)->data};
    prt_int8_binary_args binary = state->binary;

    (void)worker;
    while (first < end) {
        const size_t within = first % state->run, count = PRT_MIN(state->run - within, end - first);

        for (size_t operand = 0; operand < 2; operand++)
            binary.operands[operand].data =
                starts[operand] + (binary.repeats[operand] ? 0 : within) +
                prt_matrix_offset(&state->shape, &state->strides[operand], first / state->run);
        prt_int8_kernels_of(step)->binary(&binary, count, (uint8_t *)step->call.outputs[0]->data + first);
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
