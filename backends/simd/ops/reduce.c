/* The Reduce operators, along any axes and in the layout that the input has. */
#include "kernels/ops/reduce/reduce.h"
#include "backends/simd/ops/reduce.h"
#include "kernels/simd/elementwise.h"

void prt_simd_follow_reduced_input(const prt_step *step, uint32_t axes, prt_claim *claim)
{
    const prt_tensor *input = step->call.inputs[0];
    const uint32_t dropped = step->call.outputs[0]->shape.rank == input->shape.rank ? 0 : axes;
    size_t count = 0;

    claim->outputs[0].layout = PRT_LAYOUT_ORDER;
    for (size_t index = 0; index < input->shape.rank; index++) {
        const uint8_t axis = claim->inputs[0].order[index];
        const int dropped_before = __builtin_popcount(dropped & prt_axis_range(0, axis));

        if (!(dropped >> axis & 1))
            claim->outputs[0].order[count++] = (uint8_t)(axis - dropped_before);
    }
}

void prt_simd_claim_reduction(const prt_step *step, uint32_t axes, prt_claim *claim)
{
    prt_request_axes_together(step->call.inputs[0], axes, &claim->inputs[0]);
    prt_simd_follow_reduced_input(step, axes, claim);
}

typedef struct reduce_args {
    prt_reduce_kernel *kernel;
    prt_extents extents;
    const float *input;
    float *output;
    float scale;
    const prt_step *step;
} reduce_args;

/* The range counts results. */
static void reduce_range(void *data, size_t worker, size_t first, size_t end)
{
    const reduce_args *args = data;
    const size_t length = args->extents.length, inner = args->extents.inner;

    (void)worker;
    if (inner == 1) {
        args->kernel(&(prt_reduce_args){.source = args->input + first * length,
                                        .row_stride = (ptrdiff_t)length,
                                        .rows = end - first,
                                        .columns = length,
                                        .scale = args->scale,
                                        .results = args->output + first});
        return;
    }
    for (size_t count; first < end; first += count) {
        count = PRT_MIN(inner - first % inner, end - first);
        args->kernel(&(prt_reduce_args){.source = args->input + first / inner * length * inner + first % inner,
                                        .row_stride = (ptrdiff_t)inner,
                                        .rows = length,
                                        .columns = count,
                                        .scale = args->scale,
                                        .results = args->output + first});
    }
}

static bool splits_rows(const prt_step *step, prt_extents extents)
{
    return extents.outer == 1 && extents.inner > 1 &&
           prt_reduction_splits_rows(prt_worker_count(&step->call), extents.length, extents.inner);
}

/* Leaves one row of partial results in the scratch memory of worker number `part`. */
static void reduce_own_rows(void *data, size_t worker, size_t part)
{
    const reduce_args *args = data;
    const size_t parts = prt_worker_count(&args->step->call), inner = args->extents.inner;
    const size_t first = args->extents.length * part / parts, end = args->extents.length * (part + 1) / parts;

    (void)worker;
    args->kernel(&(prt_reduce_args){.source = args->input + first * inner,
                                    .row_stride = (ptrdiff_t)inner,
                                    .rows = end - first,
                                    .columns = inner,
                                    .scale = 1,
                                    .results = prt_simd_scratch(args->step, part)});
}

prt_status prt_simd_bind_reduction(prt_step *step, uint32_t axes)
{
    const prt_extents extents = prt_extents_of(step->call.inputs[0], axes);

    return prt_simd_reserve(step, splits_rows(step, extents) ? extents.inner : 0);
}

void prt_simd_run_reduction(const prt_step *step, uint32_t axes, prt_reduce_op op, bool takes_mean)
{
    const prt_reduce_kernels *kernels = prt_reduce_kernels_for(prt_simd_isa(step));
    const prt_tensor *input = step->call.inputs[0];
    const prt_extents extents = prt_extents_of(input, axes);
    reduce_args args = {.kernel = extents.inner == 1 ? kernels->rows[op] : kernels->columns[op],
                        .extents = extents,
                        .input = input->data,
                        .output = step->call.outputs[0]->data,
                        .scale = takes_mean ? 1 / (float)extents.length : 1,
                        .step = step};

    if (splits_rows(step, extents)) {
        const float *parts = prt_simd_scratch(step, 0);

        prt_parallel_for(&step->call, prt_worker_count(&step->call), reduce_own_rows, &args);
        kernels->columns[op == PRT_REDUCE_OP_SQUARES ? PRT_REDUCE_OP_SUM : op](
            &(prt_reduce_args){.source = parts,
                               .row_stride = prt_simd_scratch(step, 1) - parts,
                               .rows = prt_worker_count(&step->call),
                               .columns = extents.inner,
                               .scale = args.scale,
                               .results = args.output});
        return;
    }

    prt_simd_split(step, extents.outer * extents.inner, extents.inner == 1 ? 1 : PRT_MAX_LANES,
                   prt_tensor_count(input) / PRT_REDUCE_PER_CYCLE, reduce_range, &args);
}

/* PRT_REDUCE_OP_COUNT if there is no micro-kernel. */
static prt_reduce_op op_of(prt_reduction reduction)
{
    switch (reduction) {
    case PRT_REDUCE_SUM:
    case PRT_REDUCE_MEAN:
        return PRT_REDUCE_OP_SUM;
    case PRT_REDUCE_MAX:
        return PRT_REDUCE_OP_MAX;
    case PRT_REDUCE_MIN:
        return PRT_REDUCE_OP_MIN;
    case PRT_REDUCE_L2:
    case PRT_REDUCE_SUM_SQUARE:
        return PRT_REDUCE_OP_SQUARES;
    default:
        return PRT_REDUCE_OP_COUNT;
    }
}

static prt_status bind_reduce(prt_step *step)
{
    return prt_simd_bind_reduction(step, PRT_GEOMETRY(&step->call, prt_reduce_geometry)->axes);
}

static prt_status run_reduce(prt_step *step)
{
    const prt_reduce_params *params = PRT_PARAMS(&step->call, prt_reduce_params);
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(&step->call, prt_reduce_geometry);
    const prt_out_matrix results =
        prt_contiguous_matrix(step->call.outputs[0]->data, 1, prt_tensor_count(step->call.outputs[0]));

    prt_simd_run_reduction(step, geometry->axes, op_of(params->reduction), params->reduction == PRT_REDUCE_MEAN);
    if (params->reduction == PRT_REDUCE_L2)
        prt_elementwise_kernels_for(prt_simd_isa(step))
            ->functions[PRT_SQRT](&(prt_elementwise_args){.target = results, .x = prt_as_input(results)});
    return PRT_OK;
}

const char *prt_simd_claim_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "reduce", .bind = bind_reduce, .run = run_reduce};
    const prt_reduce_params *params = PRT_PARAMS(&step->call, prt_reduce_params);
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(&step->call, prt_reduce_geometry);
    const char *reason = prt_simd_refuse_unless_bare(step);

    if (reason)
        return reason;
    if (op_of(params->reduction) == PRT_REDUCE_OP_COUNT)
        return "simd lacks this reduction";
    claim->kernel = &kernel;
    prt_simd_claim_reduction(step, geometry->axes, claim);
    return NULL;
}
