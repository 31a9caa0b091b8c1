/* MaxRoiPool. The standard leaves the bins open, so they are Fast R-CNN's, worked out in float32 as in ONNX Runtime. */
#include <math.h>

#include "kernels/ops/common/expect.h"

enum { INPUT, REGIONS, REGION_ENTRIES = 5 };

typedef struct roi_pool_params {
    prt_ints bins;
    float scale;
} roi_pool_params;

static prt_status parse_roi_pool(prt_parse *parse)
{
    roi_pool_params *params = parse->params;

    params->bins = prt_attribute_ints(parse, "pooled_shape");
    params->scale = prt_attribute_float(parse, "spatial_scale", 1);
    if (params->bins.count != 2 || params->bins.items[0] < 1 || params->bins.items[1] < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "pooled_shape must be a positive height and width");
    return PRT_OK;
}

static prt_status infer_roi_pool(prt_call *call)
{
    const int64_t *bins = PRT_PARAMS(call, roi_pool_params)->bins.items;

    PRT_TRY(prt_expect_rank(call, INPUT, "X", 4, 4));
    PRT_TRY(prt_expect_rank(call, REGIONS, "rois", 2, 2));

    const int64_t regions = call->inputs[REGIONS]->shape.dims[0];

    PRT_TRY(prt_expect_operand(call, REGIONS, "rois", &(prt_shape){2, {regions, REGION_ENTRIES}}));
    return prt_set_output(call, 0, call->inputs[INPUT]->type,
                          &(prt_shape){4, {regions, call->inputs[INPUT]->shape.dims[1], bins[0], bins[1]}});
}

typedef struct span {
    int64_t first, end;
} span;

static int64_t clamp_position(double position, int64_t length)
{
    if (position >= (double)length)
        return length;
    return position > 0 ? (int64_t)position : 0;
}

/* `axis` is 0 for the height. A region is [image, left, top, right, bottom], and includes its corners. */
static span bin_span(const prt_call *call, size_t region, size_t axis, int64_t bin)
{
    const roi_pool_params *params = PRT_PARAMS(call, roi_pool_params);
    const size_t entry = region * REGION_ENTRIES + 2 - axis;
    const float first = roundf((float)prt_get_double(call->inputs[REGIONS], entry) * params->scale);
    const float last = roundf((float)prt_get_double(call->inputs[REGIONS], entry + 2) * params->scale);
    const float size = fmaxf(last - first + 1, 1) / (float)params->bins.items[axis];
    const int64_t length = call->inputs[INPUT]->shape.dims[2 + axis];

    return (span){clamp_position((double)first + floorf((float)bin * size), length),
                  clamp_position((double)first + ceilf((float)(bin + 1) * size), length)};
}

/* An empty bin gives 0. */
static double largest_in(const prt_tensor *input, int64_t plane, span rows, span columns)
{
    double largest = rows.first < rows.end && columns.first < columns.end ? -INFINITY : 0;

    for (int64_t row = rows.first; row < rows.end; row++) {
        for (int64_t column = columns.first; column < columns.end; column++) {
            const double value =
                prt_get_double(input, (size_t)((plane * input->shape.dims[2] + row) * input->shape.dims[3] + column));

            largest = value > largest || isnan(value) ? value : largest;
        }
    }
    return largest;
}

static prt_status run_roi_pool(prt_call *call)
{
    const prt_tensor *input = call->inputs[INPUT];
    int64_t index[PRT_MAX_RANK] = {0};
    size_t target = 0;

    do {
        const size_t region = (size_t)index[0];
        const double image = prt_get_double(call->inputs[REGIONS], region * REGION_ENTRIES);

        if (!(image >= 0 && image < (double)input->shape.dims[0]))
            return prt_fail(call->error, PRT_INVALID_INPUT, "region %zu names image %g, but the batch has %zu", region,
                            image, (size_t)input->shape.dims[0]);
        prt_set_double(call->outputs[0], target++,
                       largest_in(input, (int64_t)image * input->shape.dims[1] + index[1],
                                  bin_span(call, region, 0, index[2]), bin_span(call, region, 1, index[3])));
    } while (prt_next_index(&call->outputs[0]->shape, index));
    return PRT_OK;
}

PRT_OPERATOR(onnx, MaxRoiPool, .since = 1, .flags = PRT_EXACT | PRT_DISCONTINUOUS, .types = PRT_FLOAT_TYPES,
             .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(roi_pool_params), .parse = parse_roi_pool,
             .infer = infer_roi_pool, .run = run_roi_pool);
