/* Checks that relate one input of a node to others. Each passes for an omitted input. */
#ifndef PRT_KERNELS_OPS_COMMON_EXPECT_H
#define PRT_KERNELS_OPS_COMMON_EXPECT_H

#include "runtime/interface/operator.h"

/* `what` is the input's name in the specification. */
PRT_MUST_USE static inline prt_status prt_expect_shape(prt_call *call, const prt_tensor *input, const char *what,
                                                       const prt_shape *shape)
{
    if (!input || prt_shape_equal(&input->shape, shape))
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but %s is needed", what,
                    prt_shape_text(&input->shape).text, prt_shape_text(shape).text);
}

/* The input must broadcast to `shape` without enlarging it. */
PRT_MUST_USE static inline prt_status prt_expect_broadcast(prt_call *call, const prt_tensor *input, const char *what,
                                                           const prt_shape *shape)
{
    prt_shape both;

    if (!input || (prt_shape_broadcast(&input->shape, shape, &both) && prt_shape_equal(&both, shape)))
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, which does not broadcast to %s", what,
                    prt_shape_text(&input->shape).text, prt_shape_text(shape).text);
}

/* The input has the type of input 0. */
PRT_MUST_USE static inline prt_status prt_expect_like_first(prt_call *call, size_t index, const char *what)
{
    return prt_expect_type(call, index, what, PRT_TYPE(call->inputs[0]->type));
}

/* The input has the type of input 0, and this shape. */
PRT_MUST_USE static inline prt_status prt_expect_operand(prt_call *call, size_t index, const char *what,
                                                         const prt_shape *shape)
{
    PRT_TRY(prt_expect_like_first(call, index, what));
    return prt_expect_shape(call, prt_input(call, index), what, shape);
}

#endif
