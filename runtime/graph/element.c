#include "runtime/graph/element.h"

#include <math.h>
#include <string.h>

typedef struct type_traits {
    const char *name;
    uint8_t size, bits;
    bool is_signed_integer;
} type_traits;

static const type_traits traits[PRT_TYPE_COUNT] = {
    [PRT_UNDEFINED] = {"undefined", 0, 0, false},
    [PRT_FLOAT32] = {"float32", 4, 32, false},
    [PRT_UINT8] = {"uint8", 1, 8, false},
    [PRT_INT8] = {"int8", 1, 8, true},
    [PRT_UINT16] = {"uint16", 2, 16, false},
    [PRT_INT16] = {"int16", 2, 16, true},
    [PRT_INT32] = {"int32", 4, 32, true},
    [PRT_INT64] = {"int64", 8, 64, true},
    [PRT_STRING] = {"string", sizeof(prt_string), 8 * sizeof(prt_string), false},
    [PRT_BOOL] = {"bool", 1, 8, false},
    [PRT_FLOAT16] = {"float16", 2, 16, false},
    [PRT_FLOAT64] = {"float64", 8, 64, false},
    [PRT_UINT32] = {"uint32", 4, 32, false},
    [PRT_UINT64] = {"uint64", 8, 64, false},
    [PRT_COMPLEX64] = {"complex64", 8, 64, false},
    [PRT_COMPLEX128] = {"complex128", 16, 128, false},
    [PRT_BFLOAT16] = {"bfloat16", 2, 16, false},
    [PRT_FLOAT8_E4M3FN] = {"float8e4m3fn", 1, 8, false},
    [PRT_FLOAT8_E4M3FNUZ] = {"float8e4m3fnuz", 1, 8, false},
    [PRT_FLOAT8_E5M2] = {"float8e5m2", 1, 8, false},
    [PRT_FLOAT8_E5M2FNUZ] = {"float8e5m2fnuz", 1, 8, false},
    [PRT_UINT4] = {"uint4", 1, 4, false},
    [PRT_INT4] = {"int4", 1, 4, true},
    [PRT_FLOAT4_E2M1] = {"float4e2m1", 1, 4, false},
    [PRT_FLOAT8_E8M0] = {"float8e8m0", 1, 8, false},
    [PRT_UINT2] = {"uint2", 1, 2, false},
    [PRT_INT2] = {"int2", 1, 2, true},
    [PRT_FLOAT6_E2M3] = {"float6e2m3", 1, 6, false},
    [PRT_FLOAT6_E3M2] = {"float6e3m2", 1, 6, false},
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
typedef uint16_t loose_uint16 __attribute__((aligned(1), may_alias));
typedef uint32_t loose_uint32 __attribute__((aligned(1), may_alias));
typedef uint64_t loose_uint64 __attribute__((aligned(1), may_alias));
typedef float loose_float __attribute__((aligned(1), may_alias));
typedef double loose_double __attribute__((aligned(1), may_alias));

static uint64_t load_bits(const void *data, size_t size, size_t index)
{
    switch (size) {
    case 1:
        return ((const uint8_t *)data)[index];
    case 2:
        return ((const loose_uint16 *)data)[index];
    case 4:
        return ((const loose_uint32 *)data)[index];
    default:
        return ((const loose_uint64 *)data)[index];
    }
}

static void store_bits(void *data, size_t size, size_t index, uint64_t bits)
{
    if (size == 1)
        ((uint8_t *)data)[index] = (uint8_t)bits;
    else if (size == 2)
        ((loose_uint16 *)data)[index] = (uint16_t)bits;
    else if (size == 4)
        ((loose_uint32 *)data)[index] = (uint32_t)bits;
    else
        ((loose_uint64 *)data)[index] = bits;
}

/* Keeps the type's low bits, and extends their sign if it has one. */
static int64_t wrap_integer(const type_traits *type, uint64_t bits)
{
    const unsigned spare = (64U - type->bits) % 64;

    return type->is_signed_integer ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

static int64_t truncate_and_clamp(const type_traits *type, double value)
{
    const uint64_t largest = UINT64_MAX >> (64U - type->bits + type->is_signed_integer) % 64;
    const int64_t least = type->is_signed_integer ? -(int64_t)largest - 1 : 0;

    if (isnan(value))
        return 0;
    if (value >= (double)largest)
        return (int64_t)largest;
    if (value <= (double)least)
        return least;
    return type->is_signed_integer ? (int64_t)value : (int64_t)(uint64_t)value;
}

double prt_load_double(const void *data, prt_type type, size_t index)
{
    if (type == PRT_FLOAT32)
        return ((const loose_float *)data)[index];
    if (type == PRT_FLOAT64)
        return ((const loose_double *)data)[index];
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
        ((loose_float *)data)[index] = (float)value;
    else if (type == PRT_FLOAT64)
        ((loose_double *)data)[index] = value;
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
        ((loose_float *)data)[index] = (float)value;
    else if (prt_type_is_float(type))
        prt_store_double(data, type, index, (double)value);
    else
        store_bits(data, traits[type].size, index, (uint64_t)wrap_integer(&traits[type], (uint64_t)value));
}

void prt_load_doubles(const void *data, prt_type type, size_t first, size_t count, double *values)
{
    if (type == PRT_FLOAT32)
        for (size_t i = 0; i < count; i++)
            values[i] = ((const loose_float *)data)[first + i];
    else
        for (size_t i = 0; i < count; i++)
            values[i] = prt_load_double(data, type, first + i);
}

void prt_store_doubles(void *data, prt_type type, size_t first, size_t count, const double *values)
{
    if (type == PRT_FLOAT32)
        for (size_t i = 0; i < count; i++)
            ((loose_float *)data)[first + i] = (float)values[i];
    else
        for (size_t i = 0; i < count; i++)
            prt_store_double(data, type, first + i, values[i]);
}
