/* Winograd's F(4x4, 3x3) turns a 3x3 convolution into 36 GEMMs, with a quarter of the multiplications. The points are
 * 0, 1, -1, 2, -2 and infinity (Lavin and Gray, 2016). winograd_input.cl and winograd_output.cl have the other two
 * transforms.
 *
 * This kernel transforms the weights into 36 packed matrices of B. The 9 taps themselves follow as 9 more, for the
 * tiles that winograd_output.cl sums directly. The patch's columns are one panel's filters, and its rows the input
 * channels. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

/* In place, from three elements to six, `step` apart. */
INLINE void transform_line(vec *line, int step)
{
    const vec a = line[0], b = line[step], c = line[2 * step];

    line[0] = a / 4;
    line[step] = -(a + c + b) / 6;
    line[2 * step] = -(a + c - b) / 6;
    line[3 * step] = (a + 4 * c + 2 * b) / 24;
    line[4 * step] = (a + 4 * c - 2 * b) / 24;
    line[5 * step] = c;
}

KERNEL winograd_weights(uint items, prt_cl_winograd_args args, OUTPUT(output), INPUT(input))
{
    BEGIN_PATCH(area);
    const int panel_width = args.patches.columns, input_channels = args.patches.rows;
    vec tile[36];

    FOR_ROWS(channel, area) {
        FOR_COLUMNS(column, area) {
            const int filter = area.outer * panel_width + column;
            const int packed = (area.outer * input_channels + channel) * panel_width + column;

            FOR_UNROLLED(tap, 9) {
                const int place = tap / 3 * 6 + tap % 3;

                tile[place] = filter < args.filters ? LOAD(input, (filter * input_channels + channel) * 9 + tap) : 0;
                STORE(output, (36 + tap) * args.matrix_stride + packed, tile[place]);
            }
            FOR_UNROLLED(j, 3)
                transform_line(tile + j, 6);
            FOR_UNROLLED(i, 6)
                transform_line(tile + 6 * i, 1);
            FOR_UNROLLED(point, 36)
                STORE(output, point * args.matrix_stride + packed, tile[point]);
        }
    }
}
