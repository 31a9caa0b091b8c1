/* NonZero: the coordinates of the elements that are not zero. compress.h describes its family. */
#include "kernels/ops/common/deferred.h"

static bool is_set(const prt_tensor *tensor, size_t index)
{
    switch (tensor->type) {
    case PRT_STRING:
        return ((const prt_string *)tensor->data)[index].length > 0;
    case PRT_COMPLEX64:
    case PRT_COMPLEX128: {
        const prt_type part = tensor->type == PRT_COMPLEX64 ? PRT_FLOAT32 : PRT_FLOAT64;

        return prt_load_double(tensor->data, part, 2 * index) != 0 ||
               prt_load_double(tensor->data, part, 2 * index + 1) != 0;
    }
    default:
        return prt_get_double(tensor, index) != 0;
    }
}

static size_t count_set(const prt_tensor *tensor, size_t end)
{
    size_t count = 0;

    for (size_t i = 0; i < end; i++)
        count += is_set(tensor, i);
    return count;
}

static prt_status run_non_zero(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const size_t found = count_set(input, prt_tensor_count(input));
    int64_t index[PRT_MAX_RANK] = {0};

    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)input->shape.rank, (int64_t)found}}));

    int64_t *coordinates = call->outputs[0]->data;
    for (size_t element = 0, column = 0; column < found; element++, prt_next_index(&input->shape, index)) {
        if (!is_set(input, element))
            continue;
        for (size_t axis = 0; axis < input->shape.rank; axis++)
            coordinates[axis * found + column] = index[axis];
        column++;
    }
    return PRT_OK;
}

static prt_status describe_largest_non_zero(prt_call *call, size_t max_count)
{
    const prt_tensor *input = call->inputs[0];

    return prt_set_output(
        call, 0, PRT_INT64,
        &(prt_shape){2, {(int64_t)input->shape.rank, (int64_t)PRT_MIN(prt_tensor_count(input), max_count)}});
}

PRT_OPERATOR(onnx, NonZero, .since = 9, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_NON_ZERO,
             .flags = PRT_EXACT | PRT_DISCONTINUOUS, .min_inputs = 1, .max_inputs = 1, .infer = prt_infer_deferred,
             .run = run_non_zero, .describe_largest = describe_largest_non_zero);
