/* Finding the sum within an integer GEMM that has a residual. */
#include "kernels/ops/quantized/residual.h"

void prt_describe_residual_sum(const prt_call *fused, prt_residual_sum *sum)
{
    const prt_node *node = fused->node->parts[1];

    PRT_ASSERT(node->input_count == fused->node->extra_count && node->input_count <= PRT_COUNT(sum->inputs));
    *sum = (prt_residual_sum){.call = *fused};
    for (size_t index = 0; index < node->input_count; index++)
        sum->inputs[index] = fused->inputs[fused->input_count + index];
    sum->call.node = node;
    sum->call.params = node->params;
    sum->call.inputs = sum->inputs;
    sum->call.input_count = node->input_count;
    sum->operand = sum->inputs[0] ? 0 : 1;
    sum->position = fused->input_count + prt_operand_position(&sum->call, sum->operand);
    sum->inputs[prt_operand_position(&sum->call, 1 - sum->operand)] = fused->outputs[0];
}
