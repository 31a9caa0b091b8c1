/* Slices the two outer axes of three. The innermost is kept whole, and everything is counted in vectors. */
kernel void strided_slice(global const float4 *x, global float4 *y, uint4 y_size, int first, int row_step,
                          int plane_step)
{
    const uint i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);

    if (i < y_size.x && j < y_size.y && k < y_size.z)
        y[(k * y_size.y + j) * y_size.x + i] = x[first + k * plane_step + j * row_step + i];
}
