/* Makes copies of a node with other axes, amounts of padding and roundings, beside the alternatives for goldens. */
#include "bench/checker/conversion/mistakes.h"

#include "bench/checker/conversion/traits.h"
#include "bench/checker/golden/alternatives.h"
#include "kernels/ops/registry.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_VARIED_RANK = 6, MAX_TRIED_PADDING = 4 };

typedef struct variant_maker {
    const prt_node *node;
    const prt_tensor **inputs;
    size_t rank; /* of input 0 */
    bool has_moved_channels;
    prt_region *region;
    variant_list made;
} variant_maker;

/* A list of integers that an operator takes as an attribute or, in later opsets, as an input. */
typedef struct setting {
    const char *name;
    size_t position; /* SIZE_MAX for an attribute */
    bool is_single;
    int64_t items[2 * PRT_MAX_RANK];
    size_t count;
} setting;

static const char *describe_integers(const char *name, const int64_t *items, size_t count, bool is_single,
                                     prt_region *region)
{
    text_list numbers = {0};

    for (size_t i = 0; i < count; i++)
        *APPEND(region, numbers.items, numbers.count) = format_text(region, "%" PRId64, items[i]);
    if (count == 0)
        return format_text(region, "no %s", name);
    return format_text(region, is_single ? "%s=%s" : "%s=[%s]", name, join_texts(region, numbers, ", "));
}

const char *describe_attribute(const prt_attribute *attribute, prt_region *region)
{
    if (attribute->type == PRT_ATTRIBUTE_INT || attribute->type == PRT_ATTRIBUTE_INTS)
        return describe_integers(attribute->name, attribute->ints, PRT_MIN(attribute->count, 2U * PRT_MAX_RANK),
                                 attribute->type == PRT_ATTRIBUTE_INT, region);
    if (attribute->type == PRT_ATTRIBUTE_FLOAT)
        return format_text(region, "%s=%g", attribute->name, attribute->floats[0]);
    if (attribute->type == PRT_ATTRIBUTE_STRING)
        return format_text(region, "%s=%.*s", attribute->name, (int)PRT_MIN(attribute->strings[0].length, 40U),
                           attribute->strings[0].text);
    return NULL;
}

/* Where an axis goes when axis 1 becomes the last. */
static int64_t axis_in_file(int64_t axis, int64_t rank)
{
    if (axis == 0)
        return 0;
    return axis == 1 ? rank - 1 : axis - 1;
}

static const prt_tensor *given_input(const variant_maker *state, size_t position)
{
    return position < state->node->input_count ? state->inputs[position] : NULL;
}

/* `position` is that of the input which may hold it, or SIZE_MAX. */
static setting read_setting(const variant_maker *state, const char *name, size_t position)
{
    const prt_attribute *attribute = attribute_named(state->node, name);
    const prt_tensor *input = given_input(state, position);
    setting read = {.name = name, .position = input ? position : SIZE_MAX};

    if (input) {
        read.is_single = input->shape.rank == 0;
        for (; read.count < PRT_MIN(prt_tensor_count(input), PRT_COUNT(read.items)); read.count++)
            read.items[read.count] = prt_get_integer(input, read.count);
    } else if (attribute && (attribute->type == PRT_ATTRIBUTE_INT || attribute->type == PRT_ATTRIBUTE_INTS)) {
        for (; read.count < PRT_MIN(attribute->count, PRT_COUNT(read.items)); read.count++)
            read.items[read.count] = attribute->ints[read.count];
    }
    return read;
}

/* A .tflite file's image has its channels last, and the node that stands for its operator has them first. */
static const char *describe_setting(const variant_maker *state, const setting *like, const int64_t *items, size_t count)
{
    const int64_t rank = (int64_t)state->rank;
    const bool names_axes = strcmp(like->name, "axis") == 0 || strcmp(like->name, "axes") == 0;
    const bool is_by_axis = strcmp(like->name, "pads") == 0 && count == 2 * state->rank;
    int64_t in_file[PRT_COUNT(like->items)] = {0};

    if (!state->has_moved_channels || !(names_axes || is_by_axis))
        return describe_integers(like->name, items, count, like->is_single, state->region);
    for (size_t i = 0; i < count && names_axes; i++)
        in_file[i] = axis_in_file(items[i] < 0 ? items[i] + rank : items[i], rank);
    for (int64_t axis = 0; axis < rank && is_by_axis; axis++) { /* the file has the two ends of each axis together */
        in_file[2 * axis_in_file(axis, rank)] = items[axis];
        in_file[2 * axis_in_file(axis, rank) + 1] = items[rank + axis];
    }
    return describe_integers(like->name, in_file, count, like->is_single, state->region);
}

/* Converters drop a Transpose that does nothing, and mostly add one to move the channels or to make some axis the
 * last. */
static int plausibility_of_order(const int64_t *order, size_t rank)
{
    enum { DOES_NOTHING = -2, MOVES_BATCH, OTHER, SWAPS_WITH_LAST, MOVES_CHANNELS };
    size_t moved = 0, to_last = 0, to_first = 0;

    for (size_t axis = 0; axis < rank; axis++) {
        moved += order[axis] != (int64_t)axis;
        to_last += axis_in_file(order[axis], (int64_t)rank) == (int64_t)axis;
        to_first += order[axis] == axis_in_file((int64_t)axis, (int64_t)rank);
    }
    if (moved == 0)
        return DOES_NOTHING;
    if (order[0] != 0)
        return MOVES_BATCH;
    if (to_last == rank || to_first == rank)
        return MOVES_CHANNELS;
    return moved == 2 && order[rank - 1] != (int64_t)rank - 1 ? SWAPS_WITH_LAST : OTHER;
}

static int plausibility_of(const char *name, const int64_t *items, size_t count)
{
    bool is_zero = true;

    if (strcmp(name, "perm") == 0 && count > 0)
        return plausibility_of_order(items, count);
    for (size_t i = 0; i < count; i++)
        is_zero &= items[i] == 0;
    return strcmp(name, "pads") == 0 && is_zero ? -1 : 0;
}

static void add_setting(variant_maker *state, const setting *written, const int64_t *items, size_t count)
{
    prt_region *region = state->region;
    variant made = {.node = state->node, .position = written->position};

    if (count == written->count && memcmp(items, written->items, count * sizeof *items) == 0)
        return;
    if (written->position == SIZE_MAX) {
        const prt_attribute attribute = {.name = written->name,
                                         .type = written->is_single ? PRT_ATTRIBUTE_INT : PRT_ATTRIBUTE_INTS,
                                         .count = count,
                                         .ints =
                                             memcpy(ALLOCATE(region, count, int64_t), items, count * sizeof *items)};
        made.node = with_attribute(state->node, &attribute, region);
    } else {
        const prt_shape shape = {.rank = written->is_single ? 0 : 1, .dims = {(int64_t)count}};
        const prt_tensor list = prt_tensor_wrap(PRT_INT64, &shape, (void *)items);
        prt_tensor *operand = clone_tensor(region, &list);
        operand->constness = PRT_CONSTANT;
        made.operand = operand;
    }
    made.label = describe_setting(state, written, items, count);
    made.as_written = describe_setting(state, written, written->items, written->count);
    made.plausibility =
        plausibility_of(written->name, items, count) - plausibility_of(written->name, written->items, written->count);
    if (made.node)
        *APPEND(region, state->made.items, state->made.count) = made;
}

/* ---- Axes ---- */

/* An operator that has no such attribute refuses it. */
static void vary_axis(variant_maker *state)
{
    setting written = read_setting(state, "axis", state->node->op->family == PRT_FAMILY_CUMULATIVE ? 1 : SIZE_MAX);

    written.is_single = true;
    for (int64_t axis = 0; axis < (int64_t)state->rank; axis++)
        add_setting(state, &written, &axis, 1);
}

/* Sets of as many axes come first, and then those with one more or one less. */
static void vary_reduced_axes(variant_maker *state)
{
    const setting written = read_setting(state, "axes", 1);
    const size_t sizes[] = {written.count, written.count + 1, written.count - 1};

    for (size_t i = 0; i < PRT_COUNT(sizes) && written.count > 0; i++)
        for (unsigned set = 1; set < 1U << state->rank; set++) {
            int64_t axes[PRT_MAX_RANK];
            size_t count = 0;
            bool reduces = false;
            for (size_t axis = 0; axis < state->rank; axis++)
                if (set >> axis & 1) {
                    axes[count++] = (int64_t)axis;
                    reduces |= state->inputs[0]->shape.dims[axis] > 1;
                }
            if (count == sizes[i] && reduces)
                add_setting(state, &written, axes, count);
        }
}

static void vary_sliced_axis(variant_maker *state)
{
    const setting written = read_setting(state, "axes", 3);

    for (int64_t axis = 0; axis < (int64_t)state->rank && written.count == 1; axis++)
        add_setting(state, &written, &axis, 1);
}

static void add_permutations(variant_maker *state, const setting *written, int64_t *order, size_t count, unsigned used)
{
    if (count == state->rank)
        add_setting(state, written, order, count);
    for (size_t axis = 0; axis < state->rank; axis++)
        if (!(used >> axis & 1)) {
            order[count] = (int64_t)axis;
            add_permutations(state, written, order, count + 1, used | 1U << axis);
        }
}

/* ---- Padding ---- */

/* Pads each axis in `set` alike. With `keeps_size`, only in the ways that give the same shape. */
static void add_paddings(variant_maker *state, const setting *written, unsigned set, bool keeps_size)
{
    const size_t axes = written->count / 2;

    for (int64_t before = 0; before <= MAX_TRIED_PADDING; before++)
        for (int64_t after = 0; after <= MAX_TRIED_PADDING; after++) {
            setting other = *written;
            bool is_same_size = true;
            for (size_t axis = 0; axis < axes; axis++)
                if (set >> axis & 1) {
                    is_same_size &= before + after == written->items[axis] + written->items[axes + axis];
                    other.items[axis] = before;
                    other.items[axes + axis] = after;
                }
            if (is_same_size == keeps_size)
                add_setting(state, written, other.items, other.count);
        }
}

/* Even padding of a window is seldom wrong, except in place of SAME. */
static void vary_pads(variant_maker *state)
{
    const bool is_pad = is_operator(state->node, "Pad");
    const setting written = read_setting(state, "pads", is_pad ? 1 : SIZE_MAX);
    const size_t axes = PRT_MIN(written.count / 2, (size_t)PRT_MAX_RANK);
    int64_t moved[PRT_COUNT(written.items)];
    unsigned padded = 0;

    for (size_t axis = 0; axis < axes; axis++)
        padded |= (unsigned)(written.items[axis] != 0 || written.items[axes + axis] != 0) << axis;
    if (padded == 0 || (!is_pad && memcmp(written.items, written.items + axes, axes * sizeof *moved) == 0))
        return;

    /* On the other side, and on the axes of another layout. */
    for (size_t i = 0; i < 2 * axes; i++)
        moved[i] = written.items[(i + axes) % (2 * axes)];
    add_setting(state, &written, moved, 2 * axes);
    for (size_t shift = 1; shift < axes; shift++) {
        for (size_t i = 0; i < 2 * axes; i++)
            moved[i] = written.items[i / axes * axes + (i + shift) % axes];
        add_setting(state, &written, moved, 2 * axes);
    }
    for (int pass = 0; pass < (is_pad ? 2 : 1); pass++) {
        add_paddings(state, &written, padded, pass == 0);
        for (size_t axis = 0; axis < axes; axis++)
            if ((padded >> axis & 1) && padded != 1U << axis)
                add_paddings(state, &written, 1U << axis, pass == 0);
    }
}

/* TensorFlow's two paddings, each in place of the other. */
static void vary_same_and_valid(variant_maker *state)
{
    static const prt_string same = {"SAME_UPPER", sizeof "SAME_UPPER" - 1}, valid = {"VALID", sizeof "VALID" - 1};
    const prt_attribute *written = attribute_named(state->node, "auto_pad");

    if (!written || written->type != PRT_ATTRIBUTE_STRING || has_text_value(written, "NOTSET"))
        return;
    prt_attribute other = *written;
    other.strings = has_text_value(written, valid.text) ? &same : &valid;

    const variant made = {.label = describe_attribute(&other, state->region),
                          .as_written = describe_attribute(written, state->region),
                          .node = with_attribute(state->node, &other, state->region)};
    if (made.node)
        *APPEND(state->region, state->made.items, state->made.count) = made;
}

/* A MaxPool's padding is below every number, and a converter that pads for it must fill with that. */
static void vary_fill(variant_maker *state)
{
    const prt_tensor *written = given_input(state, 2);
    const double fills[] = {0, -INFINITY};

    for (size_t i = 0; i < PRT_COUNT(fills) && state->inputs[0]->type == PRT_FLOAT32 && state->node->opset >= 11; i++) {
        const prt_tensor fill = prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){0}, &(float){(float)fills[i]});
        prt_tensor *operand = clone_tensor(state->region, &fill);
        operand->constness = PRT_CONSTANT;
        *APPEND(state->region, state->made.items, state->made.count) =
            (variant){.label = format_text(state->region, "a fill of %g", fills[i]),
                      .as_written = format_text(state->region, "%g",
                                                written && prt_tensor_count(written) ? prt_get_double(written, 0) : 0),
                      .node = state->node,
                      .operand = operand,
                      .position = 2};
    }
}

/* ---- Rounding ---- */

static void vary_rounding(variant_maker *state)
{
    static const char *const names[] = {"Round", "Floor", "Ceil"};

    for (size_t i = 0; i < PRT_COUNT(names); i++) {
        prt_node *copy = memcpy(ALLOCATE(state->region, 1, prt_node), state->node, sizeof *copy);
        copy->origin = copy;
        copy->op = prt_find_operator(PRT_DOMAIN_onnx, names[i]);
        if (!copy->op || copy->op == state->node->op)
            continue;
        copy->opset = PRT_MAX(copy->opset, copy->op->since);
        if (prt_parse_node(copy, state->region, NULL) == PRT_OK)
            *APPEND(state->region, state->made.items, state->made.count) =
                (variant){.label = names[i], .as_written = state->node->op->name, .node = copy};
    }
}

/* Loading adds Transposes around an operator that has its channels last. Those are not the file's to get wrong. */
static bool is_transpose_of_file(const prt_node *node)
{
    return is_operator(node, "Transpose") && strcasecmp(prt_operator_in_file(node)->name, "Transpose") == 0;
}

variant_list variants_of(const prt_graph *graph, const prt_node *node, const prt_tensor **inputs, prt_region *region)
{
    if (node->input_count == 0 || !inputs[0] || inputs[0]->kind != PRT_TENSOR || node->body_count > 0 ||
        node->op->family == PRT_FAMILY_QUANTIZE || node->op->family == PRT_FAMILY_DEQUANTIZE)
        return (variant_list){0};

    variant_maker state = {.node = node,
                           .inputs = inputs,
                           .rank = inputs[0]->shape.rank,
                           .has_moved_channels = has_moved_channels(graph, node),
                           .region = region};
    const alternative_list known = alternatives_of(node, region);

    vary_same_and_valid(&state);
    for (size_t i = 0; i < known.count; i++)
        *APPEND(region, state.made.items, state.made.count) =
            (variant){.label = known.items[i].label, .as_written = known.as_written, .node = known.items[i].node};
    if (is_operator(node, "Round") || is_operator(node, "Floor") || is_operator(node, "Ceil"))
        vary_rounding(&state);
    if (is_operator(node, "Pad"))
        vary_fill(&state);
    vary_pads(&state);
    if (is_operator(node, "Slice"))
        vary_sliced_axis(&state);
    vary_axis(&state);
    if (state.rank <= MAX_VARIED_RANK && node->op->family == PRT_FAMILY_REDUCE)
        vary_reduced_axes(&state);
    if (state.rank <= MAX_VARIED_RANK && is_transpose_of_file(node)) {
        const setting written = read_setting(&state, "perm", SIZE_MAX);
        add_permutations(&state, &written, (int64_t[PRT_MAX_RANK]){0}, 0, 0);
    }
    return state.made;
}
