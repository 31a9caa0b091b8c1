/* Linear and cubic Resize along one axis of a dense tensor. The table holds an index and a weight for each tap. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

/* The columns are the inner elements, and the rows the output's positions. */
typedef struct prt_cl_interpolate_arguments {
    prt_cl_blocks blocks;
    int input_length, taps;
} prt_cl_interpolate_arguments;

KERNEL interpolate(uint items, prt_cl_interpolate_arguments arguments, OUTPUT(output), INPUT(input), INPUT(table))
{
    if (get_global_id(0) >= items)
        return;

    const block area = block_of(get_global_id(0), arguments.blocks);
    const int inner = arguments.blocks.columns, taps = TAPS != 0 ? TAPS : arguments.taps;
    const int start = area.outer * arguments.input_length * inner;

    FOR_ROWS(row, area) {
        global const int *entries = AT(table) + 2 * row * taps;
        const int target = (area.outer * arguments.blocks.rows + row) * inner;

        FOR_COLUMNS(column, area) {
            vec sum = 0;

            for (int tap = 0; tap < taps; tap++)
                sum += as_float(entries[2 * tap + 1]) *
                       PASTE(convert_, VECTOR(float))(LOAD_VECTOR(input, start + entries[2 * tap] * inner + column));
#if ROUNDS
            STORE_LANES(output, target + column, PASTE(PASTE(convert_, VECTOR(output_TYPE)), _sat)(rint(sum)),
                        area.column_end - column);
#else
            STORE_LANES(output, target + column, sum, area.column_end - column);
#endif
        }
    }
}
