"""A case in the making, and how it is written with LiteRT's outputs."""

import shutil
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.tflite import litert
from bench.zoo import cases
from bench.zoo.cases import Array, Tensors


@dataclass(frozen=True)
class Case:
    name: str
    model: bytes
    inputs: list[Tensors]  # real values by name, for each data set; quantized on writing
    group: str = "small"  # or "full-size", or "single/FORM" for one operator
    outputs: list[Tensors] | None = None  # for a model that LiteRT cannot run
    source: bytes | None = None  # the ONNX file that the model was converted from
    carries_variables: bool = False  # from one data set to the next


Recipe = Callable[[], Iterator[Case]]


class Draw:
    """Random values that depend only on a name."""

    def __init__(self, name: str) -> None:
        self.generator = np.random.default_rng(zlib.crc32(name.encode()))

    def normal(self, *shape: int, deviation: float = 1) -> Array:
        return self.generator.normal(0, deviation, shape).astype(np.float32)

    def uniform(self, low: float, high: float, *shape: int) -> Array:
        return self.generator.uniform(low, high, shape).astype(np.float32)

    def integers(self, low: int, high: int, *shape: int) -> Array:
        return self.generator.integers(low, high, shape, np.int32)

    def weights(self, *shape: int) -> Array:
        """For TensorFlow's order, in which the outputs are the last axis."""
        return self.normal(*shape, deviation=np.prod(shape[:-1]) ** -0.5)


def _run(case: Case) -> tuple[list[Tensors], list[Tensors], dict[str, float]]:
    """The inputs, the outputs of LiteRT's default kernels, and the tolerances.

    Floats may be 1e-3 off, quantized values one step, and other integers not at all. A quantized
    model may also be as far off as LiteRT's reference kernels are.
    """
    settings = {"rtol": 0, "atol_of_largest": cases.FLOAT_TOLERANCE, "integer_steps": 0}
    if case.outputs:
        return case.inputs, case.outputs, settings
    kernels = litert.kernels_for(case.model, case.inputs[0])
    assert kernels, f"LiteRT cannot run {case.name}"
    oracle = litert.Session(case.model, kernels[0], case.carries_variables)
    inputs = [oracle.quantized(reals) for reals in case.inputs]
    outputs = [oracle.run(tensors) for tensors in inputs]
    gaps: list[tuple[bool, float]] = []
    if oracle.is_quantized and len(kernels) > 1:
        other = litert.Session(case.model, kernels[1], case.carries_variables)
        for tensors, expected in zip(inputs, outputs, strict=True):
            pairs = zip(other.run(tensors).values(), expected.values(), strict=True)
            gaps += [(pair[1].dtype.kind == "f", litert.distance(*pair)) for pair in pairs]
    step = int(any(port["quantization"][0] for port in oracle.outputs))
    settings["integer_steps"] = max([step, *(gap for is_float, gap in gaps if not is_float)])
    settings["atol_of_largest"] += max((gap for is_float, gap in gaps if is_float), default=0)
    return inputs, outputs, settings


def write(case: Case, folder: Path) -> None:
    inputs, outputs, settings = _run(case)
    shutil.rmtree(folder, ignore_errors=True)
    for index, (given, expected) in enumerate(zip(inputs, outputs, strict=True)):
        cases.write_tensors(cases.data_set(folder, index), "input", given)
        cases.write_tensors(cases.data_set(folder, index), "output", expected)
    if case.carries_variables:
        settings["carries_variables"] = True
    cases.write_settings(folder, settings)
    if case.source:
        (folder / "source.onnx").write_bytes(case.source)
    (folder / "model.tflite").write_bytes(case.model)
