/* The float formats of 16 bits and fewer. */
#include "runtime/graph/element.h"

#include <math.h>

#include "runtime/base/assertion.h"

typedef enum special_values {
    IEEE,          /* the top exponent holds infinity and NaN */
    FINITE,        /* no infinity; all ones is NaN */
    UNSIGNED_ZERO, /* no infinity; the bits of -0 are NaN */
    NUMBERS_ONLY
} special_values;

typedef struct float_format {
    int exponent_bits, mantissa_bits, bias;
    special_values specials;
    unsigned largest; /* the bits of the largest finite value */
} float_format;

enum { POWER_OF_TWO_BIAS = 127, POWER_OF_TWO_NAN = 0xFF };

static const float_format formats[PRT_TYPE_COUNT] = {
    [PRT_FLOAT16] = {.exponent_bits = 5, .mantissa_bits = 10, .bias = 15, .specials = IEEE, .largest = 0x7BFF},
    [PRT_BFLOAT16] = {.exponent_bits = 8, .mantissa_bits = 7, .bias = 127, .specials = IEEE, .largest = 0x7F7F},
    [PRT_FLOAT8_E4M3FN] = {.exponent_bits = 4, .mantissa_bits = 3, .bias = 7, .specials = FINITE, .largest = 0x7E},
    [PRT_FLOAT8_E4M3FNUZ] =
        {.exponent_bits = 4, .mantissa_bits = 3, .bias = 8, .specials = UNSIGNED_ZERO, .largest = 0x7F},
    [PRT_FLOAT8_E5M2] = {.exponent_bits = 5, .mantissa_bits = 2, .bias = 15, .specials = IEEE, .largest = 0x7B},
    [PRT_FLOAT8_E5M2FNUZ] =
        {.exponent_bits = 5, .mantissa_bits = 2, .bias = 16, .specials = UNSIGNED_ZERO, .largest = 0x7F},
    [PRT_FLOAT4_E2M1] = {.exponent_bits = 2, .mantissa_bits = 1, .bias = 1, .specials = NUMBERS_ONLY, .largest = 0x7},
    [PRT_FLOAT6_E2M3] = {.exponent_bits = 2, .mantissa_bits = 3, .bias = 1, .specials = NUMBERS_ONLY, .largest = 0x1F},
    [PRT_FLOAT6_E3M2] = {.exponent_bits = 3, .mantissa_bits = 2, .bias = 3, .specials = NUMBERS_ONLY, .largest = 0x1F},
};

static const float_format *format_of(prt_type type)
{
    PRT_ASSERT((unsigned)type < PRT_TYPE_COUNT && formats[type].exponent_bits > 0);
    return &formats[type];
}

static unsigned sign_bit(const float_format *format)
{
    return 1U << (format->exponent_bits + format->mantissa_bits);
}

static unsigned encode_nan(const float_format *format, unsigned sign)
{
    if (format->specials == IEEE)
        return sign | (format->largest + 1) | 1U << (format->mantissa_bits - 1);
    return format->specials == FINITE ? sign | (format->largest + 1) : sign_bit(format);
}

static unsigned encode_overflow(const float_format *format, unsigned sign, bool saturate)
{
    if (saturate || format->specials == NUMBERS_ONLY)
        return sign | format->largest;
    return format->specials == IEEE ? sign | (format->largest + 1) : encode_nan(format, sign);
}

/* E8M0 is a bare exponent: it has no sign and no zero. */
static unsigned encode_power_of_two(double value, bool saturate)
{
    int exponent;

    if (isnan(value) || value < 0)
        return POWER_OF_TWO_NAN;

    /* The clamp takes 0 and infinity out of range on their own sides. The fraction is in [0.5, 1), so the nearest power
     * of two is the lower one if it is below 0.75. */
    const double fraction = frexp(fmin(fmax(value, 0x1p-200), 0x1p200), &exponent);
    const int biased = exponent - (fraction < 0.75) + POWER_OF_TWO_BIAS;
    if (biased >= 0 && biased < POWER_OF_TWO_NAN)
        return (unsigned)biased;
    if (!saturate)
        return POWER_OF_TWO_NAN;
    return biased < 0 ? 0 : POWER_OF_TWO_NAN - 1;
}

uint16_t prt_encode_float(prt_type type, double value, bool saturate)
{
    if (type == PRT_FLOAT8_E8M0)
        return (uint16_t)encode_power_of_two(value, saturate);

    const float_format *format = format_of(type);
    const unsigned sign = signbit(value) ? sign_bit(format) : 0;
    if (isnan(value))
        return (uint16_t)encode_nan(format, sign);
    if (isinf(value))
        return (uint16_t)encode_overflow(format, sign, saturate);

    /* Counted in units of the last place, a rounding that carries into the exponent needs no special case. */
    const int min_exponent = 1 - format->bias;
    const int exponent = value == 0 || ilogb(value) < min_exponent ? min_exponent : ilogb(value);
    const unsigned units = (unsigned)nearbyint(ldexp(fabs(value), format->mantissa_bits - exponent));
    const unsigned bits = ((unsigned)(exponent - min_exponent) << format->mantissa_bits) + units;
    if (bits > format->largest)
        return (uint16_t)encode_overflow(format, sign, saturate);
    return (uint16_t)(bits == 0 && format->specials == UNSIGNED_ZERO ? 0 : sign | bits);
}

double prt_decode_float(prt_type type, uint16_t bits)
{
    if (type == PRT_FLOAT8_E8M0)
        return bits == POWER_OF_TWO_NAN ? NAN : ldexp(1, bits - POWER_OF_TWO_BIAS);

    const float_format *format = format_of(type);
    const double sign = bits & sign_bit(format) ? -1 : 1;
    const unsigned magnitude = bits & (sign_bit(format) - 1);
    if (format->specials == UNSIGNED_ZERO && bits == sign_bit(format))
        return NAN;
    if (magnitude > format->largest)
        return copysign(format->specials == IEEE && magnitude == format->largest + 1 ? INFINITY : NAN, sign);

    const unsigned implicit_one = 1U << format->mantissa_bits;
    const unsigned mantissa = magnitude & (implicit_one - 1);
    const int exponent = (int)(magnitude >> format->mantissa_bits);
    if (exponent == 0)
        return sign * ldexp(mantissa, 1 - format->bias - format->mantissa_bits);
    return sign * ldexp(implicit_one + mantissa, exponent - format->bias - format->mantissa_bits);
}
