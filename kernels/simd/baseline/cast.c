/* Conversions between element types, written without branches where that lets the compiler vectorise them. */
#include "kernels/simd/baseline/cast.h"

#include <math.h>
#include <string.h>

#include "kernels/simd/baseline/float_bits.h"
#include "kernels/simd/baseline/type_sets.h"
#include "kernels/simd/half.h"
#include "runtime/base/memory.h"

/* NaN gives 0. The first form also gives 0 for a value that does not fit, and the others the nearest one that does. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define TRUNCATIONS(name, real, magnitude)                                  \
    static inline int32_t name##_if_int32(real x)                           \
    {                                                                       \
        return (int32_t)(magnitude(x) < (real)0x1p31 ? x : 0);              \
    }                                                                       \
    static inline int64_t name##_as_int64(real x)                           \
    {                                                                       \
        if (__builtin_expect(magnitude(x) < (real)0x1p63, 1))               \
            return (int64_t)x;                                              \
        return (int64_t)(x > 0) * INT64_MAX + (int64_t)(x < 0) * INT64_MIN; \
    }
// NOLINTEND(bugprone-macro-parentheses)

TRUNCATIONS(float, float, fabsf)
TRUNCATIONS(double, double, fabs)

static inline uint32_t float_as_int32(float x)
{
    const uint32_t raised = choose_bits(x <= -0x1p31F, (uint32_t)INT32_MIN, (uint32_t)float_if_int32(x));

    return choose_bits(x >= 0x1p31F, INT32_MAX, raised);
}

static inline int32_t double_as_int32(double x)
{
    const double number = isnan(x) ? 0 : x, raised = number > INT32_MIN ? number : INT32_MIN;

    return (int32_t)(raised < INT32_MAX ? raised : INT32_MAX);
}

static inline uint32_t double_as_uint32(double x)
{
    const double positive = x > 0 ? x : 0;

    return (uint32_t)(positive < UINT32_MAX ? positive : UINT32_MAX);
}

static inline uint64_t double_as_uint64(double x)
{
    if (x >= 0x1p64)
        return UINT64_MAX;
    return x > 0 ? (uint64_t)x : 0;
}

/* Each half becomes the low bits of a double, so only their sum rounds. */
static inline double uint64_as_double(uint64_t x)
{
    const double high = double_of_bits(x >> 32 | bits_of_double(0x1p84)) - (0x1p84 + 0x1p52);

    return high + double_of_bits((x & UINT32_MAX) | bits_of_double(0x1p52));
}

/* Drops the bits that a float lacks, and sets its last bit if any was set. Rounding that to 16 bits then gives what
 * rounding the double would. */
static inline float round_to_odd(double x)
{
    const uint64_t bits = bits_of_double(x), dropped = (UINT64_C(1) << 29) - 1;

    return (float)double_of_bits((bits | ((bits & dropped) + dropped)) & ~dropped);
}

static inline uint32_t narrow_to_bfloat(float x)
{
    const uint32_t bits = bits_of_float(x);

    return choose_bits(isnan(x), (bits & 0x80000000) | 0x7FC00000, bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

#define PLAIN(name, from, to) PRT_UNARY_LOOP(name, from, to, x)

PLAIN(u8_to_x16, uint8_t, uint16_t)
PLAIN(u8_to_x32, uint8_t, uint32_t)
PLAIN(s8_to_x16, int8_t, int16_t)
PLAIN(s8_to_x32, int8_t, int32_t)
PLAIN(u16_to_x32, uint16_t, uint32_t)
PLAIN(s16_to_x32, int16_t, int32_t)
PLAIN(u32_to_x64, uint32_t, uint64_t)
PLAIN(s32_to_x64, int32_t, int64_t)
PLAIN(x16_to_x8, uint16_t, uint8_t)
PLAIN(x32_to_x8, uint32_t, uint8_t)
PLAIN(x32_to_x16, uint32_t, uint16_t)
PLAIN(x64_to_x32, uint64_t, uint32_t)
PLAIN(u8_to_f32, uint8_t, float)
PLAIN(s8_to_f32, int8_t, float)
PLAIN(u16_to_f32, uint16_t, float)
PLAIN(s16_to_f32, int16_t, float)
PLAIN(u32_to_f32, uint32_t, float)
PLAIN(s32_to_f32, int32_t, float)
PLAIN(s64_to_f32, int64_t, float)
PLAIN(f64_to_f32, double, float)
PLAIN(s32_to_f64, int32_t, double)
PLAIN(s64_to_f64, int64_t, double)
PLAIN(f32_to_f64, float, double)
PRT_UNARY_LOOP(x8_to_bool, uint8_t, uint8_t, PRT_MIN(x, 1))
PRT_UNARY_LOOP(x32_to_bool, uint32_t, uint8_t, x != 0)
PRT_UNARY_LOOP(x64_to_either_half, uint64_t, uint32_t, x | x >> 32)
PRT_UNARY_LOOP(half_to_bool, uint16_t, uint8_t, (x & 0x7FFF) != 0)
PRT_UNARY_LOOP(f32_to_bool, float, uint8_t, x != 0)
PRT_UNARY_LOOP(f64_to_magnitude, uint64_t, uint32_t, x | x << 1 >> 32)
PRT_UNARY_LOOP(u64_to_f64, uint64_t, double, uint64_as_double(x))
PRT_UNARY_LOOP(f32_to_x8, float, uint8_t, float_if_int32(x))
PRT_UNARY_LOOP(f32_to_x16, float, uint16_t, float_if_int32(x))
PRT_UNARY_LOOP(f32_to_s32, float, uint32_t, float_as_int32(x))
PRT_UNARY_LOOP(f64_to_wrapping, double, int32_t, double_if_int32(x))
PRT_UNARY_LOOP(f64_to_u32, double, uint32_t, double_as_uint32(x))
PRT_UNARY_LOOP(f64_to_s64, double, int64_t, double_as_int64(x))
PRT_UNARY_LOOP(f64_to_u64, double, uint64_t, double_as_uint64(x))
PRT_UNARY_LOOP(f64_to_odd_f32, double, float, round_to_odd(x))
PRT_UNARY_LOOP(bf16_to_f32, uint16_t, uint32_t, (uint32_t)x << 16)
PRT_UNARY_LOOP(f32_to_bf16, float, uint16_t, narrow_to_bfloat(x))

/* Vectors convert only what fits in 32 bits, as nearly everything does. So a few grains at a time are looked at first.
 */
enum { GRAINS_AT_ONCE = 4 };

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define SATURATING_LOOP(name, real, result, small, saturated)                                     \
    PRT_UNARY_LOOP(small_##name, real, result, small)                                             \
    PRT_UNARY_LOOP(any_##name, real, result, saturated(x))                                        \
    static void name(size_t grains, const prt_span_args *args)                                    \
    {                                                                                             \
        for (size_t done = 0; done < grains; done += GRAINS_AT_ONCE) {                            \
            const size_t count = PRT_MIN(grains - done, GRAINS_AT_ONCE);                          \
            const real *source = (const real *)args->operands[0] + done * PRT_SPAN_GRAIN;         \
            const prt_span_args part = {.target = (result *)args->target + done * PRT_SPAN_GRAIN, \
                                        .operands = {source}};                                    \
            int32_t is_small = -1;                                                                \
                                                                                                  \
            PRT_EACH_IN_SPAN(i, count)                                                            \
                is_small &= -(int32_t)(fabsf((float)source[i]) < 0x1p31F);                        \
            if (is_small)                                                                         \
                small_##name(count, &part);                                                       \
            else                                                                                  \
                any_##name(count, &part);                                                         \
        }                                                                                         \
    }
// NOLINTEND(bugprone-macro-parentheses)

SATURATING_LOOP(f32_to_s64, float, int64_t, (int32_t)x, float_as_int64)
SATURATING_LOOP(f32_to_u32, float, uint32_t, PRT_MAX((int32_t)x, 0), double_as_uint32)
SATURATING_LOOP(f64_to_s32, double, int32_t, (int32_t)x, double_as_int32)

// clang-format off
#define SLOW_IN_SSE2(each) \
    each(f32_to_x8) each(f32_to_x16) each(f32_to_s32) each(f32_to_u32) each(f32_to_s64) each(f64_to_wrapping) \
    each(f64_to_s32) each(x64_to_x32) each(x32_to_x8) each(u8_to_f32) each(s8_to_f32) each(u16_to_f32) \
    each(s16_to_f32) each(s32_to_f32) each(s32_to_f64) each(u64_to_f64) each(f64_to_magnitude) each(x32_to_bool) \
    each(s16_to_x32) each(s32_to_x64) each(x32_to_x16)
// clang-format on
PRT_WIDEST_LOOPS(SLOW_IN_SSE2)

/* From any type of one set, on the way to any of another, `loop` gives the type `next`; 0 means that it has arrived.
 * The first hop that fits is taken. */
typedef struct hop {
    uint32_t from, to : 24, next : 8;
    prt_span_loop *loop;
} hop;

#define ANY PRT_SPAN_TYPES

static const hop hops[] = {
    {BOOLS, ANY, PRT_UINT8, x8_to_bool},
    {X8, BOOLS, 0, x8_to_bool},
    {X32, BOOLS, 0, x32_to_bool},
    {X64, BOOLS, PRT_UINT32, x64_to_either_half},
    {PRT_HALF_TYPES, BOOLS, 0, half_to_bool},
    {F32, BOOLS, 0, f32_to_bool},
    {F64, BOOLS, PRT_UINT32, f64_to_magnitude},

    {BF16, ANY, PRT_FLOAT32, bf16_to_f32},
    {F32, BF16, 0, f32_to_bf16},
    {F32, X8, 0, f32_to_x8},
    {F32, X16, 0, f32_to_x16},
    {F32, S32, 0, f32_to_s32},
    {F32, U32, 0, f32_to_u32},
    {F32, S64, 0, f32_to_s64},
    {F32, ANY, PRT_FLOAT64, f32_to_f64},
    {F64, X8 | X16, PRT_INT32, f64_to_wrapping},
    {F64, S32, 0, f64_to_s32},
    {F64, U32, 0, f64_to_u32},
    {F64, S64, 0, f64_to_s64},
    {F64, U64, 0, f64_to_u64},
    {F64, F32, 0, f64_to_f32},
    {F64, ANY, PRT_FLOAT32, f64_to_odd_f32},

    {U8, X16, 0, u8_to_x16},
    {S8, X16, 0, s8_to_x16},
    {X16, X8, 0, x16_to_x8},
    {U8, F32 | PRT_HALF_TYPES, PRT_FLOAT32, u8_to_f32},
    {S8, F32 | PRT_HALF_TYPES, PRT_FLOAT32, s8_to_f32},
    {U16, F32 | PRT_HALF_TYPES, PRT_FLOAT32, u16_to_f32},
    {S16, F32 | PRT_HALF_TYPES, PRT_FLOAT32, s16_to_f32},
    {U8, ANY, PRT_INT32, u8_to_x32},
    {S8, ANY, PRT_INT32, s8_to_x32},
    {U16, ANY, PRT_INT32, u16_to_x32},
    {S16, ANY, PRT_INT32, s16_to_x32},

    /* An integer that float32 rounds is infinite in float16, but not in bfloat16. */
    {X32, X8, 0, x32_to_x8},
    {X32, X16, 0, x32_to_x16},
    {U32, F32 | F16, PRT_FLOAT32, u32_to_f32},
    {S32, F32 | F16, PRT_FLOAT32, s32_to_f32},
    {S32, PRT_FLOAT_TYPES, PRT_FLOAT64, s32_to_f64},
    {U32, ANY, PRT_INT64, u32_to_x64},
    {S32, ANY, PRT_INT64, s32_to_x64},
    {S64, F32 | F16, PRT_FLOAT32, s64_to_f32},
    {S64, PRT_FLOAT_TYPES, PRT_FLOAT64, s64_to_f64},
    {U64, PRT_FLOAT_TYPES, PRT_FLOAT64, u64_to_f64},
    {X64, ANY, PRT_UINT32, x64_to_x32},
};

static hop next_hop(prt_isa isa, prt_type from, prt_type to)
{
    const hop *found = hops;

    if (from == PRT_FLOAT16 && to != PRT_BOOL)
        return (hop){.next = PRT_FLOAT32, .loop = prt_half_kernels_for(isa)->widen};
    if (from == PRT_FLOAT32 && to == PRT_FLOAT16)
        return (hop){.loop = prt_half_kernels_for(isa)->narrow};
    for (; !prt_type_in(from, found->from) || !prt_type_in(to, found->to); found++)
        PRT_ASSERT(found + 1 < hops + PRT_COUNT(hops));
    return *found;
}

static bool has_same_bits(prt_type a, prt_type b)
{
    return a == b || (prt_type_in(a, PRT_INTEGER_TYPES) && prt_type_in(b, PRT_INTEGER_TYPES) &&
                      prt_type_size(a) == prt_type_size(b));
}

void prt_find_span_cast(prt_isa isa, prt_type from, prt_type to, prt_span_cast *cast)
{
    cast->hop_count = 0;
    cast->source_size = prt_type_size(from);
    cast->target_size = prt_type_size(to);
    while (!has_same_bits(from, to)) {
        const hop taken = next_hop(isa, from, to);
        const prt_type next = taken.next ? (prt_type)taken.next : to;

        PRT_ASSERT(cast->hop_count < PRT_MAX_CAST_HOPS);
        cast->hops[cast->hop_count++] = (prt_span_op){.loop = widest_loop(isa, taken.loop),
                                                      .target_size = (uint8_t)prt_type_size(next),
                                                      .operand_sizes = {(uint8_t)prt_type_size(from)}};
        from = next;
    }
}

void prt_cast_span(const prt_span_cast *cast, size_t count, void *target, const void *source)
{
    enum { PIECE = 256 };
    _Alignas(PRT_ALIGNMENT) uint64_t between[2][PIECE];
    const size_t piece = cast->hop_count > 1 ? PIECE : count;

    if (cast->hop_count == 0) {
        memcpy(target, source, count * cast->target_size);
        return;
    }
    for (size_t done = 0; done < count; done += piece) {
        prt_span_args args = {.operands = {(const char *)source + done * cast->source_size}};

        for (size_t i = 0; i < cast->hop_count; i++) {
            args.target = i + 1 < cast->hop_count ? (char *)between[i % 2] : (char *)target + done * cast->target_size;
            prt_span_run(&cast->hops[i], PRT_MIN(count - done, piece), &args);
            args.operands[0] = args.target;
        }
    }
}
