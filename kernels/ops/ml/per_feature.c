/* Scaler and Imputer, whose attributes hold a value for each feature, or one for all. */
#include <math.h>
#include <string.h>

#include "kernels/ops/ml/samples.h"

/* The values repeat along the elements. ONNX Runtime counts the features on axis 1 even if there are further axes. */
static prt_status expect_per_feature(prt_call *call, const char *name, size_t count)
{
    const prt_shape *shape = &call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "X", 1, PRT_MAX_RANK));

    const size_t features = (size_t)shape->dims[shape->rank == 1 ? 0 : 1];
    if (count == 1 || (count > 0 && count == features))
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s holds %zu values, but X is %s with %zu features", name, count,
                    prt_type_name(call->inputs[0]->type), features);
}

/* ---- Scaler ---- */

typedef struct scaler_params {
    prt_floats offsets, scales;
} scaler_params;

static prt_status parse_scaler(prt_parse *parse)
{
    scaler_params *params = parse->params;

    params->offsets = prt_attribute_floats(parse, "offset");
    params->scales = prt_attribute_floats(parse, "scale");
    if (params->offsets.count != params->scales.count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "it has %zu offsets, but %zu scales", params->offsets.count,
                        params->scales.count);
    return PRT_OK;
}

static prt_status infer_scaler(prt_call *call)
{
    PRT_TRY(expect_per_feature(call, "scale", PRT_PARAMS(call, scaler_params)->scales.count));
    return prt_set_output(call, 0, PRT_FLOAT32, &call->inputs[0]->shape);
}

/* Only float64 is scaled in double. The last bit matters, because trees often compare the results with splits that
 * were computed in float32. */
static prt_status run_scaler(prt_call *call)
{
    const scaler_params *params = PRT_PARAMS(call, scaler_params);
    const float *offsets = params->offsets.items, *scales = params->scales.items;
    const prt_tensor *x = call->inputs[0];
    const size_t count = prt_tensor_count(x), period = params->scales.count;
    double *values = prt_scratch(call, period, sizeof *values);
    float *y = call->outputs[0]->data;

    if (!values)
        return prt_out_of_memory(call->error);
    for (size_t first = 0; first < count; first += period) {
        prt_load_doubles(x->data, x->type, first, period, values);
        for (size_t i = 0; i < period; i++)
            y[first + i] = x->type == PRT_FLOAT64 ? (float)((values[i] - offsets[i]) * scales[i])
                                                  : ((float)values[i] - offsets[i]) * scales[i];
    }
    return PRT_OK;
}

PRT_OPERATOR(ml, Scaler, .since = 1, .types = PRT_FEATURE_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(scaler_params), .parse = parse_scaler, .infer = infer_scaler, .run = run_scaler);

/* ---- Imputer ---- */

typedef struct imputer_params {
    prt_floats imputed_floats;
    prt_ints imputed_integers;
    float replaced_float;
    int64_t replaced_integer;
} imputer_params;

static prt_status parse_imputer(prt_parse *parse)
{
    *(imputer_params *)parse->params =
        (imputer_params){.imputed_floats = prt_attribute_floats(parse, "imputed_value_floats"),
                         .imputed_integers = prt_attribute_ints(parse, "imputed_value_int64s"),
                         .replaced_float = prt_attribute_float(parse, "replaced_value_float", 0),
                         .replaced_integer = prt_attribute_int(parse, "replaced_value_int64", 0)};
    return PRT_OK;
}

static prt_status infer_imputer(prt_call *call)
{
    const imputer_params *params = PRT_PARAMS(call, imputer_params);
    const prt_tensor *x = call->inputs[0];

    if (prt_type_is_float(x->type))
        PRT_TRY(expect_per_feature(call, "imputed_value_floats", params->imputed_floats.count));
    else
        PRT_TRY(expect_per_feature(call, "imputed_value_int64s", params->imputed_integers.count));
    return prt_set_output(call, 0, x->type, &x->shape);
}

static prt_status run_imputer(prt_call *call)
{
    const imputer_params *params = PRT_PARAMS(call, imputer_params);
    const prt_tensor *x = call->inputs[0];
    prt_tensor *y = call->outputs[0];
    const size_t count = prt_tensor_count(x);

    memcpy(y->data, x->data, prt_tensor_bytes(x));
    for (size_t i = 0; i < count; i++) {
        if (prt_type_is_float(x->type)) {
            const double value = prt_get_double(x, i);

            if (isnan(params->replaced_float) ? isnan(value) : value == params->replaced_float)
                prt_set_double(y, i, params->imputed_floats.items[i % params->imputed_floats.count]);
        } else if (prt_get_integer(x, i) == params->replaced_integer) {
            prt_set_integer(y, i, params->imputed_integers.items[i % params->imputed_integers.count]);
        }
    }
    return PRT_OK;
}

PRT_OPERATOR(ml, Imputer, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS, .types = PRT_FEATURE_TYPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(imputer_params), .parse = parse_imputer,
             .infer = infer_imputer, .run = run_imputer);
