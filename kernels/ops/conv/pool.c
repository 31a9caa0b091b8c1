/* MaxPool, AveragePool, LpPool and their global forms. */
#include "kernels/ops/conv/pool.h"

#include <math.h>

#include "kernels/ops/common/doubles.h"

static prt_status parse_power(prt_parse *parse, prt_pool_params *params)
{
    params->power = parse->opset < 2 ? prt_attribute_float(parse, "p", 2) : (double)prt_attribute_int(parse, "p", 2);
    if (!(params->power > 0))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "p is %g, but must be positive", params->power);
    return PRT_OK;
}

static prt_status parse_pool(prt_parse *parse)
{
    static const int dilations_since[] = {[PRT_POOL_MAX] = 10, [PRT_POOL_AVERAGE] = 19, [PRT_POOL_LP] = 18};
    static const int ceil_mode_since[] = {[PRT_POOL_MAX] = 10, [PRT_POOL_AVERAGE] = 10, [PRT_POOL_LP] = 18};
    prt_pool_params *params = parse->params;
    unsigned attributes = PRT_WINDOW_KERNEL | PRT_WINDOW_AUTO_PAD;

    params->kind = (prt_pool_kind)parse->node->op->subtype;
    if (parse->opset >= dilations_since[params->kind])
        attributes |= PRT_WINDOW_DILATIONS;
    if (parse->opset >= ceil_mode_since[params->kind])
        attributes |= PRT_WINDOW_CEIL_MODE;
    PRT_TRY(prt_require_attribute(parse, "kernel_shape"));
    prt_parse_window(parse, attributes, &params->window);
    if (params->kind == PRT_POOL_MAX && parse->opset >= 8)
        params->column_major_indices = prt_attribute_flag(parse, "storage_order", false);
    if (params->kind == PRT_POOL_AVERAGE && parse->opset >= 7)
        params->count_padding = prt_attribute_flag(parse, "count_include_pad", false);
    return params->kind == PRT_POOL_LP ? parse_power(parse, params) : PRT_OK;
}

static prt_status parse_global_pool(prt_parse *parse)
{
    prt_pool_params *params = parse->params;

    params->kind = (prt_pool_kind)parse->node->op->subtype;
    params->is_global = true;
    return params->kind == PRT_POOL_LP ? parse_power(parse, params) : PRT_OK;
}

prt_status prt_resolve_pool(prt_call *call, const prt_pool_params *params, const prt_shape *input)
{
    prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);

    if (input->rank < 3)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the input has shape %s, but needs at least 3 axes",
                        prt_shape_text(input).text);

    const prt_ints lengths = prt_spatial_lengths(input);

    geometry->batch = (size_t)input->dims[0];
    geometry->channels = (size_t)input->dims[1];
    if (!params->is_global) {
        prt_window_params window = params->window;

        window.may_overhang = true;
        return prt_resolve_window(call, &window, lengths, window.kernel, &geometry->window);
    }
    geometry->window.rank = lengths.count;
    for (size_t index = 0; index < lengths.count; index++)
        geometry->window.axes[index] = (prt_window_axis){
            .input = lengths.items[index], .output = 1, .kernel = lengths.items[index], .stride = 1, .dilation = 1};
    return PRT_OK;
}

static prt_status infer_pool(prt_call *call)
{
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);

    PRT_TRY(prt_resolve_pool(call, PRT_PARAMS(call, prt_pool_params), &call->inputs[0]->shape));

    const prt_shape shape = prt_window_output_shape(&geometry->window, geometry->batch, geometry->channels);

    PRT_TRY(prt_set_output(call, 0, call->inputs[0]->type, &shape));
    return prt_output(call, 1) ? prt_set_output(call, 1, PRT_INT64, &shape) : PRT_OK;
}

size_t prt_pool_reduction_length(const prt_call *call)
{
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);

    return prt_window_taps(&geometry->window);
}

/* The taps of one window that lie inside the input. */
typedef struct coverage {
    prt_shape taps;
    int64_t steps[PRT_MAX_SPATIAL_RANK]; /* from one tap to the next, in the plane */
    int64_t first;
    double inside, with_padding; /* how many there are, without and with those in the pads */
} coverage;

/* How many taps of a window that starts at `start` come before position `limit`. */
static int64_t taps_before(const prt_window_axis *axis, int64_t start, int64_t limit)
{
    return limit <= start ? 0 : PRT_MIN((limit - start - 1) / axis->dilation + 1, axis->kernel);
}

static void cover(const prt_window *window, size_t position, coverage *covered)
{
    int64_t step = 1;

    covered->taps.rank = window->rank;
    covered->first = 0;
    covered->inside = covered->with_padding = 1;
    for (size_t index = window->rank; index-- > 0;) {
        const prt_window_axis *axis = &window->axes[index];
        const int64_t start = (int64_t)(position % (size_t)axis->output) * axis->stride - axis->pad_begin;
        const int64_t skipped = taps_before(axis, start, 0), count = taps_before(axis, start, axis->input) - skipped;

        covered->taps.dims[index] = count;
        covered->steps[index] = count > 1 ? axis->dilation * step : 0;
        covered->first += count > 0 ? (start + skipped * axis->dilation) * step : 0;
        covered->inside *= (double)count;
        covered->with_padding *= (double)taps_before(axis, start, axis->input + axis->pad_end);
        step *= axis->input;
        position /= (size_t)axis->output;
    }
}

static double divisor_of(const prt_pool_params *params, const coverage *covered)
{
    return fmax(params->count_padding ? covered->with_padding : covered->inside, 1);
}

double prt_pool_divisor(const prt_pool_params *params, const prt_window *window, size_t position)
{
    coverage covered;

    cover(window, position, &covered);
    return divisor_of(params, &covered);
}

/* The first NaN is the maximum, and so is the first of equal values. */
static bool is_new_maximum(double value, double maximum)
{
    return !isnan(maximum) && !(value <= maximum);
}

/* `argmax` receives the position of the first maximum, or -1. */
static double pool_window(const prt_pool_params *params, const coverage *covered, const double *plane, int64_t *argmax)
{
    int64_t tap[PRT_MAX_RANK] = {0};
    double result = params->kind == PRT_POOL_MAX ? -INFINITY : 0;

    *argmax = -1;
    for (bool more = covered->inside > 0; more; more = prt_next_index(&covered->taps, tap)) {
        int64_t source = covered->first;

        for (size_t index = 0; index < covered->taps.rank; index++)
            source += tap[index] * covered->steps[index];
        if (params->kind == PRT_POOL_AVERAGE) {
            result += plane[source];
        } else if (params->kind == PRT_POOL_LP) {
            result += pow(fabs(plane[source]), params->power);
        } else if (*argmax < 0 || is_new_maximum(plane[source], result)) {
            result = plane[source];
            *argmax = source;
        }
    }
    if (params->kind == PRT_POOL_AVERAGE)
        return result / divisor_of(params, covered);
    return params->kind == PRT_POOL_LP ? pow(result, 1 / params->power) : result;
}

static int64_t to_column_major(const prt_window *window, int64_t position)
{
    int64_t reversed = 0;

    for (size_t index = window->rank; index-- > 0;) {
        reversed = reversed * window->axes[index].input + position % window->axes[index].input;
        position /= window->axes[index].input;
    }
    return reversed;
}

typedef struct pool_args {
    const prt_pool_params *params;
    const prt_window *window;
    const double *input;
    double *results;
    int64_t *indices;
} pool_args;

static void pool_plane(void *data, size_t worker, size_t plane)
{
    const pool_args *args = data;
    const size_t input_size = prt_window_input_size(args->window), output_size = prt_window_output_size(args->window);

    (void)worker;
    for (size_t position = 0; position < output_size; position++) {
        const size_t target = plane * output_size + position;
        coverage covered;
        int64_t argmax;

        cover(args->window, position, &covered);
        args->results[target] = pool_window(args->params, &covered, args->input + plane * input_size, &argmax);
        if (!args->indices)
            continue;
        if (argmax >= 0 && args->params->column_major_indices)
            argmax = to_column_major(args->window, argmax);
        args->indices[target] = argmax < 0 ? -1 : (int64_t)(plane * input_size) + argmax;
    }
}

double *prt_pool(prt_call *call, const prt_pool_params *params, const double *input, int64_t *indices)
{
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    const size_t planes = geometry->batch * geometry->channels;
    pool_args args = {.params = params,
                      .window = &geometry->window,
                      .input = input,
                      .results = prt_scratch_matrix(call, planes, prt_window_output_size(&geometry->window)),
                      .indices = indices};

    if (args.results)
        prt_parallel_for(call, planes, pool_plane, &args);
    return args.results;
}

static prt_status run_pool(prt_call *call)
{
    prt_tensor *output = call->outputs[0];
    int64_t *indices = prt_output(call, 1) ? call->outputs[1]->data : NULL;
    const double *input = prt_scratch_copy(call, call->inputs[0]);
    const double *results = input ? prt_pool(call, PRT_PARAMS(call, prt_pool_params), input, indices) : NULL;

    if (!results)
        return prt_out_of_memory(call->error);
    prt_store_doubles(output->data, output->type, 0, prt_tensor_count(output), results);
    return PRT_OK;
}

#define POOL(kind)                                                                                           \
    .since = 1, .family = PRT_FAMILY_POOL, .subtype = (kind), .min_inputs = 1, .max_inputs = 1,              \
    .params_size = sizeof(prt_pool_params), .geometry_size = sizeof(prt_pool_geometry), .infer = infer_pool, \
    .run = run_pool
#define SUMMING_POOL(kind) POOL(kind), .types = PRT_FLOAT_TYPES, .reduction_length = prt_pool_reduction_length

PRT_OPERATOR(onnx, MaxPool, POOL(PRT_POOL_MAX), .parse = parse_pool, .flags = PRT_EXACT, .max_outputs = 2,
             .types = PRT_FLOAT_TYPES | PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8));
PRT_OPERATOR(onnx, GlobalMaxPool, POOL(PRT_POOL_MAX), .parse = parse_global_pool, .flags = PRT_EXACT,
             .types = PRT_FLOAT_TYPES | PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8));
PRT_OPERATOR(onnx, AveragePool, SUMMING_POOL(PRT_POOL_AVERAGE), .parse = parse_pool);
PRT_OPERATOR(onnx, GlobalAveragePool, SUMMING_POOL(PRT_POOL_AVERAGE), .parse = parse_global_pool);
PRT_OPERATOR(onnx, LpPool, SUMMING_POOL(PRT_POOL_LP), .parse = parse_pool);
PRT_OPERATOR(onnx, GlobalLpPool, SUMMING_POOL(PRT_POOL_LP), .parse = parse_global_pool);
