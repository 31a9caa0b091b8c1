/* The reference backend: every operator's own reference kernel, on contiguous tensors. */
#include "backends/backends.h"

static prt_status run_reference(prt_step *step)
{
    return step->call.node->op->run(&step->call);
}

static const char *claim_any(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel reference = {.name = "reference", .run = run_reference};
    const prt_node *node = step->call.node;

    /* The only fused nodes in a plan for the reference are a .tflite file's integer operators. */
    if (!node->op->run || node->epilogue)
        return "the reference runs nodes as they are written";
    /* A reference kernel may read again what its shape rule read. */
    for (size_t i = 0; i < node->input_count; i++)
        if (i < 32 && (node->op->shape_inputs & PRT_INPUT(i)))
            claim->inputs[i].layout = PRT_LAYOUT_CONTIGUOUS;
    claim->kernel = &reference;
    return NULL;
}

const prt_backend prt_backend_ref = {.name = "ref", .claims = {[0 ... PRT_FAMILY_COUNT - 1] = claim_any}};
