/* Copies 8-bit activations, less their zero point, into a padded image of floats or halves, which hold them exactly.
 * That is int8_gemm.cl's A. The input has any strides; with vectors, its channels are consecutive. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

typedef struct prt_cl_padded_axis {
    int output, input, pad_begin, stride;
} prt_cl_padded_axis;

/* The columns are the channels, and the rows the first of the axes. */
typedef struct prt_cl_subtract_zero_point_args {
    prt_cl_patches patches;
    int rank, channel_stride, zero_point;
    prt_cl_padded_axis axes[PRT_CL_MAX_AXES];
} prt_cl_subtract_zero_point_args;

KERNEL subtract_zero_point(uint items, prt_cl_subtract_zero_point_args args, OUTPUT(output), INPUT(input),
                           INPUT(zero_point))
{
    BEGIN_PATCH(area);
    const prt_cl_padded_axis line = args.axes[0];
    const int channels = args.patches.columns, first_pixel = area.outer * line.output;
    const float offset = ZERO_POINT_IS_DATA ? LOAD(zero_point, 0) : args.zero_point;
    bool is_inside = true;
    int start = 0;

    UNROLL
    for (int index = 1; index < PRT_CL_MAX_AXES; index++) {
        if (index < args.rank) {
            const prt_cl_padded_axis axis = args.axes[index];
            const int position = take_coordinate(&area.outer, axis.output) - axis.pad_begin;

            is_inside &= position >= 0 && position < axis.input;
            start += is_inside ? position * axis.stride : 0;
        }
    }
    FOR_ROWS(pixel, area) {
        const int position = pixel - line.pad_begin;

        FOR_COLUMNS(channel, area) {
            vec value = 0;

            if (is_inside && position >= 0 && position < line.input)
                value = TO_FLOAT(LOAD_VECTOR(input, start + position * line.stride + channel * args.channel_stride)) -
                        offset;
            STORE_LANES(output, (first_pixel + pixel) * channels + channel, value, channels - channel);
        }
    }
}
