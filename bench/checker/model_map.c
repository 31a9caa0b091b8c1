/* Gives every value of a model a slot, and answers questions about dataflow and kinds of node. */
#include "bench/checker/model_map.h"

#include "kernels/ops/linalg/matmul.h"
#include "runtime/base/assertion.h"
#include "runtime/interface/environment.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool has_known_outputs(const prt_node *node, const bool *is_known)
{
    for (size_t i = 0; i < operand_count(node); i++)
        if (node->inputs[i] != PRT_NO_VALUE && prt_node_reads_elements(node, i) && !is_known[node->inputs[i]])
            return false;
    return prt_node_is_foldable(node);
}

static void map_graph(model_map *map, const prt_graph *graph, const prt_node *top_owner, prt_region *region)
{
    const graph_map made = {.graph = graph,
                            .first_slot = map->slot_count,
                            .top_owner = top_owner,
                            .producers = ALLOCATE(region, graph->value_count, const prt_node *),
                            .is_known = ALLOCATE(region, graph->value_count, bool)};

    *APPEND(region, map->graphs, map->graph_count) = made;
    map->slot_count += graph->value_count;
    for (size_t i = 0; i < graph->value_count; i++)
        made.is_known[i] = graph->values[i].constant != NULL;
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j] != PRT_NO_VALUE) {
                made.producers[node->outputs[j]] = node;
                made.is_known[node->outputs[j]] = has_known_outputs(node, made.is_known);
            }
        for (size_t j = 0; j < node->body_count; j++)
            map_graph(map, &node->bodies[j], top_owner ? top_owner : node, region);
    }
}

model_map map_model(const prt_model *model, prt_region *region)
{
    model_map map = {.model = model};

    map_graph(&map, &model->graph, NULL, region);
    return map;
}

const graph_map *graph_holding(const model_map *map, const prt_node *node)
{
    for (const graph_map *each = map->graphs; each < map->graphs + map->graph_count; each++)
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] < each->graph->value_count && each->producers[node->outputs[i]] == node)
                return each;
    return NULL;
}

prt_type type_in_file(const model_map *map, size_t slot, prt_type computed)
{
    const graph_map *graph = map->graphs + map->graph_count - 1;

    while (graph->first_slot > slot)
        graph--;
    const prt_type type = graph->graph->values[slot - graph->first_slot].type_in_file;
    return type == PRT_UNDEFINED ? computed : type;
}

bool is_marked(const prt_node *node, const bool *marks)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE && marks[node->outputs[i]])
            return true;
    return false;
}

void mark_ancestors(const prt_graph *graph, bool *marks)
{
    for (size_t i = graph->node_count; i-- > 0;) {
        const prt_node *node = graph->nodes[i];
        for (size_t j = 0; j < operand_count(node) && is_marked(node, marks); j++)
            if (node->inputs[j] != PRT_NO_VALUE)
                marks[node->inputs[j]] = true;
    }
}

/* Adds `added` to every value in the node's bodies, and returns all the bits that those then have. */
static uint8_t merge_with_bodies(const model_map *map, const prt_node *node, uint8_t *flags, uint8_t added)
{
    for (const graph_map *body = map->graphs; node->body_count > 0 && body < map->graphs + map->graph_count; body++)
        for (size_t i = 0; body->top_owner == node && i < body->graph->value_count; i++) {
            flags[body->first_slot + i] |= added;
            added = flags[body->first_slot + i];
        }
    return added;
}

void propagate_flags(const model_map *map, uint8_t *flags)
{
    const prt_graph *graph = map->graphs->graph;

    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        uint8_t inherited = merge_with_bodies(map, node, flags, 0);
        for (size_t j = 0; j < operand_count(node); j++)
            if (node->inputs[j] != PRT_NO_VALUE)
                inherited |= flags[node->inputs[j]];
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j] != PRT_NO_VALUE)
                flags[node->outputs[j]] |= inherited;
        merge_with_bodies(map, node, flags, inherited);
    }
}

bool quantizes(const prt_node *node)
{
    const prt_family family = node->op->family;

    return family == PRT_FAMILY_QUANTIZE || family == PRT_FAMILY_DYNAMIC_QUANTIZE ||
           (family >= PRT_FAMILY_INTEGER_CONV && family <= PRT_FAMILY_LOOKUP);
}

size_t output_scale_position(const prt_node *node)
{
    static const struct {
        const char *operators;
        size_t position;
    } positions[] = {
        {" QLinearConcat ", 0},
        {" QuantizeLinear ", 1},
        {" QLinearSigmoid QLinearLeakyRelu QLinearSoftmax QLinearAveragePool QLinearGlobalAveragePool ", 3},
        {" QLinearConv QLinearMatMul QLinearAdd QLinearMul ", 6},
        {" QGemm ", 7},
    };
    char word[64];

    snprintf(word, sizeof word, " %s ", node->op->name);
    for (size_t i = 0; i < PRT_COUNT(positions); i++)
        if (strstr(positions[i].operators, word) && positions[i].position < node->input_count &&
            node->inputs[positions[i].position] != PRT_NO_VALUE)
            return positions[i].position;
    return SIZE_MAX;
}

size_t int8_block_of(const prt_node *node)
{
    if (node->op->family != PRT_FAMILY_MATMUL || strcmp(node->op->name, "MatMul") != 0)
        return 0;
    return (size_t)PRT_MAX(((const prt_matmul_params *)node->params)->int8_a_block, 0);
}

double quantization_step(const model_map *map, size_t slot)
{
    const prt_graph *graph = map->graphs->graph;
    PRT_ASSERT(slot < map->slot_count);
    const prt_node *node = slot < graph->value_count ? map->graphs->producers[slot] : NULL;

    while (node && node->op->view)
        node = map->graphs->producers[node->inputs[0]];
    if (!node || node->op->family != PRT_FAMILY_DEQUANTIZE)
        return 0;
    const prt_tensor *scale = graph->values[node->inputs[1]].constant;
    return scale && scale->type == PRT_FLOAT32 && prt_tensor_count(scale) == 1 ? fabs(prt_get_double(scale, 0)) : 0;
}

bool can_flip(const prt_node *node)
{
    for (size_t i = 0; i < node->body_count; i++)
        for (size_t j = 0; j < node->bodies[i].node_count; j++)
            if (can_flip(node->bodies[i].nodes[j]))
                return true;
    return (node->op->flags & PRT_DISCONTINUOUS) || selects_items(node);
}

bool selects_items(const prt_node *node)
{
    const prt_family family = node->op->family;

    return family == PRT_FAMILY_TOP_K || family == PRT_FAMILY_NON_MAX_SUPPRESSION || family == PRT_FAMILY_NON_ZERO ||
           family == PRT_FAMILY_COMPRESS || strcmp(node->op->name, "Unique") == 0;
}
