/* Convolutions and pools whose vectors lie along the lines of a plane. */
#include "kernels/simd/window/planes.h"
#include "kernels/simd/micro/vector.h"

#include <math.h>

/* A line's partial vector. Without masks its store is long, so all kernels share one copy. */
#if HAS_MASKS
INLINE
#else
static __attribute__((noinline))
#endif
void store_rest(float *target, vector value, size_t count)
{
    vector_store_part(target, value, count);
}

INLINE void store_pixels(float *target, vector value, size_t room)
{
    if (room >= LANES)
        vector_store(target, value);
    else
        store_rest(target, value, room);
}

/* ---- Convolution. A register tile is some filters by TILE_VECTORS vectors, which may come from several lines. ---- */

enum { TILE_VECTORS = REGISTERS == 32 ? 4 : 3 };

typedef struct tile {
    const float *sources[TILE_VECTORS];
    float *targets[TILE_VECTORS];
    ptrdiff_t target_filter;
} tile;

INLINE void convolve_tile(const prt_plane_conv_args *restrict args, const tile *restrict places, size_t filters)
{
    const float *sources[TILE_VECTORS];
    vector acc[PRT_MAX_PLANE_FILTERS][TILE_VECTORS];

    UNROLL
    for (size_t part = 0; part < TILE_VECTORS; part++) {
        sources[part] = places->sources[part];
        UNROLL
        for (size_t filter = 0; filter < filters; filter++)
            acc[filter][part] = vector_splat(args->bias[filter]);
    }
    for (const prt_plane_tap *tap = args->taps, *end = tap + args->tap_count; tap < end; tap++) {
        const float *weight = args->weights + tap->weight;
        vector values[TILE_VECTORS];

        UNROLL
        for (size_t part = 0; part < TILE_VECTORS; part++) {
            values[part] = vector_load(sources[part] + tap->source);
            if (filters > 1)
                IN_REGISTER(values[part]);
        }
        UNROLL
        for (size_t filter = 0; filter < filters; filter++) {
            const vector factor = vector_splat(weight[(ptrdiff_t)filter * args->weight_filter]);

            UNROLL
            for (size_t part = 0; part < TILE_VECTORS; part++)
                acc[filter][part] = vector_fma(values[part], factor, acc[filter][part]);
        }
    }
    UNROLL
    for (size_t filter = 0; filter < filters; filter++) {
        UNROLL
        for (size_t part = 0; part < TILE_VECTORS; part++)
            vector_store(places->targets[part] + (ptrdiff_t)filter * places->target_filter, acc[filter][part]);
    }
}

#define TILE_KERNEL(filters)                                                                \
    static void f32_conv_chw_##filters(const prt_plane_conv_args *args, const tile *places) \
    {                                                                                       \
        convolve_tile(args, places, filters);                                               \
    }

TILE_KERNEL(1)
TILE_KERNEL(2)
TILE_KERNEL(3)
TILE_KERNEL(4)

/* Stores one vector of each filter into lines that are shorter than a vector, or whose pixels are apart. */
static void scatter_pixels(const prt_plane_conv_args *args, const vector *values, float *line, ptrdiff_t column)
{
    const ptrdiff_t count = (ptrdiff_t)PRT_MIN(args->pixels, LANES), step = args->target_pixel;

    for (size_t filter = 0; filter < args->filters; filter++) {
        float *target = line + (ptrdiff_t)filter * args->target_filter;
        const ptrdiff_t left = column + (ptrdiff_t)filter * args->column_filter;
        const ptrdiff_t end = count - (left + (count - 1) * step >= args->columns);

        if (step == 1) {
            store_rest(target + left, values[filter], (size_t)count);
            continue;
        }
#pragma GCC unroll 4
        for (ptrdiff_t lane = left < 0; lane < end; lane++)
            target[left + lane * step] = values[filter][lane];
    }
}

/* A line's last vector moves back to end with the line, and the last tile is filled up from the last line. Both compute
 * some pixels again. */
static void f32_conv_chw(const prt_plane_conv_args *restrict args)
{
    static void (*const kernels[])(const prt_plane_conv_args *, const tile *) = {f32_conv_chw_1, f32_conv_chw_2,
                                                                                 f32_conv_chw_3, f32_conv_chw_4};
    const bool stores_vectors = args->target_pixel == 1 && args->pixels >= LANES;
    const size_t last = args->pixels - PRT_MIN(args->pixels, LANES);
    vector results[TILE_VECTORS][PRT_MAX_PLANE_FILTERS];
    tile places = {.target_filter = stores_vectors ? args->target_filter : LANES};
    float *lines[TILE_VECTORS];
    ptrdiff_t columns[TILE_VECTORS];

    PRT_ASSERT(args->filters >= 1 && args->filters <= PRT_MAX_PLANE_FILTERS);
    for (size_t line = 0, x = 0; line < args->lines;) {
        for (size_t part = 0; part < TILE_VECTORS; part++) {
            const ptrdiff_t row = (ptrdiff_t)PRT_MIN(line, args->lines - 1), column = (ptrdiff_t)PRT_MIN(x, last);

            places.sources[part] = args->source + row * args->source_line + column;
            lines[part] = args->target + row * args->target_line;
            columns[part] = args->first_column + column * args->target_pixel;
            places.targets[part] = stores_vectors ? lines[part] + columns[part] : (float *)results[part];
            x += LANES;
            if (x >= args->pixels) {
                x = 0;
                line++;
            }
        }
        kernels[args->filters - 1](args, &places);
        for (size_t part = 0; part < TILE_VECTORS && !stores_vectors; part++)
            scatter_pixels(args, results[part], lines[part], columns[part]);
    }
}

/* ---- Pools ---- */

typedef enum pool_op { MAXIMUM, SUM, POWERS } pool_op;

enum { POOLED_VECTORS = 4 };

INLINE vector accumulate(const prt_plane_pool_args *args, pool_op op, vector total, vector value)
{
    if (op == MAXIMUM)
        return vector_max(total, value);
    if (op == SUM)
        return total + value;

    vector power = vector_abs(value);

    for (unsigned done = 1; done < args->power; done++)
        power *= vector_abs(value);
    return total + power;
}

/* The vectors are `spacing` floats apart. */
INLINE void pool_vectors(const prt_plane_pool_args *args, pool_op op, const float *source, ptrdiff_t spacing,
                         vector *totals, size_t vectors)
{
    UNROLL
    for (size_t part = 0; part < vectors; part++)
        totals[part] = vector_splat(op == MAXIMUM ? -INFINITY : 0);
    for (size_t slices = args->slices; slices > 0; slices--, source += args->slice_step) {
        const float *tap = source;

        for (size_t taps = args->taps; taps > 0; taps--, tap += args->tap_step) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                totals[part] = accumulate(args, op, totals[part], vector_load(tap + (ptrdiff_t)part * spacing));
        }
    }
}

/* Several vectors go together: from one line, and then from the ends of several. */
INLINE void pool_lines(const prt_plane_pool_args *restrict args, pool_op op)
{
    const size_t columns = args->target.columns, piece = POOLED_VECTORS * LANES;
    const size_t whole = op == POWERS ? 0 : columns / piece * piece;
    const ptrdiff_t lines = (ptrdiff_t)args->target.rows, target_line = args->target.row_stride;
    vector totals[POOLED_VECTORS];
    ptrdiff_t line;

    for (line = 0; line < lines && whole > 0; line++)
        for (size_t x = 0; x < whole; x += piece) {
            pool_vectors(args, op, args->source + line * args->source_line + x, LANES, totals, POOLED_VECTORS);
            UNROLL
            for (size_t part = 0; part < POOLED_VECTORS; part++)
                vector_store(args->target.data + line * target_line + x + part * LANES, totals[part]);
        }
    for (line = 0; op != POWERS && line + POOLED_VECTORS <= lines; line += POOLED_VECTORS)
        for (size_t x = whole; x < columns; x += LANES) {
            pool_vectors(args, op, args->source + line * args->source_line + x, args->source_line, totals,
                         POOLED_VECTORS);
            vector_store_column(args->target.data + line * target_line + x, target_line, totals, POOLED_VECTORS,
                                PRT_MIN(columns - x, LANES));
        }
    for (; line < lines; line++)
        for (size_t x = whole; x < columns; x += LANES) {
            pool_vectors(args, op, args->source + line * args->source_line + x, 0, totals, 1);
            store_pixels(args->target.data + line * target_line + x, totals[0], columns - x);
        }
}

static void f32_maxpool_chw(const prt_plane_pool_args *args)
{
    pool_lines(args, MAXIMUM);
}

static void f32_sumpool_chw(const prt_plane_pool_args *args)
{
    pool_lines(args, SUM);
}

static void f32_lppool_chw(const prt_plane_pool_args *args)
{
    pool_lines(args, POWERS);
}

/* The sum of each lane's four bytes. */
INLINE vector_bits add_bytes(vector_bits bytes)
{
    const vector_bits pairs = (bytes & 0x00FF00FF) + (bytes >> 8 & 0x00FF00FF);

    return (pairs & 0xFFFF) + (pairs >> 16);
}

INLINE vector add_integers(vector a, vector b)
{
    return (vector)((vector_bits)a + (vector_bits)b);
}

static void u8_sum_chw(const uint8_t *source, uint8_t flip, size_t planes, size_t size, int32_t *sums)
{
    const size_t whole = size / sizeof(vector) * sizeof(vector);
    const uint32_t flips = flip * 0x01010101U;
    vector_bits rest = {0};

    memset(&rest, 0xFF, size - whole);
    for (size_t plane = 0; plane < planes; plane++, source += size) {
        vector_bits total = add_bytes(((vector_bits)vector_load(source + whole) ^ flips) & rest);

        for (size_t done = 0; done < whole; done += sizeof(vector))
            total += add_bytes((vector_bits)vector_load(source + done) ^ flips);

        const float bits = vector_reduce((vector)total, add_integers);

        memcpy(sums + plane, &bits, sizeof bits);
    }
}

/* ---- Copies ---- */

#define EVEN_LANE(lane, unused) (2 * (lane))

/* Reads no vector that lies wholly past the `count` pixels. */
INLINE vector load_every_second(const float *source, size_t count)
{
    const vector low = vector_load(source), high = vector_load(source + (count > LANES / 2 ? LANES : 0));

    return VECTOR_SHUFFLE(low, high, EVEN_LANE, 0);
}

static void f32_copy_chw(prt_matrix source, const float *scales, prt_out_matrix target)
{
    const ptrdiff_t step = source.column_stride;

    for (size_t row = 0; row < target.rows; row++, source.data += source.row_stride, target.data += target.row_stride) {
        if (step != 1 && step != 2) {
            for (size_t x = 0; x < target.columns; x++)
                target.data[x] = source.data[(ptrdiff_t)x * step] * (scales ? scales[x] : 1);
            continue;
        }
        for (size_t x = 0; x < target.columns; x += LANES) {
            const size_t room = target.columns - x;
            const vector value =
                step == 1 ? vector_load(source.data + x) : load_every_second(source.data + 2 * x, room);

            store_pixels(target.data + x, scales ? value * vector_load(scales + x) : value, room);
        }
    }
}

const prt_plane_kernels PRT_SIMD_TABLE(prt_plane_kernels_for) = {.convolve = f32_conv_chw,
                                                                 .max = f32_maxpool_chw,
                                                                 .sum = f32_sumpool_chw,
                                                                 .powers = f32_lppool_chw,
                                                                 .copy = f32_copy_chw,
                                                                 .sum_bytes = u8_sum_chw};
