/* The StableHLO operators that converters leave where no built-in one has their generality, and DILATE. */
#include <string.h>

#include "loader/tflite/ops/operators.h"

/* Gives the shape of an operand or result, which must be fully known. */
static prt_shape static_shape(prt_tfl_op *op, const prt_tfl_tensor *tensor)
{
    size_t bytes;

    if (prt_shape_bytes(&tensor->shape, PRT_INT64, &bytes, NULL) == PRT_OK)
        return tensor->shape;
    prt_tfl_fail(op, PRT_UNSUPPORTED, "the shape of \"%.200s\" must be fixed", tensor->name);
    return (prt_shape){0};
}

/* A list in the options, each of whose at most PRT_MAX_RANK items lies from `low` to `high`. */
static prt_shape read_list(prt_tfl_op *op, unsigned field, int64_t low, int64_t high)
{
    const prt_fb_vector given = prt_fb_list(op->options, field, sizeof(int64_t));
    prt_shape list = {.rank = PRT_MIN(given.count, PRT_MAX_RANK)};
    bool is_valid = given.count == list.rank;

    for (size_t i = 0; i < list.rank; i++) {
        list.dims[i] = prt_fb_int_at(given, i);
        is_valid &= list.dims[i] >= low && list.dims[i] <= high;
    }
    if (is_valid)
        return list;
    prt_tfl_fail(op, PRT_INVALID_MODEL, "an axis or a size in its options is out of range");
    return (prt_shape){0};
}

static prt_value_id list_of(prt_tfl_op *op, const prt_shape *list)
{
    return prt_emit_ints(&op->lowering, list->dims, list->rank);
}

static bool is_listed(const prt_shape *list, size_t axis)
{
    for (size_t i = 0; i < list->rank; i++)
        if (list->dims[i] == (int64_t)axis)
            return true;
    return false;
}

typedef enum combination { REPLACES, ADDS, MULTIPLIES, TAKES_MAX, TAKES_MIN } combination;

static const char *const combining_nodes[] = {
    [ADDS] = "Add", [MULTIPLIES] = "Mul", [TAKES_MAX] = "Max", [TAKES_MIN] = "Min"};

/* What the subgraph that a field names does with two elements. It has one operator, or none to give the second. */
static combination read_combination(prt_tfl_op *op, unsigned field)
{
    prt_tfl_reader *reader = op->subgraph->reader;
    const prt_fb_vector operators = prt_tfl_operators_of(reader, prt_fb_int(op->options, field));
    const prt_tfl_code *code = NULL;

    if (operators.count == 0 || !prt_tfl_is_sound(op) ||
        !prt_tfl_note(op, prt_tfl_find_code(reader, prt_fb_table_at(&reader->file, operators, 0), &code)))
        return REPLACES;

    const char *counterpart = operators.count == 1 && code->kind ? code->kind->counterpart : NULL;
    for (combination each = ADDS; counterpart && each < PRT_COUNT(combining_nodes); each++)
        if (strcmp(counterpart, combining_nodes[each]) == 0)
            return each;
    prt_tfl_fail(op, PRT_UNSUPPORTED, "its subgraph must add, multiply, or take the maximum or the minimum");
    return REPLACES;
}

/* ---- Padding ---- */

/* Pads input 0, and puts `gaps` fills between neighbours: each element gets them after it, and the last loses them. */
static prt_value_id pad_with_gaps(prt_tfl_op *op, prt_value_id fill, const int64_t *before, const int64_t *after,
                                  const int64_t *gaps)
{
    const size_t rank = prt_tfl_rank(op, 0);
    prt_value_id x = prt_tfl_input(op, 0);
    int64_t amounts[2 * PRT_MAX_RANK];

    for (size_t axis = 0; axis < rank; axis++) {
        amounts[axis] = before[axis];
        amounts[rank + axis] = after[axis] - gaps[axis];
        if (gaps[axis] <= 0)
            continue;

        const int64_t next = (int64_t)axis + 1;
        const prt_value_id shape = EMIT(op, "Shape", x), inner = prt_tfl_range_of(op, shape, 0, next, PRT_MAX_RANK);
        const prt_value_id outer = prt_tfl_range_of(op, shape, 0, 0, (int64_t)axis), rest = prt_tfl_int(op, -1);
        const prt_value_id columns = prt_tfl_unsqueeze(op, x, next);

        x = PRT_EMIT(&op->lowering, "Pad", columns, INTS(op, 0, gaps[axis]), fill, prt_tfl_int(op, next));
        prt_tfl_set_int(op, "axis", 0);
        x = EMIT(op, "Reshape", x, EMIT(op, "Concat", outer, rest, inner));
    }
    return EMIT(op, "Pad", x, prt_emit_ints(&op->lowering, amounts, 2 * rank), fill);
}

prt_value_id prt_tfl_stablehlo_pad(prt_tfl_op *op)
{
    enum { BEFORE, AFTER, GAPS };
    const prt_shape before = read_list(op, BEFORE, INT32_MIN, INT32_MAX);
    const prt_shape after = read_list(op, AFTER, INT32_MIN, INT32_MAX), gaps = read_list(op, GAPS, 0, INT32_MAX);

    return pad_with_gaps(op, prt_tfl_stored(op, 1), before.dims, after.dims, gaps.dims);
}

prt_value_id prt_tfl_dilate(prt_tfl_op *op)
{
    static const int64_t none[PRT_MAX_RANK] = {0};
    int64_t gaps[PRT_MAX_RANK] = {0};

    for (size_t axis = prt_tfl_constant_ints(op, 1, "dilations", gaps, PRT_MAX_RANK); axis-- > 0;)
        if (--gaps[axis] < 0)
            return prt_tfl_fail(op, PRT_INVALID_MODEL, "its dilations must be positive");
    return pad_with_gaps(op, prt_tfl_stored(op, 2), none, none, gaps);
}

/* ---- Windows that are reduced ---- */

/* A list with an entry for each axis. An absent one is all ones. */
static prt_shape read_steps(prt_tfl_op *op, unsigned field, size_t rank)
{
    prt_shape list = read_list(op, field, 1, INT32_MAX);

    for (size_t axis = list.rank; axis < rank; axis++)
        list.dims[axis] = 1;
    return list;
}

/* The options have the beginning and the end of each axis in turn. */
static prt_value_id pad_for_windows(prt_tfl_op *op, size_t rank, unsigned dilations_field, unsigned padding_field)
{
    const prt_fb_vector padding = prt_fb_list(op->options, padding_field, sizeof(int64_t));
    prt_shape gaps = read_steps(op, dilations_field, rank);
    int64_t amounts[2][PRT_MAX_RANK] = {0};

    for (size_t axis = 0; axis < rank; axis++)
        gaps.dims[axis]--;
    for (size_t i = 0; i < PRT_MIN(padding.count, 2 * rank); i++)
        amounts[i % 2][i / 2] = PRT_MIN(PRT_MAX(prt_fb_int_at(padding, i), INT32_MIN), INT32_MAX);
    return pad_with_gaps(op, prt_tfl_stored(op, 1), amounts[0], amounts[1], gaps.dims);
}

/* The axes from the first to the last that have a window become an image's, and those after them its channels. If none
 * follow, those before them do, so that a pool has vectors to fill. */
prt_value_id prt_tfl_reduce_window(prt_tfl_op *op)
{
    enum { SIZES, STRIDES, INPUT_DILATIONS, WINDOW_DILATIONS, PADDING, COMBINER };
    const prt_shape result = static_shape(op, op->outputs[0]);
    const prt_shape sizes = read_steps(op, SIZES, result.rank), strides = read_steps(op, STRIDES, result.rank);
    const prt_shape dilations = read_steps(op, WINDOW_DILATIONS, result.rank);
    const combination combines = read_combination(op, COMBINER);
    size_t first = 0, end = result.rank;
    double taps = 1;

    if (op->input_count != 2 || combines == REPLACES || combines == MULTIPLIES || result.rank == 0 ||
        result.rank > PRT_MAX_RANK - 2 || !prt_type_is_float(op->inputs[0]->type))
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "it takes only sums, maxima and minima of one tensor of floats");
    while (first + 1 < end && sizes.dims[first] == 1 && strides.dims[first] == 1)
        first++;
    while (first + 1 < end && sizes.dims[end - 1] == 1 && strides.dims[end - 1] == 1)
        end--;
    for (size_t axis = first; axis < end; axis++)
        taps *= (double)sizes.dims[axis];

    const int64_t outer = (int64_t)prt_shape_product(&result, 0, first);
    const int64_t inner = (int64_t)prt_shape_product(&result, end, result.rank);
    const prt_value_id padded = pad_for_windows(op, prt_tfl_rank(op, 0), INPUT_DILATIONS, PADDING);
    const prt_value_id planes = prt_tfl_range_of(op, EMIT(op, "Shape", padded), 0, (int64_t)first, (int64_t)end);
    const prt_value_id before = inner == 1 ? INTS(op, 1, outer) : prt_tfl_int(op, outer);
    const prt_value_id after = inner == 1 ? PRT_NO_VALUE : prt_tfl_int(op, inner);

    prt_tfl_set_int(op, "axis", 0);

    prt_value_id x = EMIT(op, "Reshape", padded, EMIT(op, "Concat", before, planes, after));
    x = inner == 1 ? x : prt_tfl_move_channels(op, x, end - first + 2, true);
    x = combines == TAKES_MIN ? EMIT(op, "Neg", x) : x;
    prt_set_ints(&op->lowering, "kernel_shape", sizes.dims + first, end - first);
    prt_set_ints(&op->lowering, "strides", strides.dims + first, end - first);
    prt_set_ints(&op->lowering, "dilations", dilations.dims + first, end - first);
    x = EMIT(op, combines == ADDS ? "AveragePool" : "MaxPool", x);
    if (combines != TAKES_MAX)
        x = EMIT(op, "Mul", x, prt_tfl_scalar(op, op->inputs[0]->type, combines == ADDS ? taps : -1));
    x = EMIT(op, combining_nodes[combines], x, prt_tfl_stored(op, 1));
    return EMIT(op, "Reshape", inner == 1 ? x : prt_tfl_move_channels(op, x, end - first + 2, false),
                list_of(op, &result));
}

/* ---- Gather and scatter ----
 *
 * Both move windows of input 0, which begin where input 1 says. The tensor of all windows has some axes that run
 * through a window, and the others choose a start. Each of its elements gets its position in the flattened input. */

typedef struct windows {
    prt_shape operand, all;
    prt_shape window_axes;    /* of `all` */
    prt_shape collapsed_axes; /* of the operand: along those a window has one element, and `all` has no axis */
    prt_shape indexed_axes;   /* of the operand: one for each number of a start */
    int64_t sizes[PRT_MAX_RANK], strides[PRT_MAX_RANK];
} windows;

/* The three lists are in fields that follow one another. */
static windows read_windows(prt_tfl_op *op, const prt_tfl_tensor *all, unsigned first_field)
{
    windows own = {.operand = static_shape(op, op->inputs[0]), .all = static_shape(op, all)};
    size_t used = 0;

    own.window_axes = read_list(op, first_field, 0, (int64_t)own.all.rank - 1);
    own.collapsed_axes = read_list(op, first_field + 1, 0, (int64_t)own.operand.rank - 1);
    own.indexed_axes = read_list(op, first_field + 2, 0, (int64_t)own.operand.rank - 1);
    for (size_t axis = 0; axis < own.operand.rank; axis++) {
        own.strides[axis] = (int64_t)prt_shape_product(&own.operand, axis + 1, own.operand.rank);
        own.sizes[axis] = is_listed(&own.collapsed_axes, axis) ? 1 : own.all.dims[own.window_axes.dims[used++]];
    }
    if (used != own.window_axes.rank)
        prt_tfl_fail(op, PRT_INVALID_MODEL, "the axes in its options do not fit its input's");
    return own;
}

/* Input 1 as [starts, numbers of a start]. The field names the axis of those numbers, which may be a further one. */
static prt_value_id read_starts(prt_tfl_op *op, const windows *own, unsigned field)
{
    const size_t rank = op->inputs[1]->shape.rank;
    const uint64_t numbers_axis = prt_fb_unsigned(op->options, field, sizeof(int64_t), 0);
    prt_value_id starts = prt_tfl_cast(op, prt_tfl_stored(op, 1), PRT_INT64);
    int64_t order[PRT_MAX_RANK];

    if (numbers_axis < rank) {
        for (size_t axis = 0; axis + 1 < rank; axis++)
            order[axis] = (int64_t)(axis + (axis >= numbers_axis));
        order[rank - 1] = (int64_t)numbers_axis;
        starts = prt_tfl_transpose(op, starts, order, rank);
    }
    return EMIT(op, "Reshape", starts, INTS(op, -1, (int64_t)own->indexed_axes.rank));
}

/* Moves each start, so that its window lies inside the operand. */
static prt_value_id clamp_starts(prt_tfl_op *op, const windows *own, prt_value_id starts)
{
    prt_shape last = own->indexed_axes;

    for (size_t i = 0; i < last.rank; i++)
        last.dims[i] = own->operand.dims[last.dims[i]] - own->sizes[last.dims[i]];
    return EMIT(op, "Max", EMIT(op, "Min", starts, list_of(op, &last)), prt_tfl_int(op, 0));
}

/* Spreads one number for each start over the axes of `all` that choose a start. */
static prt_value_id along_starts(prt_tfl_op *op, const windows *own, prt_value_id numbers)
{
    prt_shape shape = own->all;

    for (size_t i = 0; i < own->window_axes.rank; i++)
        shape.dims[own->window_axes.dims[i]] = 1;

    const prt_value_id lengths = list_of(op, &shape);
    prt_tfl_set_int(op, "allowzero", 1);
    return EMIT(op, "Reshape", numbers, lengths);
}

static prt_value_id find_positions(prt_tfl_op *op, const windows *own, prt_value_id starts)
{
    prt_shape strides = own->indexed_axes;
    prt_value_id offsets = prt_tfl_scalar(op, PRT_INT64, 0);

    for (size_t axis = 0, used = 0; axis < own->operand.rank && prt_tfl_is_sound(op); axis++) {
        if (is_listed(&own->collapsed_axes, axis))
            continue;

        const prt_value_id places = prt_tfl_count_to(op, prt_tfl_int(op, own->sizes[axis]));
        prt_value_id along = EMIT(op, "Mul", places, prt_tfl_int(op, own->strides[axis]));

        for (size_t later = (size_t)own->window_axes.dims[used++] + 1; later < own->all.rank; later++)
            along = prt_tfl_unsqueeze(op, along, -1);
        offsets = EMIT(op, "Add", offsets, along);
    }
    for (size_t i = 0; i < strides.rank; i++)
        strides.dims[i] = own->strides[strides.dims[i]];

    const prt_value_id firsts = prt_tfl_reduce(op, "ReduceSum", EMIT(op, "Mul", starts, list_of(op, &strides)), 1);
    return EMIT(op, "Add", along_starts(op, own, firsts), offsets);
}

static prt_value_id flattened(prt_tfl_op *op, prt_value_id x)
{
    return EMIT(op, "Reshape", x, prt_tfl_int(op, -1));
}

prt_value_id prt_tfl_stablehlo_gather(prt_tfl_op *op)
{
    enum { FIRST_LIST, NUMBERS_AXIS = 3 };
    const windows own = read_windows(op, op->outputs[0], FIRST_LIST);
    const prt_value_id x = flattened(op, prt_tfl_input(op, 0));

    return EMIT(op, "Gather", x, find_positions(op, &own, clamp_starts(op, &own, read_starts(op, &own, NUMBERS_AXIS))));
}

/* How a scatter combines an element with its update. */
static const char *scatter_reduction(prt_tfl_op *op, unsigned field)
{
    static const char *const names[] = {
        [REPLACES] = "none", [ADDS] = "add", [MULTIPLIES] = "mul", [TAKES_MAX] = "max", [TAKES_MIN] = "min"};

    return names[read_combination(op, field)];
}

/* A window that does not lie inside the operand is skipped: it goes to one more element, which is dropped. */
prt_value_id prt_tfl_stablehlo_scatter(prt_tfl_op *op)
{
    enum { FIRST_LIST = 1, NUMBERS_AXIS = 4, COMBINER = 6 };
    const windows own = read_windows(op, op->inputs[2], FIRST_LIST);
    const int64_t count = (int64_t)prt_shape_count(&own.operand);
    const char *reduction = scatter_reduction(op, COMBINER);
    const prt_value_id given = read_starts(op, &own, NUMBERS_AXIS), starts = clamp_starts(op, &own, given);
    const prt_value_id moves = prt_tfl_reduce(op, "ReduceMax", EMIT(op, "Abs", EMIT(op, "Sub", given, starts)), 1);
    const prt_value_id fits = along_starts(op, &own, EMIT(op, "Equal", moves, prt_tfl_int(op, 0)));
    const prt_value_id inside = find_positions(op, &own, starts);
    const prt_value_id positions = flattened(op, EMIT(op, "Where", fits, inside, prt_tfl_int(op, count)));
    const prt_value_id x = EMIT(op, "Pad", flattened(op, prt_tfl_input(op, 0)), INTS(op, 0, 1));
    const prt_value_id updates = flattened(op, prt_tfl_input(op, 2));

    prt_tfl_set_string(op, "reduction", reduction);

    const prt_value_id scattered = EMIT(op, "ScatterElements", x, positions, updates);
    return EMIT(op, "Reshape", prt_tfl_range_of(op, scattered, 0, 0, count), list_of(op, &own.operand));
}
