/* NonZero and Compress, with a work-group for each PRT_CL_NONZERO_SPAN elements. The first launch counts those that are
 * set into `starts`. After a prefix sum of that, a second with `writes_coordinates` fills the output, [rank, found]. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_nonzero_args {
    unsigned count; /* of the input's elements */
    unsigned writes_coordinates;
    unsigned found; /* the elements that are set, once they are counted */
    unsigned rank, lengths[PRT_CL_MAX_AXES];
} prt_cl_nonzero_args;

KERNEL nonzero(uint items, prt_cl_nonzero_args args, OUTPUT(output), INPUT(input), OUTPUT(starts))
{
    DECLARE_LOCAL(int, scratch);
    BEGIN_ITEM(item);
    const int first = item * PRT_CL_NONZERO_SPAN, length = min((int)args.count - first, (int)PRT_CL_NONZERO_SPAN);
    int own_total = 0, place = 0, total = 0;

    FOR_CHUNK(position, length)
        own_total += LOAD(input, first + position) != 0;
    GROUP_SCAN(scratch, own_total, place, total, SUM);
    if (!args.writes_coordinates) {
        if (LOCAL_ID == 0)
            STORE(starts, item, total);
        return;
    }
    place += LOAD(starts, item);
    FOR_CHUNK(position, length) {
        uint rest = first + position;

        if (LOAD(input, rest) == 0)
            continue;
        FOR_UNROLLED(axis, PRT_CL_MAX_AXES)
            if (axis < args.rank)
                STORE(output, (args.rank - 1 - axis) * args.found + place, take_coordinate(&rest, args.lengths[axis]));
        place++;
    }
}
