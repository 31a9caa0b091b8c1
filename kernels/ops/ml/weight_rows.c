/* Dot products and distances between a sample and rows of weights. */
#include "kernels/ops/ml/weight_rows.h"

#include <string.h>

/* Every supported processor has vectors of this size. */
typedef double pair __attribute__((vector_size(2 * sizeof(double))));

prt_status prt_parse_weight_rows(prt_parse *parse, const char *name, size_t count, prt_weight_rows *rows)
{
    const prt_floats given = prt_attribute_floats(parse, name);

    if (count == 0 || given.count == 0 || given.count % count != 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s holds %zu values, which do not make %zu rows", name,
                        given.count, count);

    double *values = prt_region_allocate(parse->region, given.count, sizeof *values);
    if (!values)
        return prt_out_of_memory(parse->error);
    prt_load_doubles(given.items, PRT_FLOAT32, 0, given.count, values);
    *rows = (prt_weight_rows){.values = values, .count = count, .length = given.count / count};
    return PRT_OK;
}

static inline pair pair_of_terms(const double *a, const double *b, bool is_distance)
{
    pair x, y;

    memcpy(&x, a, sizeof x);
    memcpy(&y, b, sizeof y);
    return is_distance ? (x - y) * (x - y) : x * y;
}

/* Inlined, so that `is_distance` is a constant. The two sums are independent, so the processor overlaps them. */
__attribute__((always_inline)) static inline double sum_terms(const double *a, const double *b, size_t length,
                                                              bool is_distance)
{
    pair first = {0}, second = {0};
    size_t i = 0;

    for (; i + 8 <= length; i += 8) {
        first += pair_of_terms(a + i, b + i, is_distance) + pair_of_terms(a + i + 2, b + i + 2, is_distance);
        second += pair_of_terms(a + i + 4, b + i + 4, is_distance) + pair_of_terms(a + i + 6, b + i + 6, is_distance);
    }
    if (i + 4 <= length) {
        first += pair_of_terms(a + i, b + i, is_distance) + pair_of_terms(a + i + 2, b + i + 2, is_distance);
        i += 4;
    }
    if (i + 2 <= length) {
        second += pair_of_terms(a + i, b + i, is_distance);
        i += 2;
    }
    if (i < length)
        first += pair_of_terms((double[]){a[i], 0}, (double[]){b[i], 0}, is_distance);
    first += second;
    return first[0] + first[1];
}

double prt_dot_product(const double *a, const double *b, size_t length)
{
    return sum_terms(a, b, length, false);
}

void prt_multiply_rows(const prt_weight_rows *rows, const double *sample, double *products)
{
    for (size_t row = 0; row < rows->count; row++)
        products[row] = sum_terms(rows->values + row * rows->length, sample, rows->length, false);
}

void prt_squared_distances(const prt_weight_rows *rows, const double *sample, double *distances)
{
    for (size_t row = 0; row < rows->count; row++)
        distances[row] = sum_terms(rows->values + row * rows->length, sample, rows->length, true);
}
