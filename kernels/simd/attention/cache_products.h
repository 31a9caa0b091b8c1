/* The two products of an attention that has one query for each head. They read each row of the cache once for a whole
 * group of heads, and are bound by memory. */
#ifndef PRT_KERNELS_SIMD_ATTENTION_CACHE_PRODUCTS_H
#define PRT_KERNELS_SIMD_ATTENTION_CACHE_PRODUCTS_H

#include "kernels/simd/matrix.h"
#include "kernels/simd/processor.h"

/* Keys or values, as float32 or float16. */
typedef struct prt_cache_rows {
    const char *data;
    ptrdiff_t pitch;    /* in bytes */
    size_t count, size; /* the rows, of which there is at least one, and their elements, which are whole vectors */
    bool is_half;
    const char *next; /* the rows that will be read after these, to prefetch */
} prt_cache_rows;

/* `x` and `result` have a row for each head. */
typedef void prt_cache_product(const prt_cache_rows *cache, prt_matrix x, prt_out_matrix result);

typedef struct prt_cache_kernels {
    prt_cache_product *score; /* x K'. The result's rows have room for whole vectors */
    prt_cache_product *weigh; /* x V */
} prt_cache_kernels;

PRT_SIMD_DECLARE(prt_cache_kernels, prt_cache_kernels_for)

#endif
