/* Writing the products, tables and attention of language models as text. */
#include "tests/backends/language_models.h"

#define PRODUCT                                                                    \
    "input a float32[%d,%d]; input r float32[%d,%d]; const bias float32[%d]; %s\n" \
    "q = Add(p, bias); y = Add(q, r); output y"

/* `statements` make p from a. */
static test_model *with_epilogue(product_sizes sizes, const char *statements, prt_region *region)
{
    test_model *model =
        model_from_text("import com.microsoft 1;" PRODUCT, sizes.m, sizes.k, sizes.m, sizes.n, sizes.n, statements);

    prt_region_release(region);
    return model;
}

static const char *multiplication(bool is_transposed)
{
    return is_transposed ? "t = Transpose(w); p = MatMul(a, t)" : "p = MatMul(a, w)";
}

test_model *half_product(product_sizes sizes, const char *type, bool is_transposed)
{
    prt_region region = new_region();

    return with_epilogue(sizes,
                         format_text(&region, "const h %s[%d,%d]; w = Cast(h) to=1; %s", type,
                                     is_transposed ? sizes.n : sizes.k, is_transposed ? sizes.k : sizes.n,
                                     multiplication(is_transposed)),
                         &region);
}

test_model *nbits_product(product_sizes sizes, int bits, int block_size, bool has_zero_points, int accuracy_level)
{
    const int blocks = (sizes.k + block_size - 1) / block_size;
    prt_region region = new_region();

    return with_epilogue(
        sizes,
        format_text(&region,
                    "const b uint8[%d,%d,%d] ~ 0 255; const s float32[%d,%d] ~ -0.1 0.1; const z uint8[%d,%d] ~ 0 255\n"
                    "p = com.microsoft:MatMulNBits(a, b, s%s) K=%d N=%d bits=%d block_size=%d accuracy_level=%d",
                    sizes.n, blocks, block_size * bits / 8, sizes.n, blocks, sizes.n, (blocks * bits + 7) / 8,
                    has_zero_points ? ", z" : "", sizes.k, sizes.n, bits, block_size, accuracy_level),
        &region);
}

test_model *dequantized_product(product_sizes sizes, const char *type, int block_size, bool is_transposed)
{
    const int blocks = (sizes.k + block_size - 1) / block_size;
    const char *range = type[0] == 'u' ? "0 15" : "-8 7";
    prt_region region = new_region();
    const char *codes = is_transposed ? format_text(&region, "[%d,%d]", sizes.n, sizes.k)
                                      : format_text(&region, "[%d,%d]", sizes.k, sizes.n);
    const char *scales = is_transposed ? format_text(&region, "[%d,%d]", sizes.n, blocks)
                                       : format_text(&region, "[%d,%d]", blocks, sizes.n);

    return with_epilogue(sizes,
                         format_text(&region,
                                     "const b %s%s ~ %s; const s float32%s ~ -0.1 0.1; const z %s%s ~ %s\n"
                                     "w = DequantizeLinear(b, s, z) axis=%d block_size=%d; %s",
                                     type, codes, range, scales, type, scales, range, is_transposed, block_size,
                                     multiplication(is_transposed)),
                         &region);
}

test_model *product_with_half_scales(int rows, const char *type)
{
    return model_from_text("import com.microsoft 1; input a float32[%d,500]; const b uint8[70,32,8] ~ 0 255\n"
                           "const h %s[70,32]; s = Cast(h) to=1\n"
                           "y = com.microsoft:MatMulNBits(a, b, s) K=500 N=70 block_size=16; output y",
                           rows, type);
}

test_model *gathered_blocks(void)
{
    return model_from_text(
        "import com.microsoft 1; input i int64[2,9] ~ -9 8\n"
        "const b uint8[7,20] ~ 0 255; const s float32[7,3]; const z uint8[7,2] ~ 0 255\n"
        "const c int4[1301,7] ~ -8 7; const t float32[82,7]; const u int4[82,7] ~ -8 7\n"
        "x = com.microsoft:GatherBlockQuantized(b, i, s, z) block_size=16\n"
        "y = com.microsoft:GatherBlockQuantized(c, i, t, u) block_size=16 gather_axis=1 quantize_axis=0; output x y");
}

test_model *group_query_attention(int tokens, int past, int head_size, bool has_sinks, const char *attributes)
{
    const int total = past + tokens, rows = total + 3;

    return model_from_text(
        "import com.microsoft 1; input x float32[2,n=%d,%d]; input last int32[2] = %d %d; input total int32[] = %d\n"
        "input k float32[2,2,rows=%d,%d]; input v float32[2,2,rows=%d,%d]; const sinks float32[6] ~ -2 2\n"
        "const c float32[400,%d]; const s float32[400,%d]\n"
        "y, keys, values = com.microsoft:GroupQueryAttention(x, , , k, v, last, total, c, s%s) "
        "num_heads=6 kv_num_heads=2 do_rotary=1 %s; output y keys values",
        tokens, 10 * head_size, total - 1, past > 0 ? total - 2 : tokens / 2, total, rows, head_size, rows, head_size,
        head_size / 2, head_size / 2, has_sinks ? ", , , sinks" : "", attributes);
}
