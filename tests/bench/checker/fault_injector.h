/* A backend in front of the real ones that spoils the result of one step. */
#ifndef TESTS_BENCH_CHECKER_FAULT_INJECTOR_H
#define TESTS_BENCH_CHECKER_FAULT_INJECTOR_H

#include "runtime/interface/backend.h"

typedef enum spoiling {
    SPOIL_ELEMENT, /* one element moves by a twentieth of the largest */
    SPOIL_SHIFT,   /* every element takes its neighbour's place */
    SPOIL_SCALE,   /* by 1% */
    SPOIL_SLICE,   /* one channel, row or column by 1% */
    SPOIL_NAN,
    SPOIL_INPUT /* the result is right, but an element of input 0 is overwritten */
} spoiling;

enum { RESULT_SPOILINGS = SPOIL_NAN + 1, MAX_SPOILED_KERNELS = 8 };

typedef struct spoiled_kernel {
    prt_kernel kernel;
    const prt_kernel *real;
} spoiled_kernel;

typedef struct spoiled_backend {
    prt_backend backend;
    const prt_backend *real;
    struct spoiler *owner;
    spoiled_kernel kernels[MAX_SPOILED_KERNELS];
} spoiled_backend;

/* Set the first group and zero the rest. */
typedef struct spoiler {
    const char *node; /* the step's last node */
    spoiling how;
    uint64_t seed;
    bool spoils_reference; /* otherwise a step that moves to ref is sound */
    bool only_fused;       /* as a faulty rewrite would */
    bool only_first_run;   /* as a race would */

    size_t runs;
    bool has_changed_anything;
    spoiled_backend backends[PRT_MAX_BACKENDS];
} spoiler;

/* The spoiler must outlive the plans made with these options. */
void install_spoiler(spoiler *state, prt_options *options);

#endif
