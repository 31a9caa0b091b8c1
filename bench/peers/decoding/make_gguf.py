"""Writes SmolLM2's weights as llama.cpp's Q4_0, and checks them against the float32 zoo case."""

import argparse
import ctypes
import json
import tempfile
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
import llama_cpp
import numpy as np
import safetensors.numpy

from bench.peers.decoding import inputs
from bench.peers.decoding.llama_decoder import LlamaDecoder
from bench.zoo import cases
from bench.zoo.cases import Array
from bench.zoo.catalog import SMOLLM2

_TOLERANCE = 0.01  # of the largest logit; the cache is float16


def _interleave_halves(weights: Array, heads: int) -> Array:
    """llama.cpp rotates neighbouring features, where transformers pairs a head's two halves."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")


def write_floats(path: Path) -> None:
    config = json.loads(Path(huggingface_hub.hf_hub_download(SMOLLM2, "config.json")).read_text())
    stored = huggingface_hub.hf_hub_download(SMOLLM2, "model.safetensors")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    _describe(writer, config)
    for name, array in safetensors.numpy.load_file(stored).items():
        heads = rotated.get(name.split(".")[-2])
        weights = _interleave_halves(array, heads) if heads else array
        writer.add_tensor(names.get_name(name, (".weight",)), weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(source: Path, path: Path) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    if llama_cpp.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(settings)) != 0:
        raise RuntimeError(f"llama.cpp cannot quantize {source}")


def check(path: Path, case: Path) -> None:
    """Before quantization, llama.cpp must compute what ONNX Runtime does, but for its cache."""
    logits, _ = LlamaDecoder(path, 1).step(inputs.prompt(case))
    expected = cases.read_tensors(cases.data_set(case, 1), "output")["logits"][0, -1]
    error = cases.largest_magnitude([logits - expected]) / cases.largest_magnitude([expected])
    if not error <= _TOLERANCE:
        raise RuntimeError(f"llama.cpp's logits are off by {error:.2g} of the largest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        floats = Path(scratch) / "floats.gguf"
        write_floats(floats)
        check(floats, options.case)
        quantize(floats, options.output)


if __name__ == "__main__":
    main()
