/* LRN. An item is one element, and its fiber is its pixel's channels. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_lrn_args {
    prt_cl_fibers fibers;
    int before, after;
    float scale, beta, bias;
} prt_cl_lrn_args;

KERNEL lrn(uint items, prt_cl_lrn_args args, OUTPUT(output), INPUT(input))
{
    const prt_cl_fibers fibers = args.fibers;

    FOR_EACH_ITEM(item) {
        const int channel = item / fibers.inner % fibers.length;
        const int last = min(args.after, fibers.length - 1 - channel);
        float sum = 0;

        for (int distance = -min(args.before, channel); distance <= last; distance++) {
            const float neighbour = LOAD(input, (int)item + distance * fibers.inner);

            sum += neighbour * neighbour;
        }
        STORE(output, item, LOAD(input, item) / pow(args.bias + args.scale * sum, args.beta));
    }
}
