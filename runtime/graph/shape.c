/* Counting, comparing, checking, broadcasting and printing shapes. */
#include "runtime/graph/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

size_t prt_shape_product(const prt_shape *shape, size_t first, size_t end)
{
    size_t product = 1;

    PRT_ASSERT(end <= shape->rank);
    for (size_t axis = first; axis < end; axis++)
        product *= (size_t)shape->dims[axis];
    return product;
}

size_t prt_shape_count(const prt_shape *shape)
{
    return prt_shape_product(shape, 0, shape->rank);
}

bool prt_shape_equal(const prt_shape *a, const prt_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

prt_status prt_shape_bytes(const prt_shape *shape, prt_type type, size_t *bytes, prt_error *error)
{
    /* Headroom for wider elements and for sums of sizes, so that later arithmetic needs no checks of its own. */
    const size_t max_elements = SIZE_MAX >> (sizeof(size_t) == 8 ? 12 : 4);
    size_t count = 1;

    if (shape->rank > PRT_MAX_RANK)
        return prt_fail(error, PRT_LIMIT_EXCEEDED, "rank %zu is above the limit of %d", shape->rank, PRT_MAX_RANK);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 0)
            return prt_fail(error, PRT_INVALID_MODEL, "shape %s has a negative length", prt_shape_text(shape).text);
        if (!prt_checked_multiply(count, PRT_MAX(shape->dims[axis], 1), &count) || count > max_elements)
            return prt_fail(error, PRT_LIMIT_EXCEEDED, "shape %s has too many elements to address",
                            prt_shape_text(shape).text);
    }
    *bytes = prt_shape_count(shape) * prt_type_size(type);
    return PRT_OK;
}

bool prt_shape_broadcast(const prt_shape *a, const prt_shape *b, prt_shape *result)
{
    prt_shape joined = {.rank = PRT_MAX(a->rank, b->rank)};

    for (size_t back = 1; back <= joined.rank; back++) {
        const int64_t from_a = back <= a->rank ? a->dims[a->rank - back] : 1;
        const int64_t from_b = back <= b->rank ? b->dims[b->rank - back] : 1;

        if (from_a != from_b && from_a != 1 && from_b != 1)
            return false;
        joined.dims[joined.rank - back] = from_a == 1 ? from_b : from_a;
    }
    *result = joined;
    return true;
}

bool prt_next_index(const prt_shape *shape, int64_t *index)
{
    for (size_t axis = shape->rank; axis-- > 0;) {
        if (++index[axis] < shape->dims[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

prt_shape_label prt_shape_text(const prt_shape *shape)
{
    prt_shape_label label = {"["};
    size_t length = 1;

    for (size_t axis = 0; axis < PRT_MIN(shape->rank, PRT_MAX_RANK) && length < sizeof label.text; axis++)
        length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRId64, axis ? ", " : "",
                                   shape->dims[axis]);
    if (length < sizeof label.text)
        snprintf(label.text + length, sizeof label.text - length, "]");
    return label;
}
