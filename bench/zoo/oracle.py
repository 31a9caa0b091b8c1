"""ONNX Runtime as the source of expected values."""

from pathlib import Path

import onnxruntime

from bench.zoo.cases import Tensors

_FATAL_ONLY = 4  # it raises the errors that it would log


class Oracle:
    """One model in ONNX Runtime, set up for accuracy and repeatability."""

    def __init__(self, model: Path | bytes, *, optimize: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        # Without this, its int8 kernels saturate at 16 bits on x86 processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.input_names: list[str] = [value.name for value in self._session.get_inputs()]
        self.output_names: list[str] = [value.name for value in self._session.get_outputs()]

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(self.output_names, self._session.run(None, inputs), strict=True))
