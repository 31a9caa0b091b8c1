"""Reductions, ArgMax and ArgMin, and running sums."""

from bench.operators.entry import boolean, f16, f32, f64, i8, i32, i64, op, u8

_SHAPE = (500, 601)

# A shape, and the axes that are reduced.
_ONE_AXIS = [
    (_SHAPE, [1]),
    (_SHAPE, [0]),
    ((300000,), [0]),
    ((150000, 2), [1]),
    ((100000, 3), [1]),
    ((30000, 10), [1]),
    ((100000, 3), [0]),
    ((2, 150000), [0]),
    ((1, 21, 128, 128), [1]),
    ((1024, 1024), [0]),
    ((30000, 5, 2), [1]),
    ((300, 400, 3), [1]),
    ((300000, 1), [1]),
]
_MORE_AXES = [
    ((1, 64, 56, 56), [2, 3]),
    ((8, 1024, 7, 7), [2, 3]),
    ((8, 64, 28, 28), [0, 2, 3]),
    ((3000, 32, 3), [0, 2]),
    ((16, 56, 2, 56, 2), [2, 4]),
]
_FEW = [(_SHAPE, [1]), (_SHAPE, [0]), ((100000, 3), [1]), ((100000, 3), [0])]
_OTHER_TYPES = {
    i64: "Sum Mean Max Min L1 SumSquare",
    i32: "Sum Mean Max L2",
    f64: "Sum Mean Max L2 LogSumExp",
    f16: "Sum Mean Max",
    i8: "Min",
    u8: "Max",
    boolean: "Max Min",
}

ENTRIES = [
    *(
        op(name, f32(*shape), axes)
        for name in ("ReduceSum", "ReduceMax")
        for shape, axes in _ONE_AXIS + _MORE_AXES
    ),
    *(
        op(f"Reduce{name}", f32(*shape).within(0.99, 1.01), axes, keepdims=0)
        for name in ("Mean", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
        for shape, axes in _FEW
    ),
    *(
        op(f"Reduce{name}", kind(*_SHAPE), [axis])
        for kind, names in _OTHER_TYPES.items()
        for name in names.split()
        for axis in (0, 1)
    ),
    *(op("ReduceSum", kind(*s), axes) for kind in (i64, f64) for s, axes in _ONE_AXIS[2:]),
    *(op("ReduceMax", kind(*s), axes) for kind in (i32, u8) for s, axes in _ONE_AXIS[2::2]),
    *(op("ReduceSum", i32(*shape), axes) for shape, axes in _MORE_AXES),
    *(op("ReduceProd", kind(100000, 3).within(1, 3), [1]) for kind in (i64, i32, f64)),
    *(op("ReduceMin", kind(*_SHAPE)) for kind in (f32, f64, i64, u8, boolean)),
    *(op("ArgMax", f32(*shape), axis=axis) for shape, (axis,) in _ONE_AXIS),
    *(op("ArgMin", f32(*shape), axis=axis, select_last_index=1) for shape, (axis,) in _FEW),
    *(
        op("ArgMax", kind(*shape), axis=axis)
        for kind in (f16, f64, i64, i32, u8)
        for shape, (axis,) in _FEW[:3]
    ),
    *(op("CumSum", f32(*shape), axis) for shape, (axis,) in _ONE_AXIS),
    *(op("CumSum", f32(*shape), axis, exclusive=1, reverse=1) for shape, (axis,) in _FEW),
    *(op("CumSum", kind(*_SHAPE), axis) for kind in (i64, i32, f64) for axis in (0, 1)),
]
