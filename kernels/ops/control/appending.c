/* Finds the sequences to which a Loop's body only appends, and collects their items. */
#include "kernels/ops/control/appending.h"

#include <string.h>

#include "kernels/ops/common/deferred.h"

/* A body takes the iteration's number, the condition and the carried values. It gives the last two of those. */
enum { FIRST_CARRIED_INPUT = 2, FIRST_CARRIED_OUTPUT = 1 };

typedef struct value_use {
    size_t readers;
    const prt_node *last_reader;
} value_use;

static bool is_named(const prt_node *node, const char *name)
{
    return node->op->domain == PRT_DOMAIN_onnx && strcmp(node->op->name, name) == 0;
}

static bool appends(const prt_node *node)
{
    return is_named(node, "SequenceInsert") && node->input_count == 2;
}

static void count_uses(const prt_graph *body, value_use *uses)
{
    for (size_t i = 0; i < body->node_count; i++) {
        const prt_node *node = body->nodes[i];

        for (size_t k = 0; k < node->input_count + node->extra_count; k++)
            if (node->inputs[k] != PRT_NO_VALUE)
                uses[node->inputs[k]] = (value_use){uses[node->inputs[k]].readers + 1, node};
    }
    for (size_t i = 0; i < body->output_count; i++)
        uses[body->outputs[i]].readers++;
}

/* Whether `value` becomes `end` through appending alone, with nothing else looking at it on the way. */
static bool only_grows(const value_use *uses, prt_value_id value, prt_value_id end)
{
    while (value != end && uses[value].readers == 1) {
        const prt_node *node = uses[value].last_reader;

        if (!node || node->inputs[0] != value || !(appends(node) || is_named(node, "Identity")))
            return false;
        value = node->outputs[0];
    }
    return uses[value].readers == 1;
}

prt_status prt_find_appended(prt_parse *parse, const prt_graph *body, size_t count, const bool **flags)
{
    bool has_appends = false;

    *flags = NULL;
    for (size_t i = 0; i < body->node_count; i++)
        has_appends |= appends(body->nodes[i]);
    if (!has_appends)
        return PRT_OK;

    value_use *uses = prt_region_allocate(parse->region, body->value_count, sizeof *uses);
    bool *found = prt_region_allocate(parse->region, count, sizeof *found);
    if (!uses || !found)
        return prt_out_of_memory(parse->error);
    count_uses(body, uses);
    for (size_t i = 0; i < count; i++)
        found[i] = only_grows(uses, body->inputs[FIRST_CARRIED_INPUT + i], body->outputs[FIRST_CARRIED_OUTPUT + i]);
    *flags = found;
    return PRT_OK;
}

prt_status prt_collect(prt_call *call, prt_collection *collection, const prt_tensor *sequence)
{
    const size_t held = collection->all.item_count, count = held + sequence->item_count;
    prt_tensor *items = collection->all.items;

    if (!items || count > collection->capacity) {
        collection->capacity = 2 * count;
        items = prt_run_memory(call, collection->capacity, sizeof *items);
        if (!items)
            return prt_out_of_memory(call->error);
        if (collection->all.items)
            memcpy(items, collection->all.items, held * sizeof *items);
    }
    collection->none =
        (prt_tensor){.kind = PRT_SEQUENCE, .type = sequence->type, .stored = sequence->type, .items = items};
    collection->all = collection->none;
    collection->all.item_count = count;
    for (size_t i = held; i < count; i++)
        PRT_TRY(prt_keep_copy(call, &sequence->items[i - held], &items[i]));
    return PRT_OK;
}
