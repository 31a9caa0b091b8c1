/* Operators that make a tensor from a shape or a few numbers: Shape, Size, ConstantOfShape, Range and EyeLike. */
#include <math.h>
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/expect.h"

/* ---- Shape and Size ---- */

typedef struct axis_range {
    int64_t start, end;
} axis_range;

static prt_status parse_shape(prt_parse *parse)
{
    axis_range *range = parse->params;

    range->start = parse->opset >= 15 ? prt_attribute_int(parse, "start", 0) : 0;
    range->end = parse->opset >= 15 ? prt_attribute_int(parse, "end", INT64_MAX) : INT64_MAX;
    return PRT_OK;
}

static int64_t clamp_to_rank(int64_t axis, const prt_call *call)
{
    const int64_t rank = (int64_t)call->inputs[0]->shape.rank;

    return axis < 0 ? PRT_MAX(axis + rank, 0) : PRT_MIN(axis, rank);
}

static prt_status infer_shape(prt_call *call)
{
    const axis_range *range = call->params;
    const int64_t count = clamp_to_rank(range->end, call) - clamp_to_rank(range->start, call);

    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){1, {PRT_MAX(count, 0)}});
}

static prt_status run_shape(prt_call *call)
{
    const axis_range *range = call->params;

    memcpy(call->outputs[0]->data, call->inputs[0]->shape.dims + clamp_to_rank(range->start, call),
           prt_tensor_bytes(call->outputs[0]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Shape, .since = 1, .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_READS_SHAPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(axis_range), .parse = parse_shape, .infer = infer_shape,
             .run = run_shape);

static prt_status infer_size(prt_call *call)
{
    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){0});
}

static prt_status run_size(prt_call *call)
{
    prt_set_integer(call->outputs[0], 0, (int64_t)prt_tensor_count(call->inputs[0]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Size, .since = 1, .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_READS_SHAPES, .min_inputs = 1,
             .max_inputs = 1, .infer = infer_size, .run = run_size);

/* ---- ConstantOfShape ---- */

typedef struct fill_params {
    prt_type type;
    unsigned char element[16];
} fill_params;

static prt_status parse_constant_of_shape(prt_parse *parse)
{
    const prt_tensor *value = prt_attribute_tensor(parse, "value");
    fill_params *params = parse->params;

    params->type = value ? value->type : PRT_FLOAT32;
    if (!value)
        return PRT_OK;
    if (prt_tensor_count(value) != 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "value has shape %s, but must be one element",
                        prt_shape_text(&value->shape).text);
    memcpy(params->element, value->data, prt_type_size(value->type));
    return PRT_OK;
}

static prt_status infer_constant_of_shape(prt_call *call)
{
    const fill_params *params = call->params;
    prt_ints lengths;
    prt_shape shape;

    PRT_TRY(prt_expect_rank(call, 0, "the shape", 0, 1));
    PRT_TRY(prt_input_ints(call, 0, &lengths));
    PRT_TRY(prt_shape_from_ints(call, lengths, &shape));
    return prt_set_output(call, 0, params->type, &shape);
}

static prt_status run_constant_of_shape(prt_call *call)
{
    const fill_params *params = call->params;
    prt_tensor *output = call->outputs[0];
    const prt_copy repeat = {.rank = 1, .axes = {{(int64_t)prt_tensor_count(output), 0, 1}}};

    prt_copy_run(&repeat, params->element, output->data, prt_type_size(output->type));
    return PRT_OK;
}

PRT_OPERATOR(onnx, ConstantOfShape, .since = 9, .flags = PRT_EXACT, .types = PRT_INDEX_TYPES, .min_inputs = 1,
             .max_inputs = 1, .shape_inputs = PRT_INPUT(0), .params_size = sizeof(fill_params),
             .parse = parse_constant_of_shape, .infer = infer_constant_of_shape, .run = run_constant_of_shape);

/* ---- Range ---- */

enum { START, LIMIT, DELTA };

/* Every element is computed in double and rounded once, which is at least as exact as any stash_type. */
static prt_status parse_range(prt_parse *parse)
{
    if (parse->opset >= 27)
        prt_attribute_element_type(parse, "stash_type", PRT_FLOAT32);
    return PRT_OK;
}

static uint64_t count_integers(int64_t start, int64_t limit, int64_t delta)
{
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;

    const uint64_t span = delta > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
    return (span - 1) / (delta > 0 ? (uint64_t)delta : -(uint64_t)delta) + 1;
}

static uint64_t count_floats(prt_type type, double start, double limit, double delta)
{
    const double span = type == PRT_FLOAT64 ? limit - start : (float)(limit - start);
    const double count = ceil(span / delta);

    return count <= 0 ? 0 : count < 0x1p63 ? (uint64_t)count : UINT64_MAX;
}

static prt_status infer_range(prt_call *call)
{
    static const char *const names[] = {"start", "limit", "delta"};
    const prt_tensor **inputs = call->inputs;
    const prt_type type = inputs[START]->type;
    double numbers[3];

    for (size_t i = 0; i < 3; i++) {
        PRT_TRY(prt_expect_like_first(call, i, names[i]));
        PRT_TRY(prt_expect_scalar(call, i, names[i]));
        numbers[i] = prt_get_double(inputs[i], 0);
    }
    if (numbers[DELTA] == 0)
        return prt_fail(call->error, PRT_INVALID_INPUT, "delta is 0");

    const uint64_t count = prt_type_is_float(type)
                               ? count_floats(type, numbers[START], numbers[LIMIT], numbers[DELTA])
                               : count_integers(prt_get_integer(inputs[START], 0), prt_get_integer(inputs[LIMIT], 0),
                                                prt_get_integer(inputs[DELTA], 0));
    if (count > INT64_MAX)
        return prt_fail(call->error, PRT_INVALID_INPUT, "the range from %g to %g by %g has no countable length",
                        numbers[START], numbers[LIMIT], numbers[DELTA]);
    return prt_set_output(call, 0, type, &(prt_shape){1, {(int64_t)count}});
}

static prt_status run_range(prt_call *call)
{
    const prt_tensor *start = call->inputs[START], *delta = call->inputs[DELTA];
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output);

    for (size_t i = 0; i < count; i++) {
        if (prt_type_is_float(output->type))
            prt_set_double(output, i, prt_get_double(start, 0) + (double)i * prt_get_double(delta, 0));
        else
            prt_set_integer(output, i,
                            (int64_t)((uint64_t)prt_get_integer(start, 0) + i * (uint64_t)prt_get_integer(delta, 0)));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Range, .since = 11, .types = PRT_FLOAT_TYPES | PRT_TYPE(PRT_INT16) | PRT_INDEX_TYPES,
             .min_inputs = 3, .max_inputs = 3, .shape_inputs = PRT_INPUT(START) | PRT_INPUT(LIMIT) | PRT_INPUT(DELTA),
             .parse = parse_range, .infer = infer_range, .run = run_range);

/* ---- EyeLike ---- */

#define EYE_TYPES (PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL))

typedef struct eye_params {
    prt_type type;
    int64_t diagonal;
} eye_params;

static prt_status parse_eye_like(prt_parse *parse)
{
    eye_params *params = parse->params;

    params->type = prt_attribute_element_type(parse, "dtype", PRT_UNDEFINED);
    params->diagonal = prt_attribute_int(parse, "k", 0);
    if (params->type != PRT_UNDEFINED && !prt_type_in(params->type, EYE_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "dtype cannot be %s", prt_type_name(params->type));
    return PRT_OK;
}

static prt_status infer_eye_like(prt_call *call)
{
    const eye_params *params = call->params;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, 2));
    return prt_set_output(call, 0, params->type ? params->type : call->inputs[0]->type, &call->inputs[0]->shape);
}

static prt_status run_eye_like(prt_call *call)
{
    const eye_params *params = call->params;
    prt_tensor *output = call->outputs[0];
    const int64_t rows = output->shape.dims[0], columns = output->shape.dims[1];

    memset(output->data, 0, prt_tensor_bytes(output));
    for (int64_t row = 0; row < rows; row++)
        if (params->diagonal >= -row && params->diagonal < columns - row)
            prt_set_integer(output, (size_t)(row * columns + row + params->diagonal), 1);
    return PRT_OK;
}

PRT_OPERATOR(onnx, EyeLike, .since = 9, .flags = PRT_EXACT | PRT_READS_SHAPES, .types = EYE_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(eye_params), .parse = parse_eye_like, .infer = infer_eye_like,
             .run = run_eye_like);
