/* The standard's Attention. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/attention/multi_head.h"
#include "kernels/ops/common/expect.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

static prt_status parse_window_size(prt_parse *parse, const char *name, int64_t *size)
{
    const int64_t given = parse->opset >= 25 ? prt_attribute_int(parse, name, -1) : -1;

    if (given < -1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s is %" PRId64 ", but must be -1 or more", name, given);
    *size = given == -1 ? PRT_NO_WINDOW : given;
    return PRT_OK;
}

static prt_status parse_attention(prt_parse *parse)
{
    prt_multi_head_params *params = parse->params;
    const int64_t stage = prt_attribute_int(parse, "qk_matmul_output_mode", PRT_AFTER_MATMUL);
    prt_type precision;

    params->query_heads = prt_attribute_int(parse, "q_num_heads", 0);
    params->key_heads = prt_attribute_int(parse, "kv_num_heads", 0);
    params->has_scale = prt_has_attribute(parse, "scale");
    params->scale = prt_attribute_float(parse, "scale", 0);
    params->softcap = prt_attribute_float(parse, "softcap", 0);
    PRT_TRY(parse_window_size(parse, "left_window_size", &params->left_window));
    PRT_TRY(parse_window_size(parse, "right_window_size", &params->right_window));
    if (prt_attribute_flag(parse, "is_causal", false))
        params->right_window = 0;
    if (stage < PRT_AFTER_MATMUL || stage > PRT_AFTER_SOFTMAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "qk_matmul_output_mode is %" PRId64 ", but must be 0 to 3",
                        stage);
    params->reported_stage = (prt_score_stage)stage;
    params->hidden_score = -INFINITY;
    if (parse->opset < 24 && parse->node->input_count > KEY_COUNTS)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "nonpad_kv_seqlen exists from opset 24");
    return prt_parse_softmax_precision(parse, &precision);
}

/* The mask's last axis may be short, and the keys beyond it are masked. Before opset 24 a length of 1 broadcasts. */
static prt_status read_mask(prt_call *call)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *mask = call->inputs[MASK];
    const size_t rank = mask->shape.rank;
    prt_shape covered = prt_scores_shape(geometry);

    if (rank > 0 && (mask->shape.dims[rank - 1] != 1 || call->node->opset >= 24))
        covered.dims[3] = PRT_MIN(mask->shape.dims[rank - 1], covered.dims[3]);
    PRT_TRY(prt_expect_type(call, MASK, "attn_mask", PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL)));
    PRT_TRY(prt_expect_broadcast(call, mask, "attn_mask", &covered));
    *(mask->type == PRT_BOOL ? &geometry->keep : &geometry->mask) = prt_scores_operand(call, MASK);
    geometry->dropped_score = -INFINITY;
    geometry->masked_keys = geometry->keys - (size_t)covered.dims[3];
    return PRT_OK;
}

static prt_status infer_attention(prt_call *call)
{
    const prt_multi_head_params *params = PRT_PARAMS(call, prt_multi_head_params);
    prt_token_range *tokens = &PRT_GEOMETRY(call, prt_attention_geometry)->tokens;
    prt_multi_head layer;

    PRT_TRY(prt_read_grouped_heads(call, params->query_heads, params->key_heads, params->key_heads, &layer.heads));
    PRT_TRY(prt_begin_multi_head(call, PAST_KEY, &layer));
    PRT_TRY(prt_finish_multi_head(call, &layer));
    if (prt_input(call, MASK))
        PRT_TRY(read_mask(call));

    /* The queries follow the past keys. In a cache that the caller keeps, they are the last before the padding. */
    tokens->counts = prt_input_operand(call, KEY_COUNTS);
    tokens->counts.factors[PRT_ITEM_AXIS] = 1;
    tokens->ends_at_count = prt_input(call, KEY_COUNTS) && !prt_input(call, PAST_KEY);
    PRT_TRY(prt_expect_type(call, KEY_COUNTS, "nonpad_kv_seqlen", PRT_TYPE(PRT_INT64)));
    return prt_expect_shape(call, prt_input(call, KEY_COUNTS), "nonpad_kv_seqlen",
                            &(prt_shape){1, {(int64_t)layer.heads.query.batch}});
}

static prt_update describe_cache(const prt_node *node, size_t output)
{
    (void)node;
    return prt_describe_present(output, PAST_KEY, PRT_UPDATE_APPENDS);
}

PRT_OPERATOR(onnx, Attention, .since = 23, PRT_ATTENTION_FIELDS, .min_inputs = 3, .max_inputs = 7, .max_outputs = 4,
             .operand_inputs = ~(PRT_INPUT(MASK) | PRT_INPUT(KEY_COUNTS)), .params_size = sizeof(prt_multi_head_params),
             .parse = parse_attention, .infer = infer_attention, .describe_update = describe_cache);
