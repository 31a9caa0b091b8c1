/* Running sums and products down the columns of a matrix. */
#include "kernels/simd/baseline/cumulative.h"

#include <string.h>

#include "kernels/simd/baseline/type_sets.h"

enum { FEW_COLUMNS = 3, FEW_ROWS = 16 };

/* A column that goes by itself keeps its total in a register, where a wider type costs nothing. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators
#define CUMULATIVE_LOOP(name, type, wide, identity, operator)                                                       \
    static inline void name##_row(type *restrict totals, const type *above, const type *values, size_t columns)     \
    {                                                                                                               \
        for (size_t column = 0; column < columns; column++)                                                         \
            totals[column] = above[column] operator values[column];                                                 \
    }                                                                                                               \
    static void name(void *target, const void *source, size_t rows, ptrdiff_t stride, size_t columns,               \
                     size_t column_stride)                                                                          \
    {                                                                                                               \
        type *totals = target;                                                                                      \
        const type *values = source;                                                                                \
                                                                                                                    \
        if (columns == 1 || column_stride != 1 || (columns <= FEW_COLUMNS && rows <= FEW_ROWS)) {                   \
            for (size_t column = 0; column < columns; column++, totals += column_stride, values += column_stride) { \
                wide total = identity;                                                                              \
                                                                                                                    \
                for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++)                                               \
                    totals[row * stride] = (type)(total = total operator values[row * stride]);                     \
            }                                                                                                       \
            return;                                                                                                 \
        }                                                                                                           \
        memcpy(totals, values, rows > 0 ? columns * sizeof(type) : 0);                                              \
        for (ptrdiff_t row = 1; row < (ptrdiff_t)rows; row++)                                                       \
            name##_row(totals + row * stride, totals + (row - 1) * stride, values + row * stride, columns);         \
    }
// NOLINTEND(bugprone-macro-parentheses)

CUMULATIVE_LOOP(sum_f32, float, double, 0, +)
CUMULATIVE_LOOP(sum_f64, double, double, 0, +)
CUMULATIVE_LOOP(sum_x32, uint32_t, uint32_t, 0, +)
CUMULATIVE_LOOP(sum_x64, uint64_t, uint64_t, 0, +)
CUMULATIVE_LOOP(product_f32, float, double, 1, *)
CUMULATIVE_LOOP(product_f64, double, double, 1, *)
CUMULATIVE_LOOP(product_x32, uint32_t, uint32_t, 1, *)
CUMULATIVE_LOOP(product_x64, uint64_t, uint64_t, 1, *)

prt_cumulative_loop *prt_find_cumulative_loop(prt_type type, bool is_product)
{
    if (type == PRT_FLOAT32)
        return is_product ? product_f32 : sum_f32;
    if (type == PRT_FLOAT64)
        return is_product ? product_f64 : sum_f64;
    if (prt_type_in(type, X32))
        return is_product ? product_x32 : sum_x32;
    if (prt_type_in(type, X64))
        return is_product ? product_x64 : sum_x64;
    return NULL;
}
