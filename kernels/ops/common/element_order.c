/* Compares two elements of any type. */
#include "kernels/ops/common/element_order.h"

#include <math.h>
#include <string.h>

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_strings(prt_string a, prt_string b)
{
    const size_t shared = PRT_MIN(a.length, b.length);
    const int order = shared ? memcmp(a.text, b.text, shared) : 0;

    return order ? order : THREE_WAY(a.length, b.length);
}

int prt_compare_elements(const prt_tensor *left, size_t a, const prt_tensor *right, size_t b)
{
    PRT_ASSERT((left->type == PRT_STRING) == (right->type == PRT_STRING));
    if (left->type == PRT_STRING)
        return compare_strings(((const prt_string *)left->data)[a], ((const prt_string *)right->data)[b]);
    if (prt_type_is_float(left->type)) {
        const double x = prt_get_double(left, a), y = prt_get_double(right, b);

        return isunordered(x, y) ? (isnan(x) != 0) - (isnan(y) != 0) : THREE_WAY(x, y);
    }

    const int64_t x = prt_get_integer(left, a), y = prt_get_integer(right, b);
    return left->type == PRT_UINT64 ? THREE_WAY((uint64_t)x, (uint64_t)y) : THREE_WAY(x, y);
}
