/* TopK. */
#include "kernels/ops/reduce/top_k.h"

#include "backends/opencl/launch/claim.h"

static prt_status describe_top_k(prt_step *step)
{
    const prt_top_k_geometry *geometry = PRT_GEOMETRY(&step->call, prt_top_k_geometry);
    const prt_cl_slot input = prt_cl_input(step, 0);
    const prt_type key_type = prt_type_size(input.stored) > 4 ? PRT_UINT64 : PRT_UINT32;
    const size_t fibers = geometry->k == 0 ? 0 : prt_fiber_count(&geometry->split);
    const size_t key_bits = 8 * prt_type_size(key_type);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_top_k);

    const prt_cl_top_k_args args = {
        .segments = prt_cl_cut_top_k(step, &builder.launch, geometry->split.length, geometry->k, key_bits),
        .inner = (int)geometry->split.inner,
        .k = (int)geometry->k,
        .largest = PRT_PARAMS(&step->call, prt_top_k_params)->largest,
        .has_positions = prt_output(&step->call, 1) != NULL};
    const size_t items = fibers * (size_t)args.segments.count;
    const size_t slots = items * (size_t)PRT_MIN(args.k, args.segments.span);

    builder.width = 1;
    builder.launch.rounds = (size_t)PRT_CL_SORTED_ROUND(args.segments) + 1;
    prt_cl_compute_in(&builder, input.stored);
    prt_cl_define(&builder, "KEY_BITS", (int64_t)key_bits);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", input);
    prt_cl_tensor(&builder, "positions", prt_cl_output(step, 1));
    prt_cl_tensor(&builder, "keys", prt_cl_workspace(step, key_type, 2 * slots));
    prt_cl_tensor(&builder, "winners", prt_cl_workspace(step, PRT_INT32, 2 * slots));
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, items, &args, sizeof args);
}

const char *prt_cl_claim_top_k(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("top_k", .run = prt_cl_run), .describe = describe_top_k};

    claim->outputs[0].stored = step->call.inputs[0]->stored;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(TOP_K, prt_cl_claim_top_k);
