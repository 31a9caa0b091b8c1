"""Lays out the conformance cases of the installed onnx package as golden cases."""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import onnx

from bench.zoo import cases

_DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
_READY_GROUPS = ("node", "simple", "pytorch-converted", "pytorch-operator")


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
    for group in _READY_GROUPS:
        shutil.copytree(_DATA / group, folder / group, dirs_exist_ok=True)
    for description in sorted(_DATA.glob("real/*/data.json")):
        write_light_case(description, folder / "light")


if __name__ == "__main__":
    main()
