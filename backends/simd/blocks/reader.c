/* Reading a broadcast or strided tensor a block at a time. */
#include <string.h>

#include "backends/simd/blocks/block.h"
#include "kernels/simd/baseline/copy.h"

/* Rows are moved this many bytes at a time, and the next row overwrites what spills over. */
enum { UNIT = 16 };

static inline uint64_t repeated_bits(const void *element, size_t size)
{
    switch (size) {
    case 1:
        return *(const uint8_t *)element * UINT64_C(0x0101010101010101);
    case 2:
        return *(const uint16_t *)memcpy(&(uint16_t){0}, element, 2) * UINT64_C(0x0001000100010001);
    case 4:
        return *(const uint32_t *)memcpy(&(uint32_t){0}, element, 4) * UINT64_C(0x0000000100000001);
    default:
        return *(const uint64_t *)memcpy(&(uint64_t){0}, element, 8);
    }
}

static inline void fill(char *target, size_t bytes, uint64_t bits)
{
    const uint64_t __attribute__((vector_size(UNIT))) unit = {bits, bits};

    for (const char *end = target + bytes; target < end; target += 2 * UNIT) {
        memcpy(target, &unit, UNIT);
        memcpy(target + UNIT, &unit, UNIT);
    }
}

void prt_fill_block(char *target, size_t bytes, const void *element, size_t size)
{
    fill(target, bytes, repeated_bits(element, size));
}

void prt_block_reader_open(prt_block_reader *reader, prt_isa isa, const prt_tensor *source, const prt_tensor *dense,
                           prt_type type)
{
    prt_loops loops;

    loops.rank = dense->shape.rank;
    loops.tensor_count = 2;
    memcpy(loops.lengths, dense->shape.dims, sizeof loops.lengths);
    memcpy(loops.strides[0], dense->strides, sizeof loops.strides[0]);
    prt_broadcast_strides(source, &dense->shape, loops.strides[1]);
    prt_loops_simplify(&loops);
    prt_find_span_cast(isa, source->type, type, &reader->cast);
    reader->data = source->data;
    reader->rank = loops.rank;
    for (size_t axis = 0; axis < loops.rank; axis++) {
        reader->lengths[axis] = loops.lengths[axis];
        reader->strides[axis] = loops.strides[1][axis] * (int64_t)reader->cast.source_size;
    }
}

static void move_rows(const prt_plane *plane, const char *source, char *target)
{
    const size_t size = plane->size, bytes = plane->columns * size;
    const ptrdiff_t stride = plane->source_row;
    const char *end = target + plane->rows * bytes;

    if (plane->source_column == 0 && size == sizeof(uint32_t)) {
        for (; target < end; target += bytes, source += stride)
            fill(target, bytes, repeated_bits(source, sizeof(uint32_t)));
    } else if (plane->source_column == 0) {
        for (; target < end; target += bytes, source += stride)
            fill(target, bytes, repeated_bits(source, size));
    } else if (plane->source_column == (ptrdiff_t)size && bytes <= 2 * UNIT) {
        for (; target < end; target += bytes, source += stride)
            memcpy(target, source, 2 * UNIT);
    } else if (plane->source_column == (ptrdiff_t)size) {
        for (; target < end; target += bytes, source += stride)
            memcpy(target, source, bytes);
    } else {
        prt_move_plane(plane, source, target);
    }
}

static const char *address_of(const prt_block_reader *reader, const int64_t *index)
{
    int64_t offset = 0;

    for (size_t axis = 0; axis < reader->rank; axis++)
        offset += index[axis] * reader->strides[axis];
    return reader->data + offset;
}

/* Copies `count` elements from `index` on: part of a row at a time, or as many whole rows as follow each other. */
static void expand(const prt_block_reader *reader, int64_t *index, int64_t count, char *target)
{
    const size_t last = reader->rank - 1, size = reader->cast.source_size;
    const int64_t length = reader->lengths[last];
    prt_plane plane = {.size = size,
                       .source_row = last > 0 ? reader->strides[last - 1] : 0,
                       .source_column = reader->strides[last],
                       .target_row = length * (int64_t)size,
                       .target_column = (ptrdiff_t)size};

    while (count > 0) {
        const int64_t columns = PRT_MIN(length - index[last], count);
        int64_t rows = last > 0 && columns == length ? reader->lengths[last - 1] - index[last - 1] : 1;

        if (rows * columns > count)
            rows = count / columns;
        plane.rows = (size_t)rows;
        plane.columns = (size_t)columns;
        move_rows(&plane, address_of(reader, index), target);
        target += plane.rows * plane.columns * size;
        count -= rows * columns;
        index[last] = 0;
        for (size_t axis = last; axis-- > 0 && (index[axis] += rows) == reader->lengths[axis]; rows = 1)
            index[axis] = 0;
    }
}

static const void *repeat(const prt_block_reader *reader, const char *element, size_t count, prt_block_cache *cache)
{
    uint64_t converted;

    if (cache->reader != reader || cache->repeated != element || cache->count < count) {
        prt_cast_span(&reader->cast, 1, &converted, element);
        prt_fill_block(cache->buffer.bytes, count * reader->cast.target_size, &converted, reader->cast.target_size);
        cache->reader = reader;
        cache->repeated = element;
        cache->count = count;
    }
    return cache->buffer.bytes;
}

/* Some processors take several times as long to divide 64 bits as 32. */
static inline size_t quotient_of(size_t a, size_t b)
{
    return (a | b) == (uint32_t)(a | b) ? (uint32_t)a / (uint32_t)b : a / b;
}

const void *prt_read_block(const prt_block_reader *reader, size_t first, size_t count, prt_block_cache *cache)
{
    const size_t last = reader->rank - 1;
    const bool converts = reader->cast.hop_count > 0;
    int64_t index[PRT_MAX_RANK];
    prt_block_buffer unconverted;

    for (size_t axis = last; axis > 0; axis--) {
        const size_t length = (size_t)reader->lengths[axis], rows = quotient_of(first, length);

        index[axis] = (int64_t)(first - rows * length);
        first = rows;
    }
    index[0] = (int64_t)first;

    const bool is_in_one_row = index[last] + (int64_t)count <= reader->lengths[last];
    const bool is_contiguous = is_in_one_row && reader->strides[last] == (int64_t)reader->cast.source_size;
    const char *source = address_of(reader, index);

    if (is_contiguous && !converts)
        return source;
    if (is_in_one_row && reader->strides[last] == 0)
        return repeat(reader, source, count, cache);
    cache->reader = NULL;
    if (!is_contiguous)
        expand(reader, index, (int64_t)count, converts ? unconverted.bytes : cache->buffer.bytes);
    if (converts)
        prt_cast_span(&reader->cast, count, cache->buffer.bytes, is_contiguous ? source : unconverted.bytes);
    return cache->buffer.bytes;
}
