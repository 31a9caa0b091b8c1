/* ScatterND, ScatterElements and Scatter. */
#include "kernels/ops/index/scatter.h"

#include <math.h>
#include <string.h>

#include "kernels/ops/common/expect.h"

enum { DATA, INDICES, UPDATES };

static double combine_floats(prt_scatter_reduction reduction, double held, double update)
{
    if (reduction == PRT_SCATTER_ADD)
        return held + update;
    if (reduction == PRT_SCATTER_MULTIPLY)
        return held * update;

    const bool is_better = reduction == PRT_SCATTER_MAX ? update > held : update < held;
    return isnan(update) || is_better ? update : held;
}

static int64_t combine_integers(prt_scatter_reduction reduction, prt_type type, int64_t held, int64_t update)
{
    if (reduction == PRT_SCATTER_ADD)
        return (int64_t)((uint64_t)held + (uint64_t)update);
    if (reduction == PRT_SCATTER_MULTIPLY)
        return (int64_t)((uint64_t)held * (uint64_t)update);

    const bool is_larger = type == PRT_UINT64 ? (uint64_t)update > (uint64_t)held : update > held;
    return is_larger == (reduction == PRT_SCATTER_MAX) ? update : held;
}

/* Handles `count` updates from number `first` on. They belong to the output's elements from `target` on. */
typedef void update_visitor(prt_call *call, void *state, size_t target, size_t first, size_t count);

static prt_status visit_updates(prt_call *call, update_visitor *visit, void *state)
{
    const prt_tensor *indices = call->inputs[INDICES];
    const prt_gather_nd_geometry *tuples =
        call->node->op->family == PRT_FAMILY_SCATTER_ND ? PRT_GEOMETRY(call, prt_gather_nd_geometry) : NULL;
    const size_t count = tuples ? tuples->count : prt_tensor_count(indices), inner = tuples ? tuples->inner : 1;

    for (size_t entry = 0; entry < count; entry++) {
        int64_t offset;

        PRT_TRY(tuples ? prt_locate_slice(tuples, indices, entry, &offset, call->error)
                       : prt_locate_element(PRT_GEOMETRY(call, prt_gather_elements_geometry), indices, entry, &offset,
                                            call->error));
        visit(call, state, (size_t)offset, entry * inner, inner);
    }
    return PRT_OK;
}

static void apply_updates(prt_call *call, void *state, size_t target, size_t first, size_t count)
{
    const prt_scatter_reduction reduction = PRT_PARAMS(call, prt_scatter_params)->reduction;
    const prt_tensor *updates = call->inputs[UPDATES];
    prt_tensor *output = call->outputs[0];
    const size_t size = prt_type_size(output->type);

    (void)state;
    if (reduction == PRT_SCATTER_REPLACE) {
        memcpy((char *)output->data + target * size, (const char *)updates->data + first * size, count * size);
        return;
    }
    for (size_t source = first; source < first + count; source++, target++) {
        if (prt_type_is_float(output->type))
            prt_set_double(output, target,
                           combine_floats(reduction, prt_get_double(output, target), prt_get_double(updates, source)));
        else
            prt_set_integer(output, target,
                            combine_integers(reduction, output->type, prt_get_integer(output, target),
                                             prt_get_integer(updates, source)));
    }
}

/* An integer sum may not fit in 64 bits, so it is kept as its quotient and remainder by the number of terms. */
typedef struct running_mean {
    uint64_t updates, quotient, remainder;
    double sum;
} running_mean;

/* Adding this maps int64 to uint64 in order, so that unsigned division rounds signed values down. */
static uint64_t unsigned_offset(prt_type type)
{
    return prt_type_in(type, PRT_SIGNED_TYPES) ? (uint64_t)1 << 63 : 0;
}

static void add_to_mean(running_mean *mean, const prt_tensor *values, size_t index)
{
    if (prt_type_is_float(values->type)) {
        mean->sum += prt_get_double(values, index);
        return;
    }

    const uint64_t value = (uint64_t)prt_get_integer(values, index) + unsigned_offset(values->type);
    const uint64_t divisor = mean->updates + 1, remainder = mean->remainder + value % divisor;

    mean->quotient += value / divisor + remainder / divisor;
    mean->remainder = remainder % divisor;
}

static void count_updates(prt_call *call, void *state, size_t target, size_t first, size_t count)
{
    running_mean *means = state;

    (void)call, (void)first;
    for (size_t i = 0; i < count; i++)
        means[target + i].updates++;
}

static void sum_updates(prt_call *call, void *state, size_t target, size_t first, size_t count)
{
    running_mean *means = state;

    for (size_t i = 0; i < count; i++)
        add_to_mean(&means[target + i], call->inputs[UPDATES], first + i);
}

static prt_status average_updates(prt_call *call)
{
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output);
    running_mean *means = prt_scratch(call, count, sizeof *means);

    if (!means)
        return prt_out_of_memory(call->error);
    PRT_TRY(visit_updates(call, count_updates, means));
    PRT_TRY(visit_updates(call, sum_updates, means));
    for (size_t index = 0; index < count; index++) {
        running_mean *mean = &means[index];

        if (mean->updates == 0)
            continue;
        add_to_mean(mean, output, index);
        if (prt_type_is_float(output->type))
            prt_set_double(output, index, mean->sum / (double)(mean->updates + 1));
        else
            prt_set_integer(output, index, (int64_t)(mean->quotient - unsigned_offset(output->type)));
    }
    return PRT_OK;
}

static prt_status run_scatter(prt_call *call)
{
    memcpy(call->outputs[0]->data, call->inputs[DATA]->data, prt_tensor_bytes(call->outputs[0]));
    if (PRT_PARAMS(call, prt_scatter_params)->reduction == PRT_SCATTER_MEAN)
        return average_updates(call);
    return visit_updates(call, apply_updates, NULL);
}

static prt_status parse_scatter(prt_parse *parse)
{
    const char *const reductions[] = {"none", "add", "mul", "max", "min", parse->opset >= 29 ? "mean" : NULL, NULL};
    prt_scatter_params *params = parse->params;

    if (parse->node->op->family == PRT_FAMILY_SCATTER_ELEMENTS)
        params->axis = prt_attribute_int(parse, "axis", 0);
    if (parse->opset >= 16)
        params->reduction = (prt_scatter_reduction)prt_attribute_choice(parse, "reduction", reductions, 0);
    return PRT_OK;
}

static prt_status describe_scatter(prt_call *call, const prt_shape *updates)
{
    const prt_scatter_params *params = PRT_PARAMS(call, prt_scatter_params);

    if (params->reduction == PRT_SCATTER_MEAN)
        PRT_TRY(prt_expect_type(call, DATA, "averaged data", PRT_NUMERIC_TYPES));
    else if (params->reduction != PRT_SCATTER_REPLACE)
        PRT_TRY(prt_expect_type(call, DATA, "reduced data", PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL)));
    PRT_TRY(prt_expect_operand(call, UPDATES, "updates", updates));
    return prt_set_output(call, 0, call->inputs[DATA]->type, &call->inputs[DATA]->shape);
}

#define SCATTER_FIELDS                                                            \
    .types = PRT_ALL_TYPES, .flags = PRT_EXACT, .min_inputs = 3, .max_inputs = 3, \
    .params_size = sizeof(prt_scatter_params), .parse = parse_scatter, .run = run_scatter

/* ---- ScatterND ---- */

static prt_status infer_scatter_nd(prt_call *call)
{
    prt_shape slices;

    PRT_TRY(prt_describe_index_tuples(call, 0, PRT_GEOMETRY(call, prt_gather_nd_geometry), &slices));
    return describe_scatter(call, &slices);
}

PRT_OPERATOR(onnx, ScatterND, .since = 11, .family = PRT_FAMILY_SCATTER_ND, SCATTER_FIELDS,
             .geometry_size = sizeof(prt_gather_nd_geometry), .infer = infer_scatter_nd);

/* ---- ScatterElements and Scatter ---- */

static prt_status infer_scatter_elements(prt_call *call)
{
    PRT_TRY(prt_describe_index_elements(call, PRT_PARAMS(call, prt_scatter_params)->axis,
                                        PRT_GEOMETRY(call, prt_gather_elements_geometry)));
    return describe_scatter(call, &call->inputs[INDICES]->shape);
}

#define SCATTER_ELEMENTS_FIELDS                                                                                   \
    SCATTER_FIELDS, .family = PRT_FAMILY_SCATTER_ELEMENTS, .geometry_size = sizeof(prt_gather_elements_geometry), \
                    .infer = infer_scatter_elements

PRT_OPERATOR(onnx, ScatterElements, .since = 11, SCATTER_ELEMENTS_FIELDS);
PRT_OPERATOR(onnx, Scatter, .since = 9, SCATTER_ELEMENTS_FIELDS);
