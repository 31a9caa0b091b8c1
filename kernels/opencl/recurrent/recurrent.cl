/* RNN, GRU and LSTM, which have 1, 3 and 4 GATES. A work-group runs one sequence in one direction, and each work-item
 * computes every gate of its vectors of hidden units. `projected` is the input times W, as [row of X, direction, gate,
 * unit], and `weights` is R as [direction, source unit, gate, unit].
 *
 * `memory` has four rows of whole vectors for each work-group. Two take turns as the present and the next hidden state.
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
    unsigned reverses, batch_first, couples_gates;
    unsigned has_bias, has_lengths, has_hidden, has_cell, has_peepholes, keeps_hidden, keeps_cell;
    float clip;
    prt_cl_activation activations[2 * 3]; /* f, g and h for each direction */
} prt_cl_recurrent_args;

/* In the order of prt_gate_function. */
enum { SIGMOID, TANH, RELU, AFFINE, LEAKY_RELU, THRESHOLDED_RELU, SCALED_TANH, HARD_SIGMOID, ELU, SOFTSIGN, SOFTPLUS };

INLINE vec activate(const prt_cl_activation activation, vec x)
{
    const float alpha = activation.alpha, beta = activation.beta;

    /* The default activations are only the first two, so the others need not be compiled. */
    switch (HAS_DEFAULTS ? activation.function != SIGMOID : activation.function) {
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

#define ACTIVATION(number) (direction == 0 ? args.activations[number] : args.activations[3 + number])
#define GATE(activation, x) activate(activation, bounded(x, -args.clip, args.clip))
#define FOR_UNITS(unit) for (int unit = LOCAL_ID * WIDTH; unit < size; unit += LOCAL_SIZE * WIDTH)
#define FOR_GATES(gate, first, end) _Pragma("unroll") for (int gate = (first); gate < (end); gate++)
#define OPTIONAL(name, is_present, index) (is_present ? LOAD_VECTOR(name, index) : (vec)0)

/* Side 0 is the bias of W, and side 1 that of R. */
#define BIAS(side, gate) OPTIONAL(bias, args.has_bias, ((2 * direction + side) * GATES + (gate)) * size + unit)
#define PEEPHOLE(gate) OPTIONAL(peepholes, args.has_peepholes, (3 * direction + gate) * size + unit)
#define FROM_INPUT(gate) \
    (LOAD_VECTOR(projected, ((input_row * args.directions + direction) * GATES + gate) * size + unit) + BIAS(0, gate))
#define STORE_STATE(row, value) STORE_LANES(memory, (row) + unit, value, WIDTH)

/* Declares `sums`: the gates from `first` to before `end` of a row of the memory times R, with R's bias. */
#define PROJECT(row, first, end)                  \
    vec sums[GATES];                              \
    FOR_GATES(gate, first, end)                   \
        sums[gate] = BIAS(1, gate);               \
    for (int source = 0; source < size; source++) \
        FOR_GATES(gate, first, end)               \
    sums[gate] += LOAD(memory, (row) + source) *  \
                  LOAD_VECTOR(weights, ((direction * size + source) * GATES + gate) * size + unit)

KERNEL recurrent(uint items, prt_cl_recurrent_args args, OUTPUT(output), OUTPUT(last_hidden), OUTPUT(last_cell),
                 INPUT(projected), INPUT(weights), INPUT(bias), INPUT(lengths), INPUT(first_hidden), INPUT(first_cell),
                 INPUT(peepholes), OUTPUT(memory), FAULT)
{
    BEGIN_ITEM(item);
    const int size = args.hidden, padded = (size + WIDTH - 1) / WIDTH * WIDTH;
    const int direction = item / args.batch, sequence = item % args.batch;
    const int state = size * (args.batch_first ? sequence * args.directions + direction : item);
    const int given_length = args.has_lengths ? LOAD(lengths, sequence) : args.steps;
    const int length = clamp(given_length, 0, args.steps);
    const int cell = (4 * item + 2) * padded, gated = cell + padded;
    const bool takes_initial_state = length > 0 || !args.has_lengths;
    const prt_cl_activation f = ACTIVATION(0), g = ACTIVATION(1), h = ACTIVATION(2);
    int hidden = 4 * item * padded, next = hidden + padded;

    if (LOCAL_ID == 0 && given_length != length)
        flag_fault(fault, fault_token, given_length, args.steps);
    FOR_UNITS(unit) {
        STORE_STATE(hidden, OPTIONAL(first_hidden, args.has_hidden && takes_initial_state, state + unit));
        STORE_STATE(cell, OPTIONAL(first_cell, args.has_cell && takes_initial_state, state + unit));
    }
    for (int count = 0; count < args.steps; count++) {
        /* Steps past the end of the sequence keep the state, and write zeros. */
        const bool is_live = count < length;
        const int step = is_live && (direction == 1 || args.reverses) ? length - 1 - count : count;
        const int input_row = args.batch_first ? sequence * args.steps + step : step * args.batch + sequence;
        const int target = size * (args.batch_first ? input_row * args.directions + direction : step * items + item);

        BARRIER();
#if GATES == 3 && !RESETS_LAST
        FOR_UNITS(unit) {
            PROJECT(hidden, 0, 2);
            STORE_STATE(cell, GATE(f, sums[0] + FROM_INPUT(0)));
            STORE_STATE(gated, GATE(f, sums[1] + FROM_INPUT(1)) * LOAD_VECTOR(memory, hidden + unit));
        }
        BARRIER();
#endif
        FOR_UNITS(unit) {
            vec result = LOAD_VECTOR(memory, hidden + unit);

            if (is_live) {
#if GATES == 1
                PROJECT(hidden, 0, 1);
                result = GATE(f, sums[0] + FROM_INPUT(0));
#elif GATES == 3 && RESETS_LAST
                PROJECT(hidden, 0, 3);
                const vec update = GATE(f, sums[0] + FROM_INPUT(0)), reset = GATE(f, sums[1] + FROM_INPUT(1));

                result = (1 - update) * GATE(g, reset * sums[2] + FROM_INPUT(2)) + update * result;
#elif GATES == 3
                PROJECT(gated, 2, 3);
                const vec update = LOAD_VECTOR(memory, cell + unit);

                result = (1 - update) * GATE(g, sums[2] + FROM_INPUT(2)) + update * result;
#else
                PROJECT(hidden, 0, 4);
                const vec old_cell = LOAD_VECTOR(memory, cell + unit);
                const vec input_gate = GATE(f, sums[0] + FROM_INPUT(0) + PEEPHOLE(0) * old_cell);
                const vec forget_gate =
                    args.couples_gates ? 1 - input_gate : GATE(f, sums[2] + FROM_INPUT(2) + PEEPHOLE(2) * old_cell);
                const vec new_cell = forget_gate * old_cell + input_gate * GATE(g, sums[3] + FROM_INPUT(3));

                STORE_STATE(cell, new_cell);
                result = GATE(f, sums[1] + FROM_INPUT(1) + PEEPHOLE(1) * new_cell) * activate(h, new_cell);
#endif
            }
            STORE_STATE(next, result);
            STORE_LANES(output, target + unit, is_live ? result : (vec)0, size - unit);
        }

        const int previous = hidden;

        hidden = next;
        next = previous;
    }
    FOR_UNITS(unit) {
        if (args.keeps_hidden)
            STORE_LANES(last_hidden, state + unit, LOAD_VECTOR(memory, hidden + unit), size - unit);
        if (args.keeps_cell)
            STORE_LANES(last_cell, state + unit, LOAD_VECTOR(memory, cell + unit), size - unit);
    }
}
