/* ScatterND, into an output that already holds the data. Without a reduction it runs in three parallel phases, which
 * find the last tuple that names each slice. With one, a work-item applies every update to one element of a slice. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/index/index_tuples.cl"

typedef struct prt_cl_scatter_arguments {
    prt_cl_tuples tuples;
    unsigned count, inner, phase;
} prt_cl_scatter_arguments;

#define SLICE(tuple) locate(arguments.tuples, AT(indices) + (tuple) * arguments.tuples.depth, fault, fault_token)

KERNEL scatter_nd(uint items, prt_cl_scatter_arguments arguments, OUTPUT(output), INPUT(updates), INPUT(indices),
               OUTPUT(owners), FAULT)
{
    const uint inner = arguments.inner;

    FOR_EACH_ITEM(item) {
#ifdef REDUCE
        for (uint tuple = 0; tuple < arguments.count; tuple++) {
            const int slice = SLICE(tuple);

            if (slice >= 0) {
                const NUMBER present = LOAD(output, slice + item), update = LOAD(updates, tuple * inner + item);

                STORE(output, slice + item, REDUCE(present, update));
            }
        }
#else
        const uint tuple = arguments.phase == PRT_CL_WRITE_OWNED ? item / inner : item;
        const int slice = SLICE(tuple);

        if (slice < 0)
            continue;

        volatile global int *owner = AT(owners) + slice / inner;

        if (arguments.phase == PRT_CL_CLEAR_OWNERS)
            *owner = 0;
        else if (arguments.phase == PRT_CL_CHOOSE_OWNERS)
            atomic_max(owner, (int)tuple);
        else if (*owner == tuple)
            STORE(output, slice + item % inner, LOAD(updates, item));
#endif
    }
}
