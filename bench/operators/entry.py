"""One line of the catalogue, and the one-node model that it stands for.

op("ReduceSum", i64(512, 512), [1], keepdims=0)
op("Conv", f32(1, 8, 64, 64), f32(1, 8, 3, 3).constant(), pads=[1] * 4)
op("Gather", f32(1000, 3), i64(50000).within(0, 1000))
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.zoo.cases import FLOAT_TOLERANCE, Array, Tensors

OPSET = 21
_IR_VERSION = 10
_HALF_TOLERANCE = 1e-2
_DEFAULT_RANGES = {"f": (-2, 2), "i": (-100, 100), "u": (0, 200), "b": (0, 2)}

Maker = Callable[[np.random.Generator], Array]


@dataclass(frozen=True)
class Operand:
    """A tensor that is drawn when its entry is timed."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    bounds: tuple[float, float] | None = None
    maker: Maker | None = None
    is_constant: bool = False

    def within(self, low: float, high: float) -> "Operand":
        """Uniform from `low` up to, and without, `high`."""
        return dataclasses.replace(self, bounds=(low, high))

    def made_by(self, maker: Maker) -> "Operand":
        """With the elements that `maker` gives, converted to this type and shape."""
        return dataclasses.replace(self, maker=maker)

    def constant(self) -> "Operand":
        """As an initializer instead of an input."""
        return dataclasses.replace(self, is_constant=True)

    def draw(self, random: np.random.Generator) -> Array:
        if self.maker:
            return np.asarray(self.maker(random), self.dtype).reshape(self.shape)
        low, high = self.bounds or _DEFAULT_RANGES[self.dtype.kind]
        if self.dtype.kind == "f":
            return np.asarray(random.uniform(low, high, self.shape), self.dtype)
        return np.asarray(random.integers(int(low), int(high), self.shape), self.dtype)

    def __str__(self) -> str:
        kind = "bool" if self.dtype.kind == "b" else f"{self.dtype.kind}{8 * self.dtype.itemsize}"
        return f"{'const ' if self.is_constant else ''}{kind}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class ElementType:
    """Called with lengths, it gives an operand."""

    dtype: np.dtype[Any]

    def __call__(self, *shape: int) -> Operand:
        return Operand(self.dtype, shape)

    def of(self, values: object) -> Array:
        """A constant of this type."""
        return np.asarray(values, self.dtype)

    @property
    def number(self) -> int:
        """As attributes such as Cast's `to` give it."""
        return helper.np_dtype_to_tensor_dtype(self.dtype)


f16, f32, f64 = (ElementType(np.dtype(f"float{bits}")) for bits in (16, 32, 64))
i8, i16, i32, i64 = (ElementType(np.dtype(f"int{bits}")) for bits in (8, 16, 32, 64))
u8, u16, u32, u64 = (ElementType(np.dtype(f"uint{bits}")) for bits in (8, 16, 32, 64))
boolean = ElementType(np.dtype(bool))

# Arrays, lists and numbers are constants: int64 or float32, unless an array says otherwise.
# None is an omitted input.
Input = Operand | Array | list[Any] | float | None


def _as_array(value: Input) -> Array:
    array = np.asarray(value)
    is_python_float = array.dtype == np.float64 and not isinstance(value, np.ndarray)
    return array.astype(np.float32) if is_python_float else array


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray) and value.size > 8:
        return str(Operand(value.dtype, value.shape, is_constant=True))
    if isinstance(value, np.ndarray):
        return _describe(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_describe, value))}]"
    if isinstance(value, onnx.TensorProto):
        return _describe(numpy_helper.to_array(value))
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else str(value)


@dataclass(frozen=True)
class Entry:
    operator: str
    inputs: tuple[Input, ...]
    attributes: dict[str, Any]
    outputs: int
    opset: int
    tolerance: float | None
    note: str

    def with_attributes(self, more: Mapping[str, object]) -> "Entry":
        return dataclasses.replace(self, attributes={**self.attributes, **more})

    @property
    def name(self) -> str:
        attributes = (f"{key}={_describe(value)}" for key, value in self.attributes.items())
        outputs = f"{self.outputs} outputs" if self.outputs > 1 else ""
        words = [self.operator, *map(_describe, self.inputs), *attributes, outputs, self.note]
        return " ".join(filter(None, words))

    @property
    def output_names(self) -> list[str]:
        return [f"y{index}" for index in range(self.outputs)]

    def tolerance_of(self, output: Array) -> float:
        """For floats, a fraction of the largest magnitude. For integers, a difference."""
        if self.tolerance is not None:
            return self.tolerance
        if output.dtype.kind != "f":
            return 0
        return _HALF_TOLERANCE if output.dtype == np.float16 else FLOAT_TOLERANCE

    def build(self) -> tuple[onnx.ModelProto, Tensors]:
        """The model and its inputs, which are the same every time."""
        random = np.random.default_rng(0)
        names = ["" if value is None else f"x{index}" for index, value in enumerate(self.inputs)]
        fed: Tensors = {}
        constants: Tensors = {}
        for name, value in zip(names, self.inputs, strict=True):
            if isinstance(value, Operand):
                (constants if value.is_constant else fed)[name] = value.draw(random)
            elif value is not None:
                constants[name] = _as_array(value)
        domain, _, operator = self.operator.rpartition(".")
        node = helper.make_node(
            operator, names, self.output_names, domain=domain, **self.attributes
        )
        graph = helper.make_graph(
            [node],
            operator,
            [
                helper.make_tensor_value_info(name, ElementType(array.dtype).number, array.shape)
                for name, array in fed.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in self.output_names],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        versions = {domain: 1} | {"": self.opset}
        opsets = [helper.make_opsetid(*version) for version in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION), fed


def op(
    operator: str,
    *inputs: Input,
    outputs: int = 1,
    opset: int = OPSET,
    tolerance: float | None = None,
    note: str = "",
    **attributes: object,
) -> Entry:
    """`operator` may begin with a domain. `note` tells apart entries that differ only in values."""
    return Entry(operator, inputs, attributes, outputs, opset, tolerance, note)
