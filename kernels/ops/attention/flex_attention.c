/* FlexAttention. Its bodies see all scores at once, so it computes them as one batch of GEMMs in double precision. */
#include <math.h>

#include "kernels/ops/attention/heads.h"
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/linalg/double_gemm.h"

enum { QUERY, KEY, VALUE };

typedef struct flex_params {
    bool has_scale;
    float scale;
    prt_type precision;
    const prt_attribute *score_modifier, *probability_modifier;
} flex_params;

typedef struct flex_geometry {
    prt_grouped_heads heads;
    prt_shape scores; /* [batch, query heads, queries, keys] */
} flex_geometry;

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
    flex_params *params = parse->params;

    params->has_scale = prt_has_attribute(parse, "scale");
    params->scale = prt_attribute_float(parse, "scale", 0);
    PRT_TRY(find_modifier(parse, "score_mod", &params->score_modifier));
    PRT_TRY(find_modifier(parse, "prob_mod", &params->probability_modifier));
    return prt_parse_softmax_precision(parse, &params->precision);
}

static prt_status infer_flex_attention(prt_call *call)
{
    flex_geometry *geometry = PRT_GEOMETRY(call, flex_geometry);
    size_t bytes;

    for (size_t index = QUERY; index <= VALUE; index++)
        PRT_TRY(prt_expect_rank(call, index, "each of Q, K and V", 4, 4));
    PRT_TRY(prt_read_grouped_heads(call, 0, 0, 0, &geometry->heads));

    const prt_heads attended = prt_attended_heads(&geometry->heads);
    const prt_shape shape = prt_heads_shape(&attended);

    geometry->scores = shape;
    geometry->scores.dims[3] = (int64_t)geometry->heads.key.length;
    PRT_TRY(prt_shape_bytes(&geometry->scores, PRT_FLOAT64, &bytes, call->error));
    return prt_set_output(call, 0, call->inputs[QUERY]->type, &shape);
}

/* The rows of a group's query heads are stacked into one matrix, which meets that group's keys or values. NULL when
 * memory is exhausted. */
static double *multiply_groups(prt_call *call, const double *rows, size_t input)
{
    const prt_grouped_heads *heads = &PRT_GEOMETRY(call, flex_geometry)->heads;
    const size_t count = heads->key.batch * heads->key.heads, keys = heads->key.length;
    const size_t size = input == KEY ? heads->key.size : heads->value.size;
    const prt_matmul_geometry gemm = {.batch = {1, {(int64_t)count}},
                                      .batch_count = count,
                                      .m = heads->group * heads->query.length,
                                      .n = input == KEY ? keys : size,
                                      .k = input == KEY ? size : keys};
    const prt_matrices a = prt_dense_matrices(rows, &gemm.batch, gemm.m, gemm.k);
    prt_matrices b = prt_dense_matrices(prt_scratch_copy(call, call->inputs[input]), &gemm.batch, keys, size);

    if (input == KEY) {
        b.strides.column = b.strides.row;
        b.strides.row = 1;
    }
    return rows && b.data ? prt_multiply_matrices(call, &gemm, &a, &b) : NULL;
}

static prt_status modify(prt_call *call, const prt_attribute *modifier, double *scores)
{
    const flex_params *params = PRT_PARAMS(call, flex_params);
    const prt_shape *shape = &PRT_GEOMETRY(call, flex_geometry)->scores;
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
    const flex_params *params = PRT_PARAMS(call, flex_params);
    const flex_geometry *geometry = PRT_GEOMETRY(call, flex_geometry);
    const double scale = params->has_scale ? params->scale : 1 / sqrt((double)PRT_MAX(geometry->heads.key.size, 1));
    double *scores = multiply_groups(call, prt_scratch_copy(call, call->inputs[QUERY]), KEY);
    prt_tensor *output = call->outputs[0];

    if (!scores)
        return prt_out_of_memory(call->error);
    for (size_t index = 0, count = prt_shape_count(&geometry->scores); index < count; index++)
        scores[index] *= scale;
    PRT_TRY(modify(call, params->score_modifier, scores));
    prt_softmax_rows(scores, prt_shape_product(&geometry->scores, 0, 3), geometry->heads.key.length);
    PRT_TRY(modify(call, params->probability_modifier, scores));

    const double *results = multiply_groups(call, scores, VALUE);
    if (!results)
        return prt_out_of_memory(call->error);
    prt_store_doubles(output->data, output->type, 0, prt_tensor_count(output), results);
    return PRT_OK;
}

static size_t flex_reduction_length(const prt_call *call)
{
    const prt_grouped_heads *heads = &PRT_GEOMETRY(call, flex_geometry)->heads;

    return heads->key.length + heads->key.length * heads->key.size / PRT_MAX(heads->value.size, 1);
}

PRT_OPERATOR(preview, FlexAttention, .since = 1, .types = PRT_FLOAT_TYPES, .min_inputs = 3, .max_inputs = 3,
             .params_size = sizeof(flex_params), .geometry_size = sizeof(flex_geometry), .parse = parse_flex_attention,
             .infer = infer_flex_attention, .run = run_flex_attention, .reduction_length = flex_reduction_length);
