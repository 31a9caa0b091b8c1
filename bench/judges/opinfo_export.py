"""Exports many small modules quickly, through either of PyTorch's exporters."""

import functools
import io

import onnx
import torch
from torch._export import utils as export_utils
from torch.onnx._internal.exporter import _core, _decomp, _registration

from bench.zoo.catalog import Exporter

OPSETS = {Exporter.TORCHSCRIPT: tuple(range(9, 21)), Exporter.DYNAMO: (18, 20, 23)}


@functools.cache
def _registry(opset: int) -> _registration.ONNXRegistry:
    return _registration.ONNXRegistry.from_torchlib(opset_version=opset)


def prepare_dynamo() -> None:
    """Builds once the tables that torch.onnx.export builds in each call, which takes seconds."""
    export_utils._materialize_cpp_cia_ops = functools.cache(export_utils._materialize_cpp_cia_ops)
    decompositions = functools.cache(_decomp.create_onnx_friendly_decomposition_table)
    _decomp.create_onnx_friendly_decomposition_table = lambda translated: dict(
        decompositions(frozenset(translated))
    )
    for opset in OPSETS[Exporter.DYNAMO]:
        export(torch.nn.ReLU(), [torch.ones(1)], Exporter.DYNAMO, opset, has_open_axes=False)


def input_names(inputs: list[torch.Tensor]) -> list[str]:
    return [f"x{index}" for index in range(len(inputs))]


def export(
    module: torch.nn.Module,
    inputs: list[torch.Tensor],
    exporter: Exporter,
    opset: int,
    *,
    has_open_axes: bool,
) -> onnx.ModelProto:
    """The model may lack inputs that it does not read. Open axes concern TorchScript alone."""
    names = input_names(inputs)
    if exporter is Exporter.DYNAMO:
        program = _core.export(
            torch.export.export(module, tuple(inputs)),
            registry=_registry(opset),
            input_names=names,
            opset_version=opset,
            verbose=False,
        )
        model: onnx.ModelProto = program.model_proto
        return model
    axes = {name: list(range(tensor.dim())) for name, tensor in zip(names, inputs, strict=True)}
    file = io.BytesIO()
    torch.onnx.export(
        module,
        tuple(inputs),
        file,
        input_names=names,
        opset_version=opset,
        dynamic_axes=axes if has_open_axes else None,
        dynamo=False,
    )
    return onnx.load_model_from_string(file.getvalue())
