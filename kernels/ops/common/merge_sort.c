/* Bottom-up merge sort of item numbers. */
#include "kernels/ops/common/merge_sort.h"

#include <string.h>

#include "runtime/base/memory.h"

void prt_merge_sort(const void *items, size_t count, prt_item_order *compare, size_t *order)
{
    size_t *runs = order + count;

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    for (size_t width = 1; width < count; width *= 2) {
        memcpy(runs, order, count * sizeof *order);
        for (size_t first = 0; first + width < count; first += 2 * width) {
            const size_t middle = first + width, end = PRT_MIN(middle + width, count);

            for (size_t place = first, left = first, right = middle; place < end; place++) {
                const bool from_left = right == end || (left < middle && compare(items, runs[left], runs[right]) <= 0);

                order[place] = runs[from_left ? left++ : right++];
            }
        }
    }
}
