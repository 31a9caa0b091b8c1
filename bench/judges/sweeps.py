"""Seeded models of one node, which sweep the attributes of convolution, pooling and resizing."""

import math
import random
from collections.abc import Callable

import numpy as np
import onnx

from bench.judges.nodes import Attributes, Node
from bench.zoo.cases import Array, Tensors

NEWEST_OPSET = 26  # that ONNX Runtime loads
AUTO_PADS = ["SAME_UPPER", "SAME_LOWER", "VALID"]
COORDINATE_MODES = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
NEAREST_MODES = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
SCALES = [0.25, 1 / 3, 0.5, 0.6, 2 / 3, 0.75, 1, 1.05, 1.25, 1.5, 1.7, 2, 2, 2.5, 3, 4]


class Dice(random.Random):
    def one_in(self, chances: int) -> bool:
        return self.randrange(chances) == 0

    def integers(self, count: int, least: int, most: int) -> list[int]:
        return [self.randint(least, most) for _ in range(count)]

    def opset(self, *changes: int) -> int:
        """One of the opsets that changed an operator, or the newest."""
        return self.choice([*changes, NEWEST_OPSET])

    def channels(self) -> int:
        """Few, or just beside the edge of a vector or a tile."""
        return self.choice([8, 15, 16, 17, 32, 33]) if self.one_in(4) else self.randint(1, 5)

    def image_shape(self, channels: int) -> list[int]:
        rank = self.choice([1, 2, 2, 2, 3])
        longest = {1: 40, 2: 20, 3: 7}[rank]
        return [self.choice([1, 1, 2]), channels, *self.integers(rank, 1, longest)]

    def tensor(self, shape: list[int], dtype: str = "float32") -> Array:
        generator = np.random.default_rng(self.getrandbits(64))
        if np.dtype(dtype).kind == "f":
            return generator.uniform(-1, 1, shape).astype(dtype)
        limits = np.iinfo(dtype)
        least, most = max(limits.min, -1000), min(limits.max, 1000)
        return generator.integers(least, most, shape, endpoint=True).astype(dtype)

    def float_type(self) -> str:
        return "float16" if self.one_in(12) else "float32"


def _window(dice: Dice, lengths: list[int], *, dilates: bool) -> Attributes:
    """A window that mostly fits the lengths, and is square half of the time."""
    rank, is_square = len(lengths), dice.one_in(2)

    def per_axis(choices: list[int]) -> list[int]:
        return [dice.choice(choices)] * rank if is_square else dice.choices(choices, k=rank)

    sides = per_axis([1, 2, 2, 3, 3, 3, 4, 5, 7])
    kernel = [min(side, length + 1) for side, length in zip(sides, lengths, strict=True)]
    window: Attributes = {"kernel_shape": kernel}
    if not dice.one_in(3):
        window["strides"] = per_axis([1, 2, 2, 3, 4])
    if dilates and dice.one_in(3):
        window["dilations"] = per_axis([1, 2, 3])
    if dice.one_in(3):
        window["auto_pad"] = dice.choice(AUTO_PADS)
    elif dice.one_in(3):
        window["pads"] = [side // 2 for side in 2 * kernel]
    elif not dice.one_in(4):
        window["pads"] = [dice.randint(0, side - 1) for side in 2 * kernel]
    return window


def _filtering(dice: Dice) -> tuple[list[int], int, Attributes]:
    """An input's shape, the number of output channels, and a convolution's attributes."""
    groups, inputs, outputs = dice.choice([1, 1, 1, 2, 3]), dice.channels(), dice.channels()
    if dice.one_in(4):
        groups, inputs, outputs = dice.channels(), 1, dice.choice([1, 1, 2])
    shape = dice.image_shape(groups * inputs)
    attributes = _window(dice, shape[2:], dilates=True) | {"group": groups}
    if "pads" in attributes and dice.one_in(6):
        attributes["pads"] = dice.integers(2 * len(shape[2:]), 0, 5)
    return shape, groups * outputs, attributes


def _filter_shape(dice: Dice, first: int, second: int, attributes: Attributes) -> list[int]:
    """Also drops `kernel_shape` now and then, since the weights tell it."""
    kernel = attributes.pop("kernel_shape") if dice.one_in(3) else attributes["kernel_shape"]
    return [first, second // attributes["group"], *kernel]


def conv(dice: Dice) -> Node:
    shape, outputs, attributes = _filtering(dice)
    dtype = dice.float_type()
    weights = dice.tensor(_filter_shape(dice, outputs, shape[1], attributes), dtype)
    bias = None if dice.one_in(3) else dice.tensor([outputs], dtype)
    return Node(
        "Conv", dice.opset(7, 11, 22), [dice.tensor(shape, dtype), weights, bias], attributes
    )


def conv_transpose(dice: Dice) -> Node:
    shape, outputs, attributes = _filtering(dice)
    shape[2:] = [(length + 1) // 2 for length in shape[2:]]
    ones = [1] * len(shape[2:])
    strides, dilations = attributes.get("strides", ones), attributes.get("dilations", ones)
    if dice.one_in(3):
        attributes["output_padding"] = [
            dice.randrange(max(pair)) for pair in zip(strides, dilations, strict=True)
        ]
    if dice.one_in(4):
        axes = zip(shape[2:], attributes["kernel_shape"], strides, dilations, strict=True)
        attributes["output_shape"] = [
            max((length - 1) * stride + (side - 1) * dilation + dice.randint(-2, stride), 1)
            for length, side, stride, dilation in axes
        ]
    dtype = dice.float_type()
    weights = dice.tensor(_filter_shape(dice, shape[1], outputs, attributes), dtype)
    bias = None if dice.one_in(3) else dice.tensor([outputs], dtype)
    inputs = [dice.tensor(shape, dtype), weights, bias]
    return Node("ConvTranspose", dice.opset(7, 11, 22), inputs, attributes)


def integer_conv(dice: Dice) -> Node:
    shape, outputs, attributes = _filtering(dice)
    x_type, w_type = dice.choice([("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")])
    x, x_zero = dice.tensor(shape, x_type), dice.tensor([], x_type)
    weights = dice.tensor(_filter_shape(dice, outputs, shape[1], attributes), w_type)
    w_zero = dice.tensor([], w_type) if dice.one_in(2) else np.zeros([], w_type)
    if dice.one_in(3):
        zero_points = [None if dice.one_in(4) else zero for zero in (x_zero, w_zero)]
        return Node("ConvInteger", dice.opset(10), [x, weights, *zero_points], attributes)
    x_scale = np.array(dice.uniform(0.01, 0.03), np.float32)
    w_scale = np.asarray(0.01 + 0.005 * dice.tensor(dice.choice([[], [outputs]])), np.float32)
    y_scale = np.array(0.04 * math.sqrt(weights[0].size), np.float32)  # so that few saturate
    y_zero = dice.tensor([], x_type)
    bias = None if dice.one_in(3) else dice.tensor([outputs], "int32")
    inputs = [x, x_scale, x_zero, weights, w_scale, w_zero, y_scale, y_zero, bias]
    return Node("QLinearConv", dice.opset(10), inputs, attributes)


def _pool(dice: Dice, operator: str, opset: int, *, dilates: bool, rounds_up: bool) -> Node:
    shape = dice.image_shape(dice.channels())
    attributes = _window(dice, shape[2:], dilates=dilates)
    if rounds_up and dice.one_in(2):
        attributes["ceil_mode"] = 1
    return Node(operator, opset, [dice.tensor(shape, dice.float_type())], attributes)


def max_pool(dice: Dice) -> Node:
    opset = dice.opset(7, 8, 10, 11, 12, 22)
    node = _pool(dice, "MaxPool", opset, dilates=opset >= 10, rounds_up=opset >= 10)
    if opset >= 12 and dice.one_in(2):
        shape = list(node.x.shape)
        node.inputs = [dice.tensor(shape, dice.choice(["int8", "uint8", "float64"]))]
    if opset >= 8 and dice.one_in(3):
        node.output_count = 2
        node.attributes["storage_order"] = dice.randrange(2)
    return node


def average_pool(dice: Dice) -> Node:
    opset = dice.opset(7, 10, 11, 19, 22)
    node = _pool(dice, "AveragePool", opset, dilates=opset >= 19, rounds_up=opset >= 10)
    node.attributes["count_include_pad"] = dice.randrange(2)
    return node


def lp_pool(dice: Dice) -> Node:
    opset = dice.opset(7, 11, 18, 22)
    node = _pool(dice, "LpPool", opset, dilates=opset >= 18, rounds_up=opset >= 18)
    node.attributes["p"] = dice.randint(1, 4)
    return node


def _quantized_pool_inputs(dice: Dice, shape: list[int]) -> list[Array | None]:
    dtype = dice.choice(["uint8", "int8"])
    x_scale, y_scale = (np.array(dice.uniform(0.02, 0.05), np.float32) for _ in range(2))
    x_zero, y_zero = dice.tensor([], dtype), dice.tensor([], dtype)
    return [dice.tensor(shape, dtype), x_scale, x_zero, y_scale, y_zero]


def integer_pool(dice: Dice) -> Node:
    shape = dice.image_shape(dice.channels())
    operator, attributes = "QLinearGlobalAveragePool", {}
    if not dice.one_in(4):
        operator, attributes = "QLinearAveragePool", _window(dice, shape[2:], dilates=False)
        attributes |= {"ceil_mode": dice.randrange(2), "count_include_pad": dice.randrange(2)}
    if dice.one_in(3):
        attributes["channels_last"] = 1
        shape.append(shape.pop(1))
    return Node(operator, 17, _quantized_pool_inputs(dice, shape), attributes, 1, "com.microsoft")


def global_pool(dice: Dice) -> Node:
    operator = dice.choice(["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
    shape = dice.image_shape(dice.channels())
    if dice.one_in(8):
        shape[2] *= 30
    attributes = {"p": dice.randint(1, 4)} if operator == "GlobalLpPool" else {}
    opset = 21 if attributes else dice.opset(7, 22)  # ONNX Runtime lacks the later GlobalLpPool
    return Node(operator, opset, [dice.tensor(shape, dice.float_type())], attributes)


def _resized_tensor(dice: Dice) -> tuple[Array, list[int]]:
    """An input, and the axes that change: mostly an image's, with channels first or last."""
    shape = dice.image_shape(dice.channels())
    axes = list(range(2, len(shape)))
    if dice.one_in(5):
        shape.append(shape.pop(1))
        axes = [axis - 1 for axis in axes]
    elif dice.one_in(8):
        shape = shape[2:]
        axes = list(range(len(shape)))
    elif dice.one_in(10):
        axes = sorted(dice.sample(range(len(shape)), 2))
    dtype = dice.choice(["uint8", "int8", "int32"]) if dice.one_in(5) else dice.float_type()
    return dice.tensor(shape, dtype), axes


def _scale(dice: Dice, length: int, least: float = 0) -> float:
    scale = dice.choice([*SCALES, dice.uniform(0.2, 3), dice.randint(1, 2 * length) / length])
    return scale if scale >= max(least, 1 / length) else _scale(dice, length, least)


def upsample(dice: Dice) -> Node:
    """Upsample, and the Resize of opset 10, which has the same attributes."""
    x, axes = _resized_tensor(dice)
    opset = dice.choice([7, 9, 10, 10])
    least = 0 if opset == 10 else 1
    scales = [_scale(dice, x.shape[axis], least) if axis in axes else 1 for axis in range(x.ndim)]
    attributes: Attributes = {"mode": dice.choice(["nearest", "linear"])}
    if opset == 7:
        return Node("Upsample", 7, [x], attributes | {"scales": [float(s) for s in scales]})
    operator = "Upsample" if opset == 9 else "Resize"
    return Node(operator, opset, [x, np.array(scales, np.float32)], attributes)


def _interpolation(dice: Dice, opset: int) -> Attributes:
    mode = dice.choice(["nearest", "linear", "cubic"])
    coordinates = [*COORDINATE_MODES, "tf_crop_and_resize"]
    if opset == 11:
        coordinates.append("tf_half_pixel_for_nn")
    if opset >= 19:
        coordinates.append("half_pixel_symmetric")
    attributes: Attributes = {"mode": mode}
    attributes["coordinate_transformation_mode"] = dice.choice(coordinates)
    if mode == "nearest":
        return attributes | {"nearest_mode": dice.choice(NEAREST_MODES)}
    if opset >= 18 and dice.one_in(3):
        attributes["antialias"] = 1
    if mode == "cubic" and dice.one_in(2):
        attributes["cubic_coeff_a"] = dice.choice([-0.5, -0.6])
    if (mode == "cubic" or "antialias" in attributes) and dice.one_in(3):
        attributes["exclude_outside"] = 1
    return attributes


def _region(dice: Dice, listed: list[int], axes: list[int]) -> Array:
    starts = [dice.uniform(-0.2, 0.5) if axis in axes else 0 for axis in listed]
    ends = [dice.uniform(0.5, 1.2) if axis in axes else 1 for axis in listed]
    return np.array(ends + starts if dice.one_in(10) else starts + ends, np.float32)


def resize(dice: Dice) -> Node:
    x, axes = _resized_tensor(dice)
    opset = dice.opset(11, 13, 18, 19)
    attributes = _interpolation(dice, opset)
    listed = list(range(x.ndim))
    if opset >= 18 and dice.one_in(2):
        listed = dice.sample(axes, len(axes))
        attributes["axes"] = [axis - x.ndim * dice.one_in(4) for axis in listed]
    omitted = np.zeros(0, np.float32) if opset == 11 else None
    roi = omitted
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        roi = _region(dice, listed, axes)
        attributes["extrapolation_value"] = dice.choice([0.0, 10.0])
    if dice.one_in(2):
        scales = [_scale(dice, x.shape[axis]) if axis in axes else 1 for axis in listed]
        return Node("Resize", opset, [x, roi, np.array(scales, np.float32)], attributes)
    sizes = [dice.randint(1, 2 * x.shape[a]) if a in axes else x.shape[a] for a in listed]
    if "axes" in attributes and dice.one_in(2):
        attributes["keep_aspect_ratio_policy"] = dice.choice(["not_larger", "not_smaller"])
    return Node("Resize", opset, [x, roi, omitted, np.array(sizes, np.int64)], attributes)


# Each with its share of the cases.
SWEEPS: dict[Callable[[Dice], Node], int] = {
    conv: 3,
    conv_transpose: 3,
    integer_conv: 2,
    max_pool: 2,
    average_pool: 2,
    lp_pool: 1,
    integer_pool: 1,
    global_pool: 1,
    upsample: 1,
    resize: 8,
}


def draw_sweep(seed: int) -> tuple[str, onnx.ModelProto, Tensors]:
    """A case's name, model and inputs. The node's further inputs are mostly constants."""
    dice = Dice(seed)
    (sweep,) = dice.choices(list(SWEEPS), list(SWEEPS.values()))
    model, inputs = sweep(dice).as_model(with_constants=not dice.one_in(6))
    return f"{sweep.__name__}_{seed}", model, inputs
