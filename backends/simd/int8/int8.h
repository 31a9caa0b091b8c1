/* What the simd backend's 8-bit kernels share. */
#ifndef PRT_BACKENDS_SIMD_INT8_INT8_H
#define PRT_BACKENDS_SIMD_INT8_INT8_H

#include "backends/simd/layouts.h"
#include "backends/simd/weight_store.h"
#include "kernels/ops/quantized/integer_gemm.h"
#include "kernels/simd/int8_gemm.h"
#include "kernels/simd/int8_ops.h"

/* For PRT_FAMILY_POOL when the input is 8-bit. */
prt_claim_function prt_simd_claim_int8_max_pool;

static inline const prt_int8_kernels *prt_int8_kernels_of(const prt_step *step)
{
    return prt_int8_kernels_for(prt_simd_isa(step));
}

/* ---- What the convolutions and MatMul share ---- */

static inline const prt_int8_gemm_kernels *prt_int8_gemm_kernels_of(const prt_step *step)
{
    return prt_int8_gemm_kernels_for(prt_simd_processor(step));
}

/* The first stacks its input's rows, and the second reads each tap in place. */
extern const prt_kernel prt_int8_depthwise, prt_int8_depthwise_taps;

int32_t prt_weight_less_zero_point(const prt_call *call, size_t channel, size_t tap);

/* Whether the depthwise kernel takes this convolution. */
bool prt_suits_int8_depthwise(const prt_conv_geometry *geometry);

/* Returns a reason unless the node has the usual form. Else lets the scales, zero points and bias stay where they
 * are. */
const char *prt_claim_int8_gemm(const prt_step *step, prt_claim *claim);

/* The five arrays for `count` columns, a multiple of the lanes, follow one another in `memory`. The result points at
 * column `first` of each. */
enum { PRT_REQUANTIZATION_BYTES = 5 * sizeof(int32_t) };
prt_requantization prt_requantization_at(const void *memory, size_t count, size_t first);

/* Fills in everything but the weights' sum, for weights that have been made signed. */
void prt_set_requantization(const prt_step *step, const prt_requantization *requantization, size_t column,
                            size_t channel);

/* The XOR that makes a weight signed, and the one that turns a byte of A into the set's activation. */
uint8_t prt_weight_flip(const prt_call *call);
uint8_t prt_activation_flip(const prt_step *step);

/* In run: everything but the requantization and the stride. */
prt_int8_output prt_int8_output_of(const prt_step *step);

/* In run: the byte of A that stands for zero. */
uint8_t prt_zero_byte(const prt_call *call);

/* The B operands of independent GEMMs, one for each group of a convolution or matrix of a batch. Along K, a column is
 * `ks` runs of `run_taps` taps of `channels` channels. Taps are adjacent in the tensor. */
typedef struct prt_weight_layout {
    prt_shape groups;
    prt_matrix_strides strides; /* a row is a channel */
    size_t columns, ks, run_taps, channels;
    bool groups_share_channels; /* so that every group has the same scales and bias */
} prt_weight_layout;

/* Each group is packed as its requantization arrays and then its panels. If the weights have zero points, a group with
 * one column of ones follows, which gives the sum of each row of A. */
typedef struct prt_packed_sizes {
    size_t run_length; /* padded to a multiple of KR */
    size_t columns;    /* padded to whole vectors */
    size_t column_bytes, group_bytes;
} prt_packed_sizes;

prt_packed_sizes prt_packed_sizes_of(const prt_int8_gemm_kernels *kernels, const prt_weight_layout *layout,
                                     size_t columns);
bool prt_needs_row_sums(const prt_call *call);

static inline int8_t *prt_panel_in_group(const void *group, const prt_packed_sizes *sizes, size_t first_column)
{
    return (int8_t *)group + sizes->columns * PRT_REQUANTIZATION_BYTES + first_column * sizes->column_bytes;
}

/* False on overflow. */
PRT_MUST_USE bool prt_packed_weight_bytes(const prt_step *step, const prt_weight_layout *layout, size_t *bytes);
void prt_pack_weights(const prt_step *step, const prt_weight_layout *layout, void *packed);

/* For a kernel whose `unpack` is PRT_UNPACK_WEIGHTS. */
PRT_MUST_USE prt_status prt_make_packed_weights(prt_step *step, const prt_weight_layout *layout, void **packed);

/* In the step's packed weights, which have one group: the panel that begins at `column`, and its requantization. */
const int8_t *prt_packed_panel(const prt_step *step, const prt_weight_layout *layout, size_t column,
                               prt_requantization *requantization);

/* Winograd's method for the padded image. Its scratch memory, which is aligned, must follow the image. */
bool prt_suits_int8_winograd(const prt_step *step);
size_t prt_int8_winograd_bytes(const prt_step *step);
void prt_run_int8_winograd(const prt_step *step, const prt_weight_layout *layout, const uint8_t *image,
                           uint8_t *scratch);

/* Offsets and strides are in bytes of activations, or of the output. */
typedef struct prt_int8_gemm {
    prt_weight_layout weights;
    bool needs_row_sums;
    size_t rows;
    uint32_t *row_offsets, *run_offsets;
    size_t row_bytes; /* about how far apart rows are */
    prt_matrix_strides input_groups;
    size_t output_group_step, output_row_step;
} prt_int8_gemm;

/* In bind: takes the weights' layout and makes room for the offsets. The spare row offsets are zero. */
PRT_MUST_USE prt_status prt_begin_int8_gemm(prt_step *step, const prt_weight_layout *layout, size_t rows,
                                            prt_int8_gemm *gemm);
void prt_run_int8_gemm(const prt_step *step, const prt_int8_gemm *gemm, const void *packed, const uint8_t *input);

#endif
