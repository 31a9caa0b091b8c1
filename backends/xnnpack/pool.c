/* Maximum and average pools, and a ReduceMean that is a global average pool. */
#include "kernels/ops/conv/pool.h"
#include "backends/xnnpack/operation.h"
#include "kernels/ops/reduce/reduce.h"

/* Whatever its rank, a whole image is one row. */
static void cover_image(size_t pixels, prt_window_2d *window)
{
    const prt_window row = {
        .rank = 1,
        .axes = {{.input = (int64_t)pixels, .output = 1, .kernel = (int64_t)pixels, .stride = 1, .dilation = 1}}};

    prt_window_as_2d(&row, window);
}

static const char *describe_image(const prt_tensor *input, prt_xnn_description *description)
{
    description->batch = (size_t)input->shape.dims[0];
    description->groups = description->input_channels = description->output_channels = (size_t)input->shape.dims[1];
    if (description->window.height.kernel == 1 && description->window.width.kernel == 1)
        return "XNNPACK has no pool of one element";
    if (description->kind == PRT_XNN_AVERAGE_POOL && description->input_channels > PRT_XNN_MAX_AVERAGED_CHANNELS)
        return "XNNPACK would need too much stack for so many channels";
    if (description->kind != PRT_XNN_MAX_POOL &&
        description->window.height.kernel > PRT_XNN_MAX_AVERAGED_TAPS / PRT_MAX(description->window.width.kernel, 1))
        return "XNNPACK's sum would drift over so large a window";
    return prt_xnn_check_window(description);
}

static bool is_padded(const prt_window_axis *axis)
{
    return axis->pad_begin > 0 || axis->pad_end > 0;
}

/* XNNPACK has no ceil_mode, so an overhang becomes padding. */
static const char *adapt_axis(prt_xnn_kind kind, prt_window_axis *axis)
{
    const int64_t extent = prt_window_extent(axis), overhang = prt_window_overhang(axis);

    if (kind == PRT_XNN_CONVOLUTION && overhang > 0)
        return "the divisor counts the padding but not the overhang";
    axis->pad_end += overhang;
    if (axis->pad_begin >= extent || axis->pad_end >= extent)
        return "a window may lie wholly in the padding";
    if (kind == PRT_XNN_CONVOLUTION)
        return NULL;
    if (axis->stride > axis->kernel)
        return "some versions of XNNPACK refuse a stride longer than the window";
    return axis->input < extent ? "some versions of XNNPACK misread an input shorter than the window" : NULL;
}

/* Padding on either axis, an overhang included, breaks a maximum that is dilated on either. */
static const char *check_dilations(prt_xnn_kind kind, const prt_window_2d *window)
{
    if (kind == PRT_XNN_CONVOLUTION || (window->height.dilation == 1 && window->width.dilation == 1))
        return NULL;
    if (kind == PRT_XNN_AVERAGE_POOL || is_padded(&window->height) || is_padded(&window->width))
        return "XNNPACK dilates only a maximum without padding";
    return NULL;
}

static const char *describe_pool(const prt_call *call, prt_xnn_description *description)
{
    const prt_pool_params *params = PRT_PARAMS(call, prt_pool_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    prt_window_2d *window = &description->window;
    const char *reason =
        prt_xnn_begin(call, params->kind == PRT_POOL_MAX ? PRT_XNN_MAX_POOL : PRT_XNN_AVERAGE_POOL, description);

    if (reason)
        return reason;
    if (params->kind == PRT_POOL_LP || prt_output(call, 1))
        return "XNNPACK gives neither norms nor indices";
    if (params->is_global)
        cover_image(prt_window_input_size(&geometry->window), window);
    else if (!prt_window_as_2d(&geometry->window, window))
        return "XNNPACK pools along at most two axes";

    /* XNNPACK's average leaves padding out of the divisor. One that counts it is a depthwise convolution. */
    if (params->kind == PRT_POOL_AVERAGE && params->count_padding &&
        (is_padded(&window->height) || is_padded(&window->width)))
        description->kind = PRT_XNN_CONVOLUTION;
    reason = adapt_axis(description->kind, &window->height);
    if (!reason)
        reason = adapt_axis(description->kind, &window->width);
    if (!reason)
        reason = check_dilations(description->kind, window);
    return reason ? reason : describe_image(call->inputs[0], description);
}

static prt_status bind_pool(prt_step *step)
{
    prt_xnn_description description;

    describe_pool(&step->call, &description);
    if (description.kind != PRT_XNN_CONVOLUTION)
        return prt_xnn_bind(step, &description, &(prt_xnn_weights){0});

    const size_t taps = (size_t)(description.window.height.kernel * description.window.width.kernel);
    float *weights = prt_allocate(step->allocator, description.groups, taps * sizeof *weights);

    if (!weights)
        return prt_out_of_memory(step->call.error);
    for (size_t i = 0; i < description.groups * taps; i++)
        weights[i] = 1 / (float)taps;

    const prt_status status = prt_xnn_bind(step, &description, &(prt_xnn_weights){.kernel = weights});
    prt_release(step->allocator, weights);
    return status;
}

const char *prt_xnn_claim_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel maximum = PRT_XNN_KERNEL("max_pooling_f32", bind_pool, prt_xnn_run_keeping_nan);
    static const prt_kernel average = PRT_XNN_KERNEL("average_pooling_f32", bind_pool, prt_xnn_run_keeping_nan);
    static const prt_kernel half_maximum = PRT_XNN_HALF_KERNEL("max_pooling_f16", bind_pool, prt_xnn_run_keeping_nan);
    prt_xnn_description description;
    const char *reason = describe_pool(&step->call, &description);

    claim->kernel = description.kind == PRT_XNN_MAX_POOL ? &maximum : &average;
    claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    if (prt_xnn_is_half(&description))
        prt_xnn_claim_half(&half_maximum, claim);
    return reason;
}

PRT_CLAIM(POOL, prt_xnn_claim_pool);

/* A bit for each axis after the batch and the channels. */
static uint32_t spatial_axes(const prt_tensor *image)
{
    return (1U << image->shape.rank) - (1U << 2);
}

static const char *describe_mean(const prt_call *call, prt_xnn_description *description)
{
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(call, prt_reduce_geometry);
    const prt_tensor *input = call->inputs[0];
    const char *reason = prt_xnn_begin(call, PRT_XNN_AVERAGE_POOL, description);

    if (reason)
        return reason;
    if (PRT_PARAMS(call, prt_reduce_params)->reduction != PRT_REDUCE_MEAN || input->shape.rank < 3 ||
        geometry->axes != spatial_axes(input) || !prt_tensor_is_channels_last(input))
        return "XNNPACK's only reduction is the mean over each channel of a channels-last image";
    cover_image(geometry->length, &description->window);
    return describe_image(input, description);
}

static prt_status bind_mean(prt_step *step)
{
    prt_xnn_description description;

    describe_mean(&step->call, &description);
    return prt_xnn_bind(step, &description, &(prt_xnn_weights){0});
}

const char *prt_xnn_claim_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("average_pooling_f32", bind_mean, prt_xnn_run_keeping_nan);
    prt_xnn_description description;

    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return describe_mean(&step->call, &description);
}

PRT_CLAIM(REDUCE, prt_xnn_claim_reduce);
