/* What the two exact GEMMs of 8-bit activations A and packed weights B share; see int8_pack.cl. A tile is TILE_ROWS by
 * TILE_VECTORS vectors, and a patch's outer position is the group. A is read in place, and never less its zero point:
 *
 *     sum of (a - a_zero) * (b - b_zero)  =  sum of a * (b - b_zero)  -  a_zero * sum of (b - b_zero)
 *
 * A tap in the padding reads as A's zero point. RUN consecutive elements of a row of A can be loaded at once; if it is
 * 1, they may have any stride.
 *
 * `indirection` begins with two offsets for each group: where it starts in A and in B. With WINDOW_AXES, a record for
 * each tap follows, and then one for each row. A record is an offset in A, and a position along each axis. A row's and
 * a tap's add up to where they meet. Without WINDOW_AXES there is one tap, and the rows are evenly spaced. */

typedef struct prt_cl_int8_gemm_args {
    prt_cl_patches patches; /* over one group's N, and M */
    int taps, k;
    int row_stride, k_stride;        /* of A */
    int column_stride, quad_stride;  /* of B; the first is for the columns at which a CPU's panels begin */
    int output_stride, output_step;  /* from row to row, and from group to group */
    int channel_step;                /* of the parameters, from group to group */
    int tap_records, row_records;    /* where they begin */
    unsigned sides[PRT_CL_MAX_AXES]; /* the input's length along each of the window's axes */
    prt_cl_int8_epilogue_args epilogue;
} prt_cl_int8_gemm_args;

typedef VECTOR(int) ivec;
typedef VECTOR(uint) uvec;

#define TILE_COLUMNS (TILE_VECTORS * WIDTH)
#define TAPS (WINDOW_AXES ? args.taps : 1)
#define QUADS_IN_TAP ((args.k + 3) >> 2)
#define FOR_EACH_ACCUMULATOR(row, part) \
    FOR_UNROLLED(row, TILE_ROWS)        \
        FOR_UNROLLED(part, TILE_VECTORS)

#define TAP_RECORD(tap, field) LOAD(indirection, args.tap_records + (tap) * (1 + WINDOW_AXES) + (field))
#define ROW_RECORD(row, field) LOAD(indirection, args.row_records + (row) * (1 + WINDOW_AXES) + (field))

/* Sets whether a row's tap is inside the input, and where it begins there. One that is not gets a harmless place. */
#define LOCATE_TAP(is_inside, start, group_start, row, tap)                                                \
    do {                                                                                                   \
        is_inside = true;                                                                                  \
        FOR_UNROLLED(axis, WINDOW_AXES)                                                                    \
            is_inside &= (uint)(ROW_RECORD(row, 1 + axis) + TAP_RECORD(tap, 1 + axis)) < args.sides[axis]; \
        start = WINDOW_AXES ? ROW_RECORD(row, 0) + TAP_RECORD(tap, 0) : (row)*args.row_stride;             \
        start = (group_start) + (is_inside ? start : 0);                                                   \
    } while (0)

/* One of the four weights of each quad. */
INLINE ivec unpack_weights(ivec quads, int byte)
{
    return PASTE(as_, VECTOR(int))(PASTE(as_, VECTOR(uint))(quads) << (24 - 8 * byte)) >> 24;
}

/* Sums wrap, because only the whole formula is known to fit 32 bits. */
#define WRAPPING(value) PASTE(as_, VECTOR(uint))(value)
#define SIGNED(value) PASTE(as_, VECTOR(int))(value)

/* `b_index` is that of the columns' first quad. */
#define WEIGHT_SUMS(b_index) WRAPPING(LOAD_VECTOR(b, (b_index) + TAPS * QUADS_IN_TAP * args.quad_stride))

/* As STORE_SUM, for a row of a GEMM. */
#if HAS_ROW_RANGES
#define STORE_ROW_SUM(row, b_index, place, sum, lanes)                                                            \
    do {                                                                                                          \
        const float row_scale = LOAD(a_scale, row);                                                               \
        const ivec corrected = SIGNED((sum) - (uint)LOAD(a_zero_point, row) * WEIGHT_SUMS(b_index));              \
                                                                                                                  \
        CHECK_SCALE(row_scale);                                                                                   \
        STORE_LANES(output, place, multiply_then_add(TO_FLOAT(corrected), multiplier *row_scale, addend), lanes); \
    } while (0)
#else
#define STORE_ROW_SUM(row, b_index, place, sum, lanes) STORE_SUM(place, SIGNED(sum), lanes)
#endif

/* The bias, and the term for A's zero point. */
#define CORRECTION(channel, b_index, zero_point) \
    (WRAPPING(PARAMETER(PRT_CL_BIASES, channel)) - (uint)(zero_point)*WEIGHT_SUMS(b_index))
