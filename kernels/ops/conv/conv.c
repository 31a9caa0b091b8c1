/* Conv, and what the operators that build on it share. */
#include "kernels/ops/conv/conv.h"

#include <inttypes.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"

prt_status prt_parse_conv(prt_parse *parse, unsigned window_attributes, prt_conv_params *params)
{
    prt_parse_window(parse, PRT_WINDOW_KERNEL | PRT_WINDOW_DILATIONS | window_attributes, &params->window);
    params->groups = prt_attribute_int(parse, "group", 1);
    if (params->groups < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "group is %" PRId64 ", but must be positive", params->groups);
    return PRT_OK;
}

prt_status prt_check_conv_ranks(prt_call *call, const prt_shape *input, const prt_shape *weights)
{
    if (input->rank < 3 || weights->rank != input->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input %s and the weights %s must have the same number of axes, at least 3",
                        prt_shape_text(input).text, prt_shape_text(weights).text);
    return PRT_OK;
}

prt_status prt_describe_conv_output(prt_call *call, const prt_tensor *bias, prt_type type)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const prt_shape shape = prt_window_output_shape(&geometry->window, geometry->batch, geometry->output_channels);

    PRT_TRY(prt_expect_shape(call, bias, "the bias", &(prt_shape){1, {shape.dims[1]}}));
    return prt_set_output(call, 0, type, &shape);
}

prt_status prt_infer_conv(prt_call *call, const prt_conv_params *params, const prt_tensor *input,
                          const prt_tensor *weights, const prt_tensor *bias, prt_type output_type)
{
    const int64_t *x = input->shape.dims, *w = weights->shape.dims;
    prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);

    PRT_TRY(prt_check_conv_ranks(call, &input->shape, &weights->shape));
    if (x[1] % params->groups != 0 || x[1] / params->groups != w[1])
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input has %" PRId64 " channels, but the weights expect %" PRId64 " in each of %" PRId64
                        " groups",
                        x[1], w[1], params->groups);
    if (w[0] % params->groups != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "%" PRId64 " output channels do not divide into %" PRId64 " groups", w[0], params->groups);
    geometry->batch = (size_t)x[0];
    geometry->groups = prt_clamp_count(params->groups);
    geometry->input_channels = (size_t)x[1];
    geometry->output_channels = (size_t)w[0];
    PRT_TRY(prt_resolve_window(call, &params->window, prt_spatial_lengths(&input->shape),
                               prt_spatial_lengths(&weights->shape), &geometry->window));
    return prt_describe_conv_output(call, bias, output_type);
}

size_t prt_conv_reduction_length(const prt_call *call)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);

    return geometry->input_channels / geometry->groups * prt_window_taps(&geometry->window);
}

void prt_store_with_bias(prt_call *call, double *sums, const prt_tensor *bias)
{
    prt_tensor *output = call->outputs[0];
    const size_t planes = prt_shape_product(&output->shape, 0, 2);
    const size_t plane_size = prt_shape_product(&output->shape, 2, output->shape.rank);

    for (size_t plane = 0; bias && plane < planes; plane++) {
        const double addend = prt_get_double(bias, plane % (size_t)output->shape.dims[1]);

        for (size_t position = 0; position < plane_size; position++)
            sums[plane * plane_size + position] += addend;
    }
    prt_store_doubles(output->data, output->type, 0, planes * plane_size, sums);
}

/* ---- The reference kernel ---- */

typedef struct conv_args {
    const prt_conv_geometry *geometry;
    const double *input, *weights;
    size_t taps, k, input_size, output_size, panel_count;
    int64_t *sources; /* for each worker: [taps, PRT_PANEL_WIDTH] */
    double *patches;  /* for each worker: [k, PRT_PANEL_WIDTH] */
    double *sums;
} conv_args;

/* im2col for one panel of neighbouring output positions, and then each filter times that panel. */
static void convolve_positions(void *data, size_t worker, size_t index)
{
    const conv_args *args = data;
    const prt_conv_geometry *geometry = args->geometry;
    const size_t image = index / args->panel_count, first = index % args->panel_count * PRT_PANEL_WIDTH;
    const size_t width = PRT_MIN(args->output_size - first, PRT_PANEL_WIDTH), entries = args->taps * PRT_PANEL_WIDTH;
    const size_t channels = geometry->input_channels / geometry->groups;
    const size_t filters = geometry->output_channels / geometry->groups;
    int64_t *sources = args->sources + worker * entries;
    double *patches = args->patches + worker * args->k * PRT_PANEL_WIDTH;
    const double *plane = args->input + image * geometry->input_channels * args->input_size;
    double *sums = args->sums + image * geometry->output_channels * args->output_size + first;

    for (size_t entry = 0; entry < entries; entry++) {
        const size_t column = entry % PRT_PANEL_WIDTH;

        sources[entry] =
            column < width ? prt_window_source(&geometry->window, first + column, entry / PRT_PANEL_WIDTH) : -1;
    }
    for (size_t group = 0; group < geometry->groups; group++) {
        for (size_t channel = 0; channel < channels; channel++, plane += args->input_size)
            for (size_t entry = 0; entry < entries; entry++)
                patches[channel * entries + entry] = sources[entry] < 0 ? 0 : plane[sources[entry]];
        for (size_t filter = group * filters; filter < (group + 1) * filters; filter++)
            prt_multiply_panel(args->weights + filter * args->k, patches, args->k, sums + filter * args->output_size,
                               width);
    }
}

double *prt_convolve(prt_call *call, const prt_conv_geometry *geometry, const double *input, const double *weights)
{
    const size_t columns = prt_worker_count(call) * PRT_PANEL_WIDTH;
    conv_args args = {.geometry = geometry,
                      .input = input,
                      .weights = weights,
                      .taps = prt_window_taps(&geometry->window),
                      .input_size = prt_window_input_size(&geometry->window),
                      .output_size = prt_window_output_size(&geometry->window)};

    args.k = geometry->input_channels / geometry->groups * args.taps;
    args.panel_count = prt_divide_up(args.output_size, PRT_PANEL_WIDTH);
    args.sums = prt_scratch_matrix(call, geometry->batch * geometry->output_channels, args.output_size);
    if (args.k == 0)
        return args.sums;
    args.sources = prt_scratch(call, args.taps, columns * sizeof *args.sources);
    args.patches = prt_scratch_matrix(call, args.k, columns);
    if (!args.sums || !args.sources || !args.patches)
        return NULL;
    prt_parallel_for(call, geometry->batch * args.panel_count, convolve_positions, &args);
    return args.sums;
}

static prt_status parse_conv(prt_parse *parse)
{
    return prt_parse_conv(parse, PRT_WINDOW_AUTO_PAD, parse->params);
}

static prt_status infer_conv(prt_call *call)
{
    PRT_TRY(prt_expect_like_first(call, PRT_CONV_WEIGHTS, "W"));
    PRT_TRY(prt_expect_like_first(call, PRT_CONV_BIAS, "B"));
    return prt_infer_conv(call, PRT_PARAMS(call, prt_conv_params), call->inputs[PRT_CONV_INPUT],
                          call->inputs[PRT_CONV_WEIGHTS], prt_input(call, PRT_CONV_BIAS),
                          call->inputs[PRT_CONV_INPUT]->type);
}

static prt_status run_conv(prt_call *call)
{
    const double *input = prt_scratch_copy(call, call->inputs[PRT_CONV_INPUT]);
    const double *weights = prt_scratch_copy(call, call->inputs[PRT_CONV_WEIGHTS]);
    double *sums = input && weights ? prt_convolve(call, PRT_GEOMETRY(call, prt_conv_geometry), input, weights) : NULL;

    if (!sums)
        return prt_out_of_memory(call->error);
    prt_store_with_bias(call, sums, prt_input(call, PRT_CONV_BIAS));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Conv, .since = 1, .family = PRT_FAMILY_CONV, .types = PRT_FLOAT_TYPES, .min_inputs = 2,
             .max_inputs = 3, .params_size = sizeof(prt_conv_params), .geometry_size = sizeof(prt_conv_geometry),
             .parse = parse_conv, .infer = infer_conv, .run = run_conv, .reduction_length = prt_conv_reduction_length);
