/* Copies 8-bit activations, less their zero point, into a padded image of floats or halves, which hold them exactly.
 * The input has any strides; with vectors, its channels are consecutive. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

typedef struct prt_cl_centre_axis {
    int output, input, pad_begin, stride;
} prt_cl_centre_axis;

/* The columns are the channels, and the rows the first of the axes. */
typedef struct prt_cl_centre_arguments {
    prt_cl_blocks blocks;
    int rank, channel_stride, zero_point;
    prt_cl_centre_axis axes[PRT_CL_MAX_AXES];
} prt_cl_centre_arguments;

KERNEL subtract_zero_point(uint items, prt_cl_centre_arguments arguments, OUTPUT(output), INPUT(input), INPUT(zero_point))
{
    if (get_global_id(0) >= items)
        return;

    block area = block_of(get_global_id(0), arguments.blocks);
    const prt_cl_centre_axis line = arguments.axes[0];
    const int channels = arguments.blocks.columns, first_pixel = area.outer * line.output;
    const float centre = ZERO_POINT_IS_DATA ? LOAD(zero_point, 0) : arguments.zero_point;
    bool is_inside = true;
    int start = 0;

    for (int index = 1; index < arguments.rank; index++) {
        const prt_cl_centre_axis axis = arguments.axes[index];
        const int position = take(&area.outer, axis.output) - axis.pad_begin;

        is_inside &= position >= 0 && position < axis.input;
        start += is_inside ? position * axis.stride : 0;
    }
    FOR_ROWS(pixel, area) {
        const int position = pixel - line.pad_begin;

        FOR_COLUMNS(channel, area) {
            vec value = 0;

            if (is_inside && position >= 0 && position < line.input)
                value = TO_FLOAT(LOAD_VECTOR(input, start + position * line.stride + channel * arguments.channel_stride)) -
                        centre;
            STORE_LANES(output, (first_pixel + pixel) * channels + channel, value, channels - channel);
        }
    }
}
