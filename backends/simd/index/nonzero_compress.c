/* NonZero and Compress. Both list the positions that are set in a mask of bytes, which they test eight at a time. */
#include <string.h>

#include "backends/simd/claims.h"
#include "backends/simd/index/positions.h"
#include "kernels/ops/index/compress.h"

/* ---- Masks ---- */

/* For the eight bytes from `first` on: the top bit of each one that is not zero and comes before `end`. */
static inline uint64_t set_bytes(const uint8_t *mask, size_t first, size_t end)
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

static size_t count_set(const uint8_t *mask, size_t first, size_t end)
{
    size_t found = 0;

    /* The multiplication adds the eight flags up in its top byte. */
    for (; first < end; first += 8)
        found += (set_bytes(mask, first, end) >> 7) * (UINT64_MAX / 255) >> 56;
    return found;
}

static void list_set(const uint8_t *mask, size_t first, size_t end, int64_t *positions)
{
    for (; first < end; first += 64) {
        uint64_t bits = 0;

        /* The multiplication collects the eight flags in its top byte. A loop over 64 of them ends, and so is
         * mispredicted, an eighth as often. */
        for (size_t i = 0; i < 64 && first + i < end; i += 8)
            bits |= (set_bytes(mask, first + i, end) * 0x0002040810204081U >> 56) << i;
        for (; bits != 0; bits &= bits - 1)
            *positions++ = (int64_t)first + __builtin_ctzll(bits);
    }
}

/* ---- NonZero ---- */

/* Threads take whole parts of the input. They count each part, and then list it. */
enum { PARTS = 64 };

typedef struct non_zero_args {
    const prt_call *call;
    uint8_t *mask;
    size_t count, part_length;
    size_t starts[PARTS + 1]; /* of each part's results */
} non_zero_args;

/* Defines a loop that tests the `bits` of each element. Its inner loop has a fixed length, and so is vectorised. */
#define DEFINE_MASKING(name, type)                                                                                  \
    static void name(const type *restrict elements, size_t count, type bits, uint8_t *restrict mask)                \
    {                                                                                                               \
        for (; count >= 16; count -= 16, elements += 16, mask += 16)                                                \
            for (size_t i = 0; i < 16; i++)                                                                         \
                mask[i] = ((uint32_t)(elements[i] & bits) | (uint32_t)((uint64_t)(elements[i] & bits) >> 32)) != 0; \
        for (size_t i = 0; i < count; i++)                                                                          \
            mask[i] = (elements[i] & bits) != 0;                                                                    \
    }

DEFINE_MASKING(mask_x16, uint16_t)
DEFINE_MASKING(mask_x32, uint32_t)
DEFINE_MASKING(mask_x64, uint64_t)

static void make_mask(const prt_tensor *input, size_t first, size_t count, uint8_t *mask)
{
    const size_t size = prt_type_size(input->type);
    const void *elements = (const char *)input->data + first * size;
    const int sign_bits = prt_type_is_float(input->type); /* negative zero is zero */

    if (size == 2)
        mask_x16(elements, count, UINT16_MAX >> sign_bits, mask);
    else if (size == 4)
        mask_x32(elements, count, UINT32_MAX >> sign_bits, mask);
    else if (size == 8)
        mask_x64(elements, count, UINT64_MAX >> sign_bits, mask);
}

static size_t part_start(const non_zero_args *args, size_t part)
{
    return PRT_MIN(part * args->part_length, args->count);
}

static void count_parts(void *data, size_t worker, size_t first, size_t end)
{
    non_zero_args *args = data;

    (void)worker;
    for (size_t part = first; part < end; part++) {
        const size_t start = part_start(args, part), stop = part_start(args, part + 1);

        make_mask(args->call->inputs[0], start, stop - start, args->mask + start);
        args->starts[part + 1] = count_set(args->mask, start, stop);
    }
}

/* Lists row-major positions in the last row, and then divides them into coordinates. Below 2^48, a product with the
 * reciprocal errs by far less than the half that is added. */
static void list_parts(void *data, size_t worker, size_t first, size_t end)
{
    const non_zero_args *args = data;
    const prt_shape *shape = &args->call->inputs[0]->shape;
    const size_t found = args->starts[PARTS];

    (void)worker;
    for (size_t part = first; part < end; part++) {
        const size_t count = args->starts[part + 1] - args->starts[part];
        int64_t *inner = (int64_t *)args->call->outputs[0]->data + (shape->rank - 1) * found + args->starts[part];

        list_set(args->mask, part_start(args, part), part_start(args, part + 1), inner);
        for (size_t axis = shape->rank - 1; axis > 0; axis--, inner -= found) {
            const int64_t length = shape->dims[axis];
            const double reciprocal = 1 / (double)length;
            int64_t *outer = inner - found;

            for (size_t i = 0; i < count; i++) {
                outer[i] = (int64_t)(((double)inner[i] + 0.5) * reciprocal);
                inner[i] -= outer[i] * length;
            }
        }
    }
}

static prt_status bind_non_zero(prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0];

    step->workspace_bytes = prt_type_size(input->type) > 1 ? prt_tensor_count(input) : 0;
    return PRT_OK;
}

static prt_status run_non_zero(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_tensor *input = call->inputs[0];
    const size_t count = prt_tensor_count(input), rank = input->shape.rank;
    non_zero_args args = {.call = call,
                          .mask = step->workspace_bytes > 0 ? step->workspace->data : input->data,
                          .count = count,
                          .part_length = prt_round_up(prt_divide_up(count, PARTS), PRT_ALIGNMENT)};

    prt_simd_split(step, PARTS, 1, count / PRT_SEARCH_PER_CYCLE, count_parts, &args);
    for (size_t part = 0; part < PARTS; part++)
        args.starts[part + 1] += args.starts[part];

    const size_t found = args.starts[PARTS];
    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {(int64_t)rank, (int64_t)found}}));
    if (found > 0)
        prt_simd_split(step, PARTS, 1, count / PRT_SEARCH_PER_CYCLE + prt_gather_cycles(found * rank, sizeof(int64_t)),
                       list_parts, &args);
    return PRT_OK;
}

const char *prt_simd_claim_nonzero(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "non_zero", .bind = bind_non_zero, .run = run_non_zero};
    const prt_tensor *input = step->call.inputs[0];

    if (!prt_type_in(input->type, PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL)) || input->shape.rank == 0)
        return "the simd kernel is for ordinary numbers, and not for a scalar";
    claim->kernel = &kernel;
    return NULL;
}

PRT_CLAIM(NON_ZERO, prt_simd_claim_nonzero);

/* ---- Compress: a Gather of the listed positions ---- */

static prt_status bind_compress(prt_step *step)
{
    step->workspace_bytes =
        prt_saturating_multiply(PRT_GEOMETRY(&step->call, prt_compress_geometry)->tested + 1, sizeof(int64_t));
    return PRT_OK;
}

static prt_status run_compress(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_compress_geometry *geometry = PRT_GEOMETRY(call, prt_compress_geometry);
    const uint8_t *condition = call->inputs[1]->data;
    const prt_gather_geometry gather = {.batch = 1,
                                        .outer = geometry->outer,
                                        .length = geometry->length,
                                        .count = count_set(condition, 0, geometry->tested),
                                        .inner = geometry->inner};
    const prt_tensor indices = {.type = PRT_INT64, .data = step->workspace->data};
    prt_shape shape = geometry->shape;
    prt_indexing indexing;

    shape.dims[geometry->axis] = (int64_t)gather.count;
    PRT_TRY(prt_make_output(call, 0, call->inputs[0]->type, &shape));
    list_set(condition, 0, geometry->tested, indices.data);
    prt_describe_slices(step, &gather, prt_type_size(call->inputs[0]->type), &indexing);
    prt_gather(step, &indexing, &indices);
    return PRT_OK;
}

const char *prt_simd_claim_compress(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "compress", .bind = bind_compress, .run = run_compress};

    claim->kernel = &kernel;
    return prt_refuse_indexed_data(&step->call);
}

PRT_CLAIM(COMPRESS, prt_simd_claim_compress);
