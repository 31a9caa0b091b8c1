/* Winograd's F(4x4, 3x3) turns a 3x3 convolution into 36 GEMMs, with a quarter of the multiplications. The points are
 * 0, 1, -1, 2, -2 and infinity (Lavin and Gray, 2016). winograd_input.cl and winograd_output.cl have the other two
 * transforms.
 *
 * This kernel transforms the weights into 36 packed matrices of B. The 9 taps themselves follow as 9 more, for the
 * tiles that winograd_output.cl sums directly. The patch's columns are one panel's filters, and its rows the input
 * channels. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/conv/winograd_tile.cl"

/* In place, from three elements to six. */
#define TRANSFORM(POINT, line)                                                \
    do {                                                                      \
        const vec a = POINT(line, 0), b = POINT(line, 1), c = POINT(line, 2); \
        POINT(line, 0) = a / 4;                                               \
        POINT(line, 1) = -(a + c + b) / 6;                                    \
        POINT(line, 2) = -(a + c - b) / 6;                                    \
        POINT(line, 3) = (a + 4 * c + 2 * b) / 24;                            \
        POINT(line, 4) = (a + 4 * c - 2 * b) / 24;                            \
        POINT(line, 5) = c;                                                   \
    } while (0)

KERNEL winograd_weights(uint items, prt_cl_winograd_args args, OUTPUT(output), INPUT(input))
{
    BEGIN_PATCH(area);
    const int panel_width = args.patches.columns, input_channels = args.patches.rows;
    vec tile[6][6];

    FOR_ROWS(channel, area) {
        FOR_COLUMNS(column, area) {
            const int filter = area.outer * panel_width + column;
            const int packed = (area.outer * input_channels + channel) * panel_width + column;

            FOR_UNROLLED(j, 6) {
                if (j >= 3)
                    continue;
                FOR_UNROLLED(i, 3) {
                    const int tap = 3 * i + j;

                    tile[i][j] = filter < args.filters ? LOAD(input, (filter * input_channels + channel) * 9 + tap) : 0;
                    STORE(output, (36 + tap) * args.matrix_stride + packed, tile[i][j]);
                }
                TRANSFORM(IN_COLUMN, j);
            }
            FOR_UNROLLED(i, 6) {
                TRANSFORM(IN_ROW, i);
                FOR_UNROLLED(j, 6)
                    STORE(output, (6 * i + j) * args.matrix_stride + packed, tile[i][j]);
            }
        }
    }
}
