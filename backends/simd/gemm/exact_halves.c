/* Testing and narrowing weights a block at a time, so that ordinary ones are told by their first block. */
#include "backends/simd/gemm/exact_halves.h"

#include <string.h>

#include "backends/simd/index/stored_rows.h"

enum { BLOCK = 1024 };

typedef union floats_block {
    float values[BLOCK];
    uint32_t bits[BLOCK];
} floats_block;

/* The end of a last block is filled with zeros, which every format holds. */
static size_t read_block(const void *floats, size_t first, size_t count, floats_block *block)
{
    const size_t length = PRT_MIN(count - first, BLOCK);

    memcpy(block, (const char *)floats + first * sizeof(float), length * sizeof(float));
    memset(block->values + length, 0, (BLOCK - length) * sizeof(float));
    return length;
}

static bool holds_block(prt_isa isa, prt_weight_format format, const floats_block *block)
{
    floats_block widened;
    uint32_t low_bits = 0;
    uint16_t halves[BLOCK];

    if (format == PRT_WEIGHTS_BFLOAT16) {
        for (size_t i = 0; i < BLOCK; i++)
            low_bits |= block->bits[i];
        return (low_bits & UINT16_MAX) == 0;
    }
    prt_convert_stored(isa, block->values, PRT_FLOAT32, halves, PRT_FLOAT16, BLOCK);
    prt_convert_stored(isa, halves, PRT_FLOAT16, widened.values, PRT_FLOAT32, BLOCK);
    return memcmp(block->bits, widened.bits, sizeof widened.bits) == 0;
}

static bool holds_all(prt_isa isa, prt_weight_format format, const void *floats, size_t count)
{
    floats_block block;

    for (size_t first = 0; first < count; first += BLOCK) {
        read_block(floats, first, count, &block);
        if (!holds_block(isa, format, &block))
            return false;
    }
    return true;
}

prt_weight_format prt_find_exact_format(prt_isa isa, const void *floats, size_t count)
{
    if (holds_all(isa, PRT_WEIGHTS_BFLOAT16, floats, count))
        return PRT_WEIGHTS_BFLOAT16;

    /* Only these sets widen a float16 with one instruction. */
    return isa != PRT_ISA_PORTABLE && holds_all(isa, PRT_WEIGHTS_FLOAT16, floats, count) ? PRT_WEIGHTS_FLOAT16
                                                                                         : PRT_WEIGHTS_FLOAT32;
}

void prt_narrow_exactly(prt_isa isa, prt_weight_format format, const void *floats, size_t count, uint16_t *halves)
{
    floats_block block;
    uint16_t narrowed[BLOCK];

    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t length = read_block(floats, first, count, &block);

        if (format == PRT_WEIGHTS_FLOAT16)
            prt_convert_stored(isa, block.values, PRT_FLOAT32, narrowed, PRT_FLOAT16, BLOCK);
        for (size_t i = 0; i < BLOCK && format == PRT_WEIGHTS_BFLOAT16; i++)
            narrowed[i] = (uint16_t)(block.bits[i] >> 16);
        memcpy(halves + first, narrowed, length * sizeof *halves);
    }
}
