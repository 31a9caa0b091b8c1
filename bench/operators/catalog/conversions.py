"""Cast, and conversions to and from quantized types."""

from onnx import TensorProto

from bench.operators.entry import boolean, f16, f32, f64, i8, i16, i32, i64, op, u8, u16, u32, u64

_SHAPE = (500, 601)
_COMMON = (f32, f16, f64, i64, i32, i8, u8, boolean)
_RARER = [(f32, i16), (f32, u16), (f32, u32), (u16, f32), (u32, f32), (u64, f32), (i16, i32)]
_RARER += [(i32, i16), (u32, i64), (i64, u64), (u8, u16), (u16, u8), (i16, f64), (f32, f32)]
_PAIRS = [(source, target) for source in _COMMON for target in _COMMON if source != target]

# A shape, and the axis along which the scale varies.
_AXES = [((1, 64, 56, 56), 1), ((512, 512), 1), ((512, 64, 3, 3), 0), ((100000, 3), 1)]

ENTRIES = [
    *(op("Cast", a(*_SHAPE).within(0, 2), to=b.number) for a, b in _PAIRS + _RARER),
    *(op("QuantizeLinear", f32(*_SHAPE), 0.02, kind.of(3)) for kind in (u8, i8, u16, i16)),
    op("QuantizeLinear", f16(*_SHAPE), f16.of(0.125), u8.of(3)),
    op("QuantizeLinear", f32(*_SHAPE), 0.02, output_dtype=TensorProto.INT8),
    *(
        op("QuantizeLinear", f32(*s), f32(s[axis]).within(0.01, 0.1), i8(s[axis]), axis=axis)
        for s, axis in _AXES
    ),
    op("QuantizeLinear", f32(512, 512), f32(512, 16).within(0.01, 1), i8(512, 16), block_size=32),
    *(op("DequantizeLinear", kind(*_SHAPE), 0.02, kind.of(3)) for kind in (u8, i8, u16, i16)),
    op("DequantizeLinear", i32(*_SHAPE), 0.02),
    op("DequantizeLinear", i8(*_SHAPE), f16.of(0.02)),
    *(
        op("DequantizeLinear", i8(*s), f32(s[axis]).within(0.01, 0.1), i8(s[axis]), axis=axis)
        for s, axis in _AXES
    ),
    op("DequantizeLinear", u8(512, 512), f32(512, 16).within(0.01, 1), block_size=32),
    op("DequantizeLinear", i8(512, 512), f32(16, 512).within(0.01, 1), block_size=32, axis=0),
    op("DynamicQuantizeLinear", f32(*_SHAPE), outputs=3),
]
