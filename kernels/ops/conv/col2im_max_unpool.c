/* Col2Im and MaxUnpool, which undo a sliding window. */
#include "kernels/ops/common/expect.h"
#include "kernels/ops/conv/window.h"
#include "kernels/ops/linalg/double_gemm.h"

#include <inttypes.h>
#include <string.h>

/* ---- Col2Im ---- */

enum { COLUMNS, IMAGE_SHAPE, BLOCK_SHAPE };

static prt_status parse_col2im(prt_parse *parse)
{
    prt_parse_window(parse, PRT_WINDOW_DILATIONS, parse->params);
    return PRT_OK;
}

static prt_status infer_col2im(prt_call *call)
{
    const prt_shape *columns = &call->inputs[COLUMNS]->shape;
    prt_window *window = call->geometry;
    prt_ints image, block;
    size_t bytes;

    PRT_TRY(prt_expect_rank(call, COLUMNS, "input", 3, 3));
    PRT_TRY(prt_input_ints(call, IMAGE_SHAPE, &image));
    PRT_TRY(prt_input_ints(call, BLOCK_SHAPE, &block));
    PRT_TRY(prt_resolve_window(call, call->params, image, block, window));

    const prt_shape blocks = prt_window_output_shape(window, 1, 1);
    const size_t taps = prt_window_taps(window);

    PRT_TRY(prt_shape_bytes(&blocks, PRT_UINT8, &bytes, call->error));
    if ((size_t)columns->dims[1] % taps != 0 || (size_t)columns->dims[2] != prt_shape_count(&blocks))
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input has shape %s, but the image has %zu blocks of %zu elements",
                        prt_shape_text(columns).text, prt_shape_count(&blocks), taps);

    const prt_window reversed = prt_window_reversed(window);
    const prt_shape shape =
        prt_window_output_shape(&reversed, (size_t)columns->dims[0], (size_t)columns->dims[1] / taps);

    return prt_set_output(call, 0, call->inputs[COLUMNS]->type, &shape);
}

static prt_status run_col2im(prt_call *call)
{
    const prt_window *window = call->geometry;
    const prt_tensor *input = call->inputs[COLUMNS];
    prt_tensor *output = call->outputs[0];
    const size_t blocks = prt_window_output_size(window), taps = prt_window_taps(window);
    const size_t image_size = prt_window_input_size(window), count = prt_tensor_count(input);
    const bool is_real = prt_type_is_float(input->type);
    double *sums = prt_scratch_matrix(call, is_real, prt_tensor_count(output));

    if (!sums)
        return prt_out_of_memory(call->error);
    memset(output->data, 0, prt_tensor_bytes(output));
    for (size_t index = 0; index < count; index++) {
        const int64_t position = prt_window_source(window, index % blocks, index / blocks % taps);
        const size_t target = index / blocks / taps * image_size + (size_t)position;

        if (position >= 0 && is_real)
            sums[target] += prt_get_double(input, index);
        else if (position >= 0)
            prt_set_integer(
                output, target,
                (int64_t)((uint64_t)prt_get_integer(output, target) + (uint64_t)prt_get_integer(input, index)));
    }
    if (is_real)
        prt_store_doubles(output->data, output->type, 0, prt_tensor_count(output), sums);
    return PRT_OK;
}

PRT_OPERATOR(onnx, Col2Im, .since = 18, .types = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL), .min_inputs = 3,
             .max_inputs = 3, .shape_inputs = PRT_INPUT(IMAGE_SHAPE) | PRT_INPUT(BLOCK_SHAPE),
             .params_size = sizeof(prt_window_params), .geometry_size = sizeof(prt_window), .parse = parse_col2im,
             .infer = infer_col2im, .run = run_col2im);

/* ---- MaxUnpool ---- */

enum { VALUES, INDICES, OUTPUT_SHAPE };

static prt_status parse_unpool(prt_parse *parse)
{
    prt_parse_window(parse, PRT_WINDOW_KERNEL, parse->params);
    return prt_require_attribute(parse, "kernel_shape");
}

static prt_status infer_unpool(prt_call *call)
{
    const prt_window_params *params = call->params;
    const prt_shape *input = &call->inputs[VALUES]->shape;
    prt_window window;
    prt_ints wanted;

    PRT_TRY(prt_expect_rank(call, VALUES, "X", 3, PRT_MAX_RANK));
    PRT_TRY(prt_expect_type(call, INDICES, "I", PRT_TYPE(PRT_INT64)));
    PRT_TRY(prt_expect_shape(call, call->inputs[INDICES], "I", input));
    PRT_TRY(prt_resolve_transposed_window(call, params, prt_spatial_lengths(input), params->kernel, &window));
    PRT_TRY(prt_input_ints(call, OUTPUT_SHAPE, &wanted));

    prt_shape shape = prt_window_output_shape(&window, (size_t)input->dims[0], (size_t)input->dims[1]);

    if (prt_input(call, OUTPUT_SHAPE) && wanted.count != input->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "output_shape has %zu entries, but X has %zu axes",
                        wanted.count, input->rank);
    for (size_t axis = 0; axis < wanted.count; axis++)
        shape.dims[axis] = wanted.items[axis];
    return prt_set_output(call, 0, call->inputs[VALUES]->type, &shape);
}

/* The indices are row-major positions in the output, as MaxPool's are in its input. */
static prt_status run_unpool(prt_call *call)
{
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(call->inputs[VALUES]), limit = prt_tensor_count(output);

    memset(output->data, 0, prt_tensor_bytes(output));
    for (size_t index = 0; index < count; index++) {
        const int64_t position = prt_get_integer(call->inputs[INDICES], index);

        if ((uint64_t)position >= limit)
            return prt_fail(call->error, PRT_INVALID_INPUT, "index %" PRId64 " is out of range for the shape %s",
                            position, prt_shape_text(&output->shape).text);
        prt_set_double(output, (size_t)position, prt_get_double(call->inputs[VALUES], index));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, MaxUnpool, .since = 9, .flags = PRT_EXACT, .types = PRT_FLOAT_TYPES, .min_inputs = 2,
             .max_inputs = 3, .shape_inputs = PRT_INPUT(OUTPUT_SHAPE), .params_size = sizeof(prt_window_params),
             .parse = parse_unpool, .infer = infer_unpool, .run = run_unpool);
