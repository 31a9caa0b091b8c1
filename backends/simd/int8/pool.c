/* Maxima and averages of 8-bit tensors, channels last. */
#include "backends/simd/int8/int8.h"
#include "kernels/ops/quantized/qlinear.h"

typedef struct pool_job {
    const prt_step *step;
    prt_window_2d window;
    prt_byte_source source;
    bool averages, count_padding;
    float input_scale;
    prt_quantization result;
} pool_job;

/* A global pool of any rank is one row. */
static bool window_of(const prt_call *call, const prt_pool_params *params, prt_window_2d *plane)
{
    const prt_window *window = &((const prt_pool_geometry *)call->geometry)->window;
    const int64_t size = (int64_t)prt_window_input_size(window);
    const prt_window whole = {1, {{.input = size, .output = 1, .kernel = size, .stride = 1, .dilation = 1}}};

    return prt_window_as_2d(params->is_global ? &whole : window, plane);
}

/* The taps of one window along one axis. */
typedef struct reach {
    int64_t first; /* the input position of the first that is inside */
    size_t inside, with_padding;
} reach;

static int64_t taps_before(const prt_window_axis *axis, int64_t start, int64_t limit)
{
    const int64_t distance = PRT_MAX(limit - start, 0);

    return PRT_MIN(axis->dilation == 1 ? distance : (distance + axis->dilation - 1) / axis->dilation, axis->kernel);
}

static reach reach_of(const prt_window_axis *axis, int64_t position)
{
    const int64_t start = position * axis->stride - axis->pad_begin, skipped = taps_before(axis, start, 0);
    const int64_t inside = taps_before(axis, start, axis->input) - skipped;

    return (reach){inside > 0 ? start + skipped * axis->dilation : 0, (size_t)inside,
                   (size_t)taps_before(axis, start, axis->input + axis->pad_end)};
}

static void pool_rows(void *data, size_t worker, size_t first, size_t end)
{
    const pool_job *job = data;
    const prt_window_axis *height = &job->window.height, *width = &job->window.width;
    const prt_byte_kernels *kernels = prt_step_byte_kernels(job->step);
    const size_t channels = ((const prt_pool_geometry *)job->step->call.geometry)->channels;
    uint8_t *target = (uint8_t *)job->step->call.outputs[0]->data + first * (size_t)width->output * channels;
    prt_byte_window window = {.source = job->source,
                              .row_step = (size_t)(height->dilation * width->input) * channels,
                              .column_step = (size_t)width->dilation * channels,
                              .channels = channels};

    (void)worker;
    for (int64_t line = (int64_t)first; line < (int64_t)end; line++) {
        const reach rows = reach_of(height, line % height->output);
        const int64_t top = line / height->output * height->input + rows.first;

        for (int64_t x = 0; x < width->output; x++, target += channels) {
            const reach columns = reach_of(width, x);
            const size_t divisor =
                job->count_padding ? rows.with_padding * columns.with_padding : rows.inside * columns.inside;

            window.source.data = job->source.data + (size_t)(top * width->input + columns.first) * channels;
            window.rows = rows.inside;
            window.columns = columns.inside;
            if (job->averages)
                kernels->average(&window, job->input_scale / (job->result.scale * (float)PRT_MAX(divisor, 1)),
                                 &job->result, target);
            else
                kernels->maximum(&window, target);
        }
    }
}

static void run_job(pool_job *job, const prt_pool_params *params)
{
    const prt_call *call = &job->step->call;
    const prt_pool_geometry *geometry = call->geometry;

    window_of(call, params, &job->window);
    job->count_padding = params->count_padding;
    prt_simd_split(job->step, geometry->batch * (size_t)job->window.height.output, 1,
                   prt_tensor_count(call->outputs[0]) * prt_window_taps(&geometry->window) / 16, pool_rows, job);
}

static prt_status run_maximum(prt_step *step)
{
    run_job(&(pool_job){.step = step, .source = prt_byte_source_of(step->call.inputs[0], 0)}, step->call.params);
    return PRT_OK;
}

static prt_status run_average(prt_step *step)
{
    const prt_quantization source = prt_operand_quantization(&step->call, 0);
    pool_job job = {.step = step,
                    .source = prt_byte_source_of(step->call.inputs[0], source.zero_point),
                    .averages = true,
                    .input_scale = source.scale,
                    .result = prt_result_quantization(&step->call)};

    run_job(&job, &((const prt_integer_params *)step->call.params)->pool);
    return PRT_OK;
}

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

const char *prt_simd_claim_byte_pool(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &maximum_kernel;
    if (prt_output(&step->call, 1))
        return "the positions of the maxima are wanted";
    return claim_pool(&step->call, step->call.params, PRT_LAYOUT_CHANNELS_LAST, claim);
}

const char *prt_simd_claim_integer_pool(const prt_step *step, prt_claim *claim)
{
    const prt_integer_params *params = step->call.params;
    const char *refusal = prt_integer_refusal(&step->call);

    claim->kernel = &average_kernel;
    return refusal ? refusal
                   : claim_pool(&step->call, &params->pool,
                                params->channels_last ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_CHANNELS_LAST, claim);
}

PRT_CLAIM(INTEGER_POOL, prt_simd_claim_integer_pool);
