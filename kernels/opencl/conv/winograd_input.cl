/* Winograd's input transform: each 6x6 tile of the padded image becomes 36 points, as [tile, point, channel]. The
 * patch's columns are the channels, and its rows are tiles side by side. See winograd_weights.cl. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/conv/winograd_tile.cl"

/* In place, on six elements. */
#define TRANSFORM(POINT, line)                                                                                        \
    do {                                                                                                              \
        const vec a = POINT(line, 0), b = POINT(line, 1), c = POINT(line, 2), d = POINT(line, 3), e = POINT(line, 4); \
        POINT(line, 0) = 4 * a - 5 * c + e;                                                                           \
        POINT(line, 1) = (e - 4 * c) + (d - 4 * b);                                                                   \
        POINT(line, 2) = (e - 4 * c) - (d - 4 * b);                                                                   \
        POINT(line, 3) = (e - c) + 2 * (d - b);                                                                       \
        POINT(line, 4) = (e - c) - 2 * (d - b);                                                                       \
        POINT(line, 5) += 4 * b - 5 * d;                                                                              \
    } while (0)

KERNEL winograd_input(uint items, prt_cl_winograd_args args, OUTPUT(output), INPUT(input))
{
    BEGIN_PATCH(area);
    const int channels = args.patches.columns;
    const int first_tile = area.outer * args.patches.rows;
    const int top = 4 * take_coordinate(&area.outer, (args.y.output + 3) / 4);
    const uint image = area.outer;
    vec tile[6][6];

    FOR_ROWS(across, area) {
        FOR_COLUMNS(channel, area) {
            const int transformed = (first_tile + across) * 36 * channels + channel;

            FOR_UNROLLED(i, 6) {
                const int down = top + i - args.y.pad_begin;
                const int line = image * args.image_stride + down * args.line_stride + channel;

                FOR_UNROLLED(j, 6) {
                    const int place = 4 * across + j - args.x.pad_begin;
                    const bool is_inside = (uint)down < args.y.input && (uint)place < args.x.input;

                    tile[i][j] = is_inside ? LOAD_VECTOR(input, line + place * args.pixel_stride) : (vec)0;
                }
                TRANSFORM(IN_ROW, i);
            }
            FOR_UNROLLED(j, 6) {
                TRANSFORM(IN_COLUMN, j);
                FOR_UNROLLED(i, 6)
                    STORE_LANES(output, transformed + (6 * i + j) * channels, tile[i][j], WIDTH);
            }
        }
    }
}
