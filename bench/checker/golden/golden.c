/* Matches golden files to the model's values, and judges the backend and the reference against them. */
#include "bench/checker/golden/golden.h"

#include "bench/checker/golden/attribute_search.h"
#include "bench/checker/rounding/drift.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/text.h"
#include "bench/tensors/map_sequence.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FOLDER_DEPTH = 12 };

/* ---- Which value a file is for ---- */

typedef struct golden_reader {
    const model_map *map;
    prt_region *region;
    golden_set goldens;
} golden_reader;

/* N for "ROLE_N", else SIZE_MAX. */
static size_t number_after(const char *stem, const char *role)
{
    uint64_t number = 0;
    const char *end = strncmp(stem, role, strlen(role)) == 0 ? parse_digits(stem + strlen(role), &number) : NULL;
    return end && !*end ? (size_t)number : SIZE_MAX;
}

/* A file name cannot hold every character, so "_" may stand for any punctuation, and a leading "/" may be missing. */
static bool spells_loosely(const char *stem, const char *name)
{
    if (*name == '/' && *stem != '_' && *stem != '%')
        name++;
    for (; *stem && *name; stem++, name++) {
        char encoded[4];
        snprintf(encoded, sizeof encoded, "%%%02X", (unsigned char)*name);
        if (strncasecmp(stem, encoded, 3) == 0)
            stem += 2;
        else if (*stem != *name && !(*stem == '_' && ispunct((unsigned char)*name)))
            return false;
    }
    return *stem == *name;
}

static bool find_value(const golden_reader *state, const char *text, bool loosely, golden *saved)
{
    const model_map *map = state->map;

    for (const graph_map *graph = map->graphs; graph < map->graphs + map->graph_count && !saved->graph; graph++)
        for (size_t i = 0; i < graph->graph->value_count; i++) {
            const char *name = graph->graph->values[i].name;
            if (loosely ? !spells_loosely(text, name) : strcmp(text, name) != 0)
                continue;
            if (saved->graph && strcmp(name, saved->name) == 0)
                continue; /* the loader's stand-in for an omitted output, which has its node's name */
            if (saved->graph)
                stop("%s: the name could be that of \"%s\" or of \"%s\"; spell it exactly, or save a .pb file with the "
                     "name inside",
                     saved->file.path, saved->name, name);
            saved->graph = graph;
            saved->value = (prt_value_id)i;
            saved->name = name;
        }
    return saved->graph != NULL;
}

static _Noreturn void refuse_name(const golden_reader *state, const char *path, const char *stem)
{
    const prt_graph *graph = &state->map->model->graph;
    text_list outputs = {0};

    for (size_t i = 0; i < graph->output_count; i++)
        *APPEND(state->region, outputs.items, outputs.count) = graph->output_ports[i].name;
    stop("%s: wrong name: the model has no value \"%s\"; name a golden for a value, or output_N for one of its %zu "
         "output%s (%s)",
         path, stem, outputs.count, plural(outputs.count), quote_names(outputs, 8, state->region));
}

static tensor_file read_zip_map_golden(const golden_reader *state, const char *path, size_t output)
{
    tensor_file file = {.path = path, .format = FORMAT_PB, .name = ""};
    prt_error error;

    stop_on_failure(read_expected_output(path, state->map->model, output, state->region, &file.value, &error), &error);
    return file;
}

/* A .tflite file's image is saved with its channels last, and held with them first. */
static void lay_out_as_held(golden *saved, prt_region *region)
{
    const prt_tensor *stored = &saved->file.value;

    if (!saved->graph->graph->values[saved->value].has_channels_last_in_file || !holds_numbers(stored) ||
        stored->shape.rank < 3)
        return;
    const prt_tensor view = channels_moved_first(stored);
    saved->file.value = *clone_tensor(region, &view);
}

static void read_golden(golden_reader *state, const char *path, const char *stem)
{
    const prt_graph *graph = &state->map->model->graph;
    const size_t index = number_after(stem, "output_");
    const bool is_pb = has_extension(path, ".pb");

    /* A .npy file named output_0 may be for a value of that very name. In a .pb file's name it is always a number. */
    const bool may_be_numbered = is_pb || value_named(graph, stem) == PRT_NO_VALUE;
    const prt_port *port = may_be_numbered && index < graph->output_count ? &graph->output_ports[index] : NULL;

    if (may_be_numbered && number_after(stem, "input_") != SIZE_MAX)
        return;

    const bool may_hold_maps = port && is_pb && is_zip_map_output(state->map->model, index);
    golden saved = {.file = may_hold_maps ? read_zip_map_golden(state, path, index)
                                          : read_tensor_file(path, port, state->region)};
    if (port) {
        saved = (golden){
            .file = saved.file, .graph = state->map->graphs, .value = graph->outputs[index], .name = port->name};
        if (*saved.file.name && strcmp(saved.file.name, port->name) != 0)
            print_warning("%s holds the name \"%s\", but output %zu is named \"%s\"", path, saved.file.name, index,
                          port->name);
    } else if (!find_value(state, stem, false, &saved) &&
               !(*saved.file.name && find_value(state, saved.file.name, false, &saved)) &&
               !find_value(state, stem, true, &saved)) {
        refuse_name(state, path, stem);
    }
    lay_out_as_held(&saved, state->region);
    state->goldens.is_named[saved.graph->first_slot + saved.value] = true;
    *APPEND(state->region, state->goldens.items, state->goldens.count) = saved;
}

/* A name with slashes may lie in subfolders. */
static void read_folder(golden_reader *state, const char *folder, const char *prefix, int depth)
{
    text_list names = {0};
    prt_error error;

    stop_on_failure(list_folder(folder, state->region, &names, &error), &error);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *path = join_path(state->region, folder, name);
        if (strncmp(name, "._", 2) == 0)
            continue;
        if (depth == 0 && strncmp(name, "test_data_set_", strlen("test_data_set_")) == 0)
            stop("%s is a whole case; give --golden=%s", folder, path);
        if (is_folder(path) && depth < MAX_FOLDER_DEPTH)
            read_folder(state, path, format_text(state->region, "%s%s/", prefix, name), depth + 1);
        else if (has_extension(name, ".pb") || has_extension(name, ".npy"))
            read_golden(state, path,
                        format_text(state->region, "%s%.*s", prefix, (int)(strrchr(name, '.') - name), name));
    }
}

/* Inputs and constants come first. A value in a body comes just before the outputs of the node that holds the body. */
static size_t execution_order(const golden *saved, const prt_graph *graph)
{
    const prt_node *node = saved->graph->top_owner ? saved->graph->top_owner : saved->graph->producers[saved->value];

    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i] == node)
            return saved->graph->top_owner ? 2 * i + 1 : 2 * i + 2;
    return 0;
}

static int order_by_execution(const void *a, const void *b)
{
    const size_t first = ((const golden *)a)->order, second = ((const golden *)b)->order;
    return (first > second) - (first < second);
}

golden_set read_goldens(const char *folder, const model_map *map, prt_region *region)
{
    golden_reader state = {.map = map, .region = region, .goldens.is_named = ALLOCATE(region, map->slot_count, bool)};

    read_folder(&state, folder, "", 0);
    if (state.goldens.count == 0)
        stop("%s holds no golden: no output_N.pb, and no .pb or .npy file named for a value", folder);
    for (size_t i = 0; i < state.goldens.count; i++)
        state.goldens.items[i].order = execution_order(&state.goldens.items[i], &map->model->graph);
    qsort(state.goldens.items, state.goldens.count, sizeof(golden), order_by_execution);
    return state.goldens;
}

/* ---- Comparing ---- */

size_t slot_of_golden(const golden *saved)
{
    return saved->graph->first_slot + saved->value;
}

const prt_tensor *orient_golden(const golden *saved, const prt_tensor *value, prt_region *region)
{
    const prt_tensor *stored = &saved->file.value, *best = stored;
    comparison closest = compare_values(value, stored, (tolerance){0});

    for (int way = 0; way < 2 && !closest.ok && stored->kind == PRT_TENSOR && stored->shape.rank >= 3; way++) {
        const prt_tensor view = way == 0 ? channels_moved_first(stored) : channels_moved_last(stored);
        if (value->kind != PRT_TENSOR || !prt_shape_equal(&view.shape, &value->shape))
            continue;
        const prt_tensor *transposed = clone_tensor(region, &view);
        const comparison other = compare_values(value, transposed, (tolerance){0});
        if (other.ok || !closest.is_comparable || other.noise < closest.noise / 4) {
            closest = other;
            best = transposed;
        }
    }
    return best;
}

/* Values that follow from constants and shapes belong to no step, so they take a run of their own. */
static void find_reference_values(check *result, golden_set *goldens)
{
    const checker *settings = result->settings;
    const prt_options options = default_options_for(settings->options, PRT_BACKEND_REF);
    value_list missing = {0};
    prt_error error;

    for (golden *saved = goldens->items; saved < goldens->items + goldens->count; saved++) {
        saved->from_reference = result->expected->values[slot_of_golden(saved)];
        if (!saved->from_reference && saved->graph->top_owner)
            stop("%s: \"%s\" lies in a body of \"%s\" and is not computed on these inputs", saved->file.path,
                 saved->name, saved->graph->top_owner->name);
        if (!saved->from_reference)
            *APPEND(&result->memory, missing.items, missing.count) = (graph_value){saved->value, NULL};
    }
    stop_on_failure(compute_values(settings->map.graphs->graph, &result->expected->inputs, &options, missing,
                                   &result->memory, &error),
                    &error);
    for (golden *saved = goldens->items; saved < goldens->items + goldens->count; saved++) {
        if (!saved->from_reference)
            saved->from_reference = find_tensor(missing, saved->value);

        const char *subject = format_text(&result->memory, "the model's \"%s\"", saved->name);
        const prt_type type = saved->from_reference->type;
        if (saved->file.value.type != type &&
            saved->file.value.type == type_in_file(&settings->map, slot_of_golden(saved), type))
            convert_type(&saved->file, type, subject, &result->memory);
        else
            fit_type(&saved->file, type, subject, &result->memory);
    }
}

/* Which of the model's outputs the golden is for, or SIZE_MAX. */
static size_t output_of_golden(const check *result, const golden *saved)
{
    const prt_graph *graph = &result->settings->map.model->graph;

    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == slot_of_golden(saved))
            return i;
    return SIZE_MAX;
}

static const prt_tensor *tested_value(const check *result, const golden *saved)
{
    const seen_value *seen = &result->seen[slot_of_golden(saved)];
    const size_t output = output_of_golden(result, saved);

    if (output != SIZE_MAX && result->results)
        return &result->results[output];
    return seen->kept ? seen->kept : saved->from_reference;
}

static void note_how_it_was_read(check *result, const golden *saved)
{
    const seen_value *seen = &result->seen[slot_of_golden(saved)];

    if (saved->is_transposed)
        add_note(
            result,
            format_text(
                &result->memory,
                "%s and the model's \"%s\" differ in layout, one channels-last (NHWC) and one channels-first (NCHW), "
                "so they are compared after a transpose",
                saved->file.path, saved->name));
    if (seen->is_replayed && !seen->step)
        add_note(result,
                 format_text(&result->memory,
                             "fusion removed \"%s\", so its nodes were replayed on their step's inputs", saved->name));
}

static void note_explanation(check *result, const golden *saved, explanation reason)
{
    prt_region *region = &result->memory;
    const char *name = saved->name, *path = saved->file.path;

    if (reason == EXPLANATION_NEAR_TIE)
        add_note(result, format_text(region,
                                     "near-tie: \"%s\" differs from %s only as rounding alone makes it differ; this is "
                                     "not a fault",
                                     name, path));
    else if (reason == EXPLANATION_AMPLIFIED)
        add_note(result,
                 format_text(region,
                             "the model amplifies rounding errors%s. Rounding alone moves \"%s\" as far as it is "
                             "from %s; add goldens of earlier values to check more closely",
                             describe_growth(result, slot_of_golden(saved)), name, path));
    else if (reason == EXPLANATION_RANDOM)
        add_note(result,
                 format_text(region, "\"%s\" depends on random numbers, so it cannot be compared with %s", name, path));
}

static bool is_random(const check *result, const golden *saved, const comparison *found)
{
    const checker *settings = result->settings;
    const prt_node *owner = saved->graph->top_owner;

    if (!(result->expected->follows[slot_of_golden(saved)] & FOLLOWS_RANDOM))
        return false;
    if (found->is_comparable && !isfinite(found->max_abs_error))
        return false;
    return is_random_value(&settings->map, &result->expected->inputs, settings->options,
                           owner ? owner->outputs[0] : saved->value);
}

static bool is_quantized_in_tflite(const golden *saved)
{
    const prt_graph *graph = saved->graph->graph;
    const prt_node *node = saved->graph->producers[saved->value];

    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == saved->value && graph->output_ports[i].scale != 0)
            return true;
    return node && node->op->family == PRT_FAMILY_QUANTIZE && prt_operator_in_file(node)->domain == PRT_DOMAIN_tflite;
}

tolerance golden_tolerance(const check *result, const golden *saved, bool uses_half)
{
    tolerance allowed = output_tolerance(result, slot_of_golden(saved), saved->from_reference->type, uses_half);

    /* LiteRT's kernels round in fixed point, each set in its own way. */
    if (is_quantized_in_tflite(saved))
        allowed.steps = 1;
    return allowed;
}

/* Whether the file, computed exactly, gives the golden. */
static checked_output judge_reference(const check *result, const golden *saved, probe_set *probes)
{
    const size_t slot = slot_of_golden(saved);
    const tolerance allowed = golden_tolerance(result, saved, false);
    checked_output verdict = {.name = saved->name,
                              .result = compare_values(saved->from_reference, saved->oriented, allowed)};

    if (!verdict.result.ok && is_random(result, saved, &verdict.result))
        verdict.explanation = EXPLANATION_RANDOM;
    else if (!verdict.result.ok)
        explain_difference(probes, slot, saved->oriented, saved->from_reference, allowed, &verdict);
    return verdict;
}

/* Whether the backend gives what the reference gives. */
static checked_output judge_backend(check *result, const golden *saved, probe_set *probes)
{
    const size_t slot = slot_of_golden(saved), output = output_of_golden(result, saved);

    if (output != SIZE_MAX)
        return result->outputs[output];
    const prt_tensor *actual = tested_value(result, saved), *expected = saved->from_reference;
    checked_output verdict = {
        .name = saved->name,
        .result = compare_values(actual, expected,
                                 output_tolerance(result, slot, expected->type, result->settings->uses_half))};
    if (!verdict.result.ok && result->culprit_count == 0)
        explain_drift(result, probes, slot, actual, expected, &verdict);
    return verdict;
}

bool judge_golden(check *result, golden *saved, probe_set probes[PRECISIONS])
{
    const size_t slot = slot_of_golden(saved);
    const tolerance allowed = golden_tolerance(result, saved, result->settings->uses_half);
    checked_output *verdict = &saved->verdict;

    saved->oriented = orient_golden(saved, saved->from_reference, &result->memory);
    saved->is_transposed = saved->oriented != &saved->file.value;
    note_how_it_was_read(result, saved);
    *verdict = (checked_output){.name = saved->name,
                                .result = compare_values(tested_value(result, saved), saved->oriented, allowed)};
    if (verdict->result.ok)
        return false;

    const checked_output file = judge_reference(result, saved, &probes[IN_FLOAT]);
    if (!output_passes(&file))
        return true;
    const checked_output backend = judge_backend(result, saved, probes);
    const explanation reason = PRT_MAX(file.explanation, backend.explanation);
    if (output_passes(&backend) && reason != EXPLANATION_NONE) {
        verdict->explanation = reason;
        note_explanation(result, saved, file.explanation);
    } else if (output_passes(&backend) && allowed.of_local > 0) {
        verdict->result.ok = true;
        verdict->result.summary[0] = '\0';
    } else if (result->culprit_count == 0) {
        blame_drift(result, slot,
                    format_text(&result->memory, "\"%s\", whose golden the reference matches", saved->name),
                    &verdict->result);
    }
    return false;
}

void judge_goldens(check *result, golden_set *goldens)
{
    bool *differs = ALLOCATE(&result->memory, goldens->count, bool);
    prt_region region = new_region();
    probe_set *inner = new_probe_sets(result, goldens->is_named, &region);

    find_reference_values(result, goldens);
    for (size_t i = 0; i < goldens->count; i++) {
        golden *saved = &goldens->items[i];
        differs[i] = judge_golden(result, saved,
                                  output_of_golden(result, saved) == SIZE_MAX ? inner : probes_of_outputs(result));
    }
    prt_region_release(&region);
    search_attributes(result, goldens, differs);
}
