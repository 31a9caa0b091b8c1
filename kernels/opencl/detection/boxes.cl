/* The boxes of NonMaxSuppression, with the arithmetic of kernels/ops/detection/non_max_suppression.h. WIDTH is 4. */

/* `selected` gets up to `limit` boxes for each list, which is a batch and class, and `counts` gets their number. */
typedef struct prt_cl_nms_args {
    prt_cl_segments segments; /* of the boxes */
    int classes, limit;
    int steps_per_round; /* for soft_nms.cl */
    float iou_threshold, score_threshold, decay;
    unsigned has_score_threshold, centred;
} prt_cl_nms_args;

#pragma OPENCL FP_CONTRACT OFF

#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))

/* Top, left, bottom and right. */
INLINE float4 box_from(float4 numbers, bool centred)
{
    const float2 first = centred ? numbers.yx - numbers.wz * 0.5f : numbers.xy;
    const float2 second = centred ? numbers.yx + numbers.wz * 0.5f : numbers.zw;

    return (float4)(MINIMUM(first.x, second.x), MINIMUM(first.y, second.y), MAXIMUM(first.x, second.x),
                    MAXIMUM(first.y, second.y));
}

/* Intersection over union. */
INLINE float iou_of(float4 candidate, float4 selected)
{
    const float2 sides = MINIMUM(candidate.zw, selected.zw) - MAXIMUM(candidate.xy, selected.xy);
    const float intersection = sides.x * sides.y;

    if (!(sides.x > 0 && sides.y > 0 && intersection > 0))
        return 0;

    const float candidate_area = (candidate.z - candidate.x) * (candidate.w - candidate.y);
    const float selected_area = (selected.z - selected.x) * (selected.w - selected.y);

    return exact_quotient(intersection, candidate_area + selected_area - intersection);
}

#define BOX(number) box_from(LOAD_VECTOR(boxes, 4 * (number)), args.centred)
#define PASSES(score) (args.has_score_threshold ? (score) > args.score_threshold : !isnan(score))
