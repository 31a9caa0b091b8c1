"""Operators with weights or windows: convolutions, products, pools and resizing."""

import itertools
from collections.abc import Callable, Iterator

import tensorflow as tf

from bench.tflite.case import Case, Draw
from bench.tflite.convert import INTEGER_FORMS, Form, Function
from bench.tflite.family import Family
from bench.zoo.cases import Array

Activation = Callable[[tf.Tensor], tf.Tensor]

_WEIGHT_FORMS = (Form.FLOAT32, Form.FLOAT16, Form.DYNAMIC, *INTEGER_FORMS)
_ACTIVATION_FORMS = (Form.FLOAT32, *INTEGER_FORMS)
_CHANNELS = 8


def relu_n1_to_1(x: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.minimum(x, 1.0), -1.0)


def convolutions() -> Iterator[Case]:
    draw = Draw("convolutions")

    def conv(
        shape: tuple[int, ...],
        strides: object,
        padding: object,
        dilations: object = 1,
        then: Activation = tf.identity,
    ) -> Function:
        weights, bias = draw.weights(*shape), draw.normal(shape[-1])
        return lambda t: then(
            tf.nn.conv2d(t.x, weights, strides, padding, dilations=dilations) + bias
        )

    plain = draw.weights(3, 3, 8, 16)
    members = {
        "conv_same_relu": conv((3, 3, 8, 16), 1, "SAME", then=tf.nn.relu),
        "conv_same_stride2_relu6": conv((3, 3, 8, 16), 2, "SAME", then=tf.nn.relu6),
        "conv_same_dilated": conv((3, 3, 8, 16), 1, "SAME", [2, 3]),
        "conv_same_stride_and_dilation": conv((3, 3, 8, 16), 2, "SAME", 2),
        "conv_even_kernel_uneven_strides": conv((2, 4, 8, 16), [3, 2], "SAME", then=relu_n1_to_1),
        "conv_valid": conv((3, 5, 8, 9), [1, 2], "VALID"),
        "conv_pointwise": conv((1, 1, 8, 16), 1, "SAME"),
        "conv_stride_past_kernel": conv((1, 1, 8, 16), 3, "SAME"),
        "conv_explicit_padding": conv((3, 3, 8, 16), 2, [[0, 0], [1, 1], [2, 0], [0, 0]]),
        "conv_grouped": conv((3, 3, 4, 32), 1, "SAME"),
        "conv_no_bias": lambda t: tf.nn.conv2d(t.x, plain, 2, "VALID"),
        "conv_computed_weights": lambda t: tf.nn.conv2d(t.x, t.w, 1, "SAME"),
    }
    inputs = {"x": draw.normal(2, 8, 7, _CHANNELS), "w": draw.weights(3, 3, 8, 4)}
    forms = [form for form in _WEIGHT_FORMS if form != Form.INT16]
    yield from Family("convolutions", inputs, members, forms).cases()
    # The converter makes computed weights int16, and LiteRT's convolution misreads them as int8.
    del members["conv_computed_weights"]
    yield from Family("convolutions", inputs, members, [Form.INT16]).cases()


def depthwise_convolutions() -> Iterator[Case]:
    draw = Draw("depthwise")

    def conv(size: int, multiplier: int, stride: int, padding: str, dilation: int = 1) -> Function:
        weights = draw.normal(size, size, _CHANNELS, multiplier, deviation=1 / size)
        bias = draw.normal(_CHANNELS * multiplier)
        strides, dilations = [1, stride, stride, 1], [1, dilation, dilation, 1]
        return lambda t: tf.nn.relu6(
            tf.compat.v1.nn.depthwise_conv2d_native(
                t.x, weights, strides, padding, dilations=dilations
            )
            + bias
        )

    members = {
        "depthwise_same": conv(3, 1, 1, "SAME"),
        "depthwise_5x5_stride2": conv(5, 1, 2, "SAME"),
        "depthwise_multiplier_2": conv(3, 2, 2, "VALID"),
        "depthwise_multiplier_6": conv(5, 6, 1, "SAME"),
        "depthwise_dilated": conv(3, 1, 1, "SAME", 2),
    }
    yield from Family("depthwise", {"x": draw.normal(2, 8, 7, 8)}, members, _WEIGHT_FORMS).cases()


def transposed_convolutions() -> Iterator[Case]:
    draw = Draw("transposed")

    def conv(
        size: int, strides: object, padding: str, *sides: int, then: Activation = tf.identity
    ) -> Function:
        weights, bias = draw.weights(size, size, 16, _CHANNELS), draw.normal(16)
        shape = [1, *sides, 16]
        return lambda t: then(tf.nn.conv2d_transpose(t.x, weights, shape, strides, padding) + bias)

    plain = draw.weights(3, 3, 16, _CHANNELS)
    members = {
        "transposed_same": conv(3, 2, "SAME", 8, 6),
        "transposed_same_odd_output": conv(3, 2, "SAME", 7, 5, then=tf.nn.relu),
        "transposed_same_4x4": conv(4, 2, "SAME", 8, 6, then=tf.nn.relu6),
        "transposed_valid": conv(3, [2, 1], "VALID", 9, 5),
        "transposed_valid_longer_output": conv(3, 2, "VALID", 10, 8),
        "transposed_2x2": conv(2, 2, "VALID", 8, 6),
        "transposed_stride_past_kernel": conv(2, 3, "SAME", 12, 9),
        "transposed_no_bias": lambda t: tf.nn.conv2d_transpose(
            t.x, plain, [1, 4, 3, 16], 1, "SAME"
        ),
    }
    yield from Family("transposed", {"x": draw.normal(1, 4, 3, 8)}, members, _WEIGHT_FORMS).cases()


def volumes_and_signals() -> Iterator[Case]:
    draw = Draw("volumes")
    weights, bias = draw.weights(2, 3, 3, 4, 4), draw.normal(4)
    taps, atrous = draw.weights(5, 4, 6), draw.weights(3, 3, 4, 4)
    members: dict[str, Function] = {
        "conv3d_same": lambda t: tf.nn.relu(
            tf.nn.conv3d(t.x, weights, [1, 1, 2, 2, 1], "SAME") + bias
        ),
        "conv3d_valid": lambda t: tf.nn.conv3d(t.x, weights, [1, 2, 1, 2, 1], "VALID"),
        "conv3d_transposed_same": lambda t: tf.nn.conv3d_transpose(
            t.x, weights, [1, 8, 11, 5, 4], [1, 2, 2, 1, 1], "SAME"
        ),
        "conv3d_transposed_valid": lambda t: (
            tf.nn.conv3d_transpose(t.x, weights, [1, 5, 13, 7, 4], [1, 1, 2, 1, 1], "VALID") + bias
        ),
        "conv1d": lambda t: tf.nn.conv1d(t.signal, taps, 2, "SAME"),
        "conv1d_dilated": lambda t: tf.nn.convolution(t.signal, taps, 1, "SAME", dilations=2),
        "conv_atrous": lambda t: tf.nn.atrous_conv2d(t.x[0], atrous, 2, "SAME"),
    }
    inputs = {"x": draw.normal(1, 4, 6, 5, 4), "signal": draw.normal(2, 16, 4)}
    yield from Family("volumes", inputs, members).cases()


def products() -> Iterator[Case]:
    draw = Draw("products")
    weights, bias, table = draw.weights(32, 40), draw.normal(40), draw.normal(50, 24)
    others = [draw.weights(32, 36) for _ in range(3)]
    stacked = draw.weights(2, 32, 20)
    members: dict[str, Function] = {
        "fully_connected_relu": lambda t: tf.nn.relu(t.rows @ weights + bias),
        "fully_connected_no_bias": lambda t: t.rows @ others[0],
        "fully_connected_keeps_axes": lambda t: t.a @ others[1] + bias[:36],
        "fully_connected_flattens": lambda t: tf.reshape(t.a, [-1, 32]) @ others[2],
        "fully_connected_computed_weights": lambda t: tf.matmul(t.rows, t.keys, transpose_b=True),
        "batch_matmul": lambda t: t.a @ t.b,
        "batch_matmul_adjoint_x": lambda t: tf.matmul(t.a, t.a, adjoint_a=True),
        "batch_matmul_adjoint_y": lambda t: tf.matmul(t.a, t.a, adjoint_b=True),
        "batch_matmul_broadcast": lambda t: t.heads @ t.b,
        "batch_matmul_weights": lambda t: t.a @ stacked,
        "gather_embedding": lambda t: tf.gather(table, t.ids),
    }
    inputs = {
        "rows": draw.normal(3, 32),
        "keys": draw.normal(6, 32),
        "a": draw.normal(2, 5, 32),
        "b": draw.normal(2, 32, 6),
        "heads": draw.normal(3, 1, 5, 32),
        "ids": draw.integers(0, 50, 2, 5),
    }
    yield from Family("products", inputs, members, _WEIGHT_FORMS).cases()


def sparse_weights() -> Iterator[Case]:
    draw = Draw("sparse")

    def pruned(*shape: int, block: int = 1) -> Array:
        """Blocks lie along the inputs' axis."""
        kept = draw.uniform(0, 1, *shape[:-2], shape[-2] // block, shape[-1]) > 0.8
        return draw.weights(*shape) * kept.repeat(block, axis=-2)

    pointwise, window = pruned(1, 1, 16, 24), pruned(3, 3, 16, 8)
    scattered, blocks = pruned(32, 24), pruned(32, 24, block=4)
    members: dict[str, Function] = {
        "conv_pointwise": lambda t: tf.nn.conv2d(t.x, pointwise, 1, "SAME"),
        "conv_3x3": lambda t: tf.nn.conv2d(t.x, window, 1, "SAME"),
        "fully_connected": lambda t: t.rows @ scattered,
        "fully_connected_blocks": lambda t: t.rows @ blocks,
    }
    inputs = {"x": draw.normal(1, 5, 4, 16), "rows": draw.normal(3, 32)}
    yield from Family("weights", inputs, members, [Form.SPARSE]).cases()


def pools() -> Iterator[Case]:
    members: dict[str, Function] = {
        "max_pool_same": lambda t: tf.nn.max_pool2d(t.x, 3, 2, "SAME"),
        "max_pool_valid_relu": lambda t: tf.nn.relu(tf.nn.max_pool2d(t.x, [2, 3], [2, 1], "VALID")),
        "max_pool_stride_past_window": lambda t: tf.nn.max_pool2d(t.x, 2, 3, "SAME"),
        "average_pool_same": lambda t: tf.nn.avg_pool2d(t.x, 3, 2, "SAME"),
        "average_pool_valid_relu6": lambda t: tf.nn.relu6(tf.nn.avg_pool2d(t.x, 2, 2, "VALID")),
        "average_pool_global": lambda t: tf.nn.avg_pool2d(t.x, [8, 7], 1, "VALID"),
        "average_pool_past_image": lambda t: tf.nn.avg_pool2d(t.x, 9, 4, "SAME"),
        "local_response_norm": lambda t: tf.nn.local_response_normalization(t.x, 2, 1.5, 0.3, 0.75),
    }
    inputs = {"x": Draw("pools").normal(2, 8, 7, 8)}
    yield from Family("pools", inputs, members, _ACTIVATION_FORMS).cases()


def resizing() -> Iterator[Case]:
    kinds = {"bilinear": tf.raw_ops.ResizeBilinear, "nearest": tf.raw_ops.ResizeNearestNeighbor}
    modes = {"asymmetric": {}, "corners": {"align_corners": True}}
    modes["half_pixel"] = {"half_pixel_centers": True}
    sizes = {"double": (10, 12), "uneven": (9, 4), "row": (1, 11)}

    def resize(kind: str, mode: str, size: str) -> Function:
        return lambda t: kinds[kind](images=t.x, size=sizes[size], **modes[mode])

    members = {
        "_".join(("resize", *choice)): resize(*choice)
        for choice in itertools.product(kinds, modes, sizes)
    }
    inputs = {"x": Draw("resizing").normal(1, 5, 6, 4)}
    yield from Family("resizing", inputs, members, _ACTIVATION_FORMS).cases()


RECIPES = [
    convolutions,
    depthwise_convolutions,
    transposed_convolutions,
    volumes_and_signals,
    products,
    sparse_weights,
    pools,
    resizing,
]
