#include "bench/rtcheck/jitter.h"

#include "bench/common/random.h"

#include <string.h>

/* Runs come in pairs with opposite signs, so that an exact tie falls both ways. */
enum { JITTERED_RUNS = 4, NOISE_MARGIN = 8 };

#define JITTER 0x1p-20

typedef struct jitter {
    uint64_t state;
    double size;
    prt_region *region;
} jitter;

static const prt_tensor *jittered(const prt_tensor *tensor, jitter *by)
{
    if (tensor->kind != PRT_TENSOR || tensor->type != PRT_FLOAT32)
        return tensor;
    prt_tensor *copy = keep_tensor(by->region, tensor);
    float *elements = copy->data;
    for (size_t i = 0, count = prt_tensor_count(copy); i < count; i++)
        elements[i] = (float)(elements[i] * (1 + (draw_bits(&by->state) & 1 ? by->size : -by->size)));
    copy->role = tensor->role;
    return copy;
}

static input_set jittered_inputs(const input_set *inputs, jitter *by)
{
    input_set copy = *inputs;

    copy.values = TAKE(by->region, inputs->model->graph.input_count, prt_tensor);
    for (size_t i = 0; i < inputs->model->graph.input_count; i++)
        copy.values[i] = *jittered(&inputs->values[i], by);
    return copy;
}

/* Quantizing the input removes its jitter, so the scales get their own. Other constants may be settings, and stay. */
static prt_graph with_jittered_scales(const prt_graph *graph, jitter *by)
{
    prt_value *values =
        memcpy(TAKE(by->region, graph->value_count, prt_value), graph->values, graph->value_count * sizeof *values);
    prt_graph copy = *graph;

    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        for (size_t j = 1; j < node->input_count && quantizes(node); j++) {
            const prt_value_id id = node->inputs[j];
            if (id != PRT_NO_VALUE && values[id].constant && values[id].constant == graph->values[id].constant)
                values[id].constant = jittered(values[id].constant, by);
        }
    }
    copy.values = values;
    return copy;
}

static bool follows_a_flipping_node(const prt_graph *graph, prt_value_id value, prt_region *region)
{
    bool *marks = TAKE(region, graph->value_count, bool);

    marks[value] = true;
    mark_ancestors(graph, marks);
    for (size_t i = 0; i < graph->node_count; i++)
        if (is_marked(graph->nodes[i], marks) && can_flip(graph->nodes[i]))
            return true;
    return false;
}

bool rounding_explains(const check *result, held_value value, const comparison *found, tolerance allowed)
{
    const prt_graph *graph = &result->settings->map.model->graph;
    const prt_options options = plain_options(result->settings->options, PRT_BACKEND_CPU);
    prt_region region = new_region();
    const bool may_flip =
        found->is_comparable && found->not_finite == 0 && follows_a_flipping_node(graph, value.id, &region);
    bool flips = false;

    for (unsigned run = 0; run < JITTERED_RUNS && may_flip && !flips; run++) {
        jitter by = {run / 2, run % 2 ? -JITTER : JITTER, &region};
        const input_set inputs = jittered_inputs(&result->expected->inputs, &by);
        const prt_graph nudged = with_jittered_scales(graph, &by);
        held_value again = {value.id, NULL};
        if (compute_values(&nudged, &inputs, &options, (value_list){&again, 1}, &region, NULL) != PRT_OK)
            break;
        const comparison moved = compare_values(again.tensor, value.tensor, allowed);
        flips = !moved.ok && moved.is_comparable && NOISE_MARGIN * moved.noise >= found->noise;
    }
    prt_region_release(&region);
    return flips;
}
