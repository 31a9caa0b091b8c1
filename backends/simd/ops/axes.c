/* Finding an order of memory in which some axes are neighbours, and the three extents that it gives. */
#include "backends/simd/ops/axes.h"

/* False if another axis that is longer than 1 comes between two of them. */
static bool measure(const prt_shape *shape, const uint8_t *order, uint32_t axes, prt_extents *extents)
{
    *extents = (prt_extents){1, 1, 1};
    for (size_t index = 0; index < shape->rank; index++) {
        const size_t length = (size_t)shape->dims[order[index]];
        const bool is_chosen = axes >> order[index] & 1;

        if (is_chosen && length > 1 && extents->inner > 1)
            return false;
        if (is_chosen)
            extents->length *= length;
        else if (extents->length > 1)
            extents->inner *= length;
        else
            extents->outer *= length;
    }
    return true;
}

void prt_request_axes_together(const prt_tensor *tensor, uint32_t axes, prt_layout_request *request)
{
    uint8_t order[PRT_MAX_RANK];
    prt_extents extents;
    size_t count = 0;

    request->layout = PRT_LAYOUT_ORDER;
    prt_order_of(tensor, request->order);
    if (measure(&tensor->shape, request->order, axes, &extents))
        return;

    /* The other axes first, and then the chosen ones. */
    prt_order_of(tensor, order);
    for (uint32_t chosen = 0; chosen < 2; chosen++)
        for (size_t index = 0; index < tensor->shape.rank; index++)
            if ((axes >> order[index] & 1) == chosen)
                request->order[count++] = order[index];
}

prt_extents prt_extents_of(const prt_tensor *tensor, uint32_t axes)
{
    uint8_t order[PRT_MAX_RANK];
    prt_extents extents;

    prt_order_of(tensor, order);
    measure(&tensor->shape, order, axes, &extents);
    PRT_ASSERT(extents.outer * extents.length * extents.inner == prt_tensor_count(tensor));
    return extents;
}

bool prt_axes_suit_vectors(const prt_tensor *tensor, uint32_t axes)
{
    uint8_t order[PRT_MAX_RANK];
    prt_extents extents;

    if (prt_tensor_count(tensor) < PRT_MIN_BLOCKED_ELEMENTS)
        return true;
    prt_order_of(tensor, order);
    return measure(&tensor->shape, order, axes, &extents) &&
           (extents.inner > 1 ? extents.inner : extents.length) >= PRT_MIN_VECTOR_ROW;
}
