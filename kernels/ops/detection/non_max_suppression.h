/* PRT_FAMILY_NON_MAX_SUPPRESSION: NonMaxSuppression and TensorFlow's NonMaxSuppressionV5. Kernels read the boxes
 * (input 0, as [batches, boxes, 4]) and the scores (input 1, as [batches, classes, boxes]); the geometry holds the
 * rest.
 *
 * For each batch and class, the candidates are the boxes whose score is above the threshold (never a NaN), by falling
 * score and then rising index. One is selected unless its overlap with a box selected earlier is above iou_threshold.
 */
#ifndef PRT_KERNELS_OPS_DETECTION_NON_MAX_SUPPRESSION_H
#define PRT_KERNELS_OPS_DETECTION_NON_MAX_SUPPRESSION_H

#include "runtime/interface/operator.h"

typedef struct prt_nms_geometry {
    size_t batches, classes, boxes;
    size_t limit; /* boxes to select for each batch and class: at most `boxes`, and perhaps 0 */
    float iou_threshold, score_threshold;
    bool has_score_threshold; /* without one, every score but NaN is a candidate */
    bool centred;             /* boxes are x, y, width, height; else y, x of two opposite corners */

    /* ONNX has one deferred output: int64 [selected, 3], with rows of batch, class and box in the order of selection.
     * TensorFlow has one batch and one class, and three outputs: int32 boxes [selected], their scores [selected] and
     * the int32 scalar `selected`. With `padded` nothing is deferred: the first two are filled up with zeros. */
    bool as_tensorflow, padded;
    float sigma; /* above 0: soft suppression, which lowers the scores of the overlapping boxes that stay */
} prt_nms_geometry;

typedef struct prt_nms_candidate {
    float score;
    uint32_t box;
    uint32_t compared; /* with how many of the selected boxes; at first 0 */
} prt_nms_candidate;

/* Selects among one class's candidates, which it reorders, and returns how many. It also suppresses softly. */
size_t prt_select_candidates(const prt_nms_geometry *geometry, const float *boxes, prt_nms_candidate *candidates,
                             size_t candidate_count, prt_nms_candidate *selected);

/* In run, for TensorFlow's operator: writes its outputs, and first makes them if they were deferred. */
PRT_MUST_USE prt_status prt_write_nms_lists(prt_call *call, const prt_nms_candidate *selected, size_t count);

/* TensorFlow ignores iou_threshold in soft suppression. With this private flag it still applies, as in LiteRT. */
#define PRT_SOFT_NMS_ALSO_SUPPRESSES_ATTRIBUTE "__always_suppresses"

/* Every backend does exactly this float32 arithmetic, without contraction, so that all select the same boxes. */
typedef struct prt_box {
    float top, left, bottom, right, area;
} prt_box;

static inline prt_box prt_box_from(const float numbers[4], bool centred)
{
    const float y1 = centred ? numbers[1] - numbers[3] / 2 : numbers[0];
    const float x1 = centred ? numbers[0] - numbers[2] / 2 : numbers[1];
    const float y2 = centred ? numbers[1] + numbers[3] / 2 : numbers[2];
    const float x2 = centred ? numbers[0] + numbers[2] / 2 : numbers[3];
    prt_box box = {.top = PRT_MIN(y1, y2),
                   .left = PRT_MIN(x1, x2),
                   .bottom = PRT_MAX(y1, y2),
                   .right = PRT_MAX(x1, x2),
                   .area = 0};

    box.area = (box.bottom - box.top) * (box.right - box.left);
    return box;
}

/* Intersection over union. */
static inline float prt_box_overlap(const prt_box *candidate, const prt_box *selected)
{
    const float height = PRT_MIN(candidate->bottom, selected->bottom) - PRT_MAX(candidate->top, selected->top);
    const float width = PRT_MIN(candidate->right, selected->right) - PRT_MAX(candidate->left, selected->left);
    const float shared = height * width;

    if (!(height > 0 && width > 0 && shared > 0))
        return 0;
    return shared / (candidate->area + selected->area - shared);
}

#endif
