/* Random tensors that fill a part of a range, and whose neighbouring elements are alike, as in a photograph. */
#ifndef BENCH_INPUTS_TEXTURE_H
#define BENCH_INPUTS_TEXTURE_H

#include "bench/inputs/calibrated_range.h"

typedef struct texture {
    double correlation; /* of neighbours along each axis; 0 gives white noise */
    double contrast;    /* six standard deviations, as a share of the range */
    double level;       /* the mean, from 0 at the low end of the range to 1 at the high end */
} texture;

/* Values beyond the range are clamped to it. An integer tensor gets the nearest integers. */
void fill_with_texture(prt_tensor *tensor, texture look, interval range, uint64_t *state);

#endif
