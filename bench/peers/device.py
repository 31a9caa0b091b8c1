"""Times single OpenCL kernels beside the driver's own copy, and MatMul beside CLBlast."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.peers.contenders import run_program
from bench.peers.opencl import Device
from bench.zoo.cases import Array

_TENSORFLOW = "ai.onnx.converters.tensorflow"
_MOVED_BYTES = 32 << 20
_PRODUCTS = [(512, 512, 512), (1024, 1024, 1024), (196, 576, 96), (1, 1000, 1280)]


def one_node(operator: str, shape: list[int], *constants: Array | None) -> onnx.ModelProto:
    """The operator on one float32 input. None stands for an omitted one."""
    names = ["" if value is None else f"c{index}" for index, value in enumerate(constants)]
    domain = _TENSORFLOW if operator == "StridedSlice" else ""
    graph = helper.make_graph(
        [helper.make_node(operator, ["x", *names], ["y"], domain=domain)],
        operator,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(value, name)
            for name, value in zip(names, constants, strict=True)
            if value is not None
        ],
    )
    imports = [helper.make_opsetid("", 19), helper.make_opsetid(_TENSORFLOW, 1)]
    return helper.make_model(graph, opset_imports=imports)


def movements() -> dict[str, onnx.ModelProto]:
    """Each writes _MOVED_BYTES, in runs of 64 floats or more."""
    bounds = np.array([[-1, 8], [0, 520], [-1, 1]])
    rows = np.random.default_rng(0).permutation(32768)
    return {
        "Tile": one_node("Tile", [128, 256, 64], np.array([2, 2, 1])),
        "StridedSlice": one_node("StridedSlice", [257, 528, 64], *bounds),
        "Gather": one_node("Gather", [32768, 256], rows),
        "Resize": one_node("Resize", [1, 128, 256, 64], None, None, np.array([1, 256, 512, 64])),
    }


def kernel_ms(model: onnx.ModelProto, options: argparse.Namespace) -> float:
    """The least time of the model's steps on the device, without the transfers."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        flags = ["--backend=gpu", "--no-fallback", "--profile", "--json", "--max-seconds=0.3"]
        command = [str(options.build / "bin" / "rtbench"), str(path), f"--device={options.device}"]
        steps = json.loads(run_program([*command, *flags]))["profile"]
    return sum(float(step["ms"]) for step in steps if step["kernel"] not in ("upload", "download"))


def compare_movements(device: Device, options: argparse.Namespace) -> None:
    print(f"{'writing 32 MiB':<24}{'ms':>10}{'copy ms':>10}{'of its rate':>13}")
    for name, model in movements().items():
        rounds = [
            (kernel_ms(model, options), device.copy_ms(_MOVED_BYTES, 10))
            for _ in range(options.rounds)
        ]
        ours, copy = map(min, zip(*rounds, strict=True))
        print(f"{name:<24}{ours:>10.2f}{copy:>10.2f}{copy / ours:>13.0%}")


def compare_products(device: Device, options: argparse.Namespace) -> None:
    print(f"{'MatMul m x n x k':<24}{'GFLOP/s':>10}{'CLBlast':>10}{'ratio':>13}")
    for m, n, k in _PRODUCTS:
        model = one_node("MatMul", [m, k], np.ones((k, n), np.float32))
        rounds = [
            (kernel_ms(model, options), device.clblast_ms(m, n, k, 3))
            for _ in range(options.rounds)
        ]
        ours, theirs = (2e-6 * m * n * k / min(times) for times in zip(*rounds, strict=True))
        print(f"{f'{m} x {n} x {k}':<24}{ours:>10.1f}{theirs:>10.1f}{ours / theirs:>13.1f}")


def main() -> None:
    comparisons = {"movements": compare_movements, "products": compare_products}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=comparisons)
    options = parser.parse_args()
    device = Device(options.device)
    for name, compare in comparisons.items():
        if options.only in (None, name):
            compare(device, options)


if __name__ == "__main__":
    main()
