/* Checking indices a vector at a time. The arithmetic is unsigned, since a bad index may overflow it. */
#include "kernels/simd/indices.h"
#include "kernels/simd/micro/vector.h"

enum { LOW_WORD = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, HIGH_WORD = 1 - LOW_WORD };

#define WORD_OF_PAIR(lane, word) (2 * (lane) + (word))

/* The low words of up to LANES int64. Marks those that do not fit in an int32. */
INLINE vector_int load_wide(const int64_t *indices, size_t left, vector_int *are_bad)
{
    const vector front = vector_load(indices), back = left > LANES / 2 ? vector_load(indices + LANES / 2) : front;
    const vector_int low = (vector_int)VECTOR_SHUFFLE(front, back, WORD_OF_PAIR, LOW_WORD);

    *are_bad = (vector_int)VECTOR_SHUFFLE(front, back, WORD_OF_PAIR, HIGH_WORD) ^ low >> 31;
    return low;
}

static bool resolve(prt_indexed_axis axis, const void *indices, bool are_wide, size_t count, const int32_t *offsets,
                    int32_t *positions)
{
    vector_int faults = {0};
    int32_t any_fault = 0;

    for (size_t i = 0; i < count; i += LANES) {
        vector_int are_bad = {0};
        const vector_int index = are_wide ? load_wide((const int64_t *)indices + i, count - i, &are_bad)
                                          : (vector_int)vector_load((const int32_t *)indices + i);
        const vector_bits place = (vector_bits)index + ((vector_bits)(index >> 31) & axis.wrap);

        are_bad |= place >= axis.length;
        if (count - i < LANES)
            are_bad &= vector_lane_numbers() < (int32_t)(count - i);
        faults |= are_bad;
        vector_store(positions + i, (vector)((vector_bits)vector_load(offsets + i) + place * axis.stride));
    }
    for (size_t lane = 0; lane < LANES; lane++)
        any_fault |= faults[lane];
    return any_fault == 0;
}

const prt_index_kernels PRT_SIMD_TABLE(prt_index_kernels_for) = {.resolve = resolve};
