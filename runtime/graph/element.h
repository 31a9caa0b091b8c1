/* Element types: their traits, and reading and writing one element of any of them. */
#ifndef PRT_RUNTIME_GRAPH_ELEMENT_H
#define PRT_RUNTIME_GRAPH_ELEMENT_H

#include "runtime/include/plumbrt.h"

enum { PRT_TYPE_COUNT = PRT_FLOAT6_E3M2 + 1 };

/* One bit for each type. */
typedef uint64_t prt_type_set;

#define PRT_TYPE(type) ((prt_type_set)1 << (type))
#define PRT_HALF_TYPES (PRT_TYPE(PRT_FLOAT16) | PRT_TYPE(PRT_BFLOAT16))
#define PRT_FLOAT_TYPES (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64) | PRT_HALF_TYPES)
#define PRT_INDEX_TYPES (PRT_TYPE(PRT_INT32) | PRT_TYPE(PRT_INT64))
#define PRT_SIGNED_TYPES (PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_INT16) | PRT_INDEX_TYPES)
#define PRT_UNSIGNED_TYPES (PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_UINT16) | PRT_TYPE(PRT_UINT32) | PRT_TYPE(PRT_UINT64))
#define PRT_INTEGER_TYPES (PRT_SIGNED_TYPES | PRT_UNSIGNED_TYPES)
#define PRT_NUMERIC_TYPES (PRT_FLOAT_TYPES | PRT_INTEGER_TYPES)
#define PRT_FLOAT8_TYPES                                                                       \
    (PRT_TYPE(PRT_FLOAT8_E4M3FN) | PRT_TYPE(PRT_FLOAT8_E4M3FNUZ) | PRT_TYPE(PRT_FLOAT8_E5M2) | \
     PRT_TYPE(PRT_FLOAT8_E5M2FNUZ))
#define PRT_FLOAT6_TYPES (PRT_TYPE(PRT_FLOAT6_E2M3) | PRT_TYPE(PRT_FLOAT6_E3M2))
#define PRT_SMALL_FLOAT_TYPES \
    (PRT_FLOAT8_TYPES | PRT_TYPE(PRT_FLOAT8_E8M0) | PRT_FLOAT6_TYPES | PRT_TYPE(PRT_FLOAT4_E2M1))
#define PRT_SMALL_INTEGER_TYPES (PRT_TYPE(PRT_UINT4) | PRT_TYPE(PRT_INT4) | PRT_TYPE(PRT_UINT2) | PRT_TYPE(PRT_INT2))
#define PRT_PACKED_TYPES (PRT_SMALL_INTEGER_TYPES | PRT_FLOAT6_TYPES | PRT_TYPE(PRT_FLOAT4_E2M1))
#define PRT_ALL_TYPES ((PRT_TYPE(PRT_TYPE_COUNT) - 1) & ~PRT_TYPE(PRT_UNDEFINED))

static inline bool prt_type_in(prt_type type, prt_type_set set)
{
    return (unsigned)type < PRT_TYPE_COUNT && (set & PRT_TYPE(type)) != 0;
}

static inline bool prt_type_is_float(prt_type type)
{
    return prt_type_in(type, PRT_FLOAT_TYPES | PRT_SMALL_FLOAT_TYPES);
}

/* The bits that an element takes in a file: 6, 4 or 2 for the packed types. In memory each takes a byte, in which int4
 * and int2 are sign-extended. */
size_t prt_type_bits(prt_type type);

/* These take any type but strings and complex numbers, and `data` need not be aligned. Floats are stored to the nearest
 * value, ties to even; those of 8 bits or fewer saturate. A float stored as an integer is truncated and clamped (NaN
 * gives 0); an integer stored as a narrower one wraps. uint64 passes through int64 bit for bit. */
double prt_load_double(const void *data, prt_type type, size_t index);
int64_t prt_load_integer(const void *data, prt_type type, size_t index);
void prt_store_double(void *data, prt_type type, size_t index, double value);
void prt_store_integer(void *data, prt_type type, size_t index, int64_t value);

/* The same for `count` consecutive elements, with the type examined once. */
void prt_load_integers(const void *data, prt_type type, size_t first, size_t count, int64_t *values);
void prt_store_integers(void *data, prt_type type, size_t first, size_t count, const int64_t *values);
void prt_load_doubles(const void *data, prt_type type, size_t first, size_t count, double *values);
void prt_store_doubles(void *data, prt_type type, size_t first, size_t count, const double *values);

/* The bits of `value` in a float type of 16 bits or fewer. Without `saturate`, overflow gives infinity or NaN. */
uint16_t prt_encode_float(prt_type type, double value, bool saturate);
double prt_decode_float(prt_type type, uint16_t bits);

#endif
