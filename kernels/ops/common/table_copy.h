/* A copy in which each axis has a table from output positions to input positions: Pad and nearest Resize. */
#ifndef PRT_KERNELS_OPS_COMMON_TABLE_COPY_H
#define PRT_KERNELS_OPS_COMMON_TABLE_COPY_H

#include "runtime/interface/operator.h"

/* A position takes the fill if its source is negative or `outside`, which may be NULL, marks it. */
typedef struct prt_index_table {
    const int32_t *sources;
    const uint8_t *outside;
} prt_index_table;

typedef struct prt_table_copy {
    prt_index_table axes[PRT_MAX_RANK];
    const void *fill; /* one element */
} prt_table_copy;

/* The input position for an output position, or a negative number for the fill. */
static inline int64_t prt_table_source(const prt_index_table *axis, int64_t position)
{
    return axis->outside && axis->outside[position] ? -1 : axis->sources[position];
}

/* Tables hold int32, so this refuses an axis of input 0 or output 0 that is longer. */
PRT_MUST_USE prt_status prt_expect_table_lengths(prt_call *call);

/* Fills output 0, which is not empty, from input 0. */
void prt_run_table_copy(prt_call *call, const prt_table_copy *copy);

#endif
