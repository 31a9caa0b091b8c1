"""Models on int16 activations, whose later layers magnify any error of one step."""

from collections.abc import Iterator

import tensorflow as tf

from bench.tflite import convert
from bench.tflite.case import Case, Draw
from bench.tflite.convert import Form, Inputs
from bench.zoo.cases import Tensors

_WIDTH = 8


def _segmenter(t: Inputs) -> object:
    draw = Draw("segmenter")

    def conv(x: tf.Tensor, size: int = 1, stride: int = 1) -> tf.Tensor:
        weights = draw.weights(size, size, x.shape[-1], _WIDTH)
        return tf.nn.conv2d(x, weights, stride, "SAME") + draw.normal(_WIDTH, deviation=0.1)

    x = tf.nn.leaky_relu(conv(t.image, 3, 2), 0.1)
    x *= tf.sigmoid(conv(tf.reduce_mean(x, [1, 2], keepdims=True)))
    coarse = tf.tanh(conv(tf.nn.avg_pool2d(x, 3, 2, "SAME")))
    x -= tf.image.resize(coarse, x.shape[1:3])
    weights = draw.weights(3, 3, _WIDTH, _WIDTH)
    x = tf.nn.conv2d_transpose(x, weights, [*t.image.shape[:3], _WIDTH], 2)
    return conv(tf.nn.relu(x))


def _attention(t: Inputs) -> object:
    draw = Draw("attention")

    def dense(x: tf.Tensor, size: int = 2 * _WIDTH) -> tf.Tensor:
        return x @ draw.weights(x.shape[-1], size) + draw.normal(size, deviation=0.1)

    x = t.tokens * tf.math.rsqrt(tf.reduce_mean(tf.abs(t.tokens), -1, keepdims=True))
    x += tf.nn.softmax(tf.matmul(dense(x), dense(x), transpose_b=True) / 4) @ dense(x)
    return dense(tf.nn.gelu(dense(x, 4 * _WIDTH)))


def _samples(name: str, *shape: int) -> list[Tensors]:
    draw = Draw(name)
    return [{name: draw.normal(*shape)} for _ in range(2)]


def segmenter() -> Iterator[Case]:
    samples = _samples("image", 1, 14, 10, 3)
    yield Case("segmenter_int16", convert.convert(_segmenter, samples, Form.INT16), samples)


def attention() -> Iterator[Case]:
    samples = _samples("tokens", 2, 9, 2 * _WIDTH)
    yield Case("attention_int16", convert.convert(_attention, samples, Form.INT16), samples)


RECIPES = [segmenter, attention]
