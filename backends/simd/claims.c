/* The refusals that the float32 kernels share, and each worker's scratch memory. */
#include "backends/simd/claims.h"

const char *prt_simd_refuse_unless_floats(const prt_step *step)
{
    const prt_call *call = &step->call;

    for (size_t index = 0; index < call->input_count; index++) {
        const prt_tensor *input = call->inputs[index];

        if (!input || (index < 32 && (call->node->op->shape_inputs & PRT_INPUT(index))))
            continue;
        if (input->type != PRT_FLOAT32)
            return "the simd kernel is for float32";
        if (prt_tensor_count(input) == 0)
            return "an input is empty";
    }
    if (call->outputs[0]->type != PRT_FLOAT32)
        return "the simd kernel is for float32";
    return prt_tensor_count(call->outputs[0]) == 0 ? "the output is empty" : NULL;
}

const char *prt_simd_refuse_unless_bare(const prt_step *step)
{
    return step->call.node->epilogue ? "the simd kernel takes no epilogue" : prt_simd_refuse_unless_floats(step);
}

prt_status prt_simd_reserve(prt_step *step, size_t floats)
{
    const size_t each =
        prt_saturating_add(prt_saturating_multiply(floats, sizeof(float)), PRT_SLACK + PRT_ALIGNMENT - 1);
    const size_t bytes = prt_saturating_multiply(each / PRT_ALIGNMENT * PRT_ALIGNMENT, prt_worker_count(&step->call));

    if (bytes > PTRDIFF_MAX)
        return prt_out_of_memory(step->call.error);
    step->workspace_bytes = floats ? bytes : 0;
    return PRT_OK;
}

float *prt_allocate_packed(const prt_step *step, size_t floats)
{
    return floats > PTRDIFF_MAX / sizeof(float) ? NULL : prt_allocate_buffer(step->allocator, floats * sizeof(float));
}

float *prt_simd_scratch(const prt_step *step, size_t worker)
{
    PRT_ASSERT(worker < prt_worker_count(&step->call));
    if (step->workspace_bytes == 0)
        return NULL;
    return (float *)step->workspace->data +
           step->workspace_bytes / prt_worker_count(&step->call) / sizeof(float) * worker;
}
