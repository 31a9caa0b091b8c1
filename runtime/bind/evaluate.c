/* Running one node outside any context: to fold it, to learn its shapes, or for the checker. */
#include "runtime/bind/evaluate.h"

#include "runtime/bind/plan.h"
#include "runtime/interface/environment.h"

static prt_call call_for(const prt_node *node, prt_environment *environment, prt_error *error)
{
    return (prt_call){.node = node,
                      .params = node->params,
                      .input_count = node->input_count,
                      .output_count = node->output_count,
                      .error = error,
                      .environment = environment};
}

static prt_status gather_arguments(prt_call *call, const prt_tensor **inputs, prt_tensor *outputs)
{
    const prt_node *node = call->node;

    call->inputs = prt_bind_memory(call, node->input_count, sizeof *call->inputs);
    call->outputs = prt_bind_memory(call, node->output_count, sizeof *call->outputs);
    if (!call->inputs || !call->outputs)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < node->input_count; i++)
        call->inputs[i] = inputs[i];
    for (size_t i = 0; i < node->output_count; i++) {
        outputs[i] = (prt_tensor){0};
        call->outputs[i] = i == 0 || node->outputs[i] != PRT_NO_VALUE ? &outputs[i] : NULL;
    }
    return PRT_OK;
}

/* Operators may assume alignment, which a constant in the file lacks, and elements, which a lazy one lacks. */
static prt_status align_inputs(prt_call *call, bool (*is_read)(const prt_node *node, size_t index))
{
    for (size_t i = 0; i < call->input_count; i++) {
        if (!call->inputs[i] || !(call->inputs[i]->in_file || call->inputs[i]->lazy) || !is_read(call->node, i))
            continue;

        prt_tensor *aligned = prt_bind_memory(call, 1, sizeof *aligned);
        if (!aligned)
            return prt_out_of_memory(call->error);
        PRT_TRY(prt_tensor_clone(call->inputs[i], call->environment->bind_memory, aligned, call->error));
        aligned->constness = call->inputs[i]->constness;
        call->inputs[i] = aligned;
    }
    return PRT_OK;
}

prt_status prt_charge_folded(prt_plan *plan, uint64_t bytes, prt_error *error)
{
    const uint64_t total = plan->folded_bytes + bytes;

    PRT_TRY(prt_check_limit(&plan->options, PRT_LIMIT_FOLDED_BYTES, "folded constants take", total, error));
    plan->folded_bytes = total;
    return PRT_OK;
}

static prt_status charge_outputs(prt_plan *plan, const prt_call *call)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < call->output_count; i++)
        bytes += call->outputs[i] ? prt_tensor_bytes(call->outputs[i]) : 0;
    return prt_charge_folded(plan, bytes, call->error);
}

/* `plan` is NULL unless this is a fold. */
static prt_status infer_and_compute(prt_call *call, prt_plan *plan)
{
    PRT_TRY(align_inputs(call, prt_node_infers_from));
    PRT_TRY(prt_infer(call));
    if (plan && prt_alias_output(call))
        return PRT_OK;
    if (plan && !call->deferred)
        PRT_TRY(charge_outputs(plan, call));
    PRT_TRY(align_inputs(call, prt_node_reads_elements));
    PRT_TRY(prt_compute(call));
    return plan && call->deferred ? charge_outputs(plan, call) : PRT_OK;
}

static prt_status evaluate(prt_plan *plan, const prt_options *options, const prt_node *node, const prt_tensor **inputs,
                           prt_region *region, prt_tensor *outputs, prt_error *error)
{
    prt_region tables = {.allocator = region->allocator};
    prt_region scratch = {.allocator = region->allocator};
    prt_environment environment = {
        .options = options, .bind_memory = &tables, .scratch = &scratch, .run_memory = region};
    prt_call call = call_for(node, &environment, error);

    prt_status status = gather_arguments(&call, inputs, outputs);
    if (status == PRT_OK)
        status = infer_and_compute(&call, plan);
    prt_region_release(&tables);
    prt_region_release(&scratch);
    return status;
}

prt_status prt_evaluate(const prt_node *node, const prt_tensor **inputs, prt_region *region, prt_tensor *outputs,
                        prt_error *error)
{
    const prt_status status = evaluate(NULL, NULL, node, inputs, region, outputs, error);

    if (status != PRT_OK)
        prt_error_at_node(error, node);
    return status;
}

static void release_input_pages(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (inputs[i])
            prt_release_file_pages(plan, inputs[i]);
}

prt_status prt_plan_fold(prt_plan *plan, const prt_node *node, const prt_tensor **inputs, prt_tensor *outputs,
                         prt_error *error)
{
    PRT_TRY(evaluate(plan, &plan->options, node, inputs, &plan->region, outputs, error));
    for (size_t i = 0; i < node->output_count; i++)
        outputs[i].constness = PRT_CONSTANT;
    release_input_pages(plan, node, inputs);
    return PRT_OK;
}

prt_status prt_plan_evaluate(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs, prt_region *region,
                             prt_tensor *outputs, prt_error *error)
{
    PRT_TRY(evaluate(NULL, &plan->options, node, inputs, region, outputs, error));
    release_input_pages(plan, node, inputs);
    return PRT_OK;
}

prt_status prt_describe_outputs(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs,
                                prt_region *region, prt_tensor *outputs)
{
    prt_environment environment = {.options = &plan->options, .bind_memory = region, .scratch = region};
    prt_call call = call_for(node, &environment, NULL);

    PRT_TRY(gather_arguments(&call, inputs, outputs));
    PRT_TRY(align_inputs(&call, prt_node_infers_from));
    PRT_TRY(prt_infer(&call));
    for (size_t i = 0; i < node->output_count && call.deferred; i++)
        outputs[i].type = PRT_UNDEFINED;
    return PRT_OK;
}
