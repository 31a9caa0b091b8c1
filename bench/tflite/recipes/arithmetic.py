"""Elementwise operators, reductions and Fourier transforms."""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from bench.tflite.case import Case, Draw
from bench.tflite.convert import INTEGER_FORMS, Form, Function, Inputs
from bench.tflite.family import Family
from bench.tflite.recipes.layers import relu_n1_to_1

_FORMS = (Form.FLOAT32, *INTEGER_FORMS)
_SHAPE = (2, 3, 4, 8)


def _on(function: Callable[..., object], *names: str, **keywords: object) -> Function:
    return lambda t: function(*(getattr(t, name) for name in names), **keywords)


def activations() -> Iterator[Case]:
    draw = Draw("activations")
    slopes = draw.uniform(-0.5, 0.5, 1, 1, 8)
    functions = {
        "relu": tf.nn.relu,
        "relu6": tf.nn.relu6,
        "relu_n1_to_1": relu_n1_to_1,
        "leaky_relu": lambda x: tf.nn.leaky_relu(x, 0.1),
        "elu": tf.nn.elu,
        "hard_swish": lambda x: x * tf.nn.relu6(x + 3) * (1 / 6),
        "gelu": tf.nn.gelu,
        "logistic": tf.sigmoid,
        "tanh": tf.tanh,
        "softmax": tf.nn.softmax,
        "log_softmax": tf.nn.log_softmax,
        "l2_normalization": lambda x: tf.nn.l2_normalize(x, -1),
        "abs": tf.abs,
        "exp": tf.exp,
    }
    members = {name: _on(function, "x") for name, function in functions.items()}
    members |= {name: _on(getattr(tf.math, name), "positive") for name in ("log", "sqrt", "rsqrt")}
    # On x, these would share parts with others, and the converter would not fuse them.
    members["gelu_approximate"] = _on(tf.nn.gelu, "y", approximate=True)
    members["prelu"] = lambda t: tf.nn.relu(t.y) + -slopes * tf.nn.relu(-t.y)
    inputs = {name: draw.normal(*_SHAPE, deviation=2.5) for name in ("x", "y")}
    inputs["positive"] = draw.uniform(0.5, 9, *_SHAPE)
    yield from Family("activations", inputs, members, _FORMS).cases()


def binary() -> Iterator[Case]:
    draw = Draw("binary")
    row = draw.normal(8)
    members: dict[str, Function] = {
        "add": lambda t: t.x + t.y,
        "add_broadcast_relu": lambda t: tf.nn.relu(t.x + t.column),
        "add_constant": lambda t: t.x + row,
        "sub_relu6": lambda t: tf.nn.relu6(t.x - t.y),
        "sub_from_scalar": lambda t: 1.5 - t.x,
        "mul": lambda t: t.x * t.y,
        "mul_broadcast_relu_n1_to_1": lambda t: relu_n1_to_1(t.column * t.y),
        "mul_scalar": lambda t: t.x * -0.3,
        "div": lambda t: t.x / t.positive,
        "maximum": lambda t: tf.maximum(t.x, t.column),
        "minimum": lambda t: tf.minimum(t.x, t.y),
        "squared_difference": lambda t: tf.math.squared_difference(t.x, t.column),
    }
    for name in ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"):
        members[name] = _on(getattr(tf, name), "whole", "other_whole")
    inputs = {
        "x": draw.normal(*_SHAPE, deviation=2),
        "y": draw.normal(*_SHAPE) + 1,
        "column": draw.normal(3, 1, 1),
        "positive": draw.uniform(1, 4, *_SHAPE),
        "whole": draw.integers(-3, 4, *_SHAPE).astype(np.float32),
        "other_whole": np.arange(-3, 5, dtype=np.float32).clip(max=3),
    }
    yield from Family("binary", inputs, members, _FORMS).cases()


def float_only() -> Iterator[Case]:
    draw = Draw("float_only")
    names = ("negative", "sin", "cos", "square", "floor", "ceil", "round", "sign")
    members = {name: _on(getattr(tf.math, name), "quarters") for name in names}
    members |= {
        "pow": lambda t: tf.pow(t.positive, t.x),
        "pow_of_negatives": lambda t: tf.pow(t.x, 3.0),
        "atan2": lambda t: tf.atan2(t.x, t.quarters),
        "atan2_on_axes": lambda t: tf.atan2(t.quarters, t.x),
        "floor_div": lambda t: t.quarters // t.divisors,
        "floor_mod": lambda t: t.quarters % t.divisors,
        "add_n": lambda t: tf.add_n([t.x, t.positive, t.quarters]),
        "select": lambda t: tf.raw_ops.Select(condition=t.mask, x=t.x, y=t.positive),
        "select_rows": lambda t: tf.raw_ops.Select(condition=t.rows, x=t.x, y=t.positive),
        "select_v2": lambda t: tf.where(t.mask, t.divisors, -2.0),
        "logical_and": lambda t: t.mask & (t.x > 0),
        "logical_or": lambda t: t.mask | (t.divisors > 0),
        "logical_not": lambda t: ~t.mask,
        "cast_from_bool": lambda t: tf.cast(t.mask, tf.float32),
    }
    for dtype in (tf.int32, tf.int64, tf.int16, tf.bool, tf.float16):
        members[f"cast_to_{dtype.name}"] = _on(tf.cast, "quarters", dtype=dtype)
    inputs = {
        "x": draw.normal(*_SHAPE),
        "positive": draw.uniform(0.5, 3, *_SHAPE),
        "quarters": draw.integers(-14, 15, *_SHAPE).astype(np.float32) / 4,
        "divisors": np.array([-2, -1, -0.5, 0.25, 0.5, 1, 2, 4], np.float32),
        "mask": draw.normal(*_SHAPE) > 0,
        "rows": np.array([True, False]),
    }
    yield from Family("elementwise", inputs, members).cases()


def integers() -> Iterator[Case]:
    draw = Draw("integers")
    names = ("add", "subtract", "multiply", "floordiv", "floormod", "maximum", "minimum", "less")
    members = {f"int32_{name}": _on(getattr(tf.math, name), "a", "b") for name in names}
    members |= {
        f"int64_{name}": _on(getattr(tf.math, name), "wide", "wide_b") for name in names[:3]
    }
    members |= {
        "int32_div": lambda t: tf.raw_ops.Div(x=t.a, y=t.b),
        "int32_pow": lambda t: tf.pow(t.a, t.shifts),
        "int32_abs": lambda t: tf.abs(t.a),
        "int32_negative": lambda t: -t.a,
        "int32_sign": lambda t: tf.sign(t.a),
        "int32_sum": lambda t: tf.reduce_sum(t.a, 1),
        "int32_reduce_prod": lambda t: tf.reduce_prod(t.a, 0),
        "int32_mean": lambda t: tf.reduce_mean(t.a, 1),
        "int64_mean_of_all": lambda t: tf.reduce_mean(t.wide, keepdims=True),
        "int32_cumsum": lambda t: tf.cumsum(t.a, 1),
        "bitwise_xor": lambda t: tf.bitwise.bitwise_xor(t.a, t.b),
        "right_shift": lambda t: tf.bitwise.right_shift(t.a, t.shifts),
        "bitcast": lambda t: tf.bitcast(t.a, tf.uint32),
        "cast_int32_to_float": lambda t: tf.cast(t.a, tf.float32),
        "cast_int64_to_int32": lambda t: tf.cast(t.wide, tf.int32),
        "cast_uint8_to_float": lambda t: tf.cast(t.octets, tf.float32),
        "uint8_arg_max": lambda t: tf.argmax(t.octets, 1, tf.int32),
        "uint8_top_k": lambda t: tuple(tf.math.top_k(t.octets, 3)),
    }
    inputs = {
        "a": draw.integers(-20, 21, 3, 8),
        "b": np.array([-7, -3, -2, -1, 1, 2, 3, 7], np.int32),
        "shifts": draw.integers(0, 4, 8),
        "wide": draw.integers(-900, 900, 3, 8).astype(np.int64),
        "wide_b": draw.integers(-900, 900, 8).astype(np.int64),
        "octets": (draw.integers(0, 6, 3, 8) * 50).astype(np.uint8),
    }
    yield from Family("integers", inputs, members).cases()


def reductions() -> Iterator[Case]:
    members: dict[str, Function] = {
        "mean_of_image": lambda t: tf.reduce_mean(t.x, [1, 2], keepdims=True),
        "mean_of_image_dropped": lambda t: tf.reduce_mean(t.x, [2, 1]),
        "mean_of_channels": lambda t: tf.reduce_mean(t.x, -1),
        "sum": lambda t: tf.reduce_sum(t.x, [0, -1]),
        "sum_of_all": lambda t: tf.reduce_sum(t.x),
        "reduce_max": lambda t: tf.reduce_max(t.x, 1, keepdims=True),
        "reduce_min": lambda t: tf.reduce_min(t.x, [1, 3]),
        "reduce_prod": lambda t: tf.reduce_prod(t.x, 0),
    }
    yield from Family(
        "reductions", {"x": Draw("reductions").normal(*_SHAPE)}, members, _FORMS
    ).cases()


def searches() -> Iterator[Case]:
    """The values repeat, so that the order of ties counts."""
    draw = Draw("searches")
    members: dict[str, Function] = {
        "arg_max": lambda t: tf.argmax(t.x, -1),
        "arg_max_int32": lambda t: tf.argmax(t.x, 1, tf.int32),
        "arg_min": lambda t: tf.argmin(t.x, 2),
        "top_k": lambda t: tuple(tf.math.top_k(t.x, 3)),
        "reduce_any": lambda t: tf.reduce_any(t.x > 2, [1, 2]),
        "reduce_all": lambda t: tf.reduce_all(t.x > -3, -1, keepdims=True),
        "cumsum": lambda t: tf.cumsum(t.x, 1),
        "cumsum_exclusive_reverse": lambda t: tf.cumsum(t.x, -1, exclusive=True, reverse=True),
        "bucketize": lambda t: tf.raw_ops.Bucketize(input=t.x, boundaries=[-2, 0, 0.5, 3]),
    }
    inputs = {"x": draw.integers(-3, 4, *_SHAPE).astype(np.float32)}
    yield from Family("searches", inputs, members).cases()


def signals() -> Iterator[Case]:
    draw = Draw("signals")

    def parts(spectrum: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.math.real(spectrum), tf.math.imag(spectrum)

    def log_mel(t: Inputs) -> object:
        magnitudes = tf.abs(tf.signal.stft(t.wave, 24, 8, 32))
        return tf.math.log(magnitudes @ bands + 1e-3)

    bands = draw.uniform(0, 1, 17, 6)
    members: dict[str, Function] = {
        "rfft2d_real_imag": lambda t: parts(tf.signal.rfft2d(t.x, [4, 8])),
        "rfft2d_padded_abs": lambda t: tf.abs(tf.signal.rfft2d(t.x, [8, 16])),
        "rfft2d_cropped_abs": lambda t: tf.abs(tf.signal.rfft2d(t.x, [2, 4])),
        "rfft_real_imag": lambda t: parts(tf.signal.rfft(t.wave, [128])),
        "log_mel_spectrogram": log_mel,
    }
    inputs = {"x": draw.normal(3, 4, 8), "wave": draw.normal(2, 96)}
    yield from Family("signals", inputs, members).cases()


RECIPES = [activations, binary, float_only, integers, reductions, searches, signals]
