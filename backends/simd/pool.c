/* MaxPool and AveragePool. A window that covers the whole input is a reduction, in any layout. */
#include "kernels/ops/pool.h"
#include "backends/simd/axes.h"
#include "backends/simd/conv.h"
#include "backends/simd/integer.h"

static bool covers_input(const prt_window *window)
{
    for (size_t index = 0; index < window->rank; index++) {
        const prt_window_axis *axis = &window->axes[index];

        if (axis->kernel != axis->input || axis->dilation != 1 || axis->pad_begin != 0 || axis->output != 1)
            return false;
    }
    return true;
}

static uint32_t spatial_axes(const prt_step *step)
{
    return prt_axis_range(2, step->call.inputs[0]->shape.rank);
}

static prt_status run_global_pool(prt_step *step)
{
    const prt_pool_params *params = step->call.params;

    prt_run_fold(step, spatial_axes(step), params->kind == PRT_POOL_MAX ? PRT_FOLD_MAX : PRT_FOLD_SUM,
                 params->kind == PRT_POOL_AVERAGE);
    return PRT_OK;
}

static void pool_lines(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_pool_params *params = step->call.params;
    const prt_pool_geometry *geometry = step->call.geometry;
    const prt_sliding_kernels *kernels = prt_sliding_kernels_for(prt_simd_isa(step));
    const prt_images input = prt_images_of(step->call.inputs[0]);
    const float **lines = (const float **)prt_simd_scratch(step, worker);
    prt_window_2d window;

    prt_window_as_2d(&geometry->window, &window);

    const prt_window_axis *height = &window.height;
    prt_line_job job = prt_line_job_for(&window.width, geometry->channels, input.pixel_stride);

    job.lines = lines;
    job.counted_begin = params->count_padding ? -window.width.pad_begin : 0;
    job.counted_end = window.width.input + (params->count_padding ? window.width.pad_end : 0);
    for (size_t line = first; line < end; line++) {
        const float *image = input.data + (ptrdiff_t)(line / (size_t)height->output) * input.image_stride;
        const prt_line_span span = prt_line_span_of(height, line);

        for (ptrdiff_t index = 0; index < span.count; index++)
            lines[index] = image + (span.first + index * height->dilation) * input.line_stride;
        job.line_count = (size_t)span.count;
        job.counted_lines = params->count_padding
                                ? prt_taps_before(span.first - span.skipped * height->dilation,
                                                  height->input + height->pad_end, height->kernel, height->dilation)
                                : span.count;
        job.output = (float *)step->call.outputs[0]->data + line * (size_t)job.output_width * job.channels;
        (params->kind == PRT_POOL_MAX ? kernels->maximum : kernels->average)(&job);
    }
}

static prt_status bind_pool(prt_step *step)
{
    const prt_pool_geometry *geometry = step->call.geometry;
    prt_window_2d window;

    prt_window_as_2d(&geometry->window, &window);
    return prt_simd_reserve(step, (size_t)PRT_MIN(window.height.kernel, window.height.input) * PRT_FLOATS_PER_POINTER);
}

static prt_status run_pool(prt_step *step)
{
    const prt_pool_geometry *geometry = step->call.geometry;
    const size_t vectors = prt_tensor_count(step->call.outputs[0]) / prt_simd_processor(step)->lanes;
    prt_window_2d window;

    prt_window_as_2d(&geometry->window, &window);
    prt_simd_split(step, geometry->batch * (size_t)window.height.output, 1,
                   vectors * prt_window_taps(&geometry->window), pool_lines, step);
    return PRT_OK;
}

const char *prt_simd_claim_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel global = {.name = "pool_global", .run = run_global_pool};
    static const prt_kernel sliding = {.name = "pool", .bind = bind_pool, .run = run_pool};
    const prt_pool_params *params = step->call.params;
    const prt_pool_geometry *geometry = step->call.geometry;
    const char *reason = prt_simd_refuse_unless_bare(step);

    if (prt_type_in(step->call.inputs[0]->type, PRT_BYTE_TYPES))
        return prt_simd_claim_byte_pool(step, claim);
    if (reason)
        return reason;
    if (params->kind == PRT_POOL_LP || prt_output(&step->call, 1))
        return "simd lacks LpPool, and MaxPool's indices";
    if (covers_input(&geometry->window)) {
        claim->kernel = &global;
        prt_claim_fold(step, spatial_axes(step), claim);
        return NULL;
    }
    if (geometry->window.rank > 2)
        return "the simd kernel is for one or two spatial axes";
    if (!params->count_padding && !params->window.ceil_mode && prt_simd_defer_to_xnnpack(step))
        return prt_simd_defer_to_xnnpack(step);
    claim->kernel = &sliding;
    claim->inputs[0].layout = prt_images_layout(step->call.inputs[0]);
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return NULL;
}
