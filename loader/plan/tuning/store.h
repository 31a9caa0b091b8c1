/* A plan's choices as one record of the cache. */
#ifndef PRT_LOADER_PLAN_TUNING_STORE_H
#define PRT_LOADER_PLAN_TUNING_STORE_H

#include "loader/plan/tuning/choices.h"
#include "runtime/base/cache/records.h"

/* A list in `region`. It is empty if the record is missing or damaged, and may be cut short if memory is exhausted. */
prt_choices *prt_load_choices(const prt_options *options, const prt_cache_key *key, prt_region *region);

/* Adds one set of choices to what the record holds now. Of two processes that do so at the same moment, one's are lost.
 */
void prt_save_choices(const prt_options *options, const prt_cache_key *key, const prt_choices *choices);

#endif
