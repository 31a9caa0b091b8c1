/* FeatureVectorizer: joins the features of its inputs, each cut or padded with zeros to a given number. */
#include <string.h>

#include "kernels/ops/ml/samples.h"

static prt_status parse_vectorizer(prt_parse *parse)
{
    prt_ints *widths = parse->params;

    *widths = prt_attribute_ints(parse, "inputdimensions");
    if (widths->count != parse->node->input_count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "inputdimensions holds %zu values, but there are %zu inputs",
                        widths->count, parse->node->input_count);
    for (size_t i = 0; i < widths->count; i++)
        if (widths->items[i] < 0 || widths->items[i] > INT32_MAX)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "inputdimensions must be 0 or more, and below 2^31");
    return PRT_OK;
}

/* A vector is one sample. */
static int64_t sample_count(const prt_tensor *input)
{
    return input->shape.rank == 1 ? 1 : input->shape.dims[0];
}

static prt_status infer_vectorizer(prt_call *call)
{
    const prt_ints *widths = PRT_PARAMS(call, prt_ints);
    prt_shape shape = {2, {0}};

    for (size_t i = 0; i < widths->count; i++) {
        if (!prt_input(call, i))
            return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu is omitted", i);
        PRT_TRY(prt_expect_type(call, i, "X", PRT_FEATURE_TYPES));
        PRT_TRY(prt_expect_rank(call, i, "X", 1, PRT_MAX_RANK));
        shape.dims[0] = sample_count(call->inputs[0]);
        shape.dims[1] += widths->items[i];
        if (sample_count(call->inputs[i]) != shape.dims[0])
            return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu has shape %s, but input 0 has %zu samples", i,
                            prt_shape_text(&call->inputs[i]->shape).text, (size_t)shape.dims[0]);
    }
    return prt_set_output(call, 0, PRT_FLOAT32, &shape);
}

static prt_status run_vectorizer(prt_call *call)
{
    const prt_ints *widths = PRT_PARAMS(call, prt_ints);
    const prt_tensor *output = call->outputs[0];
    const size_t samples = (size_t)output->shape.dims[0], columns = (size_t)output->shape.dims[1];
    float *y = output->data;

    memset(y, 0, prt_tensor_bytes(output));
    for (size_t i = 0, first = 0; i < widths->count; first += (size_t)widths->items[i++]) {
        const size_t features = prt_tensor_count(call->inputs[i]) / samples;
        const size_t kept = PRT_MIN(features, (size_t)widths->items[i]);

        for (size_t sample = 0; sample < samples; sample++)
            for (size_t feature = 0; feature < kept; feature++)
                y[sample * columns + first + feature] =
                    (float)prt_get_double(call->inputs[i], sample * features + feature);
    }
    return PRT_OK;
}

PRT_OPERATOR(ml, FeatureVectorizer, .since = 1, .flags = PRT_EXACT, .types = PRT_FEATURE_TYPES, .min_inputs = 1,
             .max_inputs = PRT_VARIADIC, .params_size = sizeof(prt_ints), .parse = parse_vectorizer,
             .infer = infer_vectorizer, .run = run_vectorizer);
