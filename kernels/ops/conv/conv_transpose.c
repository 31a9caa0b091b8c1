/* ConvTranspose. The reference kernel scatters each input position over the outputs that its taps reach. */
#include <inttypes.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/conv/conv.h"

static prt_status parse_conv_transpose(prt_parse *parse)
{
    return prt_parse_conv(parse, PRT_WINDOW_AUTO_PAD | PRT_WINDOW_OUTPUT, parse->params);
}

static prt_status infer_conv_transpose(prt_call *call)
{
    const prt_conv_params *params = PRT_PARAMS(call, prt_conv_params);
    const prt_shape *input = &call->inputs[PRT_CONV_INPUT]->shape, *weights = &call->inputs[PRT_CONV_WEIGHTS]->shape;
    prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    int64_t output_channels;

    PRT_TRY(prt_expect_like_first(call, PRT_CONV_WEIGHTS, "W"));
    PRT_TRY(prt_expect_like_first(call, PRT_CONV_BIAS, "B"));
    PRT_TRY(prt_check_conv_ranks(call, input, weights));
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
    geometry->groups = prt_clamp_count(params->groups);
    geometry->input_channels = (size_t)input->dims[1];
    geometry->output_channels = (size_t)output_channels;
    PRT_TRY(prt_resolve_transposed_window(call, &params->window, prt_spatial_lengths(input),
                                          prt_spatial_lengths(weights), &geometry->window));
    return prt_describe_conv_output(call, prt_input(call, PRT_CONV_BIAS), call->inputs[PRT_CONV_INPUT]->type);
}

typedef struct conv_transpose_args {
    const prt_conv_geometry *geometry;
    const double *input, *weights;
    const int64_t *targets; /* [taps, input_size]: the output position that each reaches, or -1 */
    size_t taps, input_size, output_size;
    double *sums;
} conv_transpose_args;

/* Adds what each input channel of the group gives to one output plane. */
static void accumulate_plane(void *data, size_t worker, size_t plane)
{
    const conv_transpose_args *args = data;
    const prt_conv_geometry *geometry = args->geometry;
    const size_t channels = geometry->input_channels / geometry->groups;
    const size_t filters = geometry->output_channels / geometry->groups;
    const size_t image = plane / geometry->output_channels, group = plane % geometry->output_channels / filters;
    double *sums = args->sums + plane * args->output_size;

    (void)worker;
    for (size_t channel = group * channels; channel < (group + 1) * channels; channel++) {
        const double *input = args->input + (image * geometry->input_channels + channel) * args->input_size;
        const double *weights = args->weights + (channel * filters + plane % filters) * args->taps;

        for (size_t tap = 0; tap < args->taps; tap++) {
            const int64_t *targets = args->targets + tap * args->input_size;

            for (size_t position = 0; position < args->input_size; position++)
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
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const size_t planes = geometry->batch * geometry->output_channels;
    conv_transpose_args args = {.geometry = geometry,
                                .input = prt_scratch_copy(call, call->inputs[PRT_CONV_INPUT]),
                                .weights = prt_scratch_copy(call, call->inputs[PRT_CONV_WEIGHTS]),
                                .targets = list_targets(call, &geometry->window),
                                .taps = prt_window_taps(&geometry->window),
                                .input_size = prt_window_input_size(&geometry->window),
                                .output_size = prt_window_output_size(&geometry->window)};

    args.sums = prt_scratch_matrix(call, planes, args.output_size);
    if (!args.input || !args.weights || !args.targets || !args.sums)
        return prt_out_of_memory(call->error);
    prt_parallel_for(call, planes, accumulate_plane, &args);
    prt_store_with_bias(call, args.sums, prt_input(call, PRT_CONV_BIAS));
    return PRT_OK;
}

/* Along each axis, one tap in `stride` lands on a given output position. */
static size_t conv_transpose_reduction_length(const prt_call *call)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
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
