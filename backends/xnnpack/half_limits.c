/* XNNPACK's half operators keep their sums in half, and take subnormal halves for zero. A layer whose size or weights
 * would make that a large error is refused, and so runs in float32. */
#include <math.h>

#include "backends/xnnpack/operation.h"

#define LARGEST_HALF 65504.0F
#define SMALLEST_NORMAL_HALF 0x1p-14F

/* The weights of one output channel. */
static size_t count_weights(const prt_xnn_description *description)
{
    const prt_window_2d *window = &description->window;
    const size_t inputs = description->input_channels / description->groups;

    if (description->kind == PRT_XNN_FULLY_CONNECTED)
        return inputs;
    return inputs * (size_t)(window->height.kernel * window->width.kernel);
}

/* An output of a transposed convolution meets only one tap in each stride. */
static double share_of_taps(const prt_xnn_description *description, const prt_window_axis *axis)
{
    if (description->kind != PRT_XNN_DECONVOLUTION || axis->dilation > 1)
        return 1;
    return ceil((double)axis->kernel / (double)axis->stride) / (double)axis->kernel;
}

static double share_of_weights(const prt_xnn_description *description)
{
    return share_of_taps(description, &description->window.height) *
           share_of_taps(description, &description->window.width);
}

const char *prt_xnn_check_half_terms(const prt_xnn_description *description)
{
    const double terms = (double)count_weights(description) * share_of_weights(description);

    return terms > PRT_XNN_MAX_HALF_TERMS ? "so long a sum would drift in half" : NULL;
}

typedef struct weight_sums {
    double plain, magnitudes; /* of the weights that are not flushed */
    double squares, flushed_squares;
    bool overflows;
} weight_sums;

static weight_sums add_up(const float *weights, size_t count, size_t stride)
{
    weight_sums sums = {0};

    for (size_t i = 0; i < count; i++) {
        const double weight = weights[i * stride];

        sums.squares += weight * weight;
        if (fabs(weight) < SMALLEST_NORMAL_HALF) {
            sums.flushed_squares += weight * weight;
            continue;
        }
        sums.plain += weight;
        sums.magnitudes += fabs(weight);
        sums.overflows |= fabs(weight) > LARGEST_HALF;
    }
    return sums;
}

/* The square of the sum over the sum of squares is n for n equal weights, and so counts those that matter. */
static bool is_long_average(const prt_xnn_description *description, const weight_sums *sums)
{
    return fabs(sums->plain) > PRT_XNN_ONE_SIGN_SHARE * sums->magnitudes &&
           sums->plain * sums->plain * share_of_weights(description) >
               PRT_XNN_MAX_HALF_TERMS_OF_ONE_SIGN * sums->squares;
}

/* Tiny weights are judged over the whole layer, since training leaves many a channel dead. */
const char *prt_xnn_check_half_weights(const prt_xnn_description *description, const prt_xnn_weights *weights)
{
    const float *kernel = weights->kernel, *bias = weights->bias;
    const size_t outputs = description->output_channels, count = count_weights(description);
    double squares = 0, flushed_squares = 0;

    for (size_t output = 0; output < outputs; output++) {
        const weight_sums sums = description->has_transposed_weights ? add_up(kernel + output, count, outputs)
                                                                     : add_up(kernel + output * count, count, 1);

        if (sums.overflows || fabsf(bias[output]) > LARGEST_HALF)
            return "a weight or a bias is too large for half";
        if (is_long_average(description, &sums))
            return "a sum in half would lose so many terms of one sign";
        squares += sums.squares;
        flushed_squares += sums.flushed_squares;
    }
    return sqrt(flushed_squares) > PRT_XNN_MAX_FLUSHED_NORM * sqrt(squares) ? "the weights are too small for half"
                                                                            : NULL;
}
