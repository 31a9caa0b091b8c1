/* A thread's floating-point mode: how it rounds, and whether it treats subnormal numbers as zero. */
#ifndef PRT_RUNTIME_BASE_FLOAT_MODE_H
#define PRT_RUNTIME_BASE_FLOAT_MODE_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

/* ---- The control register, which is cheap enough to set for each step ---- */

typedef uint64_t prt_float_mode;

#if defined(__x86_64__)
enum { PRT_FLUSH_SUBNORMALS = 0x8040 }; /* MXCSR's flush-to-zero and denormals-are-zero */

static inline prt_float_mode prt_get_float_mode(void)
{
    return __builtin_ia32_stmxcsr();
}

static inline void prt_set_float_mode(prt_float_mode mode)
{
    __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
enum { PRT_FLUSH_SUBNORMALS = 1 << 24 }; /* FPCR's flush-to-zero, which covers operands too */

static inline prt_float_mode prt_get_float_mode(void)
{
    prt_float_mode mode;

    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void prt_set_float_mode(prt_float_mode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#elif defined(__arm__) && defined(__ARM_FP)
enum { PRT_FLUSH_SUBNORMALS = 1 << 24 }; /* FPSCR's flush-to-zero, for scalars. ARMv7's NEON always flushes */

static inline prt_float_mode prt_get_float_mode(void)
{
    return __builtin_arm_get_fpscr();
}

static inline void prt_set_float_mode(prt_float_mode mode)
{
    __builtin_arm_set_fpscr((unsigned)mode);
}
#else
enum { PRT_FLUSH_SUBNORMALS = 0 }; /* standard C has no such mode */

static inline prt_float_mode prt_get_float_mode(void)
{
    return (prt_float_mode)fegetround();
}

static inline void prt_set_float_mode(prt_float_mode mode)
{
    fesetround((int)mode);
}
#endif

/* ---- Kernels, shape rules and folding assume round-to-nearest, whatever mode the application computes in ---- */

typedef struct prt_rounding {
    bool is_changed;
    fenv_t saved;
} prt_rounding;

/* Asks the arithmetic, because on x86-64 fegetround reads only the x87's mode, and misses one set for SSE alone. */
static inline bool prt_rounds_to_nearest(void)
{
    static const volatile float three_quarter_step = 0x3p-25F, quarter_step = 0x1p-25F;
    const volatile float up = 1 + three_quarter_step, down = 1 + quarter_step;

    return up > 1 && down == 1;
}

/* For the calling thread, until prt_restore_rounding. */
static inline void prt_round_to_nearest(prt_rounding *rounding)
{
    rounding->is_changed = !prt_rounds_to_nearest();
    if (rounding->is_changed) {
        fegetenv(&rounding->saved);
        fesetround(FE_TONEAREST);
    }
}

static inline void prt_restore_rounding(const prt_rounding *rounding)
{
    if (rounding->is_changed)
        fesetenv(&rounding->saved);
}

#endif
