/* Folding without keeping the result. Most large folded constants are weights, which a kernel reads once to pack them,
 * or are only the way to other constants. So a fold just records its node and inputs, and the elements are made for as
 * long as someone needs them: one weight at a time, and again if a later binding packs it in another way.
 *
 * Rewrites, shape rules and claims do not expect that, so prt_keep_read_constants makes for good whatever a node reads
 * as anything but its weights. Equal folds share one record, by which packing knows them as one weight. */
#include <string.h>

#include "kernels/ops/quantized/integer_gemm.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/rewrites.h"
#include "runtime/interface/environment.h"

/* These bound how much work is repeated. */
enum { MAX_COST = 8, MAX_READERS = 8 };

typedef struct prt_lazy_constant {
    prt_lazy_elements base;
    const prt_plan *plan;
    prt_node node;
    const prt_tensor **inputs;
    size_t bytes;
    size_t cost;    /* the nodes that run to make it */
    size_t readers; /* the folds that make it in their turn */
    void *kept;     /* its elements, if planning has made them for good */
    struct prt_lazy_constant *next_in_bucket;
} prt_lazy_constant;

static prt_status make(const prt_lazy_elements *base, prt_region *region, void **elements, prt_error *error)
{
    const prt_lazy_constant *lazy = (const prt_lazy_constant *)base;
    prt_tensor output;

    if (lazy->kept) {
        *elements = prt_region_buffer(region, lazy->bytes);
        if (!*elements)
            return prt_out_of_memory(error);
        memcpy(*elements, lazy->kept, lazy->bytes);
        return PRT_OK;
    }
    PRT_TRY(prt_plan_evaluate(lazy->plan, &lazy->node, lazy->inputs, region, &output, error));
    *elements = output.data;
    return PRT_OK;
}

/* Records change only while they are planned, before any context can see them. The loader's lazy constants have none.
 */
static prt_lazy_constant *record_of(const prt_tensor *tensor)
{
    return tensor && tensor->lazy && tensor->lazy->make == make ? (prt_lazy_constant *)tensor->lazy : NULL;
}

static prt_status keep_elements(prt_editor *editor, prt_lazy_constant *lazy)
{
    return lazy->kept ? PRT_OK : make(&lazy->base, &editor->plan->region, &lazy->kept, editor->error);
}

/* ---- Folding ---- */

/* These are quick to run again, and do not fail on some element, which would be found out too late. A view that only
 * renames axes shares its input's elements, lazy or not. */
static bool may_be_lazy(const prt_node *node, const prt_tensor **inputs)
{
    const prt_operator *op = node->op;

    if (node->output_count != 1 || !inputs[0] || inputs[0]->type == PRT_STRING || (op->flags & PRT_KEEPS_ORDER))
        return false;
    return op->view || op->domain == PRT_DOMAIN_internal || op->family == PRT_FAMILY_COPY ||
           op->family == PRT_FAMILY_CAST || op->family == PRT_FAMILY_ELEMENTWISE || op->family == PRT_FAMILY_DEQUANTIZE;
}

/* A channels-last file's 8-bit filters are transposed into ONNX's order. */
static bool are_quantized_filters(const prt_tensor *tensor)
{
    return PRT_BUILDS_TFLITE && tensor && prt_type_in(tensor->type, PRT_BYTE_TYPES) && tensor->shape.rank > 2;
}

static size_t cost_of(const prt_node *node, const prt_tensor **inputs)
{
    size_t cost = 1;

    for (size_t i = 0; i < node->input_count; i++)
        if (record_of(inputs[i]) && !record_of(inputs[i])->kept)
            cost += record_of(inputs[i])->cost;
    return cost;
}

static bool is_same_fold(const prt_lazy_constant *lazy, const prt_node *node, const prt_tensor **inputs)
{
    if (!prt_nodes_are_alike(&lazy->node, node))
        return false;
    for (size_t i = 0; i < node->input_count; i++) {
        const prt_tensor *then = lazy->inputs[i], *now = inputs[i];

        if (!then != !now)
            return false;
        if (now && !(prt_node_reads_elements(node, i) ? prt_same_constant(then, now) : then->type == now->type))
            return false;
    }
    return true;
}

static prt_status count_readers(prt_editor *editor, const prt_node *node, const prt_tensor **inputs)
{
    for (size_t i = 0; i < node->input_count && !(node->op->flags & PRT_KEEPS_ORDER); i++) {
        prt_lazy_constant *lazy = prt_node_reads_elements(node, i) ? record_of(inputs[i]) : NULL;

        if (lazy && ++lazy->readers > MAX_READERS)
            PRT_TRY(keep_elements(editor, lazy));
    }
    return PRT_OK;
}

static prt_lazy_constant *add_record(prt_editor *editor, const prt_node *node, const prt_tensor **inputs, size_t bytes)
{
    prt_region *region = &editor->plan->region;
    prt_lazy_constant *lazy = prt_region_allocate(region, 1, sizeof *lazy);
    const prt_tensor **kept = prt_region_allocate(region, node->input_count, sizeof *kept);
    prt_tensor *copies = prt_region_allocate(region, node->input_count, sizeof *copies);

    if (!lazy || !kept || !copies)
        return NULL;
    for (size_t i = 0; i < node->input_count; i++)
        if (inputs[i])
            kept[i] = memcpy(&copies[i], inputs[i], sizeof *copies);
    *lazy = (prt_lazy_constant){.base.make = make,
                                .plan = editor->plan,
                                .node = *node,
                                .inputs = kept,
                                .bytes = bytes,
                                .cost = cost_of(node, inputs)};
    lazy->node.inputs = NULL; /* the editor's, which no operator reads as it runs */
    return lazy;
}

/* Gives a described output its lazy elements. */
static prt_status find_or_add_record(prt_editor *editor, const prt_node *node, const prt_tensor **inputs,
                                     prt_tensor *output)
{
    const prt_tensor *largest = inputs[0];

    for (size_t i = 1; i < node->input_count; i++)
        if (inputs[i] && prt_node_reads_elements(node, i) && prt_tensor_count(inputs[i]) > prt_tensor_count(largest))
            largest = inputs[i];

    prt_lazy_constant **bucket = &editor->plan->lazy_constants[prt_constant_bucket(largest, PRT_WEIGHT_BUCKETS)];
    prt_lazy_constant *lazy = *bucket;
    output->constness = PRT_CONSTANT;
    for (size_t seen = 0; lazy && seen < PRT_MAX_BUCKET_SEARCH; lazy = lazy->next_in_bucket, seen++) {
        output->lazy = &lazy->base;
        if (is_same_fold(lazy, node, inputs))
            return PRT_OK;
    }

    /* Compact weights are seldom made, and are at most 16 times their size in the file. */
    prt_compact_weights compact;
    const bool is_compact =
        PRT_BUILDS_COMPACT_WEIGHTS && prt_describe_compact_source(editor->plan, node, inputs, output->type, &compact);

    PRT_TRY(prt_charge_folded(editor->plan, is_compact ? 0 : prt_tensor_bytes(output), editor->error));
    PRT_TRY(count_readers(editor, node, inputs));
    lazy = add_record(editor, node, inputs, prt_tensor_bytes(output));
    if (lazy && is_compact)
        lazy->base.compact = prt_keep(editor, &compact, sizeof compact);
    if (!lazy || (is_compact && !lazy->base.compact))
        return prt_out_of_memory(editor->error);
    lazy->next_in_bucket = *bucket;
    *bucket = lazy;
    output->lazy = &lazy->base;
    return PRT_OK;
}

prt_status prt_fold_lazily(prt_editor *editor, const prt_node *node, const prt_tensor **inputs, prt_tensor *outputs)
{
    if (prt_may_fuse(&editor->plan->options) && node->input_count > 0 && may_be_lazy(node, inputs) &&
        cost_of(node, inputs) <= MAX_COST) {
        prt_region tables = {.allocator = editor->scratch.allocator};
        const prt_status status = prt_describe_outputs(editor->plan, node, inputs, &tables, outputs);

        prt_region_release(&tables);
        if (status == PRT_OUT_OF_MEMORY)
            return prt_out_of_memory(editor->error);
        if (status == PRT_OK &&
            (prt_type_in(outputs->type, PRT_FLOAT_TYPES) || (node->op->view && are_quantized_filters(outputs))) &&
            prt_tensor_bytes(outputs) >= PRT_MIN_LAZY_BYTES)
            return find_or_add_record(editor, node, inputs, outputs);
    }
    PRT_TRY(count_readers(editor, node, inputs));
    return prt_plan_fold(editor->plan, node, inputs, outputs, editor->error);
}

/* ---- Making for good ---- */

static prt_status keep_value(prt_editor *editor, prt_value_id value)
{
    prt_lazy_constant *lazy = record_of(prt_constant(editor, value));

    if (!lazy)
        return PRT_OK;
    PRT_TRY(keep_elements(editor, lazy));

    prt_tensor *kept = prt_keep(editor, prt_constant(editor, value), sizeof *kept);
    if (!kept)
        return prt_out_of_memory(editor->error);
    kept->lazy = NULL;
    kept->data = lazy->kept;
    editor->values[value].value.constant = kept;
    return PRT_OK;
}

static bool takes_quantized_filters(const prt_editor *editor, const prt_node *node, size_t index)
{
    if (!are_quantized_filters(prt_constant(editor, node->inputs[index])))
        return false;
    if (node->op->family == PRT_FAMILY_INTEGER_CONV)
        return index == prt_qgemm_position(&(prt_call){.node = node}, PRT_QGEMM_B);
    return node->op->family == PRT_FAMILY_DEQUANTIZE && index == 0;
}

/* What bodies capture is left to their own planning. */
prt_status prt_keep_read_constants(prt_editor *editor, const prt_node *anchor)
{
    for (size_t i = 0; i < anchor->input_count + (anchor->body_count > 0 ? 0 : anchor->extra_count); i++)
        if (!prt_node_takes_weights(anchor, i) && !takes_quantized_filters(editor, anchor, i) &&
            prt_node_reads_elements(anchor, i))
            PRT_TRY(keep_value(editor, anchor->inputs[i]));
    for (size_t i = 0; i < anchor->part_count; i++)
        PRT_TRY(prt_keep_read_constants(editor, anchor->parts[i]));
    return PRT_OK;
}
