/* A Concat of two images with a channel shuffle, where the channels are innermost: each pixel is a zip of two runs. */
#include "kernels/ops/shape/channel_shuffle.h"
#include "backends/simd/epilogue.h"
#include "backends/simd/halves/halves.h"
#include "backends/simd/index/copy.h"
#include "kernels/simd/transpose.h"

static size_t channel_axis(const prt_call *call)
{
    return PRT_PARAMS(call, prt_channel_shuffle_params)->axis;
}

/* False unless the input's channels are contiguous and its pixels evenly spaced. */
static bool as_pixels(const prt_call *call, size_t input, prt_matrix *pixels)
{
    const prt_tensor *tensor = call->inputs[input];

    return prt_as_matrix(tensor, &tensor->shape, channel_axis(call), pixels) && pixels->column_stride == 1;
}

static void zip_pixels(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_tensor *output = step->call.outputs[0];
    const size_t channels = (size_t)output->shape.dims[channel_axis(&step->call)];
    prt_matrix even, odd;

    (void)worker;
    as_pixels(&step->call, 0, &even);
    as_pixels(&step->call, 1, &odd);
    if (PRT_BUILDS_CPU_HALVES && output->stored == PRT_FLOAT16) {
        for (ptrdiff_t pixel = (ptrdiff_t)first; pixel < (ptrdiff_t)end; pixel++)
            prt_zip_halves((const uint16_t *)step->call.inputs[0]->data + pixel * even.row_stride,
                           (const uint16_t *)step->call.inputs[1]->data + pixel * odd.row_stride, channels / 2,
                           (uint16_t *)output->data + (size_t)pixel * channels);
        return;
    }
    prt_transpose_kernels_for(prt_simd_isa(step))
        ->zip(prt_matrix_at(even, first, 0), prt_matrix_at(odd, first, 0),
              prt_contiguous_matrix((float *)output->data + first * channels, end - first, channels));
}

static prt_status run_channel_shuffle(prt_step *step)
{
    const prt_tensor *output = step->call.outputs[0];
    const size_t channels = (size_t)output->shape.dims[channel_axis(&step->call)];

    prt_simd_split(step, prt_tensor_count(output) / channels, 1,
                   prt_copy_cycles(prt_tensor_bytes(output), channels * sizeof(float)), zip_pixels, step);
    return PRT_OK;
}

bool prt_shuffles_innermost_axis(const prt_call *call)
{
    if (call->node->op != &prt_operator_internal_ChannelShuffle)
        return false;
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i]->strides[channel_axis(call)] == 1)
            return true;
    return false;
}

const char *prt_simd_claim_channel_shuffle(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "channel_shuffle", .run = run_channel_shuffle};
    const prt_call *call = &step->call;
    const size_t axis = channel_axis(call), rank = call->outputs[0]->shape.rank;
    prt_layout_request *request = &claim->outputs[0];
    prt_matrix pixels;

    if (call->input_count != 2 || call->inputs[0]->shape.dims[axis] < PRT_MAX_LANES)
        return "the simd kernel shuffles two groups, of at least a vector each";
    request->layout = PRT_LAYOUT_ORDER;
    for (size_t position = 0; position + 1 < rank; position++)
        request->order[position] = (uint8_t)(position < axis ? position : position + 1);
    request->order[rank - 1] = (uint8_t)axis;
    for (size_t i = 0; i < call->input_count; i++)
        claim->inputs[i] = as_pixels(call, i, &pixels) ? (prt_layout_request){.layout = PRT_LAYOUT_ANY} : *request;
    claim->kernel = &kernel;
    return prt_simd_refuse_unless_floats(step);
}
