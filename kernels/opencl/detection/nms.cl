/* NonMaxSuppression, with a work-group for each segment of a list. The first rounds sort the list by score. Then the
 * segments take turns, a round each, to select from their candidates. Meanwhile each later segment drops those of its
 * own that overlap a box from the turn before. A list of one segment takes one round in all.
 *
 * `keys` and `order` are as in merge_sort.cl. `corners` gets the selected boxes, and `progress` their number after each
 * turn. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/radix_sort.cl"
#include "kernels/opencl/common/merge_sort.cl"
#include "kernels/opencl/detection/boxes.cl"

#define NO_KEY UINT_MAX /* of a box that is no candidate: the key of no number is so late */
#define DROPPED (-1)    /* in `order` */
#define SCORE(box) LOAD(scores, list *args.segments.length + (box))
#define SUPPRESSES(rank, box) (iou_of(box, LOAD_VECTOR(corners, 4 * (first_rank + (rank)))) > args.iou_threshold)

KERNEL nms(uint items, prt_cl_nms_args args, INPUT(boxes), INPUT(scores), OUTPUT(selected), OUTPUT(counts),
           OUTPUT(keys), OUTPUT(order), OUTPUT(corners), OUTPUT(progress))
{
    local int scratch[LOCAL_SIZE];
    local int tallies[DIGITS * LOCAL_SIZE];
    BEGIN_ITEM(item);
    uint list = item;
    const int segment = take_coordinate(&list, args.segments.count), first = segment * args.segments.span;
    const int length = min(args.segments.span, args.segments.length - first);
    const int capacity = args.segments.length, start = 2 * list * capacity;
    const int turn = ROUND - PRT_CL_SORTED_ROUND(args.segments);
    int candidates = length;

    if (ROUND == 0) {
        int own_candidates = 0, place = 0;

        candidates = 0;
        FOR_CHUNK(box, length)
            own_candidates += PASSES(SCORE(first + box));
        GROUP_SCAN(scratch, own_candidates, place, candidates, SUM);
        FOR_CHUNK(box, length) {
            if (PASSES(SCORE(first + box))) {
                STORE(keys, start + first + place, ~key_of(SCORE(first + box)));
                STORE(order, start + first + place++, first + box);
            }
        }
        FOR_INTERLEAVED(rest, turn < 0 ? length - candidates : 0) {
            STORE(keys, start + first + candidates + rest, NO_KEY);
            STORE(order, start + first + candidates + rest, DROPPED);
        }
        sort_entries(ADDRESS(keys, start + first), ADDRESS(order, start + first), candidates, capacity, tallies,
                     scratch);
    } else if (turn < 0) {
        merge_segment(ADDRESS(keys, start), ADDRESS(order, start), capacity, segment, ROUND - 1, capacity,
                      args.segments.span, capacity);
    }
    if (turn < 0 || segment < turn)
        return;

    const int sorted = start + SORTED_HALF(args.segments, capacity) + first;
    const int first_box = list / args.classes * args.segments.length, first_rank = list * args.limit;
    const int earlier = turn > 1 ? LOAD(progress, item - segment + turn - 2) : 0;
    int count = turn > 0 ? LOAD(progress, item - segment + turn - 1) : 0;

    /* The candidates are taken one for each work-item. */
    for (int next = 0; next < candidates && count < args.limit; next += LOCAL_SIZE) {
        const int box = next + LOCAL_ID < candidates ? LOAD(order, sorted + next + LOCAL_ID) : DROPPED;
        const float4 own = BOX(first_box + max(box, 0));
        int compared = earlier, earliest = 0;
        bool survives = box != DROPPED;

        if (LOAD(keys, sorted + next) == NO_KEY)
            break;

        /* Each pass compares every box with the newly selected ones, and selects the earliest survivor. */
        do {
            /* `compared` is the same in every work-item. Unoptimised, PoCL 3.1 would share it even if it were not. */
            for (int rank = compared; survives && rank < count; rank++)
                survives = !SUPPRESSES(rank, own);
            compared = count;
            earliest = survives && segment == turn ? LOCAL_ID : LOCAL_SIZE;
            GROUP_REDUCE(scratch, earliest, min);
            if (earliest == LOCAL_ID) {
                STORE(selected, first_rank + count, box);
                STORE_LANES(corners, 4 * (first_rank + count), own, 4);
                survives = false;
            }
            count += earliest < LOCAL_SIZE;
            BARRIER();
        } while ((earliest < LOCAL_SIZE) & (count < args.limit));
        if (segment > turn && box != DROPPED && !survives)
            STORE(order, sorted + next + LOCAL_ID, DROPPED);
    }
    if (LOCAL_ID == 0 && segment == turn) {
        STORE(progress, item, count);
        STORE(counts, list, count);
    }
}
