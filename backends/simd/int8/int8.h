/* The simd backend's 8-bit kernels. */
#ifndef PRT_BACKENDS_SIMD_INT8_INT8_H
#define PRT_BACKENDS_SIMD_INT8_INT8_H

#include "backends/simd/simd.h"
#include "kernels/ops/quantized/integer_gemm.h"
#include "kernels/simd/integer.h"

/* For PRT_FAMILY_POOL when the input is 8-bit. */
prt_claim_function prt_simd_claim_byte_pool;

static inline const prt_byte_kernels *prt_step_byte_kernels(const prt_step *step)
{
    return prt_byte_kernels_for(prt_simd_isa(step));
}

/* If the input is dense, asks for it and for an output of its shape in the order that it has. */
void prt_keep_dense_order(const prt_tensor *input, prt_layout_request *input_want, prt_layout_request *output_want);

/* ---- What the convolutions and the matrix product share ---- */

static inline const prt_product_kernels *prt_step_product_kernels(const prt_step *step)
{
    return prt_product_kernels_for(prt_simd_processor(step));
}

extern const prt_kernel prt_integer_depthwise;

/* Whether the depthwise kernel takes this convolution. */
bool prt_suits_integer_depthwise(const prt_conv_geometry *geometry);

/* Returns a reason unless the node has the usual form. Else lets the scales, zero points and bias stay where they are.
 */
const char *prt_claim_product(const prt_step *step, prt_claim *claim);

/* Column terms take this many bytes for each column. The count must be a multiple of the lanes. */
enum { PRT_COLUMN_TERM_BYTES = 5 * sizeof(int32_t) };
prt_column_terms prt_column_terms_at(const void *memory, size_t count, size_t first);

/* Fills in everything but the weights' total, for weights that have been made signed. */
void prt_set_column_terms(const prt_step *step, const prt_column_terms *terms, size_t column, size_t channel);

/* The XOR that makes a weight signed, and the one that turns a byte of A into the set's activation. */
uint8_t prt_weight_flip(const prt_call *call);
uint8_t prt_activation_flip(const prt_step *step);

/* In run: everything but the terms and the stride. */
prt_product_output prt_describe_product_output(const prt_step *step);

/* In run: the byte of A that stands for zero. */
uint8_t prt_zero_byte(const prt_call *call);

/* The weights of independent products, one for each group of a convolution or matrix of a batch. A column's terms are
 * `segment_count` segments of `segment_taps` taps of `channels` channels. Taps are adjacent in the tensor. */
typedef struct prt_weight_layout {
    prt_shape groups;
    prt_matrix_strides strides; /* a row is a channel */
    size_t columns, segment_count, segment_taps, channels;
    bool groups_share_channels; /* so that every group has the same scales and bias */
} prt_weight_layout;

/* False on overflow. */
PRT_MUST_USE bool prt_packed_weight_bytes(const prt_step *step, const prt_weight_layout *layout, size_t *bytes);
void prt_pack_weights(const prt_step *step, const prt_weight_layout *layout, void *packed);
PRT_MUST_USE prt_status prt_make_packed_weights(prt_step *step, const prt_weight_layout *layout, void **packed);

/* In the step's packed weights, which have one group: the panel that begins at `column`, and its terms. */
const int8_t *prt_packed_panel(const prt_step *step, const prt_weight_layout *layout, size_t column,
                               prt_column_terms *terms);

/* Winograd's method for the padded image. Its scratch memory, which is aligned, must follow the image. */
bool prt_suits_integer_winograd(const prt_step *step);
size_t prt_integer_winograd_bytes(const prt_step *step);
void prt_run_integer_winograd(const prt_step *step, const prt_weight_layout *layout, const uint8_t *image,
                              uint8_t *scratch);

/* Offsets and strides are in bytes of activations, or of the output. */
typedef struct prt_integer_gemm {
    prt_weight_layout weights;
    bool needs_row_totals;
    size_t rows;
    uint32_t *row_offsets, *segment_offsets;
    size_t row_bytes; /* about how far apart rows lie */
    prt_matrix_strides input_groups;
    size_t output_group_step, output_row_step;
} prt_integer_gemm;

/* In bind: takes the weights' layout and makes room for the offsets. The spare row offsets are zero. */
PRT_MUST_USE prt_status prt_begin_integer_gemm(prt_step *step, const prt_weight_layout *layout, size_t rows,
                                               prt_integer_gemm *gemm);
void prt_run_integer_gemm(const prt_step *step, const prt_integer_gemm *gemm, const void *packed, const uint8_t *input);

#endif
