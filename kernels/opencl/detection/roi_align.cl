/* RoiAlign. An item is one element of the output, which is channels last. Pairs are y and x. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_roi_align_arguments {
    int lengths[4], strides[4]; /* the image's, outermost first */
    unsigned output_height, output_width, sampling_ratio, most_samples, takes_max, half_pixel;
    float scale;
} prt_cl_roi_align_arguments;

#pragma OPENCL FP_CONTRACT OFF

KERNEL roi_align(uint items, prt_cl_roi_align_arguments arguments, OUTPUT(output), INPUT(input), INPUT(regions),
                 INPUT(images), FAULT, global prt_cl_fault_record *same_fault, uint region_token)
{
    const float2 last = (float2)(arguments.lengths[2], arguments.lengths[3]) - 1;
    const int2 strides = (int2)(arguments.strides[2], arguments.strides[3]);

    FOR_EACH_ITEM(item) {
        uint region = item;
        const int channel = take(&region, arguments.lengths[1]), column = take(&region, arguments.output_width);
        const float2 bin = (float2)(take(&region, arguments.output_height), column);
        const int image = resolve_index(LOAD(images, region), arguments.lengths[0], false);
        const float4 corners = GET(regions_HALF, 4, AT(regions) + 4 * region).yxwz * arguments.scale - (arguments.half_pixel ? 0.5f : 0);
        const float2 span = corners.zw - corners.xy, extent = arguments.half_pixel ? span : fmax(span, 1);
        const float2 side = (float2)(quotient(extent.x, arguments.output_height), quotient(extent.y, arguments.output_width));
        float2 samples = arguments.sampling_ratio ? (float2)arguments.sampling_ratio : fmax(ceil(side), 0);
        float sum = 0, largest = -INFINITY;

        if (image < 0) {
            flag_fault(fault, fault_token, LOAD(images, region), arguments.lengths[0]);
            samples = 0;
        } else if (!isfinite(span.x) || !isfinite(span.y) || fmax(samples.x, samples.y) > arguments.most_samples) {
            flag_fault(same_fault, region_token, region, 0);
            samples = 0;
        }
        for (int down = 0; down < samples.x; down++) {
            for (int across = 0; across < samples.y; across++) {
                const float2 point = corners.xy + side * (bin + ((float2)(down, across) + 0.5f) / samples);
                const float2 inside = fmin(fmax(point, 0), last), low = floor(inside);
                const int2 near = convert_int2(low) * strides, far = convert_int2(fmin(low + 1, last)) * strides;
                const int plane = image * arguments.strides[0] + channel * arguments.strides[1];
                const float2 is_in = point < -1 || point > last + 1 ? (float2)0 : (float2)1;
                const float2 upper = (inside - low) * is_in, lower = is_in - upper;
                const float4 terms = (float4)(lower.x, lower.x, upper.x, upper.x) * (float4)(lower.y, upper.y, lower.y, upper.y) *
                                     (float4)(LOAD(input, plane + near.x + near.y), LOAD(input, plane + near.x + far.y),
                                              LOAD(input, plane + far.x + near.y), LOAD(input, plane + far.x + far.y));

                sum += terms.x + terms.y + terms.z + terms.w;
                largest = fmax(largest, fmax(fmax(terms.x, terms.y), fmax(terms.z, terms.w)));
            }
        }

        const float count = samples.x * samples.y;

        STORE(output, item, count == 0 ? 0.f : arguments.takes_max ? largest : sum / count);
    }
}
