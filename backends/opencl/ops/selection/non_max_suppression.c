/* NonMaxSuppression, in ONNX's form and in TensorFlow's. */
#include "kernels/ops/detection/non_max_suppression.h"

#include "backends/opencl/ops/selection/selection.h"

enum { BOXES, SCORES };

enum { BOX_NUMBERS = 4, OUTPUT_COST = 32 /* operations, roughly, to write a selected box */ };

typedef struct selected_boxes {
    size_t count;                 /* of lists: one for each batch and class */
    prt_cl_slot selected, counts; /* see boxes.cl */
    prt_cl_slot kept;             /* see soft_nms.cl */
} selected_boxes;

/* Declares what the two kernels share. */
static prt_cl_nms_args begin_nms(prt_cl_builder *builder, prt_step *step, const prt_cl_file *file,
                                 const selected_boxes *found)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);

    prt_cl_begin(builder, step, file);
    builder->width = BOX_NUMBERS;
    prt_cl_define(builder, "KEY_BITS", 32);
    prt_cl_vector_tensor(builder, "boxes", prt_cl_input(step, BOXES), BOX_NUMBERS);
    prt_cl_tensor(builder, "scores", prt_cl_input(step, SCORES));
    prt_cl_tensor(builder, "selected", found->selected);
    prt_cl_tensor(builder, "counts", found->counts);
    return (prt_cl_nms_args){.classes = (int)geometry->classes,
                             .limit = (int)geometry->limit,
                             .iou_threshold = geometry->iou_threshold,
                             .score_threshold = geometry->score_threshold,
                             .has_score_threshold = geometry->has_score_threshold,
                             .centred = geometry->centred};
}

static prt_status add_nms(prt_step *step, const selected_boxes *found)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    prt_cl_builder builder;
    prt_cl_nms_args args = begin_nms(&builder, step, &prt_cl_file_nms, found);

    args.segments = prt_cl_cut_nms(step, &builder.launch, geometry->boxes, geometry->limit);
    builder.launch.rounds = (size_t)PRT_CL_SORTED_ROUND(args.segments) + (size_t)args.segments.count;

    const size_t items = found->count * (size_t)args.segments.count;

    prt_cl_tensor(&builder, "keys", prt_cl_workspace(step, PRT_UINT32, 2 * found->count * geometry->boxes));
    prt_cl_tensor(&builder, "order", prt_cl_workspace(step, PRT_INT32, 2 * found->count * geometry->boxes));
    prt_cl_vector_tensor(&builder, "corners",
                         prt_cl_workspace(step, PRT_FLOAT32, BOX_NUMBERS * found->count * geometry->limit),
                         BOX_NUMBERS);
    prt_cl_tensor(&builder, "progress", prt_cl_workspace(step, PRT_INT32, items));
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, items, &args, sizeof args);
}

static prt_status add_soft_nms(prt_step *step, selected_boxes *found)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    prt_cl_builder builder;
    prt_cl_nms_args args = begin_nms(&builder, step, &prt_cl_file_soft_nms, found);
    uint64_t step_cost = 0;

    PRT_ASSERT(found->count == 1);
    args.decay = -0.5F / geometry->sigma;
    args.segments = prt_cl_cut_soft_nms(step, geometry->boxes, &step_cost);

    const size_t segments = (size_t)args.segments.count;

    args.steps_per_round = (int)prt_cl_cut_steps(step, &builder.launch, segments, geometry->limit + 1, step_cost);
    found->kept = prt_cl_workspace(step, PRT_FLOAT32, geometry->limit);
    prt_cl_tensor(&builder, "kept", found->kept);
    prt_cl_tensor(&builder, "lowered", prt_cl_workspace(step, PRT_FLOAT32, geometry->boxes));
    prt_cl_tensor(&builder, "leaders", prt_cl_workspace(step, PRT_UINT32, 4 * segments));
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, segments, &args, sizeof args);
}

static prt_status add_outputs(prt_step *step, const selected_boxes *found)
{
    const prt_call *call = &step->call;
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);
    const size_t padded_length = geometry->padded ? prt_tensor_count(call->outputs[0]) : 0;
    const prt_cl_nms_outputs_args args = {.segments =
                                              prt_cl_cut_among_groups(step, PRT_MAX(geometry->limit, padded_length)),
                                          .classes = (int)geometry->classes,
                                          .limit = (int)geometry->limit,
                                          .is_padded = geometry->padded,
                                          .has_scores = prt_output(call, 1) != NULL,
                                          .has_total = prt_output(call, 2) != NULL};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_nms_outputs);
    builder.launch.item_cost = (uint64_t)args.segments.span * OUTPUT_COST;
    prt_cl_define(&builder, "AS_TENSORFLOW", geometry->as_tensorflow);
    prt_cl_define(&builder, "SOFTENS", geometry->sigma > 0);
    prt_cl_tensor(&builder, "output", prt_cl_deferred_output(step, 0, geometry->as_tensorflow ? PRT_INT32 : PRT_INT64));
    prt_cl_tensor(&builder, "selected", found->selected);
    prt_cl_tensor(&builder, "starts", found->counts);
    if (geometry->as_tensorflow) {
        prt_cl_tensor(&builder, "output_scores", prt_cl_deferred_output(step, 1, call->inputs[SCORES]->type));
        prt_cl_tensor(&builder, "total", prt_cl_deferred_output(step, 2, PRT_INT32));
        prt_cl_tensor(&builder, "scores", geometry->sigma > 0 ? found->kept : prt_cl_input(step, SCORES));
    }
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, found->count * (size_t)args.segments.count, &args,
                             sizeof args);
}

static prt_status describe_nms(prt_step *step)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    selected_boxes found = {.count = geometry->batches * geometry->classes};

    found.selected = prt_cl_workspace(step, PRT_INT32, found.count * geometry->limit);
    found.counts = prt_cl_workspace(step, PRT_INT32, found.count + 1);
    PRT_TRY(geometry->sigma > 0 ? add_soft_nms(step, &found) : add_nms(step, &found));
    PRT_TRY(prt_cl_add_prefix_sum(step, found.counts, found.count));
    return add_outputs(step, &found);
}

static prt_status make_tensorflow_outputs(prt_call *call, size_t total)
{
    const prt_type types[] = {PRT_INT32, call->inputs[SCORES]->type, PRT_INT32};
    const prt_shape list = {1, {(int64_t)total}}, scalar = {0};

    for (size_t i = 0; i < PRT_COUNT(types); i++)
        if (prt_output(call, i) != NULL)
            PRT_TRY(prt_make_output(call, i, types[i], i < 2 ? &list : &scalar));
    return PRT_OK;
}

static prt_status run_nms(prt_step *step)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    size_t total = 0;

    if (geometry->padded)
        return prt_cl_run(step);
    PRT_TRY(prt_cl_count_selected(step, &total));
    if (geometry->as_tensorflow)
        PRT_TRY(make_tensorflow_outputs(&step->call, total));
    else
        PRT_TRY(prt_make_output(&step->call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)total, 3}}));
    return prt_cl_enqueue(step, prt_cl_launch_at(step, PRT_CL_FILL_LAUNCH));
}

const char *prt_cl_claim_non_max_suppression(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("non_max_suppression", .run = run_nms),
                                         .describe = describe_nms};

    if (step->call.output_count > 1)
        claim->outputs[1].stored = step->call.inputs[SCORES]->type;
    return prt_cl_accept_selection(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(NON_MAX_SUPPRESSION, prt_cl_claim_non_max_suppression);
