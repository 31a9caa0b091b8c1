/* MaxRoiPool. Expected values are ONNX Runtime's, or follow from the specification. */
#include "tests/kernels/ops/on_ref.h"

Test(pool, regions)
{
    GIVES("opset 13;"
          "input x float32[2,1,3,4] = 0.2 0.5 -0.3 0.6 0.9 -0.8 0.1 -0.2 -0.9 -0.8 -0.4 -0.6 0.4 -0.5 0.2 0.7 0 -0.7 "
          "-0.8 -0.4 -0.2 0 -0.4 0.7; input r float32[2,5] = 1 0 0 5 3 0 -4 1 3 9;"
          "y = MaxRoiPool(x, r) pooled_shape=[2,2] spatial_scale=0.5;"
          "expect y float32[2,1,2,2] = 0.4 0.7 0 0.7 0.9 0.9 0 0");
    REFUSES(INVALID_INPUT, "names image 2",
            "input x float32[2,1,3,4]; input r float32[1,5] = 2 0 0 1 1; y = MaxRoiPool(x, r) pooled_shape=[1,1];"
            "output y");
}
