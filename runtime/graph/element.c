/* The table of element types, and conversions between an element and a double or an integer. */
#include "runtime/graph/element.h"

#include <math.h>
#include <string.h>

typedef struct type_traits {
    const char *name;
    uint8_t size; /* the bytes in memory */
    uint8_t bits; /* in a file */
    bool is_signed_integer;
} type_traits;

static const type_traits traits[PRT_TYPE_COUNT] = {
    [PRT_UNDEFINED] = {.name = "undefined", .size = 0, .bits = 0},
    [PRT_FLOAT32] = {.name = "float32", .size = 4, .bits = 32},
    [PRT_UINT8] = {.name = "uint8", .size = 1, .bits = 8},
    [PRT_INT8] = {.name = "int8", .size = 1, .bits = 8, .is_signed_integer = true},
    [PRT_UINT16] = {.name = "uint16", .size = 2, .bits = 16},
    [PRT_INT16] = {.name = "int16", .size = 2, .bits = 16, .is_signed_integer = true},
    [PRT_INT32] = {.name = "int32", .size = 4, .bits = 32, .is_signed_integer = true},
    [PRT_INT64] = {.name = "int64", .size = 8, .bits = 64, .is_signed_integer = true},
    [PRT_STRING] = {.name = "string", .size = sizeof(prt_string), .bits = 8 * sizeof(prt_string)},
    [PRT_BOOL] = {.name = "bool", .size = 1, .bits = 8},
    [PRT_FLOAT16] = {.name = "float16", .size = 2, .bits = 16},
    [PRT_FLOAT64] = {.name = "float64", .size = 8, .bits = 64},
    [PRT_UINT32] = {.name = "uint32", .size = 4, .bits = 32},
    [PRT_UINT64] = {.name = "uint64", .size = 8, .bits = 64},
    [PRT_COMPLEX64] = {.name = "complex64", .size = 8, .bits = 64},
    [PRT_COMPLEX128] = {.name = "complex128", .size = 16, .bits = 128},
    [PRT_BFLOAT16] = {.name = "bfloat16", .size = 2, .bits = 16},
    [PRT_FLOAT8_E4M3FN] = {.name = "float8e4m3fn", .size = 1, .bits = 8},
    [PRT_FLOAT8_E4M3FNUZ] = {.name = "float8e4m3fnuz", .size = 1, .bits = 8},
    [PRT_FLOAT8_E5M2] = {.name = "float8e5m2", .size = 1, .bits = 8},
    [PRT_FLOAT8_E5M2FNUZ] = {.name = "float8e5m2fnuz", .size = 1, .bits = 8},
    [PRT_UINT4] = {.name = "uint4", .size = 1, .bits = 4},
    [PRT_INT4] = {.name = "int4", .size = 1, .bits = 4, .is_signed_integer = true},
    [PRT_FLOAT4_E2M1] = {.name = "float4e2m1", .size = 1, .bits = 4},
    [PRT_FLOAT8_E8M0] = {.name = "float8e8m0", .size = 1, .bits = 8},
    [PRT_UINT2] = {.name = "uint2", .size = 1, .bits = 2},
    [PRT_INT2] = {.name = "int2", .size = 1, .bits = 2, .is_signed_integer = true},
    [PRT_FLOAT6_E2M3] = {.name = "float6e2m3", .size = 1, .bits = 6},
    [PRT_FLOAT6_E3M2] = {.name = "float6e3m2", .size = 1, .bits = 6},
};

static const type_traits *traits_of(prt_type type)
{
    return &traits[(unsigned)type < PRT_TYPE_COUNT ? type : PRT_UNDEFINED];
}

const char *prt_type_name(prt_type type)
{
    return traits_of(type)->name;
}

size_t prt_type_size(prt_type type)
{
    return traits_of(type)->size;
}

size_t prt_type_bits(prt_type type)
{
    return traits_of(type)->bits;
}

/* Elements may be unaligned, so each access goes through a type that promises nothing. */
typedef uint16_t unaligned_uint16 __attribute__((aligned(1), may_alias));
typedef uint32_t unaligned_uint32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_uint64 __attribute__((aligned(1), may_alias));
typedef float unaligned_float __attribute__((aligned(1), may_alias));
typedef double unaligned_double __attribute__((aligned(1), may_alias));

static uint64_t load_bits(const void *data, size_t size, size_t index)
{
    switch (size) {
    case 1:
        return ((const uint8_t *)data)[index];
    case 2:
        return ((const unaligned_uint16 *)data)[index];
    case 4:
        return ((const unaligned_uint32 *)data)[index];
    default:
        return ((const unaligned_uint64 *)data)[index];
    }
}

static void store_bits(void *data, size_t size, size_t index, uint64_t bits)
{
    if (size == 1)
        ((uint8_t *)data)[index] = (uint8_t)bits;
    else if (size == 2)
        ((unaligned_uint16 *)data)[index] = (uint16_t)bits;
    else if (size == 4)
        ((unaligned_uint32 *)data)[index] = (uint32_t)bits;
    else
        ((unaligned_uint64 *)data)[index] = bits;
}

/* Keeps the type's low bits, and extends their sign if it has one. */
static int64_t wrap_integer(const type_traits *type, uint64_t bits)
{
    const unsigned spare = (64U - type->bits) % 64;

    return type->is_signed_integer ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

static int64_t truncate_and_clamp(const type_traits *type, double value)
{
    const unsigned magnitude_bits = type->bits - type->is_signed_integer;
    const uint64_t largest = UINT64_MAX >> (64U - magnitude_bits) % 64;
    const int64_t smallest = type->is_signed_integer ? -(int64_t)largest - 1 : 0;

    if (isnan(value))
        return 0;
    if (value >= (double)largest)
        return (int64_t)largest;
    if (value <= (double)smallest)
        return smallest;
    return type->is_signed_integer ? (int64_t)value : (int64_t)(uint64_t)value;
}

double prt_load_double(const void *data, prt_type type, size_t index)
{
    if (type == PRT_FLOAT32)
        return ((const unaligned_float *)data)[index];
    if (type == PRT_FLOAT64)
        return ((const unaligned_double *)data)[index];
    if (prt_type_is_float(type))
        return prt_decode_float(type, (uint16_t)load_bits(data, traits[type].size, index));
    if (type == PRT_UINT64)
        return (double)load_bits(data, sizeof(uint64_t), index);
    return (double)prt_load_integer(data, type, index);
}

int64_t prt_load_integer(const void *data, prt_type type, size_t index)
{
    if (type == PRT_BOOL)
        return load_bits(data, 1, index) != 0;
    if (prt_type_is_float(type))
        return truncate_and_clamp(&traits[PRT_INT64], prt_load_double(data, type, index));
    return wrap_integer(&traits[type], load_bits(data, traits[type].size, index));
}

void prt_store_double(void *data, prt_type type, size_t index, double value)
{
    if (type == PRT_FLOAT32)
        ((unaligned_float *)data)[index] = (float)value;
    else if (type == PRT_FLOAT64)
        ((unaligned_double *)data)[index] = value;
    else if (prt_type_is_float(type))
        store_bits(data, traits[type].size, index, prt_encode_float(type, value, traits[type].size == 1));
    else if (type == PRT_BOOL)
        store_bits(data, 1, index, value != 0);
    else
        store_bits(data, traits[type].size, index, (uint64_t)truncate_and_clamp(&traits[type], value));
}

void prt_store_integer(void *data, prt_type type, size_t index, int64_t value)
{
    if (type == PRT_BOOL)
        store_bits(data, 1, index, value != 0);
    else if (type == PRT_FLOAT32) /* through a double it would be rounded twice */
        ((unaligned_float *)data)[index] = (float)value;
    else if (prt_type_is_float(type))
        prt_store_double(data, type, index, (double)value);
    else
        store_bits(data, traits[type].size, index, (uint64_t)wrap_integer(&traits[type], (uint64_t)value));
}

void prt_load_integers(const void *data, prt_type type, size_t first, size_t count, int64_t *values)
{
    if (type == PRT_INT64)
        memcpy(values, (const char *)data + first * sizeof *values, count * sizeof *values);
    for (size_t i = 0; i < count && type != PRT_INT64; i++)
        values[i] =
            type == PRT_BOOL ? ((const uint8_t *)data)[first + i] != 0 : prt_load_integer(data, type, first + i);
}

void prt_store_integers(void *data, prt_type type, size_t first, size_t count, const int64_t *values)
{
    if (type == PRT_INT64)
        memcpy((char *)data + first * sizeof *values, values, count * sizeof *values);
    else if (type == PRT_BOOL)
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)data)[first + i] = values[i] != 0;
    else
        for (size_t i = 0; i < count; i++)
            prt_store_integer(data, type, first + i, values[i]);
}

void prt_load_doubles(const void *data, prt_type type, size_t first, size_t count, double *values)
{
    if (type == PRT_FLOAT32)
        for (size_t i = 0; i < count; i++)
            values[i] = ((const unaligned_float *)data)[first + i];
    else
        for (size_t i = 0; i < count; i++)
            values[i] = prt_load_double(data, type, first + i);
}

void prt_store_doubles(void *data, prt_type type, size_t first, size_t count, const double *values)
{
    if (type == PRT_FLOAT32)
        for (size_t i = 0; i < count; i++)
            ((unaligned_float *)data)[first + i] = (float)values[i];
    else if (type == PRT_FLOAT64)
        for (size_t i = 0; i < count; i++)
            ((unaligned_double *)data)[first + i] = values[i];
    else
        for (size_t i = 0; i < count; i++)
            prt_store_double(data, type, first + i, values[i]);
}
