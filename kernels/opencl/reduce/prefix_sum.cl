/* An exclusive prefix sum in place, by one work-group: counts become starts, and their total is put after them.
 * Each round takes one segment, and goes on from the total of the round before. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

KERNEL prefix_sum(uint items, prt_cl_segments args, OUTPUT(counts))
{
    DECLARE_LOCAL(int, scratch);
    const int first = ROUND * args.span, length = min(args.span, args.length - first);
    const int earlier = ROUND > 0 ? LOAD(counts, args.length) : 0;
    int own_total = 0, start = 0, total = 0;

    FOR_CHUNK(entry, length)
        own_total += LOAD(counts, first + entry);
    GROUP_SCAN(scratch, own_total, start, total, SUM);
    FOR_CHUNK(entry, length) {
        const int own = LOAD(counts, first + entry);

        STORE(counts, first + entry, earlier + start);
        start += own;
    }

    /* Every work-item has read the earlier total by now. */
    BARRIER();
    if (LOCAL_ID == 0)
        STORE(counts, args.length, earlier + total);
}
