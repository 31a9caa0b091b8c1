/* OneHot: fills some rows with the off value, and then scatters the on value while they are in the cache. */
#include "kernels/ops/index/one_hot.h"

#include "backends/simd/index/positions.h"
#include "kernels/simd/baseline/cast.h"
#include "kernels/simd/baseline/copy.h"

/* The range counts indices. A chunk of them is whole slices of [depth, inner], or some columns of one. */
static void encode_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_call *call = &step->call;
    const prt_one_hot_geometry geometry = *PRT_GEOMETRY(call, prt_one_hot_geometry);
    const prt_tensor *indices = call->inputs[0];
    const size_t size = prt_type_size(call->outputs[0]->type), inner = geometry.inner, slice = geometry.depth * inner;
    const char *off = call->inputs[2]->data;
    int64_t widened[PRT_CHUNK_ELEMENTS];
    int32_t positions[PRT_CHUNK_ELEMENTS];
    _Alignas(PRT_ALIGNMENT) char ons[PRT_CHUNK_ELEMENTS * sizeof(int64_t)];
    prt_span_cast cast;

    (void)worker;
    prt_find_span_cast(prt_simd_isa(step), indices->type, PRT_INT64, &cast);
    prt_repeat_item(off + size, PRT_MIN(end - first, PRT_CHUNK_ELEMENTS), size, ons);
    for (size_t count; first < end; first += count) {
        const size_t column = first % inner, slices = inner > PRT_CHUNK_ELEMENTS ? 0 : PRT_CHUNK_ELEMENTS / inner;
        const void *given = (const char *)indices->data + first * prt_type_size(indices->type);
        const int64_t *hot = indices->type == PRT_INT64 ? given : widened;
        char *target = (char *)call->outputs[0]->data + (first / inner * slice + column) * size;
        size_t found = 0;

        count = PRT_MIN(end - first, slices > 0 ? slices * inner : PRT_MIN(inner - column, PRT_CHUNK_ELEMENTS));
        if (indices->type != PRT_INT64)
            prt_cast_span(&cast, count, widened, given);
        for (size_t row = 0; row < (slices > 0 ? 1 : geometry.depth); row++)
            prt_repeat_item(off, slices > 0 ? count * geometry.depth : count, size, target + row * inner * size);
        for (size_t i = 0, start = 0; i < count; start += slice) {
            for (size_t j = 0; j < inner && i < count; j++, i++) {
                const int64_t row = prt_resolve_index(hot[i], (int64_t)geometry.depth, geometry.policy);

                positions[found] = (int32_t)(start + (size_t)row * inner + j);
                found += row >= 0;
            }
        }
        prt_scatter_items(ons, positions, found, size, target);
    }
}

static prt_status run_one_hot(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.inputs[0]);
    const size_t inner = PRT_GEOMETRY(&step->call, prt_one_hot_geometry)->inner;

    prt_simd_split(step, count, inner > PRT_CHUNK_ELEMENTS ? PRT_ALIGNMENT : inner,
                   prt_gather_cycles(count, prt_tensor_bytes(step->call.outputs[0]) / count), encode_range, step);
    return PRT_OK;
}

const char *prt_simd_claim_one_hot(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "one_hot", .run = run_one_hot};
    const prt_tensor *output = step->call.outputs[0];

    if (!prt_type_in(step->call.inputs[0]->type, PRT_INDEX_TYPES | PRT_TYPE(PRT_FLOAT32)) ||
        prt_type_size(output->type) > sizeof(int64_t))
        return "the simd kernel is for numbers, with indices of int32, int64 or float32";
    claim->kernel = &kernel;
    return prt_tensor_count(output) > INT32_MAX ? "the output is too large for 32-bit positions" : NULL;
}

PRT_CLAIM(ONE_HOT, prt_simd_claim_one_hot);
