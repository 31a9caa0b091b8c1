/* Convolution as a GEMM whose rows of A are found through an indirection buffer. */
#include "backends/opencl/ops/conv/conv.h"

#include "backends/opencl/launch/remap.h"

enum { RGB_CHANNELS = 3 };

/* An image arrives in planes, and so must be copied in any case. A GPU gives it a fourth channel on the way. */
static bool widens_pixels(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);

    return !prt_cl_is_on_cpu(step) && geometry->input_channels == RGB_CHANNELS && geometry->groups == 1;
}

static prt_cl_b_matrices weight_matrices(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t taps = prt_window_taps(&geometry->window), k = geometry->input_channels / geometry->groups;
    const size_t n = geometry->output_channels / geometry->groups;

    return (prt_cl_b_matrices){
        .input = PRT_CONV_WEIGHTS,
        .batch = {1, {(int64_t)geometry->groups}},
        .taps = taps,
        .k = k,
        .n = n,
        .zero_rows = widens_pixels(step),
        .strides = {.batch = {(int64_t)(n * k * taps)}, .row = (int64_t)taps, .column = (int64_t)(k * taps)},
        .tap_stride = 1};
}

static prt_status pack_conv(prt_step *step, void **packed)
{
    const prt_cl_b_matrices matrices = weight_matrices(step);

    return prt_cl_pack_constant(step, &matrices, packed);
}

static bool has_pads(const prt_window *window)
{
    for (size_t axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].pad_begin != 0 || window->axes[axis].pad_end != 0)
            return true;
    return false;
}

/* Whether the padding is a copy beforehand. Otherwise the GEMM's masks say which taps lie in it. */
static bool copies_padding(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);

    return has_pads(&geometry->window) &&
           (!prt_cl_fits_masks(&geometry->window) || prt_cl_prefers_padded_copy(step, geometry->input_channels));
}

/* Copies the input, which is contiguous or channels last, into the workspace. `image` then describes the copy. */
static prt_status add_widening(prt_step *step, prt_tensor *image, prt_cl_slot *slot)
{
    const size_t pixels = prt_shape_product(&image->shape, 2, image->shape.rank), images = (size_t)image->shape.dims[0];
    const bool is_planar = prt_tensor_is_contiguous(image);
    prt_cl_widen_pixels_args args = {.image_stride = (int)(pixels * RGB_CHANNELS),
                                     .channel_stride = is_planar ? (int)pixels : 1,
                                     .pixel_stride = is_planar ? 1 : RGB_CHANNELS};
    const prt_cl_slot input = *slot;
    uint8_t order[PRT_MAX_RANK];
    prt_cl_builder builder;

    image->shape.dims[1] = PRT_CL_GPU_WIDTH;
    prt_order_channels_last(image->shape.rank, order);
    prt_tensor_lay_out(image, order);
    *slot = prt_cl_workspace(step, image->stored, prt_tensor_count(image));
    prt_cl_begin(&builder, step, &prt_cl_file_widen_pixels);
    prt_cl_vector_tensor(&builder, "output", *slot, PRT_CL_GPU_WIDTH);
    prt_cl_tensor(&builder, "input", input);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, images * prt_cl_cut_into(pixels, 1, 1, 1, &args.patches),
                             &args, sizeof args);
}

/* The input position of each padded one, negative in the padding; or NULL without memory. */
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
    const prt_window *window = &PRT_GEOMETRY(&step->call, prt_conv_geometry)->window;
    prt_cl_remap remap = {.input = *slot, .rank = image->shape.rank};
    uint8_t order[PRT_MAX_RANK];
    size_t bytes = 0;

    for (size_t axis = 0; axis < window->rank; axis++)
        image->shape.dims[2 + axis] += window->axes[axis].pad_begin + window->axes[axis].pad_end;
    if (prt_shape_bytes(&image->shape, image->stored, &bytes, NULL) != PRT_OK || bytes > PRT_CL_MAX_ELEMENTS)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the padded input is too large for the device kernel");
    prt_order_channels_last(remap.rank, order);
    for (size_t place = 0; place < remap.rank; place++) {
        const size_t axis = order[place];

        remap.axes[place] = (prt_cl_source_axis){.length = image->shape.dims[axis], .stride = image->strides[axis]};
        if (axis < 2)
            continue;
        remap.axes[place].positions = padded_positions(&step->call, &window->axes[axis - 2]);
        if (remap.axes[place].positions == NULL)
            return prt_out_of_memory(step->call.error);
    }
    prt_tensor_lay_out(image, order);
    *slot = remap.output = prt_cl_workspace(step, image->stored, prt_tensor_count(image));
    return prt_cl_add_remap(step, &remap);
}

/* Whether the window is one tap that visits every pixel, and those are evenly spaced. A then needs no indirection. */
static bool is_pointwise(const prt_window *window, const prt_tensor *image, int64_t *pixel_stride)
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

static prt_status describe_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_cl_b_matrices matrices = weight_matrices(step);
    prt_tensor image = *step->call.inputs[PRT_CONV_INPUT];
    prt_cl_gemm gemm = {.output = prt_cl_output(step, 0),
                        .a = prt_cl_input(step, PRT_CONV_INPUT),
                        .output_strides = {.batch = {(int64_t)matrices.n}, .row = (int64_t)geometry->output_channels},
                        .a_strides = {.batch = {(int64_t)matrices.k}},
                        .m = geometry->batch * prt_window_output_size(&geometry->window),
                        .taps = 1,
                        .k = matrices.k + matrices.zero_rows};
    const bool is_copied = copies_padding(step) || !(widens_pixels(step) || prt_cl_has_channel_runs(&image));
    const bool is_padded = has_pads(&geometry->window) && !is_copied;

    if (prt_tensor_count(step->call.outputs[0]) == 0)
        return PRT_OK;
    if (widens_pixels(step))
        PRT_TRY(add_widening(step, &image, &gemm.a));
    if (is_copied)
        PRT_TRY(add_padding(step, &image, &gemm.a));
    if (is_padded || !is_pointwise(&geometry->window, &image, &gemm.a_strides.row))
        PRT_TRY(prt_cl_add_indirection_buffer(step, &image, is_padded, &gemm));
    prt_cl_describe_conv_epilogue(step, &gemm.epilogue);
    PRT_TRY(prt_cl_add_panels(step, &matrices, &gemm.b));
    return prt_cl_add_gemm(step, &gemm);
}

const char *prt_cl_claim_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("conv", .run = prt_cl_run, .pack = pack_conv,
                                                             .unpack = prt_cl_unpack, .packs_weights_alone = true),
                                         .describe = describe_conv,
                                         .takes_epilogue = true};
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const char *reason = prt_cl_check_window(&geometry->window, PRT_MAX_SPATIAL_RANK);

    if (reason != NULL)
        return reason;
    if (geometry->groups > 1 && geometry->groups == geometry->input_channels &&
        geometry->groups == geometry->output_channels && geometry->window.rank <= 2)
        return prt_cl_claim_depthwise(step, claim);
    if (prt_cl_suits_winograd(step))
        return prt_cl_claim_winograd(step, claim);
    if (widens_pixels(step))
        claim->inputs[PRT_CONV_INPUT].layout = prt_tensor_is_channels_last(step->call.inputs[PRT_CONV_INPUT])
                                                   ? PRT_LAYOUT_CHANNELS_LAST
                                                   : PRT_LAYOUT_CONTIGUOUS;
    else if (copies_padding(step))
        claim->inputs[PRT_CONV_INPUT].layout = PRT_LAYOUT_ANY;
    else
        prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], step->call.inputs[PRT_CONV_INPUT]);
    claim->packing_key = (uint32_t)geometry->groups;
    prt_cl_request_matrices(step, claim, PRT_CONV_WEIGHTS, PRT_LAYOUT_CONTIGUOUS);
    if (geometry->groups == 1 && !widens_pixels(step))
        prt_cl_request_compact(step, claim);
    return prt_cl_accept_conv(step, claim, &kernel);
}

PRT_CLAIM(CONV, prt_cl_claim_conv);
