/* StringConcat. */
#include <string.h>

#include "kernels/ops/common/expect.h"

static prt_status infer_concat(prt_call *call)
{
    const prt_shape *left = &call->inputs[0]->shape, *right = &call->inputs[1]->shape;
    prt_shape shape;

    PRT_TRY(prt_expect_like_first(call, 1, "Y"));
    if (!prt_shape_broadcast(left, right, &shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s does not broadcast with %s",
                        prt_shape_text(left).text, prt_shape_text(right).text);
    return prt_set_output(call, 0, PRT_STRING, &shape);
}

static prt_string broadcast_element(const prt_tensor *input, const prt_shape *shape, const int64_t *index)
{
    int64_t strides[PRT_MAX_RANK], offset = 0;

    prt_broadcast_strides(input, shape, strides);
    for (size_t axis = 0; axis < shape->rank; axis++)
        offset += index[axis] * strides[axis];
    return ((const prt_string *)input->data)[offset];
}

static prt_status run_concat(prt_call *call)
{
    const prt_shape *shape = &call->outputs[0]->shape;
    prt_string *joined = call->outputs[0]->data;
    int64_t index[PRT_MAX_RANK] = {0};

    do {
        const prt_string left = broadcast_element(call->inputs[0], shape, index);
        const prt_string right = broadcast_element(call->inputs[1], shape, index);
        char *text = prt_run_memory(call, left.length + right.length + 1, 1);

        if (!text)
            return prt_out_of_memory(call->error);
        if (left.length)
            memcpy(text, left.text, left.length);
        if (right.length)
            memcpy(text + left.length, right.text, right.length);
        *joined++ = (prt_string){text, left.length + right.length};
    } while (prt_next_index(shape, index));
    return PRT_OK;
}

PRT_OPERATOR(onnx, StringConcat, .since = 20, .flags = PRT_EXACT, .types = PRT_TYPE(PRT_STRING), .min_inputs = 2,
             .max_inputs = 2, .infer = infer_concat, .run = run_concat);
