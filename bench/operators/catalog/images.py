"""Resize, GridSample, AffineGrid and RoiAlign."""

from typing import Any

import numpy as np

from bench.operators.entry import Entry, Operand, f32, i32, i64, op, u8
from bench.zoo.cases import Array


def resize(image: Operand, sizes: tuple[int, ...], mode: str, **attributes: object) -> Entry:
    """`sizes` are those of the last axes."""
    shape = [*image.shape[: -len(sizes)], *sizes]
    tolerance = 1 if image.dtype.kind != "f" and mode != "nearest" else None
    options: dict[str, Any] = attributes
    if mode == "nearest":
        options |= {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return op("Resize", image, None, None, shape, mode=mode, tolerance=tolerance, **options)


def warp(shape: tuple[int, ...], **attributes: object) -> Entry:
    """Samples near each pixel's own place, as optical flow does."""
    axes = [np.linspace(-1, 1, side) for side in shape[2:]]
    places = np.stack(np.meshgrid(*axes, indexing="ij")[::-1], -1)
    grid = f32(1, *places.shape).made_by(lambda r: places + r.normal(0, 0.02, places.shape))
    options: dict[str, Any] = attributes
    return op("GridSample", f32(*shape), grid, **options)


def roi_align(shape: tuple[int, ...], count: int, size: int, **attributes: object) -> Entry:
    def boxes(random: np.random.Generator) -> Array:
        corners = random.uniform(0, shape[2] / 2, (count, 2))
        return np.hstack([corners, corners + random.uniform(4, shape[2] / 2, (count, 2))])

    inputs = (f32(*shape), f32(count, 4).made_by(boxes), i64(count).within(0, 1))
    options: dict[str, Any] = {"output_height": size, "output_width": size, **attributes}
    return op("RoiAlign", *inputs, **options)


RESIZES: list[tuple[tuple[int, ...], tuple[int, ...]]] = [
    ((1, 1, 256, 256), (720, 1280)),
    ((1, 3, 256, 256), (512, 512)),
    ((1, 3, 480, 640), (300, 300)),
    ((1, 3, 1080, 1920), (224, 224)),
    ((1, 21, 33, 33), (257, 257)),
    ((1, 128, 40, 40), (80, 80)),
    ((1, 1024, 7, 7), (14, 14)),
    ((1, 512, 2, 2), (32, 32)),
    ((1, 64, 128, 128), (64, 64)),
    ((1, 64, 64, 64), (128, 64)),
]

ENTRIES = [
    *(
        resize(f32(*shape), sizes, mode)
        for mode in ("nearest", "linear")
        for shape, sizes in RESIZES
    ),
    *(resize(f32(*shape), sizes, "cubic") for shape, sizes in RESIZES[1:4]),
    resize(f32(1, 192, 14, 14), (24, 24), "cubic"),
    *(
        # ONNX Runtime clamps bytes between the axes too, so these leave cubics room to overshoot.
        resize(kind(*shape).within(64, 192), sizes, mode, antialias=1)
        for kind in (f32, u8)
        for mode in ("linear", "cubic")
        for shape, sizes in RESIZES[2:4]
    ),
    *(
        entry
        for kind in (f32, u8)
        for mode in ("nearest", "linear")
        for entry in (
            resize(kind(1, 480, 640, 3), (300, 300, 3), mode),
            resize(kind(1, 240, 320, 3), (480, 640, 3), mode),
            resize(kind(1, 40, 40, 64), (80, 80, 64), mode),
        )
    ),
    *(
        resize(u8(*shape), sizes, mode)
        for mode in ("nearest", "linear")
        for shape, sizes in (RESIZES[1], RESIZES[3], RESIZES[5])
    ),
    resize(i32(1, 1, 128, 128), (512, 512), "nearest"),
    resize(i32(1, 1, 128, 128), (512, 512), "linear"),
    resize(
        f32(1, 32, 32, 32), (128, 128), "linear", coordinate_transformation_mode="align_corners"
    ),
    resize(f32(1, 128, 1000), (4000,), "nearest"),
    resize(f32(1, 9, 400), (60000,), "linear"),
    resize(f32(1, 9, 60000), (200,), "linear"),
    # A smooth signal, since ONNX Runtime's float32 positions are too coarse this far along.
    resize(
        f32(1, 1, 160000).made_by(lambda _: np.sin(np.arange(160000) / 50)), (441000,), "linear"
    ),
    resize(f32(1, 8, 16, 16, 16), (32, 32, 32), "linear"),
    resize(f32(1, 8, 16, 16, 16), (32, 32, 32), "nearest"),
    resize(f32(1, 1, 96, 96, 96), (48, 48, 48), "linear"),
    op(
        "Resize",
        *(f32(1, 3, 256, 256), [0, 0, -0.1, 0.2, 1, 1, 0.7, 1.1], None, [1, 3, 224, 224]),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
    ),
    *(warp((1, channels, 256, 256)) for channels in (1, 3, 8)),
    warp((1, 64, 64, 64)),
    warp((1, 3, 256, 256), padding_mode="border", align_corners=1),
    warp((1, 3, 256, 256), padding_mode="reflection"),
    warp((1, 3, 256, 256), mode="nearest"),
    warp((1, 3, 128, 128), mode="cubic"),
    warp((1, 1, 32, 32, 32)),
    warp((1, 16, 16, 32, 32)),
    op("GridSample", f32(1, 256, 60, 80), f32(1, 1, 500, 2).within(-1, 1)),
    op("GridSample", f32(8, 32, 40, 40), f32(8, 300, 4, 2).within(-1.2, 1.2)),
    op("GridSample", f32(1200, 1, 15, 20), f32(1200, 9, 9, 2).within(-1.5, 1.5)),
    op("AffineGrid", f32(2, 2, 3), [2, 3, 256, 256]),
    op("AffineGrid", f32(256, 2, 3), [256, 3, 14, 14], align_corners=1),
    op("AffineGrid", f32(1, 3, 4), [1, 1, 48, 48, 48]),
    roi_align((1, 256, 50, 50), 32, 7, sampling_ratio=2),
    roi_align((1, 256, 200, 200), 4, 14, sampling_ratio=2),
    roi_align((1, 64, 50, 50), 32, 7, sampling_ratio=2, mode="max"),
    roi_align((1, 3, 512, 512), 4, 112, sampling_ratio=1),
    roi_align((1, 1, 256, 256), 16, 28),
]
