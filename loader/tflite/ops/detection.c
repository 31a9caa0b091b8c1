/* Non-maximum suppression, and TFLite_Detection_PostProcess. That is written with operators that every backend has, so
 * a detector stays on the device to its end. */
#include <float.h>
#include <math.h>

#include "kernels/ops/detection/non_max_suppression.h"
#include "loader/tflite/ops/operators.h"

enum { SELECTED, SELECTED_SCORES, SELECTED_COUNT, NMS_OUTPUTS };

/* The results have room for the most that may be selected, and are filled up with zeros. */
static void suppress(prt_tfl_op *op, prt_values inputs, prt_value_id *results)
{
    prt_tfl_set_int(op, "pad_to_max_output_size", 1);
    prt_tfl_set_int(op, PRT_SOFT_NMS_ALSO_SUPPRESSES_ATTRIBUTE, 1);
    prt_tfl_emit_node(op, PRT_DOMAIN_tensorflow, "NonMaxSuppressionV5", inputs, NMS_OUTPUTS, results);
}

/* V4 lacks the sigma and the scores. LiteRT also drops a box whose overlap equals the threshold, so ours is the float
 * below that. */
prt_value_id prt_tfl_non_max_suppression(prt_tfl_op *op)
{
    enum { IOU_THRESHOLD = 3, SIGMA = 5, INPUTS };
    const bool has_scores = op->kind->min_inputs == INPUTS;
    prt_value_id inputs[INPUTS], results[NMS_OUTPUTS];

    for (size_t i = 0; i < INPUTS; i++)
        inputs[i] = i < op->kind->min_inputs ? prt_tfl_real(op, i) : prt_tfl_float(op, 0);
    inputs[IOU_THRESHOLD] = EMIT(op, "Mul", inputs[IOU_THRESHOLD], prt_tfl_float(op, 1 - FLT_EPSILON / 2));
    suppress(op, (prt_values){inputs, INPUTS}, results);
    if (has_scores)
        prt_tfl_set_result(op, SELECTED_SCORES, results[SELECTED_SCORES]);
    prt_tfl_set_result(op, has_scores ? SELECTED_COUNT : 1, results[SELECTED_COUNT]);
    return results[SELECTED];
}

/* ---- TFLite_Detection_PostProcess ---- */

enum { ENCODINGS, CLASS_SCORES, ANCHORS };
enum { BOXES, CLASSES, SCORES, COUNT };

typedef struct detector {
    int64_t max_detections, classes_per_detection, classes;
    prt_value_id boxes;  /* [anchors, 4] */
    prt_value_id scores; /* [anchors, classes], as the file stores them */
    prt_value_id iou_threshold, score_threshold;
} detector;

/* What is found for each of max_detections places. The first `count` are in use. */
typedef struct detections {
    prt_value_id anchors, count;
    prt_value_id classes, scores; /* [max_detections, some] */
    int64_t classes_per_place;
} detections;

/* The four numbers of each anchor as rows, so that the arithmetic runs along the anchors. */
static prt_value_id coordinate_rows(prt_tfl_op *op, size_t index, prt_value_id stored, int64_t first)
{
    const prt_value_id rows = TRANSPOSE(op, stored, 1, 0);

    return prt_tfl_dequantize(op, op->inputs[index], prt_tfl_range_of(op, rows, 0, first, first + 2), 0);
}

static prt_value_id scale_column(prt_tfl_op *op, const char *first, const char *second)
{
    return prt_tfl_unsqueeze(op, FLOATS(op, prt_tfl_custom_float(op, first), prt_tfl_custom_float(op, second)), 1);
}

/* An anchor is a centre and a size. An encoding moves the centre and scales the size, and may have key points too. */
static prt_value_id decode_boxes(prt_tfl_op *op)
{
    const prt_value_id encodings = prt_tfl_squeeze(op, prt_tfl_stored(op, ENCODINGS), 0);
    const prt_value_id anchors = prt_tfl_stored(op, ANCHORS);
    const prt_value_id anchor_centres = coordinate_rows(op, ANCHORS, anchors, 0);
    const prt_value_id anchor_sizes = coordinate_rows(op, ANCHORS, anchors, 2);
    const prt_value_id move_scales = scale_column(op, "y_scale", "x_scale"),
                       size_scales = scale_column(op, "h_scale", "w_scale");
    const prt_value_id moves = EMIT(op, "Div", coordinate_rows(op, ENCODINGS, encodings, 0), move_scales);
    const prt_value_id centres = EMIT(op, "Add", EMIT(op, "Mul", moves, anchor_sizes), anchor_centres);
    const prt_value_id half_anchors = EMIT(op, "Mul", anchor_sizes, prt_tfl_float(op, 0.5F));
    const prt_value_id growths =
        EMIT(op, "Exp", EMIT(op, "Div", coordinate_rows(op, ENCODINGS, encodings, 2), size_scales));
    const prt_value_id halves = EMIT(op, "Mul", growths, half_anchors);
    const prt_value_id top_left = EMIT(op, "Sub", centres, halves);

    return TRANSPOSE(op, EMIT_ALONG(op, "Concat", 0, top_left, EMIT(op, "Add", centres, halves)), 1, 0);
}

static prt_value_id real_scores(prt_tfl_op *op, prt_value_id stored)
{
    return prt_tfl_dequantize(op, op->inputs[CLASS_SCORES], stored, 0);
}

/* One suppression for all classes, by each anchor's best score. */
static detections detect_fast(prt_tfl_op *op, const detector *own)
{
    const prt_value_id best = prt_tfl_squeeze(op, prt_tfl_reduce(op, "ReduceMax", own->scores, 1), 1);
    const prt_value_id limit = prt_tfl_scalar(op, PRT_INT32, (double)own->max_detections);
    prt_value_id results[NMS_OUTPUTS];

    suppress(op,
             PRT_VALUES(own->boxes, real_scores(op, best), limit, own->iou_threshold, own->score_threshold,
                        prt_tfl_float(op, 0)),
             results);

    detections found = {.anchors = results[SELECTED],
                        .count = prt_tfl_cast(op, results[SELECTED_COUNT], PRT_INT64),
                        .classes_per_place = PRT_MIN(own->classes_per_detection, own->classes)};
    const prt_value_id scores = real_scores(op, EMIT(op, "Gather", own->scores, found.anchors));
    found.scores = prt_tfl_top(op, scores, prt_tfl_int(op, found.classes_per_place), &found.classes);
    return found;
}

/* A suppression for each class, and then the best of all. Its results are lengthened, so that there are enough. */
static detections detect_regular(prt_tfl_op *op, const detector *own)
{
    enum { CLASS_COLUMN = 1, ANCHOR_COLUMN, DEFAULT_PER_CLASS = 100 };
    const int64_t per_class = prt_tfl_custom_int(op, "detections_per_class", DEFAULT_PER_CLASS);
    const prt_value_id boxes = prt_tfl_unsqueeze(op, own->boxes, 0);
    const prt_value_id scores = real_scores(op, prt_tfl_unsqueeze(op, TRANSPOSE(op, own->scores, 1, 0), 0));
    const prt_value_id limit = prt_tfl_int(op, PRT_MIN(per_class, own->max_detections));
    const prt_value_id selected =
        PRT_EMIT(&op->lowering, "NonMaxSuppression", boxes, scores, limit, own->iou_threshold, own->score_threshold);
    const prt_value_id rows = EMIT(op, "Pad", selected, INTS(op, 0, 0, own->max_detections, 0));
    const prt_value_id row_scores = EMIT(op, "Pad", EMIT(op, "GatherND", scores, selected),
                                         INTS(op, 0, own->max_detections), prt_tfl_float(op, -INFINITY));
    const prt_value_id max_count = prt_tfl_int(op, own->max_detections);
    prt_value_id order;
    const prt_value_id best_scores = prt_tfl_top(op, row_scores, max_count, &order);
    const prt_value_id best = EMIT(op, "Gather", rows, order);
    detections found = {.scores = prt_tfl_unsqueeze(op, best_scores, 1), .classes_per_place = 1};

    found.anchors = prt_tfl_squeeze(op, prt_tfl_range_of(op, best, 1, ANCHOR_COLUMN, ANCHOR_COLUMN + 1), 1);
    found.classes = prt_tfl_range_of(op, best, 1, CLASS_COLUMN, CLASS_COLUMN + 1);
    found.count = EMIT(op, "Min", prt_tfl_length(op, selected, 0), max_count);
    return found;
}

/* Writes an output from [max_detections, some, ...], with zeros in the places that are not in use. */
static void write_places(prt_tfl_op *op, size_t output, prt_value_id is_used, prt_value_id x, const detector *own)
{
    const int64_t length = own->max_detections * own->classes_per_detection;
    const prt_value_id masked = EMIT(op, "Where", is_used, x, prt_tfl_float(op, 0));

    op->outputs[output]->type = PRT_FLOAT32;
    op->outputs[output]->has_rank = true;
    op->outputs[output]->shape = (prt_shape){output == BOXES ? 3 : 2, {1, length, 4}};
    prt_tfl_set_stored_result(op, output,
                              EMIT(op, "Reshape", masked, output == BOXES ? INTS(op, 1, -1, 4) : INTS(op, 1, -1)));
}

/* LiteRT leaves the places that are not in use as they were. Here they are zero. */
static void write_detections(prt_tfl_op *op, const detector *own, const detections *found, bool is_regular)
{
    const prt_value_id places = prt_tfl_count_to(op, prt_tfl_int(op, own->max_detections));
    prt_value_id is_used = prt_tfl_unsqueeze(op, EMIT(op, "Less", places, found->count), 1);
    prt_value_id boxes = EMIT(op, "Gather", own->boxes, found->anchors);
    prt_value_id classes = prt_tfl_cast(op, found->classes, PRT_FLOAT32), scores = found->scores;

    /* A fast detection has its classes one after the other. The regular form has all its spare places at the end. */
    if (own->classes_per_detection > 1) {
        const int64_t spare = own->classes_per_detection - found->classes_per_place;
        const prt_value_id pads =
            is_regular ? INTS(op, 0, 0, spare * own->max_detections, 0) : INTS(op, 0, 0, 0, spare);

        is_used = EMIT(op, "Pad", EMIT(op, "Expand", is_used, INTS(op, 1, found->classes_per_place)), pads);
        classes = EMIT(op, "Pad", classes, pads);
        scores = EMIT(op, "Pad", scores, pads);
        boxes = is_regular ? EMIT(op, "Pad", boxes, pads) : boxes;
    }
    write_places(op, BOXES, prt_tfl_unsqueeze(op, is_used, 2), prt_tfl_unsqueeze(op, boxes, 1), own);
    write_places(op, CLASSES, is_used, classes, own);
    write_places(op, SCORES, is_used, scores, own);
    op->outputs[COUNT]->type = PRT_FLOAT32;
    op->outputs[COUNT]->has_rank = true;
    op->outputs[COUNT]->shape = (prt_shape){1, {1}};
    prt_tfl_set_stored_result(op, COUNT, prt_tfl_cast(op, prt_tfl_list(op, found->count), PRT_FLOAT32));
}

prt_value_id prt_tfl_detection_post_process(prt_tfl_op *op)
{
    const bool is_regular = prt_tfl_custom_int(op, "use_regular_nms", 0) != 0;
    detector own = {.max_detections = prt_tfl_custom_int(op, "max_detections", 0),
                    .classes_per_detection = prt_tfl_custom_int(op, "max_classes_per_detection", 0),
                    .classes = prt_tfl_custom_int(op, "num_classes", 0)};

    if (op->output_count != COUNT + 1 || own.max_detections < 1 || own.classes_per_detection < 1 || own.classes < 1)
        return prt_tfl_fail(
            op, PRT_INVALID_MODEL,
            "it needs 4 outputs, and positive max_detections, max_classes_per_detection and num_classes");

    /* A score that equals the threshold counts, and a background class comes first. */
    own.score_threshold = prt_tfl_float(op, nextafterf(prt_tfl_custom_float(op, "nms_score_threshold"), -INFINITY));
    own.iou_threshold = prt_tfl_float(op, prt_tfl_custom_float(op, "nms_iou_threshold"));
    own.scores =
        prt_tfl_range_of(op, prt_tfl_squeeze(op, prt_tfl_stored(op, CLASS_SCORES), 0), 1, -own.classes, INT32_MAX);
    own.boxes = decode_boxes(op);

    const detections found = is_regular ? detect_regular(op, &own) : detect_fast(op, &own);
    write_detections(op, &own, &found, is_regular);
    return PRT_NO_VALUE;
}
