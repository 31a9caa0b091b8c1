/* GridSample and RoiAlign. */
#include "backends/opencl/launch/claim.h"
#include "kernels/ops/detection/roi_align.h"
#include "kernels/ops/image/grid_sample.h"

static prt_status describe_grid_sample(prt_step *step)
{
    const prt_grid_sample_params *params = step->call.params;
    const prt_grid_sample_geometry *geometry = step->call.geometry;
    const prt_tensor *input = step->call.inputs[0];
    prt_cl_grid_sample_arguments arguments = {.channels = geometry->channels,
                                              .points = geometry->output_points,
                                              .reflects = params->padding == PRT_GRID_REFLECTION,
                                              .clamps = params->padding == PRT_GRID_BORDER,
                                              .aligns_corners = params->align_corners,
                                              .image_stride = (int)input->strides[0],
                                              .channel_stride = (int)input->strides[1]};
    const size_t channel_blocks = prt_divide_up(geometry->channels, PRT_CL_SAMPLED_CHANNELS);
    prt_cl_builder builder;

    for (size_t axis = 0; axis < geometry->spatial_rank; axis++) {
        arguments.lengths[axis] = (int)input->shape.dims[input->shape.rank - 1 - axis];
        arguments.strides[axis] = (int)input->strides[input->shape.rank - 1 - axis];
    }
    prt_cl_begin(&builder, step, &prt_cl_file_grid_sample);
    prt_cl_define(&builder, "RANK", (int64_t)geometry->spatial_rank);
    prt_cl_define(&builder, "TAPS", params->mode == PRT_RESIZE_NEAREST ? 1 : params->mode == PRT_RESIZE_LINEAR ? 2 : 4);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "grid", prt_cl_input(step, 1));
    return prt_cl_add_job(&builder, PRT_CL_EACH_RUN, geometry->batch * channel_blocks * geometry->output_points,
                          &arguments, sizeof arguments);
}

const char *prt_cl_claim_grid_sample(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("grid_sample", .run = prt_cl_run), describe_grid_sample, false};

    if (((const prt_grid_sample_geometry *)step->call.geometry)->spatial_rank > PRT_CL_MAX_WINDOW_AXES)
        return "the device kernel takes at most 3 spatial axes";
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(GRID_SAMPLE, prt_cl_claim_grid_sample);

static prt_status describe_roi_align(prt_step *step)
{
    const prt_roi_align_params *params = step->call.params;
    const prt_tensor *input = step->call.inputs[0];
    prt_cl_roi_align_arguments arguments = {.output_height = params->output_height,
                                            .output_width = params->output_width,
                                            .sampling_ratio = params->sampling_ratio,
                                            .most_samples = PRT_MAX_ROI_SAMPLES,
                                            .takes_max = params->takes_max,
                                            .half_pixel = params->half_pixel,
                                            .scale = params->spatial_scale};
    prt_cl_builder builder;

    for (size_t axis = 0; axis < PRT_COUNT(arguments.lengths); axis++) {
        arguments.lengths[axis] = (int)input->shape.dims[axis];
        arguments.strides[axis] = (int)input->strides[axis];
    }
    prt_cl_begin(&builder, step, &prt_cl_file_roi_align);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "regions", prt_cl_input(step, 1));
    prt_cl_tensor(&builder, "images", prt_cl_input(step, 2));
    prt_cl_fault(&builder, PRT_CL_BAD_STRICT_INDEX);
    prt_cl_fault(&builder, PRT_CL_BAD_REGION);
    return prt_cl_add_job(&builder, PRT_CL_EACH_RUN, prt_tensor_count(step->call.outputs[0]), &arguments,
                          sizeof arguments);
}

const char *prt_cl_claim_roi_align(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("roi_align", .run = prt_cl_run), describe_roi_align, false};

    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES | PRT_INDEX_TYPES);
}

PRT_CLAIM(ROI_ALIGN, prt_cl_claim_roi_align);
