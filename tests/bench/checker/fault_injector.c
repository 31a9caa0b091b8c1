/* Wraps each backend so that one step's kernel corrupts its result. */
#include "tests/bench/checker/fault_injector.h"

#include <math.h>
#include <string.h>

#include "bench/common/random.h"
#include "bench/tensors/compare.h"

/* Where the element at a row-major position lies, in elements from the first. */
static size_t offset_of(const prt_tensor *tensor, size_t position)
{
    int64_t offset = 0;

    for (size_t axis = tensor->shape.rank; axis-- > 0; position /= (size_t)tensor->shape.dims[axis])
        offset += (int64_t)(position % (size_t)tensor->shape.dims[axis]) * tensor->strides[axis];
    return (size_t)offset;
}

static bool share_a_slice(const prt_shape *shape, size_t axis, size_t first, size_t second)
{
    if (axis >= shape->rank)
        return true;
    const size_t inner = prt_shape_product(shape, axis + 1, shape->rank), length = (size_t)shape->dims[axis];
    return first / inner % length == second / inner % length;
}

static void corrupt_elements(fault_injector *state, const prt_tensor *tensor, void *data, prt_region *region)
{
    const size_t count = prt_tensor_count(tensor);
    uint64_t random = state->seed;
    const size_t chosen = draw_bits(&random) % count, axis = draw_bits(&random) % PRT_MAX(tensor->shape.rank, 1U);
    double *values = ALLOCATE(region, count, double), largest = 0;

    for (size_t i = 0; i < count; i++) {
        values[i] = prt_load_double(data, tensor->stored, offset_of(tensor, i));
        largest = isfinite(values[i]) ? fmax(largest, fabs(values[i])) : largest;
    }
    const double step = prt_type_is_float(tensor->type) ? largest / 20 : ceil(largest / 20) + 1;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (state->kind == FAULT_SHIFT)
            value = values[(i + 1) % count];
        else if (state->kind == FAULT_SCALE)
            value *= 1.01;
        else if (state->kind == FAULT_SLICE)
            value *= share_a_slice(&tensor->shape, axis, i, chosen) ? 1.01 : 1;
        else if (i == chosen && state->kind == FAULT_NAN)
            value = NAN;
        else if (i == chosen)
            value += value > 0 && prt_type_size(tensor->type) == 1 ? -step : step;
        prt_store_double(data, tensor->stored, offset_of(tensor, i), value);
        state->has_changed_anything |= prt_load_double(data, tensor->stored, offset_of(tensor, i)) != values[i];
    }
}

static prt_status corrupt_tensor(fault_injector *state, const prt_step *step, const prt_tensor *tensor,
                                 prt_region *region)
{
    if (!holds_numbers(tensor) || prt_tensor_count(tensor) == 0)
        return PRT_OK;
    if (!tensor->on_device) {
        corrupt_elements(state, tensor, tensor->data, region);
        return PRT_OK;
    }
    const prt_device_memory *memory = step->backend->memory;
    const size_t size = prt_type_size(tensor->stored), start = (size_t)tensor->offset * size;
    const size_t bytes = (offset_of(tensor, prt_tensor_count(tensor) - 1) + 1) * size;
    void *copy = must_allocate(region, bytes, 1);
    PRT_TRY(memory->download(step->session, tensor->buffer, start, bytes, copy, step->call.error));
    corrupt_elements(state, tensor, copy, region);
    return memory->upload(step->session, copy, tensor->buffer, start, bytes, step->call.error);
}

static const prt_kernel *real_kernel(const prt_step *step)
{
    return ((const wrapped_kernel *)step->kernel)->real;
}

/* A backend may keep more behind its kernel's address, so its functions get the step with the real one. */
static prt_status call_real(prt_step *step, prt_status (*function)(prt_step *step))
{
    const prt_kernel *own = step->kernel;

    step->kernel = real_kernel(step);
    const prt_status status = function ? function(step) : PRT_OK;
    step->kernel = own;
    return status;
}

static prt_status bind_real(prt_step *step)
{
    return call_real(step, real_kernel(step)->bind);
}

static prt_status run_and_inject(prt_step *step)
{
    fault_injector *state = ((const wrapped_backend *)step->backend)->owner;

    PRT_TRY(call_real(step, real_kernel(step)->run));

    const prt_shape *shape = &step->call.outputs[0]->shape;
    if (state->only_at_length > 0 && (shape->rank < 2 || shape->dims[shape->rank - 2] != state->only_at_length))
        return PRT_OK;
    if (state->runs++ > 0 && state->only_first_run)
        return PRT_OK;

    prt_region region = new_region();
    const prt_status status =
        corrupt_tensor(state, step, state->kind == FAULT_INPUT ? step->call.inputs[0] : step->call.outputs[0], &region);
    prt_region_release(&region);
    return status;
}

static bool is_target(const wrapped_backend *own, const prt_node *node)
{
    const fault_injector *state = own->owner;
    const bool is_reference = strcmp(own->real->name, "ref") == 0;

    return node->name && strcmp(node->name, state->node) == 0 && (!state->only_fused || node->part_count > 0) &&
           (state->affects_reference || !is_reference);
}

static const char *claim_and_wrap(const prt_step *step, prt_claim *claim)
{
    wrapped_backend *own = (wrapped_backend *)step->backend;
    const char *reason = own->real->claims[step->call.node->op->family](step, claim);
    wrapped_kernel *wrapper = own->kernels;

    if (reason || step->kind != PRT_STEP_KERNEL || !is_target(own, step->call.node))
        return reason;
    while (wrapper->real && wrapper->real != claim->kernel && wrapper < own->kernels + MAX_WRAPPED_KERNELS - 1)
        wrapper++;
    *wrapper = (wrapped_kernel){*claim->kernel, claim->kernel};
    wrapper->kernel.bind = bind_real;
    wrapper->kernel.run = run_and_inject;
    claim->kernel = &wrapper->kernel;
    return NULL;
}

static const prt_backend *wrap(void *data, const prt_backend *real)
{
    fault_injector *state = data;
    wrapped_backend *own = state->backends;

    while (own->real && own->real != real)
        own++;
    own->backend = *real;
    own->real = real;
    own->owner = state;
    for (size_t family = 0; family < PRT_FAMILY_COUNT; family++)
        own->backend.claims[family] = real->claims[family] ? claim_and_wrap : NULL;
    return &own->backend;
}

void install_fault_injector(fault_injector *state, prt_options *options)
{
    options->wrap_backend = wrap;
    options->wrap_data = state;
}
