/* Trilu. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_triangle_arguments {
    unsigned rows, columns, upper;
    int diagonal;
} prt_cl_triangle_arguments;

KERNEL trilu(uint items, prt_cl_triangle_arguments arguments, OUTPUT(output), INPUT(input))
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        const int column = take(&rest, arguments.columns), above = column - take(&rest, arguments.rows);
        const bool kept = arguments.upper ? above >= arguments.diagonal : above <= arguments.diagonal;

        STORE(output, item, kept ? LOAD(input, item) : (output_TYPE)0);
    }
}
