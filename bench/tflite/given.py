"""Lays out .tflite files from elsewhere as cases, with photographs as inputs."""

import argparse
from pathlib import Path

import numpy as np
from ai_edge_litert.schema_py_generated import TensorT, TensorType

from bench.tflite import case, flatbuffer, landmarks
from bench.tflite.case import Case, Draw
from bench.zoo import photographs
from bench.zoo.cases import Array

_TYPE_NAMES = {code: name.lower() for name, code in vars(TensorType).items() if name.isupper()}
_OPEN_SIDE = 224


def _pixels(tensor: TensorT, photograph: str) -> Array | None:
    """In [0, 1], if the tensor is a channels-last image, or a square one without channels."""
    shape = list(tensor.shape)
    if len(shape) == 3 and shape[1] == shape[2] > 1:
        return np.asarray(photographs.load(photograph, *shape[1:]).mean(1).repeat(shape[0], 0))
    if len(shape) != 4 or shape[3] not in (1, 3):
        return None
    declared = shape if tensor.shapeSignature is None else tensor.shapeSignature
    height, width = (_OPEN_SIDE if side < 0 else side for side in declared[1:3])
    image = photographs.load(photograph, height, width).transpose(0, 2, 3, 1)
    return image[..., : shape[3]].repeat(shape[0], 0)


def _real_input(tensor: TensorT, photograph: str) -> Array:
    """An image spans [-1, 1], or its quantized range. Other inputs are seeded, from 0 to 2."""
    dtype, pixels = np.dtype(_TYPE_NAMES[tensor.type]), _pixels(tensor, photograph)
    if pixels is None:
        return Draw(f"{photograph} {tensor.name}").uniform(0, 2, *tensor.shape)
    if dtype.kind == "f":
        return np.asarray(pixels * 2 - 1)
    if tensor.quantization is None or tensor.quantization.scale is None:
        return np.asarray(np.round(pixels * 255))
    limits = np.iinfo(dtype)
    steps = limits.min + pixels * (limits.max - limits.min)
    return np.asarray((steps - tensor.quantization.zeroPoint[0]) * tensor.quantization.scale[0])


def _case(path: Path) -> Case:
    data = path.read_bytes()
    model = flatbuffer.unpack(data)
    ports = [model.subgraphs[0].tensors[index] for index in model.subgraphs[0].inputs]
    inputs = [
        {port.name.decode(): _real_input(port, name) for port in ports}
        for name in photographs.NAMES
    ]
    if landmarks.is_needed_by(model):
        return Case(
            path.stem, data, inputs, outputs=[landmarks.run(model, each) for each in inputs]
        )
    return Case(path.stem, data, inputs, carries_variables=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help=".tflite files, or folders of them")
    options = parser.parse_args()
    for given in options.files:
        paths = sorted(given.rglob("*.tflite")) if given.is_dir() else [given]
        if not paths:
            parser.error(f"{given} holds no .tflite file")
        for path in paths:
            folder = options.folder / (path.parent.name if path.stem == "model" else path.stem)
            if folder.exists():
                parser.error(f"two files are named {folder.name}")
            case.write(_case(path), folder)


if __name__ == "__main__":
    main()
