/* Runs a model with perturbed inputs and results, and records which decisions flip. */
#include "bench/checker/rounding/probes.h"

#include "bench/checker/tolerance.h"
#include "bench/common/console.h"
#include "bench/common/random.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "runtime/base/assertion.h"
#include "runtime/interface/environment.h"

#include <math.h>
#include <string.h>

/* How far values move, in units of float32's rounding. */
enum {
    INPUT_UNITS = 8,      /* an input of the model */
    ONCE_UNITS = 2,       /* the result of ROUNDS_ONCE */
    FUNCTION_UNITS = 8,   /* the result of ROUNDS_FUNCTION */
    SATURATING_UNITS = 2, /* added as an absolute error for a function that saturates */
    SUM_UNITS = 32,       /* the result of ROUNDS_SUM */
    SCALE_UNITS = 64      /* a quantization's input or scale */
};

/* The same for anything that is stored in 16 bits, in units of that type's rounding. */
enum { NARROW_UNITS = 2 };

/* A value with no more significant bits than these is taken to be exact. Few inexact values have so few by chance. */
enum { EXACT_BITS = 11, EXACT_NARROW_BITS = 4 };

/* One in this many results of an integer interpolation moves by a step. */
enum { INTERPOLATED_PER_TIE = 4 };

enum { CHUNK = 64 }; /* values that take their signs from one draw */

typedef struct perturbation {
    const probe_set *probes;
    double sign; /* 0 for the unperturbed run */
    uint64_t state;
    uint64_t *decisions;
    uint8_t *kinds; /* by slot: which kind of flip a changed decision is */

    /* While a product runs on a coarsened operand: that operand, and its true elements. */
    prt_tensor coarsened;
    const prt_tensor *original;
    prt_region scratch;
} perturbation;

/* A value moves by relative * |value| + absolute. */
typedef struct noise {
    double relative, absolute;
    bool moves_all; /* even values that look exact */
} noise;

/* ---- Moving values ---- */

static double draw_sign(perturbation *by)
{
    return draw_bits(&by->state) & 1 ? by->sign : -by->sign;
}

static bool looks_exact(double value, prt_type type)
{
    const int count = prt_type_size(type) == 2 ? EXACT_NARROW_BITS : EXACT_BITS;
    uint64_t bits = 0;

    memcpy(&bits, &value, sizeof bits);
    /* The shift drops the sign, the exponent and the first count - 1 bits of the fraction. */
    return bits << (11 + count) == 0 || value == floor(value);
}

/* A sum can come out as 1 because it lost its small terms, and a Sigmoid in half as 0.5. */
static bool has_inexact_input(const prt_call *call)
{
    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];
        if (!input || !holds_numbers(input) || !prt_tensor_is_dense(input) || !prt_node_reads_elements(call->node, i))
            continue;
        if (!input->data) /* folded weights, which are not kept */
            continue;
        for (size_t j = 0, count = prt_tensor_count(input); j < count; j++)
            if (!looks_exact(prt_get_double(input, j), input->type))
                return true;
    }
    return false;
}

/* The tensor is dense, in any order. */
static void perturb(prt_tensor *tensor, noise size, perturbation *by)
{
    double values[CHUNK];

    for (size_t first = 0, count = prt_tensor_count(tensor); first < count; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, count - first);
        const uint64_t signs = draw_bits(&by->state);
        prt_load_doubles(tensor->data, tensor->type, first, length, values);
        for (size_t i = 0; i < length; i++) {
            const double sign = (signs >> i) & 1 ? -by->sign : by->sign;

            if (isfinite(values[i]) && (size.moves_all || !looks_exact(values[i], tensor->type)))
                values[i] += sign * (size.relative * fabs(values[i]) + size.absolute);
        }
        prt_store_doubles(tensor->data, tensor->type, first, length, values);
    }
}

static noise noise_in(prt_type type, double units, bool is_halved)
{
    if (prt_type_size(type) == 2)
        return (noise){.relative = NARROW_UNITS * rounding_unit(type)};
    if (is_halved && type == PRT_FLOAT32)
        return (noise){.relative = NARROW_UNITS * rounding_unit(PRT_FLOAT16)};
    return (noise){.relative = units * rounding_unit(type)};
}

/* Kernels compute these as a difference from 1, so their error does not shrink with the result. */
static bool saturates(const prt_node *node)
{
    PRT_ASSERT(node->op->family == PRT_FAMILY_ELEMENTWISE);
    const prt_elementwise_function function = ((const prt_elementwise_params *)node->params)->function;

    return function == PRT_ERF || function == PRT_TANH || (function >= PRT_ELU && function <= PRT_MISH) ||
           function == PRT_BIAS_GELU || function == PRT_BIAS_GELU_TANH;
}

static noise noise_of_step(const prt_step *step, prt_type type, bool is_half)
{
    const rounding kind = rounding_of(step->node);
    noise size = noise_in(type, kind == ROUNDS_ONCE ? ONCE_UNITS : FUNCTION_UNITS, false);

    if (int8_block_of(step->node) > 0) {
        size.relative = 1.0 / INT8_MAX;
    } else if (kind == ROUNDS_SUM) {
        size = noise_in(type, SUM_UNITS, is_half && step->node->op->family != PRT_FAMILY_SOFTMAX);
    } else if (kind == ROUNDS_FUNCTION && saturates(step->node)) {
        size.absolute = SATURATING_UNITS * fmin(rounding_unit(type), rounding_unit(PRT_FLOAT32));
    }
    size.moves_all = (kind == ROUNDS_SUM || prt_type_size(type) == 2) && has_inexact_input(&step->call);
    return size;
}

/* An integer Resize rounds floats that a probe cannot reach, and often at a tie. So some results move by one step. */
static void perturb_interpolated(prt_tensor *tensor, perturbation *by)
{
    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
        if (draw_bits(&by->state) % INTERPOLATED_PER_TIE == 0)
            prt_set_double(tensor, i, prt_get_double(tensor, i) + draw_sign(by));
}

/* ---- One run ---- */

static bool is_whole(const prt_tensor *tensor)
{
    for (size_t i = 0, count = prt_type_is_float(tensor->type) ? prt_tensor_count(tensor) : 0; i < count; i++)
        if (fabs(prt_get_double(tensor, i) - floor(prt_get_double(tensor, i))) > 0)
            return false;
    return true;
}

/* 0 unless the output is a decision, which a probe either leaves alone or changes outright. */
static uint8_t kind_of_decision(const prt_node *node, const prt_tensor *output)
{
    const bool is_float = prt_type_in(output->type, PRT_FLOAT_TYPES);

    if (quantizes(node))
        return can_flip(node) ? FLIPS_STEPS : 0;
    if (node->op->family == PRT_FAMILY_RESIZE && rounding_of(node) == ROUNDS_SUM)
        return is_float ? 0 : FLIPS_STEPS;
    if (selects_items(node))
        return is_float ? 0 : FLIPS_ITEMS;
    if (node->op->family == PRT_FAMILY_CAST && prt_type_in(output->type, PRT_SMALL_FLOAT_TYPES))
        return FLIPS_STEPS;
    return can_flip(node) && is_whole(output) ? FLIPS_ELEMENTS : 0;
}

/* Rounding a block to 8 bits moves each element by up to half a step, which the block's largest element sets. One
 * outlier so makes the others far coarser than 8 bits. The operand may have other readers, so it is put back. */
static void coarsen_operand(const prt_tensor *operand, size_t block, perturbation *by)
{
    if (operand->constness != PRT_DATA || !prt_tensor_is_contiguous(operand) || operand->shape.rank == 0 ||
        operand->stored != operand->type)
        return;
    const size_t width = (size_t)operand->shape.dims[operand->shape.rank - 1];

    prt_region_reset(&by->scratch);
    by->original = clone_tensor(&by->scratch, operand);
    by->coarsened = *operand;
    for (size_t first = 0, end = 0; first < prt_tensor_count(operand); first = end) {
        double largest = 0;
        end = first + PRT_MIN(block, width - first % width);
        for (size_t i = first; i < end; i++)
            largest = fmax(largest, fabs(prt_get_double(operand, i)));
        for (size_t i = first; i < end && isfinite(largest); i++) {
            const double moved = by->sign * (draw_uniform(&by->state) - 0.5) * largest / INT8_MAX;
            prt_set_double(&by->coarsened, i, prt_get_double(operand, i) + moved);
        }
    }
}

/* Also perturbs the input of a QuantizeLinear. Even an exact value on the border between two steps may round either
 * way, because the division by the scale is not exact. */
static void edit_inputs(void *data, const prt_step *step)
{
    perturbation *by = data;

    if (by->sign != 0 && int8_block_of(step->node) > 0)
        coarsen_operand(step->call.inputs[0], int8_block_of(step->node), by);
    if (by->sign == 0 || step->node->op->family != PRT_FAMILY_QUANTIZE)
        return;
    prt_tensor input = *step->call.inputs[0];
    noise size = noise_in(input.type, SCALE_UNITS, by->probes->is_half);
    size.moves_all = true;
    if (input.constness == PRT_DATA && prt_type_is_float(input.type) && prt_tensor_is_dense(&input))
        perturb(&input, size, by);
}

static void edit_output(void *data, const prt_step *step, size_t slot, prt_tensor *output)
{
    perturbation *by = data;
    const prt_node *node = step->node;

    if (by->original)
        memcpy(by->coarsened.data, by->original->data, prt_tensor_bytes(by->original));
    by->original = NULL;
    if (step->kind != PRT_STEP_KERNEL || node->body_count > 0 || !holds_numbers(output))
        return;
    const uint8_t kind = kind_of_decision(node, output);
    if (by->sign != 0 && rounding_of(node) != ROUNDS_NEVER) {
        if (prt_type_in(output->type, PRT_FLOAT_TYPES))
            perturb(output,
                    noise_of_step(step, type_in_file(&by->probes->map, slot, output->type), by->probes->is_half), by);
        else if (node->op->family == PRT_FAMILY_RESIZE)
            perturb_interpolated(output, by);
    }
    if (kind) {
        by->kinds[slot] = kind;
        by->decisions[slot] = 31 * by->decisions[slot] + fingerprint(output);
    }
    if (selects_items(node) && !kind) {
        by->kinds[slot] = FLIPS_ITEMS;
        by->decisions[slot] = 31 * by->decisions[slot] + prt_tensor_count(output);
    }
}

static input_set perturbed_inputs(perturbation *by, prt_region *region)
{
    input_set copy = *by->probes->inputs;
    const size_t count = copy.model->graph.input_count;

    copy.values = memcpy(ALLOCATE(region, count, prt_tensor), copy.values, count * sizeof *copy.values);
    for (prt_tensor *input = copy.values; input != copy.values + count; input++) {
        if (input->kind != PRT_TENSOR || !prt_type_in(input->type, PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64)))
            continue;
        *input = *clone_tensor(region, input);
        perturb(input, noise_in(input->type, INPUT_UNITS, by->probes->is_half), by);
    }
    return copy;
}

static const prt_tensor *perturbed_scale(const prt_tensor *scale, perturbation *by, prt_region *region)
{
    const double relative = noise_in(PRT_FLOAT32, SCALE_UNITS, by->probes->is_half).relative;
    prt_tensor *copy = clone_tensor(region, scale);

    copy->constness = scale->constness;
    for (size_t i = 0; i < prt_tensor_count(copy); i++)
        prt_set_double(copy, i, prt_get_double(copy, i) * (1 + draw_sign(by) * relative));
    return copy;
}

static bool is_integer_operator(const prt_node *node)
{
    return quantizes(node) && node->op->family != PRT_FAMILY_QUANTIZE && (node->op->flags & PRT_DISCONTINUOUS) &&
           node->op->family != PRT_FAMILY_DYNAMIC_QUANTIZE;
}

static bool has_integer_operator(const prt_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (is_integer_operator(graph->nodes[i]))
            return true;
    return false;
}

/* An integer operator rounds inside its kernel, so perturbing its scales is the only way to move that rounding. Other
 * constants may be parameters, and stay as they are. */
static prt_graph with_perturbed_scales(const prt_graph *graph, perturbation *by, prt_region *region)
{
    prt_value *values =
        memcpy(ALLOCATE(region, graph->value_count, prt_value), graph->values, graph->value_count * sizeof *values);
    prt_graph copy = *graph;

    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        for (size_t j = 0; j < node->input_count && is_integer_operator(node); j++) {
            const prt_value_id id = node->inputs[j];
            const prt_tensor *constant = id == PRT_NO_VALUE ? NULL : graph->values[id].constant;
            if (constant && constant->type == PRT_FLOAT32 && values[id].constant == constant)
                values[id].constant = perturbed_scale(constant, by, region);
        }
    }
    copy.values = values;
    return copy;
}

static void keep_run(probe_set *probes, const reference *run, const perturbation *by)
{
    const model_map *map = &probes->map;
    const prt_graph *graph = &map->model->graph;
    const prt_tensor **values = ALLOCATE(probes->region, map->slot_count, const prt_tensor *);

    for (size_t i = 0; i < graph->output_count; i++)
        values[graph->outputs[i]] = clone_tensor(probes->region, &run->outputs[i]);
    for (size_t slot = 0; slot < map->slot_count; slot++) {
        if (run->values[slot] && !values[slot])
            values[slot] = clone_tensor(probes->region, run->values[slot]);
        if (by->sign == 0)
            probes->decisions[slot] = by->decisions[slot];
        else if (by->decisions[slot] != probes->decisions[slot])
            probes->flips[slot] |= by->kinds[slot];
    }
    propagate_flags(map, probes->flips);
    probes->runs[probes->run_count++] = values;
}

/* `shared` is a context of the unchanged model. If it is NULL, the probe makes its own, with perturbed scales. */
static void run_probe(probe_set *probes, prt_context *shared, double sign, uint64_t seed)
{
    const model_map *map = &probes->map;
    prt_region region = new_region();
    perturbation by = {.probes = probes,
                       .sign = sign,
                       .state = seed,
                       .scratch = new_region(),
                       .decisions = ALLOCATE(&region, map->slot_count, uint64_t),
                       .kinds = ALLOCATE(&region, map->slot_count, uint8_t)};
    reference run = {.inputs = perturbed_inputs(&by, &region), .memory = new_region(), .is_wanted = probes->is_wanted};
    const run_editor editor = {.before = edit_inputs, .after = edit_output, .data = &by};
    prt_model model = *map->model;
    prt_context *context = shared;
    session own = {0};

    if (!shared) {
        model.graph = with_perturbed_scales(&map->model->graph, &by, &region);
        context = open_session(&model, &probes->options, &own, NULL) == PRT_OK ? own.context : NULL;
    }
    if (context && record_run(&run, map, context, &editor, NULL) == PRT_OK)
        keep_run(probes, &run, &by);
    close_session(&own);
    prt_region_release(&by.scratch);
    forget_reference(&run);
    prt_region_release(&region);
}

probe_set new_probe_set(const model_map *map, const input_set *inputs, const prt_options *like, bool is_half,
                        prt_region *region)
{
    prt_options options = default_options_for(like, PRT_BACKEND_CPU);

    options.skip_fusion = options.forbid_winograd = true;
    return (probe_set){.map = *map,
                       .inputs = inputs,
                       .options = options,
                       .is_half = is_half,
                       .region = region,
                       .is_wanted = ALLOCATE(region, map->slot_count, bool),
                       .decisions = ALLOCATE(region, map->slot_count, uint64_t),
                       .flips = ALLOCATE(region, map->slot_count, uint8_t)};
}

void run_probes(probe_set *probes, size_t count)
{
    const prt_model *model = probes->map.model;
    session shared = {0};

    PRT_ASSERT(count <= MAX_PROBES);
    if (probes->attempts >= count)
        return;
    if (!has_integer_operator(&model->graph) && open_session(model, &probes->options, &shared, NULL) != PRT_OK)
        close_session(&shared);
    if (probes->attempts == 0)
        run_probe(probes, shared.context, 0, 0);
    for (; probes->attempts < count; probes->attempts++) {
        show_progress("probing the model's rounding", probes->attempts, count);
        if (probes->run_count > 0)
            run_probe(probes, shared.context, probes->attempts % 2 ? -1 : 1, probes->attempts / 2);
    }
    close_session(&shared);
}

samples samples_of(const probe_set *probes, size_t slot)
{
    samples found = {0};

    for (size_t i = 0; i < probes->run_count && probes->runs[0][slot]; i++)
        if (probes->runs[i][slot])
            found.items[found.count++] = probes->runs[i][slot];
    return found;
}
