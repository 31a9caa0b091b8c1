/* ConvBlock: packs its layers, and chooses the kernel that runs them together. */
#include "backends/simd/conv/conv_block.h"
#include "kernels/ops/registry.h"

void prt_block_describe(const prt_step *step, prt_block_layers *block)
{
    const prt_conv_block_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_block_geometry);

    block->step = step;
    block->count = PRT_PARAMS(&step->call, prt_conv_block_params)->count;
    for (size_t layer = 0; layer < block->count; layer++) {
        prt_convolution_begin(&block->layers[layer], prt_simd_processor(step), &geometry->layers[layer]);
        prt_convolution_find_format(step, prt_conv_block_input(layer, PRT_CONV_WEIGHTS), &block->layers[layer]);
    }
}

/* Of the first `layers` layers. */
static size_t packed_size(const prt_block_layers *block, size_t layers)
{
    size_t floats = 0;

    for (size_t layer = 0; layer < layers; layer++)
        floats = prt_saturating_add(floats, prt_aligned_floats(prt_convolution_packed_floats(&block->layers[layer])));
    return floats;
}

size_t prt_block_packed_size(const prt_block_layers *block)
{
    return packed_size(block, block->count);
}

size_t prt_block_cycles(const prt_block_layers *block)
{
    size_t fmas = 0;

    for (size_t layer = 0; layer < block->count; layer++)
        fmas += prt_convolution_pixels(&block->layers[layer]) * prt_convolution_packed_size(&block->layers[layer]);
    return fmas / (PRT_FMAS_PER_CYCLE * prt_simd_processor(block->step)->lanes);
}

size_t prt_block_setup_cycles(const prt_block_layers *block)
{
    return PRT_WEIGHT_PASS_CYCLES * prt_block_packed_size(block) / prt_simd_processor(block->step)->lanes;
}

void prt_block_locate(prt_block_layers *block)
{
    const prt_step *step = block->step;
    const prt_call *call = &step->call;
    const prt_convolution *last = &block->layers[block->count - 1];

    block->layers[0].input = prt_images_of(call->inputs[0]);
    block->output = (prt_out_matrix){.data = call->outputs[0]->data,
                                     .row_stride = (ptrdiff_t)prt_pixel_stride(call->outputs[0]),
                                     .rows = prt_convolution_pixels(last),
                                     .columns = last->output_channels};
    for (size_t layer = 0; layer < block->count; layer++) {
        prt_convolution *conv = &block->layers[layer];

        conv->weights = (const float *)step->packed + packed_size(block, layer);
        prt_simd_epilogue_begin(&conv->epilogue, prt_input(call, prt_conv_block_input(layer, PRT_CONV_BIAS)));
        prt_simd_epilogue_add_fused(&conv->epilogue, step, PRT_PARAMS(call, prt_conv_block_params)->epilogues[layer],
                                    PRT_CHANNEL_AXIS);
    }
}

prt_status prt_block_pack(prt_step *step, void **packed)
{
    prt_block_layers block;

    prt_block_describe(step, &block);
    *packed = prt_allocate_packed(step, prt_block_packed_size(&block));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    for (size_t layer = 0; layer < block.count; layer++)
        prt_convolution_pack(step, &block.layers[layer],
                             step->call.inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)],
                             (float *)*packed + packed_size(&block, layer));
    return PRT_OK;
}

prt_gemm prt_pointwise_gemm(const prt_convolution *conv, prt_matrix input, size_t pixel, prt_out_matrix result)
{
    prt_gemm gemm = {.processor = conv->processor,
                     .a = input.data,
                     .a_stride = input.row_stride,
                     .b = prt_conv_gemm_panels(conv),
                     .c = result,
                     .epilogue = &conv->epilogue,
                     .row = pixel};

    gemm.b.data = conv->weights;
    return gemm;
}

static const char *choose_kernel(const prt_step *step, prt_claim *claim)
{
    const prt_conv_block_params *params = PRT_PARAMS(&step->call, prt_conv_block_params);

    if ((PRT_BUILT_FAMILIES >> PRT_FAMILY_BATCH_NORMALIZATION & 1) && params->is_normalized)
        return prt_claim_normalized_pointwise(step, claim);
    if (params->is_scaled)
        return prt_claim_scaled_pointwise(step, claim);
    if (params->depthwise == PRT_NO_DEPTHWISE_LAYER)
        return prt_claim_pointwise_pair(step, claim);
    return prt_claim_depthwise_block(step, claim);
}

static void claim_halves(const prt_step *step, prt_claim *claim)
{
    prt_block_layers block;

    prt_block_describe(step, &block);
    for (size_t layer = 0; layer < block.count; layer++)
        prt_convolution_claim_halves(step, &block.layers[layer], prt_conv_block_input(layer, PRT_CONV_WEIGHTS), claim);
}

const char *prt_simd_claim_conv_block(const prt_step *step, prt_claim *claim)
{
    const prt_conv_block_params *params = PRT_PARAMS(&step->call, prt_conv_block_params);
    const char *reason = prt_simd_refuse_unless_floats(step);
    prt_simd_stage prepared;

    if (reason)
        return reason;
    for (size_t layer = 0; layer < params->count; layer++) {
        for (size_t stage = 0; params->epilogues[layer] && stage < params->epilogues[layer]->count; stage++)
            if (!prt_simd_stage_for(prt_simd_isa(step), &params->epilogues[layer]->stages[stage], &prepared))
                return "an epilogue has a function that simd lacks";
        claim->inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)].layout = PRT_LAYOUT_UNREAD;
    }
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    claim->output_gaps = PRT_GAPS_BETWEEN_ROWS;
    reason = choose_kernel(step, claim);
    claim_halves(step, claim);
    return reason ? reason : prt_simd_epilogue_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}

PRT_CLAIM(CONV_BLOCK, prt_simd_claim_conv_block);
