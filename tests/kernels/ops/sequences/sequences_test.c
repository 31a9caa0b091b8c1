/* Sequences and optionals. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#include "tests/support/counting_allocator.h"

#define PIECES ROW "const two int64[] = 2; s = SplitToSequence(x, two);"

Test(sequences, editing)
{
    YIELDS(PIECES
           "input p int32[] = -3; first = SequenceAt(s, p); t = SequenceErase(s, p); u = SequenceInsert(t, first);"
           "v = Identity(u); y = ConcatFromSequence(v) axis=0; n = SequenceLength(t); expect y int32[5] = 2 3 4 0 1; "
           "expect n int64[] = 2");
    YIELDS(MATRIX "s = SplitToSequence(x) axis=1 keepdims=0; y = ConcatFromSequence(s) axis=0 new_axis=1;"
                  "expect y int32[3,2] = 0 3 1 4 2 5");
    YIELDS(PIECES "input k int32[] = 10; t = SequenceMap(s, k) body={ input a; input b; c = Mul(a, b); output c };"
                  "y = ConcatFromSequence(t) axis=0; expect y int32[5] = 0 10 20 30 40");
}

Test(sequences, refusals)
{
    STOPS(INVALID_INPUT, "position 3", PIECES "input p int64[] = 3; y = SequenceAt(s, p); output y");
    STOPS(INVALID_INPUT, "sequence of 0", "s = SequenceEmpty(); y = SequenceErase(s); output y");
    STOPS(INVALID_INPUT, "sequence is empty", "s = SequenceEmpty(); y = ConcatFromSequence(s) axis=0; output y");
    STOPS(INVALID_MODEL, "float32 cannot hold", ROW "s = SequenceEmpty(); y = SequenceInsert(s, x); output y");
    STOPS(INVALID_MODEL, "must match", PIECES "y = ConcatFromSequence(s) axis=0 new_axis=1; output y");
    STOPS(INVALID_MODEL, "must be a sequence", ROW "y = SequenceLength(x); output y");
    STOPS(INVALID_MODEL, "must be a tensor", PIECES "y = Transpose(s); output y");
}

Test(sequences, optionals)
{
    YIELDS(ROW "o = Optional(x); a = OptionalHasElement(o); b = OptionalHasElement(); y = OptionalGetElement(o);"
               "expect a bool[] = 1; expect b bool[] = 0; expect y int32[5] = 0 1 2 3 4");
}
