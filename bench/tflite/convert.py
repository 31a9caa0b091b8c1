"""TensorFlow's converter, in each form of weights and activations."""

import enum
from collections.abc import Callable, Sequence
from types import SimpleNamespace

import tensorflow as tf

from bench.tflite import flatbuffer
from bench.zoo.cases import Tensors

Inputs = SimpleNamespace  # a tensor for each input, under its name
Function = Callable[[Inputs], object]  # gives one tensor or several


class Form(enum.StrEnum):
    FLOAT32 = enum.auto()
    FLOAT16 = enum.auto()  # weights behind DEQUANTIZE
    SPARSE = enum.auto()
    DYNAMIC = enum.auto()  # int8 weights and float activations
    INT8 = enum.auto()
    UINT8 = enum.auto()  # the older form, with one scale for each tensor
    INT16 = enum.auto()  # int16 activations and int8 weights


INTEGER_FORMS = (Form.INT8, Form.UINT8, Form.INT16)


def trace(
    function: Function, example: Tensors, **open_shapes: Sequence[int | None]
) -> tf.types.experimental.ConcreteFunction:
    specs = [
        tf.TensorSpec(open_shapes.get(name, array.shape), array.dtype, name)
        for name, array in example.items()
    ]

    def positional(*tensors: tf.Tensor) -> object:
        return function(Inputs(**dict(zip(example, tensors, strict=True))))

    return tf.function(positional, autograph=False).get_concrete_function(*specs)


def finish(
    converter: tf.lite.TFLiteConverter,
    form: Form,
    samples: Sequence[Tensors],
    float_outputs: bool = False,
    float_inputs: bool = False,
) -> bytes:
    """Converts. The `samples` set the ranges of the integer forms' activations."""
    if form == Form.SPARSE:
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif form != Form.FLOAT32:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == Form.FLOAT16:
        converter.target_spec.supported_types = [tf.float16]
    if form in INTEGER_FORMS:
        converter.representative_dataset = lambda: (list(sample.values()) for sample in samples)
        converter._experimental_disable_per_channel = form == Form.UINT8
        port = tf.int16 if form == Form.INT16 else tf.int8
        converter.inference_input_type = tf.float32 if float_inputs else port
        converter.inference_output_type = tf.float32 if float_outputs else port
    if form == Form.INT16:
        converter.target_spec.supported_ops = [
            tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
            tf.lite.OpsSet.TFLITE_BUILTINS,
        ]
    data = bytes(converter.convert())
    if form != Form.UINT8:
        return data
    model = flatbuffer.unpack(data)
    flatbuffer.to_uint8(model)
    return flatbuffer.pack(model)


def converter_of(concrete: tf.types.experimental.ConcreteFunction) -> tf.lite.TFLiteConverter:
    """Freezes the function, which keeps its inputs' names and its outputs' order."""
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete])


def converter_with_signature(
    concrete: tf.types.experimental.ConcreteFunction,
) -> tf.lite.TFLiteConverter:
    """Goes by way of a saved model, as users' files do."""
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], tf.Module())


def convert(
    function: Function,
    samples: Sequence[Tensors],
    form: Form = Form.FLOAT32,
    **open_shapes: Sequence[int | None],
) -> bytes:
    return finish(converter_of(trace(function, samples[0], **open_shapes)), form, samples)
