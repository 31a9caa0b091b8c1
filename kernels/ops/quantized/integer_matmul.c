/* QLinearMatMul, MatMulInteger, com.microsoft's QGemm, MatMulIntegerToFloat and DynamicQuantizeMatMul, and the internal
 * QuantizedMatMul. */
#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"
#include "kernels/ops/lowered/emit.h"
#include "kernels/ops/quantized/integer_gemm.h"

static prt_status parse_integer_matmul(prt_parse *parse)
{
    prt_qgemm_params *params = parse->params;

    params->alpha = 1;
    return PRT_OK;
}

/* A lowering may give the weights as [columns, K], for a stack of matrices too. */
static prt_status parse_internal_matmul(prt_parse *parse)
{
    prt_qgemm_params *params = parse->params;

    params->is_gemm = params->transpose_b = params->allows_any_rank = prt_attribute_flag(parse, "transB", false);
    return parse_integer_matmul(parse);
}

static prt_status parse_integer_gemm(prt_parse *parse)
{
    prt_qgemm_params *params = parse->params;

    params->is_gemm = true;
    params->alpha = prt_attribute_float(parse, "alpha", 1);
    params->transpose_a = prt_attribute_int(parse, "transA", 0) != 0;
    params->transpose_b = prt_attribute_int(parse, "transB", 0) != 0;
    return PRT_OK;
}

/* A's scales and zero points may vary by row, and B's by column. With more than one axis they may vary by matrix. */
static prt_status expect_scale_shape(prt_call *call, prt_qgemm_operand operand)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *input = prt_qgemm_input(call, operand);
    const bool by_row = operand < PRT_QGEMM_B;
    prt_shape shape = geometry->batch;

    if (!input || input->shape.rank <= 1 || prt_tensor_count(input) == 1)
        return prt_expect_entries(call, operand, by_row ? geometry->m : geometry->n, by_row ? "rows" : "columns");
    shape.dims[shape.rank++] = by_row ? (int64_t)geometry->m : 1;
    shape.dims[shape.rank++] = by_row ? 1 : (int64_t)geometry->n;
    return prt_expect_broadcast(call, input, prt_qgemm_operand_name(operand), &shape);
}

static prt_status infer_integer_matmul(prt_call *call)
{
    const prt_qgemm_params *params = PRT_PARAMS(call, prt_qgemm_params);
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *b = prt_qgemm_input(call, PRT_QGEMM_B), *bias = prt_qgemm_input(call, PRT_QGEMM_BIAS);
    /* The integer kernels take a stack of matrices only as MatMul has it: untransposed, and with one row of bias. */
    const bool is_like_matmul = !params->transpose_a && (!bias || bias->shape.rank < 2);
    const prt_matmul_params gemm = {.transpose_a = params->transpose_a,
                                    .transpose_b = params->transpose_b,
                                    .allows_any_rank = params->allows_any_rank && is_like_matmul};
    prt_type type;

    PRT_TRY(prt_check_qgemm(call, &type));
    if (params->is_gemm) {
        PRT_TRY(prt_infer_gemm(call, &gemm, call->inputs[0], b, bias, type));
    } else {
        PRT_TRY(prt_infer_matmul(call, call->inputs[0], b, type));
        PRT_TRY(prt_expect_entries(call, PRT_QGEMM_BIAS, geometry->n, "columns"));
        PRT_TRY(prt_expect_broadcast(call, bias, "the bias", &call->outputs[0]->shape));
    }
    for (prt_qgemm_operand operand = PRT_QGEMM_A_SCALE; operand <= PRT_QGEMM_B_ZERO_POINT; operand++)
        if (operand != PRT_QGEMM_B)
            PRT_TRY(expect_scale_shape(call, operand));
    return PRT_OK;
}

/* ---- The reference kernel ---- */

/* Any input as matrices. One that is absent has `fallback` everywhere. */
static prt_matrices as_matrices(const prt_call *call, prt_qgemm_operand operand, const double *fallback)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *input = prt_qgemm_input(call, operand);

    if (!input)
        return (prt_matrices){.data = fallback, .type = PRT_FLOAT64};
    if (prt_tensor_count(input) == 1)
        return (prt_matrices){.data = input->data, .type = input->type};
    if (input->shape.rank == 1 && operand < PRT_QGEMM_B)
        return (prt_matrices){.data = input->data, .type = input->type, .strides = {.row = 1}};
    return (prt_matrices){
        .data = input->data, .type = input->type, .strides = prt_stacked_matrix_strides(&geometry->batch, input)};
}

static double element(const prt_matrices *matrices, int64_t offset, size_t row, size_t column)
{
    offset += (int64_t)row * matrices->strides.row + (int64_t)column * matrices->strides.column;
    return prt_load_double(matrices->data, matrices->type, (size_t)offset);
}

/* Dense matrices of the elements less their zero points. The data is NULL when memory is exhausted. */
static prt_matrices subtract_zero_points(prt_call *call, const prt_matrices *values, const prt_matrices *zero_points,
                                         size_t rows, size_t columns)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    size_t all_rows;
    double *dense = prt_checked_multiply(geometry->batch_count, rows, &all_rows)
                        ? prt_scratch_matrix(call, all_rows, columns)
                        : NULL;

    for (size_t row = 0; dense && row < all_rows; row++) {
        const int64_t value = prt_matrix_offset(&geometry->batch, &values->strides, row / rows);
        const int64_t zero_point = prt_matrix_offset(&geometry->batch, &zero_points->strides, row / rows);

        for (size_t column = 0; column < columns; column++)
            dense[row * columns + column] =
                element(values, value, row % rows, column) - element(zero_points, zero_point, row % rows, column);
    }
    return prt_dense_matrices(dense, &geometry->batch, rows, columns);
}

static void store_outputs(prt_call *call, const double *accumulators, const prt_matrices *a_scales)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const double zero = 0, one = 1;
    const prt_matrices b_scales = as_matrices(call, PRT_QGEMM_B_SCALE, &one);
    const prt_matrices biases = as_matrices(call, PRT_QGEMM_BIAS, &zero);

    for (size_t all_rows = 0; all_rows < geometry->batch_count * geometry->m; all_rows++) {
        const size_t matrix = all_rows / geometry->m, row = all_rows % geometry->m;
        const double a_scale =
            element(a_scales, prt_matrix_offset(&geometry->batch, &a_scales->strides, matrix), row, 0);
        const int64_t b_offset = prt_matrix_offset(&geometry->batch, &b_scales.strides, matrix);

        for (size_t column = 0, index = all_rows * geometry->n; column < geometry->n; column++, index++)
            prt_store_qgemm_output(call, index, accumulators[index], a_scale, element(&b_scales, b_offset, 0, column),
                                   element(&biases, 0, row, column));
    }
}

static prt_status run_integer_matmul(prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const double zero = 0, one = 1;
    const prt_matrices a_values = prt_matmul_matrices(geometry, PRT_MATMUL_A, call->inputs[0]);
    const prt_matrices b_values = prt_matmul_matrices(geometry, PRT_MATMUL_B, prt_qgemm_input(call, PRT_QGEMM_B));
    const prt_matrices a_zero_points = as_matrices(call, PRT_QGEMM_A_ZERO_POINT, &zero);
    const prt_matrices b_zero_points = as_matrices(call, PRT_QGEMM_B_ZERO_POINT, &zero);
    const prt_matrices a_scales = as_matrices(call, PRT_QGEMM_A_SCALE, &one);

    PRT_TRY(prt_check_qgemm_scales(call));

    const prt_matrices a_dense = subtract_zero_points(call, &a_values, &a_zero_points, geometry->m, geometry->k);
    const prt_matrices b_dense = subtract_zero_points(call, &b_values, &b_zero_points, geometry->k, geometry->n);
    const double *accumulators =
        a_dense.data && b_dense.data ? prt_multiply_matrices(call, geometry, &a_dense, &b_dense) : NULL;

    if (!accumulators)
        return prt_out_of_memory(call->error);
    store_outputs(call, accumulators, &a_scales);
    return PRT_OK;
}

static prt_status lower_dynamic_matmul(prt_lowering *lowering)
{
    enum { A, B, B_SCALE, B_ZERO_POINT, BIAS };
    const prt_value_id a = prt_emit_value(lowering), scale = prt_emit_value(lowering),
                       zero_point = prt_emit_value(lowering);

    prt_emit_node(lowering, PRT_DOMAIN_onnx, "DynamicQuantizeLinear", PRT_VALUES(prt_lowered_input(lowering, A)),
                  PRT_VALUES(a, scale, zero_point));
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "MatMulIntegerToFloat",
                  PRT_VALUES(a, prt_lowered_input(lowering, B), scale, prt_lowered_input(lowering, B_SCALE), zero_point,
                             prt_lowered_input(lowering, B_ZERO_POINT), prt_lowered_input(lowering, BIAS)),
                  PRT_VALUES(prt_lowered_output(lowering, 0)));
    return PRT_OK;
}

#define INTEGER_MATMUL                                                                                      \
    .family = PRT_FAMILY_INTEGER_MATMUL, .params_size = sizeof(prt_qgemm_params),                           \
    .geometry_size = sizeof(prt_matmul_geometry), .infer = infer_integer_matmul, .run = run_integer_matmul, \
    .reduction_length = prt_matmul_reduction_length

PRT_OPERATOR(onnx, QLinearMatMul, .since = 10, INTEGER_MATMUL, .flags = PRT_DISCONTINUOUS, .min_inputs = 8,
             .max_inputs = 8, .parse = parse_integer_matmul,
             .types = PRT_BYTE_TYPES | PRT_TYPE(PRT_FLOAT8_E4M3FN) | PRT_TYPE(PRT_FLOAT8_E4M3FNUZ) |
                      PRT_TYPE(PRT_FLOAT8_E5M2) | PRT_TYPE(PRT_FLOAT8_E5M2FNUZ));
PRT_OPERATOR(onnx, MatMulInteger, .since = 10, INTEGER_MATMUL, .subtype = PRT_SIGNATURE_INTEGER, .flags = PRT_EXACT,
             .types = PRT_BYTE_TYPES, .min_inputs = 2, .max_inputs = 4, .parse = parse_integer_matmul);
PRT_OPERATOR(microsoft, QGemm, .since = 1, INTEGER_MATMUL, .subtype = PRT_SIGNATURE_QGEMM, .flags = PRT_DISCONTINUOUS,
             .types = PRT_BYTE_TYPES, .min_inputs = 6, .max_inputs = 9, .parse = parse_integer_gemm);
PRT_OPERATOR(microsoft, MatMulIntegerToFloat, .since = 1, INTEGER_MATMUL, .subtype = PRT_SIGNATURE_TO_FLOAT,
             .types = PRT_BYTE_TYPES, .min_inputs = 4, .max_inputs = 7, .parse = parse_integer_matmul);
PRT_OPERATOR(microsoft, DynamicQuantizeMatMul, .since = 1, .min_inputs = 3, .max_inputs = 5,
             .lower = lower_dynamic_matmul);
PRT_OPERATOR(internal, QuantizedMatMul, .since = 1, INTEGER_MATMUL, .flags = PRT_DISCONTINUOUS, .types = PRT_BYTE_TYPES,
             .min_inputs = 1, .max_inputs = PRT_QGEMM_OPERAND_COUNT, .parse = parse_internal_matmul);
