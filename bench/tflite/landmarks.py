"""The three custom operators of MediaPipe's attention face mesh, version 2, which LiteRT lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from bench.tflite import flatbuffer, litert
from bench.zoo.cases import Array, Tensors

Options = dict[str, Any]


def landmarks_to_matrix(options: Options, landmarks: Array) -> Array:
    """The matrix that maps a crop's pixels into the image.

    The crop is the scaled bounding box of some landmarks, in axes in which the line between two
    landmarks has the target's angle. Points are complex numbers here, so that a product turns them.
    """
    points = landmarks[0, :, 0].astype(np.float64) + 1j * landmarks[0, :, 1]
    line = points[options["right_rotation_idx"]] - points[options["left_rotation_idx"]]
    turn = np.exp(1j * (options["target_rotation_radians"] - np.angle(line)))
    turned = points[options["subset_idxs"]] * turn
    low = complex(turned.real.min(), turned.imag.min())
    high = complex(turned.real.max(), turned.imag.max())
    width, height = options["output_width"], options["output_height"]
    across = options["scale_x"] * (high - low).real / width / turn
    down = 1j * options["scale_y"] * (high - low).imag / height / turn
    corner = (low + high) / 2 / turn - across * width / 2 - down * height / 2
    row = np.array([across, down, 0, corner])
    matrix = np.eye(4, dtype=np.float32)
    matrix[:2] = row.real, row.imag
    return matrix[np.newaxis]


def _mapped(matrix: Array, x: Array, y: Array) -> tuple[Array, Array]:
    first, second = matrix.reshape(4, 4).astype(np.float64)[:2]
    return first[0] * x + first[1] * y + first[3], second[0] * x + second[1] * y + second[3]


def transform_tensor(options: Options, image: Array, matrix: Array) -> Array:
    """Samples bilinearly at the mapped pixel centres. Beyond the outermost centres it gives 0."""
    rows, columns = np.indices((options["output_height"], options["output_width"]))
    x, y = (place - 0.5 for place in _mapped(matrix, columns + 0.5, rows + 0.5))
    _, height, width, _ = image.shape
    inside = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
    along_y = (1 - np.abs(y[..., np.newaxis] - np.arange(height))).clip(min=0)
    along_x = (1 - np.abs(x[..., np.newaxis] - np.arange(width))).clip(min=0)
    sampled = np.einsum("rch,rcw,nhwk->nrck", along_y, along_x, image, optimize=True)
    return np.asarray(sampled * inside[..., np.newaxis], np.float32)


def transform_landmarks(_: Options, landmarks: Array, matrix: Array) -> Array:
    """Maps x and y, and keeps z if there is one."""
    moved = landmarks.copy()
    moved[..., 0], moved[..., 1] = _mapped(matrix, landmarks[..., 0], landmarks[..., 1])
    return moved


OPERATORS: dict[bytes, Callable[..., Array]] = {
    b"Landmarks2TransformMatrix": landmarks_to_matrix,
    b"TransformTensorBilinear": transform_tensor,
    b"TransformLandmarks": transform_landmarks,
}


def is_needed_by(model: flatbuffer.Model) -> bool:
    return any(code.customCode in OPERATORS for code in model.operatorCodes)


def run(model: flatbuffer.Model, inputs: Tensors) -> Tensors:
    """Runs these operators from their definitions, and all that lies between them on LiteRT."""
    (graph,) = model.subgraphs
    names = [tensor.name.decode() for tensor in graph.tensors]
    known = dict(zip(graph.inputs, inputs.values(), strict=True))

    def value(index: int) -> Array:
        if index in known:
            return known[index]
        cuts = [each for each in known if each not in graph.inputs]
        part = flatbuffer.pack(flatbuffer.extract(model, [index], cuts))
        session = litert.Session(part, litert.Kernels.XNNPACK)
        given = session.quantized({names[each]: array for each, array in known.items()})
        return session.run(given)[names[index]]

    for operator in graph.operators:
        if define := OPERATORS.get(model.operatorCodes[operator.opcodeIndex].customCode):
            data = b"" if operator.customOptions is None else bytes(operator.customOptions)
            options = flexbuffers.Loads(data) if data else {}
            known[operator.outputs[0]] = define(options, *map(value, operator.inputs))
    return {names[index]: value(index) for index in graph.outputs}
