/* The operators of quantized and half-precision language models, for testing each backend's kernels. */
#ifndef TESTS_BACKENDS_LANGUAGE_MODELS_H
#define TESTS_BACKENDS_LANGUAGE_MODELS_H

#include "tests/support/model_text.h"

typedef struct product_sizes {
    int m, k, n;
} product_sizes;

/* Each product has a bias and an addend after it. */
test_model *half_product(product_sizes sizes, const char *type, bool is_transposed);
test_model *nbits_product(product_sizes sizes, int bits, int block_size, bool has_zero_points, int accuracy_level);
test_model *dequantized_product(product_sizes sizes, const char *type, int block_size, bool is_transposed);

/* MatMulNBits whose scales are of a half type, and so many that they stay so. Its input and output are float32. */
test_model *product_with_half_scales(int rows, const char *type);

/* Two GatherBlockQuantized with zero points, of codes in bytes and of int4, and with some indices out of range. */
test_model *gathered_blocks(void);

/* GroupQueryAttention with two items, rotated heads, and a cache with spare rows. With no past, the second item is
 * padded; with one, it is a token shorter. The lengths are open. */
test_model *group_query_attention(int tokens, int past, int head_size, bool has_sinks, const char *attributes);

#endif
