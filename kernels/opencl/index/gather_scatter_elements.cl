/* GatherElements, and with SCATTERS, ScatterElements. A gather's item is one index. A scatter's is a whole fiber of
 * them along the axis: only there can two indices name the same element, and it applies them in order. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

/* The axes are the indices'. An item covers `fiber_length` of them, `fiber_stride` apart: `span` in a round. */
typedef struct prt_cl_elements_args {
    unsigned rank, lengths[PRT_CL_MAX_AXES];
    int data_strides[PRT_CL_MAX_AXES], index_strides[PRT_CL_MAX_AXES];
    int axis_length, axis_stride, fiber_length, fiber_stride, span;
} prt_cl_elements_args;

/* The position that an index names, or -1 and a fault. */
INLINE int follow(wide_index index, int length, FAULT)
{
    const int position = resolve_index(index, length, true);

    if (position < 0)
        flag_fault(fault, fault_token, index, length);
    return position;
}

KERNEL gather_scatter_elements(uint items, prt_cl_elements_args args, OUTPUT(output), INPUT(input), INPUT(indices),
                               FAULT)
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        int data_offset = 0, first_index = 0;

        FOR_UNROLLED(axis, PRT_CL_MAX_AXES) {
            if (axis < args.rank) {
                const int coordinate = take_coordinate(&rest, args.lengths[axis]);

                data_offset += coordinate * args.data_strides[axis];
                first_index += coordinate * args.index_strides[axis];
            }
        }
#if SCATTERS
        FOR_ROUND(step, args.fiber_length, args.span) {
            const int source = first_index + step * args.fiber_stride;
            const int position = follow(LOAD(indices, source), args.axis_length, fault, fault_token);
            const int element = data_offset + position * args.axis_stride;

            if (position < 0)
                continue;
#ifdef REDUCE
            const NUMBER present = LOAD(output, element), update = LOAD(input, source);

            STORE(output, element, REDUCE(present, update));
#else
            STORE(output, element, LOAD(input, source));
#endif
        }
#else
        const int position = follow(LOAD(indices, first_index), args.axis_length, fault, fault_token);

        STORE(output, first_index,
              position < 0 ? (VALUE_OF(output))0 : LOAD(input, data_offset + position * args.axis_stride));
#endif
    }
}
