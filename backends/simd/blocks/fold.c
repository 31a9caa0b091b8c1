/* Folding a tensor, one group of neighbouring axes at a time. A pass sees [outer, length, inner], and its loop combines
 * rows that fill at least a strip. The rows of a tensor may be narrower, so there are three methods. */
#include "backends/simd/blocks/fold.h"

#include <math.h>
#include <string.h>

#include "backends/simd/ops/axes.h"
#include "kernels/simd/baseline/copy.h"
#include "kernels/simd/baseline/fold.h"
#include "kernels/simd/reduce.h"

/* Elements that have yet to be converted and mapped, or that are ready. */
typedef struct elements {
    const char *data;
    bool is_raw;
} elements;

typedef struct fold_pass {
    prt_extents extents;
    elements source;
    char *target;
    size_t size; /* of a ready element */
    prt_span_cast cast;
    prt_span_function map;
    prt_fold_loop *loop;
    prt_reduce_kernel *const *row_kernels; /* NULL unless the results are float32 */
    prt_reduce_op row_op;
    uint64_t identity;
    size_t pieces; /* in a wide row */
} fold_pass;

/* `count` ready elements from `first` on, which fit a block. */
static const char *ready(const fold_pass *pass, elements source, size_t first, size_t count, prt_block_buffer *buffer)
{
    if (!source.is_raw)
        return source.data + first * pass->size;

    const char *values = source.data + first * pass->cast.source_size;
    if (pass->cast.hop_count > 0) {
        prt_cast_span(&pass->cast, count, buffer->bytes, values);
        values = buffer->bytes;
    }
    if (pass->map.function != PRT_IDENTITY)
        prt_apply_span_function(&pass->map, count, buffer->bytes, (const void *[PRT_SPAN_OPERANDS]){values, values});
    return buffer->bytes;
}

/* Combines rows of `width` elements, `stride` apart, into the totals. */
static void combine_rows(const fold_pass *pass, char *totals, elements source, size_t first, size_t rows, size_t stride,
                         size_t width)
{
    const size_t bytes = width * pass->size;
    size_t band = bytes <= 2 * PRT_FOLD_STRIP ? PRT_NARROW_FOLD_ROWS : PRT_WIDE_FOLD_ROWS;
    prt_block_buffer buffer;

    if (source.is_raw)
        band = stride == width ? PRT_BLOCK_BYTES / bytes : 1;
    for (size_t row = 0; row < rows; row += band) {
        const size_t count = PRT_MIN(rows - row, band);

        pass->loop(totals, ready(pass, source, first + row * stride, count * width, &buffer), count,
                   stride * pass->size, bytes);
    }
}

/* Wide rows go in pieces of at most a block, which the range counts. */
static void fold_wide_rows(void *data, size_t worker, size_t first, size_t end)
{
    const fold_pass *pass = data;
    const size_t length = pass->extents.length, inner = pass->extents.inner;
    const size_t each = prt_divide_up(prt_divide_up(inner, pass->pieces), PRT_SPAN_GRAIN) * PRT_SPAN_GRAIN;
    prt_block_buffer totals;

    (void)worker;
    for (size_t piece = first; piece < end; piece++) {
        const size_t outer = piece / pass->pieces, column = piece % pass->pieces * each;

        if (column >= inner)
            continue;

        const size_t width = PRT_MIN(inner - column, each);
        prt_fill_block(totals.bytes, width * pass->size + PRT_FOLD_STRIP, &pass->identity, pass->size);
        combine_rows(pass, totals.bytes, pass->source, outer * length * inner + column, length, inner, width);
        memcpy(pass->target + (outer * inner + column) * pass->size, totals.bytes, width * pass->size);
    }
}

/* Small matrices are put side by side, so that their rows make one wide row. The range counts them. */
static void fold_small_matrices(void *data, size_t worker, size_t first, size_t end)
{
    const fold_pass *pass = data;
    const size_t length = pass->extents.length, inner = pass->extents.inner, row_bytes = inner * pass->size;
    const size_t batch = PRT_BLOCK_BYTES / (length * row_bytes);
    prt_block_buffer buffer, joined;

    (void)worker;
    for (; first < end; first += batch) {
        const size_t count = PRT_MIN(end - first, batch), bytes = count * row_bytes;
        const prt_plane plane = {.rows = count,
                                 .columns = length,
                                 .size = row_bytes,
                                 .source_row = (ptrdiff_t)(length * row_bytes),
                                 .source_column = (ptrdiff_t)row_bytes,
                                 .target_row = (ptrdiff_t)row_bytes,
                                 .target_column = (ptrdiff_t)bytes};

        prt_move_plane(&plane, ready(pass, pass->source, first * length * inner, count * length * inner, &buffer),
                       joined.bytes);
        memset(joined.bytes + length * bytes, 0, PRT_FOLD_STRIP);
        prt_fill_block(buffer.bytes, bytes + PRT_FOLD_STRIP, &pass->identity, pass->size);
        pass->loop(buffer.bytes, joined.bytes, length, bytes, bytes);
        memcpy(pass->target + first * row_bytes, buffer.bytes, bytes);
    }
}

/* Adding a few doubles is quicker than moving them. The range counts rows. */
static void sum_short_rows(void *data, size_t worker, size_t first, size_t end)
{
    const fold_pass *pass = data;
    const size_t length = pass->extents.length;
    const double *values = (const double *)pass->source.data + first * length;

    (void)worker;
    for (; first < end; first++, values += length) {
        double total = 0;

#pragma GCC unroll 2
        for (size_t i = 0; i < length; i++)
            total += values[i];
        ((double *)pass->target)[first] = total;
    }
}

/* Several narrow rows at a time count as one that fills a strip. That leaves as many rows of totals, which are halved
 * until one is left, for a batch of matrices at once. The range counts matrices. */
static void fold_narrow_rows(void *data, size_t worker, size_t first, size_t end)
{
    const fold_pass *pass = data;
    const size_t inner = pass->extents.inner, matrix = pass->extents.length * inner, size = pass->size;
    size_t width = inner;
    prt_block_buffer totals, staged, buffer;

    (void)worker;
    while (width * size < PRT_FOLD_STRIP)
        width *= 2;

    const size_t pitch = prt_divide_up(width * size, PRT_FOLD_STRIP) * PRT_FOLD_STRIP;
    const size_t rows = matrix / width, rest = matrix % width;
    const bool stages_batch = pass->source.is_raw && matrix * size <= PRT_BLOCK_BYTES;
    const size_t batch = PRT_BLOCK_BYTES / (stages_batch ? PRT_MAX(matrix * size, pitch) : pitch);

    for (; first < end; first += batch) {
        const size_t count = PRT_MIN(end - first, batch);
        elements source = pass->source;
        size_t start = first * matrix;

        if (stages_batch) {
            source = (elements){.data = ready(pass, source, start, count * matrix, &staged)};
            start = 0;
        }
        prt_fill_block(totals.bytes, count * pitch + PRT_FOLD_STRIP, &pass->identity, size);
        for (size_t i = 0; i < count && rest > 0; i++)
            memcpy(totals.bytes + i * pitch, ready(pass, source, start + (i + 1) * matrix - rest, rest, &buffer),
                   rest * size);
        for (size_t i = 0; i < count; i++)
            combine_rows(pass, totals.bytes + i * pitch, source, start + i * matrix, rows, width, width);
        for (size_t half = width / 2; half >= inner; half /= 2)
            pass->loop(totals.bytes, totals.bytes + half * size, 1, 0, count * pitch);
        prt_move_plane(&(prt_plane){.rows = 1,
                                    .columns = count,
                                    .size = inner * size,
                                    .source_column = (ptrdiff_t)pitch,
                                    .target_column = (ptrdiff_t)(inner * size)},
                       totals.bytes, pass->target + first * inner * size);
    }
}

/* The micro-kernel squares a row of float32 by itself. Any other raw row must fit a block. */
static bool squares_in_kernel(const fold_pass *pass)
{
    return pass->source.is_raw && pass->cast.hop_count == 0 && pass->map.function == PRT_MUL;
}

static bool suits_row_kernel(const fold_pass *pass)
{
    const size_t length = pass->extents.length;

    return pass->row_kernels && pass->extents.inner == 1 && length >= PRT_MIN_VECTOR_ROW &&
           (!pass->source.is_raw || squares_in_kernel(pass) || length * sizeof(float) <= PRT_BLOCK_BYTES);
}

/* The range counts rows. */
static void fold_along_rows(void *data, size_t worker, size_t first, size_t end)
{
    const fold_pass *pass = data;
    const size_t length = pass->extents.length;
    const bool squares = squares_in_kernel(pass);
    const elements source = {pass->source.data, .is_raw = pass->source.is_raw && !squares};
    const size_t batch = source.is_raw ? PRT_BLOCK_BYTES / (length * sizeof(float)) : end - first;
    prt_reduce_args args = {.row_stride = (ptrdiff_t)length, .columns = length, .scale = 1};
    prt_block_buffer buffer;

    (void)worker;
    for (; first < end; first += batch) {
        args.rows = PRT_MIN(end - first, batch);
        args.source = (const float *)ready(pass, source, first * length, args.rows * length, &buffer);
        args.results = (float *)pass->target + first;
        pass->row_kernels[squares ? PRT_REDUCE_OP_SQUARES : pass->row_op](&args);
    }
}

/* The range counts rows. The only loops on bytes are for extremes, and each begins from the opposite one. */
static void fold_byte_rows(void *data, size_t worker, size_t first, size_t end)
{
    const fold_pass *pass = data;
    const size_t length = pass->extents.length;
    uint8_t flip;

    (void)worker;
    memcpy(&flip, &pass->identity, sizeof flip);
    for (; first < end; first++)
        pass->target[first] = (char)prt_extreme_byte((const uint8_t *)pass->source.data + first * length, length, flip);
}

static prt_reduce_op row_op_of(prt_elementwise_function combine)
{
    if (combine == PRT_ADD)
        return PRT_REDUCE_OP_SUM;
    PRT_ASSERT(combine == PRT_MAXIMUM || combine == PRT_MINIMUM);
    return combine == PRT_MAXIMUM ? PRT_REDUCE_OP_MAX : PRT_REDUCE_OP_MIN;
}

static void run_pass(const prt_step *step, fold_pass *pass)
{
    const size_t outer = pass->extents.outer, row_bytes = pass->extents.inner * pass->size;
    const size_t matrix_bytes = pass->extents.length * row_bytes;
    const size_t cycles = outer * matrix_bytes / PRT_FOLD_BYTES_PER_CYCLE;

    if (suits_row_kernel(pass)) {
        prt_simd_split(step, outer, 1, cycles / 2, fold_along_rows, pass);
    } else if (pass->loop == prt_find_fold_loop(PRT_ADD, PRT_FLOAT64) && !pass->source.is_raw &&
               pass->extents.inner == 1 && pass->extents.length <= PRT_MAX_SMALL_FOLD_ROWS) {
        prt_simd_split(step, outer, 1, 2 * cycles, sum_short_rows, pass);
    } else if (row_bytes == 1 && !pass->source.is_raw && pass->extents.length >= PRT_MIN_BYTE_ROW) {
        prt_simd_split(step, outer, 1, cycles, fold_byte_rows, pass);
    } else if (row_bytes >= PRT_FOLD_STRIP) {
        pass->pieces = PRT_MAX(prt_divide_up(row_bytes, PRT_BLOCK_BYTES),
                               prt_useful_threads(step, cycles, row_bytes / PRT_FOLD_STRIP) / outer);
        prt_simd_split(step, outer * pass->pieces, 1, cycles, fold_wide_rows, pass);
    } else {
        prt_simd_split(step, outer, 1, 2 * cycles,
                       pass->extents.length <= PRT_MAX_SMALL_FOLD_ROWS ? fold_small_matrices : fold_narrow_rows, pass);
    }
}

/* The longest run of `axes` that are neighbours in the memory of a dense tensor, as bits. */
static uint32_t longest_group(const prt_tensor *tensor, uint32_t axes)
{
    uint8_t order[PRT_MAX_RANK];
    uint32_t group = 0, longest = 0;
    int64_t length = 1, longest_length = 1;

    prt_order_of(tensor, order);
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        const size_t axis = order[i];

        if (tensor->shape.dims[axis] == 1)
            continue;
        group = axes >> axis & 1 ? group | 1U << axis : 0;
        length = group ? length * tensor->shape.dims[axis] : 1;
        if (length > longest_length) {
            longest = group;
            longest_length = length;
        }
    }
    return longest;
}

prt_tensor prt_folded_tensor(const prt_tensor *source, uint32_t axes, prt_type type, void *data)
{
    prt_tensor folded = {.type = type, .stored = type, .shape = source->shape, .data = data};
    uint8_t order[PRT_MAX_RANK];

    for (size_t axis = 0; axis < folded.shape.rank; axis++)
        if (axes >> axis & 1)
            folded.shape.dims[axis] = 1;
    prt_order_of(source, order);
    prt_tensor_lay_out(&folded, order);
    return folded;
}

size_t prt_fold_spare_bytes(const prt_tensor *source, uint32_t axes)
{
    const prt_tensor partial = prt_folded_tensor(source, longest_group(source, axes), source->type, NULL);

    /* Each later pass at least halves what is left, and may read a strip beyond its source. */
    const size_t count = 2 * prt_tensor_count(&partial) + PRT_MAX_RANK * PRT_FOLD_STRIP / sizeof(double);

    return longest_group(&partial, axes) ? prt_array_bytes(count) : 0;
}

prt_type prt_fold_type(prt_isa isa, prt_fold fold, prt_type type)
{
    const bool is_float = prt_type_is_float(type), orders = fold.combine >= PRT_MAXIMUM;

    if (type == PRT_BOOL)
        return PRT_UINT8;
    if (prt_type_size(type) < sizeof(float) && !prt_find_fold_loop(fold.combine, type))
        type = is_float ? PRT_FLOAT32 : PRT_INT32;
    if (fold.map != PRT_IDENTITY)
        type = prt_find_span_function(isa, fold.map, 0, 0, type).type;
    if (prt_find_fold_loop(fold.combine, type))
        return type;
    if (type == PRT_UINT64 && orders)
        return PRT_UNDEFINED;
    return is_float ? PRT_FLOAT64 : PRT_INT64;
}

static double identity_of(prt_elementwise_function combine)
{
    if (combine == PRT_MAXIMUM)
        return -INFINITY;
    return combine == PRT_MINIMUM ? INFINITY : (double)(combine == PRT_MUL);
}

void prt_fold_axes(const prt_step *step, prt_fold fold, const prt_tensor *source, uint32_t axes,
                   const prt_tensor *results, void *spare)
{
    const prt_type type = results->type;
    fold_pass pass = {.size = prt_type_size(type), .loop = prt_find_fold_loop(fold.combine, type)};
    prt_tensor left = *source;

    PRT_ASSERT(pass.loop && prt_tensor_is_dense(source) && prt_tensor_count(source) > 0);
    prt_store_double(&pass.identity, type, 0, identity_of(fold.combine));
    prt_find_span_cast(prt_simd_isa(step), source->type == PRT_BOOL ? PRT_UINT8 : source->type, type, &pass.cast);
    if (fold.map != PRT_IDENTITY)
        pass.map = prt_find_span_function(prt_simd_isa(step), fold.map, 0, 0, type);
    pass.source = (elements){source->data, .is_raw = pass.cast.hop_count > 0 || fold.map != PRT_IDENTITY};
    if (type == PRT_FLOAT32) {
        pass.row_kernels = prt_reduce_kernels_for(prt_simd_isa(step))->rows;
        pass.row_op = row_op_of(fold.combine);
    }
    do {
        const uint32_t group = longest_group(&left, axes);

        pass.extents = group ? prt_extents_of(&left, group) : (prt_extents){1, 1, prt_tensor_count(&left)};
        left = prt_folded_tensor(&left, group, type, NULL);
        pass.target = longest_group(&left, axes) ? spare : results->data;
        run_pass(step, &pass);
        pass.source = (elements){.data = pass.target};
        spare = pass.target + prt_tensor_bytes(&left) + PRT_FOLD_STRIP;
    } while (pass.target != results->data);
}
