/* Finding the fastest backend for each step. */
#ifndef PRT_LOADER_PLAN_TUNING_SEARCH_H
#define PRT_LOADER_PLAN_TUNING_SEARCH_H

#include "loader/plan/tuning/choices.h"

/* Times the model on the inputs of a context's main frame, and gives finished choices in `region`. They are empty if
 * nothing beats the default. A failure is described in the context's error. */
PRT_MUST_USE prt_status prt_search_choices(const prt_frame *frame, prt_region *region, prt_choices **found);

#endif
