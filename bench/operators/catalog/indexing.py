"""Gathers, scatters, and the other operators that follow indices."""

import math

import numpy as np

from bench.operators.entry import (
    ElementType,
    Entry,
    boolean,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    op,
    u8,
)

Shape = tuple[int, ...]

_TYPES = [(f32, i64), (u8, i32), (f16, i64), (i64, i32)]

# The data, the indices and the axis.
_ELEMENTS = [
    ((500, 600), (500, 600), 1),
    ((500, 600), (500, 600), 0),
    ((100000, 4), (100000, 1), 1),
    ((50000, 3), (50000, 3), 1),
    ((1, 20000, 4), (1, 30000, 4), 1),
    ((4, 6, 20, 8, 9, 2), (4, 5, 30, 8, 7, 2), 2),
    ((300000,), (200000,), 0),
]

# The data, the number of tuples and their length.
_TUPLES = [
    ((400000,), 100000, 1),
    ((600, 700), 100000, 2),
    ((4, 20, 60, 70), 50000, 4),
    ((100000, 3), 50000, 1),
    ((200, 200, 16), 20000, 2),
    ((2000, 256), 1000, 1),
    ((1000, 1000), 10, 2),
]


def _gather_nd(
    kind: ElementType, data: Shape, tuples: Shape, depth: int, batch_dims: int = 0
) -> Entry:
    lengths = data[batch_dims : batch_dims + depth]
    indices = i64(*tuples, depth).made_by(lambda r: r.integers(0, lengths, (*tuples, depth)))
    return op("GatherND", kind(*data), indices, batch_dims=batch_dims)


def _scatter_nd(
    kind: ElementType, data: Shape, count: int, depth: int, reduction: str = "none"
) -> Entry:
    """The tuples are distinct, since ONNX Runtime's threads race for a repeated one."""
    lengths = data[:depth]
    indices = i64(count, depth).made_by(
        lambda r: np.stack(np.unravel_index(r.permutation(math.prod(lengths))[:count], lengths), 1)
    )
    return op("ScatterND", kind(*data), indices, kind(count, *data[depth:]), reduction=reduction)


def _scatter_elements(
    types: tuple[ElementType, ElementType], data: Shape, indices: Shape, axis: int, reduction: str
) -> Entry:
    kind, index = types
    places = index(*indices).within(-data[axis], data[axis])
    return op(
        "ScatterElements", kind(*data), places, kind(*indices), axis=axis, reduction=reduction
    )


ENTRIES = [
    *(
        op("Gather", kind(*data), index(*indices).within(-data[axis], data[axis]), axis=axis)
        for data, indices, axis in [
            ((5000, 768), (4, 128), 0),
            ((256,), (480, 640), 0),
            ((20000, 3), (100000,), 0),
            ((300, 1000), (700,), 1),
            ((100000, 3), (3,), 1),
            ((100000, 6), (), 1),
            ((20, 30, 40, 2), (10, 20), 2),
            ((3, 500, 500), (2,), 0),
        ]
        for kind, index in _TYPES
    ),
    op("Gather", f32(100000, 5).constant(), i64(1).within(0, 5), axis=1),
    *(
        op("GatherElements", kind(*data), index(*indices).within(0, data[axis]), axis=axis)
        for data, indices, axis in _ELEMENTS
        for kind, index in _TYPES
    ),
    *(
        _gather_nd(kind, data, (count,), depth)
        for data, count, depth in _TUPLES[:-1]
        for kind in (f32, u8)
    ),
    _gather_nd(f32, (50000, 8), (50000,), 1, batch_dims=1),
    _gather_nd(i64, (100, 200, 30, 4), (100, 200, 2), 1, batch_dims=2),
    *(_scatter_nd(kind, *shapes) for shapes in _TUPLES for kind in (f32, u8, i64)),
    *(
        _scatter_nd(kind, *_TUPLES[case], reduction)
        for kind in (f32, i64)
        for case in (1, 3, 5)
        for reduction in ("add", "mul", "max")
    ),
    *(
        _scatter_nd(kind, *_TUPLES[4], reduction)
        for kind in (f64, i32, i16, i8, u8, boolean)
        for reduction in ("add", "mul")
    ),
    *(_scatter_nd(kind, *_TUPLES[4], "min") for kind in (f64, i32, i16, u8)),
    *(_scatter_elements(types, *shapes, "none") for shapes in _ELEMENTS for types in _TYPES[:2]),
    *(
        _scatter_elements((kind, i64), (200, 300), (200, 300), 0, reduction)
        for kind in (f32, f64, i64, i32, i16, u8)
        for reduction in ("add", "mul", "max", "min")
    ),
    *(
        op("OneHot", i64(*shape).within(0, depth), i64.of(depth), kind.of([0, 1]), axis=axis)
        for shape, depth, axis in [
            ((500,), 1000, -1),
            ((100000,), 2, -1),
            ((1, 160, 160), 21, 1),
        ]
        for kind in (f32, i64)
    ),
    op("OneHot", f32(50000).within(0, 5), f32.of(5), f32.of([-1, 1])),
    *(
        op(
            "ReverseSequence",
            kind(*shape),
            i64(shape[batch]).within(1, shape[1 - batch]),
            batch_axis=batch,
            time_axis=1 - batch,
        )
        for shape, batch in [((100, 16, 256), 1), ((300, 400), 0), ((400, 300, 2), 1)]
        for kind in (f32, u8)
    ),
    *(
        op(
            "TensorScatter",
            f32(*cache),
            f32(*rows),
            i64(cache[0]).within(0, 9),
            mode=mode,
            opset=24,
        )
        for cache, rows, mode in [
            ((2, 8, 512, 64), (2, 8, 1, 64), "linear"),
            ((2, 8, 512, 64), (2, 8, 500, 64), "circular"),
            ((20, 10000, 1), (20, 9000, 1), "linear"),
        ]
    ),
]
