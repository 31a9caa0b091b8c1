/* The factors of a convolution's or a GEMM's products: where they are read from, and the type in which they multiply.
 *
 * With name_IMAGE, a tensor is read through an image, a pixel of four elements at a time. With HALF_ARITHMETIC, factors
 * and their partial sums are halves, and at most PRT_CL_HALF_TERMS products are added before the sum moves to float.
 * Both need a WIDTH of 4. */

#if HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half factor;
typedef half4 factors;

/* These convert lane by lane, because not every driver's library has convert_ for halves. */
INLINE half4 narrowed(float4 value)
{
    return (half4)((half)value.x, (half)value.y, (half)value.z, (half)value.w);
}

INLINE float4 widened(half4 value)
{
    return (float4)((float)value.x, (float)value.y, (float)value.z, (float)value.w);
}

#define GET_FACTOR(name, pointer) ((half) * (pointer))
#define GET_FACTORS_0(name, pointer) PASTE(GET_HALVES_, name##_HALF)(name, pointer)
#define GET_FACTORS_1(name, pixel) read_imageh(name##_base, (int)(pixel))
#define GET_HALVES_0(name, pointer) narrowed(GET_VECTOR(name, pointer))
#define GET_HALVES_1(name, pointer) PASTE(GET_VECTOR_, name##_ALIGNED)(0, half, 4, pointer)
#else
typedef float factor;
typedef vec factors;

#define widened(value) (value)
#define GET_FACTOR(name, pointer) GET(name##_HALF, 1, pointer)
#define GET_FACTORS_0(name, pointer) GET_VECTOR(name, pointer)
#define GET_FACTORS_1(name, pixel) read_imagef(name##_base, (int)(pixel))
#endif

/* Intel's compiler contracts no expression in half. */
#if HALF_ARITHMETIC && defined(cl_intel_subgroups)
#define MULTIPLY_ADD(a, b, sum) fma((half4)(a), b, sum)
#else
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

/* Declares such a tensor as a parameter. */
#define FACTOR_INPUT(name) PASTE(FACTOR_INPUT_, name##_IMAGE)(name)
#define FACTOR_INPUT_0(name) INPUT(name)
#define FACTOR_INPUT_1(name) read_only image1d_buffer_t name##_base, uint name##_offset

/* A cursor is a place in the tensor: a pointer, or a pixel's number. A distance is in elements. */
#define CURSOR(name) PASTE(CURSOR_, name##_IMAGE)(name)
#define CURSOR_0(name) global const name##_TYPE *
#define CURSOR_1(name) uint
#define CURSOR_AT(name, index) PASTE(CURSOR_AT_, name##_IMAGE)(name, index)
#define CURSOR_AT_0(name, index) ADDRESS(name, index)
#define CURSOR_AT_1(name, index) ((name##_offset + (uint)(index)) / 4)
#define CURSOR_AFTER(name, cursor, distance) PASTE(CURSOR_AFTER_, name##_IMAGE)(name, cursor, distance)
#define CURSOR_AFTER_0(name, cursor, distance) ADVANCED(name, cursor, distance)
#define CURSOR_AFTER_1(name, cursor, distance) ((cursor) + (uint)(distance) / 4)

/* A vector of factors at a cursor, and at an index. */
#define GET_FACTORS(name, cursor) PASTE(GET_FACTORS_, name##_IMAGE)(name, cursor)
#define LOAD_FACTORS(name, index) GET_FACTORS(name, CURSOR_AT(name, index))
