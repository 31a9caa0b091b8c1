/* Says what a converted operator should have matched, how far off it is, and why. */
#include "bench/checker/conversion/wording.h"

#include "bench/checker/conversion/mistakes.h"

#include <math.h>
#include <string.h>

/* All the nodes that loading made of the file's operator. */
static node_list nodes_of_operator(const graph_map *map, const prt_node *node, prt_region *region)
{
    node_list nodes = {0};

    for (size_t i = 0; node && i < map->graph->node_count; i++)
        if (is_same_operator(map->graph->nodes[i], node))
            *APPEND(region, nodes.items, nodes.count) = map->graph->nodes[i];
    return nodes;
}

static const char *describe_node(const prt_node *node, prt_region *region)
{
    return format_text(region, "\"%s\" (%s)", node->name, prt_operator_in_file(node)->name);
}

/* ---- Culprits ---- */

static const prt_tensor *source_tensor(const matching *found, prt_value_id target)
{
    const prt_graph *graph = found->source.map->graph;

    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == target)
            return &found->source.outputs[i];
    return target == PRT_NO_VALUE ? NULL : found->source.values[target].contents.tensor;
}

/* Also gives the culprit its evidence, where the two values have as many elements. */
static const char *describe_difference(check *result, const matching *found, const mismatch *place, culprit *made)
{
    prt_region *region = &result->memory, scratch = new_region();
    const prt_tensor *actual = recompute_value(found, place->value, &scratch);
    const prt_tensor *expected = source_tensor(found, place->target);
    const char *text = "";
    alignment order;

    if (actual && expected) {
        const contents own = take_fingerprint(actual, found->converted.side->traits[place->value].grid);
        const contents other = take_fingerprint(expected, found->source.side->traits[place->target].grid);
        const bool is_aligned = find_alignment(&own, &other, INFINITY, &order);
        const double apart = is_aligned ? measure_distance(&own, &order, &other).total : 0;

        made->actual = clone_tensor(region, actual);
        made->expected = is_aligned ? recode_like(&other, &own, &order, region) : clone_tensor(region, expected);
        made->allowed = drift_tolerance(PRT_FLOAT32, false);
        made->allowed.steps = own.grid.step > 0;

        const comparison compared = compare_values(made->actual, made->expected, made->allowed);
        if (!compared.ok && is_aligned)
            text = format_text(region, ". It is off by %.2g%% (root mean square): %s", 100 * apart, compared.summary);
        else if (!compared.ok)
            text = format_text(region, ": %s", compared.summary);
        else if (apart == 0)
            text =
                format_text(region, ". It has those numbers in another order of axes: it is %s, and the source has %s",
                            describe_value(actual).text, describe_value(expected).text);
        if (!compared.ok && made->actual->type == made->expected->type)
            *APPEND(region, made->part_outputs.items, made->part_outputs.count) =
                (graph_value){place->value, made->expected};
    } else if (place->target != PRT_NO_VALUE && is_matched(&found->source.values[place->target])) {
        text = format_text(region, ". It is off by %.2g%% (root mean square), which the model amplifies",
                           100 * found->source.values[place->target].error);
    }
    prt_region_release(&scratch);
    return text;
}

/* The attributes of `node` that `other` lacks, or has with another value. */
static const char *list_own_attributes(const prt_node *node, const prt_node *other, prt_region *region)
{
    text_list settings = {0};

    for (size_t i = 0; i < node->attribute_count; i++) {
        const prt_attribute *theirs = attribute_named(other, node->attributes[i].name);
        const char *text = describe_attribute(&node->attributes[i], region);
        const char *their_text = theirs ? describe_attribute(theirs, region) : NULL;
        if (text && (!their_text || strcmp(text, their_text) != 0))
            *APPEND(region, settings.items, settings.count) = text;
    }
    return settings.count > 0 ? join_texts(region, settings, ", ") : NULL;
}

static const char *describe_cause(const matching *found, const correction *fault, prt_region *region)
{
    const mismatch *place = &fault->place;

    if (fault->labels.count > 0)
        return format_text(region, ". It matches with %s%s; the file says %s",
                           join_texts(region, fault->labels, ", or "),
                           fault->mends_outputs ? ", and then all outputs agree" : "", fault->as_written);
    if (is_erased(&found->converted.values[place->value].contents))
        return format_text(region,
                           ". Its scale of %.3g leaves only zeros. A huge constant, such as the fill of a padding or "
                           "of a mask, has probably gone into that scale",
                           found->converted.values[place->value].contents.grid.step);
    if (!place->is_twin)
        return "";
    if (place->node->lowered_from || place->source_node->lowered_from || place->node->op != place->source_node->op)
        return ". Both read the same values, so a setting or a constant differs";

    const char *own = list_own_attributes(place->node, place->source_node, region);
    const char *theirs = list_own_attributes(place->source_node, place->node, region);
    if (!own && !theirs)
        return ". Both read the same values and have the same attributes, so a constant differs";
    return format_text(region, ". The file says %s where the source says %s", own ? own : "nothing",
                       theirs ? theirs : "nothing");
}

void blame_conversion(check *result, const matching *found, const correction *fault)
{
    const mismatch *place = &fault->place;
    const graph_map *map = found->converted.map;
    prt_region *region = &result->memory;
    culprit *made = add_culprit(result, CULPRIT_CONVERSION, NULL, nodes_of_operator(map, place->node, region), NULL);
    const prt_node *producer = computing_node(map, place->value);
    const char *subject = "its result", *verdict = "has no match in the source";

    if (producer && !is_same_operator(producer, place->node) &&
        !is_same_operator(map->producers[place->value], place->node))
        subject = format_text(region, "through it, the result of %s", describe_node(producer, region));
    if (place->source_node) {
        made->source_node = format_text(region, "%s", place->source_node->name);
        verdict =
            format_text(region, "should match that of the source's %s", describe_node(place->source_node, region));
    }
    made->value_name = map->graph->values[place->value].name;

    const char *difference = describe_difference(result, found, place, made);
    made->cause = format_text(region, "%s %s%s%s", subject, verdict, difference, describe_cause(found, fault, region));
}

/* ---- Notes ---- */

static void note_pair(check *result, const char *role, const prt_port *own, const prt_port *other, port_layout layout)
{
    static const char *const layouts[] = {[LAYOUT_SAME] = "",
                                          [LAYOUT_CHANNELS_LAST] = ", with the channels last and not first",
                                          [LAYOUT_CHANNELS_FIRST] = ", with the channels first and not last"};
    prt_region *region = &result->memory;
    const bool has_other_type = own->type != other->type && own->type != PRT_UNDEFINED && other->type != PRT_UNDEFINED;
    const char *type =
        has_other_type ? format_text(region, ", as %s and not %s", prt_type_name(own->type), prt_type_name(other->type))
                       : "";

    if (layout != LAYOUT_SAME || has_other_type || strcmp(own->name, other->name) != 0)
        add_note(result, format_text(region, "%s \"%s\" is the source's \"%s\"%s%s", role, own->name, other->name,
                                     layouts[layout], type));
}

void note_ports(check *result, const matching *found, const port_pair *inputs, const port_pair *outputs)
{
    const prt_graph *own = found->converted.map->graph, *source = found->source.map->graph;
    bool *is_paired = ALLOCATE(&result->memory, source->output_count, bool);

    for (size_t i = 0; i < own->input_count; i++)
        note_pair(result, "input", &own->input_ports[i], &source->input_ports[inputs[i].source], inputs[i].layout);
    for (size_t i = 0; i < own->output_count; i++) {
        if (outputs[i].source == NO_PORT) {
            add_note(result, format_text(&result->memory, "output \"%s\" is not compared, since the source lacks it",
                                         own->output_ports[i].name));
            continue;
        }
        is_paired[outputs[i].source] = true;
        note_pair(result, "output", &own->output_ports[i], &source->output_ports[outputs[i].source], outputs[i].layout);
    }
    for (size_t i = 0; i < source->output_count; i++)
        if (!is_paired[i])
            add_note(result, format_text(&result->memory, "the converted model lacks the source's output \"%s\"",
                                         source->output_ports[i].name));
}

/* The first elementwise node that reads the value, or a rearranged or quantized form of it. */
static const prt_node *elementwise_reader(const graph_map *map, prt_value_id value)
{
    for (size_t i = 0; i < map->graph->node_count; i++) {
        const prt_node *node = map->graph->nodes[i];
        for (size_t j = 0; j < node->input_count; j++) {
            if (node->inputs[j] != value)
                continue;
            if (node->op->family == PRT_FAMILY_ELEMENTWISE && node->input_count > 1)
                return node;
            if (only_recodes(node))
                return elementwise_reader(map, node->outputs[0]);
        }
    }
    return NULL;
}

static size_t count_tiles(const prt_graph *graph)
{
    size_t count = 0;

    for (size_t i = 0; i < graph->node_count; i++)
        count += is_operator(graph->nodes[i], "Tile");
    return count;
}

/* The Tile's reader broadcasts in the other model, or an operator such as Expand gives its result there. */
static bool is_broadcast_there(const trace *run, const trace *other, const prt_node *tile)
{
    const traced_value *tiled = &run->values[tile->outputs[0]];

    if (is_matched(tiled)) {
        const prt_node *partner = computing_node(other->map, tiled->match);
        return partner && (is_operator(partner, "Expand") || partner->op->family == PRT_FAMILY_ELEMENTWISE) &&
               partner != computing_node(other->map, run->values[tile->inputs[0]].match);
    }
    return elementwise_reader(run->map, tile->outputs[0]) &&
           count_tiles(other->map->graph) < count_tiles(run->map->graph);
}

void note_broadcasts(check *result, const matching *found)
{
    const trace *runs[] = {&found->source, &found->converted};
    prt_region *region = &result->memory;

    for (size_t i = 0; i < PRT_COUNT(runs); i++)
        for (size_t j = 0; j < runs[i]->map->graph->node_count; j++) {
            const prt_node *node = runs[i]->map->graph->nodes[j];
            if (!is_operator(node, "Tile") || !is_broadcast_there(runs[i], runs[1 - i], node))
                continue;
            const char *tile = describe_node(node, region);
            add_note(
                result,
                runs[i] == &found->source
                    ? format_text(region,
                                  "the source's %s became a broadcast, which is sound: the values after it match", tile)
                    : format_text(region,
                                  "%s stands for a broadcast in the source, which is sound: the values after it match",
                                  tile));
        }
}
