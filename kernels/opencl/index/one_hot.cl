/* OneHot. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_one_hot_arguments {
    unsigned depth, inner, wraps;
} prt_cl_one_hot_arguments;

KERNEL one_hot(uint items, prt_cl_one_hot_arguments arguments, OUTPUT(output), INPUT(values), INPUT(indices))
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        const int inner = take(&rest, arguments.inner), position = take(&rest, arguments.depth);
        const VALUE_OF(indices) index = LOAD(indices, rest * arguments.inner + inner);
        const bool is_on =
            resolve_index(index == index ? convert_int_sat(index) : 0, arguments.depth, arguments.wraps) == position;

        STORE(output, item, LOAD(values, is_on));
    }
}
