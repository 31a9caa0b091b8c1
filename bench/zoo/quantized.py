"""Recipes for int8 models, made from float zoo models by ONNX Runtime's quantizer."""

import logging
import tempfile
from pathlib import Path

from onnxruntime import quantization

from bench.zoo import cases, photographs
from bench.zoo.cases import Contents, Tensors
from bench.zoo.catalog import Model
from bench.zoo.oracle import Oracle


class _Photographs:
    """Calibration data, in the form that the quantizer reads."""

    def __init__(self) -> None:
        self._images = iter(photographs.calibration_batch(224, 224))

    def get_next(self) -> Tensors | None:
        image = next(self._images, None)
        return None if image is None else {"input": image[None]}


def rounded_contents(path: Path, source: Path, form: str) -> Contents:
    """The float model's inputs. The tolerance is how far quantization itself moves the outputs.

    Correct runtimes round a few values to different steps, and later layers spread each of those,
    so a float tolerance cannot hold.
    """
    oracle = Oracle(path)
    inputs, tolerance = [], 0.0
    for folder in cases.data_sets(source):
        inputs.append(cases.read_tensors(folder, "input"))
        exact = cases.read_tensors(folder, "output")
        for name, rounded in oracle.run(inputs[-1]).items():
            error = cases.largest_magnitude([rounded - exact[name]])
            tolerance = max(tolerance, error / cases.largest_magnitude([rounded]))
    return Contents(inputs, f"{source.name} in {form}", tolerance)


def _quantize_static(source: Path, path: Path, form: quantization.QuantFormat) -> None:
    """Unsigned activations, and full-range signed weights with a scale for each channel."""
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch) / "prepared.onnx"
        quantization.quant_pre_process(cases.model_file(source), prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            path,
            _Photographs(),
            quant_format=form,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )


def qdq_form(_: Model, path: Path, source: Path) -> Contents:
    _quantize_static(source, path, quantization.QuantFormat.QDQ)
    return rounded_contents(path, source, "QDQ form")


def operator_form(_: Model, path: Path, source: Path) -> Contents:
    _quantize_static(source, path, quantization.QuantFormat.QOperator)
    return rounded_contents(path, source, "operator form")


def dynamic_form(_: Model, path: Path, source: Path) -> Contents:
    logging.getLogger().setLevel(logging.ERROR)
    quantization.quantize_dynamic(cases.model_file(source), path)
    return rounded_contents(path, source, "dynamically quantized form")
