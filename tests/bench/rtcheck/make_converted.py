"""Writes the files in converted/ with TensorFlow's converter. tflite_test.c has their sources.

Run it from the repository's root, in the environment that `make judge-conversions` installs:
    build/venv/tensorflow/bin/python -m tests.bench.rtcheck.make_converted
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from bench.tflite import convert
from bench.tflite.convert import Form

SHAPE = (1, 8, 8, 3)
BORDER = [[0, 0], [1, 1], [1, 1], [0, 0]]


def chain(image: tf.Tensor) -> tf.Tensor:
    padded = tf.pad(image, [[0, 0], [0, 2], [1, 1], [0, 0]], name="pad")
    pooled = tf.nn.max_pool2d(padded, 3, 2, "VALID", name="pool")
    large = tf.raw_ops.ResizeBilinear(
        images=pooled, size=[7, 7], half_pixel_centers=True, name="resize"
    )
    return large * tf.reduce_max(large, 2, keepdims=True, name="peak")


def mirror(image: tf.Tensor) -> tf.Tensor:
    return tf.nn.avg_pool2d(tf.pad(image, BORDER, "SYMMETRIC", name="mirror"), 5, 1, "VALID")


def erased(image: tf.Tensor) -> tf.Tensor:
    """Pads for a pool as onnx2tf does, so that the fill goes into a scale."""
    lowest = np.finfo(np.float32).min
    padded = tf.pad(tf.add(image, 1, name="shift"), BORDER, constant_values=lowest)
    return tf.tanh(tf.nn.max_pool2d(padded, 3, 2, "VALID"))


def layer(image: tf.Tensor) -> tf.Tensor:
    """Has enough weights for the converter to quantize them."""
    weights = np.random.default_rng(0).standard_normal((3, 3, 3, 40), np.float32)
    return tf.nn.conv2d(image, weights, 1, "VALID")


def save(network: Callable[[tf.Tensor], tf.Tensor], form: Form) -> None:
    random = np.random.default_rng(0)
    samples = [{"image": random.standard_normal(SHAPE, np.float32)} for _ in range(8)]
    function = tf.function(network, autograph=False)
    traced = function.get_concrete_function(tf.TensorSpec(SHAPE, tf.float32, "image"))
    path = Path(__file__).parent / "converted" / f"{network.__name__}_{form}.tflite"
    path.write_bytes(convert.finish(convert.converter_with_signature(traced), form, samples))


if __name__ == "__main__":
    save(chain, Form.FLOAT32)
    save(chain, Form.INT16)
    save(layer, Form.DYNAMIC)
    for each in (chain, mirror, erased):
        save(each, Form.INT8)
