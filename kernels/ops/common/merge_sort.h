/* A stable sort that allocates nothing, which the C library's qsort does not promise. */
#ifndef PRT_KERNELS_OPS_COMMON_MERGE_SORT_H
#define PRT_KERNELS_OPS_COMMON_MERGE_SORT_H

#include <stddef.h>

/* Negative, zero or positive, as item number `a` comes before, with or after item number `b`. */
typedef int prt_item_order(const void *items, size_t a, size_t b);

/* Fills the first half of `order`, which has room for 2 * count numbers, with 0 ... count - 1 in sorted order. */
void prt_merge_sort(const void *items, size_t count, prt_item_order *compare, size_t *order);

#endif
