/* Four channels of one pixel of a channels-last image, with a bias and a clip. Sizes are vectors of channels, columns
 * and rows. */
kernel void depthwise(global const float4 *x, global const float4 *weights, global const float4 *bias, global float4 *y,
                      uint4 x_size, uint4 y_size, uint2 window, uint2 stride, uint2 pad, float low, float high)
{
    const uint3 at = (uint3)(get_global_id(0), get_global_id(1), get_global_id(2));

    if (any(at >= y_size.xyz))
        return;

    const uint2 corner = at.yz * stride - pad;
    float4 sum = bias[at.x];

    for (uint v = 0; v < window.y; v++)
        for (uint u = 0; u < window.x; u++)
            if (corner.x + u < x_size.y && corner.y + v < x_size.z)
                sum += x[((corner.y + v) * x_size.y + corner.x + u) * x_size.x + at.x] *
                       weights[(v * window.x + u) * x_size.x + at.x];
    y[(at.z * y_size.y + at.y) * y_size.x + at.x] = clamp(sum, low, high);
}
