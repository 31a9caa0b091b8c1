/* What the operators share whose outputs' lengths depend on the data. Each counts on the device, reads the total, makes
 * its outputs, and then fills them. */
#ifndef PRT_BACKENDS_OPENCL_OPS_SELECTION_SELECTION_H
#define PRT_BACKENDS_OPENCL_OPS_SELECTION_SELECTION_H

#include "backends/opencl/launch/claim.h"

/* The launches of such a step, in order. The first leaves the counts that the second sums. */
enum { PRT_CL_COUNT_LAUNCH, PRT_CL_PREFIX_SUM_LAUNCH, PRT_CL_FILL_LAUNCH };

/* Turns `count` counts into starts. `counts` has room for their total after them. */
PRT_MUST_USE prt_status prt_cl_add_prefix_sum(prt_step *step, prt_cl_slot counts, size_t count);

/* Enqueues the first two launches, waits for them, and reads the total. */
PRT_MUST_USE prt_status prt_cl_count_selected(prt_step *step, size_t *total);

/* The slot of an output that has no type yet, because it is made only when the step runs. */
prt_cl_slot prt_cl_deferred_output(const prt_step *step, size_t index, prt_type stored);

/* As prt_cl_accept, for outputs of 64-bit indices. */
const char *prt_cl_accept_selection(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel,
                                    prt_type_set types);

#endif
