/* ReverseSequence: reverses the first few time steps of each sample in a batch. Its parameter is the batch's axis, as a
 * size_t. */
#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/index/gather.h"

static prt_status parse_reverse_sequence(prt_parse *parse)
{
    const bool batch_axis = prt_attribute_flag(parse, "batch_axis", true);

    if (batch_axis == prt_attribute_flag(parse, "time_axis", false))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "batch_axis and time_axis must differ");
    *(size_t *)parse->params = batch_axis;
    return PRT_OK;
}

static prt_status infer_reverse_sequence(prt_call *call)
{
    const prt_shape *shape = &call->inputs[0]->shape;
    const size_t batch_axis = *PRT_PARAMS(call, size_t);

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, PRT_MAX_RANK));
    PRT_TRY(prt_expect_type(call, 1, "sequence_lens", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_shape(call, call->inputs[1], "sequence_lens", &(prt_shape){1, {shape->dims[batch_axis]}}));
    return prt_set_output(call, 0, call->inputs[0]->type, shape);
}

static prt_status run_reverse_sequence(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const size_t batch_axis = *PRT_PARAMS(call, size_t), time_axis = 1 - batch_axis;
    const size_t step_bytes = prt_shape_product(&input->shape, 2, input->shape.rank) * prt_type_size(input->type);
    const int64_t steps = input->shape.dims[time_axis], strides[2] = {input->shape.dims[1], 1};

    for (int64_t sample = 0; sample < input->shape.dims[batch_axis]; sample++) {
        const int64_t length = prt_index_at(call->inputs[1], (size_t)sample), first = sample * strides[batch_axis];

        if (length < 0 || length > steps)
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "sequence_lens holds %" PRId64 ", but there are %" PRId64 " time steps", length, steps);
        for (int64_t step = 0; step < steps; step++) {
            const int64_t source = step < length ? length - 1 - step : step;

            memcpy((char *)call->outputs[0]->data + (size_t)(first + step * strides[time_axis]) * step_bytes,
                   (const char *)input->data + (size_t)(first + source * strides[time_axis]) * step_bytes, step_bytes);
        }
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, ReverseSequence, .since = 10, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_REVERSE_SEQUENCE,
             .flags = PRT_EXACT, .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(size_t),
             .parse = parse_reverse_sequence, .infer = infer_reverse_sequence, .run = run_reverse_sequence);
