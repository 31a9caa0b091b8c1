"""Int16 activations: models that magnify an error of one step, and what the converter lacks."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from bench.tflite import convert
from bench.tflite.assemble import Graph, Spec, options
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


def _single(name: str, operator: str, result: Spec, *operands: Spec, table: object = None) -> Case:
    """The operands are inputs that cover their types' whole ranges."""
    draw, graph = Draw(name), Graph()
    tensors, reals = [], {}
    for index, spec in enumerate(operands):
        limits = np.iinfo(spec.dtype)
        steps = draw.integers(limits.min, limits.max + 1, *spec.shape)
        reals[f"x{index}"] = (steps - spec.zero_point) * spec.scale
        tensors.append(graph.input(f"x{index}", spec))
    graph.output(graph.builtin(operator, tensors, [result], table))
    return Case(name, graph.file(), [reals], "single/int16")


def assembled() -> Iterator[Case]:
    def spec(scale: float, dtype: type = np.int16, zero_point: int = 0) -> Spec:
        return Spec((2, 12, 16, _WIDTH), dtype, scale, zero_point)

    x, slopes = spec(1.3e-4), Spec((1, 1, _WIDTH), np.int8, 0.007)
    yield _single("abs_rescaled", "ABS", spec(0.9e-4), x)
    yield _single("prelu", "PRELU", spec(1.1e-4), x, slopes)
    yield _single("quantize_to_int16", "QUANTIZE", spec(3.1e-4), x)
    yield _single("quantize_to_int8", "QUANTIZE", spec(0.03, np.int8, -20), x)
    yield _single("quantize_from_int8", "QUANTIZE", x, spec(0.03, np.int8, -20))
    yield _single("softmax_beta", "SOFTMAX", spec(2**-15), x, table=options("Softmax", beta=1.7))
    for name in ("logistic", "tanh"):
        yield _single(f"{name}_power_of_two", name.upper(), spec(2**-15), spec(2**-12))
    for name in ("Add", "Sub"):
        terms, table = (spec(2**-11), spec(2**-13)), options(name, potScaleInt16=True)
        yield _single(f"{name.lower()}_powers_of_two", name.upper(), terms[0], *terms, table=table)
    matrix, result = Spec((_WIDTH, 24), np.int8, 0.003), Spec((2, 12, 16, 24), np.int16, 1.9e-4)
    table = options("BatchMatMul")
    yield _single("batch_matmul_by_int8", "BATCH_MATMUL", result, x, matrix, table=table)


RECIPES = [segmenter, attention, assembled]
