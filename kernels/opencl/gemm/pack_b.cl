/* Packs the B matrices of a GEMM as [matrix, panel, tap, k, column of the panel], with zeros after the last column
 * and the last k. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_pack_b_args {
    prt_cl_patches patches; /* over one panel's columns, and K */
    unsigned n, k, panels, taps, batch_lengths[PRT_CL_MAX_BATCH_AXES];
    int column_stride, k_stride, tap_stride, batch_strides[PRT_CL_MAX_BATCH_AXES];
} prt_cl_pack_b_args;

#define ELEMENT(lane) ((lane) < count ? LOAD(input, source + (lane)*args.column_stride) : 0)

KERNEL pack_b(uint items, prt_cl_pack_b_args args, OUTPUT(output), INPUT(input))
{
    BEGIN_PATCH(area);
    const int panel_width = args.patches.columns, target = area.outer * args.patches.rows * panel_width;
    int start = take_coordinate(&area.outer, args.taps) * args.tap_stride;
    const int first_column = take_coordinate(&area.outer, args.panels) * panel_width;

    FOR_UNROLLED(axis, PRT_CL_MAX_BATCH_AXES)
        start += take_coordinate(&area.outer, args.batch_lengths[axis]) * args.batch_strides[axis];
    FOR_COLUMNS(column, area) {
        FOR_ROWS(k, area) {
            const int count = k < args.k ? args.n - (first_column + column) : 0;
            const int source = start + k * args.k_stride + (first_column + column) * args.column_stride;
            vec value;

            if (args.column_stride == 1 && count >= WIDTH) {
                value = LOAD_VECTOR(input, source);
            } else {
#if WIDTH == 4
                value = (vec)(ELEMENT(0), ELEMENT(1), ELEMENT(2), ELEMENT(3));
#else
                float lanes[WIDTH];

                FOR_UNROLLED(lane, WIDTH)
                    lanes[lane] = ELEMENT(lane);
                value = GET(0, WIDTH, lanes);
#endif
            }
            STORE_LANES(output, target + k * panel_width + column, value, WIDTH);
        }
    }
}
