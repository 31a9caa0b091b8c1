/* The rewrites. Each does nothing unless its pattern ends at `anchor`. */
#ifndef PRT_LOADER_REWRITE_REWRITES_H
#define PRT_LOADER_REWRITE_REWRITES_H

#include "loader/rewrite/editor.h"

typedef prt_status prt_rewrite(prt_editor *editor, const prt_node *anchor);

/* Folds constants and, unless the options forbid it, applies all the others in their order. */
PRT_MUST_USE prt_status prt_rewrite_graph(prt_editor *editor);

/* fold.c. The first leaves DequantizeLinear alone, so that its weights can stay 8-bit. */
prt_rewrite prt_fold_keeping_quantized, prt_fold_constants;

/* Makes constants of a node's outputs, unless it fails. An input whose elements it never reads may lack them. */
PRT_MUST_USE prt_status prt_fold_node(prt_editor *editor, const prt_node *node, const prt_tensor **inputs);

/* declared_shapes.c. For the main graph alone, whose inputs are held to their declarations, before any other pass. */
PRT_MUST_USE prt_status prt_fold_declared_shapes(prt_editor *editor, const prt_graph *graph);

/* Exporters write the same few axes and indices hundreds of times. One aligned copy of each saves binding, which finds
 * the caches cold after a run, most of its misses. */
PRT_MUST_USE prt_status prt_share_small_constants(prt_editor *editor);

/* qdq.c: operators between DequantizeLinear and QuantizeLinear, and then those after a DequantizeLinear alone. */
prt_rewrite prt_fuse_quantized, prt_fuse_dequantized;

/* dynamic_quantization.c */
prt_rewrite prt_fuse_dynamic_product, prt_dequantize_lstm;

/* unread_outputs.c */
prt_rewrite prt_drop_unread_outputs;

/* einsum.c */
prt_rewrite prt_lower_einsum;

/* image_scaler.c */
prt_rewrite prt_lower_image_scaler;

/* axis_length.c */
prt_rewrite prt_fuse_axis_length;

/* convolution.c */
prt_rewrite prt_fold_padding, prt_fold_batch_normalization;

/* activations.c, layer_normalization.c, attention.c, epilogue.c */
prt_rewrite prt_fuse_activation, prt_fuse_layer_normalization, prt_fuse_attention, prt_fuse_epilogue;

/* attention_factors.c, conv_block.c */
prt_rewrite prt_fuse_attention_factors, prt_fuse_conv_block;

#endif
