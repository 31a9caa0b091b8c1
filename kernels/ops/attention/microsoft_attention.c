/* ONNX Runtime's MultiHeadAttention and GroupQueryAttention, as its CPU kernels run them. */
#include <float.h>
#include <inttypes.h>

#include "kernels/ops/attention/multi_head.h"
#include "kernels/ops/attention/windowed_cache.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/lowered/emit.h"

enum { QUERY, KEY, VALUE };

typedef struct microsoft_params {
    prt_multi_head_params common;
    float dropped_score;
    bool rotates, is_interleaved, has_sink;
} microsoft_params;

static prt_status parse_heads(prt_parse *parse, const char *name, int64_t *heads)
{
    PRT_TRY(prt_require_attribute(parse, name));
    *heads = prt_attribute_int(parse, name, 1);
    if (*heads < 1 || *heads > INT32_MAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s cannot be %" PRId64, name, *heads);
    return PRT_OK;
}

static prt_status parse_common(prt_parse *parse, bool is_causal)
{
    prt_multi_head_params *params = parse->params;

    params->scale = prt_attribute_float(parse, "scale", 0);
    params->has_scale = params->scale != 0;
    params->left_window = PRT_NO_WINDOW;
    params->right_window = is_causal ? 0 : PRT_NO_WINDOW;
    return parse_heads(parse, "num_heads", &params->query_heads);
}

static prt_status refuse_inputs_from(prt_parse *parse, size_t first, const char *purpose)
{
    for (size_t i = first; i < parse->node->input_count; i++)
        if (parse->node->inputs[i] != PRT_NO_VALUE)
            return prt_fail(parse->error, PRT_UNSUPPORTED, "input %zu is for %s, which is not supported", i, purpose);
    return PRT_OK;
}

/* A bias that the last axis may outgrow, as it does when the cache has room to spare. */
static prt_status read_score_bias(prt_call *call, size_t index)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *bias = prt_input(call, index);
    prt_shape covered = prt_scores_shape(geometry);

    if (!bias)
        return PRT_OK;
    PRT_TRY(prt_expect_rank(call, index, "attention_bias", 4, 4));
    if (geometry->tokens.is_checked) {
        covered.dims[3] = bias->shape.dims[3];
        geometry->masked_keys = geometry->keys - PRT_MIN(geometry->keys, (size_t)covered.dims[3]);
    }
    geometry->mask = prt_scores_operand(call, index);
    PRT_TRY(prt_expect_like_first(call, index, "attention_bias"));
    return prt_expect_broadcast(call, bias, "attention_bias", &covered);
}

/* ---- MultiHeadAttention ---- */

enum { MHA_BIAS = VALUE + 1, MHA_PADDING, MHA_SCORE_BIAS, MHA_PAST_KEY, MHA_PAST_VALUE, MHA_INPUTS };

/* One of the matrices in a tensor of [items, tokens, heads, matrices, size], with its heads joined. */
static prt_value_id emit_unstacked(prt_lowering *lowering, prt_value_id stack, int64_t matrix)
{
    const prt_value_id index = prt_emit_scalar(lowering, PRT_INT64, (double)matrix);
    const prt_value_id shape = PRT_EMIT_INTS(lowering, 0, 0, -1);

    prt_set_int(lowering, "axis", 3);

    const prt_value_id heads = PRT_EMIT(lowering, "Gather", stack, index);
    return PRT_EMIT(lowering, "Reshape", heads, shape);
}

/* Without a value, the key holds K and V. Without a key too, the query holds all three. */
static prt_status lower_stacked_heads(prt_lowering *lowering)
{
    const prt_node *node = lowering->parse.node;
    const size_t first = prt_lowered_input(lowering, KEY) == PRT_NO_VALUE ? QUERY : KEY;
    prt_value_id inputs[MHA_INPUTS];

    if (prt_lowered_input(lowering, VALUE) != PRT_NO_VALUE)
        return first == KEY ? PRT_OK : prt_fail(lowering->parse.error, PRT_INVALID_MODEL, "value is given without key");
    PRT_TRY(refuse_inputs_from(&lowering->parse, MHA_INPUTS, "a cache that beams share"));
    for (size_t i = 0; i < MHA_INPUTS; i++)
        inputs[i] = prt_lowered_input(lowering, i);
    for (size_t part = first; part <= VALUE; part++)
        inputs[part] = emit_unstacked(lowering, node->inputs[first], (int64_t)(part - first));
    PRT_PASS_ATTRIBUTES(lowering, "num_heads", "scale", "mask_filter_value", "unidirectional");
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "MultiHeadAttention", (prt_values){inputs, MHA_INPUTS},
                  (prt_values){node->outputs, node->output_count});
    return PRT_OK;
}

static prt_status parse_multi_head(prt_parse *parse)
{
    microsoft_params *params = parse->params;

    params->dropped_score = prt_attribute_float(parse, "mask_filter_value", -10000);
    params->common.reported_stage = PRT_AFTER_MASK;
    params->common.hidden_score = -FLT_MAX;
    PRT_TRY(refuse_inputs_from(parse, MHA_INPUTS, "a cache that beams share"));
    return parse_common(parse, prt_attribute_flag(parse, "unidirectional", false));
}

/* One vector holds the biases of Q, K and V. Keys and values whose heads are apart have had theirs. */
static prt_status read_biases(prt_call *call, prt_multi_head *layer)
{
    int64_t first = 0;

    for (size_t part = QUERY; part <= VALUE && prt_input(call, MHA_BIAS); part++) {
        prt_head_copy *copy = &layer->copies[part];

        if (call->inputs[part]->shape.rank == 3) {
            copy->bias = prt_input_operand(call, MHA_BIAS);
            copy->bias.first = first;
            copy->bias.factors[PRT_HEAD_AXIS] = (int64_t)copy->size;
            copy->bias.factors[PRT_COLUMN_AXIS] = 1;
        }
        first += (int64_t)(copy->heads * copy->size);
    }
    return prt_expect_operand(call, MHA_BIAS, "bias", &(prt_shape){1, {first}});
}

/* Each item's end of its keys, perhaps followed by each one's start; or else a flag for each key, or for each score. */
static prt_status read_padding(prt_call *call)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *padding = call->inputs[MHA_PADDING];
    const int64_t items = (int64_t)geometry->batch[PRT_ITEM_AXIS], queries = (int64_t)geometry->queries;
    const size_t rank = padding->shape.rank;
    prt_head_operand *keep = &geometry->keep;

    PRT_TRY(prt_expect_type(call, MHA_PADDING, "the padding mask", PRT_TYPE(PRT_INT32)));
    PRT_TRY(prt_expect_rank(call, MHA_PADDING, "the padding mask", 1, 3));
    geometry->dropped_score = PRT_PARAMS(call, microsoft_params)->dropped_score;
    *keep = prt_input_operand(call, MHA_PADDING);
    prt_follow_axis(call, keep, PRT_ITEM_AXIS, 0);
    if (rank == 1) {
        const int64_t length = padding->shape.dims[0];

        geometry->keep_kind = length == 2 * items ? PRT_KEEP_BETWEEN : PRT_KEEP_BEFORE;
        keep->factors[PRT_COLUMN_AXIS] = length == 2 * items ? items : 0;
        if (length == 2 * items || length == 3 * items + 2)
            return PRT_OK;
        return prt_expect_shape(call, padding, "the padding mask", &(prt_shape){1, {items}});
    }

    prt_shape shape = {rank, {items, queries}};

    shape.dims[rank - 1] = (int64_t)geometry->keys;
    prt_follow_axis(call, keep, PRT_COLUMN_AXIS, rank - 1);
    if (rank == 3)
        prt_follow_axis(call, keep, PRT_ROW_AXIS, 1);
    return prt_expect_broadcast(call, padding, "the padding mask", &shape);
}

/* ONNX Runtime hides no key from the last query. That is a causal mask unless there are more new keys than queries. */
static prt_status check_causal_lengths(prt_call *call, const prt_grouped_heads *heads)
{
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    if (heads->query.length <= 1)
        geometry->right_window = PRT_NO_WINDOW;
    if (geometry->right_window == PRT_NO_WINDOW || heads->key.length <= heads->query.length)
        return PRT_OK;
    return prt_fail(call->error, PRT_UNSUPPORTED, "unidirectional is not defined for %zu queries and %zu new keys",
                    heads->query.length, heads->key.length);
}

static prt_status infer_multi_head(prt_call *call)
{
    const int64_t heads = PRT_PARAMS(call, prt_multi_head_params)->query_heads;
    prt_multi_head layer;

    PRT_TRY(prt_expect_rank(call, QUERY, "query", 3, 3));
    PRT_TRY(prt_read_grouped_heads(call, heads, heads, heads, &layer.heads));
    PRT_TRY(prt_begin_multi_head(call, MHA_PAST_KEY, &layer));
    PRT_TRY(read_biases(call, &layer));
    PRT_TRY(prt_finish_multi_head(call, &layer));
    PRT_TRY(check_causal_lengths(call, &layer.heads));
    PRT_TRY(read_score_bias(call, MHA_SCORE_BIAS));
    return prt_input(call, MHA_PADDING) ? read_padding(call) : PRT_OK;
}

static prt_update describe_multi_head_cache(const prt_node *node, size_t output)
{
    (void)node;
    return prt_describe_present(output, MHA_PAST_KEY, PRT_UPDATE_APPENDS);
}

PRT_OPERATOR(microsoft, MultiHeadAttention, .since = 1, PRT_ATTENTION_FIELDS, .min_inputs = 1, .max_inputs = 10,
             .max_outputs = 4, .operand_inputs = ~PRT_INPUT(MHA_PADDING), .params_size = sizeof(microsoft_params),
             .lower = lower_stacked_heads, .parse = parse_multi_head, .infer = infer_multi_head,
             .describe_update = describe_multi_head_cache);

/* ---- GroupQueryAttention ---- */

enum {
    PAST_KEY = VALUE + 1,
    PAST_VALUE,
    LAST_POSITIONS,
    TOTAL,
    COSINES,
    SINES,
    POSITIONS,
    SCORE_BIAS,
    SINKS,
    GQA_INPUTS
};

/* These attributes belong to inputs that are refused, or to the lowering. */
static prt_status refuse_other_caches(prt_parse *parse)
{
    static const char *const ignored[] = {"k_norm_epsilon", "q_norm_epsilon", "qk_norm_epsilon", "kv_cache_bit_width",
                                          "sliding_window_cache"};
    static const char *const refused[] = {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"};
    static const char *const unquantized[] = {"NONE", NULL};

    for (size_t i = 0; i < PRT_COUNT(ignored); i++)
        prt_has_attribute(parse, ignored[i]);
    prt_attribute_choice(parse, "k_quant_type", unquantized, 0);
    prt_attribute_choice(parse, "v_quant_type", unquantized, 0);
    for (size_t i = GQA_INPUTS; i < parse->node->input_count; i++)
        if (parse->node->inputs[i] != PRT_NO_VALUE)
            return prt_fail(
                parse->error, PRT_UNSUPPORTED,
                "its input %s is not supported; build the model for ONNX Runtime's CPU provider, with a float cache",
                refused[i - GQA_INPUTS]);
    return PRT_OK;
}

static prt_status parse_group_query(prt_parse *parse)
{
    microsoft_params *params = parse->params;
    const int64_t window = prt_attribute_int(parse, "local_window_size", -1);
    const int64_t stage = prt_attribute_int(parse, "qk_output", 0);

    if (window == 0 || window < -1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "local_window_size is %" PRId64 ", but must be positive or -1",
                        window);
    if (stage < 0 || stage > 2)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "qk_output is %" PRId64 ", but must be 0 to 2", stage);
    PRT_TRY(refuse_other_caches(parse));
    PRT_TRY(parse_common(parse, prt_attribute_flag(parse, "causal", true)));
    if (window > 0)
        params->common.left_window = window - 1;
    params->common.softcap = prt_attribute_float(parse, "softcap", 0);
    params->common.reported_stage = stage == 2 ? PRT_AFTER_SOFTMAX : PRT_AFTER_MASK;
    params->rotates = prt_attribute_flag(parse, "do_rotary", false);
    params->is_interleaved = prt_attribute_flag(parse, "rotary_interleaved", false);
    params->has_sink = prt_attribute_int(parse, "smooth_softmax", 0) == 1;
    return parse_heads(parse, "kv_num_heads", &params->common.key_heads);
}

/* Without K and V, the query holds the heads of all three. */
static prt_status read_group_heads(prt_call *call, prt_grouped_heads *heads)
{
    const prt_multi_head_params *params = PRT_PARAMS(call, prt_multi_head_params);

    PRT_TRY(prt_expect_rank(call, QUERY, "query", 3, 3));
    if (!prt_input(call, KEY) != !prt_input(call, VALUE))
        return prt_fail(call->error, PRT_INVALID_MODEL, "key and value must be given together");
    if (prt_input(call, KEY))
        return prt_read_grouped_heads(call, params->query_heads, params->key_heads, params->key_heads, heads);
    if (params->query_heads % params->key_heads != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "num_heads is not a multiple of kv_num_heads");
    PRT_TRY(prt_read_heads(call, QUERY, "query", params->query_heads + 2 * params->key_heads, &heads->key));
    heads->query = heads->key;
    heads->query.heads = (size_t)params->query_heads;
    heads->key.heads = (size_t)params->key_heads;
    heads->value = heads->key;
    heads->group = heads->query.heads / heads->key.heads;
    return PRT_OK;
}

/* The cache may have room to spare, and items may differ in length. A first prompt is padded at its end. */
static prt_status read_lengths(prt_call *call, prt_multi_head *layer)
{
    const prt_heads *query = &layer->heads.query;
    prt_ints total;

    if (!prt_input(call, LAST_POSITIONS) || !prt_input(call, TOTAL))
        return prt_fail(call->error, PRT_INVALID_MODEL, "seqlens_k and total_sequence_length are required");
    PRT_TRY(prt_expect_type(call, LAST_POSITIONS, "seqlens_k", PRT_TYPE(PRT_INT32)));
    PRT_TRY(prt_expect_scalar(call, TOTAL, "total_sequence_length"));
    PRT_TRY(prt_input_ints(call, TOTAL, &total));

    const prt_shape *shape = &call->inputs[LAST_POSITIONS]->shape;
    if (prt_shape_count(shape) != query->batch || (shape->rank > 0 && (size_t)shape->dims[0] != query->batch))
        return prt_expect_shape(call, call->inputs[LAST_POSITIONS], "seqlens_k",
                                &(prt_shape){1, {(int64_t)query->batch}});
    if (total.items[0] < (int64_t)query->length || layer->heads.key.length != query->length)
        return prt_fail(call->error, PRT_INVALID_INPUT,
                        "total_sequence_length is %" PRId64 ", but there are %zu queries and %zu new keys",
                        total.items[0], query->length, layer->heads.key.length);

    prt_token_range tokens = {.new_count = query->length,
                              .limit = PRT_MAX(prt_clamp_count(total.items[0]), layer->past_rows),
                              .counts = prt_input_operand(call, LAST_POSITIONS),
                              .count_offset = 1,
                              .ends_at_count = total.items[0] != (int64_t)query->length,
                              .is_checked = true};

    tokens.counts.factors[PRT_ITEM_AXIS] = query->batch > 1;
    layer->spare_rows = tokens.limit - prt_clamp_count(total.items[0]);
    for (size_t part = QUERY; part <= VALUE; part++)
        layer->copies[part].tokens = tokens;
    return PRT_OK;
}

static prt_status read_rotation(prt_call *call, prt_multi_head *layer)
{
    const prt_heads *query = &layer->heads.query;
    const prt_tensor *cosines = prt_input(call, COSINES), *positions = prt_input(call, POSITIONS);
    const bool is_first_prompt = !layer->copies[QUERY].tokens.ends_at_count;
    prt_rotation rotation = {.pairs = cosines && cosines->shape.rank == 2 ? (size_t)cosines->shape.dims[1] : 0,
                             .is_interleaved = PRT_PARAMS(call, microsoft_params)->is_interleaved,
                             .positions = prt_input_operand(call, POSITIONS),
                             .adds_row = !positions || is_first_prompt};

    PRT_TRY(prt_read_indexed_tables(call, COSINES, SINES, &rotation));
    if (rotation.pairs > query->size / 2)
        return prt_fail(call->error, PRT_INVALID_MODEL, "cannot rotate %zu pairs of a head's %zu elements",
                        rotation.pairs, query->size);
    PRT_TRY(prt_expect_type(call, POSITIONS, "position_ids", PRT_TYPE(PRT_INT64)));
    if (!rotation.adds_row) {
        PRT_TRY(prt_expect_shape(call, positions, "position_ids",
                                 &(prt_shape){2, {(int64_t)query->batch, (int64_t)query->length}}));
        prt_follow_axis(call, &rotation.positions, PRT_ITEM_AXIS, 0);
        prt_follow_axis(call, &rotation.positions, PRT_ROW_AXIS, 1);
    } else if (positions && prt_tensor_count(positions) == 0) {
        return prt_fail(call->error, PRT_INVALID_MODEL, "position_ids is empty");
    }
    layer->copies[QUERY].rotation = layer->copies[KEY].rotation = rotation;
    return PRT_OK;
}

static prt_status infer_group_query(prt_call *call)
{
    const microsoft_params *params = PRT_PARAMS(call, microsoft_params);
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    prt_multi_head layer;

    PRT_TRY(read_group_heads(call, &layer.heads));
    PRT_TRY(prt_begin_multi_head(call, PAST_KEY, &layer));
    for (size_t part = KEY; part <= VALUE && !prt_input(call, KEY); part++) {
        const prt_head_copy *before = &layer.copies[part - 1];

        layer.copies[part].source.first = before->source.first + (int64_t)(before->heads * before->size);
    }
    PRT_TRY(read_lengths(call, &layer));
    if (params->rotates)
        PRT_TRY(read_rotation(call, &layer));
    PRT_TRY(prt_finish_multi_head(call, &layer));
    geometry->has_sink = params->has_sink || prt_input(call, SINKS);
    geometry->sinks = prt_input_operand(call, SINKS);
    geometry->sinks.factors[PRT_HEAD_AXIS] = 1;
    prt_group_heads(&geometry->sinks, layer.heads.group);
    PRT_TRY(prt_expect_operand(call, SINKS, "head_sink", &(prt_shape){1, {params->common.query_heads}}));
    return read_score_bias(call, SCORE_BIAS);
}

static prt_update describe_group_cache(const prt_node *node, size_t output)
{
    (void)node;
    return prt_describe_present(output, PAST_KEY, PRT_UPDATE_FILLS);
}

PRT_OPERATOR(microsoft, GroupQueryAttention, .since = 1, PRT_ATTENTION_FIELDS, .min_inputs = 1, .max_inputs = 17,
             .max_outputs = 4, .shape_inputs = PRT_INPUT(TOTAL),
             .operand_inputs = ~(PRT_INPUT(LAST_POSITIONS) | PRT_INPUT(TOTAL) | PRT_INPUT(POSITIONS)),
             .params_size = sizeof(microsoft_params), .lower = prt_lower_windowed_cache, .parse = parse_group_query,
             .infer = infer_group_query, .describe_update = describe_group_cache);
