/* Weights that stay halves, or codes in blocks, on the device. */
#include "tests/backends/language_models.h"
#include "tests/backends/opencl/variants.h"

/* The model's text may name a half type, but its products are in float. */
static void expect_compact_product(unsigned variant, const char *definition, test_model *model)
{
    const prt_options options = device_options(variant);

    forget_built_programs();
    expect_like_reference(options, NULL, model);
    cr_expect(has_built(NULL, definition), "no program has %s", definition);
}

Test(opencl_products, weights_in_blocks)
{
    const product_sizes row = {1, 530, 47}, rows = {70, 100, 130};

    expect_compact_product(ON_CPU, "B_BITS 4", nbits_product(rows, 4, 32, true, 0));
    expect_compact_product(ON_CPU, "B_BITS 8", nbits_product(row, 8, 16, false, 0));
    expect_compact_product(ON_DESKTOP, "B_BITS 4", dequantized_product(rows, "int4", 24, true));
    expect_compact_product(ON_MOBILE, "B_BITS 4", nbits_product(row, 2, 64, false, 0));
    expect_compact_product(ON_ADRENO, "B_BITS 8", dequantized_product(rows, "uint8", 8, false));
}

/* K ends within a word, and the blocks are no multiple of a work-item's part of it. */
Test(opencl_products, one_row_by_blocks_with_zero_points)
{
    const product_sizes row = {1, 205, 47};

    expect_compact_product(ON_CPU, "B_BITS 4", nbits_product(row, 4, 32, true, 0));
    expect_compact_product(ON_DESKTOP, "B_BITS 4", nbits_product(row, 4, 32, true, 0));
    expect_compact_product(ON_MOBILE, "B_BITS 8", nbits_product(row, 8, 16, true, 0));
}

Test(opencl_products, half_scales)
{
    expect_compact_product(ON_CPU, "B_HALF_SCALES 1", product_with_half_scales(9, "float16"));
    expect_compact_product(ON_MOBILE, "B_HALF_SCALES 1", product_with_half_scales(1, "float16"));
}

Test(opencl_products, half_weights)
{
    const product_sizes sizes = {13, 100, 47};

    expect_compact_product(ON_CPU, "B_BITS 16", half_product(sizes, "bfloat16", true));
    expect_compact_product(ON_MOBILE, "b_TYPE half", half_product(sizes, "float16", false));
}

Test(opencl_movement, blocks_are_gathered)
{
    expect_on_device(ON_CPU, "gather_blocks", gathered_blocks());
}
