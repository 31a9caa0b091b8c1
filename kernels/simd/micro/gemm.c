/* Register tiles of a few rows by a few vectors. Every size up to the largest has its own loop, so an edge costs no
 * wasted arithmetic. */
#include "kernels/simd/gemm.h"
#include "kernels/simd/micro/activation.h"

#if REGISTERS >= 32
#define PANEL_VECTORS 4
#else
#define PANEL_VECTORS 2
#endif

/* A tile of one vector needs more rows to hide the latency of its additions. */
enum { TILE_ROWS = 6, NARROW_TILE_ROWS = 8, CACHE_LINE = 64 };

typedef vector tile[NARROW_TILE_ROWS][PANEL_VECTORS];

/* Walks the memory that the next job needs, a little with each step of the depth. */
typedef struct lookahead {
    uintptr_t address;
    size_t step;
} lookahead;

#define EACH_SUM(rows, vectors)               \
    UNROLL                                    \
    for (size_t row = 0; row < (rows); row++) \
        UNROLL                                \
    for (size_t part = 0; part < (vectors); part++)

INLINE void begin_tile(const prt_panel_job *job, size_t first, size_t rows, size_t vectors, tile sums)
{
    if (!job->start) {
        EACH_SUM(rows, vectors)
        sums[row][part] = vector_zero();
        return;
    }

    const float *start = job->start + (ptrdiff_t)first * job->start_stride;
    const size_t last = vectors - 1;
    vector edge[NARROW_TILE_ROWS];

    vector_load_column(start + last * LANES, job->start_stride, edge, rows, job->columns - last * LANES);
    UNROLL
    for (size_t row = 0; row < rows; row++, start += job->start_stride) {
        UNROLL
        for (size_t part = 0; part < last; part++)
            sums[row][part] = vector_load(start + part * LANES);
        sums[row][last] = edge[row];
    }
}

INLINE void locate_rows(const prt_panel_job *job, size_t segment, size_t first, size_t rows, const float **a)
{
    if (job->table) {
        const float *const *entries = job->table + segment * job->table_stride + first;

        UNROLL
        for (size_t row = 0; row < rows; row++)
            a[row] = entries[row];
    } else {
        a[0] = job->a + (ptrdiff_t)first * job->a_stride;
        UNROLL
        for (size_t row = 1; row < rows; row++)
            a[row] = a[row - 1] + job->a_stride;
    }
}

INLINE void accumulate(const prt_panel_job *job, size_t first, size_t rows, size_t vectors, tile sums, lookahead *ahead)
{
    const float *b = job->b;
    const ptrdiff_t b_stride = job->b_stride;
    size_t segment = 0;

    do {
        const float *a[NARROW_TILE_ROWS];
        size_t index = job->a_offset;
        const size_t end = index + job->depth;

        locate_rows(job, segment, first, rows, a);
        do {
            vector weights[PANEL_VECTORS];

            UNROLL
            for (size_t part = 0; part < vectors; part++)
                weights[part] = vector_load(b + part * LANES);
            __builtin_prefetch((const void *)ahead->address, 0, 2); // NOLINT(performance-no-int-to-ptr)
            ahead->address += ahead->step;
            b += b_stride;
            EACH_SUM(rows, vectors)
            sums[row][part] = vector_fma(vector_splat(a[row][index]), weights[part], sums[row][part]);
        } while (++index != end);
    } while (++segment != job->segments);
}

INLINE void finish_tile(const prt_panel_job *job, size_t first, size_t rows, size_t vectors, tile sums)
{
    if (job->addend) {
        const float *addend = job->addend + (ptrdiff_t)first * job->addend_stride;

        UNROLL
        for (size_t row = 0; row < rows; row++, addend += job->addend_stride) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                sums[row][part] += vector_load(addend + part * LANES);
        }
    }
    if (job->activation.kind == PRT_ACTIVATION_CLAMP) {
        EACH_SUM(rows, vectors)
        sums[row][part] = activated(&job->activation, PRT_ACTIVATION_CLAMP, sums[row][part]);
    } else if (job->activation.kind == PRT_ACTIVATION_GATE) {
        EACH_SUM(rows, vectors)
        sums[row][part] = activated(&job->activation, PRT_ACTIVATION_GATE, sums[row][part]);
    }
}

INLINE void store_tile(const prt_panel_job *job, size_t first, size_t rows, size_t vectors, tile sums)
{
    const size_t last = vectors - 1;
    float *const corner = job->c + (ptrdiff_t)first * job->c_stride;
    float *c = corner;
    vector edge[NARROW_TILE_ROWS];

    UNROLL
    for (size_t row = 0; row < rows; row++, c += job->c_stride) {
        UNROLL
        for (size_t part = 0; part < last; part++)
            vector_store(c + part * LANES, sums[row][part]);
        edge[row] = sums[row][last];
    }
    vector_store_column(corner + last * LANES, job->c_stride, edge, rows, job->columns - last * LANES);
}

/* Asks for a tile's place in a matrix well before its turn comes. */
INLINE void fetch_tile(const float *matrix, ptrdiff_t stride, size_t first, size_t rows, size_t vectors)
{
    matrix += (ptrdiff_t)first * stride;
    UNROLL
    for (size_t row = 0; row < rows; row++, matrix += stride) {
        UNROLL
        for (size_t column = 0; column < vectors * LANES; column += CACHE_LINE / sizeof(float))
            __builtin_prefetch(matrix + column);
    }
}

INLINE uintptr_t multiply_tiles(const prt_panel_job *job, size_t first, size_t end, lookahead ahead, size_t rows,
                                size_t vectors)
{
    do {
        tile sums;

        if (job->addend)
            fetch_tile(job->addend, job->addend_stride, first, rows, vectors);

        begin_tile(job, first, rows, vectors, sums);
        accumulate(job, first, rows, vectors, sums, &ahead);
        finish_tile(job, first, rows, vectors, sums);
        store_tile(job, first, rows, vectors, sums);
    } while ((first += rows) != end);
    return ahead.address;
}

/* Computes rows [first, end), a whole number of its tiles, and returns how far it has looked ahead. */
typedef uintptr_t tile_kernel(const prt_panel_job *restrict job, size_t first, size_t end, lookahead ahead);

#define TILE_KERNEL(rows, vectors)                                                                        \
    static uintptr_t gemm_##rows##x##vectors(const prt_panel_job *restrict job, size_t first, size_t end, \
                                             lookahead ahead)                                             \
    {                                                                                                     \
        return multiply_tiles(job, first, end, ahead, rows, vectors);                                     \
    }
#define TILE_ENTRY(rows, vectors) [(vectors)-1][(rows)-1] = gemm_##rows##x##vectors,
#define EACH_HEIGHT(f, vectors) f(1, vectors) f(2, vectors) f(3, vectors) f(4, vectors) f(5, vectors) f(6, vectors)
#if PANEL_VECTORS == 4
#define EACH_TILE(f) EACH_HEIGHT(f, 1) f(7, 1) f(8, 1) EACH_HEIGHT(f, 2) EACH_HEIGHT(f, 3) EACH_HEIGHT(f, 4)
#else
#define EACH_TILE(f) EACH_HEIGHT(f, 1) f(7, 1) f(8, 1) EACH_HEIGHT(f, 2)
#endif

EACH_TILE(TILE_KERNEL)

/* Tiles of nearly equal heights: 49 rows are four of 6 and five of 5, and not eight of 6 and a slow one of 1. */
static void multiply(const prt_panel_job *job)
{
    static tile_kernel *const kernels[PANEL_VECTORS][NARROW_TILE_ROWS] = {EACH_TILE(TILE_ENTRY)};
    const size_t vectors = prt_divide_up(job->columns, LANES);
    const size_t tiles =
        vectors == 1 ? prt_divide_up(job->rows, NARROW_TILE_ROWS) : prt_divide_up(job->rows, TILE_ROWS);
    const size_t height = job->rows / tiles, taller_rows = job->rows % tiles * (height + 1);
    lookahead ahead = {(uintptr_t)job->b, 0};

    if (job->ahead_bytes) {
        const size_t step = prt_divide_up(job->ahead_bytes, tiles * job->segments * job->depth);

        ahead = (lookahead){job->ahead, PRT_MIN(step, CACHE_LINE)};
    }
    if (taller_rows)
        ahead.address = kernels[vectors - 1][height](job, 0, taller_rows, ahead);
    kernels[vectors - 1][height - 1](job, taller_rows, job->rows, ahead);
}

INLINE void stream_panels(const prt_row_job *job, size_t first, size_t panels)
{
    enum { WIDTH = PANEL_VECTORS * LANES };
    const size_t panel_floats = job->depth * WIDTH;
    const float *b = job->b + first * panel_floats;
    tile sums;

    EACH_SUM(panels, PANEL_VECTORS)
    sums[row][part] = job->start ? vector_load(job->start + (first + row) * WIDTH + part * LANES) : vector_zero();
    for (size_t index = 0; index < job->depth; index++, b += WIDTH) {
        const vector factor = vector_splat(job->a[index]);

        EACH_SUM(panels, PANEL_VECTORS)
        sums[row][part] = vector_fma(factor, vector_load(b + row * panel_floats + part * LANES), sums[row][part]);
    }
    EACH_SUM(panels, PANEL_VECTORS)
    vector_store(job->c + (first + row) * WIDTH + part * LANES, sums[row][part]);
}

static void multiply_row(const prt_row_job *job)
{
    size_t first = 0;

    for (; first + 4 <= job->panels; first += 4)
        stream_panels(job, first, 4);
    if (first + 2 <= job->panels)
        stream_panels(job, first, 2);
    if (job->panels % 2)
        stream_panels(job, job->panels - 1, 1);
}

/* Hands out the panel's rows in the order in which the source has them. */
typedef struct row_order {
    float *first_tap;
    size_t tap, taps, tap_floats, width;
} row_order;

INLINE float *next_row(row_order *order)
{
    float *row = order->first_tap + order->tap * order->tap_floats;

    if (++order->tap == order->taps) {
        order->tap = 0;
        order->first_tap += order->width;
    }
    return row;
}

/* Packs the whole squares of up to LANES columns whose own elements are neighbours, and returns their depth. */
static size_t pack_transposing(prt_matrix source, size_t depth, size_t columns, row_order *order)
{
    size_t index = 0;

    for (; index + LANES <= depth; index += LANES) {
        vector square[LANES];

        UNROLL
        for (size_t column = 0; column < LANES; column++)
            square[column] =
                column < columns ? vector_load(prt_matrix_from(source, index, column).data) : vector_zero();
        vector_transpose(square);
        UNROLL
        for (size_t row = 0; row < LANES; row++)
            vector_store(next_row(order), square[row]);
    }
    return index;
}

static void pack(prt_matrix source, size_t depth, size_t columns, size_t taps, size_t width, float *panel)
{
    const row_order whole = {panel, 0, taps, depth / taps * width, width};

    if (source.column_stride == 1) {
        row_order order = whole;

        for (size_t index = 0; index < depth; index++) {
            float *row = next_row(&order);

            for (size_t column = 0; column < width; column += LANES) {
                const float *from = prt_matrix_from(source, index, column).data;

                vector_store(row + column,
                             column + LANES <= columns ? vector_load(from) : vector_load_part(from, columns - column));
            }
        }
        return;
    }
    for (size_t column = 0; column < width; column += LANES) {
        const prt_matrix strip = prt_matrix_from(source, 0, column);
        const size_t count = PRT_MIN(columns - column, LANES);
        row_order order = whole;

        order.first_tap += column;
        for (size_t index = source.row_stride == 1 ? pack_transposing(strip, depth, count, &order) : 0; index < depth;
             index++) {
            float *row = next_row(&order);

            vector_store(row, vector_zero());
            for (size_t lane = 0; lane < count; lane++)
                memcpy(row + lane, prt_matrix_from(strip, index, lane).data, sizeof(float));
        }
    }
}

/* Lane `lane` of the part-th vector of three interleaved planes: first from two of them, then with the third. */
#define FROM_TWO(lane, part) (((part)*LANES + (lane)) / 3 + (((part)*LANES + (lane)) % 3 == 1 ? LANES : 0))
#define FROM_THIRD(lane, part) (((part)*LANES + (lane)) % 3 == 2 ? LANES + ((part)*LANES + (lane)) / 3 : (lane))
#define INTERLEAVED(red, green, blue, part) \
    VECTOR_SHUFFLE(VECTOR_SHUFFLE(red, green, FROM_TWO, part), blue, FROM_THIRD, part)

static void interleave(prt_matrix source, size_t rows, size_t columns, float *target)
{
    size_t row = 0;

    if (source.column_stride == 1 && source.row_stride == (ptrdiff_t)columns) {
        memcpy(target, source.data, rows * columns * sizeof *target);
        return;
    }
    for (; columns == 3 && source.row_stride == 1 && row + LANES <= rows; row += LANES) {
        const vector red = vector_load(source.data + row),
                     green = vector_load(source.data + row + source.column_stride);
        const vector blue = vector_load(source.data + row + 2 * source.column_stride);

        vector_store(target + 3 * row, INTERLEAVED(red, green, blue, 0));
        vector_store(target + 3 * row + LANES, INTERLEAVED(red, green, blue, 1));
        vector_store(target + 3 * row + 2 * LANES, INTERLEAVED(red, green, blue, 2));
    }
    for (size_t column = 0; column < columns; column++)
        for (size_t index = row; index < rows; index++)
            target[index * columns + column] = *prt_matrix_from(source, index, column).data;
}

static double exercise(size_t rounds, float *sink)
{
    const vector factor = vector_splat(*sink), addend = factor + 1;
    tile sums;
    vector total = vector_zero();

    EACH_SUM(TILE_ROWS, PANEL_VECTORS)
    sums[row][part] = factor + (float)(row * PANEL_VECTORS + part);
    for (size_t round = 0; round < rounds; round++) {
        EACH_SUM(TILE_ROWS, PANEL_VECTORS)
        sums[row][part] = vector_fma(sums[row][part], factor, addend);
    }
    EACH_SUM(TILE_ROWS, PANEL_VECTORS)
    total += sums[row][part];
    *sink = vector_sum(total);
    return 2.0 * TILE_ROWS * PANEL_VECTORS * LANES * (double)rounds;
}

const prt_gemm_kernels PRT_SIMD_TABLE(prt_gemm_kernels_for) = {
    .panel_vectors = PANEL_VECTORS,
    .tile_rows = TILE_ROWS,
    .multiply = multiply,
    .multiply_row = multiply_row,
    .pack = pack,
    .interleave = interleave,
    .exercise = exercise,
};
