/* Making one model from two, which brings attributes and operators together that no seed does. */
#include <string.h>

#include "bench/common/random.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/mutate.h"

static bool has_attribute(const PrtOnnx__Node *node, const char *name)
{
    for (size_t i = 0; i < node->n_attributes; i++)
        if (strcmp(node->attributes[i]->name, name) == 0)
            return true;
    return false;
}

static bool borrow_attribute(PrtOnnx__Graph *graph, const PrtOnnx__Node *donor, prt_region *region)
{
    for (size_t i = 0; i < graph->n_nodes; i++) {
        for (size_t j = 0; j < donor->n_attributes && strcmp(graph->nodes[i]->type, donor->type) == 0; j++) {
            if (!has_attribute(graph->nodes[i], donor->attributes[j]->name)) {
                append_value(graph->nodes[i], "attributes", &donor->attributes[j], region);
                return true;
            }
        }
    }
    return false;
}

typedef struct rename_rule {
    char *from, *to; /* the donor's first input, and the value that feeds it */
    unsigned suffix; /* keeps the donor's other names apart from the model's */
    prt_region *region;
} rename_rule;

static void rename_values(const rename_rule *rule, char **names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], rule->from) == 0)
            names[i] = rule->to;
        else if (*names[i])
            names[i] = format_text(rule->region, "%s%u", names[i], rule->suffix);
    }
}

static void append_graph(PrtOnnx__Graph *graph, PrtOnnx__Graph *donor, unsigned suffix, prt_region *region)
{
    const rename_rule rule = {
        .from = donor->inputs[0]->name, .to = graph->outputs[0]->name, .suffix = suffix, .region = region};

    for (size_t i = 0; i < donor->n_nodes; i++) {
        rename_values(&rule, donor->nodes[i]->inputs, donor->nodes[i]->n_inputs);
        rename_values(&rule, donor->nodes[i]->outputs, donor->nodes[i]->n_outputs);
        append_value(graph, "nodes", &donor->nodes[i], region);
    }
    for (size_t i = 0; i < donor->n_initializers; i++) {
        rename_values(&rule, &donor->initializers[i]->name, 1);
        append_value(graph, "initializers", &donor->initializers[i], region);
    }
    rename_values(&rule, &donor->outputs[0]->name, 1);
    donor->outputs[0]->type = NULL;
    graph->outputs[0] = donor->outputs[0];
}

static bool is_complete(const PrtOnnx__Model *model)
{
    const PrtOnnx__Graph *graph = model ? model->graph : NULL;

    return graph && graph->n_inputs > 0 && graph->n_nodes > 0 && graph->n_outputs > 0;
}

file_contents cross_models(file_contents model, file_contents donor, uint64_t seed, prt_region *region)
{
    PrtOnnx__Model *first = unpack_message(&prt_onnx__model__descriptor, model, region);
    PrtOnnx__Model *second = unpack_message(&prt_onnx__model__descriptor, donor, region);

    if (!is_complete(first) || !is_complete(second))
        return (file_contents){0};
    if (!borrow_attribute(first->graph, second->graph->nodes[draw_bits(&seed) % second->graph->n_nodes], region))
        append_graph(first->graph, second->graph, draw_bits(&seed) % 100, region);
    return pack_message(first, region);
}
