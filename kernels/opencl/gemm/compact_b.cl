/* Reading a B that is packed as bfloat16 or in blocks; kernels/ops/linalg/compact_panels.h has the layout. The host
 * defines B_BITS as 16, 8 or 4 for those, and as 0 for a B that is read as any other tensor. For blocks it adds:
 *
 *   B_BLOCK_SIZE      rows in a block, or 0 if there is only one
 *   B_HALF_SCALES     whether the scales are halves
 *   B_ZERO_POINT      that of every block, or -1 if each has its own
 *
 * A weight depends on nothing but its place. So the compiler loads the word, scale and zero point once for steps that
 * share them, if `quad` is the same expression in each. */

#define B_COLUMN_START(column, rows) \
    ((uint)(column) / PANEL_WIDTH * PANEL_WIDTH * (rows) + (uint)(column) % PANEL_WIDTH)

/* An element of the array that begins at the byte `start`. See ADVANCED. */
#if ON_CPU
#define B_ELEMENT(type, start, index) ((global const type *)((global const char *)AT(b) + (start)) + (index))
#else
#define B_ELEMENT(type, start, index)                    \
    ((global const type *)((global const char *)b_base + \
                           (b_offset * (uint)sizeof(b_TYPE) + (start) + (uint)(index) * (uint)sizeof(type))))
#endif

#if B_BITS == 16
#define B_WEIGHTS(quad, step, column)                                                                               \
    PASTE(as_, VECTOR(float))                                                                                       \
    (CONVERT_LANES(                                                                                                 \
         uint,                                                                                                      \
         GET_ALIGNED_0(ushort, WIDTH,                                                                               \
                       B_ELEMENT(ushort, 0, B_COLUMN_START(column, args.k) + (4 * (quad) + (step)) * PANEL_WIDTH))) \
     << 16)
#elif B_BITS != 0
#define B_BLOCK(quad, column)                    \
    (B_COLUMN_START(column, args.blocks.count) + \
     (B_BLOCK_SIZE ? (uint)(quad) / (B_BLOCK_SIZE / 4 + !B_BLOCK_SIZE) : 0) * PANEL_WIDTH)
#if B_HALF_SCALES
#define B_SCALES(place) GET_VECTOR_1(1, half, WIDTH, B_ELEMENT(half, args.blocks.scales_start, place))
#else
#define B_SCALES(place) GET_ALIGNED_0(float, WIDTH, B_ELEMENT(float, args.blocks.scales_start, place))
#endif
#if B_ZERO_POINT < 0
#define B_ZERO_POINTS(place) \
    CONVERT_LANES(float, GET_ALIGNED_0(uchar, WIDTH, B_ELEMENT(uchar, args.blocks.zero_points_start, place)))
#else
#define B_ZERO_POINTS(place) (float)B_ZERO_POINT
#endif
#define B_WORDS(quad, column) \
    GET_ALIGNED_0(            \
        uint, WIDTH,          \
        B_ELEMENT(uint, 0, B_COLUMN_START(column, args.blocks.words) + (uint)(quad) / (8 / B_BITS) * PANEL_WIDTH))
#define B_QUAD_WORDS(quad, column) (B_WORDS(quad, column) >> (uint)(quad) % (8 / B_BITS) * 4)
#define B_CODES(quad, step, column) (B_QUAD_WORDS(quad, column) >> (uint)(step)*8 & ((1 << B_BITS) - 1))

/* A vector of columns, in row 4 * quad + step. */
#define B_WEIGHTS(quad, step, column)                                              \
    ((CONVERT_LANES(float, PASTE(as_, VECTOR(int))(B_CODES(quad, step, column))) - \
      B_ZERO_POINTS(B_BLOCK(quad, column))) *                                      \
     B_SCALES(B_BLOCK(quad, column)))

/* The codes at a bit of the words, less their zero points. Each is set into the fraction of a float in which its lowest
 * bit is worth 1, so it needs no shift and no conversion. */
INLINE vec centred_codes(VECTOR(uint) words, int bit, vec zero_points)
{
    const float base = 1 << (23 - bit);

    return PASTE(as_, VECTOR(float))((words & ((1U << B_BITS) - 1) << bit) | as_uint(base)) - (base + zero_points);
}

/* For one row of A, which cannot share the work on a weight among rows. Adds the products of B's rows from 8 * octet
 * on. Those lie in one block, so only their sum is scaled. FACTOR(step) is the element of A. */
#define B_ADD_OCTET(sum, FACTOR, octet, column)                                                      \
    do {                                                                                             \
        const vec zero_points = B_ZERO_POINTS(B_BLOCK(2 * (octet), column));                         \
        vec products = 0;                                                                            \
        FOR_UNROLLED(step, 8) {                                                                      \
            const VECTOR(uint) words = B_WORDS(2 * (octet) + step / 4, column) >> step % 4 / 2 * 16; \
            const int bit = step % 2 * 8 + (B_BITS == 4 ? step / 4 * 4 : 0);                         \
            products += FACTOR(step) * centred_codes(words, bit, zero_points);                       \
        }                                                                                            \
        sum += products * B_SCALES(B_BLOCK(2 * (octet), column));                                    \
    } while (0)
#endif

#define B_HAS_BLOCKS (B_BITS == 4 || B_BITS == 8)
