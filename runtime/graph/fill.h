/* Filling memory with one element, at the speed of a copy. */
#ifndef PRT_RUNTIME_GRAPH_FILL_H
#define PRT_RUNTIME_GRAPH_FILL_H

#include <stddef.h>

/* Fills the target with `count` copies of the `size` bytes at `item`. */
void prt_repeat_item(const void *item, size_t count, size_t size, void *target);

#endif
