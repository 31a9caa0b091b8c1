/* The scatters' reductions. Signed and unsigned integers share their sums and products, which wrap. */
#include "kernels/simd/baseline/scatter.h"

#include <math.h>

#define SUM(held, update) ((held) + (update))
#define PRODUCT(held, update) (1U * (held) * (update)) /* narrow integers must not be multiplied as int */
#define FLOAT_PRODUCT(held, update) ((held) * (update))
#define LARGER(held, update) PRT_MAX(update, held)
#define SMALLER(held, update) PRT_MIN(update, held)
#define FLOAT_LARGER(held, update) (isnan(update) ? (update) : LARGER(held, update))
#define FLOAT_SMALLER(held, update) (isnan(update) ? (update) : SMALLER(held, update))

/* The first loop over an item takes 16 bytes at a time, and so is vectorised. */
// NOLINTBEGIN(bugprone-macro-parentheses): one argument is a type
#define DEFINE_LOOP(name, type, combine)                                                                    \
    static inline void name##_item(const type *restrict updates, size_t width, type *restrict held)         \
    {                                                                                                       \
        enum { WIDTH = 16 / sizeof(type) };                                                                 \
                                                                                                            \
        for (; width >= WIDTH; width -= WIDTH, updates += WIDTH, held += WIDTH)                             \
            for (size_t i = 0; i < WIDTH; i++)                                                              \
                held[i] = (type)combine(held[i], updates[i]);                                               \
        for (; width > 0; width--, updates++, held++) {                                                     \
            *held = (type)combine(*held, *updates);                                                         \
            __asm__(""); /* or the compiler unrolls this for every length */                                \
        }                                                                                                   \
    }                                                                                                       \
                                                                                                            \
    static void name(const char *source, const int32_t *positions, size_t count, size_t size, char *target) \
    {                                                                                                       \
        for (size_t i = 0; i < count; i++)                                                                  \
            name##_item((const type *)(source + i * size), size / sizeof(type),                             \
                        (type *)(target + (size_t)positions[i] * size));                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOP(f32_add, float, SUM)
DEFINE_LOOP(f32_multiply, float, FLOAT_PRODUCT)
DEFINE_LOOP(f32_max, float, FLOAT_LARGER)
DEFINE_LOOP(f32_min, float, FLOAT_SMALLER)
DEFINE_LOOP(f64_add, double, SUM)
DEFINE_LOOP(f64_multiply, double, FLOAT_PRODUCT)
DEFINE_LOOP(f64_max, double, FLOAT_LARGER)
DEFINE_LOOP(f64_min, double, FLOAT_SMALLER)
DEFINE_LOOP(x64_add, uint64_t, SUM)
DEFINE_LOOP(x64_multiply, uint64_t, PRODUCT)
DEFINE_LOOP(s64_max, int64_t, LARGER)
DEFINE_LOOP(s64_min, int64_t, SMALLER)
DEFINE_LOOP(x32_add, uint32_t, SUM)
DEFINE_LOOP(x32_multiply, uint32_t, PRODUCT)
DEFINE_LOOP(s32_max, int32_t, LARGER)
DEFINE_LOOP(s32_min, int32_t, SMALLER)
DEFINE_LOOP(x16_add, uint16_t, SUM)
DEFINE_LOOP(x16_multiply, uint16_t, PRODUCT)
DEFINE_LOOP(s16_max, int16_t, LARGER)
DEFINE_LOOP(s16_min, int16_t, SMALLER)
DEFINE_LOOP(x8_add, uint8_t, SUM)
DEFINE_LOOP(x8_multiply, uint8_t, PRODUCT)
DEFINE_LOOP(s8_max, int8_t, LARGER)
DEFINE_LOOP(s8_min, int8_t, SMALLER)
DEFINE_LOOP(u8_max, uint8_t, LARGER)
DEFINE_LOOP(u8_min, uint8_t, SMALLER)

prt_scatter_loop *prt_find_scatter_loop(prt_scatter_reduction reduction, prt_type type)
{
    /* In the order of the reductions. The sum of two truths is the larger, and their product the smaller. */
    static prt_scatter_loop *const loops[][PRT_SCATTER_MEAN - PRT_SCATTER_ADD] = {
        [PRT_FLOAT32] = {f32_add, f32_multiply, f32_max, f32_min},
        [PRT_FLOAT64] = {f64_add, f64_multiply, f64_max, f64_min},
        [PRT_INT64] = {x64_add, x64_multiply, s64_max, s64_min},
        [PRT_UINT64] = {x64_add, x64_multiply},
        [PRT_INT32] = {x32_add, x32_multiply, s32_max, s32_min},
        [PRT_UINT32] = {x32_add, x32_multiply},
        [PRT_INT16] = {x16_add, x16_multiply, s16_max, s16_min},
        [PRT_UINT16] = {x16_add, x16_multiply},
        [PRT_INT8] = {x8_add, x8_multiply, s8_max, s8_min},
        [PRT_UINT8] = {x8_add, x8_multiply, u8_max, u8_min},
        [PRT_BOOL] = {u8_max, u8_min, u8_max, u8_min}};

    PRT_ASSERT(reduction != PRT_SCATTER_REPLACE);
    if (reduction == PRT_SCATTER_MEAN || (size_t)type >= sizeof loops / sizeof *loops)
        return NULL;
    return loops[type][reduction - PRT_SCATTER_ADD];
}
