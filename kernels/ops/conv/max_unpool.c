/* MaxUnpool: puts values back where MaxPool found them. */
#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/conv/window.h"

enum { VALUES, INDICES, OUTPUT_SHAPE };

static prt_status parse_unpool(prt_parse *parse)
{
    prt_parse_window(parse, PRT_WINDOW_KERNEL, parse->params);
    return prt_require_attribute(parse, "kernel_shape");
}

static prt_status infer_unpool(prt_call *call)
{
    const prt_window_params *params = PRT_PARAMS(call, prt_window_params);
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

PRT_OPERATOR(onnx, MaxUnpool, .since = 9, .family = PRT_FAMILY_MAX_UNPOOL, .flags = PRT_EXACT, .types = PRT_FLOAT_TYPES,
             .min_inputs = 2, .max_inputs = 3, .shape_inputs = PRT_INPUT(OUTPUT_SHAPE),
             .params_size = sizeof(prt_window_params), .parse = parse_unpool, .infer = infer_unpool, .run = run_unpool);
