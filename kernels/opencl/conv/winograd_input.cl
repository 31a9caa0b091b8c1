/* Winograd's input transform: each 6x6 tile of the padded image becomes 36 points, as [tile, point, channel]. The
 * patch's columns are the channels, and its rows are tiles side by side. See winograd_weights.cl. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

/* In place, on six elements `step` apart. */
INLINE void transform_line(vec *line, int step)
{
    const vec a = line[0], b = line[step], c = line[2 * step], d = line[3 * step], e = line[4 * step];

    line[0] = 4 * a - 5 * c + e;
    line[step] = (e - 4 * c) + (d - 4 * b);
    line[2 * step] = (e - 4 * c) - (d - 4 * b);
    line[3 * step] = (e - c) + 2 * (d - b);
    line[4 * step] = (e - c) - 2 * (d - b);
    line[5 * step] += 4 * b - 5 * d;
}

KERNEL winograd_input(uint items, prt_cl_winograd_args args, OUTPUT(output), INPUT(input))
{
    BEGIN_PATCH(area);
    const int channels = args.patches.columns;
    const int first_tile = area.outer * args.patches.rows;
    const int top = 4 * take_coordinate(&area.outer, (args.y.output + 3) / 4);
    const uint image = area.outer;
    vec tile[36];

    FOR_ROWS(across, area) {
        FOR_COLUMNS(channel, area) {
            const int transformed = (first_tile + across) * 36 * channels + channel;

            FOR_UNROLLED(i, 6) {
                const int down = top + i - args.y.pad_begin;
                const int line = image * args.image_stride + down * args.line_stride + channel;

                FOR_UNROLLED(j, 6) {
                    const int place = 4 * across + j - args.x.pad_begin;
                    const bool is_inside = (uint)down < args.y.input && (uint)place < args.x.input;

                    tile[6 * i + j] = is_inside ? LOAD_VECTOR(input, line + place * args.pixel_stride) : (vec)0;
                }
                transform_line(tile + 6 * i, 1);
            }
            FOR_UNROLLED(j, 6) {
                transform_line(tile + j, 6);
                FOR_UNROLLED(i, 6)
                    STORE_LANES(output, transformed + (6 * i + j) * channels, tile[6 * i + j], WIDTH);
            }
        }
    }
}
