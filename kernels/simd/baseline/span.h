/* A span is a run of contiguous elements of any type. Loops over spans take whole grains, so that they need no code for
 * a remainder, and a loop for each function and type stays small. Memory bounds most of them, so the compiler's vectors
 * for the baseline instruction set are enough. */
#ifndef PRT_KERNELS_SIMD_BASELINE_SPAN_H
#define PRT_KERNELS_SIMD_BASELINE_SPAN_H

#include <stddef.h>
#include <stdint.h>

#include "kernels/simd/processor.h"

enum { PRT_SPAN_GRAIN = 32, PRT_SPAN_OPERANDS = 3 };

/* The target may be an operand whose elements have the same size, but overlaps none otherwise. */
typedef struct prt_span_args {
    void *target;
    const void *operands[PRT_SPAN_OPERANDS];
    float alpha, beta;
} prt_span_args;

typedef void prt_span_loop(size_t grains, const prt_span_args *args);

/* A loop, and the bytes in an element of its target and of each operand that it reads. */
typedef struct prt_span_op {
    prt_span_loop *loop;
    uint8_t target_size, operand_sizes[PRT_SPAN_OPERANDS];
} prt_span_op;

/* For any count. It touches nothing outside the spans. */
void prt_span_run(const prt_span_op *op, size_t count, const prt_span_args *args);

/* ---- For defining loops ---- */

#if defined(__clang__)
#define PRT_EACH_IN_SPAN(i, grains) for (size_t i = 0; (i) < (grains)*PRT_SPAN_GRAIN; (i)++)
#else
#define PRT_EACH_IN_SPAN(i, grains) _Pragma("GCC ivdep") for (size_t i = 0; (i) < (grains)*PRT_SPAN_GRAIN; (i)++)
#endif

/* `expression` gives a result from the operands `x`, `y` and `z`, and from `given.alpha` and `given.beta`. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define PRT_UNARY_LOOP(name, operand, result, expression)              \
    static void name(size_t grains, const prt_span_args *args)         \
    {                                                                  \
        const prt_span_args given = *args;                             \
                                                                       \
        PRT_EACH_IN_SPAN(i, grains) {                                  \
            const operand x = ((const operand *)given.operands[0])[i]; \
                                                                       \
            ((result *)given.target)[i] = (result)(expression);        \
        }                                                              \
    }

#define PRT_BINARY_LOOP(name, operand, result, expression)             \
    static void name(size_t grains, const prt_span_args *args)         \
    {                                                                  \
        const prt_span_args given = *args;                             \
                                                                       \
        PRT_EACH_IN_SPAN(i, grains) {                                  \
            const operand x = ((const operand *)given.operands[0])[i]; \
            const operand y = ((const operand *)given.operands[1])[i]; \
                                                                       \
            ((result *)given.target)[i] = (result)(expression);        \
        }                                                              \
    }

#define PRT_TERNARY_LOOP(name, first, others, result, expression)                                                \
    static void name(size_t grains, const prt_span_args *args)                                                   \
    {                                                                                                            \
        const prt_span_args given = *args;                                                                       \
                                                                                                                 \
        PRT_EACH_IN_SPAN(i, grains) {                                                                            \
            const first x = ((const first *)given.operands[0])[i];                                               \
            const others y = ((const others *)given.operands[1])[i], z = ((const others *)given.operands[2])[i]; \
                                                                                                                 \
            ((result *)given.target)[i] = (result)(expression);                                                  \
        }                                                                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Defines `widest_loop(isa, loop)`. SSE2 lacks the instructions that some loops need, so those that `each` names are
 * compiled for AVX2 too, and the function gives that copy where it can run. */
#if PRT_BUILT_avx2 && !defined(__OPTIMIZE_SIZE__)
#define PRT_AVX2_COPY(name)                                                                                    \
    static __attribute__((target("avx2"), flatten)) void name##_avx2(size_t grains, const prt_span_args *args) \
    {                                                                                                          \
        name(grains, args);                                                                                    \
    }
#define PRT_CHOOSE_COPY(name)                  \
    if (isa >= PRT_ISA_AVX2 && loop == (name)) \
        return name##_avx2;
#else
#define PRT_AVX2_COPY(name)
#define PRT_CHOOSE_COPY(name)
#endif
#define PRT_WIDEST_LOOPS(each)                                                              \
    each(PRT_AVX2_COPY) static prt_span_loop *widest_loop(prt_isa isa, prt_span_loop *loop) \
    {                                                                                       \
        (void)isa;                                                                          \
        each(PRT_CHOOSE_COPY) return loop;                                                  \
    }

#endif
