/* Gathers rows of whole vectors. A negative index counts from the end, and one out of range sets `fault`. */
kernel void gather(global const float4 *x, global const long *indices, global float4 *y, global int *fault,
                   uint vectors, uint count, int rows)
{
    const uint i = get_global_id(0), j = get_global_id(1);

    if (i >= vectors || j >= count)
        return;

    const long index = indices[j];

    if (index < -rows || index >= rows)
        *fault = 1;
    else
        y[j * vectors + i] = x[(uint)(index < 0 ? index + rows : index) * vectors + i];
}
