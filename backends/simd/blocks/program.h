/* A short sequence of elementwise functions and casts, which takes each block of a dense target through all of them.
 * It keeps one running value, whose type widens where a function needs that. A program is cheap to make, so kernels
 * make theirs in each run, when addresses and scalars are known. */
#ifndef PRT_BACKENDS_SIMD_BLOCKS_PROGRAM_H
#define PRT_BACKENDS_SIMD_BLOCKS_PROGRAM_H

#include "backends/simd/blocks/block.h"

enum { PRT_MAX_PROGRAM_OPERANDS = 8, PRT_MAX_INSTRUCTIONS = 16 };

typedef struct prt_instruction {
    prt_span_function function;
    uint8_t sources[PRT_SPAN_OPERANDS]; /* see program.c */
} prt_instruction;

typedef struct prt_block_program {
    const prt_step *step;
    const prt_tensor *target;
    prt_type type;       /* of the running value */
    size_t largest_size; /* of any element on the way */
    size_t row_length;   /* no block crosses a multiple of this */
    size_t cycles;       /* for PRT_SPAN_GRAIN elements */
    size_t operand_count, instruction_count;
    prt_block_reader operands[PRT_MAX_PROGRAM_OPERANDS];
    double scalars[PRT_MAX_PROGRAM_OPERANDS];
    prt_instruction instructions[PRT_MAX_INSTRUCTIONS];
} prt_block_program;

/* Starts with `value`. It and every operand broadcast to the target, and any of them may be the target. */
void prt_program_begin(prt_block_program *program, const prt_step *step, const prt_tensor *target,
                       const prt_tensor *value);

void prt_program_cast(prt_block_program *program, prt_type type);

/* value = function(value, y), with NULL for a function of one operand. */
void prt_program_apply(prt_block_program *program, prt_elementwise_function function, const prt_tensor *y);
void prt_program_apply_scalar(prt_block_program *program, prt_elementwise_function function, double y);
void prt_program_apply_with(prt_block_program *program, prt_elementwise_function function, float alpha, float beta,
                            const prt_tensor *y);

/* value = function(value, y, z), which has the type `result`. The value keeps the type that it has, and the others are
 * converted to the function's. */
void prt_program_append(prt_block_program *program, const prt_span_function *function, const prt_tensor *y,
                        const prt_tensor *z, prt_type result);

/* Stores the value in the target, as prt_store_double or prt_store_integer would. */
void prt_program_run(prt_block_program *program);

#endif
