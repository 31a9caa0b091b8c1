/* MatMul, Gemm and the internal BatchedMatMul. */
#include "kernels/ops/linalg/matmul.h"

#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"
#include "kernels/ops/linalg/einsum.h"

/* ---- Strides ---- */

/* The stride of the axis `distance` before the last one, or 0 where the tensor broadcasts. */
static int64_t stride_from_end(const prt_tensor *tensor, size_t distance)
{
    const size_t rank = tensor->shape.rank;

    return distance < rank && tensor->shape.dims[rank - 1 - distance] != 1 ? tensor->strides[rank - 1 - distance] : 0;
}

static prt_matrix_strides read_strides(const prt_shape *batch, const prt_tensor *tensor, bool has_rows,
                                       bool has_columns)
{
    prt_matrix_strides strides = {.row = has_rows ? stride_from_end(tensor, has_columns) : 0,
                                  .column = has_columns ? stride_from_end(tensor, 0) : 0};

    for (size_t axis = 0; axis < batch->rank; axis++)
        strides.batch[axis] = stride_from_end(tensor, batch->rank - 1 - axis + has_rows + has_columns);
    return strides;
}

prt_matrix_strides prt_stacked_matrix_strides(const prt_shape *batch, const prt_tensor *tensor)
{
    return read_strides(batch, tensor, true, true);
}

prt_matrix_strides prt_matmul_strides(const prt_matmul_geometry *geometry, prt_matmul_operand operand,
                                      const prt_tensor *tensor)
{
    const bool is_a = operand == PRT_MATMUL_A, is_b = operand == PRT_MATMUL_B;
    prt_matrix_strides strides =
        read_strides(&geometry->batch, tensor, is_b || !geometry->a_is_vector, is_a || !geometry->b_is_vector);

    if ((is_a && geometry->transpose_a) || (is_b && geometry->transpose_b)) {
        const int64_t row = strides.row;

        strides.row = strides.column;
        strides.column = row;
    }
    return strides;
}

/* ---- Shapes ---- */

static prt_status inner_mismatch(prt_call *call, const prt_shape *a, const prt_shape *b, int64_t columns, int64_t rows)
{
    return prt_fail(call->error, PRT_INVALID_MODEL, "cannot multiply %s by %s: A has %zu columns, but B has %zu rows",
                    prt_shape_text(a).text, prt_shape_text(b).text, (size_t)columns, (size_t)rows);
}

static prt_shape batch_of(const prt_shape *shape)
{
    prt_shape batch = *shape;

    batch.rank = shape->rank > 2 ? shape->rank - 2 : 0;
    return batch;
}

prt_status prt_infer_matmul(prt_call *call, const prt_tensor *a, const prt_tensor *b, prt_type output_type)
{
    const prt_shape *a_shape = &a->shape, *b_shape = &b->shape;
    const prt_shape a_batch = batch_of(a_shape), b_batch = batch_of(b_shape);
    prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    if (a_shape->rank == 0 || b_shape->rank == 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "cannot multiply %s by %s: neither may be a scalar",
                        prt_shape_text(a_shape).text, prt_shape_text(b_shape).text);
    if (a_shape->dims[a_shape->rank - 1] != b_shape->dims[b_batch.rank])
        return inner_mismatch(call, a_shape, b_shape, a_shape->dims[a_shape->rank - 1], b_shape->dims[b_batch.rank]);
    if (!prt_shape_broadcast(&a_batch, &b_batch, &geometry->batch))
        return prt_fail(call->error, PRT_INVALID_MODEL, "cannot multiply %s by %s: the leading axes do not broadcast",
                        prt_shape_text(a_shape).text, prt_shape_text(b_shape).text);
    geometry->a_is_vector = a_shape->rank == 1;
    geometry->b_is_vector = b_shape->rank == 1;
    geometry->m = geometry->a_is_vector ? 1 : (size_t)a_shape->dims[a_shape->rank - 2];
    geometry->n = geometry->b_is_vector ? 1 : (size_t)b_shape->dims[b_shape->rank - 1];
    geometry->k = (size_t)a_shape->dims[a_shape->rank - 1];

    prt_shape shape = geometry->batch;

    if (!geometry->a_is_vector)
        shape.dims[shape.rank++] = (int64_t)geometry->m;
    if (!geometry->b_is_vector)
        shape.dims[shape.rank++] = (int64_t)geometry->n;
    PRT_TRY(prt_set_output(call, 0, output_type, &shape));
    geometry->batch_count = prt_shape_count(&geometry->batch);
    return PRT_OK;
}

static prt_tensor with_last_axes_swapped(const prt_tensor *tensor, bool swaps)
{
    prt_tensor swapped = *tensor;
    const size_t rank = tensor->shape.rank;

    if (swaps) {
        swapped.shape.dims[rank - 1] = tensor->shape.dims[rank - 2];
        swapped.shape.dims[rank - 2] = tensor->shape.dims[rank - 1];
    }
    return swapped;
}

prt_status prt_infer_transposed_matmul(prt_call *call, const prt_matmul_params *params, const prt_tensor *a,
                                       const prt_tensor *b, prt_type output_type)
{
    prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    geometry->transpose_a = params->transpose_a && a->shape.rank >= 2;
    geometry->transpose_b = params->transpose_b && b->shape.rank >= 2;

    const prt_tensor a_as_used = with_last_axes_swapped(a, geometry->transpose_a);
    const prt_tensor b_as_used = with_last_axes_swapped(b, geometry->transpose_b);

    return prt_infer_matmul(call, &a_as_used, &b_as_used, output_type);
}

prt_status prt_infer_gemm(prt_call *call, const prt_matmul_params *params, const prt_tensor *a, const prt_tensor *b,
                          const prt_tensor *c, prt_type output_type)
{
    if (b->shape.rank != 2 || (a->shape.rank != 2 && !params->allows_any_rank))
        return prt_fail(call->error, PRT_INVALID_MODEL, "cannot multiply %s by %s: %s must have 2 axes",
                        prt_shape_text(&a->shape).text, prt_shape_text(&b->shape).text,
                        params->allows_any_rank ? "B" : "both");
    PRT_TRY(prt_infer_transposed_matmul(call, params, a, b, output_type));
    return prt_expect_broadcast(call, c, "C", &call->outputs[0]->shape);
}

bool prt_matmul_addend_is_one_row(const prt_tensor *c)
{
    return c->shape.rank < 2 || prt_shape_product(&c->shape, 0, c->shape.rank - 1) == 1;
}

size_t prt_matmul_reduction_length(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return geometry->k;
}

/* ---- The reference kernel ---- */

static const prt_tensor *addend_of(const prt_call *call)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);

    return params->beta == 0 ? NULL : prt_input(call, PRT_MATMUL_C);
}

static size_t element_at(const prt_matrix_strides *strides, int64_t matrix, size_t row, size_t column)
{
    return (size_t)(matrix + (int64_t)row * strides->row + (int64_t)column * strides->column);
}

/* The element of C that belongs to a row-major position of Y. */
static size_t addend_at(const prt_matmul_geometry *geometry, const prt_matrix_strides *strides, size_t index)
{
    const size_t row = index / geometry->n;

    return element_at(strides, prt_matrix_offset(&geometry->batch, strides, row / geometry->m), row % geometry->m,
                      index % geometry->n);
}

/* Sums wrap around, and stay exact unless Gemm scales them. */
static void multiply_integers(prt_call *call)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *a = call->inputs[PRT_MATMUL_A], *b = call->inputs[PRT_MATMUL_B], *c = addend_of(call);
    const prt_matrix_strides a_strides = prt_matmul_strides(geometry, PRT_MATMUL_A, a);
    const prt_matrix_strides b_strides = prt_matmul_strides(geometry, PRT_MATMUL_B, b);
    const prt_matrix_strides c_strides = prt_matmul_strides(geometry, PRT_MATMUL_C, c ? c : a);
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output);

    for (size_t index = 0; index < count; index++) {
        const size_t column = index % geometry->n, row = index / geometry->n % geometry->m;
        const size_t matrix = index / geometry->n / geometry->m;
        const int64_t a_offset = prt_matrix_offset(&geometry->batch, &a_strides, matrix);
        const int64_t b_offset = prt_matrix_offset(&geometry->batch, &b_strides, matrix);
        const size_t c_index = addend_at(geometry, &c_strides, index);
        uint64_t sum = 0;

        for (size_t i = 0; i < geometry->k; i++)
            sum += (uint64_t)prt_get_integer(a, element_at(&a_strides, a_offset, row, i)) *
                   (uint64_t)prt_get_integer(b, element_at(&b_strides, b_offset, i, column));
        if (params->alpha == 1 && (!c || params->beta == 1)) {
            prt_set_integer(output, index, (int64_t)(sum + (c ? (uint64_t)prt_get_integer(c, c_index) : 0)));
            continue;
        }
        prt_set_integer(output, index, (int64_t)sum);
        prt_set_double(output, index,
                       params->alpha * prt_get_double(output, index) +
                           (c ? params->beta * prt_get_double(c, c_index) : 0));
    }
}

prt_status prt_run_matmul(prt_call *call)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *c = addend_of(call);
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output);

    if (!prt_type_is_float(output->type)) {
        multiply_integers(call);
        return PRT_OK;
    }

    const prt_matrices a = prt_matmul_matrices(geometry, PRT_MATMUL_A, call->inputs[PRT_MATMUL_A]);
    const prt_matrices b = prt_matmul_matrices(geometry, PRT_MATMUL_B, call->inputs[PRT_MATMUL_B]);
    const prt_matrix_strides c_strides = prt_matmul_strides(geometry, PRT_MATMUL_C, c ? c : output);
    double *results = prt_multiply_matrices(call, geometry, &a, &b);

    if (!results)
        return prt_out_of_memory(call->error);
    for (size_t index = 0; index < count; index++) {
        results[index] *= params->alpha;
        if (c)
            results[index] += params->beta * prt_get_double(c, addend_at(geometry, &c_strides, index));
    }
    prt_store_doubles(output->data, output->type, 0, count, results);
    return PRT_OK;
}

/* ---- The operators ---- */

static prt_status parse_matmul(prt_parse *parse)
{
    *(prt_matmul_params *)parse->params =
        (prt_matmul_params){.alpha = 1, .beta = 1, .int8_a_block = prt_attribute_int(parse, PRT_INT8_A_BLOCK, 0)};
    return PRT_OK;
}

static prt_status infer_matmul(prt_call *call)
{
    PRT_TRY(prt_expect_like_first(call, PRT_MATMUL_B, "B"));
    return prt_infer_matmul(call, call->inputs[PRT_MATMUL_A], call->inputs[PRT_MATMUL_B], call->inputs[0]->type);
}

static prt_status parse_gemm(prt_parse *parse)
{
    prt_matmul_params *params = parse->params;

    params->alpha = prt_attribute_float(parse, "alpha", 1);
    params->beta = prt_attribute_float(parse, "beta", 1);
    params->transpose_a = prt_attribute_int(parse, "transA", 0) != 0;
    params->transpose_b = prt_attribute_int(parse, "transB", 0) != 0;
    params->allows_any_rank = parse->opset >= 29;

    /* Files of that time broadcast C whatever this says. */
    if (parse->opset < 7)
        prt_has_attribute(parse, "broadcast");
    return PRT_OK;
}

static prt_status infer_gemm(prt_call *call)
{
    PRT_TRY(prt_expect_like_first(call, PRT_MATMUL_B, "B"));
    PRT_TRY(prt_expect_like_first(call, PRT_MATMUL_C, "C"));
    return prt_infer_gemm(call, PRT_PARAMS(call, prt_matmul_params), call->inputs[PRT_MATMUL_A],
                          call->inputs[PRT_MATMUL_B], prt_input(call, PRT_MATMUL_C), call->inputs[0]->type);
}

static prt_status infer_batched_matmul(prt_call *call)
{
    const prt_batched_matmul_params *params = PRT_PARAMS(call, prt_batched_matmul_params);

    PRT_TRY(prt_expect_like_first(call, PRT_MATMUL_B, "B"));
    for (size_t index = 0; index < 2; index++)
        PRT_TRY(prt_expect_rank(call, index, "an input", params->min_ranks[index], params->max_ranks[index]));

    return prt_infer_transposed_matmul(call, &params->matmul, call->inputs[PRT_MATMUL_A], call->inputs[PRT_MATMUL_B],
                                       call->inputs[0]->type);
}

PRT_OPERATOR(onnx, MatMul, PRT_MATMUL_FIELDS, .max_inputs = 2, .params_size = sizeof(prt_matmul_params),
             .parse = parse_matmul, .infer = infer_matmul);
PRT_OPERATOR(onnx, Gemm, PRT_MATMUL_FIELDS, .max_inputs = 3, .params_size = sizeof(prt_matmul_params),
             .parse = parse_gemm, .infer = infer_gemm);
PRT_OPERATOR(internal, BatchedMatMul, PRT_MATMUL_FIELDS, .max_inputs = 2,
             .params_size = sizeof(prt_batched_matmul_params), .infer = infer_batched_matmul);
