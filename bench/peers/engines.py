"""Other runtimes behind one interface, set up for float32 and the lowest latency.

An engine's constructor loads the runtime's code, so that `open` measures the model alone.
"""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from bench.zoo import catalog
from bench.zoo.cases import Array, Tensors

if TYPE_CHECKING:
    import torch

_Forward = Callable[[], "torch.Tensor"]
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


class TorchCuda:
    """PyTorch on an NVIDIA GPU, without TF32. It runs the module that the zoo's file came from."""

    def __init__(self, replays_graph: bool) -> None:
        self._replays_graph = replays_graph
        self._vision = importlib.import_module("bench.zoo.vision")
        self._torch = importlib.import_module("torch")
        self._torch.backends.cudnn.allow_tf32 = False
        self._torch.backends.cudnn.benchmark = True

    def open(self, model: Path, inputs: Tensors, threads: int) -> Run:
        self._torch.set_num_threads(threads)
        module = self._vision.module_of(catalog.MODELS[model.parent.name]).cuda()
        module.requires_grad_(False)
        (image,) = map(self._torch.from_numpy, inputs.values())
        on_device = image.cuda()

        def forward() -> "torch.Tensor":
            result = module(on_device)
            return result["out"] if isinstance(result, dict) else result

        compute = self._recorded(forward) if self._replays_graph else forward

        def run() -> list[Array]:
            on_device.copy_(image)
            return [compute().cpu().numpy()]

        return run

    def _recorded(self, forward: _Forward) -> _Forward:
        """The same launches as one CUDA graph, which takes Python out of the time."""
        forward()  # cuDNN times its algorithms in the first run, which cannot be recorded
        graph = self._torch.cuda.CUDAGraph()
        with self._torch.cuda.graph(graph):
            result = forward()

        def replay() -> "torch.Tensor":
            graph.replay()
            return result

        return replay


ENGINES: dict[str, Callable[[], Engine]] = {
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "ncnn": Ncnn,
    "torch-cuda": lambda: TorchCuda(replays_graph=False),
    "torch-cuda-graph": lambda: TorchCuda(replays_graph=True),
}
