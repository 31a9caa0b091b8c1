"""Operators that sort or select."""

import numpy as np

from bench.operators.entry import Entry, Operand, boolean, f16, f32, f64, i8, i32, i64, op, u8
from bench.zoo.cases import Array


def _sparse(operand: Operand, share: float) -> Operand:
    return operand.made_by(lambda r: r.random(operand.shape) < share)


def _suppression(classes: int, boxes: int, limit: int, threshold: float, size: float) -> Entry:
    def draw_boxes(random: np.random.Generator) -> Array:
        corners = random.random((boxes, 2))
        return np.hstack([corners, corners + size * random.uniform(0.5, 1, (boxes, 2))])

    return op(
        "NonMaxSuppression",
        f32(1, boxes, 4).made_by(draw_boxes),
        f32(1, classes, boxes).within(0, 1),
        [limit],
        [0.5],
        [float(threshold)],
        note=f"boxes of {size}",
    )


ENTRIES = [
    *(
        op("TopK", kind(*shape).within(-1e6, 1e6), [k], axis=axis, outputs=2)
        for shape, k, axis in [
            ((256, 1000), 1, 1),
            ((256, 1000), 5, 1),
            ((1, 150000), 50, 1),
            ((1, 100000), 2000, 1),
            ((1, 20000), 20000, 1),
            ((30000, 4), 1, 1),
            ((10000, 8), 2, 1),
            ((1000, 64), 8, 1),
            ((300, 100), 100, 1),
            ((5000, 5), 5, 1),
            ((1, 21, 100, 100), 1, 1),
            ((1, 80, 2000), 3, 1),
            ((20000, 8), 100, 0),
        ]
        for kind in (f32, f64, i64)
    ),
    op("TopK", f32(500, 500), [20], largest=0, outputs=2),
    op("TopK", f32(100000).made_by(lambda _: np.arange(100000)), [10], outputs=2, note="rising"),
    *(op("TopK", kind(256, 1000), [5], outputs=2) for kind in (i32, f16, i8, u8)),
    *(
        op("NonZero", _sparse(kind(*shape), share), note=f"{share} set")
        for shape in [(300000,), (500, 600), (2, 100, 500, 3)]
        for share in (0.01, 0.5)
        for kind in (boolean, f32, i64)
    ),
    op("NonZero", _sparse(i32(500, 600), 1), note="all set"),
    op("NonZero", _sparse(boolean(500, 600), 1), note="all set"),
    *(
        op("Compress", kind(*shape), _sparse(boolean(shape[axis]), 0.6), axis=axis)
        for shape, axis in [
            ((200000,), 0),
            ((50000, 4), 0),
            ((2000, 256), 0),
            ((300, 1000), 1),
            ((50000, 5), 1),
        ]
        for kind in (f32, u8)
    ),
    op("Compress", i64(500, 600), _sparse(boolean(300000), 0.01)),
    *(
        op("Unique", operand, sorted=order, outputs=4, note=note)
        for operand, note in [
            (f32(10000), "distinct"),
            (i64(50000).within(0, 1000), "of 1000"),
            (i64(50000).within(0, 2), "of 2"),
            (i8(200, 200), ""),
        ]
        for order in (0, 1)
    ),
    op("Unique", i64(5000, 3).within(0, 10), axis=0, outputs=4),
    op("Unique", f32(200, 300), axis=1),
    op("Unique", f32(200, 1000), axis=0),
    _suppression(1, 5000, 300, 0, 0.2),
    _suppression(1, 2000, 2000, 0, 0.02),
    _suppression(1, 100000, 10, 0, 0.2),
    _suppression(80, 8400, 100, 0.99, 0.2),
    _suppression(20, 2000, 1, 0.1, 0.2),
    _suppression(1000, 20, 20, 0.5, 0.5),
]
