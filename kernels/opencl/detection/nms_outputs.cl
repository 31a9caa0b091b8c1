/* Writes NonMaxSuppression's outputs from each batch and class's list of selections. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_selections_arguments {
    unsigned classes, limit, length, has_scores, has_total;
} prt_cl_selections_arguments;

KERNEL nms_outputs(uint items, prt_cl_selections_arguments arguments, OUTPUT(output), INPUT(selected), INPUT(starts)
#if AS_TENSORFLOW
                  , OUTPUT(output_scores), OUTPUT(total), INPUT(scores)
#endif
)
{
    BEGIN_ITEM(item);
    const int start = LOAD(starts, item), count = LOAD(starts, item + 1) - start;

#if AS_TENSORFLOW
    FOR_TURNS(rank, (int)arguments.length) {
        const int box = rank < count ? LOAD(selected, rank) : 0;

        STORE(output, rank, box);
        if (arguments.has_scores)
            STORE(output_scores, rank, rank < count ? LOAD(scores, SOFTENS ? rank : box) : 0.f);
    }
    if (MEMBER == 0 && arguments.has_total)
        STORE(total, 0, count);
#else
    FOR_TURNS(rank, count) {
        STORE(output, 3 * (start + rank), item / arguments.classes);
        STORE(output, 3 * (start + rank) + 1, item % arguments.classes);
        STORE(output, 3 * (start + rank) + 2, LOAD(selected, item * arguments.limit + rank));
    }
#endif
}
