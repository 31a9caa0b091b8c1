/* ScatterND, into an output that already holds the data. Where tuples name the same slice, the last must win.
 *
 * Without a reduction there are three launches: one clears the owner of each named slice, one makes that the last tuple
 * to name it, and one copies the updates of the owners. With REDUCE, a work-item applies every update, in order, to one
 * element of the slices: `span` of them in each round. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/index/index_tuples.cl"

typedef struct prt_cl_scatter_nd_args {
    prt_cl_tuples tuples;
    int count, span;
    unsigned inner, phase;
} prt_cl_scatter_nd_args;

#define SLICE(tuple) LOCATE(tuple)

KERNEL scatter_nd(uint items, prt_cl_scatter_nd_args args, OUTPUT(output), INPUT(updates), INPUT(indices),
                  OUTPUT(owners), FAULT)
{
    const uint inner = args.inner;

    FOR_EACH_ITEM(item) {
#ifdef REDUCE
        FOR_ROUND(tuple, args.count, args.span) {
            const int slice = SLICE(tuple);

            if (slice >= 0) {
                const NUMBER present = LOAD(output, slice + item), update = LOAD(updates, tuple * inner + item);

                STORE(output, slice + item, REDUCE(present, update));
            }
        }
#else
        const uint tuple = args.phase == PRT_CL_WRITE_OWNED ? item / inner : item;
        const int slice = SLICE(tuple);

        if (slice < 0)
            continue;

        volatile global int *owner = AT(owners) + slice / inner;

        if (args.phase == PRT_CL_CLEAR_OWNERS)
            *owner = 0;
        else if (args.phase == PRT_CL_CHOOSE_OWNERS)
            atomic_max(owner, (int)tuple);
        else if (*owner == tuple)
            STORE(output, slice + item % inner, LOAD(updates, item));
#endif
    }
}
