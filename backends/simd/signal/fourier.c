/* DFT and STFT. Several frames are transformed together, interleaved so that they fill the vectors. A real frame of
 * even length goes as a complex one of half the length, and a length with a large prime factor by Bluestein's method.
 *
 * The arithmetic is in double precision: in single precision a loud bin's error would drown the quiet ones, whose
 * logarithms and phases models go on to take. */
#include "kernels/ops/signal/fourier.h"

#include <string.h>

#include "backends/simd/claims.h"
#include "kernels/simd/window/fft.h"

typedef struct fourier_state {
    const prt_step *step;
    const prt_fourier_geometry *geometry;
    bool is_halved;
    size_t length, padded;    /* of the complex transform, and of the one that Bluestein's method makes of it */
    size_t together;          /* frames at a time */
    size_t array_doubles;     /* in each of a worker's four arrays */
    const prt_complex *roots; /* of `padded` */
    const prt_complex *unpacking_roots, *chirp, *chirp_spectrum;
} fourier_state;

/* Frames as [sample, frame], with room for a pass to write to. */
typedef struct frame_block {
    prt_split_complex values, spare;
    size_t frames;
} frame_block;

static frame_block block_at(double *memory, size_t array_doubles, size_t frames)
{
    return (frame_block){.values = {memory, memory + array_doubles},
                         .spare = {memory + 2 * array_doubles, memory + 3 * array_doubles},
                         .frames = frames};
}

static prt_complex get(prt_split_complex values, size_t place)
{
    return (prt_complex){values.real[place], values.imaginary[place]};
}

static void put(prt_split_complex values, size_t place, prt_complex value)
{
    values.real[place] = value.real;
    values.imaginary[place] = value.imaginary;
}

/* With its parts exchanged before and after, a forward transform is an inverse one. */
static void exchange_parts(frame_block *block)
{
    block->values = (prt_split_complex){block->values.imaginary, block->values.real};
}

static void transform_padded(const fourier_state *state, frame_block *block)
{
    prt_fft_pass pass = {.groups = state->padded, .width = block->frames, .roots = state->roots, .root_step = 1};

    while (pass.groups > 1) {
        pass.radix = pass.groups % 4 == 0 ? 4 : prt_smallest_radix(pass.groups);
        pass.groups /= pass.radix;
        pass.source = block->values;
        pass.target = block->spare;
        prt_fft_kernels_for(prt_simd_isa(state->step))->pass(&pass);
        block->values = pass.target;
        block->spare = pass.source;
        pass.width *= pass.radix;
        pass.root_step *= pass.radix;
    }
}

static void multiply_samples(const frame_block *block, const prt_complex *factors, size_t samples)
{
    for (size_t sample = 0, place = 0; sample < samples; sample++)
        for (size_t frame = 0; frame < block->frames; frame++, place++)
            put(block->values, place, prt_complex_product(get(block->values, place), factors[sample]));
}

/* The samples from `length` to `padded` must be zero. */
static void transform(const fourier_state *state, frame_block *block)
{
    if (state->chirp) {
        multiply_samples(block, state->chirp, state->length);
        transform_padded(state, block);
        multiply_samples(block, state->chirp_spectrum, state->padded);
        exchange_parts(block);
    }
    transform_padded(state, block);
    if (state->chirp) {
        exchange_parts(block);
        multiply_samples(block, state->chirp, state->length);
    }
}

/* ---- Between the tensors and a block ---- */

static void load_frames(const fourier_state *state, size_t first, const frame_block *block)
{
    const prt_fourier_geometry *geometry = state->geometry;
    const prt_frames *frames = &geometry->input;
    const float *input = state->step->call.inputs[0]->data;
    const float *window = geometry->has_window ? state->step->call.inputs[PRT_FOURIER_WINDOW]->data : NULL;
    const size_t length = geometry->length, count = block->frames;
    const size_t given = PRT_MIN(frames->samples, geometry->is_mirrored ? length / 2 + 1 : length);
    const float *starts[PRT_MAX_FFT_FRAMES];

    for (size_t frame = 0; frame < count; frame++)
        starts[frame] = input + prt_frame_start(geometry, frames, first + frame) * frames->parts;
    memset(block->values.real, 0, state->padded * count * sizeof(double));
    memset(block->values.imaginary, 0, state->padded * count * sizeof(double));
    for (size_t sample = 0; sample < given; sample++)
        for (size_t part = 0; part < frames->parts; part++) {
            const size_t offset = sample * frames->sample_step * frames->parts + part;
            const bool is_imaginary = state->is_halved ? sample % 2 : part;
            const double weight = window ? window[sample] : 1;
            double *row =
                (is_imaginary ? block->values.imaginary : block->values.real) + (sample >> state->is_halved) * count;

            for (size_t frame = 0; frame < count; frame++)
                row[frame] = starts[frame][offset] * weight;
        }
    for (size_t sample = length / 2 + 1; sample < length && geometry->is_mirrored; sample++)
        for (size_t frame = 0; frame < count; frame++)
            put(block->values, sample * count + frame,
                prt_conjugate(get(block->values, (length - sample) * count + frame)));
}

/* Turns the transform of even + i * odd samples into the first half of the real frame's own, and its middle bin. */
static void unpack_real(const fourier_state *state, const frame_block *block)
{
    const size_t half = state->length, count = block->frames;

    for (size_t bin = 0; bin <= half / 2; bin++)
        for (size_t frame = 0; frame < count; frame++) {
            const prt_complex a = get(block->values, bin * count + frame);
            const prt_complex b = get(block->values, (bin > 0 ? half - bin : 0) * count + frame);
            const prt_complex even = {(a.real + b.real) / 2, (a.imaginary - b.imaginary) / 2};
            const prt_complex odd = prt_complex_product(
                (prt_complex){(a.imaginary + b.imaginary) / 2, (b.real - a.real) / 2}, state->unpacking_roots[bin]);

            put(block->values, (half - bin) * count + frame,
                (prt_complex){even.real - odd.real, odd.imaginary - even.imaginary});
            put(block->values, bin * count + frame,
                (prt_complex){even.real + odd.real, even.imaginary + odd.imaginary});
        }
}

/* An inverse transform is the forward one read backward, and a real frame's later bins mirror its earlier ones. */
static void store_frames(const fourier_state *state, size_t first, const frame_block *block)
{
    const prt_fourier_geometry *geometry = state->geometry;
    const prt_frames *frames = &geometry->output;
    const size_t length = geometry->length, count = block->frames;
    const double scale = geometry->is_inverse ? 1 / (double)length : 1;
    float *output = state->step->call.outputs[0]->data, *starts[PRT_MAX_FFT_FRAMES];

    for (size_t frame = 0; frame < count; frame++)
        starts[frame] = output + prt_frame_start(geometry, frames, first + frame) * frames->parts;
    for (size_t sample = 0; sample < frames->samples; sample++) {
        const size_t bin = geometry->is_inverse && sample > 0 ? length - sample : sample;
        const bool is_mirrored = state->is_halved && bin > length / 2;
        const size_t row = (is_mirrored ? length - bin : bin) * count;
        const size_t offset = sample * frames->sample_step * frames->parts;
        const double imaginary_scale = is_mirrored ? -scale : scale;

        /* Adding zero turns -0 into 0, whose phase is the same as in other runtimes. */
        for (size_t frame = 0; frame < count; frame++) {
            starts[frame][offset] = (float)(block->values.real[row + frame] * scale);
            if (frames->parts == 2)
                starts[frame][offset + 1] = (float)(block->values.imaginary[row + frame] * imaginary_scale + 0.0);
        }
    }
}

static void transform_frames(void *data, size_t worker, size_t first, size_t end)
{
    const fourier_state *state = data;

    for (; first < end; first += state->together) {
        frame_block block = block_at((double *)prt_simd_scratch(state->step, worker), state->array_doubles,
                                     PRT_MIN(end - first, state->together));

        load_frames(state, first, &block);
        transform(state, &block);
        if (state->is_halved)
            unpack_real(state, &block);
        store_frames(state, first, &block);
    }
}

static prt_status run_fourier(prt_step *step)
{
    fourier_state *state = PRT_STATE(step, fourier_state);
    const size_t frames = state->geometry->outer * state->geometry->inner;

    state->step = step;
    prt_simd_split(step, frames, state->together, frames * state->padded * PRT_FFT_CYCLES, transform_frames, state);
    return PRT_OK;
}

/* ---- Tables ---- */

/* The first `count` powers of exp(-2 pi i / length), or NULL. */
static const prt_complex *list_roots(prt_call *call, size_t count, size_t length)
{
    prt_complex *roots = prt_bind_memory(call, count, sizeof *roots);

    for (size_t step = 0; roots && step < count; step++)
        roots[step] = prt_root_of_unity(step, length, false);
    return roots;
}

/* The spectrum is divided by its length, for the sake of the inverse transform that follows it. */
static prt_status make_chirp(prt_call *call, fourier_state *state)
{
    const size_t length = state->length, padded = state->padded;
    prt_complex *chirp = prt_bind_memory(call, length + padded, sizeof *chirp);
    double *memory = prt_bind_memory(call, padded + PRT_MAX_LANES, 4 * sizeof *memory);

    if (!chirp || !memory)
        return prt_out_of_memory(call->error);

    frame_block block = block_at(memory, padded + PRT_MAX_LANES, 1);

    for (size_t index = 0, square = 0; index < length; index++) {
        chirp[index] = prt_root_of_unity(square, 2 * length, false);
        put(block.values, index, prt_conjugate(chirp[index]));
        put(block.values, (padded - index) % padded, prt_conjugate(chirp[index]));
        square = (square + 2 * index + 1) % (2 * length);
    }
    transform_padded(state, &block);
    for (size_t index = 0; index < padded; index++)
        chirp[length + index] = prt_complex_product(get(block.values, index), (prt_complex){1 / (double)padded, 0});
    state->chirp = chirp;
    state->chirp_spectrum = chirp + length;
    return PRT_OK;
}

static prt_status bind_fourier(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_fourier_geometry *geometry = PRT_GEOMETRY(call, prt_fourier_geometry);
    fourier_state *state = PRT_STATE(step, fourier_state);
    const bool is_halved = geometry->input.parts == 1 && !geometry->is_mirrored && geometry->length % 2 == 0;
    const size_t length = geometry->length >> is_halved, padded = prt_factored_length(length);

    *state = (fourier_state){.step = step,
                             .geometry = geometry,
                             .is_halved = is_halved,
                             .length = length,
                             .padded = padded,
                             .together = prt_fft_frames(prt_simd_processor(step), padded),
                             .roots = list_roots(call, padded, padded),
                             .unpacking_roots = list_roots(call, is_halved ? length / 2 + 1 : 1, geometry->length)};
    if (!state->roots || !state->unpacking_roots)
        return prt_out_of_memory(call->error);
    if (padded != length)
        PRT_TRY(make_chirp(call, state));
    state->array_doubles = prt_round_up((padded + 1) * state->together, PRT_MAX_LANES) + PRT_MAX_LANES;
    return prt_simd_reserve(step, prt_saturating_multiply(state->array_doubles, 4 * sizeof(double) / sizeof(float)));
}

const char *prt_simd_claim_fourier(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "fft", .state_size = sizeof(fourier_state), .bind = bind_fourier, .run = run_fourier};

    claim->kernel = &kernel;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(FOURIER, prt_simd_claim_fourier);
