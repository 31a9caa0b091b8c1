/* Winograd's output transform: the GEMMs' 36 points of each tile become 4x4 pixels, which get the epilogue. The patch's
 * columns are the output channels, and its rows are tiles side by side. See winograd_weights.cl.
 *
 * The transforms spread a NaN or an infinity over the whole tile. So a tile with such a result is summed again
 * directly, from the convolution's own input, `images`, and the taps that follow the transformed `weights`. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/conv/winograd_tile.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"

#define OPERAND_START(number) 0

#if WIDTH == 1
#define ALL_FINITE(value) isfinite(value)
#else
#define ALL_FINITE(value) all(isfinite(value))
#endif

/* In place, from six elements to four. */
#define TRANSFORM(POINT, line)                                                                            \
    do {                                                                                                  \
        const vec near_sum = POINT(line, 1) + POINT(line, 2), near_gap = POINT(line, 1) - POINT(line, 2); \
        const vec far_sum = POINT(line, 3) + POINT(line, 4), far_gap = POINT(line, 3) - POINT(line, 4);   \
        POINT(line, 0) += near_sum + far_sum;                                                             \
        POINT(line, 1) = near_gap + 2 * far_gap;                                                          \
        POINT(line, 2) = near_sum + 4 * far_sum;                                                          \
        POINT(line, 3) = near_gap + 8 * far_gap + POINT(line, 5);                                         \
    } while (0)

KERNEL winograd_output(uint items, prt_cl_winograd_args args, OUTPUT(output), INPUT(input), INPUT(images),
                       INPUT(weights) EACH_OPERAND(DECLARE_OPERAND))
{
    BEGIN_PATCH(area);
    const int channels = args.patches.columns;
    const int first_tile = area.outer * args.patches.rows;
    const int top = 4 * take_coordinate(&area.outer, (args.y.output + 3) / 4);
    const uint image = area.outer;
    vec tile[6][6], pixels[4][4];

    FOR_ROWS(across, area) {
        FOR_COLUMNS(channel, area) {
            const int transformed = (first_tile + across) * 36 * channels + channel;
            vec total = 0;

            FOR_UNROLLED(j, 6) {
                FOR_UNROLLED(i, 6)
                    tile[i][j] = LOAD_VECTOR(input, transformed + (6 * i + j) * channels);
                TRANSFORM(IN_COLUMN, j);
            }
            FOR_UNROLLED(i, 4) {
                TRANSFORM(IN_ROW, i);
                FOR_UNROLLED(j, 4)
                    pixels[i][j] = tile[i][j];
                total += (tile[i][0] + tile[i][1]) + (tile[i][2] + tile[i][3]);
            }
            if (!ALL_FINITE(total)) {
                const int width = args.panel_width;
                const int panel = channel / width * args.input_channels * width + channel % width;

                FOR_UNROLLED(i, 4)
                    FOR_UNROLLED(j, 4)
                        pixels[i][j] = 0;
                NO_UNROLL
                for (int tap = 0; tap < 9; tap++) {
                    const int down = top + tap / 3 - args.y.pad_begin, left = 4 * across + tap % 3 - args.x.pad_begin;
                    const int corner = image * args.image_stride + down * args.line_stride + left * args.pixel_stride;

                    NO_UNROLL
                    for (int k = 0; k < args.input_channels; k++) {
                        const vec weight = LOAD_VECTOR(weights, (36 + tap) * args.matrix_stride + panel + k * width);

                        FOR_UNROLLED(i, 4) {
                            FOR_UNROLLED(j, 4) {
                                const int pixel = corner + i * args.line_stride + j * args.pixel_stride;

                                if ((uint)(down + i) < args.y.input && (uint)(left + j) < args.x.input)
                                    pixels[i][j] += weight * LOAD(images, pixel + k);
                            }
                        }
                    }
                }
            }
            FOR_UNROLLED(stored, 16) {
                const int y = top + 3 - stored / 4, x = 4 * across + 3 - stored % 4;
                const int pixel = (image * args.y.output + y) * args.x.output + x;
                vec last = 0;

                FOR_UNROLLED(i, 4)
                    FOR_UNROLLED(j, 4)
                        EXCHANGE(vec, last, pixels[i][j]);

                /* The channels are a whole number of vectors, so every lane is stored. */
                if (y < args.y.output && x < args.x.output)
                    STORE_WITH_EPILOGUE(last, pixel, channel, pixel * channels, channel + WIDTH);
            }
        }
    }
}
