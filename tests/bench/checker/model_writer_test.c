/* Every golden case, written again as a subgraph of all its nodes, still passes. */
#include "bench/checker/remedies/model_writer.h"
#include "bench/rtconform/cases.h"
#include "bench/tensors/onnx_value.h"
#include "tests/bench/checker/checking.h"

static subgraph whole_model(checked_model *subject)
{
    const prt_graph *graph = &subject->model->graph;
    subgraph part = {.graph = subject->settings.map.graphs,
                     .nodes = {(const prt_node **)graph->nodes, graph->node_count}};

    for (size_t i = 0; i < graph->input_count; i++)
        *APPEND(&subject->region, part.inputs.items, part.inputs.count) =
            (graph_value){graph->inputs[i], &subject->workloads.items->expected.inputs.values[i]};
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i].constant && !part.graph->producers[i])
            *APPEND(&subject->region, part.inputs.items, part.inputs.count) =
                (graph_value){(prt_value_id)i, graph->values[i].constant};
    return part;
}

static void expect_same_outputs(const char *folder)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    checked_model subject;
    value_list outputs = {0};
    prt_model *copy = NULL;
    session opened;
    prt_error error;

    begin_checking_case(&subject, folder);
    const prt_graph *graph = &subject.model->graph;
    const prt_tensor *expected = check_with(&subject, &options)->results;
    for (size_t i = 0; i < graph->output_count; i++)
        *APPEND(&subject.region, outputs.items, outputs.count) = (graph_value){graph->outputs[i], &expected[i]};
    const subgraph part = whole_model(&subject);
    const file_contents file = encode_model(&part, outputs, &subject.region);
    prt_tensor *actual = ALLOCATE(&subject.region, outputs.count, prt_tensor);

    cr_assert(prt_model_load_memory(file.bytes, file.size, NULL, &copy, &error) == PRT_OK &&
                  open_session(copy, &options, &opened, &error) == PRT_OK &&
                  run_on_inputs(opened.context, &subject.workloads.items->expected.inputs, &subject.region, actual,
                                &error) == PRT_OK,
              "%s: %s", folder, error.message);
    for (size_t i = 0; i < outputs.count; i++)
        cr_expect(compare_values(&actual[i], &expected[i], (tolerance){0}).ok, "%s", folder);
    close_session(&opened);
    prt_model_destroy(copy);
    end_checking(&subject);
}

Test(model_writer, golden_cases_survive)
{
    prt_region region = new_region();
    const case_list cases =
        find_cases((text_list){(const char *[]){"tests/cases/reports", "tests/cases/tf_ops"}, 2}, &region);

    for (size_t i = 0; i < cases.count; i++)
        expect_same_outputs(cases.items[i].path);
    prt_region_release(&region);
}
