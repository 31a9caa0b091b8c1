/* A matrix from an attribute, each of whose rows is multiplied by a sample or measured against it. */
#ifndef PRT_KERNELS_OPS_ML_WEIGHT_ROWS_H
#define PRT_KERNELS_OPS_ML_WEIGHT_ROWS_H

#include "runtime/interface/attributes.h"

typedef struct prt_weight_rows {
    const double *values;
    size_t count, length;
} prt_weight_rows;

/* Reads the floats `name` as `count` rows, which must not be empty. */
PRT_MUST_USE prt_status prt_parse_weight_rows(prt_parse *parse, const char *name, size_t count, prt_weight_rows *rows);

double prt_dot_product(const double *a, const double *b, size_t length);

/* Each writes one result for every row. */
void prt_multiply_rows(const prt_weight_rows *rows, const double *sample, double *products);
void prt_squared_distances(const prt_weight_rows *rows, const double *sample, double *distances);

#endif
