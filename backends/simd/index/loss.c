/* The losses of float32: perhaps a LogSoftmax, and then a gather of one score from each fiber. */
#include "kernels/ops/normalization/loss.h"

#include "backends/simd/ops/softmax.h"
#include "kernels/ops/index/gather.h"

static prt_status bind_loss(prt_step *step)
{
    const prt_call *call = &step->call;

    if (PRT_PARAMS(call, prt_loss_params)->takes_softmax && !prt_output(call, 1))
        step->workspace_bytes = prt_tensor_bytes(call->inputs[0]);
    return PRT_OK;
}

/* False at a bad label. */
static bool pick_losses(const prt_call *call, const float *scores)
{
    const prt_loss_params params = *PRT_PARAMS(call, prt_loss_params);
    const prt_axis_split split = *PRT_GEOMETRY(call, prt_axis_split);
    const float *weights = prt_input(call, 2) ? call->inputs[2]->data : NULL;
    float *losses = call->outputs[0]->data;
    double total_loss = 0, total_weight = 0;

    for (size_t outer = 0, fiber = 0; outer < split.outer; outer++, scores += split.length * split.inner) {
        for (size_t column = 0; column < split.inner; column++, fiber++) {
            const int64_t label = prt_index_at(call->inputs[1], fiber);
            double loss = 0;

            if (!params.has_ignored_label || label != params.ignored_label) {
                if ((uint64_t)label >= split.length)
                    return false;

                const double weight = weights ? weights[label] : 1;
                loss = -scores[(size_t)label * split.inner + column] * weight;
                total_weight += weight;
            }
            total_loss += loss;
            if (params.reduction == PRT_LOSS_NONE)
                losses[fiber] = (float)loss;
        }
    }
    if (params.reduction != PRT_LOSS_NONE)
        *losses = (float)(params.reduction == PRT_LOSS_MEAN ? total_loss / total_weight : total_loss);
    return true;
}

/* The reference kernel reports a bad label. */
static prt_status run_loss(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const float *scores = call->inputs[0]->data;

    if (PRT_PARAMS(call, prt_loss_params)->takes_softmax) {
        float *logarithms = prt_output(call, 1) ? call->outputs[1]->data : step->workspace->data;

        prt_simd_softmax(step, (prt_extents){split->outer, split->length, split->inner}, true, scores, logarithms);
        scores = logarithms;
    }
    return pick_losses(call, scores) ? PRT_OK : call->node->op->run(call);
}

const char *prt_simd_claim_loss(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "loss", .bind = bind_loss, .run = run_loss};
    const prt_tensor *scores = step->call.inputs[0];

    if (scores->type != PRT_FLOAT32 || prt_tensor_count(scores) == 0)
        return "the simd kernel is for some scores of float32";
    claim->kernel = &kernel;
    return NULL;
}

PRT_CLAIM(LOSS, prt_simd_claim_loss);
