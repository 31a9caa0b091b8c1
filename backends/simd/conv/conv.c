/* Conv: chooses the method. Weights that are not constant are packed in every run. */
#include "backends/simd/conv/conv.h"
#include "backends/simd/planes/planes.h"
#include "built_windows.h"

prt_images prt_images_of(const prt_tensor *tensor)
{
    enum { IMAGE, SLICE, LINE, PIXEL, AXES };
    const int64_t *dims = tensor->shape.dims;
    const size_t rank = tensor->shape.rank;
    int64_t lengths[AXES] = {[IMAGE] = dims[0], [SLICE] = 1, [LINE] = 1, [PIXEL] = 1};
    int64_t strides[AXES] = {[IMAGE] = tensor->strides[0]};
    int64_t merging_stride = dims[1];

    PRT_ASSERT(rank >= 2 && rank - 2 < AXES);
    for (size_t axis = 2; axis < rank; axis++) {
        lengths[AXES - (rank - axis)] = dims[axis];
        strides[AXES - (rank - axis)] = tensor->strides[axis];
    }

    /* An axis of length 1 gets the stride that lets it merge with its neighbours. The innermost axes take that of the
     * first longer axis outside them, and the others the extent of what is inside them. */
    for (size_t axis = 0; axis < AXES; axis++)
        if (lengths[axis] > 1)
            merging_stride = strides[axis];
    for (size_t axis = AXES; axis-- > 0;) {
        if (lengths[axis] <= 1)
            strides[axis] = merging_stride;
        merging_stride = strides[axis] * lengths[axis];
    }
    return (prt_images){.data = tensor->data,
                        .image_stride = strides[IMAGE],
                        .slice_stride = strides[SLICE],
                        .line_stride = strides[LINE],
                        .pixel_stride = strides[PIXEL],
                        .channel_stride = dims[1] == 1 ? 1 : tensor->strides[1]};
}

prt_window_axis prt_split_window(const prt_window *window, prt_window_2d *plane)
{
    if (prt_window_as_2d(window, plane))
        return (prt_window_axis){.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    PRT_ASSERT(window->rank == 3);
    plane->height = window->axes[1];
    return window->axes[0];
}

prt_layout prt_images_layout(const prt_tensor *tensor)
{
    return prt_images_of(tensor).channel_stride == 1 ? PRT_LAYOUT_ANY : PRT_LAYOUT_CHANNELS_LAST;
}

void prt_convolution_begin(prt_convolution *conv, const prt_processor *processor, const prt_conv_geometry *geometry)
{
    conv->processor = processor;
    conv->slices = prt_split_window(&geometry->window, &conv->window);
    conv->is_volume = geometry->window.rank > 2;
    conv->batch = geometry->batch;
    conv->groups = geometry->groups;
    conv->input_channels = geometry->input_channels;
    conv->output_channels = geometry->output_channels;
    conv->format = PRT_WEIGHTS_FLOAT32;
}

void prt_convolution_claim_halves(const prt_step *step, const prt_convolution *conv, size_t input, prt_claim *claim)
{
    prt_compact_weights halves;

    if (PRT_BUILDS_COMPACT_WEIGHTS && conv->groups == 1 && !prt_depthwise_applies(conv) &&
        prt_find_half_filters(step->call.inputs[input], &halves))
        claim->compact_inputs |= PRT_INPUT(input);
}

void prt_convolution_find_format(const prt_step *step, size_t input, prt_convolution *conv)
{
    if (PRT_BUILDS_COMPACT_WEIGHTS && (step->compact_inputs & PRT_INPUT(input)))
        conv->format = step->call.inputs[input]->lazy->compact->format;
}

static void begin_step(const prt_step *step, prt_convolution *conv)
{
    prt_convolution_begin(conv, prt_simd_processor(step), PRT_GEOMETRY(&step->call, prt_conv_geometry));
    prt_convolution_find_format(step, PRT_CONV_WEIGHTS, conv);
}

size_t prt_convolution_packed_size(const prt_convolution *conv)
{
    return prt_depthwise_applies(conv) ? prt_depthwise_packed_size(conv) : prt_conv_gemm_packed_size(conv);
}

size_t prt_convolution_packed_floats(const prt_convolution *conv)
{
    return prt_convolution_packed_size(conv) / (prt_is_compact(conv->format) ? 2 : 1);
}

static bool uses_winograd(const prt_step *step, const prt_convolution *conv)
{
    return PRT_BUILDS_WINOGRAD && !step->forbid_winograd && prt_winograd_pays(conv);
}

static size_t scratch_size(const prt_step *step, const prt_convolution *conv)
{
    if (prt_depthwise_applies(conv))
        return prt_depthwise_scratch_size(conv);
    return PRT_MAX(prt_conv_gemm_scratch_size(conv), uses_winograd(step, conv) ? prt_winograd_scratch_size(conv) : 0);
}

void prt_convolution_pack(const prt_step *step, const prt_convolution *conv, const prt_tensor *weights, float *target)
{
    if (prt_depthwise_applies(conv))
        prt_depthwise_pack(conv, weights->data, target);
    else
        prt_conv_gemm_pack(step, conv, weights, target);
}

prt_layout prt_convolution_layout(const prt_convolution *conv, const prt_tensor *input)
{
    return prt_conv_uses_im2col(conv) ? PRT_LAYOUT_ANY : prt_images_layout(input);
}

static bool has_constant_weights(const prt_step *step)
{
    return step->call.inputs[PRT_CONV_WEIGHTS]->constness == PRT_CONSTANT;
}

static prt_status pack_conv(prt_step *step, void **packed)
{
    prt_convolution conv;

    if (!has_constant_weights(step))
        return PRT_OK;
    begin_step(step, &conv);
    *packed = prt_allocate_packed(step, prt_convolution_packed_floats(&conv));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    prt_convolution_pack(step, &conv, step->call.inputs[PRT_CONV_WEIGHTS], *packed);
    return PRT_OK;
}

/* Weights that are packed in the run come after the first worker's scratch. */
static size_t weights_offset(const prt_step *step, const prt_convolution *conv)
{
    return prt_saturating_add(scratch_size(step, conv), 2 * PRT_MAX_LANES) / PRT_MAX_LANES * PRT_MAX_LANES;
}

static prt_status bind_conv(prt_step *step)
{
    prt_convolution conv;

    begin_step(step, &conv);
    if (has_constant_weights(step))
        return prt_simd_reserve(step, scratch_size(step, &conv));
    return prt_simd_reserve(step, prt_saturating_add(weights_offset(step, &conv), prt_convolution_packed_size(&conv)));
}

static prt_status run_conv(prt_step *step)
{
    const prt_call *call = &step->call;
    float *output = call->outputs[0]->data;
    prt_convolution conv;

    begin_step(step, &conv);
    conv.input = prt_images_of(call->inputs[PRT_CONV_INPUT]);
    conv.output_stride = prt_pixel_stride(call->outputs[0]);
    conv.weights = step->packed;
    if (!conv.weights) {
        float *weights = prt_simd_scratch(step, 0) + weights_offset(step, &conv);

        prt_convolution_pack(step, &conv, step->call.inputs[PRT_CONV_WEIGHTS], weights);
        conv.weights = weights;
    }
    prt_simd_epilogue_begin(&conv.epilogue, prt_input(call, PRT_CONV_BIAS));
    prt_simd_epilogue_add_fused(&conv.epilogue, step, call->node->epilogue, PRT_CHANNEL_AXIS);
    if (prt_depthwise_applies(&conv))
        prt_depthwise_run(step, &conv, output);
    else if (!uses_winograd(step, &conv) || !prt_winograd_run(step, &conv, output))
        prt_conv_gemm_run(step, &conv, output);
    return PRT_OK;
}

#define CONV_KERNEL(name_)                                                                                  \
    {                                                                                                       \
        .name = (name_), .pack = pack_conv, .packs_weights_alone = true, .bind = bind_conv, .run = run_conv \
    }

const char *prt_simd_claim_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel depthwise = CONV_KERNEL("conv_depthwise"), grouped = CONV_KERNEL("conv_narrow_groups");
    static const prt_kernel gemm = CONV_KERNEL("conv_gemm"), winograd = CONV_KERNEL("conv_winograd");
    const prt_call *call = &step->call;
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const char *reason = prt_simd_refuse_unless_floats(step);
    prt_convolution conv;

    if (reason)
        return reason;
    if (geometry->window.rank > 3)
        return "the simd kernel is for at most three spatial axes";
    prt_convolution_begin(&conv, prt_simd_processor(step), geometry);
    if (prt_simd_claim_plane_conv(step, prt_depthwise_applies(&conv), claim))
        return NULL;
    if (prt_depthwise_applies(&conv))
        claim->kernel = conv.groups == conv.input_channels ? &depthwise : &grouped;
    else
        claim->kernel = uses_winograd(step, &conv) ? &winograd : &gemm;
    claim->packing_key = (uint32_t)conv.groups;
    prt_convolution_claim_halves(step, &conv, PRT_CONV_WEIGHTS, claim);
    claim->inputs[PRT_CONV_INPUT].layout = prt_convolution_layout(&conv, call->inputs[PRT_CONV_INPUT]);
    claim->inputs[PRT_CONV_WEIGHTS].layout = has_constant_weights(step) ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_CONTIGUOUS;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    claim->output_gaps = PRT_GAPS_BETWEEN_ROWS;
    return prt_simd_epilogue_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}

PRT_CLAIM(CONV, prt_simd_claim_conv);
