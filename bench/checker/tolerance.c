#include "bench/checker/tolerance.h"

#include "bench/common/random.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/image/resize.h"
#include "runtime/interface/environment.h"

#include <float.h>
#include <math.h>

#define FLOAT_UNIT 0x1p-24
#define HALF_UNIT 0x1p-11

/* Allowances, in units of rounding. */
enum { BASIC_UNITS = 16, FUNCTION_UNITS = 256, FUNCTION_FLOOR_UNITS = 16, SUM_UNITS = 64, UNITS_PER_ROOT_TERM = 32 };
enum { HALF_SUM_UNITS = 4, INPUT_UNITS = 64 };

enum { NUDGED_REPLAYS = 4, FEW_ELEMENTS = 16 };

/* ---- One node ---- */

double rounding_unit(prt_type type)
{
    if (type == PRT_FLOAT64 || type == PRT_COMPLEX128)
        return 0x1p-53;
    if (type == PRT_FLOAT32 || type == PRT_COMPLEX64)
        return FLOAT_UNIT;
    return type == PRT_FLOAT16 ? HALF_UNIT : type == PRT_BFLOAT16 ? 0x1p-8 : 0x1p-3;
}

static bool interpolates(const prt_node *node)
{
    return node->op->family == PRT_FAMILY_RESIZE &&
           ((const prt_resize_params *)node->params)->mode != PRT_RESIZE_NEAREST;
}

static bool is_exact(const prt_node *node)
{
    const prt_operator *op = node->op;

    if (op->family == PRT_FAMILY_RESIZE)
        return !interpolates(node);
    return (op->flags & PRT_EXACT) || op->view || op->describe_copy;
}

static bool rounds_to_steps(const prt_node *node, prt_type type)
{
    return interpolates(node) || (prt_type_size(type) <= 2 && quantizes(node));
}

/* One correctly rounded operation, or two. */
static bool is_basic(const prt_node *node)
{
    if (node->op->family != PRT_FAMILY_ELEMENTWISE)
        return node->op->family == PRT_FAMILY_CAST || node->op->family == PRT_FAMILY_DEQUANTIZE;
    const prt_elementwise_function function = ((const prt_elementwise_params *)node->params)->function;
    return (function >= PRT_ADD && function <= PRT_DIV) || function == PRT_SQRT || function == PRT_RECIPROCAL ||
           function == PRT_LEAKY_RELU || function == PRT_PRELU;
}

rounding rounding_of(const prt_node *node)
{
    if (is_exact(node))
        return ROUNDS_NEVER;
    if (is_basic(node))
        return ROUNDS_ONCE;
    return node->op->family == PRT_FAMILY_ELEMENTWISE ? ROUNDS_FUNCTION : ROUNDS_SUM;
}

static size_t count_terms(const prt_node *node, const prt_tensor **inputs, const prt_tensor *output)
{
    prt_region region = new_region();
    prt_environment environment = {.bind_memory = &region};
    prt_call call = {.node = node,
                     .params = node->params,
                     .inputs = inputs,
                     .input_count = node->input_count,
                     .outputs = ALLOCATE(&region, node->output_count, prt_tensor *),
                     .output_count = node->output_count,
                     .environment = &environment};
    size_t terms =
        node->input_count && inputs[0] ? prt_tensor_count(inputs[0]) / PRT_MAX(prt_tensor_count(output), 1) : 1;

    for (size_t i = 0; i < node->output_count; i++)
        call.outputs[i] = i == 0 || node->outputs[i] != PRT_NO_VALUE ? ALLOCATE(&region, 1, prt_tensor) : NULL;
    if (node->op->reduction_length && prt_infer(&call) == PRT_OK)
        terms = node->op->reduction_length(&call);
    prt_region_release(&region);
    return PRT_MAX(terms, 1);
}

/* Winograd's transforms carry rounding errors from pixel to pixel, but not from channel to channel. */
static slice_filter slices_for(const prt_node *node)
{
    return node->op->family == PRT_FAMILY_CONV ? SLICES_CHANNEL : SLICES_WIDE;
}

static tolerance node_tolerance(const prt_node *node, const prt_tensor **inputs, const prt_tensor *output, bool is_half)
{
    const double stored = rounding_unit(output->type), unit = fmin(stored, FLOAT_UNIT);
    tolerance allowed = {.atol = FLT_MIN, .rtol = stored > unit ? 2 * stored : 0, .slices = slices_for(node)};

    if (prt_type_in(output->type, PRT_INTEGER_TYPES | PRT_SMALL_INTEGER_TYPES))
        return (tolerance){.steps = rounds_to_steps(node, output->type)};
    if (is_exact(node)) /* those that compare may flush denormals */
        return (tolerance){
            .atol = node->op->family == PRT_FAMILY_ELEMENTWISE || node->op->family == PRT_FAMILY_POOL ? FLT_MIN : 0};
    if (output->type == PRT_FLOAT16)
        allowed.atol = 0x1p-24;
    if (is_basic(node)) {
        allowed.rtol += BASIC_UNITS * unit;
    } else if (node->op->family == PRT_FAMILY_ELEMENTWISE) {
        allowed.rtol += FUNCTION_UNITS * unit;
        allowed.atol += FUNCTION_FLOOR_UNITS * unit;
        allowed.of_local = FUNCTION_FLOOR_UNITS * unit;
    } else {
        const double terms = (double)count_terms(node, inputs, output);
        allowed.of_local =
            (SUM_UNITS + UNITS_PER_ROOT_TERM * sqrt(terms)) * unit + (is_half ? HALF_SUM_UNITS * HALF_UNIT : 0);
    }
    return allowed;
}

tolerance storage_tolerance(bool is_half)
{
    return is_half ? (tolerance){.rtol = 2 * HALF_UNIT, .atol = 0x1p-24} : (tolerance){0};
}

tolerance drift_tolerance(prt_type type, bool uses_half)
{
    const double unit = rounding_unit(type);

    if (unit > HALF_UNIT)
        return (tolerance){.of_local = 1e-1};
    return (tolerance){.of_local = unit == HALF_UNIT || uses_half ? 2e-2 : 1e-3};
}

/* ---- One step ---- */

typedef struct noting {
    replayed_step *step;
    prt_region *region;
    size_t count;
} noting;

static void note_tolerance(void *data, size_t position, const prt_tensor **inputs, prt_tensor *output)
{
    noting *state = data;
    replayed_step *step = state->step;

    *APPEND(state->region, step->own, state->count) =
        output->kind == PRT_TENSOR ? node_tolerance(step->part.nodes.items[position], inputs, output, step->is_half)
                                   : (tolerance){0};
}

prt_status replay_step(replayed_step *step, prt_region *region, prt_error *error)
{
    noting state = {step, region, 0};

    for (size_t i = 0; i < step->part.inputs.count; i++)
        *APPEND(region, step->own, state.count) = (tolerance){0};
    return replay(&step->part, note_tolerance, &state, region, &step->values, error);
}

/* The nodes' allowances added up, as if each node passed errors on unchanged. A small branch that joins a large one is
 * not excused by it: no node's share rests on much more than its own magnitude. */
static tolerance summed_tolerance(const replayed_step *step, const prt_tensor *expected)
{
    tolerance sum = storage_tolerance(step->is_half && expected->type == PRT_FLOAT32);

    sum.slices = SLICES_WIDE;
    for (size_t i = step->part.inputs.count; i < step->values.count; i++) {
        const tolerance *own = &step->own[i];
        const prt_tensor *value = step->values.items[i].tensor;
        const bool is_inner = own->of_local > 0 && value != expected && holds_numbers(expected);
        sum.rtol += own->rtol;
        sum.atol += own->atol;
        sum.of_local +=
            own->of_local * (is_inner ? fmin(1, 8 * largest_magnitude(value) / largest_unmasked(expected)) : 1);
        if (own->slices == SLICES_CHANNEL)
            sum.slices = SLICES_CHANNEL;
        if (value->type == expected->type)
            sum.steps = fmax(sum.steps, own->steps);
    }
    return sum;
}

typedef struct nudging {
    const replayed_step *step;
    prt_value_id judged;
    size_t next;      /* among the step's values */
    double direction; /* 1 or -1, or 0 for a random one for each element */
    uint64_t state;
} nudging;

static void nudge(prt_tensor *tensor, tolerance by, nudging *trial)
{
    if (!holds_numbers(tensor))
        return;
    const bool is_float = prt_type_is_float(tensor->type);
    if (is_float ? by.atol + by.rtol + by.of_local == 0 : by.steps == 0)
        return;
    prt_region region = new_region();
    const double *local = by.of_local > 0 ? local_magnitudes(tensor, by.slices, &region) : NULL;
    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++) {
        const double least = is_float ? by.atol + (local ? by.of_local * local[i] : 0) : by.steps;
        const double value = prt_get_double(tensor, i);
        const double direction = trial->direction != 0 ? trial->direction : draw_bits(&trial->state) & 1 ? 1 : -1;
        if (isfinite(value))
            prt_set_double(tensor, i, value + direction * (least + (is_float ? by.rtol * fabs(value) : 0)));
    }
    prt_region_release(&region);
}

static void nudge_output(void *data, size_t position, const prt_tensor **inputs, prt_tensor *output)
{
    nudging *trial = data;
    const size_t index = trial->next++;

    (void)position;
    (void)inputs;
    if (trial->step->values.items[index].id != trial->judged)
        nudge(output, trial->step->own[index], trial);
}

/* Small constants are settings, such as an exponent, that a nudge would change in kind; half only rounds them. */
static const prt_tensor *nudged_input(const held_value *input, nudging *trial, prt_region *region)
{
    const bool is_known = trial->step->part.graph->is_known[input->id];
    const bool is_halved = trial->step->is_half && input->tensor->type == PRT_FLOAT32;

    if (input->tensor->kind != PRT_TENSOR || !prt_type_is_float(input->tensor->type) || (is_known && !is_halved))
        return input->tensor;
    prt_tensor *copy = clone_tensor(region, input->tensor);
    if (!is_known || prt_tensor_count(copy) > FEW_ELEMENTS)
        nudge(copy,
              (tolerance){.rtol = is_halved ? HALF_UNIT : INPUT_UNITS * fmin(rounding_unit(copy->type), FLOAT_UNIT)},
              trial);
    else
        for (size_t i = 0; i < prt_tensor_count(copy); i++)
            if (fabs(prt_get_double(copy, i)) <= LARGEST_HALF && fabs(prt_get_double(copy, i)) >= SMALLEST_NORMAL_HALF)
                prt_set_double(
                    copy, i,
                    prt_decode_float(PRT_FLOAT16, prt_encode_float(PRT_FLOAT16, prt_get_double(copy, i), false)));
    return copy;
}

static void widen_spread(const prt_tensor *nudged, const prt_tensor *expected, const prt_tensor *actual, float *spread)
{
    if (!nudged || !prt_shape_equal(&nudged->shape, &expected->shape))
        return;
    for (size_t i = 0, count = prt_tensor_count(expected); i < count; i++) {
        const double moved = prt_get_double(nudged, i), wanted = prt_get_double(expected, i);
        if (isfinite(moved) && isfinite(wanted))
            spread[i] = fmaxf(spread[i], (float)fmin(2 * fabs(moved - wanted), FLT_MAX));
        else if (isfinite(moved) != isfinite(wanted) && isfinite(moved) == isfinite(prt_get_double(actual, i)))
            spread[i] = INFINITY; /* on the edge of a domain or of the range */
    }
}

/* Random signs can cancel in a sum, so each element gets at least the typical spread: the geometric mean, as a share of
 * the neighbours' magnitude. */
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
    const double share = moved ? exp(logarithms / (double)moved) : 0;
    for (size_t i = 0; i < count; i++)
        spread[i] = fmaxf(spread[i], (float)(share * fmax(local[i], FLT_MIN)));
    prt_region_release(&region);
}

/* How far each element moves when every input and inner value moves by its own rounding. */
static const float *measure_spread(const replayed_step *step, prt_value_id value, const prt_tensor *actual,
                                   prt_region *region)
{
    const prt_tensor *expected = find_held(step->values, value);
    float *spread = ALLOCATE(region, prt_tensor_count(expected), float);
    prt_region scratch = new_region();
    bool sums = false;

    for (int round = 0; round < NUDGED_REPLAYS; round++) {
        nudging trial = {step, value, step->part.inputs.count, round == 0 ? 1 : round == 1 ? -1 : 0, (uint64_t)round};
        excerpt part = step->part;
        value_list values;

        part.inputs.items = ALLOCATE(&scratch, part.inputs.count, held_value);
        for (size_t i = 0; i < part.inputs.count; i++) {
            const held_value *input = &step->part.inputs.items[i];
            part.inputs.items[i] = (held_value){input->id, nudged_input(input, &trial, &scratch)};
        }
        if (replay(&part, nudge_output, &trial, &scratch, &values, NULL) == PRT_OK)
            widen_spread(find_held(values, value), expected, actual, spread);
        prt_region_reset(&scratch);
    }
    prt_region_release(&scratch);
    for (size_t i = 0; i < step->part.nodes.count; i++)
        sums |= rounding_of(step->part.nodes.items[i]) == ROUNDS_SUM;
    if (sums && prt_type_is_float(expected->type))
        raise_to_typical(spread, expected);
    return spread;
}

static bool rounds_anywhere(const replayed_step *step)
{
    for (size_t i = 0; i < step->values.count; i++)
        if (step->own[i].rtol > 0 || step->own[i].of_local > 0 || step->own[i].steps > 0)
            return true;
    for (size_t i = 0; i < step->part.nodes.count && step->is_half; i++)
        if (can_flip(step->part.nodes.items[i]))
            return true;
    return false;
}

comparison judge_output(const replayed_step *step, prt_value_id value, const prt_tensor *actual, tolerance least,
                        prt_region *region, tolerance *used)
{
    const prt_tensor *expected = find_held(step->values, value);

    *used = summed_tolerance(step, expected);
    used->rtol = fmax(used->rtol, least.rtol);
    used->atol = fmax(used->atol, least.atol);
    const comparison result = compare_values(actual, expected, *used);
    if (result.ok || !result.is_comparable || !holds_numbers(expected) || !rounds_anywhere(step))
        return result;

    tolerance widened = *used;
    widened.extra = measure_spread(step, value, actual, region);
    return compare_values(actual, expected, widened);
}
