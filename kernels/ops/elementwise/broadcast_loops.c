/* Nested loops over the tensors of an elementwise call. */
#include <stdlib.h>
#include <string.h>

#include "kernels/ops/elementwise/elementwise.h"

void prt_elementwise_strides(const prt_call *call, size_t input, int64_t *strides)
{
    const prt_elementwise_geometry *geometry = PRT_GEOMETRY(call, prt_elementwise_geometry);
    prt_shape aligned = geometry->shape;

    memset(strides, 0, aligned.rank * sizeof *strides);
    if (input == 1 && input < call->input_count)
        aligned.rank -= geometry->trailing_axes;
    /* A clip's bound is one element, and may have more axes than the output. */
    if (call->inputs[input] && prt_tensor_count(call->inputs[input]) != 1)
        prt_broadcast_strides(call->inputs[input], &aligned, strides);
}

static void move_axis(prt_loops *target, size_t to, const prt_loops *source, size_t from)
{
    target->lengths[to] = source->lengths[from];
    for (size_t tensor = 0; tensor < source->tensor_count; tensor++)
        target->strides[tensor][to] = source->strides[tensor][from];
}

static void sort_long_axes(prt_loops *loops)
{
    const prt_loops given = *loops;

    loops->rank = 0;
    for (size_t axis = 0; axis < given.rank; axis++) {
        size_t place = loops->rank;

        if (given.lengths[axis] == 1)
            continue;
        for (; place > 0 && llabs(loops->strides[0][place - 1]) < llabs(given.strides[0][axis]); place--)
            move_axis(loops, place, loops, place - 1);
        move_axis(loops, place, &given, axis);
        loops->rank++;
    }
}

static bool can_merge(const prt_loops *loops, size_t outer, size_t inner)
{
    for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
        if (loops->strides[tensor][outer] != loops->strides[tensor][inner] * loops->lengths[inner])
            return false;
    return true;
}

void prt_loops_simplify(prt_loops *loops)
{
    int64_t count = 1;
    size_t last = 0;

    PRT_ASSERT(loops->rank <= PRT_MAX_RANK && loops->tensor_count <= PRT_MAX_LOOP_TENSORS);

    for (size_t axis = 0; axis < loops->rank; axis++)
        count *= loops->lengths[axis];
    if (count <= 1) {
        loops->rank = 1;
        loops->lengths[0] = count;
        for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
            loops->strides[tensor][0] = 1;
        return;
    }
    sort_long_axes(loops);
    for (size_t axis = 1; axis < loops->rank; axis++) {
        if (can_merge(loops, last, axis))
            loops->lengths[axis] *= loops->lengths[last];
        else
            last++;
        move_axis(loops, last, loops, axis);
    }
    loops->rank = last + 1;
}

size_t prt_loops_row_count(const prt_loops *loops)
{
    size_t count = 1;

    for (size_t axis = 0; axis + 1 < loops->rank; axis++)
        count *= (size_t)loops->lengths[axis];
    return count;
}

void prt_loops_row_offsets(const prt_loops *loops, size_t row, int64_t *offsets)
{
    memset(offsets, 0, loops->tensor_count * sizeof *offsets);
    for (size_t axis = loops->rank - 1; row > 0 && axis-- > 0;) {
        const int64_t index = (int64_t)(row % (size_t)loops->lengths[axis]);

        row /= (size_t)loops->lengths[axis];
        for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
            offsets[tensor] += index * loops->strides[tensor][axis];
    }
}

bool prt_elementwise_loops(const prt_call *call, prt_loops *loops)
{
    const prt_tensor *output = call->outputs[0];
    const size_t input_count = call->input_count + call->node->extra_count;

    if (input_count >= PRT_MAX_LOOP_TENSORS)
        return false;
    *loops = (prt_loops){.rank = output->shape.rank, .tensor_count = 1 + input_count};
    memcpy(loops->lengths, output->shape.dims, sizeof loops->lengths);
    memcpy(loops->strides[0], output->strides, sizeof loops->strides[0]);
    for (size_t input = 0; input < input_count; input++)
        prt_elementwise_strides(call, input, loops->strides[1 + input]);
    prt_loops_simplify(loops);
    return true;
}
