/* The shape rules of ScaledAttention and GroupedAttention. */
#include "kernels/ops/attention/scaled_attention.h"

#include "kernels/ops/common/expect.h"
#include "kernels/ops/common/parts.h"

/* Q's batch axes, with other rows and columns. */
static prt_shape stacked(const prt_call *call, size_t rows, size_t columns)
{
    prt_shape shape = call->inputs[PRT_ATTENTION_QUERY]->shape;

    shape.dims[shape.rank - 2] = (int64_t)rows;
    shape.dims[shape.rank - 1] = (int64_t)columns;
    return shape;
}

static prt_head_operand stack_operand(const prt_call *call, prt_head_operand operand)
{
    prt_follow_last_axes(call, &operand, call->inputs[PRT_ATTENTION_QUERY]->shape.rank - 2);
    return operand;
}

/* Multi-query attention broadcasts one head of keys and values to all the queries. */
static prt_status expect_stack(prt_call *call, size_t input, const char *what, prt_shape shape)
{
    const prt_shape *given = &call->inputs[input]->shape;

    for (size_t axis = 0; given->rank == shape.rank && axis + 2 < shape.rank; axis++)
        shape.dims[axis] = given->dims[axis] == 1 ? 1 : shape.dims[axis];
    return prt_expect_operand(call, input, what, &shape);
}

static prt_status read_keys_and_values(prt_call *call)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const size_t rank = call->inputs[PRT_ATTENTION_QUERY]->shape.rank;
    prt_shape shape = stacked(call, geometry->keys, geometry->value_head_size);

    PRT_TRY(expect_stack(call, PRT_ATTENTION_VALUE, "V", shape));
    geometry->value = stack_operand(call, prt_input_operand(call, PRT_ATTENTION_VALUE));
    geometry->key = stack_operand(call, prt_input_operand(call, PRT_ATTENTION_KEY));
    shape = stacked(call, geometry->keys, geometry->head_size);
    if (!PRT_PARAMS(call, prt_scaled_attention_params)->has_key_rows) {
        shape = stacked(call, geometry->head_size, geometry->keys);
        prt_follow_axis(call, &geometry->key, PRT_ROW_AXIS, rank - 1);
        prt_follow_axis(call, &geometry->key, PRT_COLUMN_AXIS, rank - 2);
    }
    return expect_stack(call, PRT_ATTENTION_KEY, "K", shape);
}

static prt_status read_scales_and_masks(prt_call *call)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_shape scores = stacked(call, geometry->queries, geometry->keys);

    for (size_t i = 0; i < PRT_MAX_SCALES; i++) {
        const size_t input = PRT_ATTENTION_SCALE + i;

        PRT_TRY(prt_expect_like_first(call, input, "the scale"));
        PRT_TRY(prt_expect_scalar(call, input, "the scale"));
        PRT_TRY(prt_expect_rank(call, input, "the scale", 0, scores.rank));
        geometry->scales[i] = prt_input_operand(call, input);
    }
    PRT_TRY(prt_expect_like_first(call, PRT_ATTENTION_MASK, "the mask"));
    PRT_TRY(prt_expect_type(call, PRT_ATTENTION_KEEP, "the condition", PRT_TYPE(PRT_BOOL)));
    PRT_TRY(prt_expect_broadcast(call, prt_input(call, PRT_ATTENTION_MASK), "the mask", &scores));
    PRT_TRY(prt_expect_broadcast(call, prt_input(call, PRT_ATTENTION_KEEP), "the condition", &scores));
    geometry->mask = stack_operand(call, prt_input_operand(call, PRT_ATTENTION_MASK));
    geometry->keep = stack_operand(call, prt_input_operand(call, PRT_ATTENTION_KEEP));
    return PRT_OK;
}

static prt_status infer_scaled_attention(prt_call *call)
{
    const prt_scaled_attention_params *params = PRT_PARAMS(call, prt_scaled_attention_params);
    const prt_shape *query = &call->inputs[PRT_ATTENTION_QUERY]->shape;
    const prt_shape *value = &call->inputs[PRT_ATTENTION_VALUE]->shape;
    const size_t rank = query->rank;
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    PRT_TRY(prt_expect_rank(call, PRT_ATTENTION_QUERY, "Q", 2, PRT_HEAD_BATCH_AXES + 2));
    PRT_TRY(prt_expect_rank(call, PRT_ATTENTION_VALUE, "V", rank, rank));
    *geometry = (prt_attention_geometry){
        .queries = (size_t)query->dims[rank - 2],
        .keys = (size_t)value->dims[rank - 2],
        .head_size = (size_t)query->dims[rank - 1],
        .value_head_size = (size_t)value->dims[rank - 1],
        .query = stack_operand(call, prt_input_operand(call, PRT_ATTENTION_QUERY)),
        .factor = params->factor,
        .first_scale_divides = params->scale_divides,
        .softcap = params->softcap,
        .keep_kind = params->keep_kind,
        .dropped_score = params->dropped_score,
        .tokens = {.new_count = (size_t)query->dims[rank - 2], .limit = (size_t)value->dims[rank - 2]},
        .left_window = PRT_NO_WINDOW,
        .right_window = PRT_NO_WINDOW,
        .undefined_rows = params->undefined_rows};
    for (size_t axis = 0; axis < PRT_HEAD_BATCH_AXES; axis++)
        geometry->batch[axis] = axis + 2 < rank ? (size_t)query->dims[axis] : 1;
    PRT_TRY(read_keys_and_values(call));
    PRT_TRY(read_scales_and_masks(call));

    const prt_shape shape = stacked(call, geometry->queries, geometry->value_head_size);

    PRT_TRY(prt_set_output(call, 0, call->inputs[PRT_ATTENTION_QUERY]->type, &shape));
    geometry->output = stack_operand(call, prt_output_operand(call, 0));
    return PRT_OK;
}

PRT_OPERATOR(internal, ScaledAttention, .since = 1, PRT_ATTENTION_FIELDS, .min_inputs = 3,
             .max_inputs = PRT_ATTENTION_INPUTS, .params_size = sizeof(prt_scaled_attention_params),
             .infer = infer_scaled_attention);

/* ---- GroupedAttention ---- */

/* Points the inner attention's operand at the fused node's input, if its views only merge the heads and the group. */
static bool read_repeated(const prt_call *call, const prt_call *inner, size_t columns, prt_head_operand *operand)
{
    static const size_t axes[] = {PRT_ITEM_AXIS, PRT_HEAD_AXIS, PRT_GROUP_AXIS, PRT_ROW_AXIS, PRT_COLUMN_AXIS};
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const size_t *batch = geometry->batch;
    const prt_shape shape = {PRT_COUNT(axes),
                             {(int64_t)batch[PRT_ITEM_AXIS], (int64_t)batch[PRT_HEAD_AXIS],
                              (int64_t)batch[PRT_GROUP_AXIS], (int64_t)geometry->keys, (int64_t)columns}};
    const prt_tensor expected = prt_tensor_wrap(PRT_FLOAT32, &shape, NULL);

    prt_group_heads(operand, batch[PRT_GROUP_AXIS]);

    const prt_head_strides strides = prt_operand_strides(inner, operand);
    const prt_tensor found = {.shape = shape,
                              .stored = PRT_FLOAT32,
                              .strides = {strides.batch[PRT_ITEM_AXIS], strides.batch[PRT_HEAD_AXIS],
                                          strides.batch[PRT_GROUP_AXIS], strides.row, strides.column}};

    if (!prt_shape_equal(&call->inputs[operand->index]->shape, &shape) || !prt_tensor_same_layout(&found, &expected))
        return false;
    *operand = prt_input_operand(call, operand->index);
    for (size_t axis = 0; axis < PRT_COUNT(axes); axis++)
        prt_follow_axis(call, operand, axes[axis], axis);
    return true;
}

static prt_status infer_grouped_attention(prt_call *call)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    prt_head_operand *regrouped[] = {&geometry->query, &geometry->output, &geometry->mask, &geometry->keep};
    const prt_tensor *inputs[PRT_ATTENTION_INPUTS];
    prt_call inner = prt_call_last_part(call, inputs);
    prt_tensor key, value;

    PRT_TRY(prt_expect_rank(call, PRT_ATTENTION_KEY, "K", 5, 5));
    PRT_TRY(prt_infer_viewed(call, inner.node->inputs[PRT_ATTENTION_KEY], &key));
    PRT_TRY(prt_infer_viewed(call, inner.node->inputs[PRT_ATTENTION_VALUE], &value));
    for (size_t i = 0; i < PRT_ATTENTION_INPUTS; i++)
        inputs[i] = prt_input(call, i);
    inputs[PRT_ATTENTION_KEY] = &key;
    inputs[PRT_ATTENTION_VALUE] = &value;
    PRT_TRY(inner.node->op->infer(&inner));

    const size_t group = (size_t)call->inputs[PRT_ATTENTION_KEY]->shape.dims[PRT_GROUP_AXIS];
    if (group == 0)
        return prt_fail(call->error, PRT_UNSUPPORTED, "its groups are empty");

    size_t *batch = geometry->batch;
    const bool can_regroup = batch[PRT_GROUP_AXIS] * batch[3] == 1 && batch[PRT_HEAD_AXIS] % group == 0 &&
                             geometry->copy_count == 0 && key.offset == 0 && value.offset == 0 &&
                             (!inner.node->precondition || inner.node->precondition(&inner));

    batch[PRT_HEAD_AXIS] /= group;
    batch[PRT_GROUP_AXIS] = group;
    for (size_t i = 0; i < PRT_COUNT(regrouped); i++)
        prt_group_heads(regrouped[i], group);
    if (!can_regroup || !read_repeated(call, &inner, geometry->head_size, &geometry->key) ||
        !read_repeated(call, &inner, geometry->value_head_size, &geometry->value))
        return prt_fail(call->error, PRT_UNSUPPORTED, "its views do more than repeat heads");
    return PRT_OK;
}

PRT_OPERATOR(internal, GroupedAttention, .since = 1, PRT_ATTENTION_FIELDS, .min_inputs = 3, .max_inputs = PRT_VARIADIC,
             .shape_inputs = ~(PRT_INPUT(PRT_ATTENTION_INPUTS) - 1), .infer = infer_grouped_attention);
