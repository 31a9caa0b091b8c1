/* Sums, products, maxima and minima down the columns of a matrix. */
#include "kernels/simd/baseline/fold.h"

#include <math.h>

#include "kernels/simd/baseline/type_sets.h"

#define EACH_LANE(type) _Pragma("GCC unroll 4") for (size_t lane = 0; lane < PRT_FOLD_STRIP / sizeof(type); lane++)

/* `expression` combines `total` with `x`. With `starts_anew`, a call's rows are summed by themselves and then added to
 * the totals, so that the rounding error of a long sum grows slowly. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define FOLD_LOOP(name, type, starts_anew, expression)                                             \
    static void name(void *totals, const void *source, size_t rows, size_t stride, size_t bytes)   \
    {                                                                                              \
        for (size_t offset = 0; offset < bytes; offset += PRT_FOLD_STRIP) {                        \
            type *strip = (type *)((char *)totals + offset), lanes[PRT_FOLD_STRIP / sizeof(type)]; \
                                                                                                   \
            EACH_LANE(type)                                                                        \
                lanes[lane] = starts_anew ? 0 : strip[lane];                                       \
            for (size_t row = 0; row < rows; row++) {                                              \
                const type *values = (const type *)((const char *)source + row * stride + offset); \
                                                                                                   \
                EACH_LANE(type) {                                                                  \
                    const type total = lanes[lane], x = values[lane];                              \
                                                                                                   \
                    lanes[lane] = (type)(expression);                                              \
                }                                                                                  \
            }                                                                                      \
            EACH_LANE(type)                                                                        \
                strip[lane] = (type)(starts_anew ? strip[lane] + lanes[lane] : lanes[lane]);       \
        }                                                                                          \
    }

#define INTEGER_EXTREMES(name, type)                      \
    FOLD_LOOP(max_##name, type, false, PRT_MAX(total, x)) \
    FOLD_LOOP(min_##name, type, false, PRT_MIN(total, x))

/* NaN wins. */
#define FLOAT_EXTREMES(name, type)                                                  \
    static inline type unless_nan_##name(type x, type result)                       \
    {                                                                               \
        return isnan(x) ? x : result;                                               \
    }                                                                               \
    FOLD_LOOP(max_##name, type, false, unless_nan_##name(x, x > total ? x : total)) \
    FOLD_LOOP(min_##name, type, false, unless_nan_##name(x, x < total ? x : total))
// NOLINTEND(bugprone-macro-parentheses)

FOLD_LOOP(sum_f32, float, true, total + x)
FOLD_LOOP(sum_f64, double, false, total + x)
FOLD_LOOP(sum_x32, uint32_t, false, total + x)
FOLD_LOOP(sum_x64, uint64_t, false, total + x)
FOLD_LOOP(product_f64, double, false, (total * x))
FOLD_LOOP(product_x64, uint64_t, false, (total * x))
FLOAT_EXTREMES(f32, float)
FLOAT_EXTREMES(f64, double)
INTEGER_EXTREMES(u8, uint8_t)
INTEGER_EXTREMES(s8, int8_t)
INTEGER_EXTREMES(s32, int32_t)
INTEGER_EXTREMES(s64, int64_t)

prt_fold_loop *prt_find_fold_loop(prt_elementwise_function function, prt_type type)
{
    static const struct {
        uint32_t function, types;
        prt_fold_loop *loop;
    } loops[] = {
        {PRT_ADD, F32, sum_f32},     {PRT_ADD, F64, sum_f64},     {PRT_ADD, X32, sum_x32},
        {PRT_ADD, X64, sum_x64},     {PRT_MUL, F64, product_f64}, {PRT_MUL, X64, product_x64},
        {PRT_MAXIMUM, F32, max_f32}, {PRT_MINIMUM, F32, min_f32}, {PRT_MAXIMUM, F64, max_f64},
        {PRT_MINIMUM, F64, min_f64}, {PRT_MAXIMUM, U8, max_u8},   {PRT_MINIMUM, U8, min_u8},
        {PRT_MAXIMUM, S8, max_s8},   {PRT_MINIMUM, S8, min_s8},   {PRT_MAXIMUM, S32, max_s32},
        {PRT_MINIMUM, S32, min_s32}, {PRT_MAXIMUM, S64, max_s64}, {PRT_MINIMUM, S64, min_s64},
    };

    for (size_t i = 0; i < PRT_COUNT(loops); i++)
        if (loops[i].function == function && prt_type_in(type, loops[i].types))
            return loops[i].loop;
    return NULL;
}

/* The last vector overlaps the one before it. */
uint8_t prt_extreme_byte(const uint8_t *row, size_t length, uint8_t flip)
{
    uint8_t lanes[PRT_MIN_BYTE_ROW] = {0}, best = 0;

    for (size_t done = 0; done < length; done += sizeof lanes) {
        const uint8_t *bytes = row + PRT_MIN(done, length - sizeof lanes);

        for (size_t lane = 0; lane < sizeof lanes; lane++)
            lanes[lane] = PRT_MAX(lanes[lane], (uint8_t)(bytes[lane] ^ flip));
    }
    for (size_t lane = 0; lane < sizeof lanes; lane++)
        best = PRT_MAX(best, lanes[lane]);
    return best ^ flip;
}
