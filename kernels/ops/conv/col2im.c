/* Col2Im: adds overlapping patches back into an image. The geometry of PRT_FAMILY_COL2IM is the prt_window that takes
 * the patches from the image. */
#include <string.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/conv/window.h"

enum { COLUMNS, IMAGE_SHAPE, BLOCK_SHAPE };

static prt_status parse_col2im(prt_parse *parse)
{
    prt_parse_window(parse, PRT_WINDOW_DILATIONS, parse->params);
    return PRT_OK;
}

static prt_status infer_col2im(prt_call *call)
{
    const prt_shape *columns = &call->inputs[COLUMNS]->shape;
    prt_window *window = PRT_GEOMETRY(call, prt_window);
    prt_ints image, kernel;
    size_t bytes;

    PRT_TRY(prt_expect_rank(call, COLUMNS, "input", 3, 3));
    PRT_TRY(prt_input_ints(call, IMAGE_SHAPE, &image));
    PRT_TRY(prt_input_ints(call, BLOCK_SHAPE, &kernel));
    PRT_TRY(prt_resolve_window(call, PRT_PARAMS(call, prt_window_params), image, kernel, window));

    const prt_shape patches = prt_window_output_shape(window, 1, 1);
    const size_t taps = prt_window_taps(window);

    PRT_TRY(prt_shape_bytes(&patches, PRT_UINT8, &bytes, call->error));
    if ((size_t)columns->dims[1] % taps != 0 || (size_t)columns->dims[2] != prt_shape_count(&patches))
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input has shape %s, but the image has %zu blocks of %zu elements",
                        prt_shape_text(columns).text, prt_shape_count(&patches), taps);

    const prt_window reversed = prt_window_reversed(window);
    const prt_shape shape =
        prt_window_output_shape(&reversed, (size_t)columns->dims[0], (size_t)columns->dims[1] / taps);

    return prt_set_output(call, 0, call->inputs[COLUMNS]->type, &shape);
}

static prt_status run_col2im(prt_call *call)
{
    const prt_window *window = PRT_GEOMETRY(call, prt_window);
    const prt_tensor *input = call->inputs[COLUMNS];
    prt_tensor *output = call->outputs[0];
    const size_t patches = prt_window_output_size(window), taps = prt_window_taps(window);
    const size_t image_size = prt_window_input_size(window), count = prt_tensor_count(input);
    const bool is_real = prt_type_is_float(input->type);
    double *sums = prt_scratch_matrix(call, 1, is_real ? prt_tensor_count(output) : 0);

    if (!sums)
        return prt_out_of_memory(call->error);
    memset(output->data, 0, prt_tensor_bytes(output));
    for (size_t index = 0; index < count; index++) {
        /* The input is [plane, tap, patch]. */
        const size_t patch = index % patches, tap = index / patches % taps, plane = index / patches / taps;
        const int64_t position = prt_window_source(window, patch, tap);
        const size_t target = plane * image_size + (size_t)position;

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

PRT_OPERATOR(onnx, Col2Im, .since = 18, .family = PRT_FAMILY_COL2IM, .types = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL),
             .min_inputs = 3, .max_inputs = 3, .shape_inputs = PRT_INPUT(IMAGE_SHAPE) | PRT_INPUT(BLOCK_SHAPE),
             .params_size = sizeof(prt_window_params), .geometry_size = sizeof(prt_window), .parse = parse_col2im,
             .infer = infer_col2im, .run = run_col2im);
