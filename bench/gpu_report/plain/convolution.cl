/* Four output channels of one pixel of a channels-last image, with a bias and a clip. Sizes are vectors of channels,
 * columns and rows. The weights are in the order in which they are read. */
kernel void convolution(global const float4 *x, global const float4 *weights, global const float4 *bias,
                        global float4 *y, uint4 x_size, uint4 y_size, uint2 window, uint2 stride, uint2 pad, float low,
                        float high)
{
    const uint i = get_global_id(0), column = get_global_id(1), row = get_global_id(2);

    if (i >= y_size.x || column >= y_size.y || row >= y_size.z)
        return;

    float4 sum = bias[i];

    for (uint v = 0; v < window.y; v++) {
        for (uint u = 0; u < window.x; u++) {
            const uint x_column = column * stride.x + u - pad.x, x_row = row * stride.y + v - pad.y;
            global const float4 *w = weights + ((i * window.y + v) * window.x + u) * 4 * x_size.x;

            if (x_column >= x_size.y || x_row >= x_size.z)
                continue;
            for (uint c = 0; c < x_size.x; c++, w += 4) {
                const float4 value = x[(x_row * x_size.y + x_column) * x_size.x + c];

                sum = sum + value.x * w[0] + value.y * w[1] + value.z * w[2] + value.w * w[3];
            }
        }
    }
    y[(row * y_size.y + column) * y_size.x + i] = clamp(sum, low, high);
}
