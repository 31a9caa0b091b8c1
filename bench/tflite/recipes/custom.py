"""The custom operators that are built in, and files with others, which must be refused."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers

from bench.tflite import convert, flatbuffer, landmarks, litert
from bench.tflite.assemble import Graph, Spec
from bench.tflite.case import Case, Draw
from bench.zoo.cases import Tensors

_ANCHORS, _CLASSES = 48, 3
_SAME, _VALID = 1, 2  # as in LiteRT's C structures, not its schema


def _detector(
    name: str, quantized: bool = False, background: int = 1, values: int = 4, **changes: object
) -> Case:
    """Its data sets have many detections, a few and none."""
    draw, graph = Draw(name), Graph()
    settings = {
        "max_detections": 6,
        "max_classes_per_detection": 1,
        "num_classes": _CLASSES,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 8.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    } | changes
    places = np.concatenate(
        [draw.uniform(0.3, 0.7, _ANCHORS, 2), draw.uniform(0.2, 0.5, _ANCHORS, 2)], 1
    )
    box_shape, score_shape = (1, _ANCHORS, values), (1, _ANCHORS, _CLASSES + background)
    if quantized:
        boxes = graph.input("boxes", Spec(box_shape, np.uint8, 0.03, 131))
        scores = graph.input("scores", Spec(score_shape, np.uint8, 1 / 256))
        anchors = graph.constant(litert.quantize(places, np.uint8, 0.004, 0), 0.004)
    else:
        boxes, scores = (
            graph.input("boxes", Spec(box_shape)),
            graph.input("scores", Spec(score_shape)),
        )
        anchors = graph.constant(places)
    data = bytes(flexbuffers.Dumps(settings))
    graph.output(
        graph.custom(litert.DETECTION_OPERATOR, [boxes, scores, anchors], [Spec(())] * 4, data)
    )
    inputs = [
        {"boxes": draw.normal(*box_shape), "scores": draw.uniform(0, best, *score_shape)}
        for best in (0.99, 0.307, 0.2)
    ]
    return Case(name, graph.file(), inputs)


def detection() -> Iterator[Case]:
    regular: dict[str, Any] = {"use_regular_nms": True, "detections_per_class": 4}
    yield _detector("detection_fast")
    yield _detector("detection_fast_two_classes", max_classes_per_detection=2)
    yield _detector("detection_fast_key_points", background=0, values=8)
    yield _detector("detection_fast_uint8", quantized=True)
    yield _detector("detection_regular", **regular)
    yield _detector(
        "detection_regular_one_each", background=0, use_regular_nms=True, detections_per_class=1
    )
    yield _detector("detection_regular_uint8", quantized=True, **regular)
    first = _detector("detection_options_behind")
    data = flatbuffer.pack_with_buffers_behind(flatbuffer.unpack(first.model))
    session = litert.Session(first.model, litert.Kernels.REFERENCE)
    yield Case(first.name, data, first.inputs, outputs=list(map(session.run, first.inputs)))


def transposed_with_bias() -> Iterator[Case]:
    """Of LiteRT's kernel sets, only XNNPACK has this operator."""
    draw, graph = Draw("transposed_with_bias"), Graph()
    x = graph.input("x", Spec((1, 4, 3, 8)))
    for size, padding, sides in ((2, _SAME, (8, 6)), (4, _SAME, (8, 6)), (3, _VALID, (9, 7))):
        operands = [
            x,
            graph.constant(draw.weights(16, size, size, 8)),
            graph.constant(draw.normal(16)),
        ]
        data = struct.pack("<3i", padding, 2, 2)
        graph.output(
            graph.custom("Convolution2DTransposeBias", operands, [Spec((1, *sides, 16))], data)
        )
    inputs = [{"x": draw.normal(1, 4, 3, 8)}]
    yield Case("transposed_with_bias", graph.file(), inputs)


def _landmark_case(
    name: str, operator: str, inputs: list[Tensors], result: Spec, **settings: object
) -> Case:
    graph = Graph()
    operands = [graph.input(key, Spec(array.shape)) for key, array in inputs[0].items()]
    data = bytes(flexbuffers.Dumps(settings)) if settings else b""
    graph.output(graph.custom(operator, operands, [result], data, version=2))
    model = flatbuffer.unpack(graph.file())
    return Case(name, graph.file(), inputs, outputs=[landmarks.run(model, each) for each in inputs])


def face_mesh() -> Iterator[Case]:
    draw = Draw("face_mesh")
    yield _landmark_case(
        "landmarks_to_matrix",
        "Landmarks2TransformMatrix",
        [{"landmarks": draw.uniform(0, 12, 1, 20, 3)} for _ in range(4)],
        Spec((1, 4, 4)),
        subset_idxs=[3, 17, 8, 0, 11],
        left_rotation_idx=2,
        right_rotation_idx=9,
        target_rotation_radians=0.3,
        output_height=5,
        output_width=6,
        scale_x=1.5,
        scale_y=1.25,
    )

    matrices = np.tile(np.eye(4, dtype=np.float32), (2, 1, 1, 1))
    matrices[0, 0, :2] = [[0.83, -0.31, 0.4, 2.6], [0.29, 0.71, -0.2, 1.3]]
    matrices[1, 0, :2] = [[2.13, 0.62, 0, -2.4], [-0.57, 2.31, 0, 0.9]]  # reaches past each edge
    inputs = [{"image": draw.normal(1, 8, 9, 4), "matrix": matrix} for matrix in matrices]
    sides = {"output_height": 5, "output_width": 6}
    yield _landmark_case(
        "transform_tensor", "TransformTensorBilinear", inputs, Spec((1, 5, 6, 4)), **sides
    )
    for axes in (2, 3):
        inputs = [{"landmarks": draw.uniform(0, 6, 1, 7, axes), "matrix": matrices[0]}]
        yield _landmark_case(
            f"transform_landmarks_{axes}d", "TransformLandmarks", inputs, Spec((1, 7, axes))
        )


def refused_files() -> dict[str, bytes]:
    inputs = {"x": np.zeros((4, 4), np.float32)}
    converter = convert.converter_of(
        convert.trace(lambda t: tf.linalg.inv(tf.nn.relu(t.x)), inputs)
    )
    converter.target_spec.supported_ops = [
        tf.lite.OpsSet.TFLITE_BUILTINS,
        tf.lite.OpsSet.SELECT_TF_OPS,
    ]
    files = {"flex": bytes(converter.convert())}
    chains = {
        "edge_tpu": ["edgetpu-custom-op"],
        "unknown_custom": ["ScaleByOption"],
        "several_unsupported": ["FlexErf", "ScaleByOption", "FlexErf", "edgetpu-custom-op"],
    }
    for name, operators in chains.items():
        graph, spec = Graph(), Spec((4, 4))
        value = graph.builtin("RELU", [graph.input("x", spec)], [spec])
        for operator in operators:
            value = graph.custom(operator, value, [spec], bytes(flexbuffers.Dumps({"factor": 2.5})))
        graph.output(value)
        files[name] = graph.file()
    return files


RECIPES = [detection, transposed_with_bias, face_mesh]
