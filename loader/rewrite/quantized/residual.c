/* Making an 8-bit sum the end of the integer convolution or GEMM that gives one of its operands. That saves the device
 * a launch and a pass over memory. No CPU kernel takes such a step, so other plans are left as they are. */
#include "kernels/ops/quantized/residual.h"

#include <string.h>

#include "kernels/ops/quantized/integer_gemm.h"
#include "loader/rewrite/rewrites.h"

enum { SUM_INPUTS = 2 * PRT_OPERAND_INPUTS + PRT_RESULT_INPUTS };

/* The sum must pass its own shape rule, and change neither the shape nor the type. */
static bool residual_fits(const prt_call *call)
{
    const prt_node *gemm = call->node->parts[0];
    const prt_tensor *output = call->outputs[0];
    prt_tensor total = {0}, *outputs[] = {&total};
    prt_residual_sum sum;

    prt_describe_residual_sum(call, &sum);
    sum.call.outputs = outputs;
    if (sum.call.node->op->infer(&sum.call) != PRT_OK || total.type != output->type)
        return false;
    return prt_shape_equal(&call->inputs[sum.position]->shape, &output->shape) &&
           (!gemm->precondition || gemm->precondition(call));
}

/* The private integer GEMM that gives an operand, or NULL. */
static const prt_node *gemm_behind(const prt_editor *editor, prt_value_id operand)
{
    const prt_node *node = prt_private_producer(editor, operand);

    if (!prt_node_in_family(node, PRT_FAMILY_INTEGER_CONV) && !prt_node_in_family(node, PRT_FAMILY_INTEGER_MATMUL))
        return NULL;
    return node->extra_count == 0 && node->input_count <= PRT_QGEMM_OPERAND_COUNT ? node : NULL;
}

prt_status prt_fuse_quantized_residual(prt_editor *editor, const prt_node *anchor)
{
    if (editor->plan->options.backend != PRT_BACKEND_GPU || !prt_node_in_family(anchor, PRT_FAMILY_INTEGER_BINARY) ||
        anchor->precondition || PRT_NODE_PARAMS(anchor, prt_integer_params)->function == PRT_INTEGER_MULTIPLY)
        return PRT_OK;

    const prt_value_id operands[] = {anchor->inputs[0], prt_input_id(anchor, PRT_OPERAND_INPUTS)};
    const prt_node *gemms[] = {gemm_behind(editor, operands[0]), gemm_behind(editor, operands[1])};

    if (gemms[0] == gemms[1] || operands[1] == PRT_NO_VALUE)
        return PRT_OK;

    /* Of two candidates the later is taken, so that the other's result is ready when it runs. */
    const bool is_second_later = editor->values[operands[1]].producer > editor->values[operands[0]].producer;
    const size_t side = !gemms[0] || (gemms[1] && is_second_later) ? 1 : 0;
    const prt_node *gemm = gemms[side];
    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT + SUM_INPUTS];
    prt_node proposal = *gemm;

    PRT_ASSERT(anchor->input_count <= SUM_INPUTS);
    memcpy(inputs, gemm->inputs, gemm->input_count * sizeof *inputs);
    for (size_t index = 0; index < anchor->input_count; index++) {
        const bool is_result = index == side * PRT_OPERAND_INPUTS;

        /* A file may also use the result as a zero point. */
        if (!is_result && anchor->inputs[index] == operands[side])
            return PRT_OK;
        inputs[gemm->input_count + index] = is_result ? PRT_NO_VALUE : anchor->inputs[index];
    }
    proposal.inputs = inputs;
    proposal.extra_count = anchor->input_count;
    proposal.rewrite = "quantized residual";
    proposal.precondition = residual_fits;
    return prt_replace(editor, &proposal, (const prt_node *[]){gemm, anchor}, 2);
}
