/* RNN, GRU and LSTM, which have 1, 3 and 4 GATES. A team runs one sequence in one direction, and each member computes
 * every gate of its vectors of units. `projected` is the input times W, as [row of X, direction, gate, unit], and
 * `weights` is R as [direction, source unit, gate, unit]. `memory` has four padded rows for each team. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_activation {
    unsigned function; /* a prt_gate_function */
    float alpha, beta;
} prt_cl_activation;

typedef struct prt_cl_recurrent_arguments {
    int steps, batch, directions, hidden;
    unsigned reverses, batch_first, couples_gates;
    unsigned has_bias, has_lengths, has_hidden, has_cell, has_peepholes, keeps_hidden, keeps_cell;
    float clip;
    prt_cl_activation activations[2 * 3]; /* f, g and h for each direction */
} prt_cl_recurrent_arguments;

INLINE vec activate(const prt_cl_activation activation, vec x)
{
    const float alpha = activation.alpha, beta = activation.beta;

    switch (HAS_DEFAULTS ? activation.function != 0 : activation.function) {
    case 0:
        return APPLY_sigmoid;
    case 1:
        return APPLY_tanh;
    case 2:
        return APPLY_relu;
    case 3:
        return APPLY_affine;
    case 4:
        return APPLY_leaky_relu;
    case 5:
        return APPLY_thresholded_relu;
    case 6:
        return alpha * tanh(beta * x);
    case 7:
        return APPLY_hard_sigmoid;
    case 8:
        return APPLY_elu;
    case 9:
        return APPLY_softsign;
    default:
        return APPLY_softplus;
    }
}

#define ACTIVATION(number) (direction == 0 ? arguments.activations[number] : arguments.activations[3 + number])
#define GATE(activation, x) activate(activation, bounded(x, -arguments.clip, arguments.clip))
#define FOR_UNITS(unit) for (int unit = MEMBER * WIDTH; unit < size; unit += TEAM * WIDTH)
#define OPTIONAL(name, is_present, index) (is_present ? LOAD_VECTOR(name, index) : (vec)0)
#define BIAS(side, gate) OPTIONAL(bias, arguments.has_bias, ((2 * direction + side) * GATES + (gate)) * size + unit)
#define PEEPHOLE(gate) OPTIONAL(peepholes, arguments.has_peepholes, (3 * direction + gate) * size + unit)
#define FROM_INPUT(gate) \
    (LOAD_VECTOR(projected, ((input_row * arguments.directions + direction) * GATES + gate) * size + unit) + BIAS(0, gate))
#define REMEMBER(row, value) STORE_LANES(memory, (row) + unit, value, WIDTH)

/* Declares `sums`: the gates from `first` to before `end` of a row of the memory times R, with R's bias. */
#define PROJECT(row, first, end)                                                                        \
    vec sums[GATES];                                                                                    \
    UNROLL for (int gate = first; gate < end; gate++)                                                   \
        sums[gate] = BIAS(1, gate);                                                                     \
    for (int source = 0; source < size; source++)                                                       \
        UNROLL for (int gate = first; gate < end; gate++)                                               \
            sums[gate] += LOAD(memory, (row) + source) *                                                \
                          LOAD_VECTOR(weights, ((direction * size + source) * GATES + gate) * size + unit);

KERNEL recurrent(uint items, prt_cl_recurrent_arguments arguments, OUTPUT(output), OUTPUT(last_hidden),
                 OUTPUT(last_cell), INPUT(projected), INPUT(weights), INPUT(bias), INPUT(lengths), INPUT(first_hidden),
                 INPUT(first_cell), INPUT(peepholes), OUTPUT(memory), FAULT)
{
    BEGIN_ITEM(item);
    const int size = arguments.hidden, padded = (size + WIDTH - 1) / WIDTH * WIDTH;
    const int direction = item / arguments.batch, sequence = item % arguments.batch;
    const int state = size * (arguments.batch_first ? sequence * arguments.directions + direction : item);
    const int given = arguments.has_lengths ? LOAD(lengths, sequence) : arguments.steps;
    const int length = clamp(given, 0, arguments.steps), cell = (4 * item + 2) * padded, gated = cell + padded;
    const bool starts = length > 0 || !arguments.has_lengths;
    const prt_cl_activation f = ACTIVATION(0), g = ACTIVATION(1), h = ACTIVATION(2);
    int hidden = 4 * item * padded, next = hidden + padded;

    if (given != length && MEMBER == 0)
        flag_fault(fault, fault_token, given, arguments.steps);
    FOR_UNITS(unit) {
        REMEMBER(hidden, OPTIONAL(first_hidden, arguments.has_hidden && starts, state + unit));
        REMEMBER(cell, OPTIONAL(first_cell, arguments.has_cell && starts, state + unit));
    }
    for (int count = 0; count < arguments.steps; count++) {
        const bool is_live = count < length;
        const int step = is_live && (direction == 1 || arguments.reverses) ? length - 1 - count : count;
        const int input_row = arguments.batch_first ? sequence * arguments.steps + step : step * arguments.batch + sequence;
        const int target = size * (arguments.batch_first ? input_row * arguments.directions + direction : step * items + item);

        MEET();
#if GATES == 3 && !RESETS_LAST
        FOR_UNITS(unit) {
            PROJECT(hidden, 0, 2)
            REMEMBER(cell, GATE(f, sums[0] + FROM_INPUT(0)));
            REMEMBER(gated, GATE(f, sums[1] + FROM_INPUT(1)) * LOAD_VECTOR(memory, hidden + unit));
        }
        MEET();
#endif
        FOR_UNITS(unit) {
            vec result = LOAD_VECTOR(memory, hidden + unit);

            if (is_live) {
#if GATES == 1
                PROJECT(hidden, 0, 1)
                result = GATE(f, sums[0] + FROM_INPUT(0));
#elif GATES == 3 && RESETS_LAST
                PROJECT(hidden, 0, 3)
                const vec update = GATE(f, sums[0] + FROM_INPUT(0)), reset = GATE(f, sums[1] + FROM_INPUT(1));

                result = (1 - update) * GATE(g, reset * sums[2] + FROM_INPUT(2)) + update * result;
#elif GATES == 3
                PROJECT(gated, 2, 3)
                const vec update = LOAD_VECTOR(memory, cell + unit);

                result = (1 - update) * GATE(g, sums[2] + FROM_INPUT(2)) + update * result;
#else
                PROJECT(hidden, 0, 4)
                const vec old = LOAD_VECTOR(memory, cell + unit);
                const vec admit = GATE(f, sums[0] + FROM_INPUT(0) + PEEPHOLE(0) * old);
                const vec keep = arguments.couples_gates ? 1 - admit : GATE(f, sums[2] + FROM_INPUT(2) + PEEPHOLE(2) * old);
                const vec fresh = keep * old + admit * GATE(g, sums[3] + FROM_INPUT(3));

                REMEMBER(cell, fresh);
                result = GATE(f, sums[1] + FROM_INPUT(1) + PEEPHOLE(1) * fresh) * activate(h, fresh);
#endif
            }
            REMEMBER(next, result);
            STORE_LANES(output, target + unit, is_live ? result : (vec)0, size - unit);
        }

        const int previous = hidden;

        hidden = next;
        next = previous;
    }
    FOR_UNITS(unit) {
        if (arguments.keeps_hidden)
            STORE_LANES(last_hidden, state + unit, LOAD_VECTOR(memory, hidden + unit), size - unit);
        if (arguments.keeps_cell)
            STORE_LANES(last_cell, state + unit, LOAD_VECTOR(memory, cell + unit), size - unit);
    }
}
