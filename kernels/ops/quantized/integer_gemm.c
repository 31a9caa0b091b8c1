/* What the quantized convolutions and GEMMs share: where their inputs are, the checks on those, and requantization. */
#include "kernels/ops/quantized/integer_gemm.h"

#include <math.h>

#include "kernels/ops/quantized/residual.h"

#define SCALE_TYPES (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT16) | PRT_TYPE(PRT_BFLOAT16))

enum { MAX_BYTE_PRODUCT = UINT8_MAX * UINT8_MAX, NONE = UINT8_MAX };

static const prt_qgemm_operand scale_operands[] = {PRT_QGEMM_A_SCALE, PRT_QGEMM_B_SCALE, PRT_QGEMM_Y_SCALE};

size_t prt_qgemm_position(const prt_call *call, prt_qgemm_operand operand)
{
    /* For each signature, the position of each operand. */
    // clang-format off
    static const uint8_t positions[][PRT_QGEMM_OPERAND_COUNT] = {
        /*                          A  scale zero  B  scale zero  Y's scale, zero  bias */
        [PRT_SIGNATURE_QLINEAR]  = {0, 1,    2,    3, 4,    5,    6,         7,    8},
        [PRT_SIGNATURE_INTEGER]  = {0, NONE, 2,    1, NONE, 3,    NONE,      NONE, NONE},
        [PRT_SIGNATURE_QGEMM]    = {0, 1,    2,    3, 4,    5,    7,         8,    6},
        [PRT_SIGNATURE_TO_FLOAT] = {0, 2,    4,    1, 3,    5,    NONE,      NONE, 6},
    };
    // clang-format on

    PRT_ASSERT((size_t)call->node->op->subtype < PRT_COUNT(positions) && operand < PRT_QGEMM_OPERAND_COUNT);
    const uint8_t position = positions[call->node->op->subtype][operand];

    return position == NONE ? SIZE_MAX : position;
}

const char *prt_qgemm_operand_name(prt_qgemm_operand operand)
{
    static const char *const names[PRT_QGEMM_OPERAND_COUNT] = {
        [PRT_QGEMM_A] = "the input",
        [PRT_QGEMM_A_SCALE] = "the input's scale",
        [PRT_QGEMM_A_ZERO_POINT] = "the input's zero point",
        [PRT_QGEMM_B] = "the weights",
        [PRT_QGEMM_B_SCALE] = "the weights' scale",
        [PRT_QGEMM_B_ZERO_POINT] = "the weights' zero point",
        [PRT_QGEMM_Y_SCALE] = "the output's scale",
        [PRT_QGEMM_Y_ZERO_POINT] = "the output's zero point",
        [PRT_QGEMM_BIAS] = "the bias",
    };

    return names[operand];
}

/* ---- Validation ---- */

static prt_status expect_operand_type(prt_call *call, prt_qgemm_operand operand, prt_type_set types)
{
    return prt_expect_type(call, prt_qgemm_position(call, operand), prt_qgemm_operand_name(operand), types);
}

prt_status prt_expect_entries(prt_call *call, prt_qgemm_operand operand, size_t count, const char *what)
{
    const prt_tensor *input = prt_qgemm_input(call, operand);

    if (!input || prt_tensor_count(input) == 1 || (input->shape.rank == 1 && prt_tensor_count(input) == count))
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but there are %zu %s",
                    prt_qgemm_operand_name(operand), prt_shape_text(&input->shape).text, count, what);
}

/* A rewrite's scale that is data is an operand of Mul in the file, where any value is allowed. */
prt_status prt_check_qgemm_scales(const prt_call *call)
{
    for (size_t index = 0; index < PRT_COUNT(scale_operands) && call->node->op->domain != PRT_DOMAIN_internal;
         index++) {
        const prt_tensor *scale = prt_qgemm_input(call, scale_operands[index]);

        if (scale)
            PRT_TRY(prt_check_scales(call, scale, prt_qgemm_operand_name(scale_operands[index])));
    }
    return PRT_OK;
}

static prt_type output_type_of(const prt_call *call)
{
    const prt_qgemm_params *params = PRT_PARAMS(call, prt_qgemm_params);
    const prt_tensor *zero_point = prt_qgemm_input(call, PRT_QGEMM_Y_ZERO_POINT);

    if (call->node->op->subtype == PRT_SIGNATURE_INTEGER)
        return PRT_INT32;
    if (!prt_qgemm_input(call, PRT_QGEMM_Y_SCALE))
        return call->node->op->subtype == PRT_SIGNATURE_TO_FLOAT ? prt_qgemm_input(call, PRT_QGEMM_A_SCALE)->type
                                                                 : PRT_FLOAT32;
    if (params->result.type != PRT_UNDEFINED)
        return params->result.type;
    return zero_point ? zero_point->type : PRT_UINT8;
}

static prt_type_set bias_types(const prt_operator *op)
{
    if (op->domain == PRT_DOMAIN_internal)
        return PRT_TYPE(PRT_INT32) | PRT_TYPE(PRT_FLOAT32);
    return op->subtype == PRT_SIGNATURE_TO_FLOAT ? SCALE_TYPES : PRT_TYPE(PRT_INT32);
}

prt_status prt_check_qgemm(prt_call *call, prt_type *output_type)
{
    const prt_operator *op = call->node->op;
    const prt_tensor *a = call->inputs[0], *b = prt_qgemm_input(call, PRT_QGEMM_B);
    const prt_type_set operand_types = PRT_BYTE_TYPES | (op->types & PRT_FLOAT8_TYPES);
    const prt_type_set scale_types = op->domain == PRT_DOMAIN_internal ? PRT_TYPE(PRT_FLOAT32) : SCALE_TYPES;

    *output_type = output_type_of(call);
    PRT_TRY(expect_operand_type(call, PRT_QGEMM_B, operand_types));
    PRT_TRY(expect_operand_type(call, PRT_QGEMM_A_ZERO_POINT, PRT_TYPE(a->type)));
    PRT_TRY(expect_operand_type(call, PRT_QGEMM_B_ZERO_POINT, PRT_TYPE(b->type)));
    PRT_TRY(expect_operand_type(call, PRT_QGEMM_Y_ZERO_POINT, operand_types));
    PRT_TRY(expect_operand_type(call, PRT_QGEMM_BIAS, bias_types(op)));
    for (size_t index = 0; index < PRT_COUNT(scale_operands); index++) {
        const prt_qgemm_operand operand = scale_operands[index];

        PRT_TRY(expect_operand_type(call, operand, scale_types));
        PRT_TRY(prt_check_known_scales(call, prt_qgemm_input(call, operand), prt_qgemm_operand_name(operand)));
    }
    for (prt_qgemm_operand operand = PRT_QGEMM_Y_SCALE; operand <= PRT_QGEMM_Y_ZERO_POINT; operand++)
        PRT_TRY(prt_expect_scalar(call, prt_qgemm_position(call, operand), prt_qgemm_operand_name(operand)));
    return PRT_OK;
}

/* ---- The formula ---- */

double prt_qgemm_entry(const prt_call *call, prt_qgemm_operand operand, size_t channel, double fallback)
{
    const prt_tensor *input = prt_qgemm_input(call, operand);

    if (!input)
        return fallback;
    return prt_get_double(input, prt_tensor_count(input) == 1 ? 0 : channel);
}

static bool has_integer_bias(const prt_call *call)
{
    const prt_tensor *bias = prt_qgemm_input(call, PRT_QGEMM_BIAS);

    return bias && bias->type == PRT_INT32;
}

static float multiplier_of(const prt_call *call, float a_scale, float b_scale)
{
    const prt_qgemm_params *params = PRT_PARAMS(call, prt_qgemm_params);

    return params->alpha * a_scale * b_scale / (float)prt_qgemm_entry(call, PRT_QGEMM_Y_SCALE, 0, 1);
}

/* An absent bias must not become 0 / 0 where the output's scale is 0. */
static float addend_of(const prt_call *call, double bias)
{
    return has_integer_bias(call) || bias == 0 ? 0
                                               : (float)bias / (float)prt_qgemm_entry(call, PRT_QGEMM_Y_SCALE, 0, 1);
}

prt_quantization prt_qgemm_quantization(const prt_call *call)
{
    const prt_qgemm_params *params = PRT_PARAMS(call, prt_qgemm_params);
    const prt_quantization whole =
        prt_read_quantization(call->outputs[0]->type, prt_qgemm_input(call, PRT_QGEMM_Y_SCALE),
                              prt_qgemm_input(call, PRT_QGEMM_Y_ZERO_POINT));

    return prt_clamp_quantization(whole, &params->result);
}

void prt_store_qgemm_output(prt_call *call, size_t index, double accumulator, double a_scale, double b_scale,
                            double bias)
{
    const prt_qgemm_params *params = PRT_PARAMS(call, prt_qgemm_params);
    prt_tensor *output = call->outputs[0];
    const double sum = accumulator + (has_integer_bias(call) ? bias : 0);

    if (output->type == PRT_INT32) {
        prt_set_integer(output, index, (int64_t)sum);
        return;
    }

    float quotient = (float)sum * multiplier_of(call, (float)a_scale, (float)b_scale) + addend_of(call, bias);

    if (!prt_qgemm_input(call, PRT_QGEMM_Y_SCALE)) {
        prt_set_double(output, index, quotient);
        return;
    }
    if (params->result.is_clamped) {
        const float y_scale = (float)prt_qgemm_entry(call, PRT_QGEMM_Y_SCALE, 0, 1);

        quotient = fminf(fmaxf(quotient, params->result.low / y_scale), params->result.high / y_scale);
    }
    prt_store_quantized(output, index, quotient, prt_qgemm_entry(call, PRT_QGEMM_Y_ZERO_POINT, 0, 0), true);
}

prt_channel_requantization prt_qgemm_requantization(const prt_call *call, float a_scale, size_t channel)
{
    const double bias = prt_qgemm_entry(call, PRT_QGEMM_BIAS, channel, 0);
    prt_channel_requantization requantization = {
        .b_zero_point = (int32_t)prt_qgemm_entry(call, PRT_QGEMM_B_ZERO_POINT, channel, 0),
        .multiplier = multiplier_of(call, a_scale, (float)prt_qgemm_entry(call, PRT_QGEMM_B_SCALE, channel, 1)),
        .addend = addend_of(call, bias)};

    if (!has_integer_bias(call))
        return requantization;
    if (fabs(bias) + (double)call->node->op->reduction_length(call) * MAX_BYTE_PRODUCT <= INT32_MAX)
        requantization.bias = (int32_t)bias;
    else
        requantization.addend = (float)(bias * requantization.multiplier);
    return requantization;
}

/* ---- What backends take ---- */

static bool varies_by_channel_only(const prt_call *call, const prt_tensor *input)
{
    const size_t count = prt_tensor_count(input);

    return count == 1 || call->node->op->family == PRT_FAMILY_INTEGER_CONV ||
           count == (size_t)input->shape.dims[input->shape.rank - 1];
}

bool prt_qgemm_has_row_ranges(const prt_call *call)
{
    if (call->node->op->family != PRT_FAMILY_INTEGER_MATMUL)
        return false;

    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const size_t rows = geometry->batch_count * geometry->m;
    bool has_ranges = rows > 1 && call->inputs[0]->type == PRT_UINT8 && call->outputs[0]->type == PRT_FLOAT32 &&
                      prt_tensor_count(prt_qgemm_input(call, PRT_QGEMM_B)) == geometry->k * geometry->n;

    for (prt_qgemm_operand operand = PRT_QGEMM_A_SCALE; operand <= PRT_QGEMM_A_ZERO_POINT; operand++) {
        const prt_tensor *input = prt_qgemm_input(call, operand);

        has_ranges &= input && input->constness == PRT_DATA && prt_tensor_count(input) == rows &&
                      (operand != PRT_QGEMM_A_SCALE || input->type == PRT_FLOAT32);
    }
    return has_ranges;
}

const char *prt_qgemm_refusal(const prt_call *call)
{
    const prt_type output = call->outputs[0]->type;
    const bool may_be_dynamic = !prt_type_in(output, PRT_BYTE_TYPES) && !has_integer_bias(call);

    if (prt_has_residual(call))
        return "the kernel adds no residual";
    if (!prt_type_in(call->inputs[0]->type, PRT_BYTE_TYPES) ||
        !prt_type_in(prt_qgemm_input(call, PRT_QGEMM_B)->type, PRT_BYTE_TYPES) ||
        !prt_type_in(output, PRT_BYTE_TYPES | PRT_TYPE(PRT_INT32) | PRT_TYPE(PRT_FLOAT32)))
        return "the integer kernels have no 8-bit or 16-bit floats";
    for (prt_qgemm_operand operand = PRT_QGEMM_A_SCALE; operand < PRT_QGEMM_OPERAND_COUNT; operand++) {
        const prt_tensor *input = prt_qgemm_input(call, operand);

        if (!input || operand == PRT_QGEMM_B)
            continue;

        const bool belongs_to_a = operand < PRT_QGEMM_B;
        if (input->constness != PRT_CONSTANT && !(belongs_to_a && may_be_dynamic))
            return "a scale, a zero point or the bias is not constant";
        if (belongs_to_a && prt_qgemm_has_row_ranges(call))
            continue;
        if (belongs_to_a ? prt_tensor_count(input) != 1 : !varies_by_channel_only(call, input))
            return "a scale, a zero point or the bias varies from row to row";
    }

    const size_t k = call->node->op->reduction_length(call);

    if (k == 0)
        return "the sums have no terms";
    return k > INT32_MAX / MAX_BYTE_PRODUCT ? "the sums are so long that they could overflow 32 bits" : NULL;
}
