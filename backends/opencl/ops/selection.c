/* The operators whose outputs' lengths depend on the data: NonMaxSuppression, NonZero and Compress. Each counts on the
 * device, reads the total, makes its outputs, and then fills them. */
#include "backends/opencl/ops/gather.h"
#include "kernels/ops/detection/non_max_suppression.h"
#include "kernels/ops/index/compress.h"

/* The jobs of every step here, in order. Only Compress has the last. */
enum { COUNT_JOB, PREFIX_JOB, FILL_JOB, GATHER_JOB };

/* `counts` has room for their total. */
static prt_status add_prefix(prt_step *step, prt_cl_slot counts, size_t count)
{
    const int argument = (int)count;
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_prefix_sum);
    prt_cl_tensor(&builder, "counts", counts);
    return prt_cl_add_job(&builder, PRT_CL_EACH_GROUP, 1, &argument, sizeof argument);
}

static prt_status count_on_device(prt_step *step, size_t *total)
{
    const prt_cl_job *counting = prt_cl_job_at(step, COUNT_JOB), *prefix = prt_cl_job_at(step, PREFIX_JOB);

    PRT_TRY(prt_cl_launch(step, counting));
    PRT_TRY(prt_cl_launch(step, prefix));
    return prt_cl_read_count(step, prt_cl_advanced(prefix->slots[0], (int64_t)counting->items), total);
}

/* A deferred output has no type until it is made. */
static prt_cl_slot deferred_output(const prt_step *step, size_t index, prt_type stored)
{
    prt_cl_slot slot = prt_cl_output(step, index);

    slot.stored = stored;
    return slot;
}

static const char *accept_counted(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel,
                                  prt_type_set types)
{
    if (!((const prt_cl_device *)step->shared)->limits.has_int64)
        return "the device has no 64-bit integers";
    return prt_cl_accept(step, claim, kernel, types);
}

/* ---- NonMaxSuppression ---- */

enum { BOXES, SCORES };

typedef struct lists {
    size_t count;
    prt_cl_slot selected, kept, counts;
} lists;

static prt_status add_suppression(prt_step *step, const lists *found)
{
    const prt_nms_geometry *geometry = step->call.geometry;
    const prt_cl_suppress_arguments arguments = {.classes = (int)geometry->classes,
                                                 .boxes = (int)geometry->boxes,
                                                 .limit = (int)geometry->limit,
                                                 .iou_threshold = geometry->iou_threshold,
                                                 .score_threshold = geometry->score_threshold,
                                                 .sigma = geometry->sigma,
                                                 .has_score_threshold = geometry->has_score_threshold,
                                                 .centred = geometry->centred};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_nms);
    builder.width = 1;
    prt_cl_define(&builder, "KEY_BITS", 32);
    prt_cl_define(&builder, "SOFTENS", geometry->sigma > 0);
    prt_cl_tensor(&builder, "boxes", prt_cl_input(step, BOXES));
    prt_cl_tensor(&builder, "scores", prt_cl_input(step, SCORES));
    prt_cl_tensor(&builder, "keys", prt_cl_workspace(step, PRT_UINT32, 2 * found->count * geometry->boxes));
    prt_cl_tensor(&builder, "order", prt_cl_workspace(step, PRT_INT32, 2 * found->count * geometry->boxes));
    prt_cl_tensor(&builder, "selected", found->selected);
    prt_cl_tensor(&builder, "kept", found->kept);
    prt_cl_tensor(&builder, "counts", found->counts);
    return prt_cl_add_job(&builder, PRT_CL_EACH_GROUP, found->count, &arguments, sizeof arguments);
}

static prt_status add_selections(prt_step *step, const lists *found)
{
    const prt_call *call = &step->call;
    const prt_nms_geometry *geometry = call->geometry;
    const prt_cl_selections_arguments arguments = {.classes = geometry->classes,
                                                   .limit = geometry->limit,
                                                   .length = geometry->padded ? prt_tensor_count(call->outputs[0]) : 0,
                                                   .has_scores = prt_output(call, 1) != NULL,
                                                   .has_total = prt_output(call, 2) != NULL};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_nms_outputs);
    prt_cl_define(&builder, "AS_TENSORFLOW", geometry->as_tensorflow);
    prt_cl_define(&builder, "SOFTENS", geometry->sigma > 0);
    prt_cl_tensor(&builder, "output", deferred_output(step, 0, geometry->as_tensorflow ? PRT_INT32 : PRT_INT64));
    prt_cl_tensor(&builder, "selected", found->selected);
    prt_cl_tensor(&builder, "starts", found->counts);
    if (geometry->as_tensorflow) {
        prt_cl_tensor(&builder, "output_scores", deferred_output(step, 1, call->inputs[SCORES]->type));
        prt_cl_tensor(&builder, "total", deferred_output(step, 2, PRT_INT32));
        prt_cl_tensor(&builder, "scores", geometry->sigma > 0 ? found->kept : prt_cl_input(step, SCORES));
    }
    return prt_cl_add_job(&builder, PRT_CL_EACH_GROUP, found->count, &arguments, sizeof arguments);
}

static prt_status describe_suppression(prt_step *step)
{
    const prt_nms_geometry *geometry = step->call.geometry;
    lists found = {.count = geometry->batches * geometry->classes};

    found.selected = prt_cl_workspace(step, PRT_INT32, found.count * geometry->limit);
    found.kept = prt_cl_workspace(step, PRT_FLOAT32, 4 * found.count * geometry->limit);
    found.counts = prt_cl_workspace(step, PRT_INT32, found.count + 1);
    PRT_TRY(add_suppression(step, &found));
    PRT_TRY(add_prefix(step, found.counts, found.count));
    return add_selections(step, &found);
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

static prt_status run_suppression(prt_step *step)
{
    const prt_nms_geometry *geometry = step->call.geometry;
    prt_cl_job *filling = prt_cl_job_at(step, FILL_JOB);
    size_t total = 0;

    if (geometry->padded)
        return prt_cl_run(step);
    PRT_TRY(count_on_device(step, &total));
    if (geometry->as_tensorflow)
        PRT_TRY(make_tensorflow_outputs(&step->call, total));
    else
        PRT_TRY(prt_make_output(&step->call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)total, 3}}));
    ((prt_cl_selections_arguments *)&filling->arguments)->length = total;
    return prt_cl_launch(step, filling);
}

const char *prt_cl_claim_non_max_suppression(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("non_max_suppression", .run = run_suppression),
                                         describe_suppression, false};

    if (step->call.output_count > 1)
        claim->outputs[1].stored = step->call.inputs[SCORES]->type;
    return accept_counted(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(NON_MAX_SUPPRESSION, prt_cl_claim_non_max_suppression);

/* ---- NonZero and Compress ---- */

static prt_status add_find(prt_step *step, size_t input, prt_cl_slot output, prt_cl_slot starts,
                           const prt_cl_find_arguments *arguments)
{
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_nonzero);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "input", prt_cl_input(step, input));
    prt_cl_tensor(&builder, "starts", starts);
    return prt_cl_add_job(&builder, PRT_CL_EACH_GROUP, prt_divide_up(arguments->count, PRT_CL_FIND_CHUNK), arguments,
                          sizeof *arguments);
}

/* The jobs that write to `output` the coordinates, in `shape`, of an input's set elements. */
static prt_status add_search(prt_step *step, size_t input, const prt_shape *shape, prt_cl_slot output)
{
    prt_cl_find_arguments arguments = {.count = prt_shape_count(shape), .rank = shape->rank};
    const size_t chunks = prt_divide_up(arguments.count, PRT_CL_FIND_CHUNK);
    const prt_cl_slot starts = prt_cl_workspace(step, PRT_INT32, chunks + 1);

    for (size_t axis = 0; axis < shape->rank; axis++)
        arguments.lengths[axis] = shape->dims[shape->rank - 1 - axis];
    PRT_TRY(add_find(step, input, (prt_cl_slot){.stored = output.stored}, starts, &arguments));
    PRT_TRY(add_prefix(step, starts, chunks));
    arguments.places = true;
    return add_find(step, input, output, starts, &arguments);
}

static prt_status describe_non_zero(prt_step *step)
{
    return add_search(step, 0, &step->call.inputs[0]->shape, deferred_output(step, 0, PRT_INT64));
}

static prt_status run_non_zero(prt_step *step)
{
    prt_cl_job *filling = prt_cl_job_at(step, FILL_JOB);
    const int64_t rank = (int64_t)step->call.inputs[0]->shape.rank;
    size_t found = 0;

    PRT_TRY(count_on_device(step, &found));
    PRT_TRY(prt_make_output(&step->call, 0, PRT_INT64, &(prt_shape){2, {rank, (int64_t)found}}));
    ((prt_cl_find_arguments *)&filling->arguments)->found = found;
    return prt_cl_launch(step, filling);
}

const char *prt_cl_claim_non_zero(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("non_zero", .run = run_non_zero), describe_non_zero, false};
    const prt_tensor *input = step->call.inputs[0];

    if (prt_tensor_count(input) > PRT_CL_MAX_ELEMENTS / PRT_MAX(input->shape.rank, 1))
        return "the device kernels take at most 2^30 elements";
    return accept_counted(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(NON_ZERO, prt_cl_claim_non_zero);

static prt_status describe_compress(prt_step *step)
{
    const prt_compress_geometry *geometry = step->call.geometry;
    const prt_gather_geometry most = {
        1, geometry->outer, geometry->length, geometry->tested, geometry->inner, geometry->axis, PRT_INDEX_STRICT};
    const prt_cl_slot positions = prt_cl_workspace(step, PRT_INT32, geometry->tested);

    PRT_TRY(add_search(step, 1, &(prt_shape){1, {(int64_t)geometry->tested}}, positions));
    return prt_cl_add_gather(step, &most, positions);
}

static prt_status run_compress(prt_step *step)
{
    const prt_compress_geometry *geometry = step->call.geometry;
    prt_cl_job *gathering = prt_cl_job_at(step, GATHER_JOB);
    prt_cl_blocks *blocks = &((prt_cl_gather_arguments *)&gathering->arguments)->blocks;
    prt_shape shape = geometry->shape;
    size_t found = 0;

    PRT_TRY(count_on_device(step, &found));
    shape.dims[geometry->axis] = (int64_t)found;
    PRT_TRY(prt_make_output(&step->call, 0, step->call.inputs[0]->type, &shape));
    PRT_TRY(prt_cl_launch(step, prt_cl_job_at(step, FILL_JOB)));
    gathering->items =
        geometry->outer * prt_cl_cut_into(geometry->inner, found, blocks->column_span, blocks->row_span, blocks);
    return prt_cl_launch(step, gathering);
}

const char *prt_cl_claim_compress(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("compress", .run = run_compress), describe_compress, false};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(COMPRESS, prt_cl_claim_compress);
