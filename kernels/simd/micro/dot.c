/* Dot products, and the GEMM of other types than float32. Each has one register tile. Where that has more rows than
 * remain, it computes some row again and stores it once. */
#include "kernels/simd/dot.h"
#include "kernels/simd/micro/vector.h"

enum { DOT_ROWS = LANES == 4 ? 4 : 8, MR = PRT_TYPED_GEMM_MR, VECTORS = PRT_TYPED_GEMM_VECTORS };

#define OF_PAIR(lane, which) (2 * (lane) + (which))

/* The sums of neighbouring lanes: first a's, and then b's. */
INLINE vector add_pairs(vector a, vector b)
{
    return VECTOR_SHUFFLE(a, b, OF_PAIR, 0) + VECTOR_SHUFFLE(a, b, OF_PAIR, 1);
}

/* Lane r is the sum of the lanes of acc[r]. */
INLINE vector add_lanes(vector *acc)
{
    UNROLL
    for (size_t row = 0; row < DOT_ROWS / 2; row++)
        acc[row] = add_pairs(acc[2 * row], acc[2 * row + 1]);
    UNROLL
    for (size_t row = 0; row < DOT_ROWS / 4; row++)
        acc[row] = add_pairs(acc[2 * row], acc[2 * row + 1]);
    if (DOT_ROWS > 4)
        acc[0] = add_pairs(acc[0], acc[1]);
    return LANES > DOT_ROWS ? add_pairs(acc[0], acc[0]) : acc[0];
}

INLINE vector dot_rows(const float *const *x, const float *y, size_t k)
{
    vector acc[DOT_ROWS] = {0};
    size_t index = 0;

    for (; index + LANES <= k; index += LANES) {
        const vector factor = vector_load(y + index);

        UNROLL
        for (size_t row = 0; row < DOT_ROWS; row++)
            acc[row] = vector_fma(vector_load(x[row] + index), factor, acc[row]);
    }
    if (index < k) {
        const vector factor = vector_load_part(y + index, k - index);

        UNROLL
        for (size_t row = 0; row < DOT_ROWS; row++)
            acc[row] = vector_fma(vector_load_part(x[row] + index, k - index), factor, acc[row]);
    }
    return add_lanes(acc);
}

/* `rows` rows of X from `first` on. */
INLINE void dot_tile(const prt_dot_args *args, size_t first, size_t rows)
{
    const float *x[DOT_ROWS];

    x[0] = args->x + (ptrdiff_t)first * args->x_stride;
    UNROLL
    for (size_t row = 1; row < DOT_ROWS; row++)
        x[row] = row < rows ? x[row - 1] + args->x_stride : x[0];
    for (size_t other = 0; other < args->y_rows; other++) {
        const vector sums = dot_rows(x, args->y + (ptrdiff_t)other * args->y_stride, args->k);
        float *c = args->c + first * args->c_x_stride + other * args->c_y_stride;

        if (args->c_x_stride == 1)
            vector_store_part(c, sums, rows);
        else
            for (size_t row = 0; row < rows; row++)
                c[row * args->c_x_stride] = sums[row];
    }
}

static void f32_dot(const prt_dot_args *restrict args)
{
    size_t first = 0;

    for (; first + DOT_ROWS <= args->x_rows; first += DOT_ROWS)
        dot_tile(args, first, DOT_ROWS);
    if (first < args->x_rows)
        dot_tile(args, first, args->x_rows - first);
}

typedef double vector_double __attribute__((vector_size(sizeof(vector))));
typedef uint64_t vector_long __attribute__((vector_size(sizeof(vector))));

/* Element k of `row` in every lane. These vectors hold the bits of `type`. */
INLINE vector typed_splat(prt_type type, const char *row, size_t k)
{
    if (type == PRT_INT32)
        return (vector)(((const uint32_t *)row)[k] + (vector_bits){0});
    if (type == PRT_INT64)
        return (vector)(((const uint64_t *)row)[k] + (vector_long){0});
    return (vector)(((const double *)row)[k] - (vector_double){0});
}

/* a * b + c */
INLINE vector typed_fma(prt_type type, vector a, vector b, vector c)
{
    if (type == PRT_INT32)
        return (vector)((vector_bits)a * (vector_bits)b + (vector_bits)c);
    if (type == PRT_INT64)
        return (vector)((vector_long)a * (vector_long)b + (vector_long)c);
#if defined(PRT_SIMD_AVX512)
    return (vector)_mm512_fmadd_pd((vector_double)a, (vector_double)b, (vector_double)c);
#elif defined(PRT_SIMD_AVX2)
    return (vector)_mm256_fmadd_pd((vector_double)a, (vector_double)b, (vector_double)c);
#else
    return (vector)((vector_double)a * (vector_double)b + (vector_double)c);
#endif
}

/* Adds to `rows` rows of the tile. */
INLINE void accumulate(const prt_typed_gemm_args *args, prt_type type, const char *const *a, size_t rows,
                       vector tile[][VECTORS])
{
    const size_t second = args->width > sizeof(vector) ? sizeof(vector) : 0;
    const char *b = args->b;
    vector acc[MR][VECTORS];

    UNROLL
    for (size_t row = 0; row < rows; row++) {
        acc[row][0] = tile[row][0];
        acc[row][1] = tile[row][1];
    }
    for (size_t k = 0; k < args->k; k++, b += args->b_stride) {
        const vector left = vector_load(b), right = vector_load(b + second);

        UNROLL
        for (size_t row = 0; row < rows; row++) {
            acc[row][0] = typed_fma(type, typed_splat(type, a[row], k), left, acc[row][0]);
            acc[row][1] = typed_fma(type, typed_splat(type, a[row], k), right, acc[row][1]);
        }
    }
    UNROLL
    for (size_t row = 0; row < rows; row++) {
        tile[row][0] = acc[row][0];
        tile[row][1] = acc[row][1];
    }
}

/* Multiplying integers takes so long that one row at a time is as fast as a tile. */
static void multiply_tile(const prt_typed_gemm_args *restrict args, const char *const *a, size_t rows,
                          vector tile[][VECTORS])
{
    if (args->type == PRT_FLOAT64) {
        accumulate(args, PRT_FLOAT64, a, MR, tile);
        return;
    }
    for (size_t row = 0; row < rows; row++)
        if (args->type == PRT_INT32 || args->type == PRT_UINT32)
            accumulate(args, PRT_INT32, a + row, 1, tile + row);
        else
            accumulate(args, PRT_INT64, a + row, 1, tile + row);
}

INLINE void copy_row(void *target, const void *source, size_t width)
{
    if (width == VECTORS * sizeof(vector))
        memcpy(target, source, VECTORS * sizeof(vector));
    else
        memcpy(target, source, width);
}

INLINE void store_lane_sum(prt_type type, vector lanes, char *target)
{
    uint64_t whole = 0;
    double real = 0;

    for (size_t lane = 0; lane < (type == PRT_INT32 ? LANES : LANES / 2); lane++)
        if (type == PRT_FLOAT64)
            real += ((vector_double)lanes)[lane];
        else
            whole += type == PRT_INT32 ? ((vector_bits)lanes)[lane] : ((vector_long)lanes)[lane];
    if (type == PRT_FLOAT64)
        memcpy(target, &real, sizeof real);
    else if (type == PRT_INT32)
        memcpy(target, &(uint32_t){(uint32_t)whole}, sizeof(uint32_t));
    else
        memcpy(target, &whole, sizeof whole);
}

/* For a B that is one contiguous column. */
INLINE void typed_dots(const prt_typed_gemm_args *args, prt_type type)
{
    const size_t bytes = args->k * args->width, whole = bytes / sizeof(vector) * sizeof(vector);
    const size_t rest = (bytes - whole) / sizeof(float);

    for (size_t row = 0; row < args->m; row++) {
        const char *a = args->a + (ptrdiff_t)row * args->a_stride;
        vector acc =
            typed_fma(type, vector_load_part(a + whole, rest), vector_load_part(args->b + whole, rest), vector_zero());

        for (size_t at = 0; at < whole; at += sizeof(vector))
            acc = typed_fma(type, vector_load(a + at), vector_load(args->b + at), acc);
        store_lane_sum(type, acc, args->c + (ptrdiff_t)row * args->c_stride);
    }
}

static void typed_gemm(const prt_typed_gemm_args *restrict args)
{
    const size_t size = prt_type_size(args->type);

    if (args->width == size && args->b_stride == (ptrdiff_t)size && !args->accumulates) {
        if (args->type == PRT_FLOAT64)
            typed_dots(args, PRT_FLOAT64);
        else if (size == sizeof(int32_t))
            typed_dots(args, PRT_INT32);
        else
            typed_dots(args, PRT_INT64);
        return;
    }
    for (size_t first = 0; first < args->m; first += MR) {
        const size_t rows = PRT_MIN(args->m - first, MR);
        char *c = args->c + (ptrdiff_t)first * args->c_stride;
        const char *a[MR];
        vector tile[MR][VECTORS];

        for (size_t row = 0; row < MR; row++) {
            a[row] = args->a + (ptrdiff_t)(first + PRT_MIN(row, rows - 1)) * args->a_stride;
            tile[row][0] = tile[row][1] = vector_zero();
            if (args->accumulates && row < rows)
                copy_row(tile[row], c + (ptrdiff_t)row * args->c_stride, args->width);
        }
        multiply_tile(args, a, rows, tile);
        for (size_t row = 0; row < rows; row++)
            copy_row(c + (ptrdiff_t)row * args->c_stride, tile[row], args->width);
    }
}

const prt_dot_kernels PRT_SIMD_TABLE(prt_dot_kernels_for) = {.dot = f32_dot, .typed_gemm = typed_gemm};
