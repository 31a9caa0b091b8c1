/* Edge cases of pools, PRelu, reductions and Resize, on every backend. Expected values are ONNX Runtime's. */
#include "tests/support/run.h"

#define RAMP "input x float32[1,1,1,6] = 0 1 2 3 4 5;"

static const char *const models[] = {
    /* A pool's window that is a little too long gives one output, or with a stride of 1 none. */
    RAMP "y = MaxPool(x) kernel_shape=[1,7] strides=[1,2]; z = AveragePool(x) kernel_shape=[2,7] strides=[2,2];"
         "e = MaxPool(x) kernel_shape=[1,7];"
         "expect y float32[1,1,1,1] = 5; expect z float32[1,1,1,1] = 2.5; expect e float32[1,1,1,0]",
    /* ceil_mode applies under VALID. */
    RAMP "y = MaxPool(x) kernel_shape=[1,3] strides=[1,2] auto_pad='VALID' ceil_mode=1;"
         "expect y float32[1,1,1,3] = 2 4 5",
    /* The taps of a dilated window can all miss the input. */
    "input x float32[1,1,1,2] = 3 4; y = AveragePool(x) kernel_shape=[2,1] dilations=[2,1] pads=[1,0,1,0];"
    "expect y float32[1,1,1,2] = 0 0",
    /* PRelu's input stretches to its slope. */
    "input x float32[2,1] = -1 2; const s float32[3] = 1 2 3; y = PRelu(x, s); expect y float32[2,3] = -1 -2 -3 2 2 2",
    /* A scalar has an axis to reduce. */
    "input x float32[] = -3; y = ArgMin(x) axis=-1; expect y int64[] = 0",
    "input x float32[] = -3; const a int64[1] = -1; y = ReduceL2(x, a); expect y float32[] = 3",
    /* An infinity stays one under an antialiasing filter, and stays within its window. */
    "input x float32[1,1,1,8] = inf 1 1 1 1 1 1 -inf; const s int64[4] = 1 1 1 3;"
    "y = Resize(x, , , s) mode='linear' antialias=1 exclude_outside=1; expect y float32[1,1,1,3] = inf 1 -inf",
    /* A scale that changes no length copies. Beside another that does, it interpolates, unless it antialiases. */
    "input x float32[1,1,1,3] = 0 11 22; const near float32[4] = 1 1 1 1.1; const both float32[4] = 1 1 2 1.1;"
    "a = Resize(x, , near) mode='linear'; b = Resize(x, , both) mode='linear';"
    "c = Resize(x, , both) mode='linear' antialias=1; expect a float32[1,1,1,3] = 0 11 22;"
    "expect b float32[1,1,2,3] = 0 9.5 19.5 0 9.5 19.5; expect c float32[1,1,2,3] = 0 11 22 0 11 22",
};

static void expect_all(prt_backend_choice backend)
{
    for (size_t i = 0; i < PRT_COUNT(models) && can_test(backend); i++)
        expect_outputs(options_for(backend), model_from_text("%s", models[i]));
}

Test(edge_cases, on_the_processor)
{
    expect_all(PRT_BACKEND_REF);
    expect_all(PRT_BACKEND_CPU);
    expect_all(PRT_BACKEND_XNNPACK);
}

Test(gpu_edge_cases, on_the_device)
{
    expect_all(PRT_BACKEND_GPU);
}

Test(edge_cases, a_window_far_too_long_is_refused)
{
    expect_refusal(options_for(PRT_BACKEND_REF), PRT_INVALID_MODEL, "the window spans 8",
                   model_from_text(RAMP "y = MaxPool(x) kernel_shape=[1,8]; output y"));
}
