/* NonMaxSuppression: a work-group selects the boxes of one batch and class, with the arithmetic of
 * kernels/ops/detection/non_max_suppression.h. `keys` and `order` are scratch, with two entries for each box. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/radix_sort.cl"

typedef struct prt_cl_nms_args {
    int classes, boxes, limit;
    float iou_threshold, score_threshold, sigma;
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

#define BOX(number) box_from(GET(boxes_HALF, 4, own_boxes + 4 * (number)), args.centred)
#define SCORE(number) LOAD(scores, args.boxes *item + (number))
#define PASSES(score) (args.has_score_threshold ? (score) > args.score_threshold : !isnan(score))

KERNEL nms(uint items, prt_cl_nms_args args, INPUT(boxes), INPUT(scores), OUTPUT(keys), OUTPUT(order), OUTPUT(selected),
           OUTPUT(kept), OUTPUT(counts))
{
    local int scratch[LOCAL_SIZE];
    BEGIN_ITEM(item);
    global const boxes_TYPE *const own_boxes = AT(boxes) + 4 * (item / args.classes * args.boxes);
    global uint *const own_keys = AT(keys) + 2 * item * args.boxes;
    global int *const own_order = AT(order) + 2 * item * args.boxes;
    global int *const own_selected = AT(selected) + item * args.limit;
    int count = 0;

#if SOFTENS
    /* Soft-NMS. Each round takes the box with the best key. Its score is lowered only now, by the boxes that were
     * selected since it last came first, and `own_order` remembers how many there were then. It is selected if that
     * changes nothing, and otherwise goes back with its new key. A key of 0 marks a box that is out. `kept` gets the
     * selected scores. */
    DECLARE_LOCAL(uint, key_scratch);
    global float *const lowered = (global float *)own_keys + args.boxes;

    FOR_INTERLEAVED(box, args.boxes) {
        lowered[box] = SCORE(box);
        own_keys[box] = PASSES(lowered[box]) ? key_of(lowered[box]) : 0;
        own_order[box] = 0;
    }
    for (uint best = 1; best != 0 && count < args.limit;) {
        int box = INT_MAX, is_selected = 0;

        BARRIER();
        best = 0;
        FOR_INTERLEAVED(other, args.boxes)
            best = max(best, own_keys[other]);
        GROUP_REDUCE(key_scratch, best, max);
        FOR_INTERLEAVED(other, args.boxes)
            box = own_keys[other] == best ? min(box, other) : box;
        GROUP_REDUCE(scratch, box, min);
        BARRIER();
        if (LOCAL_ID == 0 && best != 0) {
            float score = lowered[box];

            for (int i = count; i-- > own_order[box];) {
                const float iou = iou_of(BOX(box), BOX(own_selected[i]));

                score *= exp(-0.5f / args.sigma * iou * iou);
            }
            is_selected = PASSES(score) && score == lowered[box];
            own_keys[box] = PASSES(score) && !is_selected ? key_of(score) : 0;
            own_order[box] = count;
            lowered[box] = score;
            if (is_selected) {
                own_selected[count] = box;
                STORE(kept, count, score);
            }
        }
        GROUP_REDUCE(scratch, is_selected, max);
        count += is_selected;
    }
#else
    /* The candidates are sorted by score, and then taken one for each work-item. `kept` gets the selected boxes'
     * corners. */
    local int tallies[DIGITS * LOCAL_SIZE];
    global float4 *const corners = (global float4 *)AT(kept) + item * args.limit;
    int own_candidates = 0, place = 0, candidates = 0;

    FOR_CHUNK(box, args.boxes)
        own_candidates += PASSES(SCORE(box));
    GROUP_SCAN(scratch, own_candidates, place, candidates, SUM);
    FOR_CHUNK(box, args.boxes) {
        if (PASSES(SCORE(box))) {
            own_keys[place] = ~key_of(SCORE(box));
            own_order[place++] = box;
        }
    }
    sort_entries(own_keys, own_order, candidates, args.boxes, tallies, scratch);
    for (int first = 0; first < candidates && count < args.limit; first += LOCAL_SIZE) {
        const int box = own_order[min(first + LOCAL_ID, candidates - 1)];
        const float4 own = BOX(box);
        bool survives = first + LOCAL_ID < candidates;

        /* Each round compares every box with the newly selected ones, and selects the earliest survivor. */
        for (int compared = 0, earliest = 0; earliest < LOCAL_SIZE && count < args.limit;) {
            for (; survives && compared < count; compared++)
                survives = !(iou_of(own, corners[compared]) > args.iou_threshold);
            earliest = survives ? LOCAL_ID : LOCAL_SIZE;
            GROUP_REDUCE(scratch, earliest, min);
            if (earliest == LOCAL_ID) {
                own_selected[count] = box;
                corners[count] = own;
                survives = false;
            }
            count += earliest < LOCAL_SIZE;
            BARRIER();
        }
    }
#endif
    if (LOCAL_ID == 0)
        STORE(counts, item, count);
}
