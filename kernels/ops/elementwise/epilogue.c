/* Tells which functions and operands an epilogue can have. */
#include "kernels/ops/elementwise/epilogue.h"

#include <math.h>

#include "kernels/ops/elementwise/functions.h"

bool prt_function_is_stage(prt_elementwise_function function)
{
    return prt_function_arity(function) <= 2 && prt_type_in(PRT_FLOAT32, prt_function_types(function)) &&
           !prt_function_is_predicate(function);
}

bool prt_stage_is_clamp(const prt_stage *stage, float *low, float *high)
{
    if (stage->function != PRT_RELU && stage->function != PRT_CLIP)
        return false;
    *low = stage->function == PRT_RELU ? 0 : stage->alpha;
    *high = stage->function == PRT_RELU ? INFINITY : stage->beta;
    return true;
}

prt_broadcast_kind prt_classify_operand(const prt_shape *operand, const prt_shape *output, size_t *axis)
{
    size_t varying_count = 0;
    size_t varying = 0;

    if (operand->rank > output->rank)
        return PRT_BROADCAST_INVALID;
    for (size_t own = 0; own < operand->rank; own++) {
        if (operand->dims[own] == 1)
            continue;
        varying = own + output->rank - operand->rank;
        varying_count++;
        if (operand->dims[own] != output->dims[varying])
            return PRT_BROADCAST_INVALID;
    }
    if (varying_count == 0)
        return PRT_BROADCAST_SCALAR;
    if (varying_count == 1) {
        *axis = varying;
        return PRT_BROADCAST_AXIS;
    }
    return prt_shape_count(operand) == prt_shape_count(output) ? PRT_BROADCAST_FULL : PRT_BROADCAST_GENERAL;
}

bool prt_epilogue_fits(const prt_call *call)
{
    const prt_epilogue *epilogue = call->node->epilogue;
    const prt_tensor *output = call->outputs[0];

    if (!epilogue)
        return true;
    for (size_t i = 0; i < epilogue->count; i++) {
        const bool needs_same_shape = prt_function_is_gated(epilogue->stages[i].function);

        if (needs_same_shape && epilogue->stages[i].source != PRT_OPERAND_INPUT)
            return false;
        if (epilogue->stages[i].source != PRT_OPERAND_INPUT)
            continue;

        const prt_tensor *operand = prt_stage_operand(call, &epilogue->stages[i]);
        size_t axis;

        if (operand->type != PRT_FLOAT32 || (needs_same_shape && !prt_shape_equal(&operand->shape, &output->shape)) ||
            prt_classify_operand(&operand->shape, &output->shape, &axis) == PRT_BROADCAST_INVALID)
            return false;
    }
    return output->type == PRT_FLOAT32;
}
