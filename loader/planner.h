/* From a model's graphs to a plan's. */
#ifndef PRT_LOADER_PLANNER_H
#define PRT_LOADER_PLANNER_H

#include "runtime/plan.h"

/* Folds and rewrites the model's graph and its bodies, numbers their nodes and applies the pins. */
PRT_MUST_USE prt_status prt_plan_graphs(prt_plan *plan, prt_error *error);

/* Replaces an image input of `graph` by one for frames, and nodes that convert them. New arrays come from `region`. */
PRT_MUST_USE prt_status prt_prepend_image_conversion(prt_graph *graph, const prt_image_input *image, prt_region *region,
                                                     prt_error *error);

#endif
