/* Turns a prt_strided_view into an offset and strides within the input. */
#include "kernels/ops/shape/strided_view.h"

void prt_view_whole(size_t rank, prt_strided_view *strided)
{
    for (size_t axis = 0; axis < rank; axis++) {
        strided->sources[axis] = axis;
        strided->steps[axis] = 1;
    }
}

bool prt_resolve_strided_view(const prt_call *call, size_t output, prt_view *view)
{
    const prt_strided_view *strided = PRT_GEOMETRY(call, prt_strided_view);
    const prt_tensor *input = call->inputs[0];
    const prt_shape *shape = &call->outputs[output]->shape;

    for (size_t axis = 0; axis < shape->rank; axis++)
        view->strides[axis] = strided->steps[axis] * input->strides[strided->sources[axis]];
    view->offset = 0;
    if (prt_shape_count(shape) == 0)
        return true;
    for (size_t axis = 0; axis < input->shape.rank; axis++)
        view->offset += strided->first[axis] * input->strides[axis];
    if (strided->cuts)
        view->offset += strided->cuts[output] * input->strides[strided->cut_axis];
    return true;
}
