/* A chain of elementwise stages, which becomes part of a kernel's source: see kernels/opencl/common/functions.cl. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_EPILOGUE_H
#define PRT_BACKENDS_OPENCL_LAUNCH_EPILOGUE_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/elementwise/epilogue.h"

enum { PRT_CL_MAX_OPERANDS = PRT_MAX_LOOP_TENSORS - 1, PRT_CL_NO_OPERAND = -1 };

typedef struct prt_cl_operand {
    prt_cl_slot slot;
    int64_t strides[PRT_MAX_RANK]; /* along the axes of whatever the chain is applied to */
} prt_cl_operand;

/* value = function(value, y), where y is an operand or the scalar. Numbers are arguments, and cost no new program. */
typedef struct prt_cl_stage {
    const char *function;
    int operand;
    bool reversed;
    prt_cl_stage_constants constants;
} prt_cl_stage;

typedef struct prt_cl_chain {
    size_t stage_count, operand_count;
    prt_cl_stage stages[PRT_CL_MAX_STAGES];
    prt_cl_operand operands[PRT_CL_MAX_OPERANDS];
} prt_cl_chain;

/* The caller sees to it that there is room. Adding an operand gives its number; `strides` are `rank` numbers. */
int prt_cl_add_operand(prt_cl_chain *chain, prt_cl_slot slot, const int64_t *strides, size_t rank);
int prt_cl_add_broadcast_input(prt_cl_chain *chain, const prt_step *step, size_t input, const prt_shape *shape);
prt_cl_stage *prt_cl_add_stage(prt_cl_chain *chain, const char *function, int operand);

/* Adds a function of kernels/ops/elementwise/elementwise.h, in the cheapest form that gives the same result. */
void prt_cl_add_function(prt_cl_chain *chain, const prt_stage *stage, int operand);

/* Adds the node's epilogue, if it has one, with strides along the axes of output 0. */
void prt_cl_add_epilogue(prt_cl_chain *chain, const prt_step *step);

/* Declares the operands as the kernel's last tensors, writes the stages, and fills in their constants. */
void prt_cl_write_chain(prt_cl_builder *builder, const prt_cl_chain *chain, prt_cl_stage_constants *constants);

/* Likewise for a kernel that uses epilogue.cl. The operands' axis `row_axis` is the rows, and the next the columns. */
void prt_cl_write_epilogue(prt_cl_builder *builder, const prt_cl_chain *chain, size_t row_axis,
                           prt_cl_epilogue *record);

/* ---- Chains as jobs of their own ---- */

typedef struct prt_cl_map {
    prt_cl_slot output;
    prt_shape shape;
    const int64_t *strides; /* the output's, which is dense */
    prt_type number;        /* what the chain computes in, as prt_cl_compute_in takes it */
    bool is_scalar;         /* the expressions do not work on vectors */
    const char *first;      /* the expression that the chain begins with; NULL for operand 0 */
    prt_cl_chain chain;
} prt_cl_map;

/* Begins a map in floats onto the step's output 0. */
void prt_cl_begin_map(prt_cl_map *map, const prt_step *step);
PRT_MUST_USE prt_status prt_cl_add_map(prt_step *step, const prt_cl_map *map);

/* A strided copy, which converts between float and half where the two are stored differently. */
PRT_MUST_USE prt_status prt_cl_add_copy(prt_step *step, prt_cl_slot target, prt_cl_slot source, const prt_copy *copy);

#endif
