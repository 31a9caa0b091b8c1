/* The copies that a cache needs: appending a few rows where it lies, and converting between float32 and a cache of
 * halves. They are small, and change with every token, so they are not planned beforehand. */
#include <string.h>

#include "backends/simd/index/copy.h"
#include "backends/simd/index/stored_rows.h"

typedef struct converting_copy {
    prt_isa isa;
    prt_type from, to;
} converting_copy;

static void convert_axes(const converting_copy *how, const prt_copy_axis *axes, size_t rank, const char *source,
                         char *target)
{
    const int64_t source_size = (int64_t)prt_type_size(how->from), target_size = (int64_t)prt_type_size(how->to);

    if (rank == 0 || (rank == 1 && axes->source_stride == 1 && axes->target_stride == 1)) {
        prt_convert_stored(how->isa, source, how->from, target, how->to, rank == 0 ? 1 : (size_t)axes->length);
        return;
    }
    for (int64_t i = 0; i < axes->length; i++)
        convert_axes(how, axes + 1, rank - 1, source + i * axes->source_stride * source_size,
                     target + i * axes->target_stride * target_size);
}

static prt_status run_cache_copy(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_tensor *output = call->outputs[0];
    prt_copy copy;

    for (size_t piece = 0; call->node->op->describe_copy(call, piece, &copy); piece++) {
        const prt_tensor *input = call->inputs[copy.input];

        if (prt_tensor_count(input) == 0 || prt_copy_count(&copy) == 0)
            continue;
        if (input->stored == output->stored) {
            prt_copy_run(&copy, input->data, output->data, prt_type_size(output->stored));
            continue;
        }
        prt_copy_simplify(&copy);
        convert_axes(&(converting_copy){prt_simd_isa(step), input->stored, output->stored}, copy.axes, copy.rank,
                     (const char *)input->data + copy.source_offset * (int64_t)prt_type_size(input->stored),
                     (char *)output->data + copy.target_offset * (int64_t)prt_type_size(output->stored));
    }
    return PRT_OK;
}

bool prt_simd_claim_cache_copy(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel append = {.name = "append", .run = run_cache_copy};
    static const prt_kernel convert = {.name = "convert", .run = run_cache_copy};
    const prt_call *call = &step->call;

    if (step->kind == PRT_STEP_REORDER) {
        claim->kernel = &convert;
        return call->inputs[0]->stored != call->inputs[0]->type || call->outputs[0]->stored != call->outputs[0]->type;
    }
    if (!call->is_in_place)
        return false;
    for (size_t i = 0; i < call->input_count; i++)
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
    claim->kernel = &append;
    claim->updates_in_place = true;
    return true;
}
