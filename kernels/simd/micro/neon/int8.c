/* The parts of NEON's 8-bit GEMM that do not depend on how it multiplies. */
#include "kernels/simd/micro/neon/int8.h"

#if HAS_NEON

void prt_neon_flip_bytes(const uint8_t *source, size_t count, uint8_t flip, uint8_t *target)
{
    enum { UNROLLED = 4 };

    for (; count >= UNROLLED * VECTOR_BYTES; count -= UNROLLED * VECTOR_BYTES) {
        vector bytes[UNROLLED];

        UNROLL
        for (size_t part = 0; part < UNROLLED; part++, source += VECTOR_BYTES)
            bytes[part] = (vector)((vector_bytes)vector_load(source) ^ flip);
        UNROLL
        for (size_t part = 0; part < UNROLLED; part++, target += VECTOR_BYTES)
            vector_store(target, bytes[part]);
    }
    for (size_t done = 0; done < count; done += VECTOR_BYTES)
        store_front(target + done, (vector_bytes)vector_load(source + done) ^ flip, count - done);
}

void prt_neon_finish_tile(tile *work, size_t first, size_t rows, size_t vectors)
{
    WITH_CONSTANT_VECTORS(vectors, finish_tile(work, first, rows, VECTORS))
}

#endif
