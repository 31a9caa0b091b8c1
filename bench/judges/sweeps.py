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


class Rng(random.Random):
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


def _window(rng: Rng, lengths: list[int], *, dilates: bool) -> Attributes:
    """A window that mostly fits the lengths, and is square half of the time."""
    rank, is_square = len(lengths), rng.one_in(2)

    def per_axis(choices: list[int]) -> list[int]:
        return [rng.choice(choices)] * rank if is_square else rng.choices(choices, k=rank)

    sides = per_axis([1, 2, 2, 3, 3, 3, 4, 5, 7])
    kernel = [min(side, length + 1) for side, length in zip(sides, lengths, strict=True)]
    window: Attributes = {"kernel_shape": kernel}
    if not rng.one_in(3):
        window["strides"] = per_axis([1, 2, 2, 3, 4])
    if dilates and rng.one_in(3):
        window["dilations"] = per_axis([1, 2, 3])
    if rng.one_in(3):
        window["auto_pad"] = rng.choice(AUTO_PADS)
    elif rng.one_in(3):
        window["pads"] = [side // 2 for side in 2 * kernel]
    elif not rng.one_in(4):
        window["pads"] = [rng.randint(0, side - 1) for side in 2 * kernel]
    return window


def _convolution_setup(rng: Rng) -> tuple[list[int], int, Attributes]:
    """An input's shape, the number of output channels, and a convolution's attributes."""
    groups, inputs, outputs = rng.choice([1, 1, 1, 2, 3]), rng.channels(), rng.channels()
    if rng.one_in(4):
        groups, inputs, outputs = rng.channels(), 1, rng.choice([1, 1, 2])
    shape = rng.image_shape(groups * inputs)
    attributes = _window(rng, shape[2:], dilates=True) | {"group": groups}
    if "pads" in attributes and rng.one_in(6):
        attributes["pads"] = rng.integers(2 * len(shape[2:]), 0, 5)
    return shape, groups * outputs, attributes


def _filter_shape(rng: Rng, first: int, second: int, attributes: Attributes) -> list[int]:
    """Also drops `kernel_shape` now and then, since the weights tell it."""
    kernel = attributes.pop("kernel_shape") if rng.one_in(3) else attributes["kernel_shape"]
    return [first, second // attributes["group"], *kernel]


def conv(rng: Rng) -> Node:
    shape, outputs, attributes = _convolution_setup(rng)
    dtype = rng.float_type()
    weights = rng.tensor(_filter_shape(rng, outputs, shape[1], attributes), dtype)
    bias = None if rng.one_in(3) else rng.tensor([outputs], dtype)
    return Node("Conv", rng.opset(7, 11, 22), [rng.tensor(shape, dtype), weights, bias], attributes)


def conv_transpose(rng: Rng) -> Node:
    shape, outputs, attributes = _convolution_setup(rng)
    shape[2:] = [(length + 1) // 2 for length in shape[2:]]
    ones = [1] * len(shape[2:])
    strides, dilations = attributes.get("strides", ones), attributes.get("dilations", ones)
    if rng.one_in(3):
        attributes["output_padding"] = [
            rng.randrange(max(pair)) for pair in zip(strides, dilations, strict=True)
        ]
    if rng.one_in(4):
        axes = zip(shape[2:], attributes["kernel_shape"], strides, dilations, strict=True)
        attributes["output_shape"] = [
            max((length - 1) * stride + (side - 1) * dilation + rng.randint(-2, stride), 1)
            for length, side, stride, dilation in axes
        ]
    dtype = rng.float_type()
    weights = rng.tensor(_filter_shape(rng, shape[1], outputs, attributes), dtype)
    bias = None if rng.one_in(3) else rng.tensor([outputs], dtype)
    inputs = [rng.tensor(shape, dtype), weights, bias]
    return Node("ConvTranspose", rng.opset(7, 11, 22), inputs, attributes)


def integer_conv(rng: Rng) -> Node:
    shape, outputs, attributes = _convolution_setup(rng)
    x_type, w_type = rng.choice([("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")])
    x, x_zero = rng.tensor(shape, x_type), rng.tensor([], x_type)
    weights = rng.tensor(_filter_shape(rng, outputs, shape[1], attributes), w_type)
    w_zero = rng.tensor([], w_type) if rng.one_in(2) else np.zeros([], w_type)
    if rng.one_in(3):
        zero_points = [None if rng.one_in(4) else zero for zero in (x_zero, w_zero)]
        return Node("ConvInteger", rng.opset(10), [x, weights, *zero_points], attributes)
    x_scale = np.array(rng.uniform(0.01, 0.03), np.float32)
    w_scale = np.asarray(0.01 + 0.005 * rng.tensor(rng.choice([[], [outputs]])), np.float32)
    y_scale = np.array(0.04 * math.sqrt(weights[0].size), np.float32)  # so that few saturate
    y_zero = rng.tensor([], x_type)
    bias = None if rng.one_in(3) else rng.tensor([outputs], "int32")
    inputs = [x, x_scale, x_zero, weights, w_scale, w_zero, y_scale, y_zero, bias]
    return Node("QLinearConv", rng.opset(10), inputs, attributes)


def _pool(rng: Rng, operator: str, opset: int, *, dilates: bool, rounds_up: bool) -> Node:
    shape = rng.image_shape(rng.channels())
    attributes = _window(rng, shape[2:], dilates=dilates)
    if rounds_up and rng.one_in(2):
        attributes["ceil_mode"] = 1
    return Node(operator, opset, [rng.tensor(shape, rng.float_type())], attributes)


def max_pool(rng: Rng) -> Node:
    opset = rng.opset(7, 8, 10, 11, 12, 22)
    node = _pool(rng, "MaxPool", opset, dilates=opset >= 10, rounds_up=opset >= 10)
    if opset >= 12 and rng.one_in(2):
        shape = list(node.x.shape)
        node.inputs = [rng.tensor(shape, rng.choice(["int8", "uint8", "float64"]))]
    if opset >= 8 and rng.one_in(3):
        node.output_count = 2
        node.attributes["storage_order"] = rng.randrange(2)
    return node


def average_pool(rng: Rng) -> Node:
    opset = rng.opset(7, 10, 11, 19, 22)
    node = _pool(rng, "AveragePool", opset, dilates=opset >= 19, rounds_up=opset >= 10)
    node.attributes["count_include_pad"] = rng.randrange(2)
    return node


def lp_pool(rng: Rng) -> Node:
    opset = rng.opset(7, 11, 18, 22)
    node = _pool(rng, "LpPool", opset, dilates=opset >= 18, rounds_up=opset >= 18)
    node.attributes["p"] = rng.randint(1, 4)
    return node


def _quantized_pool_inputs(rng: Rng, shape: list[int]) -> list[Array | None]:
    dtype = rng.choice(["uint8", "int8"])
    x_scale, y_scale = (np.array(rng.uniform(0.02, 0.05), np.float32) for _ in range(2))
    x_zero, y_zero = rng.tensor([], dtype), rng.tensor([], dtype)
    return [rng.tensor(shape, dtype), x_scale, x_zero, y_scale, y_zero]


def integer_pool(rng: Rng) -> Node:
    shape = rng.image_shape(rng.channels())
    operator, attributes = "QLinearGlobalAveragePool", {}
    if not rng.one_in(4):
        operator, attributes = "QLinearAveragePool", _window(rng, shape[2:], dilates=False)
        attributes |= {"ceil_mode": rng.randrange(2), "count_include_pad": rng.randrange(2)}
    if rng.one_in(3):
        attributes["channels_last"] = 1
        shape.append(shape.pop(1))
    return Node(operator, 17, _quantized_pool_inputs(rng, shape), attributes, 1, "com.microsoft")


def global_pool(rng: Rng) -> Node:
    operator = rng.choice(["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
    shape = rng.image_shape(rng.channels())
    if rng.one_in(8):
        shape[2] *= 30
    attributes = {"p": rng.randint(1, 4)} if operator == "GlobalLpPool" else {}
    opset = 21 if attributes else rng.opset(7, 22)  # ONNX Runtime lacks the later GlobalLpPool
    return Node(operator, opset, [rng.tensor(shape, rng.float_type())], attributes)


def _resized_tensor(rng: Rng) -> tuple[Array, list[int]]:
    """An input, and the axes that change: mostly an image's, with channels first or last."""
    shape = rng.image_shape(rng.channels())
    axes = list(range(2, len(shape)))
    if rng.one_in(5):
        shape.append(shape.pop(1))
        axes = [axis - 1 for axis in axes]
    elif rng.one_in(8):
        shape = shape[2:]
        axes = list(range(len(shape)))
    elif rng.one_in(10):
        axes = sorted(rng.sample(range(len(shape)), 2))
    dtype = rng.choice(["uint8", "int8", "int32"]) if rng.one_in(5) else rng.float_type()
    return rng.tensor(shape, dtype), axes


def _scale(rng: Rng, length: int, least: float = 0) -> float:
    scale = rng.choice([*SCALES, rng.uniform(0.2, 3), rng.randint(1, 2 * length) / length])
    return scale if scale >= max(least, 1 / length) else _scale(rng, length, least)


def upsample(rng: Rng) -> Node:
    """Upsample, and the Resize of opset 10, which has the same attributes."""
    x, axes = _resized_tensor(rng)
    opset = rng.choice([7, 9, 10, 10])
    least = 0 if opset == 10 else 1
    scales = [_scale(rng, x.shape[axis], least) if axis in axes else 1 for axis in range(x.ndim)]
    attributes: Attributes = {"mode": rng.choice(["nearest", "linear"])}
    if opset == 7:
        return Node("Upsample", 7, [x], attributes | {"scales": [float(s) for s in scales]})
    operator = "Upsample" if opset == 9 else "Resize"
    return Node(operator, opset, [x, np.array(scales, np.float32)], attributes)


def _interpolation(rng: Rng, opset: int) -> Attributes:
    mode = rng.choice(["nearest", "linear", "cubic"])
    coordinates = [*COORDINATE_MODES, "tf_crop_and_resize"]
    if opset == 11:
        coordinates.append("tf_half_pixel_for_nn")
    if opset >= 19:
        coordinates.append("half_pixel_symmetric")
    attributes: Attributes = {"mode": mode}
    attributes["coordinate_transformation_mode"] = rng.choice(coordinates)
    if mode == "nearest":
        return attributes | {"nearest_mode": rng.choice(NEAREST_MODES)}
    if opset >= 18 and rng.one_in(3):
        attributes["antialias"] = 1
    if mode == "cubic" and rng.one_in(2):
        attributes["cubic_coeff_a"] = rng.choice([-0.5, -0.6])
    if (mode == "cubic" or "antialias" in attributes) and rng.one_in(3):
        attributes["exclude_outside"] = 1
    return attributes


def _region(rng: Rng, listed: list[int], axes: list[int]) -> Array:
    starts = [rng.uniform(-0.2, 0.5) if axis in axes else 0 for axis in listed]
    ends = [rng.uniform(0.5, 1.2) if axis in axes else 1 for axis in listed]
    return np.array(ends + starts if rng.one_in(10) else starts + ends, np.float32)


def resize(rng: Rng) -> Node:
    x, axes = _resized_tensor(rng)
    opset = rng.opset(11, 13, 18, 19)
    attributes = _interpolation(rng, opset)
    listed = list(range(x.ndim))
    if opset >= 18 and rng.one_in(2):
        listed = rng.sample(axes, len(axes))
        attributes["axes"] = [axis - x.ndim * rng.one_in(4) for axis in listed]
    omitted = np.zeros(0, np.float32) if opset == 11 else None
    roi = omitted
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        roi = _region(rng, listed, axes)
        attributes["extrapolation_value"] = rng.choice([0.0, 10.0])
    if rng.one_in(2):
        scales = [_scale(rng, x.shape[axis]) if axis in axes else 1 for axis in listed]
        return Node("Resize", opset, [x, roi, np.array(scales, np.float32)], attributes)
    sizes = [rng.randint(1, 2 * x.shape[a]) if a in axes else x.shape[a] for a in listed]
    if "axes" in attributes and rng.one_in(2):
        attributes["keep_aspect_ratio_policy"] = rng.choice(["not_larger", "not_smaller"])
    return Node("Resize", opset, [x, roi, omitted, np.array(sizes, np.int64)], attributes)


# Each with its share of the cases.
SWEEPS: dict[Callable[[Rng], Node], int] = {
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
    rng = Rng(seed)
    (sweep,) = rng.choices(list(SWEEPS), list(SWEEPS.values()))
    model, inputs = sweep(rng).as_model(with_constants=not rng.one_in(6))
    return f"{sweep.__name__}_{seed}", model, inputs
