/* Pad and CenterCropPad. */
#include "kernels/ops/shape/pad.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/expect.h"

/* `position` counts from the start of the kept run, and may lie on either side of it. */
static int64_t fold_position(prt_pad_mode mode, int64_t position, int64_t kept)
{
    if (mode == PRT_PAD_EDGE)
        return PRT_MIN(PRT_MAX(position, 0), kept - 1);

    const int64_t period = mode == PRT_PAD_WRAP ? kept : PRT_MAX(2 * kept - 2, 1);
    const int64_t phase = (position % period + period) % period;
    return phase < kept ? phase : period - phase;
}

static prt_status tabulate_axis(prt_call *call, size_t index)
{
    prt_pad_geometry *geometry = PRT_GEOMETRY(call, prt_pad_geometry);
    prt_pad_axis *axis = &geometry->axes[index];
    const int64_t length = call->outputs[0]->shape.dims[index];
    int32_t *sources = prt_bind_memory(call, (size_t)length, sizeof *sources);

    if (!sources)
        return prt_out_of_memory(call->error);
    if (axis->kept == 0 && geometry->mode != PRT_PAD_CONSTANT)
        return prt_fail(call->error, PRT_INVALID_MODEL, "axis %zu has no elements to repeat in its padding", index);
    for (int64_t target = 0; target < length; target++) {
        const int64_t position = target - axis->target_first;

        if (geometry->mode != PRT_PAD_CONSTANT)
            sources[target] = (int32_t)(axis->source_first + fold_position(geometry->mode, position, axis->kept));
        else
            sources[target] =
                position >= 0 && position < axis->kept ? (int32_t)(axis->source_first + position) : PRT_PAD_FILL;
    }
    axis->sources = sources;
    return PRT_OK;
}

static bool measure_axis(prt_pad_axis *axis, int64_t *length)
{
    const int64_t whole = *length;
    int64_t growth;

    if (!prt_checked_add(axis->before, axis->after, &growth) || !prt_checked_add(whole, growth, length) || *length < 0)
        return false;
    /* Negative pads crop first. What is left is the run that is copied. */
    axis->source_first = -PRT_MAX(PRT_MIN(axis->before, 0), -whole);
    axis->kept = PRT_MAX(whole - axis->source_first + PRT_MIN(axis->after, 0), 0);
    axis->target_first = axis->kept > 0 ? PRT_MAX(axis->before, 0) : 0;
    return true;
}

/* Completes a geometry that has its mode, its fill and each axis's `before` and `after`. */
static prt_status describe_padding(prt_call *call)
{
    prt_pad_geometry *geometry = PRT_GEOMETRY(call, prt_pad_geometry);
    prt_shape shape = call->inputs[0]->shape;

    for (size_t axis = 0; axis < shape.rank; axis++)
        if (!measure_axis(&geometry->axes[axis], &shape.dims[axis]))
            return prt_fail(
                call->error, PRT_INVALID_MODEL, "axis %zu of %s cannot be padded by %" PRId64 " and %" PRId64, axis,
                prt_shape_text(&call->inputs[0]->shape).text, geometry->axes[axis].before, geometry->axes[axis].after);
    PRT_TRY(prt_set_output(call, 0, call->inputs[0]->type, &shape));
    if (prt_shape_count(&shape) == 0)
        return PRT_OK;
    PRT_TRY(prt_expect_table_lengths(call));
    for (size_t axis = 0; axis < shape.rank; axis++)
        PRT_TRY(tabulate_axis(call, axis));
    return PRT_OK;
}

void prt_pad_table_copy(const prt_pad_geometry *geometry, prt_table_copy *copy)
{
    copy->fill = geometry->fill;
    for (size_t axis = 0; axis < PRT_MAX_RANK; axis++)
        copy->axes[axis] = (prt_index_table){geometry->axes[axis].sources, NULL};
}

static prt_status run_pad(prt_call *call)
{
    prt_table_copy copy;

    prt_pad_table_copy(PRT_GEOMETRY(call, prt_pad_geometry), &copy);
    prt_run_table_copy(call, &copy);
    return PRT_OK;
}

/* ---- Pad ---- */

enum { PADS = 1, FILL, AXES };

static prt_status parse_pad(prt_parse *parse)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    const char *pads_name = parse->opset == 1 ? "paddings" : "pads";
    prt_pad_params *params = parse->params;

    params->mode = (prt_pad_mode)prt_attribute_choice(parse, "mode", modes, PRT_PAD_CONSTANT);
    if (parse->opset >= 11)
        return prt_expect_inputs(parse, 2, parse->opset >= 18 ? 4 : 3);
    PRT_TRY(prt_require_attribute(parse, pads_name));
    params->pads = prt_attribute_ints(parse, pads_name);
    params->value = prt_attribute_float(parse, "value", 0);
    return prt_expect_inputs(parse, 1, 1);
}

static prt_status read_fill(prt_call *call, void *fill)
{
    const prt_pad_params *params = PRT_PARAMS(call, prt_pad_params);
    const prt_tensor *value = prt_input(call, FILL);

    if (params->value != 0) {
        PRT_TRY(prt_expect_type(call, 0, "the data", PRT_NUMERIC_TYPES));
        prt_store_double(fill, call->inputs[0]->type, 0, params->value);
    } else if (value && prt_tensor_count(value) > 0) {
        PRT_TRY(prt_expect_like_first(call, FILL, "constant_value"));
        PRT_TRY(prt_expect_scalar(call, FILL, "constant_value"));
        memcpy(fill, value->data, prt_type_size(value->type));
    }
    return PRT_OK;
}

static prt_status infer_pad(prt_call *call)
{
    const prt_pad_params *params = PRT_PARAMS(call, prt_pad_params);
    const size_t rank = call->inputs[0]->shape.rank;
    prt_pad_geometry *geometry = PRT_GEOMETRY(call, prt_pad_geometry);
    prt_ints pads, named_axes;
    prt_axis_list axes;

    PRT_TRY(prt_input_or_attribute(call, PADS, params->pads, &pads));
    PRT_TRY(prt_input_ints(call, AXES, &named_axes));
    PRT_TRY(prt_list_axes(call, named_axes, pads.count == 0 && prt_input(call, AXES) ? 0 : rank, rank, &axes));
    if (pads.count != 2 * axes.count)
        return prt_fail(call->error, PRT_INVALID_MODEL, "pads has %zu entries, but %zu axes need %zu", pads.count,
                        axes.count, 2 * axes.count);
    for (size_t i = 0; i < axes.count; i++)
        geometry->axes[axes.items[i]] = (prt_pad_axis){.before = pads.items[i], .after = pads.items[axes.count + i]};
    geometry->mode = params->mode;
    PRT_TRY(read_fill(call, geometry->fill));
    return describe_padding(call);
}

#define PAD_FIELDS                                                                                               \
    .types = PRT_ALL_TYPES, .family = PRT_FAMILY_PAD, .flags = PRT_EXACT, .params_size = sizeof(prt_pad_params), \
    .geometry_size = sizeof(prt_pad_geometry), .run = run_pad

PRT_OPERATOR(onnx, Pad, .since = 1, PAD_FIELDS, .min_inputs = 1, .max_inputs = 4,
             .shape_inputs = PRT_INPUT(PADS) | PRT_INPUT(FILL) | PRT_INPUT(AXES), .parse = parse_pad,
             .infer = infer_pad);

/* ---- CenterCropPad ---- */

static prt_status parse_center_crop_pad(prt_parse *parse)
{
    prt_pad_params *params = parse->params;

    params->axes = prt_attribute_ints(parse, "axes");
    return PRT_OK;
}

static prt_status infer_center_crop_pad(prt_call *call)
{
    const prt_pad_params *params = PRT_PARAMS(call, prt_pad_params);
    const prt_shape *input = &call->inputs[0]->shape;
    prt_pad_geometry *geometry = PRT_GEOMETRY(call, prt_pad_geometry);
    prt_axis_list axes;
    prt_ints lengths;

    PRT_TRY(prt_input_ints(call, 1, &lengths));
    PRT_TRY(prt_list_axes(call, params->axes, input->rank, input->rank, &axes));
    if (lengths.count != axes.count)
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape has %zu entries, but there are %zu axes", lengths.count,
                        axes.count);
    for (size_t i = 0; i < axes.count; i++) {
        if (lengths.items[i] < 0)
            return prt_fail(call->error, PRT_INVALID_MODEL, "entry %zu of shape is negative", i);

        const int64_t growth = lengths.items[i] - input->dims[axes.items[i]];
        geometry->axes[axes.items[i]] = (prt_pad_axis){.before = growth / 2, .after = growth - growth / 2};
    }
    return describe_padding(call);
}

PRT_OPERATOR(onnx, CenterCropPad, .since = 18, PAD_FIELDS, .min_inputs = 2, .max_inputs = 2,
             .shape_inputs = PRT_INPUT(1), .parse = parse_center_crop_pad, .infer = infer_center_crop_pad);
