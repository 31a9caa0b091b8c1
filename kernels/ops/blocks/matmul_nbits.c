/* ONNX Runtime's MatMulNBits and MatMulBnb4. Each is lowered to a MatMul whose B an internal operator dequantizes. That
 * is folded lazily, and the GEMMs pack MatMulNBits' codes as they are (runtime/graph/compact_weights.h). */
#include "kernels/ops/blocks/matmul_nbits.h"

#include <inttypes.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/matmul.h"
#include "kernels/ops/lowered/emit.h"
#include "runtime/base/bit_stream.h"

prt_status prt_parse_count(prt_parse *parse, const char *name, int64_t default_value, int64_t least, size_t *count)
{
    if (default_value < least)
        PRT_TRY(prt_require_attribute(parse, name));

    const int64_t value = prt_attribute_int(parse, name, default_value);
    if (value < least || value > INT32_MAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s cannot be %" PRId64, name, value);
    *count = (size_t)value;
    return PRT_OK;
}

prt_status prt_parse_code_bits(prt_parse *parse, size_t *bits)
{
    PRT_TRY(prt_parse_count(parse, "bits", 4, 1, bits));
    if (*bits != 2 && *bits != 4 && *bits != 8)
        return prt_fail(parse->error, PRT_UNSUPPORTED, "bits is %zu, but must be 2, 4 or 8", *bits);
    return PRT_OK;
}

static prt_status parse_matrix(prt_parse *parse, prt_nbits_params *params)
{
    PRT_TRY(prt_parse_count(parse, "K", -1, 0, &params->k));
    PRT_TRY(prt_parse_count(parse, "N", -1, 0, &params->n));
    return prt_parse_count(parse, "block_size", -1, 1, &params->block_size);
}

/* Tools disagree on these inputs' shapes, but not on the order of their elements. */
static prt_status expect_count(prt_call *call, size_t index, const char *what, uint64_t count)
{
    const prt_tensor *input = prt_input(call, index);

    if (!input || prt_tensor_count(input) == count)
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but the attributes call for %" PRIu64 " elements",
                    what, prt_shape_text(&input->shape).text, count);
}

/* ---- MatMulNBits ---- */

static prt_status parse_nbits(prt_parse *parse)
{
    prt_nbits_params *params = parse->params;

    PRT_TRY(parse_matrix(parse, params));
    PRT_TRY(prt_parse_code_bits(parse, &params->bits));
    if (params->block_size * params->bits % 8 != 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "a block of %zu codes does not fill whole bytes",
                        params->block_size);
    params->blocks = prt_divide_up(params->k, params->block_size);
    params->zero_points_per_row = prt_round_up(params->blocks, 8 / params->bits);
    return PRT_OK;
}

static prt_status infer_nbits(prt_call *call)
{
    const prt_nbits_params *params = PRT_PARAMS(call, prt_nbits_params);
    const prt_tensor *zero_points = prt_input(call, PRT_NBITS_ZERO_POINTS);
    const uint64_t blocks = (uint64_t)params->n * params->blocks;
    const uint64_t packed_zero_points = (uint64_t)params->n * (params->zero_points_per_row * params->bits / 8);

    PRT_TRY(prt_expect_type(call, PRT_NBITS_CODES, "B", PRT_TYPE(PRT_UINT8)));
    PRT_TRY(prt_expect_type(call, PRT_NBITS_SCALES, "scales", PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_type(call, PRT_NBITS_ZERO_POINTS, "zero_points", PRT_FLOAT_TYPES | PRT_TYPE(PRT_UINT8)));
    PRT_TRY(prt_expect_type(call, PRT_NBITS_ROW_BLOCKS, "g_idx", PRT_TYPE(PRT_INT32)));
    PRT_TRY(expect_count(call, PRT_NBITS_CODES, "B", blocks * (params->block_size * params->bits / 8)));
    PRT_TRY(expect_count(call, PRT_NBITS_SCALES, "scales", blocks));
    PRT_TRY(expect_count(call, PRT_NBITS_ZERO_POINTS, "zero_points",
                         zero_points && zero_points->type == PRT_UINT8 ? packed_zero_points : blocks));
    if (prt_input(call, PRT_NBITS_ROW_BLOCKS) && prt_tensor_count(call->inputs[PRT_NBITS_ROW_BLOCKS]) < params->k)
        return expect_count(call, PRT_NBITS_ROW_BLOCKS, "g_idx", params->k);
    return prt_set_output(call, 0, call->inputs[PRT_NBITS_SCALES]->type,
                          &(prt_shape){2, {(int64_t)params->k, (int64_t)params->n}});
}

static double zero_point_of(const prt_call *call, size_t column, size_t block)
{
    const prt_nbits_params *params = PRT_PARAMS(call, prt_nbits_params);
    const prt_tensor *zero_points = prt_input(call, PRT_NBITS_ZERO_POINTS);

    if (!zero_points)
        return 1 << (params->bits - 1);
    if (zero_points->type != PRT_UINT8)
        return prt_get_double(zero_points, column * params->blocks + block);
    return (double)prt_read_bit_field(zero_points->data, column * params->zero_points_per_row + block, params->bits);
}

static prt_status run_nbits(prt_call *call)
{
    const prt_nbits_params *params = PRT_PARAMS(call, prt_nbits_params);
    const prt_tensor *row_blocks = prt_input(call, PRT_NBITS_ROW_BLOCKS);
    const uint8_t *codes = call->inputs[PRT_NBITS_CODES]->data;

    for (size_t row = 0; row < params->k; row++) {
        const int64_t block = row_blocks ? prt_get_integer(row_blocks, row) : (int64_t)(row / params->block_size);

        if (block < 0 || block >= (int64_t)params->blocks)
            return prt_fail(call->error, PRT_INVALID_MODEL, "g_idx names block %" PRId64 " of %zu", block,
                            params->blocks);
        for (size_t column = 0; column < params->n; column++) {
            const size_t first = column * params->blocks;
            const double code = (double)prt_read_bit_field(codes, first * params->block_size + row, params->bits);
            const double scale = prt_get_double(call->inputs[PRT_NBITS_SCALES], first + (size_t)block);

            prt_set_double(call->outputs[0], row * params->n + column,
                           (code - zero_point_of(call, column, (size_t)block)) * scale);
        }
    }
    return PRT_OK;
}

static prt_status lower_nbits(prt_lowering *lowering)
{
    enum { A, B, SCALES, ZERO_POINTS, ROW_BLOCKS, BIAS };
    enum { INT8_ACCURACY = 4 };
    const prt_value_id bias = prt_lowered_input(lowering, BIAS), output = prt_lowered_output(lowering, 0);
    const prt_value_id weights = prt_emit_value(lowering);

    if (prt_attribute_int(&lowering->parse, "weight_prepacked", 0) != 0)
        return prt_fail(lowering->parse.error, PRT_UNSUPPORTED,
                        "its weights are packed for CUDA; quantize the model again without weight_prepacked");
    PRT_PASS_ATTRIBUTES(lowering, "K", "N", "bits", "block_size");
    prt_emit_node(lowering, PRT_DOMAIN_internal, "DequantizeNBits",
                  PRT_VALUES(prt_lowered_input(lowering, B), prt_lowered_input(lowering, SCALES),
                             prt_lowered_input(lowering, ZERO_POINTS), prt_lowered_input(lowering, ROW_BLOCKS)),
                  PRT_VALUES(weights));
    if (prt_attribute_int(&lowering->parse, "accuracy_level", 0) == INT8_ACCURACY)
        prt_set_int(lowering, PRT_INT8_A_BLOCK, prt_attribute_int(&lowering->parse, "block_size", 0));

    const prt_value_id product = PRT_EMIT_INTO(lowering, bias == PRT_NO_VALUE ? output : PRT_NO_VALUE, "MatMul",
                                               prt_lowered_input(lowering, A), weights);
    if (bias != PRT_NO_VALUE)
        PRT_EMIT_INTO(lowering, output, "Add", product, bias);
    return PRT_OK;
}

PRT_OPERATOR(microsoft, MatMulNBits, .since = 1, .min_inputs = 3, .max_inputs = 6, .lower = lower_nbits);
PRT_OPERATOR(internal, DequantizeNBits, .since = 1, .min_inputs = 2, .max_inputs = 4,
             .operand_inputs = PRT_INPUT(PRT_NBITS_SCALES), .params_size = sizeof(prt_nbits_params),
             .parse = parse_nbits, .infer = infer_nbits, .run = run_nbits);

/* ---- MatMulBnb4: each code picks a number from a table, and blocks run through the whole of an N by K matrix ---- */

typedef struct bnb4_params {
    prt_nbits_params matrix;
    size_t is_normal_float;
} bnb4_params;

static prt_status parse_bnb4(prt_parse *parse)
{
    bnb4_params *params = parse->params;

    PRT_TRY(prt_parse_count(parse, "quant_type", -1, 0, &params->is_normal_float));
    if (params->is_normal_float > 1)
        return prt_fail(parse->error, PRT_UNSUPPORTED, "quant_type is %zu, but must be 0 (FP4) or 1 (NF4)",
                        params->is_normal_float);
    return parse_matrix(parse, &params->matrix);
}

static prt_status infer_bnb4(prt_call *call)
{
    const prt_nbits_params *params = PRT_PARAMS(call, prt_nbits_params);
    const uint64_t count = (uint64_t)params->n * params->k;

    PRT_TRY(prt_expect_type(call, PRT_NBITS_CODES, "B", PRT_TYPE(PRT_UINT8)));
    PRT_TRY(prt_expect_type(call, PRT_NBITS_SCALES, "absmax", PRT_FLOAT_TYPES));
    PRT_TRY(expect_count(call, PRT_NBITS_CODES, "B", (count + 1) / 2));
    PRT_TRY(expect_count(call, PRT_NBITS_SCALES, "absmax", (count + params->block_size - 1) / params->block_size));
    return prt_set_output(call, 0, call->inputs[PRT_NBITS_SCALES]->type,
                          &(prt_shape){2, {(int64_t)params->n, (int64_t)params->k}});
}

static double bnb4_value(const bnb4_params *params, unsigned code)
{
    /* The quantiles of a normal distribution that the QLoRA paper gives. */
    static const float normal_floats[] = {
        -1.0F,       -0.69619280F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.09105004F, 0.0F,
        0.07958030F, 0.16093020F,  0.24611230F,  0.33791524F,  0.44070983F,  0.56261700F,  0.72295684F,  1.0F};
    static const float twelfths[] = {0, 0.0625F, 8, 12, 4, 6, 2, 3};

    if (params->is_normal_float)
        return normal_floats[code];
    return twelfths[code % 8] / (code < 8 ? 12.0 : -12.0);
}

/* The first code of a byte is in its high bits. */
static prt_status run_bnb4(prt_call *call)
{
    const bnb4_params *params = PRT_PARAMS(call, bnb4_params);

    for (size_t i = 0, count = prt_tensor_count(call->outputs[0]); i < count; i++) {
        const unsigned code = (unsigned)prt_read_bit_field(call->inputs[PRT_NBITS_CODES]->data, i ^ 1, 4);
        const double scale = prt_get_double(call->inputs[PRT_NBITS_SCALES], i / params->matrix.block_size);

        prt_set_double(call->outputs[0], i, bnb4_value(params, code) * scale);
    }
    return PRT_OK;
}

static prt_status lower_bnb4(prt_lowering *lowering)
{
    prt_value_id weights = prt_emit_value(lowering);

    prt_has_attribute(&lowering->parse, "training_mode");
    PRT_PASS_ATTRIBUTES(lowering, "K", "N", "block_size", "quant_type");
    prt_emit_node(lowering, PRT_DOMAIN_internal, "DequantizeBnb4",
                  PRT_VALUES(prt_lowered_input(lowering, 1), prt_lowered_input(lowering, 2)), PRT_VALUES(weights));
    if (prt_attribute_flag(&lowering->parse, "transB", true))
        weights = PRT_EMIT(lowering, "Transpose", weights);
    PRT_EMIT_INTO(lowering, prt_lowered_output(lowering, 0), "MatMul", prt_lowered_input(lowering, 0), weights);
    return PRT_OK;
}

PRT_OPERATOR(microsoft, MatMulBnb4, .since = 1, .min_inputs = 3, .max_inputs = 3, .lower = lower_bnb4);
PRT_OPERATOR(internal, DequantizeBnb4, .since = 1, .min_inputs = 2, .max_inputs = 2,
             .operand_inputs = PRT_INPUT(PRT_NBITS_SCALES), .params_size = sizeof(bnb4_params), .parse = parse_bnb4,
             .infer = infer_bnb4, .run = run_bnb4);
