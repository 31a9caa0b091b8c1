/* The helpers that operators share, and running one on its reference kernel. */
#include "runtime/interface/operator.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/interface/environment.h"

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
    return true;
}

prt_status prt_run_views(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];

    for (size_t i = 0; i < call->output_count; i++) {
        prt_tensor *output = call->outputs[i];
        prt_view view = {0};
        prt_copy copy;

        if (!output || prt_tensor_count(output) == 0)
            continue;
        call->node->op->view(call, i, &view);
        prt_copy_whole(output, output, &copy);
        copy.source_offset = view.offset;
        for (size_t axis = 0; axis < copy.rank; axis++)
            copy.axes[axis].source_stride = view.strides[axis];
        prt_copy_run(&copy, input->data, output->data, prt_type_size(input->type));
    }
    return PRT_OK;
}

prt_status prt_run_copies(prt_call *call)
{
    prt_tensor *output = call->outputs[0];

    for (size_t piece = 0;; piece++) {
        prt_copy copy = {0};

        if (!call->node->op->describe_copy(call, piece, &copy))
            return PRT_OK;
        prt_copy_run(&copy, call->inputs[copy.input]->data, output->data, prt_type_size(output->type));
    }
}

prt_status prt_set_output(prt_call *call, size_t index, prt_type type, const prt_shape *shape)
{
    prt_tensor *output = prt_output(call, index);
    size_t bytes;

    if (!output)
        return PRT_OK;
    PRT_TRY(prt_shape_bytes(shape, type, &bytes, call->error));
    PRT_TRY(prt_check_limit(call->environment->options, PRT_LIMIT_RANK, "its output has", shape->rank, call->error));
    PRT_TRY(
        prt_check_limit(call->environment->options, PRT_LIMIT_TENSOR_BYTES, "its output takes", bytes, call->error));
    *output = prt_tensor_wrap(type, shape, NULL);
    return PRT_OK;
}

void prt_defer_outputs(prt_call *call)
{
    call->deferred = true;
}

prt_status prt_clone_to_output(prt_call *call, size_t index, const prt_tensor *value)
{
    prt_tensor *output = prt_output(call, index);

    return output ? prt_tensor_clone(value, call->environment->run_memory, output, call->error) : PRT_OK;
}

prt_status prt_input_ints(prt_call *call, size_t index, prt_ints *ints)
{
    const prt_tensor *input = prt_input(call, index);

    *ints = (prt_ints){0};
    if (!input || prt_tensor_count(input) == 0)
        return PRT_OK;
    if (!prt_type_in(input->type, PRT_INTEGER_TYPES))
        return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu must hold integers, but holds %s", index,
                        prt_type_name(input->type));

    const size_t count = prt_tensor_count(input);
    int64_t *items = prt_bind_memory(call, count, sizeof *items);
    if (!items)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < count; i++)
        items[i] = prt_get_integer(input, i);
    *ints = (prt_ints){items, count};
    return PRT_OK;
}

prt_status prt_resolve_axis(prt_call *call, int64_t axis, size_t rank, size_t *resolved)
{
    if (axis < -(int64_t)rank || axis >= (int64_t)rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "axis %" PRId64 " is out of range for %zu axes", axis, rank);
    *resolved = (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
    return PRT_OK;
}

prt_status prt_expect_type(prt_call *call, size_t index, const char *what, prt_type_set types)
{
    const prt_tensor *input = prt_input(call, index);
    const char *separator = "";

    if (!input || prt_type_in(input->type, types))
        return PRT_OK;
    prt_error_set(call->error, PRT_INVALID_MODEL, "%s is %s, but must be ", what, prt_type_name(input->type));
    for (int type = 1; type < PRT_TYPE_COUNT; type++) {
        if (prt_type_in((prt_type)type, types)) {
            prt_error_append(call->error, "%s%s", separator, prt_type_name((prt_type)type));
            separator = __builtin_popcountll(types >> (type + 1)) == 1 ? " or " : ", ";
        }
    }
    return PRT_INVALID_MODEL;
}

prt_status prt_expect_rank(prt_call *call, size_t index, const char *what, size_t least, size_t most)
{
    const prt_tensor *input = prt_input(call, index);

    if (!input || (input->shape.rank >= least && input->shape.rank <= most))
        return PRT_OK;
    const bool too_few = input->shape.rank < least;
    const char *bound = too_few ? "at least " : "at most ";
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but its rank must be %s%zu", what,
                    prt_shape_text(&input->shape).text, least == most ? "" : bound, too_few ? least : most);
}

prt_status prt_expect_scalar(prt_call *call, size_t index, const char *what)
{
    const prt_tensor *input = prt_input(call, index);

    if (!input || prt_tensor_count(input) == 1)
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but must be one element", what,
                    prt_shape_text(&input->shape).text);
}

void *prt_bind_memory(prt_call *call, size_t count, size_t size)
{
    return prt_region_allocate(call->environment->bind_memory, count, size);
}

static void *zeroed_buffer(prt_region *region, size_t count, size_t size)
{
    size_t bytes;
    void *memory = prt_checked_multiply(count, size, &bytes) ? prt_region_buffer(region, bytes) : NULL;

    return memory ? memset(memory, 0, bytes) : NULL;
}

void *prt_scratch(prt_call *call, size_t count, size_t size)
{
    return zeroed_buffer(call->environment->scratch, count, size);
}

void *prt_run_memory(prt_call *call, size_t count, size_t size)
{
    return zeroed_buffer(call->environment->run_memory, count, size);
}
