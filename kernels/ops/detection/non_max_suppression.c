/* NonMaxSuppression, and TensorFlow's NonMaxSuppressionV5. */
#include "kernels/ops/detection/non_max_suppression.h"

#include <math.h>

#include "kernels/ops/common/expect.h"

enum { BOXES, SCORES, LIMIT, IOU_THRESHOLD, SCORE_THRESHOLD, SIGMA };

/* ---- Selection ---- */

typedef prt_nms_candidate candidate;

/* A binary heap with the best candidate first. */
typedef struct queue {
    candidate *items;
    size_t count;
} queue;

static bool is_better(const candidate *a, const candidate *b)
{
    return a->score > b->score || (a->score == b->score && a->box < b->box);
}

static void sift_down(queue *waiting, size_t place)
{
    const candidate item = waiting->items[place];

    for (size_t child; (child = 2 * place + 1) < waiting->count; place = child) {
        if (child + 1 < waiting->count && is_better(&waiting->items[child + 1], &waiting->items[child]))
            child++;
        if (!is_better(&waiting->items[child], &item))
            break;
        waiting->items[place] = waiting->items[child];
    }
    waiting->items[place] = item;
}

static bool passes_threshold(const prt_nms_geometry *geometry, float score)
{
    return geometry->has_score_threshold ? score > geometry->score_threshold : !isnan(score);
}

static void fill_queue(const prt_call *call, size_t list, queue *waiting)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);

    waiting->count = 0;
    for (size_t box = 0; box < geometry->boxes; box++) {
        const float score = (float)prt_get_double(call->inputs[SCORES], list * geometry->boxes + box);

        if (passes_threshold(geometry, score))
            waiting->items[waiting->count++] = (candidate){score, (uint32_t)box, 0};
    }
}

/* Compares `next` with the selected boxes that it has not met, latest first. False if it is out. */
static bool survives(const prt_nms_geometry *geometry, const float *boxes, const candidate *selected, size_t count,
                     candidate *next)
{
    const prt_box box = prt_box_from(boxes + (size_t)next->box * 4, geometry->centred);

    for (size_t i = count; i-- > next->compared;) {
        const prt_box earlier = prt_box_from(boxes + (size_t)selected[i].box * 4, geometry->centred);
        const float overlap = prt_box_overlap(&box, &earlier);

        if (overlap > geometry->iou_threshold)
            return false;
        if (geometry->sigma > 0)
            next->score *= expf(-0.5F / geometry->sigma * overlap * overlap);
    }
    next->compared = (uint32_t)count;
    return passes_threshold(geometry, next->score);
}

/* A candidate whose score has been lowered goes back into the queue. */
size_t prt_select_candidates(const prt_nms_geometry *geometry, const float *boxes, candidate *candidates,
                             size_t candidate_count, candidate *selected)
{
    queue waiting = {candidates, candidate_count};
    size_t count = 0;

    for (size_t place = waiting.count / 2; place-- > 0;)
        sift_down(&waiting, place);
    while (count < geometry->limit && waiting.count > 0) {
        candidate *next = &waiting.items[0];
        const float score = next->score;
        const bool stays = survives(geometry, boxes, selected, count, next);

        if (stays && next->score == score)
            selected[count++] = *next;
        if (!stays || next->score == score)
            *next = waiting.items[--waiting.count];
        sift_down(&waiting, 0);
    }
    return count;
}

static void load_boxes(const prt_call *call, size_t batch, float *boxes)
{
    const size_t count = PRT_GEOMETRY(call, prt_nms_geometry)->boxes * 4;

    for (size_t i = 0; i < count; i++)
        boxes[i] = (float)prt_get_double(call->inputs[BOXES], batch * count + i);
}

/* Each batch and class has `limit` places in `selected`, and one in `counts`. */
typedef struct nms_result {
    candidate *selected;
    size_t *counts;
    size_t total;
} nms_result;

static prt_status select_boxes(prt_call *call, nms_result *result)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);
    const size_t lists = geometry->limit ? geometry->batches * geometry->classes : 0;
    float *boxes = prt_scratch(call, geometry->boxes, 4 * sizeof *boxes);
    queue waiting = {prt_scratch(call, geometry->boxes, sizeof(candidate)), 0};

    *result = (nms_result){.selected = prt_scratch(call, lists * geometry->limit, sizeof(candidate)),
                           .counts = prt_scratch(call, lists, sizeof(size_t)),
                           .total = 0};
    if (!boxes || !waiting.items || !result->selected || !result->counts)
        return prt_out_of_memory(call->error);
    for (size_t list = 0; list < lists; list++) {
        /* All classes of a batch share its boxes. */
        if (list % geometry->classes == 0)
            load_boxes(call, list / geometry->classes, boxes);
        fill_queue(call, list, &waiting);
        result->counts[list] = prt_select_candidates(geometry, boxes, waiting.items, waiting.count,
                                                     result->selected + list * geometry->limit);
        result->total += result->counts[list];
    }
    return PRT_OK;
}

/* ---- The shape rule's shared part ---- */

typedef struct nms_params {
    bool centred, padded, always_suppresses;
} nms_params;

static prt_status read_number(prt_call *call, size_t index, const char *what, double *number)
{
    const prt_tensor *input = prt_input(call, index);

    *number = 0;
    if (!input || (prt_tensor_count(input) == 0 && index >= call->node->op->min_inputs))
        return PRT_OK;
    PRT_TRY(prt_expect_type(call, index, what, index == LIMIT ? PRT_INDEX_TYPES : PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_scalar(call, index, what));
    *number = prt_get_double(input, 0);
    return PRT_OK;
}

static prt_status read_settings(prt_call *call, prt_nms_geometry *geometry)
{
    const prt_tensor *score_threshold = prt_input(call, SCORE_THRESHOLD);
    double limit, iou, score, sigma;

    PRT_TRY(read_number(call, LIMIT, "the most boxes to select", &limit));
    PRT_TRY(read_number(call, IOU_THRESHOLD, "iou_threshold", &iou));
    PRT_TRY(read_number(call, SCORE_THRESHOLD, "score_threshold", &score));
    PRT_TRY(read_number(call, SIGMA, "soft_nms_sigma", &sigma));
    if (!(iou >= 0 && iou <= 1))
        return prt_fail(call->error, PRT_INVALID_INPUT, "iou_threshold is %g, but must be from 0 to 1", iou);
    if (!(sigma >= 0))
        return prt_fail(call->error, PRT_INVALID_INPUT, "soft_nms_sigma cannot be %g", sigma);
    if (geometry->boxes > INT32_MAX)
        return prt_fail(call->error, PRT_LIMIT_EXCEEDED, "%zu boxes are more than the limit of %d", geometry->boxes,
                        INT32_MAX);
    geometry->limit = (size_t)fmin(fmax(limit, 0), (double)geometry->boxes);
    geometry->iou_threshold = sigma > 0 && !PRT_PARAMS(call, nms_params)->always_suppresses ? INFINITY : (float)iou;
    geometry->score_threshold = (float)score;
    geometry->has_score_threshold = score_threshold && prt_tensor_count(score_threshold) > 0;
    geometry->sigma = (float)sigma;
    return PRT_OK;
}

#define NMS_FIELDS                                                                             \
    .family = PRT_FAMILY_NON_MAX_SUPPRESSION, .flags = PRT_EXACT | PRT_DISCONTINUOUS,          \
    .types = PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT16), .params_size = sizeof(nms_params), \
    .geometry_size = sizeof(prt_nms_geometry),                                                 \
    .shape_inputs = PRT_INPUT(LIMIT) | PRT_INPUT(IOU_THRESHOLD) | PRT_INPUT(SCORE_THRESHOLD) | PRT_INPUT(SIGMA)

/* ---- NonMaxSuppression ---- */

static prt_status parse_nms(prt_parse *parse)
{
    ((nms_params *)parse->params)->centred = prt_attribute_flag(parse, "center_point_box", false);
    return PRT_OK;
}

static prt_status infer_nms(prt_call *call)
{
    const int64_t *scores = call->inputs[SCORES]->shape.dims;
    prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);

    PRT_TRY(prt_expect_like_first(call, SCORES, "scores"));
    PRT_TRY(prt_expect_rank(call, SCORES, "scores", 3, 3));
    PRT_TRY(prt_expect_shape(call, call->inputs[BOXES], "boxes", &(prt_shape){3, {scores[0], scores[2], 4}}));
    geometry->batches = (size_t)scores[0];
    geometry->classes = (size_t)scores[1];
    geometry->boxes = (size_t)scores[2];
    geometry->centred = PRT_PARAMS(call, nms_params)->centred;
    prt_defer_outputs(call);
    return read_settings(call, geometry);
}

static prt_status run_nms(prt_call *call)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);
    nms_result result;

    PRT_TRY(select_boxes(call, &result));
    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)result.total, 3}}));

    int64_t *rows = call->outputs[0]->data;
    for (size_t list = 0, row = 0; row < result.total; list++) {
        for (size_t i = 0; i < result.counts[list]; i++, row++) {
            rows[3 * row] = (int64_t)(list / geometry->classes);
            rows[3 * row + 1] = (int64_t)(list % geometry->classes);
            rows[3 * row + 2] = result.selected[list * geometry->limit + i].box;
        }
    }
    return PRT_OK;
}

static int64_t max_selected(const prt_call *call, size_t max_count)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);

    return (int64_t)PRT_MIN(geometry->batches * geometry->classes * geometry->limit, max_count);
}

static prt_status describe_largest_nms(prt_call *call, size_t max_count)
{
    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){2, {max_selected(call, max_count), 3}});
}

PRT_OPERATOR(onnx, NonMaxSuppression, .since = 10, NMS_FIELDS, .min_inputs = 2, .max_inputs = 5, .parse = parse_nms,
             .infer = infer_nms, .run = run_nms, .describe_largest = describe_largest_nms);

/* ---- NonMaxSuppressionV5 ---- */

typedef prt_status output_function(prt_call *call, size_t index, prt_type type, const prt_shape *shape);

static prt_status describe_lists(prt_call *call, output_function *describe, int64_t length)
{
    const prt_type types[] = {PRT_INT32, call->inputs[SCORES]->type, PRT_INT32};

    for (size_t i = 0; i < PRT_COUNT(types); i++)
        if (prt_output(call, i))
            PRT_TRY(describe(call, i, types[i], i < 2 ? &(prt_shape){1, {length}} : &(prt_shape){0}));
    return PRT_OK;
}

static prt_status parse_nms_v5(prt_parse *parse)
{
    nms_params *params = parse->params;

    params->padded = prt_attribute_flag(parse, "pad_to_max_output_size", false);
    params->always_suppresses = prt_attribute_flag(parse, PRT_SOFT_NMS_ALSO_SUPPRESSES_ATTRIBUTE, false);
    return PRT_OK;
}

static prt_status infer_nms_v5(prt_call *call)
{
    const int64_t boxes = call->inputs[SCORES]->shape.dims[0];
    prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);

    PRT_TRY(prt_expect_like_first(call, SCORES, "scores"));
    PRT_TRY(prt_expect_rank(call, SCORES, "scores", 1, 1));
    PRT_TRY(prt_expect_shape(call, call->inputs[BOXES], "boxes", &(prt_shape){2, {boxes, 4}}));
    *geometry = (prt_nms_geometry){.batches = 1,
                                   .classes = 1,
                                   .boxes = (size_t)boxes,
                                   .as_tensorflow = true,
                                   .padded = PRT_PARAMS(call, nms_params)->padded};
    PRT_TRY(read_settings(call, geometry));

    const int64_t limit = prt_get_integer(call->inputs[LIMIT], 0);
    if (limit < 0)
        return prt_fail(call->error, PRT_INVALID_INPUT, "max_output_size is negative");
    if (geometry->padded)
        return describe_lists(call, prt_set_output, limit);
    prt_defer_outputs(call);
    return PRT_OK;
}

prt_status prt_write_nms_lists(prt_call *call, const candidate *selected, size_t count)
{
    if (!PRT_GEOMETRY(call, prt_nms_geometry)->padded)
        PRT_TRY(describe_lists(call, prt_make_output, (int64_t)count));
    for (size_t i = 0; i < prt_tensor_count(call->outputs[0]); i++) {
        prt_set_integer(call->outputs[0], i, i < count ? selected[i].box : 0);
        if (prt_output(call, 1))
            prt_set_double(call->outputs[1], i, i < count ? selected[i].score : 0);
    }
    if (prt_output(call, 2))
        prt_set_integer(call->outputs[2], 0, (int64_t)count);
    return PRT_OK;
}

static prt_status run_nms_v5(prt_call *call)
{
    nms_result result;

    PRT_TRY(select_boxes(call, &result));
    return prt_write_nms_lists(call, result.selected, result.total);
}

static prt_status describe_largest_v5(prt_call *call, size_t max_count)
{
    return describe_lists(call, prt_set_output, max_selected(call, max_count));
}

PRT_OPERATOR(tensorflow, NonMaxSuppressionV5, .since = 1, NMS_FIELDS, .min_inputs = 6, .max_inputs = 6,
             .max_outputs = 3, .parse = parse_nms_v5, .infer = infer_nms_v5, .run = run_nms_v5,
             .describe_largest = describe_largest_v5);
