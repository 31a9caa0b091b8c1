/* Replays one step with perturbed values, and measures how far each output element moves. */
#include "bench/checker/rounding/sensitivity.h"

#include "bench/common/random.h"
#include "kernels/ops/linalg/matmul.h"
#include "runtime/bind/evaluate.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* How far a float32 input moves, in units of rounding. */
enum { INPUT_UNITS = 64 };

/* A constant of at most this many elements is taken for a parameter, such as an exponent, and not for weights. */
enum { MAX_PARAMETER_ELEMENTS = 16 };

/* One for each replay: every element up, every element down, and twice at random. */
static const double directions[] = {1, -1, 0, 0};

typedef struct perturbation {
    const replayed_step *step;
    prt_value_id judged;
    size_t next;      /* among the step's values */
    double direction; /* 1 or -1, or 0 for a random one for each element */
    uint64_t state;
} perturbation;

static double next_direction(perturbation *trial)
{
    if (trial->direction != 0)
        return trial->direction;
    return draw_bits(&trial->state) & 1 ? 1 : -1;
}

/* Moves each element by the whole of a tolerance. */
static void perturb(prt_tensor *tensor, tolerance by, perturbation *trial)
{
    if (!holds_numbers(tensor))
        return;
    const bool is_float = prt_type_is_float(tensor->type);
    if (is_float ? by.atol + by.rtol + by.of_local == 0 : by.steps == 0)
        return;
    prt_region region = new_region();
    const double *local = by.of_local > 0 ? local_magnitudes(tensor, by.slices, &region) : NULL;
    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++) {
        const double value = prt_get_double(tensor, i);
        const double direction = next_direction(trial);
        const double of_local = local ? by.of_local * local[i] : 0;
        const double distance = is_float ? by.atol + of_local + by.rtol * fabs(value) : by.steps;

        if (isfinite(value))
            prt_set_double(tensor, i, value + direction * distance);
    }
    prt_region_release(&region);
}

/* The variance of each element's error, if `row` is quantized in blocks of 8 bits. `energies` has the sums of the
 * weights' squares, by block and column. */
static void add_variances(const prt_tensor *a, size_t row, size_t block, const double *energies, size_t columns,
                          double *variances)
{
    const size_t length = (size_t)a->shape.dims[a->shape.rank - 1];

    for (size_t first = 0; first < length; first += block, energies += columns) {
        double step = 0;

        for (size_t k = first; k < PRT_MIN(first + block, length); k++)
            step = fmax(step, fabs(prt_get_double(a, row * length + k)) / INT8_MAX);
        for (size_t column = 0; column < columns; column++)
            variances[column] += step * step / 12 * energies[column];
    }
}

/* Moves a product as far as the quantization of its first operand can. */
static void perturb_product(const prt_tensor *a, const prt_tensor *b, size_t block, prt_tensor *product,
                            perturbation *trial)
{
    const double deviations = 3.5; /* the tolerance gets twice that */
    const size_t length = (size_t)b->shape.dims[0], columns = (size_t)b->shape.dims[1];
    prt_region region = new_region();
    double *energies = ALLOCATE(&region, (length / block + 1) * columns, double);
    double *variances = ALLOCATE(&region, columns, double);

    for (size_t i = 0; i < length * columns; i++)
        energies[i / columns / block * columns + i % columns] += pow(prt_get_double(b, i), 2);
    for (size_t first = 0; first < prt_tensor_count(product); first += columns) {
        memset(variances, 0, columns * sizeof *variances);
        add_variances(a, first / columns, block, energies, columns, variances);
        for (size_t i = 0; i < columns; i++)
            prt_set_double(product, first + i,
                           prt_get_double(product, first + i) +
                               next_direction(trial) * deviations * sqrt(variances[i]));
    }
    prt_region_release(&region);
}

static const prt_tensor *squared(const prt_tensor *tensor, prt_region *region)
{
    prt_tensor *copy = clone_tensor(region, tensor);

    for (size_t i = 0, count = prt_tensor_count(copy); i < count; i++)
        prt_set_double(copy, i, pow(prt_get_double(copy, i), 2));
    return copy;
}

/* Moves a convolution or a product as far as keeping its sums in half can. Each term rounds a partial sum, which may be
 * far larger than a result that cancels. Its size follows from the sum of the terms, and from that of their squares. */
static void perturb_half_sums(const prt_node *node, const prt_tensor **inputs, prt_tensor *output, perturbation *trial)
{
    const double alpha = node->op->family == PRT_FAMILY_MATMUL ? ((const prt_matmul_params *)node->params)->alpha : 1;
    const double error = HALF_UNIT * sqrt((double)count_terms(node, inputs, output));
    prt_region region = new_region();
    const prt_tensor *factors[3] = {inputs[0], inputs[1]}; /* without the bias */
    const prt_tensor *squares[3] = {squared(inputs[0], &region), squared(inputs[1], &region)};
    prt_tensor sums, energies;

    if (node->input_count <= PRT_COUNT(factors) && prt_evaluate(node, factors, &region, &sums, NULL) == PRT_OK &&
        prt_evaluate(node, squares, &region, &energies, NULL) == PRT_OK) {
        for (size_t i = 0, count = prt_tensor_count(output); i < count; i++) {
            const double partial = sqrt(pow(prt_get_double(&sums, i), 2) + alpha * prt_get_double(&energies, i));

            if (isfinite(partial))
                prt_set_double(output, i, prt_get_double(output, i) + next_direction(trial) * error * partial);
        }
    }
    prt_region_release(&region);
}

static void perturb_output(void *data, size_t position, const prt_tensor **inputs, prt_tensor *output)
{
    perturbation *trial = data;
    const size_t index = trial->next++;
    const prt_node *node = trial->step->part.nodes.items[position];
    const size_t block = int8_block_of(node);

    if (block > 0 && trial->step->quantizes_operand)
        perturb_product(inputs[0], inputs[1], block, output, trial);
    if (trial->step->computes_in_half && prt_sums_products(node->op->family))
        perturb_half_sums(node, inputs, output, trial);
    if (trial->step->values.items[index].id != trial->judged)
        perturb(output, trial->step->own[index], trial);
}

/* Rounds the elements that lie in half's normal range to half. */
static void round_to_half(prt_tensor *tensor)
{
    for (size_t i = 0; i < prt_tensor_count(tensor); i++) {
        const double value = prt_get_double(tensor, i);

        if (fabs(value) >= SMALLEST_NORMAL_HALF && fabs(value) <= LARGEST_HALF)
            prt_set_double(tensor, i, prt_decode_float(PRT_FLOAT16, prt_encode_float(PRT_FLOAT16, value, false)));
    }
}

static void flush_subnormal_halves(prt_tensor *tensor)
{
    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
        if (fabs(prt_get_double(tensor, i)) < SMALLEST_NORMAL_HALF)
            prt_set_double(tensor, i, 0);
}

/* Constants are exact unless the step stores them in half. Even then a parameter is only rounded, because an exponent
 * of 2.001 is another function than one of 2. */
static const prt_tensor *perturbed_input(const graph_value *input, perturbation *trial, prt_region *region)
{
    const bool is_known = trial->step->part.graph->is_known[input->id];
    const bool is_halved = trial->step->is_half && input->tensor->type == PRT_FLOAT32;

    if (input->tensor->kind != PRT_TENSOR || !prt_type_is_float(input->tensor->type) || (is_known && !is_halved))
        return input->tensor;
    prt_tensor *copy = clone_tensor(region, input->tensor);
    const double rtol = is_halved ? HALF_UNIT : INPUT_UNITS * fmin(rounding_unit(copy->type), FLOAT_UNIT);

    if (is_known && prt_tensor_count(copy) <= MAX_PARAMETER_ELEMENTS)
        round_to_half(copy);
    else
        perturb(copy, (tolerance){.rtol = rtol}, trial);
    if (is_halved && trial->step->computes_in_half)
        flush_subnormal_halves(copy);
    return copy;
}

static void widen_spread(const prt_tensor *perturbed, const prt_tensor *expected, const prt_tensor *actual,
                         float *spread)
{
    if (!perturbed || !prt_shape_equal(&perturbed->shape, &expected->shape))
        return;
    for (size_t i = 0, count = prt_tensor_count(expected); i < count; i++) {
        const double moved = prt_get_double(perturbed, i), wanted = prt_get_double(expected, i);
        if (isfinite(moved) && isfinite(wanted))
            spread[i] = fmaxf(spread[i], (float)fmin(2 * fabs(moved - wanted), FLT_MAX));
        else if (!isfinite(moved) != !isfinite(wanted) && !isfinite(moved) == !isfinite(prt_get_double(actual, i)))
            spread[i] = INFINITY; /* on the edge of a domain or of the range */
    }
}

/* Random signs can cancel in a sum, so each element gets at least the typical spread: the geometric mean, as a fraction
 * of the local magnitude. */
static void raise_to_typical(float *spread, const prt_tensor *expected)
{
    const size_t count = prt_tensor_count(expected);
    prt_region region = new_region();
    const double *local = local_magnitudes(expected, SLICES_WIDE, &region);
    double logarithms = 0;
    size_t moved = 0;

    for (size_t i = 0; i < count; i++)
        if (spread[i] > 0 && isfinite(spread[i])) {
            logarithms += log(spread[i] / fmax(local[i], FLT_MIN));
            moved++;
        }
    const double fraction = moved ? exp(logarithms / (double)moved) : 0;
    for (size_t i = 0; i < count; i++)
        spread[i] = fmaxf(spread[i], (float)(fraction * fmax(local[i], FLT_MIN)));
    prt_region_release(&region);
}

const float *measure_sensitivity(const replayed_step *step, prt_value_id value, const prt_tensor *actual,
                                 prt_region *region)
{
    const prt_tensor *expected = find_tensor(step->values, value);
    float *spread = ALLOCATE(region, prt_tensor_count(expected), float);
    prt_region scratch = new_region();
    bool sums = false;

    for (size_t round = 0; round < PRT_COUNT(directions); round++) {
        perturbation trial = {.step = step,
                              .judged = value,
                              .next = step->part.inputs.count,
                              .direction = directions[round],
                              .state = round};
        subgraph part = step->part;
        value_list values;

        part.inputs.items = ALLOCATE(&scratch, part.inputs.count, graph_value);
        for (size_t i = 0; i < part.inputs.count; i++) {
            const graph_value *input = &step->part.inputs.items[i];
            part.inputs.items[i] = (graph_value){input->id, perturbed_input(input, &trial, &scratch)};
        }
        if (replay(&part, perturb_output, &trial, &scratch, &values, NULL) == PRT_OK)
            widen_spread(find_tensor(values, value), expected, actual, spread);
        prt_region_reset(&scratch);
    }
    prt_region_release(&scratch);
    for (size_t i = 0; i < step->part.nodes.count; i++)
        sums |= rounding_of(step->part.nodes.items[i]) == ROUNDS_SUM;
    if (sums && prt_type_is_float(expected->type))
        raise_to_typical(spread, expected);
    return spread;
}
