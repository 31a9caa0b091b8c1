/* GatherBlockQuantized. The table stays packed in the model's file, where only the rows that are used get paged in. */
#include "kernels/ops/blocks/gather_blocks.h"
#include "backends/simd/claims.h"

static void gather_slices(void *data, size_t worker, size_t first, size_t end)
{
    (void)worker;
    prt_gather_blocks(data, first, end);
}

static prt_status run_gather_blocks(prt_step *step)
{
    const prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_blocks_geometry);

    prt_simd_split(step, geometry->gathered.outer * geometry->count, 1,
                   prt_tensor_count(step->call.outputs[0]) * PRT_GATHERED_CODE_CYCLES, gather_slices, &step->call);
    return PRT_OK;
}

const char *prt_simd_claim_gather_blocks(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "gather_blocks", .run = run_gather_blocks};
    const prt_call *call = &step->call;

    claim->kernel = &kernel;
    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];
        const bool is_packed = input && input->lazy && i != PRT_GATHERED_SCALES && prt_stored_elements(input).data;

        claim->inputs[i].layout = is_packed ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_UNALIGNED;
    }
    return NULL;
}

PRT_CLAIM(GATHER_BLOCKS, prt_simd_claim_gather_blocks);
