/* Dropout. Outside training, and without its mask, it is a view. */
#include <string.h>

#include "kernels/ops/random/mersenne_twister.h"
#include "runtime/graph/fill.h"

enum { DATA, RATIO, TRAINING_MODE };

typedef struct dropout_params {
    uint32_t seed;
} dropout_params;

/* Before opset 12 the mode belongs to the runtime, which here never trains. */
static prt_status parse_dropout(prt_parse *parse)
{
    if (parse->opset >= 12) {
        ((dropout_params *)parse->params)->seed = prt_parse_seed(parse, PRT_ATTRIBUTE_INT);
        return PRT_OK;
    }
    prt_attribute_float(parse, "ratio", 0);
    if (parse->opset < 7)
        prt_attribute_int(parse, "is_test", 0);
    if (parse->node->input_count > 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "before opset 12 it has only one input");
    return PRT_OK;
}

/* The share of elements to drop, which is 0 outside training. */
static double dropped_share(const prt_call *call)
{
    if (!prt_input(call, TRAINING_MODE) || !prt_get_integer(call->inputs[TRAINING_MODE], 0))
        return 0;
    return prt_input(call, RATIO) ? prt_get_double(call->inputs[RATIO], 0) : 0.5;
}

static prt_status infer_dropout(prt_call *call)
{
    PRT_TRY(prt_expect_type(call, RATIO, "ratio", PRT_FLOAT_TYPES | PRT_SMALL_FLOAT_TYPES));
    PRT_TRY(prt_expect_type(call, TRAINING_MODE, "training_mode", PRT_TYPE(PRT_BOOL)));
    PRT_TRY(prt_expect_scalar(call, RATIO, "ratio"));
    PRT_TRY(prt_expect_scalar(call, TRAINING_MODE, "training_mode"));

    const double share = dropped_share(call);
    if (!(share >= 0 && share < 1))
        return prt_fail(call->error, PRT_INVALID_INPUT, "ratio is %g, but must be at least 0 and below 1", share);
    if (share > 0 || prt_output(call, 1)) {
        prt_defer_outputs(call);
        return PRT_OK;
    }
    return prt_set_output(call, 0, call->inputs[DATA]->type, &call->inputs[DATA]->shape);
}

static bool view_dropout(const prt_call *call, size_t output, prt_view *view)
{
    (void)output;
    memcpy(view->strides, call->inputs[DATA]->strides, sizeof view->strides);
    return true;
}

static void keep_all(const prt_tensor *data, prt_tensor *output, prt_tensor *mask)
{
    double one;

    memcpy(output->data, data->data, prt_tensor_bytes(data));
    prt_store_integer(&one, mask->type, 0, 1);
    prt_repeat_item(&one, prt_tensor_count(mask), prt_type_size(mask->type), mask->data);
}

/* Training came with opset 12, whose mask is bool. */
static void drop_some(prt_call *call, double share)
{
    const prt_tensor *data = call->inputs[DATA];
    uint8_t *mask = prt_output(call, 1) ? call->outputs[1]->data : NULL;
    double values[PRT_MT19937_BLOCK];
    prt_mt19937 twister;

    prt_mt19937_start(&twister, call, PRT_PARAMS(call, dropout_params)->seed);
    for (size_t first = 0, end = prt_tensor_count(data); first < end; first += PRT_MT19937_BLOCK) {
        const size_t count = PRT_MIN(end - first, PRT_MT19937_BLOCK);
        const double *drawn = prt_draw_block(&twister);

        prt_load_doubles(data->data, data->type, first, count, values);
        for (size_t i = 0; i < count; i++) {
            const bool is_kept = drawn[i] >= share;

            values[i] = values[i] * is_kept / (1 - share);
            if (mask)
                mask[first + i] = is_kept;
        }
        prt_store_doubles(call->outputs[0]->data, data->type, first, count, values);
    }
}

static prt_status run_dropout(prt_call *call)
{
    const prt_tensor *data = call->inputs[DATA];
    const double share = dropped_share(call);

    if (!call->deferred)
        return prt_run_views(call);
    PRT_TRY(prt_make_output(call, 0, data->type, &data->shape));
    PRT_TRY(prt_make_output(call, 1, call->node->opset < 10 ? data->type : PRT_BOOL, &data->shape));
    if (share > 0)
        drop_some(call, share);
    else if (prt_tensor_count(data) > 0)
        keep_all(data, call->outputs[0], call->outputs[1]);
    return PRT_OK;
}

PRT_OPERATOR(onnx, Dropout, .since = 1, .flags = PRT_NEVER_FOLDED | PRT_KEEPS_ORDER,
             .types = PRT_FLOAT_TYPES | PRT_SMALL_FLOAT_TYPES, .min_inputs = 1, .max_inputs = 3, .max_outputs = 2,
             .shape_inputs = PRT_INPUT(RATIO) | PRT_INPUT(TRAINING_MODE), .params_size = sizeof(dropout_params),
             .parse = parse_dropout, .infer = infer_dropout, .run = run_dropout, .view = view_dropout);
