/* Choosing the code and the type in which an elementwise function of spans is computed. */
#include <string.h>

#include "backends/simd/blocks/block.h"
#include "backends/simd/stage.h"
#include "kernels/ops/elementwise/functions.h"
#include "kernels/simd/baseline/functions.h"

static bool find_for_type(prt_isa isa, prt_type type, prt_span_function *found)
{
    const prt_stage stage = {.function = found->function, .alpha = found->alpha, .beta = found->beta};
    prt_simd_stage prepared;

    found->type = type;
    if (type != PRT_FLOAT32 || !prt_simd_stage_for(isa, &stage, &prepared))
        return prt_find_function_loop(isa, found->function, type, &found->op);
    found->kernel = prepared.kernel;
    found->op.target_size = sizeof(float);
    found->alpha = prepared.alpha;
    found->beta = prepared.beta;
    return true;
}

/* One of the types in which the reference definitions compute. */
static prt_type widest_type(prt_elementwise_function function, prt_type type)
{
    if (prt_type_is_float(type) || !prt_function_has_integer_form(function))
        return PRT_FLOAT64;
    return type == PRT_UINT64 ? PRT_UINT64 : PRT_INT64;
}

prt_span_function prt_find_span_function(prt_isa isa, prt_elementwise_function function, float alpha, float beta,
                                         prt_type type)
{
    prt_span_function found = {.function = function, .alpha = alpha, .beta = beta};

    if (function == PRT_GREATER || function == PRT_GREATER_OR_EQUAL) {
        found.function = function == PRT_GREATER ? PRT_LESS : PRT_LESS_OR_EQUAL;
        found.swaps_operands = true;
    }
    if (find_for_type(isa, type, &found))
        return found;
    if (prt_type_size(type) < sizeof(float) &&
        find_for_type(isa, prt_type_is_float(type) ? PRT_FLOAT32 : PRT_INT32, &found))
        return found;
    if (!find_for_type(isa, widest_type(function, type), &found))
        found.op = (prt_span_op){.target_size = sizeof(double)};
    return found;
}

void prt_apply_span_function(const prt_span_function *function, size_t count, void *target,
                             const void *const operands[PRT_SPAN_OPERANDS])
{
    const void *x = operands[function->swaps_operands], *y = operands[!function->swaps_operands];

    if (function->kernel) {
        function->kernel(&(prt_elementwise_args){.target = prt_contiguous_matrix(target, 1, count),
                                                 .x = {x, 0, 1},
                                                 .y = {y, 0, !function->has_scalar_y},
                                                 .alpha = function->alpha,
                                                 .beta = function->beta});
        return;
    }
    if (function->op.loop) {
        const prt_span_args args = {
            .target = target, .operands = {x, y, operands[2]}, .alpha = function->alpha, .beta = function->beta};

        prt_span_run(&function->op, count, &args);
        return;
    }
    memmove(target, x, count * function->op.target_size);
    if (function->function == PRT_IDENTITY)
        return;
    if (function->type == PRT_FLOAT64)
        prt_apply_function(function->function, function->alpha, function->beta, count, target, y);
    else
        prt_apply_integer_function(function->function, function->type, function->type, count, target, y);
}
