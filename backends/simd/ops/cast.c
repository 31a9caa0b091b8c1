/* Cast between the common types, in the layout that the input has. */
#include "kernels/simd/baseline/cast.h"

#include <string.h>

#include "backends/simd/layouts.h"

static void cast_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_type from = call->inputs[0]->type, to = call->outputs[0]->type;
    const char *source = (const char *)call->inputs[0]->data + first * prt_type_size(from);
    char *target = (char *)call->outputs[0]->data + first * prt_type_size(to);

    (void)worker;
    if (from == to)
        memcpy(target, source, (end - first) * prt_type_size(to));
    else
        prt_find_cast_loop(from, to)(end - first, target, source);
}

static prt_status run_cast(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_CAST_PER_CYCLE, cast_range, &step->call);
    return PRT_OK;
}

const char *prt_simd_claim_cast(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "cast", .run = run_cast};
    const prt_tensor *input = step->call.inputs[0];
    const prt_type to = step->call.outputs[0]->type;

    if (input->type != to && !prt_find_cast_loop(input->type, to))
        return "simd lacks this conversion";
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = prt_layout_like(input);
    return NULL;
}

PRT_CLAIM(CAST, prt_simd_claim_cast);
