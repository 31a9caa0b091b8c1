/* An exact GEMM of A, activations less their zero point, and B, 8-bit weights. A work-item computes a tile of TILE_ROWS
 * by TILE_VECTORS vectors, and the patch's outer position is the group.
 *
 * Most GPUs multiply floats much faster than integers. A product is at most 255 * 255, so a float holds the sum of 256
 * of them exactly. Such partial sums are then added to integer accumulators.
 *
 * With DEPTHWISE, each column has activations of its own. An average pool is that without HAS_WEIGHTS.
 *
 * The indirection buffer has an offset in A for each row, then one for each tap, and then two for each group: where it
 * begins in A and in B. `parameters` has the arrays of prt_cl_channel_parameter; for a pool, each row's multiplier. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

typedef struct prt_cl_int8_gemm_args {
    prt_cl_patches patches; /* over one group's N, and M */
    int taps, k;
    int b_stride, output_stride;   /* from row to row */
    int output_step, channel_step; /* from group to group */
    int parameter_stride;          /* from one array of parameters to the next */
    prt_cl_quantization result;
} prt_cl_int8_gemm_args;

#define EXACT_PRODUCTS 256
#define FOR_EACH_ACCUMULATOR(row, part) \
    FOR_UNROLLED(row, TILE_ROWS)        \
        FOR_UNROLLED(part, TILE_VECTORS)
#define PARAMETER(which, part) LOAD_VECTOR(parameters, (which)*args.parameter_stride + channel + (part)*WIDTH)
#define AS_FLOAT(value) PASTE(as_, VECTOR(float))(value)

KERNEL int8_gemm(uint items, prt_cl_int8_gemm_args args, OUTPUT(output), INPUT(a), INPUT(b), INPUT(indirection),
                 INPUT(parameters), INPUT(scale), FAULT)
{
    BEGIN_PATCH(area);
    const int channel = area.outer * args.channel_step + area.column_first;
    global const int *taps = AT(indirection) + args.patches.rows;
    global const int *group_offsets = taps + args.taps + 2 * area.outer;
    int row_offsets[TILE_ROWS];
    int b_index = group_offsets[1] + area.column_first;
    int pending = 0; /* the products in each partial sum */
    vec partial[TILE_ROWS][TILE_VECTORS], b_zero_points[TILE_VECTORS];
    VECTOR(int) accumulators[TILE_ROWS][TILE_VECTORS];

    FOR_EACH_ACCUMULATOR(row, part) {
        row_offsets[row] = group_offsets[0] + LOAD(indirection, min(area.row_first + row, area.row_end - 1)) +
                           (DEPTHWISE ? area.column_first : 0);
        b_zero_points[part] = HAS_WEIGHTS ? TO_FLOAT(PARAMETER(PRT_CL_B_ZERO_POINTS, part)) : 0;
        accumulators[row][part] = HAS_WEIGHTS ? PARAMETER(PRT_CL_BIASES, part) : 0;
        partial[row][part] = 0;
    }
    for (int tap = 0; tap < args.taps; tap++) {
        for (int first = 0; first < args.k; first += EXACT_PRODUCTS) {
            const int count = DEPTHWISE ? 1 : min(args.k - first, EXACT_PRODUCTS);
            const int offset = taps[tap] + first;

            if (pending + count > EXACT_PRODUCTS) {
                FOR_EACH_ACCUMULATOR(row, part) {
                    accumulators[row][part] += TO_INT(partial[row][part]);
                    partial[row][part] = 0;
                }
                pending = 0;
            }
            pending += count;
            for (int a_index = offset; a_index < offset + count; a_index++, b_index += args.b_stride) {
                vec factors[TILE_VECTORS];

                FOR_UNROLLED(part, TILE_VECTORS)
                    factors[part] =
                        HAS_WEIGHTS ? TO_FLOAT(LOAD_VECTOR(b, b_index + part * WIDTH)) - b_zero_points[part] : 1;
                FOR_EACH_ACCUMULATOR(row, part) {
                    const vec value = DEPTHWISE ? LOAD_VECTOR(a, row_offsets[row] + a_index)
                                                : (vec)LOAD(a, row_offsets[row] + a_index);

                    partial[row][part] += value * factors[part];
                }
            }
        }
    }

    const float a_scale = SCALE_IS_DATA ? LOAD(scale, 0) : 1;

    if (CHECKS_SCALE)
        check_scale(fault, fault_token, a_scale);
    FOR_EACH_ACCUMULATOR(row, part) {
        const int column = area.column_first + part * WIDTH, room = area.column_end - column;
        const int place = area.outer * args.output_step + (area.row_first + row) * args.output_stride + column;
        const VECTOR(int) sum = accumulators[row][part] + TO_INT(partial[row][part]);

        if (area.row_first + row >= area.row_end || room <= 0)
            continue;
#if STORES_INT32
        STORE_LANES(output, place, sum, room);
#else
#if HAS_WEIGHTS
        const vec multiplier = AS_FLOAT(PARAMETER(PRT_CL_MULTIPLIERS, part)) * a_scale;
        const vec value = TO_FLOAT(sum) * multiplier + AS_FLOAT(PARAMETER(PRT_CL_ADDENDS, part));
#else
        const vec value = TO_FLOAT(sum) * as_float(LOAD(parameters, area.row_first + row));
#endif
#if QUANTIZES
        STORE_LANES(output, place, QUANTIZED_AS(output, value, args.result), room);
#else
        STORE_LANES(output, place, value, room);
#endif
#endif
    }
}
