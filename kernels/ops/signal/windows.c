/* HannWindow, HammingWindow and BlackmanWindow. */
#include "kernels/ops/signal/windows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct window_params {
    prt_type type;
    bool is_periodic;
    double coefficients[3]; /* a window's constant, and the weights of its two cosines */
} window_params;

prt_status prt_parse_output_datatype(prt_parse *parse, prt_type *type)
{
    *type = prt_attribute_element_type(parse, "output_datatype", PRT_FLOAT32);
    if (!prt_type_in(*type, PRT_NUMERIC_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "output_datatype cannot be %s", prt_type_name(*type));
    return PRT_OK;
}

prt_status prt_read_signal_count(prt_call *call, size_t index, const char *what, int64_t *count)
{
    PRT_TRY(prt_expect_type(call, index, what, PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, index, what));
    *count = prt_get_integer(call->inputs[index], 0);
    if (*count < 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s is %" PRId64 ", but must not be negative", what, *count);
    return PRT_OK;
}

enum { HANN, HAMMING, BLACKMAN };

static prt_status parse_window(prt_parse *parse)
{
    static const double defaults[][3] = {
        [HANN] = {0.5, 0.5, 0}, [HAMMING] = {25.0 / 46, 21.0 / 46, 0}, [BLACKMAN] = {0.42, 0.5, 0.08}};
    window_params *params = parse->params;
    const int kind = parse->node->op->subtype;

    memcpy(params->coefficients, defaults[kind], sizeof params->coefficients);
    if (kind == HAMMING && parse->opset >= 29) {
        params->coefficients[0] = prt_attribute_float(parse, "alpha", 0.54F);
        params->coefficients[1] = prt_attribute_float(parse, "beta", 0.46F);
    }
    params->is_periodic = prt_attribute_flag(parse, "periodic", true);
    return prt_parse_output_datatype(parse, &params->type);
}

static prt_status infer_window(prt_call *call)
{
    const window_params *params = PRT_PARAMS(call, window_params);
    prt_shape shape = {.rank = 1};

    PRT_TRY(prt_read_signal_count(call, 0, "size", &shape.dims[0]));
    return prt_set_output(call, 0, params->type, &shape);
}

/* The formula has no value for a symmetric window of one point, which is 1 by convention. */
static prt_status run_window(prt_call *call)
{
    const window_params *params = PRT_PARAMS(call, window_params);
    const double *coefficients = params->coefficients;
    const size_t size = prt_tensor_count(call->outputs[0]), period = params->is_periodic ? size : size - 1;

    for (size_t index = 0; index < size; index++) {
        const double angle = 2 * M_PI * (double)index / (double)PRT_MAX(period, 1);
        const double value = coefficients[0] - coefficients[1] * cos(angle) + coefficients[2] * cos(2 * angle);

        prt_set_double(call->outputs[0], index, period ? value : 1);
    }
    return PRT_OK;
}

#define WINDOW(kind)                                                                                \
    .since = 17, .subtype = (kind), .min_inputs = 1, .max_inputs = 1, .shape_inputs = PRT_INPUT(0), \
    .params_size = sizeof(window_params), .parse = parse_window, .infer = infer_window, .run = run_window

PRT_OPERATOR(onnx, HannWindow, WINDOW(HANN));
PRT_OPERATOR(onnx, HammingWindow, WINDOW(HAMMING));
PRT_OPERATOR(onnx, BlackmanWindow, WINDOW(BLACKMAN));
