/* Finds an operator in the generated table, by binary search. */
#include "kernels/ops/registry.h"

#include <string.h>

const prt_operator *prt_find_operator(prt_domain domain, const char *name)
{
    size_t low = 0;
    size_t high = prt_operator_count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (strcmp(prt_operators[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < prt_operator_count && strcmp(prt_operators[low]->name, name) == 0; low++)
        if (prt_operators[low]->domain == domain)
            return prt_operators[low];
    return NULL;
}
