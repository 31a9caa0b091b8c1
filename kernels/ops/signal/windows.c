/* HannWindow, HammingWindow, BlackmanWindow and MelWeightMatrix. */
#include "kernels/ops/common/expect.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct generator_params {
    prt_type type;
    bool is_periodic;
    double terms[3]; /* a window's constant, and the weights of its two cosines */
} generator_params;

static prt_status parse_output_type(prt_parse *parse)
{
    generator_params *params = parse->params;

    params->type = prt_attribute_element_type(parse, "output_datatype", PRT_FLOAT32);
    if (!prt_type_in(params->type, PRT_NUMERIC_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "output_datatype cannot be %s", prt_type_name(params->type));
    return PRT_OK;
}

static prt_status read_count(prt_call *call, size_t index, const char *what, int64_t *count)
{
    PRT_TRY(prt_expect_type(call, index, what, PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, index, what));
    *count = prt_get_integer(call->inputs[index], 0);
    if (*count < 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s is %" PRId64 ", but must not be negative", what, *count);
    return PRT_OK;
}

/* ---- Windows ---- */

enum { HANN, HAMMING, BLACKMAN };

static prt_status parse_window(prt_parse *parse)
{
    static const double coefficients[][3] = {
        [HANN] = {0.5, 0.5, 0}, [HAMMING] = {25.0 / 46, 21.0 / 46, 0}, [BLACKMAN] = {0.42, 0.5, 0.08}};
    generator_params *params = parse->params;
    const int kind = parse->node->op->subtype;

    memcpy(params->terms, coefficients[kind], sizeof params->terms);
    if (kind == HAMMING && parse->opset >= 29) {
        params->terms[0] = prt_attribute_float(parse, "alpha", 0.54F);
        params->terms[1] = prt_attribute_float(parse, "beta", 0.46F);
    }
    params->is_periodic = prt_attribute_flag(parse, "periodic", true);
    return parse_output_type(parse);
}

static prt_status infer_window(prt_call *call)
{
    const generator_params *params = call->params;
    prt_shape shape = {.rank = 1};

    PRT_TRY(read_count(call, 0, "size", &shape.dims[0]));
    return prt_set_output(call, 0, params->type, &shape);
}

/* The formula has no value for a symmetric window of one point, which is 1 by convention. */
static prt_status run_window(prt_call *call)
{
    const generator_params *params = call->params;
    const double *terms = params->terms;
    const size_t size = prt_tensor_count(call->outputs[0]), period = params->is_periodic ? size : size - 1;

    for (size_t index = 0; index < size; index++) {
        const double angle = 2 * M_PI * (double)index / (double)PRT_MAX(period, 1);
        const double value = terms[0] - terms[1] * cos(angle) + terms[2] * cos(2 * angle);

        prt_set_double(call->outputs[0], index, period ? value : 1);
    }
    return PRT_OK;
}

#define WINDOW(kind)                                                                                \
    .since = 17, .subtype = (kind), .min_inputs = 1, .max_inputs = 1, .shape_inputs = PRT_INPUT(0), \
    .params_size = sizeof(generator_params), .parse = parse_window, .infer = infer_window, .run = run_window

PRT_OPERATOR(onnx, HannWindow, WINDOW(HANN));
PRT_OPERATOR(onnx, HammingWindow, WINDOW(HAMMING));
PRT_OPERATOR(onnx, BlackmanWindow, WINDOW(BLACKMAN));

/* ---- MelWeightMatrix ---- */

enum { BANDS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

static prt_status infer_mel(prt_call *call)
{
    const generator_params *params = call->params;
    int64_t bands, length;

    PRT_TRY(read_count(call, BANDS, "num_mel_bins", &bands));
    PRT_TRY(read_count(call, DFT_LENGTH, "dft_length", &length));
    for (size_t index = SAMPLE_RATE; index <= UPPER_EDGE; index++) {
        const char *what = index == SAMPLE_RATE ? "sample_rate" : "an edge";

        PRT_TRY(prt_expect_type(call, index, what, index == SAMPLE_RATE ? PRT_INDEX_TYPES : PRT_FLOAT_TYPES));
        PRT_TRY(prt_expect_scalar(call, index, what));
    }
    return prt_set_output(call, 0, params->type, &(prt_shape){2, {length / 2 + 1, bands}});
}

static double scalar(const prt_call *call, size_t index)
{
    return prt_get_double(call->inputs[index], 0);
}

static double bin_of(const prt_call *call, double hertz)
{
    return floor((scalar(call, DFT_LENGTH) + 1) * hertz / scalar(call, SAMPLE_RATE));
}

/* The triangles' corners are evenly spaced in mels, which are logarithms of 700 + hertz, and stop one step short of the
 * upper edge. */
static double corner_bin(const prt_call *call, size_t corner)
{
    const double corner_hertz = 700, lower = scalar(call, LOWER_EDGE);
    const double range = log((corner_hertz + scalar(call, UPPER_EDGE)) / (corner_hertz + lower));

    return bin_of(call, lower + (corner_hertz + lower) * expm1(range * (double)corner / (scalar(call, BANDS) + 2)));
}

static prt_status run_mel(prt_call *call)
{
    prt_tensor *output = call->outputs[0];
    const size_t bins = (size_t)output->shape.dims[0], bands = (size_t)output->shape.dims[1];
    const double lower = scalar(call, LOWER_EDGE), upper = scalar(call, UPPER_EDGE);

    if (!(scalar(call, SAMPLE_RATE) > 0 && lower >= 0 && lower <= upper && bin_of(call, upper) <= (double)bins))
        return prt_fail(call->error, PRT_INVALID_INPUT, "the range from %g to %g Hz does not suit a sample rate of %g",
                        lower, upper, scalar(call, SAMPLE_RATE));
    memset(output->data, 0, prt_tensor_bytes(output));
    for (size_t band = 0; band < bands; band++) {
        const double left = corner_bin(call, band), peak = corner_bin(call, band + 1),
                     right = corner_bin(call, band + 2);

        for (size_t bin = (size_t)left; bin < bins && (double)bin <= right; bin++) {
            const double x = (double)bin, foot = x < peak ? left : right;

            prt_set_double(output, bin * bands + band, x == peak ? 1 : fabs(x - foot) / fabs(peak - foot));
        }
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, MelWeightMatrix, .since = 17, .min_inputs = 5, .max_inputs = 5,
             .shape_inputs = PRT_INPUT(BANDS) | PRT_INPUT(DFT_LENGTH), .params_size = sizeof(generator_params),
             .parse = parse_output_type, .infer = infer_mel, .run = run_mel);
