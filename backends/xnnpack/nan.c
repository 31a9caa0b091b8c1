/* Giving back the NaNs that XNNPACK's windowed operators lose. The usual cost is one look at the input. */
#include <math.h>
#include <string.h>

#include "backends/xnnpack/operation.h"

/* Arm's minimum and maximum instructions pass NaN on. */
#ifdef __aarch64__
enum { CLAMPS_KEEP_NAN = true };
#else
enum { CLAMPS_KEEP_NAN = false };
#endif

bool prt_xnn_all_finite(const float *values, size_t count)
{
    typedef uint32_t lanes __attribute__((vector_size(16)));
    enum { LANES = 4, STEP = 4 * LANES, EXPONENT = 0x7F800000, EXPONENT_UNIT = 0x00800000 };
    lanes carries = {0};
    size_t done = 0;

    /* Only the exponent of infinity and NaN carries into the sign when raised by one. */
    for (; done + STEP <= count; done += STEP) {
#pragma GCC unroll 4
        for (size_t part = 0; part < STEP; part += LANES) {
            lanes bits;

            memcpy(&bits, values + done + part, sizeof bits);
            carries |= (bits & EXPONENT) + EXPONENT_UNIT;
        }
    }
    for (; done < count; done++)
        if (!isfinite(values[done]))
            return false;
    return (carries[0] | carries[1] | carries[2] | carries[3]) >> 31 == 0;
}

/* A NaN among a group's channels in `source` spoils all of that group's in `target`. */
static void spoil_pixel(const prt_xnn_description *description, const float *source, float *target)
{
    const size_t inputs = description->input_channels / description->groups;
    const size_t outputs = description->output_channels / description->groups;

    for (size_t group = 0; group < description->groups; group++) {
        bool has_nan = false;

        for (size_t i = 0; i < inputs && !has_nan; i++)
            has_nan = isnan(source[group * inputs + i]);
        for (size_t i = 0; i < outputs && has_nan; i++)
            target[group * outputs + i] = NAN;
    }
}

static void spoil_image(const prt_xnn_description *description, const prt_window *window, const float *input,
                        float *output)
{
    const bool is_transposed = description->kind == PRT_XNN_DECONVOLUTION;
    const prt_window forward = is_transposed ? prt_window_reversed(window) : *window;
    const size_t positions = prt_window_output_size(&forward), taps = prt_window_taps(&forward);

    for (size_t position = 0; position < positions; position++) {
        for (size_t tap = 0; tap < taps; tap++) {
            const int64_t met = prt_window_source(&forward, position, tap);

            if (met >= 0)
                spoil_pixel(description, input + (is_transposed ? position : (size_t)met) * description->input_channels,
                            output + (is_transposed ? (size_t)met : position) * description->output_channels);
        }
    }
}

prt_status prt_xnn_run_keeping_nan(prt_step *step)
{
    const prt_xnn_description *description = &((const prt_xnn_operation *)step->state)->description;
    const float *input = step->call.inputs[0]->data;
    float *output = step->call.outputs[0]->data;

    PRT_TRY(prt_xnn_run_step(step, NULL));
    if (CLAMPS_KEEP_NAN || prt_xnn_all_finite(input, prt_tensor_count(step->call.inputs[0])))
        return PRT_OK;

    const prt_window window = {description->kind == PRT_XNN_FULLY_CONNECTED ? 0 : 2,
                               {description->window.height, description->window.width}};
    for (size_t image = 0; image < description->batch; image++)
        spoil_image(description, &window, input + image * prt_window_input_size(&window) * description->input_channels,
                    output + image * prt_window_output_size(&window) * description->output_channels);
    return PRT_OK;
}
