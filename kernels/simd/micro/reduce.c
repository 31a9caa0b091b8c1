/* Sums, maxima, minima and sums of squares, along rows or down columns. */
#include "kernels/simd/reduce.h"
#include "built_families.h"
#include "kernels/simd/micro/summation.h"
#include "runtime/interface/family.h"

INLINE vector neutral(prt_reduce_op op)
{
    if (op == PRT_REDUCE_OP_MAX)
        return vector_splat(-INFINITY);
    return vector_splat(op == PRT_REDUCE_OP_MIN ? INFINITY : 0);
}

/* Combines two partial results. */
INLINE vector merge(prt_reduce_op op, vector a, vector b)
{
    if (op == PRT_REDUCE_OP_MAX)
        return vector_max(a, b);
    return op == PRT_REDUCE_OP_MIN ? vector_min(a, b) : a + b;
}

/* Adds one vector of the source to a partial result. */
INLINE vector accumulate(prt_reduce_op op, vector total, vector value, vector shift)
{
    if (op == PRT_REDUCE_OP_SQUARES)
        return vector_fma(value - shift, value - shift, total);
    return merge(op, op == PRT_REDUCE_OP_SUM ? value - shift : value, total);
}

/* The lanes of the result have yet to be merged. */
INLINE vector reduce_row(prt_reduce_op op, const float *row, size_t count, float shift)
{
    const vector shifts = vector_splat(shift);
    vector total = neutral(op);
    size_t index = 0;

    while (index + CHAINS * LANES <= count) {
        const size_t end = PRT_MIN(count, index + BATCH * LANES);
        vector chains[CHAINS] = {neutral(op), neutral(op), neutral(op), neutral(op)};

        for (; index + CHAINS * LANES <= end; index += CHAINS * LANES) {
            UNROLL
            for (size_t chain = 0; chain < CHAINS; chain++)
                chains[chain] = accumulate(op, chains[chain], vector_load(row + index + chain * LANES), shifts);
        }
        total = merge(op, total, merge(op, merge(op, chains[0], chains[1]), merge(op, chains[2], chains[3])));
    }
    for (; index + LANES <= count; index += LANES)
        total = accumulate(op, total, vector_load(row + index), shifts);
    if (index < count)
        total = first_lanes(accumulate(op, total, vector_load(row + index), shifts), count - index, total);
    return total;
}

#define EVERY_OTHER(lane, first) (2 * (lane) + (first))

/* Merges the lanes of LANES rows together, which takes a third of the shuffles that each by itself would. Two vectors
 * of `tree` become a later one, in which each of their rows has half as many lanes. */
INLINE void reduce_rows(const prt_reduce_args *args, prt_reduce_op op)
{
    for (size_t first = 0; first < args->rows; first += LANES) {
        const size_t rows = PRT_MIN(args->rows - first, LANES);
        vector tree[2 * LANES - 1];

        for (size_t row = 0; row < rows; row++)
            tree[row] = reduce_row(op, args->source + (ptrdiff_t)(first + row) * args->row_stride, args->columns,
                                   args->shifts ? args->shifts[first + row] : 0);
        for (size_t row = rows; row < LANES; row++)
            tree[row] = tree[0];
        for (size_t pair = 0; pair < LANES - 1; pair++) {
            const vector a = tree[2 * pair], b = tree[2 * pair + 1];

            tree[LANES + pair] = merge(op, VECTOR_SHUFFLE(a, b, EVERY_OTHER, 0), VECTOR_SHUFFLE(a, b, EVERY_OTHER, 1));
        }
        vector_store_front(args->results + first, tree[2 * LANES - 2] * args->scale, rows);
    }
}

INLINE void reduce_strip(const prt_reduce_args *args, prt_reduce_op op, size_t column, size_t vectors)
{
    const size_t batch = batch_rows(args->rows);
    vector totals[CHAINS], shifts[CHAINS], batches[CHAINS];

    UNROLL
    for (size_t part = 0; part < vectors; part++) {
        totals[part] = neutral(op);
        shifts[part] = args->shifts ? vector_load(args->shifts + column + part * LANES) : vector_zero();
    }
    for (size_t row = 0; row < args->rows;) {
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            batches[part] = neutral(op);
        for (const size_t end = PRT_MIN(args->rows, row + batch); row < end; row++) {
            const float *source = args->source + (ptrdiff_t)row * args->row_stride + column;

            UNROLL
            for (size_t part = 0; part < vectors; part++)
                batches[part] = accumulate(op, batches[part], vector_load(source + part * LANES), shifts[part]);
        }
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            totals[part] = merge(op, totals[part], batches[part]);
    }
    UNROLL
    for (size_t part = 0; part < vectors; part++)
        vector_store_part(args->results + column + part * LANES, totals[part] * args->scale,
                          vectors == 1 ? PRT_MIN(args->columns - column, LANES) : LANES);
}

INLINE void reduce_columns(const prt_reduce_args *args, prt_reduce_op op)
{
    size_t column = 0;

    for (; column + CHAINS * LANES <= args->columns; column += CHAINS * LANES)
        reduce_strip(args, op, column, CHAINS);
    for (; column < args->columns; column += LANES)
        reduce_strip(args, op, column, 1);
}

#define REDUCE_KERNELS(name, op)                            \
    static void name##_rows(const prt_reduce_args *args)    \
    {                                                       \
        reduce_rows(args, op);                              \
    }                                                       \
    static void name##_columns(const prt_reduce_args *args) \
    {                                                       \
        reduce_columns(args, op);                           \
    }

REDUCE_KERNELS(f32_rsum, PRT_REDUCE_OP_SUM)
REDUCE_KERNELS(f32_rmax, PRT_REDUCE_OP_MAX)
REDUCE_KERNELS(f32_rmin, PRT_REDUCE_OP_MIN)
REDUCE_KERNELS(f32_rsum_squares, PRT_REDUCE_OP_SQUARES)

/* These families need no minimum and no sum of squares, so OPS_FROM leaves those out of a build that has no others. */
#define FAMILY(name) (1ULL << PRT_FAMILY_##name)
#define PLAIN_FAMILIES                                                                                      \
    (FAMILY(NONE) | FAMILY(COPY) | FAMILY(ELEMENTWISE) | FAMILY(CAST) | FAMILY(CONV) | FAMILY(CONV_BLOCK) | \
     FAMILY(POOL) | FAMILY(MATMUL))
#define BUILDS_ALL ((PRT_BUILT_FAMILIES & ~PLAIN_FAMILIES) != 0)

#define REDUCE_ENTRIES(op, name, is_built) \
    .rows[op] = (is_built) ? name##_rows : NULL, .columns[op] = (is_built) ? name##_columns : NULL

const prt_reduce_kernels PRT_SIMD_TABLE(prt_reduce_kernels_for) = {
    REDUCE_ENTRIES(PRT_REDUCE_OP_SUM, f32_rsum, true),
    REDUCE_ENTRIES(PRT_REDUCE_OP_MAX, f32_rmax, true),
    REDUCE_ENTRIES(PRT_REDUCE_OP_MIN, f32_rmin, BUILDS_ALL),
    REDUCE_ENTRIES(PRT_REDUCE_OP_SQUARES, f32_rsum_squares, BUILDS_ALL),
};
