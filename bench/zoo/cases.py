"""Golden cases on disk: the model, test_data_set_N/{input,output}_N.pb and data.json."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

Array = NDArray[Any]
Tensors = dict[str, Array]  # by name, in the graph's order

FLOAT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Contents:
    """What a recipe hands back once it has written the model."""

    inputs: list[Tensors]
    weights: str  # where they come from, for the reader
    tolerance: float = FLOAT_TOLERANCE  # as a fraction of each output's largest magnitude
    optimize: bool = True  # whether ONNX Runtime may rewrite the graph for the expected outputs


def model_file(case: Path) -> Path:
    """model.onnx, unless the case has a model.tflite."""
    tflite = case / "model.tflite"
    return tflite if tflite.exists() else case / "model.onnx"


def data_set(case: Path, index: int = 0) -> Path:
    return case / f"test_data_set_{index}"


def data_sets(case: Path) -> list[Path]:
    return sorted(case.glob("test_data_set_*"))


def write_tensors(folder: Path, role: str, tensors: Tensors) -> None:
    """Writes `input_N.pb` or `output_N.pb`, as `role` says."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, array) in enumerate(tensors.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{role}_{index}.pb")


def read_tensors(folder: Path, role: str) -> Tensors:
    tensors: Tensors = {}
    while (path := folder / f"{role}_{len(tensors)}.pb").exists():
        proto = onnx.load_tensor(path)
        tensors[proto.name or path.stem] = numpy_helper.to_array(proto).copy()
    return tensors


def largest_magnitude(arrays: Iterable[Array]) -> float:
    floats = (array for array in arrays if array.dtype.kind == "f")
    return max((float(np.abs(array).max(initial=0)) for array in floats), default=0.0)


def write_settings(case: Path, settings: dict[str, float]) -> None:
    (case / "data.json").write_text(json.dumps(settings) + "\n")


def read_settings(case: Path) -> dict[str, float]:
    return dict(json.loads((case / "data.json").read_text()))


def read_tolerance(case: Path) -> float:
    return float(read_settings(case)["atol_of_largest"])
