/* Reductions and softmax, along any axes. */
#include "kernels/ops/reduce/reduce.h"
#include "backends/simd/ops/axes.h"
#include "kernels/ops/normalization/softmax.h"
#include "kernels/simd/map.h"

static prt_fold fold_of(prt_reduction reduction)
{
    switch (reduction) {
    case PRT_REDUCE_SUM:
    case PRT_REDUCE_MEAN:
        return PRT_FOLD_SUM;
    case PRT_REDUCE_MAX:
        return PRT_FOLD_MAX;
    case PRT_REDUCE_MIN:
        return PRT_FOLD_MIN;
    case PRT_REDUCE_L2:
    case PRT_REDUCE_SUM_SQUARE:
        return PRT_FOLD_SQUARES;
    default:
        return PRT_FOLD_COUNT;
    }
}

static prt_status bind_reduce(prt_step *step)
{
    return prt_bind_fold(step, ((const prt_reduce_geometry *)step->call.geometry)->axes);
}

static prt_status run_reduce(prt_step *step)
{
    const prt_reduce_params *params = step->call.params;
    const prt_reduce_geometry *geometry = step->call.geometry;
    const prt_block results = {step->call.outputs[0]->data, 0, 1, prt_tensor_count(step->call.outputs[0])};

    prt_run_fold(step, geometry->axes, fold_of(params->reduction), params->reduction == PRT_REDUCE_MEAN);
    if (params->reduction == PRT_REDUCE_L2)
        prt_map_kernels_for(prt_simd_isa(step))
            ->functions[PRT_SQRT](&(prt_map_job){.target = results, .x = prt_block_matrix(results)});
    return PRT_OK;
}

const char *prt_simd_claim_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "reduce", .bind = bind_reduce, .run = run_reduce};
    const prt_reduce_params *params = step->call.params;
    const prt_reduce_geometry *geometry = step->call.geometry;
    const char *reason = prt_simd_refuse_unless_bare(step);

    if (reason)
        return reason;
    if (fold_of(params->reduction) == PRT_FOLD_COUNT)
        return "simd lacks this reduction";
    claim->kernel = &kernel;
    prt_claim_fold(step, geometry->axes, claim);
    return NULL;
}

PRT_CLAIM(REDUCE, prt_simd_claim_reduce);

static uint32_t softmax_axes(const prt_step *step)
{
    const prt_axis_split *split = step->call.geometry;

    return prt_axis_range(split->axis, split->end);
}

static void softmax_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_softmax_params *params = step->call.params;
    const prt_statistics_kernels *kernels = prt_statistics_kernels_for(prt_simd_isa(step));
    const prt_extents extents = prt_extents_of(step->call.inputs[0], softmax_axes(step));
    const size_t length = extents.length, inner = extents.inner;
    prt_softmax_job job = {.logarithm = params->kind == PRT_LOG_SOFTMAX};

    (void)worker;
    for (size_t count; first < end; first += count) {
        const size_t offset = first / inner * length * inner + first % inner;
        float *target = (float *)step->call.outputs[0]->data + offset;

        count = inner == 1 ? end - first : PRT_MIN(inner - first % inner, end - first);
        job.target = inner == 1 ? (prt_block){target, (ptrdiff_t)length, count, length}
                                : (prt_block){target, (ptrdiff_t)inner, length, count};
        job.source = (prt_matrix){(const float *)step->call.inputs[0]->data + offset, job.target.row_stride, 1};
        (inner == 1 ? kernels->softmax_rows : kernels->softmax_columns)(&job);
    }
}

static prt_status run_softmax(prt_step *step)
{
    const prt_extents extents = prt_extents_of(step->call.inputs[0], softmax_axes(step));

    prt_simd_split(step, extents.outer * extents.inner, extents.inner == 1 ? 1 : PRT_MAX_LANES,
                   prt_tensor_count(step->call.inputs[0]), softmax_range, step);
    return PRT_OK;
}

const char *prt_simd_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "softmax", .run = run_softmax};
    const prt_softmax_params *params = step->call.params;
    const char *reason = prt_simd_refuse_unless_bare(step);

    if (reason)
        return reason;
    if (params->kind == PRT_HARDMAX)
        return "simd lacks Hardmax";
    claim->kernel = &kernel;
    prt_request_axes_together(step->call.inputs[0], softmax_axes(step), &claim->inputs[0]);
    claim->outputs[0] = claim->inputs[0];
    return NULL;
}

PRT_CLAIM(SOFTMAX, prt_simd_claim_softmax);
