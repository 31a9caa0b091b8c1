/* TensorScatter, where its cache is no state and so is copied. */
#include "backends/opencl/launch/claim.h"
#include "kernels/ops/common/axis_split.h"

enum { CACHE, NEW_ROWS, STARTS };

static prt_status describe_tensor_scatter(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const prt_shape *new_rows = &call->inputs[NEW_ROWS]->shape;
    const prt_cl_slot cache = prt_cl_raw(step, prt_cl_input(step, CACHE));
    prt_cl_tensor_scatter_args args = {.new_rows = (int)new_rows->dims[split->axis],
                                       .planes = prt_shape_product(new_rows, 1, split->axis),
                                       .has_starts = prt_input(call, STARTS) != NULL,
                                       .wraps = call->node->op->describe_update(call->node, 0).wraps};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_tensor_scatter);
    builder.width = prt_cl_move_width(step, cache.stored, split->inner);
    prt_cl_moved_tensors(&builder);
    prt_cl_tensor(&builder, "update", prt_cl_raw(step, prt_cl_input(step, NEW_ROWS)));
    prt_cl_tensor(&builder, "starts",
                  args.has_starts ? prt_cl_input(step, STARTS) : (prt_cl_slot){.stored = PRT_INT32});
    prt_cl_fault(&builder, PRT_CL_BAD_WRITE_INDEX);

    const size_t patches = prt_cl_cut(step, builder.width, split->inner, split->length, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * split->outer, &args, sizeof args);
}

const char *prt_cl_claim_tensor_scatter(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("tensor_scatter", .run = prt_cl_run),
                                         .describe = describe_tensor_scatter};
    const prt_tensor *starts = prt_input(&step->call, STARTS);

    if (starts != NULL && starts->type == PRT_INT64 && !prt_cl_device_of(step)->limits.has_int64)
        return "the device has no 64-bit integers";
    claim->inputs[CACHE].stored = claim->inputs[NEW_ROWS].stored = claim->outputs[0].stored =
        step->call.inputs[CACHE]->stored;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_MOVED_TYPES);
}

PRT_CLAIM(TENSOR_SCATTER, prt_cl_claim_tensor_scatter);
