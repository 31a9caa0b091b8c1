/* GridSample. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define SAMPLE(padding)                                                                             \
    "input x float32[1,1,1,3] = 1 2 4; input g float32[1,1,5,2] = 0.5 0 1.5 0 -inf 0 nan 0 -4.5 0;" \
    "y = GridSample(x, g) align_corners=1 padding_mode='" padding "';"

Test(sampling, grids_far_outside_the_image)
{
    YIELDS(SAMPLE("zeros") "expect y float32[1,1,1,5] = 3 2 0 0 0");
    YIELDS(SAMPLE("border") "expect y float32[1,1,1,5] = 3 4 1 0 1");
    YIELDS(SAMPLE("reflection") "expect y float32[1,1,1,5] = 3 3 0 0 1.5");
}
