/* CumSum and CumProd. */
#include "kernels/simd/baseline/cumulative.h"

#include "backends/simd/blocks/block.h"
#include "backends/simd/blocks/widened.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/simd/baseline/copy.h"

static prt_cumulative_loop *loop_of(const prt_call *call)
{
    return prt_find_cumulative_loop(call->inputs[0]->type, PRT_PARAMS(call, prt_cumulative_params)->is_product);
}

/* The range counts fibers, and neighbouring ones go together: those of one matrix, or all if they are contiguous. */
static void accumulate_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_cumulative_params *params = PRT_PARAMS(call, prt_cumulative_params);
    const prt_axis_split split = *PRT_GEOMETRY(call, prt_axis_split);
    const size_t size = prt_type_size(call->inputs[0]->type), last_row = (split.length - 1) * split.inner;
    const ptrdiff_t stride = params->reverse ? -(ptrdiff_t)split.inner : (ptrdiff_t)split.inner;
    const size_t side_by_side = split.inner == 1 ? split.outer : split.inner;
    const size_t column_stride = split.inner == 1 ? split.length : 1;
    prt_cumulative_loop *loop = loop_of(call);
    size_t start = prt_fiber_start(&split, first) + (params->reverse ? last_row : 0);
    uint64_t identity;

    (void)worker;
    prt_store_double(&identity, call->inputs[0]->type, 0, params->is_product);
    for (size_t count = side_by_side - first % side_by_side; first < end; first += count, count = side_by_side) {
        const char *source = (const char *)call->inputs[0]->data + start * size;
        char *target = (char *)call->outputs[0]->data + start * size;
        const size_t columns = PRT_MIN(count, end - first);

        if (params->exclusive) {
            const prt_plane row = {
                .rows = 1, .columns = columns, .size = size, .target_column = (ptrdiff_t)(column_stride * size)};

            prt_move_plane(&row, (const char *)&identity, target);
        }
        if (!params->exclusive)
            loop(target, source, split.length, stride, columns, column_stride);
        else if (split.length > 1)
            loop(target + stride * (ptrdiff_t)size, source, split.length - 1, stride, columns, column_stride);
        start += count + last_row;
    }
}

static prt_status run_cumulative(prt_step *step)
{
    const prt_call *call = &step->call;

    if (PRT_GEOMETRY(call, prt_axis_split)->length == 1 && !PRT_PARAMS(call, prt_cumulative_params)->exclusive) {
        prt_cast_tensor(step, call->inputs[0], call->outputs[0]);
        return PRT_OK;
    }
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
