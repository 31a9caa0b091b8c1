/* DFT and STFT: one launch for each factor of the length. */
#include "kernels/ops/signal/fourier.h"

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/signal/fft.h"

/* Small factors are joined up to the first of these. The second bounds a prime's direct sums. */
enum { USUAL_RADIX = 32, MAX_RADIX = 4096 };

/* The largest factor up to USUAL_RADIX, or else the smallest one above it. */
static size_t next_radix(size_t rest)
{
    size_t radix = USUAL_RADIX;

    while (radix > 1 && rest % radix != 0)
        radix--;
    if (radix > 1 || rest == 1)
        return radix;
    for (radix = USUAL_RADIX; radix <= MAX_RADIX && rest % radix != 0;)
        radix++;
    return radix;
}

static prt_status upload_roots(prt_step *step, prt_cl_slot *table)
{
    const prt_fourier_geometry *geometry = PRT_GEOMETRY(&step->call, prt_fourier_geometry);
    float *roots = prt_allocate(step->allocator, 2 * geometry->length, sizeof *roots);

    if (!roots)
        return prt_out_of_memory(step->call.error);
    for (size_t i = 0; i < geometry->length; i++) {
        const prt_complex root = prt_root_of_unity(i, geometry->length, geometry->is_inverse);

        roots[2 * i] = (float)root.real;
        roots[2 * i + 1] = (float)root.imaginary;
    }

    const prt_status status = prt_cl_upload_table(step, roots, 2 * geometry->length, table);
    prt_release(step->allocator, roots);
    table->stored = PRT_FLOAT32;
    return status;
}

static prt_cl_frames on_device(prt_frames frames)
{
    return (prt_cl_frames){frames.parts, frames.samples, frames.outer_step, frames.inner_step, frames.sample_step};
}

static prt_status describe_fourier(prt_step *step)
{
    const prt_fourier_geometry *geometry = PRT_GEOMETRY(&step->call, prt_fourier_geometry);
    const size_t length = geometry->length, frames = geometry->outer * geometry->inner;
    const prt_frames between = {2, length, geometry->inner * length, length, 1};
    prt_cl_fourier_args args = {.length = length,
                                .inner = geometry->inner,
                                .span = 1,
                                .has_window = geometry->has_window,
                                .is_mirrored = geometry->is_mirrored,
                                .source = on_device(geometry->input)};
    prt_cl_slot source = prt_cl_input(step, 0), spare = {0}, roots;
    size_t rest = length;

    PRT_TRY(upload_roots(step, &roots));
    do {
        const size_t radix = next_radix(rest);
        const bool is_last = radix == rest;

        args.radix = radix;
        rest = is_last ? 1 : rest / radix;
        if (!is_last && spare.place != PRT_CL_WORKSPACE)
            spare = prt_cl_workspace(step, PRT_FLOAT32, 2 * frames * length);

        const prt_cl_slot target = is_last ? prt_cl_output(step, 0) : spare;
        prt_cl_builder builder;

        args.target = on_device(is_last ? geometry->output : between);
        args.scale = is_last && geometry->is_inverse ? 1 / (float)length : 1;
        prt_cl_begin(&builder, step, &prt_cl_file_fourier);
        builder.width = 1;
        builder.launch.item_cost = 16 * (uint64_t)args.radix;
        prt_cl_tensor(&builder, "target", target);
        prt_cl_tensor(&builder, "source", source);
        prt_cl_tensor(&builder, "window", args.has_window ? prt_cl_input(step, PRT_FOURIER_WINDOW) : roots);
        prt_cl_tensor(&builder, "roots", roots);
        PRT_TRY(prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, frames * args.target.samples, &args, sizeof args));
        spare = source;
        source = target;
        args.span *= args.radix;
        args.source = args.target;
        args.has_window = args.is_mirrored = false;
    } while (rest > 1);
    return PRT_OK;
}

const char *prt_cl_claim_fourier(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("fft", .run = prt_cl_run), .describe = describe_fourier};
    const prt_fourier_geometry *geometry = PRT_GEOMETRY(&step->call, prt_fourier_geometry);

    if (geometry->length == 0 ||
        (double)geometry->outer * (double)geometry->inner * (double)geometry->length > 0.5 * PRT_CL_MAX_ELEMENTS)
        return "the device kernel takes 1 to 2^29 samples in all";
    for (size_t rest = geometry->length; rest > 1; rest /= next_radix(rest))
        if (next_radix(rest) > MAX_RADIX)
            return "the length has a prime factor over 4096";
    return prt_cl_accept(step, claim, &kernel, PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT16));
}

PRT_CLAIM(FOURIER, prt_cl_claim_fourier);
