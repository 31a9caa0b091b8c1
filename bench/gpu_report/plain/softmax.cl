/* One row of whole vectors. */
kernel void softmax(global const float4 *x, global float4 *y, uint rows, uint vectors)
{
    const uint first = get_global_id(0) * vectors, end = first + vectors;
    float4 tops = -INFINITY, sums = 0;

    if (get_global_id(0) >= rows)
        return;
    for (uint i = first; i < end; i++)
        tops = fmax(tops, x[i]);

    const float top = fmax(fmax(tops.x, tops.y), fmax(tops.z, tops.w));

    for (uint i = first; i < end; i++)
        sums += exp(x[i] - top);

    const float scale = 1 / (sums.x + sums.y + sums.z + sums.w);

    for (uint i = first; i < end; i++)
        y[i] = exp(x[i] - top) * scale;
}
