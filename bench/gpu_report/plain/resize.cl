/* Nearest Resize of a channels-last image. Sizes are vectors of channels, columns and rows. */
kernel void resize(global const float4 *x, global float4 *y, uint4 x_size, uint4 y_size, float2 step)
{
    const uint i = get_global_id(0), column = get_global_id(1), row = get_global_id(2);

    if (i >= y_size.x || column >= y_size.y || row >= y_size.z)
        return;

    const uint x_column = min((uint)((column + 0.5F) * step.x), x_size.y - 1);
    const uint x_row = min((uint)((row + 0.5F) * step.y), x_size.z - 1);

    y[(row * y_size.y + column) * y_size.x + i] = x[(x_row * x_size.y + x_column) * x_size.x + i];
}
