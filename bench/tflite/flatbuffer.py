"""Reads, edits and writes .tflite files through the schema's object API, which LiteRT ships."""

import copy
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

Model = Any  # schema.ModelT, which has no annotations

_ALIGNMENT = 16
_WEIGHT_ZERO_POINT = 121  # off the middle, as the older form's weights are


def unpack(data: bytes) -> Model:
    return schema.ModelT.InitFromPackedBuf(data, 0)


def pack(model: Model) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def pack_with_buffers_behind(model: Model) -> bytes:
    """Stores the weights and custom options past the FlatBuffer, as a file of over 2 GB does."""
    model = copy.deepcopy(model)
    moved = [(item, "data", "offset", "size") for item in model.buffers]
    moved += [
        (operator, "customOptions", "largeCustomOptionsOffset", "largeCustomOptionsSize")
        for graph in model.subgraphs
        for operator in graph.operators
    ]
    moved = [entry for entry in moved if getattr(entry[0], entry[1]) is not None]
    contents = [bytes(getattr(item, field)) for item, field, _, _ in moved]
    for (item, field, offset, size), content in zip(moved, contents, strict=True):
        setattr(item, field, None)
        setattr(item, offset, 1)  # a field that is 0 would take no room
        setattr(item, size, len(content))
    start = len(pack(model))
    behind = b""
    for (item, _, offset, _), content in zip(moved, contents, strict=True):
        behind += bytes(-(start + len(behind)) % _ALIGNMENT)
        setattr(item, offset, start + len(behind))
        behind += content
    return pack(model) + behind


def _kept(items: list[Any], used: set[int]) -> tuple[list[Any], dict[int, int]]:
    """Copies of the used items, and the new index of each."""
    order = sorted(used)
    return [copy.copy(items[old]) for old in order], {old: new for new, old in enumerate(order)}


def extract(model: Model, outputs: Sequence[int], cuts: Sequence[int] = ()) -> Model:
    """The part of a model of one subgraph that computes some tensors. The `cuts` become inputs."""
    (whole,) = model.subgraphs
    needed = set(outputs)
    operators: list[schema.OperatorT] = []
    for operator in reversed(whole.operators):
        if (needed - set(cuts)).intersection(operator.outputs):
            needed.update(operator.inputs, operator.outputs)
            operators.insert(0, copy.copy(operator))

    part, graph = schema.ModelT(), schema.SubGraphT()
    part.version, part.subgraphs = model.version, [graph]
    graph.name, graph.operators = whole.name, operators
    graph.tensors, tensor_at = _kept(whole.tensors, needed - {-1})
    tensor_at[-1] = -1
    part.buffers, buffer_at = _kept(model.buffers, {0} | {item.buffer for item in graph.tensors})
    part.operatorCodes, code_at = _kept(model.operatorCodes, {op.opcodeIndex for op in operators})
    graph.inputs = [tensor_at[index] for index in [*whole.inputs, *cuts] if index in needed]
    graph.outputs = [tensor_at[index] for index in outputs]
    for tensor in graph.tensors:
        tensor.buffer = buffer_at[tensor.buffer]
    for operator in operators:
        operator.opcodeIndex = code_at[operator.opcodeIndex]
        operator.inputs = [tensor_at[index] for index in operator.inputs]
        operator.outputs = [tensor_at[index] for index in operator.outputs]
    return part


def to_uint8(model: Model) -> None:
    """Turns a model that has one int8 scale for each tensor into the older uint8 form."""
    originals = [buffer.data for buffer in model.buffers]  # tensors may share a buffer
    for tensor in model.subgraphs[0].tensors:
        if tensor.type != schema.TensorType.INT8:
            continue
        (zero_point,) = tensor.quantization.zeroPoint
        shift = 128
        if originals[tensor.buffer] is not None:
            shift = _WEIGHT_ZERO_POINT if zero_point == 0 else shift
            values = originals[tensor.buffer].view(np.int8).astype(np.int32) + shift
            model.buffers[tensor.buffer].data = values.clip(0, 255).astype(np.uint8)
        tensor.type = schema.TensorType.UINT8
        tensor.quantization.zeroPoint = [zero_point + shift]
    for code in model.operatorCodes:
        code.version = 1
