/* Pairs two models' ports, and passes tensors from one to the other. */
#include "bench/checker/conversion/ports.h"

#include "bench/common/text.h"
#include "bench/tensors/tensor_file.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

prt_tensor in_source_layout(const prt_tensor *tensor, port_layout layout)
{
    if (layout == LAYOUT_SAME)
        return *tensor;
    return layout == LAYOUT_CHANNELS_LAST ? channels_moved_first(tensor) : channels_moved_last(tensor);
}

static bool has_layout(const prt_tensor *tensor, port_layout layout)
{
    return layout == LAYOUT_SAME || (holds_numbers(tensor) && tensor->shape.rank >= 3);
}

bool have_same_lengths(const prt_shape *a, const prt_shape *b)
{
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a->rank && a->dims[i] == 1)
            i++;
        while (j < b->rank && b->dims[j] == 1)
            j++;
        if (i == a->rank || j == b->rank)
            return i == a->rank && j == b->rank;
        if (a->dims[i] != b->dims[j])
            return false;
    }
}

/* ---- Names ---- */

typedef struct bare_name {
    char text[128];
} bare_name;

/* The letters and digits, without what TensorFlow puts around a name. */
static bare_name strip_name(const char *name)
{
    static const char prefix[] = "serving_default_";
    const size_t length = strlen(name) - (text_ends_with(name, ":0") ? 2 : 0);
    bare_name bare = {""};

    for (size_t i = strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0, kept = 0;
         i < length && kept + 1 < sizeof bare.text; i++)
        if (isalnum((unsigned char)name[i]) || !isascii(name[i]))
            bare.text[kept++] = name[i];
    return bare;
}

/* Converters number such names in an order of their own. */
static bool is_generated(const char *bare)
{
    static const char *const stems[] = {"Identity", "PartitionedCall", "StatefulPartitionedCall", "args", "inputs",
                                        "output",   "kerastensor"};

    for (size_t i = 0; i < PRT_COUNT(stems); i++)
        if (strncmp(bare, stems[i], strlen(stems[i])) == 0 &&
            strspn(bare + strlen(stems[i]), "0123456789") == strlen(bare) - strlen(stems[i]))
            return true;
    return false;
}

typedef enum likeness { NAMES_DIFFER, NAMES_SUGGEST, NAMES_DECIDE } likeness;

static likeness compare_names(const prt_port *a, const prt_port *b)
{
    const bare_name first = strip_name(a->name), second = strip_name(b->name);

    if (strcmp(first.text, second.text) != 0)
        return NAMES_DIFFER;
    return is_generated(first.text) ? NAMES_SUGGEST : NAMES_DECIDE;
}

/* ---- Choosing pairs ---- */

typedef struct offer {
    double cost; /* infinite if the two cannot be paired */
    port_layout layout;
} offer;

/* `offers` has a row for each of the converted model's ports. The cheapest is taken first, and the first of equals. */
static void take_offers(const offer *offers, size_t rows, size_t columns, port_pair *pairs)
{
    prt_region region = new_region();
    bool *is_taken = ALLOCATE(&region, columns, bool);

    for (size_t row = 0; row < rows; row++)
        pairs[row] = (port_pair){.source = NO_PORT};
    for (size_t round = 0; round < PRT_MIN(rows, columns); round++) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < rows * columns; i++)
            if (pairs[i / columns].source == NO_PORT && !is_taken[i % columns] && isfinite(offers[i].cost) &&
                (best == SIZE_MAX || offers[i].cost < offers[best].cost))
                best = i;
        if (best == SIZE_MAX)
            break;
        pairs[best / columns] = (port_pair){best % columns, offers[best].layout};
        is_taken[best % columns] = true;
    }
    prt_region_release(&region);
}

/* ---- Inputs ---- */

/* Sets the shape in which the port takes the tensor. */
static bool fits_port(const prt_tensor *tensor, port_layout layout, const prt_port *port, prt_shape *shape)
{
    if (!has_layout(tensor, layout))
        return false;
    const prt_tensor view = in_source_layout(tensor, layout);
    bool agrees = view.shape.rank == port->rank, is_open = false;

    *shape = view.shape;
    if (!holds_numbers(tensor) || port->kind != PRT_TENSOR || port->type == PRT_STRING)
        return tensor->kind == PRT_NONE || (tensor->kind == port->kind && tensor->type == port->type);
    if (!port->has_shape || port->rank > PRT_MAX_RANK)
        return true;

    prt_shape declared = {.rank = port->rank};
    for (size_t axis = 0; axis < port->rank; axis++) {
        declared.dims[axis] = port->dims[axis].length;
        is_open |= declared.dims[axis] < 0;
        agrees = agrees && (declared.dims[axis] < 0 || declared.dims[axis] == view.shape.dims[axis]);
    }
    if (!agrees)
        *shape = declared;
    return agrees || (!is_open && have_same_lengths(&view.shape, &declared));
}

static bool fit_layout(const prt_tensor *tensor, const prt_port *port, port_pair *pair)
{
    prt_shape shape;

    for (size_t tried = 0; tried < LAYOUT_COUNT; tried++, pair->layout = (pair->layout + 1) % LAYOUT_COUNT)
        if (fits_port(tensor, pair->layout, port, &shape))
            return true;
    return false;
}

static offer offer_input(const input_set *inputs, size_t index, const prt_port *port)
{
    const prt_tensor *tensor = &inputs->values[index];
    port_pair pair = {0};

    if (!fit_layout(tensor, port, &pair))
        return (offer){.cost = INFINITY};
    const likeness names = compare_names(&inputs->model->graph.input_ports[index], port);
    const double of_type =
        (tensor->type != port->type) + (prt_type_is_float(tensor->type) != prt_type_is_float(port->type));
    return (offer){8.0 * (NAMES_DECIDE - names) + 2 * of_type + (pair.layout != LAYOUT_SAME), pair.layout};
}

/* A batch that both leave open is 1. */
static bool close_axes(const prt_port *own, const prt_port *other, port_layout layout, prt_shape *shape)
{
    prt_tensor axes = {.shape.rank = own->rank};

    for (size_t axis = 0; axis < own->rank; axis++)
        axes.shape.dims[axis] = (int64_t)axis;
    axes = in_source_layout(&axes, layout);
    *shape = (prt_shape){.rank = own->rank};
    for (size_t place = 0; place < own->rank; place++) {
        const int64_t axis = axes.shape.dims[place], length = own->dims[axis].length, given = other->dims[place].length;
        if ((length >= 0 && given >= 0 && length != given) || (length < 0 && given < 0 && axis > 0))
            return false;
        shape->dims[axis] = length < 0 && given < 0 ? 1 : PRT_MAX(length, given);
    }
    return true;
}

bool borrow_shape(const prt_graph *converted, size_t index, const prt_graph *source, prt_shape *shape)
{
    const prt_port *own = &converted->input_ports[index];
    const prt_port *other = index < source->input_count ? &source->input_ports[index] : NULL;
    size_t own_open = 0, other_open = 0;

    for (size_t i = 0; i < source->input_count; i++)
        if (compare_names(own, &source->input_ports[i]) == NAMES_DECIDE)
            other = &source->input_ports[i];
    if (!other || !own->has_shape || !other->has_shape || own->rank != other->rank || own->rank > PRT_MAX_RANK)
        return false;
    for (size_t axis = 0; axis < own->rank; axis++) {
        own_open += own->dims[axis].length < 0;
        other_open += other->dims[axis].length < 0;
    }
    for (port_layout layout = 0; layout < (own->rank < 3 ? 1 : LAYOUT_COUNT) && other_open < own_open; layout++)
        if (close_axes(own, other, layout, shape))
            return true;
    return false;
}

static const char *list_inputs(const prt_model *model, prt_region *region)
{
    text_list ports = {0};

    for (const prt_port *port = model->graph.input_ports; ports.count < model->graph.input_count; port++) {
        text_list lengths = {0};
        for (size_t axis = 0; axis < port->rank; axis++)
            *APPEND(region, lengths.items, lengths.count) =
                port->dims[axis].length < 0 ? "?" : format_text(region, "%zu", (size_t)port->dims[axis].length);
        *APPEND(region, ports.items, ports.count) =
            format_text(region, "\"%s\" [%s]", port->name, join_texts(region, lengths, ", "));
    }
    return ports.count > 0 ? join_texts(region, ports, ", ") : "nothing";
}

prt_status pair_inputs(const input_set *inputs, const prt_model *source, port_pair *pairs, prt_error *error)
{
    const prt_graph *own = &inputs->model->graph, *other = &source->graph;
    prt_region region = new_region();
    offer *offers = ALLOCATE(&region, own->input_count * other->input_count, offer);
    prt_status status = PRT_OK;
    size_t paired = 0;

    for (size_t i = 0; i < own->input_count * other->input_count; i++)
        offers[i] = offer_input(inputs, i / other->input_count, &other->input_ports[i % other->input_count]);
    take_offers(offers, own->input_count, other->input_count, pairs);
    for (size_t i = 0; i < own->input_count; i++)
        paired += pairs[i].source != NO_PORT;
    if (paired < PRT_MAX(own->input_count, other->input_count))
        status = prt_fail(error, PRT_INVALID_INPUT,
                          "the inputs do not correspond in any layout (--shape sets open lengths): %s takes %s, but %s "
                          "takes %s",
                          source->label, list_inputs(source, &region), inputs->model->label,
                          list_inputs(inputs->model, &region));
    prt_region_release(&region);
    return status;
}

typedef struct pairing_maker {
    const input_set *inputs;
    const prt_port *ports; /* the source's */
    const port_pair *pairs;
    size_t count;
    prt_region *region;
    pairing_list made;
} pairing_maker;

static port_pair *copy_pairs(const pairing_maker *state)
{
    return memcpy(ALLOCATE(state->region, state->count, port_pair), state->pairs, state->count * sizeof(port_pair));
}

/* Each of the inputs takes the partner of the next. */
static void add_rotation(pairing_maker *state, const size_t *inputs, size_t count)
{
    port_pair *pairs = copy_pairs(state);

    for (size_t i = 0; i < count; i++) {
        const size_t index = inputs[i];
        pairs[index] = state->pairs[inputs[(i + 1) % count]];
        if (!fit_layout(&state->inputs->values[index], &state->ports[pairs[index].source], &pairs[index]))
            return;
    }
    *APPEND(state->region, state->made.items, state->made.count) = pairs;
}

/* Gives the inputs from `first` to `end` the layout, where they can have it. */
static void add_layout(pairing_maker *state, size_t first, size_t end, port_layout layout)
{
    port_pair *pairs = copy_pairs(state);
    size_t changed = 0;

    for (size_t i = first; i < end; i++) {
        const prt_tensor *tensor = &state->inputs->values[i];
        prt_shape shape;
        if (pairs[i].layout == layout || (layout == LAYOUT_CHANNELS_FIRST && tensor->shape.rank == 3) ||
            !fits_port(tensor, layout, &state->ports[pairs[i].source], &shape))
            continue;
        pairs[i].layout = layout;
        changed++;
    }
    if (changed > (end - first > 1 ? 1 : 0))
        *APPEND(state->region, state->made.items, state->made.count) = pairs;
}

pairing_list vary_input_pairs(const input_set *inputs, const prt_model *source, const port_pair *pairs,
                              prt_region *region)
{
    enum { MAX_ROTATED = 6 };
    const prt_graph *graph = &inputs->model->graph;
    pairing_maker state = {inputs, source->graph.input_ports, pairs, graph->input_count, region, {0}};
    size_t *loose = ALLOCATE(region, state.count, size_t), count = 0;

    for (size_t i = 0; i < state.count; i++)
        if (compare_names(&graph->input_ports[i], &state.ports[pairs[i].source]) != NAMES_DECIDE)
            loose[count++] = i;
    for (port_layout layout = 0; layout < LAYOUT_COUNT; layout++) {
        if (state.count > 1)
            add_layout(&state, 0, state.count, layout);
        for (size_t i = 0; i < state.count; i++)
            add_layout(&state, i, i + 1, layout);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            add_rotation(&state, (size_t[]){loose[i], loose[j]}, 2);
    for (size_t i = 0; i < count && count <= MAX_ROTATED; i++)
        for (size_t j = i + 1; j < count; j++)
            for (size_t k = i + 1; k < count; k++)
                if (k != j)
                    add_rotation(&state, (size_t[]){loose[i], loose[j], loose[k]}, 3);
    return state.made;
}

void translate_inputs(const side *converted, input_set *inputs, const side *source, input_set *source_inputs,
                      const port_pair *pairs, prt_region *region)
{
    const prt_graph *own = &converted->map.model->graph, *other = &source->map.model->graph;
    const prt_tensor *given = inputs->values;

    inputs->values = ALLOCATE(region, own->input_count, prt_tensor);
    *source_inputs = (input_set){.model = source->map.model,
                                 .values = ALLOCATE(region, other->input_count, prt_tensor),
                                 .is_random = ALLOCATE(region, other->input_count, bool)};
    for (size_t i = 0; i < own->input_count; i++) {
        const prt_port *port = &other->input_ports[pairs[i].source];
        prt_tensor *translated = &source_inputs->values[pairs[i].source];
        prt_shape shape;

        *translated = inputs->values[i] = given[i];
        if (!holds_numbers(&given[i]) || !fits_port(&given[i], pairs[i].layout, port, &shape))
            continue;
        const prt_tensor view = in_source_layout(&given[i], pairs[i].layout);
        const alignment order = alignment_of(&view);
        const grid source_grid = source->traits[other->inputs[pairs[i].source]].grid;
        const contents numbers = take_fingerprint(&given[i], converted->traits[own->inputs[i]].grid);
        const prt_type type = port->type == PRT_UNDEFINED ? given[i].type : port->type;

        *translated = prt_tensor_wrap(type, &shape, recode(&numbers, &order, type, source_grid, region)->data);
        if (prt_type_is_float(given[i].type) && type != given[i].type) {
            const contents coarse = take_fingerprint(translated, source_grid);
            inputs->values[i] = *recode_like(&coarse, &numbers, &order, region);
        }
    }
}

/* ---- Outputs ---- */

static grid grid_of_port(const trace *run, size_t index)
{
    return run->side->traits[run->map->graph->outputs[index]].grid;
}

distance output_distance(const matching *found, size_t index, const prt_tensor *output, port_pair pair,
                         const prt_tensor *source_outputs)
{
    const prt_tensor *expected = &source_outputs[pair.source];
    const distance unlike = {INFINITY, INFINITY};

    if (!has_layout(output, pair.layout))
        return unlike;
    if (!holds_numbers(output) || !holds_numbers(expected))
        return compare_values(output, expected, (tolerance){.of_largest = 10 * FLOAT_NOISE}).ok ? (distance){0}
                                                                                                : unlike;
    const prt_tensor view = in_source_layout(output, pair.layout);
    if (!have_same_lengths(&view.shape, &expected->shape))
        return unlike;

    contents own = {.tensor = output, .grid = grid_of_port(&found->converted, index)};
    contents other = {.tensor = expected, .grid = grid_of_port(&found->source, pair.source)};
    const alignment order = alignment_of(&view);
    own = take_fingerprint(output, own.grid);
    other.count = own.count;
    return measure_distance(&own, &order, &other);
}

static offer offer_output(const matching *found, size_t index, size_t source)
{
    /* Distances are at most 1, so each of these outweighs all that come after it. */
    enum { SAME_NAME = -8, OTHER_SHAPE = 4, OTHER_RANK = 1 };
    const prt_tensor *output = &found->converted.outputs[index];
    const likeness names = compare_names(&found->converted.map->graph->output_ports[index],
                                         &found->source.map->graph->output_ports[source]);
    offer best = {.cost = OTHER_SHAPE};

    if (output->shape.rank != found->source.outputs[source].shape.rank)
        best.cost += OTHER_RANK;
    for (port_layout layout = 0; layout < LAYOUT_COUNT && best.cost > 0; layout++) {
        const distance apart =
            output_distance(found, index, output, (port_pair){source, layout}, found->source.outputs);
        if (apart.total < best.cost)
            best = (offer){apart.total, layout};
    }
    if (names == NAMES_DECIDE)
        best.cost += SAME_NAME;
    else if (names == NAMES_SUGGEST)
        best.cost -= FLOAT_NOISE;
    return best;
}

const port_pair *pair_outputs(const matching *found, prt_region *region)
{
    const size_t rows = found->converted.map->graph->output_count, columns = found->source.map->graph->output_count;
    port_pair *pairs = ALLOCATE(region, rows, port_pair);
    offer *offers = ALLOCATE(region, rows * columns, offer);

    for (size_t row = 0; row < rows; row++) {
        size_t named = NO_PORT;
        for (size_t column = 0; column < columns; column++)
            if (compare_names(&found->converted.map->graph->output_ports[row],
                              &found->source.map->graph->output_ports[column]) == NAMES_DECIDE)
                named = column;
        for (size_t column = 0; column < columns; column++) {
            const bool is_possible = named == NO_PORT || compare_names(&found->converted.map->graph->output_ports[row],
                                                                       &found->source.map->graph->output_ports[column]);
            offers[row * columns + column] = is_possible ? offer_output(found, row, column) : (offer){.cost = INFINITY};
        }
    }
    take_offers(offers, rows, columns, pairs);
    return pairs;
}
