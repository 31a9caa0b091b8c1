/* ArgMax and ArgMin. */
#include "kernels/ops/reduce/reduce.h"

static prt_status parse_arg_reduce(prt_parse *parse)
{
    prt_arg_reduce_params *params = parse->params;

    params->largest = parse->node->op->subtype;
    params->axis = prt_attribute_int(parse, "axis", 0);
    params->keep_dims = prt_attribute_flag(parse, "keepdims", true);
    params->last_of_ties = parse->opset >= 12 && prt_attribute_flag(parse, "select_last_index", false);
    return PRT_OK;
}

static prt_status infer_arg_reduce(prt_call *call)
{
    const prt_arg_reduce_params *params = PRT_PARAMS(call, prt_arg_reduce_params);
    const prt_shape *input = &call->inputs[0]->shape;
    prt_shape shape = {0};
    size_t axis;

    if (prt_is_axis_of_scalar(input, params->axis)) {
        *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(input, 0, 0);
        return prt_set_output(call, 0, PRT_INT64, input);
    }
    PRT_TRY(prt_resolve_axis(call, params->axis, input->rank, &axis));
    if (input->dims[axis] == 0)
        return prt_fail(call->error, PRT_INVALID_INPUT, "axis %zu of shape %s is empty, so it has no index to give",
                        axis, prt_shape_text(input).text);
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(input, axis, axis + 1);
    for (size_t i = 0; i < input->rank; i++)
        if (i != axis || params->keep_dims)
            shape.dims[shape.rank++] = i == axis ? 1 : input->dims[i];
    return prt_set_output(call, 0, PRT_INT64, &shape);
}

static size_t find_extreme(const prt_arg_reduce_params *params, bool is_float, const uint64_t *keys, size_t count)
{
    uint64_t best = 0;
    size_t best_index = 0;

    for (size_t i = 0; i < count; i++) {
        /* ArgMin reverses the order of the keys, except that NaN still comes out best. */
        const bool is_nan = is_float && keys[i] == PRT_NAN_KEY;
        const uint64_t key = params->largest || is_nan ? keys[i] : ~keys[i];

        if (key > best || (key == best && params->last_of_ties)) {
            best = key;
            best_index = i;
        }
    }
    return best_index;
}

static prt_status run_arg_reduce(prt_call *call)
{
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const prt_tensor *input = call->inputs[0];
    int64_t *indices = call->outputs[0]->data;
    uint64_t *keys = prt_scratch(call, split->length, sizeof *keys);

    if (!keys)
        return prt_out_of_memory(call->error);
    for (size_t fiber = 0; fiber < prt_fiber_count(split); fiber++) {
        prt_load_fiber_keys(input, split, fiber, keys);
        indices[fiber] = (int64_t)find_extreme(PRT_PARAMS(call, prt_arg_reduce_params), prt_type_is_float(input->type),
                                               keys, split->length);
    }
    return PRT_OK;
}

#define ARG_REDUCE(largest)                                                                                     \
    .since = 1, .family = PRT_FAMILY_ARG_REDUCE, .subtype = (largest), .flags = PRT_EXACT | PRT_DISCONTINUOUS,  \
    .types = PRT_NUMERIC_TYPES, .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(prt_arg_reduce_params), \
    .geometry_size = sizeof(prt_axis_split), .parse = parse_arg_reduce, .infer = infer_arg_reduce,              \
    .run = run_arg_reduce

PRT_OPERATOR(onnx, ArgMax, ARG_REDUCE(true));
PRT_OPERATOR(onnx, ArgMin, ARG_REDUCE(false));
