/* The orders and strides of tensors, and copies of host tensors. */
#include "runtime/graph/tensor.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/graph/strided_copy.h"

size_t prt_tensor_count(const prt_tensor *tensor)
{
    return prt_shape_count(&tensor->shape);
}

size_t prt_tensor_bytes(const prt_tensor *tensor)
{
    return prt_tensor_count(tensor) * prt_type_size(tensor->stored);
}

prt_tensor prt_tensor_wrap(prt_type type, const prt_shape *shape, void *data)
{
    prt_tensor tensor = {.type = type, .stored = type, .shape = *shape, .data = data};

    PRT_ASSERT(shape->rank <= PRT_MAX_RANK);
    prt_tensor_lay_out(&tensor, NULL);
    return tensor;
}

void prt_order_contiguous(size_t rank, uint8_t *order)
{
    for (size_t axis = 0; axis < rank; axis++)
        order[axis] = (uint8_t)axis;
}

void prt_order_channels_last(size_t rank, uint8_t *order)
{
    prt_order_contiguous(rank, order);
    if (rank < 3)
        return;
    for (size_t position = 1; position + 1 < rank; position++)
        order[position] = (uint8_t)(position + 1);
    order[rank - 1] = 1;
}

/* An axis that is never stepped along says nothing about the order. */
static bool is_stepped(const prt_tensor *tensor, size_t axis)
{
    return tensor->shape.dims[axis] > 1 && tensor->strides[axis] != 0;
}

void prt_order_of(const prt_tensor *tensor, uint8_t *order)
{
    const size_t rank = tensor->shape.rank;

    /* Sorts the stepped axes among their own positions, and leaves the others where they are. */
    prt_order_contiguous(rank, order);
    for (size_t outer = 0; outer < rank; outer++) {
        for (size_t inner = outer + 1; inner < rank && is_stepped(tensor, order[outer]); inner++) {
            const uint8_t axis = order[inner];

            if (is_stepped(tensor, axis) && llabs(tensor->strides[axis]) > llabs(tensor->strides[order[outer]])) {
                order[inner] = order[outer];
                order[outer] = axis;
            }
        }
    }
}

static bool lists_every_axis(const uint8_t *order, size_t rank)
{
    unsigned listed = 0;

    for (size_t position = 0; position < rank; position++)
        listed |= order[position] < rank ? 1U << order[position] : 0;
    return listed == (1U << rank) - 1;
}

void prt_tensor_lay_out(prt_tensor *tensor, const uint8_t *order)
{
    int64_t stride = 1;

    PRT_ASSERT(!order || lists_every_axis(order, tensor->shape.rank));
    for (size_t position = tensor->shape.rank; position-- > 0;) {
        const size_t axis = order ? order[position] : position;

        tensor->strides[axis] = stride;
        stride *= PRT_MAX(tensor->shape.dims[axis], 1);
    }
}

bool prt_tensor_has_order(const prt_tensor *tensor, const uint8_t *order)
{
    int64_t stride = 1;

    for (size_t position = tensor->shape.rank; position-- > 0;) {
        const size_t axis = order ? order[position] : position;

        if (tensor->shape.dims[axis] != 1 && tensor->strides[axis] != stride)
            return prt_tensor_count(tensor) == 0;
        stride *= tensor->shape.dims[axis];
    }
    return true;
}

bool prt_tensor_is_contiguous(const prt_tensor *tensor)
{
    return prt_tensor_has_order(tensor, NULL);
}

bool prt_tensor_is_channels_last(const prt_tensor *tensor)
{
    uint8_t order[PRT_MAX_RANK];

    prt_order_channels_last(tensor->shape.rank, order);
    return prt_tensor_has_order(tensor, order);
}

bool prt_tensor_is_dense(const prt_tensor *tensor)
{
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(tensor, order);
    return prt_tensor_has_order(tensor, order);
}

void prt_broadcast_strides(const prt_tensor *tensor, const prt_shape *shape, int64_t *strides)
{
    const size_t added = shape->rank - tensor->shape.rank;

    PRT_ASSERT(tensor->shape.rank <= shape->rank || prt_tensor_count(tensor) == 1);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        const bool is_repeated = axis < added || tensor->shape.dims[axis - added] == 1;

        strides[axis] = is_repeated ? 0 : tensor->strides[axis - added];
    }
}

prt_status prt_tensor_own_text(prt_tensor *tensor, prt_region *region, prt_error *error)
{
    prt_string *strings = tensor->data;
    const size_t count = prt_tensor_count(tensor);

    PRT_ASSERT(tensor->type == PRT_STRING && prt_tensor_is_contiguous(tensor));
    for (size_t i = 0; i < count; i++) {
        strings[i].text = prt_region_text(region, strings[i].text, strings[i].length);
        if (!strings[i].text)
            return prt_out_of_memory(error);
    }
    return PRT_OK;
}

static prt_status clone_elements(const prt_tensor *source, prt_region *region, prt_tensor *copy, prt_error *error)
{
    prt_tensor result = prt_tensor_wrap(source->type, &source->shape, NULL);
    prt_copy whole;

    PRT_ASSERT(!source->on_device || prt_tensor_count(source) == 0);
    if (source->lazy) {
        PRT_TRY(source->lazy->make(source->lazy, region, &result.data, error));
        *copy = result;
        return PRT_OK;
    }
    result.data = prt_region_buffer(region, prt_tensor_bytes(&result));
    if (!result.data)
        return prt_out_of_memory(error);
    prt_copy_whole(source, &result, &whole);
    prt_copy_run(&whole, source->data, result.data, prt_type_size(result.type));
    *copy = result;
    return result.type == PRT_STRING ? prt_tensor_own_text(copy, region, error) : PRT_OK;
}

prt_status prt_tensor_clone(const prt_tensor *source, prt_region *region, prt_tensor *copy, prt_error *error)
{
    prt_tensor result = {.kind = source->kind, .type = source->type, .stored = source->type};

    if (source->kind == PRT_TENSOR)
        return clone_elements(source, region, copy, error);
    if (source->kind == PRT_SEQUENCE) {
        result.item_count = source->item_count;
        result.items = prt_region_allocate(region, result.item_count, sizeof *result.items);
        if (!result.items)
            return prt_out_of_memory(error);
        for (size_t i = 0; i < result.item_count; i++)
            PRT_TRY(clone_elements(&source->items[i], region, &result.items[i], error));
    }
    *copy = result;
    return PRT_OK;
}

prt_status prt_tensor_convert(const prt_tensor *source, prt_tensor *target, prt_region *region, prt_error *error)
{
    const size_t count = prt_tensor_count(source), size = prt_type_size(source->stored);
    void *reordered = source->stored == target->stored ? target->data : prt_region_buffer(region, count * size);
    prt_copy whole;

    PRT_ASSERT(prt_shape_equal(&source->shape, &target->shape) && prt_tensor_is_dense(target));
    if (!reordered)
        return prt_out_of_memory(error);
    prt_copy_whole(source, target, &whole);
    prt_copy_run(&whole, source->data, reordered, size);
    for (size_t i = 0; i < count && source->stored != target->stored; i++)
        prt_store_double(target->data, target->stored, i, prt_load_double(reordered, source->stored, i));
    return PRT_OK;
}

bool prt_tensor_same_layout(const prt_tensor *a, const prt_tensor *b)
{
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        if (a->shape.dims[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return a->on_device == b->on_device && a->stored == b->stored;
}

bool prt_same_constant(const prt_tensor *a, const prt_tensor *b)
{
    if (a->kind != PRT_TENSOR || b->kind != PRT_TENSOR || a->type != b->type || a->lazy != b->lazy ||
        !prt_shape_equal(&a->shape, &b->shape))
        return false;
    return a->data == b->data || prt_tensor_count(a) == 0 || memcmp(a->data, b->data, prt_tensor_bytes(a)) == 0;
}

/* Addresses share their low bits, which a multiplication by an odd number spreads over the high ones. */
size_t prt_constant_bucket(const prt_tensor *constant, size_t count)
{
    const uint64_t address = constant->lazy ? (uintptr_t)constant->lazy : (uintptr_t)constant->data;

    return (size_t)(address * UINT64_C(0x9E3779B97F4A7C15) >> 32) % count;
}
