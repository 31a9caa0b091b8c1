/* The transforms of Winograd's F(4x4, 3x3), which turn a 3x3 convolution into 36 products with a quarter of the
 * multiplications. The points are 0, 1, -1, 2, -2 and infinity (Lavin and Gray, 2016). The host defines one of
 * OF_WEIGHTS, OF_INPUT and OF_PRODUCTS. Transformed tiles are [tile, 36, channel].
 *
 * The transforms spread a NaN or an infinity over the whole tile, so a tile with such a result is summed again directly.
 * For that, the 36 packed matrices of transformed weights are followed by the 9 of the taps themselves. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/epilogue.cl"

typedef struct prt_cl_winograd_arguments {
    prt_cl_blocks blocks;
    prt_cl_window_axis x, y;
    int image_stride, line_stride, pixel_stride;
    int filters, depth, panel_width, matrix_stride; /* of the packed weights */
    prt_cl_epilogue epilogue;
} prt_cl_winograd_arguments;

#define OPERAND_START(number) 0
#define EACH(i, count) UNROLL for (int i = 0; i < count; i++)

/* Each transforms in place a line of six elements, `step` apart. */
INLINE void spread_weights(vec *line, int step)
{
    const vec a = line[0], b = line[step], c = line[2 * step];

    line[0] = a / 4;
    line[step] = -(a + c + b) / 6;
    line[2 * step] = -(a + c - b) / 6;
    line[3 * step] = (a + 4 * c + 2 * b) / 24;
    line[4 * step] = (a + 4 * c - 2 * b) / 24;
    line[5 * step] = c;
}

INLINE void spread_input(vec *line, int step)
{
    const vec a = line[0], b = line[step], c = line[2 * step], d = line[3 * step], e = line[4 * step];

    line[0] = 4 * a - 5 * c + e;
    line[step] = (e - 4 * c) + (d - 4 * b);
    line[2 * step] = (e - 4 * c) - (d - 4 * b);
    line[3 * step] = (e - c) + 2 * (d - b);
    line[4 * step] = (e - c) - 2 * (d - b);
    line[5 * step] += 4 * b - 5 * d;
}

INLINE void gather_products(vec *line, int step)
{
    const vec near_sum = line[step] + line[2 * step], near_gap = line[step] - line[2 * step];
    const vec far_sum = line[3 * step] + line[4 * step], far_gap = line[3 * step] - line[4 * step];

    line[0] += near_sum + far_sum;
    line[step] = near_gap + 2 * far_gap;
    line[2 * step] = near_sum + 4 * far_sum;
    line[3 * step] = near_gap + 8 * far_gap + line[5 * step];
}

#if WIDTH == 1
#define ALL_FINITE(value) isfinite(value)
#else
#define ALL_FINITE(value) all(isfinite(value))
#endif

KERNEL winograd(uint items, prt_cl_winograd_arguments arguments, OUTPUT(output), INPUT(input)
#ifdef OF_PRODUCTS
                , INPUT(images), INPUT(weights)
#endif
                EACH_OPERAND(DECLARE_OPERAND))
{
    if (get_global_id(0) >= items)
        return;

    const int channels = arguments.blocks.columns;
    block area = block_of(get_global_id(0), arguments.blocks);
    vec tile[36];

#ifdef OF_WEIGHTS
    /* The columns are one panel's, the rows are the input channels, and the output is packed. */
    FOR_ROWS(row, area) {
        FOR_COLUMNS(column, area) {
            const int filter = area.outer * channels + column, depth = arguments.blocks.rows;
            const int packed = (area.outer * depth + row) * channels + column;

            EACH(i, 9) {
                tile[i / 3 * 6 + i % 3] = filter < arguments.filters ? LOAD(input, (filter * depth + row) * 9 + i) : 0;
                STORE(output, (36 + i) * arguments.matrix_stride + packed, tile[i / 3 * 6 + i % 3]);
            }
            EACH(i, 3)
                spread_weights(tile + i, 6);
            EACH(i, 6)
                spread_weights(tile + 6 * i, 1);
            EACH(i, 36)
                STORE(output, i * arguments.matrix_stride + packed, tile[i]);
        }
    }
#else
    /* The columns are the channels, and the rows are one line of tiles. */
    const prt_cl_window_axis x = arguments.x, y = arguments.y;
    const int first_tile = area.outer * arguments.blocks.rows, top = 4 * take(&area.outer, (y.output + 3) / 4);

    FOR_ROWS(across, area) {
        FOR_COLUMNS(channel, area) {
            const int transformed = (first_tile + across) * 36 * channels + channel;
#ifdef OF_INPUT
            EACH(i, 6) {
                const int down = top + i - y.pad_begin;
                const int line = area.outer * arguments.image_stride + down * arguments.line_stride + channel;

                EACH(j, 6) {
                    const int place = 4 * across + j - x.pad_begin;

                    tile[6 * i + j] = (uint)down < y.input && (uint)place < x.input
                                          ? LOAD_VECTOR(input, line + place * arguments.pixel_stride)
                                          : (vec)0;
                }
                spread_input(tile + 6 * i, 1);
            }
            EACH(j, 6) {
                spread_input(tile + j, 6);
                EACH(i, 6)
                    STORE_LANES(output, transformed + (6 * i + j) * channels, tile[6 * i + j], WIDTH);
            }
#else
            EACH(j, 6) {
                EACH(i, 6)
                    tile[6 * i + j] = LOAD_VECTOR(input, transformed + (6 * i + j) * channels);
                gather_products(tile + j, 6);
            }

            vec total = 0;

            EACH(i, 4) {
                gather_products(tile + 6 * i, 1);
                total += (tile[6 * i] + tile[6 * i + 1]) + (tile[6 * i + 2] + tile[6 * i + 3]);
            }
            if (!ALL_FINITE(total)) {
                const int width = arguments.panel_width;
                const int panel = channel / width * arguments.depth * width + channel % width;

                EACH(i, 16)
                    tile[i / 4 * 6 + i % 4] = 0;
                NO_UNROLL for (int tap = 0; tap < 9; tap++) {
                    const int down = top + tap / 3 - y.pad_begin, left = 4 * across + tap % 3 - x.pad_begin;
                    const int corner = area.outer * arguments.image_stride + down * arguments.line_stride +
                                       left * arguments.pixel_stride;

                    NO_UNROLL for (int k = 0; k < arguments.depth; k++) {
                        const vec weight = LOAD_VECTOR(weights, (36 + tap) * arguments.matrix_stride + panel + k * width);

                        EACH(i, 4)
                            EACH(j, 4)
                                if ((uint)(down + i) < y.input && (uint)(left + j) < x.input)
                                    tile[6 * i + j] += weight * LOAD(images, corner + i * arguments.line_stride +
                                                                                 j * arguments.pixel_stride + k);
                    }
                }
            }
            EACH(i, 4) {
                const int first_pixel = (area.outer * y.output + top + i) * x.output + 4 * across;

                EACH(j, 4)
                    if (top + i < y.output && 4 * across + j < x.output)
                        FINISH(tile[6 * i + j], first_pixel + j, channel, (first_pixel + j) * channels, channel + WIDTH);
            }
#endif
        }
    }
#endif
}
