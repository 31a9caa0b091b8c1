/* RoiAlign. */
#include "kernels/ops/detection/roi_align.h"

#include "backends/opencl/launch/claim.h"

enum { SAMPLE_COST = 96 }; /* operations, roughly */

/* The launches of a step that measures its regions. Any other has only the last. */
enum { MEASURE_LAUNCH, POOL_LAUNCH };
enum { MOST_SLOT = 5 };

/* Without a sampling ratio, a bin has anything up to 2^24 samples. Too few regions are large to launch for that. */
static bool measures_regions(const prt_step *step)
{
    return PRT_PARAMS(&step->call, prt_roi_align_params)->sampling_ratio == 0 && !prt_cl_is_on_cpu(step);
}

static prt_status add_roi_align(prt_step *step, bool measures, prt_cl_slot most)
{
    const prt_roi_align_params *params = PRT_PARAMS(&step->call, prt_roi_align_params);
    const prt_tensor *input = step->call.inputs[0];
    prt_cl_roi_align_args args = {.output_height = params->output_height,
                                  .output_width = params->output_width,
                                  .sampling_ratio = params->sampling_ratio,
                                  .max_samples = PRT_MAX_ROI_SAMPLES,
                                  .takes_max = params->takes_max,
                                  .half_pixel = params->half_pixel,
                                  .scale = params->spatial_scale,
                                  .measures = measures};
    const size_t side = params->sampling_ratio > 0 ? (size_t)params->sampling_ratio : PRT_MAX_ROI_SAMPLES;
    const size_t elements = prt_tensor_count(step->call.outputs[0]);
    const size_t regions = elements == 0 ? 0 : prt_tensor_count(step->call.inputs[2]);
    prt_cl_slot partial = prt_cl_output(step, 0);
    prt_cl_builder builder;

    for (size_t axis = 0; axis < PRT_COUNT(args.lengths); axis++) {
        args.lengths[axis] = (int)input->shape.dims[axis];
        args.strides[axis] = (int)input->strides[axis];
    }
    prt_cl_begin(&builder, step, &prt_cl_file_roi_align);
    if (measures)
        builder.launch.rounds = 2;
    else
        args.span = (int)prt_cl_cut_loop(step, &builder.launch, side * side, SAMPLE_COST);
    if (partial.stored != PRT_FLOAT32)
        partial = prt_cl_workspace(step, PRT_FLOAT32, !measures && builder.launch.rounds > 1 ? elements : 1);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "regions", prt_cl_input(step, 1));
    prt_cl_tensor(&builder, "images", prt_cl_input(step, 2));
    prt_cl_tensor(&builder, "partial", partial);
    PRT_ASSERT(builder.launch.slot_count == MOST_SLOT);
    prt_cl_tensor(&builder, "most", most);
    prt_cl_fault(&builder, PRT_CL_BAD_STRICT_INDEX);
    prt_cl_fault(&builder, PRT_CL_BAD_REGION);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, measures ? regions : elements, &args, sizeof args);
}

static prt_status describe_roi_align(prt_step *step)
{
    const prt_cl_slot nowhere = {.stored = PRT_INT32};

    if (measures_regions(step))
        PRT_TRY(add_roi_align(step, true, prt_cl_workspace(step, PRT_INT32, 1)));
    return add_roi_align(step, false, nowhere);
}

static prt_status run_measured(prt_step *step)
{
    prt_cl_launch *measure = prt_cl_launch_at(step, MEASURE_LAUNCH), *pool = prt_cl_launch_at(step, POOL_LAUNCH);
    size_t samples = 0;

    if (pool->items == 0)
        return PRT_OK;
    PRT_TRY(prt_cl_enqueue(step, measure));
    PRT_TRY(prt_cl_read_count(step, measure->slots[MOST_SLOT], &samples));

    /* The span can only be shorter than the kernel's where one round takes all. */
    prt_cl_cut_loop(step, pool, samples, SAMPLE_COST);
    return prt_cl_enqueue(step, pool);
}

const char *prt_cl_claim_roi_align(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("roi_align", .run = prt_cl_run),
                                         .describe = describe_roi_align};
    static const prt_cl_kernel measuring = {.base = PRT_CL_BASE("roi_align", .run = run_measured),
                                            .describe = describe_roi_align};

    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_cl_accept(step, claim, measures_regions(step) ? &measuring : &kernel,
                         PRT_CL_REAL_TYPES | PRT_INDEX_TYPES);
}

PRT_CLAIM(ROI_ALIGN, prt_cl_claim_roi_align);
