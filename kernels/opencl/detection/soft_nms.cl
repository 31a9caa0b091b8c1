/* Soft-NMS of one list, with a work-group for each segment. Step 0 copies the scores into `lowered`, where NaN marks a
 * box that is out. Each later step selects the best box, and lowers the others' scores. `kept` gets the selected
 * scores.
 *
 * A step leaves each segment's best key and its box in one half of `leaders`, and the next step reads them all. So
 * where there are several segments, a round is one step. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/radix_sort.cl"
#include "kernels/opencl/detection/boxes.cl"

#define LEADER(step, segment) (2 * ((step) % 2 * args.segments.count + (segment)))

/* Leaves in every work-item the best of their keys, and the first box that has it. A key of 0 is no box's. */
#define AGREE(key, box)                        \
    do {                                       \
        const uint own_key = key;              \
        GROUP_REDUCE(scratch, key, max);       \
        box = own_key == key ? box : UINT_MAX; \
        GROUP_REDUCE(scratch, box, min);       \
    } while (0)

KERNEL soft_nms(uint items, prt_cl_nms_args args, INPUT(boxes), INPUT(scores), OUTPUT(selected), OUTPUT(counts),
                OUTPUT(kept), OUTPUT(lowered), OUTPUT(leaders))
{
    DECLARE_LOCAL(uint, scratch);
    BEGIN_ITEM(item);
    const int first = item * args.segments.span, length = min(args.segments.span, args.segments.length - first);

    FOR_ROUND(step, args.limit + 1, args.steps_per_round) {
        uint winning_key = 0, winner = 0, best_key = 0, best = 0;

        BARRIER();
        FOR_INTERLEAVED(segment, step > 0 ? args.segments.count : 0) {
            if (LOAD(leaders, LEADER(step, segment)) > winning_key) {
                winning_key = LOAD(leaders, LEADER(step, segment));
                winner = LOAD(leaders, LEADER(step, segment) + 1);
            }
        }
        AGREE(winning_key, winner);

        const bool is_over = step > 0 && winning_key == 0;
        const float4 winning_box = winning_key == 0 ? (float4)0 : BOX(winner);

        FOR_INTERLEAVED(place, is_over ? 0 : length) {
            const int box = first + place;
            float score = step == 0 ? LOAD(scores, box) : LOAD(lowered, box);

            if (step > 0 && isnan(score))
                continue;
            if (step > 0 && box == winner) {
                STORE(selected, step - 1, box);
                STORE(kept, step - 1, score);
                score = NAN;
            } else if (step > 0) {
                const float iou = iou_of(BOX(box), winning_box), exponent = args.decay * iou * iou;

                if (iou > args.iou_threshold)
                    score = NAN;
                else if (exponent != 0)
                    score *= exp(exponent);
            }
            score = PASSES(score) ? score : NAN;
            STORE(lowered, box, score);

            /* Softening raises a negative score, but the box keeps its place in the queue. */
            const uint key = isnan(score) ? 0 : key_of(fmin(score, LOAD(scores, box)));

            best = key > best_key ? box : best;
            best_key = max(key, best_key);
        }
        AGREE(best_key, best);
        if (LOCAL_ID == 0) {
            STORE(leaders, LEADER(step + 1, item), best_key);
            STORE(leaders, LEADER(step + 1, item) + 1, best);
            if (item == 0 && !is_over)
                STORE(counts, 0, step);
        }
        if (is_over)
            break;
    }
}
