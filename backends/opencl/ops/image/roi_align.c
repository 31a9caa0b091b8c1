/* RoiAlign. */
#include "kernels/ops/detection/roi_align.h"

#include "backends/opencl/launch/claim.h"

static prt_status describe_roi_align(prt_step *step)
{
    const prt_roi_align_params *params = PRT_PARAMS(&step->call, prt_roi_align_params);
    const prt_tensor *input = step->call.inputs[0];
    prt_cl_roi_align_args args = {.output_height = params->output_height,
                                  .output_width = params->output_width,
                                  .sampling_ratio = params->sampling_ratio,
                                  .max_samples = PRT_MAX_ROI_SAMPLES,
                                  .takes_max = params->takes_max,
                                  .half_pixel = params->half_pixel,
                                  .scale = params->spatial_scale};
    prt_cl_builder builder;

    for (size_t axis = 0; axis < PRT_COUNT(args.lengths); axis++) {
        args.lengths[axis] = (int)input->shape.dims[axis];
        args.strides[axis] = (int)input->strides[axis];
    }
    prt_cl_begin(&builder, step, &prt_cl_file_roi_align);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "regions", prt_cl_input(step, 1));
    prt_cl_tensor(&builder, "images", prt_cl_input(step, 2));
    prt_cl_fault(&builder, PRT_CL_BAD_STRICT_INDEX);
    prt_cl_fault(&builder, PRT_CL_BAD_REGION);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, prt_tensor_count(step->call.outputs[0]), &args, sizeof args);
}

const char *prt_cl_claim_roi_align(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("roi_align", .run = prt_cl_run),
                                         .describe = describe_roi_align};

    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES | PRT_INDEX_TYPES);
}

PRT_CLAIM(ROI_ALIGN, prt_cl_claim_roi_align);
