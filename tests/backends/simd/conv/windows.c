/* Seeded windows for the tests of convolutions and pools. */
#include "tests/backends/simd/conv/windows.h"

#include <stdio.h>

window draw_window(uint64_t *seed, int largest_pad)
{
    int kernel[2], dilation[2], pads[4];
    window drawn;

    for (int axis = 0; axis < 2; axis++) {
        kernel[axis] = draw_between(seed, 1, 4);
        dilation[axis] = DRAW(seed, 1, 1, 1, 2);
        pads[axis] = draw_between(seed, 0, PRT_MIN(largest_pad, kernel[axis] * largest_pad - 1));
        pads[2 + axis] = draw_between(seed, 0, PRT_MIN(largest_pad, kernel[axis] * largest_pad - 1));
    }
    drawn.height = (kernel[0] - 1) * dilation[0] + draw_between(seed, 1, 7);
    drawn.width = (kernel[1] - 1) * dilation[1] + draw_between(seed, 1, 20);
    snprintf(drawn.kernel, sizeof drawn.kernel, "%d,%d", kernel[0], kernel[1]);
    snprintf(drawn.attributes, sizeof drawn.attributes, "strides=[%d,%d] dilations=[%d,%d] pads=[%d,%d,%d,%d]",
             DRAW(seed, 1, 1, 2, 3), DRAW(seed, 1, 1, 2, 3), dilation[0], dilation[1], pads[0], pads[1], pads[2],
             pads[3]);
    return drawn;
}
