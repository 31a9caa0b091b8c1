"""The faults that can be planted in a .tflite file."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import ArrayLike

from bench.judges.conversions import fault
from bench.judges.conversions.fault import Fault, Kind
from bench.judges.conversions.runtimes import RefusedError
from bench.tflite import flatbuffer

# Options by name; constant inputs by position; another "operator"; or another tensor as "input".
Change = dict[Any, Any]

_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "ARG_MAX")


class _Operator:
    def __init__(self, model: flatbuffer.Model, operator: schema.OperatorT) -> None:
        code = model.operatorCodes[operator.opcodeIndex]
        self.model, self.graph = model, model.subgraphs[0]
        self.inputs, self.options = operator.inputs, operator.builtinOptions
        self.name = _NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        self.rank = len(self.graph.tensors[operator.inputs[0]].shape)

    def integers(self, position: int) -> list[int]:
        """Empty unless that input is constant."""
        tensor = self.graph.tensors[self.inputs[position]]
        if self.model.buffers[tensor.buffer].data is None:
            return []
        dtype = np.int64 if tensor.type == schema.TensorType.INT64 else np.int32
        return list(map(int, np.frombuffer(bytes(self.model.buffers[tensor.buffer].data), dtype)))

    def producer(self) -> "_Operator | None":
        makers = (each for each in self.graph.operators if self.inputs[0] in each.outputs)
        return next((_Operator(self.model, each) for each in makers), None)


def _roundings(operator: _Operator) -> Iterator[Change]:
    if operator.name.startswith("RESIZE_"):
        for corners, centers in ((False, False), (True, False), (False, True)):
            yield {"alignCorners": corners, "halfPixelCenters": centers}
    if operator.name in _POOLS:  # SAME rounds the output's size up, and VALID down
        yield {"padding": 1 - operator.options.padding}
    if operator.name in ("ROUND", "FLOOR", "CEIL"):
        yield from ({"operator": name} for name in ("ROUND", "FLOOR", "CEIL"))


def _paddings(operator: _Operator) -> Iterator[Change]:
    if operator.name in ("PAD", "PADV2", "MIRROR_PAD") and (pads := operator.integers(1)):
        pairs = list(zip(pads[::2], pads[1::2], strict=True))
        yield from ({1: other} for other in fault.other_paddings(pairs))
    if operator.name == "MIRROR_PAD":
        yield {"mode": 1 - operator.options.mode}
        yield {"operator": "PAD"}
    if operator.name in _CONVOLUTIONS + _POOLS and operator.options.strideW > 1:
        before = operator.producer()
        if before and before.name in ("PAD", "PADV2"):  # SAME puts the odd element at the end
            yield {"input": int(before.inputs[0]), "padding": schema.Padding.SAME}
    if operator.name in _CONVOLUTIONS:
        yield {"padding": 1 - operator.options.padding}


def _axes(operator: _Operator) -> Iterator[Change]:
    if operator.name in ("CONCATENATION", "GATHER"):
        written = operator.options.axis % operator.rank
        yield from ({"axis": axis} for axis in range(operator.rank) if axis != written)
    if operator.name in _REDUCTIONS and (axes := operator.integers(1)):
        yield from ({1: other} for other in fault.other_axes(axes, operator.rank))
    if operator.name == "TRANSPOSE":  # which is also how SOFTMAX gets its axis
        yield from ({1: order} for order in fault.other_permutations(operator.integers(1)))


def _replace_constant(
    model: flatbuffer.Model, operator: schema.OperatorT, position: int, value: ArrayLike
) -> None:
    """Other operators may share the tensor and its buffer."""
    tensors = model.subgraphs[0].tensors
    tensor, buffer = copy.copy(tensors[operator.inputs[position]]), schema.BufferT()
    dtype = np.int64 if tensor.type == schema.TensorType.INT64 else np.int32
    buffer.data = np.frombuffer(np.array(value, dtype).tobytes(), np.uint8)
    tensor.name, tensor.buffer = b"planted", len(model.buffers)
    operator.inputs[position] = len(tensors)
    model.buffers.append(buffer)
    tensors.append(tensor)


def _replace_operator(model: flatbuffer.Model, operator: schema.OperatorT, name: str) -> None:
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
    operator.opcodeIndex = len(model.operatorCodes)
    operator.builtinOptionsType, operator.builtinOptions = schema.BuiltinOptions.NONE, None
    model.operatorCodes.append(code)


def _with_true_shapes(model: flatbuffer.Model) -> bytes:
    """Declares the shapes that LiteRT finds, as a converter would have done."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        interpreter = Interpreter(
            model_content=flatbuffer.pack(model), experimental_op_resolver_type=resolver
        )
        interpreter.allocate_tensors()
    except (RuntimeError, ValueError) as error:
        raise RefusedError from error
    shapes = {each["index"]: each["shape"] for each in interpreter.get_tensor_details()}
    graph = model.subgraphs[0]
    for index in (index for operator in graph.operators for index in operator.outputs):
        graph.tensors[index].shape, graph.tensors[index].shapeSignature = shapes[index], None
    return flatbuffer.pack(model)


def _plant(data: bytes, index: int, change: Change) -> bytes:
    model = flatbuffer.unpack(data)
    operator = model.subgraphs[0].operators[index]
    operator.inputs = list(operator.inputs)
    for key, value in change.items():
        if isinstance(key, int):
            _replace_constant(model, operator, key, value)
        elif key == "operator":
            _replace_operator(model, operator, value)
        elif key == "input":
            operator.inputs[0] = value
        else:
            setattr(operator.builtinOptions, key, value)
    return _with_true_shapes(model)


def faults_of(data: bytes) -> Iterator[Fault]:
    """Some change nothing, and some make the file invalid."""
    model = flatbuffer.unpack(data)
    graph = model.subgraphs[0]
    makers = {Kind.ROUNDING: _roundings, Kind.PADDING: _paddings, Kind.AXIS: _axes}
    for index, each in enumerate(graph.operators):
        operator, name = _Operator(model, each), graph.tensors[each.outputs[0]].name.decode()
        for kind, changes in makers.items():
            for change in changes(operator):
                plant = partial(_plant, data, index, change)
                yield Fault(kind, name, change.get("operator", operator.name), str(change), plant)
