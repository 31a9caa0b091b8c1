/* Unique: the distinct elements of a tensor, or its distinct slices along an axis. NaNs count as equal and largest. */
#include <string.h>

#include "kernels/ops/common/axis_split.h"
#include "kernels/ops/common/element_order.h"
#include "kernels/ops/common/merge_sort.h"
#include "runtime/interface/operator.h"

enum { VALUES, FIRSTS, INVERSE, COUNTS };

typedef struct unique_params {
    bool has_axis, sorted;
    int64_t axis;
} unique_params;

typedef struct unique_geometry {
    prt_shape shape; /* the input's, flattened if there is no axis */
    prt_axis_split split;
} unique_geometry;

static prt_status parse_unique(prt_parse *parse)
{
    *(unique_params *)parse->params = (unique_params){.has_axis = prt_has_attribute(parse, "axis"),
                                                      .sorted = prt_attribute_flag(parse, "sorted", true),
                                                      .axis = prt_attribute_int(parse, "axis", 0)};
    return PRT_OK;
}

static prt_status infer_unique(prt_call *call)
{
    const unique_params *params = PRT_PARAMS(call, unique_params);
    const prt_shape flat = {1, {(int64_t)prt_tensor_count(call->inputs[0])}};
    unique_geometry *geometry = PRT_GEOMETRY(call, unique_geometry);
    size_t axis = 0;

    geometry->shape = params->has_axis ? call->inputs[0]->shape : flat;
    PRT_TRY(prt_resolve_axis(call, params->axis, geometry->shape.rank, &axis));
    geometry->split = prt_split_axes(&geometry->shape, axis, axis + 1);
    prt_defer_outputs(call);
    return PRT_OK;
}

/* From this many consecutive elements on, comparing their bytes costs less than making keys. */
enum { HASH_BITS = 12, LONG_RUN = 16 };

/* Equal slices form a group. Groups have rising numbers, with gaps, in the order in which they first occur. */
typedef struct grouping {
    const prt_tensor *input;
    const prt_axis_split *split;
    bool is_empty, is_flat; /* whether a slice has no elements, or one */
    const uint64_t *keys;   /* one for each element. NULL for strings, and for slices with long runs */
    size_t *firsts, count;
    size_t *group_of;
} grouping;

/* Numbers with the same bytes are equal. */
static int compare_runs(const prt_tensor *input, size_t left, size_t right, size_t count)
{
    const size_t size = prt_type_size(input->type);
    const char *data = input->data;
    int order = 0;

    for (size_t first = 0; order == 0 && first < count; first += LONG_RUN) {
        const size_t end = PRT_MIN(first + LONG_RUN, count);

        if (input->type != PRT_STRING &&
            memcmp(data + (left + first) * size, data + (right + first) * size, (end - first) * size) == 0)
            continue;
        for (size_t i = first; order == 0 && i < end; i++)
            order = prt_compare_elements(input, left + i, input, right + i);
    }
    return order;
}

static int compare_slices(const grouping *groups, size_t a, size_t b)
{
    const prt_axis_split *split = groups->split;
    const uint64_t *keys = groups->keys;
    int order = 0;

    for (size_t outer = 0; order == 0 && !groups->is_empty && outer < split->outer; outer++) {
        const size_t left = (outer * split->length + a) * split->inner,
                     right = (outer * split->length + b) * split->inner;

        if (!keys)
            order = compare_runs(groups->input, left, right, split->inner);
        for (size_t i = 0; keys && order == 0 && i < split->inner; i++)
            order = (keys[left + i] > keys[right + i]) - (keys[left + i] < keys[right + i]);
    }
    return order;
}

static int compare_groups(const void *items, size_t a, size_t b)
{
    const grouping *groups = items;

    return compare_slices(groups, groups->firsts[a], groups->firsts[b]);
}

/* An earlier slice that equals this one, or else the slice itself. `recent` remembers the last slice with each hash of
 * the first key. It saves sorting the repeats of a few values, and a collision costs only that saving. */
static size_t recall_equal(const grouping *groups, size_t slice, size_t *recent)
{
    if (!groups->keys || groups->is_empty)
        return slice;

    /* Fibonacci hashing. */
    size_t *slot = &recent[groups->keys[slice * groups->split->inner] * 0x9E3779B97F4A7C15U >> (64 - HASH_BITS)];
    if (groups->is_flat ? groups->keys[*slot] != groups->keys[slice] : compare_slices(groups, *slot, slice) != 0)
        *slot = slice;
    return *slot;
}

/* Leaves the numbers of the groups in `order`, sorted. */
static void form_groups(grouping *groups, size_t *recent, size_t *order)
{
    size_t distinct = 0;

    for (size_t slice = 0; slice < groups->split->length; slice++) {
        const size_t equal = recall_equal(groups, slice, recent);

        groups->group_of[slice] = equal < slice ? groups->group_of[equal] : groups->count;
        if (equal == slice)
            groups->firsts[groups->count++] = slice;
    }
    prt_merge_sort(groups, groups->count, compare_groups, order);

    /* Equal groups are neighbours now, the earliest first, and merge into that one. */
    size_t *merged = order + groups->count;
    for (size_t place = 0; place < groups->count; place++) {
        const size_t group = order[place];

        if (distinct == 0 || compare_groups(groups, order[distinct - 1], group) != 0)
            order[distinct++] = group;
        merged[group] = order[distinct - 1];
    }
    for (size_t slice = 0; slice < groups->split->length; slice++)
        groups->group_of[slice] = merged[groups->group_of[slice]];
    groups->count = distinct;
}

static prt_status make_outputs(prt_call *call, size_t distinct)
{
    const unique_geometry *geometry = PRT_GEOMETRY(call, unique_geometry);
    prt_shape shape = geometry->shape;

    shape.dims[geometry->split.axis] = (int64_t)distinct;
    PRT_TRY(prt_make_output(call, VALUES, call->inputs[0]->type, &shape));
    for (size_t i = FIRSTS; i <= COUNTS; i++)
        if (prt_output(call, i))
            PRT_TRY(prt_make_output(call, i, PRT_INT64,
                                    &(prt_shape){1, {(int64_t)(i == INVERSE ? geometry->split.length : distinct)}}));
    return PRT_OK;
}

static void put_integer(prt_call *call, size_t output, size_t index, int64_t value)
{
    if (prt_output(call, output))
        ((int64_t *)call->outputs[output]->data)[index] = value;
}

static void put_slice(prt_call *call, size_t slice, size_t number, size_t distinct)
{
    const prt_axis_split *split = &PRT_GEOMETRY(call, unique_geometry)->split;
    const size_t bytes = split->inner * prt_type_size(call->inputs[0]->type);

    for (size_t outer = 0; bytes > 0 && outer < split->outer; outer++)
        memcpy((char *)call->outputs[VALUES]->data + (outer * distinct + number) * bytes,
               (const char *)call->inputs[0]->data + (outer * split->length + slice) * bytes, bytes);
    put_integer(call, FIRSTS, number, (int64_t)slice);
    put_integer(call, COUNTS, number, 0);
}

static prt_status load_keys(prt_call *call, grouping *groups)
{
    const prt_axis_split whole = {.outer = 1, .length = prt_tensor_count(groups->input), .inner = 1};
    uint64_t *keys = prt_scratch(call, whole.length, sizeof *keys);

    if (!keys)
        return prt_out_of_memory(call->error);
    prt_load_fiber_keys(groups->input, &whole, 0, keys);
    groups->keys = keys;
    return PRT_OK;
}

static prt_status run_unique(prt_call *call)
{
    const bool is_sorted = PRT_PARAMS(call, unique_params)->sorted;
    const prt_axis_split *split = &PRT_GEOMETRY(call, unique_geometry)->split;
    const size_t length = split->length;
    size_t *order = prt_scratch(call, length, 4 * sizeof *order);
    size_t *recent = prt_scratch(call, 1 << HASH_BITS, sizeof *recent);
    grouping groups = {.input = call->inputs[0],
                       .split = split,
                       .is_empty = prt_tensor_count(call->inputs[0]) == 0,
                       .is_flat = prt_tensor_count(call->inputs[0]) == length};

    if (!order || !recent)
        return prt_out_of_memory(call->error);
    groups.firsts = order + 2 * length;
    groups.group_of = order + 3 * length;
    if (groups.input->type != PRT_STRING && split->inner < LONG_RUN)
        PRT_TRY(load_keys(call, &groups));
    form_groups(&groups, recent, order);
    PRT_TRY(make_outputs(call, groups.count));

    size_t *number_of = order + length;
    for (size_t place = 0; place < groups.count; place++)
        number_of[order[place]] = place;
    for (size_t slice = 0, seen = 0; slice < length; slice++) {
        const size_t group = groups.group_of[slice];

        if (groups.firsts[group] == slice) {
            number_of[group] = is_sorted ? number_of[group] : seen++;
            put_slice(call, slice, number_of[group], groups.count);
        }
        put_integer(call, INVERSE, slice, (int64_t)number_of[group]);
        if (prt_output(call, COUNTS))
            ((int64_t *)call->outputs[COUNTS]->data)[number_of[group]]++;
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Unique, .since = 11, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL) | PRT_TYPE(PRT_STRING), .min_inputs = 1, .max_inputs = 1,
             .max_outputs = 4, .params_size = sizeof(unique_params), .geometry_size = sizeof(unique_geometry),
             .parse = parse_unique, .infer = infer_unique, .run = run_unique);
