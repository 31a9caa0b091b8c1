/* OneHotEncoder: a new last axis, with a 1 at the position of each element among the categories. */
#include <math.h>
#include <string.h>

#include "kernels/ops/common/dictionary.h"
#include "kernels/ops/ml/samples.h"

typedef struct one_hot_params {
    prt_dictionary categories;
    bool allows_unknown;
} one_hot_params;

static prt_status parse_one_hot_encoder(prt_parse *parse)
{
    one_hot_params *params = parse->params;
    const prt_tensor integers = prt_attribute_as_tensor(parse, "cats_int64s", PRT_ATTRIBUTE_INTS);
    const prt_tensor strings = prt_attribute_as_tensor(parse, "cats_strings", PRT_ATTRIBUTE_STRINGS);
    const bool has_integers = prt_tensor_count(&integers) > 0, has_strings = prt_tensor_count(&strings) > 0;
    const prt_tensor *given = has_strings ? &strings : &integers;

    if (has_integers == has_strings)
        return prt_fail(parse->error, PRT_INVALID_MODEL,
                        "exactly one of cats_int64s and cats_strings must hold categories");
    params->allows_unknown = prt_attribute_int(parse, "zeros", 1) != 0;
    params->categories = (prt_dictionary){.elements = *given, .width = 1, .count = prt_tensor_count(given)};
    return prt_index_dictionary(parse, &params->categories);
}

static prt_status infer_one_hot_encoder(prt_call *call)
{
    const prt_dictionary *categories = &PRT_PARAMS(call, one_hot_params)->categories;
    const bool has_strings = categories->elements.type == PRT_STRING;
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_expect_type(call, 0, "X", has_strings ? PRT_TYPE(PRT_STRING) : PRT_FEATURE_TYPES));
    PRT_TRY(prt_expect_rank(call, 0, "X", 0, PRT_MAX_RANK - 1));
    shape.dims[shape.rank++] = (int64_t)categories->count;
    return prt_set_output(call, 0, PRT_FLOAT32, &shape);
}

/* The dictionary truncates floats to integers. A NaN is in no category. */
static prt_status run_one_hot_encoder(prt_call *call)
{
    const one_hot_params *params = PRT_PARAMS(call, one_hot_params);
    const prt_tensor *x = call->inputs[0];
    const size_t count = prt_tensor_count(x);
    float *y = call->outputs[0]->data;

    memset(y, 0, prt_tensor_bytes(call->outputs[0]));
    for (size_t i = 0; i < count; i++) {
        const bool is_nan = prt_type_is_float(x->type) && isnan(prt_get_double(x, i));
        const int64_t category = is_nan ? -1 : prt_find_key(&params->categories, x, i, 1);

        if (category >= 0)
            y[i * params->categories.count + (size_t)category] = 1;
        else if (!params->allows_unknown)
            return prt_fail(call->error, PRT_INVALID_INPUT, "element %zu of X is in no category, and zeros is 0", i);
    }
    return PRT_OK;
}

PRT_OPERATOR(ml, OneHotEncoder, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS,
             .types = PRT_FEATURE_TYPES | PRT_TYPE(PRT_STRING), .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(one_hot_params), .parse = parse_one_hot_encoder, .infer = infer_one_hot_encoder,
             .run = run_one_hot_encoder);
