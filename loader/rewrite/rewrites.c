#include "loader/rewrite/rewrites.h"

#include "kernels/ops/registry.h"

/* Each is one pass over the graph. Patterns come before the epilogues, which would take their nodes. */
// clang-format off
static prt_rewrite *const passes[] = {
    prt_fold_keeping_quantized,
    PRT_IF_BUILT(DEQUANTIZE, prt_fuse_quantized),
    PRT_IF_BUILT(DEQUANTIZE, prt_fuse_dequantized),
    PRT_IF_BUILT(DYNAMIC_QUANTIZE, prt_fuse_dynamic_product),
    PRT_IF_BUILT(RECURRENT, prt_dequantize_lstm),
    prt_fold_constants,
    prt_drop_unread_outputs,
    PRT_IF_BUILT(MATMUL, prt_lower_einsum),
    PRT_IF_BUILT(PAD, prt_fold_padding),
    PRT_IF_BUILT(BATCH_NORMALIZATION, prt_fold_batch_normalization),
    PRT_IF_BUILT(BATCH_NORMALIZATION, prt_lower_image_scaler),
    PRT_IF_BUILT(LAYER_NORMALIZATION, prt_fuse_layer_normalization),
    prt_fuse_activation,
    PRT_IF_BUILT(ATTENTION, prt_fuse_attention),
    PRT_IF_BUILT(ATTENTION, prt_fuse_attention_factors),
    prt_fuse_epilogue,
    prt_fuse_axis_length,
    PRT_IF_BUILT(CONV_BLOCK, prt_fuse_conv_block),
};
// clang-format on

static prt_status run_pass(prt_editor *editor, prt_rewrite *rewrite)
{
    for (size_t i = 0; i < editor->entry_count; i++) {
        const prt_node *anchor = editor->entries[i].node;
        const prt_status status = anchor ? rewrite(editor, anchor) : PRT_OK;

        if (status != PRT_OK) {
            prt_error_at_node(editor->error, anchor);
            return status;
        }
    }
    return PRT_OK;
}

prt_status prt_rewrite_graph(prt_editor *editor)
{
    const prt_options *options = &editor->plan->options;

    if (options->skip_fusion || options->backend == PRT_BACKEND_REF)
        return run_pass(editor, prt_fold_constants);
    for (size_t i = 0; i < PRT_COUNT(passes); i++)
        if (passes[i])
            PRT_TRY(run_pass(editor, passes[i]));
    return prt_share_small_constants(editor);
}
