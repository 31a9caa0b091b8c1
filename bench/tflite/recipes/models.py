"""Whole models: small ones for the tests, and full-size ones for the check and the benchmark."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnx2tf
import tensorflow as tf

from bench.tflite import convert, litert, networks
from bench.tflite.case import Case, Draw
from bench.tflite.convert import Form, Inputs
from bench.tflite.networks import Layers
from bench.zoo import photographs
from bench.zoo.cases import Array

Network = Callable[[Layers, tf.Tensor], object]

_BOX_SCALE = 5.0


def _images(side: int) -> Array:
    """Each photograph, channels last and in [-1, 1]."""
    images = np.concatenate([photographs.load(name, side, side) for name in photographs.NAMES])
    return np.ascontiguousarray(images.transpose(0, 2, 3, 1) * 2 - 1)


def _image_cases(
    name: str,
    body: Network,
    tail: Callable[[Any], object],
    side: int,
    forms: Sequence[Form],
    batch: int = 1,
) -> Iterator[Case]:
    """Models on images of over 64 pixels are full-size. The tail has no weights."""
    images, layers = _images(side), Layers(f"{body.__name__}{side}")
    body(layers, tf.constant(images))
    samples = [{"image": part} for part in np.split(images, len(images) // batch)]
    concrete = convert.trace(lambda t: tail(body(layers.rewind(), t.image)), samples[0])
    for form in forms:
        converter = convert.converter_with_signature(concrete)
        converter.allow_custom_ops = True
        data = convert.finish(converter, form, samples, float_outputs=tail not in (_whole, _heads))
        if side > 64:
            yield Case(f"{name}_{form}", data, samples, "full-size")
        else:
            yield Case(f"{name}_{form}", data, samples[:2])


def _whole(results: object) -> object:
    return results


def _heads(results: tuple[tf.Tensor, tf.Tensor, Array]) -> object:
    return {"boxes": results[0], "scores": tf.sigmoid(results[1])}


def _postprocess_tail(results: tuple[tf.Tensor, tf.Tensor, Array]) -> object:
    """The converter replaces a function with this annotation by the custom operator."""
    boxes, logits, anchors = results
    settings = {f"{axis}_scale": f"f: {_BOX_SCALE}" for axis in "yxhw"} | {
        "max_detections": "i: 25",
        "max_classes_per_detection": "i: 1",
        "num_classes": f"i: {logits.shape[-1]}",
        "use_regular_nms": "b: false",
        "nms_score_threshold": "f: 0.05",
        "nms_iou_threshold": "f: 0.5",
    }
    attributes = (f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in settings.items())
    annotation = f'name: "{litert.DETECTION_OPERATOR}" {" ".join(attributes)}'
    stand_in = tf.function(
        lambda *_: tuple(tf.constant(0.0) for _ in range(4)), experimental_implements=annotation
    )
    return stand_in(boxes, tf.sigmoid(logits), tf.constant(anchors))


def _suppression_tail(results: tuple[tf.Tensor, tf.Tensor, Array]) -> object:
    """Shrinking STRIDED_SLICE, ARG_MAX, CAST, UNPACK, NON_MAX_SUPPRESSION_V5 and GATHER."""
    offsets, logits, anchors = results
    dy, dx, dh, dw = tf.unstack(offsets[0] / _BOX_SCALE, axis=-1)
    y, x, height, width = anchors.T
    y, x, height, width = dy * height + y, dx * width + x, tf.exp(dh) * height, tf.exp(dw) * width
    boxes = tf.stack([y - height / 2, x - width / 2, y + height / 2, x + width / 2], -1)
    classes = tf.cast(tf.argmax(logits[0], -1), tf.float32)
    chosen, scores, count = tf.raw_ops.NonMaxSuppressionV5(
        boxes=boxes,
        scores=tf.sigmoid(tf.reduce_max(logits[0], -1)),
        max_output_size=25,
        iou_threshold=1.0,
        score_threshold=0.05,
        soft_nms_sigma=0.25,
        pad_to_max_output_size=True,
    )
    found = {"boxes": tf.gather(boxes, chosen), "classes": tf.gather(classes, chosen) + 1}
    return found | {"scores": scores, "count": count}


def detectors() -> Iterator[Case]:
    """In int8, scores tie and LiteRT's own kernel sets choose other boxes. The heads tell more."""

    def efficientdet(layers: Layers, image: tf.Tensor) -> object:
        return networks.efficientdet(layers, image, full_size=image.shape[1] > 64)

    for name, side, forms in (
        ("efficientdet_narrow", 32, [Form.FLOAT32]),
        ("efficientdet_lite0", 320, [Form.FLOAT32, Form.INT8]),
    ):
        yield from _image_cases(f"{name}_postprocess", efficientdet, _postprocess_tail, side, forms)
        yield from _image_cases(f"{name}_nms", efficientdet, _suppression_tail, side, forms)
        yield from _image_cases(f"{name}_heads", efficientdet, _heads, side, [Form.INT8])


def _centres_tail(results: tuple[tf.Tensor, ...]) -> object:
    heat, sizes, offsets = results
    batch, _, width, classes = heat.shape
    peaks = heat * tf.cast(tf.abs(heat - tf.nn.max_pool2d(heat, 3, 1, "SAME")) < 1e-6, tf.float32)
    scores, best = tf.math.top_k(tf.reshape(peaks, [batch, -1]), 5)
    cells = best // classes
    sizes, offsets = (
        tf.gather(tf.reshape(each, [batch, -1, 2]), cells, batch_dims=1)
        for each in (sizes, offsets)
    )
    centres = tf.cast(tf.stack([cells // width, cells % width], -1), tf.float32) + offsets
    boxes = tf.concat([centres - sizes / 2, centres + sizes / 2], -1)
    return {"boxes": boxes, "classes": best % classes, "scores": scores}


def centernet() -> Iterator[Case]:
    yield from _image_cases(
        "centernet", networks.centernet, _centres_tail, 64, [Form.FLOAT32], batch=2
    )


def classifiers() -> Iterator[Case]:
    def narrow(layers: Layers, image: tf.Tensor) -> tf.Tensor:
        x = tf.nn.relu6(layers.conv(networks.backbone(layers, image, networks.NARROW)[-1], 128))
        return layers.conv(tf.nn.avg_pool2d(x, 2, 1, "VALID"), 10, mean=0)

    forms = [form for form in Form if form != Form.SPARSE]
    yield from _image_cases("classifier", narrow, _whole, 32, forms)
    yield from _image_cases("mobilenetv2", networks.mobilenet_v2, _whole, 224, forms)


def _transformer(name: str, tokens: int, width: int, depth: int, words: int) -> Iterator[Case]:
    heads = 4

    def encoder(t: Inputs) -> object:
        draw = Draw(name)

        def dense(x: tf.Tensor, size: int) -> tf.Tensor:
            return x @ draw.weights(x.shape[-1], size) + draw.normal(size, deviation=0.1)

        def norm(x: tf.Tensor) -> tf.Tensor:
            mean, variance = tf.nn.moments(x, -1, keepdims=True)
            gain, bias = draw.uniform(0.8, 1.2, width), draw.normal(width, deviation=0.1)
            return tf.nn.batch_normalization(x, mean, variance, bias, gain, 1e-6)

        def split(x: tf.Tensor) -> tf.Tensor:
            return tf.transpose(tf.reshape(dense(x, width), [1, tokens, heads, -1]), [0, 2, 1, 3])

        x = norm(tf.gather(draw.normal(words, width), t.ids) + draw.normal(tokens, width))
        penalty = (1 - tf.cast(t.mask, tf.float32))[:, tf.newaxis, tf.newaxis] * -1e4
        for _ in range(depth):
            scores = tf.matmul(split(x), split(x), transpose_b=True) * (heads / width) ** 0.5
            mixed = tf.transpose(tf.nn.softmax(scores + penalty) @ split(x), [0, 2, 1, 3])
            x = norm(x + dense(tf.reshape(mixed, [1, tokens, width]), width))
            x = norm(x + dense(tf.nn.gelu(dense(x, 4 * width)), width))
        return {"states": x, "pooled": tf.tanh(dense(x[:, 0], width))}

    samples = [
        {
            "ids": Draw(f"{name}{length}").integers(0, words, 1, tokens),
            "mask": (np.arange(tokens) < length).astype(np.int32)[np.newaxis],
        }
        # Rounding makes each sample's distance from LiteRT a matter of chance, so there are many.
        for length in (range(tokens, 0, -8) if depth > 1 else (tokens, tokens // 2))
    ]
    concrete = convert.trace(encoder, samples[0])
    for form in (Form.FLOAT32, Form.DYNAMIC):
        data = convert.finish(convert.converter_with_signature(concrete), form, samples)
        yield Case(f"{name}_{form}", data, samples, "full-size" if depth > 1 else "small")


def transformers() -> Iterator[Case]:
    yield from _transformer("transformer_narrow", tokens=6, width=32, depth=1, words=40)
    yield from _transformer("transformer", tokens=128, width=256, depth=4, words=4000)


# For an image of three channels, onnx2tf would download sample photographs.
_SLICE_TILE_MUL = """
<ir_version: 8, opset_import: ["" : 13]>
slice_tile_mul (float[1, 2, 10, 12] image) => (float[1, 4, 10, 12] result)
<int64[1] first = {0}, int64[1] fourth = {4}, int64[1] fifth = {5}, int64[1] channels = {1},
 int64[4] repeats = {1, 4, 1, 1}>
{
    features = Conv <pads = [1, 1, 1, 1], kernel_shape = [3, 3]> (image, weights, bias)
    colours = Slice(features, first, fourth, channels)
    logit = Slice(features, fourth, fifth, channels)
    mask = Sigmoid(logit)
    tiled = Tile(mask, repeats)
    result = Mul(colours, tiled)
}
"""


def through_onnx2tf() -> Iterator[Case]:
    draw, source = Draw("slice_tile_mul"), onnx.parser.parse_model(_SLICE_TILE_MUL)
    weights = {"weights": draw.normal(5, 2, 3, 3, deviation=0.2), "bias": draw.normal(5)}
    source.graph.initializer.extend(
        onnx.numpy_helper.from_array(weights[key], key) for key in weights
    )
    for node in source.graph.node:
        node.name = f"{node.op_type}_{node.output[0]}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(source, folder / "source.onnx")
        onnx2tf.convert(
            input_onnx_file_path=str(folder / "source.onnx"),
            output_folder_path=name,
            not_use_onnxsim=True,
            disable_strict_mode=True,
            verbosity="error",
        )
        data = (folder / "source_float32.tflite").read_bytes()
    inputs = [{"image": draw.normal(1, 10, 12, 2)}]
    yield Case("slice_tile_mul", data, inputs, source=source.SerializeToString())


RECIPES = [detectors, centernet, classifiers, transformers, through_onnx2tf]
