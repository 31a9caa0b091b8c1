/* A chain of elementwise stages that a fused node applies to its float32 output 0 before storing it. */
#ifndef PRT_KERNELS_OPS_ELEMENTWISE_EPILOGUE_H
#define PRT_KERNELS_OPS_ELEMENTWISE_EPILOGUE_H

#include "kernels/ops/elementwise/elementwise.h"

enum { PRT_MAX_STAGES = 8 };

typedef enum prt_operand_source {
    PRT_OPERAND_NONE = 0, /* the function has one operand */
    PRT_OPERAND_SCALAR,   /* `scalar` */
    PRT_OPERAND_INPUT     /* extra input number `input`: float32, and it broadcasts to the output as in NumPy */
} prt_operand_source;

/* value = function(value, operand), or function(operand, value) if reversed. The function is one that
 * prt_function_is_stage accepts. A clip has its bounds in alpha and beta, which may be infinite. */
typedef struct prt_stage {
    prt_elementwise_function function;
    prt_operand_source source;
    float scalar;
    size_t input;
    bool reversed;
    float alpha, beta;
} prt_stage;

typedef struct prt_epilogue {
    size_t count;
    prt_stage stages[PRT_MAX_STAGES];
} prt_epilogue;

/* Whether the function takes one or two floats and gives a float. */
bool prt_function_is_stage(prt_elementwise_function function);

/* The tensor of a stage whose source is PRT_OPERAND_INPUT. */
static inline const prt_tensor *prt_stage_operand(const prt_call *call, const prt_stage *stage)
{
    return call->inputs[call->input_count + stage->input];
}

/* Whether the stage is a Relu or a clip, and if so its bounds. */
bool prt_stage_is_clamp(const prt_stage *stage, float *low, float *high);

typedef enum prt_broadcast_kind {
    PRT_BROADCAST_SCALAR = 0, /* one element */
    PRT_BROADCAST_AXIS,       /* varies along exactly one axis of the output, even if the output has no other */
    PRT_BROADCAST_FULL,       /* as many elements as the output */
    PRT_BROADCAST_GENERAL,
    PRT_BROADCAST_INVALID /* does not broadcast to the output */
} prt_broadcast_kind;

/* How an operand covers the output: the first of the above that holds. `axis` is set for PRT_BROADCAST_AXIS. */
prt_broadcast_kind prt_classify_operand(const prt_shape *operand, const prt_shape *output, size_t *axis);

/* Whether output 0 is float32 and every operand is as PRT_OPERAND_INPUT demands. True without an epilogue. */
bool prt_epilogue_fits(const prt_call *call);

#endif
