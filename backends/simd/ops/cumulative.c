/* CumSum and CumProd. */
#include "kernels/simd/baseline/cumulative.h"

#include <string.h>

#include "backends/simd/blocks/widened.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/simd/baseline/copy.h"

static prt_cumulative_loop *loop_of(const prt_call *call)
{
    return prt_find_cumulative_loop(call->inputs[0]->type, PRT_PARAMS(call, prt_cumulative_params)->is_product);
}

/* The range counts fibers, and neighbouring ones go together. */
static void accumulate_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_cumulative_params *params = PRT_PARAMS(call, prt_cumulative_params);
    const prt_axis_split split = *PRT_GEOMETRY(call, prt_axis_split);
    const size_t size = prt_type_size(call->inputs[0]->type), last_row = (split.length - 1) * split.inner;
    const ptrdiff_t stride = params->reverse ? -(ptrdiff_t)split.inner : (ptrdiff_t)split.inner;
    prt_cumulative_loop *loop = loop_of(call);
    size_t start = prt_fiber_start(&split, first) + (params->reverse ? last_row : 0);
    uint64_t identity;

    (void)worker;
    prt_store_double(&identity, call->inputs[0]->type, 0, params->is_product);
    for (size_t count = split.inner - first % split.inner; first < end; first += count, count = split.inner) {
        const char *source = (const char *)call->inputs[0]->data + start * size;
        char *target = (char *)call->outputs[0]->data + start * size;
        const size_t columns = PRT_MIN(count, end - first);

        if (params->exclusive && columns == 1)
            memcpy(target, &identity, size);
        else if (params->exclusive)
            prt_repeat_item(&identity, columns, size, target);
        if (!params->exclusive)
            loop(target, source, split.length, stride, columns);
        else if (split.length > 1)
            loop(target + stride * (ptrdiff_t)size, source, split.length - 1, stride, columns);
        start += count + last_row;
    }
}

static prt_status run_cumulative(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(PRT_GEOMETRY(&step->call, prt_axis_split)), PRT_ALIGNMENT,
                   prt_tensor_count(step->call.inputs[0]), accumulate_range, &step->call);
    return PRT_OK;
}

const char *prt_simd_claim_cumulative(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "cumulative", .run = run_cumulative};

    if (prt_has_half_tensors(step))
        return prt_simd_claim_widened(step, claim);
    claim->kernel = &kernel;
    return loop_of(&step->call) ? NULL : "simd lacks this type";
}

PRT_CLAIM(CUMULATIVE, prt_simd_claim_cumulative);
