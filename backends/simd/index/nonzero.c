/* NonZero of a mask of bytes, which it tests eight at a time. */
#include <string.h>

#include "backends/simd/simd.h"

/* For the eight bytes from `first` on: the top bit of each one that is not zero and comes before `end`. */
static uint64_t set_bytes(const uint8_t *mask, size_t first, size_t end)
{
    const uint64_t low_bits = UINT64_MAX / 255 * 127;
    uint64_t word;

    memcpy(&word, mask + first, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    if (end - first < sizeof word)
        word &= ((uint64_t)1 << 8 * (end - first)) - 1;

    /* Adding 127 carries into the top bit if any lower one is set. */
    return (((word & low_bits) + low_bits) | word) & ~low_bits;
}

/* Lists row-major positions in the last row, and then divides them into coordinates. */
static void list_set(const prt_tensor *mask, size_t found, int64_t *coordinates)
{
    const size_t count = prt_tensor_count(mask), rank = mask->shape.rank;
    int64_t *next = coordinates + (rank - 1) * found;

    for (size_t first = 0; first < count; first += 8)
        for (uint64_t bits = set_bytes(mask->data, first, count); bits != 0; bits &= bits - 1)
            *next++ = (int64_t)first + __builtin_ctzll(bits) / 8;
    for (size_t axis = rank - 1; axis > 0; axis--) {
        int64_t *inner = coordinates + axis * found, *outer = inner - found;

        for (size_t i = 0; i < found; i++) {
            outer[i] = inner[i] / mask->shape.dims[axis];
            inner[i] %= mask->shape.dims[axis];
        }
    }
}

static prt_status run_non_zero(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_tensor *mask = call->inputs[0];
    const size_t count = prt_tensor_count(mask);
    size_t found = 0;

    /* The multiplication adds the eight flags up in its top byte. */
    for (size_t first = 0; first < count; first += 8)
        found += (set_bytes(mask->data, first, count) >> 7) * (UINT64_MAX / 255) >> 56;
    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)mask->shape.rank, (int64_t)found}}));
    if (found > 0)
        list_set(mask, found, call->outputs[0]->data);
    return PRT_OK;
}

const char *prt_simd_claim_nonzero(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "non_zero", .run = run_non_zero};
    const prt_tensor *mask = step->call.inputs[0];

    if (!prt_type_in(mask->type, PRT_TYPE(PRT_BOOL) | PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_INT8)) ||
        mask->shape.rank == 0)
        return "the simd kernel is for masks of bytes";
    claim->kernel = &kernel;
    return NULL;
}

PRT_CLAIM(NON_ZERO, prt_simd_claim_nonzero);
