/* The families that move, convert or select elements, and what their kernels share. */
#ifndef PRT_BACKENDS_SIMD_OPS_MOVEMENT_H
#define PRT_BACKENDS_SIMD_OPS_MOVEMENT_H

#include "backends/simd/claims.h"
#include "kernels/simd/movement.h"

/* For PRT_FAMILY_RESIZE when it only copies elements. */
prt_claim_function prt_simd_claim_nearest_resize;

static inline const prt_movement_kernels *prt_movement_kernels_of(const prt_step *step)
{
    return prt_movement_kernels_for(prt_simd_isa(step));
}

/* About the cycles that it takes to move `bytes`, for prt_simd_split. Moving them to another core's cache costs as
 * much again, so only a large copy gains from threads. */
static inline size_t prt_moving_cost(size_t bytes)
{
    return bytes / 32;
}

/* The dense layout that is closest to how `tensor` lies. */
prt_layout_request prt_layout_like(const prt_tensor *tensor);

/* The order of a bound step whose input 0 and output 0 were claimed both like that input, or both plain. */
void prt_shared_order(const prt_call *call, uint8_t *order);

/* A strided copy as loops around a plane. Lengths are in blocks, and strides and offsets in bytes. */
typedef struct prt_copy_plan {
    size_t input;
    ptrdiff_t source_offset, target_offset;
    prt_copy_axis *axes; /* the outer loops, then the plane's rows and columns */
    size_t rank, block_size;
    size_t shared_axis; /* threads divide this one; `rank` stands for the bytes of the block */
    bool transposes;
} prt_copy_plan;

PRT_MUST_USE prt_status prt_plan_copy(prt_step *step, const prt_copy *copy, prt_copy_plan *plan);

/* Carries out copies from the step's inputs into its output 0. */
void prt_run_copy_plans(const prt_step *step, const prt_copy_plan *plans, size_t count);

#endif
