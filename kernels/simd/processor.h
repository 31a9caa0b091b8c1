/* The instruction sets that micro-kernels are compiled for, and the choice among them at run time. */
#ifndef PRT_KERNELS_SIMD_PROCESSOR_H
#define PRT_KERNELS_SIMD_PROCESSOR_H

#include "built_sets.h"
#include "runtime/base/error.h"

/* From the narrowest to the widest. */
typedef enum prt_isa { PRT_ISA_PORTABLE, PRT_ISA_NEON, PRT_ISA_AVX2, PRT_ISA_AVX512, PRT_ISA_COUNT } prt_isa;

/* The most floats that a vector holds in any set. */
enum { PRT_MAX_LANES = 16 };

/* ARMv7's NEON takes subnormal numbers for zero in every instruction, whatever the floating-point mode. */
#if defined(__arm__)
enum { PRT_NEON_ALWAYS_FLUSHES = true };
#else
enum { PRT_NEON_ALWAYS_FLUSHES = false };
#endif

typedef struct prt_processor {
    prt_isa isa;
    size_t lanes;              /* floats in a vector */
    size_t l1_bytes, l2_bytes; /* one core's share of each data cache */
    bool has_dot_product;      /* the set's instruction that sums products of bytes: VNNI, or NEON's */
    bool has_i8mm;             /* NEON's instruction that multiplies small matrices of bytes */
    bool has_half_arithmetic;  /* NEON multiplies and adds in float16 */
    bool is_in_order;          /* the cores that compute issue instructions in order, as a Cortex-A53 or A55 does */
} prt_processor;

/* As the environment variable PLUMBRT_ISA spells it. */
const char *prt_isa_name(prt_isa isa);

/* Whether this build has the set and this processor runs it. */
bool prt_isa_available(prt_isa isa);

/* Whether PLUMBRT_ISA is set. */
bool prt_isa_is_capped(void);

/* Chooses the widest available set that PLUMBRT_ISA allows. An unknown name in it is an error. PLUMBRT_ISA=avx2 leaves
 * out AVX-VNNI, and PLUMBRT_DOT_PRODUCT=0 or 1 overrides that for any set, where the processor allows. PLUMBRT_I8MM=0
 * leaves out i8mm. The caches and the kind of core are those of the big cores that the calling thread may run on, and
 * PLUMBRT_CORE=in-order or out-of-order overrides the kind. */
PRT_MUST_USE prt_status prt_processor_detect(prt_processor *processor, prt_error *error);

/* The best GFLOP/s that the calling thread reaches in the chosen set's multiply-adds. Takes about 0.2 s. */
double prt_processor_peak(const prt_processor *processor);

/* Declares a table of micro-kernels, which a file in micro/ defines with PRT_SIMD_TABLE, and the function `const type
 * *name(prt_isa)` that gives one set's copy of it. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name
#define PRT_SIMD_DECLARE(type, name)                                            \
    extern const type name##_portable, name##_neon, name##_avx2, name##_avx512; \
    static inline const type *name(prt_isa isa)                                 \
    {                                                                           \
        if (PRT_BUILT_avx512 && isa == PRT_ISA_AVX512)                          \
            return &name##_avx512;                                              \
        if (PRT_BUILT_avx2 && isa == PRT_ISA_AVX2)                              \
            return &name##_avx2;                                                \
        if (PRT_BUILT_neon && isa == PRT_ISA_NEON)                              \
            return &name##_neon;                                                \
        return PRT_BUILT_portable ? &name##_portable : NULL;                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

#endif
