"""The shapes of well-known image networks, with seeded weights."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from bench.tflite.case import Draw
from bench.zoo.cases import Array

Stage = tuple[int, int, int, int, int]  # expansion, channels, blocks, stride and kernel size

MOBILENET_V2 = [
    (1, 16, 1, 1, 3),
    (6, 24, 2, 2, 3),
    (6, 32, 3, 2, 3),
    (6, 64, 4, 2, 3),
    (6, 96, 3, 1, 3),
    (6, 160, 3, 2, 3),
    (6, 320, 1, 1, 3),
]
EFFICIENTNET_LITE0 = [
    (1, 16, 1, 1, 3),
    (6, 24, 2, 2, 3),
    (6, 40, 2, 2, 5),
    (6, 80, 3, 2, 3),
    (6, 112, 3, 1, 5),
    (6, 192, 4, 2, 5),
    (6, 320, 1, 1, 3),
]
NARROW = [(1, 8, 1, 2, 3), (1, 8, 2, 2, 3), (1, 8, 1, 2, 5)]

_MEAN = 1.5


class Layers:
    """Makes weights in a first, eager pass over sample images, and hands them out again after.

    Each layer is scaled so that its results have a deviation of 1 on those images, as a folded
    batch normalization would leave them. Plain random weights would magnify each rounding until
    LiteRT's own kernel sets disagreed wholly. So windows blur, residuals are small, and most values
    pass their ReLU.
    """

    def __init__(self, name: str) -> None:
        self._draw = Draw(name)
        self._made: list[tuple[Array, Array]] = []
        self._position = 0

    def rewind(self) -> "Layers":
        self._position = 0
        return self

    def _layer(
        self,
        apply: Callable[[Array], tf.Tensor],
        draft: Callable[[], Array],
        mean: float,
        deviation: float,
    ) -> tf.Tensor:
        if self._position == len(self._made):
            weights = draft()
            sample = apply(weights).numpy()
            centre = sample.mean(axis=(0, 1, 2))
            gain = deviation / (sample - centre).std()
            bias = self._draw.normal(len(centre), deviation=0.1) - centre * gain + mean
            self._made.append((weights * gain, bias))
        weights, bias = self._made[self._position]
        self._position += 1
        return apply(weights) + bias

    def conv(
        self,
        x: tf.Tensor,
        channels: int,
        size: int = 1,
        stride: int = 1,
        mean: float = _MEAN,
        deviation: float = 1,
    ) -> tf.Tensor:
        def draft() -> Array:
            return self._draw.normal(1, 1, x.shape[-1], channels) * self._blur(size, 1, channels)

        return self._layer(
            lambda weights: tf.nn.conv2d(x, weights, stride, "SAME"), draft, mean, deviation
        )

    def depthwise(self, x: tf.Tensor, size: int = 3, stride: int = 1) -> tf.Tensor:
        def apply(weights: Array) -> tf.Tensor:
            return tf.nn.depthwise_conv2d(x, weights, [1, stride, stride, 1], "SAME")

        return self._layer(apply, lambda: self._blur(size, x.shape[-1], 1), _MEAN, 1)

    def _blur(self, size: int, *channels: int) -> Array:
        """Mostly positive taps around a strong middle one."""
        taps: Array = (self._draw.normal(size, size, *channels) + 1) / size**2
        taps[size // 2, size // 2] = 1
        return taps

    def separable(self, x: tf.Tensor, channels: int, mean: float = _MEAN) -> tf.Tensor:
        return self.conv(self.depthwise(x), channels, mean=mean)


def backbone(layers: Layers, image: tf.Tensor, stages: Sequence[Stage]) -> list[tf.Tensor]:
    """Inverted residual blocks. Gives the last features of each size, from the largest down."""
    x = tf.nn.relu6(layers.conv(image, 2 * stages[0][1], 3, 2))
    features = {}
    for expansion, channels, blocks, first_stride, size in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            y = x if expansion == 1 else tf.nn.relu6(layers.conv(x, expansion * x.shape[-1]))
            y = tf.nn.relu6(layers.depthwise(y, size, stride))
            if stride == 1 and x.shape[-1] == channels:
                x += layers.conv(y, channels, mean=0, deviation=0.3)
            else:
                x = layers.conv(y, channels, mean=0)
        features[x.shape[1]] = x
    return list(features.values())


def mobilenet_v2(layers: Layers, image: tf.Tensor) -> tf.Tensor:
    x = tf.nn.relu6(layers.conv(backbone(layers, image, MOBILENET_V2)[-1], 1280))
    logits = layers.conv(tf.reduce_mean(x, [1, 2], keepdims=True), 1000, mean=0)
    return tf.reshape(logits, [-1, 1000])


def _halved(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.max_pool2d(x, 3, 2, "SAME")


def _enlarged(x: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    return tf.compat.v1.image.resize_nearest_neighbor(x, like.shape[1:3])


def _bifpn(layers: Layers, levels: list[tf.Tensor], width: int) -> list[tf.Tensor]:
    def fuse(*parts: tf.Tensor) -> tf.Tensor:
        return layers.separable(tf.nn.relu6(sum(parts[1:], parts[0])), width)

    downwards = [levels[-1]]
    for level in reversed(levels[:-1]):
        downwards.insert(0, fuse(level, _enlarged(downwards[0], level)))
    upwards = [downwards[0]]
    for level, middle in zip(levels[1:-1], downwards[1:-1], strict=True):
        upwards.append(fuse(level, middle, _halved(upwards[-1])))
    return [*upwards, fuse(levels[-1], _halved(upwards[-1]))]


def efficientdet(
    layers: Layers, image: tf.Tensor, full_size: bool
) -> tuple[tf.Tensor, tf.Tensor, Array]:
    """The boxes' offsets, the classes' logits, and the anchors as centres and sizes in [0, 1]."""
    stages, width, repeats, classes = (
        (EFFICIENTNET_LITE0, 64, 3, 90) if full_size else (NARROW, 8, 1, 4)
    )
    sizes = [(4 * 2 ** (octave / 3), ratio**0.5) for octave in range(3) for ratio in (1, 2, 0.5)]
    features = backbone(layers, image, stages)[-3 if full_size else -2 :]
    levels = [layers.conv(each, width) for each in features]
    for _ in range(2 if full_size else 1):
        levels.append(_halved(levels[-1]))
    for _ in range(repeats):
        levels = _bifpn(layers, levels, width)

    def head(x: tf.Tensor, values: int, mean: float) -> tf.Tensor:
        for _ in range(repeats):
            x = tf.nn.relu6(layers.separable(x, width))
        return tf.reshape(layers.separable(x, len(sizes) * values, mean), [x.shape[0], -1, values])

    anchors = [
        np.array([row + 0.5, column + 0.5, size / aspect, size * aspect]) / level.shape[1]
        for level in levels
        for row, column in np.ndindex(*level.shape[1:3])
        for size, aspect in sizes
    ]
    boxes = tf.concat([head(level, 4, 0) for level in levels], 1)
    logits = tf.concat([head(level, classes, -6 if full_size else -2) for level in levels], 1)
    return boxes, logits, np.array(anchors, np.float32)


def centernet(layers: Layers, image: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The centres' heat maps of three classes, and the boxes' sizes and offsets."""
    *_, fine, coarse = backbone(layers, image, NARROW)
    x = tf.nn.relu6(layers.separable(fine + tf.image.resize(coarse, fine.shape[1:3]), 8))
    return (
        tf.sigmoid(layers.conv(x, 3, mean=-2)),
        layers.conv(x, 2, mean=3),
        layers.conv(x, 2, mean=0),
    )
