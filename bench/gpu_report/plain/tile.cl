/* Repeats a tensor along three axes. Sizes list the innermost axis first, which is counted in vectors. */
kernel void tile(global const float4 *x, global float4 *y, uint4 x_size, uint4 y_size)
{
    const uint i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);

    if (i < y_size.x && j < y_size.y && k < y_size.z)
        y[(k * y_size.y + j) * y_size.x + i] = x[(k % x_size.z * x_size.y + j % x_size.y) * x_size.x + i % x_size.x];
}
