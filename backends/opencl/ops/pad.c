/* The operators that fill in around their input's elements: Pad, Trilu and OneHot. */
#include "kernels/ops/shape/pad.h"

#include "backends/opencl/launch/claim.h"
#include "backends/opencl/launch/remap.h"
#include "kernels/ops/index/one_hot.h"
#include "kernels/ops/shape/trilu.h"

static prt_status describe_pad(prt_step *step)
{
    const prt_pad_geometry *geometry = step->call.geometry;
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    prt_cl_lookup lookup = {.output = prt_cl_output(step, 0),
                            .input = prt_cl_input(step, 0),
                            .rank = output->shape.rank,
                            .fill = geometry->fill,
                            .fill_type = output->type};
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(output, order);
    for (size_t place = 0; place < lookup.rank; place++) {
        const size_t axis = order[place];
        const prt_pad_axis *pad = &geometry->axes[axis];

        lookup.axes[place] =
            (prt_cl_source_axis){.length = output->shape.dims[axis],
                                 .stride = input->strides[axis],
                                 .positions = pad->before != 0 || pad->after != 0 ? pad->sources : NULL};
    }
    return prt_cl_add_lookup(step, &lookup);
}

const char *prt_cl_claim_pad(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("pad", .run = prt_cl_run), describe_pad, false};

    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    prt_cl_request_like(&claim->outputs[0], step->call.inputs[0]);
    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(PAD, prt_cl_claim_pad);

static prt_status describe_triangle(prt_step *step)
{
    const prt_trilu_geometry *geometry = step->call.geometry;
    const prt_cl_triangle_arguments arguments = {geometry->rows, geometry->columns, geometry->upper,
                                                 (int)geometry->diagonal};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_trilu);
    prt_cl_moved_tensors(&builder);
    return prt_cl_add_job(&builder, PRT_CL_EACH_RUN, prt_tensor_count(step->call.outputs[0]), &arguments,
                          sizeof arguments);
}

const char *prt_cl_claim_triangle(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("triangle", .run = prt_cl_run), describe_triangle, false};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(TRILU, prt_cl_claim_triangle);

static prt_status describe_one_hot(prt_step *step)
{
    const prt_one_hot_geometry *geometry = step->call.geometry;
    const prt_cl_one_hot_arguments arguments = {geometry->depth, geometry->inner, geometry->policy == PRT_INDEX_WRAPS};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_one_hot);
    prt_cl_tensor(&builder, "output", prt_cl_raw(step, prt_cl_output(step, 0)));
    prt_cl_tensor(&builder, "values", prt_cl_raw(step, prt_cl_input(step, 2)));
    prt_cl_tensor(&builder, "indices", prt_cl_input(step, 0));
    return prt_cl_add_job(&builder, PRT_CL_EACH_RUN, prt_tensor_count(step->call.outputs[0]), &arguments,
                          sizeof arguments);
}

const char *prt_cl_claim_one_hot(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("one_hot", .run = prt_cl_run), describe_one_hot, false};

    claim->inputs[2].stored = claim->outputs[0].stored = step->call.inputs[2]->stored;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ONE_HOT, prt_cl_claim_one_hot);
