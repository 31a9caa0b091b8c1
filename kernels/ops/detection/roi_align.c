/* RoiAlign: the mean or maximum of bilinear samples in each bin of a region. */
#include "kernels/ops/detection/roi_align.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/index/gather.h"

enum { IMAGE, REGIONS, BATCH_INDICES };
enum { HEIGHT_AXIS = 2, WIDTH_AXIS };

static prt_status parse_roi_align(prt_parse *parse)
{
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const coordinates[] = {"output_half_pixel", "half_pixel", NULL};
    prt_roi_align_params *params = parse->params;

    params->takes_max = prt_attribute_choice(parse, "mode", modes, 0);
    params->half_pixel =
        parse->opset >= 16 && prt_attribute_choice(parse, "coordinate_transformation_mode", coordinates, 1);
    params->output_height = prt_attribute_int(parse, "output_height", 1);
    params->output_width = prt_attribute_int(parse, "output_width", 1);
    params->sampling_ratio = prt_attribute_int(parse, "sampling_ratio", 0);
    params->spatial_scale = prt_attribute_float(parse, "spatial_scale", 1);
    if (params->output_height < 1 || params->output_width < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "output_height and output_width must be positive");
    if (params->sampling_ratio < 0 || params->sampling_ratio > PRT_MAX_ROI_SAMPLES)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "sampling_ratio is %" PRId64 ", but must be from 0 to %d",
                        params->sampling_ratio, PRT_MAX_ROI_SAMPLES);
    return PRT_OK;
}

static prt_status infer_roi_align(prt_call *call)
{
    const prt_roi_align_params *params = PRT_PARAMS(call, prt_roi_align_params);
    const prt_shape *image = &call->inputs[IMAGE]->shape;
    const int64_t count = call->inputs[BATCH_INDICES]->shape.dims[0];

    PRT_TRY(prt_expect_rank(call, IMAGE, "X", 4, 4));
    PRT_TRY(prt_expect_type(call, BATCH_INDICES, "batch_indices", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_rank(call, BATCH_INDICES, "batch_indices", 1, 1));
    PRT_TRY(prt_expect_operand(call, REGIONS, "rois", &(prt_shape){2, {count, 4}}));
    if (count > 0 && prt_shape_product(image, 2, 4) == 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, with nothing to sample",
                        prt_shape_text(image).text);
    return prt_set_output(call, 0, call->inputs[IMAGE]->type,
                          &(prt_shape){4, {count, image->dims[1], params->output_height, params->output_width}});
}

/* The number of samples is a ceiling, so the side is measured in float32, as frameworks do, to give the same one. */
static prt_status measure_side(const prt_call *call, size_t region, size_t axis, prt_roi_side *side)
{
    const prt_roi_align_params *params = PRT_PARAMS(call, prt_roi_align_params);
    const size_t corner = region * 4 + (axis == HEIGHT_AXIS ? 1 : 0); /* a region is x1, y1, x2, y2 */
    const float shift = params->half_pixel ? 0.5F : 0;
    const float start = (float)prt_get_double(call->inputs[REGIONS], corner) * params->spatial_scale - shift;
    const float end = (float)prt_get_double(call->inputs[REGIONS], corner + 2) * params->spatial_scale - shift;
    const float extent = params->half_pixel ? end - start : fmaxf(end - start, 1);
    const float bin = extent / (float)call->outputs[0]->shape.dims[axis];
    const float samples = params->sampling_ratio ? (float)params->sampling_ratio : fmaxf(ceilf(bin), 0);

    if (!isfinite(end - start) || samples > PRT_MAX_ROI_SAMPLES)
        return prt_fail(call->error, PRT_INVALID_INPUT, "region %zu, from %g to %g, is too large to sample", region,
                        start, end);
    *side = (prt_roi_side){
        .start = start, .bin = bin, .samples = (int64_t)samples, .length = call->inputs[IMAGE]->shape.dims[axis]};
    return PRT_OK;
}

prt_status prt_measure_roi(const prt_call *call, size_t region, int64_t *image, prt_roi_side sides[2])
{
    const int64_t batch = call->inputs[IMAGE]->shape.dims[0];

    *image = prt_index_at(call->inputs[BATCH_INDICES], region);
    if (prt_resolve_index(*image, batch, PRT_INDEX_STRICT) < 0)
        return prt_fail_index(call->error, *image, batch, PRT_INDEX_STRICT);
    PRT_TRY(measure_side(call, region, HEIGHT_AXIS, &sides[0]));
    return measure_side(call, region, WIDTH_AXIS, &sides[1]);
}

prt_neighbours prt_find_neighbours(const prt_roi_side *side, int64_t bin, int64_t sample)
{
    const double coordinate = side->start + side->bin * ((double)bin + ((double)sample + 0.5) / (double)side->samples);
    const double last = (double)side->length - 1;
    const double inside = PRT_MIN(PRT_MAX(coordinate, 0), last);
    const int64_t low = (int64_t)inside;

    if (coordinate < -1 || coordinate > last + 1)
        return (prt_neighbours){0};
    return (prt_neighbours){.positions = {(size_t)low, (size_t)PRT_MIN(low + 1, side->length - 1)},
                            .weights = {1 - (inside - (double)low), inside - (double)low}};
}

static double pool_bin(const prt_call *call, size_t plane, const prt_roi_side sides[2], int64_t row, int64_t column)
{
    const prt_roi_align_params *params = PRT_PARAMS(call, prt_roi_align_params);
    const int64_t samples = sides[0].samples * sides[1].samples;
    double sum = 0, largest = -INFINITY;

    for (int64_t sample = 0; sample < samples; sample++) {
        const prt_neighbours y = prt_find_neighbours(&sides[0], row, sample / sides[1].samples);
        const prt_neighbours x = prt_find_neighbours(&sides[1], column, sample % sides[1].samples);

        for (size_t corner = 0; corner < 4; corner++) {
            const size_t line = plane * (size_t)sides[0].length + y.positions[corner / 2];
            const double weighted =
                y.weights[corner / 2] * x.weights[corner % 2] *
                prt_get_double(call->inputs[IMAGE], line * (size_t)sides[1].length + x.positions[corner % 2]);

            sum += weighted;
            largest = fmax(largest, weighted);
        }
    }
    if (samples == 0)
        return 0;
    return params->takes_max ? largest : sum / (double)samples;
}

static prt_status run_roi_align(prt_call *call)
{
    prt_tensor *output = call->outputs[0];
    const int64_t *dims = output->shape.dims;
    size_t element = 0;

    for (size_t region = 0; region < (size_t)dims[0]; region++) {
        prt_roi_side sides[2] = {{0}};
        int64_t image;

        PRT_TRY(prt_measure_roi(call, region, &image, sides));
        for (int64_t plane = image * dims[1]; plane < (image + 1) * dims[1]; plane++)
            for (int64_t bin = 0; bin < dims[2] * dims[3]; bin++)
                prt_set_double(output, element++, pool_bin(call, (size_t)plane, sides, bin / dims[3], bin % dims[3]));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, RoiAlign, .since = 10, .family = PRT_FAMILY_ROI_ALIGN, .types = PRT_FLOAT_TYPES, .min_inputs = 3,
             .max_inputs = 3, .params_size = sizeof(prt_roi_align_params), .parse = parse_roi_align,
             .infer = infer_roi_align, .run = run_roi_align);
