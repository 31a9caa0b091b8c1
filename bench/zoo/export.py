"""Writes a PyTorch module as ONNX through either of PyTorch's exporters, or through optimum."""

import contextlib
import logging
import os
import subprocess
import sys
import warnings
from pathlib import Path

import torch

from bench.zoo.cases import Tensors
from bench.zoo.catalog import Exporter

DynamicAxes = dict[str, dict[int, str]]  # value name to axis to symbol

_TORCHSCRIPT_OPSET = 17
_DYNAMO_OPSETS = {Exporter.DYNAMO: 20, Exporter.DYNAMO_OPSET_23: 23}


def _dynamo_shapes(inputs: Tensors, axes: DynamicAxes, module: torch.nn.Module) -> object:
    """The same axes in torch.export's terms: a tree that mirrors `forward`'s parameters."""
    shapes = [axes.get(name, {}) for name in inputs]
    named = module.forward.__code__.co_argcount - 1
    starred = shapes[named:]
    return (*shapes[:named], tuple(starred)) if starred else tuple(shapes)


def export(
    module: torch.nn.Module,
    path: Path,
    exporter: Exporter,
    inputs: Tensors,
    outputs: list[str],
    axes: DynamicAxes | None = None,
    *,
    optimize: bool = True,
) -> None:
    """`inputs` are examples, in the order of `forward`'s parameters. `optimize` concerns dynamo."""
    options: dict[str, object]
    if exporter in _DYNAMO_OPSETS:
        shapes = _dynamo_shapes(inputs, axes, module) if axes else None
        options = {"dynamo": True, "dynamic_shapes": shapes, "optimize": optimize}
        options["opset_version"] = _DYNAMO_OPSETS[exporter]
    else:
        options = {"dynamo": False, "opset_version": _TORCHSCRIPT_OPSET, "dynamic_axes": axes}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(None),
        torch.no_grad(),
    ):
        torch.onnx.export(
            module.eval(),
            tuple(torch.from_numpy(array) for array in inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            verbose=False,
            **options,
        )


def export_with_optimum(repository: str, task: str, folder: Path) -> None:
    packages = Path(sys.prefix) / "optimum"
    command = [sys.executable, "-m", "optimum.exporters.onnx", f"--model={repository}"]
    subprocess.run(
        [*command, f"--task={task}", folder],
        env={**os.environ, "PYTHONPATH": str(packages)},
        capture_output=True,
        check=True,
    )
