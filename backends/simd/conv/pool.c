/* MaxPool and AveragePool. A window that covers the whole input is a reduction, in any layout. */
#include "kernels/ops/conv/pool.h"
#include "backends/simd/conv/conv.h"
#include "backends/simd/halves/halves.h"
#include "backends/simd/int8/int8.h"
#include "backends/simd/ops/reduce.h"
#include "backends/simd/planes/planes.h"
#include "built_windows.h"

static uint32_t spatial_axes(const prt_step *step)
{
    return prt_axis_range(2, step->call.inputs[0]->shape.rank);
}

static prt_status bind_global_pool(prt_step *step)
{
    return prt_simd_bind_reduction(step, spatial_axes(step));
}

static prt_status run_global_pool(prt_step *step)
{
    const prt_pool_params *params = PRT_PARAMS(&step->call, prt_pool_params);

    prt_simd_run_reduction(step, spatial_axes(step),
                           params->kind == PRT_POOL_MAX ? PRT_REDUCE_OP_MAX : PRT_REDUCE_OP_SUM,
                           params->kind == PRT_POOL_AVERAGE);
    return PRT_OK;
}

typedef struct pool_args {
    const prt_step *step;
    prt_window_2d window;
    prt_window_axis slices;
} pool_args;

static pool_args describe(const prt_step *step)
{
    pool_args args = {.step = step};

    args.slices = prt_split_window(&PRT_GEOMETRY(&step->call, prt_pool_geometry)->window, &args.window);
    return args;
}

/* The taps along one axis that an average divides by. */
static ptrdiff_t counted_taps(const prt_pool_params *params, const prt_window_axis *axis, prt_line_span span)
{
    if (!params->count_padding)
        return span.count;
    return prt_taps_before(span.first - span.skipped * axis->dilation, axis->input + axis->pad_end, axis->kernel,
                           axis->dilation);
}

static void pool_lines(void *data, size_t worker, size_t first, size_t end)
{
    const pool_args *pool = data;
    const prt_call *call = &pool->step->call;
    const prt_pool_params *params = PRT_PARAMS(call, prt_pool_params);
    const prt_depthwise_pool_kernels *kernels = prt_depthwise_pool_kernels_for(prt_simd_isa(pool->step));
    const prt_window_axis *slices = &pool->slices, *height = &pool->window.height, *width = &pool->window.width;
    const prt_images input = prt_images_of(call->inputs[0]);
    const float **lines = (const float **)prt_simd_scratch(pool->step, worker);
    prt_line_args args = prt_line_args_for(width, PRT_GEOMETRY(call, prt_pool_geometry)->channels, input.pixel_stride);

    args.lines = lines;
    args.output_stride = (ptrdiff_t)prt_pixel_stride(call->outputs[0]);
    args.counted_begin = params->count_padding ? -width->pad_begin : 0;
    args.counted_end = width->input + (params->count_padding ? width->pad_end : 0);
    for (size_t line = first; line < end; line++) {
        const size_t slice = line / (size_t)height->output;
        const float *image = input.data + (ptrdiff_t)(slice / (size_t)slices->output) * input.image_stride;
        const prt_line_span deep = prt_line_span_of(slices, slice), down = prt_line_span_of(height, line);

        args.line_count = 0;
        for (ptrdiff_t z = 0; z < deep.count; z++)
            for (ptrdiff_t y = 0; y < down.count; y++)
                lines[args.line_count++] = image + (deep.first + z * slices->dilation) * input.slice_stride +
                                           (down.first + y * height->dilation) * input.line_stride;
        args.counted_lines = counted_taps(params, slices, deep) * counted_taps(params, height, down);
        args.output = (float *)call->outputs[0]->data + (ptrdiff_t)line * args.output_width * args.output_stride;
        (params->kind == PRT_POOL_MAX ? kernels->max_pool : kernels->average_pool)(&args);
    }
}

static prt_status bind_pool(prt_step *step)
{
    const pool_args args = describe(step);
    const int64_t lines =
        PRT_MIN(args.slices.kernel, args.slices.input) * PRT_MIN(args.window.height.kernel, args.window.height.input);

    return prt_simd_reserve(step, (size_t)lines * PRT_FLOATS_PER_POINTER);
}

static prt_status run_pool(prt_step *step)
{
    const prt_pool_geometry *geometry = PRT_GEOMETRY(&step->call, prt_pool_geometry);
    const size_t vectors = prt_tensor_count(step->call.outputs[0]) / prt_simd_processor(step)->lanes;
    pool_args args = describe(step);

    prt_simd_split(step, geometry->batch * (size_t)(args.slices.output * args.window.height.output), 1,
                   vectors * prt_window_taps(&geometry->window), pool_lines, &args);
    return PRT_OK;
}

const char *prt_simd_claim_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel global = {.name = "pool_global", .bind = bind_global_pool, .run = run_global_pool};
    static const prt_kernel windowed = {.name = "pool", .bind = bind_pool, .run = run_pool};
    const prt_pool_params *params = PRT_PARAMS(&step->call, prt_pool_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(&step->call, prt_pool_geometry);
    const char *reason = prt_simd_refuse_unless_bare(step);

    if (PRT_BUILDS_PLANE_POOLS && prt_type_in(step->call.inputs[0]->type, PRT_BYTE_TYPES))
        return prt_simd_claim_int8_max_pool(step, claim);
    if (reason)
        return reason;

    const bool needs_planes = params->kind == PRT_POOL_LP || prt_output(&step->call, 1);

    if ((needs_planes || !prt_window_covers_input(&geometry->window)) && prt_simd_claim_plane_pool(step, claim))
        return NULL;
    if (needs_planes)
        return "the simd kernel lacks this window, power or order of indices";
    if (prt_window_covers_input(&geometry->window)) {
        if (prt_simd_may_use_halves(step) && params->kind == PRT_POOL_AVERAGE &&
            prt_simd_claim_half_average(step, spatial_axes(step), claim))
            return NULL;
        claim->kernel = &global;
        prt_simd_claim_reduction(step, spatial_axes(step), claim);
        return NULL;
    }
    if (!PRT_BUILDS_PLANE_POOLS)
        return "this build has only global pools";
    if (geometry->window.rank > 3)
        return "the simd kernel is for at most three spatial axes";
    claim->kernel = &windowed;
    claim->inputs[0].layout = prt_images_layout(step->call.inputs[0]);
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    claim->output_gaps = PRT_GAPS_BETWEEN_ROWS;
    return NULL;
}

PRT_CLAIM(POOL, prt_simd_claim_pool);
