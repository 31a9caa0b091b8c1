"""Shows how the time to load, plan and bind grows with the length of a chain of nodes."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LENGTHS = (10_000, 100_000)
ROUNDS = 5

# Each chain repeats these operators. Those with a second input take a constant of their own.
CHAINS = {
    "elementwise": (("Relu", None), ("Add", (8,)), ("Tanh", None)),
    "layers": (("MatMul", (8, 8)), ("Add", (8,)), ("Softmax", None)),
    "views": (("Identity", None), ("Transpose", None)),
}


def write_chain(path: Path, name: str, length: int) -> None:
    nodes, constants = [], []
    for index in range(length):
        operator, shape = CHAINS[name][index % len(CHAINS[name])]
        inputs = [f"v{index}"]
        if shape:
            inputs.append(f"c{index}")
            constants.append(numpy_helper.from_array(np.full(shape, 0.1, np.float32), inputs[1]))
        nodes.append(helper.make_node(operator, inputs, [f"v{index + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"v{index}", TensorProto.FLOAT, [8, 8])
        for index in (0, length)
    )
    graph = helper.make_graph(nodes, name, [first], [last], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def load_milliseconds(rtbench: Path, model: Path, backend: str) -> float:
    flags = [f"--backend={backend}", "--threads=1", "--runs=1", "--warmup=0", "--json"]
    report = subprocess.run([rtbench, model, *flags], check=True, stdout=subprocess.PIPE)
    return float(json.loads(report.stdout)["load_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--backend", default="cpu")
    arguments = parser.parse_args()

    print(f"{'chain':12}" + "".join(f"{length:>12,} nodes" for length in LENGTHS) + "   ratio")
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder) / f"{length}.onnx" for length in LENGTHS]
        for name in CHAINS:
            for model, length in zip(models, LENGTHS, strict=True):
                write_chain(model, name, length)
            rtbench = arguments.build / "bin/rtbench"
            rounds = [
                [load_milliseconds(rtbench, model, arguments.backend) for model in models]
                for _ in range(ROUNDS)
            ]
            short, long = np.min(rounds, axis=0)
            print(f"{name:12}{short:15.1f} ms{long:15.1f} ms{long / short:8.1f}")


if __name__ == "__main__":
    main()
