/* Trilu. An item is one element, which is kept or becomes zero. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_trilu_args {
    unsigned rows, columns, upper;
    int diagonal;
} prt_cl_trilu_args;

KERNEL trilu(uint items, prt_cl_trilu_args args, OUTPUT(output), INPUT(input))
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        const int column = take_coordinate(&rest, args.columns);
        const int row = take_coordinate(&rest, args.rows);
        const int diagonal = column - row;
        const bool kept = args.upper ? diagonal >= args.diagonal : diagonal <= args.diagonal;

        STORE(output, item, kept ? LOAD(input, item) : (output_TYPE)0);
    }
}
