/* What every kernel is written with. A launch has a number of items, which are units of work: an element, a patch of a
 * tensor, or a whole row. The host defines, in front of this file:
 *
 *   WIDTH                 elements in a vector: 1, 4, 8 or 16
 *   GROUP_SIZE            work-items in a work-group that shares an item; 0 where its size is free
 *   LOCAL_SIZE            work-items that share an item: 1 or GROUP_SIZE
 *   CHUNK_ITEMS           consecutive items that one work-item takes in FOR_EACH_ITEM
 *   ON_CPU                whether a work-item is a whole core's task
 *   DIVIDES_EXACTLY       whether the device's division is correctly rounded
 *   HAS_FMA               whether it has fused multiply-add in hardware (CL_FP_FMA); fma() is slow or absent otherwise
 *   HAS_INT64             whether it has 64-bit integers
 *   NUMBER                the type of the arithmetic, unless it is float
 *   BITS                  for an integer NUMBER, the unsigned type in which it wraps
 *   name_TYPE, name_HALF  how each tensor is stored, and whether that is as halves
 *   name_ALIGNED          whether every vector that is loaded or stored there is whole, and aligned to its size
 *
 * A vector load may read past the end of a tensor, into its slack. Those lanes are never stored.
 *
 * Kernels use no vectors of 3, and build a vector from single lanes, not from shorter vectors. Those would be shuffles
 * with undefined lanes, on which Oclgrind 21.10 crashes when it tracks uninitialised values. */

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define FOR_UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define INLINE static inline __attribute__((always_inline))

#if GROUP_SIZE == 0
#define KERNEL kernel void
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#endif

/* A tensor is two parameters: its buffer, and the offset of its first element there. */
#define INPUT(name) global const name##_TYPE *restrict name##_base, uint name##_offset
#define OUTPUT(name) global name##_TYPE *name##_base, uint name##_offset
#define AT(name) (name##_base + name##_offset)

/* A GPU adds and shifts 64-bit numbers in several instructions. A buffer has less than 4 GiB, so there a distance in
 * bytes is worked out in 32 bits. */
#if ON_CPU
#define ADVANCED(name, pointer, distance) ((pointer) + (distance))
#define ADDRESS(name, index) (AT(name) + (index))
#else
#define ADVANCED(name, pointer, distance) \
    ((global name##_TYPE *)((global char *)(pointer) + (uint)(distance) * (uint)sizeof(name##_TYPE)))
#define ADDRESS(name, index) ADVANCED(name, name##_base, name##_offset + (uint)(index))
#endif

#define FOR_EACH_ITEM(item)                                                                             \
    for (uint item = (uint)get_global_id(0) * CHUNK_ITEMS, item##_end = min(item + CHUNK_ITEMS, items); \
         item < item##_end; item++)

/* A launch with several rounds is enqueued once for each, and keeps its state in the workspace. The range's offset in
 * its second dimension tells which this is. FOR_ROUND takes this round's `span` passes of a loop over [0, count). */
#define ROUND ((int)get_global_id(1))
#define FOR_ROUND(pass, count, span) \
    for (int pass = ROUND * (span), pass##_end = min(pass + (span), (count)); pass < pass##_end; pass++)

/* OpenCL's own prefetch does nothing on CPU drivers. */
#if ON_CPU && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define PREFETCH(address) (void)(address)
#endif

/* ---- Types ---- */

#if WIDTH == 1
#define VECTOR(type) type
#else
#define VECTOR(type) PASTE(type, WIDTH)
#endif

#ifdef NUMBER
#define IS_REAL 0
#else
#define IS_REAL 1
#define NUMBER float
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#endif

typedef VECTOR(NUMBER) vec;

/* Holds an index of any type that the device has. */
#if HAS_INT64
typedef long wide_index;
#else
typedef int wide_index;
#endif

/* What loading an element of the tensor gives. */
#define VALUE_OF(name) PASTE(VALUE_OF_, name##_HALF)(name##_TYPE)
#define VALUE_OF_0(type) type
#define VALUE_OF_1(type) float

/* ---- Loads and stores ---- */

/* GET and PUT move `count` elements through a pointer, and convert them if `is_half`. */
#define vload1(offset, pointer) ((pointer)[offset])
#define vstore1(value, offset, pointer) (pointer)[offset] = (value)
#define vload_half1 vload_half
#define vstore_half1 vstore_half
#define GET_0(count, pointer) vload##count(0, pointer)
#define GET_1(count, pointer) vload_half##count(0, pointer)
#define PUT_0(count, pointer, value) vstore##count(value, 0, pointer)
#define PUT_1(count, pointer, value) vstore_half##count(value, 0, pointer)
#define GET(is_half, count, pointer) PASTE(GET_, is_half)(count, pointer)
#define PUT(is_half, count, pointer, value) PASTE(PUT_, is_half)(count, pointer, value)

/* vloadn promises only an element's alignment, and some compilers make it a load for each element. These move an
 * aligned vector of `type` at once. */
#define GET_ALIGNED_0(type, count, pointer) (*(global const PASTE(type, count) *)(pointer))
#define PUT_ALIGNED_0(type, count, pointer, value) *(global PASTE(type, count) *)(pointer) = (value)

/* NVIDIA's compiler moves even an aligned vector of halves one element at a time, so there it is moved as bits. */
#if defined(__NV_CL_C_VERSION) && WIDTH == 4
INLINE float4 load_aligned_halves(global const half *pointer)
{
    const ushort4 bits = *(global const ushort4 *)pointer;

    return vload_half4(0, (const half *)&bits);
}

INLINE void store_aligned_halves(global half *pointer, float4 value)
{
    ushort4 bits;

    vstore_half4(value, 0, (half *)&bits);
    *(global ushort4 *)pointer = bits;
}

#define GET_ALIGNED_1(type, count, pointer) GET_ALIGNED_HALVES_##count(pointer)
#define GET_ALIGNED_HALVES_2(pointer) vloada_half2(0, pointer)
#define GET_ALIGNED_HALVES_4(pointer) load_aligned_halves(pointer)
#define PUT_ALIGNED_1(type, count, pointer, value) store_aligned_halves(pointer, value)
#else
#define GET_ALIGNED_1(type, count, pointer) vloada_half##count(0, pointer)
#define PUT_ALIGNED_1(type, count, pointer, value) vstorea_half##count(value, 0, pointer)
#endif

/* Mali and Intel can load any vector at once, which a packed struct lets them do. */
#if ON_CPU || WIDTH == 1
#define GET_UNALIGNED_0(type, count, pointer) GET_0(count, pointer)
#else
#define PACKED(type, count)                                 \
    struct __attribute__((packed, aligned(sizeof(type)))) { \
        PASTE(type, count) lanes;                           \
    }
#define GET_UNALIGNED_0(type, count, pointer) (((global const PACKED(type, count) *)(pointer))->lanes)
#endif
#define GET_UNALIGNED_1(type, count, pointer) GET_1(count, pointer)

#define GET_VECTOR_0(is_half, type, count, pointer) PASTE(GET_UNALIGNED_, is_half)(type, count, pointer)
#define GET_VECTOR_1(is_half, type, count, pointer) PASTE(GET_ALIGNED_, is_half)(type, count, pointer)
#define PUT_VECTOR_0(is_half, type, count, pointer, value) PUT(is_half, count, pointer, value)
#define PUT_VECTOR_1(is_half, type, count, pointer, value) PASTE(PUT_ALIGNED_, is_half)(type, count, pointer, value)

/* These take the name of a tensor, and a pointer into it. */
#define GET_VECTOR(name, pointer) PASTE(GET_VECTOR_, name##_ALIGNED)(name##_HALF, name##_TYPE, WIDTH, pointer)
#define PUT_VECTOR(name, pointer, value) \
    PASTE(PUT_VECTOR_, name##_ALIGNED)(name##_HALF, name##_TYPE, WIDTH, pointer, value)

/* These take the name of a tensor, and an index in elements. */
#define LOAD(name, index) GET(name##_HALF, 1, ADDRESS(name, index))
#define LOAD_VECTOR(name, index) GET_VECTOR(name, ADDRESS(name, index))
#define STORE(name, index, value) PUT(name##_HALF, 1, ADDRESS(name, index), value)

/* A partial vector is stored as pieces of 8, 4, 2 and 1 lanes, one for each bit of `lanes_left`. PUT_PIECE stores the
 * lower half of `whole` if that bit is set, and leaves in part8, part4 or part2 the half that comes next. */
#define PUT_PIECE(is_half, type, size, whole)        \
    PASTE(type, size) part##size = whole.lo;         \
    if (lanes_left & size) {                         \
        PUT(is_half, size, store_place, part##size); \
        store_place += size;                         \
        part##size = whole.hi;                       \
    }
#define PUT_PART_1(is_half, type, whole)
#define PUT_PART_4(is_half, type, whole) \
    PUT_PIECE(is_half, type, 2, whole)   \
    if (lanes_left & 1)                  \
        PUT(is_half, 1, store_place, part2.x);
#define PUT_PART_8(is_half, type, whole) PUT_PIECE(is_half, type, 4, whole) PUT_PART_4(is_half, type, part4)
#define PUT_PART_16(is_half, type, whole) PUT_PIECE(is_half, type, 8, whole) PUT_PART_8(is_half, type, part8)
#define PUT_PART(is_half, type, whole) PASTE(PUT_PART_, WIDTH)(is_half, type, whole)

/* Defined as 1 where a row may end in a partial vector even in an aligned tensor. */
#ifndef RAGGED
#define RAGGED 0
#endif

/* Stores the first `count` lanes, or all of them if `count` is larger. */
#define STORE_LANES(name, index, value, count)                                  \
    do {                                                                        \
        global name##_TYPE *store_place = ADDRESS(name, index);                 \
        const VECTOR(VALUE_OF(name)) store_value = (value);                     \
        const int lanes_left = (count);                                         \
        if (WIDTH == 1 || (name##_ALIGNED && !RAGGED) || lanes_left >= WIDTH) { \
            PUT_VECTOR(name, store_place, store_value);                         \
        } else {                                                                \
            PUT_PART(name##_HALF, VALUE_OF(name), store_value)                  \
        }                                                                       \
    } while (0)

/* ---- Arithmetic ---- */

/* Ways to combine two values. All of them pass on a NaN. */
#define LARGER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define WRAPPED_SUM(a, b) ((BITS)(a) + (BITS)(b))
#define WRAPPED_PRODUCT(a, b) ((BITS)(a) * (BITS)(b))

/* For where there is no NaN, or something else passes it on. */
#define LARGER_NUMBER(a, b) ((a) > (b) ? (a) : (b))

/* A compiler may leave a long loop rolled, and an array that it indexes then lies in private memory. Such a loop can
 * instead shift the array's last element out in each pass, by exchanging it with every element in turn. */
#define EXCHANGE(type, a, b)      \
    do {                          \
        const type exchanged = a; \
        a = b;                    \
        b = exchanged;            \
    } while (0)

#define CONVERT_LANES(type, value) PASTE(convert_, VECTOR(type))(value)

/* The device's own division, which may be a few units in the last place out. A test puts a worse one here. */
#ifndef ROUGH_QUOTIENT
#define ROUGH_QUOTIENT(dividend, divisor) ((dividend) / (divisor))
#endif

/* The two results of frexp, which would return one of them through private memory. */
INLINE VECTOR(int) normalised_bits(VECTOR(float) x)
{
    return PASTE(as_, VECTOR(int))(fabs(x) < FLT_MIN ? x * 0x1p24f : x);
}

INLINE VECTOR(int) exponent_of(VECTOR(float) x)
{
    return (normalised_bits(x) >> 23 & 0xff) - (fabs(x) < FLT_MIN ? (VECTOR(int))(126 + 24) : 126);
}

INLINE VECTOR(float) fraction_of(VECTOR(float) x)
{
    const VECTOR(int) bits = normalised_bits(x);

    return isnormal(PASTE(as_, VECTOR(float))(bits)) ? PASTE(as_, VECTOR(float))((bits & ~(0xff << 23)) | 126 << 23)
                                                     : x;
}

/* The correctly rounded quotients, for results that may select something. Only a subnormal one is rounded twice.
 *
 * This divides the significands as integers of 24 bits, and corrects the device's estimate by its remainder. That is
 * small, so it is exact although its terms wrap. Nothing rests on fma, or on how the compiler contracts expressions. */
INLINE VECTOR(float) exact_quotients(VECTOR(float) dividend, VECTOR(float) divisor)
{
#if DIVIDES_EXACTLY
    return ROUGH_QUOTIENT(dividend, divisor);
#else
    const VECTOR(int) x_exponent = exponent_of(dividend), y_exponent = exponent_of(divisor);
    const VECTOR(float) fraction = fraction_of(dividend), y = fraction_of(divisor);
    const VECTOR(float) x = fabs(fraction) < fabs(y) ? 2 * fraction : fraction;
    const VECTOR(int) exponent = x_exponent - y_exponent - (fabs(fraction) < fabs(y) ? (VECTOR(int))24 : 23);
    const VECTOR(float) inverse = ROUGH_QUOTIENT(1, y), rough = x * inverse;
    const VECTOR(uint) whole_x = CONVERT_LANES(uint, fabs(x) * 0x1p24f) << 23;
    const VECTOR(uint) whole_y = CONVERT_LANES(uint, fabs(y) * 0x1p24f);
    const VECTOR(uint) estimate = CONVERT_LANES(uint, fabs(rough) * 0x1p23f);
    const VECTOR(int) rest = PASTE(as_, VECTOR(int))(whole_x - estimate * whole_y);
    const VECTOR(float) steps = floor(CONVERT_LANES(float, rest) * fabs(inverse) * 0x1p-24f);
    const VECTOR(float) below = CONVERT_LANES(float, estimate) + steps;

    /* The quotient is now within a sliver of [below, below + 1], and it is never half-way. */
    const VECTOR(int) past_half = 2 * rest - (2 * CONVERT_LANES(int, steps) + 1) * CONVERT_LANES(int, whole_y);

    return isnormal(rough) ? ldexp(copysign(past_half > 0 ? below + 1 : below, rough), exponent) : rough;
#endif
}

INLINE float exact_quotient(float dividend, float divisor)
{
#if WIDTH == 1
    return exact_quotients(dividend, divisor);
#else
    return exact_quotients(dividend, divisor).x;
#endif
}

/* ---- Finding a work-item's share ---- */

/* Returns the coordinate along the innermost axis, of `length`, and leaves in `position` that among the other axes. */
INLINE int take_coordinate(uint *position, uint length)
{
    const uint rest = *position / length, coordinate = *position - rest * length;

    *position = rest;
    return coordinate;
}

/* A rectangle of the two innermost axes, and its flat position among the axes outside them. */
typedef struct patch {
    int column_first, column_end, row_first, row_end;
    uint outer;
} patch;

/* Declares a patch of `args.patches`. A function would take that record by value, and so through private memory. */
#define DECLARE_PATCH(area, across, down, position)                                            \
    patch area;                                                                                \
    area.column_first = (uint)(across)*args.patches.column_span;                               \
    area.column_end = min(area.column_first + args.patches.column_span, args.patches.columns); \
    area.row_first = (uint)(down)*args.patches.row_span;                                       \
    area.row_end = min(area.row_first + args.patches.row_span, args.patches.rows);             \
    area.outer = (position)

/* Declares the patch that the work-group shares. */
#define FIND_GROUP_PATCH(area)                                                        \
    uint area##_position = (uint)get_global_id(0) / GROUP_SIZE;                       \
    const int area##_across = take_coordinate(&area##_position, args.patches.across); \
    const int area##_down = take_coordinate(&area##_position, args.patches.down);     \
    DECLARE_PATCH(area, area##_across, area##_down, area##_position)

/* Declares the work-item's patch of `args.patches`, or returns. The range's dimensions are the columns, the rows and
 * the `items` outer positions, so finding it takes no division. */
#define BEGIN_PATCH(area)                                                                                 \
    if (((uint)get_global_id(0) >= args.patches.across) | ((uint)get_global_id(1) >= args.patches.down) | \
        ((uint)get_global_id(2) >= items))                                                                \
        return;                                                                                           \
    DECLARE_PATCH(area, get_global_id(0), get_global_id(1), get_global_id(2))

/* A GPU's patches are one step high and wide. There the body runs exactly once, so that no loop is compiled. */
#if ON_CPU
#define FOR_STEPS(position, first, end, step) for (int position = (first); position < (end); position += (step))
#else
#define FOR_STEPS(position, first, end, step) \
    for (int position = (first), position##_once = 0; position##_once < 1; position##_once++)
#endif
#define FOR_ROWS(row, area) FOR_STEPS(row, (area).row_first, (area).row_end, 1)
#define FOR_COLUMNS(column, area) FOR_STEPS(column, (area).column_first, (area).column_end, WIDTH)

/* ---- Faults ---- */

/* The parameters of a kernel that checks its data: the record, and the number by which it names its node there. */
#define FAULT global prt_cl_fault_record *fault, uint fault_token

/* Only the first fault is kept. The high word is shifted in two steps, because the value may have only 32 bits. */
INLINE void flag_fault(FAULT, wide_index value, uint limit)
{
    if (atomic_cmpxchg((volatile global uint *)&fault->token, 0, fault_token) != 0)
        return;
    fault->value_low = (uint)value;
    fault->value_high = (uint)(value >> 31 >> 1);
    fault->limit = limit;
}

/* The position in [0, length) that an index names, or -1. */
INLINE int resolve_index(wide_index index, int length, bool wraps)
{
    const int narrow = (int)index;
    const int position = narrow < 0 && wraps ? narrow + length : narrow;

    return narrow == index && (uint)position < length ? position : -1;
}
