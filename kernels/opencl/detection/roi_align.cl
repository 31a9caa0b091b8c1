/* RoiAlign. An item is one element of the output, which is channels last: one bin of a region, in one channel. A pair
 * holds the vertical coordinate first, so its .x is along the height and its .y along the width.
 *
 * A round takes `span` of a bin's samples, and leaves the result so far in `partial`. Where their number depends on the
 * regions, a launch with `measures` first finds the largest: an item is a region, and round 0 only clears `most`. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_roi_align_args {
    int lengths[4], strides[4]; /* the image's, outermost first */
    unsigned output_height, output_width, sampling_ratio, max_samples, takes_max, half_pixel;
    float scale;
    int span;
    unsigned measures;
} prt_cl_roi_align_args;

#pragma OPENCL FP_CONTRACT OFF

/* The four pixels around a point, each times its bilinear weight. Those are zero well outside the image. */
INLINE float4 weigh_neighbours(global const input_TYPE *plane, float2 point, float2 last, int2 strides)
{
    const float2 inside = fmin(fmax(point, 0), last);
    const float2 low = floor(inside);
    const int2 near = convert_int2(low) * strides;
    const int2 far = convert_int2(fmin(low + 1, last)) * strides;
    const float2 is_in = point < -1 || point > last + 1 ? (float2)0 : (float2)1;
    const float2 far_weight = (inside - low) * is_in;
    const float2 near_weight = is_in - far_weight;
    const float4 weights = (float4)(near_weight.x, near_weight.x, far_weight.x, far_weight.x) *
                           (float4)(near_weight.y, far_weight.y, near_weight.y, far_weight.y);

    return weights *
           (float4)(GET(input_HALF, 1, plane + (near.x + near.y)), GET(input_HALF, 1, plane + (near.x + far.y)),
                    GET(input_HALF, 1, plane + (far.x + near.y)), GET(input_HALF, 1, plane + (far.x + far.y)));
}

KERNEL roi_align(uint items, prt_cl_roi_align_args args, OUTPUT(output), INPUT(input), INPUT(regions), INPUT(images),
                 OUTPUT(partial), OUTPUT(most), FAULT, global prt_cl_fault_record *same_fault, uint region_token)
{
    const float2 last = (float2)(args.lengths[2], args.lengths[3]) - 1;
    const int2 strides = (int2)(args.strides[2], args.strides[3]);

    FOR_EACH_ITEM(item) {
        uint rest = item;
        const int channel = take_coordinate(&rest, args.lengths[1]);
        const int column = take_coordinate(&rest, args.output_width);
        const float2 bin = (float2)(take_coordinate(&rest, args.output_height), column);
        const uint region = args.measures ? item : rest;
        const int image = resolve_index(LOAD(images, region), args.lengths[0], false);
        const float4 corners =
            GET(regions_HALF, 4, AT(regions) + 4 * region).yxwz * args.scale - (args.half_pixel ? 0.5f : 0);
        const float2 span = corners.zw - corners.xy;
        const float2 extent = args.half_pixel ? span : fmax(span, 1);
        const float2 bin_size =
            (float2)(exact_quotient(extent.x, args.output_height), exact_quotient(extent.y, args.output_width));
        float2 samples = args.sampling_ratio ? (float2)args.sampling_ratio : fmax(ceil(bin_size), 0);

        if (image < 0) {
            flag_fault(fault, fault_token, LOAD(images, region), args.lengths[0]);
            samples = 0;
        } else if (!isfinite(span.x) || !isfinite(span.y) || fmax(samples.x, samples.y) > args.max_samples) {
            flag_fault(same_fault, region_token, region, 0);
            samples = 0;
        }

        const int count = (int)samples.x * (int)samples.y, first = ROUND * args.span;

        if (args.measures && ROUND > 0)
            atomic_max(AT(most), count);
        else if (args.measures && item == 0)
            STORE(most, 0, 0);
        if (args.measures || (first > 0 && first >= count))
            continue;

        const int plane = image * args.strides[0] + channel * args.strides[1];
        uint down = 0;
        int across = 0;
        float pooled = args.takes_max ? -INFINITY : 0;

        if (first > 0) {
            down = first;
            across = take_coordinate(&down, samples.y);
            pooled = LOAD(partial, item);
        }
        FOR_ROUND(sample, count, args.span) {
            const float2 point = corners.xy + bin_size * (bin + ((float2)(down, across) + 0.5f) / samples);
            const float4 terms = weigh_neighbours(ADDRESS(input, plane), point, last, strides);

            if (args.takes_max)
                pooled = fmax(pooled, fmax(fmax(terms.x, terms.y), fmax(terms.z, terms.w)));
            else
                pooled += terms.x + terms.y + terms.z + terms.w;
            if (++across == (int)samples.y) {
                across = 0;
                down++;
            }
        }
        if (first + args.span < count)
            STORE(partial, item, pooled);
        else if (count == 0)
            STORE(output, item, 0.f);
        else
            STORE(output, item, args.takes_max ? pooled : pooled / count);
    }
}
