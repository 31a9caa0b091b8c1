/* Cooley and Tukey's mixed-radix FFT, and Bluestein's method for the lengths that it would be slow on. */
#include "kernels/ops/signal/fft.h"

enum { TRANSFORM_ARRAYS = 6 };

/* Transforms every `stride`-th sample, one prime factor at a time. */
static void transform_samples(const prt_factored_fft *plan, const prt_complex *samples, size_t stride,
                              prt_complex *result)
{
    const size_t length = plan->length / stride, radix = prt_smallest_radix(length), part = length / radix;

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
                const prt_complex term =
                    prt_complex_product(plan->terms[phase], plan->roots[phase * bin % length * stride]);

                sum = (prt_complex){sum.real + term.real, sum.imaginary + term.imaginary};
            }
            result[bin] = sum;
        }
    }
}

static void make_chirp(prt_fft *plan, bool is_inverse)
{
    const size_t length = plan->length, padded = plan->factored.length;

    for (size_t index = 0, square = 0; index < length; index++) {
        const prt_complex turn = prt_root_of_unity(square, 2 * length, is_inverse);

        plan->chirp[index] = turn;
        plan->signal[index] = plan->signal[index ? padded - index : 0] = prt_conjugate(turn);
        square = (square + 2 * index + 1) % (2 * length);
    }
    transform_samples(&plan->factored, plan->signal, 1, plan->chirp_spectrum);
}

prt_status prt_fft_begin(prt_call *call, size_t length, bool is_inverse, prt_fft *plan)
{
    const size_t padded = prt_factored_length(length);
    prt_complex *memory = prt_scratch(call, padded, TRANSFORM_ARRAYS * sizeof *memory);

    if (!memory)
        return prt_out_of_memory(call->error);
    *plan = (prt_fft){.length = length,
                      .factored = {.length = padded, .roots = memory, .terms = memory + padded},
                      .signal = memory + 2 * padded,
                      .spectrum = memory + 3 * padded};
    for (size_t step = 0; step < padded; step++)
        plan->factored.roots[step] = prt_root_of_unity(step, padded, is_inverse);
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
            index < plan->length ? prt_complex_product(plan->signal[index], plan->chirp[index]) : (prt_complex){0, 0};
    transform_samples(&plan->factored, plan->signal, 1, plan->spectrum);
    if (!plan->chirp)
        return;
    for (size_t index = 0; index < padded; index++)
        plan->spectrum[index] = prt_complex_product(plan->spectrum[index], plan->chirp_spectrum[index]);
    transform_samples(&plan->factored, plan->spectrum, 1, plan->signal);
    for (size_t index = 0; index < plan->length; index++)
        plan->spectrum[index] =
            prt_complex_product(prt_complex_product(plan->signal[index ? padded - index : 0], plan->chirp[index]),
                                (prt_complex){1 / (double)padded, 0});
}
