/* The Reduce operators. */
#include "kernels/ops/reduce/reduce.h"

#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/elementwise/functions.h"

static prt_status parse_reduce(prt_parse *parse)
{
    prt_reduce_params *params = parse->params;

    params->reduction = (prt_reduction)parse->node->op->subtype;
    params->keep_dims = prt_attribute_flag(parse, "keepdims", true);

    const int axes_input_since = params->reduction == PRT_REDUCE_SUM ? 13 : 18;
    if (parse->opset >= axes_input_since) {
        params->empty_axes_mean_none = prt_attribute_flag(parse, "noop_with_empty_axes", false);
        return PRT_OK;
    }
    params->axes = prt_attribute_ints(parse, "axes");
    if (parse->node->input_count > 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "before opset %d its axes are an attribute, not an input",
                        axes_input_since);
    return PRT_OK;
}

static bool is_reduced(const prt_reduce_geometry *geometry, size_t axis)
{
    return geometry->axes >> axis & 1;
}

static void describe_reduction(const prt_shape *input, prt_reduce_geometry *geometry)
{
    size_t first = input->rank, end = input->rank;

    geometry->kept = *input;
    geometry->length = 1;
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (!is_reduced(geometry, axis) || input->dims[axis] == 1)
            continue;
        geometry->kept.dims[axis] = 1;
        geometry->length *= (size_t)input->dims[axis];
        first = PRT_MIN(first, axis);
        end = axis + 1;
    }
    geometry->is_split = prt_shape_product(&geometry->kept, first, end) == 1;
    if (geometry->is_split)
        geometry->split = prt_split_axes(input, first, end);
}

prt_status prt_resolve_reduction(prt_call *call, prt_ints axes, const prt_shape *input, prt_reduce_geometry *geometry)
{
    for (size_t i = 0; i < axes.count; i++) {
        size_t axis;

        if (prt_is_axis_of_scalar(input, axes.items[i]))
            continue;
        PRT_TRY(prt_resolve_axis(call, axes.items[i], input->rank, &axis));
        geometry->axes |= 1U << axis;
    }
    describe_reduction(input, geometry);
    return PRT_OK;
}

static prt_status infer_reduce(prt_call *call)
{
    const prt_reduce_params *params = PRT_PARAMS(call, prt_reduce_params);
    const prt_tensor *input = call->inputs[0];
    prt_reduce_geometry *geometry = PRT_GEOMETRY(call, prt_reduce_geometry);
    prt_ints axes = params->axes;
    prt_shape shape = {0};

    if (prt_input(call, 1))
        PRT_TRY(prt_input_ints(call, 1, &axes));
    if (axes.count == 0 && !params->empty_axes_mean_none)
        geometry->axes = (1U << input->shape.rank) - 1;
    PRT_TRY(prt_resolve_reduction(call, axes, &input->shape, geometry));
    for (size_t axis = 0; axis < input->shape.rank; axis++)
        if (params->keep_dims || !is_reduced(geometry, axis))
            shape.dims[shape.rank++] = geometry->kept.dims[axis];
    return prt_set_output(call, 0, input->type, &shape);
}

void prt_describe_reduced_rows(const prt_reduce_geometry *geometry, const prt_tensor *input, prt_copy *copy)
{
    prt_tensor rows = *input;
    uint8_t order[PRT_MAX_RANK];
    size_t place = 0;

    for (size_t axis = 0; axis < input->shape.rank; axis++)
        if (!is_reduced(geometry, axis))
            order[place++] = (uint8_t)axis;
    for (size_t axis = 0; axis < input->shape.rank; axis++)
        if (is_reduced(geometry, axis))
            order[place++] = (uint8_t)axis;
    prt_tensor_lay_out(&rows, order);
    prt_copy_whole(input, &rows, copy);
}

/* The maximum for a `sign` of 1, and the minimum for -1. Any NaN is the result. */
static double extreme(const double *values, size_t count, double sign)
{
    double best = -INFINITY;

    for (size_t i = 0; i < count; i++)
        if (sign * values[i] > best || isnan(values[i]))
            best = sign * values[i];
    return sign * best;
}

static double log_sum_exp(const double *values, size_t count)
{
    const double largest = extreme(values, count, 1);
    double sum = 0;

    if (!isfinite(largest))
        return largest;
    for (size_t i = 0; i < count; i++)
        sum += exp(values[i] - largest);
    return largest + log(sum);
}

static double reduce_reals(prt_reduction reduction, const double *values, size_t count)
{
    const bool squares = reduction == PRT_REDUCE_L2 || reduction == PRT_REDUCE_SUM_SQUARE;
    double total = reduction == PRT_REDUCE_PROD ? 1 : 0;

    if (reduction == PRT_REDUCE_MAX || reduction == PRT_REDUCE_MIN)
        return extreme(values, count, reduction == PRT_REDUCE_MAX ? 1 : -1);
    if (reduction == PRT_REDUCE_LOG_SUM_EXP)
        return log_sum_exp(values, count);
    for (size_t i = 0; i < count; i++) {
        if (reduction == PRT_REDUCE_PROD)
            total *= values[i];
        else if (squares)
            total += values[i] * values[i];
        else
            total += reduction == PRT_REDUCE_L1 ? fabs(values[i]) : values[i];
    }
    if (reduction == PRT_REDUCE_MEAN)
        return total / (double)PRT_MAX(count, 1);
    if (reduction == PRT_REDUCE_L2)
        return sqrt(total);
    return reduction == PRT_REDUCE_LOG_SUM ? log(total) : total;
}

static bool has_integer_form(prt_reduction reduction)
{
    return reduction != PRT_REDUCE_L2 && reduction != PRT_REDUCE_LOG_SUM && reduction != PRT_REDUCE_LOG_SUM_EXP;
}

static prt_elementwise_function combining_function(prt_reduction reduction)
{
    switch (reduction) {
    case PRT_REDUCE_MAX:
        return PRT_MAXIMUM;
    case PRT_REDUCE_MIN:
        return PRT_MINIMUM;
    case PRT_REDUCE_PROD:
        return PRT_MUL;
    default:
        return PRT_ADD;
    }
}

/* `count` is not 0. Sums and products wrap, and a mean is truncated. */
static int64_t reduce_integers(prt_reduction reduction, const void *rows, prt_type type, size_t first, size_t count)
{
    const prt_elementwise_function combine = combining_function(reduction);
    const int64_t divisor = (int64_t)count;
    int64_t total = 0;

    PRT_ASSERT(count > 0);

    for (size_t i = 0; i < count; i++) {
        int64_t value = prt_load_integer(rows, type, first + i);

        if (reduction == PRT_REDUCE_L1 || reduction == PRT_REDUCE_SUM_SQUARE)
            prt_apply_integer_function(reduction == PRT_REDUCE_L1 ? PRT_ABS : PRT_MUL, type, type, 1, &value, &value);
        prt_apply_integer_function(i == 0 ? PRT_ADD : combine, type, type, 1, &total, &value);
    }
    if (reduction == PRT_REDUCE_MEAN)
        prt_apply_integer_function(PRT_DIV, type, type, 1, &total, &divisor);
    return total;
}

/* NULL when memory is exhausted. */
static const void *arrange_rows(prt_call *call, const prt_reduce_geometry *geometry)
{
    const prt_tensor *input = call->inputs[0];
    prt_copy copy;

    if (geometry->is_split && geometry->split.inner == 1)
        return input->data;

    void *rows = prt_scratch(call, prt_tensor_bytes(input), 1);
    if (!rows)
        return NULL;
    prt_describe_reduced_rows(geometry, input, &copy);
    prt_copy_run(&copy, input->data, rows, prt_type_size(input->type));
    return rows;
}

static void fill_with_identity(prt_reduction reduction, prt_tensor *output)
{
    const double identity = output->type == PRT_BOOL ? reduction == PRT_REDUCE_MIN : reduce_reals(reduction, NULL, 0);
    const size_t count = prt_tensor_count(output);

    for (size_t i = 0; i < count; i++)
        prt_set_double(output, i, identity);
}

static prt_status run_reduce(prt_call *call)
{
    const prt_reduction reduction = PRT_PARAMS(call, prt_reduce_params)->reduction;
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(call, prt_reduce_geometry);
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output), length = geometry->length;

    if (length == 0) {
        fill_with_identity(reduction, output);
        return PRT_OK;
    }

    const void *rows = arrange_rows(call, geometry);
    double *values = prt_scratch_matrix(call, 1, length);

    if (!rows || !values)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row < count; row++) {
        if (!prt_type_is_float(output->type) && has_integer_form(reduction)) {
            prt_set_integer(output, row, reduce_integers(reduction, rows, output->type, row * length, length));
        } else {
            prt_load_doubles(rows, output->type, row * length, length, values);
            prt_set_double(output, row, reduce_reals(reduction, values, length));
        }
    }
    return PRT_OK;
}

static size_t reduced_length(const prt_call *call)
{
    return PRT_GEOMETRY(call, prt_reduce_geometry)->length;
}

#define REDUCE(reduction)                                                                                          \
    .since = 1, .family = PRT_FAMILY_REDUCE, .subtype = (reduction), .min_inputs = 1, .max_inputs = 2,             \
    .shape_inputs = PRT_INPUT(1), .params_size = sizeof(prt_reduce_params),                                        \
    .geometry_size = sizeof(prt_reduce_geometry), .parse = parse_reduce, .infer = infer_reduce, .run = run_reduce, \
    .reduction_length = reduced_length
#define ACCUMULATE(reduction) REDUCE(reduction), .types = PRT_NUMERIC_TYPES
#define MIN_MAX(reduction) REDUCE(reduction), .types = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL), .flags = PRT_EXACT

PRT_OPERATOR(onnx, ReduceSum, ACCUMULATE(PRT_REDUCE_SUM));
PRT_OPERATOR(onnx, ReduceMean, ACCUMULATE(PRT_REDUCE_MEAN));
PRT_OPERATOR(onnx, ReduceProd, ACCUMULATE(PRT_REDUCE_PROD));
PRT_OPERATOR(onnx, ReduceL1, ACCUMULATE(PRT_REDUCE_L1));
PRT_OPERATOR(onnx, ReduceL2, ACCUMULATE(PRT_REDUCE_L2));
PRT_OPERATOR(onnx, ReduceSumSquare, ACCUMULATE(PRT_REDUCE_SUM_SQUARE));
PRT_OPERATOR(onnx, ReduceLogSum, ACCUMULATE(PRT_REDUCE_LOG_SUM));
PRT_OPERATOR(onnx, ReduceLogSumExp, ACCUMULATE(PRT_REDUCE_LOG_SUM_EXP));
PRT_OPERATOR(onnx, ReduceMax, MIN_MAX(PRT_REDUCE_MAX));
PRT_OPERATOR(onnx, ReduceMin, MIN_MAX(PRT_REDUCE_MIN));
