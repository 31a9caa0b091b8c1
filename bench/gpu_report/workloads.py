"""The report's models. As a program, prints those of some that the zoo must still build."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from bench.gpu_report.limits import DIRECT_RESNET, FLOAT_MOBILENET, INT8_MOBILENET, OPERATORS
from bench.peers.device import movements, one_node

_ZOO = (FLOAT_MOBILENET, "resnet18", DIRECT_RESNET, "minilm", INT8_MOBILENET)
_GROUPS = {
    "all": (*_ZOO, "detector", *OPERATORS),
    "sample": ("layers", *OPERATORS),
    "operators": OPERATORS,
}
_LAYERS = """
<ir_version: 10, opset_import: ["" : 19]>
layers (float[1, 32, 56, 56] x) => (float[1, 64, 28, 28] y) {
    a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, dense, bias)
    b = Relu(a)
    c = Conv <pads = [1, 1, 1, 1], group = 64> (b, depthwise, bias)
    d = Conv(c, pointwise, bias)
    y = Add(d, b)
}
"""
_LAYER_WEIGHTS = {
    "dense": (64, 32, 3, 3),
    "depthwise": (64, 1, 3, 3),
    "pointwise": (64, 64, 1, 1),
    "bias": (64,),
}


@dataclass(frozen=True)
class Workload:
    name: str
    precision: str
    arguments: tuple[str, ...]  # rtbench's


def small_models() -> dict[str, onnx.ModelProto]:
    random = np.random.default_rng(0)
    layers = onnx.parser.parse_model(_LAYERS)
    for name, shape in _LAYER_WEIGHTS.items():
        weights = random.random(shape, np.float32)
        layers.graph.initializer.append(numpy_helper.from_array(weights, name))
    add = one_node("Add", [56, 56, 64], random.random((56, 56, 64), np.float32))
    moving = dict(zip(OPERATORS[1:], movements().values(), strict=True))
    return {"layers": layers, "add": add, **moving}


def expand(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(each for name in names for each in _GROUPS.get(name, [name])))


def zoo_case(name: str, zoo: Path) -> Path | None:
    if name in ("layers", "detector", *OPERATORS):
        return None
    return zoo / name.removesuffix("-direct")


def arguments_of(name: str, zoo: Path, folder: Path) -> list[str]:
    if case := zoo_case(name, zoo):
        flags = ["--no-winograd"] if name.endswith("-direct") else []
        return [str(case / "model.onnx"), f"--inputs={case / 'test_data_set_0'}", *flags]
    if name == "detector":
        return ["examples/detector/detector.onnx"]
    onnx.save(small_models()[name], folder / f"{name}.onnx")
    return [str(folder / f"{name}.onnx")]


def workloads(
    names: Sequence[str], precisions: Sequence[str], zoo: Path, folder: Path
) -> list[Workload]:
    """The small models are written into the folder. Single operators are only run in fp32."""
    chosen = []
    for name in expand(names):
        arguments = (*arguments_of(name, zoo, folder), "--no-fallback")
        if "fp32" in precisions:
            chosen.append(Workload(name, "fp32", arguments))
        if "fp16" in precisions and name not in (*OPERATORS, INT8_MOBILENET):
            half = (*arguments, "--precision=fp16", "--half-arithmetic")
            chosen.append(Workload(name, "fp16", half))
    return chosen


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--zoo", type=Path, default=Path("build/zoo"))
    parser.add_argument(
        "--models",
        nargs="+",
        default=["all"],
        help=f"the zoo's, with -direct for no Winograd; detector; layers; {', '.join(_GROUPS)}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    options = parser.parse_args()
    cases = {zoo_case(name, options.zoo) for name in expand(options.models)}
    print(*sorted(case.name for case in cases if case and not (case / "model.onnx").exists()))


if __name__ == "__main__":
    main()
