/* The vector type that micro-kernels are written over. Only files in this folder include it: the build compiles each
 * once for every instruction set.
 *
 * C's arithmetic, bitwise and comparison operators work on these types, also with a scalar on one side; a comparison
 * gives a vector_int of -1 and 0, and a cast between them keeps the bits. No address needs any alignment. */
#ifndef PRT_KERNELS_SIMD_MICRO_VECTOR_H
#define PRT_KERNELS_SIMD_MICRO_VECTOR_H

#include "kernels/simd/processor.h"
#include "runtime/base/memory.h"

#include <string.h>

#if defined(PRT_SIMD_AVX512)
#include <immintrin.h>
#define PRT_SIMD_TABLE(name) name##_avx512
#define LANES 16
#define REGISTERS 32
#elif defined(PRT_SIMD_AVX2)
#include <immintrin.h>
#define PRT_SIMD_TABLE(name) name##_avx2
#define LANES 8
#define REGISTERS 16
#elif defined(PRT_SIMD_NEON)
#include <arm_neon.h>
#define PRT_SIMD_TABLE(name) name##_neon
#define LANES 4
#define REGISTERS 32
#elif defined(PRT_SIMD_NEON32)
#include <arm_neon.h>
#define PRT_SIMD_TABLE(name) name##_neon
#define LANES 4
#define REGISTERS 16
#else
#define PRT_SIMD_TABLE(name) name##_portable
#define LANES 4
#define REGISTERS 16
#endif

/* PRT_SIMD_NEON is AArch64's NEON. ARMv7's has no fused multiply-add, no division and no doubles. */
#if defined(PRT_SIMD_NEON) || defined(PRT_SIMD_NEON32)
#define HAS_NEON 1
#else
#define HAS_NEON 0
#endif

/* These begin an assembly statement that uses an extension which the build as a whole may not assume. */
#if defined(__ARM_FEATURE_DOTPROD) && defined(__ARM_FEATURE_MATMUL_INT8)
#define WITH_DOT_PRODUCT ""
#define WITH_I8MM ""
#elif defined(__ARM_FEATURE_DOTPROD)
#define WITH_DOT_PRODUCT ""
#define WITH_I8MM ".arch_extension i8mm\n\t"
#else
#define WITH_DOT_PRODUCT ".arch armv8.2-a+dotprod\n\t"
#define WITH_I8MM ".arch armv8.2-a+dotprod+i8mm\n\t"
#endif

/* Whether storing part of a vector is one instruction. */
#define HAS_MASKS (LANES == 16)

/* A function whose constant arguments shape its loops, and a loop that such an argument bounds. */
#define INLINE static inline __attribute__((always_inline))
#if defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)") /* a plain `unroll` acts before the bound is a constant */
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

/* Keeps the compiler from loading a vector again for each use, which leaves a kernel waiting for its loads. */
#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)
#define IN_REGISTER(value) __asm__("" : "+v"(value))
#else
#define IN_REGISTER(value) (void)(value)
#endif

/* For Arm, gcc moves a loop's loads up until it runs out of registers and spills. It moves nothing across this. */
#if HAS_NEON
#define SCHEDULING_BARRIER() __asm__ volatile("")
#else
#define SCHEDULING_BARRIER() (void)0
#endif

typedef float vector __attribute__((vector_size(4 * LANES)));
typedef int32_t vector_int __attribute__((vector_size(4 * LANES)));
typedef uint32_t vector_bits __attribute__((vector_size(4 * LANES)));
typedef float vector_in_memory __attribute__((vector_size(4 * LANES), aligned(1), may_alias));

INLINE vector vector_splat(float value)
{
    return value - (vector){0};
}

INLINE vector vector_zero(void)
{
    return (vector){0};
}

INLINE vector vector_load(const void *source)
{
    return *(const vector_in_memory *)source;
}

INLINE void vector_store(void *target, vector value)
{
    *(vector_in_memory *)target = value;
}

/* `count` consecutive vectors, a constant. AArch64 moves two with one instruction, which gcc finds only if it sees
 * that they have one base address. */
INLINE void vector_load_row(const float *source, vector *values, size_t count)
{
    __asm__("" : "+r"(source));
    UNROLL
    for (size_t part = 0; part < count; part++)
        values[part] = vector_load(source + part * LANES);
}

INLINE void vector_store_row(float *target, const vector *values, size_t count)
{
    __asm__("" : "+r"(target));
    UNROLL
    for (size_t part = 0; part < count; part++)
        vector_store(target + part * LANES, values[part]);
}

/* A load that is never paired with its neighbour. A Cortex-A55 takes three times as long for a pair as for two. */
INLINE vector vector_load_unpaired(const void *source)
{
#if defined(PRT_SIMD_NEON)
    vector value;

    __asm__("ldr %q0, %1" : "=w"(value) : "m"(*(const vector_in_memory *)source));
    return value;
#else
    return vector_load(source);
#endif
}

/* 0, 1, 2, ... */
INLINE vector_int vector_lane_numbers(void)
{
    static const int32_t numbers[PRT_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vector_int)vector_load(numbers);
}

/* The first `count` lanes, at most LANES; the rest are zero, and their memory is not touched. */
INLINE vector vector_load_part(const void *source, size_t count)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), source);
#elif defined(PRT_SIMD_AVX2)
    return _mm256_maskload_ps(source, (__m256i)(vector_lane_numbers() < (int32_t)count));
#else
    typedef float loose __attribute__((aligned(1), may_alias));
    const loose *floats = source;
    if (count == LANES)
        return vector_load(source);
    return (vector){count > 0 ? floats[0] : 0, count > 1 ? floats[1] : 0, count > 2 ? floats[2] : 0, 0};
#endif
}

INLINE void vector_store_part(void *target, vector value, size_t count)
{
#if defined(PRT_SIMD_AVX512)
    _mm512_mask_storeu_ps(target, (__mmask16)((1U << count) - 1), value);
#else
    if (__builtin_constant_p(count) && count == LANES) {
        vector_store(target, value);
        return;
    }

    /* Piece by piece, because a masked store is very slow on some AVX2 processors. */
    char *to = target;
    const char *from = (const char *)&value;
    UNROLL
    for (size_t piece = LANES; piece > 0; piece /= 2)
        if (count & piece) {
            memcpy(to, from, piece * sizeof(float));
            to += piece * sizeof(float);
            from += piece * sizeof(float);
        }
#endif
}

/* As many lanes as fit in the `room` floats that are left of a row. */
INLINE vector vector_load_front(const float *source, size_t room)
{
    return __builtin_expect(room >= LANES, 1) ? vector_load(source) : vector_load_part(source, room);
}

INLINE void vector_store_front(float *target, vector value, size_t room)
{
    if (__builtin_expect(room >= LANES, 1))
        vector_store(target, value);
    else
        vector_store_part(target, value, room);
}

static __attribute__((noinline, unused)) void vector_store_parts(float *target, ptrdiff_t stride, const vector *values,
                                                                 size_t rows, size_t count)
{
    for (size_t row = 0; row < rows; row++)
        vector_store_part(target + (ptrdiff_t)row * stride, values[row], count);
}

/* The first `count` lanes of each of `rows` vectors, `stride` floats apart. `rows` is a constant up to 8. */
INLINE void vector_store_column(float *target, ptrdiff_t stride, const vector *values, size_t rows, size_t count)
{
    if (HAS_MASKS || __builtin_expect(count == LANES, 1)) {
        UNROLL
        for (size_t row = 0; row < rows; row++, target += stride)
            vector_store_part(target, values[row], HAS_MASKS ? count : LANES);
        return;
    }

    vector copies[8];

    UNROLL
    for (size_t row = 0; row < rows; row++)
        copies[row] = values[row];
    vector_store_parts(target, stride, copies, rows, count);
}

static __attribute__((noinline, unused)) void vector_load_parts(const float *source, ptrdiff_t stride, vector *values,
                                                                size_t rows, size_t count)
{
    for (size_t row = 0; row < rows; row++)
        values[row] = vector_load_part(source + (ptrdiff_t)row * stride, count);
}

/* Loads what vector_store_column stores. It touches no other floats, since another thread may be writing those. */
INLINE void vector_load_column(const float *source, ptrdiff_t stride, vector *values, size_t rows, size_t count)
{
    vector copies[8];

    if (!HAS_MASKS && __builtin_expect(count != LANES, 0)) {
        vector_load_parts(source, stride, copies, rows, count);
        source = (const float *)copies;
        stride = LANES;
    }
    UNROLL
    for (size_t row = 0; row < rows; row++, source += stride)
        values[row] = HAS_MASKS ? vector_load_part(source, count) : vector_load(source);
}

/* Prefetches take integers, because an address may lie beyond any object. */
INLINE void prefetch_to_l1(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 3); // NOLINT(performance-no-int-to-ptr)
}

INLINE void prefetch_to_l2(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

/* a * b + c, rounded once where the set can. */
INLINE vector vector_fma(vector a, vector b, vector c)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(PRT_SIMD_AVX2)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(PRT_SIMD_NEON)
    return vfmaq_f32(c, a, b);
#elif defined(PRT_SIMD_NEON32)
    return vmlaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

/* `mask` comes from a comparison. */
INLINE vector vector_select(vector_int mask, vector where_true, vector where_false)
{
    return (vector)((mask & (vector_int)where_true) | (~mask & (vector_int)where_false));
}

/* The larger and the smaller of a value and a bound that is not NaN. A NaN value stays NaN. */
INLINE vector vector_at_least(vector value, vector bound)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_max_ps(bound, value);
#elif defined(PRT_SIMD_AVX2)
    return _mm256_max_ps(bound, value);
#elif HAS_NEON
    return vmaxq_f32(bound, value);
#else
    return vector_select(bound > value, bound, value);
#endif
}

INLINE vector vector_at_most(vector value, vector bound)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_min_ps(bound, value);
#elif defined(PRT_SIMD_AVX2)
    return _mm256_min_ps(bound, value);
#elif HAS_NEON
    return vminq_f32(bound, value);
#else
    return vector_select(bound < value, bound, value);
#endif
}

INLINE vector vector_clamp(vector value, vector low, vector high)
{
    return vector_at_most(vector_at_least(value, low), high);
}

INLINE vector_int vector_is_nan(vector value)
{
    return value != value; // NOLINT(misc-redundant-expression)
}

/* NaN if either is. */
INLINE vector vector_max(vector a, vector b)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
#elif HAS_NEON
    return vmaxq_f32(a, b);
#else
    return (vector)((vector_int)vector_at_least(a, b) | vector_is_nan(b));
#endif
}

INLINE vector vector_min(vector a, vector b)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_mask_min_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
#elif HAS_NEON
    return vminq_f32(a, b);
#else
    return (vector)((vector_int)vector_at_most(a, b) | vector_is_nan(b));
#endif
}

INLINE vector vector_abs(vector value)
{
    return (vector)((vector_int)value & INT32_MAX);
}

/* `magnitude`, which is not negative, with the sign of `sign`. */
INLINE vector vector_with_sign(vector magnitude, vector sign)
{
    return (vector)((vector_int)magnitude | ((vector_int)sign & INT32_MIN));
}

INLINE vector vector_sqrt(vector value)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_sqrt_ps(value);
#elif defined(PRT_SIMD_AVX2)
    return _mm256_sqrt_ps(value);
#elif defined(PRT_SIMD_NEON)
    return vsqrtq_f32(value);
#else
    for (size_t lane = 0; lane < LANES; lane++)
        value[lane] = __builtin_sqrtf(value[lane]);
    return value;
#endif
}

/* VECTOR_SHUFFLE(a, b, f, n) gives lane i the lane f(i, n) of a and b together. `n` is a constant. */
#if LANES == 16
#define VECTOR_EACH_LANE(f, n)                                                                                    \
    f(0, n), f(1, n), f(2, n), f(3, n), f(4, n), f(5, n), f(6, n), f(7, n), f(8, n), f(9, n), f(10, n), f(11, n), \
        f(12, n), f(13, n), f(14, n), f(15, n)
#elif LANES == 8
#define VECTOR_EACH_LANE(f, n) f(0, n), f(1, n), f(2, n), f(3, n), f(4, n), f(5, n), f(6, n), f(7, n)
#else
#define VECTOR_EACH_LANE(f, n) f(0, n), f(1, n), f(2, n), f(3, n)
#endif
#if defined(__clang__) || __GNUC__ >= 12
#define VECTOR_SHUFFLE(a, b, f, n) __builtin_shufflevector(a, b, VECTOR_EACH_LANE(f, n))
#else
#define VECTOR_SHUFFLE(a, b, f, n) __builtin_shuffle(a, b, (vector_int){VECTOR_EACH_LANE(f, n)})
#endif

/* Lane i takes lane i ^ distance. */
#define VECTOR_PARTNER(lane, distance) (((lane) ^ (distance)) % LANES)
#define VECTOR_SWAP(value, distance) VECTOR_SHUFFLE(value, value, VECTOR_PARTNER, distance)

/* Lane i takes lane sources[i]. */
INLINE vector vector_permute(vector value, vector_int sources)
{
#if defined(__clang__)
    vector result;

    for (size_t lane = 0; lane < LANES; lane++)
        result[lane] = value[sources[lane]];
    return result;
#else
    return __builtin_shuffle(value, sources);
#endif
}

INLINE vector vector_add(vector a, vector b)
{
    return a + b;
}

/* Combines all lanes into one number. */
INLINE float vector_reduce(vector value, vector (*combine)(vector, vector))
{
    if (LANES > 8)
        value = combine(value, VECTOR_SWAP(value, 8));
    if (LANES > 4)
        value = combine(value, VECTOR_SWAP(value, 4));
    value = combine(value, VECTOR_SWAP(value, 2));
    return combine(value, VECTOR_SWAP(value, 1))[0];
}

INLINE float vector_sum(vector value)
{
    return vector_reduce(value, vector_add);
}

/* One round of a transposition: exchanges the off-diagonal squares of `size` lanes between rows `size` apart. */
#define VECTOR_UPPER(lane, size) ((lane) & (size) ? LANES + (lane) - (size) % LANES : (lane))
#define VECTOR_LOWER(lane, size) ((lane) & (size) ? LANES + (lane) : (lane) + (size) % LANES)
#define VECTOR_EXCHANGE(rows, size)                                                            \
    UNROLL                                                                                     \
    for (size_t row = 0; row < LANES; row++)                                                   \
        if ((size) < LANES && !(row & (size))) {                                               \
            const vector upper = (rows)[row], lower = (rows)[(row + (size)) % LANES];          \
            (rows)[row] = VECTOR_SHUFFLE(upper, lower, VECTOR_UPPER, size);                    \
            (rows)[(row + (size)) % LANES] = VECTOR_SHUFFLE(upper, lower, VECTOR_LOWER, size); \
        }

/* Transposes a square of LANES rows. */
INLINE void vector_transpose(vector *rows)
{
    VECTOR_EXCHANGE(rows, 8)
    VECTOR_EXCHANGE(rows, 4)
    VECTOR_EXCHANGE(rows, 2)
    VECTOR_EXCHANGE(rows, 1)
}

#endif
