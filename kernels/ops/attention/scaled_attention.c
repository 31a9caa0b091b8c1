/* The shape rule and reference kernel of the fused attention. */
#include "kernels/ops/attention/scaled_attention.h"

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"

prt_matrix_strides prt_attention_strides(const prt_attention_geometry *geometry, const prt_tensor *tensor)
{
    PRT_ASSERT(tensor->shape.rank <= geometry->batch.rank + 2);
    return prt_stacked_matrix_strides(&geometry->batch, tensor);
}

double prt_attention_factor(const prt_call *call)
{
    const prt_tensor *query = prt_input(call, PRT_ATTENTION_QUERY_FACTOR),
                     *key = prt_input(call, PRT_ATTENTION_KEY_FACTOR);

    return (query ? prt_get_double(query, 0) : 1) * (key ? prt_get_double(key, 0) : 1);
}

static prt_status expect_scale(prt_call *call, size_t index)
{
    PRT_TRY(prt_expect_like_first(call, index, "the scale"));
    PRT_TRY(prt_expect_scalar(call, index, "the scale"));
    return prt_expect_rank(call, index, "the scale", 0, call->inputs[PRT_ATTENTION_QUERY]->shape.rank);
}

static prt_shape stacked(const prt_shape *batch, size_t rows, size_t columns)
{
    prt_shape shape = *batch;

    PRT_ASSERT(shape.rank + 2 <= PRT_MAX_RANK);

    shape.dims[shape.rank++] = (int64_t)rows;
    shape.dims[shape.rank++] = (int64_t)columns;
    return shape;
}

static prt_status infer_scaled_attention(prt_call *call)
{
    const prt_shape *query = &call->inputs[PRT_ATTENTION_QUERY]->shape;
    const size_t rank = query->rank;
    prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    PRT_TRY(prt_expect_rank(call, PRT_ATTENTION_QUERY, "Q", 2, PRT_MAX_RANK));
    PRT_TRY(prt_expect_rank(call, PRT_ATTENTION_VALUE, "V", rank, rank));
    geometry->batch = *query;
    geometry->batch.rank -= 2;
    geometry->batch_count = prt_shape_count(&geometry->batch);
    geometry->queries = (size_t)query->dims[rank - 2];
    geometry->head_size = (size_t)query->dims[rank - 1];
    geometry->keys = (size_t)call->inputs[PRT_ATTENTION_VALUE]->shape.dims[rank - 2];
    geometry->value_head_size = (size_t)call->inputs[PRT_ATTENTION_VALUE]->shape.dims[rank - 1];

    prt_shape shape = stacked(&geometry->batch, geometry->head_size, geometry->keys);

    PRT_TRY(prt_expect_operand(call, PRT_ATTENTION_KEY, "K", &shape));
    shape = stacked(&geometry->batch, geometry->keys, geometry->value_head_size);
    PRT_TRY(prt_expect_operand(call, PRT_ATTENTION_VALUE, "V", &shape));
    PRT_TRY(expect_scale(call, PRT_ATTENTION_SCALE));
    PRT_TRY(expect_scale(call, PRT_ATTENTION_QUERY_FACTOR));
    PRT_TRY(expect_scale(call, PRT_ATTENTION_KEY_FACTOR));
    PRT_TRY(prt_expect_like_first(call, PRT_ATTENTION_MASK, "the mask"));
    shape = stacked(&geometry->batch, geometry->queries, geometry->keys);
    PRT_TRY(prt_expect_broadcast(call, prt_input(call, PRT_ATTENTION_MASK), "the mask", &shape));
    shape = stacked(&geometry->batch, geometry->queries, geometry->value_head_size);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static prt_matrices matrices_of(const prt_call *call, size_t index)
{
    const prt_tensor *tensor = call->inputs[index];

    return (prt_matrices){.data = tensor->data,
                          .type = tensor->type,
                          .strides = prt_attention_strides(PRT_GEOMETRY(call, prt_attention_geometry), tensor)};
}

/* The sum is rounded as Add would round it: next to a mask of -3e38, a score has no weight left. */
static void add_mask(const prt_call *call, double *scores)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_matrices mask = matrices_of(call, PRT_ATTENTION_MASK);

    for (size_t row = 0; row < geometry->batch_count * geometry->queries; row++) {
        int64_t source = prt_matrix_offset(&geometry->batch, &mask.strides, row / geometry->queries) +
                         (int64_t)(row % geometry->queries) * mask.strides.row;

        for (size_t key = 0; key < geometry->keys; key++, scores++, source += mask.strides.column)
            *scores = prt_round_to_type(*scores + prt_load_double(mask.data, mask.type, (size_t)source), mask.type);
    }
}

static prt_status run_scaled_attention(prt_call *call)
{
    const prt_attention_params *params = PRT_PARAMS(call, prt_attention_params);
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE);
    const prt_matrices query = matrices_of(call, PRT_ATTENTION_QUERY), key = matrices_of(call, PRT_ATTENTION_KEY);
    const size_t rows = geometry->batch_count * geometry->queries;
    prt_matmul_geometry gemm = {.batch = geometry->batch,
                                .batch_count = geometry->batch_count,
                                .m = geometry->queries,
                                .n = geometry->keys,
                                .k = geometry->head_size};
    double *scores = prt_multiply_matrices(call, &gemm, &query, &key);

    if (!scores)
        return prt_out_of_memory(call->error);

    const double given = scale ? prt_get_double(scale, 0) : 1;
    const double factor = prt_attention_factor(call) * (params->scale_divides ? 1 / given : given);

    for (size_t index = 0; index < rows * geometry->keys; index++)
        scores[index] *= factor;
    if (prt_input(call, PRT_ATTENTION_MASK))
        add_mask(call, scores);
    prt_softmax_rows(scores, rows, geometry->keys);
    gemm.n = geometry->value_head_size;
    gemm.k = geometry->keys;

    const prt_matrices weights = prt_dense_matrices(scores, &geometry->batch, geometry->queries, geometry->keys);
    const prt_matrices value = matrices_of(call, PRT_ATTENTION_VALUE);
    const double *results = prt_multiply_matrices(call, &gemm, &weights, &value);

    if (!results)
        return prt_out_of_memory(call->error);
    prt_store_doubles(call->outputs[0]->data, call->outputs[0]->type, 0, rows * geometry->value_head_size, results);
    return PRT_OK;
}

/* The multiply-adds of both GEMMs, for each element of the output. */
static size_t attention_reduction_length(const prt_call *call)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    return geometry->keys + geometry->keys * geometry->head_size / PRT_MAX(geometry->value_head_size, 1);
}

PRT_OPERATOR(internal, ScaledAttention, .since = 1, .family = PRT_FAMILY_ATTENTION, .types = PRT_FLOAT_TYPES,
             .min_inputs = 3, .max_inputs = 7, .params_size = sizeof(prt_attention_params),
             .geometry_size = sizeof(prt_attention_geometry), .infer = infer_scaled_attention,
             .run = run_scaled_attention, .reduction_length = attention_reduction_length);
