"""Recipes for image classifiers and a segmenter."""

from pathlib import Path

import numpy as np
import timm
import torch
import torchvision

from bench.zoo import photographs, weights
from bench.zoo.cases import Contents, Tensors
from bench.zoo.catalog import Model
from bench.zoo.export import export

_CLASSIFIER_SIDE = 224
_SEGMENTER_SIDE = 320

_TRAINED = {"resnet18": "timm/resnet18.a1_in1k", "resnet50": "timm/resnet50.a1_in1k"}
_TORCHVISION = {
    "mobilenetv2": "mobilenet_v2",
    "mobilenetv3_small": "mobilenet_v3_small",
    "shufflenetv2": "shufflenet_v2_x1_0",
    "densenet121": "densenet121",
    "regnet_y_400mf": "regnet_y_400mf",
}
_TIMM = {"vit_tiny": "vit_tiny_patch16_224", "swin_tiny": "swin_tiny_patch4_window7_224"}


def _images(side: int) -> list[Tensors]:
    images = (photographs.load(name, side, side) for name in photographs.NAMES[:2])
    return [{"input": photographs.normalize(image)} for image in images]


def _seed_and_calibrate(module: torch.nn.Module, side: int) -> torch.nn.Module:
    weights.calibrate(weights.seed(module), module, photographs.calibration_batch(side, side))
    return module


def _download_timm(repository: str) -> torch.nn.Module:
    return timm.create_model(f"hf-hub:{repository}", pretrained=True)


def _classifier_module(architecture: str) -> tuple[torch.nn.Module, str]:
    """The network, and where its weights come from."""
    repository = _TRAINED.get(architecture)
    if repository and (trained := weights.try_download(repository, _download_timm)) is not None:
        return trained, repository
    if architecture in _TORCHVISION:
        module = torchvision.models.get_model(_TORCHVISION[architecture])
    else:
        module = timm.create_model(_TIMM.get(architecture, architecture))
    return _seed_and_calibrate(module, _CLASSIFIER_SIDE), weights.SEEDED


def classifier(model: Model, path: Path) -> Contents:
    module, origin = _classifier_module(model.architecture)
    inputs = _images(_CLASSIFIER_SIDE)
    axes = None
    if model.dynamic_batch:
        axes = {"input": {0: "batch"}, "logits": {0: "batch"}}
        inputs[1] = {"input": np.concatenate([image["input"] for image in inputs])}
    export(module, path, model.exporter, inputs[1], ["logits"], axes)
    return Contents(inputs, origin)


def lraspp(model: Model, path: Path) -> Contents:
    module = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    inputs = _images(_SEGMENTER_SIDE)
    _seed_and_calibrate(module, _SEGMENTER_SIDE)
    export(module, path, model.exporter, inputs[0], ["logits"])
    return Contents(inputs, weights.SEEDED)
