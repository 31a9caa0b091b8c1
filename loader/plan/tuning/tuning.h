/* Tuning on the CPU: timing simd against XNNPACK for each step, and following the winners. */
#ifndef PRT_LOADER_PLAN_TUNING_TUNING_H
#define PRT_LOADER_PLAN_TUNING_TUNING_H

#include "runtime/bind/plan.h"

/* Gives a plan, whose routes are open, its tuner. It gets none unless it has both backends, and either tunes or has
 * choices in the cache. Not in a build without XNNPACK. */
PRT_MUST_USE prt_status prt_open_tuning(prt_plan *plan, prt_error *error);

#endif
