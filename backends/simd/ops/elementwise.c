/* Elementwise operators with their epilogues, in one pass over memory and in the layout that the inputs have. */
#include "backends/simd/epilogue.h"
#include "backends/simd/halves/halves.h"

#include <string.h>

enum {
    MAX_STAGES = PRT_MAX_LOOP_TENSORS + PRT_MAX_STAGES,
    NO_TENSOR = 0, /* the loops' tensor 0 is the output, which is never an operand */
};

/* Starts from input 0. `tensors` says which of the loops' tensors is each stage's operand. */
typedef struct chain {
    size_t count;
    prt_simd_stage stages[MAX_STAGES];
    size_t tensors[MAX_STAGES];
} chain;

typedef struct elementwise_state {
    prt_loops loops;
    chain links;
    float *data[PRT_MAX_LOOP_TENSORS];
    size_t pieces;         /* in each row of the loops */
    uint32_t half_tensors; /* a bit for each of the loops' tensors that is stored as halves */
    prt_isa isa;
} elementwise_state;

static float scalar_or(const prt_tensor *tensor, float absent)
{
    if (tensor && tensor->data)
        memcpy(&absent, tensor->data, sizeof absent);
    return absent;
}

static bool append(chain *links, prt_isa isa, const prt_stage *stage, size_t tensor)
{
    PRT_ASSERT(links->count < MAX_STAGES);
    links->tensors[links->count] = tensor;
    return prt_simd_stage_for(isa, stage, &links->stages[links->count++]);
}

/* Reads a clip's bounds only when `is_running`: until then they may not exist. */
static bool append_own_function(const prt_step *step, bool is_running, chain *links)
{
    const prt_call *call = &step->call;
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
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
static prt_matrix matrix_of(const elementwise_state *args, size_t tensor, const int64_t *offsets)
{
    const int64_t *strides = args->loops.strides[tensor];
    const size_t last = args->loops.rank - 1;

    return (prt_matrix){args->data[tensor] + offsets[tensor], last ? strides[last - 1] : 0, strides[last]};
}

static void apply_chain(const elementwise_state *args, size_t row, size_t rows, size_t column, size_t columns)
{
    int64_t offsets[PRT_MAX_LOOP_TENSORS];

    prt_loops_row_offsets(&args->loops, row, offsets);

    const prt_out_matrix target = {.data = args->data[0] + offsets[0] + column,
                                   .row_stride = matrix_of(args, 0, offsets).row_stride,
                                   .rows = rows,
                                   .columns = columns};
    prt_matrix source = prt_matrix_at(matrix_of(args, 1, offsets), 0, column);

    for (size_t index = 0; index < args->links.count; index++) {
        prt_simd_stage stage = args->links.stages[index];

        if (args->links.tensors[index] != NO_TENSOR)
            stage.operand = matrix_of(args, args->links.tensors[index], offsets);
        prt_simd_stage_apply(&stage, source, target, 0, column);
        source = prt_as_input(target);
    }
}

/* The same part of each tensor. */
typedef struct tile_place {
    int64_t offsets[PRT_MAX_LOOP_TENSORS]; /* of its first row */
    size_t rows, column, columns;
} tile_place;

static bool is_half(const elementwise_state *args, size_t tensor)
{
    return args->half_tensors >> tensor & 1;
}

static prt_half_matrix halves_at(const elementwise_state *args, size_t tensor, const tile_place *place)
{
    const int64_t *strides = args->loops.strides[tensor];
    const size_t last = args->loops.rank - 1;
    uint16_t *halves = (uint16_t *)args->data[tensor];

    return (prt_half_matrix){halves + place->offsets[tensor] + (int64_t)place->column * strides[last],
                             last ? strides[last - 1] : 0, strides[last], place->rows, place->columns};
}

static prt_matrix floats_at(const elementwise_state *args, size_t tensor, const tile_place *place, prt_float_tile *tile)
{
    if (is_half(args, tensor))
        return prt_widen_tile(args->isa, halves_at(args, tensor, place), tile);
    return prt_matrix_at(matrix_of(args, tensor, place->offsets), 0, place->column);
}

/* The stages compute in float32, so a chain rounds to half only once. */
static void apply_chain_to_halves(const elementwise_state *args, size_t row, tile_place place)
{
    prt_float_tile first, operand, results;
    prt_out_matrix target = prt_contiguous_matrix(results.elements, place.rows, place.columns);

    prt_loops_row_offsets(&args->loops, row, place.offsets);
    if (!is_half(args, 0)) {
        target.data = args->data[0] + place.offsets[0] + place.column;
        target.row_stride = matrix_of(args, 0, place.offsets).row_stride;
    }

    prt_matrix source = floats_at(args, 1, &place, &first);
    for (size_t index = 0; index < args->links.count; index++) {
        prt_simd_stage stage = args->links.stages[index];

        if (args->links.tensors[index] != NO_TENSOR)
            stage.operand = floats_at(args, args->links.tensors[index], &place, &operand);
        prt_simd_stage_apply(&stage, source, target, 0, 0);
        source = prt_as_input(target);
    }
    if (is_half(args, 0))
        prt_narrow_tile(args->isa, &results, halves_at(args, 0, &place));
}

/* Long rows go in pieces, and short ones several at a time. */
static void apply_to_range(void *data, size_t worker, size_t first, size_t end)
{
    const elementwise_state *args = data;
    const size_t last = args->loops.rank - 1, columns = (size_t)args->loops.lengths[last];
    const size_t height = last ? (size_t)args->loops.lengths[last - 1] : 1;

    (void)worker;
    for (size_t rows = 1; first < end; first += rows) {
        const size_t column = first % args->pieces * PRT_STAGE_FLOATS;

        if (args->pieces == 1)
            rows = PRT_MIN(PRT_MIN(height - first % height, end - first), PRT_STAGE_FLOATS / columns);

        const size_t width = PRT_MIN(columns - column, PRT_STAGE_FLOATS);
        if (PRT_BUILDS_CPU_HALVES && args->half_tensors != 0)
            apply_chain_to_halves(args, first / args->pieces,
                                  (tile_place){.rows = rows, .column = column, .columns = width});
        else
            apply_chain(args, first / args->pieces, rows, column, width);
    }
}

static void swap_entries(int64_t *list, size_t one, size_t other)
{
    const int64_t kept = list[one];

    list[one] = list[other];
    list[other] = kept;
}

/* A micro-kernel takes the two innermost loops. Where those are tiny, as a group's channels and an image's groups are,
 * the longest of the others becomes its rows instead. */
static void lengthen_rows(prt_loops *loops)
{
    if (loops->rank < 3)
        return;

    const size_t rows = loops->rank - 2;
    size_t longest = rows;

    if (loops->lengths[rows] * loops->lengths[rows + 1] >= PRT_MIN_ELEMENTWISE_TILE)
        return;
    for (size_t axis = 0; axis < rows; axis++)
        if (loops->lengths[axis] > loops->lengths[longest])
            longest = axis;
    swap_entries(loops->lengths, rows, longest);
    for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
        swap_entries(loops->strides[tensor], rows, longest);
}

static uint32_t find_half_tensors(const prt_call *call)
{
    uint32_t tensors = call->outputs[0]->stored == PRT_FLOAT16;

    for (size_t input = 0; input < call->input_count + call->node->extra_count; input++)
        if (call->inputs[input] && call->inputs[input]->stored == PRT_FLOAT16)
            tensors |= PRT_INPUT(1 + input);
    return tensors;
}

static prt_status bind_elementwise(prt_step *step)
{
    elementwise_state *args = PRT_STATE(step, elementwise_state);

    if (!prt_elementwise_loops(&step->call, &args->loops))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "too many inputs for the simd kernel");
    lengthen_rows(&args->loops);
    args->pieces = prt_divide_up((size_t)args->loops.lengths[args->loops.rank - 1], PRT_STAGE_FLOATS);
    if (PRT_BUILDS_CPU_HALVES) {
        args->half_tensors = find_half_tensors(&step->call);
        args->isa = prt_simd_isa(step);
    }
    return PRT_OK;
}

static prt_status run_elementwise(prt_step *step)
{
    const prt_call *call = &step->call;
    elementwise_state *args = PRT_STATE(step, elementwise_state);

    build_chain(step, true, &args->links);
    args->data[0] = call->outputs[0]->data;
    for (size_t input = 0; input + 1 < args->loops.tensor_count; input++)
        args->data[1 + input] = call->inputs[input] ? call->inputs[input]->data : NULL;
    prt_simd_split(step, prt_loops_row_count(&args->loops) * args->pieces, 1,
                   prt_tensor_count(call->outputs[0]) * (1 + args->links.count) / PRT_ELEMENTWISE_PER_CYCLE,
                   apply_to_range, args);
    return PRT_OK;
}

static bool is_broadcast(const prt_tensor *tensor)
{
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->strides[axis] == 0 && tensor->shape.dims[axis] > 1)
            return true;
    return false;
}

/* Whether the input has an element of its own for each of the output. */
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
    for (size_t index = 0; index < inputs && prt_tensor_count(output) >= PRT_MIN_REORDERED_ELEMENTS; index++)
        if (call->inputs[index] != leader && is_full(call->inputs[index], output) &&
            call->inputs[index]->strides[innermost] != 1 && prt_tensor_is_dense(call->inputs[index]))
            claim->inputs[index] = claim->outputs[0];
}

/* The later stages read their operands after the first has written the output. */
static uint32_t inputs_of_first_stage(const chain *links)
{
    uint32_t inputs = PRT_INPUT(0);

    if (links->tensors[0] != NO_TENSOR)
        inputs |= PRT_INPUT(links->tensors[0] - 1);
    for (size_t index = 1; index < links->count; index++)
        if (links->tensors[index] != NO_TENSOR)
            inputs &= ~PRT_INPUT(links->tensors[index] - 1);
    return inputs;
}

/* The operands of the stages are read as they are stored. A clip's bounds are not among them. */
static void keep_halves(const prt_step *step, const chain *links, prt_claim *claim)
{
    for (size_t index = 0; index <= links->count; index++) {
        const size_t tensor = index < links->count ? links->tensors[index] : 1;

        if (tensor == NO_TENSOR || step->call.inputs[tensor - 1]->stored != PRT_FLOAT16)
            continue;
        claim->inputs[tensor - 1].stored = PRT_FLOAT16;
        claim->outputs[0].stored = prt_simd_stored_result(step);
    }
}

const char *prt_simd_claim_elementwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "elementwise",
                                      .state_size = sizeof(elementwise_state),
                                      .bind = bind_elementwise,
                                      .run = run_elementwise};
    const prt_call *call = &step->call;
    const size_t inputs = call->input_count + call->node->extra_count;
    const char *reason = prt_simd_refuse_unless_floats(step);
    chain links = {0};

    if (reason)
        return reason;
    if (inputs >= PRT_MAX_LOOP_TENSORS)
        return "too many inputs for the simd kernel";
    if (!build_chain(step, false, &links))
        return "simd lacks this function";
    claim->kernel = &kernel;
    claim->output_gaps = PRT_GAPS_ANYWHERE;
    claim->overwritable_inputs = inputs_of_first_stage(&links);
    choose_layouts(call, inputs, claim);
    if (prt_simd_may_use_halves(step))
        keep_halves(step, &links, claim);
    return NULL;
}
