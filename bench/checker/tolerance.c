/* Derives a step's tolerance from how each of its nodes rounds, and judges its outputs by that. */
#include "bench/checker/tolerance.h"

#include "bench/checker/rounding/sensitivity.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/image/resize.h"
#include "runtime/base/assertion.h"
#include "runtime/interface/environment.h"

#include <float.h>
#include <math.h>

/* Tolerances, in units of rounding. */
enum {
    BASIC_UNITS = 16,          /* one or two rounded operations, relative to the element */
    FUNCTION_UNITS = 256,      /* an approximated function, relative to the element */
    FUNCTION_FLOOR_UNITS = 16, /* the same near its zeros: absolute, and relative to the local magnitude */
    SUM_UNITS = 64,            /* any sum, relative to the local magnitude */
    UNITS_PER_ROOT_TERM = 32,  /* added for a sum, times the square root of its number of terms */
    HALF_SUM_UNITS = 4,        /* added for a sum that is stored in half, in half's units */
    MAX_HALF_TERMS = 32,       /* that half arithmetic adds before the sum moves to float */
    HALF_UNITS_PER_ROOT_TERM =
        2 /* added with half arithmetic, times the square root of the terms that it adds in half */
};

/* ---- One node ---- */

double rounding_unit(prt_type type)
{
    if (type == PRT_FLOAT64 || type == PRT_COMPLEX128)
        return 0x1p-53;
    if (type == PRT_FLOAT32 || type == PRT_COMPLEX64)
        return FLOAT_UNIT;
    if (type == PRT_FLOAT16)
        return HALF_UNIT;
    if (type == PRT_BFLOAT16)
        return 0x1p-8;
    return 0x1p-3; /* the floats of 8 bits or fewer */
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

size_t count_terms(const prt_node *node, const prt_tensor **inputs, const prt_tensor *output)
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

/* A fused activation uses the exact constants, where a float16 file has them rounded. */
static bool scales_by_rounded_constant(const prt_node *node, const prt_tensor **inputs, const replayed_step *step)
{
    const graph_map *graph = step->part.graph;

    if (step->part.nodes.count == 1 || graph->graph->values[node->outputs[0]].type_in_file != PRT_FLOAT16)
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (inputs[i] && graph->is_known[node->inputs[i]] && prt_tensor_count(inputs[i]) == 1)
            return true;
    return false;
}

static tolerance node_tolerance(const prt_node *node, const prt_tensor **inputs, const prt_tensor *output,
                                const replayed_step *step)
{
    const double stored = rounding_unit(output->type), unit = fmin(stored, FLOAT_UNIT);
    tolerance allowed = {.atol = FLT_MIN, .rtol = stored > unit ? 2 * stored : 0, .slices = slices_for(node)};

    if (prt_type_in(output->type, PRT_INTEGER_TYPES | PRT_SMALL_INTEGER_TYPES))
        return (tolerance){.steps = rounds_to_steps(node, output->type)};
    if (is_exact(node)) {
        /* An operator that compares, such as Max or MaxPool, may flush denormals. */
        const bool compares = node->op->family == PRT_FAMILY_ELEMENTWISE || node->op->family == PRT_FAMILY_POOL;
        const double smallest_normal = step->computes_in_half ? SMALLEST_NORMAL_HALF : FLT_MIN;
        return (tolerance){.atol = compares ? smallest_normal : 0};
    }
    if (output->type == PRT_FLOAT16)
        allowed.atol = SMALLEST_HALF;
    if (is_basic(node)) {
        allowed.rtol += BASIC_UNITS * unit + (scales_by_rounded_constant(node, inputs, step) ? HALF_UNIT : 0);
    } else if (node->op->family == PRT_FAMILY_ELEMENTWISE) {
        allowed.rtol += FUNCTION_UNITS * unit;
        allowed.atol += FUNCTION_FLOOR_UNITS * unit;
        allowed.of_local = FUNCTION_FLOOR_UNITS * unit;
    } else {
        const double terms = (double)count_terms(node, inputs, output);
        allowed.of_local =
            (SUM_UNITS + UNITS_PER_ROOT_TERM * sqrt(terms)) * unit + (step->is_half ? HALF_SUM_UNITS * HALF_UNIT : 0);
        if (step->has_half_arithmetic && (step->is_half || output->type == PRT_FLOAT16) &&
            prt_sums_products(node->op->family))
            allowed.of_local += HALF_UNITS_PER_ROOT_TERM * sqrt(fmin(terms, MAX_HALF_TERMS)) * HALF_UNIT;
        if (step->computes_in_half) {
            /* Each term rounds the sum, or flushes it if that is subnormal. */
            allowed.of_local += HALF_UNITS_PER_ROOT_TERM * sqrt(terms) * HALF_UNIT;
            allowed.atol += HALF_UNITS_PER_ROOT_TERM * sqrt(terms) * SMALLEST_NORMAL_HALF;
        }
    }
    return allowed;
}

tolerance storage_tolerance(bool is_half)
{
    return is_half ? (tolerance){.rtol = 2 * HALF_UNIT, .atol = SMALLEST_HALF} : (tolerance){0};
}

tolerance drift_tolerance(prt_type type, bool uses_half)
{
    const double unit = rounding_unit(type);

    if (unit > HALF_UNIT)
        return (tolerance){.of_local = 1e-1};
    return (tolerance){.of_local = unit == HALF_UNIT || uses_half ? 2e-2 : 1e-3};
}

/* ---- One step ---- */

typedef struct tolerance_recorder {
    replayed_step *step;
    prt_region *region;
    size_t count;
} tolerance_recorder;

static void record_tolerance(void *data, size_t position, const prt_tensor **inputs, prt_tensor *output)
{
    tolerance_recorder *state = data;
    replayed_step *step = state->step;

    *APPEND(state->region, step->own, state->count) =
        output->kind == PRT_TENSOR ? node_tolerance(step->part.nodes.items[position], inputs, output, step)
                                   : (tolerance){0};
}

prt_status replay_step(replayed_step *step, prt_region *region, prt_error *error)
{
    tolerance_recorder state = {.step = step, .region = region};

    for (size_t i = 0; i < step->part.inputs.count; i++)
        *APPEND(region, step->own, state.count) = (tolerance){0};
    return replay(&step->part, record_tolerance, &state, region, &step->values, error);
}

/* Adds up the tolerances of a step's nodes, as if each node passed errors on unchanged. The tolerance of an inner value
 * that is much smaller than the output is scaled down, so that a small branch that joins a large one does not widen the
 * tolerance by the large one's magnitude. */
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
        const double weight = is_inner ? fmin(1, 8 * largest_magnitude(value) / largest_unmasked(expected)) : 1;
        sum.of_local += own->of_local * weight;
        if (own->slices == SLICES_CHANNEL)
            sum.slices = SLICES_CHANNEL;
        if (value->type == expected->type)
            sum.steps = fmax(sum.steps, own->steps);
    }
    return sum;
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

comparison judge_output(const replayed_step *step, prt_value_id value, const prt_tensor *actual, tolerance minimum,
                        prt_region *region, tolerance *used)
{
    const prt_tensor *expected = find_tensor(step->values, value);

    PRT_ASSERT(expected);
    *used = summed_tolerance(step, expected);
    used->rtol = fmax(used->rtol, minimum.rtol);
    used->atol = fmax(used->atol, minimum.atol);
    const comparison result = compare_values(actual, expected, *used);
    if (result.ok || !result.is_comparable || !holds_numbers(expected) || !rounds_anywhere(step))
        return result;

    /* The step may be ill-conditioned on these inputs. Measuring that takes replays, so it waits for a mismatch. */
    tolerance widened = *used;
    widened.extra = measure_sensitivity(step, value, actual, region);
    return compare_values(actual, expected, widened);
}
