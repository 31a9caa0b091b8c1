"""Runs a .tflite file on LiteRT, the oracle."""

import contextlib
import enum

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

from bench.tflite import flatbuffer
from bench.zoo.cases import Array, Tensors

DETECTION_OPERATOR = "TFLite_Detection_PostProcess"


class Kernels(enum.Enum):
    """LiteRT's two kernel sets. What the delegate refuses runs on the optimized built-in ones."""

    XNNPACK = OpResolverType.AUTO
    REFERENCE = OpResolverType.BUILTIN_REF


def _detectors(data: bytes) -> list[tuple[list[int], int]]:
    """The outputs of each detection operator, and the rows that one detection takes."""
    if DETECTION_OPERATOR.encode() not in data:
        return []
    model, found = flatbuffer.unpack(data), []
    for operator in model.subgraphs[0].operators:
        if model.operatorCodes[operator.opcodeIndex].customCode == DETECTION_OPERATOR.encode():
            options = flexbuffers.Loads(bytes(operator.customOptions))
            if not options.get("use_regular_nms"):
                found.append(
                    (list(map(int, operator.outputs)), options["max_classes_per_detection"])
                )
    return found


class Session:
    """One interpreter. Its variable tensors begin each run at zero, unless they carry over."""

    def __init__(self, model: bytes, kernels: Kernels, carries_variables: bool = False) -> None:
        self._carries_variables = carries_variables
        self._interpreter = Interpreter(
            model_content=model, num_threads=1, experimental_op_resolver_type=kernels.value
        )
        self._interpreter.allocate_tensors()
        self._detectors = _detectors(model)
        self.inputs = self._interpreter.get_input_details()
        self.outputs = self._interpreter.get_output_details()

    @property
    def is_quantized(self) -> bool:
        tensors = self._interpreter.get_tensor_details()
        return any(tensor["quantization_parameters"]["scales"].size for tensor in tensors)

    def quantized(self, reals: Tensors) -> Tensors:
        """The model's inputs, in its order and types, from real values by name."""
        inputs = {}
        for port in self.inputs:
            name = port["name"]  # a signature's inputs are named KEY_INPUT:0
            (key,) = (key for key in reals if name == key or name.endswith(f"_{key}:0"))
            inputs[name] = quantize(reals[key], port["dtype"], *port["quantization"])
        return inputs

    def run(self, inputs: Tensors) -> Tensors:
        pairs = list(zip(self._interpreter.get_input_details(), inputs.values(), strict=True))
        if any(tuple(port["shape"]) != array.shape for port, array in pairs):
            for port, array in pairs:
                self._interpreter.resize_tensor_input(port["index"], array.shape, strict=True)
            self._interpreter.allocate_tensors()
        for port, array in pairs:
            self._interpreter.set_tensor(port["index"], array)
        if not self._carries_variables:
            self._interpreter.reset_all_variables()
        self._interpreter.invoke()
        self._clear_unused_detections()
        outputs = {port["name"]: self._read(port["index"]) for port in self.outputs}
        assert len(outputs) == len(self.outputs), "two outputs share a name"
        return outputs

    def _clear_unused_detections(self) -> None:
        """Fast suppression leaves the rows past its count as they were in LiteRT's arena."""
        for (*results, count), rows_each in self._detectors:
            used = int(self._read(count)[0]) * rows_each
            for index in results:
                self._interpreter.tensor(index)()[:, used:] = 0

    def _read(self, index: int) -> Array:
        return np.asarray(self._interpreter.get_tensor(index))


def kernels_for(model: bytes, reals: Tensors) -> tuple[Kernels, ...]:
    """The kernel sets that can run a model."""
    able = []
    for kernels in Kernels:
        with contextlib.suppress(RuntimeError, ValueError):
            session = Session(model, kernels)
            session.run(session.quantized(reals))
            able.append(kernels)
    return tuple(able)


def quantize(reals: Array, dtype: type, scale: float, zero_point: int) -> Array:
    """A scale of 0 means that the tensor is not quantized."""
    if scale == 0:
        return reals.astype(dtype)
    limits = np.iinfo(dtype)
    steps = np.round(reals / scale) + zero_point
    return np.asarray(steps.clip(limits.min, limits.max)).astype(dtype)


def distance(first: Array, second: Array) -> float:
    """The largest difference: in steps, or for floats as a share of `second`'s magnitude."""
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return np.inf
    differing = first != second
    if not differing.any():
        return 0.0
    largest = float(np.abs(first[differing].astype(np.complex128) - second[differing]).max())
    if second.dtype.kind not in "fc":
        return largest
    magnitude = float(np.abs(second).max())
    return largest / magnitude if magnitude > 0 and np.isfinite(largest) else np.inf
