/* From a model's graphs to a plan's. */
#ifndef PRT_LOADER_PLAN_PLANNER_H
#define PRT_LOADER_PLAN_PLANNER_H

#include "runtime/bind/plan.h"

/* Folds and rewrites the model's graph and its bodies, numbers their nodes and applies the pins. The inputs with a
 * default are constants, except those that `is_fed` marks; it may be NULL. */
PRT_MUST_USE prt_status prt_plan_graphs(prt_plan *plan, const bool *is_fed, prt_graph *graph, prt_error *error);

/* Completes `forbid_winograd` in the placements of a planned graph and its bodies. */
void prt_protect_exact_zeros(const prt_graph *graph);

/* Replaces an image input of `graph` by one for raw pixels, and nodes that convert them. New arrays come from `region`.
 */
PRT_MUST_USE prt_status prt_prepend_image_conversion(prt_graph *graph, const prt_image_input *image, prt_region *region,
                                                     prt_error *error);

#endif
