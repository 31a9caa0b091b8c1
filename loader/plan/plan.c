/* The public functions of a plan, and opening its backends. */
#include "backends/backends.h"
#include "loader/plan/planner.h"
#include "runtime/base/rounding.h"
#include "runtime/bind/frame.h"

/* Each ends with the reference. */
static const struct {
    size_t preferred_count;
    const prt_backend *backends[PRT_MAX_BACKENDS];
} routes[] = {
    [PRT_BACKEND_CPU] = {2, {&prt_backend_simd, &prt_backend_xnnpack, &prt_backend_ref}},
    [PRT_BACKEND_REF] = {1, {&prt_backend_ref}},
    [PRT_BACKEND_XNNPACK] = {1, {&prt_backend_xnnpack, &prt_backend_simd, &prt_backend_ref}},
    [PRT_BACKEND_GPU] = {1, {&prt_backend_opencl, &prt_backend_simd, &prt_backend_xnnpack, &prt_backend_ref}},
};

/* `opened` lists the real backends behind the plan's. */
static prt_status open_backend(prt_plan *plan, const prt_backend **opened, const prt_backend *real, size_t *index,
                               prt_error *error)
{
    const prt_options *options = &plan->options;

    for (*index = 0; *index < plan->backend_count; ++*index)
        if (opened[*index] == real)
            return PRT_OK;

    prt_open_backend *open = &plan->backends[*index];
    open->backend = options->wrap_backend ? options->wrap_backend(options->wrap_data, real) : real;
    if (open->backend->open)
        PRT_TRY(open->backend->open(options, &open->shared, error));
    if (open->backend->memory)
        plan->device = open;
    opened[plan->backend_count++] = real;
    return PRT_OK;
}

/* A backend that this build or processor lacks is left out, unless it is the one asked for. */
static prt_status open_route(prt_plan *plan, const prt_backend **opened, prt_backend_choice choice, prt_error *error)
{
    prt_route *route = &plan->routes[choice];

    if (route->count > 0)
        return PRT_OK;
    for (size_t i = 0; routes[choice].backends[i]; i++) {
        const prt_status status =
            open_backend(plan, opened, routes[choice].backends[i], &route->backends[route->count], error);

        if (status == PRT_UNSUPPORTED && (i > 0 || choice == PRT_BACKEND_CPU))
            continue;
        PRT_TRY(status);
        route->count++;
        route->preferred_count += i < routes[choice].preferred_count;
    }
    if (route->preferred_count == 0)
        prt_warn(&plan->options, "this build has no fast kernels for this processor, so the reference runs everything");
    return PRT_OK;
}

static prt_status fill_plan(prt_plan *plan, const prt_options *options, prt_error *error)
{
    const prt_backend *opened[PRT_MAX_BACKENDS] = {0};
    prt_options counted = *options;

    prt_quota_begin(&plan->quota, options);
    counted.allocator = plan->quota.allocator;
    plan->region.allocator = &plan->options.allocator;
    PRT_TRY(prt_options_copy(&counted, &plan->options, error));
    if ((unsigned)options->backend > PRT_BACKEND_GPU || (unsigned)options->precision > PRT_PRECISION_FP16)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the options name an unknown backend or precision");
    if (options->precision == PRT_PRECISION_FP16 && options->backend != PRT_BACKEND_GPU)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "only the gpu backend has fp16");
    plan->plan_graphs = prt_plan_graphs;
    PRT_TRY(prt_plan_graphs(plan, NULL, &plan->graph, error));
    PRT_TRY(open_route(plan, opened, options->backend, error));
    for (size_t i = 0; i < options->pin_count; i++)
        PRT_TRY(open_route(plan, opened, options->pins[i].placement.backend, error));
    return PRT_OK;
}

prt_status prt_plan_create(const prt_model *model, const prt_options *options, prt_plan **plan, prt_error *error)
{
    if (plan)
        *plan = NULL;
    if (!model || !plan)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_plan_create needs a model and a place for the plan");
    options = prt_options_or_defaults(options);

    prt_plan *made = prt_allocate(&options->allocator, 1, sizeof *made);
    if (!made)
        return prt_out_of_memory(error);
    made->model = model;
    prt_mutex_init(&made->lock);

    prt_rounding rounding;
    prt_round_to_nearest(&rounding);
    const prt_status status = prt_quota_explain(&made->quota, fill_plan(made, options, error), error);
    prt_restore_rounding(&rounding);
    if (status == PRT_OK) {
        *plan = made;
        return PRT_OK;
    }
    prt_error_prefix(error, "%s", model->label);
    prt_plan_destroy(made);
    return status;
}

void prt_plan_destroy(prt_plan *plan)
{
    if (!plan)
        return;

    const prt_allocator allocator = plan->quota.source;
    prt_release_shared(plan);
    for (size_t i = plan->backend_count; i-- > 0;)
        if (plan->backends[i].backend->close)
            plan->backends[i].backend->close(plan->backends[i].shared);
    prt_region_release(&plan->region);
    prt_options_release(&plan->options);
    prt_mutex_destroy(&plan->lock);
    prt_release(&allocator, plan);
}

const char *prt_plan_device_name(const prt_plan *plan)
{
    return plan && plan->device ? plan->device->backend->memory->name(plan->device->shared) : NULL;
}

static void destroy_plan_and_model(prt_plan *plan)
{
    prt_model *model = (prt_model *)plan->model;

    prt_plan_destroy(plan);
    prt_model_destroy(model);
}

prt_status prt_context_open(const char *path, const prt_options *options, prt_context **context, prt_error *error)
{
    prt_model *model = NULL;
    prt_plan *plan = NULL;

    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_open needs a place for the context");
    *context = NULL;

    prt_status status = prt_model_load_file(path, options, &model, error);
    if (status == PRT_OK)
        status = prt_plan_create(model, options, &plan, error);
    if (status == PRT_OK)
        status = prt_context_create(plan, context, error);
    if (status == PRT_OK) {
        (*context)->release_plan = destroy_plan_and_model;
        return PRT_OK;
    }
    prt_plan_destroy(plan);
    prt_model_destroy(model);
    return status;
}
