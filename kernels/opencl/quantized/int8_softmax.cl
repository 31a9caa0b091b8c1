/* Softmax along the fibers of an 8-bit tensor. The table has the exponential for each distance below the largest
 * element. SIGN is that of the input's scale, which decides which element is the largest. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_int8_softmax_args {
    prt_cl_fibers fibers;
    prt_cl_quantization result;
} prt_cl_int8_softmax_args;

#define PLACE(position) (start + (position)*inner)
#define EXPONENTIAL(position) as_float(LOAD(table, largest - SIGN * LOAD(input, PLACE(position))))

KERNEL int8_softmax(uint items, prt_cl_int8_softmax_args args, OUTPUT(output), INPUT(input), INPUT(table))
{
    DECLARE_LOCAL(int, maxima);
    DECLARE_LOCAL(float, sums);
    BEGIN_ITEM(fiber);

    const int length = args.fibers.length, inner = args.fibers.inner;
    const int start = fiber / inner * length * inner + fiber % inner;
    int largest = -UCHAR_MAX;
    float total = 0;

    FOR_INTERLEAVED(position, length)
        largest = max(largest, SIGN * LOAD(input, PLACE(position)));
    GROUP_REDUCE(maxima, largest, max);
    FOR_INTERLEAVED(position, length)
        total += EXPONENTIAL(position);
    GROUP_REDUCE(sums, total, SUM);
    FOR_INTERLEAVED(position, length) {
        const float share = exact_quotient(exact_quotient(EXPONENTIAL(position), total), args.result.scale);

        STORE(output, PLACE(position), TO_STORED(output, QUANTIZE_TO(share, args.result)));
    }
}
