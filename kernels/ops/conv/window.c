/* Reads a window's attributes, works out its pads and output lengths, and walks its taps. */
#include "kernels/ops/conv/window.h"

#include <inttypes.h>

void prt_parse_window(prt_parse *parse, unsigned attributes, prt_window_params *params)
{
    /* Early exporters wrote an empty string for NOTSET. */
    static const char *const auto_pads[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};

    params->strides = prt_attribute_ints(parse, "strides");
    params->pads = prt_attribute_ints(parse, "pads");
    if (attributes & PRT_WINDOW_KERNEL)
        params->kernel = prt_attribute_ints(parse, "kernel_shape");
    if ((attributes & PRT_WINDOW_AUTO_PAD) && !prt_string_is(prt_attribute_string(parse, "auto_pad", ""), ""))
        params->auto_pad = (prt_auto_pad)prt_attribute_choice(parse, "auto_pad", auto_pads, PRT_AUTO_PAD_NOTSET);
    if (attributes & PRT_WINDOW_DILATIONS)
        params->dilations = prt_attribute_ints(parse, "dilations");
    if (attributes & PRT_WINDOW_CEIL_MODE)
        params->ceil_mode = prt_attribute_flag(parse, "ceil_mode", false);
    if (attributes & PRT_WINDOW_OUTPUT) {
        params->output_padding = prt_attribute_ints(parse, "output_padding");
        params->output_shape = prt_attribute_ints(parse, "output_shape");
    }
}

static int64_t entry_or(prt_ints list, size_t index, int64_t fallback)
{
    return list.count ? list.items[index] : fallback;
}

/* With every entry within 31 bits, no formula in this file overflows. */
static prt_status check_list(prt_call *call, const char *name, prt_ints list, size_t count, int64_t min_value)
{
    if (list.count != 0 && list.count != count)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s has %zu entries, but the input's spatial axes need %zu",
                        name, list.count, count);
    for (size_t index = 0; index < list.count; index++)
        if (list.items[index] < min_value || list.items[index] > INT32_MAX)
            return prt_fail(call->error, PRT_INVALID_MODEL,
                            "%s has the entry %" PRId64 ", which is not between %" PRId64 " and %d", name,
                            list.items[index], min_value, INT32_MAX);
    return PRT_OK;
}

/* Fast kernels multiply lengths, strides and dilations as ptrdiff_t. With 32 bits, that is safe only if the space that
 * the window ranges over could be a tensor. */
static prt_status check_reach(prt_call *call, const prt_window *window)
{
    prt_shape reach = {.rank = window->rank};
    size_t bytes;

    if (sizeof(ptrdiff_t) == sizeof(int64_t))
        return PRT_OK;
    for (size_t index = 0; index < window->rank; index++) {
        const prt_window_axis *axis = &window->axes[index];

        reach.dims[index] =
            PRT_MAX(axis->input + axis->pad_begin + axis->pad_end, PRT_MAX(axis->stride, axis->dilation));
        reach.dims[index] = PRT_MAX(reach.dims[index], prt_window_extent(axis));
    }
    if (prt_shape_bytes(&reach, PRT_FLOAT32, &bytes, NULL) == PRT_OK)
        return PRT_OK;
    return prt_fail(call->error, PRT_LIMIT_EXCEEDED,
                    "the window ranges over %s elements, which is too many to address with 32 bits",
                    prt_shape_text(&reach).text);
}

/* Fills in everything but the outputs, with the pads as written. */
static prt_status begin_window(prt_call *call, const prt_window_params *params, prt_ints input, prt_ints kernel,
                               prt_window *window)
{
    const size_t rank = input.count;

    if (rank == 0 || rank > PRT_MAX_SPATIAL_RANK || kernel.count != rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the kernel has %zu axes, but the input has %zu spatial axes",
                        kernel.count, rank);
    PRT_TRY(check_list(call, "the input's spatial shape", input, rank, 0));
    PRT_TRY(check_list(call, "kernel_shape", params->kernel, rank, 1));
    PRT_TRY(check_list(call, "the kernel's shape", kernel, rank, 1));
    PRT_TRY(check_list(call, "strides", params->strides, rank, 1));
    PRT_TRY(check_list(call, "dilations", params->dilations, rank, 1));
    PRT_TRY(check_list(call, "pads", params->pads, 2 * rank, 0));

    int64_t taps = 1;

    window->rank = rank;
    for (size_t index = 0; index < rank; index++) {
        if (entry_or(params->kernel, index, kernel.items[index]) != kernel.items[index])
            return prt_fail(call->error, PRT_INVALID_MODEL,
                            "kernel_shape says %" PRId64 " for spatial axis %zu, but the weights have %" PRId64,
                            params->kernel.items[index], index, kernel.items[index]);
        if (!prt_checked_multiply(taps, kernel.items[index], &taps))
            return prt_fail(call->error, PRT_INVALID_MODEL, "the kernel is too large");
        window->axes[index] = (prt_window_axis){.input = input.items[index],
                                                .kernel = kernel.items[index],
                                                .stride = entry_or(params->strides, index, 1),
                                                .dilation = entry_or(params->dilations, index, 1),
                                                .pad_begin = entry_or(params->pads, index, 0),
                                                .pad_end = entry_or(params->pads, rank + index, 0)};
        if (prt_window_extent(&window->axes[index]) > INT32_MAX)
            return prt_fail(call->error, PRT_INVALID_MODEL, "the dilated kernel is too large");
    }
    return check_reach(call, window);
}

static bool is_same(prt_auto_pad auto_pad)
{
    return auto_pad == PRT_AUTO_PAD_SAME_UPPER || auto_pad == PRT_AUTO_PAD_SAME_LOWER;
}

/* A negative total lengthens a transposed window's output, which happens at its end. */
static void split_padding(prt_window_axis *axis, int64_t total, prt_auto_pad auto_pad)
{
    if (total < 0)
        axis->pad_begin = 0;
    else
        axis->pad_begin = auto_pad == PRT_AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    axis->pad_end = total - axis->pad_begin;
}

/* Some exporters write pads beside auto_pad. That is harmless when they are zero or say the same. */
static prt_status check_written_pads(prt_call *call, const prt_window_axis *written, const prt_window_axis *resolved)
{
    if ((written->pad_begin == 0 && written->pad_end == 0) ||
        (written->pad_begin == resolved->pad_begin && written->pad_end == resolved->pad_end))
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "pads and auto_pad are both set, and disagree");
}

static prt_status resolve_axis(prt_call *call, const prt_window_params *params, size_t index, prt_window_axis *axis)
{
    const prt_window_axis written = *axis;
    const int64_t extent = prt_window_extent(axis);

    if (is_same(params->auto_pad)) {
        PRT_ASSERT(axis->stride > 0);
        axis->output = (axis->input + axis->stride - 1) / axis->stride;
        split_padding(axis, PRT_MAX((axis->output - 1) * axis->stride + extent - axis->input, 0), params->auto_pad);
        return check_written_pads(call, &written, axis);
    }
    if (params->auto_pad == PRT_AUTO_PAD_VALID) {
        axis->pad_begin = axis->pad_end = 0;
        PRT_TRY(check_written_pads(call, &written, axis));
    }

    const int64_t padded = axis->input + axis->pad_begin + axis->pad_end, travel = padded - extent;

    /* ONNX's shape inference and ONNX Runtime divide a negative travel toward zero, so a pool's window that is a little
     * too long still gives one output. They also apply ceil_mode under VALID. */
    const bool round_up = params->ceil_mode && travel > 0;
    const int64_t outputs = (travel + (round_up ? axis->stride - 1 : 0)) / axis->stride + 1;
    const bool fits = params->may_overhang ? outputs >= 0 : travel >= 0;

    if (!fits && axis->input > 0)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the window spans %" PRId64 " along spatial axis %zu, but the padded input only %" PRId64,
                        extent, index, padded);
    axis->output = travel < 0 && axis->input == 0 ? 0 : outputs;
    if (params->ceil_mode && axis->output > 0 && (axis->output - 1) * axis->stride >= axis->input + axis->pad_begin)
        axis->output--; /* it would start in the end padding */
    return PRT_OK;
}

prt_status prt_resolve_window(prt_call *call, const prt_window_params *params, prt_ints input, prt_ints kernel,
                              prt_window *window)
{
    PRT_TRY(begin_window(call, params, input, kernel, window));
    for (size_t index = 0; index < window->rank; index++)
        PRT_TRY(resolve_axis(call, params, index, &window->axes[index]));
    return PRT_OK;
}

static prt_status resolve_transposed_axis(prt_call *call, const prt_window_params *params, prt_ints output_shape,
                                          size_t index, prt_window_axis *axis)
{
    const prt_window_axis written = *axis;
    const int64_t extra = entry_or(params->output_padding, index, 0);
    const int64_t unpadded = (axis->input - 1) * axis->stride + prt_window_extent(axis) + extra;

    if (extra >= PRT_MAX(axis->stride, axis->dilation))
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "output_padding %" PRId64 " is not less than the stride or the dilation", extra);
    if (output_shape.count) {
        split_padding(axis, unpadded - output_shape.items[index], params->auto_pad);
    } else if (params->auto_pad != PRT_AUTO_PAD_NOTSET) {
        split_padding(axis, is_same(params->auto_pad) ? unpadded - axis->input * axis->stride : 0, params->auto_pad);
        PRT_TRY(check_written_pads(call, &written, axis));
    }
    axis->output = unpadded - axis->pad_begin - axis->pad_end;
    axis->pad_end -= extra;
    if (axis->output < 0 || unpadded > INT32_MAX || axis->output > INT32_MAX)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "spatial axis %zu of the output would have length %" PRId64 " (%" PRId64 " before padding)",
                        index, axis->output, unpadded);
    return PRT_OK;
}

prt_status prt_resolve_transposed_window(prt_call *call, const prt_window_params *params, prt_ints input,
                                         prt_ints kernel, prt_window *window)
{
    prt_ints output_shape = params->output_shape;

    /* Some exporters include the batch and the channels. */
    if (output_shape.count == input.count + 2)
        output_shape = (prt_ints){output_shape.items + 2, input.count};
    PRT_TRY(begin_window(call, params, input, kernel, window));
    PRT_TRY(check_list(call, "output_padding", params->output_padding, window->rank, 0));
    PRT_TRY(check_list(call, "output_shape", output_shape, window->rank, 0));
    for (size_t index = 0; index < window->rank; index++)
        PRT_TRY(resolve_transposed_axis(call, params, output_shape, index, &window->axes[index]));
    return PRT_OK;
}

size_t prt_window_taps(const prt_window *window)
{
    size_t product = 1;

    for (size_t index = 0; index < window->rank; index++)
        product *= (size_t)window->axes[index].kernel;
    return product;
}

size_t prt_window_input_size(const prt_window *window)
{
    size_t product = 1;

    for (size_t index = 0; index < window->rank; index++)
        product *= (size_t)window->axes[index].input;
    return product;
}

bool prt_window_covers_input(const prt_window *window)
{
    for (size_t index = 0; index < window->rank; index++) {
        const prt_window_axis *axis = &window->axes[index];

        if (axis->kernel != axis->input || axis->dilation != 1 || axis->pad_begin != 0 || axis->output != 1)
            return false;
    }
    return true;
}

size_t prt_window_output_size(const prt_window *window)
{
    size_t product = 1;

    for (size_t index = 0; index < window->rank; index++)
        product *= (size_t)window->axes[index].output;
    return product;
}

prt_shape prt_window_output_shape(const prt_window *window, size_t batch, size_t channels)
{
    prt_shape shape = {window->rank + 2, {(int64_t)batch, (int64_t)channels}};

    for (size_t index = 0; index < window->rank; index++)
        shape.dims[index + 2] = window->axes[index].output;
    return shape;
}

int64_t prt_window_source(const prt_window *window, size_t position, size_t tap)
{
    int64_t source = 0, step = 1;

    for (size_t index = window->rank; index-- > 0;) {
        const prt_window_axis *axis = &window->axes[index];
        const int64_t coordinate = (int64_t)(position % (size_t)axis->output) * axis->stride +
                                   (int64_t)(tap % (size_t)axis->kernel) * axis->dilation - axis->pad_begin;

        if (coordinate < 0 || coordinate >= axis->input)
            return -1;
        source += coordinate * step;
        step *= axis->input;
        position /= (size_t)axis->output;
        tap /= (size_t)axis->kernel;
    }
    return source;
}

prt_window prt_window_reversed(const prt_window *window)
{
    prt_window reversed = *window;

    for (size_t index = 0; index < window->rank; index++) {
        reversed.axes[index].input = window->axes[index].output;
        reversed.axes[index].output = window->axes[index].input;
    }
    return reversed;
}

static prt_shape padded_shape(const prt_padded_image *image)
{
    prt_shape shape = {image->window->rank + 1, {(int64_t)image->batch}};

    for (size_t index = 0; index < image->window->rank; index++) {
        const prt_window_axis *axis = &image->window->axes[index];

        shape.dims[index + 1] = axis->pad_begin + axis->input + axis->pad_end + prt_window_overhang(axis);
    }
    return shape;
}

bool prt_padded_image_size(const prt_padded_image *image, prt_shape *shape, size_t *size)
{
    *shape = padded_shape(image);
    return prt_shape_bytes(shape, PRT_UINT8, size, NULL) == PRT_OK &&
           prt_checked_multiply(*size, image->pixel_size, size) && *size <= INT32_MAX;
}

/* The points of a grid in row-major order, which are `steps` pixels apart. */
static void list_grid(const prt_padded_image *image, const prt_shape *grid, const int64_t *steps, uint32_t *offsets)
{
    const prt_shape padded = padded_shape(image);
    size_t count = 1, stride = image->pixel_size;

    offsets[0] = 0;
    for (size_t axis = grid->rank; axis-- > 0;) {
        for (size_t point = 1; point < (size_t)grid->dims[axis]; point++)
            for (size_t inner = 0; inner < count; inner++)
                offsets[point * count + inner] = offsets[inner] + (uint32_t)(point * (size_t)steps[axis] * stride);
        count *= (size_t)grid->dims[axis];
        stride *= (size_t)padded.dims[axis];
    }
}

void prt_list_window_offsets(const prt_padded_image *image, bool joins_lines, uint32_t *pixels, uint32_t *taps)
{
    const size_t rank = image->window->rank + 1;
    prt_shape outputs = {rank, {(int64_t)image->batch}}, kernel = {rank, {1}};
    int64_t strides[PRT_MAX_RANK] = {1}, dilations[PRT_MAX_RANK] = {1};

    for (size_t index = 1; index < rank; index++) {
        const prt_window_axis *axis = &image->window->axes[index - 1];

        outputs.dims[index] = axis->output;
        strides[index] = axis->stride;
        kernel.dims[index] = joins_lines && index + 1 == rank ? 1 : axis->kernel;
        dilations[index] = axis->dilation;
    }
    list_grid(image, &outputs, strides, pixels);
    list_grid(image, &kernel, dilations, taps);
}
