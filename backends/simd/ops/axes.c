#include "backends/simd/ops/axes.h"

enum { MIN_OWN_ROWS = 16, MIN_OWN_FLOATS = 4096 };

/* False if another axis that is longer than 1 comes between two of them. */
static bool measure(const prt_shape *shape, const uint8_t *order, uint32_t axes, prt_extents *extents)
{
    *extents = (prt_extents){1, 1, 1};
    for (size_t index = 0; index < shape->rank; index++) {
        const size_t length = (size_t)shape->dims[order[index]];

        if (!(axes >> order[index] & 1))
            *(extents->length > 1 ? &extents->inner : &extents->outer) *= length;
        else if (length > 1 && extents->inner > 1)
            return false;
        else
            extents->length *= length;
    }
    return true;
}

void prt_request_axes_together(const prt_tensor *tensor, uint32_t axes, prt_layout_request *want)
{
    uint8_t order[PRT_MAX_RANK];
    prt_extents extents;
    size_t count = 0;

    want->layout = PRT_LAYOUT_ORDER;
    prt_order_of(tensor, want->order);
    if (measure(&tensor->shape, want->order, axes, &extents))
        return;
    prt_order_of(tensor, order);
    for (uint32_t chosen = 0; chosen < 2; chosen++)
        for (size_t index = 0; index < tensor->shape.rank; index++)
            if ((axes >> order[index] & 1) == chosen)
                want->order[count++] = order[index];
}

prt_extents prt_extents_of(const prt_tensor *tensor, uint32_t axes)
{
    uint8_t order[PRT_MAX_RANK];
    prt_extents extents;

    prt_order_of(tensor, order);
    measure(&tensor->shape, order, axes, &extents);
    return extents;
}

void prt_claim_fold(const prt_step *step, uint32_t axes, prt_claim *claim)
{
    const prt_tensor *input = step->call.inputs[0];
    const uint32_t dropped = step->call.outputs[0]->shape.rank == input->shape.rank ? 0 : axes;
    size_t count = 0;

    prt_request_axes_together(input, axes, &claim->inputs[0]);
    claim->outputs[0].layout = PRT_LAYOUT_ORDER;
    for (size_t index = 0; index < input->shape.rank; index++) {
        const uint8_t axis = claim->inputs[0].order[index];

        if (!(dropped >> axis & 1))
            claim->outputs[0].order[count++] = (uint8_t)(axis - __builtin_popcount(dropped & prt_axis_range(0, axis)));
    }
}

typedef struct folding {
    void (*kernel)(const prt_fold_job *job);
    prt_extents extents;
    const float *input;
    float *output;
    float scale;
    const prt_step *step;
} folding;

static void fold_range(void *data, size_t worker, size_t first, size_t end)
{
    const folding *job = data;
    const size_t length = job->extents.length, inner = job->extents.inner;

    (void)worker;
    if (inner == 1) {
        job->kernel(&(prt_fold_job){job->input + first * length, (ptrdiff_t)length, end - first, length, NULL,
                                    job->scale, job->output + first});
        return;
    }
    for (size_t count; first < end; first += count) {
        count = PRT_MIN(inner - first % inner, end - first);
        job->kernel(&(prt_fold_job){job->input + first / inner * length * inner + first % inner, (ptrdiff_t)inner,
                                    length, count, NULL, job->scale, job->output + first});
    }
}

/* The threads that made a channels-last image each hold some of its rows. So each folds its own, which is much less to
 * pass between their caches. */
static bool folds_by_rows(const prt_step *step, prt_extents extents)
{
    const size_t workers = prt_worker_count(&step->call);

    return workers > 1 && extents.outer == 1 && extents.inner > 1 && extents.length >= MIN_OWN_ROWS * workers &&
           extents.length * extents.inner >= MIN_OWN_FLOATS * workers;
}

static void fold_own_rows(void *data, size_t worker, size_t part)
{
    const folding *job = data;
    const size_t parts = prt_worker_count(&job->step->call), inner = job->extents.inner;
    const size_t first = job->extents.length * part / parts, end = job->extents.length * (part + 1) / parts;

    (void)worker;
    job->kernel(&(prt_fold_job){job->input + first * inner, (ptrdiff_t)inner, end - first, inner, NULL, 1,
                                prt_simd_scratch(job->step, part)});
}

prt_status prt_bind_fold(prt_step *step, uint32_t axes)
{
    const prt_extents extents = prt_extents_of(step->call.inputs[0], axes);

    return prt_simd_reserve(step, folds_by_rows(step, extents) ? extents.inner : 0);
}

void prt_run_fold(const prt_step *step, uint32_t axes, prt_fold fold, bool takes_mean)
{
    const prt_statistics_kernels *kernels = prt_statistics_kernels_for(prt_simd_isa(step));
    const prt_tensor *input = step->call.inputs[0];
    const prt_extents extents = prt_extents_of(input, axes);
    folding job = {extents.inner == 1 ? kernels->fold_rows[fold] : kernels->fold_columns[fold],
                   extents,
                   input->data,
                   step->call.outputs[0]->data,
                   takes_mean ? 1 / (float)extents.length : 1,
                   step};

    if (folds_by_rows(step, extents)) {
        const float *parts = prt_simd_scratch(step, 0);

        prt_parallel_for(&step->call, prt_worker_count(&step->call), fold_own_rows, &job);
        kernels->fold_columns[fold == PRT_FOLD_SQUARES ? PRT_FOLD_SUM : fold](
            &(prt_fold_job){parts, prt_simd_scratch(step, 1) - parts, prt_worker_count(&step->call), extents.inner,
                            NULL, job.scale, job.output});
        return;
    }

    prt_simd_split(step, extents.outer * extents.inner, extents.inner == 1 ? 1 : PRT_MAX_LANES,
                   prt_tensor_count(input) / 16, fold_range, &job);
}
