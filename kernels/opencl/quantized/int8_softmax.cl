/* Softmax along the fibers of an 8-bit tensor. The table has the exponential for each distance below the largest
 * element. SIGN is that of the input's scale, which decides which element is the largest. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_int8_softmax_args {
    prt_cl_fibers fibers;
    prt_cl_quantization result;
} prt_cl_int8_softmax_args;

#define EXPONENTIAL(x) as_float(LOAD(table, (int)(largest - SIGN * (x))))

KERNEL int8_softmax(uint items, prt_cl_int8_softmax_args args, OUTPUT(output), INPUT(input), INPUT(table),
                    OUTPUT(partials))
{
    DECLARE_LOCAL(shared_value, scratch);
    BEGIN_FIBER(args.fibers);

    REDUCE_FIBER(0, largest, SIGN * x, -UCHAR_MAX, LARGER_NUMBER);
    REDUCE_FIBER(1, total, EXPONENTIAL(x), 0, SUM);
    FOR_FIBER(position, own.start, own.end) {
        const float weight = EXPONENTIAL(LOAD(input, FIBER_OFFSET(position)));
        const float share = exact_quotient(exact_quotient(weight, total), args.result.scale);

        STORE(output, FIBER_OFFSET(position), TO_STORED(output, QUANTIZE_TO(share, args.result)));
    }
}
