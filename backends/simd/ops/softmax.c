/* Softmax and LogSoftmax, along any axes and in the layout that the input has. */
#include "kernels/ops/normalization/softmax.h"
#include "backends/simd/blocks/statistics.h"
#include "backends/simd/blocks/widened.h"
#include "backends/simd/ops/arg_reduce.h"
#include "backends/simd/ops/softmax.h"
#include "kernels/simd/softmax.h"

static uint32_t softmax_axes(const prt_step *step)
{
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);

    return prt_axis_range(split->axis, split->end);
}

typedef struct fiber_args {
    const prt_softmax_kernels *kernels;
    prt_extents extents;
    bool logarithm;
    const float *source;
    float *target;
} fiber_args;

/* The range counts fibers. Each is a row if `inner` is 1, and else a column of one of the `outer` matrices. */
static void softmax_range(void *data, size_t worker, size_t first, size_t end)
{
    const fiber_args *fibers = data;
    const prt_softmax_kernels *kernels = fibers->kernels;
    const size_t length = fibers->extents.length, inner = fibers->extents.inner;
    prt_softmax_args args = {.logarithm = fibers->logarithm};

    (void)worker;
    for (size_t count; first < end; first += count) {
        const size_t offset = first / inner * length * inner + first % inner;
        float *target = fibers->target + offset;

        count = inner == 1 ? end - first : PRT_MIN(inner - first % inner, end - first);
        args.target =
            inner == 1
                ? prt_contiguous_matrix(target, count, length)
                : (prt_out_matrix){.data = target, .row_stride = (ptrdiff_t)inner, .rows = length, .columns = count};
        args.source = (prt_matrix){fibers->source + offset, args.target.row_stride, 1};
        (inner == 1 ? kernels->rows : kernels->columns)(&args);
    }
}

void prt_simd_softmax(const prt_step *step, prt_extents extents, bool logarithm, const float *source, float *target)
{
    const size_t count = extents.outer * extents.inner;
    fiber_args args = {.kernels = prt_softmax_kernels_for(prt_simd_isa(step)),
                       .extents = extents,
                       .logarithm = logarithm,
                       .source = source,
                       .target = target};

    prt_simd_split(step, count, extents.inner == 1 ? 1 : PRT_MAX_LANES, count * extents.length * PRT_SOFTMAX_CYCLES,
                   softmax_range, &args);
}

static prt_status run_softmax(prt_step *step)
{
    const prt_call *call = &step->call;

    prt_simd_softmax(step, prt_extents_of(call->inputs[0], softmax_axes(step)),
                     PRT_PARAMS(call, prt_softmax_params)->kind == PRT_LOG_SOFTMAX, call->inputs[0]->data,
                     call->outputs[0]->data);
    return PRT_OK;
}

/* ---- For float64, and for fibers that would leave vectors mostly empty ---- */

static prt_status bind_softmax_blocks(prt_step *step)
{
    return prt_reserve_statistics(step, step->call.inputs[0], softmax_axes(step));
}

static prt_status run_softmax_blocks(prt_step *step)
{
    const prt_statistics parts = prt_statistics_of(step, step->call.inputs[0], softmax_axes(step));
    const prt_tensor maxima = prt_statistic(&parts, 0, parts.x.type), sums = prt_statistic(&parts, 1, parts.x.type);
    const bool takes_logarithm = PRT_PARAMS(&step->call, prt_softmax_params)->kind == PRT_LOG_SOFTMAX;
    prt_block_program program;

    prt_fold_axes(step, (prt_fold){.combine = PRT_MAXIMUM}, &parts.x, parts.axes, &maxima, parts.spare);
    prt_program_begin(&program, step, &parts.y, &parts.x);
    prt_program_apply(&program, PRT_SUB, &maxima);
    prt_program_apply(&program, PRT_EXP, NULL);
    prt_program_run(&program);

    prt_fold_axes(step, (prt_fold){.combine = PRT_ADD}, &parts.y, parts.axes, &sums, parts.spare);
    prt_program_begin(&program, step, &sums, &sums);
    prt_program_apply(&program, takes_logarithm ? PRT_LOG : PRT_RECIPROCAL, NULL);
    prt_program_run(&program);

    prt_program_begin(&program, step, &parts.y, takes_logarithm ? &parts.x : &parts.y);
    if (takes_logarithm)
        prt_program_apply(&program, PRT_SUB, &maxima);
    prt_program_apply(&program, takes_logarithm ? PRT_SUB : PRT_MUL, &sums);
    prt_program_run(&program);
    return PRT_OK;
}

const char *prt_simd_claim_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "softmax", .run = run_softmax};
    static const prt_kernel blocks = {.name = "softmax_blocks", .bind = bind_softmax_blocks, .run = run_softmax_blocks};
    const prt_tensor *input = step->call.inputs[0];

    if (PRT_PARAMS(&step->call, prt_softmax_params)->kind == PRT_HARDMAX) {
        claim->kernel = &prt_hardmax_kernel;
        return NULL;
    }
    if (prt_has_half_tensors(step))
        return prt_simd_claim_widened(step, claim);
    prt_request_axes_together(input, softmax_axes(step), &claim->inputs[0]);
    claim->outputs[0] = claim->inputs[0];
    claim->kernel = input->type == PRT_FLOAT32 && prt_axes_suit_vectors(input, softmax_axes(step)) ? &kernel : &blocks;

    /* LogSoftmax reads a row again after it has written the exponentials. */
    if (claim->kernel == &kernel && PRT_PARAMS(&step->call, prt_softmax_params)->kind == PRT_SOFTMAX &&
        input->shape.rank > 0)
        prt_simd_allow_in_place(claim, (size_t)input->shape.dims[claim->inputs[0].order[input->shape.rank - 1]]);
    return NULL;
}

PRT_CLAIM(SOFTMAX, prt_simd_claim_softmax);
