/* A 4 x 4 tile of a product of row-major matrices, with a bias and a clip. m, n and k are counted in fours. The sums
 * are no array, because Mesa would keep that in memory. */
#define ADD_PRODUCT(sum, a) sum = sum + (a).x * b0 + (a).y * b1 + (a).z * b2 + (a).w * b3

kernel void gemm(global const float4 *a, global const float4 *b, global const float4 *bias, global float4 *y, uint m,
                 uint n, uint k, float low, float high)
{
    const uint column = get_global_id(0), row = 4 * get_global_id(1);

    if (column >= n || row >= 4 * m)
        return;

    float4 sum0 = bias[column], sum1 = sum0, sum2 = sum0, sum3 = sum0;

    for (uint i = row * k, j = column; i < (row + 1) * k; i++, j += 4 * n) {
        const float4 a0 = a[i], a1 = a[i + k], a2 = a[i + 2 * k], a3 = a[i + 3 * k];
        const float4 b0 = b[j], b1 = b[j + n], b2 = b[j + 2 * n], b3 = b[j + 3 * n];

        ADD_PRODUCT(sum0, a0);
        ADD_PRODUCT(sum1, a1);
        ADD_PRODUCT(sum2, a2);
        ADD_PRODUCT(sum3, a3);
    }
    y[row * n + column] = clamp(sum0, low, high);
    y[(row + 1) * n + column] = clamp(sum1, low, high);
    y[(row + 2) * n + column] = clamp(sum2, low, high);
    y[(row + 3) * n + column] = clamp(sum3, low, high);
}
