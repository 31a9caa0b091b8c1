/* Running an operator's shape rule and reference kernel in an environment. */
#include "runtime/interface/environment.h"

#include <string.h>

/* A mask has a bit for each of the first 32 of the node's own inputs. */
static bool in_mask(uint32_t mask, const prt_node *node, size_t index)
{
    return index < node->input_count && index < 32 && (mask >> index & 1);
}

bool prt_node_reads_elements(const prt_node *node, size_t index)
{
    return !(node->op->flags & PRT_READS_SHAPES) && !in_mask(node->op->type_inputs, node, index);
}

bool prt_node_infers_from(const prt_node *node, size_t index)
{
    return in_mask(node->op->shape_inputs, node, index);
}

bool prt_node_takes_weights(const prt_node *node, size_t index)
{
    switch (node->op->family) {
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_MATMUL:
        return index == 1;
    case PRT_FAMILY_RECURRENT:
        return index == 1 || index == 2;
    case PRT_FAMILY_CONV_BLOCK:
        return index < node->input_count && index % 2 == 1;
    default:
        return false;
    }
}

static bool same_attribute(const prt_attribute *a, const prt_attribute *b)
{
    if (a->type != b->type || a->count != b->count || strcmp(a->name, b->name) != 0)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        bool is_same = false;

        if (a->type == PRT_ATTRIBUTE_INT || a->type == PRT_ATTRIBUTE_INTS)
            is_same = a->ints[i] == b->ints[i];
        else if (a->type == PRT_ATTRIBUTE_FLOAT || a->type == PRT_ATTRIBUTE_FLOATS)
            is_same = a->floats[i] == b->floats[i];
        else if (a->type == PRT_ATTRIBUTE_STRING || a->type == PRT_ATTRIBUTE_STRINGS)
            is_same = a->strings[i].length == b->strings[i].length &&
                      memcmp(a->strings[i].text, b->strings[i].text, a->strings[i].length) == 0;
        if (!is_same)
            return false;
    }
    return true;
}

/* The file's node from whose attributes the parameters were parsed, or NULL if a rewrite made them. */
static const prt_node *parsed_origin(const prt_node *node, const void *params)
{
    const prt_node *found = node->origin && node->origin->params == params ? node->origin : NULL;

    for (size_t i = 0; i < node->part_count && !found; i++)
        found = parsed_origin(node->parts[i], params);
    return found;
}

/* Parameters may point to lists, so those that differ as bytes may still come from equal attributes. */
bool prt_nodes_are_alike(const prt_node *a, const prt_node *b)
{
    if (a->op != b->op || a->opset != b->opset || a->input_count != b->input_count)
        return false;
    if (a->op->params_size == 0 || memcmp(a->params, b->params, a->op->params_size) == 0)
        return true;
    a = parsed_origin(a, a->params);
    b = parsed_origin(b, b->params);
    if (!a || !b || a->op != b->op || a->attribute_count != b->attribute_count)
        return false;
    for (size_t i = 0; i < a->attribute_count; i++)
        if (!same_attribute(&a->attributes[i], &b->attributes[i]))
            return false;
    return true;
}

bool prt_node_is_foldable(const prt_node *node)
{
    return !(node->op->flags & PRT_NEVER_FOLDED) && node->body_count == 0;
}

static prt_status expect_tensors(prt_call *call)
{
    const size_t count = call->input_count + (call->node->body_count ? 0 : call->node->extra_count);

    for (size_t i = 0; i < count; i++)
        if (call->inputs[i] && call->inputs[i]->kind != PRT_TENSOR)
            return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu must be a tensor, but is %s", i,
                            call->inputs[i]->kind == PRT_SEQUENCE ? "a sequence" : "an empty optional");
    return PRT_OK;
}

prt_status prt_infer(prt_call *call)
{
    const prt_operator *op = call->node->op;

    PRT_ASSERT(call->input_count == call->node->input_count && call->output_count == call->node->output_count);
    if (!(op->flags & PRT_ANY_KIND))
        PRT_TRY(expect_tensors(call));
    if (op->types && prt_input(call, 0) && call->inputs[0]->kind == PRT_TENSOR)
        PRT_TRY(prt_expect_type(call, 0, "the first input", op->types));
    call->geometry = prt_bind_memory(call, 1, op->geometry_size);
    if (!call->geometry)
        return prt_out_of_memory(call->error);
    PRT_TRY(op->infer(call));
    for (size_t i = 0; i < call->output_count && !call->deferred; i++)
        if (call->outputs[i] && call->outputs[i]->type == PRT_UNDEFINED)
            return prt_fail(call->error, PRT_INVALID_MODEL, "it gives no output %zu with these attributes", i);
    return PRT_OK;
}

bool prt_call_is_empty(const prt_call *call)
{
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i] && prt_tensor_count(call->outputs[i]) > 0)
            return false;
    return !call->deferred;
}

prt_status prt_compute(prt_call *call)
{
    for (size_t i = 0; i < call->output_count && !call->deferred; i++) {
        prt_tensor *output = call->outputs[i];

        if (!output)
            continue;
        output->data = prt_region_buffer(call->environment->run_memory, prt_tensor_bytes(output));
        if (!output->data)
            return prt_out_of_memory(call->error);
    }
    prt_region_reset(call->environment->scratch);
    return prt_call_is_empty(call) ? PRT_OK : call->node->op->run(call);
}

bool prt_alias_output(prt_call *call)
{
    const prt_operator *op = call->node->op;

    if (!(op->flags & PRT_KEEPS_ORDER) || !op->view || call->deferred || call->output_count != 1)
        return false;
    call->outputs[0]->data = call->inputs[0]->data;
    call->outputs[0]->in_file = call->inputs[0]->in_file;
    call->outputs[0]->lazy = call->inputs[0]->lazy;
    return true;
}
