/* NonZero and Compress. A team counts the set elements of one chunk, or with `places`, writes their coordinates from
 * the chunk's start on. The output is [rank, found]. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_find_arguments {
    unsigned count, places, found;
    unsigned rank, lengths[PRT_CL_MAX_AXES];
} prt_cl_find_arguments;

KERNEL nonzero(uint items, prt_cl_find_arguments arguments, OUTPUT(output), INPUT(input), OUTPUT(starts))
{
    DECLARE_SHARED(int, shared);
    BEGIN_ITEM(item);
    const int first = item * PRT_CL_FIND_CHUNK, length = min((int)arguments.count - first, (int)PRT_CL_FIND_CHUNK);
    int own_total = 0, place = 0, total = 0;

    FOR_STRETCH(position, length)
        own_total += LOAD(input, first + position) != 0;
    SCAN_TEAM(shared, own_total, place, total, SUM)
    if (!arguments.places) {
        if (MEMBER == 0)
            STORE(starts, item, total);
        return;
    }
    place += LOAD(starts, item);
    FOR_STRETCH(position, length) {
        uint rest = first + position;

        if (LOAD(input, rest) == 0)
            continue;
        UNROLL for (int axis = 0; axis < PRT_CL_MAX_AXES; axis++)
            if (axis < arguments.rank)
                STORE(output, (arguments.rank - 1 - axis) * arguments.found + place, take(&rest, arguments.lengths[axis]));
        place++;
    }
}
