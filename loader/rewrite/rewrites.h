/* The rewrites. Each does nothing unless its pattern ends at `anchor`. */
#ifndef PRT_LOADER_REWRITE_REWRITES_H
#define PRT_LOADER_REWRITE_REWRITES_H

#include "loader/rewrite/editor.h"
#include "runtime/graph/compact_weights.h"

typedef prt_status prt_rewrite(prt_editor *editor, const prt_node *anchor);

/* ---- rewrites.c ---- */

/* The reference backend runs the graph as written, but for folded constants and a .tflite file's integer operators. */
static inline bool prt_may_fuse(const prt_options *options)
{
    return !options->skip_fusion && options->backend != PRT_BACKEND_REF;
}

/* Folds constants and, if the options allow fusion, applies all the other rewrites in their order. */
PRT_MUST_USE prt_status prt_rewrite_graph(prt_editor *editor);

/* Gives `rewrite` each node as its anchor. With assertions on, a fault in the result aborts and reports `name`. */
PRT_MUST_USE prt_status prt_run_pass(prt_editor *editor, prt_rewrite *rewrite, const char *name);

/* ---- fold.c ---- */

/* The first leaves a DequantizeLinear alone if an integer operator might take its place. */
prt_rewrite prt_fold_keeping_quantized, prt_fold_constants;

/* Makes constants of a node's outputs, unless the node fails. An input whose elements it never reads may lack them. */
PRT_MUST_USE prt_status prt_fold_node(prt_editor *editor, const prt_node *node, const prt_tensor **inputs);

/* Adds a constant that a rewrite needs: the output of an internal operator, which it folds like any other node. */
PRT_MUST_USE prt_status prt_add_folded(prt_editor *editor, const prt_operator *op, const void *params,
                                       const prt_tensor **inputs, prt_value_id *value);

/* Exporters write the same few axes and indices hundreds of times. Binding reads them all, with caches that are cold
 * after a run, so it saves most of its misses if equal ones share one aligned copy. */
PRT_MUST_USE prt_status prt_share_small_constants(prt_editor *editor);

/* ---- lazy_constants.c ---- */

enum { PRT_MIN_LAZY_BYTES = 8 * 1024 }; /* a record takes about one KiB itself */

/* As prt_plan_fold, but a large output may be lazy (see prt_tensor.lazy). */
PRT_MUST_USE prt_status prt_fold_lazily(prt_editor *editor, const prt_node *node, const prt_tensor **inputs,
                                        prt_tensor *outputs);

/* Leaves no input lazy but weights. It must follow each pass that folds, and the last one that fuses. */
prt_rewrite prt_keep_read_constants;

/* ---- compact_sources.c ---- */

/* Whether the output of a node on constants, whose shape rule has passed, has a compact form. */
bool prt_describe_compact_source(const prt_plan *plan, const prt_node *node, const prt_tensor **inputs, prt_type result,
                                 prt_compact_weights *weights);

/* ---- declared_shapes.c ---- */

/* Only for the main graph, whose inputs are held to their declarations. It must come before any other pass. */
PRT_MUST_USE prt_status prt_fold_declared_shapes(prt_editor *editor);

/* ---- no_ops.c ---- */

/* It must come before any pass that fuses. */
prt_rewrite prt_bypass_no_ops;

/* ---- unread_outputs.c ---- */

prt_rewrite prt_drop_unread_outputs;

/* ---- quantized/ ---- */

prt_rewrite prt_fuse_quantized;   /* an operator between DequantizeLinear and QuantizeLinear */
prt_rewrite prt_fuse_dequantized; /* one that is left after a DequantizeLinear alone */
prt_rewrite prt_fuse_dynamic_gemm;
prt_rewrite prt_fuse_quantized_residual;
prt_rewrite prt_dequantize_lstm;

/* ---- fuse/: each is in the file of its name ---- */

prt_rewrite prt_fuse_activation;
prt_rewrite prt_fuse_attention;
prt_rewrite prt_fuse_attention_factors;
prt_rewrite prt_fuse_axis_length;
prt_rewrite prt_fold_batch_normalization;
prt_rewrite prt_fuse_channel_shuffle;
prt_rewrite prt_fuse_conv_block;
prt_rewrite prt_fuse_pre_activation;
prt_rewrite prt_lower_einsum;
prt_rewrite prt_fuse_epilogue;
prt_rewrite prt_lower_image_scaler;
prt_rewrite prt_fuse_integer_programs;
prt_rewrite prt_fuse_layer_normalization;
prt_rewrite prt_fold_padding;
prt_rewrite prt_fuse_repeated_shape, prt_fuse_repeated_heads;
prt_rewrite prt_fuse_rotary;

#endif
