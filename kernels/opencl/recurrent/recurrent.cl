/* RNN, GRU and LSTM, which have 1, 3 and 4 GATES. A work-group runs one sequence in one direction, or a segment of its
 * hidden units, and each work-item computes every gate of its vectors of units. `projected` is the input times W, as
 * [row of X, direction, gate, unit], and `weights` is R as [direction, source unit, gate, unit].
 *
 * Stage 0 sets the state up, and each time step takes STEP_STAGES more. A stage reads what all units wrote in the one
 * before, so where there are several segments, a round is one stage.
 *
 * `memory` has four rows of whole vectors for each sequence. Two take turns as the present and the next hidden state.
 * The third is an LSTM's cell state or a GRU's update gate, and the fourth is a GRU's hidden state after the reset. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_activation {
    unsigned function; /* a prt_gate_function */
    float alpha, beta;
} prt_cl_activation;

typedef struct prt_cl_recurrent_args {
    int steps, batch, directions, hidden;
    int segments, segment_units, stages, stages_per_round;
    unsigned reverses, batch_first, couples_gates;
    unsigned has_bias, has_lengths, has_hidden, has_cell, has_peepholes, keeps_hidden, keeps_cell;
    float clip, cell_limit, hidden_scale, hidden_low, hidden_high;
    prt_cl_activation activations[2 * 3]; /* f, g and h for each direction */
} prt_cl_recurrent_args;

/* In the order of prt_gate_function. */
enum { SIGMOID, TANH, RELU, AFFINE, LEAKY_RELU, THRESHOLDED_RELU, SCALED_TANH, HARD_SIGMOID, ELU, SOFTSIGN, SOFTPLUS };

INLINE vec activate(uint function, float alpha, float beta, vec x)
{
    /* The default activations are only the first two, so the others need not be compiled. */
    switch (HAS_DEFAULTS ? function != SIGMOID : function) {
    case SIGMOID:
        return APPLY_sigmoid;
    case TANH:
        return APPLY_tanh;
    case RELU:
        return APPLY_relu;
    case AFFINE:
        return APPLY_affine;
    case LEAKY_RELU:
        return APPLY_leaky_relu;
    case THRESHOLDED_RELU:
        return APPLY_thresholded_relu;
    case SCALED_TANH:
        return APPLY_scaled_tanh;
    case HARD_SIGMOID:
        return APPLY_hard_sigmoid;
    case ELU:
        return APPLY_elu;
    case SOFTSIGN:
        return APPLY_softsign;
    default:
        return APPLY_softplus;
    }
}

/* Activations f, g and h. By default they are tanh, except that f is the sigmoid where there are several gates. */
enum { F, G, H };

#define FIELD(number, field) select(args.activations[number].field, args.activations[3 + number].field, direction)
#define DEFAULT(number) (number == F && GATES > 1 ? SIGMOID : TANH)
#define ACTIVATE(number, x) \
    activate(HAS_DEFAULTS ? DEFAULT(number) : FIELD(number, function), FIELD(number, alpha), FIELD(number, beta), x)
#define GATE(number, x) ACTIVATE(number, bounded(x, -args.clip, args.clip))
#define FOR_UNITS(unit) for (int unit = first_unit + LOCAL_ID * WIDTH; unit < end_unit; unit += LOCAL_SIZE * WIDTH)
#define FOR_GATES(gate, first, end) _Pragma("unroll") for (int gate = (first); gate < (end); gate++)
#define OPTIONAL(name, is_present, index) (is_present ? LOAD_VECTOR(name, index) : (vec)0)

/* Side 0 is the bias of W, and side 1 that of R. */
#define BIAS(side, gate) OPTIONAL(bias, args.has_bias, ((2 * direction + side) * GATES + (gate)) * size + unit)
#define PEEPHOLE(gate) OPTIONAL(peepholes, args.has_peepholes, (3 * direction + gate) * size + unit)
#define FROM_INPUT(gate) \
    (LOAD_VECTOR(projected, ((input_row * args.directions + direction) * GATES + gate) * size + unit) + BIAS(0, gate))
#define HIDDEN(count) ((4 * chain + ((count)&1)) * padded) /* after so many time steps */
#define STORE_STATE(row, value) STORE_LANES(memory, (row) + unit, value, WIDTH)

/* With ROUNDING, R multiplies the hidden state as multiples of a step. See prt_rounding_step. */
#if ROUNDING
#define FIND_STEP(row)                                   \
    float low = 0, high = 0;                             \
    for (int source = 0; source < size; source++) {      \
        low = fmin(low, LOAD(memory, (row) + source));   \
        high = fmax(high, LOAD(memory, (row) + source)); \
    }                                                    \
    const float rounding_step = fmax(ROUNDING == 1 ? fmax(high, -low) / 127 : (high - low) / 255, FLT_MIN)
#define ROUNDED(x) (rounding_step * rint((x) / rounding_step))
#else
#define FIND_STEP(row)
#define ROUNDED(x) (x)
#endif

/* Declares `sums`: the gates from `first` to before `end` of a row of the memory times R, with R's bias. */
#define PROJECT(row, first, end)                          \
    vec sums[GATES];                                      \
    FIND_STEP(row);                                       \
    FOR_GATES(gate, first, end)                           \
        sums[gate] = BIAS(1, gate);                       \
    for (int source = 0; source < size; source++)         \
        FOR_GATES(gate, first, end)                       \
    sums[gate] += ROUNDED(LOAD(memory, (row) + source)) * \
                  LOAD_VECTOR(weights, ((direction * size + source) * GATES + gate) * size + unit)

KERNEL recurrent(uint items, prt_cl_recurrent_args args, OUTPUT(output), OUTPUT(last_hidden), OUTPUT(last_cell),
                 INPUT(projected), INPUT(weights), INPUT(bias), INPUT(lengths), INPUT(first_hidden), INPUT(first_cell),
                 INPUT(peepholes), OUTPUT(memory), FAULT)
{
    BEGIN_ITEM(item);
    uint chain = item; /* a sequence in one direction */
    const int size = args.hidden, padded = (size + WIDTH - 1) / WIDTH * WIDTH;
    const int first_unit = take_coordinate(&chain, args.segments) * args.segment_units;
    const int end_unit = min(first_unit + args.segment_units, size);
    const int direction = chain >= args.batch, sequence = chain - direction * args.batch;
    const int state = size * (args.batch_first ? sequence * args.directions + direction : chain);
    const int given_length = args.has_lengths ? LOAD(lengths, sequence) : args.steps;
    const int length = clamp(given_length, 0, args.steps);
    const int cell = (4 * chain + 2) * padded, gated = cell + padded;
    const bool takes_initial_state = length > 0 || !args.has_lengths;

    if (LOCAL_ID == 0 && given_length != length)
        flag_fault(fault, fault_token, given_length, args.steps);
    if (ROUND == 0) {
        FOR_UNITS(unit) {
            STORE_STATE(HIDDEN(0), OPTIONAL(first_hidden, args.has_hidden && takes_initial_state, state + unit));
            STORE_STATE(cell, OPTIONAL(first_cell, args.has_cell && takes_initial_state, state + unit));
        }
    }
    FOR_ROUND(stage, args.stages, args.stages_per_round) {
        /* Steps past the end of the sequence keep the state, and write zeros. */
        const int count = (stage - 1) / STEP_STAGES, hidden = HIDDEN(count);
        const bool is_live = count < length;
        const int step = is_live && (direction == 1 || args.reverses) ? length - 1 - count : count;
        const int input_row = args.batch_first ? sequence * args.steps + step : step * args.batch + sequence;
        const int target = size * (args.batch_first ? input_row * args.directions + direction
                                                    : step * args.directions * args.batch + chain);

        BARRIER();
        if (stage == 0)
            continue;
#if STEP_STAGES == 2
        if (stage % 2 == 1) {
            FOR_UNITS(unit) {
                PROJECT(hidden, 0, 2);
                STORE_STATE(cell, GATE(F, sums[0] + FROM_INPUT(0)));
                STORE_STATE(gated, GATE(F, sums[1] + FROM_INPUT(1)) * LOAD_VECTOR(memory, hidden + unit));
            }
            continue;
        }
#endif
        FOR_UNITS(unit) {
            vec result = LOAD_VECTOR(memory, hidden + unit);

            if (is_live) {
#if GATES == 1
                PROJECT(hidden, 0, 1);
                result = GATE(F, sums[0] + FROM_INPUT(0));
#elif GATES == 3 && STEP_STAGES == 1
                PROJECT(hidden, 0, 3);
                const vec update = GATE(F, sums[0] + FROM_INPUT(0)), reset = GATE(F, sums[1] + FROM_INPUT(1));

                result = (1 - update) * GATE(G, reset * sums[2] + FROM_INPUT(2)) + update * result;
#elif GATES == 3
                PROJECT(gated, 2, 3);
                const vec update = LOAD_VECTOR(memory, cell + unit);

                result = (1 - update) * GATE(G, sums[2] + FROM_INPUT(2)) + update * result;
#else
                PROJECT(hidden, 0, 4);
                const vec old_cell = LOAD_VECTOR(memory, cell + unit);
                const vec input_gate = GATE(F, sums[0] + FROM_INPUT(0) + PEEPHOLE(0) * old_cell);
                const vec forget_gate =
                    args.couples_gates ? 1 - input_gate : GATE(F, sums[2] + FROM_INPUT(2) + PEEPHOLE(2) * old_cell);
                const vec new_cell = bounded(forget_gate * old_cell + input_gate * GATE(G, sums[3] + FROM_INPUT(3)),
                                             -args.cell_limit, args.cell_limit);

                STORE_STATE(cell, new_cell);
                result = GATE(F, sums[1] + FROM_INPUT(1) + PEEPHOLE(1) * new_cell) * ACTIVATE(H, new_cell);
                if (args.hidden_scale != 0)
                    result = args.hidden_scale *
                             bounded(rint(result / args.hidden_scale), args.hidden_low, args.hidden_high);
#endif
            }
            STORE_STATE(HIDDEN(count + 1), result);
            STORE_LANES(output, target + unit, is_live ? result : (vec)0, size - unit);
        }
    }
    if ((ROUND + 1) * args.stages_per_round < args.stages)
        return;
    FOR_UNITS(unit) {
        if (args.keeps_hidden)
            STORE_LANES(last_hidden, state + unit, LOAD_VECTOR(memory, HIDDEN(args.steps) + unit), size - unit);
        if (args.keeps_cell)
            STORE_LANES(last_cell, state + unit, LOAD_VECTOR(memory, cell + unit), size - unit);
    }
}
