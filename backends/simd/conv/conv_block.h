/* What the kernels of a ConvBlock share: its layers, their packed weights and their epilogues. */
#ifndef PRT_BACKENDS_SIMD_CONV_CONV_BLOCK_H
#define PRT_BACKENDS_SIMD_CONV_CONV_BLOCK_H

#include "backends/simd/conv/conv.h"
#include "kernels/ops/conv/conv_block.h"

typedef struct prt_block_layers {
    const prt_step *step;
    size_t count;
    prt_convolution layers[PRT_MAX_CONV_BLOCK_LAYERS];
    prt_out_matrix output; /* a row for each pixel */
} prt_block_layers;

/* Fills in the shapes alone. */
void prt_block_describe(const prt_step *step, prt_block_layers *block);

/* For a run: adds the first layer's input, the weights, the epilogues and the output. */
void prt_block_locate(prt_block_layers *block);

/* Of all the layers. */
size_t prt_block_packed_size(const prt_block_layers *block);
size_t prt_block_cycles(const prt_block_layers *block);

/* What each task pays to fetch the weights. */
size_t prt_block_setup_cycles(const prt_block_layers *block);

PRT_MUST_USE prt_status prt_block_pack(prt_step *step, void **packed);

/* The GEMM of a pointwise layer, for `result.rows` pixels from `pixel` on. */
prt_gemm prt_pointwise_gemm(const prt_convolution *conv, prt_matrix input, size_t pixel, prt_out_matrix result);

/* Each sets the kernel and the layouts of its own inputs, or gives a reason. */
const char *prt_claim_depthwise_block(const prt_step *step, prt_claim *claim);
const char *prt_claim_pointwise_pair(const prt_step *step, prt_claim *claim);
const char *prt_claim_scaled_pointwise(const prt_step *step, prt_claim *claim);
const char *prt_claim_normalized_pointwise(const prt_step *step, prt_claim *claim);

/* The length of a buffer of that many floats, if the next one is to be aligned too. */
static inline size_t prt_aligned_floats(size_t floats)
{
    return prt_saturating_add(floats, PRT_MAX_LANES - 1) / PRT_MAX_LANES * PRT_MAX_LANES;
}

#endif
