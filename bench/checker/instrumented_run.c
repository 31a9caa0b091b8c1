/* An observer that reads each step's inputs and outputs, and measures its isolated and cumulative errors. */
#include "bench/checker/instrumented_run.h"

#include "bench/common/console.h"
#include "runtime/bind/frame.h"
#include "runtime/interface/environment.h"

#include <math.h>
#include <string.h>

/* Culprits after these are listed without the tensors that a reproducer or a heat map needs. */
enum { CULPRITS_WITH_EVIDENCE = 4 };

typedef struct instrumentation {
    check *result;
    const step_log *times; /* NULL if steps are not judged */
    step_index index;
    bool has_seen_half, has_seen_nan, has_blamed_nan;

    /* The step under way. */
    prt_region scratch;
    prt_frame *frame;
    const prt_step *step;
    checked_step *record;
    replayed_step replayed;
    bool can_replay;
    prt_tensor conversion_input;
} instrumentation;

static const prt_tensor *read_tensor(instrumentation *state, const prt_tensor *tensor)
{
    prt_tensor *copy = ALLOCATE(&state->scratch, 1, prt_tensor);
    return prt_frame_read(state->frame, tensor, &state->scratch, copy, state->step->call.error) == PRT_OK ? copy : NULL;
}

static bool stores_half(const prt_step *step)
{
    const size_t input_count = runs_nodes(step->kind) ? operand_count(step->node) : 1;

    for (size_t i = 0; i < input_count + step->call.output_count; i++) {
        const prt_tensor *tensor = i < input_count ? step->call.inputs[i] : step->call.outputs[i - input_count];
        if (tensor && tensor->kind == PRT_TENSOR && tensor->stored != tensor->type)
            return true;
    }
    return false;
}

static node_list readers_of(const prt_graph *graph, prt_value_id value, prt_region *region)
{
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t j = 0; j < operand_count(graph->nodes[i]); j++)
            if (graph->nodes[i]->inputs[j] == value)
                return origins_of(graph->nodes[i], region);
    return (node_list){0};
}

static checked_step *find_record(instrumentation *state)
{
    const prt_step *step = state->step;
    check *result = state->result;
    bool is_new = false;
    checked_step *record = record_for_step(&state->index, state->frame, step, sizeof *record, &result->memory, &is_new);

    if (!is_new)
        return record;
    const logged_step *timed = state->times ? find_logged_step(state->times, &record->key) : NULL;
    const prt_graph *graph = prt_frame_graph(state->frame);
    record->position = result->step_count;
    record->nodes =
        step->node ? origins_of(step->node, &result->memory) : readers_of(graph, step->value, &result->memory);
    record->backend = backend_name(step);
    record->kernel = kernel_name(step);
    record->is_tuned = step->is_tuned;
    record->rewrite = runs_nodes(step->kind) && step->node && step->node->part_count > 0 ? step->node->rewrite : NULL;
    record->value_name =
        runs_nodes(step->kind) ? NULL : format_text(&result->memory, "%s", graph->values[step->value].name);
    record->is_in_body = prt_frame_parent(state->frame) != NULL;
    record->milliseconds = timed ? 1e3 * timed->seconds : 0;
    record->drift = -1;
    *APPEND(&result->memory, result->steps, result->step_count) = record;
    return record;
}

/* The file's value that one of the step's outputs stands for, or PRT_NO_VALUE. A rewrite may add values of its own. */
static prt_value_id output_value(const prt_node *node, const graph_map *graph, size_t index)
{
    const prt_value_id id = node->outputs[index];

    if (id < graph->graph->value_count)
        return id;
    if (id == PRT_NO_VALUE || !node->origin || index >= node->origin->output_count)
        return PRT_NO_VALUE;
    return node->origin->outputs[index];
}

/* ---- Before a step: its inputs ---- */

static bool is_judging(const instrumentation *state)
{
    return state->times && !(state->result->settings->stops_at_first && state->result->culprit_count > 0);
}

/* Between its producer and its reader a value is only moved, so in float32 its bits stay the same. */
static void confirm_unchanged(instrumentation *state, prt_value_id value, const prt_tensor *tensor)
{
    check *result = state->result;
    const graph_map *graph = state->replayed.part.graph;
    const seen_value *seen = &result->seen[graph->first_slot + value];

    if (!seen->fingerprint || state->has_seen_half || result->culprit_count > 0 ||
        seen->fingerprint == fingerprint(tensor))
        return;
    add_culprit(result, CULPRIT_UNSTEADY, state->record, state->record->nodes,
                format_text(&result->memory, "its input \"%s\" is no longer what %s stored: something overwrote it",
                            graph->graph->values[value].name, describe_nodes(seen->step->nodes, &result->memory)));
}

/* The value_source for replaying a step. It returns NULL for a value that the step computes itself, and for one from
 * nodes that a rewrite dropped, so that those nodes are replayed too. */
static const prt_tensor *value_at_step(void *data, prt_value_id value)
{
    instrumentation *state = data;
    const prt_node *node = state->step->node;

    if (has_node(state->record->nodes, state->replayed.part.graph->producers[value]))
        return NULL;
    const prt_tensor *stored = prt_frame_value(state->frame, value);
    if (stored && stored->constness != PRT_DATA)
        return read_tensor(state, stored);
    for (size_t i = 0; i < operand_count(node); i++)
        if (node->inputs[i] == value && prt_node_reads_elements(node, i)) {
            const prt_tensor *copy = read_tensor(state, state->step->call.inputs[i]);
            if (copy)
                confirm_unchanged(state, value, copy);
            return copy;
        }
    if (!stored || stored->kind != PRT_TENSOR)
        return NULL;

    /* Only its shape and type can matter, and its memory may have been reused. */
    prt_tensor *blank = ALLOCATE(&state->scratch, 1, prt_tensor);
    *blank = prt_tensor_wrap(stored->type, &stored->shape,
                             must_allocate(&state->scratch, prt_tensor_count(stored), prt_type_size(stored->type)));
    return blank;
}

static bool draws_random_numbers(node_list nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i]->op->flags & PRT_NEVER_FOLDED)
            return true;
    return false;
}

static void gather_step_inputs(instrumentation *state)
{
    const prt_node *node = state->step->node;
    const graph_map *graph = graph_holding(&state->result->settings->map, prt_node_first_origin(node));

    state->replayed = (replayed_step){.part.graph = graph};
    state->can_replay = graph && node->body_count == 0 && !draws_random_numbers(state->record->nodes);
    for (size_t i = 0; i < node->output_count && state->can_replay; i++)
        state->can_replay =
            extend_subgraph(&state->replayed.part, output_value(node, graph, i), value_at_step, state, &state->scratch);
}

static void enter_step(instrumentation *state, prt_frame *frame, const prt_step *step)
{
    state->frame = frame;
    state->step = step;
    state->record = find_record(state);
}

static prt_status before_step(void *data, prt_frame *frame, prt_step *step)
{
    instrumentation *state = data;

    enter_step(state, frame, step);
    prt_region_reset(&state->scratch);
    state->can_replay = false;
    if (!is_judging(state))
        return PRT_OK;
    show_progress("checking steps", state->record->position, state->times->count);
    if (!runs_nodes(step->kind))
        return prt_frame_read(frame, step->call.inputs[0], &state->scratch, &state->conversion_input, step->call.error);
    gather_step_inputs(state);
    return PRT_OK;
}

/* ---- After a step: the isolated error ---- */

static bool has_input_that_is_not_finite(const subgraph *part)
{
    for (size_t i = 0; i < part->inputs.count; i++)
        if (!part->graph->is_known[part->inputs.items[i].id] &&
            find_nan(part->inputs.items[i].tensor, true) != SIZE_MAX)
            return true;
    return false;
}

/* NULL if the step's values all fit in half. */
static const char *explain_half_range(instrumentation *state, const prt_tensor *expected, const char *name)
{
    const subgraph *part = &state->replayed.part;
    double largest = expected->type == PRT_FLOAT32 ? largest_magnitude(expected) : 0;
    const char *role = runs_nodes(state->step->kind) ? "its output" : "its input";

    for (size_t i = 0; state->can_replay && largest <= LARGEST_HALF && i < part->inputs.count; i++) {
        const graph_value *input = &part->inputs.items[i];
        largest = input->tensor->type == PRT_FLOAT32 ? largest_magnitude(input->tensor) : 0;
        role = part->graph->is_known[input->id] ? "its constant" : "its input";
        name = part->graph->graph->values[input->id].name;
    }
    if (!state->record->is_half || largest <= LARGEST_HALF)
        return NULL;
    return format_text(&state->result->memory,
                       "fp16 overflow: %s \"%s\" reaches %.4g, and half precision ends at 65504", role, name, largest);
}

/* Makes the current step a culprit. Returns NULL if its tensors are not kept as evidence. */
static culprit *blame(instrumentation *state, const char *name, const prt_tensor *actual, const prt_tensor *expected,
                      const comparison *found)
{
    check *result = state->result;
    prt_region *region = &result->memory;
    checked_step *record = state->record;
    const char *range = explain_half_range(state, expected, name);
    const char *cause = runs_nodes(record->key.kind)
                            ? format_text(region, "wrong result from right inputs in \"%s\"", name)
                            : format_text(region, "the %s of \"%s\" changes it", record->kernel, name);

    cause = format_text(region, "%s: %s", range ? range : cause, found->summary);
    if (found->not_finite > 0 && holds_numbers(expected)) {
        const double first = prt_get_double(actual, found->first_not_finite);
        cause = format_text(region, "%s; the first %s is at %s", cause, isnan(first) ? "NaN" : "infinity",
                            index_text(&expected->shape, found->first_not_finite).text);
    }
    state->has_blamed_nan |= found->not_finite > 0;

    const bool keeps_evidence = result->culprit_count < CULPRITS_WITH_EVIDENCE;
    node_list nodes = record->nodes;
    if (range && !runs_nodes(record->key.kind))
        nodes = readers_of(prt_frame_graph(state->frame), state->step->value, region);
    culprit *made = add_culprit(result, range ? CULPRIT_HALF_RANGE : CULPRIT_WRONG, record,
                                nodes.count ? nodes : record->nodes, cause);
    if (!keeps_evidence)
        return NULL;
    made->value_name = name;
    made->actual = clone_tensor(region, actual);
    made->expected = clone_tensor(region, expected);
    return made;
}

/* Returns whether the difference makes the step a new culprit. */
static bool record_judgement(instrumentation *state, const comparison *found)
{
    checked_step *record = state->record;

    record->is_judged = true;
    record->error = fmax(record->error, found->max_rel_error);
    record->error_ratio = fmax(record->error_ratio, found->worst_ratio);
    return !found->ok && !record->is_culprit;
}

static tolerance users_tolerance(const checker *settings)
{
    return (tolerance){.rtol = fmax(settings->rtol, 0), .atol = fmax(settings->atol, 0)};
}

/* A value that fusion removed exists only in the replay, so a golden for it is compared with that. */
static void keep_replayed_values(check *result, const replayed_step *replayed)
{
    for (size_t i = replayed->part.inputs.count; result->keep && i < replayed->values.count; i++) {
        const size_t slot = replayed->part.graph->first_slot + replayed->values.items[i].id;

        if (result->keep[slot] && !result->seen[slot].kept) {
            result->seen[slot].kept = clone_tensor(&result->memory, replayed->values.items[i].tensor);
            result->seen[slot].is_replayed = true;
        }
    }
}

static void judge_nodes(instrumentation *state, value_list outputs)
{
    check *result = state->result;
    replayed_step *replayed = &state->replayed;
    const graph_map *graph = replayed->part.graph;

    replayed->is_half = state->record->is_half;
    replayed->has_half_arithmetic = result->settings->options->half_arithmetic && state->step->backend->memory != NULL;
    replayed->computes_in_half = state->step->kernel && state->step->kernel->computes_in_half;
    replayed->quantizes_operand = state->step->kernel && state->step->kernel->quantizes_operand;
    if (replay_step(replayed, &state->scratch, NULL) != PRT_OK)
        return;
    keep_replayed_values(result, replayed);
    /* An earlier culprit has made a NaN or an infinity, and backends may differ in how they pass it on. */
    if (state->has_blamed_nan && has_input_that_is_not_finite(&replayed->part))
        return;
    for (const graph_value *output = outputs.items; output != outputs.items + outputs.count; output++) {
        tolerance used;
        const comparison found = judge_output(replayed, output->id, output->tensor, users_tolerance(result->settings),
                                              &state->scratch, &used);
        const prt_tensor *expected = find_tensor(replayed->values, output->id);
        if (!record_judgement(state, &found))
            continue;

        culprit *made = blame(state, graph->graph->values[output->id].name, output->tensor, expected, &found);
        if (made) {
            made->part = clone_subgraph(&replayed->part, &result->memory);
            *APPEND(&result->memory, made->part_outputs.items, made->part_outputs.count) =
                (graph_value){output->id, made->expected};
            made->allowed = used;
        }
    }
}

static prt_status judge_conversion(instrumentation *state)
{
    const prt_tensor *converted = read_tensor(state, state->step->call.outputs[0]);
    if (!converted)
        return PRT_DEVICE_ERROR;

    const comparison found =
        compare_values(converted, &state->conversion_input, storage_tolerance(state->record->is_half));
    if (record_judgement(state, &found))
        blame(state, state->record->value_name, converted, &state->conversion_input, &found);
    return PRT_OK;
}

/* ---- After a step: the cumulative error ---- */

static void note_first_nan(instrumentation *state, const char *name, const prt_tensor *actual,
                           const prt_tensor *expected)
{
    check *result = state->result;
    const size_t position = state->has_seen_nan ? SIZE_MAX : find_nan(actual, true);

    if (position == SIZE_MAX)
        return;
    const double value = prt_get_double(actual, position);
    const bool is_shared =
        expected && prt_shape_equal(&expected->shape, &actual->shape) && !isfinite(prt_get_double(expected, position));
    state->has_seen_nan = isnan(value) || !is_shared;
    if (state->has_seen_nan || result->notes.count == 0)
        add_note(result, format_text(&result->memory, "the first %s appears in \"%s\" at %s, from %s%s",
                                     isnan(value) ? "NaN" : "infinity", name, index_text(&actual->shape, position).text,
                                     describe_nodes(state->record->nodes, &result->memory),
                                     is_shared ? "; the reference has it too" : ""));
}

static void measure_drift(instrumentation *state, const graph_map *graph, graph_value output)
{
    check *result = state->result;
    const size_t slot = graph->first_slot + output.id;
    const prt_tensor *expected = result->expected->values[slot];
    seen_value *seen = &result->seen[slot];
    const bool is_first = !seen->step;

    seen->step = state->record;
    seen->fingerprint = state->times ? fingerprint(output.tensor) : 0;
    note_first_nan(state, graph->graph->values[output.id].name, output.tensor, is_first ? expected : NULL);
    if (is_first && result->keep && result->keep[slot])
        seen->kept = clone_tensor(&result->memory, output.tensor);
    if (!is_first || !expected)
        return;

    tolerance allowed =
        drift_tolerance(coarsest_type(result->expected, slot, expected->type), result->settings->uses_half);
    allowed.slices = SLICES_WIDE;
    const comparison found = compare_values(output.tensor, expected, allowed);
    seen->is_finite = found.not_finite == 0;
    seen->is_compared = true;
    seen->is_close = found.ok;
    seen->wrong = found.wrong;
    seen->count = found.count;
    seen->drift = found.max_rel_error;
    state->record->drift = fmax(state->record->drift, found.max_rel_error);
    state->record->largest = fmax(state->record->largest, found.largest);
}

/* The branch of an If hands its result straight to a state, and leaves the If's own output empty. */
static bool bypasses_output(const prt_frame *frame, const prt_step *step, size_t index)
{
    const prt_tensor *output = step->call.outputs[index];

    if (step->node->body_count == 0 || (output->kind == PRT_TENSOR && prt_tensor_count(output) > 0))
        return false;
    for (size_t i = 0; i < frame->graph->output_count; i++)
        if (frame->outputs[i].state && frame->graph->outputs[i] == step->node->outputs[index])
            return true;
    return false;
}

static prt_status after_step(void *data, prt_frame *frame, prt_step *step)
{
    instrumentation *state = data;
    value_list outputs = {0};

    enter_step(state, frame, step);
    state->record->is_half |= stores_half(step);
    state->has_seen_half |= state->record->is_half;
    state->result->settings->uses_half |= state->record->is_half;
    if (!runs_nodes(step->kind))
        return is_judging(state) ? judge_conversion(state) : PRT_OK;

    const graph_map *graph = graph_holding(&state->result->settings->map, prt_node_first_origin(step->node));
    for (size_t i = 0; graph && i < step->node->output_count; i++) {
        const prt_value_id id = output_value(step->node, graph, i);
        if (id == PRT_NO_VALUE || bypasses_output(frame, step, i))
            continue;
        const graph_value output = {id, read_tensor(state, step->call.outputs[i])};
        if (!output.tensor)
            return PRT_DEVICE_ERROR;
        *APPEND(&state->scratch, outputs.items, outputs.count) = output;
        measure_drift(state, graph, output);
    }
    if (state->can_replay && step->node->body_count == 0)
        judge_nodes(state, outputs);
    state->can_replay = false;
    state->record = NULL;
    return PRT_OK;
}

static void confirm_outputs_unchanged(const instrumentation *state, const prt_tensor *outputs)
{
    check *result = state->result;
    const prt_graph *graph = &result->settings->map.model->graph;

    for (size_t i = 0; i < graph->output_count && !state->has_seen_half && result->culprit_count == 0; i++) {
        const seen_value *seen = &result->seen[graph->outputs[i]];
        if (seen->fingerprint && seen->fingerprint != fingerprint(&outputs[i]))
            add_culprit(
                result, CULPRIT_UNSTEADY, seen->step, seen->step->nodes,
                format_text(&result->memory, "a later step overwrote its output \"%s\"", graph->output_ports[i].name));
    }
}

prt_status run_instrumented(check *result, prt_context *context, const step_log *times, prt_tensor *outputs,
                            prt_error *error)
{
    instrumentation state = {.result = result, .times = times, .scratch = new_region()};

    prt_context_set_observer(
        context, &(prt_observer){.before = before_step, .after = after_step, .data = &state, .wait_for_device = true});
    const prt_status status = run_on_inputs(context, &result->expected->inputs, &result->memory, outputs, error);
    prt_context_set_observer(context, NULL);
    if (status == PRT_OK)
        confirm_outputs_unchanged(&state, outputs);
    else if (result->culprit_count == 0)
        add_culprit(result, CULPRIT_REFUSED, state.record, state.record ? state.record->nodes : (node_list){0},
                    format_text(&result->memory, "the run fails, though the reference's does not: %s", error->message));
    release_step_index(&state.index);
    prt_region_release(&state.scratch);
    return status;
}
