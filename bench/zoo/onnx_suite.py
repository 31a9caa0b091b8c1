"""Lays out the conformance cases of the installed onnx package as golden cases."""

import argparse
import json
import shutil
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node
from onnx.backend.test.case.test_case import TestCase

from bench.zoo import cases

_DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"


def write_values(
    folder: Path, role: str, values: Iterable[Any], ports: Iterable[onnx.ValueInfoProto]
) -> None:
    """Writes each value as the message that its port's type calls for."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (value, port) in enumerate(zip(values, ports, strict=True)):
        if isinstance(value, onnx.TensorProto):
            encoded = value.SerializeToString()
        elif port.type.HasField("sequence_type"):
            encoded = numpy_helper.from_list(value, port.name).SerializeToString()
        elif port.type.HasField("optional_type"):
            encoded = numpy_helper.from_optional(value, port.name).SerializeToString()
        else:
            encoded = numpy_helper.from_array(value, port.name).SerializeToString()
        (folder / f"{role}_{index}.pb").write_bytes(encoded)


def write_node_case(source: TestCase, case: Path) -> None:
    assert source.model is not None
    assert source.data_sets is not None
    for index, (inputs, outputs) in enumerate(source.data_sets):
        write_values(cases.data_set(case, index), "input", inputs, source.model.graph.input)
        write_values(cases.data_set(case, index), "output", outputs, source.model.graph.output)
    onnx.save(source.model, cases.model_file(case))
    cases.write_settings(case, {"rtol": source.rtol, "atol": source.atol})


def collect_node_cases() -> list[TestCase]:
    """The package computes these now, and some overflow or divide by zero on purpose."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return node.collect_testcases()


def ramp_inputs(graph: onnx.GraphProto) -> cases.Tensors:
    """What ONNX's runner feeds a light model: element i of n is i / n. Open dimensions are 1."""
    constants = {tensor.name for tensor in graph.initializer}
    inputs: cases.Tensors = {}
    for value in graph.input:
        if value.name not in constants:
            shape = [dimension.dim_value or 1 for dimension in value.type.tensor_type.shape.dim]
            count = int(np.prod(shape))
            inputs[value.name] = (np.arange(count) / count).astype(np.float32).reshape(shape)
    return inputs


def write_light_case(description: Path, light: Path) -> None:
    """`description` is the data.json that names a light model and gives its tolerances."""
    settings = json.loads(description.read_text())
    model = _DATA / "light" / Path(settings["url"]).name
    graph = onnx.load(model).graph
    case = light / description.parent.name
    cases.write_tensors(cases.data_set(case), "input", ramp_inputs(graph))
    shutil.copyfile(model, cases.model_file(case))
    for index in range(len(graph.output)):
        name = f"output_{index}.pb"
        shutil.copyfile(model.with_name(f"{model.stem}_{name}"), cases.data_set(case) / name)
    cases.write_settings(case, {key: settings[key] for key in ("rtol", "atol")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for source in collect_node_cases():
        write_node_case(source, folder / "node" / source.name)
    shutil.copytree(_DATA / "simple", folder / "simple", dirs_exist_ok=True)
    for description in sorted(_DATA.glob("real/*/data.json")):
        write_light_case(description, folder / "light")


if __name__ == "__main__":
    main()
