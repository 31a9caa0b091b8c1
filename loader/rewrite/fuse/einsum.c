/* An Einsum that is a batched matrix multiplication runs as a MatMul, on every backend. */
#include "kernels/ops/linalg/einsum.h"

#include "loader/rewrite/rewrites.h"

prt_status prt_lower_einsum(prt_editor *editor, const prt_node *anchor)
{
    prt_batched_matmul_params params;

    if (!prt_node_is(anchor, "Einsum"))
        return PRT_OK;

    /* Either input may be the left operand. */
    for (size_t first = 0; first < 2; first++) {
        if (!prt_einsum_is_matmul(anchor, first, &params) || anchor->inputs[1] == PRT_NO_VALUE)
            continue;

        const prt_node proposal = {.op = &prt_operator_internal_BatchedMatMul,
                                   .params = prt_keep(editor, &params, sizeof params),
                                   .inputs = (prt_value_id[]){anchor->inputs[first], anchor->inputs[1 - first]},
                                   .input_count = 2,
                                   .rewrite = "einsum"};

        return proposal.params ? prt_replace(editor, &proposal, &anchor, 1) : prt_out_of_memory(editor->error);
    }
    return PRT_OK;
}
