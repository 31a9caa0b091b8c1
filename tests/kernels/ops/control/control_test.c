/* If, Loop and Scan. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#include "tests/support/counting_allocator.h"

#define ONE "const one int64[] = 1;"

Test(control, branches_may_differ_in_shape)
{
    for (int condition = 0; condition < 2; condition++)
        YIELDS(MATRIX "input c bool[1] = %d; y = If(c) then_branch={ t = Transpose(x); output t } "
                      "else_branch={ s = Size(x); output s }; expect y %s",
               condition, condition ? "int32[3,2] = 0 3 1 4 2 5" : "int64[] = 6");
    STOPS(INVALID_MODEL, "must be one bool",
          ROW "input c bool[2]; y = If(c) then_branch={ output x } else_branch={ output x }; output y");
    STOPS(INVALID_MODEL, "else_branch", ROW "input c bool[]; y = If(c) then_branch={ output x }; output y");
}

#define COUNT_TO_THREE(trips, condition)                                                                              \
    ONE "const three int64[] = 3; input m int64[] = 5; input c bool[] = 1; input no bool[] = 0; input s int64[] = 0;" \
        "y, all = Loop(" trips ", " condition ", s) body={ input i; input on; input n; next = Add(n, one);"           \
        "more = Less(next, three); output more next; expect i int64[] };"

Test(control, loop_modes)
{
    static const char *const cases[][3] = {{"m", "c", "int64[] = 3; expect all int64[3] = 0 1 2"},
                                           {"", "c", "int64[] = 3; expect all int64[3] = 0 1 2"},
                                           {"m", "", "int64[] = 5; expect all int64[5] = 0 1 2 3 4"},
                                           {"m", "no", "int64[] = 0; expect all int64[0]"}};

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        YIELDS(COUNT_TO_THREE("%s", "%s") "expect y %s", cases[i][0], cases[i][1], cases[i][2]);
}

Test(control, carried_values_may_swap_and_grow)
{
    YIELDS("input m int64[] = 3; input a string[1] = a; input b string[1] = b;"
           "p, q, seen = Loop(m, , a, b) body={ input i; input on; input u; input v; w = StringConcat(u, v); output on "
           "v w u };"
           "expect p string[1] = bab; expect q string[1] = abbab; expect seen string[3,1] = a b ab");
    YIELDS("input m int64[] = 2; input a int8[1] = 7;"
           "y = Loop(m, , a) body={ input i; input on; input u; w = Concat(u, u) axis=0; output on w }; expect y "
           "int8[4] = 7 7 7 7");
    STOPS(INVALID_MODEL, "int8 [1] in one iteration, but int8 [2]",
          "input m int64[] = 2; input a int8[1] = 7;"
          "y, z = Loop(m, , a) body={ input i; input on; input u; w = Concat(u, u) axis=0; output on w u }; output z");
}

#define APPEND_IN_LOOP                                                                                           \
    "input m int64[] = 3; input first int64[] = 9; s = SequenceConstruct(first);"                                \
    "list = Loop(m, , s) body={ input i; input on; input l; %s; output on next }; y = ConcatFromSequence(list) " \
    "axis=0 new_axis=1;"

Test(control, only_a_sequence_that_merely_grows_is_kept_from_the_body)
{
    static const char *const cases[][2] = {
        {"a = SequenceInsert(l, i); b = SequenceInsert(a, first); next = Identity(b)", "[7] = 9 0 9 1 9 2 9"},
        {"n = SequenceLength(l); next = SequenceInsert(l, n)", "[4] = 9 1 2 3"},
        {"const front int64[] = 0; next = SequenceInsert(l, i, front)", "[4] = 2 1 0 9"},
        {"a = SequenceErase(l); next = SequenceInsert(a, i)", "[1] = 2"},
        {"unused = SequenceInsert(l, i); next = SequenceInsert(s, i)", "[2] = 9 2"},
        {"n = If(on) then_branch={ k = SequenceLength(l); output k } else_branch={ output i }; next = "
         "SequenceInsert(l, n)",
         "[4] = 9 1 2 3"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        YIELDS(APPEND_IN_LOOP "expect y int64%s", cases[i][0], cases[i][1]);
}

#define SUMS "body={ input sum; input item; next = Add(sum, item); output next next }"

Test(control, scan_axes_and_directions)
{
    YIELDS(MATRIX
           "input s int32[2] = 0 0; y, z = Scan(s, x) num_scan_inputs=1 scan_input_axes=[-1] scan_input_directions=[1] "
           "scan_output_axes=[1] scan_output_directions=[1] " SUMS
           "; expect y int32[2] = 3 12; expect z int32[2,3] = 3 3 2 12 9 5");
    YIELDS("input x int32[0,2]; input s int32[2] = 4 5; y = Scan(s, x) num_scan_inputs=1 " SUMS
           "; expect y int32[2] = 4 5");
    YIELDS("opset 8;" MATRIX
           "input s int32[2] = 0 0; input n int64[2] = 3 2; y, z = Scan(n, s, x) num_scan_inputs=1 directions=[1] " SUMS
           "; expect y int32[2] = 3 7; expect z int32[2,3] = 2 3 3 4 7 0");
    STOPS(INVALID_MODEL, "has 5 steps, but the first has 2",
          MATRIX "input z int32[5]; y = Scan(x, z) num_scan_inputs=2 " SUMS "; output y");
}

Test(control, a_repeated_run_allocates_nothing)
{
    test_model *model = model_from_text(
        MATRIX "input m int64[] = 40; input w string[2] = 'a b' c; input s int32[3]; e = SequenceEmpty() dtype=6;"
               "list, words = Loop(m, , e) body={ input i; input on; input l; more = SequenceInsert(l, x); p = "
               "StringSplit(w); output on more p };"
               "y = ConcatFromSequence(list) axis=0; t, sums = Scan(s, y) num_scan_inputs=1 " SUMS
               "; u = Unique(sums); output u words");
    allocation_counts counts = {0};
    prt_options options = options_for(PRT_BACKEND_CPU);

    options.allocator = counting_allocator(&counts);

    test_run *run = must_run(model, &options);
    cr_assert_eq(prt_context_run(run->context, NULL), PRT_OK);

    const size_t before = counts.requests;
    cr_assert_eq(prt_context_run(run->context, NULL), PRT_OK);
    cr_expect_eq(counts.requests, before);
    free_test_run(run);
    free_test_model(model);
}

Test(control, the_output_of_a_loop_that_never_ran_joins_any_other)
{
    YIELDS(MATRIX "input none int32[0,0]; a = Concat(none, x) axis=0; b = Concat(x, none, x) axis=-1\n"
                  "s = SequenceConstruct(none, x); c = ConcatFromSequence(s) axis=1\n"
                  "expect a int32[2,3] = 0 1 2 3 4 5; expect b int32[2,6] = 0 1 2 0 1 2 3 4 5 3 4 5\n"
                  "expect c int32[2,3] = 0 1 2 3 4 5");
    STOPS(INVALID_MODEL, "must match", MATRIX "input none int32[0,5]; y = Concat(x, none) axis=1; output y");
}
