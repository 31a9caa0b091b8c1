/* From heads, a past and some copies to attention's geometry. */
#include "kernels/ops/attention/multi_head.h"

#include <math.h>

#include "kernels/ops/common/expect.h"

enum { QUERY, KEY, VALUE };

static const prt_heads *layout_of(const prt_multi_head *layer, size_t part)
{
    if (part == QUERY)
        return &layer->heads.query;
    return part == KEY ? &layer->heads.key : &layer->heads.value;
}

/* The same heads, apart, with another length. */
static prt_heads with_length(const prt_heads *layout, size_t length)
{
    return (prt_heads){.batch = layout->batch, .heads = layout->heads, .length = length, .size = layout->size};
}

prt_status prt_begin_multi_head(prt_call *call, size_t past, prt_multi_head *layer)
{
    if (!prt_input(call, past) != !prt_input(call, past + 1))
        return prt_fail(call->error, PRT_INVALID_MODEL, "past_key and past_value must be given together");
    PRT_TRY(prt_expect_rank(call, past, "past_key", 4, 4));
    layer->spare_rows = 0;
    layer->past_rows = prt_input(call, past) ? (size_t)call->inputs[past]->shape.dims[2] : 0;
    for (size_t part = QUERY; part <= VALUE; part++) {
        const prt_heads *layout = layout_of(layer, part), cache = with_length(layout, layer->past_rows);
        prt_shape shape = prt_heads_shape(&cache);
        prt_head_copy *copy = &layer->copies[part];

        *copy = (prt_head_copy){
            .items = layout->batch,
            .heads = layout->heads,
            .size = layout->size,
            .source = prt_heads_operand(prt_input_operand(call, prt_input(call, part) ? part : QUERY), layout),
            .tokens = {.new_count = layout->length,
                       .first = layer->past_rows,
                       .limit = layer->past_rows + layout->length},
            .appends = part != QUERY,
            .past_rows = layer->past_rows};
        if (part == QUERY)
            continue;

        const size_t input = past + part - KEY;
        const char *what = part == KEY ? "past_key" : "past_value";

        copy->past = prt_heads_operand(prt_input_operand(call, input), &cache);
        PRT_TRY(prt_expect_type(call, input, what, PRT_TYPE(call->inputs[copy->source.index]->type)));

        /* Some files leave the head size open, and an empty state does not know it yet. */
        if (prt_input(call, input) && layer->past_rows == 0 && call->inputs[input]->shape.rank == shape.rank)
            shape.dims[3] = call->inputs[input]->shape.dims[3];
        PRT_TRY(prt_expect_shape(call, prt_input(call, input), what, &shape));
    }
    return PRT_OK;
}

/* Gives where attention finds Q, K or V: in the cache or the workspace if the copy changes it, or else in place. */
static prt_status add_copy(prt_call *call, const prt_multi_head *layer, size_t part, prt_head_operand *operand)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    prt_head_copy copy = layer->copies[part];
    const prt_heads target = with_length(layout_of(layer, part), prt_copied_rows(&copy));
    const prt_shape shape = prt_heads_shape(&target);
    const bool is_changed =
        copy.bias.place != PRT_ABSENT || copy.rotation.pairs > 0 || target.length != copy.tokens.new_count;
    size_t bytes;

    *operand = copy.source;
    PRT_TRY(prt_shape_bytes(&shape, PRT_FLOAT64, &bytes, call->error));
    if (part != QUERY && prt_output(call, part)) {
        PRT_TRY(prt_set_output(call, part, call->inputs[copy.source.index]->type, &shape));
        copy.target = prt_output_operand(call, part);
    } else if (is_changed || (part != QUERY && copy.tokens.is_checked)) {
        copy.target = (prt_head_operand){.place = PRT_IN_WORKSPACE, .first = (int64_t)geometry->workspace_count};
        geometry->workspace_count += prt_round_up(prt_shape_count(&shape), PRT_ALIGNMENT);
    } else {
        return PRT_OK;
    }
    *operand = copy.target = prt_heads_operand(copy.target, &target);
    geometry->copies[geometry->copy_count++] = copy;
    return PRT_OK;
}

prt_shape prt_scores_shape(const prt_attention_geometry *geometry)
{
    const size_t *batch = geometry->batch;

    return prt_heads_shape(&(prt_heads){.batch = batch[PRT_ITEM_AXIS],
                                        .heads = batch[PRT_HEAD_AXIS] * batch[PRT_GROUP_AXIS],
                                        .length = geometry->queries,
                                        .size = geometry->keys});
}

static prt_head_operand follow_scores(const prt_call *call, prt_head_operand operand)
{
    prt_follow_last_axes(call, &operand, 2);
    prt_group_heads(&operand, PRT_GEOMETRY(call, prt_attention_geometry)->batch[PRT_GROUP_AXIS]);
    return operand;
}

prt_head_operand prt_scores_operand(const prt_call *call, size_t index)
{
    return follow_scores(call, prt_input_operand(call, index));
}

prt_status prt_finish_multi_head(prt_call *call, const prt_multi_head *layer)
{
    const prt_multi_head_params *params = PRT_PARAMS(call, prt_multi_head_params);
    const prt_grouped_heads *heads = &layer->heads;
    const prt_heads attended = prt_attended_heads(heads);
    const prt_shape shape = prt_heads_shape(&attended);
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    *geometry = (prt_attention_geometry){.batch = {heads->query.batch, heads->key.heads, heads->group, 1},
                                         .queries = heads->query.length,
                                         .keys = layer->copies[KEY].tokens.limit,
                                         .head_size = heads->query.size,
                                         .value_head_size = heads->value.size,
                                         .output = prt_heads_operand(prt_output_operand(call, PRT_ATTENDED), &attended),
                                         .factor = params->has_scale ? params->scale
                                                                     : 1 / sqrt((double)PRT_MAX(heads->query.size, 1)),
                                         .softcap = fmaxf(params->softcap, 0),
                                         .tokens = layer->copies[KEY].tokens,
                                         .left_window = params->left_window,
                                         .right_window = params->right_window,
                                         .undefined_rows = PRT_MASKED_ROWS_ARE_ZERO,
                                         .reported_stage = params->reported_stage,
                                         .hidden_score = params->hidden_score};
    geometry->tokens.new_count = geometry->queries;
    PRT_TRY(add_copy(call, layer, QUERY, &geometry->query));
    PRT_TRY(add_copy(call, layer, KEY, &geometry->key));
    PRT_TRY(add_copy(call, layer, VALUE, &geometry->value));
    prt_group_heads(&geometry->query, heads->group);
    prt_group_heads(&geometry->output, heads->group);

    prt_shape scores = prt_scores_shape(geometry);

    scores.dims[3] -= (int64_t)layer->spare_rows;
    PRT_TRY(prt_set_output(call, PRT_SCORES, call->inputs[QUERY]->type, &scores));
    geometry->scores = follow_scores(call, prt_output_operand(call, PRT_SCORES));
    return prt_set_output(call, PRT_ATTENDED, call->inputs[QUERY]->type, &shape);
}
