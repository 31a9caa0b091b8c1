/* GatherElements, and with SCATTERS, ScatterElements. A gather's item is one index. A scatter's is a whole fiber of
 * them along the axis: only there can two indices name the same element, and it applies them in order. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

/* The axes are the indices'. An item covers `fiber_length` of them, `fiber_stride` apart. */
typedef struct prt_cl_elements_args {
    unsigned rank, lengths[PRT_CL_MAX_AXES];
    int data_strides[PRT_CL_MAX_AXES], index_strides[PRT_CL_MAX_AXES];
    int axis_length, axis_stride, fiber_length, fiber_stride;
} prt_cl_elements_args;

KERNEL gather_scatter_elements(uint items, prt_cl_elements_args args, OUTPUT(output), INPUT(input), INPUT(indices),
                               FAULT)
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        int data_offset = 0, index_offset = 0;

        FOR_UNROLLED(axis, PRT_CL_MAX_AXES) {
            if (axis < args.rank) {
                const int coordinate = take_coordinate(&rest, args.lengths[axis]);

                data_offset += coordinate * args.data_strides[axis];
                index_offset += coordinate * args.index_strides[axis];
            }
        }
        for (int step = 0; step < args.fiber_length; step++, index_offset += args.fiber_stride) {
            const wide_index index = LOAD(indices, index_offset);
            const int position = resolve_index(index, args.axis_length, true);
            const int element = data_offset + position * args.axis_stride;

            if (position < 0) {
                flag_fault(fault, fault_token, index, args.axis_length);
                if (!SCATTERS)
                    STORE(output, index_offset, (VALUE_OF(output))0);
                continue;
            }
#ifdef REDUCE
            const NUMBER present = LOAD(output, element), update = LOAD(input, index_offset);

            STORE(output, element, REDUCE(present, update));
#elif SCATTERS
            STORE(output, element, LOAD(input, index_offset));
#else
            STORE(output, index_offset, LOAD(input, element));
#endif
        }
    }
}
