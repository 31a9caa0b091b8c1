/* The workspace of a kernel that gathers statistics. */
#include "backends/simd/blocks/statistics.h"

static size_t group_count(const prt_tensor *x, uint32_t axes)
{
    const prt_tensor groups = prt_folded_tensor(x, axes, x->type, NULL);

    return prt_tensor_count(&groups);
}

prt_status prt_reserve_statistics(prt_step *step, const prt_tensor *x, uint32_t axes)
{
    const size_t arrays = prt_saturating_multiply(3, prt_array_bytes(group_count(x, axes)));

    step->workspace_bytes = prt_saturating_add(arrays, prt_fold_spare_bytes(x, axes));
    return step->workspace_bytes > PTRDIFF_MAX ? prt_out_of_memory(step->call.error) : PRT_OK;
}

prt_statistics prt_statistics_of(const prt_step *step, const prt_tensor *x, uint32_t axes)
{
    const size_t count = group_count(x, axes), each = prt_array_bytes(count) / sizeof(double);
    double *workspace = step->workspace->data;
    prt_statistics parts = {.x = *x,
                            .y = *x,
                            .axes = axes,
                            .count = count,
                            .length = prt_tensor_count(x) / count,
                            .arrays = {workspace, workspace + each, workspace + 2 * each},
                            .spare = workspace + 3 * each};

    PRT_ASSERT(x->type == step->call.outputs[0]->type);
    parts.y.data = step->call.outputs[0]->data;
    return parts;
}
