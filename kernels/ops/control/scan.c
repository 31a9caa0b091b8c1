/* Scan. In opset 8 every input and output has a leading batch axis, and input 0 holds each sample's length. */
#include <inttypes.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/control/bodies.h"
#include "runtime/base/limit.h"
#include "runtime/interface/environment.h"

typedef struct scan_params {
    bool batched; /* opset 8. As a number, it counts the lengths' input, or the batch axis */
    size_t body, states, sequences;
    prt_ints input_axes, input_directions, output_axes, output_directions; /* each empty, or complete */
} scan_params;

typedef struct scan_geometry {
    int64_t batch, length;
    size_t *axes; /* along which each sequence is scanned */
} scan_geometry;

typedef struct scan_state {
    prt_tensor *slices; /* one for each of the body's inputs */
    const prt_tensor **arguments;
    prt_stack *stacks; /* one for each of the node's outputs */
} scan_state;

static int64_t entry_of(prt_ints list, size_t index)
{
    return list.count ? list.items[index] : 0;
}

static prt_status parse_list(prt_parse *parse, const char *name, size_t count, bool is_direction, prt_ints *list)
{
    *list = prt_attribute_ints(parse, name);
    if (list->count != 0 && list->count != count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s has %zu entries, but %zu are needed", name, list->count,
                        count);
    for (size_t i = 0; is_direction && i < list->count; i++)
        if (list->items[i] != 0 && list->items[i] != 1)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "entry %zu of %s must be 0 or 1", i, name);
    return PRT_OK;
}

static prt_status parse_scan(prt_parse *parse)
{
    const prt_node *node = parse->node;
    const int64_t sequences = prt_attribute_int(parse, "num_scan_inputs", 0);
    scan_params *params = parse->params;

    params->batched = parse->opset == 8;
    if (sequences < 1 || sequences > (int64_t)node->input_count - params->batched)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "num_scan_inputs is %" PRId64 ", but the node has %zu inputs",
                        sequences, node->input_count);
    for (size_t i = params->batched; i < node->input_count; i++)
        if (node->inputs[i] == PRT_NO_VALUE)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "input %zu is required, but omitted", i);
    params->sequences = (size_t)sequences;
    params->states = node->input_count - params->batched - params->sequences;
    PRT_TRY(prt_parse_body(parse, "body", params->states + params->sequences,
                           PRT_MAX(params->states, node->output_count) - node->output_count, &params->body));
    if (params->batched)
        return parse_list(parse, "directions", params->sequences, true, &params->input_directions);

    const size_t results = node->bodies[params->body].output_count - params->states;
    PRT_TRY(parse_list(parse, "scan_input_axes", params->sequences, false, &params->input_axes));
    PRT_TRY(parse_list(parse, "scan_input_directions", params->sequences, true, &params->input_directions));
    PRT_TRY(parse_list(parse, "scan_output_axes", results, false, &params->output_axes));
    return parse_list(parse, "scan_output_directions", results, true, &params->output_directions);
}

static prt_status measure_batch(prt_call *call, scan_geometry *geometry)
{
    geometry->batch = call->inputs[1]->shape.dims[0];
    for (size_t i = 1; i < call->input_count; i++) {
        PRT_TRY(prt_expect_rank(call, i, "a batched input", 1, PRT_MAX_RANK));
        if (call->inputs[i]->shape.dims[0] != geometry->batch)
            return prt_fail(call->error, PRT_INVALID_MODEL, "inputs 1 and %zu have batches of different sizes", i);
    }
    PRT_TRY(prt_expect_type(call, 0, "sequence_lens", PRT_INDEX_TYPES));
    return prt_expect_shape(call, call->inputs[0], "sequence_lens", &(prt_shape){1, {geometry->batch}});
}

static prt_status infer_scan(prt_call *call)
{
    const scan_params *params = PRT_PARAMS(call, scan_params);
    scan_geometry *geometry = PRT_GEOMETRY(call, scan_geometry);

    geometry->axes = prt_bind_memory(call, params->sequences, sizeof *geometry->axes);
    if (!geometry->axes)
        return prt_out_of_memory(call->error);
    geometry->batch = 1;
    if (params->batched)
        PRT_TRY(measure_batch(call, geometry));
    for (size_t i = 0; i < params->sequences; i++) {
        const prt_shape *shape = &call->inputs[params->batched + params->states + i]->shape;

        PRT_TRY(
            prt_resolve_axis(call, params->batched + entry_of(params->input_axes, i), shape->rank, &geometry->axes[i]));
        if (i > 0 && shape->dims[geometry->axes[i]] != geometry->length)
            return prt_fail(call->error, PRT_INVALID_MODEL,
                            "scan input %zu has %" PRId64 " steps, but the first has %" PRId64, i,
                            shape->dims[geometry->axes[i]], geometry->length);
        geometry->length = shape->dims[geometry->axes[i]];
    }
    prt_defer_outputs(call);
    return PRT_OK;
}

static void slice_input(const prt_call *call, scan_state *scan, size_t index, int64_t sample, int64_t position)
{
    const scan_params *params = PRT_PARAMS(call, scan_params);
    const scan_geometry *geometry = PRT_GEOMETRY(call, scan_geometry);
    prt_tensor *slice = &scan->slices[index];

    *slice = *call->inputs[params->batched + index];
    slice->constness = PRT_DATA;
    if (index >= params->states)
        prt_take_position(slice, geometry->axes[index - params->states], position);
    if (params->batched)
        prt_take_position(slice, 0, sample);
    scan->arguments[index] = slice;
}

static prt_status scan_step(prt_call *call, scan_state *scan, int64_t sample, int64_t step, int64_t length)
{
    const scan_params *params = PRT_PARAMS(call, scan_params);
    const int64_t positions[2] = {step, length - 1 - step}; /* for each direction: forward, backward */
    const int64_t first_row = sample * PRT_GEOMETRY(call, scan_geometry)->length;
    const prt_tensor *const *results = NULL;

    for (size_t i = 0; i < params->sequences; i++)
        slice_input(call, scan, params->states + i, sample, positions[entry_of(params->input_directions, i)]);
    PRT_TRY(prt_run_body(call, params->body, scan->arguments, &results));
    for (size_t i = 0; i < params->states; i++)
        scan->arguments[i] = results[i];
    for (size_t i = params->states; i < call->output_count; i++) {
        const int64_t row = first_row + positions[entry_of(params->output_directions, i - params->states)];

        if (call->outputs[i])
            PRT_TRY(prt_stack_put(call, &scan->stacks[i], (size_t)row, results[i]));
    }
    return PRT_OK;
}

static prt_status scan_sample(prt_call *call, scan_state *scan, int64_t sample)
{
    const scan_params *params = PRT_PARAMS(call, scan_params);
    const int64_t longest = PRT_GEOMETRY(call, scan_geometry)->length;
    const int64_t length =
        params->batched && call->inputs[0] ? prt_get_integer(call->inputs[0], (size_t)sample) : longest;

    if (length < 0 || length > longest)
        return prt_fail(call->error, PRT_INVALID_INPUT,
                        "sequence_lens holds %" PRId64 ", but there are %" PRId64 " steps", length, longest);
    for (size_t i = 0; i < params->states; i++)
        slice_input(call, scan, i, sample, 0);
    for (int64_t step = 0; step < length; step++)
        PRT_TRY(scan_step(call, scan, sample, step, length));
    for (size_t i = 0; i < PRT_MIN(params->states, call->output_count); i++)
        PRT_TRY(prt_stack_put(call, &scan->stacks[i], (size_t)sample, scan->arguments[i]));
    return PRT_OK;
}

/* Moves the output's leading axis to its place. */
static prt_status place_steps(prt_call *call, size_t index, int64_t wanted_axis)
{
    const prt_tensor *stacked = call->outputs[index];
    prt_tensor view = *stacked;
    size_t place = 0;

    PRT_TRY(prt_resolve_axis(call, wanted_axis, view.shape.rank, &place));
    for (size_t axis = 0; axis <= place; axis++) {
        view.shape.dims[axis] = stacked->shape.dims[axis < place ? axis + 1 : 0];
        view.strides[axis] = stacked->strides[axis < place ? axis + 1 : 0];
    }
    return place == 0 ? PRT_OK : prt_clone_to_output(call, index, &view);
}

static prt_status finish_output(prt_call *call, scan_state *scan, size_t index)
{
    const scan_params *params = PRT_PARAMS(call, scan_params);
    const scan_geometry *geometry = PRT_GEOMETRY(call, scan_geometry);
    prt_shape rows = {0};

    if (params->batched)
        rows.dims[rows.rank++] = geometry->batch;
    if (index >= params->states)
        rows.dims[rows.rank++] = geometry->length;
    PRT_TRY(prt_stack_finish(call, &scan->stacks[index], &rows, &call->node->bodies[params->body].output_ports[index],
                             call->outputs[index]));
    return index < params->states ? PRT_OK
                                  : place_steps(call, index, entry_of(params->output_axes, index - params->states));
}

static prt_status run_scan(prt_call *call)
{
    const scan_params *params = PRT_PARAMS(call, scan_params);
    const scan_geometry *geometry = PRT_GEOMETRY(call, scan_geometry);
    scan_state scan = {.slices = prt_run_memory(call, call->input_count, sizeof *scan.slices),
                       .arguments = prt_run_memory(call, call->input_count, sizeof *scan.arguments),
                       .stacks = prt_run_memory(call, call->output_count, sizeof *scan.stacks)};

    if (!scan.slices || !scan.arguments || !scan.stacks)
        return prt_out_of_memory(call->error);

    /* A sample without steps runs no body, so nothing else would count it. */
    PRT_TRY(prt_check_limit(call->environment->options, PRT_LIMIT_LOOP_TRIPS, "its batch needs",
                            (uint64_t)geometry->batch, call->error));
    for (size_t i = 0; i < call->output_count; i++)
        scan.stacks[i].capacity = (size_t)(geometry->batch * (i < params->states ? 1 : geometry->length));
    for (int64_t sample = 0; sample < geometry->batch; sample++)
        PRT_TRY(scan_sample(call, &scan, sample));
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            PRT_TRY(finish_output(call, &scan, i));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Scan, .since = 8, .max_inputs = PRT_VARIADIC, .max_outputs = PRT_VARIADIC,
             .params_size = sizeof(scan_params), .geometry_size = sizeof(scan_geometry), .parse = parse_scan,
             .infer = infer_scan, .run = run_scan);
