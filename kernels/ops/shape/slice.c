/* Slice, the experimental DynamicSlice and Crop, and TensorFlow's StridedSlice. */
#include <inttypes.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/shape/strided_view.h"

static int64_t clamp_bound(int64_t bound, int64_t length, int64_t low, int64_t high)
{
    const int64_t position = bound < 0 ? bound + length : bound;

    return PRT_MIN(PRT_MAX(position, low), high);
}

/* Where a walk along an axis may stop: just past the axis, in the direction of `step`. */
static int64_t clamp_end(int64_t bound, int64_t length, int64_t step)
{
    return step > 0 ? clamp_bound(bound, length, 0, length) : clamp_bound(bound, length, -1, length - 1);
}

/* Makes output axis `target` walk input axis `source` between clamped bounds, and returns its length. */
static int64_t slice_axis(prt_strided_view *view, size_t target, size_t source, int64_t start, int64_t end,
                          int64_t step)
{
    const int64_t span = step > 0 ? end - start : start - end;
    const uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
    const int64_t length = span > 0 ? (int64_t)((uint64_t)(span - 1) / stride) + 1 : 0;

    view->first[source] = start;
    view->sources[target] = source;
    view->steps[target] = length > 1 ? step : 1; /* a step that is never taken may be huge */
    return length;
}

static prt_status expect_entries(prt_call *call, prt_ints list, const char *what, size_t count)
{
    if (list.count == count)
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has %zu entries, but there are %zu starts", what, list.count,
                    count);
}

/* ---- Slice ---- */

typedef struct slice_lists {
    prt_ints starts, ends, axes, steps;
    bool ends_are_sizes;
} slice_lists;

static prt_status parse_slice(prt_parse *parse)
{
    slice_lists *lists = parse->params;

    lists->ends_are_sizes = prt_attribute_flag(parse, PRT_ENDS_ARE_SIZES_ATTRIBUTE, false);
    if (parse->opset >= 10)
        return prt_expect_inputs(parse, 3, 5);
    PRT_TRY(prt_require_attribute(parse, "starts"));
    PRT_TRY(prt_require_attribute(parse, "ends"));
    lists->starts = prt_attribute_ints(parse, "starts");
    lists->ends = prt_attribute_ints(parse, "ends");
    lists->axes = prt_attribute_ints(parse, "axes");
    return prt_expect_inputs(parse, 1, 1);
}

static prt_status read_slice_lists(prt_call *call, slice_lists *lists)
{
    const slice_lists *attributes = PRT_PARAMS(call, slice_lists);

    PRT_TRY(prt_input_or_attribute(call, 1, attributes->starts, &lists->starts));
    PRT_TRY(prt_input_or_attribute(call, 2, attributes->ends, &lists->ends));
    PRT_TRY(prt_input_or_attribute(call, 3, attributes->axes, &lists->axes));
    PRT_TRY(prt_input_ints(call, 4, &lists->steps));
    PRT_TRY(expect_entries(call, lists->ends, "ends", lists->starts.count));
    if (lists->axes.count)
        PRT_TRY(expect_entries(call, lists->axes, "axes", lists->starts.count));
    return lists->steps.count ? expect_entries(call, lists->steps, "steps", lists->starts.count) : PRT_OK;
}

static prt_status infer_slice(prt_call *call)
{
    prt_shape shape = call->inputs[0]->shape;
    prt_axis_list axes;
    slice_lists lists;

    PRT_TRY(read_slice_lists(call, &lists));
    PRT_TRY(prt_list_axes(call, lists.axes, lists.starts.count, shape.rank, &axes));
    prt_view_whole(shape.rank, PRT_GEOMETRY(call, prt_strided_view));
    for (size_t i = 0; i < axes.count; i++) {
        const size_t axis = axes.items[i];
        const int64_t length = shape.dims[axis], step = lists.steps.count ? lists.steps.items[i] : 1;

        if (step == 0)
            return prt_fail(call->error, PRT_INVALID_MODEL, "the step along axis %zu is 0", axis);

        const int64_t start = clamp_bound(lists.starts.items[i], length, 0, step > 0 ? length : length - 1);
        int64_t end = lists.ends.items[i];

        if (PRT_PARAMS(call, slice_lists)->ends_are_sizes)
            end = end < 0 ? length : start + PRT_MIN(end, length - start);
        shape.dims[axis] =
            slice_axis(PRT_GEOMETRY(call, prt_strided_view), axis, axis, start, clamp_end(end, length, step), step);
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Slice, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 5,
             .shape_inputs = PRT_INPUT(1) | PRT_INPUT(2) | PRT_INPUT(3) | PRT_INPUT(4),
             .params_size = sizeof(slice_lists), .parse = parse_slice, .infer = infer_slice);

PRT_OPERATOR(onnx, DynamicSlice, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 3, .max_inputs = 4,
             .shape_inputs = PRT_INPUT(1) | PRT_INPUT(2) | PRT_INPUT(3), .params_size = sizeof(slice_lists),
             .infer = infer_slice);

/* ---- Crop ---- */

enum { LEFT, TOP, RIGHT, BOTTOM, BORDER_COUNT };
enum { HEIGHT_AXIS = 2, WIDTH_AXIS };

typedef struct crop_params {
    prt_ints border;
    prt_ints size; /* the attribute `scale`: a height and a width, which replace the bottom and right borders */
} crop_params;

static prt_status expect_lengths(prt_parse *parse, const char *name, prt_ints list, size_t count)
{
    if (list.count != count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s has %zu entries, but needs %zu", name, list.count, count);
    for (size_t i = 0; i < count; i++)
        if (list.items[i] < 0)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "%s has the negative entry %" PRId64, name, list.items[i]);
    return PRT_OK;
}

static prt_status parse_crop(prt_parse *parse)
{
    crop_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "border"));
    params->border = prt_attribute_ints(parse, "border");
    params->size = prt_attribute_ints(parse, "scale");
    PRT_TRY(expect_lengths(parse, "border", params->border, BORDER_COUNT));
    return params->size.count ? expect_lengths(parse, "scale", params->size, 2) : PRT_OK;
}

static prt_status crop_axis(prt_call *call, size_t axis, int64_t before, int64_t after, prt_shape *shape)
{
    const crop_params *params = PRT_PARAMS(call, crop_params);
    const int64_t rest = shape->dims[axis] - before;
    const int64_t needed = params->size.count ? params->size.items[axis - HEIGHT_AXIS] : after;

    if (needed > rest)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the crop does not fit axis %zu, of length %" PRId64, axis,
                        shape->dims[axis]);
    PRT_GEOMETRY(call, prt_strided_view)->first[axis] = before;
    shape->dims[axis] = params->size.count ? needed : rest - after;
    return PRT_OK;
}

static prt_status infer_crop(prt_call *call)
{
    const int64_t *border = PRT_PARAMS(call, crop_params)->border.items;
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 4, 4));
    prt_view_whole(shape.rank, PRT_GEOMETRY(call, prt_strided_view));
    PRT_TRY(crop_axis(call, HEIGHT_AXIS, border[TOP], border[BOTTOM], &shape));
    PRT_TRY(crop_axis(call, WIDTH_AXIS, border[LEFT], border[RIGHT], &shape));
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Crop, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(crop_params), .parse = parse_crop, .infer = infer_crop);

/* ---- StridedSlice ---- */

enum { MAX_ENTRIES = 32 };

typedef struct slice_masks {
    uint32_t begin, end, ellipsis, new_axis, shrink;
} slice_masks;

/* The entries, as they are worked through. */
typedef struct strided_slice {
    prt_call *call;
    prt_ints begin, end, strides;
    size_t next_axis; /* of the input */
    prt_shape shape;
} strided_slice;

static bool has_bit(uint32_t mask, size_t entry)
{
    return mask >> entry & 1;
}

static prt_status parse_strided_slice(prt_parse *parse)
{
    slice_masks *masks = parse->params;

    masks->begin = (uint32_t)prt_attribute_int(parse, "begin_mask", 0);
    masks->end = (uint32_t)prt_attribute_int(parse, "end_mask", 0);
    masks->ellipsis = (uint32_t)prt_attribute_int(parse, "ellipsis_mask", 0);
    masks->new_axis = (uint32_t)prt_attribute_int(parse, "new_axis_mask", 0);
    masks->shrink = (uint32_t)prt_attribute_int(parse, "shrink_axis_mask", 0);
    if (masks->ellipsis & (masks->ellipsis - 1))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "ellipsis_mask marks more than one ellipsis");
    return PRT_OK;
}

static void take_range(strided_slice *slice, int64_t start, int64_t end, int64_t step)
{
    const size_t target = PRT_MIN(slice->shape.rank, PRT_MAX_RANK - 1); /* too high a rank is refused later */

    prt_shape_append(&slice->shape, slice_axis(PRT_GEOMETRY(slice->call, prt_strided_view), target, slice->next_axis++,
                                               start, end, step));
}

static void take_whole_axes(strided_slice *slice, size_t count)
{
    while (count-- > 0)
        take_range(slice, 0, slice->call->inputs[0]->shape.dims[slice->next_axis], 1);
}

static prt_status take_entry(strided_slice *slice, size_t entry)
{
    prt_call *call = slice->call;
    const slice_masks *masks = PRT_PARAMS(call, slice_masks);
    const int64_t length = call->inputs[0]->shape.dims[slice->next_axis];
    const int64_t begin = slice->begin.items[entry], stride = slice->strides.items[entry];
    const int64_t far_end = stride > 0 ? INT64_MAX : -INT64_MAX;

    if (stride == 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "entry %zu of strides is 0", entry);
    if (!has_bit(masks->shrink, entry)) {
        take_range(slice, clamp_end(has_bit(masks->begin, entry) ? -far_end : begin, length, stride),
                   clamp_end(has_bit(masks->end, entry) ? far_end : slice->end.items[entry], length, stride), stride);
        return PRT_OK;
    }
    if (stride < 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "entry %zu takes one index, so its stride must be positive",
                        entry);
    if (begin < -length || begin >= length)
        return prt_fail(call->error, PRT_INVALID_INPUT,
                        "index %" PRId64 " is out of range for axis %zu, of length %" PRId64, begin, slice->next_axis,
                        length);
    PRT_GEOMETRY(call, prt_strided_view)->first[slice->next_axis++] = begin < 0 ? begin + length : begin;
    return PRT_OK;
}

static prt_status read_entries(prt_call *call, strided_slice *slice)
{
    PRT_TRY(prt_input_ints(call, 1, &slice->begin));
    PRT_TRY(prt_input_ints(call, 2, &slice->end));
    PRT_TRY(prt_input_ints(call, 3, &slice->strides));
    if (slice->end.count != slice->begin.count || slice->strides.count != slice->begin.count)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "begin, end and strides must be equally long, but have %zu, %zu and %zu entries",
                        slice->begin.count, slice->end.count, slice->strides.count);
    if (slice->begin.count > MAX_ENTRIES)
        return prt_fail(call->error, PRT_INVALID_MODEL, "begin has %zu entries, but the masks have only %d bits",
                        slice->begin.count, MAX_ENTRIES);
    return PRT_OK;
}

static prt_status infer_strided_slice(prt_call *call)
{
    const slice_masks *masks = PRT_PARAMS(call, slice_masks);
    const size_t rank = call->inputs[0]->shape.rank;
    strided_slice slice = {.call = call};
    size_t named_axes = 0;

    PRT_TRY(read_entries(call, &slice));
    for (size_t entry = 0; entry < slice.begin.count; entry++)
        named_axes += !has_bit(masks->ellipsis | masks->new_axis, entry);
    if (named_axes > rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "it indexes %zu axes, but the input has %zu", named_axes, rank);
    for (size_t entry = 0; entry < slice.begin.count; entry++) {
        if (has_bit(masks->ellipsis, entry))
            take_whole_axes(&slice, rank - named_axes);
        else if (has_bit(masks->new_axis, entry))
            prt_shape_append(&slice.shape, 1);
        else
            PRT_TRY(take_entry(&slice, entry));
    }
    take_whole_axes(&slice, rank - slice.next_axis);
    return prt_set_output(call, 0, call->inputs[0]->type, &slice.shape);
}

PRT_OPERATOR(tensorflow, StridedSlice, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 4, .max_inputs = 4,
             .shape_inputs = PRT_INPUT(1) | PRT_INPUT(2) | PRT_INPUT(3), .params_size = sizeof(slice_masks),
             .parse = parse_strided_slice, .infer = infer_strided_slice);
