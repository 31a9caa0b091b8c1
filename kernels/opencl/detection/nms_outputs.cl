/* Writes NonMaxSuppression's outputs, with a work-group for each segment of a list's selected boxes. ONNX has rows of
 * batch, class and box. TensorFlow has the boxes, their scores and their number, perhaps padded with zeros. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_nms_outputs_args {
    prt_cl_segments segments;
    int classes, limit;
    unsigned is_padded, has_scores, has_total;
} prt_cl_nms_outputs_args;

KERNEL nms_outputs(uint items, prt_cl_nms_outputs_args args, OUTPUT(output), INPUT(selected), INPUT(starts)
#if AS_TENSORFLOW
                                                                                                  ,
                   OUTPUT(output_scores), OUTPUT(total), INPUT(scores)
#endif
)
{
    BEGIN_ITEM(item);
    uint list = item;
    const int first = take_coordinate(&list, args.segments.count) * args.segments.span;
    const int start = LOAD(starts, list), count = LOAD(starts, list + 1) - start;
    const int length = args.is_padded ? args.segments.length : count;

    FOR_INTERLEAVED(place, min(args.segments.span, length - first)) {
        const int rank = first + place, box = rank < count ? LOAD(selected, list * args.limit + rank) : 0;

#if AS_TENSORFLOW
        STORE(output, rank, box);
        if (args.has_scores)
            STORE(output_scores, rank, rank < count ? LOAD(scores, SOFTENS ? rank : box) : 0.f);
#else
        STORE(output, 3 * (start + rank), list / args.classes);
        STORE(output, 3 * (start + rank) + 1, list % args.classes);
        STORE(output, 3 * (start + rank) + 2, box);
#endif
    }
#if AS_TENSORFLOW
    if (item == 0 && LOCAL_ID == 0 && args.has_total)
        STORE(total, 0, count);
#endif
}
