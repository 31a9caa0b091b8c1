"""Softmax and its relatives, and the normalizations."""

from bench.operators.entry import ElementType, Entry, f16, f32, f64, op

# A shape, and the axis that is normalized.
_AXES = [
    ((12, 197, 197), 2),
    ((1, 150000), 1),
    ((100000, 2), 1),
    ((60000, 3), 1),
    ((20000, 10), 1),
    ((8400, 4, 17), 2),
    ((1, 21, 128, 128), 1),
    ((1, 2, 256, 256), 1),
    ((512, 512), 0),
    ((50000, 3), 0),
    ((10000, 10, 2), 1),
]
_ROWS = [(197, 768), (3136, 96), (3136, 40), (1, 200000), (20000, 8), (50000, 3)]
_IMAGES = [(1, 64, 56, 56), (1, 3, 256, 256), (32, 512, 3, 3), (2000, 96, 2)]


def _by_channel(
    name: str, kind: ElementType, shape: tuple[int, ...], count: int, outputs: int = 1, **more: int
) -> Entry:
    parameters = [kind(shape[1]).within(0.5, 2).constant()] * count
    return op(name, kind(*shape), *parameters, outputs=outputs).with_attributes(more)


def _layer(kind: ElementType, rows: int, columns: int, outputs: int = 1) -> Entry:
    parameters = [kind(columns).constant()] * 2
    return op("LayerNormalization", kind(rows, columns), *parameters, outputs=outputs)


ENTRIES = [
    *(op("Softmax", f32(*shape), axis=axis) for shape, axis in _AXES),
    *(op("LogSoftmax", f32(*shape), axis=axis) for shape, axis in _AXES[::2]),
    *(op("Hardmax", f32(*shape), axis=axis) for shape, axis in _AXES[::2]),
    op("Softmax", f32(12, 197, 197).within(-100, 0), note="of widely spread scores"),
    *(op("Softmax", kind(*s), axis=axis) for kind in (f16, f64) for s, axis in _AXES[::3]),
    *(op("LogSoftmax", kind(200, 1000)) for kind in (f16, f64)),
    *(_layer(f32, *shape) for shape in _ROWS),
    *(_layer(kind, 197, 768) for kind in (f16, f64)),
    _layer(f32, 197, 768, outputs=3),
    op("LayerNormalization", f32(4, 64, 28, 28), f32(64, 1, 1), f32(64, 1, 1), axis=1),
    op("LayerNormalization", f32(4, 64, 768), f32(4, 1, 768), f32(4, 1, 768)),
    *(op("RMSNormalization", f32(*shape), f32(shape[1]), opset=23) for shape in _ROWS),
    *(op("RMSNormalization", kind(197, 768), kind(768), opset=23) for kind in (f16, f64)),
    *(_by_channel("BatchNormalization", f32, shape, 4) for shape in _IMAGES),
    *(_by_channel("BatchNormalization", f32, shape, 4) for shape in ((1000, 256), (80000, 3))),
    *(_by_channel("BatchNormalization", kind, _IMAGES[0], 4) for kind in (f16, f64)),
    _by_channel("BatchNormalization", f32, (8, 64, 28, 28), 4, outputs=3, training_mode=1),
    *(_by_channel("InstanceNormalization", f32, shape, 2) for shape in _IMAGES),
    _by_channel("InstanceNormalization", f16, _IMAGES[0], 2),
    *(_by_channel("GroupNormalization", f32, shape, 2, num_groups=1) for shape in _IMAGES),
    *(_by_channel("GroupNormalization", k, _IMAGES[0], 2, num_groups=32) for k in (f32, f16, f64)),
    *(op("LpNormalization", f32(*shape), axis=axis) for shape, axis in _AXES),
    op("LpNormalization", f32(512, 512), p=1),
    *(op("LpNormalization", kind(512, 512)) for kind in (f16, f64)),
    *(op("LRN", f32(*shape), size=5) for shape in _IMAGES[:3]),
    op("LRN", f32(1, 96, 55, 55), size=3, alpha=0.01, beta=0.5, bias=2.0),
    op("MeanVarianceNormalization", f32(8, 64, 28, 28)),
    op("MeanVarianceNormalization", f32(1, 3, 256, 256), axes=[2, 3]),
    op("MeanVarianceNormalization", f32(500, 601), axes=[1]),
]
