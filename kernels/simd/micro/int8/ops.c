/* Quantization, elementwise arithmetic and pooling on 8-bit tensors. */
#include "kernels/simd/int8_ops.h"
#include "kernels/simd/micro/vector_int8.h"
#include "kernels/simd/micro/vector_math.h"

/* Where part of a group of four vectors begins. Parts past the end repeat the first, so that nothing is read there. */
INLINE size_t part_start(size_t done, size_t part, size_t count)
{
    return done + part * LANES < count ? done + part * LANES : done;
}

static void f32_q8_quantize(const float *source, size_t count, const prt_quantization *result, uint8_t *target)
{
    const quantizer to = quantizer_for(result);
    const vector scale = vector_splat(result->scale);

    for (; HAS_NEON && count >= VECTOR_BYTES; count -= VECTOR_BYTES, source += VECTOR_BYTES, target += VECTOR_BYTES) {
        vector scaled[4];

        UNROLL
        for (size_t part = 0; part < 4; part++)
            scaled[part] = vector_load(source + part * LANES) / scale;
        vector_store(target, (vector)quantize_four(scaled, &to));
    }
    for (size_t done = 0; done < count; done += VECTOR_BYTES) {
        vector scaled[4];

        UNROLL
        for (size_t part = 0; part < 4; part++)
            scaled[part] = vector_load(source + part_start(done, part, count)) / scale;
        store_front(target + done, quantize_four(scaled, &to), count - done);
    }
}

/* LANES values less their zero point, as floats. Putting a byte in the low bits of the float 2^23 adds it to that. */
INLINE vector load_less_zero_point(prt_int8_source source, size_t offset)
{
    const vector base = vector_splat(0x1p23F);

    return (vector)(load_bytes(source.data + offset) ^ ((vector_int)base | source.flip)) -
           (base + (float)source.zero_point);
}

/* The same for a whole vector of bytes. NEON widens half of it at a time, and subtracts as it does. */
INLINE void load_four_less_zero_point(prt_int8_source source, size_t offset, vector *values)
{
#if HAS_NEON
    const uint8x16_t bytes = vld1q_u8(source.data + offset) ^ source.flip;
    const uint8x16_t zero_points = vdupq_n_u8((uint8_t)source.zero_point);
    const int16x8_t halves[] = {(int16x8_t)vsubl_u8(vget_low_u8(bytes), vget_low_u8(zero_points)),
                                (int16x8_t)vsubl_u8(vget_high_u8(bytes), vget_high_u8(zero_points))};

    UNROLL
    for (size_t half = 0; half < 2; half++) {
        values[2 * half] = vcvtq_f32_s32(vmovl_s16(vget_low_s16(halves[half])));
        values[2 * half + 1] = vcvtq_f32_s32(vmovl_s16(vget_high_s16(halves[half])));
    }
#else
    UNROLL
    for (size_t part = 0; part < 4; part++)
        values[part] = load_less_zero_point(source, offset + part * LANES);
#endif
}

static void q8_f32_dequantize(const prt_int8_source *shared, size_t count, float scale, float *target)
{
    const prt_int8_source source = *shared;
    size_t done = 0;

    for (; count - done >= LANES; done += LANES)
        vector_store(target + done, load_less_zero_point(source, done) * scale);
    vector_store_part(target + done, load_less_zero_point(source, done) * scale, count - done);
}

/* Unlike vector_min and vector_max, these keep the bound where the value is NaN. */
INLINE vector lower(vector bound, vector value)
{
#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)
    return vector_at_most(bound, value); /* these instructions give `bound` in that case */
#else
    return vector_select(value < bound, value, bound);
#endif
}

INLINE vector higher(vector bound, vector value)
{
#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)
    return vector_at_least(bound, value);
#else
    return vector_select(value > bound, value, bound);
#endif
}

static void f32_minmax(const float *source, size_t count, float *min, float *max)
{
    enum { CHAINS = 4 };
    vector lows[CHAINS], highs[CHAINS];
    size_t done = 0;

    UNROLL
    for (size_t chain = 0; chain < CHAINS; chain++) {
        lows[chain] = vector_splat(*min);
        highs[chain] = vector_splat(*max);
    }
    while (count - done >= CHAINS * LANES) {
        UNROLL
        for (size_t chain = 0; chain < CHAINS; chain++, done += LANES) {
            lows[chain] = lower(lows[chain], vector_load(source + done));
            highs[chain] = higher(highs[chain], vector_load(source + done));
        }
    }
    for (; done < count; done += LANES) {
        const vector rest = vector_load_front(source + done, count - done);

        lows[0] = lower(lows[0], rest);
        highs[0] = higher(highs[0], rest);
    }
    *min = vector_reduce(lower(lower(lows[0], lows[1]), lower(lows[2], lows[3])), lower);
    *max = vector_reduce(higher(higher(highs[0], highs[1]), higher(highs[2], highs[3])), higher);
}

INLINE void binary_loop(prt_int8_binary_args binary, bool multiplies, size_t count, uint8_t *target)
{
    const quantizer to = quantizer_for(&binary.result);
    const size_t a_mask = binary.repeats[0] ? 0 : SIZE_MAX, b_mask = binary.repeats[1] ? 0 : SIZE_MAX;

    for (size_t done = 0; done < count; done += VECTOR_BYTES) {
        vector a[4], b[4], scaled[4];

        load_four_less_zero_point(binary.operands[0], done & a_mask, a);
        load_four_less_zero_point(binary.operands[1], done & b_mask, b);
        UNROLL
        for (size_t part = 0; part < 4; part++)
            scaled[part] = multiplies ? a[part] * b[part] * binary.factors[0]
                                      : a[part] * binary.factors[0] + b[part] * binary.factors[1];
        store_front(target + done, quantize_four(scaled, &to), count - done);
    }
}

static void q8_vbinary(const prt_int8_binary_args *shared, size_t count, uint8_t *target)
{
    prt_int8_binary_args binary = *shared;
    uint8_t repeated[2][VECTOR_BYTES];

    for (size_t operand = 0; operand < 2; operand++)
        if (binary.repeats[operand])
            binary.operands[operand].data = memset(repeated[operand], *binary.operands[operand].data, VECTOR_BYTES);
    if (binary.multiplies)
        binary_loop(binary, true, count, target);
    else
        binary_loop(binary, false, count, target);
}

/* x86 shuffles 16 entries at a time, and gives zero for an index whose top bit is set. */
INLINE vector_bytes look_up_vector(const uint8_t *table, vector_bytes indices)
{
    vector_bytes found = {0};

#if defined(PRT_SIMD_AVX512)
    for (size_t first = 0; first < 256; first += 16, indices -= 16)
        found = (vector_bytes)_mm512_mask_shuffle_epi8(
            (__m512i)found, _mm512_cmplt_epu8_mask((__m512i)indices, _mm512_set1_epi8(16)),
            _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(table + first))), (__m512i)indices);
#elif defined(PRT_SIMD_AVX2)
    for (size_t first = 0; first < 256; first += 16, indices -= 16)
        found |= (vector_bytes)_mm256_shuffle_epi8(
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + first))),
            _mm256_adds_epu8((__m256i)indices, _mm256_set1_epi8(0x70)));
#elif defined(PRT_SIMD_NEON)
    for (size_t first = 0; first < 256; first += 64, indices -= 64)
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), indices);
#else
    for (size_t lane = 0; lane < VECTOR_BYTES; lane++)
        found[lane] = table[indices[lane]];
#endif
    return found;
}

static void x8_lut(const uint8_t *table, const uint8_t *source, size_t count, uint8_t *target)
{
    for (size_t done = 0; done < count; done += VECTOR_BYTES)
        store_front(target + done, look_up_vector(table, (vector_bytes)vector_load(source + done)), count - done);
}

static void q8_f32_softmax(const prt_int8_source *shared, size_t count, float scale, float *probabilities)
{
    const prt_int8_source source = *shared;
    const vector nothing = vector_splat(-OUT_OF_RANGE);
    const float sign = scale < 0 ? -1 : 1;
    vector largest = nothing, total = vector_zero();

    for (size_t done = 0; done < count; done += LANES) {
        const vector_int is_inside = vector_lane_numbers() < (int32_t)PRT_MIN(count - done, LANES);

        largest = higher(largest, vector_select(is_inside, load_less_zero_point(source, done) * sign, nothing));
    }
    largest = vector_splat(vector_reduce(largest, higher) * sign);
    for (size_t done = 0; done < count; done += LANES) {
        const vector_int is_inside = vector_lane_numbers() < (int32_t)PRT_MIN(count - done, LANES);
        const vector power = vector_exp_bounded((load_less_zero_point(source, done) - largest) * scale);

        total += vector_select(is_inside, power, vector_zero());
        vector_store(probabilities + done, power);
    }

    const float inverse = 1 / vector_sum(total);

    for (size_t done = 0; done < count; done += LANES)
        vector_store(probabilities + done, vector_load(probabilities + done) * inverse);
}

/* On x86, pixels are made into words, and the fourth byte of each is squeezed out. */
static void x8_zip_x3(const uint8_t *source, ptrdiff_t plane_stride, size_t pixels, uint8_t *target)
{
#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)
    const __m128i squeeze = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);

    for (size_t done = 0; done < pixels; done += 8, source += 8, target += 24) {
        const __m128i pairs = _mm_unpacklo_epi8(_mm_loadl_epi64((const void *)source),
                                                _mm_loadl_epi64((const void *)(source + plane_stride)));
        const __m128i thirds = _mm_cvtepu8_epi16(_mm_loadl_epi64((const void *)(source + 2 * plane_stride)));

        _mm_storeu_si128((void *)target, _mm_shuffle_epi8(_mm_unpacklo_epi16(pairs, thirds), squeeze));
        _mm_storeu_si128((void *)(target + 12), _mm_shuffle_epi8(_mm_unpackhi_epi16(pairs, thirds), squeeze));
    }
#elif HAS_NEON
    for (size_t done = 0; done < pixels; done += 16, source += 16, target += 48)
        vst3q_u8(target, ((uint8x16x3_t){{vld1q_u8(source), vld1q_u8(source + plane_stride),
                                          vld1q_u8(source + 2 * plane_stride)}}));
#else
    for (size_t done = 0; done < pixels; done++, source++)
        for (ptrdiff_t plane = 0; plane < 3; plane++)
            *target++ = source[plane * plane_stride];
#endif
}

INLINE vector_bytes larger_bytes(vector_bytes a, vector_bytes b)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_bytes)_mm512_max_epu8((__m512i)a, (__m512i)b);
#elif defined(PRT_SIMD_AVX2)
    return (vector_bytes)_mm256_max_epu8((__m256i)a, (__m256i)b);
#elif HAS_NEON
    return vmaxq_u8(a, b);
#else
    return b ^ ((a ^ b) & (vector_bytes)(a > b));
#endif
}

static void q8_maxpool(const prt_int8_pool_args *shared, uint8_t *target)
{
    const prt_int8_pool_args window = *shared;

    for (size_t channel = 0; channel < window.channels; channel += VECTOR_BYTES) {
        vector_bytes largest = {0};

        for (size_t row = 0; row < window.rows; row++) {
            const uint8_t *source = window.source.data + row * window.row_step + channel;

            for (size_t column = 0; column < window.columns; column++)
                largest = larger_bytes(largest, (vector_bytes)vector_load(source + column * window.column_step) ^
                                                    window.source.flip);
        }
        store_front(target + channel, largest ^ window.source.flip, window.channels - channel);
    }
}

static void q8_avgpool(const prt_int8_pool_args *shared, float multiplier, const prt_quantization *result,
                       uint8_t *target)
{
    const prt_int8_pool_args window = *shared;
    const quantizer to = quantizer_for(result);
    const vector_int start = splat_int(-window.source.zero_point * (int32_t)(window.rows * window.columns));

    for (size_t channel = 0; channel < window.channels; channel += VECTOR_BYTES) {
        vector_int acc[4] = {start, start, start, start};
        vector scaled[4];

        for (size_t row = 0; row < window.rows; row++) {
            const uint8_t *source = window.source.data + row * window.row_step + channel;

            for (size_t column = 0; column < window.columns; column++) {
                UNROLL
                for (size_t part = 0; part < 4; part++)
                    acc[part] += load_bytes(source + column * window.column_step + part * LANES) ^ window.source.flip;
            }
        }
        UNROLL
        for (size_t part = 0; part < 4; part++)
            scaled[part] = to_float(acc[part]) * multiplier;
        store_front(target + channel, quantize_four(scaled, &to), window.channels - channel);
    }
}

const prt_int8_kernels PRT_SIMD_TABLE(prt_int8_kernels_for) = {
    .quantize = f32_q8_quantize,
    .dequantize = q8_f32_dequantize,
    .minmax = f32_minmax,
    .binary = q8_vbinary,
    .look_up = x8_lut,
    .softmax = q8_f32_softmax,
    .interleave_colours = x8_zip_x3,
    .max_pool = q8_maxpool,
    .average_pool = q8_avgpool,
};
