/* Attention and FlexAttention. Both compute all scores as one batch of GEMMs in double precision. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/ops/attention/heads.h"
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { OUTPUT, PRESENT_KEY, PRESENT_VALUE, SCORES };

/* The values of qk_matmul_output_mode. */
typedef enum score_stage { AFTER_MATMUL, AFTER_SOFTCAP, AFTER_MASK, AFTER_SOFTMAX } score_stage;

typedef struct attention_params {
    int64_t query_heads, key_heads;
    int64_t left_window, right_window; /* how far before and after its own position a query sees */
    bool has_scale;
    float scale, softcap;
    score_stage reported_stage;
    prt_type precision;
    const prt_attribute *score_modifier, *probability_modifier;
} attention_params;

typedef struct attention_geometry {
    prt_grouped_heads heads;
    size_t past, total; /* keys */
    prt_shape scores;   /* [batch, query heads, queries, total] */
} attention_geometry;

/* ---- Shared by both ---- */

static prt_status parse_scaling(prt_parse *parse)
{
    attention_params *params = parse->params;

    params->has_scale = prt_has_attribute(parse, "scale");
    params->scale = prt_attribute_float(parse, "scale", 0);
    params->precision = prt_attribute_element_type(parse, "softmax_precision", PRT_UNDEFINED);
    if (params->precision && !prt_type_in(params->precision, PRT_FLOAT_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "softmax_precision cannot be %s",
                        prt_type_name(params->precision));
    return PRT_OK;
}

static prt_status describe_scores(prt_call *call, size_t past)
{
    attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const prt_heads *query = &geometry->heads.query, attended = prt_attended_heads(&geometry->heads);
    const prt_shape shape = prt_heads_shape(&attended);
    size_t bytes;

    geometry->past = past;
    geometry->total = past + geometry->heads.key.length;
    geometry->scores = prt_heads_shape(&(prt_heads){.batch = query->batch,
                                                    .heads = query->heads,
                                                    .length = query->length,
                                                    .size = geometry->total,
                                                    .is_packed = false});
    PRT_TRY(prt_shape_bytes(&geometry->scores, PRT_FLOAT64, &bytes, call->error));
    return prt_set_output(call, OUTPUT, call->inputs[QUERY]->type, &shape);
}

/* The past, if any, and then the input, as [batch, heads, total, size]. NULL when memory is exhausted. */
static double *gather_heads(prt_call *call, const prt_heads *layout, const prt_tensor *input, const prt_tensor *past)
{
    const size_t known = past ? (size_t)past->shape.dims[2] : 0, size = layout->size;
    double *values = prt_scratch_matrix(call, 1, prt_tensor_count(input) + (past ? prt_tensor_count(past) : 0));
    double *next = values;

    if (!values || size == 0 || known + layout->length == 0)
        return values;
    for (size_t plane = 0; plane < layout->batch * layout->heads; plane++) {
        if (known > 0)
            prt_load_doubles(past->data, past->type, plane * known * size, known * size, next);
        next += known * size;
        for (size_t position = 0; position < layout->length; position++, next += size)
            prt_load_doubles(input->data, input->type,
                             prt_head_start(layout, plane / layout->heads, plane % layout->heads, position), size,
                             next);
    }
    return values;
}

/* The query heads of one group are stacked into one matrix, which meets that group's keys or values. */
static prt_matmul_geometry grouped_gemm(const attention_geometry *geometry, size_t n, size_t k)
{
    const size_t count = geometry->heads.key.batch * geometry->heads.key.heads;

    return (prt_matmul_geometry){.batch = {1, {(int64_t)count}},
                                 .batch_count = count,
                                 .m = geometry->heads.group * geometry->heads.query.length,
                                 .n = n,
                                 .k = k};
}

static double *compute_scores(prt_call *call, const double *keys)
{
    const attention_params *params = PRT_PARAMS(call, attention_params);
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const prt_matmul_geometry gemm = grouped_gemm(geometry, geometry->total, geometry->heads.query.size);
    const double scale = params->has_scale ? params->scale : 1 / sqrt((double)PRT_MAX(gemm.k, 1));
    const prt_matrices queries = prt_dense_matrices(
        gather_heads(call, &geometry->heads.query, call->inputs[QUERY], NULL), &gemm.batch, gemm.m, gemm.k);
    prt_matrices transposed = prt_dense_matrices(keys, &gemm.batch, gemm.n, gemm.k);

    transposed.strides.column = transposed.strides.row;
    transposed.strides.row = 1;

    double *scores = keys && queries.data ? prt_multiply_matrices(call, &gemm, &queries, &transposed) : NULL;

    for (size_t index = 0, count = prt_shape_count(&geometry->scores); scores && index < count; index++)
        scores[index] *= scale;
    return scores;
}

static prt_status store_attended(prt_call *call, const double *probabilities, const double *values)
{
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const prt_heads layout = prt_attended_heads(&geometry->heads);
    const prt_matmul_geometry gemm = grouped_gemm(geometry, layout.size, geometry->total);
    const prt_matrices a = prt_dense_matrices(probabilities, &gemm.batch, gemm.m, gemm.k);
    const prt_matrices b = prt_dense_matrices(values, &gemm.batch, gemm.k, gemm.n);
    const double *results = values ? prt_multiply_matrices(call, &gemm, &a, &b) : NULL;
    prt_tensor *output = call->outputs[OUTPUT];

    if (!results)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row * layout.size < prt_tensor_count(output); row++) {
        const size_t plane = row / layout.length;

        prt_store_doubles(output->data, output->type,
                          prt_head_start(&layout, plane / layout.heads, plane % layout.heads, row % layout.length),
                          layout.size, results + row * layout.size);
    }
    return PRT_OK;
}

static void normalize(const attention_geometry *geometry, double *scores)
{
    prt_softmax_rows(scores, prt_shape_product(&geometry->scores, 0, 3), geometry->total);
}

static size_t attention_reduction_length(const prt_call *call)
{
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);

    return geometry->total + geometry->total * geometry->heads.key.size / PRT_MAX(geometry->heads.value.size, 1);
}

/* ---- Attention ---- */

static prt_status parse_window_size(prt_parse *parse, const char *name, int64_t *size)
{
    const int64_t given = parse->opset >= 25 ? prt_attribute_int(parse, name, -1) : -1;

    if (given < -1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s is %" PRId64 ", but must be -1 or more", name, given);
    *size = given == -1 ? INT64_MAX : given;
    return PRT_OK;
}

static prt_status parse_attention(prt_parse *parse)
{
    attention_params *params = parse->params;
    const int64_t stage = prt_attribute_int(parse, "qk_matmul_output_mode", AFTER_MATMUL);

    params->query_heads = prt_attribute_int(parse, "q_num_heads", 0);
    params->key_heads = prt_attribute_int(parse, "kv_num_heads", 0);
    params->softcap = prt_attribute_float(parse, "softcap", 0);
    PRT_TRY(parse_window_size(parse, "left_window_size", &params->left_window));
    PRT_TRY(parse_window_size(parse, "right_window_size", &params->right_window));
    if (prt_attribute_flag(parse, "is_causal", false))
        params->right_window = 0;
    if (stage < AFTER_MATMUL || stage > AFTER_SOFTMAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "qk_matmul_output_mode is %" PRId64 ", but must be 0 to 3",
                        stage);
    params->reported_stage = (score_stage)stage;
    if (parse->opset < 24 && parse->node->input_count > KEY_COUNTS)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "nonpad_kv_seqlen exists from opset 24");
    return parse_scaling(parse);
}

static prt_status describe_cache(prt_call *call, size_t input, prt_heads layout, const char *what)
{
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const prt_type type = call->inputs[input]->type;
    const size_t past = PAST_KEY + input - KEY;

    layout.is_packed = false;
    layout.length = geometry->past;

    prt_shape shape = prt_heads_shape(&layout);

    PRT_TRY(prt_expect_type(call, past, what, PRT_TYPE(type)));
    PRT_TRY(prt_expect_shape(call, prt_input(call, past), what, &shape));
    shape.dims[2] = (int64_t)geometry->total;
    return prt_set_output(call, PRESENT_KEY + input - KEY, type, &shape);
}

/* The mask's last axis may be short, and the keys beyond it are masked. Before opset 24 a length of 1 broadcasts. */
static int64_t masked_keys(const prt_call *call)
{
    const prt_shape *mask = &call->inputs[MASK]->shape;
    const int64_t total = (int64_t)PRT_GEOMETRY(call, attention_geometry)->total;

    if (mask->rank == 0 || (mask->dims[mask->rank - 1] == 1 && call->node->opset < 24))
        return total;
    return PRT_MIN(mask->dims[mask->rank - 1], total);
}

static prt_status infer_attention(prt_call *call)
{
    const attention_params *params = PRT_PARAMS(call, attention_params);
    const prt_tensor *past = prt_input(call, PAST_KEY);
    attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);

    PRT_TRY(prt_read_grouped_heads(call, params->query_heads, params->key_heads, params->key_heads, &geometry->heads));
    if (!past != !prt_input(call, PAST_VALUE))
        return prt_fail(call->error, PRT_INVALID_MODEL, "past_key and past_value must be given together");
    PRT_TRY(prt_expect_rank(call, PAST_KEY, "past_key", 4, 4));
    PRT_TRY(describe_scores(call, past ? (size_t)past->shape.dims[2] : 0));
    PRT_TRY(describe_cache(call, KEY, geometry->heads.key, "past_key"));
    PRT_TRY(describe_cache(call, VALUE, geometry->heads.value, "past_value"));
    if (prt_input(call, MASK)) {
        prt_shape covered = geometry->scores;

        covered.dims[3] = masked_keys(call);
        PRT_TRY(prt_expect_type(call, MASK, "attn_mask", PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL)));
        PRT_TRY(prt_expect_broadcast(call, call->inputs[MASK], "attn_mask", &covered));
    }
    PRT_TRY(prt_expect_type(call, KEY_COUNTS, "nonpad_kv_seqlen", PRT_TYPE(PRT_INT64)));
    PRT_TRY(prt_expect_shape(call, prt_input(call, KEY_COUNTS), "nonpad_kv_seqlen",
                             &(prt_shape){1, {geometry->scores.dims[0]}}));
    return prt_set_output(call, SCORES, call->inputs[QUERY]->type, &geometry->scores);
}

/* Whether the key is within the query's window, and no padding. The queries follow the past keys; in a cache that the
 * caller keeps, they are the last positions before the padding. */
static bool is_visible(const prt_call *call, size_t item, int64_t query, int64_t key)
{
    const attention_params *params = PRT_PARAMS(call, attention_params);
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const prt_tensor *counts = prt_input(call, KEY_COUNTS);
    const int64_t count = counts ? prt_get_integer(counts, item) : INT64_MAX;

    if (key >= count)
        return false;

    const bool has_outside_cache = counts && !prt_input(call, PAST_KEY);
    const int64_t first = has_outside_cache ? count - (int64_t)geometry->heads.query.length : (int64_t)geometry->past;
    const int64_t distance = first + query - key;

    return distance <= params->left_window && -distance <= params->right_window;
}

/* A float mask is added as Add would add it: next to -3e38, a score has no weight a. Marks the rows in which some
 * key is not masked out. */
static void apply_masks(const prt_call *call, double *scores, bool *has_key)
{
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const prt_tensor *mask = prt_input(call, MASK);
    const prt_type sum_type = call->inputs[QUERY]->type == PRT_FLOAT64 ? PRT_FLOAT64 : PRT_FLOAT32;
    const int64_t covered = mask ? masked_keys(call) : INT64_MAX;
    int64_t index[PRT_MAX_RANK] = {0}, strides[PRT_MAX_RANK] = {0};

    if (mask)
        prt_broadcast_strides(mask, &geometry->scores, strides);
    for (size_t at = 0, count = prt_shape_count(&geometry->scores); at < count; at++) {
        const int64_t key = index[3];
        const int64_t source = index[0] * strides[0] + index[1] * strides[1] + index[2] * strides[2] + key * strides[3];
        double bias = 0;

        if (key >= covered || !is_visible(call, (size_t)index[0], index[2], key))
            bias = -INFINITY;
        else if (mask && mask->type == PRT_BOOL)
            bias = prt_get_integer(mask, (size_t)source) ? 0 : -INFINITY;
        else if (mask)
            bias = prt_get_double(mask, (size_t)source);
        if (bias != 0)
            scores[at] = prt_round_to_type(scores[at] + bias, sum_type);
        if (bias != -INFINITY && scores[at] != -INFINITY)
            has_key[at / geometry->total] = true;
        prt_next_index(&geometry->scores, index);
    }
}

/* A query without a key gets zeros, where a softmax would give NaN. */
static void normalize_unless_masked(const attention_geometry *geometry, double *scores, const bool *has_key)
{
    normalize(geometry, scores);
    for (size_t row = 0, rows = prt_shape_product(&geometry->scores, 0, 3); row < rows; row++)
        if (!has_key[row])
            memset(scores + row * geometry->total, 0, geometry->total * sizeof *scores);
}

static void store_if_wanted(prt_call *call, size_t index, const double *values)
{
    prt_tensor *output = prt_output(call, index);

    if (output)
        prt_store_doubles(output->data, output->type, 0, prt_tensor_count(output), values);
}

static prt_status run_attention(prt_call *call)
{
    const attention_params *params = PRT_PARAMS(call, attention_params);
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    const double *keys = gather_heads(call, &geometry->heads.key, call->inputs[KEY], prt_input(call, PAST_KEY));
    const double *values = gather_heads(call, &geometry->heads.value, call->inputs[VALUE], prt_input(call, PAST_VALUE));
    double *scores = values ? compute_scores(call, keys) : NULL;
    bool *has_key = prt_scratch(call, prt_shape_product(&geometry->scores, 0, 3), sizeof *has_key);

    if (!scores || !has_key)
        return prt_out_of_memory(call->error);
    store_if_wanted(call, PRESENT_KEY, keys);
    store_if_wanted(call, PRESENT_VALUE, values);
    for (score_stage stage = AFTER_MATMUL; stage <= AFTER_SOFTMAX; stage++) {
        if (stage == AFTER_SOFTCAP && params->softcap > 0)
            for (size_t index = 0, count = prt_shape_count(&geometry->scores); index < count; index++)
                scores[index] = params->softcap * tanh(scores[index] / params->softcap);
        if (stage == AFTER_MASK)
            apply_masks(call, scores, has_key);
        if (stage == AFTER_SOFTMAX)
            normalize_unless_masked(geometry, scores, has_key);
        if (stage == params->reported_stage)
            store_if_wanted(call, SCORES, scores);
    }
    return store_attended(call, scores, values);
}

#define ATTENTION                                                                       \
    .types = PRT_FLOAT_TYPES, .min_inputs = 3, .params_size = sizeof(attention_params), \
    .geometry_size = sizeof(attention_geometry), .reduction_length = attention_reduction_length

PRT_OPERATOR(onnx, Attention, .since = 23, ATTENTION, .max_inputs = 7, .max_outputs = 4, .parse = parse_attention,
             .infer = infer_attention, .run = run_attention);

/* ---- FlexAttention ---- */

static prt_status find_modifier(prt_parse *parse, const char *name, const prt_attribute **modifier)
{
    *modifier = prt_find_attribute(parse, name, PRT_ATTRIBUTE_GRAPH);

    const prt_graph *body = *modifier ? &parse->node->bodies[(*modifier)->body] : NULL;

    if (body && (body->input_count != 1 || body->output_count != 1))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s must have one input and one output", name);
    return PRT_OK;
}

static prt_status parse_flex_attention(prt_parse *parse)
{
    attention_params *params = parse->params;

    PRT_TRY(find_modifier(parse, "score_mod", &params->score_modifier));
    PRT_TRY(find_modifier(parse, "prob_mod", &params->probability_modifier));
    return parse_scaling(parse);
}

static prt_status infer_flex_attention(prt_call *call)
{
    attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);

    for (size_t index = QUERY; index <= VALUE; index++)
        PRT_TRY(prt_expect_rank(call, index, "each of Q, K and V", 4, 4));
    PRT_TRY(prt_read_grouped_heads(call, 0, 0, 0, &geometry->heads));
    return describe_scores(call, 0);
}

static prt_status modify(prt_call *call, const prt_attribute *modifier, double *scores)
{
    const attention_params *params = PRT_PARAMS(call, attention_params);
    const prt_shape *shape = &PRT_GEOMETRY(call, attention_geometry)->scores;
    const prt_type natural = call->inputs[QUERY]->type == PRT_FLOAT64 ? PRT_FLOAT64 : PRT_FLOAT32;
    const prt_type type = params->precision ? params->precision : natural;
    const size_t count = prt_shape_count(shape);
    const prt_tensor *const *results;

    if (!modifier)
        return PRT_OK;

    const prt_tensor argument = prt_tensor_wrap(type, shape, prt_scratch(call, count, prt_type_size(type)));

    if (!argument.data)
        return prt_out_of_memory(call->error);
    prt_store_doubles(argument.data, type, 0, count, scores);
    PRT_TRY(prt_run_body(call, modifier->body, (const prt_tensor *[]){&argument}, &results));
    if (results[0]->kind != PRT_TENSOR || results[0]->type != type || !prt_shape_equal(&results[0]->shape, shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s must give %s of shape %s", modifier->name,
                        prt_type_name(type), prt_shape_text(shape).text);
    prt_load_doubles(results[0]->data, type, 0, count, scores);
    return PRT_OK;
}

static prt_status run_flex_attention(prt_call *call)
{
    const attention_params *params = PRT_PARAMS(call, attention_params);
    const attention_geometry *geometry = PRT_GEOMETRY(call, attention_geometry);
    double *scores = compute_scores(call, gather_heads(call, &geometry->heads.key, call->inputs[KEY], NULL));

    if (!scores)
        return prt_out_of_memory(call->error);
    PRT_TRY(modify(call, params->score_modifier, scores));
    normalize(geometry, scores);
    PRT_TRY(modify(call, params->probability_modifier, scores));
    return store_attended(call, scores, gather_heads(call, &geometry->heads.value, call->inputs[VALUE], NULL));
}

PRT_OPERATOR(preview, FlexAttention, .since = 1, ATTENTION, .max_inputs = 3, .parse = parse_flex_attention,
             .infer = infer_flex_attention, .run = run_flex_attention);
