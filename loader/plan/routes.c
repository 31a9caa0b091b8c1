/* Opening a plan's backends, and turning the routing table into its routes. */
#include "loader/plan/routes.h"

#include "runtime/interface/cpu_halves.h"

prt_status prt_check_half_placements(const prt_options *options, prt_error *error)
{
    if (prt_is_half_on_cpu(prt_default_placement(options)))
        return prt_check_half_arithmetic(error);
    for (size_t i = 0; i < options->pin_count; i++) {
        if (!prt_is_half_on_cpu(options->pins[i].placement))
            continue;

        const prt_status status = prt_check_half_arithmetic(error);
        if (status != PRT_OK)
            prt_error_prefix(error, "node \"%.200s\" cannot be fp16", options->pins[i].name);
        return status;
    }
    return PRT_OK;
}

static prt_status open_backend(prt_plan *plan, const prt_backend *real, size_t *index, prt_error *error)
{
    const prt_options *options = &plan->options;

    for (*index = 0; *index < plan->backend_count; ++*index)
        if (plan->backends[*index].real == real)
            return PRT_OK;

    prt_open_backend *open = &plan->backends[*index];
    open->real = real;
    open->backend = options->wrap_backend ? options->wrap_backend(options->wrap_data, real) : real;
    if (open->backend->open)
        PRT_TRY(open->backend->open(options, &open->shared, error));
    if (open->backend->memory)
        plan->device = open;
    plan->backend_count++;
    return PRT_OK;
}

/* A backend that this build or processor lacks is left out, unless it is the one asked for. A row for special steps is
 * about the order of its backends, so it is dropped if one of them is missing. */
static prt_status open_route(prt_plan *plan, const prt_routing_row *row, prt_error *error)
{
    prt_route route = {.choice = row->choice, .is_for_half = row->is_for_half, .applies = row->applies};

    for (size_t i = 0; row->backends[i]; i++) {
        const prt_status status = open_backend(plan, row->backends[i], &route.backends[route.count], error);

        if (status == PRT_UNSUPPORTED && row->applies)
            return PRT_OK;
        if (status == PRT_UNSUPPORTED && (i > 0 || row->choice == PRT_BACKEND_CPU))
            continue;
        PRT_TRY(status);
        route.count++;
        route.preferred_count += i < row->preferred_count;
        route.fusing_count += i < row->fusing_count;
    }
    if (route.preferred_count == 0)
        prt_warn(&plan->options, "this build has no fast kernels for this processor, so the reference runs everything");
    PRT_ASSERT(plan->route_count < PRT_MAX_ROUTES);
    plan->routes[plan->route_count++] = route;
    return PRT_OK;
}

static prt_status open_half_routes(prt_plan *plan, prt_backend_choice choice, prt_error *error)
{
    for (size_t i = 0; i < PRT_HALF_ROW_COUNT; i++) {
        prt_routing_row row = prt_half_routing_table[i];

        row.choice = choice;
        PRT_TRY(open_route(plan, &row, error));
    }
    return PRT_OK;
}

static bool has_half_on_cpu(const prt_options *options, prt_backend_choice choice)
{
    bool is_found = options->backend == choice && prt_is_half_on_cpu(prt_default_placement(options));

    for (size_t i = 0; i < options->pin_count; i++)
        is_found |= options->pins[i].placement.backend == choice && prt_is_half_on_cpu(options->pins[i].placement);
    return is_found;
}

static prt_status open_choice(prt_plan *plan, prt_backend_choice choice, prt_host host, prt_error *error)
{
    for (size_t i = 0; i < plan->route_count; i++)
        if (plan->routes[i].choice == choice)
            return PRT_OK;
    if (PRT_BUILDS_CPU_HALVES && has_half_on_cpu(&plan->options, choice))
        PRT_TRY(open_half_routes(plan, choice, error));
    for (size_t i = 0; i < prt_routing_row_count; i++) {
        const prt_routing_row *row = &prt_routing_table[i];

        if (row->choice == choice && (row->host == PRT_HOST_ANY || row->host == host))
            PRT_TRY(open_route(plan, row, error));
    }
    return PRT_OK;
}

prt_status prt_open_routes(prt_plan *plan, prt_host host, prt_error *error)
{
    const prt_options *options = &plan->options;

    plan->route_count = 0;
    PRT_TRY(open_choice(plan, options->backend, host, error));
    for (size_t i = 0; i < options->pin_count; i++)
        PRT_TRY(open_choice(plan, options->pins[i].placement.backend, host, error));
    return PRT_OK;
}
