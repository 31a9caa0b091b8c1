/* MelWeightMatrix: triangular filters, evenly spaced in mels. */
#include <math.h>
#include <string.h>

#include "kernels/ops/signal/windows.h"

enum { BANDS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

static prt_status parse_mel(prt_parse *parse)
{
    return prt_parse_output_datatype(parse, parse->params);
}

static prt_status infer_mel(prt_call *call)
{
    const prt_type type = *PRT_PARAMS(call, prt_type);
    int64_t bands, length;

    PRT_TRY(prt_read_signal_count(call, BANDS, "num_mel_bins", &bands));
    PRT_TRY(prt_read_signal_count(call, DFT_LENGTH, "dft_length", &length));
    for (size_t index = SAMPLE_RATE; index <= UPPER_EDGE; index++) {
        const char *what = index == SAMPLE_RATE ? "sample_rate" : "an edge";

        PRT_TRY(prt_expect_type(call, index, what, index == SAMPLE_RATE ? PRT_INDEX_TYPES : PRT_FLOAT_TYPES));
        PRT_TRY(prt_expect_scalar(call, index, what));
    }
    return prt_set_output(call, 0, type, &(prt_shape){2, {length / 2 + 1, bands}});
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
             .shape_inputs = PRT_INPUT(BANDS) | PRT_INPUT(DFT_LENGTH), .params_size = sizeof(prt_type),
             .parse = parse_mel, .infer = infer_mel, .run = run_mel);
