/* Simplifying a strided copy, and carrying one out on the host. */
#include "runtime/graph/strided_copy.h"

#include <stdlib.h>
#include <string.h>

void prt_copy_whole(const prt_tensor *source, const prt_tensor *target, prt_copy *copy)
{
    PRT_ASSERT(source->shape.rank == target->shape.rank || prt_tensor_count(source) == 0);
    copy->input = 0;
    copy->source_offset = 0;
    copy->target_offset = 0;
    copy->rank = source->shape.rank;
    for (size_t axis = 0; axis < copy->rank; axis++)
        copy->axes[axis] = (prt_copy_axis){source->shape.dims[axis], source->strides[axis], target->strides[axis]};
}

size_t prt_copy_count(const prt_copy *copy)
{
    size_t count = 1;

    for (size_t axis = 0; axis < copy->rank; axis++)
        count *= (size_t)copy->axes[axis].length;
    return count;
}

/* Drops the axes of length 1, and sorts the rest by falling stride in the target. */
static void sort_long_axes(prt_copy *copy)
{
    size_t kept = 0;

    for (size_t i = 0; i < copy->rank; i++) {
        const prt_copy_axis axis = copy->axes[i];
        size_t position = kept;

        if (axis.length == 1)
            continue;
        for (; position > 0 && llabs(copy->axes[position - 1].target_stride) < llabs(axis.target_stride); position--)
            copy->axes[position] = copy->axes[position - 1];
        copy->axes[position] = axis;
        kept++;
    }
    copy->rank = kept;
}

void prt_copy_simplify(prt_copy *copy)
{
    const size_t count = prt_copy_count(copy);
    size_t last = 0;

    PRT_ASSERT(copy->rank <= PRT_MAX_COPY_RANK);
    if (count <= 1) {
        copy->rank = 1;
        copy->axes[0] = (prt_copy_axis){(int64_t)count, 1, 1};
        return;
    }
    sort_long_axes(copy);
    for (size_t i = 1; i < copy->rank; i++) {
        const prt_copy_axis inner = copy->axes[i];
        prt_copy_axis *outer = &copy->axes[last];

        if (outer->source_stride == inner.source_stride * inner.length &&
            outer->target_stride == inner.target_stride * inner.length)
            *outer = (prt_copy_axis){outer->length * inner.length, inner.source_stride, inner.target_stride};
        else
            copy->axes[++last] = inner;
    }
    copy->rank = last + 1;
}

static inline void copy_elements(const prt_copy_axis *row, const char *source, char *target, int64_t size)
{
    for (int64_t i = 0; i < row->length; i++)
        memcpy(target + i * row->target_stride * size, source + i * row->source_stride * size, (size_t)size);
}

/* The common sizes are spelled out so that each element becomes one move. */
static void copy_row(const prt_copy_axis *row, const char *source, char *target, int64_t size)
{
    if (row->source_stride == 1 && row->target_stride == 1)
        memcpy(target, source, (size_t)(row->length * size));
    else if (size == 1)
        copy_elements(row, source, target, 1);
    else if (size == 4)
        copy_elements(row, source, target, 4);
    else if (size == 8)
        copy_elements(row, source, target, 8);
    else
        copy_elements(row, source, target, size);
}

static void copy_axes(const prt_copy_axis *axes, size_t rank, const char *source, char *target, int64_t size)
{
    if (rank == 1) {
        copy_row(axes, source, target, size);
        return;
    }
    for (int64_t i = 0; i < axes->length; i++)
        copy_axes(axes + 1, rank - 1, source + i * axes->source_stride * size, target + i * axes->target_stride * size,
                  size);
}

void prt_copy_run(const prt_copy *copy, const void *source, void *target, size_t element_size)
{
    const int64_t size = (int64_t)element_size;
    prt_copy simple = *copy;

    prt_copy_simplify(&simple);
    if (simple.axes[0].length > 0)
        copy_axes(simple.axes, simple.rank, (const char *)source + simple.source_offset * size,
                  (char *)target + simple.target_offset * size, size);
}
