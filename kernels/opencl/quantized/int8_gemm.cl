/* Exact sums of products of centred activations and 8-bit weights, for a tile of ROWS by VECTORS vectors.
 *
 * Most GPUs multiply floats much faster than integers. A product is at most 255 * 255, so a float holds the sum of 256
 * of them exactly, and such partial sums are added up as integers.
 *
 * With PER_CHANNEL, each column has activations of its own, as in a depthwise convolution. A pool is that without
 * WEIGHTED, and with multipliers that go by row. The table has the offsets of the rows, then of the taps, and then of
 * each group's activations and weights. The terms are zero points, biases, multipliers and addends. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/quantized/quantization.cl"

/* `terms` is how far apart the arrays of column terms are. The steps lead from one group to the next. */
typedef struct prt_cl_integer_product_arguments {
    prt_cl_blocks blocks;
    int taps, depth, weight_stride, output_stride;
    int output_step, channel_step, terms;
    prt_cl_quantization result;
} prt_cl_integer_product_arguments;

#define EXACT_TERMS 256
#define EACH_SUM UNROLL for (int row = 0; row < ROWS; row++) UNROLL for (int part = 0; part < VECTORS; part++)
#define TERMS(which, part) LOAD_VECTOR(terms, (which) * arguments.terms + channel + (part) * WIDTH)
#define AS_FLOAT(value) PASTE(as_, VECTOR(float))(value)
#if ON_CPU
#define MULTIPLY_ADD fma
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

KERNEL int8_gemm(uint items, prt_cl_integer_product_arguments arguments, OUTPUT(output), INPUT(left),
                       INPUT(weights), INPUT(table), INPUT(terms), INPUT(scale), FAULT)
{
    if (get_global_id(0) >= items)
        return;

    const block area = block_of(get_global_id(0), arguments.blocks);
    const int channel = area.outer * arguments.channel_step + area.column_first;
    global const int *taps = AT(table) + arguments.blocks.rows, *group = taps + arguments.taps + 2 * area.outer;
    int starts[ROWS], weight = group[1] + area.column_first, pending = 0;
    vec partial[ROWS][VECTORS], centres[VECTORS];
    VECTOR(int) totals[ROWS][VECTORS];

    EACH_SUM {
        starts[row] = group[0] + LOAD(table, min(area.row_first + row, area.row_end - 1)) +
                      (PER_CHANNEL ? area.column_first : 0);
        centres[part] = WEIGHTED ? TO_FLOAT(TERMS(0, part)) : 0;
        totals[row][part] = WEIGHTED ? TERMS(1, part) : 0;
        partial[row][part] = 0;
    }
    for (int tap = 0; tap < arguments.taps; tap++) {
        for (int first = 0; first < arguments.depth; first += EXACT_TERMS) {
            const int count = PER_CHANNEL ? 1 : min(arguments.depth - first, EXACT_TERMS), offset = taps[tap] + first;

            if (pending + count > EXACT_TERMS) {
                EACH_SUM {
                    totals[row][part] += TO_INT(partial[row][part]);
                    partial[row][part] = 0;
                }
                pending = 0;
            }
            pending += count;
            for (int term = offset; term < offset + count; term++, weight += arguments.weight_stride) {
                vec factors[VECTORS];

                UNROLL for (int part = 0; part < VECTORS; part++)
                    factors[part] = WEIGHTED ? TO_FLOAT(LOAD_VECTOR(weights, weight + part * WIDTH)) - centres[part] : 1;
                EACH_SUM {
                    const vec value = PER_CHANNEL ? LOAD_VECTOR(left, starts[row] + term) : (vec)LOAD(left, starts[row] + term);

                    partial[row][part] = MULTIPLY_ADD(value, factors[part], partial[row][part]);
                }
            }
        }
    }

    const float a_scale = SCALE_IS_DATA ? LOAD(scale, 0) : 1;

    if (CHECKS_SCALE)
        check_scale(fault, fault_token, a_scale);
    EACH_SUM {
        const int column = area.column_first + part * WIDTH, room = area.column_end - column;
        const int place = area.outer * arguments.output_step + (area.row_first + row) * arguments.output_stride + column;
        const VECTOR(int) sum = totals[row][part] + TO_INT(partial[row][part]);

        if (area.row_first + row >= area.row_end || room <= 0)
            continue;
#if STORES_SUMS
        STORE_LANES(output, place, sum, room);
#else
        const vec value = WEIGHTED ? TO_FLOAT(sum) * (AS_FLOAT(TERMS(2, part)) * a_scale) + AS_FLOAT(TERMS(3, part))
                                   : TO_FLOAT(sum) * as_float(LOAD(terms, area.row_first + row));
#if QUANTIZES
        STORE_LANES(output, place, QUANTIZED_AS(output, value, arguments.result), room);
#else
        STORE_LANES(output, place, value, room);
#endif
#endif
    }
}
