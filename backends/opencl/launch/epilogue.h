/* An epilogue is the elementwise stages that a kernel applies to each result before it stores it. They become part of
 * the kernel's source: see kernels/opencl/common/functions.cl. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_EPILOGUE_H
#define PRT_BACKENDS_OPENCL_LAUNCH_EPILOGUE_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/elementwise/epilogue.h"

enum { PRT_CL_MAX_OPERANDS = PRT_MAX_LOOP_TENSORS - 1, PRT_CL_NO_OPERAND = -1 };

typedef struct prt_cl_operand {
    prt_cl_slot slot;
    int64_t strides[PRT_MAX_RANK]; /* along the axes of whatever the epilogue is applied to */
} prt_cl_operand;

/* value = function(value, y), where y is an operand or the scalar. Numbers are arguments, and cost no new program. */
typedef struct prt_cl_stage {
    const char *function;
    int operand;
    bool reversed;
    prt_cl_stage_constants constants;
} prt_cl_stage;

typedef struct prt_cl_epilogue {
    size_t stage_count, operand_count;
    prt_cl_stage stages[PRT_CL_MAX_STAGES];
    prt_cl_operand operands[PRT_CL_MAX_OPERANDS];
} prt_cl_epilogue;

/* The caller sees to it that there is room. Adding an operand gives its number; `strides` are `rank` numbers. */
int prt_cl_add_operand(prt_cl_epilogue *epilogue, prt_cl_slot slot, const int64_t *strides, size_t rank);
int prt_cl_add_broadcast_input(prt_cl_epilogue *epilogue, const prt_step *step, size_t input, const prt_shape *shape);
prt_cl_stage *prt_cl_add_stage(prt_cl_epilogue *epilogue, const char *function, int operand);

/* Adds a function of kernels/ops/elementwise/elementwise.h, in the cheapest form that gives the same result. */
void prt_cl_add_function(prt_cl_epilogue *epilogue, const prt_stage *stage, int operand);

/* Adds the node's epilogue, if it has one, with strides along the axes of output 0. */
void prt_cl_add_node_epilogue(prt_cl_epilogue *epilogue, const prt_step *step);

/* Declares the operands as the kernel's last tensors, writes the stages, and fills in their constants. */
void prt_cl_write_stages(prt_cl_builder *builder, const prt_cl_epilogue *epilogue, prt_cl_stage_constants *constants);

/* Likewise for a kernel that uses epilogue.cl. The operands' axis `row_axis` is the rows, and the next the columns. */
void prt_cl_write_epilogue(prt_cl_builder *builder, const prt_cl_epilogue *epilogue, size_t row_axis,
                           prt_cl_epilogue_args *record);

#endif
