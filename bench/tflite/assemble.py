"""Builds a .tflite file operator by operator, for what the converter cannot write."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from bench.tflite import flatbuffer
from bench.zoo.cases import Array

ABSENT = -1  # an optional input that is left out


@dataclass(frozen=True)
class Spec:
    """A tensor's shape and type. A scale of 0 means that it is not quantized."""

    shape: Sequence[int]
    dtype: Any = np.float32
    scale: float = 0
    zero_point: int = 0


def options(kind: str, **fields: object) -> object:
    """The schema's table `kind`Options."""
    return getattr(schema, f"{kind}OptionsT")(**fields)


class Graph:
    """A subgraph, whose tensors are their indices. One with no parent begins a new model."""

    def __init__(self, parent: "Graph | None" = None) -> None:
        self.model: flatbuffer.Model = (
            parent.model
            if parent
            else schema.ModelT(
                version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
            )
        )
        self.index = len(self.model.subgraphs)
        self._graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self._graph.name = f"graph_{self.index}"
        self.model.subgraphs.append(self._graph)

    def _tensor(self, name: str, spec: Spec, **fields: object) -> int:
        kind = getattr(schema.TensorType, np.dtype(spec.dtype).name.upper())
        tensor = schema.TensorT(
            shape=list(spec.shape), type=kind, name=name, hasRank=True, **fields
        )
        if spec.scale:
            tensor.quantization = schema.QuantizationParametersT(
                scale=[spec.scale], zeroPoint=[spec.zero_point]
            )
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def _numbered(self, stem: str) -> str:
        return f"{stem.lower()}_{self.index}_{len(self._graph.tensors)}"

    def input(self, name: str, spec: Spec) -> int:
        index = self._tensor(name, spec)
        self._graph.inputs.append(index)
        return index

    def constant(self, array: Array, scale: float = 0, zero_point: int = 0) -> int:
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        spec = Spec(array.shape, array.dtype, scale, zero_point)
        return self._tensor(self._numbered("constant"), spec, buffer=len(self.model.buffers) - 1)

    def quantized_rows(self, values: Array, scales: Array, bits: int = 8) -> int:
        """A matrix with a scale for each row or, if `scales` is a matrix, for each block."""
        stored = values.astype(np.int8)
        if bits == 4:
            stored = stored[:, 0::2] & 15 | stored[:, 1::2] << 4
        parameters = schema.QuantizationParametersT()
        if scales.ndim == 1:
            parameters.scale, parameters.zeroPoint = scales, [0] * len(scales)
        else:
            parameters.detailsType = schema.QuantizationDetails.BlockwiseQuantization
            parameters.details = schema.BlockwiseQuantizationT(
                scales=self.constant(scales.astype(np.float16)),
                zeroPoints=ABSENT,
                blockSize=values.shape[1] // scales.shape[1],
            )
        index = self.constant(stored)
        tensor = self._graph.tensors[index]
        tensor.shape, tensor.quantization = list(values.shape), parameters
        tensor.type = getattr(schema.TensorType, f"INT{bits}")
        return index

    def integers(self, *values: int) -> int:
        return self.constant(np.array(values, np.int32))

    def variable(self, *shape: int) -> int:
        return self._tensor(self._numbered("state"), Spec(shape), isVariable=True)

    def _operator(
        self, code: schema.OperatorCodeT, stem: str, inputs: Sequence[int], results: Sequence[Spec]
    ) -> schema.OperatorT:
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        self.model.operatorCodes.append(code)
        outputs = [self._tensor(self._numbered(stem), spec) for spec in results]
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes) - 1, inputs=list(inputs), outputs=outputs
        )
        self._graph.operators.append(operator)
        return operator

    def builtin(
        self, name: str, inputs: Sequence[int], results: Sequence[Spec], table: object = None
    ) -> list[int]:
        code = schema.OperatorCodeT(builtinCode=getattr(schema.BuiltinOperator, name))
        operator = self._operator(code, name, inputs, results)
        kind = type(table).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, kind):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = table
        elif table is not None:
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            operator.builtinOptions2 = table
        return list(operator.outputs)

    def custom(
        self,
        name: str,
        inputs: Sequence[int],
        results: Sequence[Spec],
        data: bytes,
        version: int = 1,
    ) -> list[int]:
        code = schema.OperatorCodeT(
            builtinCode=schema.BuiltinOperator.CUSTOM, customCode=name, version=version
        )
        operator = self._operator(code, name, inputs, results)
        operator.customOptions = np.frombuffer(data, np.uint8)
        return list(operator.outputs)

    def output(self, tensors: Sequence[int]) -> None:
        self._graph.outputs += tensors

    def file(self) -> bytes:
        return flatbuffer.pack(self.model)
