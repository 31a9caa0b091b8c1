/* The two sides of a decoder under test. */
#include "tests/runtime/state/decoder.h"

#include <stdlib.h>
#include <string.h>

test_run *open_model(const test_model *model, const prt_options *options)
{
    test_run *run = calloc(1, sizeof *run);

    cr_assert_not_null(run);
    run->region = new_region();
    MUST(run, prt_model_load_memory(model->bytes, model->size, options, &run->model, &run->error));
    MUST(run, prt_plan_create(run->model, options, &run->plan, &run->error));
    MUST(run, prt_context_create(run->plan, &run->context, &run->error));
    return run;
}

static bool is_cache(const char *name)
{
    return strncmp(name, "past", strlen("past")) == 0;
}

static prt_tensor make_tensor(decoder *pair, prt_type type, prt_shape shape)
{
    prt_tensor tensor = prt_tensor_wrap(type, &shape, NULL);

    tensor.data = prt_region_allocate(&pair->region, 1, prt_tensor_bytes(&tensor) + 1);
    return tensor;
}

decoder *open_decoder(test_model *model, const prt_options *options, size_t reserved)
{
    const prt_options reference = options_for(PRT_BACKEND_REF);
    decoder *pair = calloc(1, sizeof *pair);

    cr_assert_not_null(pair);
    *pair = (decoder){.text = model,
                      .tied = open_model(model, options),
                      .by_hand = open_model(model, &reference),
                      .region = new_region(),
                      .batch = model->inputs[0].tensor.shape.dims[0],
                      .allowed = usual_tolerance};
    pair->caches = prt_region_allocate(&pair->region, model->input_count, sizeof *pair->caches);
    for (size_t i = 0; i < model->input_count; i++)
        pair->caches[i] = make_tensor(pair, model->inputs[i].tensor.type, model->inputs[i].tensor.shape);
    MUST(pair->tied, prt_context_tie_caches(pair->tied->context, &pair->tied->error));
    MUST(pair->tied, prt_context_reserve(pair->tied->context, reserved, &pair->tied->error));
    return pair;
}

void close_decoder(decoder *pair)
{
    free_test_run(pair->tied);
    free_test_run(pair->by_hand);
    free_test_model(pair->text);
    prt_region_release(&pair->region);
    free(pair);
}

static prt_tensor make_input(decoder *pair, const named_tensor *declared, int64_t count)
{
    const char *name = declared->name;
    const bool is_mask = strcmp(name, "mask") == 0;
    prt_shape shape = declared->tensor.shape;

    if (shape.rank > 1)
        shape.dims[1] = is_mask ? pair->length + count : count;

    prt_tensor tensor = make_tensor(pair, declared->tensor.type, shape);
    for (size_t i = 0, total = prt_tensor_count(&tensor); i < total; i++) {
        double value = rand_r(&pair->seed) % 2001 / 1000.0 - 1;

        if (is_mask)
            value = i + (size_t)pair->padding < total;
        else if (strcmp(name, "positions") == 0)
            value = (double)(pair->length + (int64_t)i % count);
        else if (strcmp(name, "x") != 0)
            value = strcmp(name, "is_later") == 0 ? pair->length > 0 : (double)pair->length;
        prt_set_double(&tensor, i, value);
    }
    return tensor;
}

static void set_input(test_run *run, const char *name, const prt_tensor *value)
{
    const prt_array array = array_of_tensor(&run->region, value);

    MUST(run, prt_context_set_input(run->context, name, &array, &run->error));
}

void feed_tokens(decoder *pair, int64_t count)
{
    for (size_t i = 0; i < pair->text->input_count; i++) {
        const named_tensor *declared = &pair->text->inputs[i];

        if (is_cache(declared->name)) {
            set_input(pair->by_hand, declared->name, &pair->caches[i]);
            continue;
        }

        const prt_tensor value = make_input(pair, declared, count);
        set_input(pair->tied, declared->name, &value);
        set_input(pair->by_hand, declared->name, &value);
    }
}

prt_status run_tied(decoder *pair)
{
    return run_again(pair->tied, &(test_model){0});
}

static prt_tensor last_position_of(decoder *pair, prt_tensor all)
{
    const size_t axis = all.shape.rank - 2;
    prt_tensor last;

    all.data = (char *)all.data + (all.shape.dims[axis] - 1) * all.strides[axis] * (int64_t)prt_type_size(all.type);
    all.shape.dims[axis] = 1;
    cr_assert_eq(prt_tensor_clone(&all, &pair->region, &last, NULL), PRT_OK);
    return last;
}

static void expect_close(const decoder *pair, const char *what, const prt_tensor *actual, const prt_tensor *expected)
{
    const comparison result = compare_values(actual, expected, pair->allowed);

    cr_assert(result.ok, "%s at length %d: %s\nin: %.3000s", what, (int)pair->length, result.summary, pair->text->text);
}

void expect_same_step(decoder *pair, int64_t count)
{
    test_run *hand = pair->by_hand;

    MUST(hand, prt_context_run(hand->context, &hand->error));
    pair->length += count;

    const prt_tensor actual = output_of(pair->tied, 0), all = output_of(hand, 0);
    const prt_tensor expected = pair->keeps_last_position ? last_position_of(pair, all) : all;
    expect_close(pair, "the result", &actual, &expected);
    for (size_t i = 0; i < pair->text->input_count; i++) {
        const char *name = pair->text->inputs[i].name;
        prt_array array;

        if (!is_cache(name))
            continue;
        MUST(hand, prt_context_get_output(hand->context, format_text(&pair->region, "present%s", name + strlen("past")),
                                          &array, &hand->error));

        const prt_tensor present = tensor_of_array(&pair->region, &array);
        if (prt_tensor_count(&present) > 0)
            MUST(hand, prt_tensor_clone(&present, &pair->region, &pair->caches[i], &hand->error));
    }
}

void decode_tokens(decoder *pair, int64_t count)
{
    feed_tokens(pair, count);
    cr_assert_eq(run_tied(pair), PRT_OK, "%s\nin: %.3000s", pair->tied->error.message, pair->text->text);
    expect_same_step(pair, count);
}

void expect_same_caches(decoder *pair)
{
    for (size_t i = 0; i < pair->text->input_count; i++) {
        const char *name = pair->text->inputs[i].name;
        prt_array array;

        if (!is_cache(name))
            continue;
        MUST(pair->tied, prt_context_get_state(pair->tied->context, name, &array, &pair->tied->error));

        const prt_tensor kept = tensor_of_array(&pair->region, &array);
        expect_close(pair, name, &kept, &pair->caches[i]);
    }
}

void rewind_decoder(decoder *pair, size_t axis, int64_t length)
{
    MUST(pair->tied, prt_context_rewind(pair->tied->context, (size_t)length, &pair->tied->error));
    for (size_t i = 0; i < pair->text->input_count; i++) {
        prt_tensor shorter = pair->caches[i];

        if (!is_cache(pair->text->inputs[i].name) || strstr(pair->text->inputs[i].name, "cross"))
            continue;
        shorter.shape.dims[axis] = length;
        cr_assert_eq(prt_tensor_clone(&shorter, &pair->region, &pair->caches[i], NULL), PRT_OK);
    }
    pair->length = length;
}

size_t count_steps(const decoder *pair, const char *kernel)
{
    size_t count = 0;

    for (size_t i = 0; i < pair->tied->log.count; i++)
        count += strcmp(pair->tied->log.steps[i]->kernel, kernel) == 0;
    return count;
}
