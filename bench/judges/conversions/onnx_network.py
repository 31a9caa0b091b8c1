"""Seeded ONNX networks that are dense in the operators which converters get wrong."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

Choice = TypeVar("Choice")
Attribute = Any  # whatever onnx.helper takes

IMAGE_SIDE = 32
SIDE = IMAGE_SIDE // 2


class _Network:
    """Each block takes and gives [1, channels, SIDE, SIDE]."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.channels = (12, SIDE)[seed % 2]  # in a cube, every wrong axis still fits
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: ArrayLike, dtype: type = np.int64) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def normal(self, *shape: int, deviation: float, mean: float = 0) -> str:
        return self.constant(self.random.normal(mean, deviation, shape), np.float32)

    def choose(self, *choices: Choice) -> Choice:
        return choices[self.random.integers(len(choices))]

    def add(self, operator: str, *inputs: str, **attributes: Attribute) -> str:
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def conv(self, x: str, size: int = 1, inputs: int = 0, **attributes: Attribute) -> str:
        inputs = inputs or self.channels
        deviation = (1.5 / inputs) ** 0.5 / size
        weights = self.normal(self.channels, inputs, size, size, deviation=deviation)
        bias = self.normal(self.channels, deviation=0.1)
        return self.add("Conv", x, weights, bias, kernel_shape=[size, size], **attributes)

    def normalized(self, x: str) -> str:
        means = (1, 0, 0, 1)
        parameters = [self.normal(self.channels, deviation=0.1, mean=mean) for mean in means]
        return self.add("Relu", self.add("BatchNormalization", x, *parameters))

    def enlarge(self, x: str) -> str:
        mode, coordinates = self.choose(
            ("nearest", "asymmetric"), ("linear", "half_pixel"), ("linear", "align_corners")
        )
        sizes = self.constant([1, self.channels, SIDE, SIDE])
        settings = {"coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
        return self.add("Resize", x, "", "", sizes, mode=mode, **settings)

    def pooled(self, x: str) -> str:
        operator, ceil_mode = self.choose(("MaxPool", 1), ("MaxPool", 0), ("AveragePool", 0))
        pads = [self.choose(0, 1)] * 4 if not ceil_mode else [0] * 4
        small = self.add(
            operator, x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=ceil_mode, pads=pads
        )
        return self.add("Add", x, self.enlarge(self.conv(small)))

    def strided(self, x: str) -> str:
        padding: dict[str, Attribute] = self.choose(
            {"auto_pad": "SAME_UPPER"}, {"pads": [1, 1, 1, 1]}
        )
        small = self.normalized(self.conv(x, 3, strides=[2, 2], **padding))
        joined = self.add("Concat", x, self.enlarge(small), axis=1)
        return self.conv(joined, inputs=2 * self.channels)

    def padded(self, x: str) -> str:
        before = self.choose(0, 1, 2)
        pads = self.constant([0, 0, before, before, 0, 0, 2 - before, 2 - before])
        wide = self.add("Pad", x, pads, mode=self.choose("constant", "reflect"))
        return self.normalized(self.conv(wide, 3))

    def gated(self, x: str) -> str:
        operator, axes = self.choose("ReduceMean", "ReduceMax"), self.choose([2, 3], [1], [3])
        return self.add("Mul", x, self.add("Sigmoid", self.add(operator, x, axes=axes)))

    def attended(self, x: str) -> str:
        weights = self.add("Softmax", self.conv(x), axis=self.choose(1, 2, 3))
        scaled = self.add("Mul", weights, self.constant(8, np.float32))
        return self.add("Add", x, scaled)

    def gathered(self, x: str) -> str:
        axis = self.choose(1, 2, 3)
        indices = self.random.permutation(self.channels if axis == 1 else SIDE)
        return self.conv(self.add("Gather", x, self.constant(indices), axis=axis), 3, pads=[1] * 4)

    def transposed(self, x: str) -> str:
        return self.normalized(
            self.conv(self.add("Transpose", x, perm=[0, 1, 3, 2]), 3, pads=[1] * 4)
        )

    def rounded(self, x: str) -> str:
        steps = self.constant(2, np.float32)
        whole = self.add(self.choose("Round", "Floor"), self.add("Mul", x, steps))
        return self.conv(self.add("Div", whole, steps))

    def masked(self, x: str) -> str:
        first = self.add("Slice", x, self.constant([0]), self.constant([1]), self.constant([1]))
        tiled = self.add(
            "Tile", self.add("Sigmoid", first), self.constant([1, self.channels, 1, 1])
        )
        return self.conv(self.add("Mul", x, tiled))

    def stacked(self, x: str) -> str:
        return self.enlarge(self.add("Concat", x, self.conv(x), axis=self.choose(2, 3)))


def draw(seed: int) -> onnx.ModelProto:
    """Takes an image, and gives a map of features and the probabilities of some classes."""
    net = _Network(seed)
    blocks: list[Callable[[str], str]] = [net.pooled, net.strided, net.padded, net.gated]
    blocks += [net.attended, net.gathered, net.transposed, net.rounded, net.masked, net.stacked]
    x = net.normalized(net.conv("image", 3, inputs=3, strides=[2, 2], pads=[1] * 4))
    for index in net.random.permutation(len(blocks)):
        x = blocks[index](x)
    features = net.conv(x)
    pooled = net.add("Flatten", net.add("GlobalAveragePool", x))
    logits = net.add("Gemm", pooled, net.normal(net.channels, 10, deviation=0.3))
    outputs = {features: [1, net.channels, SIDE, SIDE], net.add("Softmax", logits): [1, 10]}

    def port(name: str, shape: list[int]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    graph = helper.make_graph(
        net.nodes,
        "network",
        [port("image", [1, 3, IMAGE_SIDE, IMAGE_SIDE])],
        [port(name, shape) for name, shape in outputs.items()],
        net.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model)
