/* Seeded graphs of Concats, slices and steps that can run in place, against the reference as their shapes change. Every
 * value vN has the shape [batch, 16, side, side], so any node may follow any other. */
#include <stdlib.h>
#include <string.h>

#include "tests/bench/checker/checking.h"

enum { NODES = 12, CHANNELS = 16, MAX_BATCH = 2, MAX_SIDE = 4, GRAPH_COUNT = 120 };
enum { MAX_ELEMENTS = MAX_BATCH * 3 * CHANNELS * MAX_SIDE * MAX_SIDE };

/* @ is the new value, and #, $ and & are earlier ones. ! is an axis. */
static const char *const templates[] = {
    "@ = Tanh(#)",
    "@ = Sub(#, $)",
    "@a = Sigmoid(#); @ = Mul(@a, $)",
    "@ = Softmax(#) axis=1",
    "@ = LogSoftmax(#) axis=1",
    "@ = BatchNormalization(#, bias, bias, bias, variance)",
    "@ = Transpose(#) perm=[0,1,3,2]",
    "@ = Conv(#, w16, bias)",
    "@a = Conv(#, w16); @ = Add(@a, $)",
    "@a = Conv(#, w16, bias); @b = Relu(@a); @ = Add($, @b)",
    "@a = Conv(#, depthwise) group=16 pads=[1,1,1,1]; @ = Add(@a, $)",
    "@a = Conv(#, depthwise) group=16 pads=[1,1,1,1]; @b = Conv(@a, w16); @ = Add(@b, $)",
    "@ = MaxPool(#) kernel_shape=[3,3] pads=[1,1,1,1]",
    "@ = Concat(#) axis=1",
    "@a = Concat(#, $) axis=1; @ = Conv(@a, w32)",
    "@a = Concat($, #, &) axis=1; @b = Tanh(@a); @ = Conv(@b, w48)",
    "@a = Concat($, #) axis=1; @b = Conv(@a, w32); @c = Concat($, #, @b) axis=1; @ = Conv(@c, w48)",
    "@a = Concat($, #) axis=1; @b = Conv(@a, w32); @c = Concat(@b, @a) axis=1; @ = Conv(@c, w48)",
    "@a = Concat(#, $) axis=1; @b = BatchNormalization(@a, v32, v32, v32, v32); @ = Conv(@b, w32)",
    "@a = Conv(#, wide); @b, @c = Split(@a) axis=1 num_outputs=2; @d = Concat(@b, @c, $) axis=1; @ = Conv(@d, w48)",
    "@a = Conv(#, wide); @b, @c = Split(@a) axis=1 num_outputs=2; @d = Concat(@c, @b) axis=1; @ = Conv(@d, w32)",
    "@a = Concat(#, $) axis=1; @ = Slice(@a, eight, later, one)",
    "@a = Concat(#, $) axis=!; @b, @c = Split(@a) axis=! num_outputs=2; @ = Sub(@c, @b)",
    "@a = Concat(#, $) axis=!; @n = Neg(@a); @b, @ = Split(@n) axis=! num_outputs=2",
    "@a, @b = Split(#) axis=1 num_outputs=2; @c = Neg(@a); @ = Concat(@c, @b) axis=1",
    "@s = Abs(shape); @ = Reshape(#, @s)",
    "@ = If(flag) then_branch={ @t = Neg(#); output @t } else_branch={ @e = Sub(#, $); @f = Softmax(@e); output @f }",
};

static const char constants[] =
    "const bias float32[16]; const variance float32[16] ~ 1 2; const v32 float32[32] ~ 1 2;"
    "const w16 float32[16,16,1,1] ~ -0.4 0.4; const w32 float32[16,32,1,1] ~ -0.3 0.3;"
    "const w48 float32[16,48,1,1] ~ -0.2 0.2; const wide float32[32,16,1,1] ~ -0.4 0.4;"
    "const depthwise float32[16,1,3,3] ~ -0.4 0.4; const one int64[1] = 1; const eight int64[1] = 8;"
    "const later int64[1] = 24";

static int draw(unsigned *seed, int count)
{
    return rand_r(seed) / 16 % count;
}

static void add_statement(prt_region *region, text_list *pieces, unsigned *seed, int number)
{
    static const char marks[] = "@#$&!";
    int numbers[sizeof marks] = {number, number - 1};

    numbers[2] = number - 1 - draw(seed, PRT_MIN(number, 3));
    numbers[3] = draw(seed, number);
    numbers[4] = draw(seed, 4);
    *APPEND(region, pieces->items, pieces->count) = format_text(region, "node%d: ", number);
    for (const char *letter = templates[draw(seed, PRT_COUNT(templates))]; *letter; letter++) {
        const char *mark = strchr(marks, *letter);

        *APPEND(region, pieces->items, pieces->count) =
            mark ? format_text(region, "%s%d", *mark == '!' ? "" : "v", numbers[mark - marks])
                 : format_text(region, "%c", *letter);
    }
    *APPEND(region, pieces->items, pieces->count) = ";";
}

static const char *draw_graph(prt_region *region, unsigned *seed)
{
    text_list pieces = {0};

    for (int number = 1; number <= NODES; number++)
        add_statement(region, &pieces, seed, number);

    const int joined = draw(seed, NODES), axis = draw(seed, 2), other = draw(seed, 2) ? NODES : draw(seed, NODES);
    return format_text(region, "%s all = Concat(v%d, v%d) axis=%d; output all v%d", join_texts(region, pieces, ""),
                       NODES, joined, axis, other);
}

static test_model *draw_inputs(const char *graph, unsigned *seed)
{
    const int batch = 1 + draw(seed, MAX_BATCH), side = 1 + draw(seed, MAX_SIDE), branch = draw(seed, 2);

    return model_from_text("input v0 float32[n=%d,16,h=%d,w=%d]; input shape int64[4] = %d 16 %d %d;"
                           "input flag bool[] = %d; %s; %s",
                           batch, side, side, batch, side, side, branch, constants, graph);
}

static void expect_random_graph(prt_backend_choice backend, unsigned seed)
{
    const tolerance allowed = {.rtol = 1e-4, .atol = 1e-5, .of_largest = 1e-4}; /* errors grow along the chain */
    float buffer[MAX_ELEMENTS + PRT_BUFFER_SLACK];
    prt_region region = new_region();
    prt_options options = options_for(backend);
    const char *graph = draw_graph(&region, &seed);

    options.separate_buffers = draw(&seed, 2);
    if (draw(&seed, 2)) {
        const char *name = format_text(&region, "node%d", 1 + draw(&seed, NODES));

        cr_assert_eq(prt_options_pin_node(&options, name, PRT_BACKEND_REF, PRT_PRECISION_FP32, NULL), PRT_OK);
    }

    test_model *first = draw_inputs(graph, &seed), *second = draw_inputs(graph, &seed);
    test_run *run = must_run(first, &options);
    expect_reference_outputs(run, first, allowed);
    cr_assert_eq(prt_context_bind_output(run->context, prt_model_output(run->model, (size_t)draw(&seed, 2))->name,
                                         buffer, sizeof(float[MAX_ELEMENTS]), NULL),
                 PRT_OK);

    /* The second run finds what the first has left in the arena. */
    for (int turn = 0; turn < 2; turn++)
        cr_assert_eq(run_again(run, second), PRT_OK, "%s\nin: %s", run->error.message, graph);
    expect_reference_outputs(run, second, allowed);
    free_test_run(run);
    free_test_model(first);
    free_test_model(second);
    prt_options_release(&options);
    prt_region_release(&region);
}

/* GRAPHS multiplies the count. */
Test(alias, random_graphs_agree_with_the_reference)
{
    for (unsigned seed = 0; seed < GRAPH_COUNT * number_from_environment("GRAPHS", 1); seed++)
        expect_random_graph(seed % 4 ? PRT_BACKEND_CPU : PRT_BACKEND_XNNPACK, seed);
}
