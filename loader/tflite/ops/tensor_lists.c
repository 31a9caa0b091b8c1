/* A loop that collects its results, as a Keras recurrent layer does, sets one item of a tensor list in each trip. The
 * converter writes that as three operators:
 *
 *     head = SLICE(list, [0, 0, ...], [i, -1, ...])
 *     tail = SLICE(list, [i + 1, 0, ...], [-1, -1, ...])
 *     CONCATENATION(head, item, tail)
 *
 * The slices have other shapes in each trip, so the body would be bound again, and `i` read back from a device. One
 * scatter takes their place. */
#include <string.h>

#include "loader/tflite/ops/operators.h"

enum { HEAD, ITEM, TAIL, PIECES };
enum { LIST, BEGIN, SIZE, SLICE_INPUTS };
enum { NO_TENSOR = -1, MAX_INPUTS = 3 };

/* How a tensor is made and used. */
typedef struct usage {
    prt_fb_table producer;
    int64_t inputs[MAX_INPUTS];
    size_t input_count; /* 0 if no operator that could be of interest makes it */
    size_t readers;
} usage;

typedef struct matcher {
    prt_tfl_subgraph *subgraph;
    usage *usages;
    prt_status status;
} matcher;

static prt_tfl_tensor *tensor_at(matcher *state, int64_t index)
{
    prt_tfl_tensor *tensor = NULL;

    if (state->status == PRT_OK)
        state->status = prt_tfl_find_tensor(state->subgraph, index, &tensor);
    return state->status == PRT_OK ? tensor : NULL;
}

static bool exists(const matcher *state, int64_t index)
{
    return index >= 0 && index < state->subgraph->tensors.count;
}

/* The inputs of the tensor's producer, if that is such an operator with so many. */
static const int64_t *made_by(matcher *state, int64_t index, const char *name, size_t input_count)
{
    const prt_tfl_code *code = NULL;

    if (state->status != PRT_OK || !exists(state, index) || state->usages[index].input_count != input_count)
        return NULL;
    state->status = prt_tfl_find_code(state->subgraph->reader, state->usages[index].producer, &code);
    if (state->status != PRT_OK || !code->op || !code->kind->name || strcmp(code->kind->name, name) != 0)
        return NULL;
    return state->usages[index].inputs;
}

/* Likewise for a CONCATENATION along the first axis, without an activation. */
static const int64_t *joined_from(matcher *state, int64_t index, size_t input_count)
{
    enum { AXIS, ACTIVATION };
    const int64_t *inputs = made_by(state, index, "CONCATENATION", input_count);

    if (!inputs)
        return NULL;

    const prt_fb_table options = prt_tfl_options(state->usages[index].producer);
    return prt_fb_int(options, AXIS) == 0 && prt_fb_byte(options, ACTIVATION) == PRT_TFL_NO_ACTIVATION ? inputs : NULL;
}

static bool is_filled_with(matcher *state, int64_t index, int64_t value)
{
    const prt_tfl_tensor *tensor = exists(state, index) ? tensor_at(state, index) : NULL;
    const prt_tensor *list = tensor ? tensor->constant : NULL;
    bool is_filled = list && !list->lazy && list->type == PRT_INT32 && prt_tensor_count(list) > 0 &&
                     prt_tensor_count(list) <= PRT_MAX_RANK;

    for (size_t i = 0; is_filled && i < prt_tensor_count(list); i++)
        is_filled = prt_get_integer(list, i) == value;
    return is_filled;
}

/* The x of a list [x, rest, rest, ...], or NO_TENSOR. */
static int64_t first_entry(matcher *state, int64_t index, int64_t rest)
{
    const int64_t *parts = joined_from(state, index, 2);

    if (!parts || !is_filled_with(state, parts[1], rest))
        return NO_TENSOR;

    const int64_t *reshaped = made_by(state, parts[0], "RESHAPE", 2);
    return reshaped && is_filled_with(state, reshaped[1], 1) ? reshaped[0] : NO_TENSOR;
}

static bool is_successor(matcher *state, int64_t next, int64_t index)
{
    const int64_t *terms = made_by(state, next, "ADD", 2);

    return terms && terms[0] == index && is_filled_with(state, terms[1], 1) &&
           prt_fb_byte(prt_tfl_options(state->usages[next].producer), 0) == PRT_TFL_NO_ACTIVATION;
}

static void match_update(matcher *state, int64_t result)
{
    const int64_t *pieces = joined_from(state, result, PIECES);
    const int64_t *head = pieces ? made_by(state, pieces[HEAD], "SLICE", SLICE_INPUTS) : NULL;
    const int64_t *tail = head ? made_by(state, pieces[TAIL], "SLICE", SLICE_INPUTS) : NULL;

    if (!tail || head[LIST] != tail[LIST] || state->usages[pieces[HEAD]].readers > 1 ||
        state->usages[pieces[TAIL]].readers > 1 || !is_filled_with(state, head[BEGIN], 0) ||
        !is_filled_with(state, tail[SIZE], -1))
        return;

    const int64_t index = first_entry(state, head[SIZE], -1);
    if (!exists(state, index) || !exists(state, head[LIST]) || !exists(state, pieces[ITEM]) ||
        !is_successor(state, first_entry(state, tail[BEGIN], 0), index))
        return;

    prt_tfl_tensor *list = tensor_at(state, head[LIST]), *position = tensor_at(state, index);
    prt_tfl_tensor *before = tensor_at(state, pieces[HEAD]), *after = tensor_at(state, pieces[TAIL]);
    const prt_tfl_tensor *item = tensor_at(state, pieces[ITEM]);
    if (!item || !list || !before || !after || list->is_quantized || list->type == PRT_COMPLEX64 ||
        item->shape.rank == 0 || item->shape.dims[0] != 1)
        return;
    before->stands_for = list;
    after->stands_for = position;
}

static void count_readers(const matcher *state, prt_fb_vector indices)
{
    for (size_t i = 0; i < indices.count; i++)
        if (exists(state, prt_fb_int_at(indices, i)))
            state->usages[prt_fb_int_at(indices, i)].readers++;
}

prt_status prt_tfl_find_list_updates(prt_tfl_subgraph *subgraph)
{
    prt_tfl_reader *reader = subgraph->reader;
    matcher state = {.subgraph = subgraph,
                     .usages = prt_region_allocate(&reader->builder->scratch, subgraph->tensors.count, sizeof(usage))};

    if (!state.usages)
        return prt_out_of_memory(reader->builder->error);
    count_readers(&state, subgraph->outputs);
    for (size_t i = 0; i < subgraph->operators.count; i++) {
        const prt_fb_table message = prt_fb_table_at(&reader->file, subgraph->operators, i);
        const prt_fb_vector inputs = prt_fb_list(message, PRT_TFL_OPERATOR_INPUTS, sizeof(int32_t));
        const prt_fb_vector outputs = prt_fb_list(message, PRT_TFL_OPERATOR_OUTPUTS, sizeof(int32_t));

        if (!prt_budget_spend(&reader->builder->budget, inputs.count))
            return prt_out_of_memory(reader->builder->error);
        count_readers(&state, inputs);
        if (outputs.count != 1 || inputs.count > MAX_INPUTS || !exists(&state, prt_fb_int_at(outputs, 0)))
            continue;

        usage *made = &state.usages[prt_fb_int_at(outputs, 0)];
        made->producer = message;
        made->input_count = inputs.count;
        for (size_t input = 0; input < inputs.count; input++)
            made->inputs[input] = prt_fb_int_at(inputs, input);
    }
    for (int64_t index = 0; index < subgraph->tensors.count; index++)
        match_update(&state, index);
    return state.status;
}

static prt_value_id set_item(prt_tfl_op *op)
{
    const prt_value_id list = prt_tfl_stored(op, HEAD), item = prt_tfl_stored(op, ITEM);
    const prt_value_id index = prt_tfl_cast(op, prt_tfl_stored(op, TAIL), PRT_INT64);

    return EMIT(op, "ScatterND", list, EMIT(op, "Reshape", index, INTS(op, 1, 1)), item);
}

void prt_tfl_take_list_update(prt_tfl_op *op)
{
    static const prt_tfl_operator update = {"CONCATENATION", set_item, NULL, PIECES, PRT_TFL_MOVES};
    prt_tfl_tensor **pieces = op->inputs;

    if (op->input_count != PIECES || !pieces[HEAD] || !pieces[TAIL] || !pieces[HEAD]->stands_for ||
        !pieces[TAIL]->stands_for)
        return;
    op->kind = &update;
    pieces[HEAD] = pieces[HEAD]->stands_for;
    pieces[TAIL] = pieces[TAIL]->stands_for;
}
