/* Functions that LiteRT reads from a table, with linear interpolation. They run in the file's layout, which is how a
 * Gather wants its indices. */
#include <math.h>

#include "loader/tflite/int16/forms.h"

enum { INTERVALS = 512, INTERVAL_BITS = 7, STEPS = UINT16_MAX, UNIT = 1 << 15 };

/* ---- Tables of 513 samples over the whole range of an int16 ---- */

typedef struct curve {
    prt_tfl_int16_operator which; /* TFL_SOFTMAX stands for its reciprocal, 1 / (1 + x) */
    bool is_double;               /* else every step is rounded to float, which decides some entries */
    bool is_approximate;          /* GELU by way of tanh */
    double first, last, result_scale;
} curve;

static double narrow(const curve *own, double x)
{
    return own->is_double ? x : (float)x;
}

static double evaluate(const curve *own, double at)
{
    const float x = (float)at;

    switch (own->which) {
    case TFL_EXP:
        return own->is_double ? exp(at) : expf(x);
    case TFL_LOG:
        return x > 0 ? logf(x) : INT16_MIN * (float)own->result_scale;
    case TFL_RSQRT:
        return x > 0 ? 1 / sqrtf(x) : INT16_MAX * (float)own->result_scale;
    case TFL_GELU:
        if (own->is_approximate)
            return 0.5F * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x)));
        return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
    default:
        return 1 / (1 + at);
    }
}

/* In steps of the result, at `offset` after the start of an interval. LiteRT spreads 65536 steps over 65535. */
static double sample(const curve *own, int interval, double offset)
{
    const double width = narrow(own, own->last - own->first) / INTERVALS;
    const double range = narrow(own, narrow(own, own->result_scale * INT16_MAX) - own->result_scale * INT16_MIN);
    const double start = narrow(own, own->first + narrow(own, interval * width));
    const double at = offset < 0 ? own->last : narrow(own, start + offset * width);

    return narrow(own, evaluate(own, at) * narrow(own, (STEPS + 1) / range));
}

static prt_value_id look_up(prt_tfl_op *op, const curve *own, prt_value_id positions)
{
    int64_t table[INTERVALS + 1];

    for (int i = 0; i <= INTERVALS; i++) {
        double entry = round(sample(own, i, i == INTERVALS ? -1 : 0));

        /* Half of the error in the middle of an interval is moved to its start. */
        if (i < INTERVALS) {
            const double middle = round(narrow(own, entry + sample(own, i + 1, 0)) / 2);

            entry -= round((middle - round(sample(own, i, 0.5))) / 2);
        }
        table[i] = (int64_t)fmax(fmin(entry, INT16_MAX), INT16_MIN);
    }

    const prt_value_id samples = prt_emit_ints(&op->lowering, table, PRT_COUNT(table));
    const prt_value_id fine = prt_tfl_interpolate(op, samples, 0, positions, INTERVAL_BITS);
    return prt_tfl_shift_to_nearest(op, fine, prt_tfl_integer(op, INTERVAL_BITS));
}

prt_value_id prt_tfl_int16_function(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const curve own = {.which = which,
                       .is_approximate = which == TFL_GELU && prt_fb_byte(op->options, 0),
                       .first = prt_tfl_input_scale(op, 0) * INT16_MIN,
                       .last = prt_tfl_input_scale(op, 0) * INT16_MAX,
                       .result_scale = prt_tfl_result_scale(op)};

    op->image_rank = 0;
    return look_up(op, &own, APPLY(op, "Sub", prt_tfl_input(op, 0), INT16_MIN));
}

/* One table has exp from -10 to 0. The sum is shifted to between 1 and 2, and another table gives its reciprocal. */
prt_value_id prt_tfl_int16_softmax(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    static const curve exponential = {TFL_EXP, .is_double = true, .first = -10, .result_scale = 2.0 / STEPS};
    static const curve reciprocal = {TFL_SOFTMAX, .is_double = true, .last = 1, .result_scale = 2.0 / STEPS};
    const double factor =
        (double)prt_tfl_input_scale(op, 0) * prt_fb_float(op->options, 0) / (-exponential.first / STEPS);
    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id below = prt_tfl_rescale(op, EMIT(op, "Sub", x, prt_tfl_reduce(op, "ReduceMax", x, -1)), factor);
    const prt_value_id powers = look_up(op, &exponential, prt_tfl_clamp(op, APPLY(op, "Add", below, STEPS), 0, STEPS));
    const prt_value_id sums = prt_tfl_reduce(op, "ReduceSum", powers, -1);
    const prt_value_id bits = prt_tfl_floor_log2(op, sums);
    const prt_value_id mantissas = prt_tfl_shift_to_nearest(op, APPLY(op, "Mul", sums, STEPS + 1), bits);
    const prt_value_id positions = prt_tfl_clamp(op, APPLY(op, "Sub", mantissas, STEPS + 1), 0, STEPS);

    (void)which;
    return prt_tfl_shift_to_nearest(op, EMIT(op, "Mul", powers, look_up(op, &reciprocal, positions)), bits);
}

/* ---- LOGISTIC and TANH, from one table of 256 samples ---- */

enum { SIGMOID_SAMPLES = 256, SAMPLES_IN_ONE = 24 };

/* tanh(x / 2), which is the logistic function about its middle. */
static double centred_sigmoid(int index)
{
    return UNIT * tanh(index / (2.0 * SAMPLES_IN_ONE));
}

/* Each sample is raised by a sixteenth of the second difference, which halves the error between samples. */
static prt_value_id sigmoid_table(prt_tfl_op *op)
{
    const prt_tensor **shared = &op->subgraph->reader->sigmoid_table;
    int64_t table[SIGMOID_SAMPLES];

    if (*shared)
        return prt_emit_tensor(&op->lowering, *shared);
    for (int i = 0; i < SIGMOID_SAMPLES; i++) {
        const double entry = centred_sigmoid(i);

        table[i] = (int64_t)round(entry + (2 * entry - centred_sigmoid(i - 1) - centred_sigmoid(i + 1)) / 16);
    }
    table[SIGMOID_SAMPLES - 1] = INT16_MAX;

    const prt_value_id value = prt_emit_ints(&op->lowering, table, PRT_COUNT(table));
    if (prt_tfl_is_sound(op))
        *shared = prt_builder_constant(op->lowering.builder, value);
    return value;
}

prt_value_id prt_tfl_int16_sigmoid(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    enum { LOGISTIC_BITS = 9, MAX_SHIFT = 31 };
    const int bits = which == TFL_LOGISTIC ? LOGISTIC_BITS : LOGISTIC_BITS - 1;
    double factor = (double)prt_tfl_input_scale(op, 0) * (SAMPLES_IN_ONE << LOGISTIC_BITS);
    int shift = 0;

    /* The multiplier has 15 bits, and is rounded down. */
    for (; 2 * factor <= INT16_MAX && shift < MAX_SHIFT; shift++)
        factor *= 2;
    op->image_rank = 0;

    const prt_value_id product = APPLY(op, "Mul", prt_tfl_input(op, 0), (int64_t)fmin(factor, INT32_MAX));
    const prt_value_id x = prt_tfl_shift_to_nearest(op, product, prt_tfl_integer(op, shift));
    const prt_value_id positions = APPLY(op, "Min", EMIT(op, "Abs", x), ((SIGMOID_SAMPLES - 1) << bits) - 1);
    const prt_value_id fine = prt_tfl_interpolate(op, sigmoid_table(op), 0, positions, bits);
    const prt_value_id size = prt_tfl_shift_to_nearest(op, fine, prt_tfl_integer(op, bits + (which == TFL_LOGISTIC)));
    const prt_value_id centred = EMIT(op, "Mul", size, prt_tfl_clamp(op, x, -1, 1));

    return which == TFL_LOGISTIC ? APPLY(op, "Add", centred, UNIT / 2) : centred;
}
