/* The order of strings: by their bytes, and so by code point for UTF-8. */
#ifndef PRT_KERNELS_OPS_STRING_ORDER_H
#define PRT_KERNELS_OPS_STRING_ORDER_H

#include <string.h>

#include "runtime/memory.h"

static inline int prt_compare_strings(prt_string a, prt_string b)
{
    const size_t shared = PRT_MIN(a.length, b.length);
    const int order = shared ? memcmp(a.text, b.text, shared) : 0;

    return order ? order : (a.length > b.length) - (a.length < b.length);
}

#endif
