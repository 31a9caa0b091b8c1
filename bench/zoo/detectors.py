"""Recipes for object detectors. Each has `boxes`, `scores` and `labels` among its outputs."""

import contextlib
from pathlib import Path
from unittest import mock

import torch
import torchvision
import transformers

from bench.zoo import photographs, weights
from bench.zoo.cases import Contents
from bench.zoo.catalog import Exporter, Model
from bench.zoo.export import export

# effdet decorates its functions with torch.jit.script, which PyTorch no longer has.
with mock.patch.object(torch.jit, "script", lambda function: function, create=True):
    import effdet

_SIDE = 320
_DETR = "facebook/detr-resnet-50"
_OUTPUTS = ["boxes", "scores", "labels"]

_Tensors = tuple[torch.Tensor, ...]


def _suppress_within_classes(
    boxes: torch.Tensor, scores: torch.Tensor, labels: torch.Tensor, overlap: float
) -> torch.Tensor:
    """torchvision's batched_nms without its branch on the count, which dynamo cannot export."""
    apart = boxes + labels[:, None] * (boxes.max() - boxes.min() + 1)
    return torchvision.ops.nms(apart, scores, overlap)


class _Ssdlite(torch.nn.Module):
    """torchvision's SSDLite with its own normalisation and post-processing, for one image."""

    def __init__(self) -> None:
        super().__init__()
        self.network = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
            weights_backbone=None, score_thresh=0.035, detections_per_img=100
        )

    def heads(self, images: torch.Tensor) -> object:
        return self.network.head(list(self.network.backbone(images).values()))

    def forward(self, image: torch.Tensor) -> _Tensors:
        found = self.network([image[0]])[0]
        return tuple(found[name] for name in _OUTPUTS)


def ssdlite(model: Model, path: Path) -> Contents:
    module = _Ssdlite()
    weights.calibrate(
        weights.seed(module), module.heads, photographs.calibration_batch(_SIDE, _SIDE)
    )
    inputs = [{"image": photographs.load(name, _SIDE, _SIDE)} for name in photographs.NAMES[:2]]
    branchless = mock.patch.object(torchvision.ops.boxes, "batched_nms", _suppress_within_classes)
    with branchless if model.exporter is Exporter.DYNAMO else contextlib.nullcontext():
        export(module, path, model.exporter, inputs[0], _OUTPUTS)
    return Contents(inputs, weights.SEEDED)


class _EfficientDet(torch.nn.Module):
    """effdet's network, its top-k selection and box decoding, then suppression within classes."""

    def __init__(self) -> None:
        super().__init__()
        self.network = effdet.create_model("tf_efficientdet_lite0", pretrained_backbone=False)
        self.anchors = effdet.anchors.Anchors.from_config(self.network.config)

    def forward(self, image: torch.Tensor) -> _Tensors:
        config = self.network.config
        selected = effdet.bench._post_process(
            *self.network(image), config.num_levels, config.num_classes, 1000
        )
        logits, codes, anchors, labels = (batch[0] for batch in selected)
        boxes = effdet.anchors.decode_box_outputs(codes, self.anchors.boxes[anchors], True)
        scores = logits[:, 0].sigmoid()
        kept = _suppress_within_classes(boxes, scores, labels, 0.5)[: config.max_det_per_image]
        return boxes[kept], scores[kept], labels[kept]


def efficientdet_lite0(model: Model, path: Path) -> Contents:
    module = _EfficientDet()
    batch = photographs.calibration_batch(_SIDE, _SIDE)
    weights.calibrate(weights.seed(module), module.network, batch)
    inputs = [{"image": batch[index : index + 1]} for index in (0, 2)]
    # Dynamo's optimizer writes an invalid graph when it folds BatchNorm into shared weights.
    export(module, path, model.exporter, inputs[0], _OUTPUTS, optimize=False)
    return Contents(inputs, weights.SEEDED)


class _Detr(torch.nn.Module):
    """DETR with each query's best class, and its box as corners relative to the image's size."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> _Tensors:
        result = self.network(image)
        scores, labels = result.logits[0].softmax(-1)[:, :-1].max(-1)
        centres, sizes = result.pred_boxes[0].split(2, -1)
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], -1)
        return boxes, scores, labels, result.logits


def _download_detr(repository: str) -> torch.nn.Module:
    transformers.logging.set_verbosity_error()
    return transformers.DetrForObjectDetection.from_pretrained(repository)


def detr(model: Model, path: Path) -> Contents:
    """Two photographs of different sizes: a cat, and a cup with a spoon."""
    network, origin = weights.try_download(_DETR, _download_detr), _DETR
    if network is None:
        config = transformers.DetrConfig(num_labels=91)
        network, origin = weights.seed(transformers.DetrForObjectDetection(config)), weights.SEEDED
    images = photographs.load("chelsea", 320, 480), photographs.load("coffee", 400, 600)
    inputs = [{"image": photographs.normalize(image)} for image in images]
    axes = {"image": {2: "height", 3: "width"}}
    export(_Detr(network), path, model.exporter, inputs[0], [*_OUTPUTS, "logits"], axes)
    return Contents(inputs, origin)
