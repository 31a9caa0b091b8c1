/* DeformConv, over any number of spatial axes. */
#include "kernels/ops/conv/deform_conv.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"

static prt_status parse_deform_conv(prt_parse *parse)
{
    prt_deform_params *params = parse->params;

    params->offset_groups = prt_attribute_int(parse, "offset_group", 1);
    if (params->offset_groups < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "offset_group is %" PRId64 ", but must be positive",
                        params->offset_groups);
    return prt_parse_conv(parse, 0, &params->conv);
}

static prt_status infer_deform_conv(prt_call *call)
{
    const prt_deform_params *params = PRT_PARAMS(call, prt_deform_params);
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    int64_t samples, coordinates;

    PRT_TRY(prt_expect_like_first(call, PRT_DEFORM_WEIGHTS, "W"));
    PRT_TRY(prt_expect_like_first(call, PRT_DEFORM_BIAS, "B"));
    PRT_TRY(prt_infer_conv(call, &params->conv, call->inputs[PRT_DEFORM_INPUT], call->inputs[PRT_DEFORM_WEIGHTS],
                           prt_input(call, PRT_DEFORM_BIAS), call->inputs[PRT_DEFORM_INPUT]->type));
    if (geometry->input_channels % prt_clamp_count(params->offset_groups) != 0 ||
        !prt_checked_multiply(params->offset_groups, prt_window_taps(&geometry->window), &samples) ||
        !prt_checked_multiply(samples, geometry->window.rank, &coordinates))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%zu channels do not divide into %" PRId64 " offset groups",
                        geometry->input_channels, params->offset_groups);

    prt_shape shape = call->outputs[0]->shape;

    shape.dims[1] = samples;
    PRT_TRY(prt_expect_operand(call, PRT_DEFORM_MASK, "mask", &shape));
    shape.dims[1] = coordinates;
    return prt_expect_operand(call, PRT_DEFORM_OFFSETS, "offset", &shape);
}

/* Linear interpolation in a plane that is zero outside. */
static double interpolate(const prt_window *window, const double *plane, const double *point)
{
    double sum = 0;

    for (size_t corner = 0; corner < (size_t)1 << window->rank; corner++) {
        double weight = 1;
        int64_t source = 0;
        size_t axis = 0;

        for (; axis < window->rank; axis++) {
            const double coordinate = floor(point[axis]) + (double)(corner >> axis & 1);

            if (!(coordinate >= 0 && coordinate < (double)window->axes[axis].input))
                break;
            weight *= 1 - fabs(point[axis] - coordinate);
            source = source * window->axes[axis].input + (int64_t)coordinate;
        }
        if (axis == window->rank)
            sum += weight * plane[source];
    }
    return sum;
}

/* `sample` counts over the images, the offset groups and the taps. */
static void locate(const prt_call *call, size_t sample, size_t tap, size_t position, double *point)
{
    const prt_window *window = &PRT_GEOMETRY(call, prt_conv_geometry)->window;
    const size_t output_size = prt_window_output_size(window);
    size_t remaining = position;

    for (size_t index = window->rank; index-- > 0;) {
        const prt_window_axis *axis = &window->axes[index];
        const int64_t regular = (int64_t)(remaining % (size_t)axis->output) * axis->stride +
                                (int64_t)(tap % (size_t)axis->kernel) * axis->dilation - axis->pad_begin;

        point[index] = (double)regular + prt_get_double(call->inputs[PRT_DEFORM_OFFSETS],
                                                        (sample * window->rank + index) * output_size + position);
        remaining /= (size_t)axis->output;
        tap /= (size_t)axis->kernel;
    }
}

typedef struct deform_conv_args {
    const prt_call *call;
    const double *input, *weights;
    double *patches; /* for each worker: [input channels, taps] */
    double *sums;
} deform_conv_args;

static void gather_patch(const deform_conv_args *args, size_t image, size_t position, double *patch)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(args->call, prt_conv_geometry);
    const prt_tensor *mask = prt_input(args->call, PRT_DEFORM_MASK);
    const size_t groups = (size_t)PRT_PARAMS(args->call, prt_deform_params)->offset_groups;
    const size_t taps = prt_window_taps(&geometry->window), channels = geometry->input_channels / groups;
    const size_t input_size = prt_window_input_size(&geometry->window);
    double point[PRT_MAX_SPATIAL_RANK];

    for (size_t entry = 0; entry < groups * taps; entry++) {
        const size_t sample = image * groups * taps + entry, tap = entry % taps, first = entry / taps * channels;
        const double weight =
            mask ? prt_get_double(mask, sample * prt_window_output_size(&geometry->window) + position) : 1;

        locate(args->call, sample, tap, position, point);
        for (size_t channel = first; channel < first + channels; channel++)
            patch[channel * taps + tap] =
                weight * interpolate(&geometry->window,
                                     args->input + (image * geometry->input_channels + channel) * input_size, point);
    }
}

static void convolve_position(void *data, size_t worker, size_t index)
{
    const deform_conv_args *args = data;
    const prt_conv_geometry *geometry = PRT_GEOMETRY(args->call, prt_conv_geometry);
    const size_t output_size = prt_window_output_size(&geometry->window);
    const size_t image = index / output_size, position = index % output_size;
    const size_t k = prt_conv_reduction_length(args->call), filters = geometry->output_channels / geometry->groups;
    double *patch = args->patches + worker * geometry->groups * k;

    gather_patch(args, image, position, patch);
    for (size_t filter = 0; filter < geometry->output_channels; filter++) {
        const double *covered = patch + filter / filters * k;
        double sum = 0;

        for (size_t i = 0; i < k; i++)
            sum += args->weights[filter * k + i] * covered[i];
        args->sums[(image * geometry->output_channels + filter) * output_size + position] = sum;
    }
}

static prt_status run_deform_conv(prt_call *call)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    deform_conv_args args = {
        .call = call,
        .input = prt_scratch_copy(call, call->inputs[PRT_DEFORM_INPUT]),
        .weights = prt_scratch_copy(call, call->inputs[PRT_DEFORM_WEIGHTS]),
        .patches = prt_scratch_matrix(call, prt_worker_count(call), geometry->groups * prt_conv_reduction_length(call)),
        .sums = prt_scratch_matrix(call, 1, prt_tensor_count(call->outputs[0]))};

    if (!args.input || !args.weights || !args.patches || !args.sums)
        return prt_out_of_memory(call->error);
    prt_parallel_for(call, geometry->batch * prt_window_output_size(&geometry->window), convolve_position, &args);
    prt_store_with_bias(call, args.sums, prt_input(call, PRT_DEFORM_BIAS));
    return PRT_OK;
}

PRT_OPERATOR(onnx, DeformConv, .since = 19, .family = PRT_FAMILY_DEFORM_CONV, .types = PRT_FLOAT_TYPES, .min_inputs = 3,
             .max_inputs = 5, .params_size = sizeof(prt_deform_params), .geometry_size = sizeof(prt_conv_geometry),
             .parse = parse_deform_conv, .infer = infer_deform_conv, .run = run_deform_conv,
             .reduction_length = prt_conv_reduction_length);
