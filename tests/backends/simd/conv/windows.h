/* Seeded windows for the tests of convolutions and pools. */
#ifndef TESTS_BACKENDS_SIMD_CONV_WINDOWS_H
#define TESTS_BACKENDS_SIMD_CONV_WINDOWS_H

#include "tests/backends/simd/sweep.h"

typedef struct window {
    int height, width;
    char kernel[16], attributes[128];
} window;

/* Any window that fits its input once padded. */
window draw_window(uint64_t *seed, int largest_pad);

#endif
