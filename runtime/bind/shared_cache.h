/* What a plan's contexts make once and share. Each function is thread-safe, and makes its result only the first time.
 */
#ifndef PRT_RUNTIME_BIND_SHARED_CACHE_H
#define PRT_RUNTIME_BIND_SHARED_CACHE_H

#include "runtime/bind/plan.h"

/* Folds a node whose inputs are constants, and sets `folded` in its outputs' info. */
PRT_MUST_USE prt_status prt_share_folded(prt_plan *plan, prt_shared_cache *cache, const prt_call *call);

/* An aligned copy of a constant, with the memory, stored type and strides of `layout`. */
PRT_MUST_USE prt_status prt_share_constant_copy(prt_plan *plan, prt_value_info *info, const prt_tensor *constant,
                                                const prt_tensor *layout, const prt_tensor **copy, prt_error *error);

/* ---- packing.c ---- */

/* Sets step->packed for the step's kernel. A failure other than a lack of memory is remembered too. */
PRT_MUST_USE prt_status prt_share_packing(prt_plan *plan, prt_packings *packings, prt_step *step);

/* Frees the packed weights that a list has not borrowed from another. */
void prt_release_packings(const prt_plan *plan, prt_packings *packings);

#endif
