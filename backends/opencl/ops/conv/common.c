/* The windows, epilogues and layouts that the convolutions and pools share. */
#include "backends/opencl/ops/conv/conv.h"

void prt_cl_describe_window(const prt_window *window, prt_cl_window_axis *axes)
{
    PRT_ASSERT(window->rank <= PRT_CL_MAX_WINDOW_AXES);
    for (size_t place = 0; place < PRT_CL_MAX_WINDOW_AXES; place++)
        axes[place] = (prt_cl_window_axis){.input = 1, .output = 1, .taps = 1, .stride = 1, .dilation = 1};
    for (size_t place = 0; place < window->rank; place++) {
        const prt_window_axis *axis = &window->axes[window->rank - 1 - place];

        axes[place] = (prt_cl_window_axis){.input = (int)axis->input,
                                           .output = (int)axis->output,
                                           .taps = (int)axis->kernel,
                                           .stride = (int)axis->stride,
                                           .dilation = (int)axis->dilation,
                                           .pad_begin = (int)axis->pad_begin,
                                           .pad_end = (int)axis->pad_end};
    }
}

const char *prt_cl_check_window(const prt_window *window, size_t max_axes)
{
    const int64_t limit = PRT_CL_MAX_ELEMENTS / 16;

    if (window->rank > max_axes)
        return "the device kernel takes at most 3 spatial axes";
    for (size_t i = 0; i < window->rank; i++) {
        const prt_window_axis *axis = &window->axes[i];

        if (prt_window_extent(axis) > limit || axis->stride > limit || axis->dilation > limit ||
            PRT_MAX(axis->pad_begin, axis->pad_end) > limit || PRT_MIN(axis->pad_begin, axis->pad_end) < -limit)
            return "the window is too large for the device kernel";
    }
    return NULL;
}

int64_t prt_cl_pixel_steps(const prt_tensor *image)
{
    int64_t steps = image->shape.dims[1];

    for (size_t axis = 0; axis < image->shape.rank; axis++)
        if (axis != 1 && image->shape.dims[axis] > 1)
            steps |= image->strides[axis];
    return steps;
}

void prt_cl_describe_conv_epilogue(const prt_step *step, prt_cl_epilogue *epilogue)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_shape *shape = &step->call.outputs[0]->shape;
    const int64_t along_channels[] = {0, 1};

    if (prt_input(&step->call, PRT_CONV_BIAS) != NULL)
        prt_cl_add_stage(epilogue, "add",
                         prt_cl_add_operand(epilogue, prt_cl_input(step, PRT_CONV_BIAS), along_channels, 2));
    prt_cl_add_node_epilogue(epilogue, step);

    /* The operands' strides are along the output's axes so far, and become those along [group, pixel, channel]. */
    for (size_t i = 0; i < epilogue->operand_count; i++) {
        int64_t *strides = epilogue->operands[i].strides;
        const bool has_channels = strides[1] != 0;
        const int64_t pixel_size = has_channels ? (int64_t)geometry->output_channels : 1;
        bool has_pixels = false;

        for (size_t axis = 0; axis < shape->rank; axis++)
            has_pixels |= axis != 1 && shape->dims[axis] > 1 && strides[axis] != 0;
        strides[0] = has_channels ? (int64_t)(geometry->output_channels / geometry->groups) : 0;
        strides[PRT_CL_PIXEL_AXIS] = has_pixels ? pixel_size : 0;
        strides[2] = has_channels ? 1 : 0;
    }
}

/* The kernels take an operand that varies along all of the pixels' axes or along none, with its channels last. */
static const char *request_operand(const prt_shape *output, const prt_tensor *operand, prt_layout_request *request)
{
    const size_t missing_axes = output->rank - operand->shape.rank;
    const size_t channels = missing_axes <= 1 ? (size_t)operand->shape.dims[1 - missing_axes] : 1;
    const size_t count = prt_tensor_count(operand);
    const bool has_no_pixels = count == channels;
    const bool has_all_pixels = count * (size_t)output->dims[1] == channels * prt_shape_count(output);

    if (!has_no_pixels && !has_all_pixels)
        return "an operand of the epilogue varies along some of the pixels' axes only";
    if (missing_axes == 0)
        request->layout = PRT_LAYOUT_CHANNELS_LAST;
    else if (missing_axes == 1)
        prt_cl_request_first_axis_last(request, operand->shape.rank);
    else
        request->layout = PRT_LAYOUT_CONTIGUOUS;
    return NULL;
}

const char *prt_cl_accept_conv(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *reason = NULL;

    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    for (size_t i = call->input_count; i < call->input_count + call->node->extra_count && reason == NULL; i++)
        reason = request_operand(&call->outputs[0]->shape, call->inputs[i], &claim->inputs[i]);
    return reason != NULL ? reason : prt_cl_accept(step, claim, kernel, PRT_CL_REAL_TYPES);
}
