/* Reads chunks of a broadcast tensor. */
#include "kernels/ops/common/broadcast.h"

void prt_chunk_positions(const prt_shape *shape, const int64_t *strides, size_t first, size_t count, size_t *positions)
{
    int64_t index[PRT_MAX_RANK];
    int64_t position = 0;

    PRT_ASSERT(first + count <= prt_shape_count(shape));
    for (size_t axis = shape->rank; axis-- > 0;) {
        index[axis] = (int64_t)(first % (size_t)shape->dims[axis]);
        first /= (size_t)shape->dims[axis];
        position += index[axis] * strides[axis];
    }
    for (size_t i = 0; i < count; i++) {
        positions[i] = (size_t)position;
        for (size_t axis = shape->rank; axis-- > 0;) {
            position += strides[axis];
            if (++index[axis] < shape->dims[axis])
                break;
            position -= index[axis] * strides[axis];
            index[axis] = 0;
        }
    }
}

void prt_chunk_doubles(const prt_tensor *tensor, const prt_shape *shape, const int64_t *strides, size_t first,
                       size_t count, double *values)
{
    size_t positions[PRT_CHUNK];

    PRT_ASSERT(count <= PRT_CHUNK);

    if (prt_tensor_count(tensor) == prt_shape_count(shape)) {
        prt_load_doubles(tensor->data, tensor->type, first, count, values);
        return;
    }
    prt_chunk_positions(shape, strides, first, count, positions);
    for (size_t i = 0; i < count; i++) {
        const bool is_repeated = i > 0 && positions[i] == positions[i - 1];

        values[i] = is_repeated ? values[i - 1] : prt_get_double(tensor, positions[i]);
    }
}
