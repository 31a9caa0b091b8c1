/* ZipMap, as a view of the probabilities that its maps would hold. */
#include "kernels/ops/ml/zip_map.h"

#include "kernels/ops/ml/samples.h"

static prt_status parse_zip_map(prt_parse *parse)
{
    prt_zip_map_params *params = parse->params;

    return prt_parse_class_labels(parse, "classlabels_int64s", &params->labels);
}

static prt_status infer_zip_map(prt_call *call)
{
    const size_t classes = prt_tensor_count(&PRT_PARAMS(call, prt_zip_map_params)->labels);

    PRT_TRY(prt_infer_samples(call));
    if (prt_feature_count(call) != classes)
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, but there are %zu class labels",
                        prt_shape_text(&call->inputs[0]->shape).text, classes);
    return prt_set_regressor_output(call, PRT_FLOAT32, classes);
}

static bool view_zip_map(const prt_call *call, size_t output, prt_view *view)
{
    const prt_tensor *x = call->inputs[0];

    (void)output;
    *view = (prt_view){.strides = {x->strides[0], x->strides[x->shape.rank - 1]}};
    return true;
}

PRT_OPERATOR(ml, ZipMap, .since = 1, .flags = PRT_EXACT | PRT_KEEPS_ORDER, .types = PRT_TYPE(PRT_FLOAT32),
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(prt_zip_map_params),
             .geometry_size = sizeof(prt_samples_geometry), .parse = parse_zip_map, .infer = infer_zip_map,
             .run = prt_run_views, .view = view_zip_map);
