/* The Reduce operators in the types, shapes and forms that the float32 micro-kernels leave. */
#include "kernels/ops/reduce/reduce.h"

#include <float.h>

#include "backends/simd/blocks/fold.h"
#include "backends/simd/blocks/program.h"
#include "backends/simd/halves/halves.h"
#include "backends/simd/layouts.h"
#include "backends/simd/ops/reduce.h"

static const struct {
    uint8_t map, combine, last;
} methods[] = {
    [PRT_REDUCE_SUM] = {PRT_IDENTITY, PRT_ADD, PRT_IDENTITY},
    [PRT_REDUCE_MEAN] = {PRT_IDENTITY, PRT_ADD, PRT_DIV},
    [PRT_REDUCE_MAX] = {PRT_IDENTITY, PRT_MAXIMUM, PRT_IDENTITY},
    [PRT_REDUCE_MIN] = {PRT_IDENTITY, PRT_MINIMUM, PRT_IDENTITY},
    [PRT_REDUCE_PROD] = {PRT_IDENTITY, PRT_MUL, PRT_IDENTITY},
    [PRT_REDUCE_L1] = {PRT_ABS, PRT_ADD, PRT_IDENTITY},
    [PRT_REDUCE_L2] = {PRT_MUL, PRT_ADD, PRT_SQRT},
    [PRT_REDUCE_SUM_SQUARE] = {PRT_MUL, PRT_ADD, PRT_IDENTITY},
    [PRT_REDUCE_LOG_SUM] = {PRT_IDENTITY, PRT_ADD, PRT_LOG},
    [PRT_REDUCE_LOG_SUM_EXP] = {PRT_IDENTITY, PRT_ADD, PRT_LOG},
};

static prt_reduction reduction_of(const prt_step *step)
{
    return PRT_PARAMS(&step->call, prt_reduce_params)->reduction;
}

static prt_fold fold_of(const prt_step *step)
{
    return (prt_fold){.map = methods[reduction_of(step)].map, .combine = methods[reduction_of(step)].combine};
}

/* An integer sum may wrap in a narrow type, unless something is still to be computed from it. */
static prt_type total_type(const prt_step *step)
{
    const prt_elementwise_function last = methods[reduction_of(step)].last;
    prt_type type = step->call.inputs[0]->type;

    if (!prt_type_is_float(type) && last == PRT_DIV)
        type = type == PRT_UINT64 ? PRT_UINT64 : PRT_INT64;
    else if (!prt_type_is_float(type) && last != PRT_IDENTITY)
        type = PRT_FLOAT64;
    return prt_fold_type(prt_simd_isa(step), fold_of(step), type);
}

/* The offsets of the workspace's parts, after the fold's spare memory. Totals of the output's type are kept in it. */
typedef struct workspace_parts {
    size_t totals, shifts, powers, end;
} workspace_parts;

static workspace_parts parts_of(const prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    const size_t results = prt_array_bytes(prt_tensor_count(output));
    const bool has_powers = reduction_of(step) == PRT_REDUCE_LOG_SUM_EXP;
    workspace_parts parts = {.totals =
                                 prt_fold_spare_bytes(input, PRT_GEOMETRY(&step->call, prt_reduce_geometry)->axes)};

    parts.shifts = prt_saturating_add(parts.totals, total_type(step) == output->type ? 0 : results);
    parts.powers = prt_saturating_add(parts.shifts, has_powers ? results : 0);
    parts.end = prt_saturating_add(parts.powers, has_powers ? prt_array_bytes(prt_tensor_count(input)) : 0);
    return parts;
}

static prt_status bind_reduce(prt_step *step)
{
    step->workspace_bytes = PRT_MAX(parts_of(step).end, 1);
    return step->workspace_bytes > PTRDIFF_MAX ? prt_out_of_memory(step->call.error) : PRT_OK;
}

/* Gives exp(x - shift), where a shift is the maximum, or the nearest finite number to that. */
static void exponentiate(const prt_step *step, uint32_t axes, const prt_tensor *shifts, const prt_tensor *powers)
{
    const double largest = shifts->type == PRT_FLOAT32 ? FLT_MAX : DBL_MAX;
    prt_block_program program;

    prt_fold_axes(step, (prt_fold){.combine = PRT_MAXIMUM}, step->call.inputs[0], axes, shifts, step->workspace->data);
    prt_program_begin(&program, step, shifts, shifts);
    prt_program_apply_scalar(&program, PRT_MAXIMUM, -largest);
    prt_program_apply_scalar(&program, PRT_MINIMUM, largest);
    prt_program_run(&program);

    prt_program_begin(&program, step, powers, step->call.inputs[0]);
    prt_program_cast(&program, shifts->type);
    prt_program_apply(&program, PRT_SUB, shifts);
    prt_program_apply(&program, PRT_EXP, NULL);
    prt_program_run(&program);
}

static prt_status run_reduce(prt_step *step)
{
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(&step->call, prt_reduce_geometry);
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    const prt_elementwise_function last = methods[reduction_of(step)].last;
    const bool has_powers = reduction_of(step) == PRT_REDUCE_LOG_SUM_EXP;
    const workspace_parts parts = parts_of(step);
    const prt_type type = total_type(step);
    char *workspace = step->workspace->data;
    const prt_tensor results = prt_folded_tensor(input, geometry->axes, output->type, output->data);
    prt_tensor totals = results, shifts = results, terms = *input;
    prt_block_program program;

    totals.type = shifts.type = type;
    if (type != output->type)
        totals.data = workspace + parts.totals;
    if (has_powers) {
        shifts.data = workspace + parts.shifts;
        terms = prt_folded_tensor(input, 0, type, workspace + parts.powers);
        exponentiate(step, geometry->axes, &shifts, &terms);
    }
    prt_fold_axes(step, fold_of(step), &terms, geometry->axes, &totals, workspace);
    if (type == output->type && last == PRT_IDENTITY)
        return PRT_OK;

    prt_program_begin(&program, step, &results, &totals);
    if (last == PRT_DIV)
        prt_program_apply_scalar(&program, PRT_DIV, (double)geometry->length);
    else if (last != PRT_IDENTITY)
        prt_program_apply(&program, last, NULL);
    if (has_powers)
        prt_program_apply(&program, PRT_ADD, &shifts);
    prt_program_run(&program);
    return PRT_OK;
}

const char *prt_simd_claim_any_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "reduce_blocks", .bind = bind_reduce, .run = run_reduce};
    const prt_tensor *input = step->call.inputs[0];
    const uint32_t axes = PRT_GEOMETRY(&step->call, prt_reduce_geometry)->axes;

    if (prt_simd_may_use_halves(step) && PRT_PARAMS(&step->call, prt_reduce_params)->reduction == PRT_REDUCE_MEAN &&
        prt_simd_claim_half_average(step, axes, claim))
        return NULL;
    if (prt_axes_suit_vectors(input, axes) && !prt_simd_claim_reduce(step, claim))
        return NULL;
    if (prt_tensor_count(input) == 0)
        return "an input is empty";
    if (total_type(step) == PRT_UNDEFINED)
        return "simd lacks this reduction for the type";
    claim->kernel = &kernel;
    claim->inputs[0] = prt_layout_like(input);
    prt_simd_follow_reduced_input(step, axes, claim);
    return NULL;
}

PRT_CLAIM(REDUCE, prt_simd_claim_any_reduce);
