/* Lays out the right-hand matrices of a product as [matrix, panel, tap, depth, column of the panel], with zeros after
 * the last column. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_pack_arguments {
    prt_cl_blocks blocks; /* over one panel's columns, and the depth */
    unsigned columns, panels, taps, batch_lengths[PRT_CL_MAX_BATCH_AXES];
    int column_stride, depth_stride, tap_stride, batch_strides[PRT_CL_MAX_BATCH_AXES];
} prt_cl_pack_arguments;

KERNEL pack_b(uint items, prt_cl_pack_arguments arguments, OUTPUT(output), INPUT(input))
{
    if (get_global_id(0) >= items)
        return;

    block area = block_of(get_global_id(0), arguments.blocks);
    const int panel_width = arguments.blocks.columns, target = area.outer * arguments.blocks.rows * panel_width;
    int start = take(&area.outer, arguments.taps) * arguments.tap_stride;
    const int first_column = take(&area.outer, arguments.panels) * panel_width;

    UNROLL for (int axis = 0; axis < PRT_CL_MAX_BATCH_AXES; axis++)
        start += take(&area.outer, arguments.batch_lengths[axis]) * arguments.batch_strides[axis];
    FOR_COLUMNS(column, area) {
        const int count = arguments.columns - (first_column + column);

        FOR_ROWS(row, area) {
            const int source = start + row * arguments.depth_stride + (first_column + column) * arguments.column_stride;
            vec value;

            if (arguments.column_stride == 1 && count >= WIDTH) {
                value = LOAD_VECTOR(input, source);
            } else {
                float lanes[WIDTH];

                UNROLL for (int lane = 0; lane < WIDTH; lane++)
                    lanes[lane] = lane < count ? LOAD(input, source + lane * arguments.column_stride) : 0;
                value = GET(0, WIDTH, lanes);
            }
            STORE_LANES(output, target + row * panel_width + column, value, WIDTH);
        }
    }
}
