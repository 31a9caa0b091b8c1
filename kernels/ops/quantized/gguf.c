/* Decodes GGUF's quantization blocks.
 *
 * The comment on each decoder lists the block's fields in order, each with its size in bytes. A scale or an offset of
 * two bytes is a float16. */
#include "kernels/ops/quantized/gguf.h"

#include <math.h>

#include "runtime/base/bit_stream.h"

static float half_at(const uint8_t *bytes)
{
    return (float)prt_load_double(bytes, PRT_FLOAT16, 0);
}

/* Most fields are stored in planes: the lowest `bits` of `run` bytes hold consecutive codes, their next bits hold the
 * next `run` codes, and so on until those bytes are full. */
static int planar(const uint8_t *bytes, size_t index, size_t bits, size_t run)
{
    const size_t planes = 8 / bits, plane = index / run;

    const uint8_t byte = bytes[plane / planes * run + index % run];
    const size_t shift = plane % planes * bits;

    return (byte >> shift) & ((1 << bits) - 1);
}

static int consecutive(const uint8_t *bytes, size_t index, size_t bits)
{
    return (int)prt_read_bit_field(bytes, index, bits);
}

/* ---- One scale for the block ---- */

static void scale_bytes(float scale, const uint8_t *codes, size_t count, float *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = scale * (float)(int8_t)codes[i];
}

/* scale 2, signs 16 */
static void decode_q1_0(const uint8_t *block, float *values)
{
    const float scale = half_at(block);

    for (size_t i = 0; i < 128; i++)
        values[i] = consecutive(block + 2, i, 1) ? scale : -scale;
}

/* scale 2, codes 16 */
static void decode_q2_0(const uint8_t *block, float *values)
{
    const float scale = half_at(block);

    for (size_t i = 0; i < 64; i++)
        values[i] = scale * (float)(consecutive(block + 2, i, 2) - 1);
}

/* scale 2, codes 16 */
static void decode_q4_0(const uint8_t *block, float *values)
{
    const float scale = half_at(block);

    for (size_t i = 0; i < 32; i++)
        values[i] = scale * (float)(planar(block + 2, i, 4, 16) - 8);
}

/* scale 2, offset 2, codes 16 */
static void decode_q4_1(const uint8_t *block, float *values)
{
    const float scale = half_at(block), offset = half_at(block + 2);

    for (size_t i = 0; i < 32; i++)
        values[i] = scale * (float)planar(block + 4, i, 4, 16) + offset;
}

/* high bits 4, low bits 16 */
static int five_bit_code(const uint8_t *codes, size_t index)
{
    return consecutive(codes, index, 1) << 4 | planar(codes + 4, index, 4, 16);
}

/* scale 2, codes 20 */
static void decode_q5_0(const uint8_t *block, float *values)
{
    const float scale = half_at(block);

    for (size_t i = 0; i < 32; i++)
        values[i] = scale * (float)(five_bit_code(block + 2, i) - 16);
}

/* scale 2, offset 2, codes 20 */
static void decode_q5_1(const uint8_t *block, float *values)
{
    const float scale = half_at(block), offset = half_at(block + 2);

    for (size_t i = 0; i < 32; i++)
        values[i] = scale * (float)five_bit_code(block + 4, i) + offset;
}

/* scale 2, codes 32 */
static void decode_q8_0(const uint8_t *block, float *values)
{
    scale_bytes(half_at(block), block + 2, 32, values);
}

/* scale 2, unused sum 2, codes 32 */
static void decode_q8_1(const uint8_t *block, float *values)
{
    scale_bytes(half_at(block), block + 4, 32, values);
}

/* float32 scale 4, codes 256, unused sums 32 */
static void decode_q8_k(const uint8_t *block, float *values)
{
    scale_bytes((float)prt_load_double(block, PRT_FLOAT32, 0), block + 4, 256, values);
}

/* Each byte is a fraction of 256, whose leading base-3 digits are codes. Returns where the next values go. */
static float *decode_ternary_planes(float scale, const uint8_t *bytes, size_t run, size_t planes, float *values)
{
    for (size_t plane = 0, shift = 1; plane < planes; plane++, shift *= 3) {
        for (size_t i = 0; i < run; i++) {
            const int digit = (uint8_t)(bytes[i] * shift) * 3 / 256;

            *values++ = scale * (float)(digit - 1);
        }
    }
    return values;
}

/* codes 32, codes 16, codes 4, scale 2 */
static void decode_tq1_0(const uint8_t *block, float *values)
{
    const float scale = half_at(block + 52);

    values = decode_ternary_planes(scale, block, 32, 5, values);
    values = decode_ternary_planes(scale, block + 32, 16, 5, values);
    decode_ternary_planes(scale, block + 48, 4, 4, values);
}

/* codes 64, scale 2 */
static void decode_tq2_0(const uint8_t *block, float *values)
{
    const float scale = half_at(block + 64);

    for (size_t i = 0; i < 256; i++)
        values[i] = scale * (float)(planar(block, i, 2, 32) - 1);
}

/* ---- The K formats: each run of 16 or 32 elements has small integers that multiply the scale and the offset ---- */

/* factors of the scale and the offset 16, codes 64, scale 2, offset 2 */
static void decode_q2_k(const uint8_t *block, float *values)
{
    const float scale = half_at(block + 80), offset = half_at(block + 82);

    for (size_t i = 0; i < 256; i++) {
        const int scale_factor = block[i / 16] & 15, offset_factor = block[i / 16] >> 4;

        values[i] = scale * (float)scale_factor * (float)planar(block + 16, i, 2, 32) - offset * (float)offset_factor;
    }
}

/* high bits 32, low bits 64, the factors' low bits 8 and high bits 4, scale 2 */
static void decode_q3_k(const uint8_t *block, float *values)
{
    const float scale = half_at(block + 108);

    for (size_t i = 0; i < 256; i++) {
        const int factor = planar(block + 104, i / 16, 2, 4) << 4 | planar(block + 96, i / 16, 4, 8);
        const int code = planar(block, i, 1, 32) << 2 | planar(block + 32, i, 2, 32);

        values[i] = scale * (float)(factor - 32) * (float)(code - 4);
    }
}

/* Twelve bytes hold 6-bit factors of the scale (part 0) and the offset (part 1) for eight runs. The first four runs
 * have a byte for each; the others have a nibble, and the spare bits of those bytes. */
static float six_bit_factor(const uint8_t *factors, size_t run, size_t part)
{
    const int shared = factors[4 * part + run % 4];

    if (run < 4)
        return (float)(shared & 63);
    return (float)((shared >> 6) << 4 | (factors[4 + run] >> (4 * part) & 15));
}

/* scale 2, offset 2, factors 12, high bits 32 if it has them, low bits 128 */
static void decode_with_six_bit_factors(const uint8_t *block, bool has_high_bits, float *values)
{
    const uint8_t *low_bits = block + (has_high_bits ? 48 : 16);
    const float scale = half_at(block), offset = half_at(block + 2);

    for (size_t i = 0; i < 256; i++) {
        const int code = (has_high_bits ? planar(block + 16, i, 1, 32) << 4 : 0) | planar(low_bits, i, 4, 32);

        values[i] =
            scale * six_bit_factor(block + 4, i / 32, 0) * (float)code - offset * six_bit_factor(block + 4, i / 32, 1);
    }
}

static void decode_q4_k(const uint8_t *block, float *values)
{
    decode_with_six_bit_factors(block, false, values);
}

static void decode_q5_k(const uint8_t *block, float *values)
{
    decode_with_six_bit_factors(block, true, values);
}

/* low bits 128, high bits 64, signed factors 16, scale 2 */
static void decode_q6_k(const uint8_t *block, float *values)
{
    const float scale = half_at(block + 208);

    for (size_t i = 0; i < 256; i++) {
        const int code = planar(block + 128, i, 2, 32) << 4 | planar(block, i, 4, 64);

        values[i] = scale * (float)(int8_t)block[192 + i / 16] * (float)(code - 32);
    }
}

/* ---- Codes of 4 bits that choose among uneven levels ---- */

static const int8_t nonlinear_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

/* Twice the values of float4e2m1, with no negative zero. */
static const int8_t doubled_float4_levels[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static void scale_levels(float scale, const int8_t *levels, const uint8_t *codes, size_t count, float *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = scale * (float)levels[planar(codes, i, 4, count / 2)];
}

/* scale 2, codes 16 */
static void decode_iq4_nl(const uint8_t *block, float *values)
{
    scale_levels(half_at(block), nonlinear_levels, block + 2, 32, values);
}

/* scale 2, the factors' high bits 2 and low bits 4, codes 128 */
static void decode_iq4_xs(const uint8_t *block, float *values)
{
    for (size_t run = 0; run < 8; run++) {
        const int factor = consecutive(block + 2, run, 2) << 4 | consecutive(block + 4, run, 4);

        scale_levels(half_at(block) * (float)(factor - 32), nonlinear_levels, block + 8 + 16 * run, 32,
                     values + 32 * run);
    }
}

/* exponent 1, codes 16. Unlike in float8e8m0, the largest exponent is a number. */
static void decode_mxfp4(const uint8_t *block, float *values)
{
    scale_levels(ldexpf(0.5F, block[0] - 127), doubled_float4_levels, block + 1, 32, values);
}

/* scales 4, codes 32. A scale is a float8e4m3fn whose sign bit is ignored. It has no NaN: 0x7F is 0, and 0xFF is 480.
 */
static void decode_nvfp4(const uint8_t *block, float *values)
{
    for (size_t run = 0; run < 4; run++) {
        double scale = prt_decode_float(PRT_FLOAT8_E4M3FN, block[run] & 0x7F);

        if (isnan(scale))
            scale = block[run] == 0x7F ? 0 : 480;
        scale_levels((float)scale / 2, doubled_float4_levels, block + 4 + 8 * run, 16, values + 16 * run);
    }
}

const prt_gguf_format *prt_find_gguf_format(prt_string name)
{
    static const prt_gguf_format formats[] = {
        {.name = "gguf:q1_0", .length = 128, .size = 18, .decode = decode_q1_0},
        {.name = "gguf:q2_0", .length = 64, .size = 18, .decode = decode_q2_0},
        {.name = "gguf:q4_0", .length = 32, .size = 18, .decode = decode_q4_0},
        {.name = "gguf:q4_1", .length = 32, .size = 20, .decode = decode_q4_1},
        {.name = "gguf:q5_0", .length = 32, .size = 22, .decode = decode_q5_0},
        {.name = "gguf:q5_1", .length = 32, .size = 24, .decode = decode_q5_1},
        {.name = "gguf:q8_0", .length = 32, .size = 34, .decode = decode_q8_0},
        {.name = "gguf:q8_1", .length = 32, .size = 36, .decode = decode_q8_1},
        {.name = "gguf:q2_k", .length = 256, .size = 84, .decode = decode_q2_k},
        {.name = "gguf:q3_k", .length = 256, .size = 110, .decode = decode_q3_k},
        {.name = "gguf:q4_k", .length = 256, .size = 144, .decode = decode_q4_k},
        {.name = "gguf:q5_k", .length = 256, .size = 176, .decode = decode_q5_k},
        {.name = "gguf:q6_k", .length = 256, .size = 210, .decode = decode_q6_k},
        {.name = "gguf:q8_k", .length = 256, .size = 292, .decode = decode_q8_k},
        {.name = "gguf:tq1_0", .length = 256, .size = 54, .decode = decode_tq1_0},
        {.name = "gguf:tq2_0", .length = 256, .size = 66, .decode = decode_tq2_0},
        {.name = "gguf:iq4_nl", .length = 32, .size = 18, .decode = decode_iq4_nl},
        {.name = "gguf:iq4_xs", .length = 256, .size = 136, .decode = decode_iq4_xs},
        {.name = "gguf:mxfp4", .length = 32, .size = 17, .decode = decode_mxfp4},
        {.name = "gguf:nvfp4", .length = 64, .size = 36, .decode = decode_nvfp4},
        {.name = "gguf:iq1_s", .length = 256, .size = 50},
        {.name = "gguf:iq1_m", .length = 256, .size = 56},
        {.name = "gguf:iq2_xxs", .length = 256, .size = 66},
        {.name = "gguf:iq2_xs", .length = 256, .size = 74},
        {.name = "gguf:iq2_s", .length = 256, .size = 82},
        {.name = "gguf:iq3_xxs", .length = 256, .size = 98},
        {.name = "gguf:iq3_s", .length = 256, .size = 110},
    };

    for (size_t i = 0; i < PRT_COUNT(formats); i++)
        if (prt_string_is(name, formats[i].name))
            return &formats[i];
    return NULL;
}
