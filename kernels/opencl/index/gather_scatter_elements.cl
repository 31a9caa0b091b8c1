/* GatherElements, and with SCATTERS, ScatterElements. A scatter's item is a whole lane along the axis: only there can
 * indices collide, and it applies them in order. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

/* The axes are the indices'. An item covers `lane_length` of them, `lane_stride` apart. */
typedef struct prt_cl_elements_arguments {
    unsigned rank, lengths[PRT_CL_MAX_AXES];
    int data_strides[PRT_CL_MAX_AXES], index_strides[PRT_CL_MAX_AXES];
    int axis_length, axis_stride, lane_length, lane_stride;
} prt_cl_elements_arguments;

KERNEL gather_scatter_elements(uint items, prt_cl_elements_arguments arguments, OUTPUT(output), INPUT(input), INPUT(indices), FAULT)
{
    FOR_EACH_ITEM(item) {
        uint rest = item;
        int data = 0, place = 0;

        UNROLL for (int axis = 0; axis < PRT_CL_MAX_AXES; axis++) {
            if (axis < arguments.rank) {
                const int coordinate = take(&rest, arguments.lengths[axis]);

                data += coordinate * arguments.data_strides[axis];
                place += coordinate * arguments.index_strides[axis];
            }
        }
        for (int step = 0; step < arguments.lane_length; step++, place += arguments.lane_stride) {
            const wide index = LOAD(indices, place);
            const int position = resolve_index(index, arguments.axis_length, true);
            const int named = data + position * arguments.axis_stride;

            if (position < 0) {
                flag_fault(fault, fault_token, index, arguments.axis_length);
                if (!SCATTERS)
                    STORE(output, place, (VALUE_OF(output))0);
                continue;
            }
#ifdef REDUCE
            const NUMBER present = LOAD(output, named), update = LOAD(input, place);

            STORE(output, named, REDUCE(present, update));
#else
            STORE(output, SCATTERS ? named : place, LOAD(input, SCATTERS ? place : named));
#endif
        }
    }
}
