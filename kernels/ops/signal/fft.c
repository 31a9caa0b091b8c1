/* Cooley and Tukey's mixed-radix FFT, and Bluestein's method for the lengths that it would be slow on. */
#include "kernels/ops/signal/fft.h"

#include <math.h>

enum { MAX_RADIX = 61, TRANSFORM_ARRAYS = 6 };

static prt_complex times(prt_complex a, prt_complex b)
{
    return (prt_complex){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/* Exact at every quarter turn. */
static prt_complex root_of_unity(size_t step, size_t length, bool is_inverse)
{
    const size_t quarters = 4 * step / length;
    const double angle = M_PI_2 * (double)(4 * step % length) / (double)length;
    prt_complex root = {cos(angle), sin(angle)};

    for (size_t turn = 0; turn < quarters; turn++)
        root = (prt_complex){-root.imaginary, root.real};
    return (prt_complex){root.real, is_inverse ? root.imaginary : -root.imaginary};
}

static size_t smallest_radix(size_t number)
{
    size_t radix = 2;

    while (radix <= MAX_RADIX && number % radix != 0)
        radix++;
    return radix;
}

/* Transforms every `stride`-th sample, one prime factor at a time. */
static void transform_samples(const prt_factored_fft *plan, const prt_complex *samples, size_t stride,
                              prt_complex *result)
{
    const size_t length = plan->length / stride, radix = smallest_radix(length), part = length / radix;

    if (length == 1) {
        *result = *samples;
        return;
    }
    for (size_t phase = 0; phase < radix; phase++)
        transform_samples(plan, samples + phase * stride, stride * radix, result + phase * part);
    for (size_t first = 0; first < part; first++) {
        for (size_t phase = 0; phase < radix; phase++)
            plan->terms[phase] = result[phase * part + first];
        for (size_t bin = first; bin < length; bin += part) {
            prt_complex sum = plan->terms[0];

            for (size_t phase = 1; phase < radix; phase++) {
                const prt_complex term = times(plan->terms[phase], plan->roots[phase * bin % length * stride]);

                sum = (prt_complex){sum.real + term.real, sum.imaginary + term.imaginary};
            }
            result[bin] = sum;
        }
    }
}

static size_t factored_length(size_t length)
{
    size_t rest = length, padded = 1;

    while (smallest_radix(rest) <= MAX_RADIX)
        rest /= smallest_radix(rest);
    while (padded / 2 < length && padded <= SIZE_MAX / 2)
        padded *= 2;
    return rest == 1 ? length : padded;
}

static void make_chirp(prt_fft *plan, bool is_inverse)
{
    const size_t length = plan->length, padded = plan->factored.length;

    for (size_t index = 0, square = 0; index < length; index++) {
        const prt_complex turn = root_of_unity(square, 2 * length, is_inverse);

        plan->chirp[index] = turn;
        plan->signal[index] = plan->signal[index ? padded - index : 0] = (prt_complex){turn.real, -turn.imaginary};
        square = (square + 2 * index + 1) % (2 * length);
    }
    transform_samples(&plan->factored, plan->signal, 1, plan->chirp_spectrum);
}

prt_status prt_fft_begin(prt_call *call, size_t length, bool is_inverse, prt_fft *plan)
{
    const size_t padded = factored_length(length);
    prt_complex *memory = prt_scratch(call, padded, TRANSFORM_ARRAYS * sizeof *memory);

    if (!memory)
        return prt_out_of_memory(call->error);
    *plan = (prt_fft){.length = length,
                      .factored = {.length = padded, .roots = memory, .terms = memory + padded},
                      .signal = memory + 2 * padded,
                      .spectrum = memory + 3 * padded};
    for (size_t step = 0; step < padded; step++)
        plan->factored.roots[step] = root_of_unity(step, padded, is_inverse);
    if (padded != length) {
        plan->chirp = memory + 4 * padded;
        plan->chirp_spectrum = memory + 5 * padded;
        make_chirp(plan, is_inverse);
    }
    return PRT_OK;
}

/* Bluestein's convolution needs an inverse transform. That is the forward one, read backward and scaled. */
void prt_fft_run(const prt_fft *plan)
{
    const size_t padded = plan->factored.length;

    for (size_t index = 0; plan->chirp && index < padded; index++)
        plan->signal[index] =
            index < plan->length ? times(plan->signal[index], plan->chirp[index]) : (prt_complex){0, 0};
    transform_samples(&plan->factored, plan->signal, 1, plan->spectrum);
    if (!plan->chirp)
        return;
    for (size_t index = 0; index < padded; index++)
        plan->spectrum[index] = times(plan->spectrum[index], plan->chirp_spectrum[index]);
    transform_samples(&plan->factored, plan->spectrum, 1, plan->signal);
    for (size_t index = 0; index < plan->length; index++)
        plan->spectrum[index] = times(times(plan->signal[index ? padded - index : 0], plan->chirp[index]),
                                      (prt_complex){1 / (double)padded, 0});
}
