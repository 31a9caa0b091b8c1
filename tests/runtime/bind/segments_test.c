/* Seeded graphs that mix views, fusions, selections, bodies and pins, against the reference as their shapes change.
 * Every value vN has the shape [1, 4, n, n], so any node may follow any other. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/run.h"

enum { NODES = 14, LONGEST = 5, ELEMENTS = 4 * LONGEST * LONGEST };

/* @ is the new value, and # and $ are earlier ones. */
static const char *const templates[] = {
    "@ = Relu(#)",
    "@ = Tanh(#)",
    "@ = Identity(#)",
    "@ = Cast(#) to=1",
    "@, @m = Dropout(#)",
    "@ = Softmax(#) axis=1",
    "@ = Add(#, $)",
    "@ = Max(#, $)",
    "@ = Sub(half, #)",
    "@ = Mul(#, channels)",
    "@a = Sigmoid($); @ = Mul(@a, #)",
    "@a = Sigmoid(#); @ = Mul(@a, #)",
    "@ = Transpose(#) perm=[0,1,3,2]",
    "@ = Slice(#, last, before, one, last)",
    "@ = Slice(#, last, before, last, last)",
    "@ = Conv(#, pointwise, bias)",
    "@ = Conv(#, depthwise) group=4 pads=[1,1,1,1]",
    "@a = Pad(#, border); @ = Conv(@a, depthwise, bias) group=4",
    "@ = BatchNormalization(#, bias, bias, bias, variance)",
    "@, @i = MaxPool(#) kernel_shape=[3,3] pads=[1,1,1,1]",
    "@a = Tanh($); @b = MatMul(#, @a); @ = Mul(@b, half)",
    "@a = MatMul(#, $); @b = Mul(@a, half); @c = Softmax(@b); @ = MatMul(@c, #)",
    ("@m = ReduceMean(#, last); @d = Sub(#, @m); @p = Mul(@d, @d); @v = ReduceMean(@p, last); @e = Add(@v, half);"
     "@s = Sqrt(@e); @n = Div(@d, @s); @ = Add(@n, @d)"),
    "@s = Shape(#); @a = Reshape(#, last); @b = Neg(@a); @ = Reshape(@b, @s)",
    "@s = Shape(#); @a = ReduceMax(#, last); @ = Expand(@a, @s)",
    "@a, @b = Split(#) axis=1 num_outputs=2; @c = Abs(@a); @ = Concat(@b, @c) axis=1",
    "@s = Abs(shape); @ = Reshape(#, @s)",
    "@a = Expand(half, shape); @ = Add(@a, #)",
    "@a = Compress(#, chosen) axis=1; @b = ReduceSum(@a, one); @ = Add(@b, $)",
    "@a = NonZero(chosen); @b = Reshape(@a, last); @c = Gather(#, @b) axis=1; @d = ReduceSum(@c, one); @ = Sub($, @d)",
    "@ = If(flag) then_branch={ @t = Identity(#); output @t } else_branch={ @e = Add(#, $); output @e }",
    ("@, @u = Loop(trips, , #, $) body={ input @i; input @c; input @p; input @q; @r = Tanh(@p); @s = Add(@r, #);"
     "@t = Transpose(@q) perm=[0,1,3,2]; output @c @t @s }"),
    "@a = SequenceConstruct(#, $); @ = SequenceAt(@a, pick)",
};

static const char constants[] =
    "const half float32[] = 0.5; const channels float32[4,1,1]; const bias float32[4]; const last int64[1] = -1;"
    "const variance float32[4] ~ 1 2; const before int64[1] = -99; const one int64[1] = 1; const pick int64[] = 1;"
    "const pointwise float32[4,4,1,1]; const depthwise float32[4,1,3,3] ~ -0.4 0.4;"
    "const border int64[8] = 0 0 1 1 0 0 1 1";

static int draw(unsigned *seed, size_t count)
{
    return (int)((size_t)rand_r(seed) / 16 % count);
}

static void add_statement(prt_region *region, text_list *pieces, unsigned *seed, int number)
{
    const int numbers[] = {number, number - 1 - draw(seed, PRT_MIN(number, 2)), draw(seed, number)};
    static const char marks[] = "@#$";

    for (const char *letter = templates[draw(seed, PRT_COUNT(templates))]; *letter; letter++) {
        const char *mark = strchr(marks, *letter);

        *APPEND(region, pieces->items, pieces->count) =
            mark ? format_text(region, "v%d", numbers[mark - marks]) : format_text(region, "%c", *letter);
    }
    *APPEND(region, pieces->items, pieces->count) = ";";
}

static const char *draw_graph(prt_region *region, unsigned *seed)
{
    text_list pieces = {0};

    for (int number = 1; number <= NODES; number++)
        add_statement(region, &pieces, seed, number);
    return format_text(region, "%s output v%d v%d v%d", join_texts(region, pieces, ""), NODES,
                       NODES / 2 + draw(seed, NODES / 2), draw(seed, NODES / 2));
}

static test_model *draw_inputs(const char *graph, unsigned *seed, int length)
{
    const int bits = draw(seed, 32), trips = draw(seed, 4);

    return model_from_text(
        "input v0 float32[1,4,h=%d,w=%d] ~ -1 %d; input shape int64[4] = 1 4 %d %d;"
        "input chosen bool[4] = %d %d 0 %d; input flag bool[] = %d; input trips int64[] = %d; %s; %s",
        length, length, 1 + (bits >> 4), length, length, bits & 1, bits >> 1 & 1, bits >> 2 & 1, bits >> 3 & 1, trips,
        constants, graph);
}

static void expect_random_graph(prt_backend_choice backend, unsigned seed)
{
    const tolerance allowed = {.rtol = 1e-4, .atol = 1e-5, .of_largest = 1e-4}; /* errors grow along the chain */
    _Alignas(double) float buffers[2][ELEMENTS + PRT_BUFFER_SLACK];
    prt_region region = new_region();
    prt_options options = options_for(backend);
    const char *graph = draw_graph(&region, &seed);

    for (int pins = draw(&seed, 3); pins > 0; pins--) {
        const char *name = format_text(&region, "v%d", 1 + draw(&seed, NODES));

        cr_assert_eq(prt_options_pin_node(&options, name, draw(&seed, PRT_BACKEND_GPU), PRT_PRECISION_FP32, NULL), 0);
    }

    test_model *first = draw_inputs(graph, &seed, 3);
    test_run *run = must_run(first, &options);
    const char *bound = prt_model_output(run->model, (size_t)draw(&seed, 3))->name;
    for (int turn = 0, length = 3; turn < 5; turn++) {
        length = draw(&seed, 2) ? length : 1 + draw(&seed, LONGEST);

        test_model *model = draw_inputs(graph, &seed, length);
        if (turn > 1)
            cr_assert_eq(prt_context_bind_output(run->context, bound, buffers[turn % 2], sizeof(float[ELEMENTS]), NULL),
                         PRT_OK);
        cr_assert_eq(run_again(run, model), PRT_OK, "%s\nin: %s", run->error.message, graph);
        expect_reference_outputs(run, model, allowed);
        free_test_model(model);
    }
    free_test_run(run);
    free_test_model(first);
    prt_options_release(&options);
    prt_region_release(&region);
}

Test(segments, random_graphs_follow_their_inputs)
{
    for (unsigned seed = 0; seed < 200; seed++)
        expect_random_graph(seed % 3 ? PRT_BACKEND_CPU : PRT_BACKEND_XNNPACK, seed);
}

Test(gpu_segments, random_graphs_follow_their_inputs)
{
    for (unsigned seed = 0; seed < 2 && can_test(PRT_BACKEND_GPU); seed++)
        expect_random_graph(PRT_BACKEND_GPU, seed);
}
