/* Pad, in every mode, as a remap. */
#include "kernels/ops/shape/pad.h"

#include "backends/opencl/launch/claim.h"
#include "backends/opencl/launch/remap.h"

static prt_status describe_pad(prt_step *step)
{
    const prt_pad_geometry *geometry = PRT_GEOMETRY(&step->call, prt_pad_geometry);
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    prt_cl_remap remap = {.output = prt_cl_output(step, 0),
                          .input = prt_cl_input(step, 0),
                          .rank = output->shape.rank,
                          .fill = geometry->fill,
                          .fill_type = output->type};
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(output, order);
    for (size_t place = 0; place < remap.rank; place++) {
        const size_t axis = order[place];
        const prt_pad_axis *pad = &geometry->axes[axis];

        remap.axes[place] =
            (prt_cl_source_axis){.length = output->shape.dims[axis],
                                 .stride = input->strides[axis],
                                 .positions = pad->before != 0 || pad->after != 0 ? pad->sources : NULL};
    }
    return prt_cl_add_remap(step, &remap);
}

const char *prt_cl_claim_pad(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("pad", .run = prt_cl_run), .describe = describe_pad};

    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    prt_cl_request_like(&claim->outputs[0], step->call.inputs[0]);
    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(PAD, prt_cl_claim_pad);
