"""Calibration data that are narrower, wider or smoother than standard normal noise."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from bench.zoo.cases import Array


@dataclass(frozen=True)
class Data:
    name: str
    mean: float
    deviation: float
    is_photograph: bool = False  # smooth, and clipped to between 0 and twice the mean
    has_float_ports: bool = True

    def draw(self, random: np.random.Generator, side: int) -> Array:
        """An image with its channels first."""
        if not self.is_photograph:
            noise = random.standard_normal((1, 3, side, side))
            return (self.mean + self.deviation * noise).astype(np.float32)
        coarse = random.standard_normal((1, side // 4, side // 4, 3))
        smooth = np.moveaxis(tf.image.resize(coarse, [side, side], "bicubic").numpy(), -1, 1)
        return np.asarray(
            np.clip(self.mean + self.deviation * smooth, 0, 2 * self.mean), np.float32
        )


KINDS = (
    Data("narrow", 0, 0.02),
    Data("offset", 20, 2),
    Data("photo255", 127.5, 55, is_photograph=True),
    Data("photo1", 0.5, 0.22, is_photograph=True, has_float_ports=False),
)
