/* Writes NonMaxSuppression's outputs from the boxes that nms.cl selected, with a work-group for each batch and class.
 * ONNX has rows of batch, class and box. TensorFlow has the boxes, their scores and their number, padded with zeros. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_nms_outputs_args {
    unsigned classes, limit, length, has_scores, has_total;
} prt_cl_nms_outputs_args;

KERNEL nms_outputs(uint items, prt_cl_nms_outputs_args args, OUTPUT(output), INPUT(selected), INPUT(starts)
#if AS_TENSORFLOW
                                                                                                  ,
                   OUTPUT(output_scores), OUTPUT(total), INPUT(scores)
#endif
)
{
    BEGIN_ITEM(item);
    const int start = LOAD(starts, item), count = LOAD(starts, item + 1) - start;

#if AS_TENSORFLOW
    FOR_INTERLEAVED(rank, (int)args.length) {
        const int box = rank < count ? LOAD(selected, rank) : 0;
        const int score_index = SOFTENS ? rank : box;

        STORE(output, rank, box);
        if (args.has_scores)
            STORE(output_scores, rank, rank < count ? LOAD(scores, score_index) : 0.f);
    }
    if (LOCAL_ID == 0 && args.has_total)
        STORE(total, 0, count);
#else
    FOR_INTERLEAVED(rank, count) {
        STORE(output, 3 * (start + rank), item / args.classes);
        STORE(output, 3 * (start + rank) + 1, item % args.classes);
        STORE(output, 3 * (start + rank) + 2, LOAD(selected, item * args.limit + rank));
    }
#endif
}
