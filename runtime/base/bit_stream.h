/* Fields of any width that lie end to end in bytes, lowest bit first, as ONNX packs them. */
#ifndef PRT_RUNTIME_BASE_BIT_STREAM_H
#define PRT_RUNTIME_BASE_BIT_STREAM_H

#include "runtime/base/memory.h"

/* The bytes that `count` fields fill. It does not overflow where the result fits. */
static inline size_t prt_bit_stream_size(size_t count, size_t width)
{
    return count / 8 * width + prt_divide_up(count % 8 * width, 8);
}

/* The byte in which a field begins. Eight fields fill `width` whole bytes, which keeps the product from overflowing. */
static inline size_t prt_bit_field_byte(size_t index, size_t width)
{
    return index / 8 * width + index % 8 * width / 8;
}

/* The bits of that byte that belong to earlier fields. */
static inline size_t prt_bit_field_shift(size_t index, size_t width)
{
    return index % 8 * width % 8;
}

/* Field number `index`, of 1 to 63 bits. Reads only the bytes that it touches. */
static inline uint64_t prt_read_bit_field(const uint8_t *bytes, size_t index, size_t width)
{
    const uint8_t *byte = bytes + prt_bit_field_byte(index, width);
    const size_t skipped = prt_bit_field_shift(index, width);
    uint64_t field = *byte >> skipped;

    for (size_t done = 8 - skipped; done < width; done += 8) {
        byte++;
        field |= (uint64_t)*byte << done;
    }
    return field & (((uint64_t)1 << width) - 1);
}

/* Stores the low `width` bits of `field` where the stream is still zero. */
static inline void prt_write_bit_field(uint8_t *bytes, size_t index, size_t width, uint64_t field)
{
    uint8_t *byte = bytes + prt_bit_field_byte(index, width);
    const size_t skipped = prt_bit_field_shift(index, width);

    field &= ((uint64_t)1 << width) - 1;
    *byte |= (uint8_t)(field << skipped);
    for (size_t done = 8 - skipped; done < width; done += 8) {
        byte++;
        *byte |= (uint8_t)(field >> done);
    }
}

#endif
