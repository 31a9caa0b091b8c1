/* Decoding with the caches on the device: the results in each variant, and what a token asks of the driver. */
#include "tests/backends/opencl/variants.h"
#include "tests/runtime/state/decoder.h"
#include "tests/support/counting_allocator.h"

typedef test_model *decoder_form(int batch, int size);

enum { BATCH = 2, HEAD_SIZE = 16, RESULT_COLUMNS = 24 };

/* A float16 has 11 bits, and a result is a few roundings away from its inputs. */
static const tolerance half_tolerance = {.rtol = 4e-3, .of_largest = 4e-3};

static void decode_singly(decoder *pair, int tokens)
{
    for (int i = 0; i < tokens; i++)
        decode_tokens(pair, 1);
}

/* The prompt fills more than a block of keys, so that a GPU splits them. In place, an item's padding keeps its old
 * rows, so the caches are compared only once tokens have overwritten those. */
static void check_conversation(decoder_form *form, unsigned variant, prt_precision cache, int64_t padding)
{
    prt_options options = device_options(variant);

    options.cache_precision = cache;

    decoder *pair = open_decoder(form(BATCH, HEAD_SIZE), &options, 45);

    if (cache == PRT_PRECISION_FP16 || options.precision == PRT_PRECISION_FP16)
        pair->allowed = half_tolerance;
    pair->padding = padding;
    decode_tokens(pair, 37);
    decode_singly(pair, 4);
    expect_same_caches(pair);
    rewind_decoder(pair, 2, 9);
    decode_singly(pair, 2);
    rewind_decoder(pair, 2, 0);
    prt_context_reset(pair->tied->context);
    decode_tokens(pair, 6);
    decode_singly(pair, 3);
    expect_same_caches(pair);
    close_decoder(pair);
}

Test(opencl_decoding, a_padded_batch_with_a_half_cache)
{
    check_conversation(group_query_decoder, ON_MOBILE, PRT_PRECISION_FP16, 3);
}

Test(opencl_decoding, concatenated_caches)
{
    check_conversation(written_out_decoder, ON_DESKTOP, PRT_PRECISION_FP32, 3);
}

Test(opencl_decoding, a_float_cache_among_halves)
{
    check_conversation(standard_attention_decoder, ON_CPU_IN_HALF, PRT_PRECISION_FP32, 0);
}

/* A batch of masks has rows, which are whole vectors at some lengths but at neither end of this range. */
static void check_costs(decoder_form *form, unsigned variant)
{
    enum { TOKENS = 150, RESERVED = 5 + TOKENS };
    allocation_counts counts = {0};
    prt_options options = device_options(variant);

    options.allocator = counting_allocator(&counts);
    options.separate_buffers = false;

    decoder *pair = open_decoder(form(BATCH, HEAD_SIZE), &options, RESERVED);
    prt_context *context = pair->tied->context;

    decode_tokens(pair, 4);
    decode_tokens(pair, 1);

    const size_t requests = counts.requests, binds = prt_context_bind_count(context);
    const size_t result_bytes = sizeof(float) * BATCH * (form == branching_decoder ? 4 * HEAD_SIZE : RESULT_COLUMNS);
    const size_t input_bytes = BATCH * (sizeof(float) * 4 * HEAD_SIZE + (sizeof(int64_t) + 1) * RESERVED);

    driver.builds_from_source = driver.kernels_made = driver.buffers_made = driver.images = 0;
    for (int token = 0; token < TOKENS; token++) {
        feed_tokens(pair, 1);
        driver.waits = driver.bytes_read = driver.bytes_written = 0;
        MUST(pair->tied, prt_context_run(context, &pair->tied->error));

        /* The second wait finds the queue empty. A fault's record has four words. */
        cr_assert_leq(driver.waits, 2);
        cr_assert_leq(driver.bytes_read, result_bytes + 4 * sizeof(uint32_t));
        cr_assert_leq(driver.bytes_written, input_bytes);
        expect_same_step(pair, 1);
    }
    cr_expect_eq(driver.builds_from_source, 0);
    cr_expect_eq(driver.kernels_made + driver.buffers_made + driver.images, 0);
    cr_expect_eq(counts.requests, requests);
    cr_expect_eq(prt_context_bind_count(context), binds);
    close_decoder(pair);
}

Test(opencl_decoding, a_token_with_a_mask_makes_nothing_and_waits_for_its_result)
{
    check_costs(written_out_decoder, ON_DESKTOP);
}

Test(opencl_decoding, a_token_in_a_branch_makes_nothing_and_waits_for_its_result)
{
    check_costs(branching_decoder, ON_ADRENO);
}
