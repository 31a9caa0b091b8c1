/* DequantizePacked: the bytes of a block-quantized tensor, as floats. */
#include "kernels/ops/common/expect.h"
#include "kernels/ops/quantized/gguf.h"

typedef struct packed_params {
    const prt_gguf_format *format;
    prt_shape shape;
    prt_type type;
} packed_params;

static prt_status parse_format(prt_parse *parse)
{
    packed_params *params = parse->params;
    const prt_string name = prt_attribute_string(parse, "format", "");

    PRT_TRY(prt_require_attribute(parse, "format"));
    params->format = prt_find_gguf_format(name);
    if (!params->format)
        return prt_fail(parse->error, PRT_UNSUPPORTED, "the format \"%.*s\" is unknown", (int)PRT_MIN(name.length, 80),
                        name.text);
    if (!params->format->decode)
        return prt_fail(parse->error, PRT_UNSUPPORTED, "the format %s needs a codebook that this library lacks",
                        params->format->name);
    return PRT_OK;
}

static prt_status parse_shape(prt_parse *parse)
{
    packed_params *params = parse->params;
    const prt_ints lengths = prt_attribute_ints(parse, "shape");
    size_t bytes;

    PRT_TRY(prt_require_attribute(parse, "shape"));
    if (lengths.count < 1 || lengths.count > PRT_MAX_RANK)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "shape has %zu entries, but must have 1 to %d", lengths.count,
                        PRT_MAX_RANK);
    params->shape.rank = lengths.count;
    for (size_t axis = 0; axis < lengths.count; axis++)
        params->shape.dims[axis] = lengths.items[axis];
    PRT_TRY(prt_shape_bytes(&params->shape, params->type, &bytes, parse->error));
    if (lengths.items[lengths.count - 1] % (int64_t)params->format->length != 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "the last axis of %s does not divide into blocks of %zu",
                        prt_shape_text(&params->shape).text, params->format->length);
    return PRT_OK;
}

static prt_status parse_dequantize_packed(prt_parse *parse)
{
    packed_params *params = parse->params;

    params->type = prt_attribute_element_type(parse, "output_dtype", PRT_FLOAT32);
    if (!prt_type_in(params->type, PRT_FLOAT_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "output_dtype cannot be %s", prt_type_name(params->type));
    PRT_TRY(parse_format(parse));
    return parse_shape(parse);
}

static size_t block_count(const packed_params *params)
{
    return prt_shape_count(&params->shape) / params->format->length;
}

static prt_status infer_dequantize_packed(prt_call *call)
{
    const packed_params *params = PRT_PARAMS(call, packed_params);
    const prt_shape bytes = {1, {(int64_t)(block_count(params) * params->format->size)}};

    PRT_TRY(prt_expect_shape(call, call->inputs[0], "x", &bytes));
    return prt_set_output(call, 0, params->type, &params->shape);
}

static void dequantize_block(void *data, size_t worker, size_t block)
{
    const prt_call *call = data;
    const prt_gguf_format *format = PRT_PARAMS(call, packed_params)->format;
    float values[PRT_GGUF_MAX_BLOCK_LENGTH];

    (void)worker;
    format->decode((const uint8_t *)call->inputs[0]->data + block * format->size, values);
    for (size_t i = 0; i < format->length; i++)
        prt_set_double(call->outputs[0], block * format->length + i, values[i]);
}

static prt_status run_dequantize_packed(prt_call *call)
{
    prt_parallel_for(call, block_count(PRT_PARAMS(call, packed_params)), dequantize_block, call);
    return PRT_OK;
}

PRT_OPERATOR(onnx, DequantizePacked, .since = 29, .types = PRT_TYPE(PRT_UINT8), .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(packed_params), .parse = parse_dequantize_packed, .infer = infer_dequantize_packed,
             .run = run_dequantize_packed);
