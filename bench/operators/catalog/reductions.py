"""Reductions, ArgMax and ArgMin, and running sums."""

from bench.operators.entry import f32, i64, op

ENTRIES = [
    op("ReduceSum", f32(512, 512), [1]),
    op("ReduceSum", i64(512, 512), [1], keepdims=0),
]
