"""One node with the values of its inputs, and the two outside programs that can run it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from bench.zoo.cases import Array, Tensors
from bench.zoo.oracle import Oracle

Attributes = dict[str, Any]

IR_VERSION = 10

onnxruntime.set_default_logger_severity(3)  # it would warn of each deprecated attribute


class RefusedError(Exception):
    """The program that was asked does not run the node."""


def describe(name: str, array: Array) -> onnx.ValueInfoProto:
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element_type, array.shape)


@dataclass
class Node:
    operator: str
    opset: int
    inputs: list[Array | None]
    attributes: Attributes = field(default_factory=dict)
    output_count: int = 1
    domain: str = ""

    @classmethod
    def from_proto(cls, proto: onnx.NodeProto, opset: int, values: Tensors) -> "Node":
        attributes = {
            each.name: each.s.decode() if each.s else helper.get_attribute_value(each)
            for each in proto.attribute
        }
        inputs = [values[name] if name else None for name in proto.input]
        return cls(proto.op_type, opset, inputs, attributes, len(proto.output), proto.domain)

    @property
    def x(self) -> Array:
        return self.input(0)

    def input(self, index: int) -> Array:
        """An omitted input reads as an empty one."""
        array = self.inputs[index] if index < len(self.inputs) else None
        return np.zeros(0, np.float32) if array is None else array

    def with_input(self, index: int, array: Array) -> "Node":
        return replace(self, inputs=[*self.inputs[:index], array, *self.inputs[index + 1 :]])

    def with_attributes(self, **changes: object) -> "Node":
        """None removes an attribute."""
        merged = self.attributes | changes
        return replace(self, attributes={k: v for k, v in merged.items() if v is not None})

    def as_model(self, *, with_constants: bool = False) -> tuple[onnx.ModelProto, Tensors]:
        """The model and what to feed it. `with_constants` stores all inputs but the first."""
        tensors = {f"x{i}": array for i, array in enumerate(self.inputs) if array is not None}
        names = [f"x{i}" if f"x{i}" in tensors else "" for i in range(len(self.inputs))]
        while not names[-1]:
            names.pop()
        fed = {"x0": self.x} if with_constants else tensors
        outputs = [f"y{index}" for index in range(self.output_count)]
        node = helper.make_node(
            self.operator, names, outputs, domain=self.domain, **self.attributes
        )
        graph = helper.make_graph(
            [node],
            self.operator,
            [describe(name, array) for name, array in fed.items()],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(tensors[name], name) for name in tensors if name not in fed],
        )
        imports = [helper.make_opsetid("", self.opset)]
        if self.domain:
            imports.append(helper.make_opsetid(self.domain, 1))
        return helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION), fed


# What a function of DEFECTS says of a node: the right outputs; an equivalent node to ask about,
# perhaps with a conversion of its output; or None if the defect does not concern the node.
Answer = list[Array] | Node | tuple[Node, Callable[[Array], Array]] | None


@functools.lru_cache(maxsize=8)
def _oracle(model: bytes) -> Oracle:
    return Oracle(model, optimize=False)


def run_onnxruntime(node: Node) -> list[Array]:
    model, inputs = node.as_model()
    try:
        return list(_oracle(model.SerializeToString()).run(inputs).values())
    except Exception as error:  # its errors have no base class of their own
        raise RefusedError(str(error)) from error


def run_onnx_reference(node: Node) -> list[Array]:
    model, inputs = node.as_model()
    try:
        return [np.asarray(output) for output in ReferenceEvaluator(model).run(None, inputs)]
    except Exception as error:
        raise RefusedError(str(error)) from error
