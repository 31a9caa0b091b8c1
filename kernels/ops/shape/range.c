/* Range: evenly spaced numbers. */
#include <math.h>

#include "kernels/ops/common/expect.h"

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

    if (count <= 0)
        return 0;
    return count < 0x1p63 ? (uint64_t)count : UINT64_MAX;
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

/* The common types have loops of their own, which do not examine the type for each element. */
static void fill_floats(double start, double delta, prt_tensor *output)
{
    const int64_t count = output->shape.dims[0];

    if (output->type == PRT_FLOAT32)
        for (int64_t i = 0; i < count; i++)
            ((float *)output->data)[i] = (float)(start + (double)i * delta);
    else if (output->type == PRT_FLOAT64)
        for (int64_t i = 0; i < count; i++)
            ((double *)output->data)[i] = start + (double)i * delta;
    else
        for (int64_t i = 0; i < count; i++)
            prt_set_double(output, (size_t)i, start + (double)i * delta);
}

static void fill_integers(uint64_t start, uint64_t delta, prt_tensor *output)
{
    const size_t count = prt_tensor_count(output);

    if (output->type == PRT_INT64)
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)output->data)[i] = start + i * delta;
    else if (output->type == PRT_INT32)
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)output->data)[i] = (uint32_t)(start + i * delta);
    else
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)output->data)[i] = (uint16_t)(start + i * delta);
}

static prt_status run_range(prt_call *call)
{
    const prt_tensor *start = call->inputs[START], *delta = call->inputs[DELTA];

    if (prt_type_is_float(start->type))
        fill_floats(prt_get_double(start, 0), prt_get_double(delta, 0), call->outputs[0]);
    else
        fill_integers((uint64_t)prt_get_integer(start, 0), (uint64_t)prt_get_integer(delta, 0), call->outputs[0]);
    return PRT_OK;
}

PRT_OPERATOR(onnx, Range, .since = 11, .types = PRT_FLOAT_TYPES | PRT_TYPE(PRT_INT16) | PRT_INDEX_TYPES,
             .min_inputs = 3, .max_inputs = 3, .shape_inputs = PRT_INPUT(START) | PRT_INPUT(LIMIT) | PRT_INPUT(DELTA),
             .parse = parse_range, .infer = infer_range, .run = run_range);
