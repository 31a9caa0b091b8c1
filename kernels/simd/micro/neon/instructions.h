/* NEON instructions as volatile statements, for the loops whose order of instructions is ours and not the compiler's.
 */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_INSTRUCTIONS_H
#define PRT_KERNELS_SIMD_MICRO_NEON_INSTRUCTIONS_H

#include "kernels/simd/micro/vector.h"

/* What the 32 bits of a lane hold. */
typedef enum lane_kind { FLOATS, FOUR_BYTES } lane_kind;

#if defined(PRT_SIMD_NEON)

/* So many steps along K of one row of A. */
enum { BLOCK_STEPS = 4 };
typedef vector a_register;

INLINE vector load_in_place(const void *source)
{
    vector value;

    __asm__ volatile("ldr %q0, %1" : "=w"(value) : "m"(*(const vector_in_memory *)source));
    return value;
}

/* The loads named `next` move their pointer on. */
INLINE void load_next_pair(const char **source, vector *first, vector *second)
{
    __asm__ volatile("ldp %q0, %q1, [%2], #32" : "=w"(*first), "=w"(*second), "+r"(*source) : : "memory");
}

INLINE a_register load_next_steps(const void **source)
{
    a_register value;

    __asm__ volatile("ldr %q0, [%1], #16" : "=w"(value), "+r"(*source) : : "memory");
    return value;
}

/* Into lane 0. */
INLINE a_register load_next_step(const void **source)
{
    a_register value;

    __asm__ volatile("ldr %s0, [%1], #4" : "=w"(value), "+r"(*source) : : "memory");
    return value;
}

#define MULTIPLY_BY_LANE(number)                                                                \
    if (lane == (number) && kind == FLOATS)                                                     \
        __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #number "]" : "+w"(*acc) : "w"(b), "w"(a)); \
    else if (lane == (number))                                                                  \
        __asm__ volatile(WITH_DOT_PRODUCT "sdot %0.4s, %1.16b, %2.4b[" #number "]" : "+w"(*acc) : "w"(b), "w"(a));

/* `lane` and `kind` are constants. */
INLINE void multiply_by_lane(vector *acc, vector b, a_register a, size_t lane, lane_kind kind)
{
    MULTIPLY_BY_LANE(0)
    MULTIPLY_BY_LANE(1)
    MULTIPLY_BY_LANE(2)
    MULTIPLY_BY_LANE(3)
}

#elif defined(PRT_SIMD_NEON32)

/* Only the first eight vector registers have lanes to multiply by, so a row of A takes half of one. */
enum { BLOCK_STEPS = 2 };
typedef float32x2_t a_register;

INLINE vector load_in_place(const void *source)
{
    vector value;

    __asm__ volatile("vld1.32 {%q0}, [%1]" : "=w"(value) : "r"(source) : "memory");
    return value;
}

INLINE void load_next_pair(const char **source, vector *first, vector *second)
{
    __asm__ volatile("vld1.32 {%q0}, [%1]!" : "=w"(*first), "+r"(*source) : : "memory");
    __asm__ volatile("vld1.32 {%q0}, [%1]!" : "=w"(*second), "+r"(*source) : : "memory");
}

INLINE a_register load_next_steps(const void **source)
{
    a_register value;

    __asm__ volatile("vld1.32 {%P0}, [%1]!" : "=t"(value), "+r"(*source) : : "memory");
    return value;
}

INLINE a_register load_next_step(const void **source)
{
    a_register value;

    __asm__ volatile("vld1.32 {%P0[]}, [%1]!" : "=t"(value), "+r"(*source) : : "memory");
    return value;
}

INLINE void multiply_by_lane(vector *acc, vector b, a_register a, size_t lane, lane_kind kind)
{
    (void)kind;
    if (lane == 0)
        __asm__ volatile("vmla.f32 %q0, %q1, %P2[0]" : "+w"(*acc) : "w"(b), "t"(a));
    else
        __asm__ volatile("vmla.f32 %q0, %q1, %P2[1]" : "+w"(*acc) : "w"(b), "t"(a));
}

#endif
#endif
