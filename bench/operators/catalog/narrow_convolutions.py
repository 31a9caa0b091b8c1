"""Convolutions with few channels or small groups, and transposed and deformable ones."""

from typing import Any

from bench.operators.entry import Entry, f32, i8, op, u8

Shape = tuple[int, ...]


def window(shape: Shape, stride: int, pad: int, **attributes: object) -> dict[str, Any]:
    rank = len(shape) - 2
    return {"strides": [stride] * rank, "pads": [pad] * 2 * rank, **attributes}


def conv(
    shape: Shape, weights: Shape, stride: int = 1, pad: int = 0, **attributes: object
) -> Entry:
    inputs = (f32(*shape), f32(*weights).constant(), f32(weights[0]).constant())
    groups = shape[1] // weights[1]
    return op("Conv", *inputs, group=groups, **window(shape, stride, pad, **attributes))


def transposed(
    shape: Shape, weights: Shape, stride: int, pad: int = 0, **attributes: object
) -> Entry:
    inputs = (f32(*shape), f32(*weights).constant())
    return op("ConvTranspose", *inputs, **window(shape, stride, pad, **attributes))


def quantized(shape: Shape, weights: Shape, stride: int = 1, pad: int = 0) -> Entry:
    return op(
        "QLinearConv",
        *(u8(*shape), 0.02, u8.of(100)),
        *(i8(*weights).within(-60, 60).constant(), 0.01, i8.of(0)),
        *(0.1, u8.of(128)),
        tolerance=1,
        group=shape[1] // weights[1],
        **window(shape, stride, pad),
    )


def deformable(channels: int, side: int, filters: int, offset_groups: int = 1) -> Entry:
    return op(
        "DeformConv",
        f32(1, channels, side, side),
        f32(filters, channels, 3, 3).constant(),
        f32(1, 18 * offset_groups, side, side),
        f32(filters).constant(),
        f32(1, 9 * offset_groups, side, side),
        pads=[1] * 4,
        offset_group=offset_groups,
    )


ENTRIES = [
    # To few channels.
    conv((1, 1, 480, 640), (1, 1, 3, 3), pad=1),
    conv((1, 1, 480, 640), (2, 1, 3, 3)),
    conv((1, 1, 256, 256), (1, 1, 15, 15), pad=7),
    conv((1, 2, 128, 128), (1, 2, 7, 7), pad=3),
    conv((1, 3, 512, 512), (1, 3, 1, 1)),
    conv((1, 3, 256, 256), (3, 3, 3, 3), pad=1),
    conv((1, 16, 256, 256), (1, 16, 3, 3), pad=1),
    conv((1, 32, 128, 128), (2, 32, 3, 3), pad=2, dilations=[2, 2]),
    conv((1, 32, 96, 96), (3, 32, 9, 9), pad=4),
    conv((1, 64, 128, 128), (3, 64, 3, 3), pad=1),
    conv((1, 64, 160, 160), (1, 64, 1, 1)),
    conv((1, 32, 80, 80), (12, 32, 3, 3), pad=1),
    conv((1, 256, 40, 40), (4, 256, 3, 3), pad=1),
    conv((4, 512, 7, 7), (2, 512, 3, 3), pad=1),
    conv((4, 512, 16, 16), (1, 512, 4, 4), pad=1),
    conv((1, 16, 128, 128), (4, 16, 3, 3), stride=2, pad=1),
    conv((1, 8, 32, 32, 32), (2, 8, 3, 3, 3), pad=1),
    # From few channels.
    conv((1, 1, 240, 320), (64, 1, 3, 3), pad=1),
    conv((1, 1, 256, 256), (8, 1, 5, 5), pad=2),
    conv((64, 1, 28, 28), (6, 1, 5, 5)),
    conv((1, 3, 224, 224), (32, 3, 3, 3), stride=2, pad=1),
    conv((1, 3, 224, 224), (64, 3, 7, 7), stride=2, pad=3),
    conv((1, 3, 224, 224), (96, 3, 4, 4), stride=4),
    conv((1, 3, 256, 256), (16, 3, 1, 1)),
    conv((1, 4, 128, 128), (24, 4, 3, 3), pad=1),
    conv((1, 1, 32, 48, 48), (16, 1, 3, 3, 3), pad=1),
    # Depthwise with few channels or a multiplier, and small groups.
    conv((1, 3, 256, 256), (3, 1, 5, 5), pad=2),
    conv((1, 3, 256, 256), (3, 1, 11, 11)),
    conv((1, 3, 512, 512), (3, 1, 1, 21)),
    conv((1, 3, 512, 512), (3, 1, 21, 1)),
    conv((1, 3, 512, 512), (12, 1, 2, 2), stride=2),
    conv((1, 3, 224, 224), (24, 1, 7, 7), stride=2, pad=3),
    conv((1, 32, 112, 112), (64, 1, 3, 3), pad=1),
    conv((1, 256, 14, 14), (1024, 1, 3, 3), pad=1),
    conv((1, 512, 7, 7), (1024, 1, 3, 3), pad=1),
    conv((1, 64, 56, 56), (32, 2, 3, 3), pad=1),
    conv((1, 48, 56, 56), (48, 3, 5, 5), pad=2),
    conv((1, 16, 16, 32, 32), (16, 1, 3, 3, 3), pad=1),
    # Audio.
    conv((1, 1, 160000), (1, 1, 101), pad=50),
    conv((1, 1, 160000), (2, 1, 41), stride=3),
    conv((1, 1, 16000), (512, 1, 10), stride=5),
    conv((1, 1, 16000), (80, 1, 251), stride=10),
    conv((1, 1, 48000), (402, 1, 400), stride=160),
    conv((1, 2, 44100), (48, 2, 8), stride=4, pad=2),
    conv((1, 32, 32000), (1, 32, 7), pad=3),
    conv((1, 256, 1000), (256, 1, 31), pad=15),
    conv((1, 128, 4000), (128, 1, 12), stride=2),
    conv((1, 512, 2000), (512, 1, 3), pad=64, dilations=[64]),
    conv((64, 1, 512), (1, 1, 5), pad=2),
    # Transposed.
    transposed((1, 64, 64, 64), (64, 3, 4, 4), 2, 1),
    transposed((1, 32, 128, 128), (32, 3, 3, 3), 2, 1, output_padding=[1, 1]),
    transposed((1, 24, 160, 160), (24, 1, 2, 2), 2),
    transposed((1, 56, 64, 64), (56, 1, 9, 9), 3, 4),
    transposed((1, 16, 128, 128), (16, 3, 3, 3), 1, 1),
    transposed((1, 2, 96, 128), (2, 2, 4, 4), 2, 1),
    transposed((1, 1, 32, 32), (1, 1, 32, 32), 16),
    transposed((1, 21, 32, 32), (21, 21, 16, 16), 8, 4),
    transposed((1, 128, 32, 32), (128, 64, 2, 2), 2),
    transposed((1, 256, 16, 16), (256, 128, 4, 4), 2, 1),
    transposed((8, 100, 1, 1), (100, 512, 4, 4), 1),
    transposed((1, 64, 64, 64), (64, 1, 4, 4), 2, 1, group=64),
    transposed((1, 3, 128, 128), (3, 1, 8, 8), 4, 2, group=3),
    transposed((1, 64, 32, 32), (64, 4, 3, 3), 2, 1, group=8),
    transposed((1, 128, 500), (128, 64, 16), 8, 4),
    transposed((1, 48, 8000), (48, 2, 8), 4, 2),
    transposed((1, 514, 200), (514, 1, 512), 128),
    transposed((1, 22, 8000), (22, 1, 20), 5),
    transposed((1, 128, 2000), (128, 1, 12), 2, group=128),
    transposed((1, 32, 16, 16, 16), (32, 16, 2, 2, 2), 2),
    transposed((1, 16, 16, 16, 16), (16, 1, 4, 4, 4), 2, 1),
    transposed((1, 64, 8, 8, 8), (64, 32, 3, 3, 3), 2, 1),
    # Quantized.
    quantized((1, 1, 240, 320), (1, 1, 3, 3), pad=1),
    quantized((1, 1, 128, 128), (8, 1, 3, 3), pad=1),
    quantized((1, 3, 224, 224), (32, 3, 3, 3), stride=2, pad=1),
    quantized((1, 3, 256, 256), (3, 1, 5, 5), pad=2),
    quantized((1, 32, 128, 128), (3, 32, 3, 3), pad=1),
    quantized((1, 64, 128, 128), (1, 64, 1, 1)),
    quantized((1, 16, 56, 56), (32, 1, 3, 3), pad=1),
    quantized((1, 1, 16000), (32, 1, 10), stride=5),
    # Deformable.
    deformable(3, 96, 8),
    deformable(64, 32, 64),
    deformable(64, 32, 64, offset_groups=8),
]
