/* One team turns counts into starts, and puts the total after them. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

KERNEL prefix_sum(uint items, int count, OUTPUT(counts))
{
    DECLARE_SHARED(int, shared);
    int own_total = 0, start = 0, total = 0;

    FOR_STRETCH(entry, count)
        own_total += LOAD(counts, entry);
    SCAN_TEAM(shared, own_total, start, total, SUM)
    FOR_STRETCH(entry, count) {
        const int own = LOAD(counts, entry);

        STORE(counts, entry, start);
        start += own;
    }
    if (MEMBER == 0)
        STORE(counts, count, total);
}
