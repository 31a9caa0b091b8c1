/* Which backends are offered a step, and in which order. This is the only place that knows of more than one backend. */
#ifndef PRT_BACKENDS_ROUTING_H
#define PRT_BACKENDS_ROUTING_H

#include "runtime/interface/backend.h"

typedef enum prt_host {
    PRT_HOST_ANY, /* x86-64, and every processor if PLUMBRT_ISA is set */
    PRT_HOST_NEON,
    PRT_HOST_PORTABLE /* the others */
} prt_host;

typedef struct prt_routing_row {
    prt_backend_choice choice;
    prt_host host;
    bool is_for_half; /* only for steps in PRT_PRECISION_FP16 */

    /* The steps that take this row. NULL in a choice's last row, which takes all the rest. */
    bool (*applies)(const prt_call *call);

    const prt_backend *backends[PRT_MAX_BACKENDS]; /* up to the first NULL; the last is the reference */
    size_t preferred_count;                        /* a step that goes to a later one is reported as a fallback */
    size_t fusing_count;                           /* a fused node that these refuse runs as its parts */
} prt_routing_row;

/* A step takes the first row that fits its backend choice, the host and itself. */
extern const prt_routing_row prt_routing_table[];
extern const size_t prt_routing_row_count;

/* The rows for this processor, beside those for any. */
prt_host prt_detect_host(void);

/* ---- half_routing.c ---- */

/* These come before the rows of `cpu` and of `xnnpack`, and name no choice of their own. */
enum { PRT_HALF_ROW_COUNT = 2 };
extern const prt_routing_row prt_half_routing_table[PRT_HALF_ROW_COUNT];

/* Fails, with the cause, unless this build and this processor can take those rows. */
PRT_MUST_USE prt_status prt_check_half_arithmetic(prt_error *error);

#endif
