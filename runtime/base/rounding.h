/* Kernels, shape rules and folding all assume round-to-nearest, whatever mode the application computes in. */
#ifndef PRT_RUNTIME_BASE_ROUNDING_H
#define PRT_RUNTIME_BASE_ROUNDING_H

#include <fenv.h>
#include <stdbool.h>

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
