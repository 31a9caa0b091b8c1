/* Two tensors of one shape. */
kernel void add(global const float4 *a, global const float4 *b, global float4 *y, uint vectors)
{
    const uint i = get_global_id(0);

    if (i < vectors)
        y[i] = a[i] + b[i];
}
