/* Solves the formulas among a model's open dimensions, and guesses the rest from what each axis is for. */
#include "bench/inputs/open_dimensions.h"

#include "bench/common/console.h"
#include "bench/common/graphs.h"
#include "bench/common/shared_flags.h"
#include "runtime/graph/model.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_IMAGE_CHANNELS = 4, USUAL_CHANNELS = 3, MAX_SOLUTION = 1 << 17 };

#define QUANTIZED_TYPES (PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_INT16))

static const int64_t image_sides[SIZE_GUESSES] = {224, 256, 384, 512};
static const int64_t volume_sides[SIZE_GUESSES] = {32, 64, 96, 128};

/* After 1: a chunk of audio, 30 seconds of spectrogram frames, and a second of samples. */
static const int64_t signal_lengths[SIZE_GUESSES] = {1, 512, 3000, 16000};

typedef struct open_axis {
    const open_input *input;
    size_t axis;
    const char *name;    /* or NULL */
    const char *formula; /* what the name stands for; NULL for a plain one */
} open_axis;

typedef struct solver {
    const prt_graph *graph;
    open_axis *axes;
    size_t count;
    length_list known;
    size_t guess;
    bool has_other_guesses;
    prt_region *region;
} solver;

/* ---- What an axis is for ---- */

static bool is_image_operator(const prt_node *node)
{
    const prt_family family = node->op->family;

    return family == PRT_FAMILY_CONV || family == PRT_FAMILY_INTEGER_CONV || family == PRT_FAMILY_POOL ||
           family == PRT_FAMILY_RESIZE;
}

static bool moves_channels_first(const prt_node *node)
{
    static const int64_t order[] = {0, 3, 1, 2};
    const prt_attribute *given = strcmp(node->op->name, "Transpose") == 0 ? attribute_named(node, "perm") : NULL;

    return given && given->type == PRT_ATTRIBUTE_INTS && given->count == PRT_COUNT(order) &&
           memcmp(given->ints, order, sizeof order) == 0;
}

/* The first node of some kind that depends on an input, or NULL. */
static const prt_node *first_reached(const solver *state, prt_value_id input, bool (*is_wanted)(const prt_node *))
{
    const prt_graph *graph = state->graph;
    bool *is_reached = ALLOCATE(state->region, graph->value_count, bool);

    is_reached[input] = true;
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        bool follows = false;
        for (size_t j = 0; j < operand_count(node); j++)
            follows |= node->inputs[j] != PRT_NO_VALUE && is_reached[node->inputs[j]];
        if (follows && is_wanted(node))
            return node;
        for (size_t j = 0; j < node->output_count && follows; j++)
            if (node->outputs[j] != PRT_NO_VALUE)
                is_reached[node->outputs[j]] = true;
    }
    return NULL;
}

static bool settles_layout(const prt_node *node)
{
    return is_image_operator(node) || moves_channels_first(node);
}

/* The channels that a convolution expects, if one reads the input directly; or 0. */
static int64_t channels_of_convolution(const prt_graph *graph, prt_value_id input)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        if (node->op->family != PRT_FAMILY_CONV || node->inputs[0] != input)
            continue;
        const prt_tensor *weights = graph->values[node->inputs[1]].constant;
        const prt_attribute *group = attribute_named(node, "group");
        const int64_t groups = group && group->type == PRT_ATTRIBUTE_INT ? group->ints[0] : 1;
        if (weights && weights->shape.rank > 2 && groups > 0 && groups <= weights->shape.dims[0])
            return weights->shape.dims[1] * groups;
    }
    return 0;
}

/* The length of the rows that a product with constant weights takes from that value; or 0. */
static int64_t depth_of_product(const prt_graph *graph, prt_value_id value)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        if (node->input_count < 2 || node->inputs[0] != value || node->inputs[1] == PRT_NO_VALUE)
            continue;
        const prt_attribute *depth = attribute_named(node->lowered_from ? node->lowered_from : node, "K");
        const prt_tensor *weights = graph->values[node->inputs[1]].constant;
        if (depth && depth->type == PRT_ATTRIBUTE_INT)
            return depth->ints[0];
        if (weights && weights->shape.rank == 2 && strcmp(node->op->name, "MatMul") == 0)
            return weights->shape.dims[0];
    }
    return 0;
}

/* If the input is an attention operator's cache, the size of a head that the projection after it implies; or 0. */
static int64_t head_size_of_cache(const prt_graph *graph, prt_value_id input)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        const prt_attribute *heads = node->op->describe_update ? attribute_named(node, "num_heads") : NULL;
        if (!heads || heads->type != PRT_ATTRIBUTE_INT || heads->ints[0] <= 0)
            continue;
        for (size_t j = 1; j < node->input_count; j++)
            if (node->inputs[j] == input)
                return depth_of_product(graph, node->outputs[0]) / heads->ints[0];
    }
    return 0;
}

static bool holds_channels(const prt_port *port, size_t axis)
{
    return port->dims[axis].length > 0 && port->dims[axis].length <= MAX_IMAGE_CHANNELS;
}

/* The channel axis of an image, with or without a batch axis. SIZE_MAX if the port does not look like one. */
static size_t channel_axis(const prt_port *port)
{
    if (!port->has_shape || port->rank < 3 || port->rank > 4)
        return SIZE_MAX;
    const size_t first = port->rank - 3, last = port->rank - 1;
    const bool has_batch = port->rank == 4;

    /* Without a batch axis, [1, time, features] must not pass for an image. */
    if (!has_batch && (port->dims[1].length >= 0 || (port->dims[0].length >= 0 && port->dims[2].length >= 0)))
        return SIZE_MAX;
    if (holds_channels(port, first))
        return first;
    if (holds_channels(port, last))
        return last;
    return has_batch && port->dims[first].length < 0 ? first : SIZE_MAX;
}

/* Whether the name is an image's height or width. A width in a port without a height may be that of a beam search. */
static bool is_named_side(const prt_port *port, const char *name)
{
    bool has_height = false;

    for (size_t axis = 0; axis < port->rank; axis++)
        has_height |= port->dims[axis].name && strcasestr(port->dims[axis].name, "height");
    return has_height && name && (strcasestr(name, "height") || strcasestr(name, "width"));
}

static int64_t usual_length(solver *state, const open_axis *open)
{
    const prt_port *port = &state->graph->input_ports[open->input->index];
    const prt_value_id value = state->graph->inputs[open->input->index];
    const bool reaches_image_operator = first_reached(state, value, is_image_operator);
    const prt_node *first = reaches_image_operator ? first_reached(state, value, settles_layout) : NULL;
    const bool is_channels_last = port->rank == 4 && first && moves_channels_first(first);
    const size_t channels = is_channels_last ? 3 : channel_axis(port);
    const bool is_image = channels != SIZE_MAX && reaches_image_operator;
    const int64_t expected = channels_of_convolution(state->graph, is_channels_last ? first->outputs[0] : value);

    if (open->axis == (is_channels_last ? channels : 1) && expected > 0)
        return expected;
    if (is_image && open->axis == channels)
        return USUAL_CHANNELS;
    if (is_named_side(port, open->name) || (is_image && open->axis + 3 >= port->rank)) {
        state->has_other_guesses = true;
        return image_sides[state->guess];
    }
    const bool is_batch = open->axis == 0 || (open->name && strcasestr(open->name, "batch"));
    const bool holds_samples = prt_type_is_float(port->type) || prt_type_in(port->type, QUANTIZED_TYPES);
    const bool is_convolved = !is_batch && holds_samples && reaches_image_operator;
    if (is_convolved && port->rank == 5) {
        state->has_other_guesses = true;
        return volume_sides[state->guess];
    }
    if ((is_convolved && port->rank < 4) || (open->axis + 1 == port->rank && prt_type_is_float(port->type))) {
        state->has_other_guesses = true;
        return signal_lengths[state->guess];
    }
    return 1;
}

/* ---- Formulas ---- */

static named_length *add_length(solver *state, const char *name, int64_t length)
{
    named_length *added = APPEND(state->region, state->known.items, state->known.count);

    *added = (named_length){name, length};
    return added;
}

/* The first dimension's name that matches a glob, or NULL. */
static const char *find_name(const prt_graph *graph, const char *pattern)
{
    for (const prt_port *port = graph->input_ports; port != graph->input_ports + graph->input_count; port++)
        for (size_t axis = 0; port->has_shape && axis < port->rank; axis++)
            if (port->dims[axis].name && fnmatch(pattern, port->dims[axis].name, 0) == 0)
                return port->dims[axis].name;
    return NULL;
}

/* The formula that a dimension's name stands for, or NULL. Some decoders name a length "total..." and give no formula.
 * That is the sum of the "past..." length and the number of tokens in the first input. */
static const char *formula_of(const solver *state, const char *name)
{
    if (!name || formula_variables(name, state->region).count > 0)
        return name;
    const prt_port *tokens = state->graph->input_ports;
    const char *past = fnmatch("total*", name, 0) == 0 ? find_name(state->graph, "past*") : NULL;
    const char *own = tokens->has_shape && tokens->rank == 2 ? tokens->dims[1].name : NULL;
    if (!past || !own || strcmp(own, name) == 0 || strcmp(own, past) == 0)
        return NULL;
    return format_text(state->region, "%s + %s", past, own);
}

static text_list unknowns_of(const solver *state, const char *formula)
{
    const text_list variables = formula ? formula_variables(formula, state->region) : (text_list){0};
    text_list unknown = {0};

    for (size_t i = 0; i < variables.count; i++)
        if (!find_length(state->known, variables.items[i]))
            *APPEND(state->region, unknown.items, unknown.count) = variables.items[i];
    return unknown;
}

/* Gives the one unknown name the least length from `first` on that puts the formula between two bounds. */
static bool solve_for(solver *state, const char *formula, const char *name, int64_t first, int64_t min, int64_t max)
{
    named_length *unknown = add_length(state, name, first);

    for (; unknown->length <= MAX_SOLUTION; unknown->length++) {
        const int64_t value = evaluate_formula(formula, state->known);
        if (value >= min && value <= max)
            return true;
    }
    unknown->name = "";
    return false;
}

/* A given "past + sequence" and a given "sequence" settle "past". */
static void solve_equations(solver *state)
{
    for (size_t i = 0, count = state->known.count; i < count; i++) {
        const named_length given = state->known.items[i];
        const char *formula = formula_of(state, given.name);
        const text_list unknown = unknowns_of(state, formula);
        if (unknown.count == 1 && find_name(state->graph, unknown.items[0]))
            solve_for(state, formula, unknown.items[0], 0, given.length, given.length);
    }
}

/* ---- Closing ---- */

static int64_t *length_of(const open_axis *open)
{
    return &open->input->shape->dims[open->axis];
}

static void apply_known(solver *state)
{
    solve_equations(state);
    for (const open_axis *open = state->axes; open != state->axes + state->count; open++) {
        const named_length *given = open->name ? find_length(state->known, open->name) : NULL;
        if (*length_of(open) < 0 && given)
            *length_of(open) = given->length;
        else if (*length_of(open) < 0 && open->formula)
            *length_of(open) = evaluate_formula(open->formula, state->known);
    }
}

/* onnxruntime-genai's builder leaves the size of a head open, though the weights fix it. */
static void settle_head_sizes(solver *state)
{
    for (const open_axis *open = state->axes; open != state->axes + state->count; open++) {
        const bool may_be_head_size = open->input->shape->rank == 4 && open->axis == 3 && *length_of(open) < 0;
        const int64_t size =
            may_be_head_size ? head_size_of_cache(state->graph, state->graph->inputs[open->input->index]) : 0;
        if (size > 0)
            *length_of(open) = size;
    }
}

static void guess_length(solver *state, const open_axis *open)
{
    const text_list unknown = unknowns_of(state, open->formula);
    const char *input = state->graph->input_ports[open->input->index].name;
    int64_t length = usual_length(state, open);

    for (size_t i = 0; i + 1 < unknown.count; i++)
        add_length(state, unknown.items[i], 1);
    if (unknown.count > 0 && solve_for(state, open->formula, unknown.items[unknown.count - 1], 1, length, INT64_MAX))
        length = evaluate_formula(open->formula, state->known);
    *length_of(open) = length;
    if (open->name) {
        add_length(state, open->name, length);
        warn_once(NULL, format_text(state->region, "dimension \"%s\" is open, so it is %" PRId64 "; set it with --dim",
                                    open->name, length));
    } else {
        warn_once(NULL, format_text(state->region,
                                    "axis %zu of input \"%s\" is open, so it is %" PRId64 "; set it with --shape",
                                    open->axis, input, length));
    }
}

/* The order in which lengths are guessed. Formulas follow from names, so they come last. A key-value cache's length
 * can be whatever is left over, so it comes after the other names. */
enum { PRIORITY_NAME, PRIORITY_CACHE, PRIORITY_FORMULA, PRIORITY_COUNT };

static int priority_of(const open_axis *open)
{
    if (open->formula)
        return PRIORITY_FORMULA;
    return open->name && strcasestr(open->name, "past") ? PRIORITY_CACHE : PRIORITY_NAME;
}

bool close_dimensions(const prt_model *model, const open_input *inputs, size_t count, length_list known, size_t guess,
                      prt_region *region)
{
    solver state = {.graph = &model->graph, .guess = guess, .region = region};

    for (size_t i = 0; i < known.count; i++)
        add_length(&state, known.items[i].name, known.items[i].length);
    for (const open_input *input = inputs; input != inputs + count; input++)
        for (size_t axis = 0; axis < input->shape->rank; axis++) {
            if (input->shape->dims[axis] >= 0)
                continue;
            const char *name = model->graph.input_ports[input->index].dims[axis].name;
            *APPEND(region, state.axes, state.count) =
                (open_axis){.input = input, .axis = axis, .name = name, .formula = formula_of(&state, name)};
        }
    apply_known(&state);
    settle_head_sizes(&state);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        for (const open_axis *open = state.axes; open != state.axes + state.count; open++)
            if (*length_of(open) < 0 && priority_of(open) == priority) {
                guess_length(&state, open);
                apply_known(&state);
            }
    return state.has_other_guesses;
}
