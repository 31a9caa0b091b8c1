/* NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss. */
#include "kernels/ops/normalization/loss.h"

#include <inttypes.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/normalization/softmax.h"

enum { SCORES, LABELS, WEIGHTS };

static prt_status parse_loss(prt_parse *parse)
{
    static const char *const reductions[] = {"none", "sum", "mean", NULL};
    prt_loss_params *params = parse->params;

    params->takes_softmax = parse->node->op->subtype;
    params->reduction = (prt_loss_reduction)prt_attribute_choice(parse, "reduction", reductions, PRT_LOSS_MEAN);
    params->has_ignored_label = prt_has_attribute(parse, "ignore_index");
    params->ignored_label = prt_attribute_int(parse, "ignore_index", 0);
    return PRT_OK;
}

static prt_status infer_loss(prt_call *call)
{
    const prt_loss_params *params = PRT_PARAMS(call, prt_loss_params);
    const prt_tensor *scores = call->inputs[SCORES];
    prt_shape labels = {0};

    PRT_TRY(prt_expect_rank(call, SCORES, "the first input", 2, PRT_MAX_RANK));
    for (size_t axis = 0; axis < scores->shape.rank; axis++)
        if (axis != 1)
            labels.dims[labels.rank++] = scores->shape.dims[axis];
    PRT_TRY(prt_expect_type(call, LABELS, "the target", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_shape(call, call->inputs[LABELS], "the target", &labels));
    PRT_TRY(prt_expect_operand(call, WEIGHTS, "the weight", &(prt_shape){1, {scores->shape.dims[1]}}));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(&scores->shape, 1, 2);
    PRT_TRY(prt_set_output(call, 0, scores->type, params->reduction == PRT_LOSS_NONE ? &labels : &(prt_shape){0}));
    return prt_set_output(call, 1, scores->type, &scores->shape);
}

typedef struct weighted_loss {
    double loss, weight;
} weighted_loss;

static prt_status find_loss(prt_call *call, size_t fiber, double *scores, weighted_loss *found)
{
    const prt_loss_params *params = PRT_PARAMS(call, prt_loss_params);
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const int64_t label = prt_get_integer(call->inputs[LABELS], fiber);

    prt_load_fiber(call->inputs[SCORES], split, fiber, scores);
    if (params->takes_softmax)
        prt_softmax_doubles(scores, split->length, true);
    if (prt_output(call, 1))
        prt_store_fiber(call->outputs[1], split, fiber, scores);
    *found = (weighted_loss){0, 0};
    if (params->has_ignored_label && label == params->ignored_label)
        return PRT_OK;
    if (label < 0 || (uint64_t)label >= split->length)
        return prt_fail(call->error, PRT_INVALID_INPUT, "target %" PRId64 " is out of range for %zu classes", label,
                        split->length);
    found->weight = prt_input(call, WEIGHTS) ? prt_get_double(call->inputs[WEIGHTS], (size_t)label) : 1;
    found->loss = -scores[label] * found->weight;
    return PRT_OK;
}

static prt_status run_loss(prt_call *call)
{
    const prt_loss_params *params = PRT_PARAMS(call, prt_loss_params);
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    double *scores = prt_scratch_matrix(call, 1, prt_fiber_count(split) > 0 ? split->length : 0);
    weighted_loss total = {0, 0};

    if (!scores)
        return prt_out_of_memory(call->error);
    for (size_t fiber = 0; fiber < prt_fiber_count(split); fiber++) {
        weighted_loss found;

        PRT_TRY(find_loss(call, fiber, scores, &found));
        if (params->reduction == PRT_LOSS_NONE)
            prt_set_double(call->outputs[0], fiber, found.loss);
        total.loss += found.loss;
        total.weight += found.weight;
    }
    if (params->reduction != PRT_LOSS_NONE)
        prt_set_double(call->outputs[0], 0,
                       params->reduction == PRT_LOSS_MEAN ? total.loss / total.weight : total.loss);
    return PRT_OK;
}

#define LOSS(takes_softmax)                                                                                        \
    .since = 12, .subtype = (takes_softmax), .family = PRT_FAMILY_LOSS, .types = PRT_FLOAT_TYPES, .min_inputs = 2, \
    .max_inputs = 3, .params_size = sizeof(prt_loss_params), .geometry_size = sizeof(prt_axis_split),              \
    .parse = parse_loss, .infer = infer_loss, .run = run_loss

PRT_OPERATOR(onnx, NegativeLogLikelihoodLoss, LOSS(false));
PRT_OPERATOR(onnx, SoftmaxCrossEntropyLoss, LOSS(true), .max_outputs = 2);
