"""The like of onnx_network.py, written for TensorFlow."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bench.judges.conversions.onnx_network import SIDE, Choice


class _Network:
    """Each block takes and gives [1, SIDE, SIDE, channels]."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.channels = (12, SIDE)[seed % 2]

    def normal(self, *shape: int, deviation: float, mean: float = 0) -> tf.Tensor:
        return tf.constant(self.random.normal(mean, deviation, shape), tf.float32)

    def choose(self, *choices: Choice) -> Choice:
        return choices[self.random.integers(len(choices))]

    def conv(
        self, x: tf.Tensor, size: int = 1, stride: int = 1, padding: str = "SAME"
    ) -> tf.Tensor:
        inputs = x.shape[-1]
        deviation = (1.5 / inputs) ** 0.5 / size
        weights = self.normal(size, size, inputs, self.channels, deviation=deviation)
        return tf.nn.conv2d(x, weights, stride, padding) + self.normal(self.channels, deviation=0.1)

    def normalized(self, x: tf.Tensor) -> tf.Tensor:
        parameters = [self.normal(self.channels, deviation=0.1, mean=mean) for mean in (0, 1, 0, 1)]
        return tf.nn.relu6(tf.nn.batch_normalization(x, *parameters, 1e-3))

    def enlarge(self, x: tf.Tensor) -> tf.Tensor:
        resize = self.choose(tf.raw_ops.ResizeBilinear, tf.raw_ops.ResizeNearestNeighbor)
        settings = self.choose({}, {"align_corners": True}, {"half_pixel_centers": True})
        return resize(images=x, size=[SIDE, SIDE], **settings)

    def pooled(self, x: tf.Tensor) -> tf.Tensor:
        pool = self.choose(tf.nn.max_pool2d, tf.nn.avg_pool2d)
        return x + self.enlarge(self.conv(pool(x, 3, 2, self.choose("SAME", "VALID"))))

    def strided(self, x: tf.Tensor) -> tf.Tensor:
        small = self.normalized(self.conv(x, 3, stride=2))
        return self.conv(tf.concat([x, self.enlarge(small)], 3))

    def padded(self, x: tf.Tensor) -> tf.Tensor:
        before = self.choose(0, 1, 2)
        pads = [[0, 0], [before, 2 - before], [before, 2 - before], [0, 0]]
        wide = tf.pad(x, pads, self.choose("CONSTANT", "REFLECT"))
        return self.normalized(self.conv(wide, 3, padding="VALID"))

    def gated(self, x: tf.Tensor) -> tf.Tensor:
        reduce = self.choose(tf.reduce_mean, tf.reduce_max)
        return x * tf.sigmoid(reduce(x, self.choose([1, 2], [3], [2]), keepdims=True))

    def attended(self, x: tf.Tensor) -> tf.Tensor:
        return x + 8 * tf.nn.softmax(self.conv(x), self.choose(1, 2, 3))

    def gathered(self, x: tf.Tensor) -> tf.Tensor:
        axis = self.choose(1, 2, 3)
        return self.conv(tf.gather(x, self.random.permutation(x.shape[axis]), axis=axis), 3)

    def transposed(self, x: tf.Tensor) -> tf.Tensor:
        return self.normalized(self.conv(tf.transpose(x, [0, 2, 1, 3]), 3))

    def rounded(self, x: tf.Tensor) -> tf.Tensor:
        return self.conv(self.choose(tf.round, tf.floor)(x * 2) / 2)

    def standardized(self, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, self.choose([3], [1, 2]), keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 0.1)

    def stacked(self, x: tf.Tensor) -> tf.Tensor:
        return self.enlarge(tf.concat([x, self.conv(x)], self.choose(1, 2)))


def apply(seed: int, image: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A map of features, and the probabilities of some classes."""
    net = _Network(seed)
    blocks: list[Callable[[tf.Tensor], tf.Tensor]] = [
        net.pooled,
        net.strided,
        net.padded,
        net.gated,
    ]
    blocks += [net.attended, net.gathered, net.transposed, net.rounded]
    blocks += [net.standardized, net.stacked]
    x = net.normalized(net.conv(image, 3, stride=2))
    for index in net.random.permutation(len(blocks)):
        x = blocks[index](x)
    logits = tf.reduce_mean(x, [1, 2]) @ net.normal(net.channels, 10, deviation=0.3)
    return net.conv(x), tf.nn.softmax(logits)
