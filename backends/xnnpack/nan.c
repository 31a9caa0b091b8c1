/* Restoring the NaNs that XNNPACK's windowed operators lose. The usual cost is one look at the input. */
#include <math.h>
#include <string.h>

#include "backends/xnnpack/operation.h"
#include "kernels/ops/linalg/matmul.h"

bool prt_xnn_all_finite(const float *values, size_t count)
{
    typedef uint32_t vector __attribute__((vector_size(16)));
    enum { LANES = 4, STEP = 4 * LANES, EXPONENT = 0x7F800000, EXPONENT_UNIT = 0x00800000 };
    vector carries = {0};
    size_t done = 0;

    /* Only the exponent of infinity and NaN carries into the sign when raised by one. */
    for (; done + STEP <= count; done += STEP) {
#pragma GCC unroll 4
        for (size_t part = 0; part < STEP; part += LANES) {
            vector bits;

            memcpy(&bits, values + done + part, sizeof bits);
            carries |= (bits & EXPONENT) + EXPONENT_UNIT;
        }
    }
    for (; done < count; done++)
        if (!isfinite(values[done]))
            return false;
    return (carries[0] | carries[1] | carries[2] | carries[3]) >> 31 == 0;
}

static bool all_halves_finite(const uint16_t *values, size_t count)
{
    typedef uint16_t vector __attribute__((vector_size(16)));
    enum { LANES = 8, EXPONENT = 0x7C00, EXPONENT_UNIT = 0x0400 };
    vector carries = {0};
    unsigned carry = 0;
    size_t done = 0;

    for (; done + LANES <= count; done += LANES) {
        vector bits;

        memcpy(&bits, values + done, sizeof bits);
        carries |= (bits & EXPONENT) + EXPONENT_UNIT;
    }
    for (; done < count; done++)
        carry |= (values[done] & EXPONENT) + EXPONENT_UNIT;
    for (size_t lane = 0; lane < LANES; lane++)
        carry |= carries[lane];
    return carry >> 15 == 0;
}

bool prt_xnn_is_finite(const prt_tensor *tensor)
{
    if (PRT_BUILDS_CPU_HALVES && tensor->stored == PRT_FLOAT16)
        return all_halves_finite(tensor->data, prt_tensor_count(tensor));
    return prt_xnn_all_finite(tensor->data, prt_tensor_count(tensor));
}

/* What an input channel is multiplied by on its way to an output channel, both counted within their group. Only the
 * sign matters, so a pool's is 1. */
static double weight_between(const prt_step *step, size_t group, size_t input, size_t output, size_t tap)
{
    const prt_xnn_description *description = prt_xnn_description_of(step);
    const prt_family family = step->call.node->op->family;
    const size_t inputs = description->input_channels / description->groups;
    const size_t outputs = description->output_channels / description->groups;
    const bool inputs_lead = family == PRT_FAMILY_CONV_TRANSPOSE || description->has_transposed_weights;
    const size_t pair = group * inputs * outputs + (inputs_lead ? input * outputs + output : output * inputs + input);
    const size_t taps = (size_t)(description->window.height.kernel * description->window.width.kernel);

    if (description->kind == PRT_XNN_FULLY_CONNECTED)
        return PRT_PARAMS(&step->call, prt_matmul_params)->alpha * prt_get_double(step->call.inputs[1], pair);
    if (family == PRT_FAMILY_CONV || family == PRT_FAMILY_CONV_TRANSPOSE)
        return prt_get_double(step->call.inputs[1], pair * taps + tap);
    return 1;
}

/* Whether a result with this term, which is not finite, should be NaN. An infinite term takes a sum to one bound of the
 * clamp, so a result at the other bound has met an infinity of the opposite sign. */
static bool makes_nan(const prt_xnn_description *description, double term, float result)
{
    if (isnan(term))
        return true;
    return description->kind != PRT_XNN_MAX_POOL && result != (term > 0 ? description->high : description->low);
}

/* Sets to NaN those channels of `target` that the NaNs and infinities in `source` reach through this tap. */
static void restore_nan_in_pixel(const prt_step *step, size_t tap, const float *source, float *target)
{
    const prt_xnn_description *description = prt_xnn_description_of(step);
    const size_t inputs = description->input_channels / description->groups;
    const size_t outputs = description->output_channels / description->groups;

    for (size_t group = 0; group < description->groups; group++, source += inputs, target += outputs) {
        size_t first = 0;

        while (first < inputs && isfinite(source[first]))
            first++;
        for (size_t output = 0; first < inputs && output < outputs; output++)
            for (size_t i = first; i < inputs && !isnan(target[output]); i++)
                if (!isfinite(source[i]) &&
                    makes_nan(description, source[i] * weight_between(step, group, i, output, tap), target[output]))
                    target[output] = NAN;
    }
}

static void restore_nan_in_image(const prt_step *step, const prt_window *window, const float *input, float *output)
{
    const prt_xnn_description *description = prt_xnn_description_of(step);
    const bool is_transposed = description->kind == PRT_XNN_DECONVOLUTION;
    const prt_window forward = is_transposed ? prt_window_reversed(window) : *window;
    const size_t positions = prt_window_output_size(&forward), taps = prt_window_taps(&forward);

    for (size_t position = 0; position < positions; position++) {
        for (size_t tap = 0; tap < taps; tap++) {
            const int64_t met = prt_window_source(&forward, position, tap);

            if (met >= 0)
                restore_nan_in_pixel(step, tap,
                                     input + (is_transposed ? position : (size_t)met) * description->input_channels,
                                     output + (is_transposed ? (size_t)met : position) * description->output_channels);
        }
    }
}

prt_status prt_xnn_run_keeping_nan(prt_step *step)
{
    PRT_TRY(prt_xnn_run_step(step, NULL));
    if (PRT_XNN_CLAMPS_KEEP_NAN || prt_xnn_is_finite(step->call.inputs[0]))
        return PRT_OK;

    const prt_xnn_description *description = prt_xnn_description_of(step);
    const float *input = step->call.inputs[0]->data;
    float *output = step->call.outputs[0]->data;
    const prt_window window = {description->kind == PRT_XNN_FULLY_CONNECTED ? 0 : 2,
                               {description->window.height, description->window.width}};
    for (size_t image = 0; image < description->batch; image++)
        restore_nan_in_image(step, &window,
                             input + image * prt_window_input_size(&window) * description->input_channels,
                             output + image * prt_window_output_size(&window) * description->output_channels);
    return PRT_OK;
}
