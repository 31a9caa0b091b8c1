/* Trilu. */
#include "kernels/ops/shape/trilu.h"

#include "backends/opencl/launch/claim.h"

static prt_status describe_trilu(prt_step *step)
{
    const prt_trilu_geometry *geometry = PRT_GEOMETRY(&step->call, prt_trilu_geometry);
    const prt_cl_trilu_args args = {.rows = geometry->rows,
                                    .columns = geometry->columns,
                                    .upper = geometry->upper,
                                    .diagonal = (int)geometry->diagonal};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_trilu);
    prt_cl_moved_tensors(&builder);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, prt_tensor_count(step->call.outputs[0]), &args, sizeof args);
}

const char *prt_cl_claim_trilu(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("triangle", .run = prt_cl_run),
                                         .describe = describe_trilu};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(TRILU, prt_cl_claim_trilu);
