/* BatchNormalization, for inference and for training. */
#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/normalization/normalization.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE, BATCH_INPUT_COUNT };
enum { Y, RUNNING_MEAN, RUNNING_VARIANCE, SAVED_MEAN, SAVED_VARIANCE, BATCH_OUTPUT_COUNT };

static prt_status parse_batch(prt_parse *parse)
{
    prt_batch_normalization_params *params = parse->params;
    const prt_node *node = parse->node;
    bool has_statistics = false;

    for (size_t i = 1; i < node->output_count; i++)
        has_statistics |= node->outputs[i] != PRT_NO_VALUE;
    params->epsilon = prt_attribute_float(parse, "epsilon", PRT_DEFAULT_EPSILON);
    params->momentum = prt_attribute_float(parse, "momentum", 0.9F);
    params->per_activation = parse->opset < 9 && !prt_attribute_flag(parse, "spatial", true);

    /* Before opset 14 the outputs tell the mode: a node with Y alone is in test mode whatever is_test says. */
    const bool is_test = parse->opset < 7 && prt_attribute_int(parse, "is_test", 0) != 0;
    params->is_training =
        parse->opset >= 14 ? prt_attribute_flag(parse, "training_mode", false) : has_statistics && !is_test;
    if (has_statistics && !params->is_training)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "outside training it has only one output");
    return PRT_OK;
}

static prt_status infer_batch(prt_call *call)
{
    static const char *const names[] = {[SCALE] = "scale", [BIAS] = "B", [MEAN] = "mean", [VARIANCE] = "var"};
    const prt_batch_normalization_params *params = PRT_PARAMS(call, prt_batch_normalization_params);
    const prt_shape *shape = &call->inputs[X]->shape;
    prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);

    PRT_TRY(prt_expect_rank(call, X, "X", 1, PRT_MAX_RANK));
    *split = prt_split_axes(shape, 1, params->per_activation ? shape->rank : PRT_MIN(shape->rank, 2));
    for (size_t i = SCALE; i < BATCH_INPUT_COUNT; i++) {
        PRT_TRY(prt_expect_type(call, i, names[i], PRT_FLOAT_TYPES));
        if (prt_tensor_count(call->inputs[i]) != split->length)
            return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but X has %zu channels", names[i],
                            prt_shape_text(&call->inputs[i]->shape).text, split->length);
    }
    for (size_t i = RUNNING_MEAN; i < BATCH_OUTPUT_COUNT; i++)
        PRT_TRY(prt_set_output(call, i, call->inputs[MEAN]->type, &call->inputs[MEAN]->shape));
    return prt_set_output(call, Y, call->inputs[X]->type, shape);
}

prt_moments prt_given_moments(const prt_call *call, size_t channel)
{
    return (prt_moments){prt_get_double(call->inputs[MEAN], channel), prt_get_double(call->inputs[VARIANCE], channel)};
}

static void write_statistics(const prt_call *call, size_t channel, prt_moments found)
{
    const prt_moments given = prt_given_moments(call, channel);
    const double momentum = PRT_PARAMS(call, prt_batch_normalization_params)->momentum;
    const double statistics[BATCH_OUTPUT_COUNT] = {
        [RUNNING_MEAN] = given.mean * momentum + found.mean * (1 - momentum),
        [RUNNING_VARIANCE] = given.variance * momentum + found.variance * (1 - momentum),
        [SAVED_MEAN] = found.mean,
        [SAVED_VARIANCE] = found.variance,
    };

    for (size_t i = RUNNING_MEAN; i < BATCH_OUTPUT_COUNT; i++)
        if (prt_output(call, i))
            prt_set_double(call->outputs[i], channel, statistics[i]);
}

double prt_batch_factor(const prt_call *call, size_t channel, prt_moments moments)
{
    const float epsilon = PRT_PARAMS(call, prt_batch_normalization_params)->epsilon;

    write_statistics(call, channel, moments);
    return prt_get_double(call->inputs[SCALE], channel) / sqrt(moments.variance + epsilon);
}

/* `values` has room for all of the channel's elements. */
static void normalize_channel(const prt_call *call, size_t channel, double *values)
{
    const prt_batch_normalization_params *params = PRT_PARAMS(call, prt_batch_normalization_params);
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const prt_tensor *x = call->inputs[X];
    const size_t count = split->outer * split->inner;

    for (size_t done = 0; done < count; done += split->inner)
        prt_load_doubles(x->data, x->type, done * split->length + channel * split->inner, split->inner, values + done);

    const prt_moments moments =
        params->is_training ? prt_find_moments(values, count, false) : prt_given_moments(call, channel);
    const double scale = prt_batch_factor(call, channel, moments);
    const double bias = prt_get_double(call->inputs[BIAS], channel);

    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - moments.mean) * scale + bias;
    for (size_t done = 0; done < count; done += split->inner)
        prt_store_doubles(call->outputs[Y]->data, x->type, done * split->length + channel * split->inner, split->inner,
                          values + done);
}

static prt_status run_batch(prt_call *call)
{
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    double *values = prt_scratch_matrix(call, split->outer, split->inner);

    if (!values)
        return prt_out_of_memory(call->error);
    for (size_t channel = 0; channel < split->length; channel++)
        normalize_channel(call, channel, values);
    return PRT_OK;
}

PRT_OPERATOR(onnx, BatchNormalization, .since = 1, .family = PRT_FAMILY_BATCH_NORMALIZATION, .types = PRT_FLOAT_TYPES,
             .min_inputs = BATCH_INPUT_COUNT, .max_inputs = BATCH_INPUT_COUNT, .max_outputs = BATCH_OUTPUT_COUNT,
             .params_size = sizeof(prt_batch_normalization_params), .geometry_size = sizeof(prt_axis_split),
             .parse = parse_batch, .infer = infer_batch, .run = run_batch);
