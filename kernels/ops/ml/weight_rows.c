/* Dot products and distances between a sample and rows of weights. */
#include "kernels/ops/ml/weight_rows.h"

/* A sum is split into this many independent ones, which the compiler keeps in vectors. */
enum { PARTS = 8 };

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

static inline double total_of(const double parts[PARTS])
{
    return ((parts[0] + parts[2]) + (parts[4] + parts[6])) + ((parts[1] + parts[3]) + (parts[5] + parts[7]));
}

double prt_dot_product(const double *a, const double *b, size_t length)
{
    const size_t whole = length - length % PARTS;
    double parts[PARTS] = {0}, rest = 0;

    for (size_t i = 0; i < whole; i += PARTS) {
#pragma GCC unroll 8
        for (size_t part = 0; part < PARTS; part++)
            parts[part] += a[i + part] * b[i + part];
    }
    for (size_t i = whole; i < length; i++)
        rest += a[i] * b[i];
    return total_of(parts) + rest;
}

static double squared_distance(const double *a, const double *b, size_t length)
{
    const size_t whole = length - length % PARTS;
    double parts[PARTS] = {0}, rest = 0;

    for (size_t i = 0; i < whole; i += PARTS) {
#pragma GCC unroll 8
        for (size_t part = 0; part < PARTS; part++)
            parts[part] += (a[i + part] - b[i + part]) * (a[i + part] - b[i + part]);
    }
    for (size_t i = whole; i < length; i++)
        rest += (a[i] - b[i]) * (a[i] - b[i]);
    return total_of(parts) + rest;
}

void prt_multiply_rows(const prt_weight_rows *rows, const double *sample, double *products)
{
    for (size_t row = 0; row < rows->count; row++)
        products[row] = prt_dot_product(rows->values + row * rows->length, sample, rows->length);
}

void prt_squared_distances(const prt_weight_rows *rows, const double *sample, double *distances)
{
    for (size_t row = 0; row < rows->count; row++)
        distances[row] = squared_distance(rows->values + row * rows->length, sample, rows->length);
}
