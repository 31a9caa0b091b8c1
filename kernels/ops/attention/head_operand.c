/* Describing a tensor as a stack of matrices, and finding its strides. */
#include "kernels/ops/attention/head_operand.h"

prt_head_operand prt_input_operand(const prt_call *call, size_t index)
{
    return (prt_head_operand){.place = prt_input(call, index) ? PRT_IN_INPUT : PRT_ABSENT, .index = index};
}

prt_head_operand prt_output_operand(const prt_call *call, size_t index)
{
    return (prt_head_operand){.place = prt_output(call, index) ? PRT_IN_OUTPUT : PRT_ABSENT, .index = index};
}

const prt_tensor *prt_operand_tensor(const prt_call *call, const prt_head_operand *operand)
{
    if (operand->place == PRT_IN_INPUT)
        return call->inputs[operand->index];
    return operand->place == PRT_IN_OUTPUT ? call->outputs[operand->index] : NULL;
}

void prt_follow_axis(const prt_call *call, prt_head_operand *operand, size_t axis, size_t own_axis)
{
    const prt_tensor *tensor = prt_operand_tensor(call, operand);

    operand->axes[axis] = (uint8_t)own_axis;
    operand->factors[axis] = tensor && tensor->shape.dims[own_axis] != 1;
}

void prt_follow_last_axes(const prt_call *call, prt_head_operand *operand, size_t batch_rank)
{
    const prt_tensor *tensor = prt_operand_tensor(call, operand);
    size_t own_axis = tensor ? tensor->shape.rank : 0;

    PRT_ASSERT(batch_rank <= PRT_HEAD_BATCH_AXES);
    for (size_t axis = PRT_COLUMN_AXIS; axis >= PRT_ROW_AXIS && own_axis > 0; axis--)
        prt_follow_axis(call, operand, axis, --own_axis);
    for (size_t axis = batch_rank; axis-- > 0 && own_axis > 0;)
        prt_follow_axis(call, operand, axis, --own_axis);
}

prt_head_operand prt_heads_operand(prt_head_operand tensor, const prt_heads *layout)
{
    static const uint8_t packed[] = {[PRT_HEAD_AXIS] = 2, [PRT_ROW_AXIS] = 1, [PRT_COLUMN_AXIS] = 2};
    static const uint8_t apart[] = {[PRT_HEAD_AXIS] = 1, [PRT_ROW_AXIS] = 2, [PRT_COLUMN_AXIS] = 3};
    int64_t *factors = tensor.factors;

    for (size_t axis = 0; axis < PRT_OPERAND_AXES; axis++)
        tensor.axes[axis] = layout->is_packed ? packed[axis] : apart[axis];
    factors[PRT_ITEM_AXIS] = factors[PRT_ROW_AXIS] = factors[PRT_COLUMN_AXIS] = 1;
    factors[PRT_HEAD_AXIS] = layout->is_packed ? (int64_t)layout->size : 1;
    if (tensor.place == PRT_IN_WORKSPACE) {
        factors[PRT_ROW_AXIS] = (int64_t)layout->size;
        factors[PRT_HEAD_AXIS] = (int64_t)(layout->length * layout->size);
        factors[PRT_ITEM_AXIS] = (int64_t)(layout->heads * layout->length * layout->size);
    }
    return tensor;
}

void prt_group_heads(prt_head_operand *operand, size_t group)
{
    operand->axes[PRT_GROUP_AXIS] = operand->axes[PRT_HEAD_AXIS];
    operand->factors[PRT_GROUP_AXIS] = operand->factors[PRT_HEAD_AXIS];
    operand->factors[PRT_HEAD_AXIS] *= (int64_t)group;
}

static int64_t stride_of(const prt_head_operand *operand, const prt_tensor *tensor, size_t axis)
{
    if (operand->place == PRT_ABSENT || operand->factors[axis] == 0)
        return 0;
    return operand->factors[axis] * (tensor ? tensor->strides[operand->axes[axis]] : 1);
}

prt_head_strides prt_operand_strides(const prt_call *call, const prt_head_operand *operand)
{
    const prt_tensor *tensor = prt_operand_tensor(call, operand);
    prt_head_strides strides = {.first = operand->first,
                                .row = stride_of(operand, tensor, PRT_ROW_AXIS),
                                .column = stride_of(operand, tensor, PRT_COLUMN_AXIS)};

    if (tensor && operand->first != 0)
        strides.first *= tensor->strides[tensor->shape.rank - 1];
    for (size_t axis = 0; axis < PRT_HEAD_BATCH_AXES; axis++)
        strides.batch[axis] = stride_of(operand, tensor, axis);
    return strides;
}

prt_layout_request prt_request_operand_rows(const prt_call *call, const prt_head_operand *operand)
{
    const prt_tensor *tensor = prt_operand_tensor(call, operand);
    const size_t axis = operand->axes[PRT_COLUMN_AXIS];

    if (operand->factors[PRT_COLUMN_AXIS] == 0 || tensor->strides[axis] == 1)
        return (prt_layout_request){.layout = PRT_LAYOUT_ANY};
    if (axis + 2 == tensor->shape.rank)
        return prt_request_transposed(tensor);
    return (prt_layout_request){.layout = PRT_LAYOUT_CONTIGUOUS};
}

prt_head_data prt_locate_operand(const prt_call *call, const prt_head_operand *operand, const prt_head_data *workspace)
{
    const prt_tensor *tensor = prt_operand_tensor(call, operand);
    prt_head_data found = {.strides = prt_operand_strides(call, operand)};

    if (operand->place != PRT_ABSENT) {
        found.data = tensor ? tensor->data : workspace->data;
        found.type = tensor ? tensor->stored : workspace->type;
    }
    return found;
}
