/* DynamicQuantizeLinear's range. Each item writes the least and the most of its share. A second launch over those, with
 * CHOOSES, writes the scale and the zero point instead. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_bounds_arguments {
    int count, share;
} prt_cl_bounds_arguments;

KERNEL min_max(uint items, prt_cl_bounds_arguments arguments, OUTPUT(output), OUTPUT(zero_point), INPUT(input))
{
    DECLARE_SHARED(float, shared);
    BEGIN_ITEM(item);

    const int first = item * arguments.share, count = min(arguments.share, arguments.count - first);
    vec lows = 0, highs = 0;
    float least = 0, most = 0, lanes[2][WIDTH];

    FOR_TURNS(position, count / WIDTH) {
        const vec values = LOAD_VECTOR(input, first + position * WIDTH);

        lows = values < lows ? values : lows;
        highs = values > highs ? values : highs;
    }
    PUT(0, WIDTH, lanes[0], lows);
    PUT(0, WIDTH, lanes[1], highs);
    for (int lane = 0; lane < WIDTH; lane++) {
        const float rest = lane < count % WIDTH ? LOAD(input, first + count - 1 - lane) : 0;

        least = fmin(least, fmin(lanes[0][lane], rest));
        most = fmax(most, fmax(lanes[1][lane], rest));
    }
    COMBINE_TEAM(shared, least, fmin)
    COMBINE_TEAM(shared, most, fmax)
    if (MEMBER != 0)
        return;
#if CHOOSES
    const float step = quotient(most - least, 255), scale = step > 0 ? step : 1;

    STORE(output, 0, scale);
    STORE(zero_point, 0, fmin(fmax(rint(quotient(-least, scale)), 0), 255));
#else
    STORE(output, 2 * item, least);
    STORE(output, 2 * item + 1, most);
#endif
}
