/* Searches for the smallest subgraph that still fails, and writes it as a golden case. */
#include "bench/checker/remedies/reproduce.h"

#include "bench/checker/remedies/model_writer.h"
#include "bench/checker/remedies/pins.h"
#include "bench/common/console.h"
#include "bench/common/json.h"
#include "bench/common/text.h"
#include "bench/tensors/onnx_value.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A subgraph with the outputs that it should give, and what a check of it as a model found. */
typedef struct candidate {
    subgraph part;
    value_list outputs;
    file_contents file; /* the subgraph as a model */
    bool was_checked, fails;
    tolerance allowed;
    const char *blamed; /* its first culprit, or NULL */
} candidate;

static input_set inputs_of(const candidate *trial, const prt_model *model, prt_region *region)
{
    const size_t count = prt_model_input_count(model);
    input_set inputs = {
        .model = model, .values = ALLOCATE(region, count, prt_tensor), .is_random = ALLOCATE(region, count, bool)};

    for (size_t i = 0, next = 0; i < trial->part.inputs.count; i++)
        if (!is_initializer(&trial->part, &trial->part.inputs.items[i]))
            inputs.values[next++] = *trial->part.inputs.items[i].tensor;
    return inputs;
}

/* The case must fail by its outputs alone, since those are all that a test runner sees. */
static void conclude(candidate *trial, const check *inner, prt_region *region)
{
    const culprit *first = inner->culprits;

    trial->was_checked = true;
    if (inner->culprit_count == 0)
        return;
    trial->blamed = describe_nodes(first->nodes, region);
    const bool blames_output = trial->outputs.count == 1 && first->part_outputs.count == 1 &&
                               strcmp(first->value_name, inner->outputs[0].name) == 0;
    const prt_value_id output = inner->settings->map.model->graph.outputs[0];
    trial->allowed = blames_output ? first->allowed
                                   : output_tolerance(inner, output, trial->outputs.items[0].tensor->type,
                                                      inner->settings->uses_half);
    trial->allowed.slices = SLICES_WIDE; /* as rtconform reads it */
    trial->fails = !inner->results;
    for (size_t i = 0; i < trial->outputs.count && !trial->fails; i++)
        trial->fails = !compare_values(&inner->results[i], trial->outputs.items[i].tensor, trial->allowed).ok;
}

static bool was_tuned_to_xnnpack(const culprit *found)
{
    return found->step && found->step->is_tuned && strcmp(found->step->backend, "xnnpack") == 0;
}

/* Tuning's choices are for the whole model, and timing a part of it could choose anything. */
static prt_options *options_for_candidate(const candidate *trial, const checker *outer, const culprit *found)
{
    prt_options *options = options_for_nodes(outer->options, trial->part.nodes);

    options->tune &= options->backend != PRT_BACKEND_CPU;
    if (was_tuned_to_xnnpack(found))
        options->backend = PRT_BACKEND_XNNPACK;
    return options;
}

static void check_candidate(candidate *trial, const checker *outer, const culprit *found, bool skip_fusion,
                            prt_region *region)
{
    prt_model *model = NULL;
    session tested = {0};

    trial->file = encode_model(&trial->part, trial->outputs, region);
    if (prt_model_load_memory(trial->file.bytes, trial->file.size, NULL, &model, NULL) != PRT_OK)
        return;
    prt_options *options = options_for_candidate(trial, outer, found);
    options->skip_fusion |= skip_fusion;
    if (open_session(model, options, &tested, NULL) == PRT_OK) {
        checker settings = new_checker(model, options, region);
        settings.rtol = outer->rtol;
        settings.atol = outer->atol;
        reference expected = new_reference(&settings.map, inputs_of(trial, model, region), region);
        check inner = new_check(&settings, &expected);
        check_fully(&inner, &tested);
        conclude(trial, &inner, region);
        release_check(&inner);
        forget_reference(&expected);
    }
    close_session(&tested);
    prt_options_destroy(options);
    prt_model_destroy(model);
}

void try_unfused(check *result)
{
    for (culprit *each = result->culprits; each != result->culprits + result->culprit_count; each++) {
        if (each->kind != CULPRIT_WRONG)
            continue;

        /* Unfused, the nodes might not go to the backend that tuning chose. */
        if (each->step->is_tuned)
            each->cause =
                format_text(&result->memory, "%s. Tuning moved the step to %s", each->cause, each->step->backend);
        if (each->step->is_tuned || each->part.nodes.count < 2 || !each->step->rewrite)
            continue;
        prt_region scratch = new_region();
        candidate trial = {.part = each->part, .outputs = each->part_outputs};
        check_candidate(&trial, result->settings, each, true, &scratch);
        if (trial.blamed)
            each->cause = format_text(&result->memory, "%s. Unfused it still fails, at %s, so that kernel is at fault",
                                      each->cause, trial.blamed);
        else if (trial.was_checked)
            each->cause =
                format_text(&result->memory,
                            "%s. Unfused the nodes pass, so the fault is in the rewrite \"%s\" or its fused kernel",
                            each->cause, each->step->rewrite);
        prt_region_release(&scratch);
    }
}

/* ---- Finding the smallest failing part ---- */

typedef struct search {
    check *result;
    const culprit *found;
    prt_region *region;
    candidate best;
    size_t first, last; /* the positions in the main graph of the culprit's nodes, or of the node whose body has them */
    bool *is_related;   /* by value: an ancestor or a descendant of the culprit */
} search;

static bool accept_if_failing(search *state, candidate trial)
{
    if (trial.part.nodes.count == 0 || trial.outputs.count == 0)
        return false;
    check_candidate(&trial, state->result->settings, state->found, false, state->region);
    if (trial.fails)
        state->best = trial;
    return trial.fails;
}

typedef struct replayed_source {
    value_list values;
    const prt_node *node;
    const graph_map *graph;
} replayed_source;

static const prt_tensor *replayed_value(void *data, prt_value_id value)
{
    const replayed_source *source = data;
    return source->graph->producers[value] == source->node ? NULL : find_tensor(source->values, value);
}

/* Each of the step's nodes alone, and then all of them, on the inputs that the step really got. */
static bool search_step(search *state)
{
    const subgraph *part = &state->found->part;
    replayed_source source = {.graph = part->graph};

    if (part->nodes.count > 1 && replay(part, NULL, NULL, state->region, &source.values, NULL) == PRT_OK)
        for (size_t i = 0; i < part->nodes.count; i++) {
            source.node = part->nodes.items[i];
            const prt_value_id id = source.node->outputs[0];
            candidate single = {.part.graph = part->graph};
            if (id == PRT_NO_VALUE || part->graph->is_known[id] ||
                !extend_subgraph(&single.part, id, replayed_value, &source, state->region))
                continue;
            *APPEND(state->region, single.outputs.items, single.outputs.count) =
                (graph_value){id, find_tensor(source.values, id)};
            if (accept_if_failing(state, single))
                return true;
        }
    return accept_if_failing(state, (candidate){.part = *part, .outputs = state->found->part_outputs});
}

static void add_once(value_list *values, prt_value_id id, prt_region *region)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i].id == id)
            return;
    *APPEND(region, values->items, values->count) = (graph_value){id, NULL};
}

/* Gives the values their tensors: the model's own, the given inputs, or the reference's. */
static bool fill_values(const search *state, value_list values)
{
    const check *result = state->result;
    const prt_graph *graph = &result->settings->map.model->graph;
    const prt_options options = default_options_for(result->settings->options, PRT_BACKEND_REF);
    value_list missing = {0};

    for (graph_value *value = values.items; value != values.items + values.count; value++) {
        value->tensor =
            graph->values[value->id].constant ? graph->values[value->id].constant : result->expected->values[value->id];
        for (size_t i = 0; i < graph->input_count; i++)
            if (graph->inputs[i] == value->id)
                value->tensor = &result->expected->inputs.values[i];
        if (!value->tensor)
            add_once(&missing, value->id, state->region);
    }
    if (compute_values(graph, &result->expected->inputs, &options, missing, state->region, NULL) != PRT_OK)
        return false;
    for (graph_value *value = values.items; value != values.items + values.count; value++)
        value->tensor = value->tensor ? value->tensor : find_tensor(missing, value->id);
    return true;
}

static bool is_graph_output(const prt_graph *graph, prt_value_id value)
{
    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == value)
            return true;
    return false;
}

/* The related nodes from position `first` to `last`. Its outputs are the values that it does not read itself. */
static candidate cut_window(const search *state, size_t first, size_t last)
{
    const graph_map *map = state->result->settings->map.graphs;
    bool *is_read = ALLOCATE(state->region, map->graph->value_count, bool);
    candidate window = {.part.graph = map};
    node_list *nodes = &window.part.nodes;

    for (size_t position = first; position <= last; position++) {
        const prt_node *node = map->graph->nodes[position];
        if (!is_marked(node, state->is_related) ||
            (is_marked(node, map->is_known) && !has_node(state->found->nodes, node)))
            continue;
        for (size_t i = 0; i < operand_count(node); i++) {
            if (node->inputs[i] == PRT_NO_VALUE)
                continue;
            is_read[node->inputs[i]] = true;
            if (!has_node(*nodes, map->producers[node->inputs[i]]))
                add_once(&window.part.inputs, node->inputs[i], state->region);
        }
        *APPEND(state->region, nodes->items, nodes->count) = node;
    }
    for (size_t i = 0; i < nodes->count; i++)
        for (size_t j = 0; j < nodes->items[i]->output_count; j++) {
            const prt_value_id id = nodes->items[i]->outputs[j];
            if (id != PRT_NO_VALUE && (!is_read[id] || is_graph_output(map->graph, id)))
                add_once(&window.outputs, id, state->region);
        }
    return fill_values(state, window.part.inputs) && fill_values(state, window.outputs) ? window : (candidate){0};
}

static void locate_culprit(search *state)
{
    const model_map *map = &state->result->settings->map;
    const prt_graph *graph = &map->model->graph;
    const node_list nodes = state->found->nodes;
    const graph_map *holder = nodes.count ? graph_holding(map, nodes.items[0]) : NULL;
    bool *is_later = ALLOCATE(state->region, graph->value_count, bool);

    state->is_related = ALLOCATE(state->region, graph->value_count, bool);
    state->first = graph->node_count;
    for (size_t position = 0; position < graph->node_count; position++) {
        const prt_node *node = graph->nodes[position];
        const bool is_own = !holder || has_node(nodes, node) || holder->top_owner == node;
        bool follows = is_own;
        for (size_t i = 0; i < operand_count(node); i++)
            follows |=
                node->inputs[i] != PRT_NO_VALUE && is_later[node->inputs[i]] && !map->graphs->is_known[node->inputs[i]];
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] != PRT_NO_VALUE) {
                is_later[node->outputs[i]] = follows;
                state->is_related[node->outputs[i]] = is_own;
            }
        if (is_own) {
            state->first = PRT_MIN(state->first, position);
            state->last = position;
        }
    }
    mark_ancestors(graph, state->is_related);
    for (size_t i = 0; i < graph->value_count; i++)
        state->is_related[i] |= is_later[i];
}

/* Some failures need the nodes around them: a layout, a conversion to half, or errors that add up. The window doubles
 * until it fails, and then each end closes in by bisection. */
static bool search_windows(search *state)
{
    const size_t end = state->result->settings->map.model->graph.node_count - 1;
    size_t first = state->first, last = state->last;

    for (size_t radius = 1; !accept_if_failing(state, cut_window(state, first, last)); radius *= 2) {
        if (first == 0 && last == end)
            return false;
        first = state->first - PRT_MIN(radius, state->first);
        last = PRT_MIN(state->last + radius, end);
    }
    for (size_t most = state->first; first < most;) {
        const size_t middle = most - (most - first) / 2;
        if (accept_if_failing(state, cut_window(state, middle, last)))
            first = middle;
        else
            most = middle - 1;
    }
    for (size_t least = state->last; last > least;) {
        const size_t middle = least + (last - least) / 2;
        if (accept_if_failing(state, cut_window(state, first, middle)))
            last = middle;
        else
            least = middle + 1;
    }
    return true;
}

/* Every backend differs from a golden alike, so the case runs from the culprit to the golden and expects that. */
static bool cut_to_golden(search *state)
{
    const graph_map *map = state->result->settings->map.graphs;
    const value_list golden = state->found->part_outputs;
    size_t last = state->first;

    if (golden.count == 0)
        return false;
    while (last < map->graph->node_count - 1 && map->graph->nodes[last] != map->producers[golden.items[0].id])
        last++;
    bool *leads_there = ALLOCATE(state->region, map->graph->value_count, bool);
    leads_there[golden.items[0].id] = true;
    mark_ancestors(map->graph, leads_there);
    for (size_t i = 0; i < map->graph->value_count; i++)
        state->is_related[i] &= leads_there[i];
    state->best = cut_window(state, state->first, last);
    state->best.outputs = golden;
    state->best.allowed = state->found->allowed;
    graph_value declared = {golden.items[0].id, state->found->actual}; /* the golden's shape may be another */
    if (state->best.part.nodes.count > 0)
        state->best.file = encode_model(&state->best.part, (value_list){&declared, 1}, state->region);
    return state->best.part.nodes.count > 0;
}

/* Sets `state->best`, or returns false. */
static bool find_failing_part(search *state)
{
    locate_culprit(state);

    const bool has_nodes = state->first <= state->last;
    if (is_fault_of_file(state->found->kind))
        return has_nodes && cut_to_golden(state);
    return search_step(state) || (has_nodes && search_windows(state));
}

/* ---- Writing it ---- */

static void write_values(const candidate *chosen, const char *set, const char *role, value_list values,
                         prt_region *region)
{
    const bool is_input = strcmp(role, "input") == 0;
    size_t count = 0;

    for (const graph_value *value = values.items; value != values.items + values.count; value++)
        if (!is_input || !is_initializer(&chosen->part, value))
            write_onnx_value(numbered_file(region, set, role, count++),
                             &(prt_port){.name = chosen->part.graph->graph->values[value->id].name}, value->tensor);
    while (unlink(numbered_file(region, set, role, count++)) == 0) /* from an earlier, larger case */
        continue;
}

static void write_tolerance(tolerance allowed, const char *path)
{
    buffered_file file;
    json_writer json = {.stream = open_buffered_file(&file)};

    json_begin_object(&json, NULL);
    json_number(&json, "rtol", allowed.rtol);
    json_number(&json, "atol", allowed.atol);
    if (allowed.of_local > 0)
        json_number(&json, "atol_of_neighbours", allowed.of_local);
    if (allowed.steps > 0)
        json_number(&json, "integer_steps", allowed.steps);
    json_end_object(&json);
    commit_buffered_file(&file, path);
}

static void write_case(const search *state, const char *folder)
{
    const candidate *chosen = &state->best;
    const char *set = join_path(state->region, folder, "test_data_set_0");

    make_folder(set);
    write_values(chosen, set, "input", chosen->part.inputs, state->region);
    write_values(chosen, set, "output", chosen->outputs, state->region);
    write_tolerance(chosen->allowed, join_path(state->region, folder, "data.json"));
    write_file(join_path(state->region, folder, "model.onnx"), chosen->file.bytes, chosen->file.size);
}

const char *write_reproducer(check *result, const char *folder)
{
    prt_region region = new_region();
    search state = {.result = result, .found = result->culprits, .region = &region};
    const char *line = "no reproducer: the failure does not come back when its nodes run as a model of their own";

    if (result->culprit_count == 0)
        return "no reproducer: nothing fails";

    if (find_failing_part(&state)) {
        const node_list nodes = state.best.part.nodes;
        write_case(&state, folder);
        line = format_text(&result->memory, "wrote a failing case of %zu node%s (%s) to %s%s", nodes.count,
                           plural(nodes.count), quote_names(names_of(nodes, &region), 4, &region), folder,
                           was_tuned_to_xnnpack(state.found) ? ", for --backend=xnnpack" : "");
    }
    prt_region_release(&region);
    return line;
}
