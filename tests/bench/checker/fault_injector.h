/* A backend in front of the real ones that injects a fault into the result of one step. */
#ifndef TESTS_BENCH_CHECKER_FAULT_INJECTOR_H
#define TESTS_BENCH_CHECKER_FAULT_INJECTOR_H

#include "runtime/interface/backend.h"

typedef enum fault_kind {
    FAULT_ELEMENT, /* one element moves by a twentieth of the largest */
    FAULT_SHIFT,   /* every element takes the next one's value */
    FAULT_SCALE,   /* by 1% */
    FAULT_SLICE,   /* one channel, row or column by 1% */
    FAULT_NAN,
    FAULT_INPUT /* the result is right, but an element of input 0 is overwritten */
} fault_kind;

enum { RESULT_FAULT_KINDS = FAULT_NAN + 1, MAX_WRAPPED_KERNELS = 8 };

typedef struct wrapped_kernel {
    prt_kernel kernel;
    const prt_kernel *real;
} wrapped_kernel;

typedef struct wrapped_backend {
    prt_backend backend;
    const prt_backend *real;
    struct fault_injector *owner;
    wrapped_kernel kernels[MAX_WRAPPED_KERNELS];
} wrapped_backend;

/* Set the first group and zero the rest. */
typedef struct fault_injector {
    const char *node; /* the step's last node */
    fault_kind kind;
    uint64_t seed;
    bool affects_reference; /* otherwise a step that moves to ref is sound */
    bool only_fused;        /* as a faulty rewrite would */
    bool only_first_run;    /* as a race would */
    int64_t only_at_length; /* if not 0: only while the result's last axis but one is this long, as a cache's */

    size_t runs;
    bool has_changed_anything;
    wrapped_backend backends[PRT_MAX_BACKENDS];
} fault_injector;

/* The injector must outlive the plans made with these options. */
void install_fault_injector(fault_injector *state, prt_options *options);

#endif
