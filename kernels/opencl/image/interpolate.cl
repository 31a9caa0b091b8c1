/* Linear and cubic Resize along one axis of a dense tensor. The table holds an index and a weight for each tap of each
 * output position. With a TAPS of 0, their number is an argument. ROUNDS is for an output of integers. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/stream.cl"

/* The columns are the inner elements, and the rows the output's positions. */
typedef struct prt_cl_interpolate_args {
    prt_cl_patches patches;
    int input_length, taps;
} prt_cl_interpolate_args;

KERNEL interpolate(uint items, prt_cl_interpolate_args args, OUTPUT(output), INPUT(input), INPUT(table))
{
    BEGIN_STREAM(area, true, true, true, 1);
    const int inner = args.patches.columns, taps = TAPS != 0 ? TAPS : args.taps;
    const int start = area.outer * args.input_length * inner;

    FOR_ROWS(row, area) {
        global const int2 *entries = (global const int2 *)ADDRESS(table, 2 * row * taps);
        const int target = (area.outer * args.patches.rows + row) * inner;

        FOR_COLUMNS(column, area) {
            vec sum = 0;

            for (int tap = 0; tap < taps; tap++) {
                const int2 entry = entries[tap];

                sum += as_float(entry.y) * CONVERT_LANES(float, LOAD_VECTOR(input, start + entry.x * inner + column));
            }
#if ROUNDS
            STORE_LANES(output, target + column, PASTE(PASTE(convert_, VECTOR(output_TYPE)), _sat)(rint(sum)),
                        area.column_end - column);
#else
            STORE_LANES(output, target + column, sum, area.column_end - column);
#endif
        }
    }
}
