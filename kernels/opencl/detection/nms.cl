/* NonMaxSuppression: a team selects the boxes of one batch and class, with the arithmetic of
 * kernels/ops/detection/non_max_suppression.h. `keys` and `order` are scratch, with two entries for each box. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/radix_sort.cl"

typedef struct prt_cl_suppress_arguments {
    int classes, boxes, limit;
    float iou_threshold, score_threshold, sigma;
    unsigned has_score_threshold, centred;
} prt_cl_suppress_arguments;

#pragma OPENCL FP_CONTRACT OFF

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))

/* Top, left, bottom and right. */
INLINE float4 box_from(float4 numbers, bool centred)
{
    const float2 first = centred ? numbers.yx - numbers.wz * 0.5f : numbers.xy;
    const float2 second = centred ? numbers.yx + numbers.wz * 0.5f : numbers.zw;

    return (float4)(LEAST(first.x, second.x), LEAST(first.y, second.y), MOST(first.x, second.x), MOST(first.y, second.y));
}

INLINE float overlap_of(float4 candidate, float4 selected)
{
    const float2 sides = LEAST(candidate.zw, selected.zw) - MOST(candidate.xy, selected.xy);
    const float shared = sides.x * sides.y;

    if (!(sides.x > 0 && sides.y > 0 && shared > 0))
        return 0;
    return quotient(shared, (candidate.z - candidate.x) * (candidate.w - candidate.y) +
                                (selected.z - selected.x) * (selected.w - selected.y) - shared);
}

#define BOX(number) box_from(GET(boxes_HALF, 4, own_boxes + 4 * (number)), arguments.centred)
#define SCORE(number) LOAD(scores, item * arguments.boxes + (number))
#define PASSES(score) (arguments.has_score_threshold ? (score) > arguments.score_threshold : !isnan(score))

KERNEL nms(uint items, prt_cl_suppress_arguments arguments, INPUT(boxes), INPUT(scores), OUTPUT(keys),
                OUTPUT(order), OUTPUT(selected), OUTPUT(kept), OUTPUT(counts))
{
    local int shared[TEAM];
    BEGIN_ITEM(item);
    global const boxes_TYPE *const own_boxes = AT(boxes) + 4 * (item / arguments.classes * arguments.boxes);
    global uint *const own_keys = AT(keys) + 2 * item * arguments.boxes;
    global int *const own_order = AT(order) + 2 * item * arguments.boxes;
    global int *const own_selected = AT(selected) + item * arguments.limit;
    int count = 0;

#if SOFTENS
    /* A box's score is lowered only when it comes first, by the selections that it has not met. `kept` gets scores. */
    DECLARE_SHARED(uint, shared_keys);
    global float *const lowered = (global float *)own_keys + arguments.boxes;

    FOR_TURNS(box, arguments.boxes) {
        lowered[box] = SCORE(box);
        own_keys[box] = PASSES(lowered[box]) ? key_of(lowered[box]) : 0;
        own_order[box] = 0;
    }
    for (uint best = 1; best != 0 && count < arguments.limit;) {
        int box = INT_MAX, is_selected = 0;

        MEET();
        best = 0;
        FOR_TURNS(other, arguments.boxes)
            best = max(best, own_keys[other]);
        COMBINE_TEAM(shared_keys, best, max)
        FOR_TURNS(other, arguments.boxes)
            box = own_keys[other] == best ? min(box, other) : box;
        COMBINE_TEAM(shared, box, min)
        MEET();
        if (MEMBER == 0 && best != 0) {
            float score = lowered[box];

            for (int i = count; i-- > own_order[box];) {
                const float overlap = overlap_of(BOX(box), BOX(own_selected[i]));

                score *= exp(-0.5f / arguments.sigma * overlap * overlap);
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
        COMBINE_TEAM(shared, is_selected, max)
        count += is_selected;
    }
#else
    /* The candidates are sorted, and then taken a team at a time. `kept` gets the selections' corners. */
    local int tallies[DIGITS * TEAM];
    global float4 *const corners = (global float4 *)AT(kept) + item * arguments.limit;
    int own_candidates = 0, place = 0, candidates = 0;

    FOR_STRETCH(box, arguments.boxes)
        own_candidates += PASSES(SCORE(box));
    SCAN_TEAM(shared, own_candidates, place, candidates, SUM)
    FOR_STRETCH(box, arguments.boxes) {
        if (PASSES(SCORE(box))) {
            own_keys[place] = ~key_of(SCORE(box));
            own_order[place++] = box;
        }
    }
    sort_entries(own_keys, own_order, candidates, arguments.boxes, tallies, shared);
    for (int first = 0; first < candidates && count < arguments.limit; first += TEAM) {
        const int box = own_order[min(first + MEMBER, candidates - 1)];
        const float4 own = BOX(box);
        bool survives = first + MEMBER < candidates;

        /* Each round, everyone meets the new selections, and the earliest survivor is the next one. */
        for (int met = 0, earliest = 0; earliest < TEAM && count < arguments.limit;) {
            for (; survives && met < count; met++)
                survives = !(overlap_of(own, corners[met]) > arguments.iou_threshold);
            earliest = survives ? MEMBER : TEAM;
            COMBINE_TEAM(shared, earliest, min)
            if (earliest == MEMBER) {
                own_selected[count] = box;
                corners[count] = own;
                survives = false;
            }
            count += earliest < TEAM;
            MEET();
        }
    }
#endif
    if (MEMBER == 0)
        STORE(counts, item, count);
}
