/* Softmax along the lanes of an 8-bit tensor. The table has the exponential for each distance below the largest.
 * SIGN is that of the input's scale. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_integer_softmax_arguments {
    prt_cl_lanes lanes;
    prt_cl_quantization result;
} prt_cl_integer_softmax_arguments;

#define PLACE(position) (start + (position) * inner)
#define EXPONENTIAL(position) as_float(LOAD(table, largest - SIGN * LOAD(input, PLACE(position))))

KERNEL int8_softmax(uint items, prt_cl_integer_softmax_arguments arguments, OUTPUT(output), INPUT(input), INPUT(table))
{
    DECLARE_SHARED(int, maxima);
    DECLARE_SHARED(float, sums);
    BEGIN_ITEM(lane);

    const int length = arguments.lanes.length, inner = arguments.lanes.inner;
    const int start = lane / inner * length * inner + lane % inner;
    int largest = -UCHAR_MAX;
    float total = 0;

    FOR_TURNS(position, length)
        largest = max(largest, SIGN * LOAD(input, PLACE(position)));
    COMBINE_TEAM(maxima, largest, max)
    FOR_TURNS(position, length)
        total += EXPONENTIAL(position);
    COMBINE_TEAM(sums, total, SUM)
    FOR_TURNS(position, length) {
        const float share = quotient(quotient(EXPONENTIAL(position), total), arguments.result.scale);

        STORE(output, PLACE(position), QUANTIZED_AS(output, share, arguments.result));
    }
}
