/* One row of whole vectors. */
kernel void layer_norm(global const float4 *x, global const float4 *scale, global const float4 *bias, global float4 *y,
                       uint rows, uint vectors, float epsilon)
{
    const uint row = get_global_id(0);
    float mean = 0, variance = 0;

    if (row >= rows)
        return;
    x += row * vectors;
    for (uint i = 0; i < vectors; i++)
        mean += dot(x[i], (float4)1);
    mean /= 4 * vectors;
    for (uint i = 0; i < vectors; i++)
        variance += dot(x[i] - mean, x[i] - mean);

    const float factor = rsqrt(variance / (4 * vectors) + epsilon);

    for (uint i = 0; i < vectors; i++)
        y[row * vectors + i] = (x[i] - mean) * factor * scale[i] + bias[i];
}
