/* Opening a plan's backends, and turning the routing table into its routes. */
#ifndef PRT_LOADER_PLAN_ROUTES_H
#define PRT_LOADER_PLAN_ROUTES_H

#include "backends/routing.h"
#include "runtime/bind/plan.h"

/* Sets the routes for the backend choices in the plan's options and pins. Backends that are open already are kept. */
PRT_MUST_USE prt_status prt_open_routes(prt_plan *plan, prt_host host, prt_error *error);

/* Fails if the options or their pins ask for fp16 on a CPU that cannot give it. */
PRT_MUST_USE prt_status prt_check_half_placements(const prt_options *options, prt_error *error);

#endif
