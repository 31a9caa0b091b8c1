/* An exclusive prefix sum in place, by one work-group: counts become starts, and their total is put after them. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

KERNEL prefix_sum(uint items, int count, OUTPUT(counts))
{
    DECLARE_LOCAL(int, scratch);
    int own_total = 0, start = 0, total = 0;

    FOR_CHUNK(entry, count)
        own_total += LOAD(counts, entry);
    GROUP_SCAN(scratch, own_total, start, total, SUM);
    FOR_CHUNK(entry, count) {
        const int own = LOAD(counts, entry);

        STORE(counts, entry, start);
        start += own;
    }
    if (LOCAL_ID == 0)
        STORE(counts, count, total);
}
