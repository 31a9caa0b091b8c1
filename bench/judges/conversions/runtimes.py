"""Runs a file on ONNX Runtime or LiteRT, which decide what is sound and what is a fault."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter

from bench.tflite import litert
from bench.zoo.cases import Array, Tensors
from bench.zoo.oracle import Oracle

Result = TypeVar("Result")

TOLERANCE = 2e-3  # as a fraction of an output's largest magnitude


class RefusedError(Exception):
    """The runtime cannot run the file."""


def isolated(work: Callable[[], Result]) -> Result:
    """Works in another process, since LiteRT aborts on some files."""
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(work).result()
    except BrokenProcessPool as error:
        raise RefusedError from error


def read(path: Path) -> bytes:
    """With any external weights inside."""
    return path.read_bytes() if path.suffix == ".tflite" else onnx.load(path).SerializeToString()


def is_tflite(model: bytes) -> bool:
    return model[4:8] == b"TFL3"


def _laid_out(array: Array, shape: list[int]) -> Array:
    """An image has three channels, first or last."""
    if array.ndim == 4 and shape[-1] == 3:
        return np.ascontiguousarray(array.transpose(0, 2, 3, 1))
    return array


def inputs_for(model: bytes, reals: Tensors) -> Tensors:
    """The model's form of some inputs, which are in its order and have their channels first."""
    if not is_tflite(model):
        ports = onnx.load_from_string(model).graph.input
        return {
            port.name: _laid_out(real, [dim.dim_value for dim in port.type.tensor_type.shape.dim])
            for port, real in zip(ports, reals.values(), strict=False)
        }
    details = Interpreter(model_content=model).get_input_details()
    return {
        port["name"]: litert.quantize(
            _laid_out(real, port["shape"]), port["dtype"], *port["quantization"]
        )
        for port, real in zip(details, reals.values(), strict=True)
    }


def run(model: bytes, inputs: Tensors) -> list[Array]:
    try:
        if is_tflite(model):
            return list(litert.Session(model, litert.Kernels.XNNPACK).run(inputs).values())
        return list(Oracle(model, optimize=False).run(inputs).values())
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        raise RefusedError from error


def agree(first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    error = np.abs(first.astype(np.float64) - second).max(initial=0)
    return bool(error <= TOLERANCE * np.abs(second.astype(np.float64)).max(initial=0))


def is_sound(converted: bytes, source: bytes, reals: Tensors) -> bool:
    """For float32 files, whose outputs may differ in their order and their layout."""
    expected = run(source, inputs_for(source, reals))
    results = run(converted, inputs_for(converted, reals))
    results += [np.moveaxis(result, -1, 1) for result in results if result.ndim > 2]
    return all(any(agree(result, wanted) for result in results) for wanted in expected)
