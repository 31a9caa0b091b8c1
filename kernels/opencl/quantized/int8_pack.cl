/* Packs 8-bit weights for the integer GEMMs. A work-item takes one column of one matrix.
 *
 * A quad is a word that holds a column's weights for four consecutive k, the first in its lowest byte. They are signed:
 * `shift` is 128 for unsigned weights, whose zero points have moved likewise. Each tap is filled up to whole quads with
 * the zero point, so whatever A has there adds nothing. After a column's quads comes the sum of its weights less the
 * zero point, through which A's zero point is taken into account. Columns lie side by side, in panels. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_int8_pack_args {
    prt_cl_patches patches; /* over whole panels of columns */
    int n, k, taps, shift;
    int matrix_stride, column_stride, k_stride, tap_stride; /* of the input */
    int panel_width, panel_height;
    int zero_point_step; /* from matrix to matrix */
} prt_cl_int8_pack_args;

KERNEL int8_pack(uint items, prt_cl_int8_pack_args args, OUTPUT(output), INPUT(input), INPUT(zero_points))
{
    BEGIN_PATCH(area);
    const int column = area.column_first, lane = (uint)column % args.panel_width;
    const int start = area.outer * args.matrix_stride + min(column, args.n - 1) * args.column_stride;
    const int zero_point = LOAD(zero_points, area.outer * args.zero_point_step + column);
    int place = (area.outer * args.patches.columns + column - lane) * args.panel_height + lane;
    int sum = 0;

    for (int tap = 0; tap < args.taps; tap++) {
        for (int first = 0; first < args.k; first += 4, place += args.panel_width) {
            uint quad = 0;

            FOR_UNROLLED(byte, 4) {
                const int k = min(first + byte, args.k - 1);
                const int given = (char)(LOAD(input, start + tap * args.tap_stride + k * args.k_stride) ^ args.shift);
                const int weight = first + byte < args.k ? given : zero_point;

                quad |= (uint)(weight & 0xff) << 8 * byte;
                sum += weight - zero_point;
            }
            STORE(output, place, quad);
        }
    }
    STORE(output, place, sum);
}
