/* Memory for the tools. Unlike the library, they stop when it runs out. */
#ifndef BENCH_COMMON_HEAP_H
#define BENCH_COMMON_HEAP_H

#include "runtime/graph/tensor.h"

prt_region new_region(void);

size_t physical_memory(void);

/* Zeroed memory in a region. */
void *must_allocate(prt_region *region, size_t count, size_t size);
#define ALLOCATE(region, count, type) ((type *)must_allocate(region, count, sizeof(type)))

char *format_text(prt_region *region, const char *format, ...) PRT_PRINTF(2);

/* Returns `items`, or a larger copy in `region`, with room for one item more than `count`. The array must have grown
 * from empty through this function alone, because its capacity follows from its count. */
void *grow_array(prt_region *region, void *items, size_t count, size_t size);

/* Adds an item to such an array and yields its address. */
#define APPEND(region, items, count) ((items) = grow_array(region, items, count, sizeof *(items)), &(items)[(count)++])

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

bool has_text(text_list texts, const char *text);

/* The items with `separator` between them. */
char *join_texts(prt_region *region, text_list texts, const char *separator);

/* A deep copy of a host value. */
prt_tensor *clone_tensor(prt_region *region, const prt_tensor *tensor);

/* Converts between the library's tensor and the public API's array. The result borrows the elements. */
prt_array array_of_tensor(prt_region *region, const prt_tensor *tensor);
prt_tensor tensor_of_array(prt_region *region, const prt_array *array);

#endif
