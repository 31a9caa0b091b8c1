"""The sample photographs that ship with scikit-image, as network inputs."""

import numpy as np
import skimage.data
from PIL import Image

from bench.zoo.cases import Array

NAMES = ("chelsea", "coffee", "astronaut", "rocket")

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)


def load(name: str, height: int, width: int, zoom: float = 1.0) -> Array:
    """The middle 1/zoom of a photograph as [1, 3, height, width], in [0, 1]."""
    image = Image.fromarray(getattr(skimage.data, name)())
    left, top = (side * (1 - 1 / zoom) / 2 for side in image.size)
    box = (left, top, image.width - left, image.height - top)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC, box), np.float32)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis] / 255)


def normalize(images: Array) -> Array:
    return (images - _IMAGENET_MEAN) / _IMAGENET_DEVIATION


def calibration_batch(height: int, width: int) -> Array:
    """Each photograph at two magnifications, normalized."""
    views = [load(name, height, width, zoom) for name in NAMES for zoom in (1, 2)]
    return normalize(np.concatenate(views))
