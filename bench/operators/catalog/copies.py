"""Operators that move elements in a regular pattern, or fill a tensor."""

import numpy as np
from onnx import numpy_helper

from bench.operators.entry import boolean, f16, f32, f64, i32, i64, op, u8

_SIZES = (u8, f16, f32, i64)
_END = 2**62

_TRANSPOSITIONS = [
    ((700, 900), [1, 0]),
    ((1024, 1024), [1, 0]),
    ((1, 3, 480, 640), [0, 2, 3, 1]),
    ((1, 480, 640, 3), [0, 3, 1, 2]),
    ((1, 4, 300, 400), [0, 2, 3, 1]),
    ((1, 300, 400, 4), [0, 3, 1, 2]),
    ((200000, 2), [1, 0]),
    ((2, 200000), [1, 0]),
    ((1, 64, 80, 80), [0, 2, 3, 1]),
    ((30000, 3, 3), [0, 2, 1]),
    ((6000, 7, 9), [0, 2, 1]),
    ((300, 400, 3), [1, 0, 2]),
    ((2, 200, 12, 64), [0, 2, 1, 3]),
    ((40, 50, 10, 20), [3, 2, 1, 0]),
    ((2, 8, 7, 8, 7, 48), [0, 1, 3, 2, 4, 5]),
    ((1, 16, 2, 2, 64, 64), [0, 1, 4, 2, 5, 3]),
    ((4, 5, 4, 5, 4, 5, 4, 5), [7, 2, 5, 0, 3, 6, 1, 4]),
]

# Shape, starts, ends, axes, steps.
_SLICES = [
    ((1, 32, 120, 160), [4, 4], [-4, -4], [2, 3], [1, 1]),
    ((1, 3, 640, 640), [0, 1], [_END, _END], [2, 3], [2, 2]),
    ((600, 800), [-1], [-_END], [1], [-1]),
    ((600, 800), [-1], [-_END], [0], [-1]),
    ((300, 400, 3), [-1], [-_END], [2], [-1]),
    ((300, 400, 3), [-1], [-_END], [1], [-1]),
    ((100000, 6), [0], [4], [1], [1]),
    ((200000, 3), [1], [2], [1], [1]),
    ((25200, 85), [5], [_END], [1], [1]),
]

# Shape, pads.
_PADS = [
    ((1, 32, 112, 112), [0, 0, 1, 1, 0, 0, 1, 1]),
    ((1, 300, 400, 3), [0, 3, 3, 0, 0, 3, 3, 0]),
    ((1, 1024, 7, 7), [0, 0, 2, 2, 0, 0, 2, 2]),
    ((100000, 3), [0, 0, 0, 1]),
    ((1, 400000), [0, 200, 0, 200]),
    ((40, 100, 100), [0, 90, 90, 0, 90, 90]),
]

ENTRIES = [
    *(
        op("Transpose", kind(*shape), perm=perm)
        for shape, perm in _TRANSPOSITIONS
        for kind in _SIZES
    ),
    *(op("Slice", kind(*shape), *bounds) for shape, *bounds in _SLICES for kind in _SIZES),
    *(
        op("Concat", *[kind(*shape)] * count, axis=axis)
        for shape, count, axis in [
            ((1, 64, 56, 56), 2, 1),
            ((100000, 1), 4, 1),
            ((100000, 2), 2, 1),
            ((50000, 3), 3, 1),
            ((5000, 1), 64, 1),
            ((2000, 20, 5), 2, 1),
        ]
        for kind in _SIZES
    ),
    *(
        op("Split", kind(*shape), axis=axis, num_outputs=count, outputs=count)
        for shape, count, axis in [
            ((1, 128, 56, 56), 2, 1),
            ((100000, 4), 4, 1),
            ((50000, 6), 2, 1),
            ((384, 2304), 3, 1),
        ]
        for kind in _SIZES
    ),
    *(
        op("Tile", kind(*shape), repeats)
        for shape, repeats in [
            ((64, 100), [20, 5]),
            ((100000, 1), [1, 3]),
            ((50000, 2), [1, 4]),
            ((1, 3), [200000, 1]),
            ((1000, 3), [1, 200]),
            ((4, 5, 6, 7), [5, 4, 6, 5]),
        ]
        for kind in (u8, f32, i64)
    ),
    *(
        op("Expand", kind(*shape), list(target))
        for shape, target in [
            ((1,), (1000, 1000)),
            ((1, 768), (1000, 768)),
            ((2000, 1), (2000, 400)),
            ((200000, 1), (200000, 3)),
            ((40000, 1), (40000, 20)),
            ((1, 2), (400000, 2)),
            ((5000, 1, 4), (5000, 30, 4)),
            ((8, 1, 256, 64), (8, 4, 256, 64)),
        ]
        for kind in _SIZES
    ),
    *(
        op("Pad", f32(*shape), pads, mode=mode)
        for shape, pads in _PADS
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    *(
        op("Pad", kind(*shape), pads, kind.of(7))
        for shape, pads in _PADS
        for kind in (u8, f32, i64)
    ),
    op("Pad", u8(1, 3, 480, 640), [0, 0, 40, 40, 0, 0, 40, 40], mode="reflect"),
    op("Pad", u8(1, 3, 480, 640), [0, 0, 99, 99, 0, 0, 99, 99], mode="edge"),
    op("Pad", f32(1, 32, 112, 112), [0, 0, -3, -3, 0, 0, 2, -3]),
    op("CenterCropPad", f32(3, 480, 640), [3, 512, 512]),
    op("CenterCropPad", u8(720, 1280, 3), [800, 800], axes=[0, 1]),
    *(
        op("DepthToSpace", kind(1, channels, 90, 120), blocksize=block, mode=mode)
        for kind, channels, block in [
            (f32, 64, 2),
            (f32, 27, 3),
            (f32, 48, 4),
            (f32, 64, 8),
            (u8, 64, 2),
            (f64, 16, 2),
        ]
        for mode in ("DCR", "CRD")
    ),
    *(op("SpaceToDepth", f32(1, 3, 480, 480), blocksize=block) for block in (2, 3, 4, 8)),
    op("SpaceToDepth", f64(1, 256, 26, 26), blocksize=2),
    *(
        op("Trilu", kind(*shape), upper=upper)
        for shape, upper in [
            ((700, 700), 0),
            ((12, 128, 128), 1),
            ((30000, 3, 3), 1),
            ((1000, 16, 16), 0),
            ((100000, 3), 0),
            ((100000, 3), 1),
        ]
        for kind in (boolean, f32, i64)
    ),
    op("Trilu", f32(4, 100000), i64.of(5)),
    op("Reshape", f32(1000, 1000), [100, -1]),
    op("Identity", u8(2000, 2000)),
    *(op("EyeLike", kind(700, 700), k=1) for kind in (f32, i64)),
    *(
        op(
            "ConstantOfShape",
            i64(2).within(1000, 1001),
            value=numpy_helper.from_array(kind.of([value])),
        )
        for kind, value in [(f32, 0), (f32, 1), (f16, 1), (i64, -5), (u8, 3)]
    ),
    *(
        op("Range", kind.of(0), kind().made_by(lambda _: np.array(300000)), kind.of(1))
        for kind in (f32, f64, i32, i64)
    ),
]
