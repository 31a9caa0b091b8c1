/* Seeded graphs whose shapes follow a cache's length in many ways, against the reference as it grows. Every value vN
 * has the shape [1, length, 4], so any node may follow any other. Statements are often repeated, so that there are
 * congruent records, and ones that only look so. */
#include <stdlib.h>
#include <string.h>

#include "tests/runtime/state/decoder.h"

enum { NODES = 10 };

/* @ is the new value, and # and $ are earlier ones. */
static const char *const templates[] = {
    "@ = Tanh(#)",
    "@ = Add(#, $)",
    "@ = Softmax(#) axis=1",
    "@ = Softmax(#) axis=2",
    "@a = Sigmoid($); @ = Mul(@a, #)",
    "@a = MatMul(#, weights); @ = Tanh(@a)",
    "@ = Slice(#, last, before, one, last)",
    "@ = Slice(#, last, before, two, last)",
    "@t = Transpose($) perm=[0,2,1]; @a = MatMul(#, @t); @b = Softmax(@a); @ = MatMul(@b, $)",
    "@s = Shape(#); @a = Reshape(#, last); @b = Neg(@a); @ = Reshape(@b, @s)",
    "@s = Shape(#); @a = ReduceMax($, one); @ = Expand(@a, @s)",
    "@s = Shape(#) start=1 end=2; @a = Slice(table, zero, @s, one); @ = Add(@a, $)",
    "@s = Shape(#) start=1 end=2; @e = Add(@s, one); @a = Slice(table, one, @e, one); @ = Add(@a, $)",
    "@s = Shape(#) start=1 end=2; @m = Mod(@s, two); @c = Cast(@m) to=1; @ = Add(@c, #)",
    ("@s = Shape(#) start=1 end=2; @m = Mod(@s, four); @a = Slice($, zero, @m, one); @b = ReduceSum(@a, one); @ = "
     "Sub(#, @b)"),
    ("@s = Shape(#) start=1 end=2; @m = Min(@s, four); @n = Neg(@m); @a = Slice($, @n, far, one); @b = ReduceMean(@a, "
     "one); @ = Sub(#, @b)"),
    ("@s = Shape(#) start=1 end=2; @n = Squeeze(@s); @r = Range(none, @n, step); @c = Cast(@r) to=1; @d = Sin(@c);"
     "@u = Unsqueeze(@d, one); @ = Mul(@u, #)"),
    "@a, @b = Split(#) axis=2 num_outputs=2; @c = Abs(@a); @ = Concat(@b, @c) axis=2",
    "@a = Concat(#, $) axis=1; @ = Slice(@a, zero, far, one, two)",
    "@a = Unsqueeze(mask, two); @b = Cast(@a) to=1; @ = Mul(@b, #)",
    "@n = ReduceSum(mask, one) keepdims=0; @a = Slice(table, zero, @n, one); @ = Add(@a, #)",
    "@a = NonZero(mask); @b = Gather(@a, step); @ = Gather(#, @b) axis=1",
    "@ = CumSum(#, step)",
    "@t = Transpose(#) perm=[0,2,1]; @c = Conv(@t, filter) pads=[1,1]; @r = Relu(@c); @ = Transpose(@r) perm=[0,2,1]",
    "@ = If(is_later) then_branch={ @t = Sub(#, $); output @t } else_branch={ @e = Abs(#); output @e }",
    ("@m = ReduceMean(#, last); @d = Sub(#, @m); @p = Mul(@d, @d); @v = ReduceMean(@p, last); @e = Add(@v, half);"
     "@s = Sqrt(@e); @ = Div(@d, @s)"),
};

static const char preamble[] =
    "input x float32[1,n=1,4]; input mask int64[1,t=1]; input is_later bool[1]\n"
    "input past0 float32[1,p=0,4]; input past1 float32[1,p=0,4]; const half float32[] = 0.5; const none int64[] = 0\n"
    "const step int64[] = 1; const zero int64[1] = 0; const one int64[1] = 1; const two int64[1] = 2\n"
    "const four int64[1] = 4; const last int64[1] = -1; const before int64[1] = -999; const far int64[1] = 999\n"
    "const weights float32[4,4]; const table float32[1,48,4]; const filter float32[4,4,3] ~ -0.3 0.3\n"
    "minus = Neg(x); present0 = Concat(past0, x) axis=1; present1 = Concat(past1, minus) axis=1\n"
    "v0 = Identity(present0); v1 = Identity(present1)\n";

static int draw(unsigned *seed, size_t count)
{
    return (int)((size_t)rand_r(seed) / 16 % count);
}

static test_model *seeded_model(unsigned seed)
{
    static const char marks[] = "@#$";
    prt_region region = new_region();
    text_list pieces = {0};
    const char *statement = NULL, *sum = "v0";

    for (int number = 2; number < NODES; number++) {
        const int numbers[] = {number, number - 1 - draw(&seed, 2), draw(&seed, (size_t)number)};

        statement = statement && draw(&seed, 3) == 0 ? statement : templates[draw(&seed, PRT_COUNT(templates))];
        for (const char *letter = statement; *letter; letter++) {
            const char *mark = strchr(marks, *letter);

            *APPEND(&region, pieces.items, pieces.count) =
                mark ? format_text(&region, "v%d", numbers[mark - marks]) : format_text(&region, "%c", *letter);
        }
        *APPEND(&region, pieces.items, pieces.count) = "\n";
        sum = format_text(&region, "%s, v%d", sum, number);
    }

    test_model *model = model_from_text("%s%sall = Sum(%s); y = %s; output y present0 present1", preamble,
                                        join_texts(&region, pieces, ""), sum,
                                        draw(&seed, 2) ? "MatMul(all, weights)" : "ReduceMean(all, one)");
    prt_region_release(&region);
    return model;
}

/* Returns whether most of its tokens needed no fresh binding. */
static bool check_seed(unsigned seed, prt_options options)
{
    decoder *pair = open_decoder(seeded_model(seed), &options, seed % 3 ? 40 : 0);
    prt_context *context = pair->tied->context;
    int resized = 0;

    pair->allowed.of_largest = 1e-4; /* eight statements in a row may each amplify a rounding error */
    pair->keeps_last_position = seed % 2;
    MUST(pair->tied, prt_context_keep_last_position(context, "y", pair->keeps_last_position, &pair->tied->error));
    decode_tokens(pair, 1 + seed % 4);
    for (int token = 0; token < 16; token++) {
        const uint64_t binds = prt_context_bind_count(context);

        if (token == 10)
            rewind_decoder(pair, 1, seed % 5);
        decode_tokens(pair, 1 + (seed % 7 == 0));
        resized += prt_context_bind_count(context) == binds;
    }
    expect_same_caches(pair);
    close_decoder(pair);
    return resized >= 10;
}

static unsigned seed_count(unsigned usual)
{
    const char *given = getenv("PLUMBRT_TEST_SEEDS");

    return given ? (unsigned)strtoul(given, NULL, 10) : usual;
}

Test(growth, seeded_graphs_follow_a_growing_cache)
{
    const unsigned seeds = seed_count(120);
    unsigned resized = 0;

    for (unsigned seed = 1; seed <= seeds; seed++) {
        const bool uses_xnnpack = seed % 5 == 0 && can_test(PRT_BACKEND_XNNPACK);
        prt_options options = options_for(uses_xnnpack ? PRT_BACKEND_XNNPACK : PRT_BACKEND_CPU);

        options.separate_buffers = seed % 4 == 0;
        resized += check_seed(seed, options);
    }
    cr_expect_gt(resized, seeds / 2);
}

Test(opencl_growth, seeded_graphs_follow_a_growing_cache)
{
    const unsigned seeds = seed_count(2);

    for (unsigned seed = 1; seed <= seeds && can_test(PRT_BACKEND_GPU); seed++)
        check_seed(seed, options_for(PRT_BACKEND_GPU));
}
