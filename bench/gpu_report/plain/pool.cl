/* MaxPool of a channels-last image. Sizes are vectors of channels, columns and rows. */
kernel void pool(global const float4 *x, global float4 *y, uint4 x_size, uint4 y_size, int2 window, int2 stride,
                 int2 pad)
{
    const uint i = get_global_id(0);
    const int2 pixel = (int2)(get_global_id(1), get_global_id(2));
    const int2 first = max(pixel * stride - pad, 0), end = min(pixel * stride - pad + window, convert_int2(x_size.yz));
    float4 largest = -INFINITY;

    if (i >= y_size.x || pixel.x >= y_size.y || pixel.y >= y_size.z)
        return;
    for (int row = first.y; row < end.y; row++)
        for (int column = first.x; column < end.x; column++)
            largest = fmax(largest, x[(row * x_size.y + column) * x_size.x + i]);
    y[(pixel.y * y_size.y + pixel.x) * y_size.x + i] = largest;
}
