"""Writes stylizer.onnx, the model of docs/checking.md: right in float32, and wrong in half.

It has the form of a small style-transfer network, with seeded weights. As in many exported ones,
instance normalization is written out, and its squares pass half precision's 65504.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

SIDE = 64
CHANNELS = 8


class Network:
    """Nodes in order. Each is named for its output."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def constant(self, name: str, value: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
        return name

    def add(self, operator: str, name: str, *inputs: str, **attributes: list[int]) -> str:
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        self.nodes.append(node)
        return name

    def convolve(self, name: str, x: str, channels: tuple[int, int], gain: float = 1.4) -> str:
        inputs, outputs = channels
        weights = self.random.normal(0, gain / np.sqrt(9 * inputs), (outputs, inputs, 3, 3))
        return self.add("Conv", name, x, self.constant(f"{name}.weight", weights), pads=[1] * 4)

    def layer(self, name: str, x: str, inputs: int = CHANNELS, gain: float = 1.4) -> str:
        return self.add(
            "Relu", f"{name}/relu", self.convolve(f"{name}/conv", x, (inputs, CHANNELS), gain)
        )

    def normalize(self, name: str, x: str) -> str:
        centred = self.add(
            "Sub", f"{name}/centred", x, self.add("ReduceMean", f"{name}/mean", x, axes=[2, 3])
        )
        squares = self.add("Mul", f"{name}/square", centred, centred)
        variance = self.add("ReduceMean", f"{name}/variance", squares, axes=[2, 3])
        padded = self.add("Add", f"{name}/padded", variance, self.constant(f"{name}.epsilon", 1e-5))
        return self.add(
            "Div", f"{name}/out", centred, self.add("Sqrt", f"{name}/deviation", padded)
        )


def main() -> None:
    network = Network()
    x = network.layer("stem", "image", inputs=3, gain=200)
    for name in ("encode1", "encode2", "encode3"):
        x = network.layer(name, x, gain=1.7)
    x = network.normalize("norm", x)
    for name in ("decode1", "decode2", "decode3"):
        x = network.layer(name, x)
    network.convolve("styled", x, (CHANNELS, 3))

    image, styled = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3, SIDE, SIDE])
        for name in ("image", "styled")
    )
    graph = helper.make_graph(network.nodes, "stylizer", [image], [styled], network.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("stylizer.onnx"))


if __name__ == "__main__":
    main()
