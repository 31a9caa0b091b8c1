/* Convolution as a GEMM whose rows of A are found through an indirection buffer. Padding is a copy beforehand, which
 * keeps every test out of the GEMM's loops. */
#include "backends/opencl/ops/conv/conv.h"

#include "backends/opencl/launch/remap.h"

static prt_cl_b_matrices weight_matrices(const prt_conv_geometry *geometry)
{
    const size_t taps = prt_window_taps(&geometry->window), k = geometry->input_channels / geometry->groups;
    const size_t n = geometry->output_channels / geometry->groups;

    return (prt_cl_b_matrices){
        .input = PRT_CONV_WEIGHTS,
        .batch = {1, {(int64_t)geometry->groups}},
        .taps = taps,
        .k = k,
        .n = n,
        .strides = {.batch = {(int64_t)(n * k * taps)}, .row = (int64_t)taps, .column = (int64_t)(k * taps)},
        .tap_stride = 1};
}

static prt_status pack_conv(prt_step *step, void **packed)
{
    const prt_cl_b_matrices matrices = weight_matrices(PRT_GEOMETRY(&step->call, prt_conv_geometry));

    return prt_cl_pack_constant(step, &matrices, packed);
}

static bool has_pads(const prt_window *window)
{
    for (size_t axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].pad_begin != 0 || window->axes[axis].pad_end != 0)
            return true;
    return false;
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

/* Lists the offsets of a grid's points in row-major order. */
static void list_offsets(const prt_shape *grid, const int64_t *steps, int32_t *offsets)
{
    int64_t index[PRT_MAX_RANK] = {0};

    do {
        int64_t offset = 0;

        for (size_t axis = 0; axis < grid->rank; axis++)
            offset += index[axis] * steps[axis];
        *offsets++ = (int32_t)offset;
    } while (prt_next_index(grid, index));
}

static prt_status add_indirection_buffer(prt_step *step, const prt_tensor *image, prt_cl_gemm *gemm)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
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
    if (taps.rank > 0 && tap_steps[taps.rank - 1] == (int64_t)gemm->k)
        gemm->k *= (size_t)taps.dims[--taps.rank];
    gemm->taps = prt_shape_count(&taps);

    int32_t *offsets = prt_bind_memory(&step->call, gemm->m + gemm->taps, sizeof *offsets);

    if (offsets == NULL)
        return prt_out_of_memory(step->call.error);
    list_offsets(&pixels, pixel_steps, offsets);
    list_offsets(&taps, tap_steps, offsets + gemm->m);
    return prt_cl_upload_table(step, offsets, gemm->m + gemm->taps, &gemm->indirection);
}

static prt_status describe_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_cl_b_matrices matrices = weight_matrices(geometry);
    prt_tensor image = *step->call.inputs[PRT_CONV_INPUT];
    prt_cl_gemm gemm = {.output = prt_cl_output(step, 0),
                        .a = prt_cl_input(step, PRT_CONV_INPUT),
                        .output_strides = {.batch = {(int64_t)matrices.n}, .row = (int64_t)geometry->output_channels},
                        .a_strides = {.batch = {(int64_t)matrices.k}},
                        .m = geometry->batch * prt_window_output_size(&geometry->window),
                        .taps = 1,
                        .k = matrices.k};

    if (prt_tensor_count(step->call.outputs[0]) == 0)
        return PRT_OK;
    if (has_pads(&geometry->window) || !prt_cl_has_channel_runs(&image))
        PRT_TRY(add_padding(step, &image, &gemm.a));
    if (!is_pointwise(&geometry->window, &image, &gemm.a_strides.row))
        PRT_TRY(add_indirection_buffer(step, &image, &gemm));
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
    if (has_pads(&geometry->window))
        claim->inputs[PRT_CONV_INPUT].layout = PRT_LAYOUT_ANY;
    else
        prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], step->call.inputs[PRT_CONV_INPUT]);
    claim->packing_key = (uint32_t)geometry->groups;
    prt_cl_request_matrices(step, claim, PRT_CONV_WEIGHTS, PRT_LAYOUT_CONTIGUOUS);
    return prt_cl_accept_conv(step, claim, &kernel);
}

PRT_CLAIM(CONV, prt_cl_claim_conv);
