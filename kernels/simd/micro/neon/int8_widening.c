/* The 8-bit GEMM for NEON without a dot product. Bytes multiply twice as fast as 16-bit numbers, so three instructions
 * take four products for each of four columns: multiply 8 bytes, accumulate 8 more, and add the pairs into 32 bits.
 *
 * The sum of two products overflows 16 bits if all four bytes are -128, but their difference never does. So the second
 * product is subtracted, with the activation's bits inverted. Since ~a is -a - 1, that adds a * w + w, and the bias
 * takes the extra weights back. The result is exact for all bytes.
 *
 * A step is 8 bytes of each row, as pairs p0 to p3. Lane i of an accumulator is a column, and takes pair i % 2 and pair
 * 2 + i % 2 from the first vector of B, and the other two pairs from the second. */
#include "kernels/simd/micro/neon/int8.h"
#include "kernels/simd/micro/neon/lane_gemm.h"

#if HAS_NEON

enum { KR = 8, MR = REGISTERS / 8, MIN_ROWS = 1, PAIRS = KR / 2 };

/* The vectors of B whose products are in flight together. Eight products cover an in-order core's latency. */
enum { BATCH = 2 };

static void q8_arrange_pairs(int8_t *panel, size_t steps, size_t columns, int32_t *biases)
{
    for (size_t step = 0; step < steps; step++, panel += columns * KR) {
        int8_t given[NR_VECTORS * LANES][KR];

        memcpy(given, panel, columns * KR);
        for (size_t column = 0; column < columns; column++) {
            const size_t lane = column % LANES;

            for (size_t pair = 0; pair < PAIRS; pair++) {
                const size_t turn = (pair ^ lane) % 2, vector_index = turn * columns / LANES + column / LANES;

                memcpy(panel + vector_index * VECTOR_BYTES + 2 * (pair / 2 * LANES + lane), &given[column][2 * pair],
                       2);
            }
            for (size_t k = KR / 2; k < KR; k++)
                biases[column] = (int32_t)((uint32_t)biases[column] - (uint32_t)given[column][k]);
        }
    }
}

#if defined(PRT_SIMD_NEON)
#define MULTIPLY_LOW "smull %0.8h, %1.8b, %2.8b"
#define SUBTRACT_HIGH "smlsl2 %0.8h, %1.16b, %2.16b"
#define ADD_PAIRS "sadalp %0.4s, %1.8h"
#define SWAP_PAIRS "rev32 %0.8h, %0.8h"

/* p0 p1 p0 p1 ~p2 ~p3 ~p2 ~p3, in three parts, so that the rows' instructions can alternate. */
INLINE vector load_next_bytes(const void **row)
{
    vector bytes;

    __asm__ volatile("ldr %d0, [%1], #8" : "=w"(bytes), "+r"(*row) : : "memory");
    return bytes;
}

INLINE void repeat_pairs(vector *bytes)
{
    __asm__ volatile("zip1 %0.4s, %0.4s, %0.4s" : "+w"(*bytes));
}

INLINE void invert_high_half(vector *bytes)
{
    __asm__ volatile("eor %0.16b, %0.16b, %1.16b" : "+w"(*bytes) : "w"((vector_int){0, 0, -1, -1}));
}
#else
#define MULTIPLY_LOW "vmull.s8 %q0, %e1, %e2"
#define SUBTRACT_HIGH "vmlsl.s8 %q0, %f1, %f2"
#define ADD_PAIRS "vpadal.s16 %q0, %q1"
#define SWAP_PAIRS "vrev32.16 %q0, %q0"

INLINE vector load_next_bytes(const void **row)
{
    vector bytes;

    __asm__ volatile("vld2.32 {%e0[], %f0[]}, [%1]!" : "=w"(bytes), "+r"(*row) : : "memory");
    return bytes;
}

INLINE void repeat_pairs(vector *bytes)
{
    (void)bytes; /* the load has */
}

INLINE void invert_high_half(vector *bytes)
{
    __asm__ volatile("vmvn %f0, %f0" : "+w"(*bytes));
}
#endif

#define EACH_ROW \
    UNROLL       \
    for (size_t row = 0; row < shape.rows; row++)

#define EACH_PRODUCT \
    UNROLL           \
    for (size_t index = 0; index < count * shape.rows; index++)

INLINE void load_batch(const char **b, vector *loaded, size_t count)
{
    if (REGISTERS < 32 && count == 2) { /* ARMv7's loads take no offset */
        load_next_pair(b, &loaded[0], &loaded[1]);
        return;
    }
    UNROLL
    for (size_t part = 0; part < count; part++, *b += sizeof(vector))
        loaded[part] = load_in_place(*b);
}

/* All rows times `count` vectors of B, which belong to the vectors of C from `first` on. The next `next_count` are
 * loaded as soon as their registers are free. */
INLINE void multiply_batch(vector acc[][NR_VECTORS], const vector *a, const char **b, vector *loaded, size_t first,
                           size_t count, size_t next_count, tile_shape shape)
{
    vector products[BATCH * MR];

    EACH_PRODUCT
    __asm__ volatile(MULTIPLY_LOW
                     : "=w"(products[index])
                     : "w"(a[index % shape.rows]), "w"(loaded[index / shape.rows]));
    EACH_PRODUCT
    __asm__ volatile(SUBTRACT_HIGH
                     : "+w"(products[index])
                     : "w"(a[index % shape.rows]), "w"(loaded[index / shape.rows]));
    load_batch(b, loaded, next_count);
    EACH_PRODUCT
    __asm__ volatile(ADD_PAIRS : "+w"(acc[index % shape.rows][first + index / shape.rows]) : "w"(products[index]));
}

INLINE void multiply_run(vector acc[][NR_VECTORS], const void **rows, const char **b, size_t steps, tile_shape shape)
{
    const size_t batch = shape.rows == 1 ? NR_VECTORS : BATCH;
    const size_t count = shape.vectors % batch == 0 ? batch : 1;
    const size_t streamed_bytes = shape.rows == 1 ? 2 * shape.vectors * sizeof(vector) : 0; /* one row waits for B */

    do {
        vector a[MR], loaded[NR_VECTORS];

        UNROLL
        for (size_t offset = 0; offset < streamed_bytes; offset += PREFETCHED_LINE)
            prefetch_to_l1((uintptr_t)*b + offset + B_PREFETCH_BYTES);
        EACH_ROW
        a[row] = load_next_bytes(&rows[row]);
        load_batch(b, loaded, count);
        EACH_ROW
        repeat_pairs(&a[row]);
        EACH_ROW
        invert_high_half(&a[row]);
        UNROLL
        for (size_t done = 0; done < 2 * shape.vectors; done += count) {
            EACH_ROW
            if (done == shape.vectors)
                __asm__ volatile(SWAP_PAIRS : "+w"(a[row]));
            multiply_batch(acc, a, b, loaded, done % shape.vectors, count, done + count < 2 * shape.vectors ? count : 0,
                           shape);
        }
    } while (--steps > 0);
}

INLINE void transpose_tile(vector acc[][NR_VECTORS], tile_shape shape)
{
    (void)acc;
    (void)shape;
}

#include "kernels/simd/micro/neon/int8_tiles.h"

static void q8_gemm_pairs(const prt_int8_gemm_args *args)
{
    gemm_any_panel(args, false);
}

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_widening_kernels) = {GEMM_KERNELS(q8_gemm_pairs),
                                                                         .arrange = q8_arrange_pairs};

#endif
