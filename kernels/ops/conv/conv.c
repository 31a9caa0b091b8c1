/* Conv and ConvTranspose. */
#include "kernels/ops/conv/conv.h"

#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"

#include <inttypes.h>

prt_status prt_parse_conv(prt_parse *parse, unsigned window_attributes, prt_conv_params *params)
{
    prt_parse_window(parse, PRT_WINDOW_KERNEL | PRT_WINDOW_DILATIONS | window_attributes, &params->window);
    params->groups = prt_attribute_int(parse, "group", 1);
    if (params->groups < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "group is %" PRId64 ", but must be positive", params->groups);
    return PRT_OK;
}

static prt_status check_ranks(prt_call *call, const prt_shape *input, const prt_shape *weights)
{
    if (input->rank < 3 || weights->rank != input->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input %s and the weights %s must have the same number of axes, at least 3",
                        prt_shape_text(input).text, prt_shape_text(weights).text);
    return PRT_OK;
}

static prt_status describe_output(prt_call *call, const prt_tensor *bias, prt_type type)
{
    const prt_conv_geometry *geometry = call->geometry;
    const prt_shape shape = prt_window_output_shape(&geometry->window, geometry->batch, geometry->output_channels);

    PRT_TRY(prt_expect_shape(call, bias, "the bias", &(prt_shape){1, {shape.dims[1]}}));
    return prt_set_output(call, 0, type, &shape);
}

prt_status prt_infer_conv(prt_call *call, const prt_conv_params *params, const prt_tensor *input,
                          const prt_tensor *weights, const prt_tensor *bias, prt_type output_type)
{
    const int64_t *x = input->shape.dims, *w = weights->shape.dims;
    prt_conv_geometry *geometry = call->geometry;

    PRT_TRY(check_ranks(call, &input->shape, &weights->shape));
    if (x[1] % params->groups != 0 || x[1] / params->groups != w[1])
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input has %" PRId64 " channels, but the weights expect %" PRId64 " in each of %" PRId64
                        " groups",
                        x[1], w[1], params->groups);
    if (w[0] % params->groups != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "%" PRId64 " output channels do not divide into %" PRId64 " groups", w[0], params->groups);
    geometry->batch = (size_t)x[0];
    geometry->groups = (size_t)params->groups;
    geometry->input_channels = (size_t)x[1];
    geometry->output_channels = (size_t)w[0];
    PRT_TRY(prt_resolve_window(call, &params->window, prt_spatial_lengths(&input->shape),
                               prt_spatial_lengths(&weights->shape), &geometry->window));
    return describe_output(call, bias, output_type);
}

size_t prt_conv_reduction_length(const prt_call *call)
{
    const prt_conv_geometry *geometry = call->geometry;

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

/* ---- Conv ---- */

typedef struct convolution {
    const prt_conv_geometry *geometry;
    const double *input, *weights;
    size_t taps, depth, input_size, output_size, panel_count;
    int64_t *sources; /* for each worker: [taps, PRT_PANEL_WIDTH] */
    double *patches;  /* for each worker: [depth, PRT_PANEL_WIDTH] */
    double *sums;
} convolution;

/* Gathers what the kernel covers at a few neighbouring output positions, and multiplies each filter with that. */
static void convolve_positions(void *data, size_t worker, size_t index)
{
    const convolution *job = data;
    const prt_conv_geometry *geometry = job->geometry;
    const size_t image = index / job->panel_count, first = index % job->panel_count * PRT_PANEL_WIDTH;
    const size_t width = PRT_MIN(job->output_size - first, PRT_PANEL_WIDTH), entries = job->taps * PRT_PANEL_WIDTH;
    const size_t channels = geometry->input_channels / geometry->groups;
    const size_t filters = geometry->output_channels / geometry->groups;
    int64_t *sources = job->sources + worker * entries;
    double *patches = job->patches + worker * job->depth * PRT_PANEL_WIDTH;
    const double *plane = job->input + image * geometry->input_channels * job->input_size;
    double *sums = job->sums + image * geometry->output_channels * job->output_size + first;

    for (size_t entry = 0; entry < entries; entry++) {
        const size_t column = entry % PRT_PANEL_WIDTH;

        sources[entry] =
            column < width ? prt_window_source(&geometry->window, first + column, entry / PRT_PANEL_WIDTH) : -1;
    }
    for (size_t group = 0; group < geometry->groups; group++) {
        for (size_t channel = 0; channel < channels; channel++, plane += job->input_size)
            for (size_t entry = 0; entry < entries; entry++)
                patches[channel * entries + entry] = sources[entry] < 0 ? 0 : plane[sources[entry]];
        for (size_t filter = group * filters; filter < (group + 1) * filters; filter++)
            prt_multiply_panel(job->weights + filter * job->depth, patches, job->depth,
                               sums + filter * job->output_size, width);
    }
}

double *prt_convolve(prt_call *call, const prt_conv_geometry *geometry, const double *input, const double *weights)
{
    const size_t columns = prt_worker_count(call) * PRT_PANEL_WIDTH;
    convolution job = {.geometry = geometry,
                       .input = input,
                       .weights = weights,
                       .taps = prt_window_taps(&geometry->window),
                       .input_size = prt_window_input_size(&geometry->window),
                       .output_size = prt_window_output_size(&geometry->window)};

    job.depth = geometry->input_channels / geometry->groups * job.taps;
    job.panel_count = prt_divide_up(job.output_size, PRT_PANEL_WIDTH);
    job.sums = prt_scratch_matrix(call, geometry->batch * geometry->output_channels, job.output_size);
    if (job.depth == 0)
        return job.sums;
    job.sources = prt_scratch(call, job.taps, columns * sizeof *job.sources);
    job.patches = prt_scratch_matrix(call, job.depth, columns);
    if (!job.sums || !job.sources || !job.patches)
        return NULL;
    prt_parallel_for(call, geometry->batch * job.panel_count, convolve_positions, &job);
    return job.sums;
}

static prt_status parse_conv(prt_parse *parse)
{
    return prt_parse_conv(parse, PRT_WINDOW_AUTO_PAD, parse->params);
}

static prt_status infer_conv(prt_call *call)
{
    PRT_TRY(prt_expect_like_first(call, PRT_CONV_WEIGHTS, "W"));
    PRT_TRY(prt_expect_like_first(call, PRT_CONV_BIAS, "B"));
    return prt_infer_conv(call, call->params, call->inputs[PRT_CONV_INPUT], call->inputs[PRT_CONV_WEIGHTS],
                          prt_input(call, PRT_CONV_BIAS), call->inputs[PRT_CONV_INPUT]->type);
}

static prt_status run_conv(prt_call *call)
{
    const double *input = prt_scratch_copy(call, call->inputs[PRT_CONV_INPUT]);
    const double *weights = prt_scratch_copy(call, call->inputs[PRT_CONV_WEIGHTS]);
    double *sums = input && weights ? prt_convolve(call, call->geometry, input, weights) : NULL;

    if (!sums)
        return prt_out_of_memory(call->error);
    prt_store_with_bias(call, sums, prt_input(call, PRT_CONV_BIAS));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Conv, .since = 1, .family = PRT_FAMILY_CONV, .types = PRT_FLOAT_TYPES, .min_inputs = 2,
             .max_inputs = 3, .params_size = sizeof(prt_conv_params), .geometry_size = sizeof(prt_conv_geometry),
             .parse = parse_conv, .infer = infer_conv, .run = run_conv, .reduction_length = prt_conv_reduction_length);

/* ---- ConvTranspose ---- */

static prt_status parse_conv_transpose(prt_parse *parse)
{
    return prt_parse_conv(parse, PRT_WINDOW_AUTO_PAD | PRT_WINDOW_OUTPUT, parse->params);
}

static prt_status infer_conv_transpose(prt_call *call)
{
    const prt_conv_params *params = call->params;
    const prt_shape *input = &call->inputs[PRT_CONV_INPUT]->shape, *weights = &call->inputs[PRT_CONV_WEIGHTS]->shape;
    prt_conv_geometry *geometry = call->geometry;
    int64_t output_channels;

    PRT_TRY(prt_expect_like_first(call, PRT_CONV_WEIGHTS, "W"));
    PRT_TRY(prt_expect_like_first(call, PRT_CONV_BIAS, "B"));
    PRT_TRY(check_ranks(call, input, weights));
    if (input->dims[1] != weights->dims[0])
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input has %" PRId64 " channels, but the weights expect %" PRId64, input->dims[1],
                        weights->dims[0]);
    if (input->dims[1] % params->groups != 0 ||
        !prt_checked_multiply(weights->dims[1], params->groups, &output_channels))
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "%" PRId64 " input channels do not divide into %" PRId64 " groups", input->dims[1],
                        params->groups);
    geometry->batch = (size_t)input->dims[0];
    geometry->groups = (size_t)params->groups;
    geometry->input_channels = (size_t)input->dims[1];
    geometry->output_channels = (size_t)output_channels;
    PRT_TRY(prt_resolve_transposed_window(call, &params->window, prt_spatial_lengths(input),
                                          prt_spatial_lengths(weights), &geometry->window));
    return describe_output(call, prt_input(call, PRT_CONV_BIAS), call->inputs[PRT_CONV_INPUT]->type);
}

typedef struct transposed_convolution {
    const prt_conv_geometry *geometry;
    const double *input, *weights;
    const int64_t *targets; /* [taps, input_size]: the output position that each reaches, or -1 */
    size_t taps, input_size, output_size;
    double *sums;
} transposed_convolution;

/* Spreads each input channel of the group over one output plane. */
static void spread_to_plane(void *data, size_t worker, size_t plane)
{
    const transposed_convolution *job = data;
    const prt_conv_geometry *geometry = job->geometry;
    const size_t channels = geometry->input_channels / geometry->groups;
    const size_t filters = geometry->output_channels / geometry->groups;
    const size_t image = plane / geometry->output_channels, group = plane % geometry->output_channels / filters;
    double *sums = job->sums + plane * job->output_size;

    (void)worker;
    for (size_t channel = group * channels; channel < (group + 1) * channels; channel++) {
        const double *input = job->input + (image * geometry->input_channels + channel) * job->input_size;
        const double *weights = job->weights + (channel * filters + plane % filters) * job->taps;

        for (size_t tap = 0; tap < job->taps; tap++) {
            const int64_t *targets = job->targets + tap * job->input_size;

            for (size_t position = 0; position < job->input_size; position++)
                if (targets[position] >= 0)
                    sums[targets[position]] += weights[tap] * input[position];
        }
    }
}

static const int64_t *list_targets(prt_call *call, const prt_window *window)
{
    const prt_window reversed = prt_window_reversed(window);
    const size_t positions = prt_window_input_size(window);
    size_t count;

    if (!prt_checked_multiply(prt_window_taps(window), positions, &count))
        return NULL;

    int64_t *targets = prt_scratch(call, count, sizeof *targets);

    for (size_t entry = 0; targets && entry < count; entry++)
        targets[entry] = prt_window_source(&reversed, entry % positions, entry / positions);
    return targets;
}

static prt_status run_conv_transpose(prt_call *call)
{
    const prt_conv_geometry *geometry = call->geometry;
    const size_t planes = geometry->batch * geometry->output_channels;
    transposed_convolution job = {.geometry = geometry,
                                  .input = prt_scratch_copy(call, call->inputs[PRT_CONV_INPUT]),
                                  .weights = prt_scratch_copy(call, call->inputs[PRT_CONV_WEIGHTS]),
                                  .targets = list_targets(call, &geometry->window),
                                  .taps = prt_window_taps(&geometry->window),
                                  .input_size = prt_window_input_size(&geometry->window),
                                  .output_size = prt_window_output_size(&geometry->window)};

    job.sums = prt_scratch_matrix(call, planes, job.output_size);
    if (!job.input || !job.weights || !job.targets || !job.sums)
        return prt_out_of_memory(call->error);
    prt_parallel_for(call, planes, spread_to_plane, &job);
    prt_store_with_bias(call, job.sums, prt_input(call, PRT_CONV_BIAS));
    return PRT_OK;
}

/* Along each axis, one tap in `stride` lands on a given output position. */
static size_t conv_transpose_reduction_length(const prt_call *call)
{
    const prt_conv_geometry *geometry = call->geometry;
    size_t length = geometry->input_channels / geometry->groups;

    for (size_t index = 0; index < geometry->window.rank; index++)
        length *=
            prt_divide_up((size_t)geometry->window.axes[index].kernel, (size_t)geometry->window.axes[index].stride);
    return length;
}

PRT_OPERATOR(onnx, ConvTranspose, .since = 1, .family = PRT_FAMILY_CONV_TRANSPOSE, .types = PRT_FLOAT_TYPES,
             .min_inputs = 2, .max_inputs = 3, .params_size = sizeof(prt_conv_params),
             .geometry_size = sizeof(prt_conv_geometry), .parse = parse_conv_transpose, .infer = infer_conv_transpose,
             .run = run_conv_transpose, .reduction_length = conv_transpose_reduction_length);
