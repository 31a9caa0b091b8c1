"""Elementwise operators: every function, the other types, and awkward broadcasts."""

from bench.operators.entry import boolean, f16, f32, f64, i8, i16, i32, i64, op, u8, u16, u32, u64

_SHAPE = (500, 601)

_ANYWHERE = """Abs Neg Sign Ceil Floor Round Exp Erf Sin Cos Atan Sinh Cosh Tanh Asinh Relu
LeakyRelu ThresholdedRelu Elu Selu Celu Sigmoid HardSigmoid HardSwish Gelu Softplus
Softsign Mish Shrink IsNaN IsInf"""
_DOMAINS = {
    **dict.fromkeys(("Reciprocal", "Sqrt", "Log", "Acosh"), (1, 50)),
    **dict.fromkeys(("Asin", "Acos", "Atanh", "Tan"), (-0.99, 0.99)),
}
_UNARY_OF_OTHER_TYPES = {
    f16: "Abs Floor Exp Erf Sin Tanh Relu LeakyRelu Sigmoid Gelu IsNaN",
    f64: "Abs Neg Sign Floor Round Exp Sin Cos Tanh Relu Sigmoid IsNaN IsInf",
    i64: "Abs Neg Sign BitwiseNot",
    i32: "Abs Neg Sign Relu BitwiseNot Shrink",
    i16: "Abs Neg",
    i8: "Abs Neg Sign Relu",
    u8: "Sign BitwiseNot",
    boolean: "Not",
}
_BINARY = {
    f32: "Add Sub Mul Max Min PRelu Equal Less GreaterOrEqual",
    f16: "Add Mul Max Less Equal",
    f64: "Add Sub Mul Max Min Equal Greater",
    i64: "Add Mul Max Equal Less BitwiseAnd",
    u64: "Add Max",
    i32: "Add Sub Mul Min Equal LessOrEqual BitwiseXor",
    u32: "Mul Greater",
    i16: "Add Mul Less",
    u16: "Sub BitwiseOr",
    i8: "Add Mul Min Greater",
    u8: "Add Sub Mul Max Equal Less BitwiseAnd",
    boolean: "And Or Xor Equal",
}
_BROADCASTS = [
    ((1, 64, 56, 56), (64, 1, 1)),
    ((8, 256, 7, 7), (8, 256, 1, 1)),
    ((64, 1024, 2, 2), (1024, 1, 1)),
    ((1, 320, 320, 3), (3,)),
    ((150000, 2), (2,)),
    ((150000, 2), (150000, 1)),
    ((100000, 3), (100000, 1)),
    ((16000, 17), (16000, 1)),
    ((600, 1), (1, 500)),
    ((100000, 1), (1, 3)),
    ((400, 1, 2), (1, 400, 2)),
    ((20000, 4, 4), (20000, 1, 4)),
    ((30, 1, 30, 1, 30), (3, 1, 4, 1)),
    ((4, 12, 77, 77), (4, 1, 1, 77)),
    (_SHAPE, ()),
    ((), _SHAPE),
]

ENTRIES = [
    *(op(name, f32(*_SHAPE)) for name in _ANYWHERE.split()),
    *(op(name, f32(*_SHAPE).within(*bounds)) for name, bounds in _DOMAINS.items()),
    op("Gelu", f32(*_SHAPE), approximate="tanh"),
    op("Swish", f32(*_SHAPE), opset=24),
    op("Sin", f32(*_SHAPE).within(0, 50000), note="of large angles"),
    op("Exp", f32(*_SHAPE).within(-110, 0), note="down to subnormal results"),
    op("Sigmoid", f32(*_SHAPE).within(-100, 100), note="saturated"),
    op("com.microsoft.BiasGelu", f32(*_SHAPE), f32(601).constant()),
    op("com.microsoft.FastGelu", f16(*_SHAPE), f16(601).constant()),
    *(
        op(name, kind(*_SHAPE))
        for kind, names in _UNARY_OF_OTHER_TYPES.items()
        for name in names.split()
    ),
    *(
        op(name, kind(*_SHAPE).within(1, 50))
        for kind in (f16, f64)
        for name in ("Sqrt", "Log", "Reciprocal")
    ),
    *(
        op("Clip", kind(*_SHAPE), kind.of(0), kind.of(1))
        for kind in (f32, f16, f64, i64, i32, i8, u8)
    ),
    op("Clip", i64(*_SHAPE), None, i64()),
    *(
        op(name, kind(*_SHAPE), kind(*_SHAPE))
        for kind, names in _BINARY.items()
        for name in names.split()
    ),
    *(
        op("Div", kind(*_SHAPE), kind(*shape).within(1, 50))
        for kind in (f32, f16, f64, i64, i32, u8)
        for shape in (_SHAPE, ())
    ),
    *(op("Mod", kind(*_SHAPE), kind(*_SHAPE).within(1, 50)) for kind in (i64, i32, i8, u8)),
    *(op("Mod", kind(*_SHAPE), kind.of(7), fmod=1) for kind in (f32, f16, f64, i64, i32)),
    *(op("Pow", f32(*_SHAPE).within(0, 9), power) for power in (2.0, 3.0, 0.5, -0.5, 2.4, 2)),
    op("Pow", f32(*_SHAPE), 4.0),
    op("Pow", f32(*_SHAPE), f32().within(2, 2), note="squared by an input"),
    op("Pow", f32(*_SHAPE).within(0.1, 9), f32(*_SHAPE)),
    op("Pow", 10000.0, f32(*_SHAPE).within(0, 3)),
    op("Pow", f64(*_SHAPE).within(0.1, 9), f64(*_SHAPE)),
    *(op("Pow", kind(*_SHAPE), kind.of(2)) for kind in (f16, f64, i64, i32)),
    *(op("Pow", kind(*_SHAPE), 3.0) for kind in (f64, i32)),
    *(
        op("BitShift", kind(*_SHAPE), kind(*shape).within(0, 8), direction=direction)
        for kind in (u8, u32, u64)
        for shape, direction in ((_SHAPE, "LEFT"), ((), "RIGHT"))
    ),
    *(op(name, *[f32(*_SHAPE)] * 3) for name in ("Sum", "Mean", "Max")),
    op("Mean", f32(*_SHAPE), f32(*_SHAPE)),
    op("Sum", *[f32(50000)] * 16),
    op("Sum", *[f64(*_SHAPE)] * 3),
    op("Min", i64(*_SHAPE), i64(601), i64()),
    op("PRelu", f32(1, 64, 56, 56), f32(64, 1, 1).constant()),
    *(op("Add", f32(*left), f32(*right)) for left, right in _BROADCASTS),
    *(op("Mul", i64(*left), i64(*right)) for left, right in _BROADCASTS),
    *(op("Less", f32(*left), f32(*right)) for left, right in _BROADCASTS),
    *(op("Sub", f16(*left), f16(*right)) for left, right in _BROADCASTS[::3]),
    *(op("And", boolean(*left), boolean(*right)) for left, right in _BROADCASTS[::2]),
    *(op("Equal", kind(*_SHAPE), kind.of(1)) for kind in (i64, i32, u8)),
    *(op("Add", kind(1, 640, 640, 3), kind(3)) for kind in (u8, i16, f64)),
    *(
        op("Where", boolean(*_SHAPE), kind(*_SHAPE), kind(*_SHAPE))
        for kind in (f32, f16, f64, i64, u8)
    ),
    op("Where", boolean(1, 1, 128, 128), f32(2, 12, 128, 128), -1e4),
    op("Where", boolean(100000, 1), f32(100000, 3), f32(3)),
    op("Where", boolean(*_SHAPE), 1, 0),
    op("Where", boolean(), f32(*_SHAPE), f32(*_SHAPE)),
]
