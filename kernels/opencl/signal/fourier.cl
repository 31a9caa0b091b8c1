/* One pass of Stockham's FFT: an item is one sample of the target, which sums `radix` samples of the source. The passes
 * before it have made transforms of length `span`. kernels/ops/signal/fourier.h explains the frames. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_frames {
    unsigned parts, samples;
    unsigned outer_step, inner_step, sample_step;
} prt_cl_frames;

typedef struct prt_cl_fourier_args {
    unsigned length, inner, span, radix;
    unsigned has_window, is_mirrored;
    float scale;
    prt_cl_frames source, target;
} prt_cl_fourier_args;

#define PLACE(frames, sample) \
    ((outer * (frames).outer_step + inner * (frames).inner_step + (sample) * (frames).sample_step) * (frames).parts)

/* `roots` has the real and the imaginary part of each of the length's roots of unity. */
KERNEL fourier(uint items, prt_cl_fourier_args args, OUTPUT(target), INPUT(source), INPUT(window), INPUT(roots))
{
    FOR_EACH_ITEM(item) {
        uint outer = item;
        const uint sample = take_coordinate(&outer, args.target.samples), inner = take_coordinate(&outer, args.inner);
        const uint next_span = args.span * args.radix, root_step = sample % next_span * (args.length / next_span);
        uint term = sample / next_span * args.span + sample % args.span, root = 0;
        float real = 0, imaginary = 0;

        for (; term < args.length; term += args.length / args.radix) {
            const bool is_conjugate = args.is_mirrored && term > args.length / 2;
            const uint index = is_conjugate ? args.length - term : term;

            if (index < args.source.samples) {
                const float weight = args.has_window ? LOAD(window, index) : 1;
                const float a = LOAD(source, PLACE(args.source, index)) * weight;
                const float stored = args.source.parts == 2 ? LOAD(source, PLACE(args.source, index) + 1) * weight : 0;
                const float b = is_conjugate ? -stored : stored;
                const float cosine = LOAD(roots, 2 * root), sine = LOAD(roots, 2 * root + 1);

                real += a * cosine - b * sine;
                imaginary += a * sine + b * cosine;
            }
            root += root_step;
            root -= root >= args.length ? args.length : 0;
        }
        STORE(target, PLACE(args.target, sample), real * args.scale);
        if (args.target.parts == 2)
            STORE(target, PLACE(args.target, sample) + 1, imaginary * args.scale);
    }
}
