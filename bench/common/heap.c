/* Allocations in a region that stop the tool when they fail: arrays, texts and tensors. */
#include "bench/common/heap.h"

#include "bench/common/console.h"
#include "runtime/base/assertion.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

prt_region new_region(void)
{
    return (prt_region){.allocator = prt_default_allocator()};
}

size_t physical_memory(void)
{
    size_t bytes = 0;
    return prt_checked_multiply(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE), &bytes) ? bytes : SIZE_MAX;
}

void *must_allocate(prt_region *region, size_t count, size_t size)
{
    void *memory = prt_region_allocate(region, count, size);
    if (!memory)
        stop("out of memory");
    return memory;
}

char *format_text(prt_region *region, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        stop("out of memory");
    char *kept = memcpy(must_allocate(region, (size_t)length + 1, 1), text, (size_t)length);
    free(text);
    return kept;
}

void *grow_array(prt_region *region, void *items, size_t count, size_t size)
{
    if (count == 0)
        return must_allocate(region, 1, size);

    /* The capacity doubles, so the array is full whenever its count is a power of two. */
    const bool is_full = (count & (count - 1)) == 0;
    return is_full ? memcpy(must_allocate(region, 2 * count, size), items, count * size) : items;
}

bool has_text(text_list texts, const char *text)
{
    for (size_t i = 0; i < texts.count; i++)
        if (strcmp(texts.items[i], text) == 0)
            return true;
    return false;
}

char *join_texts(prt_region *region, text_list texts, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < texts.count; i++)
        size += strlen(texts.items[i]) + strlen(separator);

    char *joined = must_allocate(region, size, 1), *end = joined;
    for (size_t i = 0; i < texts.count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), texts.items[i]);
    return joined;
}

prt_tensor *clone_tensor(prt_region *region, const prt_tensor *tensor)
{
    prt_tensor *copy = ALLOCATE(region, 1, prt_tensor);
    prt_error error;
    stop_on_failure(prt_tensor_clone(tensor, region, copy, &error), &error);
    return copy;
}

prt_array array_of_tensor(prt_region *region, const prt_tensor *tensor)
{
    prt_array array = {.kind = tensor->kind, .type = tensor->type};

    if (tensor->kind == PRT_TENSOR) {
        array.rank = tensor->shape.rank;
        array.dims = tensor->shape.dims;
        array.data = tensor->data;
    } else if (tensor->kind == PRT_SEQUENCE) {
        prt_array *items = ALLOCATE(region, tensor->item_count, prt_array);
        for (size_t i = 0; i < tensor->item_count; i++)
            items[i] = array_of_tensor(region, &tensor->items[i]);
        array.items = items;
        array.item_count = tensor->item_count;
    }
    return array;
}

prt_tensor tensor_of_array(prt_region *region, const prt_array *array)
{
    if (array->kind == PRT_TENSOR) {
        prt_shape shape = {.rank = array->rank};
        PRT_ASSERT(array->rank <= PRT_MAX_RANK);
        for (size_t axis = 0; axis < array->rank; axis++)
            shape.dims[axis] = array->dims[axis];
        return prt_tensor_wrap(array->type, &shape, (void *)array->data);
    }
    prt_tensor tensor = {.kind = array->kind, .type = array->type, .stored = array->type};
    if (array->kind == PRT_SEQUENCE) {
        tensor.item_count = array->item_count;
        tensor.items = ALLOCATE(region, array->item_count, prt_tensor);
        for (size_t i = 0; i < array->item_count; i++)
            tensor.items[i] = tensor_of_array(region, &array->items[i]);
    }
    return tensor;
}
