/* Four columns of one row of a product of bytes, scaled back to bytes. B is in panels of four columns, and the bias
 * holds the zero points' share. n and k are counted in fours. */
kernel void int8_gemm(global const uchar4 *a, global const char4 *b, global const int4 *bias, global uchar4 *y, uint m,
                      uint n, uint k, float scale, float zero_point)
{
    const uint column = get_global_id(0), row = get_global_id(1);

    if (column >= n || row >= m)
        return;

    int4 sum = bias[column];

    b += 4 * column * k;
    for (uint i = 0; i < k; i++, b += 4) {
        const int4 value = convert_int4(a[row * k + i]);

        sum += value.x * convert_int4(b[0]) + value.y * convert_int4(b[1]) + value.z * convert_int4(b[2]) +
               value.w * convert_int4(b[3]);
    }
    y[row * n + column] = convert_uchar4_sat(rint(convert_float4(sum) * scale) + zero_point);
}
