/* PRT_FAMILY_CONV_BLOCK: the internal ConvBlock. It is only ever a proposal, and its parts are its reference. It is
 * one of these:
 *
 *   - A depthwise or narrowly grouped Conv with the Conv before it, the pointwise Conv after it, or both.
 *   - Two pointwise Convs.
 *   - A pointwise Conv whose input is first multiplied by a scale, of the shape [batch, channels, 1, 1].
 *   - A pointwise Conv whose input first goes through a BatchNormalization, and perhaps a Relu or a Clip.
 *
 * Inputs: X, then the constant weights and the optional bias of each layer, and then the scale, or the normalization's
 * scale, bias, mean and variance. The node's epilogue is the last layer's. */
#ifndef PRT_KERNELS_OPS_CONV_CONV_BLOCK_H
#define PRT_KERNELS_OPS_CONV_CONV_BLOCK_H

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/elementwise/epilogue.h"

enum { PRT_MAX_CONV_BLOCK_LAYERS = 3, PRT_NO_DEPTHWISE_LAYER = PRT_MAX_CONV_BLOCK_LAYERS };

/* Positions among the inputs of a block of one layer. */
enum { PRT_CONV_BLOCK_SCALE = 3, PRT_CONV_BLOCK_OFFSET, PRT_CONV_BLOCK_MEAN, PRT_CONV_BLOCK_VARIANCE };

typedef struct prt_conv_block_params {
    size_t count, depthwise; /* the layers, and which of them is the depthwise one */
    bool is_scaled, is_normalized;
    float epsilon, low, high; /* of the normalization, and of the clamp after it */
    const prt_conv_params *layers[PRT_MAX_CONV_BLOCK_LAYERS];
    const prt_epilogue
        *epilogues[PRT_MAX_CONV_BLOCK_LAYERS]; /* or NULL. Only the last has operands other than scalars */
} prt_conv_block_params;

typedef struct prt_conv_block_geometry {
    prt_conv_geometry layers[PRT_MAX_CONV_BLOCK_LAYERS];
} prt_conv_block_geometry;

/* The position among the inputs of a layer's PRT_CONV_WEIGHTS or PRT_CONV_BIAS. */
static inline size_t prt_conv_block_input(size_t layer, size_t input)
{
    return 2 * layer + input;
}

extern const prt_operator prt_operator_internal_ConvBlock;

#endif
