"""Recipes for one small language model, in the forms that its exporters give it.

Data set 0 is one token after the prompt; data set 1 is the prompt on an empty cache.
"""

import logging
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from onnxruntime import quantization

from bench.zoo import cases
from bench.zoo.cases import Array, Contents, Tensors
from bench.zoo.catalog import SMOLLM2, Model
from bench.zoo.export import export, export_with_optimum
from bench.zoo.forms import same_inputs
from bench.zoo.oracle import Oracle
from bench.zoo.quantized import rounded_contents
from bench.zoo.sequences import CachedDecoder

_PROMPT = "The history of the city begins with a small"
_PAST, _PRESENT = "past_key_values", "present"
_FLOAT_ACTIVATIONS = 1  # MatMulNBits' accuracy_level


def _inputs(tokens: Array, past: Tensors) -> Tensors:
    start = next(iter(past.values())).shape[2]
    end = start + tokens.shape[1]
    return {
        "input_ids": tokens,
        "attention_mask": np.ones((1, end), np.int64),
        "position_ids": np.arange(start, end, dtype=np.int64)[np.newaxis],
    } | past


def from_optimum(_: Model, path: Path) -> Contents:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        export_with_optimum(SMOLLM2, "text-generation-with-past", Path(scratch))
        shutil.move(Path(scratch) / "model.onnx", path)
    oracle = Oracle(path)
    config = transformers.AutoConfig.from_pretrained(SMOLLM2)
    empty = np.zeros((1, config.num_key_value_heads, 0, config.head_dim), np.float32)
    caches = [name for name in oracle.input_names if name.startswith(_PAST)]
    tokens = transformers.AutoTokenizer.from_pretrained(SMOLLM2).encode(_PROMPT)
    prompt = _inputs(np.array([tokens]), dict.fromkeys(caches, empty))
    outputs = oracle.run(prompt)
    past = {name: outputs[name.replace(_PAST, _PRESENT)] for name in caches}
    return Contents([_inputs(outputs["logits"][:, -1:].argmax(-1), past), prompt], SMOLLM2)


def eight_bits(_: Model, path: Path, source: Path) -> Contents:
    """Signed weights with one scale for each matrix, the embeddings among them."""
    logging.disable(logging.WARNING)
    quantization.quantize_dynamic(
        cases.model_file(source), path, op_types_to_quantize=["MatMul", "Gather"]
    )
    return rounded_contents(path, source, "dynamically quantized form")


def _error_of_rounded_activations(path: Path, inputs: list[Tensors]) -> float:
    """How far 8-bit activations move an output, as a fraction of its largest magnitude."""
    model = onnx.load(path)
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = _FLOAT_ACTIVATIONS
    rounding, exact = Oracle(path), Oracle(model.SerializeToString())
    return max(
        cases.largest_magnitude([rounded - unrounded]) / cases.largest_magnitude([rounded])
        for each in inputs
        for rounded, unrounded in zip(
            rounding.run(each).values(), exact.run(each).values(), strict=True
        )
    )


def from_genai_builder(_: Model, path: Path, source: Path) -> Contents:
    """With GroupQueryAttention, and 8-bit activations into each MatMulNBits."""
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
    flags = ["--precision=int4", "--execution_provider=cpu", "--extra_options", "hf_token=false"]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [f"--output={scratch}", f"--cache_dir={scratch}/cache"]
        command = [*builder, f"--model_name={SMOLLM2}", *folders, *flags]
        subprocess.run(command, capture_output=True, check=True)
        for file in Path(scratch).glob("model.onnx*"):
            shutil.move(file, path.parent)
    inputs = [cases.read_tensors(folder, "input") for folder in cases.data_sets(source)]
    for each in inputs:
        del each["position_ids"]
    # Two runtimes may each be that far from the unrounded result, on opposite sides.
    tolerance = 2 * _error_of_rounded_activations(path, inputs)
    return Contents(inputs, f"{SMOLLM2} from onnxruntime-genai's builder", tolerance)


def exported(model: Model, path: Path, source: Path) -> Contents:
    network = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    step = cases.read_tensors(cases.data_set(source), "input")
    past = {name: array for name, array in step.items() if name.startswith(_PAST)}
    axes = {name: {2: "past"} for name in past}
    axes |= {"input_ids": {1: "new"}, "attention_mask": {1: "total"}, "position_ids": {1: "new"}}
    example = _inputs(np.array([[5, 6, 7]]), past)  # the exporter would fix a length of 1
    outputs = ["logits", *(name.replace(_PAST, _PRESENT) for name in past)]
    export(CachedDecoder(network), path, model.exporter, example, outputs, axes)
    return same_inputs(source, "at opset 23")
