/* The rewriter folds constants and fuses nodes. It runs once for a plan, before any shape is known.
 *
 * A rewrite is a function that is called for each node in turn, in the order in which nodes run. It takes that node as
 * the anchor, the last node of its pattern, and looks back through the producers of its inputs. It usually steps only
 * onto a private producer, whose result nothing else reads. If the pattern matches, it calls prt_replace.
 *
 * prt_replace does not discard the matched nodes. It proposes one fused node, which keeps them as its parts and takes
 * the anchor's place and outputs. A later anchor can match the fused node in its turn, so fusions grow a node at a
 * time:
 *
 *     in the file                      after batch normalization       after epilogue
 *     c = Conv(x, w)
 *     n = BatchNormalization(c, ...)   n = Conv(x, w', b')
 *                                          parts: c, n
 *     y = Relu(n)                      y = Relu(n)                     y = Conv(x, w', b') with Relu
 *                                                                          parts: n (parts: c, n), y
 *
 * The binder decides later, when it has shapes. It runs the fused node as one step if the node's shape rule and
 * precondition accept them and a backend claims it. Otherwise it runs the parts, which are tried in the same way. So a
 * rewrite needs no shapes to be sound: what it assumes about them goes in the precondition. And each step can name the
 * file's nodes.
 *
 * Each rewrite is one pass over the graph, and the passes run once, in the order of the table below. Builds with
 * assertions verify the graph after each. */
#include "loader/rewrite/rewrites.h"

#include "kernels/ops/registry.h"
#include "loader/graph/verify.h"

typedef struct pass {
    prt_rewrite *rewrite; /* NULL if this build lacks its operators */
    const char *name;     /* for the verifier */
} pass;

// clang-format off
#define NAME_OF(rewrite) (PRT_ASSERTIONS_ARE_ON ? #rewrite : NULL)
#define PASS(rewrite) {rewrite, NAME_OF(rewrite)}
#define PASS_IF_BUILT(family, rewrite) {PRT_IF_BUILT(family, rewrite), NAME_OF(rewrite)}
#define PASS_IF_BOTH_BUILT(one, other, rewrite) {PRT_IF_BUILT(one, PRT_IF_BUILT(other, rewrite)), NAME_OF(rewrite)}

/* Quantized patterns come before DequantizeLinear is folded, and all patterns come before the epilogues, which would
 * take their elementwise nodes. */
static const pass passes[] = {
    PASS(prt_fold_keeping_quantized),
    PASS(prt_keep_read_constants),
    PASS(prt_bypass_no_ops),
    PASS_IF_BUILT(DEQUANTIZE, prt_fuse_quantized),
    PASS_IF_BUILT(DEQUANTIZE, prt_fuse_dequantized),
    PASS_IF_BUILT(DYNAMIC_QUANTIZE, prt_fuse_dynamic_gemm),
    PASS_IF_BUILT(RECURRENT, prt_dequantize_lstm),
    PASS(prt_fold_constants),
    PASS(prt_keep_read_constants),
    PASS(prt_drop_unread_outputs),
    PASS_IF_BUILT(INTEGER_PROGRAM, prt_fuse_integer_programs),
    PASS_IF_BUILT(MATMUL, prt_lower_einsum),
    PASS_IF_BUILT(PAD, prt_fold_padding),
    PASS_IF_BUILT(BATCH_NORMALIZATION, prt_fold_batch_normalization),
    PASS_IF_BUILT(BATCH_NORMALIZATION, prt_lower_image_scaler),
    PASS_IF_BUILT(LAYER_NORMALIZATION, prt_fuse_layer_normalization),
    PASS(prt_fuse_activation),
    PASS_IF_BUILT(ROTARY, prt_fuse_rotary),
    PASS_IF_BUILT(ATTENTION, prt_fuse_attention),
    PASS_IF_BUILT(ATTENTION, prt_fuse_attention_factors),
    PASS_IF_BUILT(ATTENTION, prt_fuse_repeated_shape),
    PASS_IF_BUILT(ATTENTION, prt_fuse_repeated_heads),
    PASS(prt_fuse_epilogue),
    PASS_IF_BUILT(INTEGER_BINARY, prt_fuse_quantized_residual),
    PASS(prt_fuse_axis_length),
    PASS(prt_fuse_channel_shuffle),
    PASS_IF_BUILT(CONV_BLOCK, prt_fuse_conv_block),
    PASS_IF_BOTH_BUILT(CONV_BLOCK, BATCH_NORMALIZATION, prt_fuse_pre_activation),
    PASS(prt_keep_read_constants),
};

/* Without fusion. For the reference, a .tflite file's integer operators are put together again, as it wrote them. */
static const pass folding_passes[] = {PASS(prt_fold_constants)};
static const pass integer_passes[] = {
    PASS(prt_fold_keeping_quantized),
    PASS_IF_BUILT(DEQUANTIZE, prt_fuse_quantized),
    PASS(prt_fold_constants),
};
// clang-format on

static void assert_valid(const prt_editor *editor, const char *pass_name)
{
    if (PRT_ASSERTIONS_ARE_ON) {
        prt_error error;

        prt_stop_at_fault(prt_verify_editor(editor, &error), &error, pass_name);
    }
}

prt_status prt_run_pass(prt_editor *editor, prt_rewrite *rewrite, const char *name)
{
    for (size_t i = 0; i < editor->entry_count; i++) {
        const prt_node *anchor = editor->entries[i].node;
        const prt_status status = anchor ? rewrite(editor, anchor) : PRT_OK;

        if (status != PRT_OK) {
            prt_error_at_node(editor->error, anchor);
            return status;
        }
    }
    assert_valid(editor, name);
    return PRT_OK;
}

static prt_status run_passes(prt_editor *editor, const pass *listed, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (listed[i].rewrite)
            PRT_TRY(prt_run_pass(editor, listed[i].rewrite, listed[i].name));
    return PRT_OK;
}

prt_status prt_rewrite_graph(prt_editor *editor)
{
    const prt_plan *plan = editor->plan;

    assert_valid(editor, "adding image inputs and folding declared shapes");
    if (prt_may_fuse(&plan->options)) {
        PRT_TRY(run_passes(editor, passes, PRT_COUNT(passes)));
        return prt_share_small_constants(editor);
    }
    if (plan->model->has_integer_operators && !plan->options.skip_fusion)
        return run_passes(editor, integer_passes, PRT_COUNT(integer_passes));
    return run_passes(editor, folding_passes, PRT_COUNT(folding_passes));
}
