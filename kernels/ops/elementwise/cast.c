/* Cast, CastLike and BitCast. */
#include "kernels/ops/elementwise/cast.h"

#include <math.h>
#include <string.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/number_text.h"

#define CASTABLE_TYPES (PRT_ALL_TYPES & ~(PRT_TYPE(PRT_COMPLEX64) | PRT_TYPE(PRT_COMPLEX128)))

static prt_status parse_rounding(prt_parse *parse)
{
    static const char *const round_modes[] = {"up", "down", "nearest", NULL};
    prt_cast_params *params = parse->params;

    params->saturate = parse->opset < 19 || prt_attribute_flag(parse, "saturate", true);
    if (parse->opset >= 24)
        params->round_mode = (prt_round_mode)prt_attribute_choice(parse, "round_mode", round_modes, PRT_ROUND_UP);
    return PRT_OK;
}

static prt_status parse_target(prt_parse *parse)
{
    /* In the order of their numbers, from 1. */
    static const char *const old_names[] = {"FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",  "INT64",
                                            "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64", NULL};
    prt_cast_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "to"));
    if (parse->opset < 6 && parse->node->attributes[0].type == PRT_ATTRIBUTE_STRING)
        params->to = (prt_type)(1 + prt_attribute_choice(parse, "to", old_names, 0));
    else
        params->to = prt_attribute_element_type(parse, "to", PRT_FLOAT32);
    return PRT_OK;
}

static prt_status parse_cast(prt_parse *parse)
{
    PRT_TRY(parse_target(parse));
    return parse_rounding(parse);
}

static prt_status infer_cast(prt_call *call)
{
    const prt_cast_params *params = PRT_PARAMS(call, prt_cast_params);
    const prt_type to = params->to == PRT_UNDEFINED ? call->inputs[1]->type : params->to;

    if (!prt_type_in(to, CASTABLE_TYPES))
        return prt_fail(call->error, PRT_INVALID_MODEL, "it cannot convert to %s", prt_type_name(to));
    return prt_set_output(call, 0, to, &call->inputs[0]->shape);
}

static double round_to_power_of_two(double value, prt_round_mode mode)
{
    int exponent;

    if (!isfinite(value) || value == 0 || mode == PRT_ROUND_NEAREST)
        return value;

    const double fraction = frexp(value, &exponent);
    return ldexp(mode == PRT_ROUND_UP && fraction > 0.5 ? 1 : 0.5, exponent);
}

static uint8_t encode_small_float(const prt_call *call, prt_type type, double value)
{
    const prt_cast_params *params = PRT_PARAMS(call, prt_cast_params);
    const bool is_unsigned_zero = type == PRT_FLOAT8_E4M3FNUZ || type == PRT_FLOAT8_E5M2FNUZ;

    if (type == PRT_FLOAT8_E8M0)
        value = round_to_power_of_two(fabs(value), params->round_mode);
    /* Before opset 24, infinity becomes NaN in these two even when finite values saturate. */
    if (is_unsigned_zero && isinf(value) && call->node->opset < 24)
        value = NAN;
    return (uint8_t)prt_encode_float(type, value, params->saturate);
}

static void convert_numbers(const prt_call *call, const prt_tensor *input, prt_tensor *output)
{
    const size_t count = prt_tensor_count(input);
    const bool through_double = prt_type_is_float(input->type)
                                    ? !prt_type_in(output->type, PRT_SMALL_INTEGER_TYPES)
                                    : input->type == PRT_UINT64 && prt_type_is_float(output->type);

    if (prt_type_in(output->type, PRT_SMALL_FLOAT_TYPES)) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)output->data)[i] = encode_small_float(call, output->type, prt_get_double(input, i));
    } else if (prt_cast_wraps(input->type, output->type)) {
        for (size_t i = 0; i < count; i++)
            prt_set_integer(output, i, fabs(prt_get_double(input, i)) < 0x1p31 ? prt_get_integer(input, i) : 0);
    } else if (through_double) {
        for (size_t i = 0; i < count; i++)
            prt_set_double(output, i, prt_get_double(input, i));
    } else {
        for (size_t i = 0; i < count; i++)
            prt_set_integer(output, i, prt_get_integer(input, i));
    }
}

static prt_status convert_strings(prt_call *call, const prt_tensor *input, prt_tensor *output)
{
    if (!prt_type_is_float(output->type))
        return prt_scan_numbers(call, input, output);

    prt_tensor reals =
        prt_tensor_wrap(PRT_FLOAT64, &input->shape, prt_scratch_matrix(call, 1, prt_tensor_count(input)));
    if (!reals.data)
        return prt_out_of_memory(call->error);
    PRT_TRY(prt_scan_numbers(call, input, &reals));
    convert_numbers(call, &reals, output);
    return PRT_OK;
}

static prt_status run_cast(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    prt_tensor *output = call->outputs[0];

    if (input->type == output->type)
        memcpy(output->data, input->data, prt_tensor_bytes(output));
    else if (input->type == PRT_STRING)
        return convert_strings(call, input, output);
    else if (output->type == PRT_STRING)
        return prt_format_numbers(call, input, output);
    else
        convert_numbers(call, input, output);
    return PRT_OK;
}

PRT_OPERATOR(onnx, Cast, .since = 1, .family = PRT_FAMILY_CAST, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = CASTABLE_TYPES, .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(prt_cast_params),
             .parse = parse_cast, .infer = infer_cast, .run = run_cast);
PRT_OPERATOR(onnx, CastLike, .since = 15, .family = PRT_FAMILY_CAST, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = CASTABLE_TYPES, .min_inputs = 2, .max_inputs = 2, .type_inputs = PRT_INPUT(1),
             .params_size = sizeof(prt_cast_params), .parse = parse_rounding, .infer = infer_cast, .run = run_cast);

static prt_status infer_bit_cast(prt_call *call)
{
    const prt_type from = call->inputs[0]->type, to = PRT_PARAMS(call, prt_cast_params)->to;

    if (to == PRT_STRING || prt_type_bits(to) != prt_type_bits(from))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s cannot be read as %s, which has another width",
                        prt_type_name(from), prt_type_name(to));
    return prt_set_output(call, 0, to, &call->inputs[0]->shape);
}

static prt_status run_bit_cast(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output);

    /* In memory, the bits of a byte that such an element leaves spare follow from its type. */
    if (prt_type_in(output->type, PRT_PACKED_TYPES & ~PRT_FLOAT6_TYPES) || output->type == PRT_BOOL) {
        const prt_type as = output->type == PRT_FLOAT4_E2M1 ? PRT_UINT4 : output->type;

        for (size_t i = 0; i < count; i++)
            prt_store_integer(output->data, as, i, ((const uint8_t *)input->data)[i]);
    } else {
        memcpy(output->data, input->data, prt_tensor_bytes(output));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, BitCast, .since = 26, .family = PRT_FAMILY_BIT_CAST, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_ALL_TYPES & ~PRT_TYPE(PRT_STRING), .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(prt_cast_params), .parse = parse_target, .infer = infer_bit_cast,
             .run = run_bit_cast);
