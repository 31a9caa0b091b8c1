/* Every operator that is a strided copy, and the binder's reorders. */
#include "backends/opencl/launch/map.h"

static prt_status describe_copy(prt_step *step)
{
    const prt_call *call = &step->call;
    prt_copy copy = {0};

    for (size_t piece = 0; call->node->op->describe_copy(call, piece, &copy); piece++, copy = (prt_copy){0})
        PRT_TRY(prt_cl_add_copy(step, prt_cl_output(step, 0), prt_cl_input(step, copy.input), &copy));
    return PRT_OK;
}

static const prt_cl_kernel copy_kernel = {.base = PRT_CL_BASE("copy", .run = prt_cl_run), .describe = describe_copy};
static const prt_cl_kernel append_kernel = {.base = PRT_CL_BASE("append", .run = prt_cl_run),
                                            .describe = describe_copy};

/* The output is laid out as its largest input, and stored as half only if every input is. */
const char *prt_cl_claim_copy(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    const prt_tensor *output = call->outputs[0], *largest = call->inputs[0];
    prt_type stored = largest->stored;

    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];

        if (input == NULL || claim->inputs[i].layout == PRT_LAYOUT_UNREAD)
            continue;
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
        largest = prt_tensor_count(input) > prt_tensor_count(largest) ? input : largest;
        stored = input->stored == stored ? stored : prt_cl_stored_type(step, output->type);
    }
    if (largest->shape.rank == output->shape.rank)
        prt_cl_request_like(&claim->outputs[0], largest);
    claim->outputs[0].stored = stored;
    claim->updates_in_place = true;
    return prt_cl_accept(step, claim, call->is_in_place != NULL ? &append_kernel : &copy_kernel, PRT_CL_MOVED_TYPES);
}

PRT_CLAIM(COPY, prt_cl_claim_copy);
