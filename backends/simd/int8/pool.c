/* MaxPool and AveragePool of 8-bit tensors, channels-last, and the averages of whole planes. */
#include "backends/simd/int8/int8.h"
#include "backends/simd/planes/planes.h"
#include "kernels/ops/quantized/qlinear.h"
#include "kernels/simd/depthwise_pool.h"

typedef struct pool_args {
    const prt_step *step;
    prt_window_2d window;
    prt_int8_source source;
    bool averages, count_padding;
    float input_scale;
    prt_quantization result;
} pool_args;

/* A global pool of any rank is one row. */
static bool window_of(const prt_call *call, const prt_pool_params *params, prt_window_2d *plane)
{
    const prt_window *window = &PRT_GEOMETRY(call, prt_pool_geometry)->window;
    const int64_t size = (int64_t)prt_window_input_size(window);
    const prt_window whole = {1, {{.input = size, .output = 1, .kernel = size, .stride = 1, .dilation = 1}}};

    return prt_window_as_2d(params->is_global ? &whole : window, plane);
}

/* The taps of one window along one axis. */
typedef struct axis_taps {
    int64_t first; /* the input position of the first that is inside */
    size_t inside, with_padding;
} axis_taps;

static int64_t taps_before(const prt_window_axis *axis, int64_t start, int64_t limit)
{
    return prt_taps_before(start, limit, axis->kernel, axis->dilation);
}

static axis_taps taps_at(const prt_window_axis *axis, int64_t position)
{
    const int64_t start = position * axis->stride - axis->pad_begin, skipped = taps_before(axis, start, 0);
    const int64_t inside = taps_before(axis, start, axis->input) - skipped;

    return (axis_taps){inside > 0 ? start + skipped * axis->dilation : 0, (size_t)inside,
                       (size_t)taps_before(axis, start, axis->input + axis->pad_end)};
}

static void pool_rows(void *data, size_t worker, size_t first, size_t end)
{
    const pool_args *args = data;
    const prt_window_axis *height = &args->window.height, *width = &args->window.width;
    const prt_int8_kernels *kernels = prt_int8_kernels_of(args->step);
    const size_t channels = PRT_GEOMETRY(&args->step->call, prt_pool_geometry)->channels;
    uint8_t *target = (uint8_t *)args->step->call.outputs[0]->data + first * (size_t)width->output * channels;
    prt_int8_pool_args window = {.source = args->source,
                                 .row_step = (size_t)(height->dilation * width->input) * channels,
                                 .column_step = (size_t)width->dilation * channels,
                                 .channels = channels};

    (void)worker;
    for (int64_t line = (int64_t)first; line < (int64_t)end; line++) {
        const axis_taps rows = taps_at(height, line % height->output);
        const int64_t top = line / height->output * height->input + rows.first;

        for (int64_t x = 0; x < width->output; x++, target += channels) {
            const axis_taps columns = taps_at(width, x);
            const size_t divisor =
                args->count_padding ? rows.with_padding * columns.with_padding : rows.inside * columns.inside;

            window.source.data = args->source.data + (size_t)(top * width->input + columns.first) * channels;
            window.rows = rows.inside;
            window.columns = columns.inside;
            if (args->averages)
                kernels->average_pool(&window, args->input_scale / (args->result.scale * (float)PRT_MAX(divisor, 1)),
                                      &args->result, target);
            else
                kernels->max_pool(&window, target);
        }
    }
}

static void run_pool(pool_args *args, const prt_pool_params *params)
{
    const prt_call *call = &args->step->call;
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);

    window_of(call, params, &args->window);
    args->count_padding = params->count_padding;
    prt_simd_split(args->step, geometry->batch * (size_t)args->window.height.output, 1,
                   prt_tensor_count(call->outputs[0]) * prt_window_taps(&geometry->window) / PRT_INT8_POOL_PER_CYCLE,
                   pool_rows, args);
}

static prt_status run_maximum(prt_step *step)
{
    pool_args args = {.step = step, .source = prt_int8_source_of(step->call.inputs[0], 0)};

    run_pool(&args, PRT_PARAMS(&step->call, prt_pool_params));
    return PRT_OK;
}

static prt_status run_average(prt_step *step)
{
    const prt_quantization source = prt_operand_quantization(&step->call, 0);
    pool_args args = {.step = step,
                      .source = prt_int8_source_of(step->call.inputs[0], source.zero_point),
                      .averages = true,
                      .input_scale = source.scale,
                      .result = prt_result_quantization(&step->call)};

    run_pool(&args, &PRT_PARAMS(&step->call, prt_integer_params)->pool);
    return PRT_OK;
}

static void average_planes(void *data, size_t worker, size_t first, size_t end)
{
    enum { BLOCK = 256 };
    const prt_step *step = data;
    const prt_call *call = &step->call;
    const prt_quantization operand = prt_operand_quantization(call, 0);
    const prt_int8_source source = prt_int8_source_of(call->inputs[0], operand.zero_point);
    const size_t size = prt_pool_reduction_length(call);
    prt_quantization result = prt_result_quantization(call);
    const float multiplier = operand.scale / (result.scale * (float)size);
    int32_t sums[BLOCK];
    float averages[BLOCK + PRT_MAX_LANES] = {0};

    (void)worker;
    result.scale = 1;
    for (; first < end; first += BLOCK) {
        const size_t count = PRT_MIN(end - first, BLOCK);

        prt_plane_kernels_of(step)->sum_bytes(source.data + first * size, source.flip, count, size, sums);
        for (size_t plane = 0; plane < count; plane++)
            averages[plane] = (float)(sums[plane] - source.zero_point * (int32_t)size) * multiplier;
        prt_int8_kernels_of(step)->quantize(averages, count, &result, (uint8_t *)call->outputs[0]->data + first);
    }
}

static prt_status run_plane_average(prt_step *step)
{
    prt_simd_split(step, prt_tensor_count(step->call.outputs[0]), 1,
                   prt_tensor_count(step->call.inputs[0]) / PRT_INT8_POOL_PER_CYCLE, average_planes, step);
    return PRT_OK;
}

static const prt_kernel plane_average_kernel = {.name = "int8_average_planes", .run = run_plane_average};
static const prt_kernel maximum_kernel = {.name = "int8_max_pool", .run = run_maximum};
static const prt_kernel average_kernel = {.name = "int8_average_pool", .run = run_average};

static const char *claim_pool(const prt_call *call, const prt_pool_params *params, prt_layout layout, prt_claim *claim)
{
    prt_window_2d window;

    if (!window_of(call, params, &window))
        return "the window has more than two axes";
    if (prt_tensor_count(call->inputs[0]) == 0)
        return "the input is empty";
    if (prt_pool_reduction_length(call) > INT32_MAX / UINT8_MAX)
        return "the sums are so long that they could overflow 32 bits";
    claim->inputs[0].layout = claim->outputs[0].layout = layout;
    return NULL;
}

const char *prt_simd_claim_int8_max_pool(const prt_step *step, prt_claim *claim)
{
    if (prt_simd_claim_plane_pool(step, claim))
        return NULL;
    claim->kernel = &maximum_kernel;
    if (prt_output(&step->call, 1))
        return "the positions of the maxima are wanted";
    return claim_pool(&step->call, PRT_PARAMS(&step->call, prt_pool_params), PRT_LAYOUT_CHANNELS_LAST, claim);
}

const char *prt_simd_claim_integer_pool(const prt_step *step, prt_claim *claim)
{
    const prt_integer_params *params = PRT_PARAMS(&step->call, prt_integer_params);
    const char *refusal = prt_integer_refusal(&step->call);
    const prt_layout layout = params->channels_last ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_CHANNELS_LAST;

    if (!refusal && !params->channels_last && params->pool.is_global &&
        prt_chooses_planes(step, false, prt_tensor_is_contiguous(step->call.inputs[0]))) {
        claim->kernel = &plane_average_kernel;
        return claim_pool(&step->call, &params->pool, PRT_LAYOUT_CONTIGUOUS, claim);
    }
    if (!refusal && !params->channels_last && !params->pool.is_global && prt_simd_claim_plane_pool(step, claim))
        return NULL;
    claim->kernel = &average_kernel;
    return refusal ? refusal : claim_pool(&step->call, &params->pool, layout, claim);
}

PRT_CLAIM(INTEGER_POOL, prt_simd_claim_integer_pool);
