/* What a backend's kernel may ask about its step. */
#include "runtime/interface/backend.h"

#include "runtime/interface/environment.h"

bool prt_is_graph_output(const prt_step *step)
{
    const prt_graph *graph = step->call.environment->graph;

    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == step->call.node->outputs[0])
            return true;
    return false;
}

prt_status prt_step_download(prt_step *step, void *buffer, size_t offset, size_t bytes, void *target)
{
    PRT_ASSERT(step->backend->memory && bytes > 0);

    const prt_status status =
        step->backend->memory->download(step->session, buffer, offset, bytes, target, step->call.error);
    step->error_names_node = status == PRT_INVALID_INPUT;
    return status;
}
