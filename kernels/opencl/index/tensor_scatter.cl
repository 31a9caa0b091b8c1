/* TensorScatter. A patch's rows are the cache's positions, each of which is one of the new rows or stays as it was. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_tensor_scatter_args {
    prt_cl_patches patches;
    int new_rows;
    unsigned planes; /* outer positions for each start */
    unsigned has_starts, wraps;
} prt_cl_tensor_scatter_args;

KERNEL tensor_scatter(uint items, prt_cl_tensor_scatter_args args, OUTPUT(output), INPUT(input), INPUT(update),
                      INPUT(starts), FAULT)
{
    BEGIN_PATCH(area);
    const int length = args.patches.rows, size = args.patches.columns;
    const wide_index given = args.has_starts ? LOAD(starts, area.outer / args.planes) : 0;
    int start = (int)given;

    if (args.wraps)
        start = ((int)(given % length) + length) % length;
    else if (given < 0 || given > length - args.new_rows) {
        flag_fault(fault, fault_token, given, length);
        start = 0;
    }
    FOR_ROWS(row, area) {
        const int new_row = row < start ? row - start + length : row - start;

        FOR_COLUMNS(column, area) {
            const int place = (area.outer * length + row) * size + column;

            STORE_LANES(output, place,
                        new_row < args.new_rows
                            ? LOAD_VECTOR(update, (area.outer * args.new_rows + new_row) * size + column)
                            : LOAD_VECTOR(input, place),
                        area.column_end - column);
        }
    }
}
