/* OneHot. An item is one element of the output, which is [outer, depth, inner]. `values` holds off and on. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_one_hot_args {
    unsigned depth, inner, wraps;
} prt_cl_one_hot_args;

KERNEL one_hot(uint items, prt_cl_one_hot_args args, OUTPUT(output), INPUT(values), INPUT(indices))
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        const int inner = take_coordinate(&rest, args.inner);
        const int position = take_coordinate(&rest, args.depth);
        const VALUE_OF(indices) index = LOAD(indices, rest * args.inner + inner);
        const int whole_index = isnan((float)index) ? 0 : convert_int_sat(index);
        const bool is_on = resolve_index(whole_index, args.depth, args.wraps) == position;

        STORE(output, item, LOAD(values, is_on));
    }
}
