"""Recipes for the other forms of a float32 model, made by ONNX Runtime's tools."""

import logging
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import QuantFormat, matmul_bnb4_quantizer, matmul_nbits_quantizer
from onnxruntime.transformers import float16, optimizer

from bench.zoo import cases
from bench.zoo.cases import Contents
from bench.zoo.catalog import Model
from bench.zoo.quantized import rounded_contents

_BLOCK_SIZE = 32
_INT8_ACTIVATIONS = 4  # MatMulNBits' accuracy_level
_HALF_TOLERANCE = 4 * float(np.finfo(np.float16).eps)


def same_inputs(source: Path, form: str, tolerance: float = cases.FLOAT_TOLERANCE) -> Contents:
    inputs = [cases.read_tensors(folder, "input") for folder in cases.data_sets(source)]
    return Contents(inputs, f"{source.name} {form}", tolerance)


def _load(source: Path) -> onnx.ModelProto:
    logging.disable(logging.WARNING)
    return onnx.load(cases.model_file(source))


def half(_: Model, path: Path, source: Path) -> Contents:
    """Inputs and outputs stay float32, as in the files on a hub."""
    with warnings.catch_warnings(action="ignore"):
        converted = float16.convert_float_to_float16(_load(source), keep_io_types=True)
    onnx.save(converted, path)
    return same_inputs(source, "in float16", _HALF_TOLERANCE)


def _quantize_in_blocks(model: onnx.ModelProto, path: Path, **settings: object) -> None:
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
        model, block_size=_BLOCK_SIZE, **settings
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def four_bits(_: Model, path: Path, source: Path) -> Contents:
    _quantize_in_blocks(_load(source), path, is_symmetric=True)
    return same_inputs(source, "with 4-bit MatMulNBits")


def four_bits_and_int8_activations(_: Model, path: Path, source: Path) -> Contents:
    """The embeddings are quantized too."""
    _quantize_in_blocks(
        _load(source),
        path,
        is_symmetric=False,
        accuracy_level=_INT8_ACTIVATIONS,
        op_types_to_quantize=("MatMul", "Gather"),
        quant_axes=(("MatMul", 0), ("Gather", 1)),
    )
    return rounded_contents(path, source, "4 bits, with 8-bit activations")


def four_bits_dequantized(_: Model, path: Path, source: Path) -> Contents:
    """ONNX Runtime's optimizer would round the activations, which the file does not ask for."""
    _quantize_in_blocks(_load(source), path, is_symmetric=True, quant_format=QuantFormat.QDQ)
    return replace(same_inputs(source, "with 4 bits behind DequantizeLinear"), optimize=False)


def normal_floats(_: Model, path: Path, source: Path) -> Contents:
    kind = matmul_bnb4_quantizer.MatMulBnb4Quantizer
    quantizer = kind(_load(source), kind.NF4, block_size=64)
    quantizer.process()
    onnx.save(quantizer.model.model, path)
    return same_inputs(source, "with MatMulBnb4")


def optimized(_: Model, path: Path, source: Path) -> Contents:
    """With Attention, and the Embed and Skip layer normalizations."""
    logging.disable(logging.WARNING)
    optimizer.optimize_model(str(cases.model_file(source)), "bert").save_model_to_file(str(path))
    return same_inputs(source, "from the transformer optimizer")
