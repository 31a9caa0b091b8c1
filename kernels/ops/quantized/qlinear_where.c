/* com.microsoft's QLinearWhere, which requantizes each operand through a table. */
#include "kernels/ops/quantized/qlinear.h"

static prt_status infer_where(prt_call *call)
{
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_check_qlinear(call));
    for (size_t operand = 0; operand < 2; operand++)
        if (!prt_shape_broadcast(&shape, &prt_operand(call, operand)->shape, &shape))
            return prt_fail(call->error, PRT_INVALID_MODEL, "the condition and the inputs do not broadcast");
    return prt_describe_qlinear_output(call, &shape);
}

static prt_status run_where(prt_call *call)
{
    const prt_shape *shape = &call->outputs[0]->shape;
    uint8_t *output = call->outputs[0]->data;
    uint8_t tables[2][PRT_LOOKUP_SIZE];
    int64_t index[PRT_MAX_RANK] = {0};

    PRT_TRY(prt_check_qlinear_scales(call));
    prt_fill_lookup(call, 0, tables[0]);
    prt_fill_lookup(call, 1, tables[1]);
    do {
        const size_t operand = prt_broadcast_integer(call->inputs[0], shape, index) ? 0 : 1;

        *output++ = tables[operand][(uint8_t)prt_broadcast_integer(prt_operand(call, operand), shape, index)];
    } while (prt_next_index(shape, index));
    return PRT_OK;
}

PRT_OPERATOR(microsoft, QLinearWhere, .since = 1, .flags = PRT_EXACT, .types = PRT_TYPE(PRT_BOOL), .min_inputs = 9,
             .max_inputs = 9, .params_size = sizeof(prt_integer_params), .infer = infer_where, .run = run_where);
