"""Other runtimes behind one interface, set up for float32 and the lowest latency.

An engine's constructor loads the runtime's code, so that `open` measures the model alone.
"""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from bench.zoo.cases import Array, Tensors

Run = Callable[[], list[Array]]  # copies the inputs in, computes, and copies the outputs out


class Engine(Protocol):
    def open(self, model: Path, inputs: Tensors, threads: int) -> Run: ...


class OnnxRuntime:
    def __init__(self) -> None:
        self._module = importlib.import_module("onnxruntime")

    def open(self, model: Path, inputs: Tensors, threads: int) -> Run:
        options = self._module.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # By default it rounds the activations beside a blocked DequantizeLinear to 8 bits.
        options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
        session = self._module.InferenceSession(model, options, ["CPUExecutionProvider"])
        return lambda: session.run(None, inputs)


class OpenVino:
    def __init__(self) -> None:
        self._core = importlib.import_module("openvino").Core()
        self._core.get_property("CPU", "FULL_DEVICE_NAME")  # loads the plugin

    def open(self, model: Path, inputs: Tensors, threads: int) -> Run:
        network = self._core.read_model(model)
        network.reshape({name: list(array.shape) for name, array in inputs.items()})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # no contender is pinned
        }
        request = self._core.compile_model(network, "CPU", settings).create_infer_request()
        return lambda: list(request.infer(inputs, share_inputs=True).values())


class Ncnn:
    """Reads the files that pnnx writes. They have no batch axis."""

    def __init__(self) -> None:
        self._module = importlib.import_module("ncnn")

    def open(self, model: Path, inputs: Tensors, threads: int) -> Run:
        network = self._module.Net()
        network.opt.num_threads = threads
        for feature in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
            setattr(network.opt, f"use_{feature}", False)
        if network.load_param(str(model)) or network.load_model(str(model.with_suffix(".bin"))):
            raise ValueError("it cannot load what pnnx wrote")
        (image,) = inputs.values()
        names = network.output_names()

        def run() -> list[Array]:
            with network.create_extractor() as extractor:
                extractor.input("in0", self._module.Mat(image[0]).clone())
                return [np.array(extractor.extract(name)[1])[np.newaxis] for name in names]

        return run


class LiteRt:
    """Its interpreter, which hands what it can to XNNPACK."""

    def __init__(self) -> None:
        self._module = importlib.import_module("ai_edge_litert.interpreter")

    def open(self, model: Path, inputs: Tensors, threads: int) -> Run:
        interpreter = self._module.Interpreter(str(model), num_threads=threads or None)
        ports = zip(interpreter.get_input_details(), inputs.values(), strict=True)
        feeds = [(port["index"], array) for port, array in ports]
        results = [port["index"] for port in interpreter.get_output_details()]
        for index, array in feeds:
            interpreter.resize_tensor_input(index, array.shape)
        interpreter.allocate_tensors()

        def run() -> list[Array]:
            for index, array in feeds:
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in results]

        return run


ENGINES: dict[str, Callable[[], Engine]] = {
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "ncnn": Ncnn,
    "litert": LiteRt,
}
