/* The helpers that an operator's functions call: for outputs, for checking inputs, for memory and for threads. */
#include "runtime/interface/operator.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/interface/backend.h"
#include "runtime/interface/environment.h"

void prt_error_at_node(prt_error *error, const prt_node *node)
{
    const prt_node *origin = prt_node_first_origin(node);

    prt_error_prefix(error, "node \"%.200s\" (%s)", origin->name, prt_operator_in_file(origin)->name);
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
        call->node->op->view(call, i, &view); /* cannot refuse, since the input is contiguous */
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
        PRT_ASSERT(copy.input < call->input_count && call->inputs[copy.input]);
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

/* The limit is on a count, so the output is compared with the one that the most selections would give. */
static prt_status check_selections(prt_call *call, const prt_shape *shape)
{
    const prt_options *options = call->environment->options;
    const uint64_t max_count = prt_options_get_limit(options, PRT_LIMIT_SELECTIONS);

    if (max_count >= SIZE_MAX || !call->node->op->describe_largest)
        return PRT_OK;
    PRT_TRY(call->node->op->describe_largest(call, (size_t)max_count));
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] > call->outputs[0]->shape.dims[axis])
            return prt_check_limit(options, PRT_LIMIT_SELECTIONS, "it selects", (uint64_t)shape->dims[axis],
                                   call->error);
    return PRT_OK;
}

prt_status prt_make_output(prt_call *call, size_t index, prt_type type, const prt_shape *shape)
{
    const prt_environment *environment = call->environment;
    prt_tensor *output = prt_output(call, index);

    if (!output)
        return PRT_OK;
    if (index == 0)
        PRT_TRY(check_selections(call, shape));
    PRT_TRY(prt_set_output(call, index, type, shape));
    if (environment->hooks && prt_step_of(call)->backend->memory)
        return environment->hooks->give_device_storage(call, index);
    output->data = environment->hooks ? environment->hooks->find_bound_buffer(call, index) : NULL;
    if (!output->data)
        output->data = prt_region_buffer(environment->run_memory, prt_tensor_bytes(output));
    return output->data ? PRT_OK : prt_out_of_memory(call->error);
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

    PRT_ASSERT(!input->on_device && prt_tensor_is_contiguous(input));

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

            const int remaining = __builtin_popcountll(types >> (type + 1));
            separator = remaining == 1 ? " or " : ", ";
        }
    }
    return PRT_INVALID_MODEL;
}

prt_status prt_expect_rank(prt_call *call, size_t index, const char *what, size_t min_rank, size_t max_rank)
{
    const prt_tensor *input = prt_input(call, index);

    if (!input || (input->shape.rank >= min_rank && input->shape.rank <= max_rank))
        return PRT_OK;
    const bool too_few = input->shape.rank < min_rank;
    const char *bound = too_few ? "at least " : "at most ";
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has shape %s, but its rank must be %s%zu", what,
                    prt_shape_text(&input->shape).text, min_rank == max_rank ? "" : bound,
                    too_few ? min_rank : max_rank);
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

uint32_t prt_count_draw(prt_call *call)
{
    return call->environment->hooks ? call->environment->hooks->count_draw(call) : 0;
}

prt_status prt_run_body(prt_call *call, size_t body, const prt_tensor *const *inputs, const prt_tensor *const **outputs)
{
    PRT_ASSERT(body < call->node->body_count);
    if (!call->environment->hooks)
        return prt_fail(call->error, PRT_UNSUPPORTED, "a body can run only in a context");
    return call->environment->hooks->run_body(call, body, inputs, outputs);
}

void prt_parallel_for(const prt_call *call, size_t count, prt_task *task, void *data)
{
    prt_threads_for(call->environment->threads, count, task, data);
}

size_t prt_worker_count(const prt_call *call)
{
    return prt_threads_count(call->environment->threads);
}

struct pthreadpool *prt_thread_pool(const prt_call *call)
{
    return prt_threads_pthreadpool(call->environment->threads);
}

struct pthreadpool *prt_ready_thread_pool(const prt_call *call)
{
    return prt_threads_ready_pthreadpool(call->environment->threads);
}
