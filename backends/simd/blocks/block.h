/* This folder runs the types and shapes that have no float32 kernel of their own. It takes a tensor a block at a time,
 * and a block stays in L1 while it is broadcast, converted and computed on. So one loop for each function, over
 * contiguous elements of a few types, serves every type and layout. */
#ifndef PRT_BACKENDS_SIMD_BLOCKS_BLOCK_H
#define PRT_BACKENDS_SIMD_BLOCKS_BLOCK_H

#include "backends/simd/claims.h"
#include "kernels/simd/baseline/cast.h"
#include "kernels/simd/elementwise.h"

#define PRT_NARROW_FLOAT_TYPES (PRT_HALF_TYPES | PRT_TYPE(PRT_FLOAT32))

/* Loops may read and write the slack. */
typedef struct prt_block_buffer {
    _Alignas(PRT_ALIGNMENT) char bytes[PRT_BLOCK_BYTES + 2 * PRT_SLACK];
} prt_block_buffer;

/* Fills `bytes` of a buffer with copies of an element. */
void prt_fill_block(char *target, size_t bytes, const void *element, size_t size);

/* Converts a dense tensor into another with the same strides. */
void prt_cast_tensor(const prt_step *step, const prt_tensor *source, const prt_tensor *target);

/* ---- reader.c: a tensor as it broadcasts to a dense one, in the order of that one's memory ---- */

typedef struct prt_block_reader {
    const char *data;
    size_t rank;
    int64_t lengths[PRT_MAX_RANK], strides[PRT_MAX_RANK]; /* in bytes */
    prt_span_cast cast;
} prt_block_reader;

/* Gives the elements as `type`. */
void prt_block_reader_open(prt_block_reader *reader, prt_isa isa, const prt_tensor *source, const prt_tensor *dense,
                           prt_type type);

/* Where a block that is not contiguous in the source is put. */
typedef struct prt_block_cache {
    prt_block_buffer buffer;
    const prt_block_reader *reader; /* NULL at first. Else the buffer has `count` copies of its element `repeated` */
    const void *repeated;
    size_t count;
} prt_block_cache;

/* The elements from `first` on, in the source or in the cache. They must fit a block in either type. */
const void *prt_read_block(const prt_block_reader *reader, size_t first, size_t count, prt_block_cache *cache);

/* ---- function.c: an elementwise function of spans ---- */

/* A micro-kernel, or else a loop, or else the reference definition. */
typedef struct prt_span_function {
    prt_elementwise_kernel *kernel;
    prt_span_op op;
    prt_elementwise_function function;
    prt_type type;
    bool swaps_operands;
    bool has_scalar_y; /* for a micro-kernel only: operand 1 is a single element */
    float alpha, beta;
} prt_span_function;

/* Finds the function for the narrowest type that has it and holds the values of `type`. */
prt_span_function prt_find_span_function(prt_isa isa, prt_elementwise_function function, float alpha, float beta,
                                         prt_type type);

static inline bool prt_is_reference_function(const prt_span_function *function)
{
    return !function->kernel && !function->op.loop;
}

/* The target may be operand 0, and unless the function is the reference definition any other. */
void prt_apply_span_function(const prt_span_function *function, size_t count, void *target,
                             const void *const operands[PRT_SPAN_OPERANDS]);

#endif
