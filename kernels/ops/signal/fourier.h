/* PRT_FAMILY_FOURIER: DFT and STFT, as one Fourier transform for each of some frames of input 0. A sample is a real
 * part, and perhaps an imaginary part after it. The places of samples are counted in samples. */
#ifndef PRT_KERNELS_OPS_SIGNAL_FOURIER_H
#define PRT_KERNELS_OPS_SIGNAL_FOURIER_H

#include "runtime/interface/operator.h"

/* STFT's optional input, which multiplies each frame. */
enum { PRT_FOURIER_WINDOW = 2 };

/* Sample i of frame (outer, inner) is at outer * outer_step + inner * inner_step + i * sample_step. */
typedef struct prt_frames {
    size_t parts, samples;
    size_t outer_step, inner_step, sample_step;
} prt_frames;

/* An input frame is cut, or padded with zeros, to `length` samples. An output frame has the first of the results. An
 * inverse transform is divided by its length. */
typedef struct prt_fourier_geometry {
    size_t length, outer, inner;
    bool is_inverse, has_window;
    bool is_mirrored; /* the samples past length / 2 are the conjugates of those before it */
    prt_frames input, output;
} prt_fourier_geometry;

static inline size_t prt_frame_start(const prt_fourier_geometry *geometry, const prt_frames *frames, size_t frame)
{
    return frame / geometry->inner * frames->outer_step + frame % geometry->inner * frames->inner_step;
}

#endif
