/* Elementwise operators with their epilogues, in one pass over memory and in the layout that the inputs have. */
#include "backends/simd/gemm/epilogue.h"

#include <string.h>

enum {
    BLOCK_FLOATS = 2048,
    MAX_STAGES = PRT_MAX_LOOP_TENSORS + PRT_MAX_STAGES,
    NO_TENSOR = 0,        /* the loops' tensor 0 is the output, which is never an operand */
    MIN_REORDERED = 1024, /* elements; a smaller input is gathered instead */
};

/* Starts from input 0. `tensors` says which of the loops' tensors is each stage's operand. */
typedef struct chain {
    size_t count;
    prt_map_stage stages[MAX_STAGES];
    size_t tensors[MAX_STAGES];
} chain;

typedef struct mapping {
    prt_loops loops;
    chain links;
    float *data[PRT_MAX_LOOP_TENSORS];
    size_t pieces; /* in each row of the loops */
} mapping;

static float scalar_or(const prt_tensor *tensor, float absent)
{
    if (tensor && tensor->data)
        memcpy(&absent, tensor->data, sizeof absent);
    return absent;
}

static bool append(chain *links, prt_isa isa, const prt_stage *stage, size_t tensor)
{
    links->tensors[links->count] = tensor;
    return prt_map_stage_for(isa, stage, &links->stages[links->count++]);
}

/* Reads a clip's bounds only when `is_running`: until then they may not exist. */
static bool append_own_function(const prt_step *step, bool is_running, chain *links)
{
    const prt_call *call = &step->call;
    const prt_elementwise_params *params = call->params;
    const prt_isa isa = prt_simd_isa(step);
    prt_stage stage = {.function = params->function, .alpha = params->alpha, .beta = params->beta};

    switch (params->function) {
    case PRT_CLIP:
        stage.alpha = scalar_or(is_running ? prt_input(call, 1) : NULL, stage.alpha);
        stage.beta = scalar_or(is_running ? prt_input(call, 2) : NULL, stage.beta);
        return append(links, isa, &stage, NO_TENSOR);
    case PRT_POW:
        if (call->inputs[1]->constness == PRT_CONSTANT && prt_tensor_count(call->inputs[1]) == 1) {
            stage.source = PRT_OPERAND_SCALAR;
            stage.scalar = scalar_or(call->inputs[1], 0);
        }
        break;
    case PRT_BIAS_GELU:
    case PRT_BIAS_GELU_TANH:
        stage.function = params->function == PRT_BIAS_GELU ? PRT_GELU : PRT_GELU_TANH;
        return append(links, isa, &(prt_stage){.function = PRT_ADD}, 2) && append(links, isa, &stage, NO_TENSOR);
    default:
        break;
    }
    if (prt_function_arity(params->function) == 1)
        return append(links, isa, &stage, NO_TENSOR);
    if (call->input_count == 1)
        return append(links, isa, &(prt_stage){.function = PRT_IDENTITY}, NO_TENSOR);
    for (size_t input = 1; input < call->input_count; input++)
        if (!call->inputs[input] || !append(links, isa, &stage, 1 + input))
            return false;
    return true;
}

static bool build_chain(const prt_step *step, bool is_running, chain *links)
{
    const prt_epilogue *epilogue = step->call.node->epilogue;

    links->count = 0;
    if (!append_own_function(step, is_running, links))
        return false;
    for (size_t index = 0; epilogue && index < epilogue->count; index++) {
        const prt_stage *stage = &epilogue->stages[index];

        if (!append(links, prt_simd_isa(step), stage,
                    stage->source == PRT_OPERAND_INPUT ? 1 + step->call.input_count + stage->input : NO_TENSOR))
            return false;
        if (stage->source == PRT_OPERAND_SCALAR)
            links->stages[links->count - 1].operand.data = &stage->scalar;
    }
    return true;
}

/* The two innermost loops of one tensor. */
static prt_matrix matrix_of(const mapping *job, size_t tensor, const int64_t *offsets)
{
    const int64_t *strides = job->loops.strides[tensor];
    const size_t last = job->loops.rank - 1;

    return (prt_matrix){job->data[tensor] + offsets[tensor], last ? strides[last - 1] : 0, strides[last]};
}

static void map_block(const mapping *job, size_t row, size_t rows, size_t column, size_t columns)
{
    int64_t offsets[PRT_MAX_LOOP_TENSORS];

    prt_loops_row_offsets(&job->loops, row, offsets);

    const prt_block target = {job->data[0] + offsets[0] + column, matrix_of(job, 0, offsets).row_stride, rows, columns};
    prt_matrix source = prt_matrix_from(matrix_of(job, 1, offsets), 0, column);

    for (size_t index = 0; index < job->links.count; index++) {
        prt_map_stage stage = job->links.stages[index];

        if (job->links.tensors[index] != NO_TENSOR)
            stage.operand = matrix_of(job, job->links.tensors[index], offsets);
        prt_map_stage_apply(&stage, source, target, 0, column);
        source = prt_block_matrix(target);
    }
}

/* Long rows go in pieces, and short ones several at a time. */
static void map_range(void *data, size_t worker, size_t first, size_t end)
{
    const mapping *job = data;
    const size_t last = job->loops.rank - 1, columns = (size_t)job->loops.lengths[last];
    const size_t height = last ? (size_t)job->loops.lengths[last - 1] : 1;

    (void)worker;
    for (size_t rows = 1; first < end; first += rows) {
        const size_t column = first % job->pieces * BLOCK_FLOATS;

        if (job->pieces == 1)
            rows = PRT_MIN(PRT_MIN(height - first % height, end - first), BLOCK_FLOATS / columns);
        map_block(job, first / job->pieces, rows, column, PRT_MIN(columns - column, BLOCK_FLOATS));
    }
}

static prt_status bind_elementwise(prt_step *step)
{
    mapping *job = step->state;

    if (!prt_elementwise_loops(&step->call, &job->loops))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "too many inputs for the simd kernel");
    job->pieces = prt_divide_up((size_t)job->loops.lengths[job->loops.rank - 1], BLOCK_FLOATS);
    return PRT_OK;
}

static prt_status run_elementwise(prt_step *step)
{
    const prt_call *call = &step->call;
    mapping *job = step->state;

    build_chain(step, true, &job->links);
    job->data[0] = call->outputs[0]->data;
    for (size_t input = 0; input + 1 < job->loops.tensor_count; input++)
        job->data[1 + input] = call->inputs[input] ? call->inputs[input]->data : NULL;
    prt_simd_split(step, prt_loops_row_count(&job->loops) * job->pieces, 1,
                   prt_tensor_count(call->outputs[0]) * (1 + job->links.count) / 8, map_range, job);
    return PRT_OK;
}

static bool is_broadcast(const prt_tensor *tensor)
{
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->strides[axis] == 0 && tensor->shape.dims[axis] > 1)
            return true;
    return false;
}

static bool is_full(const prt_tensor *input, const prt_tensor *output)
{
    return input && prt_shape_equal(&input->shape, &output->shape) && !is_broadcast(input);
}

/* The output follows the first input that is as large as itself. Others of that size are reordered if they would have
 * to be gathered. */
static void choose_layouts(const prt_call *call, size_t inputs, prt_claim *claim)
{
    const prt_tensor *output = call->outputs[0], *leader = NULL;
    size_t innermost = 0;

    for (size_t index = 0; index < inputs; index++) {
        const prt_tensor *input = call->inputs[index];

        claim->inputs[index].layout = PRT_LAYOUT_ANY;
        if (is_full(input, output) && (!leader || (leader->constness != PRT_DATA && input->constness == PRT_DATA)))
            leader = input;
    }
    if (!leader)
        return;
    claim->outputs[0].layout = PRT_LAYOUT_ORDER;
    prt_order_of(leader, claim->outputs[0].order);
    for (size_t index = 0; index < output->shape.rank; index++)
        if (output->shape.dims[claim->outputs[0].order[index]] > 1)
            innermost = claim->outputs[0].order[index];
    for (size_t index = 0; index < inputs && prt_tensor_count(output) >= MIN_REORDERED; index++)
        if (call->inputs[index] != leader && is_full(call->inputs[index], output) &&
            call->inputs[index]->strides[innermost] != 1 && prt_tensor_is_dense(call->inputs[index]))
            claim->inputs[index] = claim->outputs[0];
}

const char *prt_simd_claim_elementwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "elementwise", .state_size = sizeof(mapping), .bind = bind_elementwise, .run = run_elementwise};
    const prt_call *call = &step->call;
    const size_t inputs = call->input_count + call->node->extra_count;
    const char *reason = prt_simd_refuse_unless_floats(step);
    chain links;

    if (reason)
        return reason;
    if (inputs >= PRT_MAX_LOOP_TENSORS)
        return "too many inputs for the simd kernel";
    if (!build_chain(step, false, &links))
        return "simd lacks this function";
    claim->kernel = &kernel;
    choose_layouts(call, inputs, claim);
    return NULL;
}
