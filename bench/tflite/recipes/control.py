"""Control flow, resource variables, and the ways in which a file can be laid out."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from bench.tflite import convert, flatbuffer
from bench.tflite.case import Case, Draw
from bench.tflite.convert import Form, Inputs


def loops_and_branches() -> Iterator[Case]:
    draw = Draw("control")
    weights = draw.weights(8, 8)

    def branch(t: Inputs) -> object:
        return tf.cond(tf.reduce_sum(t.x) > 0, lambda: tf.nn.relu(t.x @ weights), lambda: t.x * 3)

    def loop(t: Inputs) -> object:
        def body(at: tf.Tensor, x: tf.Tensor) -> object:
            return at + 1, tf.tanh(x @ weights) + t.x

        return tf.while_loop(lambda at, _: at < t.count, body, (0, t.x))

    def nested(t: Inputs) -> object:
        def body(at: tf.Tensor, x: tf.Tensor) -> object:
            return at + 1, tf.cond(at % 2 > 0, lambda: x @ weights, lambda: x - 1)

        return tf.while_loop(lambda at, _: at < t.count, body, (0, t.x))[1]

    def growing(t: Inputs) -> object:
        def body(at: tf.Tensor, rows: tf.Tensor) -> object:
            return at + 1, tf.concat([rows, rows[-1:] @ weights], 0)

        shapes = (tf.TensorShape([]), tf.TensorShape([None, 8]))
        return tf.while_loop(lambda at, _: at < t.count, body, (0, t.x), shapes)[1]

    signs = [{"x": draw.normal(2, 8) + shift} for shift in (1, -1)]
    yield Case("if", convert.convert(branch, signs), signs)
    counts = [{"x": draw.normal(2, 8), "count": np.array(count, np.int32)} for count in (3, 0, 5)]
    for name, function in {
        "while": loop,
        "while_with_if": nested,
        "while_growing": growing,
    }.items():
        yield Case(name, convert.convert(function, counts), counts)


def _from_saved_model(module: tf.Module, signatures: dict[str, Any]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures)
        return bytes(tf.lite.TFLiteConverter.from_saved_model(folder).convert())


def variables() -> Iterator[Case]:
    """A streaming convolution that keeps its last frames, and counts its runs."""
    draw, module = Draw("variables"), tf.Module()
    module.frames, module.runs = tf.Variable(draw.normal(1, 2, 8)), tf.Variable(10.0)
    weights = draw.weights(3, 8, 4)

    def step(t: Inputs) -> object:
        window = tf.concat([module.frames, t.x], 1)
        module.frames.assign(window[:, -2:])
        module.runs.assign(module.runs + 1)
        return {"y": tf.nn.conv1d(window, weights, 1, "VALID"), "runs": module.runs * 2}

    samples = [{"x": draw.normal(1, 3, 8)} for _ in range(3)]
    signatures = {"serving_default": convert.trace(step, samples[0])}
    yield Case(
        "resource_variables", _from_saved_model(module, signatures), samples, carries_variables=True
    )


def signatures() -> Iterator[Case]:
    """Two signatures that share weights. The interpreter runs the first."""
    draw = Draw("signatures")
    weights = draw.weights(8, 6)
    inputs = {"rows": draw.normal(2, 8), "offset": draw.normal(6), "gain": draw.normal(2, 1)}

    def encode(t: Inputs) -> object:
        code = t.rows @ weights + t.offset
        return {"code": code, "scaled": code * t.gain, "best": tf.argmax(code, 1)}

    def restore(t: Inputs) -> object:
        return {"restored": tf.matmul(t.code, weights, transpose_b=True)}

    functions = {
        "encode": convert.trace(encode, inputs),
        "restore": convert.trace(restore, {"code": draw.normal(2, 6)}),
    }
    yield Case("signatures", _from_saved_model(tf.Module(), functions), [inputs])


def open_dimensions() -> Iterator[Case]:
    draw = Draw("open_dimensions")
    first, taps = draw.weights(3, 3, 3, 8), draw.normal(3, 3, 8, 1, deviation=0.3)
    back, dense, table = draw.weights(3, 3, 4, 8), draw.weights(8, 5), draw.normal(20, 8)

    def image_model(t: Inputs) -> object:
        features = tf.nn.relu(tf.nn.conv2d(t.image, first, 2, "SAME"))
        features = tf.nn.depthwise_conv2d(features, taps, [1, 1, 1, 1], "SAME")
        batch, height, width, _ = tf.unstack(tf.shape(t.image))
        larger = tf.nn.conv2d_transpose(features, back, [batch, height, width, 4], 2, "SAME")
        pooled = tf.image.resize(tf.nn.avg_pool2d(features, 3, 2, "SAME"), [height, width])
        return larger, pooled, tf.reduce_mean(features, [1, 2]) @ dense

    def classifier(t: Inputs) -> object:
        features = tf.nn.relu6(tf.nn.conv2d(t.image, first, 2, "SAME"))
        return tf.nn.max_pool2d(features, 3, 2, "SAME")

    def text_model(t: Inputs) -> object:
        words, places = tf.gather(table, t.ids), tf.range(tf.shape(t.ids)[1])
        scores = tf.matmul(words, words, transpose_b=True)
        scores = tf.where(places[:, tf.newaxis] >= places, scores, -1e4)
        return tf.nn.softmax(scores) @ words @ dense

    images = [{"image": draw.normal(*shape, 3)} for shape in ((1, 8, 7), (2, 5, 10))]
    sides = (None, None, None, 3)
    yield Case("open_image", convert.convert(image_model, images, image=sides), images)
    yield Case(
        "open_image_int8", convert.convert(classifier, images, Form.INT8, image=sides), images
    )
    texts = [{"ids": draw.integers(0, 20, *shape)} for shape in ((1, 4), (2, 7), (1, 1))]
    yield Case("open_sequence", convert.convert(text_model, texts, ids=(None, None)), texts)


def containers() -> Iterator[Case]:
    draw = Draw("containers")
    weights, bias = draw.weights(3, 3, 8, 16), draw.normal(16)
    samples = [{"x": draw.normal(2, 8, 7, 8)}]
    concrete = convert.trace(
        lambda t: tf.nn.relu(tf.nn.conv2d(t.x, weights, 1, "SAME") + bias), samples[0]
    )

    converter = convert.converter_with_signature(concrete)
    converter._experimental_use_buffer_offset = True
    yield Case("buffers_behind", convert.finish(converter, Form.FLOAT32, samples), samples)

    model = flatbuffer.unpack(bytes(convert.converter_with_signature(concrete).convert()))
    for name, content in {"author": b"PlumbRT", "binary": bytes(range(256))}.items():
        model.metadata.append(schema.MetadataT(name=name, buffer=len(model.buffers)))
        model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
    data = io.BytesIO(flatbuffer.pack(model))
    with zipfile.ZipFile(data, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), "cat\ndog\n")
    yield Case("metadata_and_labels", data.getvalue(), samples)


RECIPES = [loops_and_branches, variables, signatures, open_dimensions, containers]
