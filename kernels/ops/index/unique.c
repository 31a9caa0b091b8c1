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

static int compare_slices(const void *items, size_t a, size_t b)
{
    const prt_call *call = items;
    const prt_axis_split *split = &PRT_GEOMETRY(call, unique_geometry)->split;
    int order = 0;

    for (size_t fiber = 0; order == 0 && fiber < prt_fiber_count(split); fiber++) {
        const size_t start = prt_fiber_start(split, fiber);

        order =
            prt_compare_elements(call->inputs[0], start + a * split->inner, call->inputs[0], start + b * split->inner);
    }
    return order;
}

/* Gives each slice the number of the first that equals it, and returns how many are their own first. */
static size_t find_firsts(const prt_call *call, const size_t *order, size_t length, size_t *first_of)
{
    size_t distinct = 0;

    for (size_t place = 0; place < length; place++) {
        const bool is_new = place == 0 || compare_slices(call, order[place - 1], order[place]) != 0;

        first_of[order[place]] = is_new ? order[place] : first_of[order[place - 1]];
        distinct += is_new;
    }
    return distinct;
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
        prt_set_integer(call->outputs[output], index, value);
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

static prt_status run_unique(prt_call *call)
{
    const unique_params *params = PRT_PARAMS(call, unique_params);
    const size_t length = PRT_GEOMETRY(call, unique_geometry)->split.length;
    size_t *order = prt_scratch(call, length, 3 * sizeof *order);

    if (!order)
        return prt_out_of_memory(call->error);
    prt_merge_sort(call, length, compare_slices, order);

    size_t *first_of = order + length, *number_of = order + 2 * length;
    const size_t distinct = find_firsts(call, order, length, first_of);
    PRT_TRY(make_outputs(call, distinct));
    for (size_t place = 0, next = 0; place < length; place++) {
        const size_t slice = params->sorted ? order[place] : place;

        if (first_of[slice] == slice) {
            number_of[slice] = next++;
            put_slice(call, slice, number_of[slice], distinct);
        }

        const size_t number = number_of[first_of[slice]];
        put_integer(call, INVERSE, slice, (int64_t)number);
        if (prt_output(call, COUNTS))
            ((int64_t *)call->outputs[COUNTS]->data)[number]++;
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Unique, .since = 11, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL) | PRT_TYPE(PRT_STRING), .min_inputs = 1, .max_inputs = 1,
             .max_outputs = 4, .params_size = sizeof(unique_params), .geometry_size = sizeof(unique_geometry),
             .parse = parse_unique, .infer = infer_unique, .run = run_unique);
