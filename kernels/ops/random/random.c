/* RandomUniform, RandomNormal, their Like forms, Bernoulli and Multinomial. */
#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/normalization/softmax.h"
#include "kernels/ops/random/mersenne_twister.h"
#include "kernels/ops/random/normal.h"

typedef enum distribution { UNIFORM, NORMAL, BERNOULLI, MULTINOMIAL } distribution;

typedef struct random_params {
    uint32_t seed;
    prt_type type; /* PRT_UNDEFINED: the input's */
    float origin;  /* low or mean */
    double spread; /* high - low, or scale */
    prt_shape shape;
    int64_t samples;
} random_params;

static prt_status parse_random(prt_parse *parse)
{
    random_params *params = parse->params;

    params->seed = prt_parse_seed(parse, PRT_ATTRIBUTE_FLOAT);
    params->type = prt_attribute_element_type(parse, "dtype", parse->node->input_count ? PRT_UNDEFINED : PRT_FLOAT32);
    if (parse->node->op->subtype == UNIFORM) {
        params->origin = prt_attribute_float(parse, "low", 0);
        params->spread = (double)prt_attribute_float(parse, "high", 1) - params->origin;
    } else if (parse->node->op->subtype == NORMAL) {
        params->origin = prt_attribute_float(parse, "mean", 0);
        params->spread = prt_attribute_float(parse, "scale", 1);
    }
    return PRT_OK;
}

static prt_status parse_shaped(prt_parse *parse)
{
    random_params *params = parse->params;
    const prt_ints lengths = prt_attribute_ints(parse, "shape");

    PRT_TRY(prt_require_attribute(parse, "shape"));
    if (lengths.count > PRT_MAX_RANK)
        return prt_fail(parse->error, PRT_LIMIT_EXCEEDED, "shape has %zu axes, and the limit is %d", lengths.count,
                        PRT_MAX_RANK);
    for (; params->shape.rank < lengths.count; params->shape.rank++)
        params->shape.dims[params->shape.rank] = lengths.items[params->shape.rank];
    return parse_random(parse);
}

static prt_status infer_random(prt_call *call)
{
    const random_params *params = PRT_PARAMS(call, random_params);
    const prt_tensor *like = prt_input(call, 0);
    const prt_type type = like && params->type == PRT_UNDEFINED ? like->type : params->type;
    const bool is_bernoulli = call->node->op->subtype == BERNOULLI;

    if (!prt_type_in(type, is_bernoulli ? PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL) : PRT_FLOAT_TYPES))
        return prt_fail(call->error, PRT_INVALID_MODEL, "it cannot draw %s values; set dtype to a float type",
                        prt_type_name(type));
    return prt_set_output(call, 0, type, like ? &like->shape : &params->shape);
}

static prt_status run_random(prt_call *call)
{
    const random_params *params = PRT_PARAMS(call, random_params);
    const distribution kind = (distribution)call->node->op->subtype;
    const double origin = params->origin, spread = params->spread;
    prt_tensor *output = call->outputs[0];
    double chances[PRT_MT19937_BLOCK];
    prt_mt19937 twister;

    prt_mt19937_start(&twister, call, params->seed);
    for (size_t first = 0, count, end = prt_tensor_count(output); first < end; first += count) {
        double *numbers = prt_draw_block(&twister);

        count = PRT_MIN(end - first, kind == NORMAL ? (size_t)PRT_NORMAL_BLOCK : (size_t)PRT_MT19937_BLOCK);
        if (kind == NORMAL) {
            prt_make_normal(origin, spread, output->type, numbers);
        } else if (kind == BERNOULLI) {
            prt_load_doubles(call->inputs[0]->data, call->inputs[0]->type, first, count, chances);
            for (size_t i = 0; i < count; i++)
                numbers[i] = numbers[i] < chances[i];
        } else {
            for (size_t i = 0; i < PRT_MT19937_BLOCK; i++)
                numbers[i] = origin + spread * numbers[i];
        }
        prt_store_doubles(output->data, output->type, first, count, numbers);
    }
    return PRT_OK;
}

#define RANDOM(opset, kind)                                                             \
    .since = (opset), .subtype = (kind), .flags = PRT_NEVER_FOLDED | PRT_DISCONTINUOUS, \
    .params_size = sizeof(random_params)
#define SHAPED(kind) RANDOM(1, kind), .parse = parse_shaped, .infer = infer_random, .run = run_random
#define LIKE_INPUT(opset, kind)                                                                          \
    RANDOM(opset, kind), .min_inputs = 1, .max_inputs = 1, .parse = parse_random, .infer = infer_random, \
                         .run = run_random

PRT_OPERATOR(onnx, RandomUniform, SHAPED(UNIFORM));
PRT_OPERATOR(onnx, RandomNormal, SHAPED(NORMAL));
PRT_OPERATOR(onnx, RandomUniformLike, LIKE_INPUT(1, UNIFORM), .type_inputs = PRT_INPUT(0));
PRT_OPERATOR(onnx, RandomNormalLike, LIKE_INPUT(1, NORMAL), .type_inputs = PRT_INPUT(0));
PRT_OPERATOR(onnx, Bernoulli, LIKE_INPUT(15, BERNOULLI), .types = PRT_FLOAT_TYPES);

static prt_status parse_multinomial(prt_parse *parse)
{
    random_params *params = parse->params;

    params->seed = prt_parse_seed(parse, PRT_ATTRIBUTE_FLOAT);
    params->type = prt_attribute_element_type(parse, "dtype", PRT_INT32);
    params->samples = prt_attribute_int(parse, "sample_size", 1);
    if (!prt_type_in(params->type, PRT_INDEX_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "dtype is %s, but must be int32 or int64",
                        prt_type_name(params->type));
    return PRT_OK;
}

static prt_status infer_multinomial(prt_call *call)
{
    const random_params *params = PRT_PARAMS(call, random_params);

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, 2));
    return prt_set_output(call, 0, params->type, &(prt_shape){2, {call->inputs[0]->shape.dims[0], params->samples}});
}

/* The first class whose running total exceeds `share` of the last one. */
static size_t find_class(const double *totals, size_t count, double share)
{
    size_t low = 0, high = count - 1;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (totals[middle] > share * totals[count - 1])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static prt_status run_multinomial(prt_call *call)
{
    const random_params *params = PRT_PARAMS(call, random_params);
    const prt_axis_split rows = prt_split_axes(&call->inputs[0]->shape, 1, 2);
    const size_t samples = (size_t)params->samples;
    double *totals = prt_scratch_matrix(call, 1, rows.length);
    prt_mt19937 twister;

    if (!totals)
        return prt_out_of_memory(call->error);
    prt_mt19937_start(&twister, call, params->seed);
    for (size_t row = 0; row < rows.outer; row++) {
        prt_load_fiber(call->inputs[0], &rows, row, totals);
        prt_softmax_doubles(totals, rows.length, false);
        for (size_t i = 1; i < rows.length; i++)
            totals[i] += totals[i - 1];
        if (rows.length == 0 || isnan(totals[rows.length - 1]))
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "row %zu is no distribution: it needs a finite log-probability, and no NaN or +infinity",
                            row);
        for (size_t i = 0; i < samples; i++)
            prt_set_integer(call->outputs[0], row * samples + i,
                            (int64_t)find_class(totals, rows.length, prt_draw_uniform(&twister)));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Multinomial, RANDOM(7, MULTINOMIAL), .types = PRT_FLOAT_TYPES, .min_inputs = 1, .max_inputs = 1,
             .parse = parse_multinomial, .infer = infer_multinomial, .run = run_multinomial);
