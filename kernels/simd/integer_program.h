/* The micro-kernel that interprets an integer program. */
#ifndef PRT_KERNELS_SIMD_INTEGER_PROGRAM_H
#define PRT_KERNELS_SIMD_INTEGER_PROGRAM_H

#include "kernels/ops/elementwise/integer_program.h"
#include "kernels/simd/processor.h"

typedef struct prt_integer_program_kernels {
    /* Takes `count` elements of the slots, at least one, through each instruction. It works in whole vectors, so it
     * reads the slack after an input and writes that after a register. */
    void (*run)(const prt_integer_program *program, const void *const slots[PRT_SLOT_COUNT], size_t count);
} prt_integer_program_kernels;

PRT_SIMD_DECLARE(prt_integer_program_kernels, prt_integer_program_kernels_for)

#endif
