"""The faults that can be planted in an ONNX file."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.judges.conversions import fault
from bench.judges.conversions.fault import Fault, Kind

# Attributes by name, where None removes one; constant inputs by position; or another "operator".
Change = dict[Any, Any]

_WINDOWS = ("Conv", "FusedConv", "QLinearConv", "MaxPool", "AveragePool")
_DEFAULT_AXES = {"Softmax": -1, "LogSoftmax": -1, "Concat": 0, "Gather": 0, "ArgMax": 0}
_COORDINATES = ("half_pixel", "align_corners", "asymmetric")
_NEAREST_MODES = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
_USUAL_RANK = 4  # where shape inference cannot tell


class _Node:
    def __init__(
        self, proto: onnx.NodeProto, constants: dict[str, onnx.TensorProto], ranks: dict[str, int]
    ) -> None:
        self.operator = proto.op_type
        self.attributes = {each.name: helper.get_attribute_value(each) for each in proto.attribute}
        self.operands = [constants.get(name) for name in proto.input]
        self.rank = ranks.get(proto.input[0], _USUAL_RANK)

    def setting(self, name: str, position: int) -> tuple[str | int, list[int]]:
        """Integers that are an attribute or a constant input, and where they are."""
        operand = self.operands[position] if position < len(self.operands) else None
        if operand is None:
            return name, list(self.attributes.get(name, []))
        return position, numpy_helper.to_array(operand).reshape(-1).tolist()


def _other_pads(pads: list[int]) -> Iterator[list[int]]:
    half = len(pads) // 2
    for moved in (
        fault.other_paddings(list(zip(pads[:half], pads[half:], strict=True))) if pads else ()
    ):
        yield [before for before, _ in moved] + [after for _, after in moved]


def _roundings(node: _Node) -> Iterator[Change]:
    if node.operator == "Resize":
        yield from ({"coordinate_transformation_mode": mode} for mode in _COORDINATES)
        if node.attributes.get("mode", b"nearest") == b"nearest":
            yield from ({"nearest_mode": mode} for mode in _NEAREST_MODES)
    if node.operator in ("MaxPool", "AveragePool"):
        yield {"ceil_mode": 1 - node.attributes.get("ceil_mode", 0)}
    if node.operator in ("Round", "Floor", "Ceil"):
        yield from ({"operator": name} for name in ("Round", "Floor", "Ceil"))


def _paddings(node: _Node) -> Iterator[Change]:
    if node.operator in _WINDOWS:
        yield from ({"pads": pads} for pads in _other_pads(node.attributes.get("pads", [])))
        if max(node.attributes.get("strides", [1])) > 1:
            yield from ({"auto_pad": side, "pads": None} for side in ("SAME_UPPER", "SAME_LOWER"))
    if node.operator == "Pad":
        place, pads = node.setting("pads", 1)
        yield from ({place: other} for other in _other_pads(pads))
        yield from ({"mode": mode} for mode in ("constant", "reflect", "edge"))


def _axes(node: _Node) -> Iterator[Change]:
    if node.operator in _DEFAULT_AXES:
        written = node.attributes.get("axis", _DEFAULT_AXES[node.operator]) % max(node.rank, 1)
        yield from ({"axis": axis} for axis in range(node.rank) if axis != written)
    if node.operator.startswith("Reduce"):
        place, axes = node.setting("axes", 1)
        yield from ({place: other} for other in fault.other_axes(axes, node.rank) if other)
    if node.operator == "Transpose":
        yield from ({"perm": order} for order in fault.other_permutations(node.attributes["perm"]))


def _plant(data: bytes, index: int, change: Change) -> bytes:
    """Leaves no declared shape that the change could contradict."""
    model = onnx.load_from_string(data)
    node = model.graph.node[index]
    for key, value in change.items():
        if isinstance(key, int):
            node.input[key] = "planted"
            model.graph.initializer.append(numpy_helper.from_array(np.array(value), "planted"))
        elif key == "operator":
            node.op_type = value
        else:
            others = [each for each in node.attribute if each.name != key]
            del node.attribute[:]
            node.attribute.extend(
                others if value is None else [*others, helper.make_attribute(key, value)]
            )
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def faults_of(data: bytes) -> Iterator[Fault]:
    """Some change nothing, and some make the file invalid."""
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(data)).graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {
        node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"
    }
    types = {value.name: value.type.tensor_type for value in (*graph.input, *graph.value_info)}
    ranks = {name: len(each.shape.dim) for name, each in types.items() if each.HasField("shape")}
    makers = {Kind.ROUNDING: _roundings, Kind.PADDING: _paddings, Kind.AXIS: _axes}
    for index, proto in enumerate(graph.node):
        for kind, changes in makers.items() if proto.input else ():
            for change in changes(_Node(proto, constants, ranks)):
                operator = change.get("operator", proto.op_type)
                plant = partial(_plant, data, index, change)
                yield Fault(kind, proto.name or proto.output[0], operator, str(change), plant)
