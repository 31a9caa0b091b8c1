/* LRN. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_local_response_arguments {
    prt_cl_lanes lanes;
    int before, after;
    float scale, beta, bias;
} prt_cl_local_response_arguments;

KERNEL lrn(uint items, prt_cl_local_response_arguments arguments, OUTPUT(output), INPUT(input))
{
    const prt_cl_lanes lanes = arguments.lanes;

    FOR_EACH_ITEM(item) {
        const int channel = item / lanes.inner % lanes.length;
        const int last = min(arguments.after, lanes.length - 1 - channel);
        float sum = 0;

        for (int distance = -min(arguments.before, channel); distance <= last; distance++) {
            const float neighbour = LOAD(input, (int)item + distance * lanes.inner);

            sum += neighbour * neighbour;
        }
        STORE(output, item, LOAD(input, item) / pow(arguments.bias + arguments.scale * sum, arguments.beta));
    }
}
