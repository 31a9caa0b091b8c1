"""Pools of one to three spatial axes, and the operators that undo a window."""

import math
from typing import Any

import numpy as np

from bench.operators.entry import ElementType, Entry, f32, i8, i64, op, u8


def pool(
    operator: str,
    shape: tuple[int, ...],
    kernel: int | list[int],
    stride: int | list[int] = 1,
    pad: int = 0,
    kind: ElementType = f32,
    **attributes: object,
) -> Entry:
    rank = len(shape) - 2
    window: dict[str, Any] = {
        "kernel_shape": [kernel] * rank if isinstance(kernel, int) else kernel,
        "strides": [stride] * rank if isinstance(stride, int) else stride,
        "pads": [pad] * 2 * rank,
        **attributes,
    }
    if operator.startswith("com.microsoft"):
        scales = (0.1, kind.of(3), 0.07, kind.of(5))
        return op(operator, kind(*shape), *scales, tolerance=1, **window)
    return op(operator, kind(*shape), **window)


def unpool(channels: int, side: int) -> Entry:
    """With one index in each window of 2 by 2."""
    rows, columns = np.mgrid[: channels * side, :side]
    corners = (rows * side * 2 + columns) * 2
    shape = (1, channels, side, side)
    indices = i64(*shape).made_by(
        lambda random: corners + random.choice([0, 1, 2 * side, 2 * side + 1], corners.shape)
    )
    return op("MaxUnpool", f32(*shape), indices, kernel_shape=[2, 2], strides=[2, 2])


def col2im(channels: int, image: list[int], block: int, stride: int, pad: int) -> Entry:
    rank = len(image)
    patches = math.prod((side + 2 * pad - block) // stride + 1 for side in image)
    columns = f32(1, channels * block**rank, patches)
    return op(
        "Col2Im", columns, image, [block] * rank, strides=[stride] * rank, pads=[pad] * 2 * rank
    )


# The shape, and the window's size, stride and padding.
WINDOWS: list[tuple[tuple[int, ...], int | list[int], int | list[int], int]] = [
    ((1, 1, 480, 640), 9, 1, 4),
    ((1, 1, 480, 640), 3, 1, 1),
    ((1, 1, 256, 256), 31, 1, 15),
    ((1, 3, 512, 512), 2, 2, 0),
    ((1, 3, 511, 513), 3, 2, 1),
    ((1, 3, 384, 384), 3, 3, 0),
    ((1, 3, 512, 512), 8, 8, 0),
    ((1, 3, 512, 512), 32, 32, 0),
    ((1, 17, 96, 72), 5, 1, 2),
    ((1, 64, 112, 112), 3, 2, 1),
    ((1, 64, 112, 112), 2, 2, 0),
    ((1, 80, 128, 128), 3, 1, 1),
    ((1, 256, 20, 20), 5, 1, 2),
    ((1, 256, 20, 20), 13, 1, 6),
    ((1, 512, 14, 14), 2, 2, 0),
    ((4, 512, 7, 7), 3, 1, 1),
    ((1, 512, 60, 60), 20, 20, 0),
    ((256, 6, 28, 28), 2, 2, 0),
    ((1, 128, 8, 320), [2, 1], [2, 1], 0),
    ((1, 32, 3000, 1), [3, 1], [2, 1], 0),
    ((1, 2, 40000, 4), [3, 2], 1, 0),
    ((1, 1, 480000), 4, 4, 0),
    ((1, 1, 160000), 400, 160, 0),
    ((1, 64, 8000), 3, 2, 1),
    ((32, 7, 720), 25, 1, 12),
    ((1, 1, 64, 64, 64), 3, 1, 1),
    ((1, 16, 16, 56, 56), 2, 2, 0),
    ((1, 64, 8, 28, 28), 3, 2, 1),
]
SOME_WINDOWS = [WINDOWS[index] for index in (1, 3, 9, 14, 23, 26)]
WHOLE_IMAGES = [
    (1, 1, 1080, 1920),
    (1, 3, 512, 512),
    (8, 2048, 7, 7),
    (64, 512, 2, 2),
    (8, 64, 3001),
]

ENTRIES = [
    *(pool(name, *window) for name in ("MaxPool", "AveragePool") for window in WINDOWS),
    *(pool("MaxPool", *window, outputs=2) for window in SOME_WINDOWS),
    *(pool("MaxPool", *window, kind=u8) for window in SOME_WINDOWS),
    *(pool("LpPool", *window) for window in SOME_WINDOWS),
    *(pool("com.microsoft.QLinearAveragePool", *window, kind=u8) for window in SOME_WINDOWS),
    pool("MaxPool", (1, 3, 256, 256), 3, 1, 1, kind=i8),
    pool("MaxPool", (1, 8, 128, 128), 2, 2, outputs=2, storage_order=1),
    pool("MaxPool", (1, 64, 64, 64), 64, outputs=2),
    pool("MaxPool", (1, 4, 256, 256), 3, 1, 2, dilations=[2, 2]),
    pool("MaxPool", (1, 96, 109, 109), 3, 2, ceil_mode=1),
    pool("AveragePool", (1, 3, 256, 256), 7, 1, 3, count_include_pad=1),
    pool("LpPool", (1, 8, 128, 128), 2, 2, p=1),
    pool("LpPool", (1, 8, 128, 128), 2, 2, p=3),
    *(
        op(name, f32(*shape))
        for name in ("GlobalMaxPool", "GlobalAveragePool")
        for shape in WHOLE_IMAGES
    ),
    *(op("GlobalLpPool", f32(*shape)) for shape in WHOLE_IMAGES[1:4]),
    *(
        op(
            "com.microsoft.QLinearGlobalAveragePool",
            *(u8(*shape), 0.1, u8.of(3), 0.1, u8.of(5)),
            tolerance=1,
        )
        for shape in WHOLE_IMAGES[:3]
    ),
    unpool(1, 256),
    unpool(64, 56),
    col2im(3, [128, 128], 3, 1, 1),
    col2im(3, [256, 256], 16, 16, 0),
    col2im(64, [28, 28], 3, 2, 1),
    col2im(1, [64000], 512, 128, 0),
    col2im(2, [24, 24, 24], 3, 1, 1),
]
