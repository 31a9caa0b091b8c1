/* The integer GEMM for CPUs, which multiplies in floats. A patch is one tile high and up to SHARED_TILES wide. Its
 * rows of A are converted PRT_CL_EXACT_PRODUCTS elements at a time, into a buffer that all of those tiles then read. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"
#include "kernels/opencl/quantized/int8_epilogue.cl"
#include "kernels/opencl/quantized/int8_gemm_common.cl"

/* A vector is written whole, so a row has room for one more. */
#define BUFFER_ROW (PRT_CL_EXACT_PRODUCTS + WIDTH)

/* Converts `count` elements of a row of A, a multiple of 4, from `first` on. */
INLINE void convert_run(float *target, INPUT(a), int start, int first, int count, int k_count, int k_stride)
{
#if RUN == 1
    NO_UNROLL
    for (int i = 0; i < count; i += 4) {
        const int4 at = start + min(first + i + (int4)(0, 1, 2, 3), (int4)(k_count - 1)) * k_stride;

        PUT(0, 4, target + i, convert_float4((int4)(LOAD(a, at.x), LOAD(a, at.y), LOAD(a, at.z), LOAD(a, at.w))));
    }
#else
    NO_UNROLL
    for (int i = 0; i < count; i += WIDTH)
        PUT(0, WIDTH, target + i, TO_FLOAT(LOAD_VECTOR(a, start + first + i)));
#endif
}

/* Adds the products of the buffer's first `count` columns and a panel of B to a tile's sums. A single row waits for
 * memory, so it prefetches the next panel. */
INLINE void multiply(uvec *sums, const float *buffer, int count, global const int *panel, int panel_size,
                     global const int *zero_points)
{
    vec partial_sums[TILE_ROWS][TILE_VECTORS], b_zero_points[TILE_VECTORS];

    FOR_EACH_ACCUMULATOR(row, part) {
        partial_sums[row][part] = 0;
        b_zero_points[part] = HAS_B_ZERO_POINTS ? TO_FLOAT(GET(0, WIDTH, zero_points + part * WIDTH)) : 0;
    }
    NO_UNROLL
    for (const float *end = buffer + count; buffer < end; buffer += 4, panel += TILE_COLUMNS) {
        FOR_UNROLLED(part, TILE_ROWS == 1 ? TILE_VECTORS : 0)
            PREFETCH((size_t)panel + (panel_size + part * WIDTH) * sizeof(int));
        FOR_UNROLLED(byte, 4) {
            FOR_UNROLLED(part, TILE_VECTORS) {
                const ivec quads = GET(0, WIDTH, panel + part * WIDTH);
                const vec factors = TO_FLOAT(unpack_weights(quads, byte)) - b_zero_points[part];

                FOR_UNROLLED(row, TILE_ROWS)
                    partial_sums[row][part] += buffer[row * BUFFER_ROW + byte] * factors;
            }
        }
    }
    FOR_EACH_ACCUMULATOR(row, part)
        sums[part * TILE_ROWS + row] += WRAPPING(TO_INT(partial_sums[row][part]));
}

KERNEL int8_gemm_cpu(uint items, prt_cl_int8_gemm_args args, EPILOGUE_TENSORS, INPUT(a), INPUT(b), INPUT(indirection))
{
    BEGIN_PATCH(area);
    const int channel = area.outer * args.channel_step + area.column_first;
    const int columns = area.column_end - area.column_first, padded_k = 4 * QUADS_IN_TAP;
    const int a_start = LOAD(indirection, 2 * area.outer);
    const int b_start = LOAD(indirection, 2 * area.outer + 1) + area.column_first * args.column_stride;
    const int zero_point = A_ZERO_POINT;
    float buffer[TILE_ROWS * BUFFER_ROW] __attribute__((aligned(64)));
    uvec sums[SHARED_TILES * TILE_VECTORS * TILE_ROWS];

    for (int column = 0; column < columns; column += TILE_COLUMNS)
        FOR_EACH_ACCUMULATOR(row, part)
            sums[(column / WIDTH + part) * TILE_ROWS + row] = CORRECTION(
                channel + column + part * WIDTH, b_start + column * args.column_stride + part * WIDTH, zero_point);
    for (int tap = 0, k = 0, b_index = b_start; tap < TAPS; b_index += PRT_CL_EXACT_PRODUCTS / 4 * TILE_COLUMNS) {
        int filled = 0;

        while (tap < TAPS && filled < PRT_CL_EXACT_PRODUCTS) {
            const int count = min(padded_k - k, PRT_CL_EXACT_PRODUCTS - filled);

            NO_UNROLL
            for (int row = 0; row < TILE_ROWS; row++) {
                float *target = buffer + row * BUFFER_ROW + filled;
                bool is_inside;
                int start;

                LOCATE_TAP(is_inside, start, a_start, min(area.row_first + row, area.row_end - 1), tap);
                if (is_inside)
                    convert_run(target, a_base, a_offset, start, k, count, args.k, args.k_stride);
                NO_UNROLL
                for (int i = 0; !is_inside && i < count; i += WIDTH)
                    PUT(0, WIDTH, target + i, (vec)zero_point);
            }
            filled += count;
            k = k + count == padded_k ? 0 : k + count;
            tap += k == 0;
        }
        for (int column = 0; column < columns; column += TILE_COLUMNS)
            multiply(sums + column / WIDTH * TILE_ROWS, buffer, filled,
                     ADDRESS(b, b_index + column * args.column_stride), TILE_COLUMNS * args.column_stride,
                     ADDRESS(parameters, PRT_CL_B_ZERO_POINTS * args.epilogue.parameter_stride + channel + column));
    }
    for (int column = 0; column < columns; column += WIDTH) {
        const int place = area.outer * args.output_step + area.row_first * args.output_stride + area.column_first;
        BEGIN_EPILOGUE(channel + column);

        NO_UNROLL
        for (int row = 0; row < area.row_end - area.row_first; row++)
            STORE_ROW_SUM(area.row_first + row,
                          b_start + (column - column % TILE_COLUMNS) * args.column_stride + column % TILE_COLUMNS,
                          place + row * args.output_stride + column, sums[column / WIDTH * TILE_ROWS + row],
                          columns - column);
    }
}
