/* Bilinear resizing, wherever one of XNNPACK's three ways of sampling gives the operator's own tables. */
#include "kernels/ops/image/resize.h"

#include <math.h>

#include "backends/xnnpack/operation.h"

static double sampled_coordinate(prt_xnn_sampling sampling, const prt_window_axis *axis, int64_t position)
{
    const double input = (double)axis->input, output = (double)axis->output, at = (double)position;
    double coordinate = at * input / output;

    if (sampling == PRT_XNN_HALF_PIXEL)
        coordinate = (at + 0.5) * input / output - 0.5;
    else if (sampling == PRT_XNN_ALIGN_CORNERS)
        coordinate = at * (input - 1) / fmax(output - 1, 1);
    return fmin(fmax(coordinate, 0), input - 1);
}

/* Two neighbouring taps whose weights sum to 1 interpolate at their weighted mean, so it is enough to compare that. */
static bool samples_alike(prt_xnn_sampling sampling, const prt_window_axis *axis, const prt_resize_axis *tables)
{
    if (tables->taps > 2)
        return false;
    for (int64_t position = 0; position < axis->output; position++) {
        const double wanted = sampled_coordinate(sampling, axis, position);
        double mean = 0, total = 0;

        for (size_t tap = position * tables->taps; tap < (position + 1) * tables->taps; tap++) {
            const double weight = tables->precise_weights ? tables->precise_weights[tap] : 1;

            mean += weight * tables->indices[tap];
            total += weight;
        }
        if (fabs(mean - wanted) > PRT_XNN_COORDINATE_TOLERANCE * fmax(wanted, 1) ||
            fabs(total - 1) > PRT_XNN_COORDINATE_TOLERANCE)
            return false;
    }
    return true;
}

static prt_window_axis resized_axis(const prt_call *call, size_t axis)
{
    return (prt_window_axis){.input = call->inputs[0]->shape.dims[axis],
                             .output = call->outputs[0]->shape.dims[axis],
                             .kernel = 2,
                             .stride = 1,
                             .dilation = 1};
}

static bool is_unchanged(const prt_call *call, size_t axis)
{
    return PRT_GEOMETRY(call, prt_resize_geometry)->axes[axis].is_identity &&
           call->inputs[0]->shape.dims[axis] == call->outputs[0]->shape.dims[axis];
}

/* TensorFlow's images already have their channels last in their shape. */
static size_t height_axis(const prt_call *call)
{
    return is_unchanged(call, 1) ? 2 : 1;
}

static const char *describe_resize(const prt_call *call, prt_xnn_description *description)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    const prt_shape *shape = &call->inputs[0]->shape;
    const char *reason = prt_xnn_begin(call, PRT_XNN_BILINEAR, description);

    if (reason)
        return reason;
    if (geometry->mode != PRT_RESIZE_LINEAR || geometry->extrapolates || prt_xnn_is_clamped(description) ||
        shape->rank != 4 || !is_unchanged(call, 0) || !(is_unchanged(call, 1) || is_unchanged(call, 3)))
        return "XNNPACK resizes only the height and width of images, and only linearly";

    const size_t height = height_axis(call);
    prt_window_2d *window = &description->window;

    description->batch = (size_t)shape->dims[0];
    description->input_channels = (size_t)shape->dims[height == 2 ? 1 : 3];
    *window = (prt_window_2d){resized_axis(call, height), resized_axis(call, height + 1)};
    reason = prt_xnn_check_window(description);
    for (; !reason && description->sampling < PRT_XNN_SAMPLING_COUNT; description->sampling++)
        if (samples_alike(description->sampling, &window->height, &geometry->axes[height]) &&
            samples_alike(description->sampling, &window->width, &geometry->axes[height + 1]))
            return NULL;
    return reason ? reason : "XNNPACK would sample at other coordinates";
}

static prt_status bind_resize(prt_step *step)
{
    prt_xnn_description description;

    describe_resize(&step->call, &description);
    return prt_xnn_bind(step, &description, &(prt_xnn_weights){0});
}

/* One channel of an output pixel, from the operator's own tables. `first` is that channel of the image's first pixel.
 */
static double blend(const prt_xnn_description *description, const prt_resize_axis *axes, const prt_tensor *input,
                    size_t first, size_t pixel)
{
    const size_t channels = description->input_channels, width = (size_t)description->window.width.output;
    const prt_resize_axis *rows = &axes[0], *columns = &axes[1];
    const size_t y = pixel / width, x = pixel % width;
    double sum = 0;

    for (size_t row = y * rows->taps; row < (y + 1) * rows->taps; row++) {
        for (size_t column = x * columns->taps; column < (x + 1) * columns->taps; column++) {
            const int64_t source = rows->indices[row] * description->window.width.input + columns->indices[column];
            const float weight = rows->weights[row] * columns->weights[column];

            sum += weight * prt_load_double(input->data, input->stored, first + (size_t)source * channels);
        }
    }
    return sum;
}

/* XNNPACK interpolates by differences, which turns infinity into NaN, so it gets only finite images. */
static prt_status run_resize(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_tensor *input = call->inputs[0], *output = call->outputs[0];

    if (prt_xnn_is_finite(input))
        return prt_xnn_run_step(step, NULL);

    const prt_xnn_description *description = prt_xnn_description_of(step);
    const prt_resize_axis *axes = &PRT_GEOMETRY(call, prt_resize_geometry)->axes[height_axis(call)];
    const size_t channels = description->input_channels, image_size = prt_tensor_count(input) / description->batch;
    const size_t pixels = (size_t)(description->window.height.output * description->window.width.output);

    for (size_t pixel = 0; pixel < description->batch * pixels; pixel++)
        for (size_t channel = 0; channel < channels; channel++)
            prt_store_double(output->data, output->stored, pixel * channels + channel,
                             blend(description, axes, input, pixel / pixels * image_size + channel, pixel % pixels));
    return PRT_OK;
}

const char *prt_xnn_claim_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("resize_bilinear_f32", bind_resize, run_resize);
    static const prt_kernel half = PRT_XNN_HALF_KERNEL("resize_bilinear_f16", bind_resize, run_resize);
    prt_xnn_description description;
    const char *reason = describe_resize(&step->call, &description);

    claim->kernel = &kernel;
    if (prt_xnn_is_half(&description))
        prt_xnn_claim_half(&half, claim);
    if (!reason && height_axis(&step->call) == 2)
        claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return reason;
}

PRT_CLAIM(RESIZE, prt_xnn_claim_resize);
