/* DynamicQuantizeLinear's range, which always includes 0. Each work-group writes the minimum and the maximum of its
 * span of the input. With WRITES_SCALE it writes the scale and zero point instead, given those, a short input or a row.
 */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_min_max_args {
    int count, span; /* the elements in all, and for one work-group */
} prt_cl_min_max_args;

KERNEL min_max(uint items, prt_cl_min_max_args args, OUTPUT(output), OUTPUT(zero_point), INPUT(input))
{
    DECLARE_LOCAL(float, scratch);
    BEGIN_ITEM(item);

    const int first = item * args.span, count = min(args.span, args.count - first);
    vec lows = 0, highs = 0;
    float minimum = 0, maximum = 0, lanes[2][WIDTH];

    FOR_INTERLEAVED(position, count / WIDTH) {
        const vec values = LOAD_VECTOR(input, first + position * WIDTH);

        lows = values < lows ? values : lows;
        highs = values > highs ? values : highs;
    }
    PUT(0, WIDTH, lanes[0], lows);
    PUT(0, WIDTH, lanes[1], highs);
    FOR_UNROLLED(lane, WIDTH) {
        minimum = fmin(minimum, lanes[0][lane]);
        maximum = fmax(maximum, lanes[1][lane]);
    }
    FOR_INTERLEAVED(position, input_ALIGNED ? 0 : count % WIDTH) {
        const float leftover = LOAD(input, first + count - 1 - position);

        minimum = fmin(minimum, leftover);
        maximum = fmax(maximum, leftover);
    }
    GROUP_REDUCE(scratch, minimum, fmin);
    GROUP_REDUCE(scratch, maximum, fmax);
    if (LOCAL_ID != 0)
        return;
#if WRITES_SCALE
    const float step = exact_quotient(maximum - minimum, 255), scale = step > 0 ? step : 1;

    STORE(output, item, scale);
    STORE(zero_point, item, fmin(fmax(rint(exact_quotient(-minimum, scale)), 0), 255));
#else
    STORE(output, 2 * item, minimum);
    STORE(output, 2 * item + 1, maximum);
#endif
}
