/* Each form of a key-value cache, kept as state, against the same model with its cache passed by hand. */
#include <string.h>

#include "tests/runtime/state/decoder.h"
#include "tests/support/counting_allocator.h"

typedef test_model *decoder_form(int batch, int size);

static decoder_form *const growing_forms[] = {written_out_decoder, standard_attention_decoder, group_query_decoder,
                                              multi_head_decoder, branching_decoder};

/* A float16 has 11 bits, and a result is a few roundings away from its inputs. */
static const tolerance half_tolerance = {.rtol = 4e-3, .of_largest = 4e-3};

static void generate(decoder *pair, int tokens)
{
    for (int i = 0; i < tokens; i++)
        decode_tokens(pair, 1);
    expect_same_caches(pair);
}

static void follow_a_conversation(decoder *pair)
{
    decode_tokens(pair, 5);
    generate(pair, 4);
    decode_tokens(pair, 3);
    rewind_decoder(pair, 2, 7);
    generate(pair, 3);
    rewind_decoder(pair, 2, 1);
    generate(pair, 2);
    cr_expect_eq(prt_context_length(pair->tied->context), 3);
    close_decoder(pair);
}

static void check_every_form(prt_options options, int batch, int size)
{
    const bool is_half = options.cache_precision == PRT_PRECISION_FP16;

    for (size_t i = 0; i < PRT_COUNT(growing_forms); i++) {
        decoder *pair = open_decoder(growing_forms[i](batch, size), &options, i % 2 ? 0 : 40);

        pair->allowed = is_half ? half_tolerance : usual_tolerance;
        follow_a_conversation(pair);
    }

    decoder *pair = open_decoder(half_decoder(batch, size), &options, 40);
    pair->allowed = half_tolerance;
    follow_a_conversation(pair);
    pair = open_decoder(scattering_decoder(batch, size), &options, 0);
    pair->allowed = is_half ? half_tolerance : usual_tolerance;
    decode_tokens(pair, 7);
    decode_tokens(pair, 9);
    generate(pair, 10);
    cr_expect_eq(count_steps(pair, "scatter_rows"), options.backend == PRT_BACKEND_REF ? 0 : 2);
    close_decoder(pair);
}

static prt_options with_half_cache(prt_options options)
{
    options.cache_precision = PRT_PRECISION_FP16;
    return options;
}

Test(caches, state_gives_what_passing_by_hand_does)
{
    check_every_form(options_for(PRT_BACKEND_CPU), 1, 16);
    check_every_form(strict_options_for(PRT_BACKEND_CPU), 2, 18);
    check_every_form(options_for(PRT_BACKEND_REF), 2, 16);
    if (can_test(PRT_BACKEND_XNNPACK))
        check_every_form(options_for(PRT_BACKEND_XNNPACK), 2, 16);
}

Test(caches, may_be_kept_as_halves)
{
    check_every_form(with_half_cache(options_for(PRT_BACKEND_CPU)), 2, 32);
    check_every_form(with_half_cache(strict_options_for(PRT_BACKEND_CPU)), 1, 18);
}

Test(opencl_caches, stay_on_the_device)
{
    prt_options options = options_for(PRT_BACKEND_GPU);

    if (!can_test(PRT_BACKEND_GPU))
        return;
    options.forbid_fallback = true;
    for (size_t i = 0; i < PRT_COUNT(growing_forms); i++) {
        decoder *pair = open_decoder(growing_forms[i](1, 16), &options, 16);

        decode_tokens(pair, 1);
        generate(pair, 3);
        cr_expect_eq(count_steps(pair, "download"), 1, "form %zu", i);
        cr_expect_leq(count_steps(pair, "upload"), 2, "form %zu", i);
        close_decoder(pair);
    }
}

static void check_long_cache(decoder_form *form, prt_options options, int size)
{
    decoder *pair = open_decoder(form(2, size), &options, 300);

    pair->allowed = options.cache_precision == PRT_PRECISION_FP16 ? half_tolerance : usual_tolerance;
    pair->padding = form == standard_attention_decoder ? 0 : 200;
    decode_tokens(pair, 254);
    for (int i = 0; i < 5; i++)
        decode_tokens(pair, 1);
    close_decoder(pair);
}

Test(caches, threads_share_the_keys_of_a_long_one)
{
    prt_options options = options_for(PRT_BACKEND_CPU);

    options.threads = 3;
    check_long_cache(written_out_decoder, options, 16);
    check_long_cache(standard_attention_decoder, with_half_cache(options), 16);
    check_long_cache(group_query_decoder, options, 16);
}

Test(caches, grow_by_themselves_unless_reserved)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *pair = open_decoder(written_out_decoder(1, 16), &options, 0);

    generate(pair, 140);
    cr_expect_leq(prt_context_bind_count(pair->tied->context), 10);
    close_decoder(pair);
}

Test(caches, a_token_neither_binds_nor_allocates_nor_copies_one)
{
    for (size_t i = 0; i < PRT_COUNT(growing_forms); i++) {
        allocation_counts counts = {0};
        prt_options options = options_for(PRT_BACKEND_CPU);

        options.allocator = counting_allocator(&counts);

        decoder *pair = open_decoder(growing_forms[i](1, 16), &options, 1004);
        prt_context *context = pair->tied->context;
        decode_tokens(pair, 3);
        decode_tokens(pair, 1);

        const size_t requests = counts.requests, binds = prt_context_bind_count(context);
        for (int token = 0; token < 1000; token++, pair->length++) {
            feed_tokens(pair, 1);
            MUST(pair->tied, prt_context_run(context, &pair->tied->error));
        }
        cr_expect_eq(counts.requests, requests, "form %zu", i);
        cr_expect_eq(prt_context_bind_count(context), binds, "form %zu", i);
        cr_expect_eq(prt_context_length(context), 1004);
        cr_expect_lt(prt_context_arena_bytes(context), sizeof(float) * 1004 * 2 * 16, "form %zu", i);
        close_decoder(pair);
        cr_expect_eq(counts.live_blocks, 0);
    }
}

/* ---- Failures ---- */

typedef struct interruption {
    prt_context *context;
    size_t steps_left;
} interruption;

static prt_status cancel_in_time(void *data, prt_frame *frame, prt_step *step)
{
    interruption *when = data;

    (void)frame;
    (void)step;
    if (when->steps_left-- == 0)
        prt_context_cancel(when->context);
    return PRT_OK;
}

/* Cancels a run after each of its steps in turn, until one gets through. */
static void interrupt_everywhere(decoder *pair, int64_t count)
{
    prt_context *context = pair->tied->context;
    size_t steps = 0;

    feed_tokens(pair, count);
    for (;; steps++) {
        interruption when = {context, steps};

        prt_context_set_observer(context, &(prt_observer){.after = cancel_in_time, .data = &when});

        const prt_status status = prt_context_run(context, &pair->tied->error);
        prt_context_set_observer(context, NULL);
        if (status == PRT_OK)
            break;
        cr_assert_eq(status, PRT_CANCELLED, "%s", pair->tied->error.message);
        expect_same_caches(pair);
    }
    cr_expect_gt(steps, 2);
    expect_same_step(pair, count);
    expect_same_caches(pair);
}

static void check_interruptions(prt_backend_choice backend, decoder_form *form)
{
    const prt_options options = options_for(backend);
    decoder *pair = open_decoder(form(2, 16), &options, 0);

    decode_tokens(pair, 10);
    interrupt_everywhere(pair, 4);
    interrupt_everywhere(pair, 1);
    close_decoder(pair);
}

Test(caches, a_cancelled_run_leaves_them_as_they_were)
{
    for (size_t i = 0; i < PRT_COUNT(growing_forms); i++)
        check_interruptions(PRT_BACKEND_CPU, growing_forms[i]);
    check_interruptions(PRT_BACKEND_CPU, scattering_decoder);
    check_interruptions(PRT_BACKEND_REF, scattering_decoder);
}

Test(opencl_caches, a_cancelled_scatter_is_undone)
{
    if (can_test(PRT_BACKEND_GPU))
        check_interruptions(PRT_BACKEND_GPU, scattering_decoder);
}

/* Refuses each request of a run in turn. A refusal may be survived, by binding in a plainer way. */
static void starve_a_run(decoder *pair, allocation_counts *counts, int64_t count)
{
    prt_status status = PRT_OUT_OF_MEMORY;

    feed_tokens(pair, count);
    for (size_t request = 1; status != PRT_OK; request++) {
        counts->refused_request = counts->requests + request;
        status = prt_context_run(pair->tied->context, &pair->tied->error);
        counts->refused_request = 0;
        cr_assert(status == PRT_OK || status == PRT_OUT_OF_MEMORY, "%s", pair->tied->error.message);
        if (status != PRT_OK && pair->length > 0)
            expect_same_caches(pair);
        if (status != PRT_OK)
            prt_context_trim(pair->tied->context);
    }
    expect_same_step(pair, count);
}

Test(caches, survive_the_loss_of_any_allocation)
{
    decoder_form *const forms[] = {written_out_decoder, group_query_decoder, scattering_decoder, branching_decoder};

    for (size_t i = 0; i < PRT_COUNT(forms); i++) {
        allocation_counts counts = {0};
        prt_options options = options_for(PRT_BACKEND_CPU);

        options.allocator = counting_allocator(&counts);

        decoder *pair = open_decoder(forms[i](1, 16), &options, 0);
        starve_a_run(pair, &counts, 3);
        starve_a_run(pair, &counts, 1);
        if (forms[i] != scattering_decoder)
            starve_a_run(pair, &counts, 62);
        generate(pair, 2);
        close_decoder(pair);
        cr_expect_eq(counts.live_blocks, 0);
    }
}

Test(caches, cannot_pass_the_reserved_length)
{
    const prt_backend_choice backends[] = {PRT_BACKEND_CPU, PRT_BACKEND_REF};

    for (size_t i = 0; i < PRT_COUNT(backends); i++) {
        const prt_options options = options_for(backends[i]);
        decoder *pair = open_decoder(written_out_decoder(1, 16), &options, 6);
        test_run *run = pair->tied;

        decode_tokens(pair, 3);
        generate(pair, 3);
        feed_tokens(pair, 1);
        cr_expect_eq(run_tied(pair), PRT_LIMIT_EXCEEDED);
        cr_expect_not_null(strstr(run->error.message, "would have the length 7, but only 6 is reserved"), "%s",
                           run->error.message);
        expect_same_caches(pair);
        cr_expect_eq(prt_context_reserve(run->context, 5, &run->error), PRT_INVALID_ARGUMENT);
        cr_expect_eq(prt_context_rewind(run->context, 7, &run->error), PRT_INVALID_ARGUMENT);
        cr_expect_not_null(strstr(run->error.message, "beyond the end at 6"), "%s", run->error.message);
        MUST(run, prt_context_reserve(run->context, 9, &run->error));
        generate(pair, 3);
        close_decoder(pair);
    }
}

Test(caches, can_be_saved_and_restored)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *first = open_decoder(group_query_decoder(1, 16), &options, 20);
    test_run *other = open_model(first->text, &options), *original = first->tied;
    static const char *const names[] = {"past_k", "past_v"};

    decode_tokens(first, 6);
    MUST(other, prt_context_tie_caches(other->context, &other->error));
    for (size_t i = 0; i < PRT_COUNT(names); i++) {
        prt_array saved;

        MUST(original, prt_context_get_state(original->context, names[i], &saved, &original->error));
        MUST(other, prt_context_set_input(other->context, names[i], &saved, &other->error));
    }
    first->tied = other;
    free_test_run(original);
    cr_expect_eq(prt_context_length(other->context), 6);
    generate(first, 3);
    close_decoder(first);
}

/* The longer cache has another capacity, and so other strides, under steps that are only resized. */
Test(caches, can_be_replaced_by_longer_ones_between_tokens)
{
    static const char *const names[] = {"past_k", "past_v"};
    const prt_options options = options_for(PRT_BACKEND_CPU);

    for (size_t form = 0; form < 4; form++) {
        decoder *longer = open_decoder(growing_forms[form](1, 16), &options, 0);
        decoder *shorter = open_decoder(growing_forms[form](1, 16), &options, 0);
        test_run *source = longer->tied, *target = shorter->tied;

        decode_tokens(longer, 65);
        generate(shorter, 4);
        for (size_t i = 0; i < PRT_COUNT(names); i++) {
            prt_array saved;

            MUST(source, prt_context_get_state(source->context, names[i], &saved, &source->error));
            MUST(target, prt_context_set_input(target->context, names[i], &saved, &target->error));
        }
        longer->tied = target;
        rewind_decoder(longer, 2, 20);
        generate(longer, 2);
        longer->tied = source;
        close_decoder(longer);
        close_decoder(shorter);
    }
}

/* That is how ONNX Runtime's users share the past's buffer with the present. */
Test(caches, that_begin_at_full_size_are_filled_without_binding)
{
    static const char *const names[] = {"past_k", "past_v"};
    static const float zeros[2 * 30 * 16];
    const prt_array full = {.type = PRT_FLOAT32, .rank = 4, .dims = (int64_t[]){1, 2, 30, 16}, .data = zeros};
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *pair = open_decoder(group_query_decoder(1, 16), &options, 0);

    for (size_t i = 0; i < PRT_COUNT(names); i++)
        MUST(pair->tied, prt_context_set_input(pair->tied->context, names[i], &full, &pair->tied->error));
    decode_tokens(pair, 4);
    decode_tokens(pair, 1);

    const uint64_t binds = prt_context_bind_count(pair->tied->context);
    while (pair->length < 30)
        decode_tokens(pair, 1);
    cr_expect_eq(prt_context_bind_count(pair->tied->context), binds);
    generate(pair, 3);
    close_decoder(pair);
}

/* By hand, the window begins with its four rows of 16. As a state it knows neither length. */
Test(caches, a_windowed_one_begins_as_zeros)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *pair = open_decoder(
        model_from_text(
            "import com.microsoft 1; input x float32[1,n=1,64]; input mask int64[1,t=1]\n"
            "input past_k float32[1,1,w=4,d=16]; input past_v float32[1,1,w=4,d=16]\n"
            "const at int64[1] = 1; seen = ReduceSum(mask, at) keepdims=0; last = Sub(seen, at)\n"
            "last32 = Cast(last) to=6; total = Size(mask); total32 = Cast(total) to=6\n"
            "y, present_k, present_v = com.microsoft:GroupQueryAttention(x, , , past_k, past_v, last32, total32) "
            "num_heads=2 kv_num_heads=1 local_window_size=4 sliding_window_cache=1\n"
            "output y present_k present_v"),
        &options, 0);

    decode_tokens(pair, 3);
    generate(pair, 6);
    close_decoder(pair);
}

Test(caches, of_one_head_serve_all_the_queries_in_one_step)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *pair = open_decoder(
        model_from_text(
            "input x float32[2,n=1,16]; input past float32[2,1,p=0,16]; const at int64[1] = 1\n"
            "new = Unsqueeze(x, at); present = Concat(past, new) axis=2; const heads float32[3,1,16]\n"
            "q = Mul(new, heads); kt = Transpose(present) perm=[0,1,3,2]; s = MatMul(q, kt); w = Softmax(s)\n"
            "y = MatMul(w, present); output y present"),
        &options, 16);

    decode_tokens(pair, 4);
    generate(pair, 3);
    cr_expect_eq(count_steps(pair, "attention"), 1);
    close_decoder(pair);
}

/* ONNX Runtime's converter to float16 leaves the softmax in float32, and casts the repeated values to it. */
Test(caches, of_halves_are_read_in_place_through_a_cast)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    decoder *pair = open_decoder(
        model_from_text("input x float16[1,n=1,16]; input past float16[1,1,p=0,16]; const at int64[1] = 1\n"
                        "new = Unsqueeze(x, at); present = Concat(past, new) axis=2; const twice int64[5] = 1 1 2 1 1\n"
                        "const merged int64[4] = 1 2 -1 16; k5 = Unsqueeze(present, at); ke = Expand(k5, twice)\n"
                        "k = Reshape(ke, merged); v5 = Unsqueeze(present, at); ve = Expand(v5, twice)\n"
                        "v = Reshape(ve, merged); q = Concat(new, new) axis=1; kt = Transpose(k) perm=[0,1,3,2]\n"
                        "s = MatMul(q, kt); s32 = Cast(s) to=1; w = Softmax(s32); v32 = Cast(v) to=1\n"
                        "y = MatMul(w, v32); output y present"),
        &options, 16);

    pair->allowed = half_tolerance;
    generate(pair, 6);
    for (size_t i = 0; i < pair->tied->log.count; i++) {
        const logged_step *step = pair->tied->log.steps[i];

        if (step->key.kind != PRT_STEP_VIEW && strcmp(step->kernel, "append") != 0)
            cr_expect_lt(prt_tensor_count(&step->output), (size_t)6 * 16, "%s copies the cache", step->kernel);
    }
    close_decoder(pair);
}
