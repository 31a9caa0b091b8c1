/* The sequence operators. Each output is a deep copy, so it outlasts whatever its items came from. */
#include <inttypes.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/control/bodies.h"
#include "kernels/ops/shape/concat.h"

#define ON_SEQUENCES .since = 11, .flags = PRT_EXACT | PRT_ANY_KIND

static prt_status expect_kind(prt_call *call, const prt_tensor *value, const char *what, prt_kind kind)
{
    static const char *const names[] = {"a tensor", "a sequence", "an empty optional"};

    if (!value || value->kind == kind)
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s must be %s, but is %s", what, names[kind], names[value->kind]);
}

/* For the operators that take a sequence, and then tensors. */
static prt_status infer_from_sequence(prt_call *call)
{
    PRT_TRY(expect_kind(call, call->inputs[0], "the first input", PRT_SEQUENCE));
    for (size_t i = 1; i < call->input_count; i++)
        PRT_TRY(expect_kind(call, call->inputs[i], "every input but the first", PRT_TENSOR));
    return prt_infer_deferred(call);
}

static prt_status begin_sequence(prt_call *call, size_t index, prt_type type, size_t count)
{
    prt_tensor *items = prt_run_memory(call, count, sizeof *items);

    *call->outputs[index] =
        (prt_tensor){.kind = PRT_SEQUENCE, .type = type, .stored = type, .item_count = count, .items = items};
    return items ? PRT_OK : prt_out_of_memory(call->error);
}

/* A sequence whose file left its type open takes that of its first item. */
static prt_status put_item(prt_call *call, prt_tensor *sequence, size_t place, const prt_tensor *item)
{
    PRT_TRY(expect_kind(call, item, "an item of a sequence", PRT_TENSOR));
    if (sequence->type == PRT_UNDEFINED)
        sequence->type = sequence->stored = item->type;
    if (item->type != sequence->type)
        return prt_fail(call->error, PRT_INVALID_MODEL, "a sequence of %s cannot hold a tensor of %s",
                        prt_type_name(sequence->type), prt_type_name(item->type));
    return prt_keep_copy(call, item, &sequence->items[place]);
}

/* Reads input `index` as one of the sequence's places, or the one after them if `may_append`. The default is the last
 * that is allowed. */
static prt_status read_position(prt_call *call, size_t index, bool may_append, size_t *place)
{
    const int64_t count = (int64_t)call->inputs[0]->item_count, last = may_append ? count : count - 1;

    PRT_TRY(prt_expect_type(call, index, "position", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, index, "position"));

    const int64_t position = prt_input(call, index) ? prt_get_integer(call->inputs[index], 0) : last;
    if (position < -count || position > last)
        return prt_fail(call->error, PRT_INVALID_INPUT,
                        "position %" PRId64 " is out of range for a sequence of %" PRId64 " tensors", position, count);
    *place = (size_t)(position < 0 ? position + count : position);
    return PRT_OK;
}

/* ---- Making, reading and editing ---- */

static prt_status parse_empty(prt_parse *parse)
{
    *(prt_type *)parse->params = prt_attribute_element_type(parse, "dtype", PRT_FLOAT32);
    return PRT_OK;
}

static prt_status run_empty(prt_call *call)
{
    return begin_sequence(call, 0, *PRT_PARAMS(call, prt_type), 0);
}

PRT_OPERATOR(onnx, SequenceEmpty, ON_SEQUENCES, .params_size = sizeof(prt_type), .parse = parse_empty,
             .infer = prt_infer_deferred, .run = run_empty);

static prt_status parse_construct(prt_parse *parse)
{
    return prt_expect_inputs(parse, parse->node->input_count, PRT_VARIADIC);
}

static prt_status run_construct(prt_call *call)
{
    PRT_TRY(begin_sequence(call, 0, call->inputs[0]->type, call->input_count));
    for (size_t i = 0; i < call->input_count; i++)
        PRT_TRY(put_item(call, call->outputs[0], i, call->inputs[i]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, SequenceConstruct, .since = 11, .flags = PRT_EXACT, .min_inputs = 1, .max_inputs = PRT_VARIADIC,
             .parse = parse_construct, .infer = prt_infer_deferred, .run = run_construct);

static prt_status infer_length(prt_call *call)
{
    PRT_TRY(expect_kind(call, call->inputs[0], "the input", PRT_SEQUENCE));
    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){0});
}

static prt_status run_length(prt_call *call)
{
    prt_set_integer(call->outputs[0], 0, (int64_t)call->inputs[0]->item_count);
    return PRT_OK;
}

PRT_OPERATOR(onnx, SequenceLength, ON_SEQUENCES, .min_inputs = 1, .max_inputs = 1, .infer = infer_length,
             .run = run_length);

static prt_status run_at(prt_call *call)
{
    size_t place = 0;

    PRT_TRY(read_position(call, 1, false, &place));
    return prt_clone_to_output(call, 0, &call->inputs[0]->items[place]);
}

PRT_OPERATOR(onnx, SequenceAt, ON_SEQUENCES, .min_inputs = 2, .max_inputs = 2, .infer = infer_from_sequence,
             .run = run_at);

static prt_status run_insert(prt_call *call)
{
    const prt_tensor *sequence = call->inputs[0];
    size_t place = 0;

    PRT_TRY(read_position(call, 2, true, &place));
    PRT_TRY(begin_sequence(call, 0, sequence->type, sequence->item_count + 1));
    for (size_t i = 0; i < sequence->item_count; i++)
        PRT_TRY(put_item(call, call->outputs[0], i < place ? i : i + 1, &sequence->items[i]));
    return put_item(call, call->outputs[0], place, call->inputs[1]);
}

PRT_OPERATOR(onnx, SequenceInsert, ON_SEQUENCES, .min_inputs = 2, .max_inputs = 3, .infer = infer_from_sequence,
             .run = run_insert);

static prt_status run_erase(prt_call *call)
{
    const prt_tensor *sequence = call->inputs[0];
    size_t place = 0;

    PRT_TRY(read_position(call, 1, false, &place));
    PRT_TRY(begin_sequence(call, 0, sequence->type, sequence->item_count - 1));
    for (size_t i = 0; i + 1 < sequence->item_count; i++)
        PRT_TRY(put_item(call, call->outputs[0], i, &sequence->items[i < place ? i : i + 1]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, SequenceErase, ON_SEQUENCES, .min_inputs = 1, .max_inputs = 2, .infer = infer_from_sequence,
             .run = run_erase);

/* ---- Between a tensor and a sequence ---- */

typedef struct axis_params {
    int64_t axis;
    bool items_lack_axis;
} axis_params;

static prt_status parse_split(prt_parse *parse)
{
    axis_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", 0);
    params->items_lack_axis = !prt_attribute_flag(parse, "keepdims", true) && parse->node->input_count == 1;
    return PRT_OK;
}

static prt_status count_pieces(prt_call *call, int64_t length, size_t *count)
{
    const prt_tensor *split = prt_input(call, 1);

    PRT_TRY(prt_expect_type(call, 1, "split", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_rank(call, 1, "split", 0, 1));
    if (!split || split->shape.rank == 0) {
        const int64_t piece = split ? prt_get_integer(split, 0) : 1;

        if (piece < 1)
            return prt_fail(call->error, PRT_INVALID_INPUT, "split cannot be %" PRId64, piece);
        *count = (size_t)(length / piece + (length % piece != 0));
        return PRT_OK;
    }

    int64_t left = length;
    *count = prt_tensor_count(split);
    for (size_t i = 0; i < *count && left >= 0; i++)
        left = prt_get_integer(split, i) < 0 ? -1 : left - prt_get_integer(split, i);
    if (left != 0)
        return prt_fail(call->error, PRT_INVALID_INPUT, "split must hold lengths that add up to %" PRId64, length);
    return PRT_OK;
}

/* `split` lists the lengths, or is one length for all. Without it every piece has length 1. */
static int64_t piece_length(const prt_tensor *split, size_t piece)
{
    if (!split)
        return 1;
    return prt_get_integer(split, split->shape.rank == 0 ? 0 : piece);
}

static prt_status run_split(prt_call *call)
{
    const axis_params *params = PRT_PARAMS(call, axis_params);
    const prt_tensor *input = call->inputs[0], *split = prt_input(call, 1);
    size_t axis = 0, count = 0;
    int64_t start = 0;

    PRT_TRY(prt_resolve_axis(call, params->axis, input->shape.rank, &axis));
    PRT_TRY(count_pieces(call, input->shape.dims[axis], &count));
    PRT_TRY(begin_sequence(call, 0, input->type, count));
    for (size_t i = 0; i < count; i++) {
        const int64_t wanted = piece_length(split, i);
        prt_tensor piece = *input;

        piece.shape.dims[axis] = PRT_MIN(wanted, input->shape.dims[axis] - start);
        if (prt_tensor_count(&piece) > 0)
            piece.data = (char *)piece.data + start * piece.strides[axis] * (int64_t)prt_type_size(piece.type);
        start += piece.shape.dims[axis];
        if (params->items_lack_axis)
            prt_take_position(&piece, axis, 0);
        PRT_TRY(put_item(call, call->outputs[0], i, &piece));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, SplitToSequence, .since = 11, .flags = PRT_EXACT, .min_inputs = 1, .max_inputs = 2,
             .params_size = sizeof(axis_params), .parse = parse_split, .infer = prt_infer_deferred, .run = run_split);

static prt_status parse_concat(prt_parse *parse)
{
    *(axis_params *)parse->params =
        (axis_params){prt_attribute_int(parse, "axis", 0), prt_attribute_flag(parse, "new_axis", false)};
    return prt_require_attribute(parse, "axis");
}

/* Item number `index` as a piece of the output. */
static prt_tensor piece_of(const prt_call *call, size_t index, size_t axis)
{
    const prt_tensor *item = &call->inputs[0]->items[index];
    prt_shape shape = {0};

    if (!PRT_PARAMS(call, axis_params)->items_lack_axis)
        return prt_tensor_wrap(item->type, &item->shape, item->data);
    prt_shape_extend(&shape, &item->shape, 0, axis);
    prt_shape_append(&shape, 1);
    prt_shape_extend(&shape, &item->shape, axis, item->shape.rank);
    return prt_tensor_wrap(item->type, &shape, item->data);
}

static prt_status join_pieces(prt_call *call, size_t *axis)
{
    const axis_params *params = PRT_PARAMS(call, axis_params);
    const prt_tensor *sequence = call->inputs[0];

    if (sequence->item_count == 0)
        return prt_fail(call->error, PRT_INVALID_INPUT, "the sequence is empty");

    /* The others must match the first item that has elements. */
    size_t leader = 0;
    for (size_t i = sequence->item_count; i-- > 0;)
        if (prt_tensor_count(&sequence->items[i]) > 0)
            leader = i;

    const size_t first_rank = sequence->items[leader].shape.rank, rank = first_rank + params->items_lack_axis;
    if (rank > PRT_MAX_RANK)
        return prt_fail(call->error, PRT_LIMIT_EXCEEDED, "rank %zu is above the limit of %d", rank, PRT_MAX_RANK);
    PRT_TRY(prt_resolve_axis(call, params->axis, rank, axis));

    prt_shape shape = piece_of(call, leader, *axis).shape;
    shape.dims[*axis] = 0;
    for (size_t i = 0; i < sequence->item_count; i++) {
        if (!params->items_lack_axis && prt_adds_nothing(&sequence->items[i].shape, *axis, rank))
            continue;
        if (sequence->items[i].shape.rank != first_rank)
            return prt_fail(call->error, PRT_INVALID_INPUT, "tensor %zu has %zu axes, but the first has %zu", i,
                            sequence->items[i].shape.rank, first_rank);

        const prt_tensor piece = piece_of(call, i, *axis);
        PRT_TRY(prt_join_shape(call, i, &piece.shape, *axis, &shape));
    }
    return prt_make_output(call, 0, sequence->items->type, &shape);
}

static prt_status run_concat(prt_call *call)
{
    size_t axis = 0;
    int64_t start = 0;

    PRT_TRY(join_pieces(call, &axis));
    for (size_t i = 0; i < call->inputs[0]->item_count; i++) {
        const prt_tensor piece = piece_of(call, i, axis);
        prt_copy copy;

        if (prt_tensor_count(&piece) == 0)
            continue;
        prt_copy_whole(&piece, call->outputs[0], &copy);
        copy.target_offset = start * call->outputs[0]->strides[axis];
        prt_copy_run(&copy, piece.data, call->outputs[0]->data, prt_type_size(piece.type));
        start += piece.shape.dims[axis];
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, ConcatFromSequence, ON_SEQUENCES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(axis_params), .parse = parse_concat, .infer = infer_from_sequence,
             .run = run_concat);

/* ---- SequenceMap ---- */

static prt_status parse_map(prt_parse *parse)
{
    PRT_TRY(prt_expect_inputs(parse, parse->node->input_count, PRT_VARIADIC));
    return prt_parse_body(parse, "body", parse->node->input_count, 0, parse->params);
}

static prt_status begin_map(prt_call *call, size_t count)
{
    const prt_port *declared = call->node->bodies[*PRT_PARAMS(call, size_t)].output_ports;

    PRT_TRY(expect_kind(call, call->inputs[0], "the first input", PRT_SEQUENCE));
    for (size_t i = 1; i < call->input_count; i++)
        if (call->inputs[i]->kind == PRT_SEQUENCE && call->inputs[i]->item_count != count)
            return prt_fail(call->error, PRT_INVALID_INPUT, "input %zu holds %zu tensors, but the first holds %zu", i,
                            call->inputs[i]->item_count, count);
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            PRT_TRY(begin_sequence(call, i, count ? PRT_UNDEFINED : declared[i].type, count));
    return PRT_OK;
}

static prt_status run_map(prt_call *call)
{
    const size_t count = call->inputs[0]->item_count;
    const prt_tensor **arguments = prt_run_memory(call, call->input_count, sizeof *arguments);

    if (!arguments)
        return prt_out_of_memory(call->error);
    PRT_TRY(begin_map(call, count));
    for (size_t place = 0; place < count; place++) {
        const prt_tensor *const *results = NULL;

        for (size_t i = 0; i < call->input_count; i++)
            arguments[i] = call->inputs[i]->kind == PRT_SEQUENCE ? &call->inputs[i]->items[place] : call->inputs[i];
        PRT_TRY(prt_run_body(call, *PRT_PARAMS(call, size_t), arguments, &results));
        for (size_t i = 0; i < call->output_count; i++)
            if (call->outputs[i])
                PRT_TRY(put_item(call, call->outputs[i], place, results[i]));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, SequenceMap, .since = 17, .flags = PRT_ANY_KIND, .min_inputs = 1, .max_inputs = PRT_VARIADIC,
             .max_outputs = PRT_VARIADIC, .params_size = sizeof(size_t), .parse = parse_map,
             .infer = prt_infer_deferred, .run = run_map);
