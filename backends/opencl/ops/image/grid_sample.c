/* GridSample. */
#include "kernels/ops/image/grid_sample.h"

#include "backends/opencl/launch/claim.h"

enum { TAP_COST = 8 }; /* operations, roughly, in one channel */

static int taps_of(prt_resize_mode mode)
{
    if (mode == PRT_RESIZE_NEAREST)
        return 1;
    return mode == PRT_RESIZE_LINEAR ? 2 : 4;
}

static prt_status describe_grid_sample(prt_step *step)
{
    const prt_grid_sample_params *params = PRT_PARAMS(&step->call, prt_grid_sample_params);
    const prt_grid_sample_geometry *geometry = PRT_GEOMETRY(&step->call, prt_grid_sample_geometry);
    const prt_tensor *input = step->call.inputs[0];
    prt_cl_grid_sample_args args = {.channels = geometry->channels,
                                    .points = geometry->output_points,
                                    .reflects = params->padding == PRT_GRID_REFLECTION,
                                    .clamps = params->padding == PRT_GRID_BORDER,
                                    .aligns_corners = params->align_corners,
                                    .image_stride = (int)input->strides[0],
                                    .channel_stride = (int)input->strides[1]};
    const size_t channel_groups = prt_divide_up(geometry->channels, PRT_CL_SAMPLED_CHANNELS);
    uint64_t item_cost = PRT_MIN(geometry->channels, PRT_CL_SAMPLED_CHANNELS) * TAP_COST;
    prt_cl_builder builder;

    for (size_t axis = 0; axis < geometry->spatial_rank; axis++) {
        args.lengths[axis] = (int)input->shape.dims[input->shape.rank - 1 - axis];
        args.strides[axis] = (int)input->strides[input->shape.rank - 1 - axis];
        item_cost *= (uint64_t)taps_of(params->mode);
    }
    prt_cl_begin(&builder, step, &prt_cl_file_grid_sample);
    builder.launch.item_cost = item_cost;
    prt_cl_define(&builder, "RANK", (int64_t)geometry->spatial_rank);
    prt_cl_define(&builder, "TAPS", taps_of(params->mode));
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "grid", prt_cl_input(step, 1));
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, geometry->batch * channel_groups * geometry->output_points,
                             &args, sizeof args);
}

const char *prt_cl_claim_grid_sample(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("grid_sample", .run = prt_cl_run),
                                         .describe = describe_grid_sample};

    if (PRT_GEOMETRY(&step->call, prt_grid_sample_geometry)->spatial_rank > PRT_CL_MAX_WINDOW_AXES)
        return "the device kernel takes at most 3 spatial axes";
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(GRID_SAMPLE, prt_cl_claim_grid_sample);
