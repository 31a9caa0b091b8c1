/* com.microsoft's QLinearAveragePool and QLinearGlobalAveragePool. */
#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/quantized/qlinear.h"

static prt_status parse_global_pool(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    params->pool = (prt_pool_params){.kind = PRT_POOL_AVERAGE, .is_global = true};
    params->channels_last = prt_attribute_flag(parse, "channels_last", false);
    return PRT_OK;
}

static prt_status parse_pool(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    PRT_TRY(parse_global_pool(parse));
    params->pool.is_global = false;
    params->pool.count_padding = prt_attribute_flag(parse, "count_include_pad", false);
    prt_parse_window(parse, PRT_WINDOW_KERNEL | PRT_WINDOW_AUTO_PAD | PRT_WINDOW_CEIL_MODE | PRT_WINDOW_DILATIONS,
                     &params->pool.window);
    return prt_require_attribute(parse, "kernel_shape");
}

static prt_status infer_pool(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    const prt_shape *written = &call->inputs[0]->shape;
    prt_shape input = *written;
    uint8_t order[PRT_MAX_RANK];

    PRT_TRY(prt_check_qlinear(call));
    if (params->channels_last)
        prt_order_channels_last(input.rank, order);
    else
        prt_order_contiguous(input.rank, order);
    for (size_t axis = 0; axis < input.rank; axis++)
        input.dims[order[axis]] = written->dims[axis];
    PRT_TRY(prt_resolve_pool(call, &params->pool, &input));

    const prt_shape pooled = prt_window_output_shape(&geometry->window, geometry->batch, geometry->channels);
    prt_shape output = pooled;

    for (size_t axis = 0; axis < output.rank; axis++)
        output.dims[axis] = pooled.dims[order[axis]];
    return prt_describe_qlinear_output(call, &output);
}

/* Where a position of a plane lies in a tensor whose planes have `size` positions. */
static size_t pool_element(const prt_call *call, size_t plane, size_t position, size_t size)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const size_t channels = PRT_GEOMETRY(call, prt_pool_geometry)->channels;

    const size_t image = plane / channels, channel = plane % channels;

    if (params->channels_last)
        return (image * size + position) * channels + channel;
    return plane * size + position;
}

static prt_status run_pool(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    const size_t input_size = prt_window_input_size(&geometry->window);
    const size_t output_size = prt_window_output_size(&geometry->window), planes = geometry->batch * geometry->channels;
    double *values = prt_scratch_matrix(call, planes, input_size);

    PRT_TRY(prt_check_qlinear_scales(call));
    for (size_t index = 0; values && index < planes * input_size; index++)
        values[index] =
            prt_get_double(call->inputs[0], pool_element(call, index / input_size, index % input_size, input_size)) -
            source.zero_point;

    const double *averages = values ? prt_pool(call, &params->pool, values, NULL) : NULL;

    if (!averages)
        return prt_out_of_memory(call->error);
    for (size_t index = 0; index < planes * output_size; index++) {
        const size_t plane = index / output_size, position = index % output_size;
        const double divisor = prt_pool_divisor(&params->pool, &geometry->window, position);
        const float total = (float)nearbyint(averages[index] * divisor);

        ((uint8_t *)call->outputs[0]->data)[pool_element(call, plane, position, output_size)] =
            prt_quantize_byte(total * (source.scale / (result.scale * (float)divisor)), &result);
    }
    return PRT_OK;
}

#define POOL                                                                                                         \
    PRT_QLINEAR_FIELDS(PRT_FAMILY_INTEGER_POOL, 1), .geometry_size = sizeof(prt_pool_geometry), .infer = infer_pool, \
                                                    .run = run_pool, .reduction_length = prt_pool_reduction_length

PRT_OPERATOR(microsoft, QLinearAveragePool, POOL, .parse = parse_pool);
PRT_OPERATOR(microsoft, QLinearGlobalAveragePool, POOL, .parse = parse_global_pool);
