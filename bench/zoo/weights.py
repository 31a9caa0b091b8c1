"""Weights for PyTorch modules: published ones where they can be had, else seeded ones."""

import math
import sys
from collections.abc import Callable
from typing import TypeVar

import torch

from bench.zoo.cases import Array

SEEDED = "seeded weights"

_Result = TypeVar("_Result")


def try_download(repository: str, download: Callable[[str], _Result]) -> _Result | None:
    """Calls `download` on a model hub repository. A refusal is reported and gives None."""
    try:
        return download(repository)
    except (OSError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        print(f"cannot download {repository}, so its weights are seeded: {reason}", file=sys.stderr)
        return None


def seed(module: torch.nn.Module) -> torch.nn.Module:
    """Gives every parameter values that show in the output, and switches to inference.

    Training initialisations would hide faults: they have zero biases, unit scales and residual
    branches scaled to nothing. The biases lean positive so that most units are active, which keeps
    a deep random network from amplifying rounding errors. A few scales are large enough to reach
    the upper bounds of ReLU6 and hard-swish.
    """
    generator = torch.Generator().manual_seed(0)
    for name, parameter in module.named_parameters():
        values = parameter.detach()
        if values.dim() > 1:
            values.normal_(0, 1 / math.sqrt(values[0].numel()), generator=generator)
        elif "bias" in name:
            values.normal_(0.2, 0.1, generator=generator)
        else:
            values.log_normal_(-1.0, 0.6, generator=generator)
    return module.eval()


def calibrate(module: torch.nn.Module, run: Callable[[torch.Tensor], object], batch: Array) -> None:
    """Sets BatchNorm statistics to those seen in `run(batch)`, so outputs depend on inputs."""
    layers = [layer for layer in module.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    if not layers:
        return
    for layer in layers:
        layer.momentum = 1.0
        layer.train()
    with torch.no_grad():
        run(torch.from_numpy(batch))
    module.eval()
