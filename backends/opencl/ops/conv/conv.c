/* Convolution as a product whose left-hand rows are found through a table. Padding is a copy beforehand, which keeps
 * every test out of the product's loops. */
#include "backends/opencl/ops/conv/conv.h"

#include "backends/opencl/launch/remap.h"

void prt_cl_describe_window(const prt_window *window, prt_cl_window_axis *axes)
{
    for (size_t place = 0; place < PRT_CL_MAX_WINDOW_AXES; place++) {
        const prt_window_axis *axis = place < window->rank ? &window->axes[window->rank - 1 - place] : NULL;

        axes[place] = axis == NULL ? (prt_cl_window_axis){1, 1, 1, 1, 1, 0, 0}
                                   : (prt_cl_window_axis){axis->input,    axis->output,    axis->kernel, axis->stride,
                                                          axis->dilation, axis->pad_begin, axis->pad_end};
    }
}

const char *prt_cl_check_window(const prt_window *window, size_t most_axes)
{
    const int64_t limit = PRT_CL_MAX_ELEMENTS / 16;

    if (window->rank > most_axes)
        return "the device kernel takes at most 3 spatial axes";
    for (size_t i = 0; i < window->rank; i++) {
        const prt_window_axis *axis = &window->axes[i];

        if (prt_window_extent(axis) > limit || axis->stride > limit || axis->dilation > limit ||
            PRT_MAX(axis->pad_begin, axis->pad_end) > limit || PRT_MIN(axis->pad_begin, axis->pad_end) < -limit)
            return "the window is too large for the device kernel";
    }
    return NULL;
}

void prt_cl_describe_conv_chain(const prt_step *step, prt_cl_chain *chain)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_shape *shape = &step->call.outputs[0]->shape;
    const int64_t along_channels[] = {0, 1};

    if (prt_input(&step->call, PRT_CONV_BIAS) != NULL)
        prt_cl_add_stage(chain, "add", prt_cl_add_operand(chain, prt_cl_input(step, PRT_CONV_BIAS), along_channels, 2));
    prt_cl_add_epilogue(chain, step);
    for (size_t i = 0; i < chain->operand_count; i++) {
        int64_t *strides = chain->operands[i].strides;
        const int64_t channel = strides[1] != 0;
        bool has_pixels = false;

        for (size_t axis = 0; axis < shape->rank; axis++)
            has_pixels |= axis != 1 && shape->dims[axis] > 1 && strides[axis] != 0;
        strides[0] = channel * (int64_t)(geometry->output_channels / geometry->groups);
        strides[1] = has_pixels ? (channel ? (int64_t)geometry->output_channels : 1) : 0;
        strides[2] = channel;
    }
}

/* An operand varies along all pixels or none, and is then read as the output is written. */
static const char *want_operand(const prt_shape *output, const prt_tensor *operand, prt_layout_request *want)
{
    const size_t missing = output->rank - operand->shape.rank;
    const size_t channels = missing <= 1 ? (size_t)operand->shape.dims[1 - missing] : 1;
    const size_t count = prt_tensor_count(operand);

    if (count != channels && count * (size_t)output->dims[1] != channels * prt_shape_count(output))
        return "an operand of the epilogue varies along some of the pixels' axes only";
    want->layout = missing == 0 ? PRT_LAYOUT_CHANNELS_LAST : PRT_LAYOUT_CONTIGUOUS;
    if (missing == 1) {
        want->layout = PRT_LAYOUT_ORDER;
        for (size_t place = 0; place < operand->shape.rank; place++)
            want->order[place] = (place + 1) % operand->shape.rank;
    }
    return NULL;
}

const char *prt_cl_accept_conv(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *reason = NULL;

    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    for (size_t i = call->input_count; i < call->input_count + call->node->extra_count && reason == NULL; i++)
        reason = want_operand(&call->outputs[0]->shape, call->inputs[i], &claim->inputs[i]);
    return reason != NULL ? reason : prt_cl_accept(step, claim, kernel, PRT_CL_REAL_TYPES);
}

static prt_cl_matrices weight_matrices(const prt_conv_geometry *geometry)
{
    const size_t taps = prt_window_taps(&geometry->window), depth = geometry->input_channels / geometry->groups;
    const size_t columns = geometry->output_channels / geometry->groups;

    return (prt_cl_matrices){.input = PRT_CONV_WEIGHTS,
                             .batch = {1, {(int64_t)geometry->groups}},
                             .taps = taps,
                             .depth = depth,
                             .columns = columns,
                             .strides = {.batch = {(int64_t)(columns * depth * taps)},
                                         .row = (int64_t)taps,
                                         .column = (int64_t)(depth * taps)},
                             .tap_stride = 1};
}

static prt_status pack_conv(prt_step *step, void **packed)
{
    const prt_cl_matrices matrices = weight_matrices(step->call.geometry);

    return prt_cl_pack_constant(step, &matrices, packed);
}

static bool has_pads(const prt_window *window)
{
    for (size_t axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].pad_begin != 0 || window->axes[axis].pad_end != 0)
            return true;
    return false;
}

static const int32_t *padded_positions(prt_call *call, const prt_window_axis *axis)
{
    const int64_t length = axis->pad_begin + axis->input + axis->pad_end;
    int32_t *positions = prt_bind_memory(call, (size_t)length + 1, sizeof *positions);

    for (int64_t i = 0; positions != NULL && i < length; i++)
        positions[i] = i < axis->pad_begin + axis->input ? (int32_t)(i - axis->pad_begin) : -1;
    return positions;
}

/* Copies the input into the workspace, padded and channels last. `image` then describes the copy. */
static prt_status add_padding(prt_step *step, prt_tensor *image, prt_cl_slot *slot)
{
    const prt_window *window = &((const prt_conv_geometry *)step->call.geometry)->window;
    prt_cl_lookup lookup = {.input = *slot, .rank = image->shape.rank};
    uint8_t order[PRT_MAX_RANK];
    size_t bytes = 0;

    for (size_t axis = 0; axis < window->rank; axis++)
        image->shape.dims[2 + axis] += window->axes[axis].pad_begin + window->axes[axis].pad_end;
    if (prt_shape_bytes(&image->shape, image->stored, &bytes, NULL) != PRT_OK || bytes > PRT_CL_MAX_ELEMENTS)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the padded input is too large for the device kernel");
    prt_order_channels_last(lookup.rank, order);
    for (size_t place = 0; place < lookup.rank; place++) {
        const size_t axis = order[place];

        lookup.axes[place] = (prt_cl_source_axis){.length = image->shape.dims[axis], .stride = image->strides[axis]};
        if (axis >= 2 &&
            (lookup.axes[place].positions = padded_positions(&step->call, &window->axes[axis - 2])) == NULL)
            return prt_out_of_memory(step->call.error);
    }
    prt_tensor_lay_out(image, order);
    *slot = lookup.output = prt_cl_workspace(step, image->stored, prt_tensor_count(image));
    return prt_cl_add_lookup(step, &lookup);
}

/* Whether the window is one tap that visits every pixel, and they are evenly spaced. */
static bool is_plain_product(const prt_window *window, const prt_tensor *image, int64_t *pixel_stride)
{
    int64_t pixels = 1;

    *pixel_stride = 0;
    for (size_t axis = image->shape.rank; axis-- > 0;) {
        if (axis == 1 || image->shape.dims[axis] == 1)
            continue;
        if (axis > 1 && (window->axes[axis - 2].kernel != 1 || window->axes[axis - 2].stride != 1))
            return false;
        *pixel_stride = pixels == 1 ? image->strides[axis] : *pixel_stride;
        if (image->strides[axis] != *pixel_stride * pixels)
            return false;
        pixels *= image->shape.dims[axis];
    }
    return true;
}

/* Lists the offsets of a grid's points in row-major order, and returns the place after them. */
static int32_t *list_offsets(const prt_shape *grid, const int64_t *steps, int32_t *offsets)
{
    int64_t index[PRT_MAX_RANK] = {0};

    do {
        int64_t offset = 0;

        for (size_t axis = 0; axis < grid->rank; axis++)
            offset += index[axis] * steps[axis];
        *offsets++ = (int32_t)offset;
    } while (prt_next_index(grid, index));
    return offsets;
}

static prt_status add_table(prt_step *step, const prt_tensor *image, prt_cl_product *product)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_window *window = &geometry->window;
    prt_shape pixels = {window->rank + 1, {(int64_t)geometry->batch}}, taps = {.rank = window->rank};
    int64_t pixel_steps[PRT_MAX_RANK] = {image->strides[0]}, tap_steps[PRT_MAX_RANK] = {0};

    for (size_t axis = 0; axis < window->rank; axis++) {
        pixels.dims[axis + 1] = window->axes[axis].output;
        pixel_steps[axis + 1] = window->axes[axis].stride * image->strides[axis + 2];
        taps.dims[axis] = window->axes[axis].kernel;
        tap_steps[axis] = window->axes[axis].dilation * image->strides[axis + 2];
    }
    /* Where the taps of a line follow one another in memory, they are one long tap. */
    if (taps.rank > 0 && tap_steps[taps.rank - 1] == (int64_t)product->depth)
        product->depth *= (size_t)taps.dims[--taps.rank];
    product->taps = prt_shape_count(&taps);

    int32_t *offsets = prt_bind_memory(&step->call, product->rows + product->taps, sizeof *offsets);

    if (offsets == NULL)
        return prt_out_of_memory(step->call.error);
    list_offsets(&taps, tap_steps, list_offsets(&pixels, pixel_steps, offsets));
    return prt_cl_upload_table(step, offsets, product->rows + product->taps, &product->table);
}

static prt_status describe_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_cl_matrices matrices = weight_matrices(geometry);
    prt_tensor image = *step->call.inputs[PRT_CONV_INPUT];
    prt_cl_product product = {
        .output = prt_cl_output(step, 0),
        .left = prt_cl_input(step, PRT_CONV_INPUT),
        .output_strides = {.batch = {(int64_t)matrices.columns}, .row = (int64_t)geometry->output_channels},
        .left_strides = {.batch = {(int64_t)matrices.depth}},
        .rows = geometry->batch * prt_window_output_size(&geometry->window),
        .taps = 1,
        .depth = matrices.depth};

    if (prt_tensor_count(step->call.outputs[0]) == 0)
        return PRT_OK;
    if (has_pads(&geometry->window) || !prt_cl_has_channel_runs(&image))
        PRT_TRY(add_padding(step, &image, &product.left));
    if (!is_plain_product(&geometry->window, &image, &product.left_strides.row))
        PRT_TRY(add_table(step, &image, &product));
    prt_cl_describe_conv_chain(step, &product.chain);
    PRT_TRY(prt_cl_add_panels(step, &matrices, &product.right));
    return prt_cl_add_product(step, &product);
}

const char *prt_cl_claim_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        PRT_CL_BASE("conv", .run = prt_cl_run, .pack = pack_conv, .unpack = prt_cl_unpack), describe_conv, true};
    const prt_conv_geometry *geometry = step->call.geometry;
    const char *reason = prt_cl_check_window(&geometry->window, PRT_MAX_SPATIAL_RANK);

    if (reason != NULL)
        return reason;
    if (geometry->groups > 1 && geometry->groups == geometry->input_channels &&
        geometry->groups == geometry->output_channels && geometry->window.rank <= 2)
        return prt_cl_claim_depthwise(step, claim);
    if (prt_cl_suits_winograd(step))
        return prt_cl_claim_winograd(step, claim);
    if (has_pads(&geometry->window))
        claim->inputs[PRT_CONV_INPUT].layout = PRT_LAYOUT_ANY;
    else
        prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], step->call.inputs[PRT_CONV_INPUT]);
    prt_cl_request_matrices(step, claim, PRT_CONV_WEIGHTS, PRT_LAYOUT_CONTIGUOUS);
    return prt_cl_accept_conv(step, claim, &kernel);
}

PRT_CLAIM(CONV, prt_cl_claim_conv);
