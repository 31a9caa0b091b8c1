/* Det. */
#include "tests/kernels/ops/on_ref.h"

Test(determinant, pivots_and_singular_matrices)
{
    GIVES("input x float32[2,3,3] = 0 2 1 3 0 0 1 1 4  1 2 3 2 4 6 0 0 1; y = Det(x); expect y float32[2] = -21 0");
    GIVES("input x float32[0,0]; y = Det(x); expect y float32[] = 1");
    REFUSES(INVALID_MODEL, "must be square", "input x float32[2,3]; y = Det(x); output y");
}
