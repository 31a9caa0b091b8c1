/* Loads arbitrary bytes as a model, and runs it under tight limits. */
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/common/heap.h"
#include "bench/common/random.h"
#include "runtime/exec/inspect.h"
#include "tests/fuzz/exercise.h"

/* Small enough that an honest model cannot outlast a fuzzer's patience. */
enum { MAX_BYTES = 24 << 20, MAX_TENSOR_BYTES = 256 << 10, MAX_TRIPS = 20, MAX_STEPS = 1000 };

prt_status require_explanation(prt_status status, const prt_error *error)
{
    if (status != PRT_OK && (error->status != status || error->message[0] == '\0')) {
        fprintf(stderr, "status %d came with status %d and the message \"%s\"\n", status, error->status,
                error->message);
        abort();
    }
    return status;
}

static void *allocate_within_cap(void *user_data, size_t size, size_t alignment)
{
    size_t *held = user_data;
    void *memory = size <= MAX_BYTES && *held <= MAX_BYTES - size ? prt_libc_allocate(NULL, size, alignment) : NULL;

    *held += malloc_usable_size(memory);
    return memory;
}

static void release_within_cap(void *user_data, void *memory)
{
    *(size_t *)user_data -= malloc_usable_size(memory);
    prt_libc_release(NULL, memory);
}

static prt_status count_step(void *data, prt_frame *frame, prt_step *step)
{
    (void)frame;
    return ++*(size_t *)data <= MAX_STEPS ? PRT_OK : prt_fail(step->call.error, PRT_CANCELLED, "enough steps");
}

/* The first round has values that most operators accept, and the second has extremes among them. */
static void fill(prt_tensor *tensor, size_t round, uint64_t *seed)
{
    static const double extremes[] = {0, -1, 2, 7, -1e30, 1e30, 1e-40, INFINITY, -INFINITY, NAN};
    static const prt_string words[] = {{"1.5", 3}, {"", 0}, {"a b", 3}, {"\xff\xc3", 2}};
    const size_t count =
        prt_type_size(tensor->type) <= 8 && tensor->type != PRT_COMPLEX64 ? prt_tensor_count(tensor) : 0;

    for (size_t i = 0; tensor->type == PRT_STRING && i < prt_tensor_count(tensor); i++)
        ((prt_string *)tensor->data)[i] = words[draw_bits(seed) % PRT_COUNT(words)];
    for (size_t i = 0; tensor->type != PRT_STRING && i < count; i++) {
        const bool is_extreme = round > 0 && draw_bits(seed) % 4 == 0;

        prt_set_double(tensor, i,
                       is_extreme ? extremes[draw_bits(seed) % PRT_COUNT(extremes)] : 2 * draw_uniform(seed));
    }
}

static prt_status set_input(prt_context *context, const prt_port *port, size_t round, uint64_t *seed,
                            prt_region *region, prt_error *error)
{
    const prt_type type = port->type == PRT_UNDEFINED ? PRT_FLOAT32 : port->type;
    prt_shape shape = {port->has_shape ? port->rank : 2, {2, 3}};
    size_t bytes = 0;

    for (size_t axis = 0; port->has_shape && axis < port->rank; axis++)
        shape.dims[axis] = port->dims[axis].length >= 0 ? port->dims[axis].length : (int64_t)(2 + round);
    PRT_TRY(prt_shape_bytes(&shape, type, &bytes, error));
    if (bytes > MAX_TENSOR_BYTES)
        return prt_fail(error, PRT_LIMIT_EXCEEDED, "the input is too large to make up");

    prt_tensor items[2] = {prt_tensor_wrap(type, &shape, must_allocate(region, bytes, 1))};
    fill(&items[0], round, seed);
    items[1] = items[0];

    const prt_tensor sequence = {.kind = PRT_SEQUENCE, .type = type, .item_count = 2, .items = items};
    const prt_tensor none = {.kind = PRT_NONE};
    const prt_tensor *given = port->kind == PRT_SEQUENCE ? &sequence : items;
    if (port->is_optional && round > 0)
        given = &none;

    const prt_array value = array_of_tensor(region, given);
    return prt_context_set_input(context, port->name, &value, error);
}

static prt_status run_round(prt_context *context, size_t round, uint64_t seed, prt_region *region, prt_error *error)
{
    const prt_model *model = prt_context_model(context);

    for (size_t i = 0; i < prt_model_input_count(model); i++)
        PRT_TRY(set_input(context, prt_model_input(model, i), round, &seed, region, error));
    PRT_TRY(prt_context_run(context, error));
    for (size_t i = 0; i < prt_model_output_count(model); i++) {
        prt_array output;

        PRT_TRY(prt_context_get_output(context, prt_model_output(model, i)->name, &output, error));

        /* Copying reads every byte, strings' text included. */
        const prt_tensor value = tensor_of_array(region, &output);
        clone_tensor(region, &value);
    }
    return PRT_OK;
}

/* The second round follows even a failed first one, since the context must stay usable. */
static prt_status run_twice(const prt_model *model, const prt_options *options, uint64_t seed)
{
    prt_region region = new_region();
    prt_plan *plan = NULL;
    prt_context *context = NULL;
    prt_error error = {0};
    size_t steps = 0;

    prt_status status = require_explanation(prt_plan_create(model, options, &plan, &error), &error);
    if (status == PRT_OK)
        status = require_explanation(prt_context_create(plan, &context, &error), &error);
    if (status == PRT_OK) {
        prt_context_set_observer(context, &(prt_observer){.before = count_step, .data = &steps});
        status = require_explanation(run_round(context, 0, seed, &region, &error), &error);
        error = (prt_error){0};
        require_explanation(run_round(context, 1, seed, &region, &error), &error);
    }
    prt_context_destroy(context);
    prt_plan_destroy(plan);
    prt_region_release(&region);
    return status;
}

prt_status exercise_model(const void *bytes, size_t size)
{
    size_t held = 0;
    prt_options options = {
        .allocator = {allocate_within_cap, release_within_cap, &held},
        .backend = PRT_BACKEND_REF,
        .threads = 1,
        .separate_buffers = size % 4 != 0,
        .limits = {[PRT_LIMIT_TENSOR_BYTES] = MAX_TENSOR_BYTES,
                   [PRT_LIMIT_LOOP_TRIPS] = MAX_TRIPS,
                   [PRT_LIMIT_INLINED_NODES] = MAX_STEPS},
    };
    prt_model *model = NULL;
    prt_error error = {0};

    prt_status status = require_explanation(prt_model_load_memory(bytes, size, &options, &model, &error), &error);
    if (status == PRT_OK) {
        status = run_twice(model, &options, size);
        options.backend = size % 3 == 0 ? PRT_BACKEND_XNNPACK : PRT_BACKEND_CPU;
        run_twice(model, &options, size);
    }
    prt_model_destroy(model);
    if (held != 0) {
        fprintf(stderr, "%zu bytes leaked\n", held);
        abort();
    }
    return status;
}
