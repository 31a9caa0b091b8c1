/* The public functions of a plan. */
#include "loader/plan/planner.h"
#include "loader/plan/routes.h"
#include "loader/plan/tuning/tuning.h"
#include "runtime/base/float_mode.h"
#include "runtime/exec/context.h"

static prt_status fill_plan(prt_plan *plan, const prt_options *options, prt_error *error)
{
    prt_options counted = *options;

    prt_quota_begin(&plan->quota, options);
    counted.allocator = plan->quota.allocator;
    plan->region.allocator = &plan->options.allocator;
    PRT_TRY(prt_options_copy(&counted, &plan->options, error));
    if ((unsigned)options->backend > PRT_BACKEND_GPU || (unsigned)options->precision > PRT_PRECISION_FP16)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the options name an unknown backend or precision");
    if (options->precision == PRT_PRECISION_FP16 && options->backend == PRT_BACKEND_REF)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the ref backend has no fp16");
    PRT_TRY(prt_check_half_placements(options, error));
    plan->plan_graphs = prt_plan_graphs;
    PRT_TRY(prt_plan_graphs(plan, NULL, &plan->graph, error));
    PRT_TRY(prt_open_routes(plan, prt_detect_host(), error));
    return PRT_BUILDS_TUNING ? prt_open_tuning(plan, error) : PRT_OK;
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
    if (PRT_BUILDS_TUNING && plan->tuner)
        plan->tuner->close(plan->tuner);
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
