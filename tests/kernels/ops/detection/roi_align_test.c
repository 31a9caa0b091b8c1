/* RoiAlign. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define REGION(corners, image)                                                                          \
    "input x float32[1,1,1,4] = 0 1 2 3; input r float32[1,4] = " corners "; input b int64[1] = " image \
    "; y = RoiAlign(x, r, b);"

Test(sampling, roi_align_shifts_by_half_a_pixel_from_opset_16)
{
    YIELDS("opset 10;" REGION("1 0 3 1", "0") "expect y float32[1,1,1,1] = 2");
    YIELDS("opset 16;" REGION("1 0 3 1", "0") "expect y float32[1,1,1,1] = 1.5");
    STOPS(INVALID_INPUT, "index 1", REGION("1 0 3 1", "1") "output y");
    STOPS(INVALID_INPUT, "too large", REGION("0 0 1e30 1", "0") "output y");
}
