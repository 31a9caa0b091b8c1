/* The end of a claim on quantized tensors. */
#include "backends/opencl/ops/quantized/int8.h"

#include "kernels/ops/quantized/qlinear.h"

const char *prt_cl_accept_integer(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *refusal = prt_integer_refusal(call);

    for (size_t index = 0; index < call->input_count; index++)
        if (!prt_is_operand_position(call, index))
            claim->inputs[index].layout = PRT_LAYOUT_UNREAD;
    return refusal ? refusal : prt_cl_accept(step, claim, kernel, PRT_BYTE_TYPES);
}
