/* The integer GEMM for GPUs, with a tile in each work-item's registers.
 *
 * With FLOAT_PRODUCTS, B is unpacked less its zero point. Where K is long, EMPTIES_PARTIAL_SUMS moves the float sums to
 * integer ones while they are exact. The other ways multiply whole quads, and take B's zero point into
 * account through the sum of each row of A.
 *
 * Where a work-group shares a patch, that is SHARED_TILES tiles wide, and its work-items split each tile's K. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"
#include "kernels/opencl/quantized/int8_epilogue.cl"
#include "kernels/opencl/quantized/int8_gemm_common.cl"

#define K_SPLITS (LOCAL_SIZE / SHARED_TILES)
#define QUADS ((RUN + 3) / 4)

/* Arm's functions take no mixed signs, so there unsigned activations are moved down by 128. */
#define A_SHIFT (ARM_DOT_PRODUCTS && !A_IS_SIGNED ? 128 : 0)
#define EACH_BYTE 0x01010101U

#if ARM_DOT_PRODUCTS
#ifdef cl_arm_integer_dot_product_int8
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif
#ifdef cl_arm_integer_dot_product_accumulate_int8
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#endif
#endif

INLINE int unpack_activation(uint quad, int byte)
{
    return (a_TYPE)(quad >> 8 * byte);
}

INLINE uint add_dot_product(uint sum, uint activations, int weights)
{
#if ARM_DOT_PRODUCTS && defined(cl_arm_integer_dot_product_accumulate_int8)
    return arm_dot_acc(as_char4(activations), as_char4(weights), as_int(sum));
#elif ARM_DOT_PRODUCTS
    return sum + arm_dot(as_char4(activations), as_char4(weights));
#elif KHR_DOT_PRODUCTS && A_IS_SIGNED
    return sum + dot_4x8packed_ss_int(activations, as_uint(weights));
#elif KHR_DOT_PRODUCTS
    return sum + dot_4x8packed_us_int(activations, as_uint(weights));
#elif PTX_DOT_PRODUCTS && defined(__NVPTX__)
#if A_IS_SIGNED
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(activations), "r"(weights));
#else
    __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(activations), "r"(weights));
#endif
    return sum;
#else
    FOR_UNROLLED(byte, 4)
        sum += unpack_activation(activations, byte) * (char)(weights >> 8 * byte);
    return sum;
#endif
}

INLINE uint4 add_dot_products(uint4 sums, uint activations, int4 weights)
{
    return (uint4)(add_dot_product(sums.x, activations, weights.x), add_dot_product(sums.y, activations, weights.y),
                   add_dot_product(sums.z, activations, weights.z), add_dot_product(sums.w, activations, weights.w));
}

/* QUADS quads of a row of A, from `k` on. */
INLINE uint4 load_quads(INPUT(a), int start, int k, int k_count, int k_stride)
{
#if RUN == 16
    return *(global const uint4 *)ADDRESS(a, start + k);
#elif RUN == 4
    return *(global const uint *)ADDRESS(a, start + k);
#else
    uint quad = 0;

    FOR_UNROLLED(byte, 4)
        quad |= (uint)(uchar)LOAD(a, start + min(k + byte, k_count - 1) * k_stride) << 8 * byte;
    return quad;
#endif
}

KERNEL int8_gemm(uint items, prt_cl_int8_gemm_args args, EPILOGUE_TENSORS, INPUT(a), INPUT(b), INPUT(indirection))
{
#if LOCAL_SIZE == 1
    BEGIN_PATCH(area);
    const int split = 0, first_column = area.column_first, read_column = first_column;
#else
    local uvec shared[TILE_ROWS * TILE_VECTORS][LOCAL_SIZE];
    FIND_GROUP_PATCH(area);
    const uint local_id = get_local_id(0);
    const int split = local_id / SHARED_TILES;
    const int first_column = area.column_first + local_id % SHARED_TILES * TILE_COLUMNS;
    const int read_column = first_column < area.column_end ? first_column : area.column_first;
#endif
    const int channel = area.outer * args.channel_step + read_column;
    const int a_start = LOAD(indirection, 2 * area.outer);
    const int b_start = LOAD(indirection, 2 * area.outer + 1) + read_column;
    const int zero_point = A_ZERO_POINT;
    const uint padding = (uchar)zero_point * EACH_BYTE;
    uvec sums[TILE_ROWS][TILE_VECTORS];
    vec partial_sums[TILE_ROWS][TILE_VECTORS], b_zero_points[TILE_VECTORS];
    uint row_sums[TILE_ROWS];

    FOR_EACH_ACCUMULATOR(row, part) {
        sums[row][part] = row_sums[row] = 0;
        partial_sums[row][part] = 0;
        b_zero_points[part] = TO_FLOAT(PARAMETER(PRT_CL_B_ZERO_POINTS, channel + part * WIDTH));
    }
    NO_UNROLL
    for (int tap = 0; tap < TAPS; tap++) {
        int b_index = b_start + (tap * QUADS_IN_TAP + split * QUADS) * args.quad_stride;
        int starts[TILE_ROWS];
        bool is_inside[TILE_ROWS];

        FOR_UNROLLED(row, TILE_ROWS)
            LOCATE_TAP(is_inside[row], starts[row], a_start, min(area.row_first + row, area.row_end - 1), tap);
        NO_UNROLL
        for (int k = split * 4 * QUADS; k < args.k;) {
            const int end = EMPTIES_PARTIAL_SUMS ? min(k + K_SPLITS * PRT_CL_EXACT_PRODUCTS, args.k) : args.k;

            do {
                uint4 quads[TILE_ROWS];

                FOR_UNROLLED(row, TILE_ROWS) {
                    const uint4 loaded = load_quads(a_base, a_offset, starts[row], k, args.k, args.k_stride);

                    quads[row] = (is_inside[row] ? loaded : (uint4)padding) ^ A_SHIFT * EACH_BYTE;
                }
                FOR_UNROLLED(quad, QUADS) {
                    FOR_UNROLLED(part, TILE_VECTORS) {
                        const ivec weights = LOAD_VECTOR(b, b_index + quad * args.quad_stride + part * WIDTH);
#if FLOAT_PRODUCTS
                        FOR_UNROLLED(byte, 4) {
                            const vec given = TO_FLOAT(unpack_weights(weights, byte));
                            const vec factors = HAS_B_ZERO_POINTS ? given - b_zero_points[part] : given;

                            FOR_UNROLLED(row, TILE_ROWS)
                                partial_sums[row][part] += (float)unpack_activation(quads[row].x, byte) * factors;
                        }
#else
                        FOR_UNROLLED(row, TILE_ROWS)
                            sums[row][part] = add_dot_products(sums[row][part], quads[row].x, weights);
#endif
                    }
                    FOR_UNROLLED(row, TILE_ROWS) {
                        if (HAS_B_ZERO_POINTS && !FLOAT_PRODUCTS)
                            row_sums[row] = add_dot_product(row_sums[row], quads[row].x, EACH_BYTE);
                        quads[row] = quads[row].yzwx;
                    }
                }
                b_index += K_SPLITS * QUADS * args.quad_stride;
            } while ((k += K_SPLITS * 4 * QUADS) < end);
            if (!EMPTIES_PARTIAL_SUMS)
                break;
            FOR_EACH_ACCUMULATOR(row, part) {
                sums[row][part] += WRAPPING(TO_INT(partial_sums[row][part]));
                partial_sums[row][part] = 0;
            }
        }
    }
    FOR_EACH_ACCUMULATOR(row, part) {
        if (FLOAT_PRODUCTS && !EMPTIES_PARTIAL_SUMS)
            sums[row][part] += WRAPPING(TO_INT(partial_sums[row][part]));
        if (HAS_B_ZERO_POINTS && !FLOAT_PRODUCTS)
            sums[row][part] -= row_sums[row] * WRAPPING(PARAMETER(PRT_CL_B_ZERO_POINTS, channel + part * WIDTH));
    }

#if LOCAL_SIZE > 1
    FOR_EACH_ACCUMULATOR(row, part)
        shared[row * TILE_VECTORS + part][local_id] = sums[row][part];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (split != 0)
        return;
    NO_UNROLL
    for (uint other = local_id + SHARED_TILES; other < LOCAL_SIZE; other += SHARED_TILES)
        FOR_EACH_ACCUMULATOR(row, part)
            sums[row][part] += shared[row * TILE_VECTORS + part][other];
#endif

    FOR_UNROLLED(part, TILE_VECTORS) {
        const int column = first_column + part * WIDTH;
        const int place = area.outer * args.output_step + area.row_first * args.output_stride + column;
        const uvec correction = CORRECTION(channel + part * WIDTH, b_start + part * WIDTH, zero_point - A_SHIFT);
        BEGIN_EPILOGUE(channel + part * WIDTH);

        FOR_UNROLLED(row, TILE_ROWS)
            if (area.row_first + row < area.row_end && column < area.column_end)
                STORE_ROW_SUM(area.row_first + row, b_start + part * WIDTH, place + row * args.output_stride,
                              sums[row][part] + correction, area.column_end - column);
    }
}
