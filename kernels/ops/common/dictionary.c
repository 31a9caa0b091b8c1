/* A sorted list of keys, with binary search. */
#include "kernels/ops/common/dictionary.h"

#include "kernels/ops/common/element_order.h"
#include "kernels/ops/common/merge_sort.h"

static int compare_with_key(const prt_dictionary *dictionary, size_t key, const prt_tensor *input, size_t start,
                            size_t step)
{
    const size_t first = dictionary->first + key * dictionary->width;
    int order = 0;

    for (size_t i = 0; order == 0 && i < dictionary->width; i++)
        order = prt_compare_elements(&dictionary->elements, first + i, input, start + i * step);
    return order;
}

static int compare_keys(const void *items, size_t a, size_t b)
{
    const prt_dictionary *dictionary = items;

    return compare_with_key(dictionary, a, &dictionary->elements, dictionary->first + b * dictionary->width, 1);
}

prt_status prt_index_dictionary(prt_parse *parse, prt_dictionary *dictionary)
{
    dictionary->order = prt_region_allocate(parse->region, dictionary->count, 2 * sizeof *dictionary->order);
    if (!dictionary->order)
        return prt_out_of_memory(parse->error);
    prt_merge_sort(dictionary, dictionary->count, compare_keys, dictionary->order);
    return PRT_OK;
}

int64_t prt_find_key(const prt_dictionary *dictionary, const prt_tensor *input, size_t start, size_t step)
{
    int64_t found = -1;

    for (size_t low = 0, high = dictionary->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int order = compare_with_key(dictionary, dictionary->order[middle], input, start, step);

        if (order == 0)
            found = (int64_t)dictionary->order[middle];
        if (order <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return found;
}

prt_tensor prt_attribute_as_tensor(prt_parse *parse, const char *name, prt_attribute_type type)
{
    const prt_attribute *attribute = prt_find_attribute(parse, name, type);

    if (!attribute)
        return (prt_tensor){.shape = {1, {0}}};

    const prt_shape shape = {1, {(int64_t)attribute->count}};
    switch (type) {
    case PRT_ATTRIBUTE_TENSOR:
        return *attribute->tensor;
    case PRT_ATTRIBUTE_FLOAT:
    case PRT_ATTRIBUTE_FLOATS:
        return prt_tensor_wrap(PRT_FLOAT32, &shape, (void *)attribute->floats);
    case PRT_ATTRIBUTE_INT:
    case PRT_ATTRIBUTE_INTS:
        return prt_tensor_wrap(PRT_INT64, &shape, (void *)attribute->ints);
    default:
        return prt_tensor_wrap(PRT_STRING, &shape, (void *)attribute->strings);
    }
}
