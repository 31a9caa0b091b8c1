/* com.microsoft's QLinear operators other than the products, and their like that rewrites make. */
#include "kernels/ops/quantized/integer.h"

#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"

#include <math.h>
#include <string.h>

enum { OPERAND_INPUTS = 3, RESULT_INPUTS = 2 };

/* ---- Operands ---- */

static bool is_concat(const prt_call *call)
{
    return call->node->op->family == PRT_FAMILY_INTEGER_CONCAT;
}

/* QLinearWhere has its condition before the operands. */
size_t prt_operand_position(const prt_call *call, size_t operand)
{
    const size_t first = is_concat(call) ? RESULT_INPUTS : call->node->op->family == PRT_FAMILY_NONE;

    return first + operand * OPERAND_INPUTS;
}

size_t prt_operand_count(const prt_call *call)
{
    return ((is_concat(call) ? call->input_count : call->node->op->max_inputs) - RESULT_INPUTS) / OPERAND_INPUTS;
}

size_t prt_result_position(const prt_call *call)
{
    return is_concat(call) ? 0 : prt_operand_position(call, prt_operand_count(call));
}

bool prt_is_operand_position(const prt_call *call, size_t index)
{
    const size_t first = prt_operand_position(call, 0);

    return index >= first && (index - first) % OPERAND_INPUTS == 0 && index != prt_result_position(call);
}

const char *prt_integer_refusal(const prt_call *call)
{
    for (size_t index = 0; index < call->input_count; index++)
        if (!prt_is_operand_position(call, index) && call->inputs[index] &&
            call->inputs[index]->constness != PRT_CONSTANT)
            return "a scale or a zero point is not constant";
    return NULL;
}

prt_quantization prt_operand_quantization(const prt_call *call, size_t operand)
{
    const size_t position = prt_operand_position(call, operand);

    return prt_read_quantization(call->inputs[position]->type, prt_input(call, position + 1),
                                 prt_input(call, position + 2));
}

prt_quantization prt_result_quantization(const prt_call *call)
{
    const prt_integer_params *params = call->params;
    const size_t position = prt_result_position(call);
    const prt_quantization whole =
        prt_read_quantization(call->outputs[0]->type, prt_input(call, position), prt_input(call, position + 1));

    return prt_clamp_quantization(whole, &params->result);
}

/* The scale at `position`, and the zero point after it. */
static prt_status check_quantization(prt_call *call, size_t position, prt_type_set types, bool is_result)
{
    const char *scale = is_result ? "the output's scale" : "an input's scale";
    const char *zero_point = is_result ? "the output's zero point" : "an input's zero point";

    if (!prt_input(call, position))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s is missing", scale);
    PRT_TRY(prt_expect_type(call, position, scale, PRT_TYPE(PRT_FLOAT32)));
    PRT_TRY(prt_expect_scalar(call, position, scale));
    PRT_TRY(prt_expect_type(call, position + 1, zero_point, types));
    PRT_TRY(prt_expect_scalar(call, position + 1, zero_point));
    return prt_check_known_scales(call, call->inputs[position], scale);
}

static prt_status check_operands(prt_call *call)
{
    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const size_t position = prt_operand_position(call, operand);

        if (!prt_input(call, position))
            return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu is missing", position);
        PRT_TRY(prt_expect_type(call, position, "an input", PRT_BYTE_TYPES));
        PRT_TRY(check_quantization(call, position + 1, PRT_TYPE(call->inputs[position]->type), false));
    }
    return check_quantization(call, prt_result_position(call), PRT_BYTE_TYPES, true);
}

static prt_status check_scales_at_run(const prt_call *call)
{
    for (size_t operand = 0; operand < prt_operand_count(call); operand++)
        PRT_TRY(prt_check_scales(call, call->inputs[prt_operand_position(call, operand) + 1], "an input's scale"));
    return prt_check_scales(call, call->inputs[prt_result_position(call)], "the output's scale");
}

static prt_status describe_result(prt_call *call, const prt_shape *shape)
{
    const prt_integer_params *params = call->params;
    const prt_tensor *zero_point = prt_input(call, prt_result_position(call) + 1);
    const prt_type natural = zero_point ? zero_point->type : prt_operand(call, 0)->type;

    return prt_set_output(call, 0, params->result.type ? params->result.type : natural, shape);
}

static uint8_t quantize(float quotient, const prt_quantization *result)
{
    return (uint8_t)prt_quantize_quotient(quotient, result->zero_point, result->low, result->high);
}

static prt_status parse_function(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    params->function = (prt_integer_function)parse->node->op->subtype;
    if (params->function == PRT_INTEGER_LEAKY_RELU)
        params->alpha = prt_attribute_float(parse, "alpha", 0.01F);
    return PRT_OK;
}

#define INTEGER(family_, operands)                                                \
    .since = 1, .family = (family_), .flags = PRT_DISCONTINUOUS, .min_inputs = 2, \
    .max_inputs = (operands)*OPERAND_INPUTS + RESULT_INPUTS, .params_size = sizeof(prt_integer_params)

/* ---- Sums and products ---- */

static prt_status infer_binary(prt_call *call)
{
    prt_shape shape;

    PRT_TRY(check_operands(call));

    const prt_shape *a = &prt_operand(call, 0)->shape, *b = &prt_operand(call, 1)->shape;

    if (!prt_shape_broadcast(a, b, &shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "the shapes %s and %s do not broadcast", prt_shape_text(a).text,
                        prt_shape_text(b).text);
    return describe_result(call, &shape);
}

void prt_binary_factors(const prt_call *call, float factors[2])
{
    const prt_integer_params *params = call->params;
    const float a_scale = prt_operand_quantization(call, 0).scale, b_scale = prt_operand_quantization(call, 1).scale;
    const float y_scale = prt_result_quantization(call).scale;

    factors[0] = (params->function == PRT_INTEGER_MULTIPLY ? a_scale * b_scale : a_scale) / y_scale;
    factors[1] = (params->function == PRT_INTEGER_SUBTRACT ? -b_scale : b_scale) / y_scale;
}

/* The element of an operand that broadcasts to the output's `index`. */
static int64_t broadcast_element(const prt_tensor *operand, const prt_shape *output, const int64_t *index)
{
    const size_t missing = output->rank - operand->shape.rank;
    int64_t position = 0;

    for (size_t axis = 0; axis < operand->shape.rank; axis++)
        position += operand->shape.dims[axis] == 1 ? 0 : index[missing + axis] * operand->strides[axis];
    return prt_get_integer(operand, (size_t)position);
}

static prt_status run_binary(prt_call *call)
{
    const prt_integer_params *params = call->params;
    const prt_shape *shape = &call->outputs[0]->shape;
    const int32_t a_zero_point = prt_operand_quantization(call, 0).zero_point;
    const int32_t b_zero_point = prt_operand_quantization(call, 1).zero_point;
    const prt_quantization result = prt_result_quantization(call);
    uint8_t *output = call->outputs[0]->data;
    int64_t index[PRT_MAX_RANK] = {0};
    float factors[2];

    PRT_TRY(check_scales_at_run(call));
    prt_binary_factors(call, factors);
    do {
        const float a = (float)(broadcast_element(prt_operand(call, 0), shape, index) - a_zero_point);
        const float b = (float)(broadcast_element(prt_operand(call, 1), shape, index) - b_zero_point);

        *output++ = quantize(
            params->function == PRT_INTEGER_MULTIPLY ? a * b * factors[0] : a * factors[0] + b * factors[1], &result);
    } while (prt_next_index(shape, index));
    return PRT_OK;
}

#define BINARY INTEGER(PRT_FAMILY_INTEGER_BINARY, 2), .parse = parse_function, .infer = infer_binary, .run = run_binary

PRT_OPERATOR(microsoft, QLinearAdd, BINARY, .subtype = PRT_INTEGER_ADD);
PRT_OPERATOR(microsoft, QLinearMul, BINARY, .subtype = PRT_INTEGER_MULTIPLY);
PRT_OPERATOR(internal, QuantizedBinary, BINARY);

/* ---- Functions of one byte ---- */

static float apply(const prt_integer_params *params, float value)
{
    if (params->function == PRT_INTEGER_SIGMOID)
        return (float)(1 / (1 + exp(-(double)value)));
    return params->function == PRT_INTEGER_LEAKY_RELU && value < 0 ? value * params->alpha : value;
}

bool prt_fill_lookup(const prt_call *call, size_t operand, uint8_t *table)
{
    const prt_integer_params *params = call->params;
    bool changes = false;

    if (params->table) {
        memcpy(table, params->table, PRT_LOOKUP_SIZE);
        return true;
    }

    const prt_quantization source = prt_operand_quantization(call, operand), result = prt_result_quantization(call);

    for (int32_t value = source.low; value <= source.high; value++) {
        const uint8_t byte = (uint8_t)value;

        table[byte] =
            quantize(apply(params, (float)(value - source.zero_point) * source.scale) / result.scale, &result);
        changes |= table[byte] != byte;
    }
    return changes;
}

static void look_up(const uint8_t *table, const uint8_t *source, uint8_t *target, size_t count)
{
    for (size_t index = 0; index < count; index++)
        target[index] = table[source[index]];
}

static prt_status infer_lookup(prt_call *call)
{
    const prt_integer_params *params = call->params;

    if (!params->table)
        PRT_TRY(check_operands(call));
    return describe_result(call, &call->inputs[0]->shape);
}

static prt_status run_lookup(prt_call *call)
{
    const prt_integer_params *params = call->params;
    uint8_t table[PRT_LOOKUP_SIZE];

    if (!params->table)
        PRT_TRY(check_scales_at_run(call));
    prt_fill_lookup(call, 0, table);
    look_up(table, call->inputs[0]->data, call->outputs[0]->data, prt_tensor_count(call->inputs[0]));
    return PRT_OK;
}

#define LOOKUP INTEGER(PRT_FAMILY_LOOKUP, 1), .parse = parse_function, .infer = infer_lookup, .run = run_lookup

PRT_OPERATOR(microsoft, QLinearSigmoid, LOOKUP, .subtype = PRT_INTEGER_SIGMOID);
PRT_OPERATOR(microsoft, QLinearLeakyRelu, LOOKUP, .subtype = PRT_INTEGER_LEAKY_RELU);
PRT_OPERATOR(internal, Lookup, LOOKUP, .types = PRT_BYTE_TYPES);

/* ---- QLinearConcat ---- */

static prt_status parse_concat(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    if ((parse->node->input_count - RESULT_INPUTS) % OPERAND_INPUTS != 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "every tensor needs a scale and a zero point after it");
    params->axis = prt_attribute_int(parse, "axis", 0);
    return prt_require_attribute(parse, "axis");
}

static prt_status infer_concat(prt_call *call)
{
    const prt_integer_params *params = call->params;
    int64_t length = 0;
    size_t axis;

    PRT_TRY(check_operands(call));

    prt_shape shape = prt_operand(call, 0)->shape;

    PRT_TRY(prt_resolve_axis(call, params->axis, shape.rank, &axis));
    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const prt_tensor *input = prt_operand(call, operand);

        if (axis < input->shape.rank)
            shape.dims[axis] = input->shape.dims[axis];
        PRT_TRY(prt_expect_shape(call, input, "an input", &shape));
        if (!prt_checked_add(length, shape.dims[axis], &length))
            return prt_fail(call->error, PRT_INVALID_MODEL, "the output is too large");
    }
    shape.dims[axis] = length;
    PRT_TRY(describe_result(call, &shape));
    *(prt_axis_split *)call->geometry = prt_split_axes(&shape, axis, axis + 1);
    return PRT_OK;
}

static prt_status run_concat(prt_call *call)
{
    const prt_axis_split *split = call->geometry;
    uint8_t *target = call->outputs[0]->data;
    uint8_t table[PRT_LOOKUP_SIZE];

    PRT_TRY(check_scales_at_run(call));
    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const prt_tensor *input = prt_operand(call, operand);
        const size_t run = (size_t)input->shape.dims[split->axis] * split->inner;

        prt_fill_lookup(call, operand, table);
        for (size_t outer = 0; run > 0 && outer < split->outer; outer++)
            look_up(table, (const uint8_t *)input->data + outer * run, target + outer * split->length * split->inner,
                    run);
        target += run;
    }
    return PRT_OK;
}

PRT_OPERATOR(microsoft, QLinearConcat, .since = 1, .family = PRT_FAMILY_INTEGER_CONCAT, .flags = PRT_EXACT,
             .min_inputs = RESULT_INPUTS + OPERAND_INPUTS, .max_inputs = PRT_VARIADIC,
             .params_size = sizeof(prt_integer_params), .geometry_size = sizeof(prt_axis_split), .parse = parse_concat,
             .infer = infer_concat, .run = run_concat);

/* ---- QLinearWhere ---- */

static prt_status infer_where(prt_call *call)
{
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(check_operands(call));
    for (size_t operand = 0; operand < 2; operand++)
        if (!prt_shape_broadcast(&shape, &prt_operand(call, operand)->shape, &shape))
            return prt_fail(call->error, PRT_INVALID_MODEL, "the condition and the inputs do not broadcast");
    return describe_result(call, &shape);
}

static prt_status run_where(prt_call *call)
{
    const prt_shape *shape = &call->outputs[0]->shape;
    uint8_t *output = call->outputs[0]->data;
    uint8_t tables[2][PRT_LOOKUP_SIZE];
    int64_t index[PRT_MAX_RANK] = {0};

    PRT_TRY(check_scales_at_run(call));
    prt_fill_lookup(call, 0, tables[0]);
    prt_fill_lookup(call, 1, tables[1]);
    do {
        const size_t operand = !broadcast_element(call->inputs[0], shape, index);

        *output++ = tables[operand][(uint8_t)broadcast_element(prt_operand(call, operand), shape, index)];
    } while (prt_next_index(shape, index));
    return PRT_OK;
}

PRT_OPERATOR(microsoft, QLinearWhere, .since = 1, .flags = PRT_EXACT, .types = PRT_TYPE(PRT_BOOL), .min_inputs = 9,
             .max_inputs = 9, .params_size = sizeof(prt_integer_params), .infer = infer_where, .run = run_where);

/* ---- QLinearSoftmax ---- */

static prt_status parse_softmax(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", -1);
    params->flattens = prt_attribute_int(parse, "opset", 0) < 13;
    return prt_require_attribute(parse, "opset");
}

static prt_status infer_softmax(prt_call *call)
{
    const prt_integer_params *params = call->params;
    const prt_shape *shape = &call->inputs[0]->shape;
    size_t axis;

    PRT_TRY(check_operands(call));
    PRT_TRY(prt_resolve_axis(call, params->axis, shape->rank, &axis));
    *(prt_axis_split *)call->geometry = prt_split_axes(shape, axis, params->flattens ? shape->rank : axis + 1);
    return describe_result(call, shape);
}

static prt_status run_softmax(prt_call *call)
{
    const prt_axis_split *split = call->geometry;
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    double *values = prt_scratch_matrix(call, 1, split->length);

    PRT_TRY(check_scales_at_run(call));
    if (!values)
        return prt_out_of_memory(call->error);
    for (size_t lane = 0; lane < prt_fiber_count(split); lane++) {
        const size_t start = prt_fiber_start(split, lane);

        for (size_t index = 0; index < split->length; index++)
            values[index] = prt_get_double(call->inputs[0], start + index * split->inner) * source.scale;
        prt_softmax_rows(values, 1, split->length);
        for (size_t index = 0; index < split->length; index++)
            ((uint8_t *)call->outputs[0]->data)[start + index * split->inner] =
                quantize((float)values[index] / result.scale, &result);
    }
    return PRT_OK;
}

PRT_OPERATOR(microsoft, QLinearSoftmax, INTEGER(PRT_FAMILY_INTEGER_SOFTMAX, 1), .geometry_size = sizeof(prt_axis_split),
             .parse = parse_softmax, .infer = infer_softmax, .run = run_softmax);

/* ---- The average pools ---- */

static prt_status parse_global_pool(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    params->pool = (prt_pool_params){.kind = PRT_POOL_AVERAGE, .is_global = true};
    params->channels_last = prt_attribute_flag(parse, "channels_last", false);
    return PRT_OK;
}

static prt_status parse_pool(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    PRT_TRY(parse_global_pool(parse));
    params->pool.is_global = false;
    params->pool.count_padding = prt_attribute_flag(parse, "count_include_pad", false);
    prt_parse_window(parse, PRT_WINDOW_KERNEL | PRT_WINDOW_AUTO_PAD | PRT_WINDOW_CEIL_MODE | PRT_WINDOW_DILATIONS,
                     &params->pool.window);
    return prt_require_attribute(parse, "kernel_shape");
}

static prt_status infer_pool(prt_call *call)
{
    const prt_integer_params *params = call->params;
    const prt_pool_geometry *geometry = call->geometry;
    const prt_shape *written = &call->inputs[0]->shape;
    prt_shape input = *written;
    uint8_t order[PRT_MAX_RANK];

    PRT_TRY(check_operands(call));
    (params->channels_last ? prt_order_channels_last : prt_order_contiguous)(input.rank, order);
    for (size_t axis = 0; axis < input.rank; axis++)
        input.dims[order[axis]] = written->dims[axis];
    PRT_TRY(prt_resolve_pool(call, &params->pool, &input));

    const prt_shape pooled = prt_window_output_shape(&geometry->window, geometry->batch, geometry->channels);
    prt_shape output = pooled;

    for (size_t axis = 0; axis < output.rank; axis++)
        output.dims[axis] = pooled.dims[order[axis]];
    return describe_result(call, &output);
}

/* Where a position of a plane lies in a tensor whose planes have `size` positions. */
static size_t pool_element(const prt_call *call, size_t plane, size_t position, size_t size)
{
    const prt_integer_params *params = call->params;
    const size_t channels = ((const prt_pool_geometry *)call->geometry)->channels;

    return params->channels_last ? (plane / channels * size + position) * channels + plane % channels
                                 : plane * size + position;
}

static prt_status run_pool(prt_call *call)
{
    const prt_integer_params *params = call->params;
    const prt_pool_geometry *geometry = call->geometry;
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    const size_t input_size = prt_window_input_size(&geometry->window);
    const size_t output_size = prt_window_output_size(&geometry->window), planes = geometry->batch * geometry->channels;
    double *centred = prt_scratch_matrix(call, planes, input_size);

    PRT_TRY(check_scales_at_run(call));
    for (size_t index = 0; centred && index < planes * input_size; index++)
        centred[index] =
            prt_get_double(call->inputs[0], pool_element(call, index / input_size, index % input_size, input_size)) -
            source.zero_point;

    const double *averages = centred ? prt_pool(call, &params->pool, centred, NULL) : NULL;

    if (!averages)
        return prt_out_of_memory(call->error);
    for (size_t index = 0; index < planes * output_size; index++) {
        const size_t plane = index / output_size, position = index % output_size;
        const double divisor = prt_pool_divisor(&params->pool, &geometry->window, position);
        const float total = (float)nearbyint(averages[index] * divisor);

        ((uint8_t *)call->outputs[0]->data)[pool_element(call, plane, position, output_size)] =
            quantize(total * (source.scale / (result.scale * (float)divisor)), &result);
    }
    return PRT_OK;
}

#define POOL                                                                                              \
    INTEGER(PRT_FAMILY_INTEGER_POOL, 1), .geometry_size = sizeof(prt_pool_geometry), .infer = infer_pool, \
                                         .run = run_pool, .reduction_length = prt_pool_reduction_length

PRT_OPERATOR(microsoft, QLinearAveragePool, POOL, .parse = parse_pool);
PRT_OPERATOR(microsoft, QLinearGlobalAveragePool, POOL, .parse = parse_global_pool);
