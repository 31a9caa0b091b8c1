/* ONNX models for tests, written as text. Statements end at a newline or a semicolon:
 *
 *     opset 17                              the default is 21
 *     import com.microsoft 1
 *     input x float32[1,n=3,8]              n is open in the file, and is fed with length 3
 *     input i int64[2] = 0 1                given elements; otherwise they are seeded:
 *     const w float32[8,3] ~ 0.5 2          uniform in a range, by default -1 to 1, or 0 to 3 for integers
 *     y = Conv(x, w) pads=[1,1] group=2     also alpha=0.5, scales=[1.0,2.0], mode='linear', names=['a','b'],
 *     second: a, , c = Split(y, , z)            value=<float32[1] = 3> and body={ input t; ...; output u }
 *     z = com.microsoft:Gelu(y)
 *     output y z
 *     expect c float32[2] = 1 nan           an output, with the elements that it should have
 *
 * A mistake in the text fails the test. */
#ifndef TESTS_SUPPORT_MODEL_TEXT_H
#define TESTS_SUPPORT_MODEL_TEXT_H

#include "bench/common/heap.h"

typedef struct named_tensor {
    const char *name;
    prt_tensor tensor;
} named_tensor;

typedef struct test_model {
    prt_region region;
    const char *text;
    const void *bytes;
    size_t size;
    named_tensor *inputs, *expected;
    size_t input_count, expected_count;
} test_model;

test_model *model_from_text(const char *format, ...) PRT_PRINTF(1);
void free_test_model(test_model *model);

/* `count` copies of some statements, to make a chain from v0. In copy N, @ becomes vN and # the value before it. */
const char *repeat_text(prt_region *region, const char *statements, int count);

#endif
