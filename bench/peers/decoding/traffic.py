"""The bytes that one token must read."""

import math
from collections.abc import Iterator
from pathlib import Path

import onnx

from bench.peers.decoding import inputs

_PRODUCTS = {"MatMul", "Gemm", "MatMulInteger", "MatMulNBits"}


def _nodes_of_a_token(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """A merged decoder takes an If's first branch once it has a cache."""
    for node in graph.node:
        if node.op_type == "If":
            yield from _nodes_of_a_token(onnx.helper.get_node_attr_value(node, "then_branch"))
        else:
            yield node


def weight_bytes(graph: onnx.GraphProto) -> int:
    """The constants of the matrix products, as stored. A table that is only looked up is not."""
    nodes = list(_nodes_of_a_token(graph))
    origins = {node.output[0]: node.input[0] for node in nodes if node.op_type == "Transpose"}
    operands = (name for node in nodes if node.op_type in _PRODUCTS for name in node.input)
    read = {origins.get(name, name) for name in operands}
    return sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in graph.initializer
        if tensor.name in read
    )


def cache_bytes(case: Path, length: int, *, is_half: bool) -> int:
    """The cache of `length` positions, and an encoder's keys and values."""
    features = sum(array[:, :, 0].size for array in inputs.growing_caches(case).values())
    fixed = inputs.fixed_inputs(case)
    encoder = sum(fixed[name].nbytes for name in fixed if name.startswith("past_key_values."))
    return features * length * (2 if is_half else 4) + encoder
